#include "cuda/loaded_schedule.hpp"

#include <algorithm>

#include "core/thread_pool.hpp"

namespace pixlane::gpu {

LoadedSchedule::LoadedSchedule(Schedule schedule, Gpu& gpu) : gpu_(gpu), schedule_(std::move(schedule)) {
  for (const KernelSource& source : schedule_.kernels)
    modules_.push_back(
        {gpu.modules().hold(source.name, source.text), gpu.modules().hold(source.name, source.listed_text)});
  gpu.modules().trim();
  if (schedule_.tables.empty()) return;
  const CurrentContext current(gpu.context());
  tables_ = gpu.copy_of(schedule_.tables);
}

CUfunction LoadedSchedule::function(std::size_t kernel, Form form) const {
  Modules::Module& module = *modules_[kernel][static_cast<std::size_t>(form)];
  if (CUfunction known = module.function()) return known;
  load_side_by_side(gpu_, missing(form));
  return gpu_.modules().load(module);
}

std::vector<std::shared_ptr<Modules::Module>> LoadedSchedule::missing(Form form) const {
  std::vector<std::shared_ptr<Modules::Module>> found;
  for (std::size_t i = 0; i < modules_.size(); ++i) {
    const auto& module = modules_[i][static_cast<std::size_t>(form)];
    const KernelSource& source = schedule_.kernels[i];
    const bool is_needed = !source.rare && (form == Form::spaced || source.is_per_frame);
    if (is_needed && module->function() == nullptr && std::ranges::count(found, module) == 0) found.push_back(module);
  }
  return found;
}

bool LoadedSchedule::load_if_cached() const {
  return std::ranges::all_of(missing(Form::spaced),
                             [&](const auto& each) { return gpu_.modules().load_if_cached(*each); });
}

void load_side_by_side(Gpu& gpu, const std::vector<std::shared_ptr<Modules::Module>>& modules) {
  parallel_for(std::ssize(modules), threads(), [&](std::int64_t index, int /*slot*/) {
    gpu.modules().load(*modules[static_cast<std::size_t>(index)]);
  });
}

}  // namespace pixlane::gpu

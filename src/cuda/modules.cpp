#include "cuda/modules.hpp"

#include <algorithm>
#include <vector>

#include "cuda/trace.hpp"

namespace pixlane::gpu {

std::shared_ptr<Modules::Module> Modules::hold(const KernelSource& source) {
  const std::lock_guard lock(mutex_);
  if (!nvrtc_) nvrtc_.emplace(driver().version, compute_capability_);
  if (!cache_) cache_.emplace(DiskCache::default_folder());
  auto found = modules_.find(source.text);
  if (found == modules_.end()) found = modules_.emplace(source.text, std::make_shared<Module>()).first;
  found->second->last_wanted_ = ++requests_;
  return found->second;
}

CUfunction Modules::function(Module& module, const KernelSource& source) {
  CUfunction function = module.function_.load(std::memory_order_acquire);
  if (function != nullptr) return function;
  const std::lock_guard lock(module.mutex_);
  if (module.function_ != nullptr) return module.function_;
  const CurrentContext current(context_);
  if (module.module_ == nullptr) {
    const std::string key = nvrtc_->identity() + "\n" + source.text;
    CUmodule loaded = nullptr;
    const std::optional<std::string> cached = cache_->find(key);
    if (!cached || driver().cuModuleLoadData(&loaded, cached->data()) != CUDA_SUCCESS) {
      const Trace trace("compile");
      const std::string code = nvrtc_->compile(source.text);
      cache_->store(key, code);
      PIXLANE_CUDA(cuModuleLoadData, &loaded, code.data());
    }
    module.module_ = loaded;
  }
  PIXLANE_CUDA(cuModuleGetFunction, &function, module.module_, source.name.c_str());
  return module.function_ = function;
}

void Modules::trim(std::size_t most) {
  std::vector<std::shared_ptr<Module>> dropped;
  {
    const std::lock_guard lock(mutex_);
    if (modules_.size() <= most) return;
    std::vector<decltype(modules_)::iterator> idle;
    for (auto entry = modules_.begin(); entry != modules_.end(); ++entry) {
      if (entry->second.use_count() == 1) idle.push_back(entry);
    }
    if (idle.size() <= most) return;
    std::ranges::sort(idle, {}, [](auto entry) { return entry->second->last_wanted_; });
    idle.resize(idle.size() - most / 2);
    for (const auto entry : idle) dropped.push_back(std::move(modules_.extract(entry).mapped()));
  }
  const CurrentContext current(context_);
  // A pipeline may be dropped while its launches are still queued.
  workspaces_.collect_all();
  for (const std::shared_ptr<Module>& module : dropped) {
    const std::lock_guard lock(module->mutex_);
    if (module->module_ != nullptr) driver().cuModuleUnload(module->module_);
  }
}

std::size_t Modules::count() {
  const std::lock_guard lock(mutex_);
  return modules_.size();
}

}  // namespace pixlane::gpu

#include "cuda/modules.hpp"

#include <algorithm>
#include <vector>

#include "core/background.hpp"
#include "cuda/trace.hpp"

namespace pixlane::gpu {

std::shared_ptr<Modules::Module> Modules::hold(const std::string& name, const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (!nvrtc_) nvrtc_.emplace(driver().version, compute_capability_);
  if (!cache_) cache_.emplace(DiskCache::default_folder());
  auto found = modules_.find(text);
  if (found == modules_.end()) {
    const auto made = std::make_shared<Module>(name, text);
    found = modules_.emplace(made->text_, made).first;
  }
  found->second->last_wanted_ = ++requests_;
  return found->second;
}

CUfunction Modules::load(Module& module) {
  const std::lock_guard lock(module.mutex_);
  load_locked(module, true);
  return module.function();
}

bool Modules::load_if_cached(Module& module) {
  if (const std::unique_lock lock(module.mutex_, std::try_to_lock); lock) load_locked(module, false);
  return module.function() != nullptr;
}

void Modules::load_locked(Module& module, bool may_compile) {
  if (module.function() != nullptr) return;
  const CurrentContext current(context_);
  if (module.module_ == nullptr) {
    const std::string key = nvrtc_->identity() + "\n" + module.text_;
    CUmodule loaded = nullptr;
    const std::optional<std::string> cached = cache_->find(key);
    if (!cached || driver().cuModuleLoadData(&loaded, cached->data()) != CUDA_SUCCESS) {
      if (!may_compile) return;
      const Trace trace("compile");
      const std::string code = nvrtc_->compile(module.text_);
      cache_->store(key, code);
      PIXLANE_CUDA(cuModuleLoadData, &loaded, code.data());
    }
    module.module_ = loaded;
  }
  CUfunction function = nullptr;
  PIXLANE_CUDA(cuModuleGetFunction, &function, module.module_, module.name_.c_str());
  module.function_ = function;
}

void Modules::load_later(const std::shared_ptr<Module>& module) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(module);
  if (!has_loader_) run_in_background([this] { load_waiting(); });
  has_loader_ = true;
}

void Modules::load_waiting() {
  for (;;) {
    std::unique_lock lock(mutex_);
    has_loader_ = !waiting_.empty() && !exiting();
    if (!has_loader_) return;
    const std::shared_ptr<Module> module = waiting_.back().lock();
    waiting_.pop_back();
    lock.unlock();
    try {
      if (module) load(*module);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the general kernel goes on standing in
    }
  }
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

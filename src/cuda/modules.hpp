// The kernels that one GPU has loaded.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cuda/disk_cache.hpp"
#include "cuda/driver.hpp"
#include "cuda/nvrtc.hpp"
#include "cuda/workspace.hpp"

namespace pixlane::gpu {

class Modules {
 public:
  /// Kernels that no pipeline holds are kept up to this many, since the next pipeline often differs from the last only
  /// in its numbers. Each counts twice, with its form for lists, and takes up to about 100 kB on the host and the card.
  static constexpr std::size_t max_idle = 512;

  /// It stays loaded while it is held.
  class Module {
   public:
    Module(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {}
    /// Null until it is loaded.
    CUfunction function() const { return function_.load(std::memory_order_acquire); }

   private:
    friend Modules;
    const std::string name_;
    const std::string text_;
    std::mutex mutex_;
    std::atomic<CUfunction> function_ = nullptr;
    CUmodule module_ = nullptr;
    std::uint64_t last_wanted_ = 0;
  };

  Modules(CUcontext context, int compute_capability, Workspaces& workspaces)
      : context_(context), compute_capability_(compute_capability), workspaces_(workspaces) {}

  /// Loads nothing yet.
  std::shared_ptr<Module> hold(const std::string& name, const std::string& text);
  /// From the disk cache or the compiler, the first time. Different kernels may load at once.
  CUfunction load(Module& module);
  /// Whether it is loaded now, without compiling it or waiting for another thread that does.
  bool load_if_cached(Module& module);
  /// Loads it in the background, after any that are asked for later.
  void load_later(const std::shared_ptr<Module>& module);

  /// If more than `most` are idle, waits for queued work and unloads all but the latest half of that.
  void trim(std::size_t most = max_idle);
  std::size_t count();

 private:
  void load_locked(Module& module, bool may_compile);
  void load_waiting();

  CUcontext context_;
  int compute_capability_;
  Workspaces& workspaces_;

  std::mutex mutex_;
  std::optional<Nvrtc> nvrtc_;
  std::optional<DiskCache> cache_;
  std::map<std::string_view, std::shared_ptr<Module>> modules_;
  std::uint64_t requests_ = 0;
  /// For the background, where one thread compiles at a time, so that a slider leaves the other cores free.
  std::vector<std::weak_ptr<Module>> waiting_;
  bool has_loader_ = false;
};

}  // namespace pixlane::gpu

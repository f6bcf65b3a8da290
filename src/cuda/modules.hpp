// The kernels that one GPU has loaded.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "cuda/disk_cache.hpp"
#include "cuda/driver.hpp"
#include "cuda/nvrtc.hpp"
#include "cuda/schedule.hpp"
#include "cuda/workspace.hpp"

namespace pixlane::gpu {

class Modules {
 public:
  /// Kernels that no pipeline holds stay loaded up to this many, since the next pipeline often differs from the last
  /// only in its numbers. Each takes up to about 100 kB on the host and on the card.
  static constexpr std::size_t max_idle = 256;

  /// It stays loaded while it is held.
  class Module {
    friend Modules;
    std::mutex mutex_;
    std::atomic<CUfunction> function_ = nullptr;
    CUmodule module_ = nullptr;
    std::uint64_t last_wanted_ = 0;
  };

  Modules(CUcontext context, int compute_capability, Workspaces& workspaces)
      : context_(context), compute_capability_(compute_capability), workspaces_(workspaces) {}

  /// Loads nothing yet.
  std::shared_ptr<Module> hold(const KernelSource& source);
  /// From the disk cache or the compiler, the first time. Different kernels may load at once.
  CUfunction function(Module& module, const KernelSource& source);

  /// If more than `most` are idle, waits for queued work and unloads all but the latest half of that.
  void trim(std::size_t most = max_idle);
  std::size_t count();

 private:
  CUcontext context_;
  int compute_capability_;
  Workspaces& workspaces_;

  std::mutex mutex_;
  std::optional<Nvrtc> nvrtc_;
  std::optional<DiskCache> cache_;
  std::map<std::string, std::shared_ptr<Module>> modules_;
  std::uint64_t requests_ = 0;
};

}  // namespace pixlane::gpu

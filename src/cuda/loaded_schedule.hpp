// A schedule with its kernels and tables on one GPU.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "cuda/gpu.hpp"
#include "cuda/schedule.hpp"

namespace pixlane::gpu {

/// How a launch finds its frames: at equal distances, or in a table.
enum class Form : std::uint8_t { spaced, listed };

class LoadedSchedule {
 public:
  /// Loads no kernel yet.
  LoadedSchedule(Schedule schedule, Gpu& gpu);
  LoadedSchedule(const LoadedSchedule&) = delete;
  LoadedSchedule& operator=(const LoadedSchedule&) = delete;
  ~LoadedSchedule() { gpu_.give_back_later(std::move(tables_)); }

  const Schedule& schedule() const { return schedule_; }
  const std::byte* tables() const { return tables_.data(); }

  /// If it must compile the kernel, it compiles the others that every call needs beside it.
  CUfunction function(std::size_t kernel, Form form) const;
  /// The kernels that every call needs and that are not loaded.
  std::vector<std::shared_ptr<Modules::Module>> missing(Form form) const;
  /// Whether none is missing for equally spaced frames, once the disk cache has given what it has.
  bool load_if_cached() const;

 private:
  Gpu& gpu_;
  Schedule schedule_;
  /// By Form.
  std::vector<std::array<std::shared_ptr<Modules::Module>, 2>> modules_;
  Block tables_;
};

/// On as many threads as there are modules, or as the process may use.
void load_side_by_side(Gpu& gpu, const std::vector<std::shared_ptr<Modules::Module>>& modules);

}  // namespace pixlane::gpu

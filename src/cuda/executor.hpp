// Runs a schedule on a GPU.
#pragma once

#include <memory>
#include <vector>

#include "cuda/backend.hpp"
#include "cuda/gpu.hpp"
#include "cuda/schedule.hpp"

namespace pixlane::gpu {

class Executor final : public Executable {
 public:
  /// Compiles the kernels that every call needs, several at once.
  Executor(const plan::Program& program, Gpu& gpu);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() override { gpu_.give_back_later(std::move(tables_)); }

  void run(const plan::Call& call, Waiting waiting) const override { execute(call, waiting, false); }
  void prepare(const plan::Call& call, Waiting waiting) const override { execute(call, waiting, true); }

 private:
  class Run;

  void execute(const plan::Call& call, Waiting waiting, bool dry) const;
  CUfunction function(std::size_t kernel) const;

  Gpu& gpu_;
  Schedule schedule_;
  std::vector<std::shared_ptr<Modules::Module>> modules_;
  Block tables_;
};

}  // namespace pixlane::gpu

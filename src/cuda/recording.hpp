// Launches with nothing left to work out, which a bound call repeats.
#pragma once

#include <span>
#include <vector>

#include "core/pool.hpp"
#include "cuda/driver.hpp"

namespace pixlane::gpu {

struct ReadyLaunch {
  CUfunction function = nullptr;
  unsigned blocks_across = 0;
  unsigned blocks_down = 0;
  unsigned blocks_deep = 0;
  unsigned threads = 0;
  /// The kernel waits for earlier ones by itself.
  bool starts_early = false;
  const char* label = "";

  void queue(const std::byte* argument, CUstream stream) const;
};

struct Recording {
  struct Entry {
    ReadyLaunch launch;
    std::vector<std::byte> argument;
  };

  std::vector<Entry> entries;
  /// What they read that came from the host: the tables of lists, and in a CUDA graph also numbers.
  std::vector<Block> constants;
  /// False if the call did more than launch these.
  bool is_complete = true;
};

}  // namespace pixlane::gpu

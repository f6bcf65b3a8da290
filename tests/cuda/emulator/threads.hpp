// How an emulated kernel meets the emulated driver, which runs a block's threads as fibres. Kernels include this, so it
// includes nothing.
#pragma once

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace pixlane::emulator {

struct Index {
  unsigned x;
  unsigned y;
  unsigned z = 0;
};

/// What a thread offers to the others of its warp.
struct Offer {
  unsigned words[6];
};

struct Block {
  Index thread;
  Index block;
  void (*synchronize)();
  /// For the lanes of the warp that have a bit in `mask`.
  void (*synchronize_lanes)(unsigned mask);
  /// Returns when the whole warp has made its offer, with all of them.
  const Offer* (*exchange)(const Offer&);
};

/// What each emulated module exports under the name `emulated_kernel`.
struct Kernel {
  void (*run)(const Block* block, const void* argument);
  unsigned long argument_bytes;
  unsigned threads;
};

/// Runs one launch to its end. Not for two threads at once.
void run_grid(const Kernel& kernel, Index blocks, const void* argument);

}  // namespace pixlane::emulator
// NOLINTEND(modernize-avoid-c-arrays)

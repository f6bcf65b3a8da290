// Overrides of choices that never change a result. Tests set them to prove that.
#pragma once

#include <cstdint>

namespace pixlane {

struct Tuning {
  /// False runs every stage as a pass of its own.
  bool fuse = true;
  /// The rows in a strip, on either device. Setting it also spreads small jobs over the threads. 0 chooses.
  std::int64_t strip_rows = 0;
  /// What the temporaries of a group of frames may take. 0 chooses.
  std::int64_t group_bytes = 0;
  /// A Highway target bit. 0 takes the best that the CPU has.
  std::int64_t simd_target = 0;
  /// The vectors for which the CPU generates a formula's code, in bytes: 32 or 64, or -1 to interpret it. 0 goes with
  /// the Highway target.
  int formula_vector_bytes = 0;
  /// Uses streaming stores on outputs of any size.
  bool always_stream = false;
  /// Keeps CUDA kernels to the instructions that every supported card has.
  bool plain_instructions = false;
  /// Keeps CUDA to the general kernel of each family.
  bool general_kernels = false;
};

}  // namespace pixlane

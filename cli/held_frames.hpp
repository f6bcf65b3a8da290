// Keeps the frames of a reduction that needs all of them at once, in bounded memory.
#pragma once

#include <deque>
#include <optional>
#include <pixlane/pipeline.hpp>

#include "os/files.hpp"

namespace pixlane::cli {

class HeldFrames {
 public:
  /// With a `window`, only that many of the last frames count, and they stay in memory.
  /// Throws what the reduction would for such frames.
  HeldFrames(Pipeline reduction, const Spec& frame, std::int64_t window);

  void add(const ConstView& frame);
  Image result() const;

 private:
  /// What frames may take before they go to a temporary file, from which they come back in bands of rows of that size.
  /// More makes fewer and longer reads.
  static constexpr std::int64_t budget_bytes = 64 << 20;

  Image result_in_bands(const os::File& file) const;

  Pipeline reduction_;
  Spec frame_;
  std::int64_t window_;
  std::deque<Image> in_memory_;
  std::optional<os::File> file_;
  std::int64_t in_file_ = 0;
};

}  // namespace pixlane::cli

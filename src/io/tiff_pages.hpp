// Which of a TIFF's directories are frames, and the stacks whose frames share one directory.
#pragma once

#include <cstdint>
#include <vector>

#include "io/tiff_file.hpp"

namespace pixlane::io {

struct TiffPages {
  /// Their offsets in the file.
  std::vector<std::uint64_t> directories;
  /// Over 1 for a stack: uncompressed frames that follow one another, of which the directory has the first.
  std::int64_t stacked = 1;

  std::int64_t count() const { return std::ssize(directories) * stacked; }
};

/// Thumbnails, the levels of a pyramid and masks are not frames. Leaves `file` at any directory.
TiffPages list_pages(TiffFile& file, Source& source);

}  // namespace pixlane::io

// The stage behind lut, and behind gamma on integers.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Replaces each `u8` or `u16` sample with that entry of a table, or with the last if there is no such entry.
struct ToneTable : graph::Stage {
  /// 1, or the count of channels.
  int tables = 1;
  int entries = 0;
  /// Samples of the output's type, one table after another.
  std::vector<std::byte> bytes;
  /// Without `bytes`, the samples are the one row of its second input. They are this far apart there.
  int entry_step = 1;
  int table_step = 0;
};

}  // namespace pixlane::ops

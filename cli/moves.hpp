// How a pipeline moves an input's pixels on their way to an output, which decides the metadata that stays true.
#pragma once

#include <map>
#include <optional>
#include <pixlane/pipeline.hpp>
#include <vector>

#include "io/metadata.hpp"

namespace pixlane::cli {

class Moves {
 public:
  explicit Moves(const Node& output);

  /// For a frame of `size` of that input. Absent if none of its pixels reaches the output.
  std::optional<io::Change> of(std::size_t input, Size size) const;

 private:
  /// For each input, the nodes that move it, in order. Each is a pipeline of its own, which gives the sizes.
  /// Absent if one of them does more than crop, turn or resize.
  std::map<std::size_t, std::optional<std::vector<Pipeline>>> steps_;
};

}  // namespace pixlane::cli

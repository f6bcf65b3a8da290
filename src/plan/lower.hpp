// Turns a graph into a program, given all about a call that does not depend on image sizes.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.hpp"
#include "plan/program.hpp"

namespace pixlane::plan {

struct Signature {
  struct Input {
    graph::Element element;
    Layout layout = Layout::interleaved;
    bool is_batch = false;

    bool operator==(const Input&) const = default;
  };

  std::vector<Input> inputs;
  /// The outputs that are planar, by index.
  std::vector<int> planar_outputs;
  /// The length of the batch if the graph has a frame reduction, else 0.
  std::int64_t frames = 0;
  /// An output overlaps an input, so none may be written until all inputs have been read.
  bool defer_outputs = false;

  bool operator==(const Signature&) const = default;
};

/// Throws TypeError or ArgumentError for inputs that an operator does not take.
Program lower(const graph::Graph& graph, const Signature& signature, const Tuning& tuning);

}  // namespace pixlane::plan

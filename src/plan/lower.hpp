// Turns a graph into a program, given all about a call that does not depend on image sizes.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.hpp"
#include "plan/program.hpp"

namespace pixlane::plan {

/// How the outputs of a call share memory with its inputs, unless a pointwise pass can simply run in place.
enum class Overwrites : std::uint8_t {
  nothing,
  own_frame,  ///< A frame's outputs may be written once that frame has been read.
  anything,   ///< No output may be written until all inputs have been read.
};

struct Signature {
  static constexpr std::int64_t shortest_longest_side = std::int64_t{1} << 14;

  struct Input {
    graph::Element element;
    Layout layout = Layout::interleaved;
    bool is_batch = false;
    /// The length of the batch if the graph reduces frames, else 0.
    std::int64_t frames = 0;

    bool operator==(const Input&) const = default;
  };

  struct Param {
    graph::Element element;
    Scope scope = Scope::call;
    /// For frame scope, as Value::batch.
    int batch = 0;

    bool operator==(const Param&) const = default;
  };

  std::vector<Input> inputs;
  /// One for each of Graph::params.
  std::vector<Param> params{};
  /// The outputs that are planar, by index.
  std::vector<int> planar_outputs{};
  Overwrites overwrites = Overwrites::nothing;
  /// Frames are reduced a group at a time, and what is needed of them afterwards is computed again.
  bool in_groups = false;
  /// No stage that uses its position sees an image with a longer side. Less lets its integers be narrower.
  std::int64_t longest_side = shortest_longest_side;

  bool operator==(const Signature&) const = default;
};

/// The values and outcomes alone. Throws TypeError or ArgumentError for inputs that an operator does not take.
Program resolve(const graph::Graph& graph, const Signature& signature);

/// `resolve`, and then the tiles and the passes.
Program lower(const graph::Graph& graph, const Signature& signature, const Tuning& tuning);

}  // namespace pixlane::plan

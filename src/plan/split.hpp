// Says where a pipeline can be cut so that it runs on pieces of its input, and why it cannot. The planner asks it for
// fused passes and for crops, the command for streams of frames and of rows, and Dask for chunks.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "plan/program.hpp"

namespace pixlane::plan {

enum class Pieces : std::uint8_t {
  whole,   ///< Not cut at all.
  frames,  ///< Some frames of a batch.
  bands,   ///< Some rows of an image, in its whole width.
  tiles,   ///< Any rectangle of an image.
};

/// Why the stage of `value` cannot make a band or a tile of its output from one of its input number `input`. Empty if
/// it can.
std::string obstacle(const Value& value, std::size_t input, Pieces pieces);

/// A value that outlasts a phase. The pipeline's inputs come first.
using Slot = std::size_t;

/// A part of a pipeline that goes over its inputs once, piece by piece.
struct Phase {
  /// What becomes of one output.
  struct Result {
    Slot slot = 0;
    /// If set, the output is what this node takes, and the slot gets the node's value once all pieces have been merged.
    /// Otherwise the pieces side by side are the slot's value.
    std::optional<Node> merge{};
    /// How, for bands and tiles. The output has been through its `prepare`.
    std::shared_ptr<const graph::Merger> merger{};
  };

  Pieces pieces = Pieces::whole;
  /// What `in0`, `in1`, ... of the outputs stand for.
  std::vector<Slot> inputs;
  std::vector<Node> outputs;
  /// One for each output, except in the phases that Split::rest gives.
  std::vector<Result> results;
  /// For frames: the entries of the graph that it computes, the merged ones too, in rising order.
  std::vector<int> entries;
};

/// For example, `threshold(otsu)` in bands is a phase that merges the histogram, one that finds the level, and the
/// rest, which reads the input again. What two phases need of the pieces, each computes for itself.
class Split {
 public:
  /// Cuts at the frame reductions. It holds for any types, and never has an obstacle.
  explicit Split(graph::Graph graph);
  /// Cuts a pipeline on single images into bands or tiles. `resolved` is what `resolve` gives for `graph`, whose params
  /// keep their defaults. In tiles, a stage that
  /// needs whole rows gets a phase of bands.
  Split(const Program& resolved, const graph::Graph& graph, Pieces pieces);

  /// Why the pipeline cannot run in such pieces, or "". The rest of this class needs there to be no obstacle.
  const std::string& obstacle() const { return obstacle_; }
  std::size_t slot_count() const { return slot_count_; }
  /// These fill the slots, and each needs only those before it.
  std::vector<Phase> phases() const;
  /// What is then left to do for these of the pipeline's outputs. Those in bands or tiles must have one size.
  Phase rest(std::span<const std::size_t> outputs) const;
  /// The slot that holds an output as it is, if one does.
  std::optional<Slot> slot_of(std::size_t output) const { return facts_of(graph_.outputs()[output]).slot; }
  /// False for an output that comes from summaries of images alone.
  bool is_cut(std::size_t output) const { return facts_of(graph_.outputs()[output]).pieces != Pieces::whole; }

 private:
  /// Of an entry of the graph.
  struct Facts {
    /// How it is computed. A merged summary is whole.
    Pieces pieces = Pieces::whole;
    bool merges = false;
    std::optional<Slot> slot{};
    /// The same for entries that have one size.
    int size_class = 0;
    graph::Element element{};
  };

  const Facts& facts_of(int entry) const { return facts_[static_cast<std::size_t>(entry)]; }
  Facts& facts_of(int entry) { return facts_[static_cast<std::size_t>(entry)]; }
  void give_slot(int entry);
  void judge(int entry, const Value& value);
  Phase extract(std::span<const int> targets, bool fills_slots) const;

  Pieces pieces_;
  graph::Graph graph_;
  std::vector<Facts> facts_;
  std::size_t slot_count_;
  std::string obstacle_;
};

}  // namespace pixlane::plan

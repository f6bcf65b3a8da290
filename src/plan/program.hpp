// A pipeline lowered for the types of its inputs and cut into fused passes. It holds for every image size.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/tuning.hpp"
#include "graph/node.hpp"
#include "plan/label.hpp"

namespace pixlane::plan {

/// An index into Program::values.
using ValueId = int;

/// What the memory behind a port is.
enum class Role : std::uint8_t {
  argument,   ///< One of the caller's inputs or outputs.
  param,      ///< By its place in Graph::params.
  state,      ///< As a source, what was remembered of the frame before. As a sink, what is remembered of this one.
  freshness,  ///< One `u8`, which is 1 if nothing is remembered yet.
};

/// One plane of memory that comes with the call.
struct Port {
  int index = 0;
  int plane = 0;
  Role role = Role::argument;
};

struct Value {
  graph::Element element{};
  Scope scope = Scope::call;
  /// What computes it; null for an input, which has a `source` instead.
  std::shared_ptr<const graph::Stage> stage{};
  /// Earlier values, in the stage's order. One of a coarser scope is broadcast.
  std::vector<ValueId> inputs{};
  std::optional<Port> source{};
  /// Where the caller wants it. A value goes to one output at most, and an input to none.
  std::optional<Port> sink{};
  /// It is whole in memory: an input, an output, or a temporary that a later pass reads.
  bool stored = false;
  Label label{};
  /// The stages that one operator of the pipeline has become share a number.
  int operator_number = 0;
  /// For a value of frame scope, the first input whose batch is as long as its own.
  int batch = 0;
  /// Values of different phases are never fused, and an earlier phase ends before a later one starts.
  int phase = 0;
  /// If set, only crops use it, so a call computes one tile of it. Values that must have one size share the number.
  std::optional<int> tile{};
  /// For the source of a state, the earlier value whose size it has.
  std::optional<ValueId> sized_like{};

  bool comes_from(Role role) const { return source && source->role == role; }
  bool goes_to(Role role) const { return sink && sink->role == role; }
  bool is_temporary() const { return stored && !source && !sink; }
  /// Which of its inputs decides its size.
  std::size_t sizing_input() const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!stage->reads_whole(i)) return i;
    }
    return 0;
  }
};

struct Pass;

struct Step {
  ValueId value = 0;
  /// A stage that resamples or reduces frames may have a feeder: the stages that exist only to make its one input. The
  /// feeder's last step is that input, and none of its values is stored. A feeder of patches is all pointwise.
  std::shared_ptr<const Pass> feeder;
};

inline bool takes_feeder(const graph::Stage& stage) { return stage.resamples() || stage.merge == graph::Merge::frames; }

/// Stages that run fused. Their outputs have one scope and one size, and their order respects their inputs. Each input
/// of a step is an earlier step of this pass, the end of the step's feeder, or a stored value from before this pass.
/// No step reads one of its own pass that needs the whole image, and those are always stored. So is an input that is
/// read anywhere. The size of a summary is here its input's.
struct Pass {
  Scope scope = Scope::call;
  std::vector<Step> steps;
  /// Why a later pass reads this one's result from memory; empty if none does.
  std::string cut_reason;
  /// Adjacent passes with one number may take a batch in groups of frames, each group through all of them before the
  /// next. Only they read their temporaries, and a stage that reduces frames is alone in such a pass.
  std::optional<int> loop{};
};

/// One of the pipeline's outputs. What goes to the caller is this value, a copy of it, or each of its channels.
struct Outcome {
  ValueId value = 0;
  /// As the pipeline asks, and whether its channels go to planes in these calls.
  Layout layout = Layout::interleaved;
  bool in_planes = false;
};

/// A param that is an operator's argument, or has a type, so that only some numbers will do.
struct ParamUse {
  int param = 0;
  /// The operator's node and which of its parameters, or the param's own node.
  const graph::NodeData* node = nullptr;
  std::size_t parameter = 0;
  /// The operator's first input.
  graph::Element input{};
};

struct Program {
  /// Keeps the nodes that labels and `param_uses` point to: a GPU that starts in the background may outlive the
  /// pipeline.
  std::vector<Node> graph_outputs;
  std::vector<Value> values;
  std::vector<Outcome> outcomes;
  /// In the order in which they run.
  std::vector<Pass> passes;
  /// The input whose batch has as many frames as there are lists of boxes, if any input is a batch.
  std::optional<int> leading_batch;
  std::vector<ParamUse> param_uses;
  /// How many values are remembered from frame to frame. With any, each frame goes through a loop before the next.
  int states = 0;
  /// How many numbers Value::tile has.
  int tiles = 0;
  /// As in its Signature.
  std::int64_t longest_side = 0;
  Tuning tuning;

  const Value& operator[](ValueId id) const { return values[static_cast<std::size_t>(id)]; }
  Value& operator[](ValueId id) { return values[static_cast<std::size_t>(id)]; }
  ValueId count() const { return static_cast<ValueId>(values.size()); }
  /// The value whose rows an executor goes through to make `id`: itself, or the input of a summary.
  ValueId domain(ValueId id) const {
    const Value& value = (*this)[id];
    return value.stage && value.stage->merge == graph::Merge::summary ? value.inputs[0] : id;
  }
};

/// The values that `pass` and its feeders compute, in rising order.
std::vector<ValueId> values_of(const Pass& pass);

/// `ids`, which are in rising order, with only the last of those that one operator has become.
std::vector<ValueId> last_of_each_operator(const Program& program, std::vector<ValueId> ids);

/// The stored values from before `pass` that it reads, in rising order.
std::vector<ValueId> reads_of(const Program& program, const Pass& pass);

/// For each value, the lowest of those that every call must give the same size.
std::vector<ValueId> size_classes(const Program& program);

}  // namespace pixlane::plan

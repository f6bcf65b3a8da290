// A pipeline lowered for the types of its inputs and cut into fused segments. It holds for every image size.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/tuning.hpp"
#include "graph/stage.hpp"

namespace pixlane::plan {

/// An index into Program::values.
using ValueId = int;

/// One plane of one of the caller's inputs or outputs.
struct Port {
  int index = 0;
  int plane = 0;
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
  /// It is whole in memory: an input, an output, or a temporary that a later segment reads.
  bool stored = false;
  /// The operator as pipeline text, for messages.
  std::string label{};
};

struct Segment;

struct Step {
  ValueId value = 0;
  /// A stage that changes size or scope (a gather or a reduction) may have a feeder: the stages that exist only to
  /// make its one input. The feeder's last step is that input, and none of its values is stored. The feeder of a
  /// patch_gather is all pointwise.
  std::shared_ptr<const Segment> feeder;
};

/// Stages whose outputs have one scope and one size, in an order that respects their inputs. Each input of a step is
/// an earlier step of this segment, the end of the step's feeder, or a stored value from before this segment.
/// No step reads a whole_image or image_reduction step of its own segment, and those are always stored. So is what a
/// lookup reads whole. The size of an image_reduction is here its input's.
struct Segment {
  Scope scope = Scope::call;
  std::vector<Step> steps;
  /// Why a later segment reads this one's result from memory; empty if none does.
  std::string cut_reason;
};

/// One of the pipeline's outputs. What goes to the caller is this value, a copy of it, or each of its channels.
struct Outcome {
  ValueId value = 0;
  /// As the pipeline asks, and whether its channels go to planes in these calls.
  Layout layout = Layout::interleaved;
  bool in_planes = false;
};

struct Program {
  std::vector<Value> values;
  std::vector<Outcome> outcomes;
  /// In the order in which they run.
  std::vector<Segment> segments;
  Tuning tuning;

  const Value& operator[](ValueId id) const { return values[static_cast<std::size_t>(id)]; }
  ValueId count() const { return static_cast<ValueId>(values.size()); }
  /// The value whose rows an executor goes through to make `id`: itself, or the input of an image_reduction.
  ValueId domain(ValueId id) const {
    const Value& value = (*this)[id];
    return value.stage && value.stage->kind == graph::StageKind::image_reduction ? value.inputs[0] : id;
  }
};

/// The values that `segment` and its feeders compute, in rising order.
std::vector<ValueId> values_of(const Segment& segment);

/// The stored values from before `segment` that it reads, in rising order.
std::vector<ValueId> reads_of(const Program& program, const Segment& segment);

/// The first stage that keeps `program` from running one band of output rows at a time, if there is one. Without one,
/// the program is a single segment with only stages whose rows come from their inputs' in order.
std::optional<ValueId> band_obstacle(const Program& program);

}  // namespace pixlane::plan

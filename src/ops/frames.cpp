#include "ops/frames.hpp"

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

template <bool Mean>
std::shared_ptr<graph::Stage> resolve_frames(const NodeData& node, const Operands& in) {
  auto stage = std::make_shared<SumFrames>();
  const auto wanted = type_argument(node);
  stage->output = in[0].with_type(Mean ? mean_type(in[0].type, wanted) : sum_type(in[0].type, in.frames, wanted));
  stage->frames = in.frames;
  stage->divisor = Mean ? in.frames : 1;
  stage->work = size_of(in[0].type);
  return stage;
}

std::shared_ptr<graph::Stage> resolve_add_to_total(const NodeData& /*node*/, const Operands& in) {
  formula::Builder builder(1);
  return std::make_shared<Formula>(
      in[0], load_sample(builder, 0, in[0]) + as_float(load_sample(builder, 1, in[1]), formula::Domain::f64));
}

std::shared_ptr<graph::Stage> resolve_divide_total(const NodeData& node, const Operands& in) {
  formula::Builder builder(1);
  return std::make_shared<Formula>(in[0].with_type(f32),
                                   as_float(load_sample(builder, 0, in[0]) / node.number("divisor") + 0));
}

}  // namespace

std::int64_t most_frames(Type input, Type type) {
  return lowest(input) < 0 ? lowest(type) / lowest(input) : highest(type) / highest(input);
}

Type sum_type(Type input, std::int64_t frames, std::optional<Type> wanted) {
  if (input == f32) {
    if (wanted && *wanted != f32)
      fail<TypeError>("sum_frames: f32 frames give f32, not {}; add convert", to_string(*wanted));
    return f32;
  }
  const auto holds = [&](Type type) { return type == f32 || frames <= most_frames(input, type); };
  const Type wide = wide_sum_type(input);
  const Type type = wanted.value_or(holds(u16) ? u16 : wide);
  if (!holds(type)) {
    fail<TypeError>("sum_frames: the sum of {} {} frames could overflow {}; {}", frames, to_string(input),
                    to_string(type), !holds(wide) ? "use type=f32" : (wide == u32 ? "use type=u32" : "leave out type"));
  }
  return type;
}

Type mean_type(Type input, std::optional<Type> wanted, std::string_view name) {
  if (wanted && *wanted != input && *wanted != f32) {
    fail<TypeError>("{}: the result for {} frames has their type or f32, not {}; add convert", name, to_string(input),
                    to_string(*wanted));
  }
  return wanted.value_or(input);
}

Node add_to_total(const Node& total, const Node& frame) {
  static const auto* const op =
      new graph::Operator{.info = {.name = "add_to_total", .inputs = {"total", "frame"}, .types = {f64, f32}},
                          .takes_arrays = true,
                          .resolve = resolve_add_to_total};
  return graph::make_node(*op, {total, frame}, {});
}

Node divide_total(const Node& total, double divisor) {
  static const auto* const op =
      new graph::Operator{.info = {.name = "divide_total", .types = {f64}, .parameters = {{.name = "divisor"}}},
                          .takes_arrays = true,
                          .resolve = resolve_divide_total};
  return graph::make_node(*op, {total}, {{"divisor", divisor}});
}

Spec total_spec(const Spec& frame) {
  return Spec::array({frame.shape().height, frame.shape().width, frame.shape().channels}, f64);
}

Family frames_family() {
  return {
      {.info = {.name = "sum_frames",
                .summary = "The sum of the frames of a batch.",
                .details =
                    "The frames must agree in size and type. Integer frames add exactly, into the narrower of `u16` "
                    "and `u32` that cannot overflow (five `u8` frames: `u16`; 258: `u32`), or `i32` for `i16`; a "
                    "`type` that could "
                    "overflow is refused. `f32` frames add in `f64`, in order, and give `f32`. Stages before it run "
                    "on each frame, and stages after it run once.",
                .example = "sum_frames",
                .inputs = {"frames"},
                .types = {u8, u16, i16, f32},
                .parameters = {type_parameter("The result's type. Default: the narrowest that holds any sum.")}},
       .over_frames = graph::OverFrames::sum,
       .takes_arrays = true,
       .resolve = resolve_frames<false>},
      {.info = {.name = "mean_frames",
                .summary = "The mean of the frames of a batch.",
                .details = "Divides the exact sum of `sum_frames` by the number of frames, and rounds once. An `f32` "
                           "result is the quotient taken in `f64` and then rounded.",
                .example = "mean_frames",
                .inputs = {"frames"},
                .types = {u8, u16, i16, f32},
                .parameters = {type_parameter("The result's type: the input's, which is the default, or f32.")}},
       .over_frames = graph::OverFrames::mean,
       .takes_arrays = true,
       .resolve = resolve_frames<true>},
  };
}

}  // namespace ops

Node sum_frames(const Node& frames, const ResultOptions& options) {
  return apply("sum_frames", {frames}, {ops::type_argument(options.type)});
}

Node mean_frames(const Node& frames, const ResultOptions& options) {
  return apply("mean_frames", {frames}, {ops::type_argument(options.type)});
}

}  // namespace pixlane

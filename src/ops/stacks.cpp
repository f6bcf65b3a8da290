#include "ops/stacks.hpp"

#include <pixlane/operators/stacks.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/frames.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;
using graph::OverFrames;

/// `f32` counts this many frames exactly, and `f64` holds the sum of the squares of their integers.
constexpr std::int64_t max_frames = 1 << 20;

void check_count(const NodeData& node, const Operands& in) {
  if (in.frames > max_frames) fail("{} takes at most {} frames, not {}", node.op->info.name, max_frames, in.frames);
}

/// `work` is for one sample of a frame.
template <class Stage>
std::shared_ptr<Stage> stack_stage(const Operands& in, Type type, double work) {
  auto stage = std::make_shared<Stage>();
  stage->output = in[0].with_type(type);
  stage->frames = in.frames;
  stage->work = work;
  return stage;
}

template <bool Greatest>
std::shared_ptr<graph::Stage> resolve_extreme_frames(const NodeData& /*node*/, const Operands& in) {
  auto stage = stack_stage<ExtremeOfFrames>(in, in[0].type, size_of(in[0].type));
  stage->is_greatest = Greatest;
  return stage;
}

std::shared_ptr<graph::Stage> resolve_argmax_frames(const NodeData& node, const Operands& in) {
  const auto holds = [&](Type type) { return in.frames - 1 <= (type == f32 ? 1 << 24 : highest(type)); };
  const Type type = type_argument(node).value_or(holds(u16) ? u16 : u32);
  if (!holds(type))
    fail<TypeError>("argmax_frames: {} cannot number {} frames; use type=u32", to_string(type), in.frames);
  return stack_stage<ArgmaxOfFrames>(in, type, 8);
}

std::shared_ptr<graph::Stage> resolve_std_frames(const NodeData& node, const Operands& in) {
  check_count(node, in);
  return stack_stage<DeviationOfFrames>(in, f32, 24);
}

template <class Stage>
std::shared_ptr<Stage> holding_stage(const NodeData& node, const Operands& in, double work) {
  check_count(node, in);
  auto stage = stack_stage<Stage>(in, mean_type(in[0].type, type_argument(node), node.op->info.name), work);
  stage->holds_frames = true;
  return stage;
}

std::shared_ptr<graph::Stage> resolve_median_frames(const NodeData& node, const Operands& in) {
  return holding_stage<MedianOfFrames>(node, in, 12 * size_of(in[0].type));
}

std::shared_ptr<graph::Stage> resolve_clipped_mean(const NodeData& node, const Operands& in) {
  auto stage = holding_stage<ClippedMeanOfFrames>(node, in, 12 + 24 * node.number("iterations"));
  stage->sigma = static_cast<float>(node.number("sigma"));
  stage->iterations = node.integer("iterations");
  return stage;
}

/// Makes the stages of a RunningForm, whose totals have these types.
class RunningStages {
 public:
  using Rule = std::function<formula::Value(std::span<const formula::Value>)>;

  RunningStages(const graph::Element& frame, std::initializer_list<Type> types) : inputs_{frame} {
    for (const Type type : types) inputs_.push_back(frame.with_type(type));
  }

  RunningForm::Total total(std::size_t index, const Rule& start, const Rule& step) const {
    const graph::Element& own = inputs_[index + 1];
    return {make_formula(std::span(inputs_).first(1), own, start), step ? make_formula(inputs_, own, step) : nullptr};
  }
  RunningForm::Stage finish(const graph::Element& output, const Rule& rule) const {
    return make_formula(std::span(inputs_).subspan(1), output, rule);
  }

 private:
  std::vector<graph::Element> inputs_;
};

formula::Value first_operand(std::span<const formula::Value> in) { return in[0]; }

RunningForm running_extreme(const graph::Element& frame, bool is_greatest) {
  const RunningStages stages(frame, {frame.type});
  const auto step = [&](auto in) {
    return is_greatest ? formula::maximum(in[1], in[0]) : formula::minimum(in[1], in[0]);
  };
  return {{stages.total(0, first_operand, step)},
          [=](std::int64_t /*frames*/) { return stages.finish(frame, first_operand); }};
}

/// It keeps how many frames ago the greatest sample was, so that a step needs no index.
RunningForm running_argmax(const NodeData& node, const graph::Element& frame) {
  const RunningStages stages(frame, {u32, frame.type});
  const auto wins = [](auto in) { return formula::equal(in[2], in[2]) & !(in[0] <= in[2]); };
  const auto no_age = [](auto in) { return in[0].builder().integer(0); };
  return {{stages.total(0, no_age, [&](auto in) { return select(wins(in), no_age(in), in[1] + 1); }),
           stages.total(1, first_operand, [&](auto in) { return select(wins(in), in[0], in[2]); })},
          [=](std::int64_t frames) {
            return stages.finish(resolve_argmax_frames(node, {.elements = {frame}, .frames = frames})->output,
                                 [&](auto in) { return in[0].builder().integer(frames - 1) - in[0]; });
          }};
}

RunningForm running_deviation(const graph::Element& frame) {
  // A formula reads `f64` samples as `f32`, and the totals must be read as they are.
  const auto total = [=](formula::Value any, int input) {
    return load_sample(any.builder(), input, frame.with_type(f64));
  };
  const auto apart = [=](formula::Value sample, formula::Value first) {
    const formula::Value own = as_float(sample, formula::Domain::f64);
    return frame.type == f32 ? own - as_float(first, formula::Domain::f64) : own;
  };
  const auto square = [](formula::Value d) { return d * d; };
  const RunningStages stages(frame, {f64, f64, frame.type});
  return {{stages.total(
               0, [&](auto in) { return apart(in[0], in[0]); },
               [&](auto in) { return total(in[0], 1) + apart(in[0], in[3]); }),
           stages.total(
               1, [&](auto in) { return square(apart(in[0], in[0])); },
               [&](auto in) { return total(in[0], 2) + square(apart(in[0], in[3])); }),
           stages.total(2, first_operand, nullptr)},
          [=](std::int64_t frames) {
            DeviationOfFrames stage;
            stage.frames = frames;
            return stages.finish(frame.with_type(f32), [&](auto in) {
              const formula::Value spread = total(in[0], 1) * static_cast<double>(frames) - square(total(in[0], 0));
              return apply(formula::Op::root, as_float(formula::maximum(spread, 0) * stage.scale()));
            });
          }};
}

constexpr std::string_view std_frames_details =
    R"(That of the whole population, as NumPy's `std`, in `f32`. In unfused `f64`, `s` adds up the samples and `q` their squares,
in order; `f32` samples are first less the first frame's. The result is the root of `(n * q - s * s) * (1 / (n * n))`,
which is rounded to `f32` before it. Samples that are all equal give 0. A batch may have up to 2^20 frames.)";

constexpr std::string_view median_frames_details =
    R"(Of an even number of frames it is the mean of the middle two, `(a + b) * 0.5` in `f32`, rounded to the result's type. As
for `median`, -0 is below +0 and NaN is above all numbers. It takes up to 2^20 frames.)";

constexpr std::string_view clipped_mean_details =
    R"(Sigma clipping, which takes satellite trails, cosmic rays and passers-by out of a stack. Each iteration leaves out the
samples that are more than `sigma` standard deviations from the mean of those kept so far. Samples that are not finite
never count, and a pixel with no others is NaN. If an iteration would leave none, the mean stays as it was. One sample
among `n` is at most `sqrt(n - 1)` deviations from their mean, so `sigma=3` needs more than 10 frames to leave any out.

The work is unfused `f32`, with sums in the frames' order. The mean `m` starts at 0, and gains `sum(x - m) / n` over the
samples kept, at first and after each iteration. An iteration keeps those from `m - r` to `m + r`, where `r` is
`sigma * sqrt(sum((x - m)^2) / n)`. It takes up to 2^20 frames.)";

graph::Operator over_frames(OperatorInfo info, OverFrames kind, decltype(graph::Operator::resolve) resolve) {
  info.inputs = {"frames"};
  info.types = {u8, u16, i16, f32};
  if (info.example.empty()) info.example = info.name;
  return {.info = std::move(info), .over_frames = kind, .takes_arrays = true, .resolve = resolve};
}

}  // namespace

RunningForm running_form(const NodeData& reduction, const graph::Element& frame) {
  const std::shared_ptr<graph::Stage> stage = reduction.op->resolve(reduction, {.elements = {frame}});
  if (const auto* extreme = stage->as<ExtremeOfFrames>()) return running_extreme(frame, extreme->is_greatest);
  return stage->as<ArgmaxOfFrames>() != nullptr ? running_argmax(reduction, frame) : running_deviation(frame);
}

Family stacks_family() {
  const ParameterInfo own_or_float = type_parameter("The result's type: the input's, which is the default, or f32.");
  return {
      over_frames({.name = "min_frames",
                   .summary = "The least sample of the frames of a batch.",
                   .details = "A minimum intensity projection. NaN is passed on, and -0 is below +0."},
                  OverFrames::running, resolve_extreme_frames<false>),
      over_frames({.name = "max_frames",
                   .summary = "The greatest sample of the frames of a batch.",
                   .details = "A maximum intensity projection. NaN is passed on, and -0 is below +0."},
                  OverFrames::running, resolve_extreme_frames<true>),
      over_frames({.name = "argmax_frames",
                   .summary = "The number of the frame that has the greatest sample.",
                   .details = "It counts from 0. As in NumPy's `argmax`, the first of equal samples wins, and so does "
                              "the first NaN. A `type` that cannot number the frames is refused.",
                   .parameters = {type_parameter("The result's type. Default: u16, or u32 beyond 65536 frames.")}},
                  OverFrames::running, resolve_argmax_frames),
      over_frames({.name = "std_frames",
                   .summary = "The standard deviation of the frames of a batch.",
                   .details = std_frames_details},
                  OverFrames::running, resolve_std_frames),
      over_frames({.name = "median_frames",
                   .summary = "The median of the frames of a batch.",
                   .details = median_frames_details,
                   .parameters = {own_or_float}},
                  OverFrames::held, resolve_median_frames),
      over_frames({.name = "clipped_mean_frames",
                   .summary = "The mean of the frames of a batch, without outliers.",
                   .details = clipped_mean_details,
                   .example = "clipped_mean_frames(2.5, iterations=3)",
                   .parameters = {{.name = "sigma",
                                   .help = "How many standard deviations from the mean a sample may be.",
                                   .default_value = 3.0,
                                   .min = 0,
                                   .max = 1000},
                                  whole_parameter("iterations", "How many times samples are left out.", 1, 100, 1),
                                  own_or_float}},
                  OverFrames::held, resolve_clipped_mean),
  };
}

}  // namespace ops

Node min_frames(const Node& frames) { return apply("min_frames", {frames}); }
Node max_frames(const Node& frames) { return apply("max_frames", {frames}); }
Node std_frames(const Node& frames) { return apply("std_frames", {frames}); }

Node argmax_frames(const Node& frames, const ResultOptions& options) {
  return apply("argmax_frames", {frames}, {ops::type_argument(options.type)});
}

Node median_frames(const Node& frames, const ResultOptions& options) {
  return apply("median_frames", {frames}, {ops::type_argument(options.type)});
}

Node clipped_mean_frames(const Node& frames, const ClippedMeanOptions& options) {
  return apply("clipped_mean_frames", {frames},
               {{"sigma", options.sigma},
                ops::number_argument("iterations", options.iterations),
                ops::type_argument(options.type)});
}

}  // namespace pixlane

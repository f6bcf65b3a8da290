#include "ops/pointwise.hpp"

#include <algorithm>
#include <cmath>
#include <pixlane/operators/measure.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formats.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;
using graph::Operands;
using Function = Arithmetic::Function;
using Precision = Arithmetic::Precision;

/// The cheapest precision in which integer operands give the exact result.
Precision exact_precision(const Arithmetic& stage, const Operands& in) {
  const auto largest = [](Type type) { return static_cast<double>(std::max(highest(type), -lowest(type))); };
  const double a = largest(in[0].type);
  const double b = stage.number_is == Arithmetic::Number::neither ? largest(in[1].type) : std::abs(stage.number);
  if (stage.function == Function::divide) {
    // A quotient of such operands is never nearer to a tie than `f32` resolves, unless it is one.
    return is_integer(stage.output.type) && std::max(a, b) < 0x1p22 ? Precision::f32 : Precision::f64;
  }
  const bool multiplies = stage.function == Function::multiply || stage.function == Function::scale;
  return (multiplies ? a * b + std::abs(stage.offset) : a + b) < 0x1p31 ? Precision::i32 : Precision::f64;
}

std::shared_ptr<graph::Stage> finish(std::shared_ptr<Arithmetic> stage, const NodeData& node, const Operands& in,
                                     Function function, Type type) {
  stage->function = function;
  stage->output = common_element(node, in).with_type(type);
  const bool exact = is_whole(stage->number) && is_whole(stage->offset) &&
                     std::ranges::all_of(in.elements, is_integer, &graph::Element::type);
  stage->precision = exact ? exact_precision(*stage, in) : Precision::f32;
  if (!exact) {
    stage->number = static_cast<float>(stage->number);
    stage->offset = static_cast<float>(stage->offset);
  }
  stage->work = (stage->precision == Precision::f64 ? 12 : 4) * (function == Function::divide ? 3 : 1);
  return stage;
}

Type result_type(const NodeData& node, const Operands& in) {
  if (const auto type = type_argument(node)) return *type;
  if (in.elements.back().type != in[0].type) {
    fail<TypeError>("{}: the inputs are {} and {}, so give the result's type, such as type=f32", node.op->info.name,
                    to_string(in[0].type), to_string(in[1].type));
  }
  return in[0].type;
}

template <Function F>
std::shared_ptr<graph::Stage> resolve_binary(const NodeData& node, const Operands& in) {
  auto stage = std::make_shared<Arithmetic>();
  for (const std::size_t i : {0U, 1U}) {
    if (const auto& number = node.inputs[i].data().constant) {
      stage->number_is = i == 0 ? Arithmetic::Number::first : Arithmetic::Number::second;
      stage->number = *number;
    }
  }
  return finish(std::move(stage), node, in, F,
                F == Function::equal || F == Function::greater ? u8 : result_type(node, in));
}

std::shared_ptr<Arithmetic> with_number(double number, double offset = 0) {
  auto stage = std::make_shared<Arithmetic>();
  stage->number_is = Arithmetic::Number::second;
  stage->number = number;
  stage->offset = offset;
  return stage;
}

using Values = std::vector<Expansion::Value>;

Expansion::Value expand_threshold(const NodeData& node, Expansion& steps, const Values& in) {
  if (std::holds_alternative<double>(node.argument("level")))
    return steps.apply(greater(input(), node.number("level")), in);
  return steps.apply(greater(input(), input()), {in[0], steps.apply(otsu(input()), in)});
}

Expansion::Value expand_convert(const NodeData& node, Expansion& steps, const Values& in) {
  const Operands operands{{steps.element(in[0])}};
  const Type type = node.choice<Type>("type");
  if (type != f16 && operands[0].type != f16) {
    return steps.add(
        finish(with_number(node.number("scale"), node.number("offset")), node, operands, Function::scale, type), in);
  }
  auto stage = std::make_shared<Rescale>();
  stage->output = operands[0].with_type(type == f16 ? f16 : f32);
  stage->scales[0] = static_cast<float>(node.number("scale"));
  stage->offsets[0] = static_cast<float>(node.number("offset"));
  stage->work = 6;
  const Expansion::Value rescaled = steps.add(stage, in);
  return is_integer(type) ? steps.apply(convert(input(), type), {rescaled}) : rescaled;
}

graph::Operator pointwise(OperatorInfo info, decltype(graph::Operator::resolve) resolve) {
  info.types = {u8, u16, i16, u32, f32};
  return {.info = std::move(info), .takes_arrays = true, .resolve = resolve};
}

graph::Operator pointwise(OperatorInfo info, decltype(graph::Operator::expand) expand) {
  info.types = {u8, u16, i16, u32, f32};
  return {.info = std::move(info), .takes_arrays = true, .expand = expand};
}

graph::Operator with_f16(graph::Operator op) {
  op.info.types.push_back(f16);
  op.info.parameters[0].words.emplace_back("f16");
  return op;
}

template <Function F>
graph::Operator binary(std::string_view name, std::string_view summary, std::string_view details,
                       std::string_view example) {
  OperatorInfo info{.name = name,
                    .summary = summary,
                    .details = details,
                    .example = example,
                    .inputs = {"a", "b"},
                    .takes_number = true};
  if (F != Function::equal && F != Function::greater)
    info.parameters = {type_parameter("The result's type. Default: the inputs', if they have one.")};
  return pointwise(std::move(info), resolve_binary<F>);
}

constexpr std::string_view add_details =
    "Either input may be a number. Integer images and whole numbers are exact until the result is rounded and "
    "saturated "
    "(an `f32` result is rounded through `f64`). An `f32` image or a fractional number makes the work `f32`.";
constexpr std::string_view as_add = "Types and rounding are as for `add`.";
constexpr std::string_view extreme_details =
    "NaN is passed on, and -0 is below +0. Types and rounding are as for `add`.";

Node apply_binary(std::string_view name, const Node& a, const Node& b, const ResultOptions& options) {
  return apply(name, {a, b}, {type_argument(options.type)});
}

}  // namespace

Family pointwise_family() {
  return {
      binary<Function::add>("add", "a + b.", add_details, "add(10)"),
      binary<Function::subtract>("subtract", "a - b.", as_add, "subtract(255, in)"),
      binary<Function::multiply>("multiply", "a * b.", as_add, "multiply(1.5)"),
      binary<Function::divide>(
          "divide", "a / b.",
          "An integer result saturates where `b` is 0, and is 0 for 0 / 0. Types and rounding are as "
          "for `add`.",
          "divide(255, type=f32)"),
      binary<Function::absdiff>("absdiff", "The distance between a and b.", as_add, "absdiff(in, gaussian(sigma=2))"),
      binary<Function::minimum>("minimum", "The smaller of a and b.", extreme_details, "minimum(200)"),
      binary<Function::maximum>("maximum", "The larger of a and b.", extreme_details, "maximum(50)"),
      binary<Function::equal>("equal", "u8 255 where a equals b, else 0.",
                              "The inputs may have different types. Integers compare exactly; an `f32` image or a "
                              "fractional number makes the comparison `f32`.",
                              "equal(in, filter(identity))"),
      binary<Function::greater>("greater", "u8 255 where a is greater than b, else 0.", "Compares as `equal` does.",
                                "greater(in, gaussian(sigma=2))"),
      pointwise(
          {.name = "threshold",
           .summary = "u8 255 where a sample is greater than the level, else 0.",
           .details = "Compares as `equal` does. The level `otsu` is the one that `otsu` finds for each image.",
           .example = "gray | threshold(128)",
           .parameters =
               {{.name = "level", .help = "The greatest value that gives 0.", .required = true, .words = {"otsu"}}}},
          expand_threshold),
      with_f16(pointwise(
          {.name = "convert",
           .summary = "Scales, shifts and changes the sample type.",
           .details = "One `fma(sample, scale, offset)`, rounded and saturated. It is exact for an integer image with "
                      "whole numbers, and otherwise `f32`. To or from `f16` it is always `f32`.",
           .example = "convert(f32, scale=0.5)",
           .parameters = {type_parameter("The result's type.", true),
                          {.name = "scale", .help = "Multiplies each sample.", .default_value = 1.0},
                          {.name = "offset", .help = "Added to the product.", .default_value = 0.0}}},
          expand_convert)),
  };
}

}  // namespace ops

Node add(const Operand& a, const Operand& b, const ResultOptions& options) {
  return ops::apply_binary("add", a, b, options);
}
Node subtract(const Operand& a, const Operand& b, const ResultOptions& options) {
  return ops::apply_binary("subtract", a, b, options);
}
Node multiply(const Operand& a, const Operand& b, const ResultOptions& options) {
  return ops::apply_binary("multiply", a, b, options);
}
Node divide(const Operand& a, const Operand& b, const ResultOptions& options) {
  return ops::apply_binary("divide", a, b, options);
}
Node absdiff(const Operand& a, const Operand& b, const ResultOptions& options) {
  return ops::apply_binary("absdiff", a, b, options);
}
Node minimum(const Operand& a, const Operand& b, const ResultOptions& options) {
  return ops::apply_binary("minimum", a, b, options);
}
Node maximum(const Operand& a, const Operand& b, const ResultOptions& options) {
  return ops::apply_binary("maximum", a, b, options);
}
Node equal(const Operand& a, const Operand& b) { return apply("equal", {a, b}); }
Node greater(const Operand& a, const Operand& b) { return apply("greater", {a, b}); }
Node threshold(const Node& image, Level level) {
  return apply("threshold", {image}, {ops::choice_argument("threshold", "level", level)});
}
Node threshold(const Node& image, double level) { return apply("threshold", {image}, {{"level", level}}); }

Node convert(const Node& image, Type type, const ConvertOptions& options) {
  return apply("convert", {image}, {ops::type_argument(type), {"scale", options.scale}, {"offset", options.offset}});
}

}  // namespace pixlane

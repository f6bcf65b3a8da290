// The operators that work sample by sample, and round and saturate at each step. Each is an expression.
#include <algorithm>
#include <array>
#include <cmath>
#include <pixlane/operators/changing.hpp>
#include <pixlane/operators/measure.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/terms.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

using formula::Domain;
using formula::Value;
using graph::Expansion;
using graph::NodeData;
using graph::Operands;

enum class Function : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  absdiff,
  minimum,
  maximum,
  equal,
  greater,
  scale
};

double largest_of(Type type) {
  return type == Type::boolean ? 1 : static_cast<double>(std::max(highest(type), -lowest(type)));
}

bool is_exact(const graph::Element& element) { return is_integer(element.type) || element.type == Type::boolean; }

/// Integer images and whole numbers are exact, or else as `f64` rounds them; anything else is `f32`. `numbers` are the
/// operands after the images, and a scale's offset last.
Domain domain_for(Function function, const Operands& in, std::span<const double> numbers, Type output) {
  if (!std::ranges::all_of(in.elements, is_exact) || !std::ranges::all_of(numbers, is_whole)) return Domain::f32;
  const double a = largest_of(in[0].type);
  const double b = numbers.empty() ? largest_of(in[1].type)
                                   : std::abs(std::ranges::max(numbers, {}, [](double x) { return std::abs(x); }));
  if (function == Function::divide) {
    // A quotient of such operands is never nearer to a tie than `f32` resolves, unless it is one.
    return is_integer(output) && std::max(a, b) < 0x1p22 ? Domain::f32 : Domain::f64;
  }
  const bool multiplies = function == Function::multiply || function == Function::scale;
  return (multiplies ? a * b + b : a + b) < 0x1p53 ? Domain::integer : Domain::f64;
}

Value in_domain(Value value, Domain domain) { return domain == Domain::integer ? value : as_float(value, domain); }

/// Integers have no -0, so work on them in `f64` must give none.
Value without_negative_zero(Value result) { return result.domain() == Domain::f64 ? result + 0 : result; }

Value applied(Function function, Value a, Value b) {
  const auto mask = [](Value truth) { return select(truth, truth.builder().integer(255), truth.builder().integer(0)); };
  switch (function) {
    case Function::add:
      return a + b;
    case Function::subtract:
      return a - b;
    case Function::divide:
      return a / b;
    case Function::absdiff:
      return absolute(a - b);
    case Function::minimum:
      return formula::minimum(a, b);
    case Function::maximum:
      return formula::maximum(a, b);
    case Function::equal:
      return mask(formula::equal(a, b));
    case Function::greater:
      return mask(a > b);
    default:
      return a * b;
  }
}

Type result_type(const NodeData& node, const Operands& in) {
  if (const auto type = type_argument(node)) return *type;
  // A float that stands beside an image counts as a number.
  for (std::size_t i = 0; i < 2 && in.elements.size() == 2; ++i) {
    if (in[i].is_number || (in[i].is_single() && in[i].type == f32 && !in[1 - i].is_single())) return in[1 - i].type;
  }
  if (in.elements.back().type != in[0].type) {
    fail<TypeError>("{}: the inputs are {} and {}, so give the result's type, such as type=f32", node.op->info.name,
                    to_string(in[0].type), to_string(in[1].type));
  }
  return in[0].type;
}

/// What `domain_for` decides beforehand, for an integer `image` and a `number` that only the call knows. `f32` is exact
/// for most whole numbers too.
Value applied_to_given(Function function, Value a, Value b, Value number, int channels, Type image, Type output) {
  const auto in = [&](Domain domain) { return applied(function, as_float(a, domain), as_float(b, domain)); };
  const double most = largest_of(image);
  const bool saturates_first = is_integer(output) && size_of(output) <= 2 && most < 0x1p22;
  if (saturates_first && function != Function::divide) return in(Domain::f32);

  Value are_whole = number.builder().constant(Domain::truth, 1);
  Value largest = number.like(0);
  for (int channel = 0; channel < channels; ++channel) {
    const Value each = number.builder().of_channel(number, channel);
    are_whole = are_whole & holds_whole(each);
    largest = formula::maximum(largest, absolute(each));
  }
  Value is_large = (function == Function::multiply ? largest * (most + 1) : largest + most) >= 0x1p24;
  if (function == Function::divide) is_large = largest >= (is_integer(output) && most < 0x1p22 ? 0x1p22 : 0);
  Value plain = in(Domain::f32);
  if (function == Function::multiply && output == f32)
    plain = plain + select(are_whole, plain.like(0), plain.like(-0.0));
  return exact_where(are_whole & is_large, without_negative_zero(in(Domain::f64)), plain, output);
}

template <Function F>
std::shared_ptr<graph::Stage> resolve_binary(const NodeData& node, const Operands& in) {
  const auto is_number = [](const Node& input) { return input.data().constant.has_value(); };
  const auto number = std::ranges::find_if(node.inputs, is_number);
  std::vector<double> numbers;
  if (number != node.inputs.end())
    numbers = number->data().list.empty() ? std::vector{*number->data().constant} : number->data().list;
  const int channels = std::max({in[0].channels, in.elements.back().channels, static_cast<int>(numbers.size())});
  if (numbers.size() > 1 && std::ssize(numbers) != channels)
    fail<TypeError>("{}: the list has {} numbers, and the image {} channels", node.op->info.name, numbers.size(),
                    channels);
  const Type type = F == Function::equal || F == Function::greater ? u8 : result_type(node, in);
  const Domain domain = domain_for(F, in, numbers, type);
  return make_formula(
      in.elements, spread_element(node.op->info.name, in.elements, channels).with_type(type), [&](auto samples) {
        if (const auto given = std::ranges::find(in.elements, true, &graph::Element::is_number);
            given != in.elements.end()) {
          const auto index = static_cast<std::size_t>(given - in.elements.begin());
          if (!is_exact(in[1 - index])) return applied(F, as_float(samples[0]), as_float(samples[1]));
          return applied_to_given(F, samples[0], samples[1], samples[index], given->channels, in[1 - index].type, type);
        }
        Value a = in_domain(samples.front(), domain);
        Value b =
            numbers.empty() ? in_domain(samples.back(), domain) : numbers_by_channel(a.builder(), domain, numbers);
        if (number == node.inputs.begin()) std::swap(a, b);
        return without_negative_zero(applied(F, a, b));
      });
}

using Values = std::vector<Expansion::Value>;

Expansion::Value expand_threshold(const NodeData& node, Expansion& steps, const Values& in) {
  if (varies(node)) return steps.apply(greater(input(), input()), in);
  if (std::holds_alternative<double>(node.argument("level")))
    return steps.apply(greater(input(), node.number("level")), in);
  return steps.apply(greater(input(), input()), {in[0], steps.apply(otsu(input()), in)});
}

std::shared_ptr<graph::Stage> resolve_convert(const NodeData& node, const Operands& in) {
  const Type type = type_argument(node).value_or(f32);
  if (varies(node)) {
    return make_formula(in.elements, in[0].with_type(type), [&](auto samples) {
      const Value scale = numbers_of(node, in, "scale").at(samples[0].builder(), 0);
      const Value offset = numbers_of(node, in, "offset").at(samples[0].builder(), 0);
      const Value plain = fused(as_float(samples[0]), as_float(scale), as_float(offset));
      if (!is_exact(in[0]) || type == f16) return plain;
      const Value is_large = absolute(scale) * largest_of(in[0].type) + absolute(offset) >= 0x1p24;
      return exact_where(holds_whole(scale) & holds_whole(offset) & is_large,
                         fused(as_float(samples[0], Domain::f64), scale, offset) + 0, plain, type);
    });
  }
  const double scale = node.number("scale");
  const double offset = node.number("offset");
  const Domain domain = type == f16 ? Domain::f32 : domain_for(Function::scale, in, std::array{scale, offset}, type);
  return make_formula(in.elements, in[0].with_type(type), [&](auto samples) {
    const Value x = in_domain(samples[0], domain);
    if (domain == Domain::integer) return x * scale + offset;
    // The sum would only turn -0 into +0.
    if (scale == 1 && offset == 0 && is_integer(type)) return x;
    return without_negative_zero(fused(x, scale, offset));
  });
}

graph::Operator pointwise(OperatorInfo info, decltype(graph::Operator::resolve) resolve) {
  info.types = {u8, u16, i16, i32, u32, f32};
  return {.info = std::move(info), .takes_arrays = true, .resolve = resolve};
}

graph::Operator pointwise(OperatorInfo info, decltype(graph::Operator::expand) expand) {
  info.types = {u8, u16, i16, i32, u32, f32};
  return {.info = std::move(info), .takes_arrays = true, .expand = expand};
}

ParameterInfo with_i32(ParameterInfo type) {
  type.words.emplace_back("i32");
  return type;
}

/// `convert` also takes the types that only come into a pipeline or go out of it.
graph::Operator for_the_edges(graph::Operator op) {
  op.info.types.insert(op.info.types.end(), {f64, Type::boolean, f16});
  op.info.parameters[0].words.insert(op.info.parameters[0].words.end(), {"f16", "i32"});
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
    info.parameters = {with_i32(type_parameter("The result's type. Default: the inputs', if they have one."))};
  graph::Operator op = pointwise(std::move(info), resolve_binary<F>);
  op.takes_lists = true;
  return op;
}

constexpr std::string_view add_details =
    "Either input may be a number, or a list with one for each channel. One channel spreads over several. Integer "
    "images "
    "and whole numbers are exact until the result is rounded and saturated "
    "(an `f32` result is rounded through `f64`). An `f32` image or a fractional number makes the work `f32`.";
constexpr std::string_view as_add = "Types and rounding are as for `add`.";
constexpr std::string_view extreme_details =
    "NaN is passed on, and -0 is below +0. Types and rounding are as for `add`.";

Node apply_binary(std::string_view name, const Node& a, const Node& b, const ResultOptions& options) {
  return apply(name, {a, b}, {type_argument(options.type)});
}

graph::Operator threshold_operator() {
  graph::Operator op =
      pointwise({.name = "threshold",
                 .summary = "u8 255 where a sample is greater than the level, else 0.",
                 .details = "Compares as `equal` does. The level `otsu` is the one that `otsu` finds for each image. "
                            "A param or a measurement may have a level for each channel.",
                 .example = "gray | threshold(128)",
                 .parameters = {{.name = "level",
                                 .help = "The greatest value that gives 0.",
                                 .required = true,
                                 .words = {"otsu"},
                                 .may_vary = true}}},
                expand_threshold);
  op.varies_by_channel = true;
  return op;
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
      threshold_operator(),
      for_the_edges(pointwise(
          {.name = "convert",
           .summary = "Scales, shifts and changes the sample type.",
           .details = "One `fma(sample, scale, offset)`, rounded and saturated. It is exact for an integer image with "
                      "whole numbers, and otherwise `f32`. To or from `f16` it is always `f32`. An `f64` input is "
                      "rounded to `f32` first, and a `bool` one is 1 or 0.",
           .example = "convert(f32, scale=0.5)",
           .parameters = {type_parameter("The result's type.", true),
                          {.name = "scale", .help = "Multiplies each sample.", .default_value = 1.0, .may_vary = true},
                          {.name = "offset", .help = "Added to the product.", .default_value = 0.0, .may_vary = true}}},
          resolve_convert)),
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
Node threshold(const Node& image, const Node& level) { return apply("threshold", {image}, {}, {{"level", level}}); }

Node convert(const Node& image, Type type, const ConvertOptions& options) {
  return apply("convert", {image}, {ops::type_argument(type), {"scale", options.scale}, {"offset", options.offset}});
}

}  // namespace pixlane

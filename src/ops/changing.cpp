#include "ops/changing.hpp"

#include <pixlane/operators/changing.hpp>

#include "core/fail.hpp"
#include "ops/formula.hpp"
#include "ops/functions.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Element;
using graph::NodeData;
using graph::Origin;

constexpr std::string_view param_details =
    R"(Its value comes with each call: a number, a list or rows, in host or device memory. With `per=frame` or `per=box` the
first axis counts those. In a formula it is `f32` unless it has a `type`. As an operator's argument it gives the bytes
that the same numbers give when they are written out. The page on changing values lists those arguments.)";

constexpr std::string_view previous_details =
    R"(Before the first frame it is `first`, whose type it has: an image, or a number for every sample. `x` may be the name that
is being bound, as in `back = 0.95 * previous(back, first=f32(in)) + 0.05 * in; back`. A number as `first` then stands
for an `f32` image like `in`. The frames of a batch follow one another, and a state carries the value from call to call.)";

graph::Operator previous_operator(Origin origin) {
  return {.info = {.name = "previous",
                   .summary = "The value one frame ago.",
                   .details = previous_details,
                   .example = "absdiff(in, previous(in))",
                   .inputs = {"x"},
                   .takes_number = true,
                   .types = formula_types(),
                   .parameters = {{.name = "first",
                                   .kind = ParameterKind::node,
                                   .help = "What it is for the first frame. Default: x.",
                                   .named_only = true}}},
          .origin = origin,
          .takes_arrays = true};
}

}  // namespace

Node recall(const Node& first, std::shared_ptr<const void> loop) {
  static const auto* const op = new graph::Operator(previous_operator(Origin::recalled));
  const bool is_number = first.data().constant.has_value();
  return graph::make_node(*op, {is_number ? input() : first}, {},
                          node_argument("first", is_number ? std::optional(first) : std::nullopt), std::move(loop));
}

Node close_loop(const Node& value, std::shared_ptr<const void> loop) {
  static const auto* const op = new graph::Operator{
      .info = {.name = "previous", .types = formula_types()}, .origin = Origin::feedback, .takes_arrays = true};
  if (value.data().open_loop == nullptr) return value;
  if (value.data().open_loop != loop.get()) fail("previous: a value can feed back only on itself");
  return graph::make_node(*op, {value}, {}, {}, std::move(loop));
}

std::optional<Type> declared_type(const NodeData& param) { return type_argument(param); }

Node untyped_param(const NodeData& param) {
  NodeData untyped = param;
  untyped.arguments[graph::parameter_index(param.op->info, "type")] = {};
  return graph::with_inputs(std::move(untyped), {});
}

void set_default(NodeData& param, Argument value) {
  param.arguments[graph::parameter_index(param.op->info, "default")] = std::move(value);
}

Element remembered_element(const NodeData& node, std::span<const Element> inputs) {
  // One pixel beside an image stands for every sample, as a number does.
  const Element& like = inputs.back().is_single() ? inputs.front() : inputs.back();
  const bool is_float = like.is_number || like.type == f64 || (node.is(Origin::recalled) && node.has("first"));
  return like.with_type(is_float ? f32 : (like.type == Type::boolean ? u8 : like.type));
}

std::shared_ptr<graph::Stage> make_previous(const NodeData& node, std::span<const Element> inputs) {
  const std::size_t kept = inputs.size() - 2;
  const Element& output = inputs[kept];
  if (const int channels = inputs[kept - 1].channels; channels != 1 && channels != output.channels)
    fail<TypeError>("previous: first has {} numbers, and the value {} channel(s)", channels, output.channels);
  return make_formula(inputs, output, [&](auto samples) {
    const formula::Value first = node.has("first")
                                     ? samples[0].builder().constant(formula::Domain::f64, node.number("first"))
                                     : samples[kept - 1];
    return select(as_truth(samples[kept + 1]), from_sample(to_sample(first, output.type), output.type), samples[kept]);
  });
}

Family changing_family() {
  ParameterInfo type = type_parameter("Its type in a formula. Default: f32.");
  type.words.emplace_back("i32");
  type.named_only = true;
  ParameterInfo per = choice_parameter("per", "What has a value of its own.", {"call", "frame", "box"}, "call");
  per.named_only = true;
  return {{.info = {.name = "param",
                    .summary = "Numbers that come with each call.",
                    .details = param_details,
                    .example = "gray | threshold(param(level, 128))",
                    .inputs = {},
                    .types = {},
                    .parameters = {{.name = "name",
                                    .kind = ParameterKind::name,
                                    .help = "What a call knows it by.",
                                    .required = true},
                                   {.name = "default",
                                    .kind = ParameterKind::numbers,
                                    .help = "Its value in a call that gives none.",
                                    .min = 1,
                                    .max = 65536},
                                   per,
                                   type}},
           .origin = Origin::param,
           .unnamed_parameters = 2},
          previous_operator(Origin::previous)};
}

}  // namespace ops

Node param(std::string name, const ParamOptions& options) {
  return apply("param", {},
               {{"name", std::move(name)},
                {"default", options.default_value},
                ops::choice_argument("param", "per", options.per),
                ops::type_argument(options.type)});
}

Node previous(const Node& x) { return apply("previous", {x}); }
Node previous(const Node& x, const Operand& first) { return apply("previous", {x}, {}, {{"first", first}}); }

Node feedback(const std::function<Node(const Node&)>& rule, const Operand& first) {
  const std::shared_ptr<const void> loop = std::make_shared<char>();
  return ops::close_loop(rule(ops::recall(first, loop)), loop);
}

}  // namespace pixlane

#include "ops/terms.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"

namespace pixlane::ops {
namespace {

using formula::Domain;
using formula::Value;
using graph::Element;

bool is_number(const Term& term) {
  const formula::Node node = term.value.node();
  const auto is_constant = [&](formula::Ref ref) {
    return ref < 0 || term.value.builder()[ref].op == formula::Op::constant;
  };
  return !term.element && !term.type && node.domain != Domain::truth &&
         (node.op == formula::Op::constant ||
          (node.op == formula::Op::by_channel && std::ranges::all_of(node.in, is_constant)));
}

std::string channels_text(const Element& element) {
  if (element.kind != Kind::image) return fmt::format("an array of {} channel(s)", element.channels);
  return std::string(to_string(element.format));
}

}  // namespace

Term number_term(const graph::NodeData& number, formula::Builder& builder) {
  const std::vector<double> numbers = number.list.empty() ? std::vector{number.constant.value_or(0)} : number.list;
  const bool are_whole =
      std::ranges::all_of(numbers, [](double each) { return each == std::floor(each) && std::abs(each) < 0x1p63; });
  return {numbers_by_channel(builder, are_whole ? Domain::integer : Domain::f32, numbers),
          static_cast<int>(numbers.size())};
}

Term image_term(Value sample, const Element& element) {
  if (element.is_number) return {as_float(from_sample(sample, element.type)), element.channels, element.with_type(f32)};
  const std::optional<Type> type =
      element.type == Type::boolean ? std::nullopt : std::optional(element.type == f64 ? f32 : element.type);
  return {from_sample(sample, element.type), element.channels, element, type};
}

Element plain_image(int channels) {
  return {.format = Spec::image({1, 1, channels}, u8).format(), .channels = channels};
}

Element spread_element(std::string_view name, std::span<const Element> images, int channels) {
  // A level, which is one pixel, goes with any image.
  const auto is_level = [](const Element& element) { return element.is_single(); };
  const auto rank = [&](const Element& element) { return std::pair(!is_level(element), element.channels); };
  Element most = std::ranges::max(images, {}, rank);
  for (const Element& other : images) {
    const bool spreads = other.channels == 1 && channels <= 4 && other.kind == most.kind && other.axes == most.axes;
    const bool is_alike = other.with_type(u8) == most.with_type(u8) && most.channels == channels;
    if (is_alike || spreads || (is_level(other) && (other.channels == channels || other.channels == 1))) continue;
    if (other.channels == most.channels && other.channels != channels) {
      fail<TypeError>("{}: the image has {} channels and the other operand {}; give one, or one for each channel", name,
                      other.channels, channels);
    }
    const bool are_turned = other.kind == Kind::image && most.kind == Kind::image && other.channels == most.channels;
    fail<TypeError>(
        "{}: the inputs must have the same channels, or one of them a single one, but one is {} and the other {}; {}",
        name, channels_text(most), channels_text(other),
        are_turned ? "put rgb after the BGR one" : "take channel(x, n) of one, or merge channels");
  }
  if (most.channels == channels) return most;
  if (most.kind == Kind::image) return plain_image(channels);
  most.channels = channels;
  most.rows = 1;
  return most;
}

Term combined(const graph::NodeData& node, Terms operands, Value value) {
  Term term{value, std::ranges::max(operands, {}, &Term::channels).channels};
  std::vector<Element> images;
  for (const Term& operand : operands) {
    if (operand.element) images.push_back(*operand.element);
  }
  if (!images.empty()) term.element = spread_element(node.op->info.name, images, term.channels);
  for (const Term& operand : operands) {
    if (operand.channels == term.channels || operand.channels == 1) continue;
    fail<TypeError>("{}: one operand has {} channels and the other {}; give one, or one for each channel",
                    node.op->info.name, operand.channels, term.channels);
  }
  return term;
}

std::pair<Value, Value> as_numbers(Value a, Value b) {
  if (a.is_float() || b.is_float()) return {as_float(a), as_float(b)};
  return {as_number(a), as_number(b)};
}

Value as_integer(const graph::NodeData& node, Value value) {
  if (value.is_float())
    fail<TypeError>("{} takes integers, not floats; put a cast such as i32(...) around the float", node.op->info.name);
  return as_number(value);
}

std::vector<Value> alike(Terms choices) {
  const auto is_truth = [](const Term& term) { return term.value.domain() == Domain::truth; };
  const auto may_be_truth = [&](const Term& term) {
    return is_truth(term) ||
           (is_number(term) && !term.value.is_float() && formula::Bounds{0, 1}.holds(term.value.bounds()));
  };
  const bool are_truths = std::ranges::any_of(choices, is_truth) && std::ranges::all_of(choices, may_be_truth);
  const bool has_float = std::ranges::any_of(choices, [](const Term& term) { return term.value.is_float(); });
  std::vector<Value> values;
  values.reserve(choices.size());
  for (const Term& choice : choices)
    values.push_back(are_truths ? as_truth(choice.value)
                                : (has_float ? as_float(choice.value) : as_number(choice.value)));
  return values;
}

std::optional<Type> shared_type(Terms choices) {
  const auto typed = std::ranges::find_if(choices, [](const Term& term) { return term.type.has_value(); });
  if (typed == choices.end()) return std::nullopt;
  const Type type = typed->type.value_or(f32);
  const auto has_it = [&](const Term& term) {
    if (!is_number(term)) return term.type == type;
    return !is_integer(type) || (!term.value.is_float() && formula::Bounds::of(type).holds(term.value.bounds()));
  };
  return std::ranges::all_of(choices, has_it) ? typed->type : std::nullopt;
}

std::pair<Type, Value> ended(const Term& term) {
  formula::Builder& builder = term.value.builder();
  if (term.value.domain() == Domain::truth) return {u8, select(term.value, builder.integer(255), builder.integer(0))};
  const Type type = term.type.value_or(f32);
  return {type, to_sample(term.value, type)};
}

}  // namespace pixlane::ops

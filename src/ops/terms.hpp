// The rules that all parts of a formula share: how channels and types of its terms go together.
#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "graph/node.hpp"
#include "graph/term.hpp"

namespace pixlane::ops {

using graph::Term;
using Terms = std::span<const Term>;

/// A whole number is an integer, and any other an `f32`.
Term number_term(const graph::NodeData& number, formula::Builder& builder);
/// `sample` is as it is stored.
Term image_term(formula::Value sample, const graph::Element& element);

/// The element of an image with these channels and no other meaning.
graph::Element plain_image(int channels);
/// What a term of `channels` from these images is. Throws TypeError, which starts with `name`, if they do not go
/// together.
graph::Element spread_element(std::string_view name, std::span<const graph::Element> images, int channels);
/// `value` with the channels of `operands`, among which one spreads over several.
Term combined(const graph::NodeData& node, Terms operands, formula::Value value);

/// Both as integers, or as `f32` if one is a float.
std::pair<formula::Value, formula::Value> as_numbers(formula::Value a, formula::Value b);
/// Throws TypeError for a float.
formula::Value as_integer(const graph::NodeData& node, formula::Value value);

/// The values of `choices` in one domain, which is truth if that is what they share.
std::vector<formula::Value> alike(Terms choices);
/// The sample type that `choices` share. A number that fits counts as any.
std::optional<Type> shared_type(Terms choices);

/// The type of the image that a formula ends as, and its sample. A truth value gives 255 or 0.
std::pair<Type, formula::Value> ended(const Term& term);

}  // namespace pixlane::ops

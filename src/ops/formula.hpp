// The stages that are expressions: a formula or a pointwise operator, and the neighbour that `at` reads.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "formula/builder.hpp"
#include "graph/stage.hpp"

namespace pixlane::ops {

/// Its loads are all at the pixel itself. An input of one channel stands for every channel.
struct Formula : graph::Stage {
  /// `sample` is of the output's type, as it is stored.
  Formula(const graph::Element& element, formula::Value sample);

  /// Back ends count columns and rows in 32 bits.
  static constexpr std::int64_t longest_side = std::int64_t{1} << 30;

  formula::Expression expression;

  std::string refuse_size(Size input) const override;
  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::always; }
  formula::Value express(formula::Inputs& inputs) const override;
};

/// The stage whose sample is `rule` of the values of its inputs' samples, rounded and saturated to the output's type.
std::shared_ptr<Formula> make_formula(std::span<const graph::Element> inputs, const graph::Element& output,
                                      const std::function<formula::Value(std::span<const formula::Value>)>& rule);

/// The sample of input number `index` in the channel that is being computed, as it is stored.
formula::Value load_sample(formula::Builder& builder, int index, const graph::Element& input,
                           const std::optional<formula::Bounds>& bounds = std::nullopt);

/// One number, or one for each channel.
formula::Value numbers_by_channel(formula::Builder& builder, formula::Domain domain, std::span<const double> numbers);

/// The pixel `dx` to the right and `dy` down.
struct Shift : graph::Stage {
  Shift() : Stage(graph::Footprint::halo) {}

  int dx = 0;
  int dy = 0;

  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::always; }
  formula::Value express(formula::Inputs& inputs) const override { return inputs.read({.dx = dx, .dy = dy}); }
};

}  // namespace pixlane::ops

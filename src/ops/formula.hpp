// The stages that are expressions: a formula or a pointwise operator, and the neighbour that `at` reads.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "formula/builder.hpp"
#include "graph/node.hpp"

namespace pixlane::ops {

/// Unless it is given a halo, its loads are all at the pixel itself or of small inputs. An input of one channel stands
/// for every channel.
struct Formula : graph::Stage {
  /// `sample` is of the output's type, as it is stored.
  Formula(const graph::Element& element, formula::Value sample);

  /// Back ends count columns and rows in 32 bits.
  static constexpr std::int64_t longest_side = std::int64_t{1} << 30;

  formula::Expression expression;
  /// If all its inputs are small.
  Size size{1, 1};

  Size output_size(Size input) const override { return has_only_small_inputs() ? size : input; }
  std::string refuse_size(Size input) const override;
  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::always; }
  formula::Value express(formula::Inputs& inputs) const override;
};

/// Which inputs of a formula are small: one pixel beside larger images, and the `f64` tables of measurements. Empty if
/// none is.
std::vector<bool> small_among(std::span<const graph::Element> inputs);

/// The stage whose sample is `rule` of the values of its inputs' samples, rounded and saturated to the output's type.
/// The value of an Element::is_number is `f64`. A table has none, and is read with `load_column`.
std::shared_ptr<Formula> make_formula(std::span<const graph::Element> inputs, const graph::Element& output,
                                      const std::function<formula::Value(std::span<const formula::Value>)>& rule);
/// Adds that stage.
graph::Expansion::Value add_formula(graph::Expansion& steps, const std::vector<graph::Expansion::Value>& inputs,
                                    const graph::Element& output,
                                    const std::function<formula::Value(std::span<const formula::Value>)>& rule);

/// The sample of input number `index` in the channel that is being computed, as it is stored.
formula::Value load_sample(formula::Builder& builder, int index, const graph::Element& input,
                           const std::optional<formula::Bounds>& bounds = std::nullopt);
/// The same for a small input of one pixel.
formula::Value load_small(formula::Builder& builder, int index, const graph::Element& input,
                          const std::optional<formula::Bounds>& bounds = std::nullopt);
/// One column of a small `f64` table that has one row, or one for each channel.
formula::Value load_column(formula::Builder& builder, int index, int column, int rows);
/// The number that a stored sample of a param or a measurement stands for: `f64`, and never -0.
formula::Value exact_number(formula::Value sample, Type type);

/// `value(channel)` in each of 1 to 4 channels.
formula::Value by_channel(int channels, const std::function<formula::Value(int)>& value);

/// One number, or one for each channel.
formula::Value numbers_by_channel(formula::Builder& builder, formula::Domain domain, std::span<const double> numbers);

/// The pixel `dx` to the right and `dy` down.
struct Shift : graph::Stage {
  Shift() : Stage(graph::Footprint::halo) { is_channelwise = true; }

  int dx = 0;
  int dy = 0;

  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::always; }
  formula::Value express(formula::Inputs& inputs) const override { return inputs.read({.dx = dx, .dy = dy}); }
};

}  // namespace pixlane::ops

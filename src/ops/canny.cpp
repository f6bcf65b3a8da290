#include "ops/canny.hpp"

#include <cmath>
#include <limits>

#include "core/samples.hpp"
#include "ops/linking.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

double greatest_threshold(Norm norm, Type type) {
  if (type == f32) return std::numeric_limits<float>::max();
  const double steepest = 4.0 * static_cast<double>(highest(type));
  return 2 * (norm == Norm::l2 ? steepest * steepest : steepest);
}

/// A threshold in the units of `m`.
double threshold_for(double level, Norm norm, Type type) {
  level = std::min(norm == Norm::l2 ? level * level : level, greatest_threshold(norm, type));
  return type == f32 ? static_cast<float>(level) : std::floor(level);
}

formula::Value threshold_for(formula::Value level, Norm norm, Type type) {
  level = formula::minimum(norm == Norm::l2 ? level * level : level, greatest_threshold(norm, type));
  return type == f32 ? as_float(as_float(level), formula::Domain::f64) : apply(formula::Op::floor, level);
}

graph::Expansion::Value expand_canny(const graph::NodeData& node, graph::Expansion& steps,
                                     const std::vector<graph::Expansion::Value>& in) {
  const graph::Element image = steps.element(in[0]);
  require_one_channel(node, image);
  auto stage = std::make_shared<Canny>();
  stage->halo = {.top = 2, .bottom = 2, .left = 2, .right = 2, .border = Border::replicate};
  stage->norm = node.choice<Norm>("norm");
  stage->work = image.type == u8 ? 50 : 100;
  if (!varies(node)) {
    stage->low = threshold_for(std::min(node.number("low"), node.number("high")), stage->norm, image.type);
    stage->high = threshold_for(std::max(node.number("low"), node.number("high")), stage->norm, image.type);
    return steps.add(stage, in);
  }
  const auto thresholds = [&](formula::Builder& builder, const graph::Operands& arguments) {
    const auto level = [&](std::string_view name) {
      const formula::Value given = numbers_of(node, arguments, name).at(builder, 0);
      return select(given > 0, given, given.like(0));
    };
    return by_channel(2, [&](int k) {
      return threshold_for(apply(k == 0 ? formula::Op::minimum : formula::Op::maximum, level("low"), level("high")),
                           stage->norm, image.type);
    });
  };
  stage->set_small(1, 2);
  return steps.add(stage, {in[0], add_from_arguments(node, steps, in, graph::single_of(f64, 2), {1, 1}, thresholds)});
}

/// Each piece gets 1 at its weak pixels and 2 at its strong ones. An edge is a component that has a strong one.
class CannyMerger final : public LinkingMerger {
 public:
  explicit CannyMerger(Canny stage) : LinkingMerger(true), stage_(std::move(stage)) {}

  std::pair<Node, graph::Element> prepare(const Node& input, const graph::Element& /*element*/) const override {
    const auto above = [&](double level) {
      auto unlinked = std::make_shared<Canny>(stage_);
      unlinked->low = unlinked->high = level;
      return minimum(graph::stage_node(unlinked, {input}, "canny"), 1);
    };
    return {add(above(stage_.low), above(stage_.high)), stage_.output};
  }

 private:
  std::uint32_t value_of(const Component& component, std::size_t /*number*/) const override {
    return component.greatest > 1 ? 255 : 0;
  }

  Canny stage_;
};

constexpr std::string_view canny_details =
    R"(Takes one channel and gives `u8` 0 or 255. It does no smoothing of its own. On `u8` these are the bytes of OpenCV's `Canny`.

1. `dx` and `dy` are 3x3 Sobel with `replicate`. `m` is `|dx| + |dy|`, or `dx^2 + dy^2` for `l2`, and 0 outside the
   image. The thresholds are swapped if `low > high`, squared for `l2`, and rounded down for integer images.
2. With `t = 13573 |dx|` and `y = 32768 |dy|`: if `y < t`, a pixel survives when `m > left` and `m >= right`; if
   `y > t + 65536 |dx|`, when `m > above` and `m >= below`; otherwise when `m` is greater than both diagonal neighbours
   (up-left and down-right if `dx` and `dy` have the same sign, else the other two).
3. Survivors with `m > low` are kept if they are 8-connected, at any distance, to one with `m > high`.

Thresholds are in the units of the image's own unscaled gradient. For `f32`, the gradient is summed as by `sobel`, and
`dx^2 + dy^2` and `t + 65536 |dx|` are one `fma` each.)";

}  // namespace

std::unique_ptr<graph::Merger> Canny::merger() const {
  return small_inputs.empty() ? std::make_unique<CannyMerger>(*this) : nullptr;
}

Family canny_family() {
  return {{.info = {.name = "canny",
                    .summary = "Thin, linked edges.",
                    .details = canny_details,
                    .example = "gray | gaussian(size=5) | canny(50, 150)",
                    .types = {u8, u16, i16, f32},
                    .parameters = {{.name = "low",
                                    .help = "An edge goes on above this gradient.",
                                    .required = true,
                                    .min = 0,
                                    .may_vary = true},
                                   {.name = "high",
                                    .help = "An edge starts above this gradient.",
                                    .required = true,
                                    .min = 0,
                                    .may_vary = true},
                                   norm_parameter("l1")}},
           .expand = expand_canny,
           .offsets_signed = true}};
}

}  // namespace ops

Node canny(const Node& image, double low, double high, const CannyOptions& options) {
  return apply("canny", {image}, {{"low", low}, {"high", high}, ops::choice_argument("canny", "norm", options.norm)});
}

}  // namespace pixlane

// The sources of kernels/resize.cuh and area.cuh.
#include "ops/resize.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/samples.hpp"
#include "cuda/kernels/geometry_parameters.cuh"
#include "cuda/stages/gathering.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// A result with fewer pixels than this needs more threads to fill the card, so each takes only two.
constexpr std::int64_t few_pixels = 400'000;

kernels::AreaSteps area_steps(Size from, Size to, Type type) {
  kernels::AreaSteps steps{};
  steps.down = ops::area_step(from.height, to.height);
  steps.across = ops::area_step(from.width, to.width);
  steps.width = static_cast<int>(from.width);
  const double covered = ops::area_of(steps.down, steps.across);
  const bool in_f64 = ops::needs_f64_sums(type, steps.down, steps.across);
  steps.area = static_cast<float>(covered);
  steps.f64_area = in_f64 ? covered : 0;
  const bool is_whole = is_integer(type) && from.height % to.height == 0 && from.width % to.width == 0;
  if (is_whole && !in_f64) {
    steps.factors = {static_cast<int>(from.height / to.height), static_cast<int>(from.width / to.width)};
  }
  const auto area = static_cast<unsigned>(steps.factors.height * steps.factors.width);
  steps.shift = std::has_single_bit(area) ? std::countr_zero(area) : 0;
  steps.bias = steps.factors.height == 2 && steps.factors.width == 2 ? 0.5F : -0.0F;
  return steps;
}

Recipe resize(TaskBuilder& build, ValueId id) {
  const graph::Element element = build[id].element;
  const ops::Resize& stage = *build[id].stage->as<ops::Resize>();
  const bool is_small = stage.size.pixels() < few_pixels;
  build.note_pixels(is_small ? 2 : pixels_at_once(element));
  const Interpolation method = stage.method;
  const ValueId input = build[id].inputs[0];
  const Recipe source = build.fed_source(id);
  if (method == Interpolation::area) {
    const auto steps = [=](const Unit& unit) { return area_steps(unit.size(input), unit.size(id), element.type); };
    return compose(fmt::format("AreaResize<{}, {}, {}>", element.channels, is_small, source.type),
                   {per_launch(steps), source});
  }
  const auto from = [=](const Unit& unit) { return unit.extent(input); };
  const auto steps = [=](const Unit& unit) {
    const auto step = method == Interpolation::nearest ? ops::nearest_step : ops::linear_step;
    return kernels::Steps{step(unit.size(input).height, unit.size(id).height),
                          step(unit.size(input).width, unit.size(id).width)};
  };
  return compose(fmt::format("Resize<{}, {}, {}>", element.channels, method == Interpolation::nearest, source.type),
                 {per_launch(from), per_launch(steps), source});
}

}  // namespace

void add_resize(FamilyTable& table) { table.add<ops::Resize>({.source = resize, .pixelwise = true}); }

}  // namespace pixlane::gpu

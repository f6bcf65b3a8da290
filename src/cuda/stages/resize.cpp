// The sources of kernels/resize.cuh, area.cuh and fitted.cuh, and the launch of resampled.cuh.
#include "ops/resize.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/samples.hpp"
#include "cuda/kernels/geometry_parameters.cuh"
#include "cuda/stages/gathering.hpp"
#include "cuda/stages/tiling.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// A result with fewer pixels than this needs more threads to fill the card, so each takes fewer.
constexpr std::int64_t few_pixels = 400'000;

kernels::AreaSteps area_steps(Size from, Size to, Type type) {
  kernels::AreaSteps steps{};
  steps.down = ops::area_step(from.height, to.height);
  steps.across = ops::area_step(from.width, to.width);
  steps.width = static_cast<int>(from.width);
  const double covered = ops::area_of(steps.down, steps.across);
  const bool in_f64 = ops::needs_f64_sums(type, steps.down, steps.across);
  steps.area = static_cast<float>(covered);
  steps.reciprocal = 1 / steps.area;
  steps.f64_area = in_f64 ? covered : 0;
  const bool is_whole = (type == u8 || type == u16) && from.height % to.height == 0 && from.width % to.width == 0;
  if (is_whole && !in_f64) {
    steps.factors = {static_cast<int>(from.height / to.height), static_cast<int>(from.width / to.width)};
  }
  const auto area = static_cast<unsigned>(steps.factors.height * steps.factors.width);
  steps.shift = std::has_single_bit(area) ? std::countr_zero(area) : 0;
  steps.bias = is_integer(type) && from == Size{2 * to.height, 2 * to.width} ? 0.5F : -0.0F;
  return steps;
}

Recipe placement_of(const ops::Resize& stage, ValueId input) {
  return per_launch([=, &stage](const Unit& unit) {
    const auto [down, across] = stage.framing_of(unit.size(input));
    return kernels::Placement{down.length, down.offset, across.length, across.offset};
  });
}

Recipe fill_of(const ops::Scaling& scaling) { return fixed(scaling.fill); }

Recipe scaled_image(TaskBuilder& build, ValueId id) {
  const graph::Element element = build[id].element;
  const ops::Resize& stage = *build[id].stage->as<ops::Resize>();
  const bool is_small = stage.size.pixels() > 0 && stage.size.pixels() < few_pixels;
  const Interpolation method = stage.scaling.method;
  const ValueId input = build[id].inputs[0];
  const Recipe source = build.fed_source(id);
  // It gains by columns where its pixels are several bytes that come straight from memory.
  note_gathering(build, element,
                 method == Interpolation::linear && element.type == u8 && element.channels > 1 && is_plane(source));
  if (is_small) build.note_pixels(method == Interpolation::area ? 1 : 2);
  if (method == Interpolation::area) {
    const auto steps = [=, &stage](const Unit& unit) {
      return area_steps(unit.size(input), stage.scaled(unit.size(input)), element.type);
    };
    return compose(fmt::format("AreaResize<{}, {}, {}>", element.channels, is_small, source.type),
                   {per_launch(steps), source});
  }
  const auto from = [=](const Unit& unit) { return unit.extent(input); };
  const auto steps = [=, &stage](const Unit& unit) {
    const auto step = method == Interpolation::nearest ? ops::nearest_step : ops::linear_step;
    const Size scaled = stage.scaled(unit.size(input));
    return kernels::Steps{step(unit.size(input).height, scaled.height), step(unit.size(input).width, scaled.width)};
  };
  const auto margin = [=, &stage](const Unit& unit) {
    const std::int64_t width = unit.size(input).width;
    const std::int64_t scaled = stage.scaled(unit.size(input)).width;
    // See resizes_pairs: a centre must be 2.51 of the input's pixels from the end.
    return std::min((251 * scaled + 50 * width) / (100 * width), scaled);
  };
  return compose(fmt::format("Resize<{}, {}, {}>", element.channels, method == Interpolation::nearest, source.type),
                 {per_launch(from), per_launch(steps), per_launch(margin), source});
}

Recipe resize(TaskBuilder& build, ValueId id) {
  const ops::Resize& stage = *build[id].stage->as<ops::Resize>();
  return fitted(build, id, stage.scaling, scaled_image(build, id), placement_of(stage, build[id].inputs[0]));
}

void filtered_resize(TaskBuilder& build, ValueId id) {
  const ops::Resize& stage = *build[id].stage->as<ops::Resize>();
  const ValueId input = build[id].inputs[0];
  const Recipe size = per_launch([=](const Unit& unit) { return unit.extent(input); });
  add_resampled(build, id, stage.scaling, compose("WholeFrame", {size, placement_of(stage, input)}));
}

void add_interpolated(TaskBuilder& build, ValueId id, const ops::Scaling& scaling, const Recipe& frame) {
  constexpr int threads = 128;
  const graph::Element& element = build[id].element;
  // A higher tile spends less on its weights, and takes more shared memory.
  const int most_rows = std::min(32, 192 / element.pixel_bytes());
  const Tiler tiler = [=, channels = element.channels](const Unit& unit) {
    constexpr std::int64_t enough_threads = 1 << 17;
    const std::int64_t pixels = unit.rows_of(id).count() * unit.size(id).width * unit.call->instances(id);
    const auto rows = static_cast<int>(std::clamp<std::int64_t>(pixels / enough_threads, 2, most_rows));
    return tiling_over(unit.rows_of(id), unit.size(id).width * channels, 4 * threads, rows, threads * channels);
  };
  const Recipe source = build.fed_source(id);
  const Recipe out = build.output(build.shared_result(), tiler);
  const std::string type =
      fmt::format("Interpolated<{}, {}, {}, {}, {}, {}, {}>", threads, most_rows, element.channels,
                  scaling.filter == resampling::Filter::lanczos4 ? 8 : 4, frame.type, source.type, out.type);
  build.task().launches.push_back(
      build.launch("interpolate", threads, compose(type, {fill_of(scaling), frame, source, out}), tiler, 4));
}

}  // namespace

Recipe fitted(const TaskBuilder& build, ValueId id, const ops::Scaling& scaling, const Recipe& scaled,
              const std::optional<Recipe>& placement) {
  if (!framing::has_offsets(scaling.fit)) return scaled;
  return compose(fmt::format("Fitted<{}, {}, {}, {}>", build[id].element.channels, !placement,
                             scaling.method == Interpolation::area, scaled.type),
                 {placement.value_or(fixed(kernels::Placement{})), fill_of(scaling), scaled});
}

void add_resampled(TaskBuilder& build, ValueId id, const ops::Scaling& scaling, const Recipe& frame) {
  if (scaling.filter == resampling::Filter::sharp_cubic || scaling.filter == resampling::Filter::lanczos4)
    return add_interpolated(build, id, scaling, frame);
  // A higher tile resamples fewer rows twice, and leaves a small result too few blocks to fill the card.
  constexpr int warps = 8;
  constexpr int rows = 2;
  const int channels = build[id].element.channels;
  const Tiler tiler = with_width(build.tiles(32 * channels, warps * rows), 128);
  const Recipe source = build.fed_source(id);
  const Recipe out = build.output(build.shared_result(), tiler);
  const std::string type = fmt::format("Resampled<{}, {}, {}, {}, {}, {}, {}, {}>", warps, rows, channels,
                                       static_cast<int>(scaling.filter.value_or(resampling::Filter::nearest)),
                                       scaling.in_integers ? "i32" : "f32", frame.type, source.type, out.type);
  build.task().launches.push_back(
      build.launch("resample", 32 * warps, compose(type, {fill_of(scaling), frame, source, out}), tiler));
}

void add_resize(FamilyTable& table) {
  table.add<ops::Resize>({.source = resize, .pixelwise = true});
  table.add<ops::FilteredResize>({.task = filtered_resize, .samplewise = true});
}

}  // namespace pixlane::gpu

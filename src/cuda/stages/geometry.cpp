// The sources of kernels/move.cuh, sampled.cuh and mix.cuh, and the kernel of blocks.cuh.
#include <fmt/format.h>

#include <bit>

#include "cuda/kernels/geometry_parameters.cuh"
#include "cuda/stages/gathering.hpp"
#include "ops/blocks.hpp"
#include "ops/mix.hpp"
#include "ops/move.hpp"
#include "ops/warp.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

Recipe padding_of(ValueId id, Border border, double value) {
  return per_launch([=](const Unit& unit) {
    return kernels::Padding{unit.extent(id), value, static_cast<kernels::Border>(border)};
  });
}

Recipe moved(TaskBuilder& build, ValueId id) {
  const graph::Element& element = build[id].element;
  build.note_pixels(element.pixel_bytes() <= 4 ? (element.pixel_bytes() == 1 ? 16 : 8) : 4);
  const ValueId input = build[id].inputs[0];
  const auto* pad = build[id].stage->as<ops::Pad>();
  const auto* flip = build[id].stage->as<ops::Flip>();
  const graph::Halo margin = pad != nullptr ? pad->margin : graph::Halo{};
  const bool x = flip != nullptr && flip->x;
  const bool y = flip != nullptr && flip->y;
  const auto corner = [=](const Unit& unit) {
    const auto [height, width] = unit.extent(input);
    const Point cut = unit.call->cut_at(id, unit.frame);
    return kernels::Corner{x ? width - 1 : static_cast<int>(cut.x) - margin.left,
                           y ? height - 1 : static_cast<int>(cut.y) - margin.top, y ? -1 : 1};
  };
  const Recipe source = build.fed_source(id);
  return compose(fmt::format("Moved<{}, {}, {}, {}>", element.channels, x, pad != nullptr, source.type),
                 {per_launch(corner), padding_of(input, margin.border, margin.value), source});
}

Recipe quarter_turn(TaskBuilder& build, ValueId id) {
  // A row of the tile is whole sectors, and no more.
  build.note_pixels(16, build[id].element.pixel_bytes() % 2 == 0 ? 16 : 32);
  const auto from = [input = build[id].inputs[0]](const Unit& unit) { return unit.extent(input); };
  const Recipe source = build.fed_source(id);
  return compose(fmt::format("QuarterTurn<{}, {}, {}>", build[id].element.channels,
                             build[id].stage->as<ops::QuarterTurn>()->clockwise, source.type),
                 {per_launch(from), source});
}

Recipe positions(TaskBuilder& build, ValueId id) {
  const auto* warp = build[id].stage->as<ops::Warp>();
  if (warp == nullptr) return build.source(build[id].inputs[1]);
  if (warp->is_small(1)) {
    const Recipe numbers = build.small(build[id].inputs[1]);
    return compose(fmt::format("ProjectedByGiven<{}, {}, {}>", warp->given.count(), warp->is_backward, numbers.type),
                   {numbers});
  }
  kernels::Homography matrix{};
  std::ranges::copy(warp->matrix.m, matrix.m);
  return fixed(matrix, fmt::format("Projected<{}>", ops::is_affine(warp->matrix)));
}

Recipe sampled(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Sampling>();
  // Under a narrow tile, a warp's pixels stay on few rows of a turned image.
  const auto* warp = build[id].stage->as<ops::Warp>();
  const bool is_perspective = warp != nullptr && (warp->is_small(1) || !ops::is_affine(warp->matrix));
  // Where the positions are loaded and a pixel is one byte, runs along the row have more loads in flight.
  const bool by_columns =
      !is_perspective && stage.method != Interpolation::nearest && (warp != nullptr || stage.output.pixel_bytes() > 1);
  // The nearest pixel is one load, so a thread has registers for two rows of them at once.
  note_gathering(build, stage.output, by_columns, stage.method == Interpolation::cubic ? 16 : 32,
                 stage.method == Interpolation::nearest ? 2 : 1);
  const Recipe at = positions(build, id);
  const Recipe source = build.fed_source(id);
  return sampled_at(stage, padding_of(build[id].inputs[0], stage.border, stage.value), at, source);
}

/// A thread's pixels are whole packs in the input and in the result.
Recipe mixed_source(TaskBuilder& build, ValueId id) {
  build.note_pixels(16 / size_of(build[id].element.type));
  return build.source(build[id].inputs[0]);
}

Recipe color_matrix(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::ColorMatrix>();
  kernels::ChannelWeights matrix{};
  for (std::size_t i = 0; i < stage.weights.size(); ++i) std::ranges::copy(stage.weights[i], matrix.weights[i]);
  std::ranges::copy(stage.offsets, matrix.offsets);
  const Recipe source = mixed_source(build, id);
  return compose(fmt::format("ColorMatrix<{}, {}, {}, {}>", build[build[id].inputs[0]].element.channels,
                             stage.output.channels, stage.is_bgr, source.type),
                 {fixed(matrix), source});
}

Recipe select_channels(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::SelectChannels>();
  const auto [first, second, third, fourth] = stage.from;
  const Recipe source = mixed_source(build, id);
  return compose(fmt::format("SelectChannels<{}, {}, {}, {}>", build[build[id].inputs[0]].element.channels,
                             stage.output.channels, first | second << 2 | third << 4 | fourth << 6, source.type),
                 {source});
}

void normalize_blocks(TaskBuilder& build, ValueId id) {
  constexpr int threads = 128;
  constexpr int blocks_across = 8;
  const auto& stage = *build[id].stage->as<ops::NormalizeBlocks>();
  const ValueId input = build[id].inputs[0];
  const kernels::BlockShape shape{stage.size, stage.stride, build[input].element.channels, stage.clip,
                                  ops::NormalizeBlocks::epsilon_squared};
  const Tiler tiler = build.tiles(blocks_across * stage.output.channels, threads / 4 / blocks_across);
  const Recipe source = build.in_memory(input, "f32");
  const Recipe kernel = compose(
      fmt::format("NormalizeBlocks<{}>", source.type),
      {per_launch(tiler), per_launch([=](const Unit& unit) { return unit.address_of(id); }), fixed(shape), source});
  build.task().launches.push_back(build.launch("normalize_blocks", threads, kernel, tiler));
}

}  // namespace

Recipe sampled_at(const ops::Sampling& stage, const Recipe& padding, const Recipe& at, const Recipe& source) {
  const int channels = stage.output.channels;
  const std::string head = stage.method == Interpolation::cubic
                               ? fmt::format("CubicSampled<{}", channels)
                               : fmt::format("Sampled<{}, {}", channels, stage.method == Interpolation::nearest);
  return compose(fmt::format("{}, {}, {}, {}>", head, stage.footprint == graph::Footprint::box, at.type, source.type),
                 {padding, at, source});
}

void add_geometry(FamilyTable& table) {
  table.add<ops::Crop, ops::Pad, ops::Flip>({.source = moved, .pixelwise = true});
  table.add<ops::QuarterTurn>({.source = quarter_turn, .pixelwise = true});
  table.add<ops::Warp, ops::Remap>({.source = sampled, .pixelwise = true});
  table.add<ops::ColorMatrix>({.source = color_matrix, .pixelwise = true, .joins_chains = true});
  table.add<ops::SelectChannels>({.source = select_channels, .pixelwise = true, .joins_chains = true});
  table.add<ops::NormalizeBlocks>({.task = normalize_blocks});
}

}  // namespace pixlane::gpu

// The launch of kernels/histogram.cuh.
#include <fmt/format.h>

#include <cmath>

#include "core/samples.hpp"
#include "cuda/task_builder.hpp"
#include "ops/orientation_histogram.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

std::string_view total_type(const ops::OrientationHistogram& stage, Type type) {
  if (type == f32) return "f32";
  // Each part of a gradient is at most four times the greatest sample.
  const double vote =
      256 * (stage.weight == Vote::count ? 1 : 4 * std::sqrt(2.0) * static_cast<double>(highest(type)) + 1);
  return vote * stage.cell * stage.cell < 0x1p32 ? "u32" : "u64";
}

void orientation_histogram(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::OrientationHistogram>();
  const ValueId input = build[id].inputs[0];
  std::vector<float> cotangents = stage.upper_cotangents;
  cotangents.insert(cotangents.end(), stage.lower_cotangents.begin(), stage.lower_cotangents.end());
  const kernels::HistogramShape shape{nullptr,
                                      static_cast<int>(stage.upper_cotangents.size()),
                                      static_cast<int>(stage.lower_cotangents.size()),
                                      stage.lower_first,
                                      stage.cell,
                                      stage.bins,
                                      stage.bins_per_degree};
  const auto with_table = [=, offset = build.table(std::as_bytes(std::span(cotangents)))](const Unit& unit) {
    kernels::HistogramShape filled = shape;
    filled.cotangents = reinterpret_cast<const float*>(unit.tables + offset);
    return filled;
  };

  constexpr int threads = 256;
  const int side = std::max(static_cast<int>(std::sqrt(kernels::histogram_block_pixels)) / stage.cell, 1);
  const int most_cells = kernels::histogram_block_bins / stage.bins;
  const int across = std::min(side, most_cells);
  const Tiler tiler = build.tiles(across * stage.bins, std::min(side, most_cells / across));
  const Recipe in = build.padded(build.source(input), input, stage.halo);
  const Recipe out = build.output(build.shared_result(", 1"), tiler);
  const Recipe kernel = compose(fmt::format("OrientationHistogram<{}, {}, {}, {}, {}, {}, {}>", threads,
                                            total_type(stage, build[input].element.type), stage.is_signed,
                                            stage.weight == Vote::count, stage.interpolate, in.type, out.type),
                                {per_launch(with_table), in, out});
  build.task().launches.push_back(build.launch("orientation_histogram", threads, kernel, tiler));
}

}  // namespace

void add_histogram(FamilyTable& table) {
  table.add<ops::OrientationHistogram>({.task = orientation_histogram, .samplewise = true});
}

}  // namespace pixlane::gpu

// Chooses a kernel for each median and bilateral filter, and makes the source of an adaptive threshold.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/samples.hpp"
#include "cuda/kernels/window_parameters.cuh"
#include "cuda/stages/rank_window.hpp"
#include "cuda/task_builder.hpp"
#include "ops/box.hpp"
#include "ops/denoising.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// More rows for a thread share more loads, and spend more of them beyond a small window.
constexpr int rows_side_by_side = 4;

void add_network_median(TaskBuilder& build, ValueId id, int side) {
  // More rows for a thread sort fewer twice. Up to a side of 7 they are unrolled, and take longer to compile.
  const int rows = side <= 7 ? 16 : 32;
  const int threads = side <= 7 ? 128 : 64;
  const ValueId input = build[id].inputs[0];
  const Tiler tiler = build.result_tiles(4 * threads / size_of(build[id].element.type), rows);
  // The larger networks have no registers to spare for the stages before them.
  const Recipe source = side <= 7 ? build.source(input) : build.in_memory(input, to_string(build[input].element.type));
  const Recipe in = build.padded(source, input, build[id].stage->halo);
  const Recipe out = build.output(build.shared_result(), tiler);
  const Recipe kernel =
      compose(fmt::format("NetworkMedian<{}, {}, {}, {}, {}>", side, threads, rows, in.type, out.type), {in, out});
  // Older GPUs have no instruction for the lesser of 16-bit lanes, and need registers to do without it.
  const int blocks = build.level() >= 90 ? 4 : 2;
  build.task().launches.push_back(build.launch("median", threads, kernel, tiler, blocks));
}

void add_ranked_median(TaskBuilder& build, ValueId id, int side) {
  constexpr int threads = kernels::ranked_region_width * kernels::ranked_region_height / 16;
  const ValueId input = build[id].inputs[0];
  const int width = std::min(kernels::ranked_region_width + 1 - side, kernels::ranked_tile_width);
  const int height = std::min(kernels::ranked_region_height + 1 - side, kernels::ranked_tile_height);
  const Tiler tiler = build.tiles(width * build[id].element.channels, height);
  const Recipe in = build.padded(build.source(input), input, build[id].stage->halo);
  const Recipe out = build.output(build.shared_result(", 1"), tiler);
  const Recipe kernel =
      compose(fmt::format("RankedMedian<{}, {}>", in.type, out.type), {fixed(std::int64_t{side / 2}), in, out});
  build.task().launches.push_back(build.launch("ranked_median", threads, kernel, tiler, 4));
}

/// A kernel of denoising.cuh, whose threads each have `samples` of `rows` rows. `opening` is its type up to the
/// threads.
void add_denoising(TaskBuilder& build, ValueId id, std::string_view name, std::string_view opening, int threads,
                   int samples, int rows, std::vector<Recipe> members) {
  const ValueId input = build[id].inputs[0];
  const Tiler tiler = build.tiles(threads * samples, rows);
  const Recipe in = build.padded(build.source(input), input, build[id].stage->halo);
  const Recipe out = build.output(build.shared_result(", 1"), tiler);
  members.insert(members.end(), {in, out});
  const std::string type = fmt::format("{}{}, {}, {}, {}>", opening, threads, rows, in.type, out.type);
  build.task().launches.push_back(build.launch(name, threads, compose(type, members), tiler));
}

void bilateral(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Bilateral>();
  kernels::BilateralShape shape{stage.halo.left, stage.color, stage.space, ops::Bilateral::least_power, {}};
  std::ranges::copy(ops::Bilateral::power_series, shape.series);
  add_denoising(build, id, "bilateral", "Bilateral<", 128, stage.output.channels, rows_side_by_side,
                {fixed(shape), stage.is_small(1) ? build.small(build[id].inputs[1]) : fixed(kernels::Address{})});
}

void median(TaskBuilder& build, ValueId id) {
  const int side = build[id].stage->halo.width();
  // Beyond these a network's registers spill, and a histogram is quicker.
  const int longest_network = build.level() < 90 ? 7 : (build[id].element.type == u8 ? 11 : 13);
  if (side >= 5 && side <= longest_network && !build.general_only()) return add_network_median(build, id, side);
  const Recipe radius = fixed(std::int64_t{side / 2});
  if (build[id].element.type != u8 && side < kernels::ranked_region_height) return add_ranked_median(build, id, side);
  if (build[id].element.type != u8)
    return add_denoising(build, id, "large_median", "LargeMedian<", 128, 1, rows_side_by_side, {radius});
  const int bits = side * side < 256 && !build.general_only() ? 8 : 16;
  // A higher tile spends less on its first window, and leaves fewer blocks to fill the card.
  const int rows = 4 * bits;
  add_denoising(build, id, "sliding_median", fmt::format("SlidingMedian<{}, ", bits), 1024 / bits, 1, rows, {radius});
}

std::optional<ChainWindow> median_window(const plan::Program& program, ValueId id, int /*level*/) {
  if (program[id].stage->halo.width() != 3) return std::nullopt;
  return rank_window("MiddleOfNine", program[id].element.type, 14, 6);
}

Recipe exceeds(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Exceeds>();
  const bool is_exact = is_integer(build[build[id].inputs[0]].element.type);
  const std::array<std::uint32_t, 4> numbers{
      is_exact ? static_cast<std::uint32_t>(static_cast<int>(stage.margin))
               : std::bit_cast<std::uint32_t>(static_cast<float>(stage.margin)),
      stage.inverts ? ~0U : 0, static_cast<std::uint32_t>(stage.box_size),
      std::bit_cast<std::uint32_t>(static_cast<float>(stage.box_size) * 0x1p-22F)};
  const Recipe first = build.source(build[id].inputs[0]);
  const Recipe second = build.source(build[id].inputs[1]);
  return compose(fmt::format("Exceeds<{}, {}, {}>", is_exact ? "i32" : "f32", first.type, second.type),
                 {fixed(numbers), first, second});
}

}  // namespace

void add_neighborhood(FamilyTable& table) {
  table.add<ops::Median>({.task = median, .samplewise = true, .window = median_window});
  table.add<ops::Bilateral>({.task = bilateral, .samplewise = true});
  table.add<ops::Exceeds>({.source = exceeds, .samplewise = true, .joins_chains = true});
}

}  // namespace pixlane::gpu

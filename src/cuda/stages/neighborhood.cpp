// Chooses a kernel for each median, bilateral filter and extreme, and lists the steps of sliding windows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/samples.hpp"
#include "cuda/kernels/window_parameters.cuh"
#include "cuda/stages/tiling.hpp"
#include "cuda/stages/two_passes.hpp"
#include "ops/box.hpp"
#include "ops/denoising.hpp"
#include "ops/morphology.hpp"

namespace pixlane::gpu {
namespace {

using kernels::Slide;
using plan::ValueId;

/// Beyond this, a rectangle is quicker in two passes than unrolled in a chain.
constexpr int max_unrolled_rectangle = 15;
/// Other masks are unrolled for as long as a row of one fits a word.
constexpr int max_unrolled_mask = 31;
/// More rows for a thread share more loads, and spend more of them beyond a small window.
constexpr int rows_side_by_side = 4;
/// What leaves half of the widest block's row for the tile.
constexpr int max_sliding_lead = 1024;

int lead_of(const graph::Stage& stage) {
  return static_cast<int>(round_up(std::int64_t{stage.halo.left} * stage.output.channels, 16));
}

void add_network_median(TaskBuilder& build, ValueId id, int side) {
  // More rows for a thread sort fewer twice, and take longer to compile.
  constexpr int rows = 16;
  constexpr int threads = 128;
  const ValueId input = build[id].inputs[0];
  const Tiler tiler = build.result_tiles(4 * threads / size_of(build[id].element.type), rows);
  const Recipe in = build.padded(build.source(input), input, build[id].stage->halo);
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

void add_sliding(TaskBuilder& build, ValueId id, const std::vector<Slide>& steps, const Recipe& fold, int held_bytes) {
  const graph::Stage& stage = *build[id].stage;
  const int lead = lead_of(stage);
  // Wider blocks spend less of their work on the halo, and wait longer for one another.
  const int threads = std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(2 * lead))), 256, 1024);
  // More rows for a thread share more loads, and take more registers and shared memory.
  constexpr int shared_bytes = 32 << 10;
  const int rows = std::min(shared_bytes / (4 * threads), 16) / held_bytes;
  const int width = 4 * threads - 2 * lead;
  const Tiler tiler = with_width(build.result_tiles(width, rows), 4 * threads);
  const Recipe slides = per_launch([offset = build.table(std::as_bytes(std::span(steps))),
                                    count = static_cast<int>(steps.size()), lead, halo = stage.halo](const Unit& unit) {
    return kernels::Slides{reinterpret_cast<const Slide*>(unit.tables + offset), count, lead, halo.top, halo.height()};
  });
  const ValueId input = build[id].inputs[0];
  const Recipe in = build.padded(build.in_memory(input, to_string(stage.output.type)), input, stage.halo);
  const Recipe out = build.output(build.shared_result(), tiler);
  const Recipe kernel = compose(fmt::format("Sliding<{}, {}, {}, {}, {}>", threads, rows, fold.type, in.type, out.type),
                                {slides, fold, in, out});
  build.task().launches.push_back(build.launch("morphology", threads, kernel, tiler, threads == 256 ? 2 : 1));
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
  if ((side == 5 || side == 7) && !build.general_only()) return add_network_median(build, id, side);
  const Recipe radius = fixed(std::int64_t{side / 2});
  if (build[id].element.type != u8 && side < kernels::ranked_region_height) return add_ranked_median(build, id, side);
  if (build[id].element.type != u8)
    return add_denoising(build, id, "large_median", "LargeMedian<", 128, 1, rows_side_by_side, {radius});
  const int bits = side * side < 256 && !build.general_only() ? 8 : 16;
  // A higher tile spends less on its first window, and leaves fewer blocks to fill the card.
  const int rows = 4 * bits;
  add_denoising(build, id, "sliding_median", fmt::format("SlidingMedian<{}, ", bits), 1024 / bits, 1, rows, {radius});
}

/// Two integer samples share a register, and each comparison takes the time of two instructions.
ChainWindow rank_window(const std::string& method, Type type, int comparisons, int remembered) {
  const double each = type == f32 ? 1 : 0.5;
  return {fixed(kernels::u64{}, fmt::format("RankWindow<{}>", method)), 2 * comparisons * each + 3, remembered * each};
}

std::optional<ChainWindow> median_window(const plan::Program& program, ValueId id, int /*level*/) {
  if (program[id].stage->halo.width() != 3) return std::nullopt;
  return rank_window("MiddleOfNine", program[id].element.type, 14, 6);
}

std::optional<ChainWindow> extreme_window(const plan::Program& program, ValueId id, int /*level*/) {
  const auto& stage = *program[id].stage->as<ops::Morphology>();
  const graph::Halo& halo = stage.halo;
  if (std::max(halo.height(), halo.width()) > (stage.is_rectangle() ? max_unrolled_rectangle : max_unrolled_mask))
    return std::nullopt;
  return rank_window(fmt::format("Extreme<{}, {}, {}>", stage.dilates, halo.width(), fmt::join(stage.mask(), ", ")),
                     stage.output.type, halo.height() + halo.width() / 2, halo.height() - 1);
}

void add_rectangle(TaskBuilder& build, ValueId id, const ops::Morphology& stage) {
  const graph::Halo& halo = stage.halo;
  const Type type = stage.output.type;
  const std::string fold = fmt::format("ExtremeLine<{}, {}>", to_string(type), stage.dilates);
  const std::uint32_t constant = type == f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(halo.value))
                                             : static_cast<std::uint32_t>(static_cast<int>(halo.value));
  add_two_passes(build, id,
                 {fixed(kernels::Taps{nullptr, halo.top, halo.height()}, fold),
                  fixed(kernels::Taps{nullptr, halo.left, halo.width()}, fold), 4, size_of(type), constant,
                  fixed(kernels::u64{}, fmt::format("Unfinished<{}>", to_string(type)))});
}

void morphology(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Morphology>();
  const graph::Halo& halo = stage.halo;
  if (stage.is_rectangle()) return add_rectangle(build, id, stage);
  const int channels = stage.output.channels;
  std::vector<Slide> steps;
  for (const ops::Morphology::Layer& layer : stage.layers) {
    if (!layer.extends && !steps.empty()) steps.push_back({Slide::clear, 0, 0, 0});
    for (const auto [first, count] : layer.rows) steps.push_back({Slide::rows, first, count, 0});
    steps.push_back({Slide::publish, 0, 0, 0});
    for (const auto [first, count] : layer.columns)
      steps.push_back({Slide::take, lead_of(stage) + (first - halo.left) * channels, count, channels});
  }
  const Type type = stage.output.type;
  const Recipe fold = fixed(kernels::u64{}, fmt::format("ExtremeFold<{}, {}, {}>", to_string(type), stage.dilates,
                                                        type == f32 ? "u32" : "u16"));
  add_sliding(build, id, steps, fold, type == f32 ? 4 : 2);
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
  table.add<ops::Morphology>({.task = morphology, .samplewise = true, .window = extreme_window});
  table.add<ops::Exceeds>({.source = exceeds, .samplewise = true, .joins_chains = true});
}

}  // namespace pixlane::gpu

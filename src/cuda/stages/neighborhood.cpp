// Chooses a kernel for each median, bilateral filter, extreme and large box, and lists the steps of sliding windows.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/samples.hpp"
#include "cuda/kernels/window_parameters.cuh"
#include "cuda/stages/tiling.hpp"
#include "cuda/task_builder.hpp"
#include "ops/box.hpp"
#include "ops/denoising.hpp"
#include "ops/morphology.hpp"

namespace pixlane::gpu {
namespace {

using kernels::Slide;
using plan::ValueId;

/// Masks up to this side are unrolled. Their bits must fit 64.
constexpr int max_unrolled_side = 7;
/// What leaves half of the widest block's row for the tile.
constexpr int max_sliding_lead = 1024;

int lead_of(const graph::Stage& stage) {
  return static_cast<int>(round_up(std::int64_t{stage.halo.left} * stage.output.channels, 16));
}

void add_window(TaskBuilder& build, ValueId id, std::string_view name, const std::string& method, int blocks_at_once) {
  // More rows for a thread sort fewer twice, and take longer to compile.
  constexpr int rows = 16;
  constexpr int threads = 128;
  const ValueId input = build[id].inputs[0];
  const Tiler tiler = build.result_tiles(4 * threads / size_of(build[id].element.type), rows);
  const Recipe in = build.padded(build.source(input), input, build[id].stage->halo);
  const Recipe out = build.output(build.shared_result(), tiler);
  const Recipe kernel =
      compose(fmt::format("Window<{}, {}, {}, {}, {}>", threads, rows, method, in.type, out.type), {in, out});
  build.task().launches.push_back(build.launch(name, threads, kernel, tiler, blocks_at_once));
}

/// The steps along the row for a window of the whole halo's width. Published columns grow fourfold each time, and the
/// result takes as many of each size as that digit of the width says.
void add_whole_row(const graph::Stage& stage, std::vector<Slide>& steps) {
  const int channels = stage.output.channels;
  const int width = stage.halo.width();
  const int first = lead_of(stage) - stage.halo.left * channels;
  for (int span = 1; span <= width; span *= 4) {
    steps.push_back({Slide::publish, 0, 0, 0});
    if (const int digit = width / span % 4)
      steps.push_back({Slide::take, first + width / (4 * span) * 4 * span * channels, digit, span * channels});
    if (4 * span <= width) steps.push_back({Slide::widen, span * channels, 3, span * channels});
  }
}

/// A tile is at least `least_height` rows high.
void add_sliding(TaskBuilder& build, ValueId id, std::string_view name, const std::vector<Slide>& steps,
                 const Recipe& fold, int held_bytes, int least_height) {
  const graph::Stage& stage = *build[id].stage;
  const int lead = lead_of(stage);
  // Wider blocks spend less of their work on the halo, and wait longer for one another.
  const int threads = std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(2 * lead))), 256, 1024);
  // More rows for a thread share more loads, and take more registers and shared memory.
  constexpr int shared_bytes = 32 << 10;
  const int rows = std::min(shared_bytes / (4 * threads), 16) / held_bytes;
  const int width = 4 * threads - 2 * lead;
  const Tiler tiler =
      with_width(build.result_tiles(width, static_cast<int>(round_up(least_height, rows))), 4 * threads);
  const Recipe slides = per_launch([offset = build.table(std::as_bytes(std::span(steps))),
                                    count = static_cast<int>(steps.size()), lead, halo = stage.halo](const Unit& unit) {
    return kernels::Slides{reinterpret_cast<const Slide*>(unit.tables + offset), count, lead, halo.top, halo.height()};
  });
  const ValueId input = build[id].inputs[0];
  const Recipe in = build.padded(build.in_memory(input, to_string(stage.output.type)), input, stage.halo);
  const Recipe out = build.output(build.shared_result(), tiler);
  const Recipe kernel = compose(fmt::format("Sliding<{}, {}, {}, {}, {}>", threads, rows, fold.type, in.type, out.type),
                                {slides, fold, in, out});
  build.task().launches.push_back(build.launch(name, threads, kernel, tiler, threads == 256 ? 2 : 1));
}

/// A kernel of denoising.cuh, whose threads each have `samples` of a row.
void add_denoising(TaskBuilder& build, ValueId id, std::string_view name, std::string_view kernel, int samples,
                   std::vector<Recipe> members) {
  // More rows for a thread share more loads, and spend more of them beyond a small window.
  constexpr int rows = 4;
  constexpr int threads = 128;
  const ValueId input = build[id].inputs[0];
  const Tiler tiler = build.tiles(threads * samples, rows);
  const Recipe in = build.padded(build.source(input), input, build[id].stage->halo);
  const Recipe out = build.output(build.shared_result(", 1"), tiler);
  members.insert(members.end(), {in, out});
  const std::string type = fmt::format("{}<{}, {}, {}, {}>", kernel, threads, rows, in.type, out.type);
  build.task().launches.push_back(build.launch(name, threads, compose(type, members), tiler));
}

void bilateral(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Bilateral>();
  kernels::BilateralShape shape{stage.halo.left, stage.color, stage.space, ops::Bilateral::least_power, {}};
  std::ranges::copy(ops::Bilateral::power_series, shape.series);
  add_denoising(build, id, "bilateral", "Bilateral", stage.output.channels,
                {fixed(shape), stage.is_small(1) ? build.small(build[id].inputs[1]) : fixed(kernels::Address{})});
}

void median(TaskBuilder& build, ValueId id) {
  const int side = build[id].stage->halo.width();
  if (side > ops::Median::longest_sorted)
    return add_denoising(build, id, "large_median", "LargeMedian", 1, {fixed(std::int64_t{side / 2})});
  add_window(build, id, "median", fmt::format("Middle<{}>", side), side == 3 ? 6 : 4);
}

std::uint64_t bits_of(const ops::Morphology& stage) {
  const auto places = [](const std::vector<ops::Morphology::Run>& runs, int apart) {
    std::uint64_t bits = 0;
    for (const auto [first, count] : runs) {
      for (int i = first; i < first + count; ++i) bits |= std::uint64_t{1} << i * apart;
    }
    return bits;
  };
  std::uint64_t mask = 0;
  std::uint64_t rows = 0;
  for (const ops::Morphology::Layer& layer : stage.layers) {
    rows = (layer.extends ? rows : 0) | places(layer.rows, stage.halo.width());
    mask |= rows * places(layer.columns, 1);
  }
  return mask;
}

void morphology(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Morphology>();
  const graph::Halo& halo = stage.halo;
  if (!build.general_only() && std::max(halo.height(), halo.width()) <= max_unrolled_side) {
    return add_window(
        build, id, "small_morphology",
        fmt::format("Extreme<{}, {}, {}, {}ULL>", stage.dilates, halo.height(), halo.width(), bits_of(stage)), 6);
  }
  const int channels = stage.output.channels;
  std::vector<Slide> steps;
  for (const ops::Morphology::Layer& layer : stage.layers) {
    if (!layer.extends && !steps.empty()) steps.push_back({Slide::clear, 0, 0, 0});
    for (const auto [first, count] : layer.rows) steps.push_back({Slide::rows, first, count, 0});
    if (stage.is_rectangle()) {
      add_whole_row(stage, steps);
      break;
    }
    steps.push_back({Slide::publish, 0, 0, 0});
    for (const auto [first, count] : layer.columns)
      steps.push_back({Slide::take, lead_of(stage) + (first - halo.left) * channels, count, channels});
  }
  const Type type = stage.output.type;
  const Recipe fold = fixed(kernels::u64{}, fmt::format("ExtremeFold<{}, {}, {}>", to_string(type), stage.dilates,
                                                        type == f32 ? "u32" : "u16"));
  add_sliding(build, id, "morphology", steps, fold, type == f32 ? 4 : 2, 1);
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

bool try_large_box(TaskBuilder& build, ValueId id) {
  const auto& filter = *build[id].stage->as<ops::IntegerFilter>();
  // The kernels of ordinary filters are quicker for small boxes.
  const int longest_small = filter.output.type == u8 ? 33 : kernels::max_small_side;
  if (!ops::is_box(filter) || lead_of(filter) > max_sliding_lead ||
      std::max(filter.halo.height(), filter.halo.width()) <= longest_small)
    return false;
  std::vector<Slide> steps;
  add_whole_row(filter, steps);
  struct Mean {
    std::uint32_t area;
    float reciprocal;
  };
  const bool is_wide = filter.greatest >> 32 != 0;
  const Recipe fold =
      fixed(Mean{static_cast<std::uint32_t>(filter.divisor), 1 / static_cast<float>(filter.divisor)},
            fmt::format("SumFold<{0}, {1}, Mean<{0}, {1}>>", to_string(filter.output.type), is_wide ? "u64" : "u32"));
  // A block adds up its first window anew. Higher tiles do that less often, and leave an image fewer blocks.
  add_sliding(build, id, "box", steps, fold, is_wide ? 8 : 4, std::clamp(filter.halo.height() / 4, 16, 64));
  return true;
}

void add_neighborhood(FamilyTable& table) {
  table.add<ops::Median>({.task = median, .samplewise = true});
  table.add<ops::Bilateral>({.task = bilateral, .samplewise = true});
  table.add<ops::Morphology>({.task = morphology, .samplewise = true});
  table.add<ops::Exceeds>({.source = exceeds, .samplewise = true});
}

}  // namespace pixlane::gpu

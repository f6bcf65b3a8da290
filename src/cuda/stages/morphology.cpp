// Chooses a kernel for each extreme under a mask, and lists the steps through a large one.
#include "ops/morphology.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "cuda/stages/padded_inputs.hpp"
#include "cuda/stages/rank_window.hpp"
#include "cuda/stages/tiling.hpp"
#include "cuda/stages/two_passes.hpp"

namespace pixlane::gpu {
namespace {

using kernels::MaskStep;
using plan::ValueId;

/// Beyond these, a rectangle is quicker in two passes than unrolled in a chain, and another mask by its steps.
constexpr int max_unrolled_rectangle = 15;
constexpr int max_unrolled_mask = 25;
constexpr int max_unrolled_float_mask = 19;

std::optional<ChainWindow> extreme_window(const plan::Program& program, ValueId id, int /*level*/) {
  const auto& stage = *program[id].stage->as<ops::Morphology>();
  const graph::Halo& halo = stage.halo;
  const int most = stage.output.type == f32 ? max_unrolled_float_mask : max_unrolled_mask;
  if (std::max(halo.height(), halo.width()) > (stage.is_rectangle() ? max_unrolled_rectangle : most))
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

/// Which rows of the mask count.
using MaskColumn = std::vector<bool>;

std::vector<MaskColumn> columns_of(const ops::Morphology& stage) {
  const MaskColumn none(static_cast<std::size_t>(stage.halo.height()));
  std::vector<MaskColumn> columns(static_cast<std::size_t>(stage.halo.width()), none);
  MaskColumn rows;
  for (const ops::Morphology::Layer& layer : stage.layers) {
    if (!layer.extends) rows = none;
    for (const auto [first, count] : layer.rows) std::fill_n(rows.begin() + first, count, true);
    for (const auto [first, count] : layer.columns) std::fill_n(columns.begin() + first, count, rows);
  }
  return columns;
}

/// Adds the steps that turn the column `held` into `wanted`.
void add_column(MaskColumn& held, const MaskColumn& wanted, std::vector<MaskStep>& steps) {
  const bool extends = std::ranges::equal(held, wanted, std::less_equal());
  if (!extends) steps.push_back({.start = MaskStep::clears});
  for (std::size_t y = 0; y < wanted.size(); ++y) {
    if (!wanted[y] || (extends && held[y])) continue;
    const MaskStep& last = steps.back();
    if (last.from_left + last.from_right > 0 || (last.count > 0 && std::cmp_not_equal(last.first + last.count, y)))
      steps.emplace_back();
    if (steps.back().count++ == 0) steps.back().first = static_cast<std::uint8_t>(y);
  }
  held = wanted;
}

/// The two sides meet at the highest column, so that a convex mask's columns only grow. Gives how far that is to the
/// right of the anchor.
int add_mask_steps(const ops::Morphology& stage, std::vector<MaskStep>& steps) {
  const std::vector<MaskColumn> columns = columns_of(stage);
  const auto column = [&](int x) -> const MaskColumn& { return columns[static_cast<std::size_t>(x)]; };
  const auto height = [&](int x) { return std::ranges::count(column(x), true); };
  const int anchor = stage.halo.left;
  const int meeting = std::ranges::max(std::views::iota(0, stage.halo.width()), {},
                                       [&](int x) { return std::pair(height(x), -std::abs(x - anchor)); });
  MaskColumn held(columns.front().size());
  steps.emplace_back();
  for (int left = 0, right = stage.halo.width() - 1; left <= meeting || right >= meeting;) {
    const bool takes_left = right < meeting || (left <= meeting && height(left) <= height(right));
    add_column(held, column(takes_left ? left++ : right--), steps);
    ++(takes_left ? steps.back().from_left : steps.back().from_right);
  }
  MaskStep& last = steps.emplace_back(MaskStep{.start = MaskStep::joins});
  (meeting < anchor ? last.from_left : last.from_right) = static_cast<std::uint8_t>(std::abs(meeting - anchor));
  return meeting - anchor;
}

void add_mask(TaskBuilder& build, ValueId id, const ops::Morphology& stage) {
  std::vector<MaskStep> steps;
  const bool ends_on_right = add_mask_steps(stage, steps) > 0;
  const int bytes = size_of(stage.output.type);
  const auto lead = static_cast<int>(round_up(std::int64_t{stage.halo.left} * stage.output.channels, 16));
  // More threads in a row spend less of their work on the halo. Beyond a warp, they wait for one another at each
  // column.
  const auto halo_threads = static_cast<unsigned>(2 * lead * bytes / 16);
  const int across = std::clamp(static_cast<int>(std::bit_ceil(3 * halo_threads)), 32, 512);
  const int threads = std::max(across, 128);
  // More rows for a thread spread the cost of the steps, and take more registers.
  const int rows = bytes == 1 ? 2 : 4;

  const PaddedInputs padded(build, id);
  const int width = across * 16 / bytes;
  const Tiler tiler = with_width(build.result_tiles(width - 2 * lead, threads / across * rows), width);
  const Recipe listed = per_launch([=, offset = build.table(std::as_bytes(std::span(steps))),
                                    count = static_cast<int>(steps.size())](const Unit& unit) {
    return kernels::MaskSteps{reinterpret_cast<const MaskStep*>(unit.tables + offset),
                              static_cast<std::uint16_t>(count),
                              ends_on_right,
                              lead,
                              static_cast<int>(padded.lead(0) / bytes),
                              static_cast<int>(padded.stride(unit, 0) / bytes)};
  });
  const Recipe out = build.output(build.shared_result(), tiler);
  const Recipe kernel =
      compose(fmt::format("MaskedExtreme<{}, {}, {}, {}, {}, {}, {}>", stage.dilates, stage.output.channels, threads,
                          across, rows, to_string(stage.output.type), out.type),
              {listed, per_launch([=](const Unit& unit) { return padded.address(unit, 0); }), out});
  build.task().launches.push_back(build.launch("morphology", threads, kernel, tiler));
}

void morphology(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Morphology>();
  (stage.is_rectangle() ? add_rectangle : add_mask)(build, id, stage);
}

}  // namespace

void add_morphology(FamilyTable& table) {
  table.add<ops::Morphology>({.task = morphology, .samplewise = true, .window = extreme_window});
}

}  // namespace pixlane::gpu

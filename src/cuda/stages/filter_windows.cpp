// Small filters as the windows of kernels/chain_filters.cuh.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "cuda/chain.hpp"
#include "cuda/stages/filter.hpp"
#include "cuda/stages/finish.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// Beyond these, the tensor cores or a tile of floats are quicker even with a trip through memory.
constexpr int longest_integer_pass = 9;
constexpr int longest_float_pass = 7;

struct SmallFilterWeights {
  kernels::SmallWeights weights{};
  std::uint32_t non_zero = 0;
  std::uint32_t ones = 0;
  int count = 0;

  template <class Weight>
  void append(const std::vector<Weight>& more, Weight factor = 1) {
    for (const Weight weight : more) {
      if constexpr (std::is_floating_point_v<Weight>) {
        weights.bits[count] = std::bit_cast<std::uint32_t>(weight);
      } else {
        weights.bits[count] = static_cast<std::uint32_t>(weight * factor);
      }
      non_zero |= weight != 0 ? 1U << count : 0;
      ones |= weight * factor == 1 ? 1U << count : 0;
      ++count;
    }
  }
  int taps() const { return std::popcount(non_zero); }
};

bool is_small(const graph::Halo& halo) { return std::max(halo.height(), halo.width()) <= kernels::max_small_side; }

/// A finish that takes Pairs as they are, if there is one, and what the weights must be multiplied by for it.
std::optional<std::pair<Recipe, std::int64_t>> pair_finish(const ops::IntegerFilter& filter) {
  const auto finish = [&](std::int64_t start, std::int64_t lowest, bool clamps, std::int64_t factor) {
    const std::array<std::uint32_t, 2> numbers{static_cast<std::uint32_t>(start),
                                               static_cast<std::uint32_t>(lowest) * 0x10001U};
    return std::pair(fixed(numbers, fmt::format("PairFinish<{}, {}>", to_string(filter.output.type), clamps)), factor);
  };
  if (filter.output.type == i16 && filter.divisor == 1 &&
      formula::Bounds::of(i16).holds({filter.least, filter.greatest}))
    return finish(filter.bias + 0x8000, 0, false, 1);
  if (filter.output.type != u8) return std::nullopt;
  const std::int64_t lowest = round_up(std::max<std::int64_t>(-filter.least, 0), 256);
  if (filter.divisor == 1 && lowest + std::max<std::int64_t>(filter.greatest, 255) <= 0xFFFF)
    return finish(filter.bias + lowest, lowest, true, 1);
  if (filter.rounding == ops::IntegerFilter::Rounding::down && filter.divisor <= 256 && filter.least >= 0 &&
      filter.greatest < 256 * filter.divisor)
    return finish(filter.bias * (256 / filter.divisor), 0, false, 256 / filter.divisor);
  return std::nullopt;
}

/// Whether each row of `width` weights reads the same backwards.
bool is_mirrored(const std::vector<std::int64_t>& weights, int width) {
  for (auto row = weights.begin(); row != weights.end(); row += width) {
    if (!std::equal(row, row + width, std::reverse_iterator(row + width))) return false;
  }
  return true;
}

}  // namespace

std::optional<ChainWindow> integer_window(const plan::Program& program, ValueId id, int level) {
  const auto& filter = *program[id].stage->as<ops::IntegerFilter>();
  const graph::Element& input = program[program[id].inputs[0]].element;
  const graph::Halo& halo = filter.halo;
  Finish finish = integer_finish(quotient_of(filter), filter.output.type);
  const auto is_zero = [](std::int64_t weight) { return weight == 0; };
  const auto taps_of = [&](const std::vector<std::int64_t>& weights) {
    return std::ssize(weights) - std::ranges::count_if(weights, is_zero);
  };
  const bool in_two_passes =
      filter.separable() && std::max(halo.height(), halo.width()) <= longest_integer_pass &&
      (!is_small(halo) || taps_of(filter.row) + taps_of(filter.column) < taps_of(filter.weights));
  if (finish.accumulator_bytes != 4 || !(in_two_passes || is_small(halo))) return std::nullopt;

  const auto as_pairs = input.type == u8 ? pair_finish(filter) : std::nullopt;
  const bool has_pairs = as_pairs || (input.type == u8 && finish.fits_16_bits);
  const std::int64_t factor = as_pairs ? as_pairs->second : 1;
  if (as_pairs) finish.recipe = as_pairs->first;
  const std::string_view lanes = has_pairs ? "Pairs" : "Singles<u32>";
  SmallFilterWeights small;
  std::string type;
  if (in_two_passes) {
    const bool row_fits = input.type == u8 && std::ranges::min(filter.row) >= 0 &&
                          std::reduce(filter.row.begin(), filter.row.end()) <= 257;
    small.append(filter.row);
    small.append(filter.column, factor);
    type = fmt::format("SeparableWindow<{}, {}, {}, {}, {}, {}, {}, {}>", halo.height(), halo.width(), small.non_zero,
                       small.ones, is_mirrored(filter.row, halo.width()), row_fits ? "Pairs" : lanes, lanes,
                       finish.recipe.type);
  } else {
    small.append(filter.weights, factor);
    type = fmt::format("DenseWindow<{}, {}, {}, {}, {}, {}>", halo.height(), halo.width(), small.non_zero,
                       is_mirrored(filter.weights, halo.width()), lanes, finish.recipe.type);
  }
  // An integer multiplication takes the time of two instructions. The tensor cores take about this long for any filter.
  const double work = small.taps() * (has_pairs ? 1 : 2) + (as_pairs ? 3 : 6);
  constexpr double matrix_work = 15;
  return ChainWindow{compose(type, {fixed(small.weights), finish.recipe}), work,
                     (halo.height() - 1) * (has_pairs ? 0.5 : 1), 0,
                     work > matrix_work && !matrix_method(filter, input, level).empty()};
}

std::optional<ChainWindow> float_window(const plan::Program& program, ValueId id, int /*level*/) {
  const auto& filter = *program[id].stage->as<ops::FloatFilter>();
  if (!is_small(filter.halo)) return std::nullopt;
  SmallFilterWeights small;
  small.append(filter.weights);
  const Recipe finish = float_finish(filter.finish, filter.output.type).recipe;
  const std::string type = fmt::format("DenseWindow<{}, {}, {}, false, Singles<f32>, {}>", filter.halo.height(),
                                       filter.halo.width(), small.non_zero, finish.type);
  return ChainWindow{compose(type, {fixed(small.weights), finish}), small.taps() + 3.0, filter.halo.height() - 1.0};
}

std::optional<ChainWindow> float_separable_window(const plan::Program& program, ValueId id, int /*level*/) {
  const auto& filter = *program[id].stage->as<ops::FloatSeparable>();
  const graph::Halo& halo = filter.halo;
  if (std::max(halo.height(), halo.width()) > longest_float_pass) return std::nullopt;
  SmallFilterWeights small;
  small.append(filter.row);
  small.append(filter.column);
  const Recipe finish = float_finish(filter.finish, filter.output.type).recipe;
  const std::string type = fmt::format("FloatSeparableWindow<{}, {}, {}, Order::{}, {}>", halo.height(), halo.width(),
                                       small.non_zero, order_of(filter), finish.type);
  return ChainWindow{compose(type, {fixed(small.weights), finish}), 3.0 * halo.height() + halo.width() + 3,
                     halo.height() - 1.0, (halo.height() - 1) * (halo.width() - 1) * filter.output.channels,
                     halo.height() > 3};
}

}  // namespace pixlane::gpu

// Chooses a kernel for each filter, and lays out its weights.
#include "cuda/stages/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/samples.hpp"
#include "cuda/kernels/window_parameters.cuh"
#include "cuda/stages/box.hpp"
#include "cuda/stages/finish.hpp"
#include "cuda/stages/repeated_boxes.hpp"
#include "cuda/stages/tiling.hpp"
#include "cuda/stages/two_passes.hpp"
#include "ops/box.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;
/// The bits of each weight as its accumulator holds it.
using Weights = std::vector<std::uint64_t>;

Weights bits_of(const std::vector<std::int64_t>& weights) { return {weights.begin(), weights.end()}; }

Weights bits_of(const std::vector<float>& weights) {
  Weights bits;
  for (const float weight : weights) bits.push_back(weight == 0 ? 0 : std::bit_cast<std::uint32_t>(weight));
  return bits;
}

/// What all kinds of filter kernel are built from.
class FilterBuilder {
 public:
  FilterBuilder(TaskBuilder& build, ValueId id, Finish finish)
      : build_(build),
        id_(id),
        input_(build[id].inputs[0]),
        element_(build[input_].element),
        halo_(build[id].stage->halo),
        finish_(std::move(finish)) {}

  void add_looped(const Weights& weights) {
    constexpr int threads = 256;
    // More rows for a thread share more reads, and waste more work on the zeros above and below the filter.
    const int rows = halo_.height() < 16 ? 4 : 8;
    Weights spread;
    for (int y = 0; y < halo_.height() + rows - 1; ++y) {
      for (int x = 0; x < halo_.width(); ++x) {
        for (int tap = y; tap > y - rows; --tap) {
          const int index = tap * halo_.width() + x;
          spread.push_back(tap >= 0 && tap < halo_.height() ? weights[static_cast<std::size_t>(index)] : 0);
        }
      }
    }
    add_tiled("looped_filter", threads, build_.result_tiles(threads, rows),
              fmt::format("LoopedFilter<{}, {}, {}", threads, rows, finish_.accumulator),
              table_and_reach(table(spread)));
  }

  void add_matrices(const ops::IntegerFilter& filter, std::string_view method) {
    // Larger tiles load less of their halo twice, and leave a small image fewer blocks.
    constexpr int warps = 8;
    constexpr int height = 64;
    const int channels = element_.channels;
    const int width = halo_.height() > 33 || halo_.left * channels > 64 ? 128 : 256;
    const auto lead = static_cast<int>(round_up(std::int64_t{halo_.left} * channels, 8));
    const auto row_steps = static_cast<int>(ceil_div(lead + 16 + halo_.right * channels, 32));

    // Appends each lane's four words; see multiply_add_bytes for the row and the half of the step that each is.
    std::vector<std::uint8_t> matrices;
    const auto add_matrix = [&](std::span<const std::int64_t> weights, std::int64_t steps, const auto& tap_of) {
      for (int i = 0; i < steps * 32 * 16; ++i) {
        const int lane = i / 16 % 32;
        const int tap = tap_of(lane / 4 + i / 4 % 2 * 8, i / 512 * 32, i / 8 % 2, lane % 4, i % 4);
        const bool inside = tap >= 0 && tap < std::ssize(weights);
        matrices.push_back(static_cast<std::uint8_t>(inside ? weights[static_cast<std::size_t>(tap)] : 0));
      }
    };
    const auto tap_across = [&](int row, int start, int half, int thread, int byte) {
      // This order gives each thread four neighbouring results in the end.
      const int output = row % 8 / 2 * 4 + row / 8 * 2 + row % 2;
      const int distance = start + 8 * thread + 4 * half + byte - lead - output + halo_.left * channels;
      return distance % channels == 0 ? distance / channels : -1;
    };
    if (method == "Dense") {
      const auto taps = static_cast<std::size_t>(halo_.width());
      for (std::size_t first = 0; first < filter.weights.size(); first += taps) {
        add_matrix(std::span(filter.weights).subspan(first, taps), row_steps, tap_across);
      }
    } else {
      add_matrix(filter.row, row_steps, tap_across);
      add_matrix(filter.column, ceil_div(15 + halo_.height(), 32),
                 [](int row, int start, int half, int thread, int byte) {
                   return start + 16 * half + byte / 2 * 8 + 2 * thread + byte % 2 - row;
                 });
    }
    add_tiled("matrix_filter", 32 * warps, build_.result_tiles(width, height),
              fmt::format("MatrixFilter<{}, {}, {}, {}Matrices<{}, {}, {}>", warps, width, height, method, lead,
                          row_steps, halo_.height()),
              table_and_reach(build_.table(std::as_bytes(std::span(matrices)))));
  }

  bool is_small(const ops::FloatSeparable& filter) const {
    // A wider halo would leave less than three quarters of a block's row for its tile.
    constexpr int widest_lead = 32;
    // A higher tile of floats would not fit a block's shared memory.
    const int most = size_of(element_.type) == 4 ? 31 : kernels::max_unrolled_taps;
    return std::max(halo_.height(), halo_.width()) <= most && halo_.left * element_.channels <= widest_lead &&
           std::ranges::count(filter.row, 0.0F) + std::ranges::count(filter.column, 0.0F) == 0 &&
           !build_.general_only();
  }

  void add_small_separable(const ops::FloatSeparable& filter, std::string_view order) {
    constexpr int threads = 256;
    // More rows load less of the halo twice, and take more registers and shared memory.
    constexpr int rows = 16;
    const auto pad = static_cast<int>(round_up(std::max(halo_.left * element_.channels, 1), 16));
    std::array<kernels::PassWeights, 2> weights{};
    std::ranges::copy(filter.column, weights[0].of);
    std::ranges::copy(filter.row, weights[1].of);
    add_tiled(
        "small_separable", threads, with_width(build_.result_tiles(threads - 2 * pad, rows), threads),
        fmt::format("SmallSeparable<{}, {}, {}, {}, Order::{}", threads, rows, halo_.height(), halo_.width(), order),
        fixed(weights));
  }

  /// `constant` is the bits of what the column pass makes of Border::constant. kernels::WeightedLine has the others.
  void add_separable(const Weights& row, const Weights& column, std::string_view order, std::uint64_t constant,
                     bool of_integers = false) {
    const std::string fold = fmt::format("WeightedLine<Order::{}, {}, {}>", order, finish_.accumulator, of_integers);
    add_two_passes(build_, id_,
                   {compose(fold, {taps(column, halo_.top)}), compose(fold, {taps(row, halo_.left)}),
                    finish_.accumulator_bytes, finish_.accumulator_bytes, constant, finish_.recipe, /*warps=*/4});
  }

 private:
  std::size_t table(const Weights& weights) {
    if (finish_.accumulator_bytes == 8) return build_.table(std::as_bytes(std::span(weights)));
    const std::vector<std::uint32_t> narrow(weights.begin(), weights.end());
    return build_.table(std::as_bytes(std::span(narrow)));
  }

  Recipe taps(Weights weights, int before) {
    const auto count = static_cast<int>(weights.size());
    weights.resize(static_cast<std::size_t>(round_up(count, kernels::separable_chunk)));
    return per_launch([=, offset = table(weights)](const Unit& unit) {
      return kernels::Taps{unit.tables + offset, before, count};
    });
  }

  Recipe table_and_reach(std::size_t offset) const {
    return compose("", {per_launch([=](const Unit& unit) { return unit.tables + offset; }),
                        fixed(kernels::Reach{halo_.top, halo_.bottom, halo_.left, halo_.right})});
  }

  /// `opening` is the kernel's type up to its last three arguments, and `weights` its members before those.
  void add_tiled(std::string_view name, int threads, const Tiler& tiler, const std::string& opening,
                 const Recipe& weights) {
    const Recipe in = build_.padded(build_.source(input_), input_, halo_);
    const Recipe out = build_.output(build_.shared_result(), tiler);
    const Recipe kernel = compose(fmt::format("{}, {}, {}, {}>", opening, finish_.recipe.type, in.type, out.type),
                                  {weights, finish_.recipe, in, out});
    // Left to itself, the compiler spills registers to fit more threads, and the spills cost more than those gain.
    constexpr int threads_at_once = 1024;
    build_.task().launches.push_back(build_.launch(name, threads, kernel, tiler, threads_at_once / threads));
  }

  TaskBuilder& build_;
  ValueId id_;
  ValueId input_;
  graph::Element element_;
  graph::Halo halo_;
  Finish finish_;
};

/// What a pass in `f32` makes of samples that are all `value`.
float folded(const ops::FloatSeparable& filter, float value) {
  using enum ops::FloatSeparable::Order;
  const std::size_t centre = filter.column.size() / 2;
  float sum = 0;
  for (std::size_t k = 0; k < (filter.order == in_order ? filter.column.size() : centre); ++k) {
    const float term =
        filter.order == in_order ? value : (value + value) - (filter.order == centred ? value + value : 0);
    if (filter.order != in_order || filter.column[k] != 0) sum = std::fma(filter.column[k], term, sum);
  }
  if (filter.order == paired) return std::fma(filter.column[centre], value, sum);
  return filter.order == centred ? value + sum : sum;
}

void add_float_passes(TaskBuilder& build, ValueId id, const ops::FloatSeparable& filter, bool ties_go_up) {
  Finish finish = float_finish(filter.finish, filter.output.type);
  if (is_integer(filter.output.type) && filter.finish.divisor == 1 && filter.finish.offset == 0)
    finish.recipe = fixed(kernels::u64{ties_go_up}, fmt::format("Rounded<{}>", to_string(filter.output.type)));
  const float constant = folded(filter, static_cast<float>(filter.halo.value));
  // Scaled by 2^-23, a product with a smaller weight would lose bits.
  const auto scales = [](float weight) { return weight == 0 || (weight >= 0x1p-100F && weight <= 1); };
  const Type input = build[build[id].inputs[0]].element.type;
  const bool of_integers = filter.order == ops::FloatSeparable::Order::centred && (input == u8 || input == u16) &&
                           std::ranges::all_of(filter.column, scales);
  const auto laid_out = [=](std::vector<float> weights, float scale) {
    if (of_integers) {
      weights.resize(weights.size() / 2);
      for (float& weight : weights) weight *= scale;
    }
    return bits_of(weights);
  };
  FilterBuilder(build, id, finish)
      .add_separable(laid_out(filter.row, 1), laid_out(filter.column, 0x1p126F), order_of(filter),
                     std::bit_cast<std::uint32_t>(constant), of_integers);
}

/// The same blur in `f32`, if all its sums are exact there. Then Gaussians of all sizes share their general kernels.
std::optional<ops::FloatSeparable> as_exact_floats(const ops::IntegerFilter& filter, Type input) {
  ops::FloatSeparable blur;
  blur.output = filter.output;
  blur.halo = filter.halo;
  blur.order = ops::FloatSeparable::Order::centred;
  std::int64_t divisor = 1;
  const auto convert = [&](const std::vector<std::int64_t>& weights, std::vector<float>& fractions) {
    const std::int64_t sum = std::reduce(weights.begin(), weights.end());
    for (const std::int64_t weight : weights) fractions.push_back(static_cast<float>(weight) / static_cast<float>(sum));
    divisor *= std::min<std::int64_t>(sum, 256);
    return weights.size() % 2 == 1 && std::ranges::min(weights) >= 0 && sum <= 256 &&
           std::has_single_bit(static_cast<std::uint64_t>(sum)) &&
           std::equal(weights.begin(), weights.end(), weights.rbegin());
  };
  const bool is_exact = input == u8 && filter.output.type == u8 && convert(filter.row, blur.row) &&
                        convert(filter.column, blur.column) && divisor == filter.divisor &&
                        filter.bias == divisor / 2 &&
                        (filter.rounding == ops::IntegerFilter::Rounding::down || divisor == 1);
  return is_exact ? std::optional(blur) : std::nullopt;
}

void integer_filter(TaskBuilder& build, ValueId id) {
  if (add_repeated_boxes(build, id)) return;
  const auto& filter = *build[id].stage->as<ops::IntegerFilter>();
  const graph::Element& input = build[build[id].inputs[0]].element;
  FilterBuilder builder(build, id, integer_finish(quotient_of(filter), filter.output.type));
  const std::string_view method = matrix_method(filter, input, build.level());
  if (ops::is_box(filter) && add_running_box(build, id, !method.empty())) return;
  if (!method.empty() && !build.general_only()) return builder.add_matrices(filter, method);
  if (!filter.separable()) return builder.add_looped(bits_of(filter.weights));
  if (const auto blur = as_exact_floats(filter, input.type)) return add_float_passes(build, id, *blur, true);
  if (ops::is_box(filter)) return add_box_in_two_passes(build, id);
  const auto constant = static_cast<std::uint64_t>(static_cast<std::int64_t>(filter.halo.value));
  const Weights column = bits_of(filter.column);
  builder.add_separable(bits_of(filter.row), column, "in_order", constant * std::reduce(column.begin(), column.end()));
}

void float_filter(TaskBuilder& build, ValueId id) {
  const auto& filter = *build[id].stage->as<ops::FloatFilter>();
  FilterBuilder(build, id, float_finish(filter.finish, filter.output.type)).add_looped(bits_of(filter.weights));
}

void float_separable(TaskBuilder& build, ValueId id) {
  const auto& filter = *build[id].stage->as<ops::FloatSeparable>();
  FilterBuilder builder(build, id, float_finish(filter.finish, filter.output.type));
  if (builder.is_small(filter)) return builder.add_small_separable(filter, order_of(filter));
  add_float_passes(build, id, filter, false);
}

}  // namespace

std::string_view matrix_method(const ops::IntegerFilter& filter, const graph::Element& input, int level) {
  // What the kernel's tile has room for.
  constexpr int max_dense_height = 33;
  constexpr int max_height = 65;
  constexpr int max_lead = 96;
  if (level < 80 || input.type != u8 || filter.output.type != u8 || filter.halo.height() > max_height ||
      filter.halo.left * input.channels > max_lead || integer_finish(quotient_of(filter), u8).accumulator_bytes != 4) {
    return "";
  }
  const auto within = [](const std::vector<std::int64_t>& weights, std::int64_t least) {
    return !weights.empty() &&
           std::ranges::all_of(weights, [=](std::int64_t w) { return w >= least && w <= least + 255; });
  };
  if (within(filter.row, 0) && within(filter.column, 0) && std::reduce(filter.row.begin(), filter.row.end()) <= 257)
    return "Separable";
  return filter.halo.height() <= max_dense_height && within(filter.weights, -128) ? "Dense" : "";
}

std::string_view order_of(const ops::FloatSeparable& filter) {
  constexpr std::array<std::string_view, 3> orders{"in_order", "paired", "centred"};
  return orders[static_cast<std::size_t>(filter.order)];
}

void add_filter(FamilyTable& table) {
  table.add<ops::IntegerFilter>({.task = integer_filter, .samplewise = true, .window = integer_window});
  table.add<ops::FloatFilter>({.task = float_filter, .samplewise = true, .window = float_window});
  table.add<ops::FloatSeparable>({.task = float_separable, .samplewise = true, .window = float_separable_window});
}

}  // namespace pixlane::gpu

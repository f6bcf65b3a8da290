// Chooses a kernel for each filter, and lays out its weights.
#include "ops/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "cuda/kernels/window_parameters.cuh"
#include "cuda/stages/finish.hpp"
#include "cuda/stages/tiling.hpp"
#include "cuda/task_builder.hpp"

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

  bool is_small() const {
    return !build_.general_only() && finish_.accumulator_bytes == 4 &&
           std::max(halo_.height(), halo_.width()) <= kernels::max_small_side;
  }

  /// The method of kernels/filter_matrix.cuh that can take the filter, or "".
  std::string_view matrix_method(const ops::IntegerFilter& filter) const {
    if (build_.general_only() || build_.level() < 80 || element_.type != u8 || filter.output.type != u8 ||
        finish_.accumulator_bytes != 4 || halo_.height() > max_matrix_height ||
        halo_.left * element_.channels > max_matrix_lead) {
      return "";
    }
    const auto within = [](const std::vector<std::int64_t>& weights, std::int64_t least) {
      return !weights.empty() &&
             std::ranges::all_of(weights, [=](std::int64_t w) { return w >= least && w <= least + 255; });
    };
    if (within(filter.row, 0) && within(filter.column, 0) && std::reduce(filter.row.begin(), filter.row.end()) <= 257)
      return "Separable";
    return within(filter.weights, -128) ? "Dense" : "";
  }

  void add_small(const Weights& weights) {
    kernels::SmallWeights small{};
    std::uint32_t non_zero = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      small.bits[i] = static_cast<std::uint32_t>(weights[i]);
      if (weights[i] != 0) non_zero |= 1U << i;
    }
    // More rows for a thread share more of the unpacking, and take longer to compile.
    constexpr int rows = 4;
    constexpr int warps = 4;
    const std::string lanes =
        element_.type == u8 && finish_.fits_16_bits ? "Pairs" : fmt::format("Singles<{}>", finish_.accumulator);
    add_tiled(
        "small_filter", 32 * warps, build_.result_tiles(512 / size_of(element_.type), warps * rows),
        fmt::format("SmallFilter<{}, {}, {}, {}, {}, {}", warps, rows, halo_.height(), halo_.width(), non_zero, lanes),
        fixed(small));
  }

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
    constexpr int width = 256;
    constexpr int height = 64;
    const int channels = element_.channels;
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
    return !build_.general_only() && std::max(halo_.height(), halo_.width()) <= kernels::max_unrolled_taps &&
           halo_.left * element_.channels <= widest_lead &&
           std::ranges::count(filter.row, 0.0F) + std::ranges::count(filter.column, 0.0F) == 0;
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

  void add_separable(const Weights& row, const Weights& column, std::string_view order) {
    const std::string_view accumulator = finish_.accumulator;
    const Recipe down = taps(column, halo_.top);
    const Recipe image = build_.padded(build_.in_memory(input_, to_string(element_.type)), input_, halo_);
    const Recipe columns =
        compose(fmt::format("ColumnPass<Order::{}, {}, {}>", order, accumulator, image.type), {down, image});
    const Recipe rows = compose(
        fmt::format("RowPass<Order::{}, {}, {}, {}>", order, element_.channels, accumulator, finish_.recipe.type),
        {taps(row, halo_.left), finish_.recipe});

    // A tile recomputes the column pass of its halo, which up to half of the tile costs less than a scratch image.
    constexpr int threads = 256;
    const int lanes = 16 / finish_.accumulator_bytes;
    const auto width = static_cast<int>(std::int64_t{threads} * lanes -
                                        2 * round_up(std::int64_t{halo_.left} * element_.channels, lanes));
    std::vector<Launch>& launches = build_.task().launches;
    if (2 * width >= threads * lanes) {
      // More rows share more of their loads in the cache, and take more shared memory.
      constexpr int height = 4;
      const Tiler tiler = build_.tiles(width, height);
      const Recipe in = build_.padded(columns, input_, halo_);
      const Recipe out = build_.output(rows, tiler);
      launches.push_back(
          build_.launch("separable", threads,
                        compose(fmt::format("Separable<{}, {}, {}, {}>", threads, height, in.type, out.type),
                                {fixed(kernels::Reach{0, 0, halo_.left, halo_.right}), in, out}),
                        tiler));
      return;
    }
    build_.task().work_sample_bytes = finish_.accumulator_bytes;
    launches.push_back(build_.store_work("column_pass", columns));
    const auto work = [id = id_](const Unit& unit) { return unit.work_of(id); };
    const Recipe in = build_.padded(per_launch(work, fmt::format("Plane<{}>", accumulator)), input_, halo_);
    build_.note_scalar();
    launches.push_back(build_.store("row_pass", compose(fmt::format("WideRowPass<Order::{}, {}, {}, {}>", order,
                                                                    to_string(element_.type), rows.type, in.type),
                                                        {down, rows, in})));
  }

 private:
  /// What the tile of the matrix kernel has room for.
  static constexpr int max_matrix_height = 33;
  static constexpr int max_matrix_lead = 64;

  std::size_t table(const Weights& weights) {
    if (finish_.accumulator_bytes == 8) return build_.table(std::as_bytes(std::span(weights)));
    const std::vector<std::uint32_t> narrow(weights.begin(), weights.end());
    return build_.table(std::as_bytes(std::span(narrow)));
  }

  Recipe taps(const Weights& weights, int before) {
    return per_launch([=, offset = table(weights), count = static_cast<int>(weights.size())](const Unit& unit) {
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

void integer_filter(TaskBuilder& build, ValueId id) {
  if (try_large_box(build, id)) return;
  const auto& filter = *build[id].stage->as<ops::IntegerFilter>();
  const bool round_down = filter.rounding == ops::IntegerFilter::Rounding::down;
  FilterBuilder builder(
      build, id,
      integer_finish({filter.least, filter.greatest, filter.bias, filter.divisor, round_down}, filter.output.type));
  // Up to this many taps, adding them one by one keeps up with memory.
  constexpr std::size_t few_taps = 9;
  const std::string_view method = builder.matrix_method(filter);
  if (!method.empty() && !(builder.is_small() && filter.weights.size() <= few_taps)) {
    builder.add_matrices(filter, method);
  } else if (builder.is_small()) {
    builder.add_small(bits_of(filter.weights));
  } else if (filter.separable()) {
    builder.add_separable(bits_of(filter.row), bits_of(filter.column), "in_order");
  } else {
    builder.add_looped(bits_of(filter.weights));
  }
}

void float_filter(TaskBuilder& build, ValueId id) {
  const auto& filter = *build[id].stage->as<ops::FloatFilter>();
  FilterBuilder builder(build, id, float_finish(filter.finish, filter.output.type));
  if (builder.is_small()) return builder.add_small(bits_of(filter.weights));
  builder.add_looped(bits_of(filter.weights));
}

void float_separable(TaskBuilder& build, ValueId id) {
  constexpr std::array<std::string_view, 3> orders{"in_order", "paired", "centred"};
  const auto& filter = *build[id].stage->as<ops::FloatSeparable>();
  const std::string_view order = orders[static_cast<std::size_t>(filter.order)];
  FilterBuilder builder(build, id, float_finish(filter.finish, filter.output.type));
  if (builder.is_small(filter)) return builder.add_small_separable(filter, order);
  builder.add_separable(bits_of(filter.row), bits_of(filter.column), order);
}

}  // namespace

void add_filter(FamilyTable& table) {
  table.add<ops::IntegerFilter>({.task = integer_filter, .samplewise = true});
  table.add<ops::FloatFilter>({.task = float_filter, .samplewise = true});
  table.add<ops::FloatSeparable>({.task = float_separable, .samplewise = true});
}

}  // namespace pixlane::gpu

// Projections along rows and columns. A row is flat samples. Partial sums of integers are in 32 bits, which hold those
// of a 32nd of a row or of 32 rows. Those of 32 rows of `u8` are in 16.
#include "ops/project.hpp"

#include <limits>

#include "cpu/kernels/abreast.hpp"
#include "cpu/kernels/extreme.hpp"
#include "cpu/kernels/families.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t group = ops::Projection::group;

/// A rule combines `Lane`s into partial results, and those in the lanes of `Whole`.
template <class T, class Integer>
struct Adding {
  using Lane = std::conditional_t<std::is_integral_v<T>, Integer, double>;
  using Whole = double;
  static constexpr T nothing = 0;

  template <class V>
  static HWY_INLINE V of(V a, V b) {
    return a + b;
  }
};

template <class T, bool Greatest>
struct Choosing : Extreme<T, Greatest> {
  using Whole = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T nothing = Limits::has_infinity
                                   ? static_cast<T>(Greatest ? -Limits::infinity() : Limits::infinity())
                                   : (Greatest ? Limits::min() : Limits::max());
};

/// Writes results that come from `length` samples each. It may read `line_bytes` more.
template <class Whole>
void write_results(const ops::Projection& stage, Whole* results, [[maybe_unused]] std::int64_t length, Target to) {
  if constexpr (std::is_same_v<Whole, double>) {
    for (std::int64_t x = 0; stage.method == ProjectMethod::mean && x < to.count; x += lanes<double>)
      put(load<double>(results + x) / splat<double>(length), results + x);
    writer_for<double>(stage.output.type)(results, to);
  } else {
    std::memcpy(to.data, results, static_cast<std::size_t>(to.count) * sizeof(Whole));
  }
}

template <class T, class Rule>
class AlongRows final : public Kernel {
 public:
  explicit AlongRows(const ops::RowProjection& stage) : stage_(stage) { band_rows = 16; }

  void run(const Band& band) const override {
    const std::int64_t channels = stage_.output.channels;
    const std::int64_t samples = band.input_size.width * channels;
    const std::int64_t stride = partials * channels;
    const std::int64_t whole = samples / stride * stride;
    // A row that is gone through several times is in cache after the first.
    const std::int64_t ahead = stride > at_once * n ? samples * bytes_of<T> : prefetch_distance;
    std::array<T, 4 * partials> rest;  // NOLINT(*-member-init)
    rest.fill(Rule::nothing);
    std::array<Lane, 4 * partials> parts{};
    std::array<Whole, 4 * partials + 2 * line_bytes> totals{};
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const std::byte* const row = band.inputs[0][r];
      std::memcpy(rest.data(), row + whole * bytes_of<T>, static_cast<std::size_t>(samples - whole) * sizeof(T));
      for (std::int64_t first = 0; first < stride; first += at_once * n) {
        std::array<Vec<Lane>, at_once> own;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        unrolled<at_once>([&](auto k) PIXLANE_INLINE { own[k] = splat<Lane>(Rule::nothing); });
        const auto take = [&](const std::byte* from) PIXLANE_INLINE {
          unrolled<at_once>([&](auto k) PIXLANE_INLINE {
            if (k * n * sizeof(T) % line_bytes == 0) prefetch(from + k * n * sizeof(T) + ahead);
            own[k] = Rule::of(own[k], load_as<Lane, T>(from + k * n * sizeof(T)));
          });
        };
        for (std::int64_t x = first; x < whole; x += stride) take(row + x * bytes_of<T>);
        take(raw(rest.data() + first));
        unrolled<at_once>([&](auto k) PIXLANE_INLINE { put(own[k], parts.data() + first + k * n); });
      }
      for (std::int64_t x = 0; x < stride; x += lanes<Whole>)
        put(load_as<Whole, Lane>(parts.data() + x), totals.data() + x);
      // What a vector spills past `half` has been read by then.
      for (std::int64_t half = stride / 2; half >= channels; half /= 2) {
        for (Whole* at = totals.data(); at < totals.data() + half; at += lanes<Whole>)
          put(Rule::of(load<Whole>(at), load<Whole>(at + half)), at);
      }
      write_results(stage_, totals.data(), band.input_size.width, {band.out[r], channels, Store::exact});
    }
  }

 private:
  using Lane = typename Rule::Lane;
  using Whole = typename Rule::Whole;
  static constexpr std::int64_t n = lanes<Lane>;
  /// For each channel. Only the sums of floats depend on it, and those have `group`.
  static constexpr std::int64_t partials = std::max(group, 4 * n);
  static constexpr std::int64_t at_once = std::min<std::int64_t>(partials / n, 8);

  const ops::RowProjection& stage_;
};

/// Sums of gray `u8` rows, whose lanes need not keep to a channel.
class AlongBytes final : public Kernel {
 public:
  explicit AlongBytes(const ops::RowProjection& stage) : stage_(stage) { band_rows = 16; }

  void run(const Band& band) const override {
    const std::int64_t width = band.input_size.width;
    const int size = size_of(stage_.output.type);
    std::array<double, at_once + line_bytes> totals{};
    std::array<std::byte, at_once * sizeof(double)> results;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const std::byte* const row = band.inputs[0][r];
      U64 sums = splat<std::uint64_t>(0);
      std::int64_t x = 0;
      for (; x + line_bytes <= width; x += line_bytes) {
        prefetch(row + x + prefetch_distance);
        unrolled<line_bytes / vector_bytes>(
            [&](auto k) PIXLANE_INLINE { sums += hn::SumsOf8(load<std::uint8_t>(row + x + k * vector_bytes)); });
      }
      auto sum = static_cast<std::int64_t>(hn::GetLane(hn::SumOfLanes(tag<std::uint64_t>, sums)));
      for (; x < width; ++x) sum += std::to_integer<int>(row[x]);
      const std::int64_t last = r % at_once;
      totals.data()[last] = static_cast<double>(sum);
      if (last + 1 < at_once && r + 1 < band.rows.count()) continue;
      write_results(stage_, totals.data(), width, {results.data(), last + 1, Store::exact});
      for (std::int64_t k = 0; k <= last; ++k) copy_bytes(band.out[r - last + k], results.data() + k * size, size);
    }
  }

 private:
  /// The rows whose sums are divided and rounded together.
  static constexpr std::int64_t at_once = 32;

  const ops::RowProjection& stage_;
};

/// The state has a row of partial results for each group of rows. A strip is whole groups, so the order is the same for
/// any strips.
template <class T, class Rule>
class DownColumns final : public WholeImageKernel {
 public:
  explicit DownColumns(const ops::ColumnProjection& stage) : stage_(stage) {
    band_rows = max_frames_at_once;
    strip_unit = group;
  }

  std::int64_t state_bytes(const Strips& strips) const override {
    return ceil_div(strips.size.height, group) * pitch_for(strips.size) * bytes_of<Lane>;
  }

  void run(const Band& band) const override {
    const std::int64_t samples = band.width * stage_.output.channels;
    for (std::int64_t y = band.rows.begin; y < band.rows.end;) {
      const RowList rows = band.inputs[0] + (y - band.rows.begin);
      const std::int64_t count = std::min({std::int64_t{max_frames_at_once}, band.rows.end - y, group - y % group});
      add(rows, count, samples, y % group == 0, parts_of(band.state, band.input_size, y));
      y += count;
    }
  }

  void end_strip(const Strips& /*strips*/, std::int64_t /*index*/, std::byte* /*state*/,
                 std::byte* /*scratch*/) const override {}

  /// Each strip finishes a share of the columns.
  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/,
            const plan::Surface& out, Store /*store*/) const override {
    const std::int64_t samples = strips.size.width * stage_.output.channels;
    const std::int64_t chunks = ceil_div(samples, chunk_samples);
    std::array<Whole, chunk_samples + 2 * line_bytes> totals{};
    for (std::int64_t chunk = chunks * index / strips.count(); chunk < chunks * (index + 1) / strips.count(); ++chunk) {
      const std::int64_t first = chunk * chunk_samples;
      const std::int64_t count = std::min(chunk_samples, samples - first);
      totals.fill(Rule::nothing);
      for (std::int64_t top = 0; top < strips.size.height; top += group) {
        const Lane* const parts = parts_of(state, strips.size, top) + first;
        for (std::int64_t x = 0; x < count; x += lanes<Whole>)
          put(Rule::of(load<Whole>(totals.data() + x), load_as<Whole, Lane>(parts + x)), totals.data() + x);
      }
      write_results(stage_, totals.data(), strips.size.height,
                    {out.row(0) + first * size_of(stage_.output.type), count, Store::exact});
    }
  }

 private:
  using Lane = typename Rule::Lane;
  using Whole = typename Rule::Whole;
  static constexpr std::int64_t step = 4 * lanes<Lane>;

  std::int64_t pitch_for(Size size) const { return round_up(size.width * stage_.output.channels, step); }

  /// Those of the group that has row `y`.
  Lane* parts_of(std::byte* state, Size size, std::int64_t y) const {
    return reinterpret_cast<Lane*>(state) + y / group * pitch_for(size);
  }

  static void add(RowList list, std::int64_t count, std::int64_t samples, bool starts, Lane* parts) {
    Abreast<T, step> rows(count, samples, [&](std::int64_t i) { return list[i]; });
    for (std::int64_t x = 0; x < samples; x += step) {
      rows.go_to(x);
      std::array<Vec<Lane>, 4> own;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<4>([&](auto k) PIXLANE_INLINE {
        own[k] = starts ? splat<Lane>(Rule::nothing) : load<Lane>(parts + x + k * lanes<Lane>);
      });
      rows.each([&](std::int64_t /*row*/, const std::byte* from) PIXLANE_INLINE {
        unrolled<4>([&](auto k) PIXLANE_INLINE {
          own[k] = Rule::of(own[k], load_as<Lane, T>(from + k * lanes<Lane> * sizeof(T)));
        });
      });
      unrolled<4>([&](auto k) PIXLANE_INLINE { put(own[k], parts + x + k * lanes<Lane>); });
    }
  }

  const ops::ColumnProjection& stage_;
};

/// `ByteSum` is the lane in which `u8` adds up.
template <template <class, class> class Own, class ByteSum, class Stage>
KernelPtr make_projection(const Stage& stage, Inputs inputs) {
  return with_image_type(inputs[0].type, [&]<class T>(T) -> KernelPtr {
    using Integer = std::conditional_t<sizeof(T) == 1, ByteSum, std::int32_t>;
    if (stage.adds()) return std::make_unique<Own<T, Adding<T, Integer>>>(stage);
    if (stage.method == ProjectMethod::max) return std::make_unique<Own<T, Choosing<T, true>>>(stage);
    return std::make_unique<Own<T, Choosing<T, false>>>(stage);
  });
}

KernelPtr make_row_projection(const ops::RowProjection& stage, Inputs inputs) {
  if (stage.adds() && inputs[0].pixel_bytes() == 1) return std::make_unique<AlongBytes>(stage);
  return make_projection<AlongRows, std::int32_t>(stage, inputs);
}

}  // namespace

void add_project(KernelTable& table) {
  table.add(make_row_projection, make_projection<DownColumns, std::int16_t, ops::ColumnProjection>);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

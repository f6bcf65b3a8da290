// The kernel of peak. Each strip keeps its greatest sample and that one's neighbours in the state. A row is searched
// for its place only if it has a greater one.
#include <limits>

#include "cpu/kernels/abreast.hpp"
#include "cpu/kernels/families.hpp"
#include "ops/matching.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <class T>
class Peak final : public WholeImageKernel {
 public:
  Peak() { overread = 0; }

  std::int64_t state_bytes(const Strips& strips) const override { return strips.count() * std::int64_t{sizeof(Best)}; }

  void run(const Band& band) const override {
    Best& best = reinterpret_cast<Best*>(band.state)[band.rows.begin / band.strip_rows];
    std::array<T, n> few{};
    few.fill(lowest);
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const RowList rows = band.inputs[0] + r;
      const auto take = [&](std::int64_t x, T key) {
        const auto at = [&](int row, std::int64_t dx) {
          return sample_at<T>(rows[row], graph::border_index(x + dx, band.width, Border::mirror));
        };
        best = {key, x, band.rows.begin + r, at(1, 0), {at(1, -1), at(1, 1)}, {at(0, 0), at(2, 0)}};
      };
      if (band.fresh && r == 0) take(0, lowest);
      const std::byte* row = rows[1];
      if (band.width < n)
        row = raw(static_cast<T*>(std::memcpy(few.data(), row, static_cast<std::size_t>(band.width) * sizeof(T))));
      const std::int64_t last = std::max<std::int64_t>(band.width - n, 0);
      const Vec<T> most = greatest_lanes(row, last);
      if (hn::AllFalse(tag<T>, most > splat<T>(best.key))) continue;
      std::array<T, lanes<T>> each{};
      put(most, each.data());
      const T key = std::ranges::max(each);
      std::int64_t x = 0;
      while (hn::AllFalse(tag<T>, load<T>(row + x * bytes_of<T>) == splat<T>(key))) x = std::min(x + n, last);
      take(x + hn::FindFirstTrue(tag<T>, load<T>(row + x * bytes_of<T>) == splat<T>(key)), key);
    }
  }

  void end_strip(const Strips& /*strips*/, std::int64_t /*index*/, std::byte* /*state*/,
                 std::byte* /*scratch*/) const override {}

  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/,
            const plan::Surface& out, Store /*store*/) const override {
    if (index > 0) return;
    const std::span all(reinterpret_cast<const Best*>(state), static_cast<std::size_t>(strips.count()));
    const Best& best = *std::ranges::max_element(all, {}, &Best::key);
    const double b = best.value;
    const auto top = [&](std::int64_t place, std::array<T, 2> beside) {
      const double a = beside[0];
      const double c = beside[1];
      const double offset = (a - c) / (2 * ((a - b) + (c - b)));
      return static_cast<double>(place) + (std::isfinite(offset) ? offset : 0);
    };
    const std::array cells{top(best.x, best.across), top(best.y, best.down), b, static_cast<double>(best.x),
                           static_cast<double>(best.y)};
    std::memcpy(out.row(0), cells.data(), sizeof cells);
  }

 private:
  static constexpr std::int64_t n = lanes<T>;
  using Limits = std::numeric_limits<T>;
  static constexpr T lowest = Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::min();

  /// `key` is the value, unless that is NaN.
  struct alignas(line_bytes) Best {
    T key;
    std::int64_t x;
    std::int64_t y;
    T value;
    std::array<T, 2> across;
    std::array<T, 2> down;
  };

  /// `most` has no NaN, and gains none.
  static HWY_INLINE Vec<T> raised(Vec<T> most, Vec<T> v) {
    // x86 gives the second operand if one is NaN.
    return std::is_integral_v<T> || PIXLANE_X86 ? hn::Max(v, most) : hn::IfThenElse(v > most, v, most);
  }

  /// The row's last vector starts at `last`.
  static HWY_INLINE Vec<T> greatest_lanes(const std::byte* row, std::int64_t last) {
    const Vec<T> none = splat<T>(lowest);
    std::array most{none, none, none, raised(none, load<T>(row + last * bytes_of<T>))};
    std::int64_t x = 0;
    for (; x + 3 * n < last; x += 4 * n) {
      unrolled<4>([&](auto k) PIXLANE_INLINE {
        const std::byte* const from = row + x * bytes_of<T> + k * vector_bytes;
        if (k * vector_bytes % line_bytes == 0) prefetch(from + short_prefetch_distance);
        most[k] = raised(most[k], load<T>(from));
      });
    }
    for (; x < last; x += n) most[0] = raised(most[0], load<T>(row + x * bytes_of<T>));
    return raised(raised(most[0], most[1]), raised(most[2], most[3]));
  }
};

KernelPtr make_peak(const ops::Peak& /*stage*/, Inputs inputs) {
  return with_image_type(inputs[0].type, []<class T>(T) { return std::make_unique<Peak<T>>(); });
}

}  // namespace

void add_peak(KernelTable& table) { table.add(make_peak); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

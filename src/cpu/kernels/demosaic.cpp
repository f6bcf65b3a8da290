// Demosaicing. A step is one vector of a row's samples, which gives three of RGB. Bilinear means stay in lanes of the
// samples' own type. Malvar's sums are within 32 times a sample, and take even and odd pixels in lanes twice as wide.
#include <bit>

#include "cpu/kernels/families.hpp"
#include "cpu/kernels/interleaver.hpp"
#include "cpu/kernels/sweep.hpp"
#include "ops/sensor.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// The five rows around a pixel, each at that pixel's column.
using Window = std::array<const std::byte*, 5>;

/// Green, the other colour that the row has, and the one that it lacks.
template <class T>
struct Colours {
  Vec<T> green;
  Vec<T> own;
  Vec<T> other;
};

/// Takes the even lanes from the first.
template <class V>
HWY_INLINE V alternate(V even, V odd) {
  return hn::OddEven(odd, even);
}

template <class T>
struct BilinearMethod {
  using V = Vec<T>;

  template <bool GreenFirst>
  static HWY_INLINE Colours<T> at(const Window& rows, std::int64_t x) {
    const auto sample = [&](std::size_t y, int dx)
                            PIXLANE_INLINE { return held(load<T>(rows[y] + (x + dx) * bytes_of<T>)); };
    const auto pick = [](V at_green, V elsewhere) PIXLANE_INLINE {
      return GreenFirst ? alternate(at_green, elsewhere) : alternate(elsewhere, at_green);
    };
    const Pair across = pair(sample(2, -1), sample(2, 1));
    const Pair down = pair(sample(1, 0), sample(3, 0));
    const V diagonal = mean(pair(sample(1, -1), sample(1, 1)), pair(sample(3, -1), sample(3, 1)));
    const V centre = sample(2, 0);
    return {pick(centre, mean(across, down)), pick(across.mean, centre), pick(down.mean, diagonal)};
  }

 private:
  struct Pair {
    V mean;
    /// For floats the sum. For integers, the lowest bit says that the mean was rounded up.
    V rest;
  };

  static HWY_INLINE Pair pair(V a, V b) {
    if constexpr (std::is_integral_v<T>) {
      return {hn::AverageRound(a, b), a ^ b};
    } else {
      return {(a + b) * splat<T>(0.5), a + b};
    }
  }

  static HWY_INLINE V mean(const Pair& a, const Pair& b) {
    if constexpr (std::is_integral_v<T>) {
      // Rounding up twice is one too many.
      return hn::AverageRound(a.mean, b.mean) - ((a.rest | b.rest) & (a.mean ^ b.mean) & splat<T>(1));
    } else {
      return (a.rest + b.rest) * splat<T>(0.25);
    }
  }
};

template <class T>
struct Malvar {
  using Lane =
      std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) == 1, std::int16_t, std::int32_t>, float>;
  using V = Vec<Lane>;

  template <bool GreenFirst>
  static HWY_INLINE Colours<T> at(const Window& rows, std::int64_t x) {
    const auto pick = [](V at_green, V elsewhere) PIXLANE_INLINE {
      return GreenFirst ? joined(at_green, elsewhere) : joined(elsewhere, at_green);
    };
    const Sums g = sums_at < GreenFirst ? 0 : 1 > (rows, x);
    const Sums e = sums_at < GreenFirst ? 1 : 0 > (rows, x);
    const V common = times<10>(g.centre) - times<2>(g.diagonal);
    const V own = finished(common + times<8>(g.across) - times<2>(g.far_across) + g.far_down);
    const V other = finished(common + times<8>(g.down) - times<2>(g.far_down) + g.far_across);
    const V far = e.far_across + e.far_down;
    const V green = finished(times<8>(e.centre) + times<4>(e.across + e.down) - times<2>(far));
    const V opposite = finished(times<12>(e.centre) + times<4>(e.diagonal) - times<3>(far));
    return {pick(g.centre, green), pick(own, e.centre), pick(other, opposite)};
  }

 private:
  static constexpr int bits = 8 * sizeof(T);

  struct Sums {
    V centre;
    V across;
    V down;
    V far_across;
    V far_down;
    V diagonal;
  };

  /// For the pixels of one parity. Floats have those of the other in their lanes too.
  template <int Parity>
  static HWY_INLINE Sums sums_at(const Window& rows, std::int64_t x) {
    const auto sample = [&](std::size_t y, int dx) PIXLANE_INLINE {
      if constexpr (std::is_integral_v<T>) {
        return load<Lane>(rows[y] + (x + dx + Parity) * bytes_of<T>) & splat<Lane>((1 << bits) - 1);
      } else {
        return load<Lane>(rows[y] + (x + dx) * bytes_of<T>);
      }
    };
    return {sample(2, 0),
            sample(2, -1) + sample(2, 1),
            sample(1, 0) + sample(3, 0),
            sample(2, -2) + sample(2, 2),
            sample(0, 0) + sample(4, 0),
            (sample(1, -1) + sample(1, 1)) + (sample(3, -1) + sample(3, 1))};
  }

  template <unsigned Factor>
  static HWY_INLINE V times(V v) {
    if constexpr (!std::is_integral_v<T>) {
      return v * splat<Lane>(Factor);
    } else if constexpr (std::has_single_bit(Factor)) {
      return hn::ShiftLeft<std::countr_zero(Factor)>(v);
    } else {
      return times<std::bit_floor(Factor)>(v) + times<Factor - std::bit_floor(Factor)>(v);
    }
  }

  static HWY_INLINE V finished(V sum) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Clamp(hn::ShiftRight<4>(sum + splat<Lane>(8)), splat<Lane>(0), splat<Lane>((1 << bits) - 1));
    } else {
      return sum * splat<Lane>(0.0625);
    }
  }

  static HWY_INLINE Vec<T> joined(V even, V odd) {
    if constexpr (std::is_integral_v<T>) {
      return as<T>(even | hn::ShiftLeft<bits>(odd));
    } else {
      return alternate(even, odd);
    }
  }
};

template <class T, template <class> class Method>
class Demosaic final : public Kernel {
 public:
  explicit Demosaic(const ops::Demosaic& stage) : stage_(stage) {
    band_rows = 4;
    overread = 2 * line_bytes;
  }

  void run(const Band& band) const override {
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const std::int64_t y = band.rows.begin + r;
      const std::int64_t down = inwards(y, band.input_size.height);
      // Only Malvar reads the outermost two, and it repeats no row.
      const auto row = [&](std::int64_t i) { return band.inputs[0][r + i] + 2 * bytes_of<T>; };
      const Window rows{row(0), row(1 + down), row(2 + down), row(3 + down), row(4)};
      const auto make = [&](std::int64_t x, std::int64_t count, std::byte* to, bool stream) {
        const bool is_red = ((y + down) & 1) == stage_.red_y;
        const bool green_first = (((band.x + x) & 1) == stage_.red_x) != is_red;
        (this->*(green_first ? &Demosaic::steps<true> : &Demosaic::steps<false>))(rows, {x, x + count}, is_red,
                                                                                  band.upcoming[r], to, stream);
      };
      const auto make_few = [&](std::int64_t x, std::int64_t count, std::int64_t place) {
        if (count == 0) return;
        std::array<std::byte, line_pixels * pixel> few;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        make(x, count, few.data(), false);
        std::memcpy(band.out[r] + place * pixel, few.data(), static_cast<std::size_t>(count * pixel));
      };
      const bool streams = band.store == Store::stream;
      const std::int64_t head = streams ? std::min(pixels_to_line(band.out[r]), band.width) : 0;
      const std::int64_t tail = head + ((band.width - head) & -(streams ? line_pixels : lanes<T>));
      make_few(0, head, 0);
      if (tail > head) make(head, tail - head, band.out[r] + head * pixel, streams);
      make_few(tail, band.width - tail, tail);
      for (const std::int64_t end : {std::int64_t{0}, band.width - 1}) {
        const std::int64_t repeated = end + inwards(band.x + end, band.input_size.width);
        if (repeated == end) continue;
        if (streams || band.width < 2) {
          make_few(repeated, 1, end);
        } else {
          std::memcpy(band.out[r] + end * pixel, band.out[r] + repeated * pixel, pixel);
        }
      }
    }
  }

 private:
  static constexpr std::int64_t pixel = 3 * bytes_of<T>;
  /// These fill three cache lines.
  static constexpr std::int64_t line_pixels = line_bytes / bytes_of<T>;

  /// The pixels before the first that starts a cache line. 43 times 3 is 1, modulo 64.
  static std::int64_t pixels_to_line(const std::byte* row) {
    return bytes_to_line(row) / bytes_of<T> * 43 % line_pixels;
  }

  /// The way from an outermost row or column to the one that it repeats, or 0.
  std::int64_t inwards(std::int64_t index, std::int64_t length) const {
    return stage_.malvar || length < 3 ? 0 : std::clamp<std::int64_t>(index, 1, length - 2) - index;
  }

  /// Whole steps that cover the `columns`.
  template <bool GreenFirst>
  void steps(const Window& window, Rows columns, bool is_red, const std::byte* upcoming, std::byte* to,
             bool stream) const {
    const Window rows = window;
    const auto store = interleaver_.loaded();
    for (std::int64_t x = columns.begin; x < columns.end; x += lanes<T>, to += 3 * vector_bytes) {
      prefetch(upcoming + x * bytes_of<T>);
      const auto [green, own, other] = Method<T>::template at<GreenFirst>(rows, x);
      is_red ? store(own, green, other, to, stream) : store(other, green, own, to, stream);
    }
  }

  const ops::Demosaic& stage_;
  Interleaver<T> interleaver_;
};

template <class T>
KernelPtr make_for(const ops::Demosaic& stage) {
  if (stage.malvar) return std::make_unique<Demosaic<T, Malvar>>(stage);
  return std::make_unique<Demosaic<T, BilinearMethod>>(stage);
}

KernelPtr make_demosaic(const ops::Demosaic& stage, Inputs /*inputs*/) {
  if (stage.output.type == u8) return make_for<std::uint8_t>(stage);
  return stage.output.type == u16 ? make_for<std::uint16_t>(stage) : make_for<float>(stage);
}

}  // namespace

void add_demosaic(KernelTable& table) { table.add(make_demosaic); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

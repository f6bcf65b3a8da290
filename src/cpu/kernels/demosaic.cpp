// Demosaicing. A step is one vector of a row's samples, which gives three of RGB. Bilinear means stay in lanes of the
// samples' own type. Malvar's sums are within 32 times a sample, and take even and odd pixels in lanes twice as wide.
#include <bit>

#include "core/stream_copy.hpp"
#include "cpu/kernels/families.hpp"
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
struct Bilinear {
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
      Window rows{};
      for (std::int64_t i = 0; i < std::ssize(rows); ++i)
        rows.data()[i] = band.inputs[0][r + std::clamp<std::int64_t>(i + down, 0, 4)] + 2 * bytes_of<T>;
      const auto make = [&](std::int64_t x, std::int64_t count, std::byte* to) {
        const bool is_red = ((y + down) & 1) == stage_.red_y;
        const bool green_first = (((band.x + x) & 1) == stage_.red_x) != is_red;
        (green_first ? steps<true> : steps<false>)(rows, x, count, is_red, band.upcoming[r], to);
      };
      // Streaming stores need whole lines and exact ones an exact end, so those go through a buffer.
      alignas(line_bytes) std::array<std::byte, piece_pixels * pixel> buffer;  // NOLINT(*-pro-type-member-init)
      const auto buffered = [&](std::int64_t x, std::int64_t count, std::byte* to, bool stream) {
        make(x, count, buffer.data());
        stream ? stream_copy(to, buffer.data(), count * pixel)
               : void(std::memcpy(to, buffer.data(), static_cast<std::size_t>(count * pixel)));
      };
      const bool streams = band.store == Store::stream;
      std::int64_t x = streams ? 0 : band.width / lanes<T> * lanes<T>;
      make(0, x, band.out[r]);
      if (streams) {
        x = std::min(pixels_to_line(band.out[r]), band.width);
        buffered(0, x, band.out[r], false);
      }
      for (; x < band.width; x += piece_pixels)
        buffered(x, std::min(piece_pixels, band.width - x), band.out[r] + x * pixel, streams);
      for (const std::int64_t end : {std::int64_t{0}, band.width - 1}) {
        if (const std::int64_t across = inwards(band.x + end, band.input_size.width))
          buffered(end + across, 1, band.out[r] + end * pixel, false);
      }
    }
  }

 private:
  static constexpr std::int64_t pixel = 3 * bytes_of<T>;
  /// Longer pieces cost fewer calls; shorter ones keep loads and stores to memory going side by side.
  static constexpr std::int64_t piece_pixels = 512 / bytes_of<T>;

  /// The pixels before the first that starts a cache line. 43 times 3 is 1, modulo 64.
  static std::int64_t pixels_to_line(const std::byte* row) {
    return bytes_to_line(row) / bytes_of<T> * 43 % (line_bytes / bytes_of<T>);
  }

  /// The way from an outermost row or column to the one that it repeats, or 0.
  std::int64_t inwards(std::int64_t index, std::int64_t length) const {
    return stage_.malvar || length < 3 ? 0 : std::clamp<std::int64_t>(index, 1, length - 2) - index;
  }

  /// Whole steps that cover `count` pixels from `first` on.
  template <bool GreenFirst>
  static void steps(const Window& window, std::int64_t first, std::int64_t count, bool is_red,
                    const std::byte* upcoming, std::byte* to) {
    const Window rows = window;
    for (std::int64_t x = first; x < first + count; x += lanes<T>, to += 3 * vector_bytes) {
      prefetch(upcoming + x * bytes_of<T>);
      auto [green, red, blue] = Method<T>::template at<GreenFirst>(rows, x);
      if (!is_red) std::swap(red, blue);
      hn::StoreInterleaved3(red, green, blue, tag<T>, reinterpret_cast<T*>(to));
    }
  }

  const ops::Demosaic& stage_;
};

template <class T>
KernelPtr make_for(const ops::Demosaic& stage) {
  if (stage.malvar) return std::make_unique<Demosaic<T, Malvar>>(stage);
  return std::make_unique<Demosaic<T, Bilinear>>(stage);
}

}  // namespace

KernelPtr make_demosaic(const graph::Stage& stage, Inputs /*inputs*/) {
  const auto* own = stage.as<ops::Demosaic>();
  if (own == nullptr) return nullptr;
  if (stage.output.type == u8) return make_for<std::uint8_t>(*own);
  return stage.output.type == u16 ? make_for<std::uint16_t>(*own) : make_for<float>(*own);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

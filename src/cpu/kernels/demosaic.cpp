// Demosaicing. A step is one vector of a row's samples, which gives three of RGB. Bilinear means stay in lanes of the
// samples' own type. Malvar's sums are within 32 times a sample, and take even and odd pixels in lanes twice as wide.
#include <bit>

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

/// Stores three vectors of one colour each as pixels. A shuffle puts each colour's samples in the lanes that they have
/// in one of the results, and no two of a colour want the same lane, since 3 divides no count of lanes.
template <class T>
class Interleaver {
 public:
  Interleaver() {
    for (std::size_t i = 0; i < 3 * vector_bytes; ++i) {
      const std::size_t block = i / vector_bytes;
      const std::size_t sample = (block * span + i % span) / sizeof(T);
      const std::size_t colour = sample % 3;
      orders_[colour][i % vector_bytes] = static_cast<std::uint8_t>(sample / 3 * sizeof(T) + i % sizeof(T));
      if (block == 0) colours_[i] = static_cast<std::uint8_t>(colour);
    }
  }

  /// Its tables in registers, as a function of red, green, blue, the address, and whether to stream.
  HWY_INLINE auto loaded() const {
    const U8 colours = load<std::uint8_t>(colours_.data());
    const std::array orders{load<std::uint8_t>(&orders_[0]), load<std::uint8_t>(&orders_[1]),
                            load<std::uint8_t>(&orders_[2])};
    const auto is_second = colours == splat<std::uint8_t>(1);
    const auto is_third = colours == splat<std::uint8_t>(2);
    return [=](Vec<T> red, Vec<T> green, Vec<T> blue, std::byte* to, bool stream) PIXLANE_INLINE {
      if constexpr (!PIXLANE_X86) return hn::StoreInterleaved3(red, green, blue, tag<T>, reinterpret_cast<T*>(to));
      const std::array placed{shuffled(red, orders[0]), shuffled(green, orders[1]), shuffled(blue, orders[2])};
      std::array<U8, 3> v;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<3>([&](auto k) PIXLANE_INLINE {
        constexpr std::size_t first = k * span / sizeof(T);
        v[k] = hn::IfThenElse(is_third, placed[(first + 2) % 3],
                              hn::IfThenElse(is_second, placed[(first + 1) % 3], placed[first % 3]));
      });
#if HWY_TARGET == HWY_AVX2
      constexpr auto d = tag<std::uint8_t>;
      put_output(hn::ConcatLowerLower(d, v[1], v[0]), to, stream);
      put_output(hn::ConcatUpperLower(d, v[0], v[2]), to + vector_bytes, stream);
      put_output(hn::ConcatUpperUpper(d, v[2], v[1]), to + 2 * vector_bytes, stream);
#else
      unrolled<3>([&](auto k) PIXLANE_INLINE { put_output(v[k], to + k * vector_bytes, stream); });
#endif
    };
  }

 private:
  /// The bytes that a shuffle can choose from.
  static constexpr std::size_t span = HWY_TARGET == HWY_AVX3_DL ? 64 : 16;

  static HWY_INLINE U8 shuffled(Vec<T> v, U8 order) {
#if HWY_TARGET == HWY_AVX3_DL
    return U8{_mm512_maskz_permutexvar_epi8(~0ULL, order.raw, as<std::uint8_t>(v).raw)};
#else
    return hn::TableLookupBytes(as<std::uint8_t>(v), order);
#endif
  }

  std::array<std::array<std::uint8_t, vector_bytes>, 3> orders_{};
  /// Of the first result's bytes.
  std::array<std::uint8_t, vector_bytes> colours_{};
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

// Template matching. The strips copy the image into the state, and then share out its tiles, two at a time: one is the
// real part of a Fourier transform and one the imaginary. The products with the template come out within a half of the
// exact sums, and are rounded to those, so no instruction set or tile shows in the result. For that, a 16-bit template
// goes in as its high and its low bytes: 2^15 * 2^8 * sqrt(2 * tile * template) is then at most 2^46.
//
// A spectrum has a row for each `lanes<double>` vertical frequencies, which are the lanes of its entries.
#include <limits>

#include "cpu/arena.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/fourier.hpp"
#include "ops/matching.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t double_lanes = lanes<double>;

/// The shortest and the longest side of a tile that is worth trying.
Range tile_sides(std::int64_t image, std::int64_t pattern) {
  const auto power = [](std::int64_t least) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(least, 16))));
  };
  // Beyond this, a transform's row leaves the L1 cache.
  constexpr std::int64_t cached = 512;
  return {power(pattern), power(std::min(image, std::max(2 * pattern, std::min(8 * pattern + 32, cached))))};
}

Size largest_tile(Size image, Size pattern) {
  return {tile_sides(image.height, pattern.height).end, tile_sides(image.width, pattern.width).end};
}

/// The results that a tile gives.
Size yield_of(Size tile, Size pattern) { return {tile.height - pattern.height + 1, tile.width - pattern.width + 1}; }

Size tile_counts(Size image, Size pattern, Size tile) {
  const Size all = yield_of(image, pattern);
  const Size each = yield_of(tile, pattern);
  return {ceil_div(all.height, each.height), ceil_div(all.width, each.width)};
}

Size cheapest_tile(Size image, Size pattern) {
  // In steps of a transform for each sample: the other work, and what is added once a tile leaves the L2 cache.
  constexpr double other_work = 8;
  constexpr double beyond_cache = 3;
  constexpr std::int64_t cached_pixels = 1 << 15;
  const Range heights = tile_sides(image.height, pattern.height);
  const Range widths = tile_sides(image.width, pattern.width);
  Size best;
  double least = std::numeric_limits<double>::infinity();
  for (Size tile{heights.begin, 0}; tile.height <= heights.end; tile.height *= 2) {
    for (tile.width = widths.begin; tile.width <= widths.end; tile.width *= 2) {
      // The template's own transform is about half a pair's, on one thread.
      const std::int64_t pairs = ceil_div(tile_counts(image, pattern, tile).pixels(), 2) + 1;
      const double cost = static_cast<double>(pairs * tile.pixels()) *
                          (std::countr_zero(static_cast<std::uint64_t>(tile.pixels())) + other_work +
                           (tile.pixels() > cached_pixels ? beyond_cache : 0));
      if (cost < least) best = tile;
      least = std::min(least, cost);
    }
  }
  return best;
}

/// In entries. An odd pitch keeps the rows from sharing cache sets.
std::int64_t pitch_of(Size tile) { return tile.width + 1; }
std::int64_t entries_of(Size tile) { return tile.height / double_lanes * pitch_of(tile); }

template <class T>
class MatchTemplate final : public WholeImageKernel {
 public:
  std::int64_t state_bytes(const Strips& strips) const override { return state_of(strips, nullptr).bytes; }
  std::int64_t scratch_bytes(const Extent& extent) const override {
    return work_of(largest_tile({extent.height, extent.width}, extent.whole), nullptr).bytes;
  }

  void run(const Band& band) const override {
    // The copies come first in the state, and their places do not depend on the image's height.
    const State state = state_of({{band.rows.end, band.width}, 1, band.input_size}, band.state);
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y)
      state.image.set_row(y, band.inputs[0][y - band.rows.begin]);
    for (std::int64_t y = 0; band.rows.begin == 0 && y < band.input_size.height; ++y)
      state.pattern.set_row(y, band.whole.row(y));
  }

  void end_strip(const Strips& /*strips*/, std::int64_t /*index*/, std::byte* /*state*/,
                 std::byte* /*scratch*/) const override {}

  /// Measures and transforms the template.
  void join(const Strips& strips, std::byte* memory) const override {
    const State state = state_of(strips, memory);
    const Size tile = cheapest_tile(strips.size, strips.whole);
    std::int64_t sum = 0;
    std::int64_t squares = 0;
    for (std::int64_t y = 0; y < strips.whole.height; ++y) {
      for (const T sample : std::span(state.pattern.row(y), static_cast<std::size_t>(strips.whole.width))) {
        sum += sample - middle;
        squares += (sample - middle) * (sample - middle);
      }
    }
    const auto real = [](std::int64_t whole) { return static_cast<double>(whole); };
    *state.facts = {tile, real(sum), real(strips.whole.pixels()) * real(squares) - real(sum) * real(sum)};
    const Transforms transforms = transforms_of(state);
    transforms.down.prepare();
    transforms.across.prepare();
    for (std::int64_t part = 0; part < parts; ++part) {
      Complex* const spectrum = state.spectra + part * entries_of(tile);
      transform_columns(transforms.down, tile, state.column, spectrum,
                        [&](std::int64_t y, std::int64_t x) PIXLANE_INLINE {
                          F64 v = state.pattern.at(y, x);
                          if constexpr (parts == 2) {
                            const F64 high = hn::Floor(v * splat<double>(1.0 / 256)) * splat<double>(256);
                            v = part == 0 ? v - high : high * splat<double>(1.0 / 256);
                          }
                          return Complex{v * splat<double>(1 / real(tile.pixels())), splat<double>(0)};
                        });
      for (std::int64_t row = 0; row < tile.height / double_lanes; ++row)
        transforms.across.forward(spectrum + row * pitch_of(tile));
    }
  }

  void emit(const Strips& strips, std::int64_t index, std::byte* memory, std::byte* scratch, const plan::Surface& out,
            Store /*store*/) const override {
    const State state = state_of(strips, memory);
    const Size tile = state.facts->tile;
    const Work work = work_of(tile, scratch);
    const Size counts = tile_counts(strips.size, strips.whole, tile);
    const Size each = yield_of(tile, strips.whole);
    const Size all = yield_of(strips.size, strips.whole);
    const auto results_of = [&](std::int64_t number) {
      const Point first{number % counts.width * each.width, number / counts.width * each.height};
      return Rect{first.x, first.y, std::min(each.width, all.width - first.x),
                  std::min(each.height, all.height - first.y)};
    };
    const std::int64_t pairs = ceil_div(counts.pixels(), 2);
    for (std::int64_t pair = pairs * index / strips.count(); pair < pairs * (index + 1) / strips.count(); ++pair) {
      const Rect first = results_of(2 * pair);
      const Rect second = results_of(std::min(2 * pair + 1, counts.pixels() - 1));
      correlate(state, work, first, second);
      score(state, work, first, &Complex::re, out);
      if (second != first) score(state, work, second, &Complex::im, out);
    }
  }

 private:
  static constexpr std::int64_t parts = sizeof(T);
  static constexpr std::int64_t middle = std::is_signed_v<T> ? 0 : std::int64_t{1} << (8 * sizeof(T) - 1);

  /// A copy of an image, with a vector of samples that count as 0 after each row.
  struct Plane {
    Size size;
    std::int64_t pitch;
    T* samples;

    Plane(Size image, Arena& arena)
        : size(image),
          pitch((round_up((image.width + double_lanes) * bytes_of<T>, line_bytes) | line_bytes) / bytes_of<T>),
          samples(arena.take<T>(image.height * pitch)) {}

    T* row(std::int64_t y) const { return samples + y * pitch; }
    void set_row(std::int64_t y, const std::byte* from) const {
      std::memcpy(row(y), from, static_cast<std::size_t>(size.width) * sizeof(T));
      std::fill_n(row(y) + size.width, double_lanes, static_cast<T>(middle));
    }
    HWY_INLINE F64 inside(std::int64_t y, std::int64_t x) const {
      return load_as<double, T>(row(y) + x) - splat<double>(middle);
    }
    HWY_INLINE F64 at(std::int64_t y, std::int64_t x) const {
      return y < size.height && x < size.width ? inside(y, x) : splat<double>(0);
    }
  };

  struct Facts {
    Size tile;
    /// Of the template.
    double sum;
    double spread;
  };

  struct State {
    Plane pattern;
    Plane image;
    Facts* facts;
    Fourier::Root* roots;
    Complex* column;
    Complex* spectra;
    std::int64_t bytes;
  };

  struct Work {
    Complex* column;
    Complex* spectra;
    /// Down each column of a row of windows.
    double* sums;
    double* squares;
    float* scores;
    std::int64_t bytes;
  };

  struct Transforms {
    Fourier down;
    Fourier across;
  };

  static State state_of(const Strips& strips, std::byte* memory) {
    Arena arena(memory);
    const Size tile = largest_tile(strips.size, strips.whole);
    return {Plane(strips.whole, arena),
            Plane(strips.size, arena),
            arena.take<Facts>(1),
            arena.take<Fourier::Root>(tile.height + tile.width),
            arena.take<Complex>(tile.height),
            arena.take<Complex>(parts * entries_of(tile)),
            arena.used()};
  }

  static Work work_of(Size tile, std::byte* memory) {
    Arena arena(memory);
    return {arena.take<Complex>(tile.height),
            arena.take<Complex>(parts * entries_of(tile)),
            arena.take<double>(tile.width + 4 * double_lanes),
            arena.take<double>(tile.width + 4 * double_lanes),
            arena.take<float>(tile.width),
            arena.used()};
  }

  static Transforms transforms_of(const State& state) {
    const Size tile = state.facts->tile;
    return {{tile.height, state.roots}, {tile.width, state.roots + tile.height}};
  }

  /// `samples(y, x)` gives those of `double_lanes` columns.
  template <class Samples>
  static HWY_INLINE void transform_columns(const Fourier& down, Size tile, Complex* column, Complex* spectrum,
                                           const Samples& samples) {
    for (std::int64_t x = 0; x < tile.width; x += double_lanes) {
      for (std::int64_t y = 0; y < tile.height; ++y) set_entry(column + y, samples(y, x));
      down.forward(column);
      for (std::int64_t y = 0; y < tile.height; y += double_lanes)
        transpose(column + y, spectrum + y / double_lanes * pitch_of(tile) + x);
    }
  }

  /// Where `correlate` leaves the sums of products of `double_lanes` columns from `x` on.
  static std::int64_t place_of(Size tile, std::int64_t y, std::int64_t x) {
    return y / double_lanes * pitch_of(tile) + x + y % double_lanes;
  }

  static void correlate(const State& state, const Work& work, const Rect& first, const Rect& second) {
    const Size tile = state.facts->tile;
    const Transforms transforms = transforms_of(state);
    const Plane image = state.image;
    transform_columns(transforms.down, tile, work.column, work.spectra,
                      [=](std::int64_t y, std::int64_t x) PIXLANE_INLINE {
                        return Complex{image.at(first.y + y, first.x + x), image.at(second.y + y, second.x + x)};
                      });
    for (std::int64_t row = 0; row < entries_of(tile); row += pitch_of(tile)) {
      const Complex* const own = work.spectra + row;
      transforms.across.forward(work.spectra + row);
      for (std::int64_t part = parts - 1; part >= 0; --part) {
        const Complex* const pattern = state.spectra + part * entries_of(tile) + row;
        Complex* const product = work.spectra + part * entries_of(tile) + row;
        for (std::int64_t x = 0; x < tile.width; ++x)
          set_entry(product + x, times_conjugate(entry(own + x), entry(pattern + x)));
        transforms.across.inverse(product);
      }
    }
    const std::int64_t rows = std::max(first.height, second.height);
    for (std::int64_t part = 0; part < parts; ++part) {
      Complex* const spectrum = work.spectra + part * entries_of(tile);
      for (std::int64_t x = 0; x < std::max(first.width, second.width); x += double_lanes) {
        for (std::int64_t y = 0; y < tile.height; y += double_lanes)
          transpose(spectrum + place_of(tile, y, x), work.column + y);
        transforms.down.inverse(work.column);
        for (std::int64_t y = 0; y < rows; y += double_lanes) {
          Complex* const to = spectrum + place_of(tile, y, x);
          unrolled<double_lanes>([&](auto k) PIXLANE_INLINE { set_entry(to + k, entry(work.column + y + k)); });
        }
      }
    }
  }

  /// Moves the sums down the columns on to the windows of row `y`.
  static void slide(const State& state, const Work& work, const Rect& results, std::int64_t y) {
    const Size pattern = state.pattern.size;
    const Plane image = state.image;
    for (std::int64_t x = 0; x < results.width + pattern.width - 1; x += double_lanes) {
      F64 sum = load<double>(work.sums + x);
      F64 squares = load<double>(work.squares + x);
      const F64 entering = image.inside(results.y + y + pattern.height - 1, results.x + x);
      const F64 leaving = y > 0 ? image.inside(results.y + y - 1, results.x + x) : splat<double>(0);
      put(sum + (entering - leaving), work.sums + x);
      put(hn::MulAdd(entering - leaving, entering + leaving, squares), work.squares + x);
    }
  }

  static void score(const State& state, const Work& work, const Rect& results, F64 Complex::*half,
                    const plan::Surface& out) {
    const Facts facts = *state.facts;
    const Size pattern = state.pattern.size;
    std::fill_n(work.sums, facts.tile.width + 4 * double_lanes, 0);
    std::fill_n(work.squares, facts.tile.width + 4 * double_lanes, 0);
    for (std::int64_t y = 1 - pattern.height; y < results.height; ++y) {
      slide(state, work, results, y);
      if (y < 0) continue;
      F64 sum = splat<double>(0);
      F64 squares = splat<double>(0);
      for (std::int64_t x = 0; x < pattern.width; ++x) {
        sum += load<double>(work.sums + x);
        squares += load<double>(work.squares + x);
      }
      const Complex* const products = work.spectra + place_of(facts.tile, y, 0);
      for (std::int64_t x = 0; x < results.width; x += double_lanes) {
        F64 product = hn::Round(products[x].*half);
        if constexpr (parts == 2) product += hn::Round(products[entries_of(facts.tile) + x].*half) * splat<double>(256);
        const F64 count = splat<double>(pattern.pixels());
        const F64 both = (count * squares - sum * sum) * splat<double>(facts.spread);
        // Adding 0 turns the -0 that rounding may leave into the 0 of an exact sum.
        const F64 ratio = (count * (product + splat<double>(0)) - sum * splat<double>(facts.sum)) / hn::Sqrt(both);
        const F64 within = hn::Min(hn::Max(ratio, splat<double>(-1)), splat<double>(1));
        const hn::Rebind<float, hn::ScalableTag<double>> narrow;
        hn::StoreU(hn::DemoteTo(narrow, hn::IfThenElseZero(both > splat<double>(0), within)), narrow, work.scores + x);
        const auto moved = [&](const double* columns) PIXLANE_INLINE {
          F64 change = splat<double>(0);
          unrolled<double_lanes>([&](auto k) PIXLANE_INLINE {
            const F64 own = load<double>(columns + x + pattern.width + k) - load<double>(columns + x + k);
            change = k == 0 ? own : change + own;
          });
          return change;
        };
        sum += moved(work.sums);
        squares += moved(work.squares);
      }
      std::memcpy(out.row(results.y + y) + 4 * results.x, work.scores, static_cast<std::size_t>(4 * results.width));
    }
  }
};

KernelPtr make_match(const ops::MatchTemplate& /*stage*/, Inputs inputs) {
  if (inputs[0].type == u8) return std::make_unique<MatchTemplate<std::uint8_t>>();
  if (inputs[0].type == u16) return std::make_unique<MatchTemplate<std::uint16_t>>();
  return std::make_unique<MatchTemplate<std::int16_t>>();
}

}  // namespace

void add_match_template(KernelTable& table) { table.add(make_match); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// Moves pixels and samples about within a row, by shuffles of 16 or 64-byte windows whose stores overlap.
#pragma once

#include <bit>
#include <span>

#include "core/stream_copy.hpp"
#include "cpu/arena.hpp"
#include "cpu/kernels/sweep.hpp"
#include "cpu/pixels.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

inline constexpr std::int64_t block_bytes = 16;
using Pattern = std::array<std::uint8_t, block_bytes>;
using Block = hn::Vec128<std::uint8_t>;

HWY_INLINE Block load_block(const void* from) {
  return hn::LoadU(hn::Full128<std::uint8_t>(), static_cast<const std::uint8_t*>(from));
}

HWY_INLINE void put_block(Block v, void* to) {
  hn::StoreU(v, hn::Full128<std::uint8_t>(), static_cast<std::uint8_t*>(to));
}

/// The most bytes that one shuffle can choose from.
inline constexpr std::int64_t wide_bytes = HWY_TARGET == HWY_AVX3_DL ? vector_bytes : block_bytes;

template <std::int64_t Bytes>
HWY_INLINE void shuffle_window(const std::byte* from, const std::uint8_t* places, std::byte* to) {
#if HWY_TARGET == HWY_AVX3_DL
  if constexpr (Bytes == wide_bytes) {
    return put(U8{_mm512_maskz_permutexvar_epi8(~0ULL, load<std::uint8_t>(places).raw, load<std::uint8_t>(from).raw)},
               to);
  }
#endif
  put_block(hn::TableLookupBytes(load_block(from), load_block(places)), to);
}

/// Fills the blocks of a vector from places `step` bytes apart.
template <class D = hn::ScalableTag<std::uint8_t>>
HWY_INLINE hn::Vec<D> load_blocks(const std::byte* from, std::int64_t step) {
  if constexpr (hn::MaxLanes(D{}) == block_bytes) {
    return load_block(from);
  } else {
    using Half = hn::Half<D>;
    constexpr std::int64_t blocks = hn::MaxLanes(Half{}) / block_bytes;
    return hn::Combine(D{}, load_blocks<Half>(from + blocks * step, step), load_blocks<Half>(from, step));
  }
}

/// Stores them so, in rising order.
template <class V>
HWY_INLINE void put_blocks(V v, std::byte* to, std::int64_t step) {
  using D = hn::DFromV<V>;
  if constexpr (hn::MaxLanes(D{}) == block_bytes) {
    put_block(v, to);
  } else {
    const hn::Half<D> half;
    put_blocks(hn::LowerHalf(half, v), to, step);
    put_blocks(hn::UpperHalf(half, v), to + std::int64_t{hn::MaxLanes(half)} / block_bytes * step, step);
  }
}

/// The blocks of `a` before block `First`, and those of `b` from there on.
template <std::size_t First>
HWY_INLINE I32 with_blocks_from(I32 a, I32 b) {
#if HWY_TARGET == HWY_AVX2
  return I32{_mm256_blend_epi32(a.raw, b.raw, 0xF0)};
#else
  return hn::IfThenElse(hn::FirstN(tag<std::int32_t>, 4 * First), a, b);
#endif
}

/// Transposes 4x4 lanes within each block of 16 bytes.
HWY_INLINE std::array<I32, 4> transposed(I32 a, I32 b, I32 c, I32 d) {
  const auto zip = [](auto x, auto y) PIXLANE_INLINE {
    return std::array{as<std::uint64_t>(hn::InterleaveLower(x, y)),
                      as<std::uint64_t>(hn::InterleaveUpper(hn::DFromV<decltype(x)>(), x, y))};
  };
  const std::array upper = zip(a, b);
  const std::array lower = zip(c, d);
  const std::array left = zip(upper[0], lower[0]);
  const std::array right = zip(upper[1], lower[1]);
  return {as<std::int32_t>(left[0]), as<std::int32_t>(left[1]), as<std::int32_t>(right[0]), as<std::int32_t>(right[1])};
}

/// A vector with `place(i)` in byte `i` of each block.
template <class Place>
HWY_INLINE U8 block_pattern(const Place& place) {
  alignas(block_bytes) Pattern pattern{};
  // Unrolled, a pattern that is known beforehand becomes a constant.
#pragma GCC unroll 16
  for (int i = 0; i < block_bytes; ++i) pattern.data()[i] = static_cast<std::uint8_t>(place(i));
  return hn::LoadDup128(tag<std::uint8_t>, pattern.data());
}

HWY_INLINE void prefetch_run(const std::byte* from, std::int64_t bytes) {
  for (std::int64_t b = 0; b < bytes; b += line_bytes) prefetch(from + b);
  prefetch(from + bytes - 1);
}

inline void copy_row(std::byte* to, const std::byte* from, std::int64_t bytes, Store store) {
  if (store == Store::stream) return stream_copy(to, from, bytes);
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

/// Has `write(to)` make a row: in place, or in `line` if the row streams.
template <class Write>
HWY_INLINE void write_row(std::byte* out, std::int64_t bytes, Store store, std::byte* line, const Write& write) {
  write(store == Store::stream ? line : out);
  if (store == Store::stream) stream_copy(out, line, bytes);
}

/// Has `make(x, count, to)` make a row of `width` pixels in short pieces aside, and stores those. It may write a line
/// more. A piece goes out up to the end of a cache line, and the bytes beyond that wait for the next.
template <class Make>
HWY_INLINE void write_in_pieces(std::byte* to, std::int64_t width, std::int64_t pixel_bytes, Store store,
                                const Make& make) {
  // Shorter pieces keep loads and streaming stores in flight together; longer ones have fewer ragged ends.
  constexpr std::int64_t piece_bytes = 1536;
  std::array<std::byte, piece_bytes + 3 * line_bytes> piece;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::int64_t step = piece_bytes / pixel_bytes & -32;
  for (std::int64_t x = 0, waiting = 0; x < width; x += step) {
    const std::int64_t count = std::min(step, width - x);
    make(x, count, piece.data() + waiting);
    const std::int64_t made = waiting + count * pixel_bytes;
    waiting = x + count < width ? (line_bytes - bytes_to_line(to + made)) % line_bytes : 0;
    sweep<std::uint8_t, vector_bytes>({to, made - waiting, store == Store::stream ? store : Store::exact},
                                      [&](std::int64_t i, std::byte* at, bool stream)
                                          PIXLANE_INLINE { put(load<std::uint8_t>(piece.data() + i), at, stream); });
    to += made - waiting;
    if (waiting > 0) std::memcpy(piece.data(), piece.data() + made - waiting, line_bytes);
  }
}

/// Makes each pixel from the same bytes of its own input pixel. It touches nothing outside either row.
class RunShuffle {
 public:
  /// `places` has the input byte for each of an output pixel's. With `reverses`, the last pixel comes first.
  RunShuffle(std::int64_t input_bytes, std::span<const std::uint8_t> places, bool reverses)
      : in_(input_bytes), out_(std::ssize(places)), reverses_(reverses) {
    std::ranges::copy(places, places_.begin());
    aim(wide_);
    aim(narrow_);
  }

  /// It asks for the input `ahead` bytes on meanwhile.
  HWY_NOINLINE void run(const std::byte* from, std::int64_t width, std::byte* to,
                        std::int64_t ahead = prefetch_distance) const {
    std::int64_t x = 0;
    if (vector_bytes > wide_bytes && in_ == out_ && block_bytes % in_ == 0) x = run_vectors(from, width, to, ahead);
    if (width - x >= wide_.reach) x = run_windows(wide_, from, x, width, to, ahead);
    if constexpr (wide_bytes > block_bytes) x = run_windows(narrow_, from, x, width, to, ahead);
    for (to += x * out_; x < width; ++x, to += out_) {
      const std::byte* const pixel = from + (reverses_ ? width - 1 - x : x) * in_;
      for (std::int64_t i = 0; i < out_; ++i) to[i] = pixel[places_.data()[i]];
    }
  }

 private:
  template <std::int64_t Bytes>
  struct Window {
    /// The pixels in each shuffle, and those that its load or store touches.
    std::int64_t group = 0;
    std::int64_t reach = 0;
    std::array<std::uint8_t, Bytes> pattern{};
  };

  template <std::int64_t Bytes>
  void aim(Window<Bytes>& window) const {
    window.group = Bytes / std::max(in_, out_);
    window.reach = ceil_div(Bytes, std::min(in_, out_));
    for (std::int64_t i = 0; i < window.group * out_; ++i) {
      const std::int64_t start = reverses_ ? Bytes - (i / out_ + 1) * in_ : i / out_ * in_;
      window.pattern.data()[i] = static_cast<std::uint8_t>(start + places_.data()[i % out_]);
    }
  }

  /// For pixels that fill a block. Gives the first output pixel that is left.
  HWY_INLINE std::int64_t run_vectors(const std::byte* from, std::int64_t width, std::byte* to,
                                      std::int64_t ahead) const {
    const U8 pattern = hn::LoadDup128(tag<std::uint8_t>, narrow_.pattern.data());
    const std::int64_t step = reverses_ ? -block_bytes : block_bytes;
    const std::int64_t bytes = width * out_ & -line_bytes;
    if (reverses_) from += width * in_ - block_bytes;
    for (const std::byte* const end = to + bytes; to != end; to += line_bytes, from += 4 * step) {
      prefetch(from + ahead);
      prefetch_output(to);
      unrolled<line_bytes / vector_bytes>([&](auto v) PIXLANE_INLINE {
        put(hn::TableLookupBytes(load_blocks(from + std::int64_t{v} * vector_bytes / block_bytes * step, step),
                                 pattern),
            to + v * vector_bytes);
      });
    }
    return bytes >> std::countr_zero(static_cast<std::uint64_t>(out_));
  }

  /// The same from pixel `x` on, for any pixels.
  template <std::int64_t Bytes>
  HWY_INLINE std::int64_t run_windows(const Window<Bytes> window, const std::byte* from, std::int64_t x,
                                      std::int64_t width, std::byte* to, std::int64_t ahead) const {
    const std::int64_t in_step = (reverses_ ? -in_ : in_) * window.group;
    const std::int64_t out_step = out_ * window.group;
    std::int64_t at = reverses_ ? (width - x) * in_ - Bytes : x * in_;
    to += x * out_;
    const auto next = [&](auto /*place*/) PIXLANE_INLINE {
      shuffle_window<Bytes>(from + at, window.pattern.data(), to);
      x += window.group;
      at += in_step;
      to += out_step;
    };
    constexpr std::int64_t in_line = line_bytes / Bytes;
    while (x + (in_line - 1) * window.group + window.reach <= width) {
      prefetch(from + at + ahead);
      prefetch_output(to);
      unrolled<in_line>(next);
    }
    while (x + window.reach <= width) next(0);
    return x;
  }

  std::int64_t in_;
  std::int64_t out_;
  bool reverses_;
  Pattern places_{};
  Window<wide_bytes> wide_;
  Window<block_bytes> narrow_;
};

/// Copies the pixels at rising columns. It is a view of tables that last in scratch memory, and touches nothing outside
/// either row.
class Picker {
 public:
  Picker(Arena& arena, std::int64_t width, int pixel_bytes)
      : width_(width),
        pixel_(pixel_bytes),
        aim_(arena.take<Aim>(1)),
        columns_(arena.take<std::int64_t>(width)),
        windows_(arena.take<std::int64_t>(width)),
        patterns_(arena.take<std::uint8_t>(width * block_bytes)) {}

  template <class Column>
  void aim(std::int64_t input_width, const Column& column_of) const {
    for (std::int64_t x = 0; x < width_; ++x) columns_[x] = column_of(x);
    std::int64_t window = width_ * pixel_ >= least_wide_row ? wide_bytes : block_bytes;
    // There is room for a block of places for each pixel.
    if (group_for(window) * block_bytes < window) window = block_bytes;
    const std::int64_t group = group_for(window);
    const std::int64_t spare = width_ - ceil_div(window, pixel_);
    const std::int64_t last_window = input_width * pixel_ - window;
    *aim_ = {window, group, spare < 0 || last_window < 0 ? 0 : spare / group + 1};
    std::fill_n(patterns_, aim_->groups * window, 0);
    for (std::int64_t g = 0; g < aim_->groups; ++g) {
      const std::int64_t* columns = columns_ + g * group;
      windows_[g] = std::min(columns[0] * pixel_, last_window);
      std::uint8_t* place = patterns_ + g * window;
      for (std::int64_t k = 0; k < group; ++k) {
        for (int i = 0; i < pixel_; ++i) *place++ = static_cast<std::uint8_t>(columns[k] * pixel_ + i - windows_[g]);
      }
    }
  }

  HWY_NOINLINE void run(const std::byte* from, std::byte* to) const {
    if (aim_->window > block_bytes) return run_windows<wide_bytes>(from, to);
    run_windows<block_bytes>(from, to);
  }

 private:
  /// Wide windows leave more pixels at the end of a row to be picked one by one.
  static constexpr std::int64_t least_wide_row = 1024;

  struct Aim {
    std::int64_t window;
    std::int64_t group;
    std::int64_t groups;
  };

  /// The most pixels in a row that one window always holds.
  std::int64_t group_for(std::int64_t window) const {
    const std::int64_t window_pixels = window / pixel_;
    std::int64_t group = window_pixels;
    for (std::int64_t x = 0; x < width_; ++x) {
      while (x + group <= width_ && columns_[x + group - 1] - columns_[x] >= window_pixels) --group;
    }
    return group;
  }

  template <std::int64_t Bytes>
  HWY_INLINE void run_windows(const std::byte* from, std::byte* to) const {
    const Aim aim = *aim_;
    const std::int64_t step = aim.group * pixel_;
    const std::int64_t* const windows = windows_;
    const std::uint8_t* const patterns = patterns_;
#pragma GCC unroll 4
    for (std::int64_t g = 0; g < aim.groups; ++g, to += step) {
      shuffle_window<Bytes>(from + windows[g], patterns + g * Bytes, to);
    }
    pick_pixels(from, {columns_ + aim.groups * aim.group, columns_ + width_}, pixel_, to);
  }

  std::int64_t width_;
  int pixel_;
  Aim* aim_;
  std::int64_t* columns_;
  std::int64_t* windows_;
  std::uint8_t* patterns_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

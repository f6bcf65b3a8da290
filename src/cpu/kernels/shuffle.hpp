// Moves pixels and samples about within a row, by shuffles of 16-byte windows whose stores overlap.
#pragma once

#include <span>

#include "core/stream_copy.hpp"
#include "cpu/arena.hpp"
#include "cpu/kernels/sweep.hpp"
#include "cpu/pixels.hpp"

#define PIXLANE_UNROLL_4 _Pragma("GCC unroll 4")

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

/// A vector with `place(i)` in byte `i` of each block.
template <class Place>
HWY_INLINE U8 block_pattern(const Place& place) {
  alignas(block_bytes) Pattern pattern{};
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

/// Makes each pixel from the same bytes of its own input pixel. It touches nothing outside either row.
class RunShuffle {
 public:
  /// `places` has the input byte for each of an output pixel's. With `reverses`, the last pixel comes first.
  RunShuffle(std::int64_t input_bytes, std::span<const std::uint8_t> places, bool reverses)
      : in_(input_bytes), out_(std::ssize(places)), group_(block_bytes / std::max(in_, out_)), reverses_(reverses) {
    for (std::int64_t i = 0; i < group_ * out_; ++i) {
      const std::int64_t start = reverses ? block_bytes - (i / out_ + 1) * out_ : i / out_ * out_;
      pattern_.data()[start + i % out_] = static_cast<std::uint8_t>(i / out_ * in_ + places.data()[i % out_]);
    }
    std::ranges::copy(places, places_.begin());
  }

  HWY_NOINLINE void run(const std::byte* from, std::int64_t width, std::byte* to) const {
    const Block pattern = load_block(&pattern_);
    const std::int64_t spare = width - ceil_div(block_bytes, std::min(in_, out_));
    const std::int64_t groups = spare < 0 ? 0 : spare / group_ + 1;
    const std::int64_t in_step = in_ * group_;
    const std::int64_t out_step = (reverses_ ? -out_ : out_) * group_;
    std::int64_t at = reverses_ ? width * out_ - block_bytes : 0;
    PIXLANE_UNROLL_4
    for (std::int64_t i = 0; i < groups; ++i, from += in_step, at += out_step) {
      prefetch(from + prefetch_distance);
      put_block(hn::TableLookupBytes(load_block(from), pattern), to + at);
    }
    for (std::int64_t x = groups * group_; x < width; ++x, from += in_) {
      std::byte* const pixel = to + (reverses_ ? width - 1 - x : x) * out_;
      for (std::int64_t i = 0; i < out_; ++i) pixel[i] = from[places_.data()[i]];
    }
  }

 private:
  std::int64_t in_;
  std::int64_t out_;
  /// The pixels in each shuffle.
  std::int64_t group_;
  bool reverses_;
  Pattern pattern_{};
  Pattern places_{};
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
        patterns_(arena.take<Pattern>(width)) {}

  template <class Column>
  void aim(std::int64_t input_width, const Column& column_of) const {
    for (std::int64_t x = 0; x < width_; ++x) columns_[x] = column_of(x);
    const std::int64_t window_pixels = block_bytes / pixel_;
    std::int64_t group = window_pixels;
    for (std::int64_t x = 0; x < width_; ++x) {
      while (x + group <= width_ && columns_[x + group - 1] - columns_[x] >= window_pixels) --group;
    }
    const std::int64_t spare = width_ - ceil_div(block_bytes, pixel_);
    const std::int64_t last_window = input_width * pixel_ - block_bytes;
    *aim_ = {group, spare < 0 || last_window < 0 ? 0 : spare / group + 1};
    for (std::int64_t g = 0; g < aim_->groups; ++g) {
      const std::int64_t* columns = columns_ + g * group;
      windows_[g] = std::min(columns[0] * pixel_, last_window);
      patterns_[g] = {};
      std::uint8_t* place = patterns_[g].data();
      for (std::int64_t k = 0; k < group; ++k) {
        for (int i = 0; i < pixel_; ++i) *place++ = static_cast<std::uint8_t>(columns[k] * pixel_ + i - windows_[g]);
      }
    }
  }

  HWY_NOINLINE void run(const std::byte* from, std::byte* to) const {
    const auto [group, groups] = *aim_;
    const std::int64_t step = group * pixel_;
    const std::int64_t* const windows = windows_;
    const Pattern* const patterns = patterns_;
    PIXLANE_UNROLL_4
    for (std::int64_t g = 0; g < groups; ++g, to += step) {
      put_block(hn::TableLookupBytes(load_block(from + windows[g]), load_block(patterns + g)), to);
    }
    pick_pixels(from, {columns_ + groups * group, columns_ + width_}, pixel_, to);
  }

 private:
  struct Aim {
    std::int64_t group;
    std::int64_t groups;
  };

  std::int64_t width_;
  int pixel_;
  Aim* aim_;
  std::int64_t* columns_;
  std::int64_t* windows_;
  Pattern* patterns_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

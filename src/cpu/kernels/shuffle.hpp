// Moves pixels and samples about within a row, by shuffles of 16-byte windows whose stores overlap.
#pragma once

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
      const std::int64_t start = reverses ? block_bytes - (i / out_ + 1) * in_ : i / out_ * in_;
      pattern_.data()[i] = static_cast<std::uint8_t>(start + places.data()[i % out_]);
    }
    std::ranges::copy(places, places_.begin());
  }

  HWY_NOINLINE void run(const std::byte* from, std::int64_t width, std::byte* to) const {
    const Block pattern = load_block(&pattern_);
    const std::int64_t spare = width - ceil_div(block_bytes, std::min(in_, out_));
    const std::int64_t groups = spare < 0 ? 0 : spare / group_ + 1;
    const std::int64_t in_step = (reverses_ ? -in_ : in_) * group_;
    const std::int64_t out_step = out_ * group_;
    const std::int64_t ahead = reverses_ ? -prefetch_distance : prefetch_distance;
    std::int64_t at = reverses_ ? width * in_ - block_bytes : 0;
    _Pragma("GCC unroll 4") for (std::int64_t i = 0; i < groups; ++i, at += in_step, to += out_step) {
      prefetch(from + at + ahead);
      put_block(hn::TableLookupBytes(load_block(from + at), pattern), to);
    }
    for (std::int64_t x = groups * group_; x < width; ++x) {
      const std::byte* pixel = from + (reverses_ ? width - 1 - x : x) * in_;
      for (std::int64_t i = 0; i < out_; ++i) *to++ = pixel[places_.data()[i]];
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
    _Pragma("GCC unroll 4") for (std::int64_t g = 0; g < groups; ++g, to += step) {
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

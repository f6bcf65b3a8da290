// The linear blend of a warp on one channel of `u8`, with no load for each pixel. A *group* is eight pixels in a row of
// the result, and its *window* is 16 bytes from each of the few input rows that they lie in. Shuffles pick each pixel's
// neighbours from those. A lane is a pixel of 16 bits, so each block of a vector is a group.
#pragma once

#include "cpu/kernels/warp_positions.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE::warping {

/// The windows of one piece at a time. The sampler's image is the part `within` of the input.
class Windows {
 public:
  /// The pixels in a vector.
  static constexpr std::int64_t step = lanes<std::int16_t>;
  /// The most pixels in a piece of an affine map: as many groups as a word has bits.
  static constexpr std::int64_t widest = 512;

  /// For pixels that are each so far from the one before, in the input.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  Windows(const Sampler& sampler, const Rect& within, float across, float down) : image_(sampler.image()) {
    const float apart = std::abs(down) * (group - 1);
    const bool are_close = std::abs(across) * (group - 1) <= block_bytes - 2 && apart < most_rows - 2;
    if (!are_close || std::max(within.x + within.width, within.y + within.height) > ops::Sampling::reach) return;
    const std::int64_t rows = 3 + static_cast<std::int64_t>(apart);
    if (within.width < block_bytes || within.height < rows || std::abs(image_.stride) * within.height > 0x7FFFFFFF)
      return;
    rows_ = rows;
    // Rounding moves a position by up to half a 256th of a pixel, and by 2^-24 of itself.
    const float slack =
        1 / 128.0F + static_cast<float>(std::max(within.x + within.width, within.y + within.height)) * 0x1p-22F;
    is_tight_ =
        std::abs(across) * (group - 1) + slack > block_bytes - 2 || apart + slack > static_cast<float>(rows - 2);
    const auto axis = [](std::int64_t origin, std::int64_t length, std::int64_t side) {
      return Axis{static_cast<std::int32_t>(origin), static_cast<std::int32_t>(length - side),
                  static_cast<std::int32_t>(256 * (side - 1) - 1)};
    };
    axes_ = {axis(within.x, within.width, block_bytes), axis(within.y, within.height, rows)};
  }

  /// If not, it cannot be aimed.
  bool can_hold_groups() const { return rows_ > 0; }

  /// At the `columns` of row `y` of an affine map. Its positions rise or fall along the row, so a group's ends bound
  /// them.
  HWY_NOINLINE void aim(const projection::Backward& matrix, std::int64_t y, Range columns) {
    offset_step_ = 1;
    const std::int64_t count = columns.count();
    const F32 first = splat<float>(columns.begin);
    if (columns_of_.begin != columns.begin || columns_of_.end < columns.end) {
      columns_of_ = columns;
      const F32 evens = fused(columns_from(0), splat<float>(2), first);
      for (std::int64_t i = 0; i < round_up(count, group * float_lanes); i += float_lanes)
        put(evens + splat<float>((i & -step) + i / float_lanes % 2), columns_.data() + i);
    }
    const std::array slopes{256 * matrix.m[0], 256 * matrix.m[3]};
    const std::array starts{256 * start_of(matrix, 0, y), 256 * start_of(matrix, 1, y)};
    const auto fixed_at = [&](std::size_t axis, F32 x) PIXLANE_INLINE {
      return nearest(fused(splat<float>(slopes[axis]), x, splat<float>(starts[axis])));
    };
    // The ends of a group with the least position and with the greatest.
    const std::array least_ends{splat<float>(slopes[0] < 0 ? group - 1 : 0),
                                splat<float>(slopes[1] < 0 ? group - 1 : 0)};
    const std::array axes = axes_;
    const I32 stride = splat<std::int32_t>(image_.stride);
    const bool is_tight = is_tight_ || columns.end > 1 << 24;
    std::uint64_t outside = 0;
    F32 x = fused(columns_from(0), splat<float>(group), first);
    for (std::int64_t g = 0; g * group < count; g += float_lanes, x += splat<float>(group * float_lanes)) {
      I32 signs = splat<std::int32_t>(0);
      std::array<I32, 2> corners;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<2>([&](auto axis) PIXLANE_INLINE {
        const I32 least = fixed_at(axis, x + least_ends[axis]);
        const I32 corner = corners[axis] = hn::ShiftRight<8>(least) - splat<std::int32_t>(axes[axis].origin);
        signs |= corner | (splat<std::int32_t>(axes[axis].last_corner) - corner);
        if (HWY_LIKELY(!is_tight)) return;
        const I32 greatest = fixed_at(axis, x + (splat<float>(group - 1) - least_ends[axis]));
        signs |= splat<std::int32_t>(axes[axis].last_place) + (least & splat<std::int32_t>(-256)) - greatest;
      });
      put(corners[1] * stride + corners[0], offsets_.data() + g);
      outside |= std::uint64_t{bits_of<std::int32_t>(signs < splat<std::int32_t>(0))} << g;
    }
    // Arm would round NaN to 0.
    const bool is_number = !PIXLANE_NEON || !std::isnan(starts[0] + starts[1]);
    fitting_ = is_number && count >= group ? ~outside & ~std::uint64_t{0} >> (64 - count / group) : 0;
    if (fitting_ == 0) return;

    // Each picks the whole part of a group's least position, from its first lane or its last.
    const std::array wholes{as<std::uint8_t>(splat<std::int16_t>(slopes[0] < 0 ? 0x0F80 : 0x0180)),
                            as<std::uint8_t>(splat<std::int16_t>(slopes[1] < 0 ? 0x0F80 : 0x0180))};
#pragma GCC unroll 2
    for (std::int64_t i = 0; i < count; i += step) {
      const std::array x{held(load<float>(columns_.data() + i)), held(load<float>(columns_.data() + i + float_lanes))};
      unrolled<2>([&](auto axis) PIXLANE_INLINE {
        const I16 both = hn::OddEven(as<std::int16_t>(hn::ShiftLeft<16>(fixed_at(axis, x[1]))),
                                     as<std::int16_t>(fixed_at(axis, x[0])));
        put(both - as<std::int16_t>(hn::TableLookupBytesOr0(as<std::uint8_t>(both), wholes[axis])),
            places_[axis].data() + i);
      });
    }
  }

  /// At any positions of `count` pixels, from `work`.
  HWY_NOINLINE void aim(std::int64_t count, const Work& work) {
    offset_step_ = group / 2;
    const I32 stride = splat<std::int32_t>(image_.stride);
    unrolled<2>([&](auto axis) PIXLANE_INLINE {
      const I32 origin = splat<std::int32_t>(256 * axes_[axis].origin);
      const I32 last = splat<std::int32_t>(256 * axes_[axis].last_corner) + origin;
      for (std::int64_t i = 0; i + step <= count; i += step) {
        const auto half = [&](std::int64_t first) PIXLANE_INLINE {
          const F32 given = as<float>(load_blocks(raw(work.position[axis].data() + i + first), 2 * block_bytes));
          return nearest((PIXLANE_NEON ? hn::Max(given, splat<float>(-1)) : given) * splat<float>(256));
        };
        const I32 low = half(0);
        const I32 high = half(group / 2);
        const I32 nearer_end = hn::Min(hn::Broadcast<0>(low), hn::Broadcast<3>(high)) & splat<std::int32_t>(-256);
        const I32 corner = hn::Min(hn::Max(nearer_end, origin), last);
        std::int32_t* const offset = offsets_.data() + (i >> 1);
        const I32 whole = hn::ShiftRight<8>(corner - origin);
        put(axis == 0 ? whole : load<std::int32_t>(offset) + whole * stride, offset);
        put(hn::ReorderDemote2To(tag<std::int16_t>, low - corner, high - corner), places_[axis].data() + i);
      }
    });
    std::uint64_t bits = 0;
    for (std::int64_t v = count / step - 1; v >= 0; --v) {
      const auto excess = [&](std::size_t axis) PIXLANE_INLINE {
        return hn::SaturatedSub(load<std::uint16_t>(places_[axis].data() + v * step),
                                splat<std::uint16_t>(axes_[axis].last_place));
      };
      const bool fits = hn::AllTrue(tag<std::uint16_t>, (excess(0) | excess(1)) == splat<std::uint16_t>(0));
      bits = bits << groups | (fits ? (1U << groups) - 1 : 0);
    }
    fitting_ = bits;
  }

  /// The whole vectors from pixel `first` on that lie in their windows.
  Range fitting_from(std::int64_t first) const {
    return {first, first + (std::countr_one(fitting_ >> first / group) * group & -step)};
  }
  /// Where the next such start; else at least `end`.
  std::int64_t next_after(std::int64_t first, std::int64_t end) const {
    while (first < end && fitting_from(first).count() == 0) first += step;
    return first;
  }

  /// Makes those `pixels` of the piece that starts at `to`. Two short loops overlap more of their steps than a long
  /// one.
  HWY_NOINLINE void blend(Range pixels, std::byte* to) const {
    alignas(line_bytes) std::array<std::array<std::int16_t, widest>, 2> pairs;  // NOLINT(*-pro-type-member-init)
    const U8 high_twice = block_pattern([](int i) { return i | 1; });
    const plan::Surface image = image_;
    const std::int64_t rows = rows_;
    const std::int64_t offset_step = offset_step_;
    for (std::int64_t i = pixels.begin, g = i / group * offset_step; i < pixels.end; i += step) {
      std::array<const std::byte*, groups> from{};
      unrolled<groups>([&](auto k) PIXLANE_INLINE {
        from[k] = image.data + offsets_.data()[g];
        g += offset_step;
      });
      const auto whole_part = [&](std::size_t axis) PIXLANE_INLINE {
        return hn::TableLookupBytes(load<std::uint8_t>(places_[axis].data() + i), high_twice);
      };
      const U8 table = whole_part(0) + as<std::uint8_t>(splat<std::int16_t>(0x100));
      std::int64_t offset = 0;
      // Each pixel's left and right neighbour in the next row of its window.
      const auto next_pairs = [&]() PIXLANE_INLINE {
        return as<std::int8_t>(
            hn::TableLookupBytes(blocks_at(from.data(), std::exchange(offset, offset + image.stride)), table));
      };
      auto above = next_pairs();
      auto below = next_pairs();
      auto newest = below;
      auto rows_left = as<std::int8_t>(whole_part(1));
      const auto go_down = [&]() PIXLANE_INLINE {
        const auto is_lower = rows_left > splat<std::int8_t>(0);
        above = hn::IfThenElse(is_lower, newest, above);
        newest = next_pairs();
        below = hn::IfThenElse(is_lower, newest, below);
      };
      go_down();
      for (std::int64_t row = 3; row < rows; ++row) {
        rows_left -= splat<std::int8_t>(1);
        go_down();
      }
      put(above, pairs[0].data() + i);
      put(below, pairs[1].data() + i);
    }

    const U8 low_twice = block_pattern([](int i) { return i & -2; });
    const I16 low_byte = splat<std::int16_t>(255);
    // Two vectors go through each step together. The second repeats the first if their count is odd.
    for (std::int64_t next = pixels.begin; next < pixels.end; next += 2 * step) {
      const std::array at{next, std::min(next + step, pixels.end - step)};
      std::array<std::array<I16, 2>, 2> along;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<2>([&](auto v) PIXLANE_INLINE {
        // A weight of 256 does not fit a byte, so the left sample has 255 less the right one's, and is added once more.
        const U8 across =
            hn::TableLookupBytes(load<std::uint8_t>(places_[0].data() + at[v]), low_twice) ^ as<std::uint8_t>(low_byte);
        unrolled<2>([&](auto row) PIXLANE_INLINE {
          const I16 pair = held(load<std::int16_t>(pairs[row].data() + at[v]));
          along[v][row] =
              held(dot_bytes(across, as<std::int32_t>(pair ^ splat<std::int16_t>(0x8080))) + (pair & low_byte));
        });
      });
      const auto interleaved = [](I16 a, I16 b) PIXLANE_INLINE {
        return std::array{hn::InterleaveLower(a, b), hn::InterleaveUpper(tag<std::int16_t>, a, b)};
      };
      std::array<I32, 4> products;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<2>([&](auto v) PIXLANE_INLINE {
        const I16 lower = load<std::int16_t>(places_[1].data() + at[v]) & low_byte;
        const std::array sums = interleaved(along[v][0], along[v][1]);
        const std::array down = interleaved(splat<std::int16_t>(256) - lower, lower);
        unrolled<2>([&](auto k)
                        PIXLANE_INLINE { products[2 * v + k] = held(dot_words(sums[k], as<std::int32_t>(down[k]))); });
      });
      const auto words = [&](std::size_t v) PIXLANE_INLINE {
        return hn::ReorderDemote2To(tag<std::int16_t>, hn::ShiftRight<16>(products[2 * v]),
                                    hn::ShiftRight<16>(products[2 * v + 1]));
      };
      // Each sum lacks 255 x 128 x 256 and the half that rounds it, which makes 128 levels.
      const U8 bytes = join_halves(narrow_blocks_signed({words(0), words(1)})) ^ splat<std::uint8_t>(0x80);
      const hn::Half<hn::ScalableTag<std::uint8_t>> half;
      at[1] > next ? put(bytes, to + next)
                   : hn::StoreU(hn::LowerHalf(half, bytes), half, reinterpret_cast<std::uint8_t*>(to + next));
    }
  }

 private:
  static constexpr std::int64_t group = block_bytes / 2;
  static constexpr std::int64_t groups = step / group;
  /// Any turn at the image's own scale fits. With more, a load for each pixel is as quick.
  static constexpr std::int64_t most_rows = 10;

  struct Axis {
    std::int32_t origin;
    /// The last pixel at which a window can start, and the last place in one.
    std::int32_t last_corner;
    std::int32_t last_place;
  };

  /// A block from `offset` past each of those addresses.
  template <class D = hn::ScalableTag<std::uint8_t>>
  static HWY_INLINE hn::Vec<D> blocks_at(const std::byte* const* from, std::int64_t offset) {
    if constexpr (hn::MaxLanes(D{}) == block_bytes) {
      return load_block(*from + offset);
    } else {
      using Half = hn::Half<D>;
      return hn::Combine(D{}, blocks_at<Half>(from + hn::MaxLanes(Half{}) / block_bytes, offset),
                         blocks_at<Half>(from, offset));
    }
  }

  /// The byte at which each group's window starts, in every `offset_step_`th entry.
  alignas(line_bytes) std::array<std::int32_t, std::max(piece / 2, widest / group)> offsets_;
  /// For each axis, each pixel's place in its window, in 256ths of a pixel.
  std::array<std::array<std::int16_t, widest>, 2> places_;
  /// The columns of a piece of an affine map: for each `step` pixels the even ones, and then the odd ones.
  std::array<float, widest> columns_;
  Range columns_of_;
  std::int64_t offset_step_ = 1;
  plan::Surface image_;
  std::int64_t rows_ = 0;
  /// Whether rounding may spread a group of an affine map beyond its window.
  bool is_tight_ = true;
  std::array<Axis, 2> axes_{};
  /// A bit for each group whose pixels all lie in its window.
  std::uint64_t fitting_ = 0;
};

}  // namespace pixlane::simd::HWY_NAMESPACE::warping
HWY_AFTER_NAMESPACE();

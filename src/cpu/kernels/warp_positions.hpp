// Where the pixels of a piece of a warp's row come from: from a matrix or a map to indices and weights.
#pragma once

#include <bit>

#include "cpu/kernels/cubic.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/sampler.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE::warping {

/// The pixels in a piece. More spread the cost of the calls; fewer keep a turned image's lines in the L1 cache.
inline constexpr std::int64_t piece = 128;
static_assert(piece <= most_cubic_pixels);

template <class T, std::int64_t Count>
using Buffer = std::array<T, Count + 2 * line_bytes>;

struct alignas(line_bytes) Work {
  /// Positions, and then their weights: in 256ths for `u8`, else floats.
  std::array<Buffer<float, piece>, 2> position;
  std::array<Buffer<std::int32_t, piece>, 2> index;
  std::array<Buffer<std::byte, 16 * piece>, 4> fetched;
  std::array<Buffer<float, 4 * piece>, 6> samples;
};

/// Highway's `Iota` would fill an array lane by lane in each call, and then wait for those stores.
HWY_INLINE F32 columns_from(std::int64_t first) {
  static constexpr std::array<float, 16> counting{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<float>(counting.data()) + splat<float>(first);
}

inline void find_positions(const projection::Backward& matrix, std::int64_t y, std::int64_t first, std::int64_t count,
                           Work& work) {
  const auto& m = matrix.m;
  const auto start = [&](std::size_t row) {
    return fused(splat<float>(m[3 * row + 1]), splat<float>(y), splat<float>(m[3 * row + 2]));
  };
  const std::array starts{start(0), start(1), start(2)};
  const std::array steps{splat<float>(m[0]), splat<float>(m[3]), splat<float>(m[6])};
  const bool is_affine = ops::is_affine(matrix);
  F32 x = columns_from(first);
  for (std::int64_t i = 0; i < count; i += float_lanes, x += splat<float>(float_lanes)) {
    const F32 scale = is_affine ? splat<float>(1) : splat<float>(1) / fused(steps[2], x, starts[2]);
    put(fused(steps[0], x, starts[0]) * scale, work.position[0].data() + i);
    put(fused(steps[1], x, starts[1]) * scale, work.position[1].data() + i);
  }
}

HWY_INLINE std::array<F32, 2> zipped(std::array<F32, 2> v) {
  return {hn::InterleaveLower(v[0], v[1]), hn::InterleaveUpper(tag<float>, v[0], v[1])};
}

/// The even floats of each block of both vectors, and the odd ones.
HWY_INLINE std::array<F32, 2> unzipped(std::array<F32, 2> v) {
#if HWY_TARGET == HWY_AVX2
  return {F32{_mm256_shuffle_ps(v[0].raw, v[1].raw, 0x88)}, F32{_mm256_shuffle_ps(v[0].raw, v[1].raw, 0xDD)}};
#else
  return zipped(zipped(v));
#endif
}

/// The first and the second float of a vector's worth of pairs.
HWY_INLINE std::array<F32, 2> sides_at(const std::byte* from) {
  // AVX2 is slow to move lanes between its blocks, so there the loads do it.
  if constexpr (vector_bytes == 32) {
    const auto blocks = [&](std::int64_t first)
                            PIXLANE_INLINE { return as<float>(load_blocks(from + first, vector_bytes)); };
    return unzipped({blocks(0), blocks(block_bytes)});
  }
  const F32 low = load<float>(from);
  const F32 high = load<float>(from + vector_bytes);
  return {hn::ConcatEven(tag<float>, high, low), hn::ConcatOdd(tag<float>, high, low)};
}

/// Those pairs whole. The first vector has the first two of each block's four, and the second the other two.
HWY_INLINE std::array<U8, 2> pairs_at(const std::byte* from) {
  if constexpr (vector_bytes <= 32) return {load_blocks(from, 32), load_blocks(from + block_bytes, 32)};
  const std::array pairs = zipped(sides_at(from));
  return {as<std::uint8_t>(pairs[0]), as<std::uint8_t>(pairs[1])};
}

inline void read_positions(const std::byte* map, std::int64_t count, Work& work) {
  const auto* pairs = reinterpret_cast<const float*>(map);
  if (count % float_lanes != 0) {
    pairs = static_cast<float*>(std::memcpy(work.samples[0].data(), map, static_cast<std::size_t>(8 * count)));
  }
  for (std::int64_t i = 0; i < count; i += float_lanes) {
    for (std::int64_t b = 0; b < 8 * float_lanes; b += line_bytes) prefetch(map + 8 * i + b + prefetch_distance);
    const std::array both = sides_at(raw(pairs + 2 * i));
    put(both[0], work.position[0].data() + i);
    put(both[1], work.position[1].data() + i);
  }
}

enum class Split : std::uint8_t { nearest, in_256ths, in_floats };

/// As a number.
inline std::size_t way_to_split(const ops::Sampling& stage) {
  if (stage.method == Interpolation::nearest) return std::size_t{0};
  return stage.output.type == u8 && stage.method == Interpolation::linear ? 1 : 2;
}

/// Splits one coordinate into indices, which count from `origin`, and weights. True if all indices are from 0 to
/// `last`.
template <Split How>
bool split(float* positions, std::int32_t* indices, std::int64_t count, std::int64_t origin, std::int64_t last) {
  const F32 reach = splat<float>(ops::Sampling::reach);
  const I32 limit = splat<std::int32_t>(last);
  I32 signs = splat<std::int32_t>(0);
  for (std::int64_t i = 0; i < count; i += float_lanes) {
    const F32 given = load<float>(positions + i);
    const F32 position = hn::IfThenElse(given >= hn::Neg(reach), hn::Min(given, reach), hn::Neg(reach));
    I32 index = nearest(How == Split::in_floats ? hn::Floor(position)
                                                : position * splat<float>(How == Split::in_256ths ? 256 : 1));
    if constexpr (How == Split::in_floats) put(position - hn::Floor(position), positions + i);
    if constexpr (How == Split::in_256ths) {
      put(index & splat<std::int32_t>(255), positions + i);
      index = hn::ShiftRight<8>(index);
    }
    index -= splat<std::int32_t>(origin);
    put(index, indices + i);
    signs |= index | (limit - index);
  }
  return hn::AllFalse(tag<std::int32_t>, signs < splat<std::int32_t>(0));
}

/// Where the positions of a piece lie. Those that are `outside` are so far from the image that no method reaches it.
enum class Lie : std::uint8_t { inner, mixed, outside };

/// Where row `y` of an affine map starts on one axis.
inline float start_of(const projection::Backward& matrix, std::size_t axis, std::int64_t y) {
  return std::fma(matrix.m[3 * axis + 1], static_cast<float>(y), matrix.m[3 * axis + 2]);
}

/// For an affine matrix. Its positions rise or fall along a row, so the first and the last bound them.
inline Lie lie_of(const projection::Backward& matrix, std::int64_t y, Range columns, const Rect& window) {
  bool is_inner = true;
  for (std::size_t axis = 0;
       const Range range : {Range{window.x, window.x + window.width}, Range{window.y, window.y + window.height}}) {
    const auto at = [&](std::int64_t x) {
      return std::fma(matrix.m[3 * axis], static_cast<float>(x), start_of(matrix, axis, y));
    };
    const std::array ends{at(columns.begin), at(columns.end - 1)};
    const auto are_within = [&](float least, float most) {
      return ends[0] >= least && ends[0] <= most && ends[1] >= least && ends[1] <= most;
    };
    constexpr float far = ops::Sampling::reach;
    if (are_within(-far, static_cast<float>(range.begin - 4)) || are_within(static_cast<float>(range.end + 2), far))
      return Lie::outside;
    // The last 256th of a pixel may round up to the next.
    is_inner &= are_within(static_cast<float>(range.begin),
                           static_cast<float>(range.end - 1 - (axis++ == 0 ? Sampler::margin : 1)));
  }
  return is_inner ? Lie::inner : Lie::mixed;
}

/// `find_positions` and both `split`s in one, for an affine matrix and inner positions.
template <Split How>
void split_inner(const projection::Backward& matrix, std::int64_t y, Range columns, const Rect& window, Work& work) {
  const std::array steps{splat<float>(matrix.m[0]), splat<float>(matrix.m[3])};
  const std::array firsts{splat<float>(start_of(matrix, 0, y)), splat<float>(start_of(matrix, 1, y))};
  const std::array offsets{splat<std::int32_t>(window.x), splat<std::int32_t>(window.y)};
  F32 x = columns_from(columns.begin);
  for (std::int64_t i = 0, count = columns.count(); i < count; i += float_lanes, x += splat<float>(float_lanes)) {
    unrolled<2>([&](auto axis) PIXLANE_INLINE {
      const F32 position = fused(steps[axis], x, firsts[axis]);
      if constexpr (How == Split::in_floats) {
        const I32 index = nearest(hn::Floor(position));
        put(position - hn::Floor(position), work.position[axis].data() + i);
        put(index - offsets[axis], work.index[axis].data() + i);
      } else if constexpr (How == Split::nearest) {
        put(nearest(position) - offsets[axis], work.index[axis].data() + i);
      } else {
        const I32 fixed = nearest(position * splat<float>(256));
        put(fixed & splat<std::int32_t>(255), work.position[axis].data() + i);
        put(hn::ShiftRight<8>(fixed) - offsets[axis], work.index[axis].data() + i);
      }
    });
  }
}

/// Whether pixels outside the image are the border's constant. A blend of equal floats may round to another.
inline bool has_blank_outside(const ops::Sampling& stage) {
  return stage.border == Border::constant &&
         (stage.output.type != f32 || std::bit_cast<std::uint64_t>(stage.value) == 0);
}

inline bool are_outside(const Positions& at, Size size) {
  const auto beyond = [](const std::int32_t* indices, std::int64_t length) PIXLANE_INLINE {
    const I32 index = load<std::int32_t>(indices);
    return (index + splat<std::int32_t>(2)) | (splat<std::int32_t>(length) - index);
  };
  for (std::int64_t i = 0; i < at.count; i += float_lanes) {
    const I32 signs = beyond(at.x + i, size.width) | beyond(at.y + i, size.height);
    if (!hn::AllTrue(tag<std::int32_t>, signs < splat<std::int32_t>(0))) return false;
  }
  return true;
}

/// Turns the positions in `work` into indices in the `window`, and weights.
inline Lie split_both(const ops::Sampling& stage, std::int64_t count, const Rect& window, Work& work) {
  constexpr std::array splits{split<Split::nearest>, split<Split::in_256ths>, split<Split::in_floats>};
  const auto split_axis = splits[way_to_split(stage)];
  const bool inner_x =
      split_axis(work.position[0].data(), work.index[0].data(), count, window.x, window.width - 1 - Sampler::margin);
  const bool inner_y = split_axis(work.position[1].data(), work.index[1].data(), count, window.y, window.height - 2);
  if (inner_x && inner_y) return Lie::inner;
  const Positions at{work.index[0].data(), work.index[1].data(), count, false};
  return has_blank_outside(stage) && are_outside(at, {window.height, window.width}) ? Lie::outside : Lie::mixed;
}

/// The same for the positions that an affine `matrix` gives to the `columns` of row `y`. `is_inner` says that they are
/// known to be.
inline Lie project(const ops::Sampling& stage, const projection::Backward& matrix, std::int64_t y, Range columns,
                   const Rect& window, bool is_inner, Work& work) {
  const Lie lie = is_inner ? Lie::inner : lie_of(matrix, y, columns, window);
  if (lie == Lie::outside && has_blank_outside(stage)) return lie;
  if (lie == Lie::inner) {
    constexpr std::array splits{split_inner<Split::nearest>, split_inner<Split::in_256ths>,
                                split_inner<Split::in_floats>};
    splits[way_to_split(stage)](matrix, y, columns, window, work);
    return lie;
  }
  find_positions(matrix, y, columns.begin, columns.count(), work);
  return split_both(stage, columns.count(), window, work);
}

}  // namespace pixlane::simd::HWY_NAMESPACE::warping
HWY_AFTER_NAMESPACE();

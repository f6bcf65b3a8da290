// The sources for the linear and nearest resize and for regions, as ops/resize.hpp and ops/regions.hpp define them.
#pragma once

#include "fitted.cuh"

namespace pixlane::kernels {

/// The second position is the first again where it has no weight, since its row may not be there.
template <class Sample>
__forceinline__ Tap<Sample> linear_tap(f64 centre, f64 step, int length) {
  const f64 source = step * centre - 0.5;
  if constexpr (same<Sample, u8>) {
    // The sum's low bits are the rounded product, and an addition is several times as quick as a conversion.
    const i64 fixed = __double_as_longlong(multiply_add(256.0, source, 0x1.8p52));
    const auto index = static_cast<int>(fixed >> 8);
    const u32 weight = inside(index, length - 1) ? static_cast<u32>(fixed) & 255 : 0;
    const int first = min(max(index, 0), length - 1);
    return {first, first + (weight != 0 ? 1 : 0), weight};
  } else {
    const int index = static_cast<int>(source);
    if (source < 0 || index >= length - 1) return {min(index, length - 1), min(index, length - 1), 0};
    return {index, index + 1, static_cast<f32>(source - index)};
  }
}

/// `P` pixels of a crop's resized image. Only with `Overhangs` may the crop reach outside its frame.
template <int Channels, int P, Access How, bool Overhangs, class Source>
__forceinline__ auto resized_pixels(const Source& source, const Context& context, const Crop& crop, int y, int x) {
  using Sample = typename Source::Sample;
  const auto in_frame = [](const Tap<Sample>& tap, int corner, int length) -> Tap<Sample> {
    if constexpr (!Overhangs) return tap;
    return {min(max(corner + tap.first, 0), length - 1), min(max(corner + tap.second, 0), length - 1), tap.weight};
  };
  const auto down = in_frame(linear_tap<Sample>(y + 0.5, crop.steps.down, crop.size.height), crop.y, crop.frame.height);
  const f64 centre = x + 0.5;
  Tap<Sample> across[P];
#pragma unroll
  for (int k = 0; k < P; ++k) {
    across[k] = in_frame(linear_tap<Sample>(centre + k, crop.steps.across, crop.size.width), crop.x, crop.frame.width);
  }
  return join_pixels<Sample, Channels, P>(
      [&](int k) { return blend_inside<Channels, How, false>(source, context, down, across[k]); });
}

template <int Channels, bool Nearest, class Source>
struct Resize {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Extent from;
  Steps steps;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(const Context& context, int y, int x) const {
    if constexpr (Nearest) {
      const auto row = static_cast<int>((y + 0.5) * steps.down);
      const f64 centre = x + 0.5;
      return join_pixels<Sample, Channels, P>([&](int k) {
        return fetch_pixel<Channels, How>(source, context, row, static_cast<int>((centre + k) * steps.across));
      });
    } else {
      return resized_pixels<Channels, P, How, false>(source, context, {0, 0, from, from, steps, 0}, y, x);
    }
  }
};

/// A block works on one patch. A nest of sources holds at most one of these, since the context holds one crop.
template <int Channels, bool Corners, int Rule, class Source>
struct Regions {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Extent size;
  BoxParts boxes;
  Source source;

  __forceinline__ void prepare(Context& context) const {
    source.prepare(context);
    context.crop = found_once<Crop>([&] {
      Crop crop = read_crop<Corners>(boxes);
      const Placement scaled = placement_in<Rule>(crop, size);
      crop.steps = {1 / (static_cast<f64>(scaled.height) / crop.size.height),
                    1 / (static_cast<f64>(scaled.width) / crop.size.width)};
      return crop;
    });
    context.placement = placement_in<Rule>(context.crop, size);
    context.part = context.crop.part;
  }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(const Context& context, int y, int x) const {
    if (context.crop.size.width == 0) return {};
    return resized_pixels<Channels, P, How, true>(source, context, context.crop, y, x);
  }
};

}  // namespace pixlane::kernels

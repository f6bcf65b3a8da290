// The sources for the linear and nearest resize and for regions, as ops/resize.hpp and ops/regions.hpp define them.
#pragma once

#include "fitted.cuh"

namespace pixlane::kernels {

/// The second position is the first again where it has no weight, since its row may not be there.
template <class Sample>
__forceinline__ Tap<Sample> linear_tap(f64 centre, f64 step, int length) {
  if constexpr (same<Sample, u8>) {
    // The sum's low bits are the rounded position, and an addition is several times as quick as a conversion. Taking
    // off the half is exact wherever the position is not negative.
    const i64 fixed = __double_as_longlong(multiply_add(256.0, step * centre, 0x1.8p52 - 128));
    const auto index = static_cast<int>(fixed >> 8);
    const u32 weight = inside(index, length - 1) ? static_cast<u32>(fixed) & 255 : 0;
    const int first = min(max(index, 0), length - 1);
    return {first, first + (weight != 0 ? 1 : 0), weight};
  } else {
    const f64 source = step * centre - 0.5;
    const int index = static_cast<int>(source);
    if (source < 0 || index >= length - 1) return {min(index, length - 1), min(index, length - 1), 0};
    return {index, index + 1, static_cast<f32>(source - index)};
  }
}

/// Whether two neighbouring pixels are read as the words around them, which reach from 2 pixels before the first to 4
/// after it.
template <int Channels, class Source>
constexpr bool resizes_pairs = reads_pairs<Channels, Source>&& is_in_memory<Source>;

template <bool Pairs, class Source>
__forceinline__ void prepare_resized(const Source& source, Context& context) {
  const u32 of_others = context.misalignment;
  source.prepare(context);
  if constexpr (Pairs) {
    // They gain nothing by alignment, and one version of the code compiles sooner.
    context.misalignment = of_others;
    context.shares_rows = true;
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
  if constexpr (resizes_pairs<Channels, Source> && How != Access::scalar) {
    if (Overhangs ? crop.has_room : context.is_within_margin)
      return join_pixels<Sample, Channels, P>(
          [&](int k) { return blend_inside<Channels, How, true>(source, context, down, across[k]); });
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
  /// The results at either end of a row for which the words around two pixels may reach beyond it.
  i64 margin;
  Source source;

  __forceinline__ void prepare(Context& context) const {
    constexpr bool pairs = !Nearest && resizes_pairs<Channels, Source>;
    prepare_resized<pairs>(source, context);
    if (pairs) context.margin = static_cast<int>(margin);
  }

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
    prepare_resized<resizes_pairs<Channels, Source>>(source, context);
    context.crop = found_once<Crop>([&] {
      Crop crop = read_crop<Corners>(boxes);
      const Placement scaled = placement_in<Rule>(crop, size);
      crop.steps = {1 / (static_cast<f64>(scaled.height) / crop.size.height),
                    1 / (static_cast<f64>(scaled.width) / crop.size.width)};
      crop.has_room = boxes.part[own_part(crop.part)].is_whole != 0 && crop.x >= 2 &&
                      crop.x + crop.size.width + 3 <= crop.frame.width;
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

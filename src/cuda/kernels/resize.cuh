// The sources for resize and regions, as ops::Tap defines them. The sum for a `u8` sample is below 2^24.
#pragma once

#include "sources.cuh"

namespace pixlane::kernels {

/// The two source positions that an output position lies between. They are the same where it is clamped.
struct Tap {
  int first;
  int second;
  f64 fraction;
};

__forceinline__ Tap linear_tap(int position, f64 step, int length) {
  const f64 source = step * (position + 0.5) - 0.5;
  if (source < 0) return {0, 0, 0};
  const int index = static_cast<int>(source);
  if (index >= length - 1) return {length - 1, length - 1, 0};
  return {index, index + 1, source - index};
}

template <int Channels, class Source>
__forceinline__ typename Source::Sample blend(const Source& source, const Context& context, const Tap& down,
                                              const Tap& across, int channel) {
  using Sample = typename Source::Sample;
  const auto at = [&](int y, int x) {
    return source.template load<1, Access::scalar>(context, y, x * Channels + channel)[0];
  };
  const Sample top_left = at(down.first, across.first);
  const Sample top_right = at(down.first, across.second);
  const Sample bottom_left = at(down.second, across.first);
  const Sample bottom_right = at(down.second, across.second);
  if constexpr (same<Sample, u8>) {
    const auto mix = [](i32 a, i32 b, i32 weight) { return (256 - weight) * a + weight * b; };
    const auto wy = static_cast<i32>(__double2ll_rn(256 * down.fraction));
    const auto wx = static_cast<i32>(__double2ll_rn(256 * across.fraction));
    return static_cast<u8>((mix(mix(top_left, bottom_left, wy), mix(top_right, bottom_right, wy), wx) + 32768) >> 16);
  } else {
    const auto mix = [](f32 a, f32 b, f32 weight) {
      return weight == 0 ? a : multiply_add(weight, b, (1 - weight) * a);
    };
    const auto wy = static_cast<f32>(down.fraction);
    const auto wx = static_cast<f32>(across.fraction);
    return saturate<Sample>(mix(mix(top_left, bottom_left, wy), mix(top_right, bottom_right, wy), wx));
  }
}

template <int Channels, class Source>
struct Resize {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Extent from;
  Steps steps;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const Tap down = linear_tap(y, steps.down, from.height);
    return make_pack<Sample, N>([&](int k) {
      const u32 index = i + k;
      const Tap across = linear_tap(static_cast<int>(index / Channels), steps.across, from.width);
      return blend<Channels>(source, context, down, across, static_cast<int>(index % Channels));
    });
  }
};

/// A block works on one patch. A nest of sources holds at most one of these, since the context holds one crop.
template <int Channels, bool Corners, class Source>
struct Regions {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Extent size;
  BoxParts boxes;
  Source source;

  /// One thread reads the box, which may have to cross the link.
  __forceinline__ void prepare(Context& context) const {
    __shared__ Crop crop;
    if (threadIdx.x == 0) crop = read_crop();
    __syncthreads();
    context.crop = crop;
    context.part = crop.part;
    __syncthreads();
  }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const Crop& crop = context.crop;
    if (crop.size.width == 0) return {};
    const auto in_frame = [](const Tap& tap, int corner, int length) {
      return Tap{min(max(corner + tap.first, 0), length - 1), min(max(corner + tap.second, 0), length - 1),
                 tap.fraction};
    };
    const Tap down = in_frame(linear_tap(y, crop.steps.down, crop.size.height), crop.y, crop.frame.height);
    return make_pack<Sample, N>([&](int k) {
      const u32 index = i + k;
      const Tap across = linear_tap(static_cast<int>(index / Channels), crop.steps.across, crop.size.width);
      return blend<Channels>(source, context, down, in_frame(across, crop.x, crop.frame.width),
                             static_cast<int>(index % Channels));
    });
  }

 private:
  /// As ops::Regions::rect_of.
  __forceinline__ Crop read_crop() const {
    constexpr f64 max_corner = 1 << 29;
    const int instance = static_cast<int>(blockIdx.y);
    int index = 0;
    while (instance >= boxes.end[index]) ++index;
    const auto& part = boxes.part[index];
    const u8* address = part.boxes + (instance - (index > 0 ? boxes.end[index - 1] : 0)) * part.stride;
    const Pack<f32, 4> box = reinterpret_cast<u64>(address) % 16 == 0 ? load_pack<f32, 4, Access::aligned>(address)
                                                                      : load_pack<f32, 4, Access::scalar>(address);
    bool valid = true;
    int corners[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const f64 corner = Corners || k < 2 ? f64{box[k]} : f64{box[k]} + box[k % 2];
      valid = valid && absolute(corner) <= max_corner;
      corners[k] = valid ? static_cast<int>(__double2ll_rn(corner)) : 0;
    }
    const Extent crop{corners[3] - corners[1], corners[2] - corners[0]};
    if (!valid || crop.height <= 0 || crop.width <= 0) return {};
    const Steps steps{1 / (static_cast<f64>(size.height) / crop.height),
                      1 / (static_cast<f64>(size.width) / crop.width)};
    return {corners[0], corners[1], crop, part.frame, steps, index};
  }
};

}  // namespace pixlane::kernels

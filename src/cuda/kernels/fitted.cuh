// The sources that pad or cut a scaled image, as ops/framing.hpp defines it.
#pragma once

#include "boxes.cuh"
#include "framing.hpp"
#include "gather.cuh"

namespace pixlane::kernels {

/// For a box of these sides, in a patch of `size`.
template <int Rule>
__forceinline__ Placement placement_of(f64 height, f64 width, Extent size) {
  const framing::Framing found =
      framing::of_box(static_cast<framing::Rule>(Rule), height, width, size.height, size.width);
  return {found.down.length, found.down.offset, found.across.length, found.across.offset};
}

template <int Rule>
__forceinline__ Placement placement_in(const Crop& crop, Extent size) {
  return placement_of<Rule>(max(crop.size.height, 1), max(crop.size.width, 1), size);
}

/// `Source` gives the pixels of the scaled image. With `OfPatches` it also tells the context their placement, and
/// whether the block's box is valid. It is asked for runs that start anywhere, which one that `NeedsAlignment` can only
/// load sample by sample.
template <int Channels, bool OfPatches, bool NeedsAlignment, class Source>
struct Fitted {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Placement placement;
  Fill fill;
  Source source;

  __forceinline__ void prepare(Context& context) const {
    source.prepare(context);
    context.margin = 0;
  }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(Context context, int y, int x) const {
    context.is_within_margin = false;
    if (OfPatches && context.crop.size.width == 0) return {};
    const Placement own = choose(OfPatches, context.placement, placement);
    const int row = y - own.top;
    int column = x - own.left;
    if (inside(row, own.height) && column >= 0 && column + P <= own.width)
      return source.template pixels < P, NeedsAlignment ? Access::scalar : How > (context, row, column);
    return join_pixels<Sample, Channels, P, false>([&](int /*k*/) {
      const int next = column++;
      if (P > 1 && inside(row, own.height) && inside(next, own.width))
        return source.template pixels<1, Access::scalar>(context, row, next);
      return make_pack<Sample, Channels>([&](int c) { return static_cast<Sample>(fill.samples[c]); });
    });
  }
};

}  // namespace pixlane::kernels

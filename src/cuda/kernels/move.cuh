// The sources that move whole pixels: crop, pad, flips and quarter turns.
#pragma once

#include "gather.cuh"
#include "geometry_parameters.cuh"

namespace pixlane::kernels {

/// Rows of the output are parts of the input's, perhaps `Reversed`. Only if it is `Padded` may they leave the image.
template <int Channels, bool Reversed, bool Padded, class Source>
struct Moved {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Corner corner;
  Padding padding;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(const Context& context, int y, int x) const {
    const auto [height, width] = padding.size;
    int row = corner.y + corner.down * y;
    const int first = Reversed ? corner.x - x - (P - 1) : corner.x + x;
    const bool is_constant = Padded && padding.border == Border::constant;
    const auto blank = [&](int) { return static_cast<Sample>(padding.value); };
    if (is_constant && (!inside(row, height) || first >= width || first + P <= 0))
      return make_pack<Sample, P * Channels>(blank);
    if (Padded) row = far_border_index(row, height, padding.border);

    const auto in_order = [](const auto& run) {
      if constexpr (!Reversed) return run;
      return make_pack<Sample, P * Channels>(
          [&](int i) { return run[(P - 1 - i / Channels) * Channels + i % Channels]; });
    };
    if constexpr (How == Access::aligned) {
      if (first % P == 0 && first >= 0 && first + P <= width) {
        return in_order(load_pixels<Channels, P, How>(source, context, row, first));
      }
    }
    if constexpr (P > 1 && Source::lanes > 1) {
      if (first >= P && first + 2 * P <= width) {
        return in_order(load_pixels<Channels, P, Access::shifted>(source, context, row, first));
      }
    }
    // The columns come first, so that no branch parts the loads.
    int columns[P];
#pragma unroll
    for (int k = 0; k < P; ++k) columns[k] = Padded ? far_border_index(first + k, width, padding.border) : first + k;
    return in_order(join_pixels<Sample, Channels, P>([&](int k) {
      const auto pixel = fetch_pixel<Channels, How>(source, context, row, columns[k]);
      return choose(is_constant && columns[k] != first + k, make_pack<Sample, Channels>(blank), pixel);
    }));
  }
};

/// A thread goes down a column of the input. In a narrow tile, its neighbours in the warp have the next columns.
template <int Channels, bool Clockwise, class Source>
struct QuarterTurn {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Extent from;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(const Context& context, int y, int x) const {
    return join_pixels<Sample, Channels, P>([&](int k) {
      return fetch_pixel<Channels, How>(source, context, Clockwise ? from.height - 1 - x - k : x + k,
                                        Clockwise ? y : from.width - 1 - y);
    });
  }
};

}  // namespace pixlane::kernels

// ops::DrawBoxes, on an output that holds the image already. Blocks take the boxes in turn. All write the same colour,
// so their order does not matter.
#pragma once

#include "inspection_parameters.cuh"
#include "sources.cuh"

namespace pixlane::kernels {

/// `Number` is `f64` for a table of components.
template <int Blocks, int Threads, class T, int Channels, class Number>
struct DrawOutlines {
  Tiling tiling;
  Outlines outlines;
  Address address;
  Plane<Number> boxes;

  __forceinline__ void operator()() const {
    constexpr bool is_table = same<Number, f64>;
    const Context context{};
    for (auto box = static_cast<int>(block_index(tiling)); box < outlines.rows_of_boxes * outlines.boxes_in_a_row;
         box += Blocks) {
      const auto number = [&](int k) -> f64 {
        return small_sample(boxes, context, box / outlines.boxes_in_a_row,
                            (is_table ? 1 : box % outlines.boxes_in_a_row * 4) + k);
      };
      if (is_table && !(number(-1) > 0)) return;
      const auto [left, right] = covered(number(0), number(2));
      const auto [top, bottom] = covered(number(1), number(3));
      const i64 thickness = outlines.thickness;
      const i64 inner_top = min(top + thickness, bottom);
      const i64 inner_bottom = max(bottom - thickness, inner_top);
      paint({top, inner_top}, {left, right});
      paint({inner_bottom, bottom}, {left, right});
      paint({inner_top, inner_bottom}, {left, min(left + thickness, right)});
      paint({inner_top, inner_bottom}, {max(right - thickness, left), right});
    }
  }

 private:
  struct Stretch {
    i64 begin;
    i64 end;
  };

  __forceinline__ Stretch covered(f64 start, f64 more) const {
    const f64 end = outlines.has_corners != 0 ? more : start + more;
    if (!(start < end)) return {0, 0};
    const auto whole = [](f64 place) { return __double2ll_rn(min(max(place, -0x1p30), 0x1p30)); };
    return {whole(start), whole(end)};
  }

  __forceinline__ void paint(Stretch rows, Stretch columns) const {
    const i64 top = max(rows.begin, i64{outlines.first_row});
    const i64 left = max(columns.begin, i64{0});
    const i64 height = min(rows.end, i64{outlines.end_row}) - top;
    const i64 width = min(columns.end, i64{outlines.width}) - left;
    if (height <= 0 || width <= 0) return;
    const Pack<T, 16 / size_of<T>> color{{outlines.color[0], outlines.color[1], outlines.color[2], outlines.color[3]}};
    for (i64 item = threadIdx.x; item < height * width; item += Threads) {
      u8* const row = row_of(address, static_cast<int>(top + item / width));
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        store_sample(sample_at<T>(row, static_cast<int>(left + item % width) * Channels + c),
                     make_pack<T, 1>([&](int) { return color[c]; }));
      }
    }
  }
};

}  // namespace pixlane::kernels

// The positions for sampled.cuh whose matrix comes with the call. One thread of each block works it out.
#pragma once

#include "fitted.cuh"
#include "projection.hpp"
#include "sampled.cuh"

namespace pixlane::kernels {

__forceinline__ void set_matrix(Context& context, const projection::Backward& matrix) {
#pragma unroll
  for (int i = 0; i < 9; ++i) context.matrix[i] = matrix.m[i];
}

/// That of a warp, from the `Count` numbers of a small input.
template <int Count, bool IsBackward, class Numbers>
struct ProjectedByGiven {
  using Sample = f32;
  static constexpr int lanes = 1;
  Numbers numbers;

  __forceinline__ void prepare(Context& context) const {
    const auto number = [&](int i) -> f64 { return small_sample(numbers, context, 0, i); };
    set_matrix(context,
               found_once<projection::Backward>([&] { return projection::of_matrix(number, Count, IsBackward); }));
  }

  template <int N, Access How>
  __forceinline__ Pack<f32, N> load(const Context& context, int y, int i) const {
    return projected<Count == 6, N>(context.matrix, y, i);
  }
};

/// That of the block's patch, whose box has this projection::Form and framing::Rule.
template <int Form, int Rule>
struct ProjectedByBox {
  using Sample = f32;
  static constexpr int lanes = 1;
  static constexpr auto form = static_cast<projection::Form>(Form);
  Extent size;
  BoxParts boxes;

  __forceinline__ void prepare(Context& context) const {
    const OwnBox box(boxes);
    const auto number = [&](int i) { return box.number(i); };
    context.placement = {size.height, 0, size.width, 0};
    if constexpr (Rule != 0) {
      context.placement = found_once<Placement>([&] {
        const projection::Sides sides = projection::sides_of(form, number);
        return placement_of<Rule>(sides.height, sides.width, size);
      });
    }
    const auto matrix = found_once<projection::Backward>(
        [&] { return projection::of_box(form, number, context.placement.width, context.placement.height); });
    set_matrix(context, matrix);
    context.part = box.part;
    context.crop.frame = boxes.part[own_part(box.part)].frame;
    context.crop.size.width = matrix.is_valid ? 1 : 0;
  }

  template <int N, Access How>
  __forceinline__ Pack<f32, N> load(const Context& context, int y, int i) const {
    return projected<projection::is_affine(form), N>(context.matrix, y, i);
  }
};

}  // namespace pixlane::kernels

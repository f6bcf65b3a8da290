// How a block finds the box of its patch.
#pragma once

#include "sources.cuh"

namespace pixlane::kernels {

/// The numbers of the block's box.
struct OwnBox {
  int part = 0;
  const u8* address;
  bool is_f64;

  __forceinline__ explicit OwnBox(const BoxParts& boxes) {
    const int instance = static_cast<int>(instance_index());
    while (!PIXLANE_LISTED && instance >= boxes.part[part].end) ++part;
    address = boxes.part[part].boxes + instance * boxes.part[part].stride;
    is_f64 = boxes.part[part].is_f64 != 0;
  }

  __forceinline__ f64 number(int i) const {
    return is_f64 ? load_sample<f64>(address + 8 * i) : load_sample<f32>(address + 4 * i);
  }
};

/// As ops::RectReader::window_of, with no steps. A box may have to cross the link, so one thread should read it.
template <bool Corners>
__forceinline__ Crop read_crop(const BoxParts& boxes) {
  constexpr f64 max_corner = 1 << 29;
  const OwnBox own(boxes);
  f64 box[4];
  if (!own.is_f64 && reinterpret_cast<u64>(own.address) % 16 == 0) {
    const Pack<f32, 4> all = load_pack<f32, 4, Access::aligned>(own.address);
#pragma unroll
    for (int k = 0; k < 4; ++k) box[k] = all[k];
  } else {
#pragma unroll
    for (int k = 0; k < 4; ++k) box[k] = own.number(k);
  }
  bool valid = true;
  int corners[4];
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const f64 corner = Corners || k < 2 ? box[k] : box[k] + box[k % 2];
    valid = valid && absolute(corner) <= max_corner;
    corners[k] = valid ? static_cast<int>(__double2ll_rn(corner)) : 0;
  }
  const Extent crop{corners[3] - corners[1], corners[2] - corners[0]};
  if (!valid || crop.height <= 0 || crop.width <= 0) return {};
  return {corners[0], corners[1], crop, boxes.part[own_part(own.part)].frame, {}, own.part};
}

/// What one thread finds, in all threads of the block.
template <class T, class Find>
__forceinline__ T found_once(const Find& find) {
  __shared__ T found;
  if (threadIdx.x == 0) found = find();
  __syncthreads();
  const T own = found;
  __syncthreads();
  return own;
}

}  // namespace pixlane::kernels

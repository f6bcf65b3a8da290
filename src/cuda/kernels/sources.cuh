// A source gives the samples of a value, from memory or computed on the way. Sources nest, and such a nest is all the
// code that is generated for a kernel. Rows are flat: `i` counts samples, not pixels. Each source has
//
//   Sample                          the type of its samples
//   lanes                           how many to ask for at once; with 1, only Access::scalar is used
//   prepare(Context&)               called once by every thread of a block, before any load
//   load<N, How>(Context, y, i)     N samples of row y, starting at i
#pragma once

#include "samples.cuh"

namespace pixlane::kernels {

/// The rectangle of a frame that a block's patch comes from. An invalid box has no width.
struct Crop {
  int x;
  int y;
  Extent size;
  Extent frame;
  Steps steps;
  int part;
  /// Whether the pixels that wide loads reach beside it are in memory.
  bool has_room;
};

/// A block's copy of some rows in shared memory: sample `first` of row `y` is at `data`.
struct SharedRows {
  const void* data;
  int pitch;
  int y;
  int first;

  template <class T>
  __forceinline__ const T* at(int row, int i) const {
    return static_cast<const T*>(data) + ((row - y) * pitch + i - first);
  }
};

/// What a block knows that its sources need.
struct Context {
  /// The addresses and strides of all that the source reads, or-ed.
  u32 misalignment = 0;
  /// The pixels at either end of a row for which a source cannot use its widest loads, and whether it is being asked
  /// only for others.
  int margin = 0;
  bool is_within_margin = false;
  /// Whether several loads have the same row, whose address the compiler would otherwise work out for each.
  bool shares_rows = false;
  int part = 0;
  Crop crop;
  /// That of a warp, if it comes with the call.
  f32 matrix[9];
  Placement placement;
  SharedRows shared;
  /// The registers in which a thread of a chain holds its values.
  const u32* held = nullptr;

  __forceinline__ bool aligned() const { return misalignment % 16 == 0; }
};

__forceinline__ u32 misalignment_of(const Address& address) {
  return static_cast<u32>(reinterpret_cast<u64>(address.data) | address.stride | address.instance_stride);
}

/// Which of the launch's equally spaced frames or patches the block is for.
__forceinline__ u32 instance_index() { return PIXLANE_LISTED ? (PIXLANE_PATCHES ? blockIdx.z : 0) : blockIdx.y; }

/// Which of that one's blocks it is.
__forceinline__ u32 block_index(const Tiling& tiling) { return blockIdx.x + (PIXLANE_LISTED ? tiling.first_block : 0); }

__forceinline__ u8* row_of(const Address& address, int y) {
  // An unsigned index takes half the instructions to multiply.
  return in_global_memory(address.data) + instance_index() * address.instance_stride +
         static_cast<u32>(y) * address.stride;
}

template <class T, class Byte>
__forceinline__ Byte* sample_at(Byte* row, int i) {
  return row + static_cast<u32>(i) * u64{sizeof(T)};
}

/// A value in memory.
template <class T>
struct Plane {
  using Sample = T;
  static constexpr int lanes = lanes_of<T>;
  Address address;

  __forceinline__ void prepare(Context& context) const { context.misalignment |= misalignment_of(address); }

  template <int N, Access How>
  __forceinline__ Pack<T, N> load(const Context& context, int y, int i) const {
    u8* const row = row_of(address, y);
    return load_pack<T, N, How>(sample_at<T>(context.shares_rows ? kept(row) : row, i));
  }
};

template <class Source>
constexpr bool is_plane = false;
template <class T>
constexpr bool is_plane<Plane<T>> = true;

/// A row of a list has one part. The compiler must see that, or it copies the whole argument to local memory.
__forceinline__ constexpr int own_part(int part) { return PIXLANE_LISTED ? 0 : part; }

template <class T, int N, Access How>
__forceinline__ Pack<T, N> load_from_part(const PartAddress& part, const Context& context, int y, int i) {
  u8* const row = in_global_memory(const_cast<u8*>(part.data)) + static_cast<u32>(y) * part.stride;
  return load_pack<T, N, How>(sample_at<T>(context.shares_rows ? kept(row) : row, i));
}

/// A value in memory for each frame that a launch has boxes on or reduces; the context says which.
template <class T>
struct Parts {
  using Sample = T;
  static constexpr int lanes = lanes_of<T>;
  PartAddresses addresses;

  __forceinline__ void prepare(Context& context) const {
    context.misalignment |= static_cast<u32>(addresses.misalignment);
  }

  template <int N, Access How>
  __forceinline__ Pack<T, N> load(const Context& context, int y, int i) const {
    return load_from_part<T, N, How>(addresses.part[own_part(context.part)], context, y, i);
  }
};

/// The same for a reduction of more than `max_parts` frames, whose addresses take longer to find.
template <class T>
struct EachFrame {
  using Sample = T;
  static constexpr int lanes = lanes_of<T>;
  FrameAddresses addresses;

  __forceinline__ void prepare(Context& context) const {
    context.misalignment |= static_cast<u32>(addresses.first.misalignment);
  }

  template <int N, Access How>
  __forceinline__ Pack<T, N> load(const Context& context, int y, int i) const {
    const auto index = static_cast<u32>(context.part);
    PartAddress frame = addresses.first.part[index % max_parts];
    frame.data += index / max_parts * addresses.period;
    if (addresses.table != nullptr) {
      const u64* const words = reinterpret_cast<const u64*>(addresses.table + index);
      frame = {reinterpret_cast<const u8*>(__ldg(words)), static_cast<i64>(__ldg(words + 1))};
    }
    frame.data = in_global_memory(const_cast<u8*>(frame.data), true);
    return load_from_part<T, N, How>(frame, context, y, i);
  }
};

template <class Source>
constexpr bool is_in_memory = is_plane<Source>;
template <class T>
constexpr bool is_in_memory<Parts<T>> = true;

/// One sample of a small input.
template <class Source>
__forceinline__ auto small_sample(const Source& source, const Context& context, int y, int i) {
  return source.template load<1, Access::scalar>(context, y, i)[0];
}

/// A cell of a small `f64` input that a kernel may be without, and then has a null address for.
__forceinline__ f64 cell_or(const Address& table, int y, int column, f64 otherwise) {
  return table.data != nullptr ? load_sample<f64>(sample_at<f64>(row_of(table, y), column)) : otherwise;
}

__forceinline__ void store_cell(u8* row, int column, f64 cell) {
  store_sample(sample_at<f64>(row, column), make_pack<f64, 1>([&](int) { return cell; }));
}

/// What the block has computed and left in shared memory, with 16 spare bytes after each row.
template <class T, int Lanes = lanes_of<T>>
struct Result {
  using Sample = T;
  static constexpr int lanes = Lanes;
  u64 unused;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<T, N> load(const Context& context, int y, int i) const {
    const T* from = context.shared.at<T>(y, i);
    if constexpr (How == Access::scalar) {
      return make_pack<T, N>([&](int k) { return from[k]; });
    } else {
      return load_pack<T, N, How>(from);
    }
  }
};

}  // namespace pixlane::kernels

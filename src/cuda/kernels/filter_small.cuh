// Filters of up to 5x5, fully unrolled. A warp covers 512 bytes of a row, and each thread computes 16 bytes of `Rows`
// rows from a tile in shared memory. Bit k of `NonZero` says whether weight k counts.
#pragma once

#include "finish.cuh"
#include "output.cuh"

namespace pixlane::kernels {

/// One sample to a register, as `Accumulator`.
template <class Accumulator>
struct Singles {
  using Register = Accumulator;
  static constexpr int samples = 1;

  static constexpr int first_sample(int index) { return index; }
  __forceinline__ static Register spread(Register start) { return start; }
  __forceinline__ static Register weight(u32 bits) { return Pack<Register, 1>{bits}[0]; }

  template <class Row>
  __forceinline__ static Register operand(const Row& row, int i) {
    return static_cast<Register>(row[i]);
  }

  __forceinline__ static Register sum(const Register* registers, int k) { return registers[k]; }
};

/// Bytes i and i + 2 in the halves of a register. The halves borrow from one another on the way, which does no harm
/// as long as every finished sum is from 0 to 65535.
struct Pairs {
  using Register = u32;
  static constexpr int samples = 2;

  static constexpr int first_sample(int index) { return index / 2 * 4 + index % 2; }
  __forceinline__ static u32 spread(u32 start) { return start * 0x10001U; }
  __forceinline__ static u32 weight(u32 bits) { return bits; }

  template <class Row>
  __forceinline__ static u32 operand(const Row& row, int i) {
    const auto within = [&](int word) { return __byte_perm(row.word[word], 0, i % 2 == 0 ? 0x4240 : 0x4341); };
    return i % 4 < 2 ? within(i / 4) : __byte_perm(within(i / 4), within(i / 4 + 1), 0x5432);
  }

  __forceinline__ static u32 sum(const u32* registers, int k) {
    const u32 both = registers[k / 4 * 2 + k % 2];
    return k % 4 < 2 ? both & 0xFFFF : both >> 16;
  }
};

template <int Warps, int Rows, int Height, int Width, u32 NonZero, class Lanes, class Finish, class In, class Out>
struct SmallFilter {
  static constexpr int threads = 32 * Warps;
  SmallWeights weights;
  Finish finish;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample tile[tile_rows * pitch];
    alignas(16) __shared__ Finished results[Warps * Rows * result_pitch];
    const Area area = tile_of(output.tiling);
    constexpr Reach reach{Height / 2, (Height - 1) / 2, Width / 2, (Width - 1) / 2};
    input.template load_tile<threads, tile_rows, pitch>(grown(area, reach, channels), tile, area.begin - pad);
    Context context = output.prepare();
    __syncthreads();

    const int first_row = static_cast<int>(threadIdx.x / 32) * Rows;
    const int first = static_cast<int>(threadIdx.x % 32) * count;
    if (first_row < area.rows) {
      filter_rows(tile + first_row * pitch + first, results + first_row * result_pitch + first);
    }
    __syncthreads();
    context.shared = {results, result_pitch, area.y, area.begin};
    output.template store_tile<threads, 32 * count, Warps * Rows>(context, area);
  }

 private:
  using Sample = typename In::Sample;
  using Finished = typename Finish::Sample;
  using Register = typename Lanes::Register;
  static constexpr int channels = In::channels;
  static constexpr int count = lanes_of<Sample>;
  static constexpr int registers = count / Lanes::samples;
  static constexpr int pad = round_up(Width / 2 * channels, count);
  static constexpr int pitch = 32 * count + 2 * pad;
  static constexpr int tile_rows = Warps * Rows + Height - 1;
  static constexpr int result_pitch = 32 * count + lanes_of<Finished>;
  /// The positions in a row at which some tap of some register starts.
  static constexpr int operands = Lanes::first_sample(registers - 1) + (Width - 1) * channels + 1;

  /// Each input row is unpacked once, and added to all the output rows that it touches.
  __forceinline__ void filter_rows(const Sample* from, Finished* to) const {
    Register sums[Rows][registers];
#pragma unroll
    for (int y = 0; y < Rows + Height - 1; ++y) {
      const auto row = load_pack<Sample, count + 2 * pad, Access::aligned>(from + y * pitch);
      Register operand[operands];
#pragma unroll
      for (int i = 0; i < operands; ++i) operand[i] = Lanes::operand(row, pad - Width / 2 * channels + i);
      if (y < Rows) {
#pragma unroll
        for (int k = 0; k < registers; ++k) sums[y][k] = Lanes::spread(finish.start());
      }
#pragma unroll
      for (int tap = 0; tap < Height * Width; ++tap) {
        const int out = y - tap / Width;
        if (out < 0 || out >= Rows || (NonZero >> tap & 1) == 0) continue;
#pragma unroll
        for (int k = 0; k < registers; ++k) {
          sums[out][k] = multiply_add(Lanes::weight(weights.bits[tap]),
                                      operand[Lanes::first_sample(k) + tap % Width * channels], sums[out][k]);
        }
      }
      if (const int done = y - (Height - 1); done >= 0) {
        store_pack(to + done * result_pitch,
                   finish.template pack<count>([&](int k) { return Lanes::sum(sums[done], k); }));
      }
    }
  }
};

}  // namespace pixlane::kernels

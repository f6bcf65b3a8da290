// The filters of a chain. Like all its windows, each has
//
//   start(tile)            what a thread remembers of the rows so far
//   next(state, tile, y)   takes in row y, and gives the results whose windows end there
//
// Each row is unpacked once, and added to the sums of all the results that it touches. A bit in a `NonZero` says
// whether a weight counts.
#pragma once

#include "finish.cuh"
#include "orders.cuh"
#include "window_parameters.cuh"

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

/// Finishes Pairs as they are. The sums of `u8` are results in their high bytes, or if `Clamps` in their low bytes once
/// they are clamped to the 256 values from `lowest` on. Those of `i16` are results plus 2^15.
template <class Out, bool Clamps>
struct PairFinish {
  u32 first;
  u32 lowest;

  __forceinline__ u32 start() const { return first; }

  template <int N>
  __forceinline__ Pack<Out, N> of_pairs(const u32* sums) const {
    const auto clamped = [&](u32 both) { return __vminu2(__vmaxu2(both, lowest), lowest + 0xFF00FF); };
    Pack<Out, N> pack;
#pragma unroll
    for (int k = 0; k < N / 2; k += 2) {
      if constexpr (same<Out, i16>) {
        pack.word[k] = __byte_perm(sums[k], sums[k + 1], 0x5410) ^ 0x80008000U;
        pack.word[k + 1] = __byte_perm(sums[k], sums[k + 1], 0x7632) ^ 0x80008000U;
      } else {
        pack.word[k / 2] = Clamps ? __byte_perm(clamped(sums[k]), clamped(sums[k + 1]), 0x6240)
                                  : __byte_perm(sums[k], sums[k + 1], 0x7351);
      }
    }
    return pack;
  }
};

template <class Finish>
constexpr bool takes_pairs = false;
template <class Out, bool Clamps>
constexpr bool takes_pairs<PairFinish<Out, Clamps>> = true;

/// The sums of the `Height - 1` results that have seen some of their rows.
template <int Height, int N, class Lanes>
struct OpenSums {
  using Register = typename Lanes::Register;
  static constexpr int registers = N / Lanes::samples;
  Register sums[Height][registers];

  /// `add(y, k, sum)` adds row `y` of the window to register `k`.
  template <class Finish, class Add>
  __forceinline__ auto next(const Finish& finish, const Add& add) {
    const Register start = Lanes::spread(finish.start());
#pragma unroll
    for (int y = Height - 1; y >= 0; --y) {
#pragma unroll
      for (int k = 0; k < registers; ++k) sums[y][k] = add(y, k, y > 0 ? sums[y > 0 ? y - 1 : 0][k] : start);
    }
    if constexpr (takes_pairs<Finish>) {
      return finish.template of_pairs<N>(sums[Height - 1]);
    } else {
      return finish.template pack<N>([&](int k) { return Lanes::sum(sums[Height - 1], k); });
    }
  }
};

/// The samples under each tap of a row of `Width`, for each register.
template <int Width, class Lanes, class Tile>
struct RowOperands {
  static constexpr int lead = Width / 2 * Tile::apart;
  static constexpr int more = round_up(lead, 4 / size_of<typename Tile::Sample>);
  static constexpr int count = Lanes::first_sample(Tile::count / Lanes::samples - 1) + (Width - 1) * Tile::apart + 1;
  typename Lanes::Register all[count];

  __forceinline__ RowOperands(const Tile& tile, int y) {
    const auto row = tile.template row<more>(y);
#pragma unroll
    for (int i = 0; i < count; ++i) all[i] = Lanes::operand(row, more - lead + i);
  }

  /// Weights that are mirrored need only the taps up to the middle, each with its partner added.
  static constexpr int taps(bool is_mirrored) { return is_mirrored ? (Width + 1) / 2 : Width; }

  __forceinline__ auto at(int k, int x, bool is_mirrored) const {
    const auto* const first = all + Lanes::first_sample(k);
    const auto own = first[x * Tile::apart];
    return is_mirrored && 2 * x + 1 < Width ? own + first[(Width - 1 - x) * Tile::apart] : own;
  }
};

template <int Height, int Width, u32 NonZero, bool IsMirrored, class Lanes, class Finish>
struct DenseWindow {
  SmallWeights weights;
  Finish finish;

  template <class Tile>
  __forceinline__ static OpenSums<Height, Tile::count, Lanes> start(const Tile& /*tile*/) {
    return {};
  }

  template <class State, class Tile>
  __forceinline__ auto next(State& state, const Tile& tile, int y) const {
    const RowOperands<Width, Lanes, Tile> row(tile, y);
    return state.next(finish, [&](int tap, int k, auto sum) {
#pragma unroll
      for (int x = 0; x < row.taps(IsMirrored); ++x) {
        if ((NonZero >> (tap * Width + x) & 1) != 0)
          sum = multiply_add(Lanes::weight(weights.bits[tap * Width + x]), row.at(k, x, IsMirrored), sum);
      }
      return sum;
    });
  }
};

/// For integers. The weights are the row's and then the column's. Where the two passes have different lanes, the sums
/// of a row are Pairs that never borrow. An addition takes half as long as a multiplication, so `Ones` marks the
/// weights of 1.
template <int Height, int Width, u32 NonZero, u32 Ones, bool IsMirrored, class Across, class Down, class Finish>
struct SeparableWindow {
  SmallWeights weights;
  Finish finish;

  template <class Tile>
  __forceinline__ static OpenSums<Height, Tile::count, Down> start(const Tile& /*tile*/) {
    return {};
  }

  template <class State, class Tile>
  __forceinline__ auto next(State& state, const Tile& tile, int y) const {
    const RowOperands<Width, Across, Tile> row(tile, y);
    u32 sums[Tile::count / Across::samples];
#pragma unroll
    for (int k = 0; k < Tile::count / Across::samples; ++k) {
      sums[k] = 0;
#pragma unroll
      for (int x = 0; x < row.taps(IsMirrored); ++x) sums[k] = added(x, row.at(k, x, IsMirrored), sums[k]);
    }
    return state.next(finish, [&](int tap, int k, u32 sum) {
      const u32 term = same<Across, Down> ? sums[k / (Across::samples / Down::samples)] : Across::sum(sums, k);
      return added(Width + tap, term, sum);
    });
  }

 private:
  __forceinline__ u32 added(int tap, u32 term, u32 sum) const {
    return (NonZero >> tap & 1) == 0 ? sum : ((Ones >> tap & 1) != 0 ? term : weights.bits[tap] * term) + sum;
  }
};

/// The same weights for ops::FloatSeparable, whose column pass comes first. So a thread remembers the rows themselves.
template <int Height, int Width, u32 NonZero, Order O, class Finish>
struct FloatSeparableWindow {
  SmallWeights weights;
  Finish finish;

  template <class Tile>
  __forceinline__ static auto start(const Tile& /*tile*/) {
    struct {
      f32 rows[Height][RowOperands<Width, Singles<f32>, Tile>::count];
    } state{};
    return state;
  }

  template <class State, class Tile>
  __forceinline__ auto next(State& state, const Tile& tile, int y) const {
    const RowOperands<Width, Singles<f32>, Tile> row(tile, y);
    f32 columns[row.count];
#pragma unroll
    for (int i = 0; i < row.count; ++i) {
#pragma unroll
      for (int k = 0; k < Height; ++k)
        state.rows[k][i] = k + 1 < Height ? state.rows[least(k + 1, Height - 1)][i] : row.all[i];
      columns[i] = fold_unrolled<O, Height, (NonZero >> Width)>(
          [&](int k) { return __uint_as_float(weights.bits[Width + k]); }, [&](int k) { return state.rows[k][i]; });
    }
    return finish.template pack<Tile::count>([&](int i) {
      return fold_unrolled<O, Width, NonZero>([&](int k) { return __uint_as_float(weights.bits[k]); },
                                              [&](int k) { return columns[i + k * Tile::apart]; });
    });
  }
};

}  // namespace pixlane::kernels

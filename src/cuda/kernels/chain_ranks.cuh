// The medians and extremes of a chain; chain_filters.cuh has the contract. Bytes are compared as the high halves of
// 16-bit lanes, where the low halves do no harm, so a word of them takes two registers.
#pragma once

#include "ranks.cuh"

namespace pixlane::kernels {

// A method has a `State` for each register, and `next<T>(state, at)`, where `at(x)` gives the register under a tap of
// the newest row.

struct MiddleOfNine {
  static constexpr int width = 3;
  static constexpr NotANumber nan = NotANumber::highest;
  struct State {
    Sorted<3> rows[2];
  };

  template <class T, class At>
  __forceinline__ static u32 next(State& state, const At& at) {
    const Sorted<3> a = state.rows[0];
    const Sorted<3> b = state.rows[1];
    const Sorted<3> c = in_order<T>(at(0), at(1), at(2));
    state = {{b, c}};
    const auto down = [&](int k) { return in_order<T>(a.lanes[k], b.lanes[k], c.lanes[k]).lanes[2 - k]; };
    return in_order<T>(down(0), down(1), down(2)).lanes[1];
  }

 private:
  template <class T>
  __forceinline__ static Sorted<3> in_order(u32 a, u32 b, u32 c) {
    const u32 low = extreme_lanes<T, false>(extreme_lanes<T, false>(a, b), c);
    const u32 high = extreme_lanes<T, true>(extreme_lanes<T, true>(a, b), c);
    return {{low, a ^ b ^ c ^ low ^ high, high}};
  }
};

/// Bit x of each of `Rows` says whether a tap counts.
template <bool Greatest, int Width, u32... Rows>
struct Extreme {
  static constexpr int height = sizeof...(Rows);
  static constexpr int width = Width;
  static constexpr NotANumber nan = Greatest ? NotANumber::highest : NotANumber::lowest;
  struct State {
    u32 open[height];
  };

  template <class T, class At>
  __forceinline__ static u32 next(State& state, const At& at) {
    // The extremes of the taps from the middle outwards, which are all the rows of a rectangle, a cross or an ellipse.
    u32 runs[Width];
#pragma unroll
    for (int k = 0; k < Width; ++k)
      runs[k] = k == 0 ? at(outwards(k)) : extreme_lanes<T, Greatest>(runs[k > 0 ? k - 1 : 0], at(outwards(k)));
    const u32 rows[]{across<T, Rows>(runs, at)...};
    constexpr bool counts[]{(Rows != 0)...};
    u32 earlier = 0;
    bool is_first = true;
#pragma unroll
    for (int y = 0; y < height; ++y) {
      const u32 own = is_first ? rows[y] : (counts[y] ? extreme_lanes<T, Greatest>(earlier, rows[y]) : earlier);
      earlier = state.open[y];
      state.open[y] = own;
      is_first &= !counts[y];
    }
    return state.open[height - 1];
  }

 private:
  static constexpr int outwards(int k) { return Width / 2 + (k % 2 == 0 ? k / 2 : -(k + 1) / 2); }

  /// How many taps from the middle outwards are all among `taps`, and the next from `k` on that is.
  static constexpr int run_in(u32 taps, int k = 0) {
    return k < Width && (taps >> outwards(k) & 1) != 0 ? run_in(taps, k + 1) : k;
  }
  static constexpr int next_in(u32 taps, int k) {
    return k < Width && (taps >> outwards(k) & 1) == 0 ? next_in(taps, k + 1) : k;
  }

  template <class T, u32 Taps, class At>
  __forceinline__ static u32 across(const u32 (&runs)[Width], const At& at) {
    constexpr int run = run_in(Taps);
    constexpr int other = next_in(Taps, run);
    u32 all = run > 0 ? runs[run > 0 ? run - 1 : 0] : at(outwards(other % Width));
    if constexpr (other < Width) {
#pragma unroll
      for (int k = other; k < Width; ++k)
        all = (Taps >> outwards(k) & 1) != 0 ? extreme_lanes<T, Greatest>(all, at(outwards(k))) : all;
    }
    return all;
  }
};

template <class Method>
struct RankWindow {
  u64 unused;

  template <class Tile>
  __forceinline__ static auto start(const Tile& /*tile*/) {
    struct {
      typename Method::State of[Pack<typename Tile::Sample, Tile::count>::words][2];
    } state{};
    return state;
  }

  template <class State, class Tile>
  __forceinline__ static auto next(State& state, const Tile& tile, int y) {
    using T = typename Tile::Sample;
    constexpr int lead = Method::width / 2 * Tile::apart;
    constexpr int more = round_up(lead, 4 / size_of<T>);
    const auto row = tile.template row<more>(y);
    Pack<T, Tile::count> results;
#pragma unroll
    for (int k = 0; k < results.words; ++k) {
      // The word that starts `shift` bytes from a tap. Only its high halves need be in the row.
      const auto at = [&](int x, int shift) {
        const int byte = 4 * k + (more - lead + x * Tile::apart) * size_of<T> + shift;
        if constexpr (is_float<T>) return key_of<Method::nan>(row.word[byte / 4]);
        if (byte < 0) return row.word[0] << 8;
        return byte % 4 == 0
                   ? row.word[byte / 4]
                   : __funnelshift_r(row.word[byte / 4], row.word[least(byte / 4 + 1, row.words - 1)], byte % 4 * 8);
      };
      u32 lanes = Method::template next<T>(state.of[k][0], [&](int x) { return at(x, 0); });
      if constexpr (same<T, u8>)
        lanes = __byte_perm(Method::template next<T>(state.of[k][1], [&](int x) { return at(x, -1); }), lanes, 0x7351);
      results.word[k] = is_float<T> ? flipped(lanes) : lanes;
    }
    return results;
  }
};

}  // namespace pixlane::kernels

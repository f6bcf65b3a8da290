// Sorting and merging networks on registers.
#pragma once

#include "ranks.cuh"

namespace pixlane::kernels {

/// Batcher's odd-even network on `N` registers: up to 256 to merge, and 128 to sort. It is worked out as a constant,
/// which compiles several times as fast as templates that recurse.
template <int N>
struct Network {
  struct Wires {
    int of[N] = {};
    int count = 0;

    constexpr void add(int wire) { of[count++] = wire; }
    constexpr Wires some(int first, int end, int step) const {
      Wires taken;
      for (int i = first; i < end; i += step) taken.add(of[i]);
      return taken;
    }
  };

  /// Each comparison leaves the lesser in its `low` register.
  u8 low[12 * N] = {};
  u8 high[12 * N] = {};
  int count = 0;
  /// Where each rank is in the end.
  Wires order;

  /// It merges the `first` registers with the others, or if that is 0 sorts all.
  constexpr explicit Network(int first) {
    for (int i = 0; i < N; ++i) order.add(i);
    order = first == 0 ? sorted(order) : merged(order.some(0, first, 1), order.some(first, N, 1));
  }

 private:
  constexpr Wires sorted(const Wires& any) {
    if (any.count == 1) return any;
    const Wires lower = sorted(any.some(0, any.count / 2, 1));
    return merged(lower, sorted(any.some(any.count / 2, any.count, 1)));
  }

  constexpr Wires merged(const Wires& a, const Wires& b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    Wires all;
    const auto compare = [&](int first, int second) {
      all.add(low[count] = static_cast<u8>(first));
      all.add(high[count++] = static_cast<u8>(second));
    };
    if (a.count + b.count == 2) return compare(a.of[0], b.of[0]), all;
    const Wires even = merged(a.some(0, a.count, 2), b.some(0, b.count, 2));
    const Wires odd = merged(a.some(1, a.count, 2), b.some(1, b.count, 2));
    all.add(even.of[0]);
    for (int i = 0; i < odd.count && i + 1 < even.count; ++i) compare(odd.of[i], even.of[i + 1]);
    if (all.count < a.count + b.count)
      all.add(even.count == odd.count ? odd.of[odd.count - 1] : even.of[even.count - 1]);
    return all;
  }
};

template <int... Indices>
struct IndexList {};

template <int Count, int... Half>
constexpr auto doubled(IndexList<Half...>) {
  if constexpr (Count % 2 == 0) {
    return IndexList<Half..., Count / 2 + Half...>{};
  } else {
    return IndexList<Half..., Count / 2 + Half..., Count - 1>{};
  }
}

template <int Count>
constexpr auto indices_to() {
  if constexpr (Count == 0) {
    return IndexList<>{};
  } else {
    return doubled<Count>(indices_to<Count / 2>());
  }
}

template <int N, int First>
constexpr Network<N> network{First};
template <int Value>
constexpr int constant = Value;

template <class T>
__forceinline__ void put_in_order(u32& low, u32& high) {
  const u32 lesser = extreme_lanes<T, false>(low, high);
  high = extreme_lanes<T, true>(low, high);
  low = lesser;
}

/// The compiler drops the comparisons whose results go unused.
template <class T, int First, int N, int... Steps, int... Ranks>
__forceinline__ Sorted<N> through_network(Sorted<N> all, IndexList<Steps...>, IndexList<Ranks...>) {
  (put_in_order<T>(all.lanes[constant<network<N, First>.low[Steps]>],
                   all.lanes[constant<network<N, First>.high[Steps]>]),
   ...);
  return {{all.lanes[constant<network<N, First>.order.of[Ranks]>]...}};
}

template <class T, int M, int N>
__forceinline__ Sorted<M + N> merge(const Sorted<M>& a, const Sorted<N>& b) {
  const struct {
    Sorted<M> a;
    Sorted<N> b;
  } both{a, b};
  Sorted<M + N> all;
  memcpy(&all, &both, sizeof all);
  return through_network<T, M>(all, indices_to<network<M + N, M>.count>(), indices_to<M + N>());
}

template <class T, int N>
__forceinline__ Sorted<N> sort(const Sorted<N>& any) {
  return through_network<T, 0>(any, indices_to<network<N, 0>.count>(), indices_to<N>());
}

}  // namespace pixlane::kernels

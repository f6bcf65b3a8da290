// keep, as ops::Keep defines it. One block goes through a table, a row to a thread, until the rows in use end.
#pragma once

#include "sources.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

template <int Threads, int Columns>
struct KeepRows {
  Tiling tiling;
  Address address;
  /// The heights of the input and of the result.
  Extent rows;
  Plane<f64> table;
  Plane<u8> condition;

  __forceinline__ void operator()() const {
    const Context context{};
    const auto cell = [&](int y, int column) { return small_sample(table, context, y, column); };
    const auto write = [&](int y, const auto& cell_at) {
      for (int k = 0; k < Columns && y >= tiling.first_row && y < tiling.end_row; ++k)
        store_cell(row_of(address, y), k, cell_at(k));
    };
    int kept = 0;
    for (int y = static_cast<int>(threadIdx.x);; y += Threads) {
      const bool is_used = y < rows.height && cell(y, 0) > 0;
      const bool is_kept = is_used && small_sample(condition, context, y, 0) != 0;
      const auto [before, total] = block_prefix<Threads>(is_kept ? 1 : 0);
      if (is_kept) write(kept + before, [&](int k) { return cell(y, k); });
      kept += total;
      if (__syncthreads_or(!is_used)) break;
    }
    const bool overflows = kept > rows.width;
    for (int y = (overflows ? 0 : kept) + static_cast<int>(threadIdx.x); y < tiling.end_row; y += Threads) {
      write(y, [&](int k) -> f64 {
        if (y > 0 || k > 1) return 0;
        if (overflows) return k == 0 ? -kept : 0;
        return cell(0, 0) < 0 ? cell(0, k) + k : 0;
      });
    }
  }
};

}  // namespace pixlane::kernels

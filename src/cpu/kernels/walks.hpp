// Goes through a band in walks down a few columns at a time, for kernels that keep the rows above in registers.
#pragma once

#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// How far along its rows a walk should prefetch. Too many are in hand at once for the hardware's prefetcher.
inline constexpr std::int64_t walk_ahead = 4 * line_bytes;

/// A band of several walks spreads the cost of listing its rows, which is a fifth of the time for one.
inline constexpr int walks_band_rows = 32;

/// Calls `walk(in, out, rows, x)` for the `Step` bytes from `x` on of up to `MostRows` output rows, which have `bytes`
/// each. A window is `Height` rows high. After an odd count of rows, `in` and `out` each repeat their last.
template <std::size_t MostRows, std::size_t Height, std::int64_t Step, class Walk>
HWY_INLINE void for_each_walk(const Band& band, std::int64_t bytes, const Walk& walk) {
  for (std::int64_t first = 0; first < band.rows.count(); first += std::int64_t{MostRows}) {
    const std::int64_t rows = std::min(std::int64_t{MostRows}, band.rows.count() - first);
    std::array<const std::byte*, MostRows + Height> in{};
    std::array<std::byte*, MostRows> out{};
    // Rows under a step long go to a spare place.
    std::array<std::array<std::byte, Step>, MostRows> spare;  // NOLINT(*-pro-type-member-init)
    const std::int64_t last = rows + std::int64_t{Height} - 2;
    for (std::int64_t y = 0; y <= last + 1; ++y) in.data()[y] = band.inputs[0][first + std::min(y, last)];
    const bool is_short = bytes < Step && band.store != Store::loose;
    for (std::int64_t r = 0; r < rows; ++r) out.data()[r] = is_short ? spare.data()[r].data() : band.out[first + r];
    if (rows % 2 == 1) out.data()[rows] = out.data()[rows - 1];

    for (std::int64_t done = 0; done < bytes; done += Step)
      walk(in.data(), out.data(), rows, std::min(done, std::max<std::int64_t>(bytes - Step, 0)));
    for (std::int64_t r = 0; r < rows && is_short; ++r)
      std::memcpy(band.out[first + r], out.data()[r], static_cast<std::size_t>(bytes));
  }
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

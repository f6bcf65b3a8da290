// Walks along output rows in whole vectors, whatever their length and alignment.
#pragma once

#include <algorithm>

#include "cpu/kernel.hpp"
#include "cpu/kernels/simd.hpp"
#include "cpu/pixels.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

// Windows would start a new word for a bit-field of another type.
#ifdef _WIN32
#define PIXLANE_SHARED_BIT_FIELDS [[gnu::gcc_struct]]
#else
#define PIXLANE_SHARED_BIT_FIELDS
#endif

/// Part of an output row, in samples. It fits two registers, since passing it through memory stalls short rows.
struct PIXLANE_SHARED_BIT_FIELDS Target {
  /// GCC would store the last byte by itself. Loading the word then waits for all earlier stores to reach the cache.
  HWY_INLINE Target(std::byte* first, std::int64_t samples, Store how = Store::loose) : data(first) {
    const std::int64_t word = (samples & ((std::int64_t{1} << 56) - 1)) | std::int64_t{static_cast<std::uint8_t>(how)}
                                                                              << 56;
    std::memcpy(reinterpret_cast<std::byte*>(this) + sizeof data, &word, sizeof word);
  }

  std::byte* data;
  std::int64_t count : 56 = 0;
  Store store : 8 = Store::loose;
};
static_assert(sizeof(Target) == 16);

/// The bytes before the first whole cache line.
HWY_INLINE std::int64_t bytes_to_line(const std::byte* address) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(address) % line_bytes);
}

/// Has `body(x, to, stream)` put the `Step` samples from `x` on at `to`, until the target is full. It may ask for a
/// sample twice, and for less than a step past the end. No cache line gets both ordinary and streaming stores.
/// `body` is inlined once, which keeps the kernels small. It may put off a store until `flush(stream)`.
template <class T, std::int64_t Step, class Body, class Flush>
HWY_INLINE void sweep(const Target target, const Body& body, const Flush& flush) {
  constexpr std::int64_t size = bytes_of<T>;
  constexpr std::int64_t unit = std::max(Step, line_bytes / size);
  alignas(line_bytes) std::array<std::byte, unit * size> spare;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const bool streams = target.store == Store::stream && target.count >= 2 * unit;
  for (std::int64_t done = 0; done < target.count;) {
    const std::int64_t left = target.count - done;
    std::byte* const next = target.data + done * size;
    std::int64_t x = done;
    std::int64_t count = left;
    bool direct = true;
    if (streams) {
      const std::int64_t head = bytes_to_line(next) / size;
      direct = head == 0 && left >= unit;
      count = direct ? left / unit * unit : (head > 0 ? head : left);
    } else if (target.store == Store::loose && (-left & (Step - 1)) * size <= line_bytes) {
      // The last step spills over.
    } else if (left >= Step) {
      count = left / Step * Step;
    } else if (done > 0) {
      x = target.count - Step;
    } else {
      direct = false;
    }
    const bool stream = streams && direct;
    done += count;
    for (std::byte* to = direct ? target.data + x * size : spare.data(); x < done; x += Step, to += Step * size) {
      if (target.store == Store::exact) {
        unrolled<(Step * size + line_bytes - 1) / line_bytes>(
            [&](auto line) PIXLANE_INLINE { prefetch_output(to + line * line_bytes); });
      }
      body(x, to, stream);
    }
    flush(stream);
    if (!direct) copy_bytes(next, spare.data(), count * size);
  }
}

template <class T, std::int64_t Step, class Body>
HWY_INLINE void sweep(const Target target, const Body& body) {
  sweep<T, Step>(target, body, [](bool /*stream*/) {});
}

/// Calls `body` with the band of a filter less its `first` rows.
template <class Body>
HWY_INLINE void with_rows_from(const Band& band, std::int64_t first, const Body& body) {
  const RowList input = band.inputs[0] + first;
  Band rest = band;
  rest.inputs = {&input, 1};
  rest.out += first;
  rest.upcoming += first;
  rest.rows.begin += first;
  body(rest);
}

/// The samples of row `r` that make the piece at `x`, for samples of `size` bytes.
HWY_INLINE Rows piece_of(const Band& band, std::int64_t r, std::int64_t x, std::int64_t chunk, std::int64_t samples,
                         std::int64_t size) {
  const std::int64_t head = band.store == Store::stream ? bytes_to_line(band.out[r]) >> (size / 2) : 0;
  return {x == 0 ? 0 : x + head, std::min(x + chunk + head, samples)};
}

/// Calls `body(row, x, target)` for pieces of about `chunk` samples of the band's rows, all rows of one column of
/// pieces before the next. They meet at cache lines, so a piece may be up to a line longer.
template <class Body>
HWY_INLINE void for_each_piece(const Band& band, const graph::Element& output, std::int64_t chunk, const Body& body) {
  const std::int64_t samples = band.width * output.channels;
  const std::int64_t size = size_of(output.type);
  for (std::int64_t x = 0; x < samples; x += chunk) {
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const Rows part = piece_of(band, r, x, chunk, samples, size);
      if (!part.empty()) body(r, part.begin, Target{band.out[r] + part.begin * size, part.count(), band.store});
    }
  }
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// Walks along several rows side by side, which may each end where the caller's memory does.
#pragma once

#include <span>

#include "cpu/kernels/convert.hpp"
#include "cpu/x86_features.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// Calls `body(T{})` with the C++ type of a `u8`, `u16`, `i16` or `f32` sample.
template <class Body>
KernelPtr with_image_type(Type type, const Body& body) {
  if (type == u8) return body(std::uint8_t{});
  if (type == u16) return body(std::uint16_t{});
  return type == i16 ? KernelPtr(body(std::int16_t{})) : KernelPtr(body(float{}));
}

/// Up to `max_frames_at_once` rows of `T`, read `Step` samples at a time.
template <class T, std::int64_t Step>
class Abreast {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  HWY_INLINE Abreast(std::int64_t count, std::int64_t samples, const auto& row_at) : count_(count), samples_(samples) {
    for (std::int64_t i = 0; i < count; ++i) rows_.data()[i] = row_at(i);
  }
  Abreast(const Abreast&) = delete;
  Abreast& operator=(const Abreast&) = delete;

  /// Moves on to sample `x`. A step that reaches past the rows' ends finds zeros there, and must be the last.
  HWY_INLINE void go_to(std::int64_t x) {
    offset_ = x * bytes_of<T>;
    if (HWY_LIKELY(x + Step <= samples_)) return;
    ends_ = {};
    for (std::int64_t i = 0; i < count_; ++i) {
      std::memcpy(ends_.data() + i * Step, rows_.data()[i] + offset_,
                  static_cast<std::size_t>(samples_ - x) * sizeof(T));
      rows_.data()[i] = raw(ends_.data() + i * Step);
    }
    offset_ = 0;
  }

  /// Calls `body(index of the row, its samples)` for each row, in order.
  template <class Body>
  HWY_INLINE void each(const Body& body) const {
    for (std::int64_t i = 0; i < count_; ++i) {
      const std::byte* const from = rows_.data()[i] + offset_;
      for (std::int64_t line = 0; line < Step * bytes_of<T>; line += line_bytes) prefetch(from + line + ahead_);
      body(i, from);
    }
  }
  HWY_INLINE const std::byte* front() const { return rows_[0] + offset_; }

 private:
  /// Less than for one stream, since the requests of all rows share the queues.
  std::int64_t ahead_ = core_traits().abreast_prefetch;
  std::int64_t count_;
  std::int64_t samples_;
  std::int64_t offset_ = 0;
  std::array<const std::byte*, max_frames_at_once> rows_;
  std::array<T, max_frames_at_once * Step> ends_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

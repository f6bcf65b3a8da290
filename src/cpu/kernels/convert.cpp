#include "cpu/kernels/convert.hpp"

#include <bit>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <class Lane, class T>
void read(const std::byte* from, std::int64_t count, void* to) {
  constexpr std::int64_t step = lanes<Lane>;
  auto* out = static_cast<Lane*>(to);
  if (count < step) {
    std::array<T, step> few{};
    std::memcpy(few.data(), from, static_cast<std::size_t>(count) * sizeof(T));
    return put(load_as<Lane, T>(few.data()), out);
  }
  const std::int64_t last = count - step;
#pragma GCC unroll 2
  for (std::int64_t x = 0; x < last; x += step) put(load_as<Lane, T>(from + x * bytes_of<T>), out + x);
  put(load_as<Lane, T>(from + last * bytes_of<T>), out + last);
}

template <class T, class V>
HWY_INLINE V clamped(V v) {
  using Lane = hn::TFromV<V>;
  const V low = splat<Lane>(std::numeric_limits<T>::min());
  v = std::is_signed_v<T> ? hn::Max(hn::IfThenZeroElse(hn::IsNaN(v), v), low) : hn::IfThenElseZero(v > low, v);
  return hn::Min(v, splat<Lane>(std::numeric_limits<T>::max()));
}

/// One vector of 32-bit lanes that narrow to the right samples of type `T`.
template <class T>
HWY_INLINE I32 whole(const std::int32_t* from) {
  const I32 v = load<std::int32_t>(from);
  if constexpr (std::is_same_v<T, std::uint8_t> || std::is_signed_v<T>) return v;
  const I32 positive = hn::Max(v, splat<std::int32_t>(0));
  return sizeof(T) == 4 ? positive : hn::Min(positive, splat<std::int32_t>(0xFFFF));
}

template <class T>
HWY_INLINE I32 whole(const float* from) {
  // x86 passes the second operand's NaN on. That and what is too low become the least integer, which narrows to 0.
  if constexpr (HWY_TARGET <= HWY_AVX2 && sizeof(T) == 1) return nearest(hn::Min(splat<float>(255), load<float>(from)));
  const F32 v = clamped<T>(load<float>(from));
  if constexpr (sizeof(T) < 4) return nearest(v);
  const F32 half = splat<float>(0x1p31);
  const I32 upper = hn::ConvertTo(tag<std::int32_t>, v - half) | splat<std::int32_t>(1U << 31);
  return hn::IfThenElse(hn::RebindMask(tag<std::int32_t>, v < half), nearest(hn::Min(v, half)), upper);
}

template <class T>
HWY_INLINE I32 whole(const double* from) {
  return nearest(clamped<T>(load<double>(from)), clamped<T>(load<double>(from + lanes<double>)));
}

template <class T, class Lane>
HWY_INLINE auto samples(const Lane* from) {
  constexpr std::int64_t n = lanes<std::int32_t>;
  if constexpr (std::is_same_v<T, float> && std::is_same_v<Lane, double>) {
    const hn::Half<hn::ScalableTag<float>> half;
    return hn::Combine(tag<float>, hn::DemoteTo(half, load<double>(from + n / 2)),
                       hn::DemoteTo(half, load<double>(from)));
  } else if constexpr (std::is_same_v<T, float>) {
    return load_as<float, Lane>(from);
  } else if constexpr (sizeof(T) == 4) {
    return whole<T>(from);
  } else if constexpr (std::is_same_v<T, std::int16_t>) {
    return narrow(whole<T>(from), whole<T>(from + n));
  } else if constexpr (sizeof(T) == 2) {
    const I32 middle = splat<std::int32_t>(0x8000);
    return narrow(whole<T>(from) - middle, whole<T>(from + n) - middle) ^ splat<std::int16_t>(0x8000);
  } else {
    return narrow(whole<T>(from), whole<T>(from + n), whole<T>(from + 2 * n), whole<T>(from + 3 * n));
  }
}

template <class Lane, class T>
void write(const void* from, Target target) {
  sweep<T, lanes<T>>(target, [&](std::int64_t x, std::byte* to, bool stream)
                                 PIXLANE_INLINE { put(samples<T>(static_cast<const Lane*>(from) + x), to, stream); });
}

void shift_to_bytes(const std::int32_t* sums, int bits, Target target) {
  sweep<std::uint8_t, vector_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
    const auto part = [&](int i) PIXLANE_INLINE {
      return hn::ShiftRightSame(load<std::int32_t>(sums + x + i * lanes<std::int32_t>), bits);
    };
    put(narrow(part(0), part(1), part(2), part(3)), to, stream);
  });
}

}  // namespace

template <class Lane>
Reader reader_for(Type type) {
  return with_type(type, []<class T>(T) -> Reader {
    if constexpr (std::is_integral_v<Lane> && !std::is_integral_v<T>) {
      return nullptr;
    } else {
      return read<Lane, T>;
    }
  });
}

template <class Lane>
Writer writer_for(Type type) {
  // Only sums are `i32`, and those are never in `f32` lanes.
  if constexpr (!std::is_same_v<Lane, float>) {
    if (type == i32) return write<Lane, std::int32_t>;
  }
  return with_type(type, []<class T>(T) -> Writer { return write<Lane, T>; });
}

template Reader reader_for<std::int32_t>(Type);
template Reader reader_for<float>(Type);
template Reader reader_for<double>(Type);
template Writer writer_for<std::int32_t>(Type);
template Writer writer_for<float>(Type);
template Writer writer_for<double>(Type);

Quotient::Quotient(Type output, std::int64_t divisor, std::int64_t largest, bool rounds_down)
    : size_(size_of(output)),
      divisor_(divisor),
      rounds_down_(rounds_down),
      needs_double_(!divides_in_float(static_cast<double>(largest), static_cast<double>(divisor))),
      writer_(divisor == 1 ? writer_for<std::int32_t>(output)
                           : (needs_double_ ? writer_for<double> : writer_for<float>)(output)) {}

template <class Lane>
void Quotient::divide(const std::int32_t* sums, Target to) const {
  alignas(line_bytes) std::array<Lane, chunk_samples + 2 * line_bytes> quotients;  // NOLINT(*-member-init)
  const Vec<Lane> divisor = splat<Lane>(divisor_);
  for (std::int64_t done = 0; done < to.count;) {
    std::byte* const out = to.data + done * size_;
    const std::int64_t count = std::min<std::int64_t>(to.count - done, chunk_samples + bytes_to_line(out) / size_);
    for (std::int64_t x = 0; x < count; x += lanes<Lane>) {
      const Vec<Lane> quotient = load_as<Lane, std::int32_t>(sums + done + x) / divisor;
      put(rounds_down_ ? hn::Floor(quotient) : quotient, quotients.data() + x);
    }
    writer_(quotients.data(), {out, count, to.store});
    done += count;
  }
}

void Quotient::write(const std::int32_t* sums, Target to) const {
  if (divisor_ == 1) return writer_(sums, to);
  if (rounds_down_ && size_ == 1)
    return shift_to_bytes(sums, std::min(std::countr_zero(static_cast<std::uint64_t>(divisor_)), 31), to);
  return needs_double_ ? divide<double>(sums, to) : divide<float>(sums, to);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#include "io/samples.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

namespace pixlane::io {
namespace {

float from_half(std::uint16_t half) {
  const int exponent = half >> 10 & 31;
  const int fraction = half & 1023;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 1024), std::max(exponent, 1) - 25);
  if (exponent == 31) {
    size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  }
  return half >> 15 != 0 ? -size : size;
}

/// The bits of sample `index`.
std::uint32_t bits_at(const std::byte* from, std::int64_t index, int bits) {
  std::uint64_t value = 0;
  if (bits % 8 == 0) {
    std::memcpy(&value, from + index * (bits / 8), static_cast<std::size_t>(bits / 8));
    return static_cast<std::uint32_t>(value);
  }
  const std::int64_t end = (index + 1) * bits;
  for (std::int64_t at = index * bits / 8; at * 8 < end; ++at) value = value << 8 | load<std::uint8_t>(from, at);
  return static_cast<std::uint32_t>(value >> (-end & 7) & ((std::uint64_t{1} << bits) - 1));
}

template <class T>
void spread(const std::byte* from, std::int64_t count, std::byte* to, std::int64_t step) {
  for (std::int64_t i = 0; i < count; ++i) store(to, i * step, load<T>(from, i));
}

template <class Wide, class Narrow>
bool narrow(const std::byte* from, std::int64_t count, std::byte* to, std::int64_t step) {
  bool fit = true;
  for (std::int64_t i = 0; i < count; ++i) {
    fit &= std::in_range<Narrow>(load<Wide>(from, i));
    store(to, i * step, static_cast<Narrow>(load<Wide>(from, i)));
  }
  return fit;
}

template <class T>
void swap_first_and_third(std::byte* row, std::int64_t samples, std::int64_t channels) {
  for (std::int64_t i = 0; i < samples; i += channels) {
    const T first = load<T>(row, i);
    store(row, i, load<T>(row, i + 2));
    store(row, i + 2, first);
  }
}

}  // namespace

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

void append_little_endian(std::string& bytes, std::int64_t value, int count) {
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(value >> (8 * i));
}

void append_big_endian(std::string& bytes, std::int64_t value, int count) {
  for (int i = count - 1; i >= 0; --i) bytes += static_cast<char>(value >> (8 * i));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

double load_number(const std::byte* row, std::int64_t index, Type type) {
  if (type == u8 || type == Type::boolean) return load<std::uint8_t>(row, index);
  if (type == u16) return load<std::uint16_t>(row, index);
  if (type == i16) return load<std::int16_t>(row, index);
  if (type == i32) return load<std::int32_t>(row, index);
  if (type == u32) return load<std::uint32_t>(row, index);
  if (type == f16) return from_half(load<std::uint16_t>(row, index));
  return type == f64 ? load<double>(row, index) : load<float>(row, index);
}

void store_number(std::byte* row, std::int64_t index, Type type, double value) {
  const auto as = [&]<class T>(T highest) {
    store(row, index, static_cast<T>(std::fmin(std::fmax(std::round(value), std::numeric_limits<T>::min()), highest)));
  };
  if (type == u8) as(std::numeric_limits<std::uint8_t>::max());
  if (type == u16) as(std::numeric_limits<std::uint16_t>::max());
  if (type == i16) as(std::numeric_limits<std::int16_t>::max());
  if (type == i32) as(std::numeric_limits<std::int32_t>::max());
  if (type == u32) as(std::numeric_limits<std::uint32_t>::max());
  if (type == f32) store(row, index, static_cast<float>(value));
  if (type == f64) store(row, index, value);
}

void divide_by_alpha(const View& rows) {
  const Type type = rows.type();
  const std::int64_t last = rows.channels() - 1;
  for (std::int64_t y = 0; y < rows.height(); ++y) {
    for (std::int64_t i = 0; i < rows.width() * rows.channels(); i += rows.channels()) {
      const double alpha = load_number(rows.row(y), i + last, type) / (type == u8 ? 255 : 65535);
      for (std::int64_t c = i; alpha > 0 && c < i + last; ++c)
        store_number(rows.row(y), c, type, load_number(rows.row(y), c, type) / alpha);
    }
  }
}

void swap_bytes(std::byte* samples, std::int64_t count, int size) {
  for (std::int64_t i = 0; size == 2 && i < count; ++i) {
    store(samples, i, __builtin_bswap16(load<std::uint16_t>(samples, i)));
  }
  for (std::int64_t i = 0; size == 4 && i < count; ++i) {
    store(samples, i, __builtin_bswap32(load<std::uint32_t>(samples, i)));
  }
  for (std::int64_t i = 0; size == 8 && i < count; ++i) {
    store(samples, i, __builtin_bswap64(load<std::uint64_t>(samples, i)));
  }
}

void swap_bytes(const View& rows) {
  for (std::int64_t y = 0; y < rows.height(); ++y) {
    swap_bytes(rows.row(y), rows.width() * rows.channels(), size_of(rows.type()));
  }
}

void swap_red_and_blue(const View& rows) {
  const Dims& dims = rows.spec().dims();
  const int size = size_of(rows.type());
  auto* swap = size == 1 ? swap_first_and_third<std::uint8_t> : swap_first_and_third<std::uint16_t>;
  if (size == 4) swap = swap_first_and_third<std::uint32_t>;
  if (size == 8) swap = swap_first_and_third<std::uint64_t>;
  for (std::int64_t y = 0; y < rows.height(); ++y) {
    swap(rows.row(y), rows.spec().row_bytes() / size, dims[dims.rank() - 1]);
  }
}

std::optional<Type> StoredType::type() const {
  if (bits < 1 || (bits > 32 && bits != 64)) return std::nullopt;
  if (kind == Kind::floating && bits == 64) return f64;
  if (kind == Kind::floating) return bits == 16 || bits == 32 ? std::optional(f32) : std::nullopt;
  if (bits > 16) return kind == Kind::signed_integer ? i32 : u32;
  if (kind == Kind::signed_integer) return i16;
  return bits > 8 ? u16 : u8;
}

bool StoredType::is_native() const {
  const std::optional<Type> to = type();
  return to && bits == 8 * size_of(*to);
}

bool StoredType::unpack(const std::byte* from, std::int64_t count, std::byte* to, std::int64_t step) const {
  const int size = size_of(type().value_or(u8));
  if (is_native()) {
    if (step == 1) {
      std::memcpy(to, from, static_cast<std::size_t>(count * size));
    } else if (size == 1) {
      spread<std::uint8_t>(from, count, to, step);
    } else if (size == 8) {
      spread<std::uint64_t>(from, count, to, step);
    } else {
      (size == 2 ? spread<std::uint16_t> : spread<std::uint32_t>)(from, count, to, step);
    }
    return true;
  }
  if (bits == 64) {
    const auto fit =
        kind == Kind::signed_integer ? narrow<std::int64_t, std::int32_t> : narrow<std::uint64_t, std::uint32_t>;
    return fit(from, count, to, step);
  }
  for (std::int64_t i = 0; i < count; ++i) {
    std::uint32_t value = bits_at(from, i, bits);
    if (kind == Kind::floating) value = std::bit_cast<std::uint32_t>(from_half(static_cast<std::uint16_t>(value)));
    if (kind == Kind::signed_integer && value >> (bits - 1) != 0) value |= ~0U << bits;
    std::memcpy(to + i * step * size, &value, static_cast<std::size_t>(size));
  }
  return true;
}

}  // namespace pixlane::io

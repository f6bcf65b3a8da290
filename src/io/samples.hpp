// The ways in which files store numbers, and their conversion to pixlane's sample types.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <pixlane/view.hpp>
#include <string>
#include <string_view>

namespace pixlane::io {

static_assert(std::endian::native == std::endian::little);

std::uint32_t little_endian(std::string_view bytes);
std::uint32_t big_endian(std::string_view bytes);
void append_little_endian(std::string& bytes, std::int64_t value, int count);
void append_big_endian(std::string& bytes, std::int64_t value, int count);
/// Absent unless all of `text` is a whole number.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Sample `index` of a row at any alignment.
template <class T>
T load(const std::byte* row, std::int64_t index) {
  T sample;
  std::memcpy(&sample, row + index * std::int64_t{sizeof(T)}, sizeof(T));
  return sample;
}
template <class T>
void store(std::byte* row, std::int64_t index, T sample) {
  std::memcpy(row + index * std::int64_t{sizeof(T)}, &sample, sizeof(T));
}
double load_number(const std::byte* row, std::int64_t index, Type type);
/// Rounds and saturates for an integer type. `type` is not `f16`.
void store_number(std::byte* row, std::int64_t index, Type type, double value);
/// Turns colours that are premultiplied by alpha, the last channel, into straight ones. For `u8` and `u16`.
void divide_by_alpha(const View& rows);

/// Reverses the bytes of each of `count` samples of `size` bytes.
void swap_bytes(std::byte* samples, std::int64_t count, int size);
void swap_bytes(const View& rows);
/// Between RGB and BGR, with or without alpha.
void swap_red_and_blue(const View& rows);
constexpr bool is_bgr(Format format) { return format == Format::bgr || format == Format::bgra; }
/// `count` rows of any value, from `y`.
template <class Byte>
BasicView<Byte> rows_of(const BasicView<Byte>& view, std::int64_t y, std::int64_t count) {
  if (view.spec().kind() == Kind::image) return view.crop({0, y, view.width(), count});
  std::array<std::int64_t, Dims::max_rank> lengths{count};
  const Dims& dims = view.spec().dims();
  for (int axis = 1; axis < dims.rank(); ++axis) lengths[static_cast<std::size_t>(axis)] = dims[axis];
  const Dims fewer(std::span(lengths.data(), static_cast<std::size_t>(dims.rank())));
  return {view.row(y), Spec::array(fewer, view.type(), view.format()), view.stride(), view.memory()};
}

/// A rectangle of an interleaved image, or of an array of rows x columns x channels.
template <class Byte>
BasicView<Byte> part_of(const BasicView<Byte>& view, const Rect& rect) {
  if (view.spec().kind() == Kind::image) return view.crop(rect);
  const Dims& dims = view.spec().dims();
  if (dims.rank() != 3) return rows_of(view, rect.y, rect.height);
  return {view.row(rect.y) + rect.x * dims[2] * size_of(view.type()),
          Spec::array({rect.height, rect.width, dims[2]}, view.type(), view.format()), view.stride(), view.memory()};
}

/// What holds such a rectangle.
inline Spec spec_of_part(const Spec& whole, const Rect& rect) {
  return part_of(ConstView(nullptr, whole), {0, 0, rect.width, rect.height}).spec();
}

/// Samples that are whole bytes are little-endian, and others are packed from the highest bit down.
struct StoredType {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, floating };

  Kind kind = Kind::unsigned_integer;
  int bits = 8;

  /// The narrowest type that keeps every value, if there is one. 64-bit integers become 32-bit ones.
  std::optional<Type> type() const;
  /// Whether the stored bytes are those of `type()`.
  bool is_native() const;
  std::int64_t bytes(std::int64_t count) const { return (count * bits + 7) / 8; }

  /// Converts `count` samples, and puts them `step` samples apart. False if one does not fit the type.
  bool unpack(const std::byte* from, std::int64_t count, std::byte* to, std::int64_t step = 1) const;
};

/// What to say of a file for which `unpack` fails.
inline constexpr std::string_view too_wide_integers =
    "its 64-bit integers do not all fit in 32 bits; save them as 64-bit float";

/// `light` is what the inks leave of it, from 0 to `full`: each of C, M, Y and K is `full` where there is no ink.
constexpr std::uint32_t under_black(std::uint32_t light, std::uint32_t black, std::uint32_t full) {
  return (light * black + full / 2) / full;
}

}  // namespace pixlane::io

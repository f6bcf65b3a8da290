// What a value is, apart from where it is stored: kind, sample type, pixel format and dimensions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <pixlane/export.hpp>
#include <span>
#include <string>
#include <string_view>

namespace pixlane {

/// The type of one sample. `f16` is for the edges of a pipeline. `f64` is for tables, and like `boolean`, which is a
/// byte, for the inputs of a formula or a cast.
enum class Type : std::uint8_t { u8, u16, i16, u32, f32, f16, f64, i32, boolean };
inline constexpr Type u8 = Type::u8;
inline constexpr Type u16 = Type::u16;
inline constexpr Type i16 = Type::i16;
inline constexpr Type u32 = Type::u32;
inline constexpr Type i32 = Type::i32;
inline constexpr Type f32 = Type::f32;
inline constexpr Type f16 = Type::f16;
inline constexpr Type f64 = Type::f64;

/// The bytes in one sample.
constexpr int size_of(Type type) {
  // A digit for each type, the first on the right. Comparisons become an indirect jump, which small calls feel.
  return static_cast<int>(0x148244221ULL >> (4 * static_cast<int>(type) & 63) & 15);
}

/// An image, an array of any rank (histograms, stacked patches), or a table of rows (boxes, components).
enum class Kind : std::uint8_t { image, array, table };

/// What the channels mean. An image made with `unspecified` is gray, gray_alpha, rgb or rgba by its channel count.
enum class Format : std::uint8_t {
  unspecified,
  gray,
  gray_alpha,
  rgb,
  rgba,
  bgr,
  bgra,
  // Three channels of `u8`, which `rgb` and `gray` take. An odd last row or column of 4:2:0 has chroma of its own, and
  // 4:2:2 has an even width.
  nv12,  ///< A plane of Y, and one of U and V side by side for each 2x2 pixels.
  i420,  ///< A plane of Y, and one each of U and V for each 2x2 pixels.
  yuyv,  ///< Y U Y V for each two pixels.
  // One channel of `u16`, packed as GenICam defines. Rows are whole bytes. Every operator takes them.
  mono10p,       ///< Four pixels in five bytes, lowest bit first.
  mono12p,       ///< Two pixels in three bytes, lowest bit first.
  mono10packed,  ///< Two pixels in three bytes, with their low bits in the middle one.
  mono12packed,  ///< The same.
  yuv422_8,      ///< GenICam's YUV: the bytes of `yuyv`, always over the full range of 0 to 255.
  uyvy,          ///< U Y V Y for each two pixels.
  nv21,          ///< `nv12` with V before U.
  p010,          ///< `nv12` in `u16`, with its 10 bits highest. P012 and P016 are read by it too.
};

constexpr bool is_yuv(Format format) {
  return (format >= Format::nv12 && format <= Format::yuyv) || format >= Format::yuv422_8;
}
/// Whether it is YUV whose chroma is in planes of half the height and half the width.
constexpr bool is_420(Format format) {
  return format == Format::nv12 || format == Format::i420 || format == Format::nv21 || format == Format::p010;
}
/// Whether pixels share bytes: YUV, or a packed format. Only a pipeline's inputs can be so.
constexpr bool is_encoded(Format format) { return format >= Format::nv12; }

/// Whether a pixel's channels lie side by side (H x W x C) or each in a plane of its own (C x H x W).
enum class Layout : std::uint8_t { interleaved, planar };

/// How many of a value a call has: one, one for each frame of the batch, or one for each box.
enum class Scope : std::uint8_t { call, frame, patch };

struct Shape {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 1;

  bool operator==(const Shape&) const = default;
};

/// The lengths of a value's axes, outermost first.
class PIXLANE_API Dims {
 public:
  static constexpr int max_rank = 6;

  Dims() = default;
  explicit Dims(std::span<const std::int64_t> lengths);
  Dims(std::initializer_list<std::int64_t> lengths) : Dims(std::span(lengths.begin(), lengths.size())) {}

  int rank() const { return rank_; }
  std::int64_t operator[](int axis) const { return lengths_[static_cast<std::size_t>(axis)]; }
  const std::int64_t* begin() const { return lengths_.data(); }
  const std::int64_t* end() const { return lengths_.data() + rank_; }

  bool operator==(const Dims&) const = default;

 private:
  std::array<std::int64_t, max_rank> lengths_{};
  int rank_ = 0;
};

/// Describes one value. Every value is stored as rows: the first axis has a stride, and the others are dense.
/// An image's dims are height, width and channels in either layout.
class PIXLANE_API Spec {
 public:
  Spec() = default;

  /// Throws ArgumentError unless there are 1 to 4 channels and the format has that many.
  static Spec image(Shape shape, Type type, Format format = Format::unspecified, Layout layout = Layout::interleaved);
  /// An image in a format that fixes its channels and its type: YUV, or a packed one.
  static Spec encoded(std::int64_t height, std::int64_t width, Format format);
  /// `format` gives the meaning of the last axis, for an array of images.
  static Spec array(const Dims& dims, Type type, Format format = Format::unspecified);
  static Spec table(std::int64_t rows, std::int64_t columns, Type type);

  Kind kind() const { return kind_; }
  Type type() const { return type_; }
  Format format() const { return format_; }
  Layout layout() const { return layout_; }
  const Dims& dims() const { return dims_; }

  /// The first axis, the second, and the product of the rest.
  Shape shape() const { return {dims_[0], dims_.rank() > 1 ? dims_[1] : 1, channels_}; }
  int planes() const {
    if (is_420(format_)) return format_ == Format::i420 ? 3 : 2;
    return layout_ == Layout::planar ? static_cast<int>(channels_) : 1;
  }
  /// The rows of one plane, and the bytes in each.
  std::int64_t rows(int plane = 0) const { return plane > 0 && is_yuv(format_) ? (dims_[0] + 1) / 2 : dims_[0]; }
  std::int64_t row_bytes(int plane = 0) const {
    if (is_encoded(format_)) return encoded_row_bytes(plane);
    return shape().width * (layout_ == Layout::planar ? 1 : channels_) * size_of(type_);
  }
  std::int64_t bytes() const {
    return rows() * row_bytes() + (planes() > 1 ? (planes() - 1) * rows(1) * row_bytes(1) : 0);
  }

  bool operator==(const Spec&) const = default;

 private:
  Spec(Kind kind, const Dims& dims, Type type, Format format, Layout layout);
  std::int64_t encoded_row_bytes(int plane) const;

  Dims dims_;
  std::int64_t channels_ = 1;
  Kind kind_ = Kind::image;
  Type type_ = u8;
  Format format_ = Format::gray;
  Layout layout_ = Layout::interleaved;
};

PIXLANE_API std::string_view to_string(Type type);
PIXLANE_API std::string_view to_string(Format format);
PIXLANE_API std::string_view to_string(Scope scope);
/// For example "640x480 rgb u8" (width first) or "array (400, 3, 3, 9) f32".
PIXLANE_API std::string to_string(const Spec& spec);

/// These take the names that `to_string` gives, and throw ArgumentError for any other. A packed format may also have
/// the name of a Bayer sensor's, such as BayerRG12p.
PIXLANE_API Type parse_type(std::string_view name);
PIXLANE_API Format parse_format(std::string_view name);

}  // namespace pixlane

#include <algorithm>
#include <pixlane/spec.hpp>

#include "core/encoding.hpp"
#include "core/fail.hpp"
#include "core/words.hpp"

namespace pixlane {
namespace {

constexpr std::array<std::string_view, 9> type_names{"u8", "u16", "i16", "u32", "f32", "f16", "f64", "i32", "bool"};
constexpr std::array<std::string_view, 18> format_names{
    "unspecified", "gray",    "gray_alpha", "rgb",          "rgba",         "bgr",      "bgra", "nv12", "i420",
    "yuyv",        "mono10p", "mono12p",    "mono10packed", "mono12packed", "yuv422_8", "uyvy", "nv21", "p010"};
constexpr std::array<int, 18> format_channels{0, 1, 2, 3, 4, 3, 4, 3, 3, 3, 1, 1, 1, 1, 3, 3, 3, 3};
constexpr std::array<Format, 4> format_by_channels{Format::gray, Format::gray_alpha, Format::rgb, Format::rgba};

/// Leaves room to add and round sizes without overflow.
constexpr std::int64_t max_bytes = std::int64_t{1} << 56;

template <class Enum>
Enum parse_name(std::string_view what, std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(name));
  if (found == names.end()) fail("'{}' is not a {}: expected {}", name, what, one_of(names));
  return static_cast<Enum>(found - names.begin());
}

std::string dims_text(const Dims& dims) {
  std::string text = "(";
  for (const std::int64_t length : dims) text += fmt::format("{}{}", text.size() > 1 ? ", " : "", length);
  return text + ")";
}

}  // namespace

Dims::Dims(std::span<const std::int64_t> lengths) : rank_(static_cast<int>(lengths.size())) {
  if (lengths.empty() || lengths.size() > max_rank) fail("a value has 1 to {} axes, not {}", max_rank, lengths.size());
  std::ranges::copy(lengths, lengths_.begin());
}

Spec::Spec(Kind kind, const Dims& dims, Type type, Format format, Layout layout)
    : dims_(dims), kind_(kind), type_(type), format_(format), layout_(layout) {
  std::int64_t bytes = size_of(type);
  for (const std::int64_t length : dims) {
    if (length < 0) fail("the shape {} has a negative length", dims_text(dims));
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(length, 1), &bytes) || bytes > max_bytes) {
      fail("the shape {} is too large for any memory", dims_text(dims));
    }
  }
  for (int axis = 2; axis < dims.rank(); ++axis) channels_ *= dims[axis];
  if (format == Format::unspecified) return;
  const int expected = format_channels[static_cast<std::size_t>(format)];
  if (dims.rank() == 0 || dims[dims.rank() - 1] != expected) {
    fail("the format {} has {} channel(s), but the shape is {}", to_string(format), expected, dims_text(dims));
  }
  if (!is_encoded(format)) return;
  if (const Type own = is_yuv(format) ? plane_type(format) : u16;
      kind != Kind::image || type != own || layout != Layout::interleaved) {
    fail("the format {} is for an image of {}, and has a layout of its own", to_string(format), to_string(own));
  }
  if (const int across = group_of(format, 0).across; dims[1] % across != 0) {
    fail("the width of a {} image must be a multiple of {}, but the size is {}x{}", to_string(format), across, dims[1],
         dims[0]);
  }
}

Spec Spec::encoded(std::int64_t height, std::int64_t width, Format format) {
  if (!is_encoded(format)) fail("{} is not a YUV or packed format", to_string(format));
  return is_yuv(format) ? image({height, width, 3}, plane_type(format), format)
                        : image({height, width, 1}, u16, format);
}

std::int64_t Spec::encoded_row_bytes(int plane) const {
  const PlaneGroup group = group_of(format_, plane);
  return (dims_[1] + group.across - 1) / group.across * group.bytes;
}

Spec Spec::image(Shape shape, Type type, Format format, Layout layout) {
  if (shape.channels < 1 || shape.channels > 4) fail("an image has 1 to 4 channels, not {}", shape.channels);
  if (format == Format::unspecified) format = format_by_channels[static_cast<std::size_t>(shape.channels - 1)];
  if (shape.channels == 1) layout = Layout::interleaved;
  return {Kind::image, {shape.height, shape.width, shape.channels}, type, format, layout};
}

Spec Spec::array(const Dims& dims, Type type, Format format) {
  return {Kind::array, dims, type, format, Layout::interleaved};
}

Spec Spec::table(std::int64_t rows, std::int64_t columns, Type type) {
  return {Kind::table, {rows, columns}, type, Format::unspecified, Layout::interleaved};
}

std::string_view to_string(Type type) { return type_names[static_cast<std::size_t>(type)]; }
std::string_view to_string(Format format) { return format_names[static_cast<std::size_t>(format)]; }

std::string_view to_string(Scope scope) {
  constexpr std::array<std::string_view, 3> names{"call", "frame", "patch"};
  return names[static_cast<std::size_t>(scope)];
}

std::string to_string(const Spec& spec) {
  if (spec.kind() != Kind::image) {
    return fmt::format("{} {} {}", spec.kind() == Kind::array ? "array" : "table", dims_text(spec.dims()),
                       to_string(spec.type()));
  }
  return fmt::format("{}x{} {}{} {}", spec.shape().width, spec.shape().height,
                     spec.layout() == Layout::planar ? "planar " : "", to_string(spec.format()),
                     to_string(spec.type()));
}

Type parse_type(std::string_view name) { return parse_name<Type>("sample type", name, type_names); }

Format parse_format(std::string_view name) {
  std::string lower = lower_case(name);
  // The order of a sensor's colours is an argument of `demosaic`, and makes no difference to the packing.
  for (const std::string_view bayer : {"bayerrg", "bayergr", "bayergb", "bayerbg"}) {
    if (lower.starts_with(bayer)) lower.replace(0, bayer.size(), "mono");
  }
  // Other names of GenICam's and ffmpeg's.
  constexpr std::array<std::pair<std::string_view, Format>, 9> aliases{{{"mono8", Format::gray},
                                                                        {"rgb8", Format::rgb},
                                                                        {"bgr8", Format::bgr},
                                                                        {"rgba8", Format::rgba},
                                                                        {"bgra8", Format::bgra},
                                                                        {"yuyv422", Format::yuyv},
                                                                        {"uyvy422", Format::uyvy},
                                                                        {"p010le", Format::p010},
                                                                        {"p016le", Format::p010}}};
  for (const auto& [alias, format] : aliases) {
    if (lower == alias) return format;
  }
  if (lower == "mono10" || lower == "mono12" || lower == "mono14" || lower == "mono16") {
    fail("{} is not packed: give its samples as u16, with no format", name);
  }
  const bool is_known = std::ranges::count(format_names, lower) > 0;
  return parse_name<Format>("pixel format", is_known ? lower : name, format_names);
}

}  // namespace pixlane

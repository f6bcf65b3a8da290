#include "frames.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace pixlane::gstreamer {
namespace {

/// The fourth byte of RGBx and BGRx is a channel like alpha.
constexpr std::array known_formats{
    PixelFormat{"NV12", Format::nv12},
    PixelFormat{"I420", Format::i420},
    PixelFormat{"YUY2", Format::yuyv},
    PixelFormat{"NV21", Format::nv21},
    PixelFormat{"UYVY", Format::uyvy},
    PixelFormat{"RGB", Format::rgb},
    PixelFormat{"BGR", Format::bgr},
    PixelFormat{"RGBA", Format::rgba},
    PixelFormat{"BGRA", Format::bgra},
    PixelFormat{"RGBx", Format::rgba},
    PixelFormat{"BGRx", Format::bgra},
    PixelFormat{"RGBA64_LE", Format::rgba, u16},
    PixelFormat{"GRAY8", Format::gray},
    PixelFormat{"GRAY16_LE", Format::gray, u16},
    PixelFormat{"rggb", Format::gray, u8, true},
    PixelFormat{"grbg", Format::gray, u8, true},
    PixelFormat{"gbrg", Format::gray, u8, true},
    PixelFormat{"bggr", Format::gray, u8, true},
};

int channels_in(Format format) {
  if (format == Format::gray) return 1;
  return format == Format::rgb || format == Format::bgr ? 3 : 4;
}

RgbOptions standard_of(const GstVideoColorimetry& colours) {
  if (colours.matrix != GST_VIDEO_COLOR_MATRIX_BT601 && colours.matrix != GST_VIDEO_COLOR_MATRIX_BT709)
    fail("pixlane decodes YUV of BT.601 and BT.709 only; put videoconvert ! video/x-raw,format=RGB before it");
  return {colours.matrix == GST_VIDEO_COLOR_MATRIX_BT709 ? YuvMatrix::bt709 : YuvMatrix::bt601,
          colours.range == GST_VIDEO_COLOR_RANGE_0_255 ? YuvRange::full : YuvRange::limited};
}

}  // namespace

Spec PixelFormat::spec(int width, int height) const {
  return is_encoded(format) ? Spec::encoded(height, width, format)
                            : Spec::image({height, width, channels_in(format)}, type, format);
}

GstStructure* PixelFormat::new_structure() const {
  return gst_structure_new(media_type(), "format", G_TYPE_STRING, name, "width", GST_TYPE_INT_RANGE, 1, G_MAXINT,
                           "height", GST_TYPE_INT_RANGE, 1, G_MAXINT, nullptr);
}

bool PixelFormat::is_in(const GstStructure* caps) const {
  const std::unique_ptr<GstStructure, void (*)(GstStructure*)> own(new_structure(), gst_structure_free);
  return gst_structure_can_intersect(own.get(), caps) != 0;
}

std::span<const PixelFormat> pixel_formats() { return known_formats; }

Caps all_caps() {
  GstCaps* const caps = gst_caps_new_empty();
  for (const PixelFormat& format : known_formats) gst_caps_append_structure(caps, format.new_structure());
  return Caps(gst_caps_simplify(caps));
}

const PixelFormat* format_for(const Spec& result, const PixelFormat* input) {
  const auto holds = [&](const PixelFormat& format) {
    return !format.is_bayer && format.format == result.format() && format.type == result.type() &&
           result.layout() == Layout::interleaved;
  };
  if (holds(*input)) return input;
  const auto* const found = std::ranges::find_if(known_formats, holds);
  if (found != known_formats.end()) return found;
  fail<TypeError>("GStreamer has no format for {}{} {}; end the pipeline with convert(u8, scale=...) or u8(...)",
                  result.layout() == Layout::planar ? "planar " : "", to_string(result.format()),
                  to_string(result.type()));
}

FrameLayout::FrameLayout(const GstCaps* caps) {
  const GstStructure* const fields = gst_caps_get_structure(caps, 0);
  const auto* const found =
      std::ranges::find_if(known_formats, [&](const PixelFormat& each) { return each.is_in(fields); });
  int width = 0;
  int height = 0;
  if (found == known_formats.end() || gst_structure_get_int(fields, "width", &width) == 0 ||
      gst_structure_get_int(fields, "height", &height) == 0)
    fail("the caps have no known format and size");
  format = found;
  spec = format->spec(width, height);
  // A mosaic's rows are laid out as those of a gray image are.
  if ((format->is_bayer ? gst_video_info_set_format(&info, GST_VIDEO_FORMAT_GRAY8, width, height)
                        : gst_video_info_from_caps(&info, caps)) == 0)
    fail("GStreamer has no layout for {}", to_string(spec));
  if (is_yuv(format->format)) standard = standard_of(info.colorimetry);
}

MappedFrame::MappedFrame(GstBuffer* buffer, const FrameLayout& layout, GstMapFlags access) : buffer_(buffer) {
  const GstVideoMeta* const meta = gst_buffer_get_video_meta(buffer);
  const gsize* const offsets = meta != nullptr ? meta->offset : layout.info.offset;
  const gint* const strides = meta != nullptr ? meta->stride : layout.info.stride;
  const Spec& spec = layout.spec;
  const auto bytes = static_cast<std::int64_t>(gst_buffer_get_size(buffer));
  for (int plane = 0; plane < spec.planes(); ++plane) {
    const auto first = static_cast<std::int64_t>(offsets[plane]);
    const std::int64_t last = first + (spec.rows(plane) - 1) * strides[plane];
    if (std::min(first, last) < 0 || std::max(first, last) + spec.row_bytes(plane) > bytes)
      fail("a buffer of {} bytes is too small for {} with a stride of {}", bytes, to_string(spec), strides[plane]);
  }
  if (gst_buffer_map(buffer, &map_, access) == 0) fail("a buffer cannot be mapped into this process's memory");
  std::array<View::Plane, View::max_planes> planes{};
  for (int plane = 0; plane < spec.planes(); ++plane)
    planes.data()[plane] = {map_.data + offsets[plane], strides[plane]};
  view_ = View(std::span(planes).first(static_cast<std::size_t>(spec.planes())), spec);
}

void MappedFrame::clear_padding(const FrameLayout& layout) const {
  const Spec& spec = layout.spec;
  for (int plane = 0; plane < spec.planes(); ++plane) {
    const std::int64_t stride = view_.stride(plane);
    if (stride != layout.info.stride[plane] || stride == spec.row_bytes(plane)) continue;
    auto* const first = reinterpret_cast<guint8*>(view_.data(plane));
    // A buffer may end with its last pixel.
    const std::int64_t bytes = map_.data + map_.size - first;
    for (std::int64_t y = 0; y < spec.rows(plane); ++y)
      std::fill(first + y * stride + spec.row_bytes(plane), first + std::min((y + 1) * stride, bytes), 0);
  }
}

}  // namespace pixlane::gstreamer

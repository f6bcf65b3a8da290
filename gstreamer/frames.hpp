// GStreamer's caps and buffers as pixlane's specs and views.
#pragma once

#include <gst/video/video.h>

#include <memory>
#include <optional>
#include <pixlane/operators/formats.hpp>
#include <pixlane/view.hpp>
#include <span>
#include <string_view>

namespace pixlane::gstreamer {

struct Unref {
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
};
using Caps = std::unique_ptr<GstCaps, Unref>;

struct PixelFormat {
  const char* name;  ///< GStreamer's.
  Format format;
  Type type = u8;
  bool is_bayer = false;

  const char* media_type() const { return is_bayer ? "video/x-bayer" : "video/x-raw"; }
  /// Throws ArgumentError for a size that the format cannot have.
  Spec spec(int width, int height) const;
  /// Caps of any size and rate.
  GstStructure* new_structure() const;
  /// Whether the caps allow it.
  bool is_in(const GstStructure* caps) const;
};

/// Those that cost least to take come first.
std::span<const PixelFormat> pixel_formats();
Caps all_caps();
/// For a result made from frames of `input`. Throws TypeError if GStreamer has none.
const PixelFormat* format_for(const Spec& result, const PixelFormat* input);

/// What fixed caps say.
struct FrameLayout {
  /// Throws ArgumentError for caps that are not such.
  explicit FrameLayout(const GstCaps* caps);

  const PixelFormat* format = nullptr;
  Spec spec;
  RgbOptions standard;
  /// The default strides and offsets.
  GstVideoInfo info{};
};

/// A buffer's frame, for as long as this lives.
class MappedFrame {
 public:
  /// Throws ArgumentError if the buffer does not hold one.
  MappedFrame(GstBuffer* buffer, const FrameLayout& layout, GstMapFlags access);
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame() { gst_buffer_unmap(buffer_, &map_); }

  const View& view() const { return view_; }
  /// Zeroes the bytes with which GStreamer pads rows, because a sink writes them out with the pixels. The gaps of any
  /// other stride may hold a larger image's pixels, and are left alone.
  void clear_padding(const FrameLayout& layout) const;

 private:
  GstBuffer* buffer_;
  GstMapInfo map_{};
  View view_;
};

}  // namespace pixlane::gstreamer

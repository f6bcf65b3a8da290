// Uncompressed video: reads Y4M, and reads and writes raw frames with no header at all.
#include <algorithm>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"
#include "io/yuv.hpp"

namespace pixlane::io {
namespace {

/// How each frame of a stream is stored.
struct VideoFormat {
  std::int64_t width = 0;
  std::int64_t height = 0;
  Format format = Format::gray;
  Type type = u8;
  bool big_endian = false;
  /// For Y4M and planar YUV.
  std::optional<VideoOrigin> origin{};

  const YuvLayout* yuv() const { return origin && origin->yuv ? &*origin->yuv : nullptr; }
};

int channels_of(Format format) {
  if (format == Format::gray || format == Format::gray_alpha) return format == Format::gray ? 1 : 2;
  return format == Format::rgb || format == Format::bgr ? 3 : 4;
}

/// Takes a name such as "420", "420jpeg", "422p10" or "444alpha". False if it is none.
bool set_yuv(VideoFormat& video, std::string_view name, bool full_range) {
  const std::string_view ratio = name.substr(0, 3);
  if (ratio != "420" && ratio != "422" && ratio != "444" && ratio != "411") return false;
  const std::string_view rest = name.substr(3);
  const bool sited =
      rest.empty() || rest == "p" || rest == "jpeg" || rest == "mpeg2" || rest == "paldv" || name == "444alpha";
  const std::int64_t bits = sited ? 8 : parse_integer(rest.substr(1)).value_or(0);
  if (!sited && (rest[0] != 'p' || bits < 8 || bits > 16)) return false;
  const YuvLayout layout{.width = video.width,
                         .height = video.height,
                         .x_shift = ratio == "411" ? 2 : static_cast<int>(ratio != "444"),
                         .y_shift = static_cast<int>(ratio == "420"),
                         .bits = static_cast<int>(bits),
                         .full_range = full_range,
                         .has_alpha = rest == "alpha"};
  video.origin = VideoOrigin{.yuv = layout, .bits = layout.bits};
  video.format = layout.has_alpha ? Format::rgba : Format::rgb;
  video.type = layout.type();
  return true;
}

/// Takes the names of ffmpeg's `-pix_fmt`, or a format and a type in pixlane's words. False if it is neither.
bool set_raw_pixels(VideoFormat& video, std::string_view name) {
  struct Alias {
    std::string_view name;
    Format format;
    Type type;
  };
  constexpr std::array<Alias, 15> aliases{{
      {"gray8", Format::gray, u8},
      {"gray10", Format::gray, u16},
      {"gray12", Format::gray, u16},
      {"gray14", Format::gray, u16},
      {"gray16", Format::gray, u16},
      {"grayf32", Format::gray, f32},
      {"ya8", Format::gray_alpha, u8},
      {"ya16", Format::gray_alpha, u16},
      {"rgb24", Format::rgb, u8},
      {"bgr24", Format::bgr, u8},
      {"rgb48", Format::rgb, u16},
      {"bgr48", Format::bgr, u16},
      {"rgba64", Format::rgba, u16},
      {"bgra64", Format::bgra, u16},
      {"rgbf32", Format::rgb, f32},
  }};
  // GenICam's samples of over 8 bits take two bytes, unless the name goes on.
  for (const std::string_view sensor : {"mono", "bayerrg", "bayergr", "bayergb", "bayerbg"}) {
    for (const int bits : {8, 10, 12, 14, 16}) {
      if (name != fmt::format("{}{}", sensor, bits)) continue;
      video.type = bits == 8 ? u8 : u16;
      return true;
    }
  }
  video.big_endian = name.ends_with("be");
  if (video.big_endian || name.ends_with("le")) name.remove_suffix(2);
  if (name.starts_with("yuv") && name != "yuv422_8") {
    const bool full_range = name.starts_with("yuvj");
    const std::string_view layout = name.substr(full_range ? 4 : 3);
    // Without the p these are cameras' names for interleaved samples; only 4:2:0 is always planar.
    const bool is_planar =
        layout == "420" || (layout.find('p') == 3 && (layout.size() == 4 || parse_integer(layout.substr(4))));
    return is_planar && !video.big_endian && set_yuv(video, layout, full_range);
  }
  if (const auto* alias = std::ranges::find(aliases, name, &Alias::name); alias != aliases.end()) {
    video.format = alias->format;
    video.type = alias->type;
    return true;
  }
  try {
    const std::size_t colon = name.find(':');
    video.format = parse_format(name.substr(0, colon));
    if (colon != std::string_view::npos) video.type = parse_type(name.substr(colon + 1));
    if (is_encoded(video.format)) return colon == std::string_view::npos && !video.big_endian;
    return video.format != Format::unspecified && video.type != f64;
  } catch (const ArgumentError&) {
    return false;
  }
}

VideoFormat parse_raw(const std::string& given) {
  const std::string text = lower_case(given);
  const std::size_t times = text.find('x');
  const std::size_t colon = text.find(':');
  VideoFormat video;
  if (times < colon && colon != std::string::npos) {
    video.width = parse_integer(text.substr(0, times)).value_or(0);
    video.height = parse_integer(text.substr(times + 1, colon - times - 1)).value_or(0);
  }
  if (video.width < 1 || video.height < 1)
    fail("raw frames are described as WxH:FORMAT, such as 640x480:rgb24, not '{}'", given);
  if (!set_raw_pixels(video, std::string_view(text).substr(colon + 1))) {
    fail(
        "'{}' is not a raw format: expected gray, gray16le, rgb24, bgr24, rgba, rgb48le, yuv420p, nv12, Mono12p, "
        "BayerRG8, YUV422_8 or the like, or a format and a type such as rgb:f32",
        given.substr(colon + 1));
  }
  if (is_encoded(video.format)) Spec::encoded(video.height, video.width, video.format);
  return video;
}

class VideoDecoder : public Decoder {
 public:
  using Decoder::Decoder;

 protected:
  /// The frame whose samples come next.
  Frame frame_here(const VideoFormat& video) {
    video_ = video;
    const Spec spec = image_spec(video.width, video.height, channels_of(video.format), video.type);
    const Spec stored = is_encoded(video.format) ? Spec::encoded(video.height, video.width, video.format)
                                                 : Spec::image(spec.shape(), spec.type(), video.format);
    const std::int64_t bytes = video.yuv() != nullptr ? video.yuv()->bytes() : stored.bytes();
    if (video.yuv() != nullptr) video_.origin->planes = std::make_shared<Image>();
    frame_end_ = source().position() + bytes;
    if (source().size() && source().size() < frame_end_) frame_is_cut_off();
    return {.stored = stored,
            .last = source().size() == frame_end_,
            .held_because = video.yuv() != nullptr || stored.planes() > 1 ? "its planes follow one another" : "",
            .provenance = {.video = video_.origin}};
  }

  /// Passes what is left of the last frame. False if nothing follows it.
  bool reach_next_frame() {
    if (frame_number() > 0) source().seek(frame_end_);
    return !source().at_end();
  }

  [[noreturn]] void frame_is_cut_off() {
    source().fail<CutOff>("frame {} is cut off{}", frame_number(),
                          format() == FileFormat::raw ? ", or the raw size or format is wrong" : "");
  }

 private:
  bool skip(std::int64_t rows) override { return video_.yuv() == nullptr && skip_bytes(rows * spec().row_bytes()); }

  void decode(const View& rows, std::int64_t y) override try {
    if (video_.yuv() == nullptr || is_yuv(rows.format())) {
      read_packed(rows);
      if (video_.big_endian) swap_bytes(rows);
      return;
    }
    // The frame's own layout has the standard that the user asked for.
    const VideoOrigin& origin = frame().provenance.video.value();
    Image& planes = *origin.planes;
    if (y == 0) {
      planes = Image({1, origin.yuv.value().bytes()}, u8);
      read_packed(planes);
    }
    yuv_to_rgb(origin.yuv.value(), planes.data(), y, rows);
  } catch (const CutOff&) {
    frame_is_cut_off();
  }

  VideoFormat video_;
  std::int64_t frame_end_ = 0;
};

class RawDecoder : public VideoDecoder {
 public:
  RawDecoder(Source from, const ReadOptions& options)
      : VideoDecoder(std::move(from), options), given_(parse_raw(options.raw)) {}

 private:
  std::optional<Frame> start_frame() override {
    return reach_next_frame() ? std::optional(frame_here(given_)) : std::nullopt;
  }

  VideoFormat given_;
};

class Y4mDecoder : public VideoDecoder {
 public:
  Y4mDecoder(Source from, const ReadOptions& options) : VideoDecoder(std::move(from), options) {
    const std::string header = source().line();
    std::string colours = "420";
    std::vector<std::string> tags;
    for (std::size_t at = header.find(' '); at != std::string::npos && at + 1 < header.size();) {
      const std::size_t end = header.find(' ', at + 1);
      const char key = header[at + 1];
      const std::string value = key == ' ' ? "" : header.substr(at + 2, end - at - 2);
      if (key == 'W') given_.width = parse_integer(value).value_or(0);
      if (key == 'H') given_.height = parse_integer(value).value_or(0);
      if (key == 'C') colours = value;
      if (key == 'F' && is_ratio(value)) frame_rate_ = value;
      if (key != 'W' && key != 'H' && key != 'F' && key != ' ') tags.push_back(key + value);
      at = end;
    }
    const std::int64_t gray_bits =
        colours.starts_with("mono") ? parse_integer(colours == "mono" ? "8" : colours.substr(4)).value_or(0) : 0;
    if (gray_bits >= 8 && gray_bits <= 16) {
      given_.type = gray_bits > 8 ? u16 : u8;
      given_.origin = VideoOrigin{.bits = static_cast<int>(gray_bits)};
    } else if (!set_yuv(given_, colours, header.find("XCOLORRANGE=FULL") != std::string::npos)) {
      source().fail("pixlane does not read Y4M with the colour space '{}'", colours);
    }
    given_.origin.value().tags = std::move(tags);
  }

 private:
  std::optional<Frame> start_frame() override {
    constexpr std::string_view marker = "FRAME";
    if (!reach_next_frame()) return std::nullopt;
    if (source().peek(marker.size() + 1).size() <= marker.size()) frame_is_cut_off();
    if (source().peek(marker.size()) != marker)
      source().fail("the Y4M is damaged: frame {} has no marker", frame_number());
    given_.origin.value().frame_tags = source().line().substr(marker.size());
    Frame frame = frame_here(given_);
    frame.frame_rate = frame_rate_;
    return frame;
  }

  VideoFormat given_;
  std::string frame_rate_;
};

class RawEncoder : public Encoder {
 public:
  RawEncoder(Sink& sink, const WriteOptions& /*options*/) : sink_(sink) {}

  void begin_frame(const Spec& /*spec*/, const std::string& /*icc_profile*/) override {}
  void write(const Band& band) override { sink_.write_rows(band.rows); }

 private:
  Sink& sink_;
};

}  // namespace

void check_raw_format(const std::string& text) { parse_raw(text); }

bool is_ratio(std::string_view text) {
  const std::size_t colon = text.find(':');
  return colon != std::string_view::npos && parse_integer(text.substr(0, colon)) > 0 &&
         parse_integer(text.substr(colon + 1)) > 0;
}

double ratio_of(std::string_view text) {
  const std::size_t colon = text.find(':');
  return static_cast<double>(parse_integer(text.substr(0, colon)).value_or(1)) /
         static_cast<double>(parse_integer(text.substr(colon + 1)).value_or(1));
}

Codec y4m_codec() {
  return {.format = FileFormat::y4m,
          .name = "y4m",
          .title = "Y4M",
          .extensions = {"y4m"},
          .types = {u8, u16},
          .channels = {1, 3, 4},
          .many_frames = true,
          .frames_alike = true,
          .is_stream = true,
          .recognises = [](std::string_view head) { return head.starts_with("YUV4MPEG2 "); },
          .make_decoder = make_decoder<Y4mDecoder>,
          .make_encoder = make_y4m_encoder};
}

Codec raw_codec() {
  return {.format = FileFormat::raw,
          .name = "raw",
          .title = "raw",
          .extensions = {"raw", "bin"},
          .types = all_types(),
          .many_frames = true,
          .frames_alike = true,
          .holds_arrays = true,
          .is_stream = true,
          .make_decoder = make_decoder<RawDecoder>,
          .make_encoder = make_encoder<RawEncoder>};
}

}  // namespace pixlane::io

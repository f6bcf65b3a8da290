// Reads and writes WebP, still or animated, with libwebp.
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <algorithm>
#include <cmath>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/exif.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

template <class T>
using WebpHandle = std::unique_ptr<T, void (*)(T*)>;

WebPData webp_data(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

class WebpDecoder : public Decoder {
 public:
  WebpDecoder(Source from, const ReadOptions& options) : Decoder(seekable(std::move(from)), options) {
    bytes_ = source().read_text(8);
    bytes_ += source().read_text(little_endian(bytes_.substr(4)));
    const WebPData data = webp_data(bytes_);
    const WebpHandle<WebPDemuxer> chunks(WebPDemux(&data), WebPDemuxDelete);
    if (!chunks) damaged();
    const auto feature = [&](WebPFormatFeature which) { return WebPDemuxGetI(chunks.get(), which); };
    const auto chunk = [&](const char* name) {
      WebPChunkIterator found{};
      if (WebPDemuxGetChunk(chunks.get(), name, 1, &found) == 0) return std::string_view();
      return std::string_view(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
    };
    WebPIterator first{};
    if (WebPDemuxGetFrame(chunks.get(), 1, &first) == 0) damaged();
    frames_ = feature(WEBP_FF_FRAME_COUNT);
    is_animated_ = (feature(WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0;
    const bool has_alpha = first.has_alpha != 0 || (feature(WEBP_FF_FORMAT_FLAGS) & ALPHA_FLAG) != 0;
    Metadata metadata;
    const int orientation = read_exif(chunk("EXIF"), metadata);
    if (!chunk("XMP ").empty()) metadata.others.insert("XMP");
    frame_ = {
        .stored = image_spec(feature(WEBP_FF_CANVAS_WIDTH), feature(WEBP_FF_CANVAS_HEIGHT), has_alpha ? 4 : 3, u8),
        .orientation = orientation,
        .held_because = "WebP is decoded whole",
        .at_once = true,
        .icc_profile = std::string(chunk("ICCP")),
        .frame_rate = first.duration > 0 ? fmt::format("1000:{}", first.duration) : "",
        .provenance = {.metadata = metadata}};
  }

 private:
  [[noreturn]] void damaged() { source().fail("the WebP is damaged"); }

  std::optional<Frame> start_frame() override {
    frame_.last = frame_number() + 1 == frames_;
    return frame_;
  }

  void decode(const View& rows, std::int64_t /*y*/) override {
    if (is_animated_) return draw(rows);
    const Image image(frame_.stored);
    const WebPData data = webp_data(bytes_);
    if ((rows.channels() == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
            data.bytes, data.size, image.row<std::uint8_t>(0), static_cast<std::size_t>(image.spec().bytes()),
            static_cast<int>(image.stride())) == nullptr) {
      damaged();
    }
    copy(image, rows.with_format(image.format()));
  }

  void draw(const View& rows) {
    const WebPData data = webp_data(bytes_);
    if (!animation_) animation_.reset(WebPAnimDecoderNew(&data, nullptr));
    std::uint8_t* canvas = nullptr;
    for (int time = 0; drawn_ <= frame_number(); ++drawn_) {
      if (!animation_ || WebPAnimDecoderGetNext(animation_.get(), &canvas, &time) == 0) damaged();
    }
    const std::int64_t channels = rows.channels();
    for (std::int64_t y = 0; y < rows.height(); ++y) {
      for (std::int64_t x = 0; x < rows.width(); ++x, canvas += 4)
        std::copy_n(canvas, channels, rows.row<std::uint8_t>(y) + x * channels);
    }
  }

  std::string bytes_;
  Frame frame_;
  std::int64_t frames_ = 0;
  bool is_animated_ = false;
  WebpHandle<WebPAnimDecoder> animation_{nullptr, WebPAnimDecoderDelete};
  std::int64_t drawn_ = 0;
};

/// Each frame is coded by itself. libwebp's encoder of animations would merge those that are equal.
class WebpEncoder : public Encoder {
 public:
  WebpEncoder(Sink& sink, const WriteOptions& options)
      : sink_(sink), quality_(options.quality), rate_(ratio_of(options.frame_rate)) {}

  void set_provenance(const Provenance& provenance) override {
    if (frames_.empty() && provenance.metadata) exif_ = exif_block(*provenance.metadata);
  }

  void begin_frame(const Spec& spec, const std::string& icc_profile) override {
    rgba_ = Image({spec.shape().height, spec.shape().width, 4}, u8);
    // A gray image is stored as colour, which its profile does not suit.
    if (frames_.empty() && spec.shape().channels >= 3) profile_ = icc_profile;
  }

  void write(const Band& band) override {
    const std::int64_t channels = band.rows.channels();
    for (std::int64_t y = 0; y < band.rows.height(); ++y) {
      const auto* from = band.rows.row<std::uint8_t>(y);
      auto* to = rgba_.row<std::uint8_t>(band.y + y);
      for (std::int64_t x = 0, width = rgba_.width(); x < width; ++x, from += channels, to += 4) {
        for (int c = 0; c < 3; ++c) to[c] = from[channels < 3 ? 0 : c];
        to[3] = channels % 2 == 0 ? from[channels - 1] : 255;
      }
    }
  }

  void end_frame() override {
    WebPConfig config{};
    WebPPicture picture{};
    check(WebPConfigInit(&config) != 0 && WebPPictureInit(&picture) != 0);
    config.lossless = config.exact = picture.use_argb = static_cast<int>(quality_ == 100);
    // For lossless coding it is the effort, which stays at its default.
    if (quality_ < 100) config.quality = static_cast<float>(quality_);
    WebPMemoryWriter coded{};
    WebPMemoryWriterInit(&coded);
    const WebpHandle<WebPMemoryWriter> coded_owner(&coded, WebPMemoryWriterClear);
    const WebpHandle<WebPPicture> picture_owner(&picture, WebPPictureFree);
    picture.width = static_cast<int>(rgba_.width());
    picture.height = static_cast<int>(rgba_.height());
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &coded;
    check(WebPPictureImportRGBA(&picture, rgba_.row<std::uint8_t>(0), static_cast<int>(rgba_.stride())) != 0 &&
          WebPEncode(&config, &picture) != 0);
    frames_.emplace_back(reinterpret_cast<const char*>(coded.mem), coded.size);
  }

  void end_file() override {
    const WebpHandle<WebPMux> mux(WebPMuxNew(), WebPMuxDelete);
    check(mux != nullptr);
    WebPMuxFrameInfo frame{};
    frame.duration = static_cast<int>(std::clamp(std::round(1000 / rate_), 1.0, 1e7));
    frame.id = WEBP_CHUNK_ANMF;
    frame.blend_method = WEBP_MUX_NO_BLEND;
    for (const std::string& coded : frames_) {
      frame.bitstream = webp_data(coded);
      check((frames_.size() == 1 ? WebPMuxSetImage(mux.get(), &frame.bitstream, 0)
                                 : WebPMuxPushFrame(mux.get(), &frame, 0)) == WEBP_MUX_OK);
    }
    const WebPMuxAnimParams endless{};
    if (frames_.size() > 1) check(WebPMuxSetAnimationParams(mux.get(), &endless) == WEBP_MUX_OK);
    for (const auto& [name, data] : {std::pair("ICCP", webp_data(profile_)), std::pair("EXIF", webp_data(exif_))}) {
      if (data.size > 0) check(WebPMuxSetChunk(mux.get(), name, &data, 0) == WEBP_MUX_OK);
    }
    WebPData file{};
    const WebpHandle<WebPData> owner(&file, WebPDataClear);
    check(WebPMuxAssemble(mux.get(), &file) == WEBP_MUX_OK);
    sink_.write(file.bytes, static_cast<std::int64_t>(file.size));
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded)
      fail<IoError>("{}: cannot write: it is too large for libwebp or for memory; write .tif", sink_.name());
  }

  Sink& sink_;
  int quality_;
  double rate_;
  std::string exif_;
  std::string profile_;
  Image rgba_;
  std::vector<std::string> frames_;
};

}  // namespace

Codec webp_codec() {
  return {.format = FileFormat::webp,
          .name = "webp",
          .title = "WebP",
          .extensions = {"webp"},
          .types = {u8},
          .longest_side = WEBP_MAX_DIMENSION,
          .many_frames = true,
          .frames_alike = true,
          .holds_profile = true,
          .most_exif_bytes = most_metadata_bytes,
          .recognises = [](std::string_view head) { return head.starts_with("RIFF") && head.rfind("WEBP") == 8; },
          .make_decoder = make_decoder<WebpDecoder>,
          .make_encoder = make_encoder<WebpEncoder>};
}

}  // namespace pixlane::io

// Reads PNG with libpng.
#include <png.h>

#include "io/codec.hpp"
#include "io/guard.hpp"
#include "io/png_chunks.hpp"

namespace pixlane::io {
namespace {

/// No deflate stream gives more bytes for each of its own.
constexpr std::int64_t best_compression = 1032;

class PngDecoder : public Decoder {
 public:
  PngDecoder(Source from, const ReadOptions& options, PngSurvey survey)
      : Decoder(std::move(from), options), survey_(std::move(survey)) {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

 private:
  static void on_error(png_structp png, const char* message) {
    auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(png));
    self.guard_.callback([&] {
      if (std::string_view(message).ends_with(" memory"))
        self.source().fail<MemoryError>("out of host memory in libpng");
      self.source().fail("the PNG is damaged: {}", message);
    });
  }
  static void on_read(png_structp png, png_bytep data, std::size_t bytes) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    self.guard_.callback([&] { self.source().read(data, static_cast<std::int64_t>(bytes)); });
  }

  std::optional<Frame> start_frame() override {
    guard_.run([&] {
      png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, const char*) {});
      info_ = png_create_info_struct(png_);
      if (info_ == nullptr) throw std::bad_alloc();
      png_set_read_fn(png_, this, on_read);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Every chunk's CRC is checked, which makes the stream's own checksum a second pass for nothing.
#ifdef PNG_IGNORE_ADLER32  // a build option of newer libpng
      png_set_option(png_, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
#endif
      // libpng would unpack and keep up to a thousand of these, of 8 MB each.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER,
                                  reinterpret_cast<png_const_bytep>("tEXt\0zTXt\0iTXt\0sPLT"), 4);
      png_read_info(png_, info_);
    });
    const std::int64_t width = png_get_image_width(png_, info_);
    const std::int64_t height = png_get_image_height(png_, info_);
    image_spec(width, height, 1, u8);
    source().require(static_cast<std::int64_t>(png_get_rowbytes(png_, info_)) * height / best_compression);
    guard_.run([&] {
      png_set_expand(png_);
      png_set_swap(png_);
      passes_ = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });

    Frame frame{.stored = image_spec(width, height, png_get_channels(png_, info_),
                                     png_get_bit_depth(png_, info_) == 16 ? u16 : u8),
                .orientation = survey_.orientation,
                .held_because = passes_ > 1 ? "the PNG is interlaced" : "",
                .at_once = passes_ > 1,
                .provenance = {.metadata = survey_.metadata}};
    png_charp name = nullptr;
    int method = 0;
    png_bytep profile = nullptr;
    png_uint_32 length = 0;
    if (png_get_iCCP(png_, info_, &name, &method, &profile, &length) != 0) {
      frame.icc_profile.assign(profile, profile + length);
    }
    return frame;
  }

  void decode(const View& rows, std::int64_t /*y*/) override {
    guard_.run([&] {
      for (int pass = 0; pass < passes_; ++pass) {
        for (std::int64_t y = 0; y < rows.height(); ++y) png_read_row(png_, rows.row<png_byte>(y), nullptr);
      }
    });
  }

  Guard guard_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  int passes_ = 1;
  PngSurvey survey_;
};

std::unique_ptr<Decoder> make_png_decoder(Source source, const ReadOptions& options) {
  source.make_seekable();
  const PngSurvey survey = survey_png(source);
  if (survey.frames > 0) return make_animated_png_decoder(std::move(source), options, survey);
  return std::make_unique<PngDecoder>(std::move(source), options, survey);
}

}  // namespace

Codec png_codec() {
  return {.format = FileFormat::png,
          .name = "png",
          .title = "PNG",
          .extensions = {"png"},
          .types = {u8, u16},
          .longest_side = PNG_UINT_31_MAX,
          .holds_profile = true,
          .holds_resolution = true,
          .most_exif_bytes = most_metadata_bytes,
          .recognises = [](std::string_view head) { return head.starts_with("\x89PNG"); },
          .make_decoder = make_png_decoder,
          .make_encoder = make_png_encoder};
}

Codec apng_codec() {
  Codec codec = png_codec();
  codec.format = FileFormat::apng;
  codec.name = "apng";
  codec.title = "animated PNG";
  codec.extensions = {"apng"};
  codec.many_frames = codec.frames_alike = codec.seeks = true;
  codec.make_encoder = make_apng_encoder;
  return codec;
}

}  // namespace pixlane::io

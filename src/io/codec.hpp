// What each file format can hold, and how to make its decoder and encoder.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <pixlane/io.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/decoder.hpp"
#include "io/sink.hpp"

namespace pixlane::io {

/// Consecutive rows of a frame, on their way to a file.
struct Band {
  ConstView rows;  ///< On the host and interleaved.
  std::int64_t y = 0;
  Image converted;    ///< Holds `rows` if the caller's were BGR, planar or on a device.
  std::string bytes;  ///< What `Encoder::pack` made of them.
  std::uint32_t checksum = 0;
};

/// A file as a sink for frames, and for their rows from top to bottom. It is given only what its Codec allows.
class Encoder {
 public:
  virtual ~Encoder() = default;
  /// Comes before each `begin_frame`. Its metadata is true of that frame, and has only what the format holds.
  virtual void set_provenance(const Provenance& /*provenance*/) {}
  /// `icc_profile` is empty or suits the frame.
  virtual void begin_frame(const Spec& spec, const std::string& icc_profile) = 0;
  /// The work on a band that needs no other band. Several threads may call it at once.
  virtual void pack(Band& /*band*/) const {}
  /// Takes the bands in order.
  virtual void write(const Band& band) = 0;
  virtual void end_frame() {}
  virtual void end_file() {}
};

struct Codec {
  FileFormat format = FileFormat::raw;
  std::string_view name{};
  std::string_view title{};  ///< For messages.
  std::vector<std::string_view> extensions{};
  std::vector<Type> types{u8, u16, i16, u32, i32, f32};
  std::vector<std::int64_t> channels{1, 2, 3, 4};
  std::int64_t longest_side = std::numeric_limits<std::int64_t>::max();
  bool many_frames = false;
  bool frames_alike = false;  ///< All have one size and type.
  bool holds_arrays = false;  ///< As numbers; the others are given a picture.
  bool seeks = false;         ///< Its encoder does.
  bool is_stream = false;     ///< The frames before a cut are a valid file.
  bool is_video = false;      ///< ffmpeg reads and writes it.
  bool holds_sound = false;
  bool holds_profile = false;
  bool holds_resolution = false;
  std::int64_t most_exif_bytes = 0;
  /// By the first 12 bytes. Null for a format with no signature.
  bool (*recognises)(std::string_view head) = nullptr;
  std::unique_ptr<Decoder> (*make_decoder)(Source source, const ReadOptions& options) = nullptr;
  std::unique_ptr<Encoder> (*make_encoder)(Sink& sink, const WriteOptions& options) = nullptr;
};

/// For a format that sets no limit of its own.
inline constexpr std::int64_t most_metadata_bytes = 1 << 20;

inline std::vector<Type> all_types() { return {u8, u16, i16, u32, i32, f16, f64, Type::boolean, f32}; }

template <class DecoderType>
std::unique_ptr<Decoder> make_decoder(Source source, const ReadOptions& options) {
  return std::make_unique<DecoderType>(std::move(source), options);
}
template <class EncoderType>
std::unique_ptr<Encoder> make_encoder(Sink& sink, const WriteOptions& options) {
  return std::make_unique<EncoderType>(sink, options);
}

std::span<const Codec* const> codecs();
const Codec& codec_for(FileFormat format);
/// Null if the path has no extension of a known format.
const Codec* codec_by_extension(std::string_view path);
/// By a file's first 12 bytes. Null if they are of no known format.
const Codec* codec_by_contents(std::string_view head);
/// Whether it is meant as an image and not as a video, though perhaps of a format that pixlane does not read: by its
/// extension, or with none, by its contents.
bool is_image_file(const std::string& path);
/// In lower case and without the dot.
std::string extension_of(std::string_view path);

/// Each format's file defines its own.
Codec png_codec();
Codec jpeg_codec();
Codec tiff_codec();
Codec bmp_codec();
Codec pnm_codec();
Codec npy_codec();
Codec y4m_codec();
Codec raw_codec();
Codec csv_codec();
Codec json_codec();
Codec text_codec();
Codec webp_codec();
Codec pfm_codec();
Codec fits_codec();
Codec apng_codec();
std::vector<Codec> video_codecs();
std::unique_ptr<Encoder> make_png_encoder(Sink& sink, const WriteOptions& options);
std::unique_ptr<Encoder> make_apng_encoder(Sink& sink, const WriteOptions& options);
std::unique_ptr<Encoder> make_y4m_encoder(Sink& sink, const WriteOptions& options);
std::unique_ptr<Encoder> make_tiff_encoder(Sink& sink, const WriteOptions& options);

/// The samples that a TIFF with 32-bit offsets is trusted with; tags and unlucky compression need the rest.
inline constexpr std::int64_t most_classic_tiff_bytes = 3'000'000'000;

/// Throws ArgumentError unless `text` is like ReadOptions::raw.
void check_raw_format(const std::string& text);
/// Whether `text` is like 30000:1001, as a frame rate or a pixel's aspect is.
bool is_ratio(std::string_view text);
double ratio_of(std::string_view text);

}  // namespace pixlane::io

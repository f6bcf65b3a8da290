// Writes TIFF with libtiff, in strips or tiles, with a page for each frame.
#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "io/axes.hpp"
#include "io/codec.hpp"
#include "io/tiff_metadata.hpp"

namespace pixlane::io {
namespace {

/// Larger strips compress better and take fewer system calls; a reader must hold one.
constexpr std::int64_t strip_bytes = 256 << 10;

int compression_code(const std::string& name) {
  const std::map<std::string_view, int> codes{
      {"none", COMPRESSION_NONE}, {"lzw", COMPRESSION_LZW},           {"deflate", COMPRESSION_ADOBE_DEFLATE},
      {"zstd", COMPRESSION_ZSTD}, {"packbits", COMPRESSION_PACKBITS}, {"jpeg", COMPRESSION_JPEG}};
  const int code = codes.at(name);
  if (TIFFIsCODECConfigured(static_cast<std::uint16_t>(code)) == 0) fail("this libtiff has no {} compression", name);
  return code;
}

bool is_float(const Spec& spec) { return spec.type() == f32 || spec.type() == f64; }

class TiffEncoder : public Encoder {
 public:
  TiffEncoder(Sink& sink, const WriteOptions& options)
      : sink_(sink), options_(options), compression_(compression_code(options.compression)) {}

  void set_provenance(const Provenance& provenance) override {
    bands_ = provenance.bands;
    metadata_ = provenance.metadata;
  }

  void begin_frame(const Spec& spec, const std::string& icc_profile) override {
    if (!file_) file_ = std::make_unique<TiffFile>(sink_, options_.big_tiff || spec.bytes() > most_classic_tiff_bytes);
    const Shape shape = spec.shape();
    const int channels = static_cast<int>(shape.channels);
    const int integer_format = spec.type() == i16 || spec.type() == i32 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
    file_->set(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(shape.width));
    file_->set(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(shape.height));
    file_->set(TIFFTAG_SAMPLESPERPIXEL, channels);
    file_->set(TIFFTAG_BITSPERSAMPLE, 8 * size_of(spec.type()));
    file_->set(TIFFTAG_SAMPLEFORMAT, is_float(spec) ? SAMPLEFORMAT_IEEEFP : integer_format);
    file_->set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    const std::vector<std::uint16_t> extras = extra_samples(channels);
    is_rgb_ = channels - std::ssize(extras) == 3;
    file_->set(TIFFTAG_PHOTOMETRIC, is_rgb_ ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    if (!extras.empty()) file_->set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    if (!icc_profile.empty()) {
      file_->set(TIFFTAG_ICCPROFILE, static_cast<std::uint32_t>(icc_profile.size()), icc_profile.data());
    }
    if (metadata_) write_tiff_metadata(*metadata_, *file_, sink_);
    set_compression(spec);

    constexpr std::int64_t jpeg_block_rows = 16;
    constexpr std::int64_t most_jpeg_rows = 1 << 15;
    std::int64_t rows = ceil_div(strip_bytes, spec.row_bytes());
    if (compression_ == COMPRESSION_JPEG) rows = std::min(round_up(rows, jpeg_block_rows), most_jpeg_rows);
    if (options_.tile > 0) {
      rows = options_.tile;
      for (const std::uint32_t tag : {TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH})
        file_->set(tag, static_cast<std::uint32_t>(rows));
      tile_ = Image({rows, rows, shape.channels}, spec.type());
    } else {
      file_->set(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
    }
    // Readers of ImageJ's stacks take the frames to follow one another if no directory starts among them.
    directory_first_ |= metadata_ && is_imagej(metadata_->axes) && compression_ == COMPRESSION_NONE;
    if (directory_first_) file_->check(TIFFCheckpointDirectory(file_->get()) == 1);
    strip_ = Image({std::min(rows, shape.height), shape.width, shape.channels}, spec.type());
    height_ = shape.height;
  }

  void write(const Band& band) override {
    const std::int64_t row_bytes = strip_.spec().row_bytes();
    for (std::int64_t i = 0; i < band.rows.height();) {
      const std::int64_t strip = (band.y + i) / strip_.height();
      const std::int64_t filled = (band.y + i) % strip_.height();
      const std::int64_t rows = std::min(strip_.height(), height_ - strip * strip_.height());
      const std::int64_t count = std::min(rows - filled, band.rows.height() - i);
      // Compressing may change the rows that it is given.
      const bool direct =
          count == rows && compression_ == COMPRESSION_NONE && band.rows.stride() == row_bytes && options_.tile == 0;
      for (std::int64_t k = 0; k < count && !direct; ++k)
        std::copy_n(band.rows.row(i + k), row_bytes, strip_.row(filled + k));
      if (filled + count == rows && options_.tile > 0) {
        write_tiles(strip * options_.tile, rows);
      } else if (filled + count == rows) {
        void* const data = direct ? const_cast<std::byte*>(band.rows.row(i)) : strip_.data();
        file_->check(TIFFWriteEncodedStrip(file_->get(), static_cast<std::uint32_t>(strip), data, rows * row_bytes) >=
                     0);
      }
      i += count;
    }
  }

  void end_frame() override { file_->check(TIFFWriteDirectory(file_->get()) == 1); }

 private:
  /// Cuts the strip, which starts at row `top`, into tiles. Past the image they repeat its edge, which compresses well.
  void write_tiles(std::int64_t top, std::int64_t rows) {
    const std::int64_t side = options_.tile;
    const std::int64_t pixel_bytes = tile_.spec().row_bytes() / side;
    for (std::int64_t left = 0; left < strip_.width(); left += side) {
      const std::int64_t bytes = std::min(side, strip_.width() - left) * pixel_bytes;
      for (std::int64_t y = 0; y < side; ++y) {
        std::byte* const to = tile_.row(y);
        std::copy_n(strip_.row(std::min(y, rows - 1)) + left * pixel_bytes, bytes, to);
        for (std::int64_t i = bytes; i < side * pixel_bytes; ++i) to[i] = to[i - pixel_bytes];
      }
      file_->check(TIFFWriteTile(file_->get(), tile_.data(), static_cast<std::uint32_t>(left),
                                 static_cast<std::uint32_t>(top), 0, 0) >= 0);
    }
  }

  /// What the channels after the colours are: as in the input, if they are still there.
  std::vector<std::uint16_t> extra_samples(int channels) const {
    const std::int64_t colours = channels - std::ssize(bands_.kinds);
    if (channels == bands_.channels && (colours == 1 || colours == 3)) return bands_.kinds;
    if (channels % 2 == 1) return {};
    return {bands_.kinds.size() == 1 ? bands_.kinds[0] : std::uint16_t{EXTRASAMPLE_UNASSALPHA}};
  }

  void set_compression(const Spec& spec) {
    file_->set(TIFFTAG_COMPRESSION, compression_);
    if (compression_ == COMPRESSION_JPEG) {
      if (spec.type() != u8) {
        fail<TypeError>("{}: JPEG compression cannot hold {} samples; use deflate", sink_.name(),
                        to_string(spec.type()));
      }
      file_->set(TIFFTAG_JPEGQUALITY, options_.quality);
      if (is_rgb_ && spec.shape().channels == 3 && options_.subsample.value_or(options_.quality < 90)) {
        file_->set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_YCBCR);
        file_->set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      }
    } else if (compression_ != COMPRESSION_NONE && compression_ != COMPRESSION_PACKBITS) {
      file_->set(TIFFTAG_PREDICTOR, is_float(spec) ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL);
    }
    if (compression_ == COMPRESSION_ADOBE_DEFLATE) file_->set(TIFFTAG_ZIPQUALITY, std::max(options_.level, 1));
    if (compression_ == COMPRESSION_ZSTD) file_->set(TIFFTAG_ZSTD_LEVEL, std::max(options_.level, 1));
  }

  Sink& sink_;
  WriteOptions options_;
  int compression_;
  std::unique_ptr<TiffFile> file_;
  ExtraBands bands_;
  bool is_rgb_ = false;
  bool directory_first_ = false;
  std::optional<Metadata> metadata_;
  Image strip_;
  Image tile_;
  std::int64_t height_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_tiff_encoder(Sink& sink, const WriteOptions& options) {
  return make_encoder<TiffEncoder>(sink, options);
}

}  // namespace pixlane::io

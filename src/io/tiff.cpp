// Reads TIFF with libtiff, one strip or one row of tiles at a time, and of those only the ones that are wanted.
#include <algorithm>
#include <array>

#include "core/geometry.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"
#include "io/table.hpp"
#include "io/tiff_metadata.hpp"
#include "io/tiff_pages.hpp"

namespace pixlane::io {
namespace {

/// A strip that unpacks to more than this is read row by row, which is slower but holds less.
constexpr std::int64_t largest_whole_strip = 16 << 20;

/// What a page's tags say of its samples.
struct Page {
  std::int64_t width = 0;
  std::int64_t height = 0;
  /// Of an unpacked pixel.
  std::int64_t samples = 1;
  /// Over 1 if it has more samples than an image has channels. Each is then a gray frame.
  std::int64_t bands = 1;
  StoredType stored;
  Type type = u8;  ///< Of the unpacked samples.
  int photometric = PHOTOMETRIC_MINISBLACK;
  bool planar = false;
  bool tiled = false;
  /// The size of a strip or a tile.
  std::int64_t block_width = 0;
  std::int64_t block_height = 0;
  bool uncompressed = false;
  /// Only libtiff's converter to 8-bit RGBA knows its colour space.
  bool through_rgba = false;
  /// Its samples are CIE XYZ, as libtiff gives LogLuv.
  bool is_xyz = false;
  /// Some strips or tiles have no bytes.
  bool sparse = false;
  std::vector<std::array<std::uint8_t, 3>> palette;

  std::int64_t block_row_bytes() const { return stored.bytes(block_width * (planar ? 1 : samples)); }
  /// Whether its levels become 0 to 255, as those of a PNG of the same depth do.
  bool is_stretched() const {
    return bands == 1 && stored.kind == StoredType::Kind::unsigned_integer &&
           (stored.bits == 1 || stored.bits == 2 || stored.bits == 4);
  }
  bool needs_colours() const {
    return (photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_RGB) || is_stretched();
  }
};

/// From one row of unpacked samples to gray or RGB, with any alpha.
template <class T>
void to_colours(const Page& page, const std::byte* from, std::int64_t width, std::byte* to) {
  const auto full = static_cast<std::uint32_t>((std::uint64_t{1} << page.stored.bits) - 1);
  const auto level = [&](std::uint32_t value) {
    return static_cast<T>(page.is_stretched() ? value * 255 / full : value);
  };
  for (std::int64_t x = 0, out = 0; x < width; ++x) {
    const auto sample = [&](std::int64_t c) -> std::uint32_t { return load<T>(from, x * page.samples + c); };
    if (page.photometric == PHOTOMETRIC_PALETTE) {
      for (const std::uint8_t colour : page.palette[sample(0)]) store(to, out++, colour);
      if (page.samples > 1) store(to, out++, static_cast<std::uint8_t>(sample(1) * 255 / full));
    } else if (page.photometric == PHOTOMETRIC_SEPARATED) {
      for (int c = 0; c < 3; ++c) store(to, out++, level(under_black(full - sample(c), full - sample(3), full)));
      if (page.samples > 4) store(to, out++, level(sample(4)));
    } else {
      store(to, out++, level(page.photometric == PHOTOMETRIC_MINISWHITE ? full - sample(0) : sample(0)));
      for (std::int64_t c = 1; c < page.samples; ++c) store(to, out++, level(sample(c)));
    }
  }
}

/// To linear RGB with the primaries of BT.709. LogLuv's white has equal X, Y and Z, so each row adds up to 1.
void xyz_to_rgb(const View& rows) {
  constexpr std::array<std::array<float, 3>, 3> matrix{
      {{2.690F, -1.276F, -0.414F}, {-1.022F, 1.978F, 0.044F}, {0.061F, -0.224F, 1.163F}}};
  for (std::int64_t y = 0; y < rows.height(); ++y) {
    for (std::int64_t i = 0; i < 3 * rows.width(); i += 3) {
      const auto xyz = load<std::array<float, 3>>(rows.row(y), i / 3);
      for (std::int64_t c = i; const auto& weights : matrix)
        store(rows.row(y), c++, weights[0] * xyz[0] + weights[1] * xyz[1] + weights[2] * xyz[2]);
    }
  }
}

class TiffDecoder : public Decoder {
 public:
  TiffDecoder(Source from, const ReadOptions& options)
      : Decoder(seekable(std::move(from)), options), file_(source()), pages_(list_pages(file_, source())) {}

 private:
  TIFF* tiff() const { return file_.get(); }
  int short_field(std::uint32_t tag, int absent = 0) const {
    return file_.field<std::uint16_t>(tag, static_cast<std::uint16_t>(absent));
  }

  static bool is_logarithmic(int compression) {
    return compression == COMPRESSION_SGILOG || compression == COMPRESSION_SGILOG24;
  }

  void read_sample_tags() {
    const int format = short_field(TIFFTAG_SAMPLEFORMAT);
    page_.stored.bits = short_field(TIFFTAG_BITSPERSAMPLE);
    if (format == SAMPLEFORMAT_INT) page_.stored.kind = StoredType::Kind::signed_integer;
    if (format == SAMPLEFORMAT_IEEEFP) page_.stored.kind = StoredType::Kind::floating;
    const std::optional<Type> type = page_.stored.type();
    if (!type || format > SAMPLEFORMAT_VOID) {
      source().fail("pixlane has no type for these {}-bit {} samples; save them as 32-bit float", page_.stored.bits,
                    format == SAMPLEFORMAT_IEEEFP ? "float" : "integer or complex");
    }
    page_.type = *type;
    page_.samples = short_field(TIFFTAG_SAMPLESPERPIXEL);
    page_.planar = page_.samples > 1 && short_field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  }

  void read_colour_tags(int compression) {
    int& photometric = page_.photometric;
    photometric = short_field(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    const bool is_unsigned = page_.stored.kind == StoredType::Kind::unsigned_integer && page_.stored.bits <= 32;
    if (page_.samples > 4 && (photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB)) {
      page_.bands = page_.samples;
      if (page_.planar) page_.samples = 1;
    }
    if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !page_.planar) {
      file_.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      photometric = PHOTOMETRIC_RGB;
    } else if (is_logarithmic(compression)) {
      page_.is_xyz = photometric == PHOTOMETRIC_LOGLUV && page_.samples == 3;
      photometric = PHOTOMETRIC_MINISBLACK;
    } else if (photometric == PHOTOMETRIC_CFA && compression == COMPRESSION_JPEG) {
      source().fail("pixlane does not read a mosaic in lossless JPEG; convert it to an uncompressed DNG");
    } else if (photometric == PHOTOMETRIC_CFA || (photometric == PHOTOMETRIC_MINISWHITE && !is_unsigned)) {
      photometric = PHOTOMETRIC_MINISBLACK;
    }
    if (photometric == PHOTOMETRIC_SEPARATED && short_field(TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK) {
      source().fail("pixlane does not read a TIFF whose inks are not CMYK");
    }
    const bool small = is_unsigned && page_.stored.bits <= 16;
    if (photometric == PHOTOMETRIC_PALETTE && small && page_.samples <= 2) {
      read_palette();
    } else if (photometric > PHOTOMETRIC_RGB &&
               !(photometric == PHOTOMETRIC_SEPARATED && small && page_.samples >= 4)) {
      std::array<char, 1024> reason{};
      if (TIFFRGBAImageOK(tiff(), reason.data()) == 0)
        source().fail("pixlane cannot read this TIFF: {}", reason.data());
      if (page_.stored.bits > 8) {
        source().fail("pixlane reads TIFF's colour space {} only at 8 bits, and this has {}; save it as RGB",
                      photometric, page_.stored.bits);
      }
      page_.through_rgba = true;
    }
  }

  void read_palette() {
    std::array<const std::uint16_t*, 3> map{};
    file_.check(TIFFGetField(tiff(), TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) == 1);
    page_.palette.resize(std::size_t{1} << page_.stored.bits);
    // Some writers put 8-bit levels in the 16-bit entries.
    const bool wide = std::ranges::any_of(map, [&](const std::uint16_t* levels) {
      return *std::max_element(levels, levels + page_.palette.size()) > 255;
    });
    for (std::size_t i = 0; i < page_.palette.size(); ++i) {
      for (std::size_t c = 0; c < 3; ++c) page_.palette[i][c] = static_cast<std::uint8_t>(map[c][i] >> (wide ? 8 : 0));
    }
  }

  void read_layout_tags() {
    if (const auto depth = file_.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1); depth > 1) {
      source().fail("pixlane does not read a TIFF volume, and this page is {} deep; save the slices as pages", depth);
    }
    page_.tiled = TIFFIsTiled(tiff()) != 0;
    page_.block_width = page_.tiled ? file_.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : page_.width;
    page_.block_height = file_.field<std::uint32_t>(page_.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
    if (!page_.tiled) page_.block_height = std::min(page_.block_height, page_.height);
    image_spec(page_.block_width, page_.block_height, 1, u8);
    const auto size = static_cast<std::uint64_t>(source().size().value_or(0));
    for (std::uint32_t i = 0, count = page_.tiled ? TIFFNumberOfTiles(tiff()) : TIFFNumberOfStrips(tiff()); i < count;
         ++i) {
      const std::uint64_t offset = TIFFGetStrileOffset(tiff(), i);
      int missing = 0;
      const std::uint64_t bytes = TIFFGetStrileByteCountWithErr(tiff(), i, &missing);
      file_.check(true);
      if (missing != 0 || (offset == 0 && bytes > 0) || offset > size || bytes > size - offset) source().cut_off();
      page_.sparse = page_.sparse || bytes == 0;
    }
    if (page_.uncompressed && !page_.through_rgba && !page_.sparse) {
      source().seek(0);
      source().require(page_.stored.bytes(page_.width * page_.samples) * page_.height);
    }
  }

  Spec page_spec() const {
    if (page_.bands > 1) return image_spec(page_.width, page_.height, 1, page_.type);
    if (page_.through_rgba) return image_spec(page_.width, page_.height, page_.samples < 3 ? 1 : 3, u8);
    if (page_.photometric == PHOTOMETRIC_PALETTE) return image_spec(page_.width, page_.height, page_.samples + 2, u8);
    const std::int64_t channels = page_.samples - (page_.photometric == PHOTOMETRIC_SEPARATED ? 1 : 0);
    return image_spec(page_.width, page_.height, channels, page_.type);
  }

  ExtraBands extra_bands(std::int64_t channels) const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    if (page_.through_rgba || page_.bands > 1 || TIFFGetField(tiff(), TIFFTAG_EXTRASAMPLES, &count, &kinds) != 1 ||
        count == 0)
      return {};
    return {channels, {kinds, kinds + count}, count == 1 && kinds[0] == EXTRASAMPLE_ASSOCALPHA};
  }

  std::optional<Frame> start_frame() override {
    const bool starts_page = frame_number() == 0 || band_ + 1 == page_.bands;
    band_ = starts_page ? 0 : band_ + 1;
    Frame next = starts_page ? start_page() : frame();
    next.last = page_number_ + 1 == pages_.count() && band_ + 1 == page_.bands;
    held_rows_ = {};
    return next;
  }

  Frame start_page() {
    file_.go_to(pages_.directories[static_cast<std::size_t>(++page_number_ / pages_.stacked)]);
    file_.forget_errors();
    const int compression = short_field(TIFFTAG_COMPRESSION);
    if (TIFFIsCODECConfigured(static_cast<std::uint16_t>(compression)) == 0) {
      source().fail("this libtiff has no decoder for TIFF compression {}", compression);
    }
    page_ = {};
    page_.width = file_.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    page_.height = file_.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    page_.uncompressed = compression == COMPRESSION_NONE;
    // This also sets the sample tags to 32-bit float.
    if (is_logarithmic(compression)) file_.set(TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
    read_sample_tags();
    read_colour_tags(compression);
    Frame frame{.stored = page_spec()};
    frame.provenance.bands = extra_bands(frame.stored.shape().channels);
    read_layout_tags();
    if (pages_.stacked > 1 && (page_.through_rgba || page_.bands > 1))
      source().fail("pixlane reads a stack in one directory only as gray or RGB");
    unpacked_ = all_bands_ = {};
    frame.provenance.metadata = page_metadata();

    if (const int turn = short_field(TIFFTAG_ORIENTATION); turn >= 1 && turn <= 8) frame.orientation = turn;
    if (page_.through_rgba) frame.held_because = "its colour space is converted whole";
    frame.at_once = page_.through_rgba;
    if (page_.bands > 1 && !page_.planar) frame.held_because = "its bands are interleaved";
    std::uint32_t profile_bytes = 0;
    const char* profile = nullptr;
    if (TIFFGetField(tiff(), TIFFTAG_ICCPROFILE, &profile_bytes, &profile) == 1) {
      frame.icc_profile.assign(profile, profile_bytes);
    }
    return frame;
  }

  Metadata page_metadata() {
    Metadata metadata = read_tiff_metadata(file_, source());
    metadata.frames = pages_.count() * page_.bands;
    // The axes are the whole file's, and some programs give only the first page its resolution.
    if (page_number_ > 0) metadata.axes.clear();
    if (page_number_ == 0 && !metadata.axes.empty()) stack_resolution_ = metadata.resolution;
    if (stack_resolution_) metadata.resolution = stack_resolution_;
    return metadata;
  }

  /// The header has shown that all strips and tiles are in the file.
  bool skip(std::int64_t /*rows*/) override { return true; }

  void decode(const View& rows, std::int64_t y) override {
    if (page_.through_rgba) return decode_through_rgba(rows);
    decode_part(rows, {0, y});
  }

  bool decode_part(const View& part, Point at) override {
    if (page_.bands > 1 && !page_.planar) {
      pick_band(part, at);
      return true;
    }
    const bool as_stored = page_.uncompressed && !page_.tiled && !page_.planar && !page_.sparse &&
                           page_.stored.is_native() && !page_.needs_colours() &&
                           short_field(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
    as_stored ? read_as_stored(part, at) : read_from_blocks(part, at);
    return true;
  }

  /// Interleaved bands are unpacked once and held, since each frame would otherwise cost as much as all of them.
  void pick_band(const View& part, Point at) {
    if (!all_bands_.owner()) {
      check_pixels(page_.width * ceil_div(page_.bands, 4), page_.height);
      all_bands_ = Image({page_.height, page_.width * page_.bands}, page_.type);
      read_from_blocks(all_bands_, {});
    }
    const int size = size_of(page_.type);
    for (std::int64_t y = 0; y < part.height(); ++y) {
      for (std::int64_t x = 0; x < part.width(); ++x)
        std::copy_n(all_bands_.row(at.y + y) + ((at.x + x) * page_.bands + band_) * size, size, part.row(y) + x * size);
    }
  }

  void read_from_blocks(const View& part, Point at) {
    const Range columns{at.x / page_.block_width * page_.block_width,
                        std::min(round_up(at.x + part.width(), page_.block_width), page_.width)};
    for (std::int64_t i = 0; i < part.height(); ++i) {
      while (at.y + i >= held_rows_.end)
        unpack_blocks(std::max(held_rows_.end, (at.y + i) / page_.block_height * page_.block_height), columns);
      const std::byte* const from =
          unpacked_.row(at.y + i - held_rows_.begin) + (at.x - columns.begin) * page_.samples * size_of(page_.type);
      if (!page_.needs_colours()) {
        std::copy_n(from, part.spec().row_bytes(), part.row(i));
      } else if (page_.type == u8) {
        to_colours<std::uint8_t>(page_, from, part.width(), part.row(i));
      } else {
        (page_.type == u32 ? to_colours<std::uint32_t> : to_colours<std::uint16_t>)(page_, from, part.width(),
                                                                                    part.row(i));
      }
    }
    if (page_.is_xyz) xyz_to_rgb(part);
  }

  /// Where an uncompressed row of the frame starts.
  std::int64_t offset_of(std::int64_t y, std::uint16_t plane = 0) const {
    const std::int64_t row_bytes = page_.block_row_bytes();
    const std::int64_t frames_before = page_number_ % pages_.stacked;
    const std::uint32_t strip = TIFFComputeStrip(tiff(), static_cast<std::uint32_t>(y), plane);
    return static_cast<std::int64_t>(TIFFGetStrileOffset(tiff(), strip)) +
           (y % page_.block_height + frames_before * page_.height * (page_.planar ? page_.samples : 1)) * row_bytes;
  }

  /// Straight from the file to the caller's rows, as many strips at a time as follow one another.
  void read_as_stored(const View& rows, Point at) {
    const std::int64_t row_bytes = rows.spec().row_bytes();
    const std::int64_t end = at.y + rows.height();
    for (std::int64_t y = at.y, next = y + 1; y < end; y = next++) {
      while (rows.width() == page_.width && next < end && offset_of(next) == offset_of(y) + (next - y) * row_bytes) {
        next = std::min(round_up(next + 1, page_.block_height), end);
      }
      source().seek(offset_of(y) + at.x * (row_bytes / rows.width()));
      read_packed(rows_of(rows, y - at.y, next - y));
    }
    if (TIFFIsByteSwapped(tiff()) != 0) swap_bytes(rows);
  }

  /// Makes `unpacked_` hold `columns` of the strip or the row of tiles that starts at row `y`. Of a large strip it
  /// holds that row alone.
  void unpack_blocks(std::int64_t y, Range columns) {
    const std::int64_t row_bytes = page_.block_row_bytes();
    const bool by_rows = !page_.tiled && !page_.planar && row_bytes * page_.block_height > largest_whole_strip;
    const std::int64_t block_rows = by_rows ? 1 : page_.block_height;
    if (!unpacked_.owner()) {
      check_pixels(std::max(columns.count(), page_.block_width) * ceil_div(page_.samples, 4), block_rows);
      unpacked_ = Image({std::min(block_rows, page_.height), columns.count() * page_.samples}, page_.type);
      block_ = Image({block_rows, row_bytes}, u8);
    }
    held_rows_ = {y, std::min(y + block_rows, page_.height)};
    const std::int64_t planes = page_.planar ? page_.samples : 1;
    for (std::int64_t plane = 0; plane < planes; ++plane) {
      for (std::int64_t x = columns.begin; x < columns.end; x += page_.block_width) {
        const bool is_stored = read_block(static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
                                          static_cast<std::uint16_t>(page_.planar ? plane + band_ : 0), by_rows);
        const double fill = is_stored ? 0 : missing_value();
        const std::int64_t count = std::min(page_.block_width, page_.width - x) * page_.samples / planes;
        for (std::int64_t i = 0; i < held_rows_.count(); ++i) {
          std::byte* const to = unpacked_.row(i) + ((x - columns.begin) * page_.samples + plane) * size_of(page_.type);
          for (std::int64_t k = 0; !is_stored && k < count; ++k) store_number(to, k * planes, page_.type, fill);
          if (!is_stored || page_.stored.unpack(block_.row(i), count, to, planes)) continue;
          source().fail("{}", too_wide_integers);
        }
      }
    }
  }

  /// What a block with no bytes holds: GDAL's value for missing data, or 0.
  double missing_value() const {
    const double value = parse_number(file_.text(TIFFTAG_GDAL_NODATA)).value_or(0);
    const bool is_level =
        value >= 0 && value <= static_cast<double>((std::uint64_t{1} << std::min(page_.stored.bits, 32)) - 1);
    return is_level || page_.stored.kind != StoredType::Kind::unsigned_integer ? value : 0;
  }

  /// False if the block has no bytes.
  bool read_block(std::uint32_t x, std::uint32_t y, std::uint16_t plane, bool one_row) {
    const std::int64_t bytes = block_.width() * (page_.tiled ? block_.height() : held_rows_.count());
    const std::uint32_t block =
        page_.tiled ? TIFFComputeTile(tiff(), x, y, 0, plane) : TIFFComputeStrip(tiff(), y, plane);
    if (TIFFGetStrileByteCount(tiff(), block) == 0) return false;
    if (pages_.stacked > 1) {
      source().seek(offset_of(y, plane));
      source().read(block_.data(), bytes);
      const int size = page_.stored.bits / 8;
      if (TIFFIsByteSwapped(tiff()) != 0 && page_.stored.bits % 16 == 0) swap_bytes(block_.data(), bytes / size, size);
    } else if (one_row) {
      file_.check(TIFFScanlineSize(tiff()) == bytes && TIFFReadScanline(tiff(), block_.data(), y, plane) == 1);
    } else {
      file_.check((page_.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff(), block, block_.data(), bytes) ==
                  bytes);
    }
    return true;
  }

  void decode_through_rgba(const View& rows) {
    // libtiff takes memory for a whole tile, which may be far larger than the image.
    check_pixels(page_.block_width, page_.block_height);
    const Image rgba({page_.height, page_.width, 4}, u8);
    // Asking for the file's own orientation leaves the rows as they are stored.
    file_.check(TIFFReadRGBAImageOriented(tiff(), static_cast<std::uint32_t>(page_.width),
                                          static_cast<std::uint32_t>(page_.height), rgba.row<std::uint32_t>(0),
                                          frame().orientation, 1) == 1);
    const std::int64_t channels = rows.channels();
    for (std::int64_t y = 0; y < page_.height; ++y) {
      for (std::int64_t x = 0; x < page_.width; ++x)
        std::copy_n(rgba.row(y) + 4 * x, channels, rows.row(y) + channels * x);
    }
  }

  TiffFile file_;
  TiffPages pages_;
  std::int64_t page_number_ = -1;
  Page page_;
  std::int64_t band_ = 0;
  std::optional<Resolution> stack_resolution_;
  Image all_bands_;
  Image block_;
  Image unpacked_;
  Rows held_rows_;
};

bool is_tiff(std::string_view head) {
  if (head.size() < 4 || !(head.starts_with("II") || head.starts_with("MM"))) return false;
  const std::uint32_t version = head[0] == 'I' ? little_endian(head.substr(2, 2)) : big_endian(head.substr(2, 2));
  return version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG;
}

}  // namespace

Codec tiff_codec() {
  return {.format = FileFormat::tiff,
          .name = "tiff",
          .title = "TIFF",
          .extensions = {"tif", "tiff", "btf"},
          .types = {u8, u16, i16, u32, i32, f64, f32},
          .longest_side = std::numeric_limits<std::uint32_t>::max(),
          .many_frames = true,
          .seeks = true,
          .holds_profile = true,
          .holds_resolution = true,
          .most_exif_bytes = most_metadata_bytes,
          .recognises = is_tiff,
          .make_decoder = make_decoder<TiffDecoder>,
          .make_encoder = make_tiff_encoder};
}

}  // namespace pixlane::io

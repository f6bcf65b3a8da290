#include "io/writer.hpp"

#include <algorithm>
#include <pixlane/memory.hpp>
#include <utility>

#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "core/words.hpp"
#include "io/in_order.hpp"
#include "io/pictures.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

bool is_patches(const Spec& spec) { return spec.kind() == Kind::array && spec.dims().rank() == 4; }

/// The extensions of the formats for which `holds` is true, as ".a, .b or .c".
template <class Predicate>
std::string formats_that(Predicate holds) {
  std::vector<std::string> names;
  for (const Codec* codec : codecs()) {
    const bool general = codec->format <= FileFormat::npy;
    if (general && holds(*codec)) names.push_back(fmt::format(".{}", codec->extensions.front()));
  }
  return one_of(std::vector<std::string_view>(names.begin(), names.end()));
}

bool profile_suits(const std::string& profile, const Spec& spec) {
  constexpr std::size_t header_bytes = 128;
  constexpr std::size_t colour_space_at = 16;
  return profile.size() >= header_bytes &&
         profile.compare(colour_space_at, 4, spec.shape().channels >= 3 ? "RGB " : "GRAY") == 0;
}

/// Two frames are alike whatever their numbers of boxes.
bool alike(const Spec& a, const Spec& b, const Provenance& provenance) {
  const int skipped = counts_boxes(a, provenance) ? 1 : 0;
  return a.type() == b.type() &&
         std::equal(a.dims().begin() + skipped, a.dims().end(), b.dims().begin() + skipped, b.dims().end());
}

}  // namespace

const Codec& codec_to_write(const std::string& path, const WriteOptions& options) {
  constexpr std::array<std::string_view, 6> compressions{"none", "lzw", "deflate", "zstd", "packbits", "jpeg"};
  if (std::ranges::count(compressions, options.compression) == 0) {
    fail("'{}' is not a compression: expected {}", options.compression, one_of(compressions));
  }
  if (options.quality < 1 || options.quality > 100) fail("quality must be from 1 to 100, not {}", options.quality);
  if (options.level < 0 || options.level > 9) fail("level must be from 0 to 9, not {}", options.level);
  if (!is_ratio(options.frame_rate)) {
    fail("a frame rate is written like 25:1 or 30000:1001, not '{}'", options.frame_rate);
  }
  constexpr int largest_tile = 8192;
  if (options.tile < 0 || options.tile % 16 != 0 || options.tile > largest_tile)
    fail("a tile's side must be a multiple of 16 up to {}, not {}", largest_tile, options.tile);
  if (options.format) return codec_for(*options.format);
  if (const Codec* codec = codec_by_extension(path)) return *codec;
  fail(
      "{}: the name gives no format; end it in .png, .jpg, .tif, .webp, .bmp, .pnm, .pfm, .fits, .npy, .mp4, .y4m, "
      ".raw, .csv, .json or .txt",
      path);
}

Writer::Writer(std::string path, WriteOptions options, std::function<bool()> goes_on)
    : path_(std::move(path)),
      options_(std::move(options)),
      codec_(codec_to_write(path_, options_)),
      goes_on_(std::move(goes_on)) {
  options_.format = codec_.format;
}

void Writer::check(const Spec& spec) const {
  if (is_encoded(spec.format())) {
    fail<TypeError>("{}: a file cannot hold {}; pass it through {} first", path_, to_string(spec.format()),
                    is_yuv(spec.format()) ? "rgb" : "unpack");
  }
  if (first_ && !codec_.many_frames) {
    fail<TooManyFrames>("{}: {} holds one image, and there are more; write {}", path_, codec_.title,
                        formats_that([](const Codec& codec) { return codec.many_frames; }));
  }
  if (first_ && codec_.frames_alike && !alike(*first_, spec, provenance_)) {
    fail(
        "{}: the frames of one {} file must be alike, but the first is {} and this one {}; give each a file of its "
        "own{}",
        path_, codec_.title, to_string(*first_), to_string(spec), spec.kind() == Kind::table ? ", or write .csv" : "");
  }
  const auto has_type = [&](const Codec& codec) { return std::ranges::count(codec.types, spec.type()) > 0; };
  if (!has_type(codec_)) {
    fail<TypeError>("{}: {} cannot hold {} samples; write {}, or end the pipeline with convert({}, scale=...)", path_,
                    codec_.title, to_string(spec.type()), formats_that(has_type), to_string(codec_.types.back()));
  }
  if (codec_.holds_arrays) return;
  const Shape shape = spec.shape();
  const auto has_channels = [&](const Codec& codec) { return std::ranges::count(codec.channels, shape.channels) > 0; };
  if (!has_channels(codec_)) {
    fail<TypeError>("{}: {} cannot hold {}; write {}", path_, codec_.title, to_string(spec.format()),
                    formats_that(has_channels));
  }
  if (spec.bytes() == 0) fail("{}: {} cannot hold an image with no pixels; write .npy", path_, codec_.title);
  if (std::max(shape.width, shape.height) > codec_.longest_side) {
    fail("{}: {} holds at most {} pixels on a side, and the image is {}x{}; write .tif", path_, codec_.title,
         codec_.longest_side, shape.width, shape.height);
  }
}

void Writer::begin_frame(const Spec& spec) {
  check(spec);
  if (!first_) {
    first_ = spec;
    encoder_ = codec_.make_encoder(sink_.emplace(path_, codec_.seeks, goes_on_), options_);
  }
  Provenance kept = provenance_;
  if (kept.metadata) kept.metadata = carried(std::move(*kept.metadata), kept.change, spec, codec_, lost_);
  const bool keeps_profile = codec_.holds_profile && profile_suits(options_.icc_profile, spec);
  if (!keeps_profile && !options_.icc_profile.empty()) lost_.insert("colour profile");
  if (kept.clip && !kept.clip->sounds.empty() && !(codec_.holds_sound && kept.change.is_whole_file))
    lost_.insert("sound");
  encoder_->set_provenance(kept);
  encoder_->begin_frame(spec, keeps_profile ? options_.icc_profile : "");
}

void Writer::pack(const ConstView& rows, std::int64_t y, Band& band) const {
  band.rows = rows;
  band.y = y;
  // Raw frames have no header to say that they are RGB, so they stay as they are.
  const bool swaps = is_bgr(rows.format()) && codec_.format != FileFormat::raw;
  const Memory memory = rows.memory() == Memory::unknown ? memory_of(rows.data()) : rows.memory();
  // Only TIFF can say that colours are premultiplied, and an array's numbers say nothing.
  const bool divides = provenance_.bands.premultiplied && rows.channels() % 2 == 0 &&
                       codec_.format != FileFormat::tiff && !codec_.holds_arrays;
  if (swaps || divides || rows.spec().planes() > 1 || memory == Memory::device) {
    const bool is_image = rows.spec().kind() == Kind::image;
    band.converted = Image(is_image ? Spec::image(rows.shape(), rows.type(), rows.format()) : rows.spec());
    copy(rows, band.converted);
    if (swaps) swap_red_and_blue(band.converted);
    if (divides) divide_by_alpha(band.converted);
    band.rows = band.converted;
  }
  encoder_->pack(band);
}

void Writer::write_frame(const ConstView& frame) {
  begin_frame(frame.spec());
  const std::int64_t rows = frame.spec().bytes() > 0 ? frame.height() : 0;
  const std::int64_t step = rows > 0 ? ceil_div(band_bytes, frame.spec().bytes() / rows) : 1;
  const std::int64_t workers =
      std::min<std::int64_t>(options_.threads > 0 ? options_.threads : threads(), ceil_div(rows, step));
  std::int64_t next = 0;
  run_in_order<Band>(
      static_cast<int>(std::max<std::int64_t>(workers, 1)),
      [&](Band& band) {
        band.y = std::exchange(next, next + step);
        return band.y < rows;
      },
      [&](Band& band) {
        pack(rows_of(frame, band.y, std::min(step, rows - band.y)), band.y, band);
        return true;
      },
      [&](const Band& band) { write(band); });
  end_frame();
}

void Writer::write(const ConstView& value) {
  const Spec& spec = value.spec();
  if (takes_bands(spec)) return write_frame(value);
  if ((spec.dims().rank() != 3 && !is_patches(spec)) || !options_.columns.empty()) {
    fail<TypeError>("{}: {} cannot hold {}; write .npy or .csv", path_, codec_.title, to_string(spec));
  }
  const bool histograms = spec.format() == Format::unspecified;
  if (!is_patches(spec)) {
    return write_frame(histograms ? draw_histograms(clone(value), options_.signed_bins)
                                  : ConstView(value.data(), spec.shape(), spec.type(), value.stride(), spec.format()));
  }
  for (std::int64_t i = 0; i < spec.rows(); ++i) {
    if (codec_.many_frames) {
      write(value.item(i));
    } else {
      const Image patch = clone(value.item(i));
      tiles_.push_back(histograms ? draw_histograms(patch, options_.signed_bins) : patch);
    }
  }
}

void Writer::finish() {
  if (!tiles_.empty()) write_frame(contact_sheet(std::exchange(tiles_, {})));
  if (!encoder_) fail("{}: there is no image to write", path_);
  encoder_->end_file();
}

}  // namespace pixlane::io

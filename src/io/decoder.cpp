#include "io/decoder.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/concatenated.hpp"
#include "io/foreign.hpp"
#include "io/samples.hpp"
#include "io/upright.hpp"

namespace pixlane::io {
namespace {

/// Rows that are not all kept are decoded about this many bytes at a time, which stay in cache.
constexpr std::int64_t spare_bytes = 256 << 10;

const Codec& recognise(Source& source) {
  if (source.at_end()) source.fail("the file is empty");
  if (const Codec* codec = codec_by_contents(source.peek(12))) return *codec;
  refuse_foreign_file(source);
}

}  // namespace

Decoder::Decoder(Source source, const ReadOptions& options)
    : source_(std::move(source)), max_pixels_(options.max_pixels), standard_{.bt709 = options.matrix == "bt709"} {
  if (!standard_.bt709 && options.matrix != "bt601") fail("matrix must be bt601 or bt709, not '{}'", options.matrix);
}

void Decoder::set_yuv_standard(YuvStandard standard) {
  if (!frame_.provenance.video) source_.fail<TypeError>("rgb's matrix and range are for YUV, and this file has none");
  standard_ = standard;
  apply_yuv_standard();
}

void Decoder::apply_yuv_standard() {
  std::optional<VideoOrigin>& video = frame_.provenance.video;
  if (!video || !video->yuv) return;
  video->yuv->bt709 = video->yuv->bt709 || standard_.bt709;
  video->yuv->full_range = video->yuv->full_range || standard_.full_range;
}

std::optional<YuvStandard> Decoder::standard_as_i420() const {
  const std::optional<VideoOrigin>& video = frame_.provenance.video;
  if (!frame_.provenance.clip || !video || !video->yuv || !video->yuv->is_i420()) return std::nullopt;
  return YuvStandard{video->yuv->bt709, video->yuv->full_range};
}

void Decoder::keep_yuv() {
  if (!standard_as_i420()) source_.fail("the file has changed while it was being read");
  keeps_yuv_ = true;
  spec_ = Spec::encoded(spec_.shape().height, spec_.shape().width, Format::i420);
}

void Decoder::round_f64() {
  rounds_f64_ = true;
  if (spec_.type() == f64) spec_ = Spec::image(spec_.shape(), f32, spec_.format());
}

bool Decoder::next_frame() {
  held_ = spare_ = {};
  if (frame_number_ >= 0 && frame_.last) return false;
  ++frame_number_;
  std::optional<Frame> frame = start_frame();
  if (!frame) return false;
  frame_ = std::move(*frame);
  apply_yuv_standard();
  if (frame_.orientation != 1) {
    frame_.held_because = "its orientation tag turns it";
    frame_.at_once = true;
  }
  spec_ = upright_spec(frame_.stored, frame_.orientation);
  if (keeps_yuv_) keep_yuv();
  if (std::optional<Metadata>& metadata = frame_.provenance.metadata; metadata && metadata->spec == Spec()) {
    metadata->spec = spec_;
    metadata->orientation = frame_.orientation;
  }
  if (rounds_f64_) round_f64();
  if (!frame_.held_because.empty()) check_pixels(spec_.shape().width, spec_.shape().height);
  next_row_ = 0;
  return true;
}

void Decoder::read_rows(const View& rows) {
  if (!is_rounded()) return read_as_typed(rows);
  const Image row({1, rows.width(), rows.channels()}, f64, rows.format());
  for (std::int64_t y = 0; y < rows.height(); ++y) {
    read_as_typed(row);
    for (std::int64_t i = 0, count = rows.width() * rows.channels(); i < count; ++i)
      store(rows.row(y), i, static_cast<float>(load<double>(row.data(), i)));
  }
}

void Decoder::read_as_typed(const View& rows) {
  const std::int64_t y = std::exchange(next_row_, next_row_ + rows.height());
  const bool all_as_stored = rows.height() == spec_.rows() && frame_.orientation == 1;
  if (!frame_.at_once || all_as_stored) return decode(rows, y);
  if (y == 0) {
    held_ = Image(frame_.stored);
    decode(held_, 0);
  }
  copy_upright(held_, frame_.orientation, y, rows);
}

View Decoder::spare_rows(std::int64_t at_most) {
  const std::int64_t rows = std::min(ceil_div(spare_bytes, spec_.row_bytes()), spec_.rows());
  if (!spare_.owner()) spare_ = Image(rows_of(ConstView(nullptr, spec_), 0, rows).spec());
  return rows_of<std::byte>(spare_, 0, std::min(rows, at_most));
}

void Decoder::skip_to(std::int64_t y) {
  if (y > next_row_ && (held_.owner() || (!frame_.at_once && skip(y - next_row_)))) next_row_ = y;
  while (next_row_ < y) read_rows(spare_rows(y - next_row_));
}

bool Decoder::skip_bytes(std::int64_t bytes) {
  if (bytes > file_bytes() - source_.position()) return false;
  source_.seek(source_.position() + bytes);
  return true;
}

void Decoder::read_part(const View& part, Point at) {
  skip_to(at.y);
  if (part.spec().row_bytes() == spec_.row_bytes()) return read_rows(part);
  if (!frame_.at_once && !is_rounded() && decode_part(part, at)) {
    next_row_ += part.height();
    return;
  }
  for (std::int64_t done = 0; done < part.height();) {
    const View rows = spare_rows(part.height() - done);
    read_rows(rows);
    const View kept = part_of(rows, {at.x, 0, part.width(), rows.height()});
    for (std::int64_t y = 0; y < rows.height(); ++y)
      std::copy_n(kept.row(y), part.spec().row_bytes(), part.row(done++));
  }
}

Image Decoder::read_frame() {
  check_pixels(spec_.shape().width, spec_.shape().height);
  Image image(spec_);
  read_rows(image);
  return image;
}

void Decoder::check_pixels(std::int64_t width, std::int64_t height) const {
  if (width <= max_pixels_ / height) return;
  source_.fail("{}x{} pixels would be held in memory, and the limit is {}; raise max-pixels if that is meant", width,
               height, max_pixels_);
}

Spec Decoder::image_spec(std::int64_t width, std::int64_t height, std::int64_t channels, Type type) const {
  constexpr std::int64_t most_pixels = std::int64_t{1} << 50;
  if (width < 1 || height < 1 || width > most_pixels / height) {
    source_.fail("the header gives a size of {}x{}", width, height);
  }
  if (channels < 1 || channels > 4) source_.fail("an image has 1 to 4 channels, and this has {}", channels);
  check_pixels(width, 1);
  return Spec::image({height, width, channels}, type);
}

void Decoder::read_packed(const View& rows) {
  for (int plane = 0; plane < rows.spec().planes(); ++plane) {
    const std::int64_t count = rows.spec().rows(plane);
    const std::int64_t bytes = rows.spec().row_bytes(plane);
    const std::int64_t at_once = rows.stride(plane) == bytes ? count : 1;
    for (std::int64_t y = 0; y < count; y += at_once) source_.read(rows.row(y, plane), at_once * bytes);
  }
}

std::unique_ptr<Decoder> open_frame(Source source, const ReadOptions& options) {
  if (options.frame < 0) fail("a frame number must be 0 or more, not {}", options.frame);
  std::unique_ptr<Decoder> decoder = open_decoder(std::move(source), options);
  for (std::int64_t frame = 1; frame <= options.frame; ++frame) {
    if (!decoder->next_frame()) fail("{} has {} frame(s), so no frame {}", decoder->name(), frame, options.frame);
  }
  return decoder;
}

std::unique_ptr<Decoder> open_decoder(Source source, const ReadOptions& options) {
  const Codec& codec = options.raw.empty() ? recognise(source) : codec_for(FileFormat::raw);
  const auto make = !source.size() && can_be_concatenated(codec) ? make_concatenated_decoder : codec.make_decoder;
  std::unique_ptr<Decoder> decoder = make(std::move(source), options);
  decoder->format_ = codec.format;
  if (!decoder->next_frame()) decoder->source_.fail("the file has no frames");
  return decoder;
}

}  // namespace pixlane::io

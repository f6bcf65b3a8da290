#include "io/png_chunks.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <pixlane/memory.hpp>

#include "io/codec.hpp"
#include "io/exif.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

constexpr std::string_view png_start = "\x89PNG\r\n\x1A\n";

/// Puts `top` over `canvas`, which has the same size and a channel of alpha.
void blend_over(const ConstView& top, const View& canvas) {
  const Type type = top.type();
  const std::int64_t last = top.channels() - 1;
  const double full = type == u8 ? 255 : 65535;
  for (std::int64_t y = 0; y < top.height(); ++y) {
    for (std::int64_t i = 0; i < top.width() * top.channels(); i += top.channels()) {
      const double over = load_number(top.row(y), i + last, type);
      const double under = load_number(canvas.row(y), i + last, type) * (1 - over / full);
      if (over == 0) continue;
      for (std::int64_t c = i; c < i + last; ++c) {
        const double sum = load_number(top.row(y), c, type) * over + load_number(canvas.row(y), c, type) * under;
        store_number(canvas.row(y), c, type, sum / (over + under));
      }
      store_number(canvas.row(y), i + last, type, over + under);
    }
  }
}

/// Of a pHYs chunk, which counts the pixels in a metre.
std::optional<Resolution> resolution_of(const std::string& chunk) {
  const double x = big_endian(chunk.substr(0, 4));
  const double y = big_endian(chunk.substr(4, 4));
  return chunk[8] == 1 ? Resolution::in_a_metre(x, y) : Resolution::of(x, y, Resolution::none);
}

/// Of an fcTL chunk; empty for no delay.
std::string rate_of(const std::string& chunk) {
  const std::uint32_t ticks = big_endian(chunk.substr(20, 2));
  const std::uint32_t in_a_second = big_endian(chunk.substr(22, 2));
  return ticks == 0 ? "" : fmt::format("{}:{}", in_a_second == 0 ? 100 : in_a_second, ticks);
}

void clear_to_zero(const View& part) {
  for (std::int64_t y = 0; y < part.height(); ++y) std::fill_n(part.row(y), part.spec().row_bytes(), std::byte{0});
}

/// Each frame is a patch for a canvas. Its chunks are made into a still PNG, which libpng then reads.
class AnimatedPngDecoder : public Decoder {
 public:
  AnimatedPngDecoder(Source from, const ReadOptions& options, const PngSurvey& survey)
      : Decoder(std::move(from), options), options_(options), survey_(survey) {
    source().seek(std::ssize(png_start));
    for (read_chunk(); type_ != "IDAT" && type_ != "fdAT" && type_ != "IEND"; read_chunk()) {
      if (type_ == "IHDR") header_ = data_;
      if (type_ == "fcTL") control_ = data_;
      if (type_ == "PLTE" || type_ == "tRNS" || type_ == "iCCP") shared_ += png_chunk(type_, data_);
    }
    if (header_.size() != 13 || type_ != "IDAT") damaged("it has no header or no image");
    // With no fcTL before it, the image is for readers that do not animate, and is no frame.
    still_ = next_still(header_.substr(0, 8));
    frame_ = {.stored = still_->spec(),
              .orientation = survey.orientation,
              .held_because = "the PNG is animated",
              .at_once = true,
              .icc_profile = still_->frame().icc_profile,
              .frame_rate = survey.frame_rate,
              .provenance = {.metadata = survey.metadata}};
    if (control_.empty()) still_.reset();
  }

 private:
  enum class Disposal : std::uint8_t { keep, clear, restore };

  [[noreturn]] void damaged(std::string_view why) { source().fail("the PNG is damaged: {}", why); }

  void read_chunk() {
    const std::string head = source().read_text(8);
    type_ = head.substr(4);
    data_ = source().read_text(big_endian(head.substr(0, 4)));
    if (!png_chunk(type_, data_).ends_with(source().read_text(4))) damaged("a chunk's checksum is wrong");
  }

  /// Of the image chunks from the current one. `size` is the width and the height as a header has them.
  std::unique_ptr<Decoder> next_still(const std::string& size) {
    os::File file = os::File::scratch(name());
    const auto write = [&](const std::string& bytes) { file.write(bytes.data(), std::ssize(bytes)); };
    write(std::string(png_start) + png_chunk("IHDR", size + header_.substr(8)) + shared_);
    for (; type_ != "fcTL" && type_ != "IEND"; read_chunk()) {
      if (type_ == "IDAT") write(png_chunk("IDAT", data_));
      if (type_ == "fdAT" && data_.size() > 4) write(png_chunk("IDAT", std::string_view(data_).substr(4)));
    }
    return open_decoder(Source(std::move(file)), options_);
  }

  std::optional<Frame> start_frame() override {
    frame_.last = frame_number() + 1 == survey_.frames;
    return frame_;
  }

  void decode(const View& rows, std::int64_t /*y*/) override {
    if (drawn_ == 0) {
      canvas_ = Image(frame_.stored);
      clear_to_zero(canvas_);
    }
    for (; drawn_ <= frame_number(); ++drawn_) draw_next();
    copy(canvas_, rows);
  }

  void draw_next() {
    if (disposal_ == Disposal::clear) clear_to_zero(patch_);
    if (disposal_ == Disposal::restore) copy(covered_, patch_);
    if (!still_) {
      if (type_ != "fcTL") damaged("it has fewer frames than it says");
      control_ = data_;
      read_chunk();
    }
    if (control_.size() != 26 || static_cast<unsigned char>(control_[24]) > 2) damaged("a frame's fcTL is wrong");
    const auto number = [&](std::size_t at) -> std::int64_t { return big_endian(control_.substr(at, 4)); };
    if (number(12) + number(4) > canvas_.width() || number(16) + number(8) > canvas_.height())
      damaged("a frame lies outside the image");
    const Image top = (still_ ? std::exchange(still_, nullptr) : next_still(control_.substr(4, 8)))->read_frame();
    if (top.width() != number(4) || top.height() != number(8)) damaged("its first frame is not the whole image");
    patch_ = View(canvas_).crop({number(12), number(16), number(4), number(8)});
    disposal_ = static_cast<Disposal>(control_[24]);
    if (disposal_ == Disposal::restore) covered_ = clone(patch_);
    control_[25] != 0 && top.channels() % 2 == 0 ? blend_over(top, patch_) : copy(top, patch_);
  }

  ReadOptions options_;
  PngSurvey survey_;
  Frame frame_;
  std::string header_;
  std::string shared_;   // The chunks that every frame needs.
  std::string control_;  // The fcTL of the frame.
  std::string type_;     // Of the current chunk,
  std::string data_;     // and its contents.
  std::unique_ptr<Decoder> still_;
  std::int64_t drawn_ = 0;
  Image canvas_;
  View patch_;
  Disposal disposal_ = Disposal::keep;
  Image covered_;
};

}  // namespace

std::string png_chunk(std::string_view type, std::string_view data) {
  std::string bytes;
  append_big_endian(bytes, std::ssize(data), 4);
  bytes.append(type).append(data);
  append_big_endian(bytes, libdeflate_crc32(0, bytes.data() + 4, bytes.size() - 4), 4);
  return bytes;
}

PngSurvey survey_png(Source& source) {
  constexpr std::int64_t framing_bytes = 12;
  PngSurvey survey;
  bool in_image = false;
  // Some writers put the EXIF block after the image.
  for (std::int64_t at = std::ssize(png_start); at + framing_bytes <= source.size();) {
    source.seek(at);
    const std::string head = source.read_text(8);
    const std::int64_t length = big_endian(head.substr(0, 4));
    at += framing_bytes + length;
    if (head.ends_with("IEND") || at > source.size()) break;
    in_image = in_image || head.ends_with("IDAT");
    if (head.ends_with("acTL") && length == 8 && !in_image) survey.frames = big_endian(source.read_text(4));
    if (head.ends_with("fcTL") && length == 26 && survey.frame_rate.empty())
      survey.frame_rate = rate_of(source.read_text(length));
    if (head.ends_with("pHYs") && length == 9) survey.metadata.resolution = resolution_of(source.read_text(length));
    if (head.ends_with("Xt")) survey.metadata.others.insert("text");
    if (head.ends_with("eXIf"))
      survey.orientation = read_exif(source.read_text(std::min(length, most_metadata_bytes)), survey.metadata);
  }
  // Each frame has two chunks.
  if (survey.frames * 2 * framing_bytes > source.size()) source.cut_off();
  source.seek(0);
  return survey;
}

std::unique_ptr<Decoder> make_animated_png_decoder(Source source, const ReadOptions& options, const PngSurvey& survey) {
  return std::make_unique<AnimatedPngDecoder>(std::move(source), options, survey);
}

}  // namespace pixlane::io

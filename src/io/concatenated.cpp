// Each file is cut out of the pipe by its structure alone, into a temporary file that its own decoder then reads.
#include "io/concatenated.hpp"

#include <algorithm>
#include <limits>

#include "io/exif.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

constexpr std::string_view png_signature = "\x89PNG\r\n\x1A\n";

/// Moves bytes from the pipe to a temporary file. It stops quietly at the pipe's end, which the decoder then reports.
class Spool {
 public:
  explicit Spool(Source& pipe) : pipe_(pipe), file_(os::File::scratch(pipe.name())) {}

  /// They stay valid until the next call.
  std::string_view take(std::int64_t count) {
    if (std::ssize(waiting_) >= piece_bytes) flush();
    const std::size_t start = waiting_.size();
    waiting_.resize(start + static_cast<std::size_t>(count));
    waiting_.resize(start + static_cast<std::size_t>(pipe_.read_up_to(waiting_.data() + start, count)));
    return std::string_view(waiting_).substr(start);
  }

  void pass(std::int64_t count) {
    while (count > 0 && !take(std::min(count, piece_bytes)).empty()) count -= piece_bytes;
  }

  /// False if the pipe ends first.
  bool pass_through(char byte) {
    while (!pipe_.at_end()) {
      const std::string_view ready = pipe_.buffered();
      if (take(std::ssize(ready.substr(0, std::min(ready.find(byte), ready.size()) + 1))).back() == byte) return true;
    }
    return false;
  }

  Source finish() {
    flush();
    return Source(std::move(file_));
  }

 private:
  static constexpr std::int64_t piece_bytes = 64 << 10;

  void flush() {
    file_.write(waiting_.data(), std::ssize(waiting_));
    waiting_.clear();
  }

  Source& pipe_;
  os::File file_;
  std::string waiting_;
};

class ConcatenatedDecoder : public Decoder {
 public:
  ConcatenatedDecoder(Source from, const ReadOptions& options) : Decoder(std::move(from), options), options_(options) {}

 private:
  static void pass_png(Spool& spool) {
    constexpr std::int64_t checksum_bytes = 4;
    spool.pass(std::ssize(png_signature));
    for (bool ended = false; !ended;) {
      const std::string_view head = spool.take(8);
      if (head.size() < 8) return;
      ended = head.ends_with("IEND");
      spool.pass(big_endian(head.substr(0, 4)) + checksum_bytes);
    }
  }

  void pass_jpeg(Spool& spool) {
    constexpr unsigned first_restart = 0xD0;
    constexpr unsigned start_of_image = 0xD8;
    constexpr unsigned end_of_image = 0xD9;
    constexpr std::string_view pictures_tag{"MPF\0", 4};
    spool.pass(2);
    while (spool.pass_through('\xFF')) {
      const unsigned marker = big_endian(source().peek(1));
      if (marker == 0xFF) continue;
      spool.pass(1);
      if (marker == end_of_image) return;
      if (marker == start_of_image) source().fail("the JPEG is damaged: another starts before it has ended");
      if (marker <= 1 || (marker >= first_restart && marker < start_of_image)) continue;
      const std::int64_t length = std::max<std::int64_t>(big_endian(spool.take(2)), 2) - 2;
      const std::int64_t header_at = source().position() + std::ssize(pictures_tag);
      if (const std::string_view segment = spool.take(length); segment.starts_with(pictures_tag)) {
        for (const std::int64_t offset : extra_picture_offsets(segment.substr(pictures_tag.size())))
          extra_pictures_.push_back(header_at + offset);
      }
    }
  }

  void pass_file(Spool& spool) {
    const Codec* codec = codec_by_contents(source().peek(12));
    if (codec->format == FileFormat::png) return pass_png(spool);
    if (codec->format == FileFormat::jpeg) return pass_jpeg(spool);
    if (codec->format == FileFormat::bmp) return spool.pass(std::max(little_endian(source().peek(6).substr(2)), 6U));
    spool.pass(std::numeric_limits<std::int64_t>::max());
  }

  /// Passes what cameras append to a file: padding, video, previews and depth maps. False if no other file follows.
  bool pass_trailer(Spool& spool) {
    for (bool at_once = true; !source().at_end(); at_once = false) {
      const std::string_view head = source().peek(12);
      // Any bytes may turn up within a trailer, so only a long signature counts there.
      const bool is_sure = head.starts_with(png_signature) ||
                           (head.starts_with("\xFF\xD8\xFF") && (head.find("JFIF") == 6 || head.find("Exif") == 6));
      const bool starts_file = is_sure || (at_once && codec_by_contents(head) != nullptr);
      if (starts_file && std::ranges::count(extra_pictures_, source().position()) == 0) return true;
      spool.pass(1);
    }
    return false;
  }

  std::optional<Frame> start_frame() override {
    // Whether there is just one frame matters to the command. After the first, no frame waits for the next.
    bool is_only = false;
    if (!file_ || !file_->next_frame()) {
      if (file_) {
        Spool unused(source());
        if (!pass_trailer(unused)) return std::nullopt;
      }
      extra_pictures_.clear();
      Spool spool(source());
      pass_file(spool);
      is_only = !file_ && !pass_trailer(spool);
      file_ = open_decoder(spool.finish(), options_);
    }
    return Frame{
        .stored = file_->spec(),
        .last = is_only && file_->frame().last,
        .held_because = file_->frame().held_because,
        .icc_profile = file_->frame().icc_profile,
        .provenance = {.bands = file_->frame().provenance.bands, .metadata = file_->frame().provenance.metadata}};
  }

  void decode(const View& rows, std::int64_t /*y*/) override { file_->read_rows(rows); }

  ReadOptions options_;
  std::unique_ptr<Decoder> file_;
  /// Where in the pipe the last JPEG's own further pictures start.
  std::vector<std::int64_t> extra_pictures_;
};

}  // namespace

bool can_be_concatenated(const Codec& codec) {
  return codec.format == FileFormat::png || codec.format == FileFormat::jpeg || codec.format == FileFormat::bmp;
}

std::unique_ptr<Decoder> make_concatenated_decoder(Source source, const ReadOptions& options) {
  return make_decoder<ConcatenatedDecoder>(std::move(source), options);
}

}  // namespace pixlane::io

#include "cli/frames.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "cli/settings.hpp"
#include "core/fail.hpp"
#include "io/samples.hpp"

namespace pixlane::cli {
namespace {

bool is_pipe(const std::string& path) {
  std::error_code ignored;
  return path == "-" || std::filesystem::is_other(path, ignored);
}

std::shared_ptr<io::Decoder> open_again(const std::string& path, const ReadOptions& options, std::int64_t frame,
                                        const Spec& spec) {
  std::shared_ptr<io::Decoder> decoder = io::open_decoder(path, options);
  decoder->round_f64();
  bool found = true;
  while (found && decoder->frame_number() < frame) found = decoder->next_frame();
  if (!found || decoder->spec() != spec) fail<IoError>("{}: the file has changed while it was being read", path);
  return decoder;
}

}  // namespace

const Image& Operand::load() {
  if (decoder) image = std::exchange(decoder, nullptr)->read_frame();
  return image;
}

Image Operand::part(const Rect& rect) const {
  if (!decoder) return {io::part_of<std::byte>(image, rect), image.owner()};
  decoder->check_pixels(rect.width, rect.height);
  Image part(io::spec_of_part(spec(), rect));
  decoder->read_part(part, {rect.x, rect.y});
  decoder->skip_rest();
  return part;
}

Feed::Feed(std::size_t input, std::vector<std::string> files, ReadOptions options)
    : input_(input), files_(std::move(files)), options_(std::move(options)), waiting_(advance()) {
  if (!waiting_) return;
  first_origin_ = waiting_->origin;
  first_spec_ = waiting_->operand.spec();
}

void Feed::set_yuv_standard(io::YuvStandard standard) {
  standard_ = standard;
  if (!waiting_ || waiting_->error) return;
  waiting_->operand.decoder->set_yuv_standard(standard);
  first_origin_.provenance = waiting_->origin.provenance = waiting_->operand.decoder->frame().provenance;
}

std::optional<io::YuvStandard> Feed::keep_yuv() {
  if (!waiting_ || waiting_->error) return std::nullopt;
  io::Decoder& first = *waiting_->operand.decoder;
  const std::optional<io::YuvStandard> standard = first.standard_as_i420();
  const auto differs = [&](const std::string& path) {
    try {
      return is_pipe(path) || open(path)->standard_as_i420() != standard;
    } catch (const Error&) {
      return false;  // It is reported in its turn.
    }
  };
  if (!standard || std::any_of(files_.begin() + 1, files_.end(), differs)) return std::nullopt;
  keeps_yuv_ = true;
  first.keep_yuv();
  first_spec_ = first.spec();
  return standard;
}

std::shared_ptr<io::Decoder> Feed::open(const std::string& path) const {
  std::shared_ptr<io::Decoder> decoder = io::open_decoder(path, options_);
  decoder->round_f64();
  if (standard_) decoder->set_yuv_standard(*standard_);
  if (keeps_yuv_) decoder->keep_yuv();
  return decoder;
}

std::optional<Feed::Entry> Feed::next() { return waiting_ ? std::exchange(waiting_, std::nullopt) : advance(); }

std::optional<Feed::Entry> Feed::advance() {
  Entry entry;
  try {
    ++origin_.frame;
    if (!decoder_ || !decoder_->next_frame()) {
      decoder_.reset();
      if (next_file_ == files_.size()) return std::nullopt;
      origin_ = {.path = files_[next_file_], .file = next_file_, .input = input_, .is_only_file = files_.size() == 1};
      ++next_file_;
      decoder_ = open(origin_.path);
    }
    const io::Frame& frame = decoder_->frame();
    origin_.last = frame.last;
    origin_.size = {decoder_->spec().shape().height, decoder_->spec().shape().width};
    origin_.format = decoder_->format();
    origin_.icc_profile = frame.icc_profile;
    origin_.frame_rate = frame.frame_rate;
    origin_.provenance = frame.provenance;
    if (frame.held_because.empty() && !is_pipe(origin_.path))
      entry.operand.reopen = std::bind_front(open_again, origin_.path, options_, origin_.frame, decoder_->spec());
    entry.operand.decoder = frame.last ? std::move(decoder_) : decoder_;
  } catch (const Error&) {
    entry.error = std::current_exception();
    origin_.last = true;
    decoder_.reset();
  }
  origin_.index = next_index_++;
  entry.origin = origin_;
  return entry;
}

void Feed::rewind() {
  if (waiting_) return;
  if (std::ranges::any_of(files_, is_pipe)) {
    fail<UsageError>(
        "the pipeline needs two passes over its frames, and a pipe gives them once; use a file, or --window");
  }
  decoder_.reset();
  next_file_ = 0;
  next_index_ = 0;
}

}  // namespace pixlane::cli

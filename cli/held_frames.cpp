#include "cli/held_frames.hpp"

#include <pixlane/memory.hpp>
#include <vector>

#include "core/fail.hpp"

namespace pixlane::cli {
namespace {

Spec with_rows(const Spec& spec, std::int64_t rows) {
  const Shape shape{rows, spec.shape().width, spec.shape().channels};
  return spec.kind() == Kind::image ? Spec::image(shape, spec.type(), spec.format())
                                    : Spec::array({shape.height, shape.width, shape.channels}, spec.type());
}

}  // namespace

HeldFrames::HeldFrames(Pipeline reduction, const Spec& frame, std::int64_t window)
    : reduction_(std::move(reduction)), frame_(frame), window_(window) {
  const std::vector<View> one{Image(with_rows(frame, 1))};
  reduction_.output_specs({batch(one)});
}

void HeldFrames::add(const ConstView& frame) {
  const Image own(frame_);
  copy(frame, own);
  in_memory_.push_back(own);
  if (window_ > 0) {
    if (std::ssize(in_memory_) > window_) in_memory_.pop_front();
    return;
  }
  if (!file_ && std::ssize(in_memory_) * frame_.bytes() <= budget_bytes) return;
  if (!file_) file_ = os::File::scratch("the temporary file of the frames");
  for (; !in_memory_.empty(); in_memory_.pop_front(), ++in_file_)
    file_->write(in_memory_.front().data(), frame_.bytes(), in_file_ * frame_.bytes());
}

Image HeldFrames::result() const {
  if (file_) return result_in_bands(*file_);
  return reduction_(batch(std::vector<View>(in_memory_.begin(), in_memory_.end())));
}

Image HeldFrames::result_in_bands(const os::File& file) const {
  const std::int64_t height = frame_.rows();
  const std::int64_t step = std::clamp<std::int64_t>(budget_bytes / (in_file_ * frame_.row_bytes()), 1, height);
  const Image buffer(Spec::array({in_file_, step * frame_.row_bytes()}, u8));
  std::optional<Image> all;
  for (std::int64_t y = 0; y < height; y += step) {
    const Spec band = with_rows(frame_, std::min(step, height - y));
    std::vector<View> bands;
    for (std::int64_t frame = 0; frame < in_file_; ++frame) {
      for (std::int64_t done = 0; done < band.bytes();) {
        const std::int64_t offset = frame * frame_.bytes() + y * frame_.row_bytes() + done;
        const std::int64_t more = file.read_some(buffer.row(frame) + done, band.bytes() - done, offset);
        if (more == 0) fail<IoError>("{} ends early", file.name());
        done += more;
      }
      bands.emplace_back(buffer.row(frame), band, packed, Memory::pageable);
    }
    const Image part = reduction_(batch(bands));
    if (!all) all = Image(with_rows(part.spec(), height));
    copy(part, View(all->row(y), part.spec(), all->stride(), Memory::pageable));
  }
  return all.value();
}

}  // namespace pixlane::cli

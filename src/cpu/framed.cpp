#include "cpu/framed.hpp"

#include <cstring>

#include "cpu/pixels.hpp"
#include "ops/resize.hpp"

namespace pixlane::simd {
namespace {

/// It is a PatchKernel only to a stage that takes boxes, whose `inner` is one.
class Framed final : public PatchKernel {
 public:
  Framed(KernelPtr inner, const graph::Element& element, const ops::Scaling& scaling, FramingOf framing_of)
      : inner_(std::move(inner)), framing_of_(std::move(framing_of)), pixel_(element.pixel_bytes()) {
    band_rows = inner_->band_rows;
    block = inner_->block;
    for (std::int64_t i = 0; i < std::ssize(padding_) / size_of(element.type); ++i) {
      fill_samples(padding_.data() + i * size_of(element.type), 1, element.type,
                   scaling.fill[static_cast<std::size_t>(i % element.channels)]);
    }
  }

  std::int64_t scratch_bytes(const Extent& extent) const override { return line_bytes + inner_->scratch_bytes(extent); }
  Size largest_request(std::int64_t frame_width) const override { return patches().largest_request(frame_width); }
  double pixels_wanted(const graph::BoxNumbers& box, Size frame) const override {
    return patches().pixels_wanted(box, frame);
  }

  void run(const Band& band) const override {
    auto& news = *reinterpret_cast<News*>(band.scratch);
    news = {band.fresh || news.fresh, band.fresh || band.starts_strip || news.starts_strip};
    Band part = band;
    part.scratch += line_bytes;
    const std::optional<framing::Framing> framing = framing_of_(band);
    if (!framing) return inner_->run(part);

    const Rows shown = ops::shown_part(framing->down, band.rows);
    const Range columns = ops::shown_part(framing->across, {0, band.width});
    const std::int64_t left = columns.begin + framing->across.offset;
    const auto out_row = [&](std::int64_t y) { return band.out[y + framing->down.offset - band.rows.begin]; };
    std::array<std::byte*, rows_at_once> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    part.out = rows.data();
    part.x = columns.begin;
    part.width = columns.count();
    for (std::int64_t y = shown.begin; y < shown.end; y += rows_at_once) {
      part.rows = {y, std::min(y + rows_at_once, shown.end)};
      for (std::int64_t r = 0; r < part.rows.count(); ++r) rows.data()[r] = out_row(y + r) + left * pixel_;
      part.fresh = std::exchange(news.fresh, false);
      part.starts_strip = std::exchange(news.starts_strip, false);
      inner_->run(part);
    }
    const Rows all = band.rows.moved(-framing->down.offset);
    for (std::int64_t y = all.begin; y < all.end; ++y) {
      const bool is_blank = y < shown.begin || y >= shown.end;
      pad(out_row(y), {0, is_blank ? 0 : left});
      pad(out_row(y), {is_blank ? 0 : left + columns.count(), band.width});
    }
  }

 private:
  static constexpr std::int64_t rows_at_once = 64;

  /// What the inner kernel has yet to be told, since the bands so far were only padding.
  struct News {
    bool fresh;
    bool starts_strip;
  };

  const PatchKernel& patches() const { return static_cast<const PatchKernel&>(*inner_); }

  void pad(std::byte* row, Range columns) const {
    for (std::int64_t i = columns.begin * pixel_; i < columns.end * pixel_; i += std::ssize(padding_))
      std::memcpy(row + i, padding_.data(),
                  std::min(padding_.size(), static_cast<std::size_t>(columns.end * pixel_ - i)));
  }

  KernelPtr inner_;
  FramingOf framing_of_;
  std::int64_t pixel_;
  /// Whole pixels of every size.
  std::array<std::byte, 768> padding_{};
};

}  // namespace

KernelPtr framed(KernelPtr kernel, const graph::Element& element, const ops::Scaling& scaling, FramingOf framing_of) {
  if (!framing::has_offsets(scaling.fit)) return kernel;
  return std::make_unique<Framed>(std::move(kernel), element, scaling, std::move(framing_of));
}

void clear_band(const Band& band, const graph::Element& element) {
  for (std::int64_t r = 0; r < band.rows.count(); ++r)
    std::memset(band.out[r], 0, static_cast<std::size_t>(band.width * element.pixel_bytes()));
}

}  // namespace pixlane::simd

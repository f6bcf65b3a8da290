// Writes Y4M. Frames that came from video keep its depth, subsampling, range, aspect and field order.
#include <algorithm>
#include <cstring>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

std::string colour_space_name(const YuvLayout& layout) {
  if (layout.has_alpha) return "444alpha";
  constexpr std::array<std::string_view, 3> by_x_shift{"444", "422", "411"};
  const std::string ratio(layout.y_shift > 0 ? "420" : by_x_shift.at(static_cast<std::size_t>(layout.x_shift)));
  if (layout.bits > 8) return fmt::format("{}p{}", ratio, layout.bits);
  return layout.y_shift > 0 ? ratio + "jpeg" : ratio;
}

/// Whether `rgb` is still just what `planes` gave. It ends at the first row that differs.
bool is_unchanged(const ConstView& rgb, const YuvLayout& layout, const Image& planes) {
  const Image row({1, rgb.width(), rgb.channels()}, rgb.type());
  for (std::int64_t y = 0; y < rgb.height(); ++y) {
    yuv_to_rgb(layout, planes.data(), y, row);
    if (std::memcmp(row.data(), rgb.row(y), static_cast<std::size_t>(row.spec().bytes())) != 0) return false;
  }
  return true;
}

/// Of a gray `u16` frame with no gaps.
bool fits_in_bits(const Image& frame, int bits) {
  std::uint16_t all = 0;
  for (std::int64_t i = 0, count = frame.width() * frame.height(); i < count; ++i)
    all |= load<std::uint16_t>(frame.data(), i);
  return all >> bits == 0;
}

class Y4mEncoder : public Encoder {
 public:
  Y4mEncoder(Sink& sink, const WriteOptions& options)
      : sink_(sink), frame_rate_(options.frame_rate), subsample_(options.subsample) {}

  void set_provenance(const Provenance& provenance) override { input_ = provenance.video.value_or(VideoOrigin()); }

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    if (sink_.size() == 0) choose_layout(spec);
    if (!held_.owner()) write_headers();
  }

  void write(const Band& band) override {
    if (!held_.owner()) return sink_.write_rows(band.rows);
    copy(band.rows, rows_of<std::byte>(held_, band.y, band.rows.height()));
  }

  void end_frame() override {
    if (!held_.owner()) return;
    if (is_gray_) check_depth();
    write_headers();
    if (is_gray_) return sink_.write_rows(held_);
    // The way through RGB rounds, and clips the colours that RGB lacks.
    if (input_.yuv == layout_ && input_.planes->owner() && is_unchanged(held_, layout_, *input_.planes)) {
      return sink_.write_rows(*input_.planes);
    }
    const Image planes({1, layout_.bytes()}, u8);
    rgb_to_yuv(held_, layout_, planes.data());
    sink_.write_rows(planes);
  }

 private:
  void choose_layout(const Spec& spec) {
    const auto [height, width, channels] = spec.shape();
    const bool wide = spec.type() == u16;
    if (channels == 4 && wide) fail<TypeError>("{}: Y4M has alpha only for u8 samples; write .tif", sink_.name());
    is_gray_ = channels == 1;
    layout_ = input_.yuv.value_or(YuvLayout());
    layout_.width = width;
    layout_.height = height;
    layout_.has_alpha = channels == 4;
    // Gray keeps the values that it is stored with, whereas colour is read over the whole range of its type.
    const bool keeps_depth = is_gray_ != input_.yuv.has_value() && wide == (input_.bits > 8);
    layout_.bits = keeps_depth ? input_.bits : 8 * size_of(spec.type());
    if (subsample_) layout_.x_shift = layout_.y_shift = static_cast<int>(*subsample_);
    // Y4M has no name for these with subsampling.
    if (layout_.has_alpha || (wide && layout_.x_shift > 1 && !keeps_depth)) layout_.x_shift = layout_.y_shift = 0;
    if (!is_gray_ || layout_.bits % 8 != 0) held_ = Image(spec.shape(), spec.type());
  }

  /// Gray of 9 to 15 bits may have outgrown them, and only the first frame can still change the header.
  void check_depth() {
    if (fits_in_bits(held_, layout_.bits)) return;
    if (sink_.size() > 0) {
      fail(
          "{0}: the stream has its input's {1} bits, and a later frame exceeds them; end the pipeline with "
          "minimum({2}), or write .pgm",
          sink_.name(), layout_.bits, (1 << layout_.bits) - 1);
    }
    layout_.bits = 16;
  }

  /// The input's, with the colour space and the range put right.
  std::vector<std::string> tags() const {
    std::vector<std::string> tags = input_.tags;
    const bool has_tags = !tags.empty();
    if (!has_tags) tags = {"Ip", "A1:1"};
    const auto remove = [&](std::string_view key) {
      std::erase_if(tags, [&](const std::string& tag) { return tag.starts_with(key); });
    };
    const auto gray_name = [](int bits) { return bits > 8 ? fmt::format("mono{}", bits) : "mono"; };
    const std::string colours = is_gray_ ? gray_name(layout_.bits) : colour_space_name(layout_);
    if (!has_tags || colours != (input_.yuv ? colour_space_name(*input_.yuv) : gray_name(input_.bits))) {
      remove("C");
      remove("XYSCSS=");
      tags.push_back("C" + colours);
    }
    const bool says_full = std::ranges::count(tags, "XCOLORRANGE=FULL") > 0;
    const bool is_full = is_gray_ ? says_full || !has_tags || input_.yuv : layout_.full_range;
    if (!has_tags || is_full != says_full) {
      remove("XCOLORRANGE=");
      tags.emplace_back(is_full ? "XCOLORRANGE=FULL" : "XCOLORRANGE=LIMITED");
    }
    return tags;
  }

  void write_headers() {
    if (sink_.size() == 0) {
      std::string header = fmt::format("YUV4MPEG2 W{} H{} F{}", layout_.width, layout_.height, frame_rate_);
      for (const std::string& tag : tags()) header += " " + tag;
      sink_.write(header + "\n");
    }
    sink_.write("FRAME" + input_.frame_tags + "\n");
  }

  Sink& sink_;
  std::string frame_rate_;
  std::optional<bool> subsample_;
  VideoOrigin input_;
  bool is_gray_ = false;
  YuvLayout layout_;
  /// The whole frame, unless its rows go straight to the file.
  Image held_;
};

}  // namespace

std::unique_ptr<Encoder> make_y4m_encoder(Sink& sink, const WriteOptions& options) {
  return make_encoder<Y4mEncoder>(sink, options);
}

}  // namespace pixlane::io

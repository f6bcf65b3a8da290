// Reads and writes Windows and OS/2 bitmaps.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

constexpr std::int64_t file_header_bytes = 14;
constexpr std::size_t os2_header_bytes = 12;
constexpr std::size_t plain_header_bytes = 40;
constexpr std::size_t full_header_bytes = 124;
constexpr std::string_view embedded_profile = "DEBM";

enum Compression : std::uint8_t { none = 0, rle8 = 1, rle4 = 2, bit_fields = 3, alpha_bit_fields = 6 };

std::int64_t stride_of(std::int64_t width, std::int64_t bits) { return round_up(width * bits, 32) / 8; }

class BmpDecoder : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  std::optional<Frame> start_frame() override {
    source().make_seekable();
    data_at_ = little_endian(source().read_text(file_header_bytes).substr(10));
    const std::size_t header_bytes = little_endian(source().peek(4));
    if (header_bytes < os2_header_bytes || header_bytes > full_header_bytes) {
      source().fail("the BMP is damaged: its header claims {} bytes", header_bytes);
    }
    std::string header = source().read_text(static_cast<std::int64_t>(header_bytes));
    const auto field = [&](std::size_t at, std::size_t bytes = 4) {
      return at + bytes <= header.size() ? little_endian(header.substr(at, bytes)) : 0;
    };
    const bool os2 = header_bytes == os2_header_bytes;
    const std::int64_t width = static_cast<std::int32_t>(os2 ? field(4, 2) : field(4));
    const std::int64_t height = static_cast<std::int32_t>(os2 ? field(6, 2) : field(8));
    top_down_ = height < 0;
    bits_ = static_cast<int>(field(os2 ? 10 : 14, 2));
    compression_ = field(16);
    check_kind();

    std::int64_t channels = 3;
    if (bits_ <= 8) {
      channels = read_palette(field(32), os2 ? 3 : 4);
    } else if (compression_ != none) {
      if (header_bytes == plain_header_bytes) header += source().read_text(compression_ == bit_fields ? 12 : 16);
      masks_ = {field(40), field(44), field(48), field(52)};
      if (masks_[3] != 0) channels = 4;
    } else if (bits_ == 16) {
      masks_ = {0x7C00, 0x03E0, 0x001F, 0};
    }

    Frame frame{.stored = image_spec(width, std::abs(height), channels, u8),
                .held_because = has_runs() ? "the BMP is run-length encoded" : "",
                .at_once = has_runs()};
    if (!os2) frame.provenance.metadata = Metadata{.resolution = Resolution::in_a_metre(field(24), field(28))};
    if (header_bytes == full_header_bytes && header.substr(56, 4) == embedded_profile) {
      source().seek(file_header_bytes + field(112));
      frame.icc_profile = source().read_text(field(116));
    }
    source().seek(data_at_);
    // The last row's padding is often left out.
    if (!has_runs()) source().require(stride_of(width, bits_) * (std::abs(height) - 1) + ceil_div(width * bits_, 8));
    return frame;
  }

  bool has_runs() const { return compression_ == rle8 || compression_ == rle4; }

  void check_kind() {
    const bool masked =
        (compression_ == bit_fields || compression_ == alpha_bit_fields) && (bits_ == 16 || bits_ == 32);
    const bool plain = compression_ == none && (bits_ == 24 || (bits_ <= 32 && std::has_single_bit(unsigned(bits_))));
    if (masked || plain || (compression_ == rle8 && bits_ == 8) || (compression_ == rle4 && bits_ == 4)) return;
    source().fail("pixlane does not read a BMP with {} bits a pixel and compression {}", bits_, compression_);
  }

  /// Returns the channels that its colours need.
  std::int64_t read_palette(std::int64_t listed, std::int64_t entry_bytes) {
    const std::int64_t room = std::max<std::int64_t>(data_at_ - source().position(), 0) / entry_bytes;
    const std::int64_t count = std::min({listed > 0 ? listed : room, std::int64_t{1} << bits_, room});
    bool gray = true;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::string entry = source().read_text(entry_bytes);
      palette_.data()[i] = {std::byte(entry[2]), std::byte(entry[1]), std::byte(entry[0])};
      gray = gray && entry[0] == entry[1] && entry[1] == entry[2];
    }
    return gray ? 1 : 3;
  }

  bool skip(std::int64_t /*rows*/) override { return true; }

  void decode(const View& rows, std::int64_t y) override {
    if (has_runs()) return decode_runs(rows);
    const std::int64_t stride = stride_of(rows.width(), bits_);
    const std::int64_t step = ceil_div(std::int64_t{256} << 10, stride);
    const Image stored({std::min(step, rows.height()), stride}, u8);
    for (std::int64_t done = 0; done < rows.height(); done += step) {
      const std::int64_t count = std::min(step, rows.height() - done);
      source().seek(data_at_ + (top_down_ ? y + done : frame().stored.rows() - y - done - count) * stride);
      source().read(stored.data(), (count - 1) * stride + ceil_div(rows.width() * bits_, 8));
      for (std::int64_t i = 0; i < count; ++i)
        convert(stored.row(top_down_ ? i : count - 1 - i), rows_of(rows, done + i, 1));
    }
  }

  void convert(const std::byte* from, const View& row) const {
    const std::int64_t channels = row.channels();
    const std::int64_t width = row.width();
    std::byte* to = row.data();
    for (std::int64_t x = 0; x < width; ++x, to += channels) {
      if (bits_ <= 8) {
        const int index = load<std::uint8_t>(from, x * bits_ / 8) >> (-(x + 1) * bits_ & 7) & ((1 << bits_) - 1);
        std::copy_n(palette_.data()[index].begin(), channels, to);
      } else if (compression_ == none && bits_ >= 24) {
        std::reverse_copy(from + x * (bits_ / 8), from + x * (bits_ / 8) + 3, to);
      } else {
        const std::uint64_t pixel = bits_ == 16 ? load<std::uint16_t>(from, x) : load<std::uint32_t>(from, x);
        for (std::int64_t c = 0; c < channels; ++c) {
          const std::uint64_t mask = masks_.data()[c];
          to[c] = static_cast<std::byte>(mask == 0 ? 0 : ((pixel & mask) * 255 + mask / 2) / mask);
        }
      }
    }
  }

  void decode_runs(const View& image) {
    const auto next = [&] {
      const int byte = source().get();
      if (byte < 0) source().cut_off();
      return byte;
    };
    std::int64_t x = 0;
    std::int64_t y = 0;
    const auto put = [&](int index) {
      // Encoders pad a row's last run, so what falls outside is dropped.
      if (x >= image.width()) return;
      std::byte* const row = image.row(top_down_ ? y : image.height() - 1 - y);
      std::copy_n(palette_.data()[index].begin(), image.channels(), row + image.channels() * x++);
    };
    const auto index_in = [&](int byte, int i) { return bits_ == 8 ? byte : byte >> (i % 2 == 0 ? 4 : 0) & 15; };
    // Pixels that the runs skip have the first colour.
    for (y = 0; y < image.height(); ++y) {
      for (x = 0; x < image.width();) put(0);
    }
    for (x = y = 0; y < image.height();) {
      const int count = next();
      const int value = next();
      if (count > 0) {
        for (int i = 0; i < count; ++i) put(index_in(value, i));
      } else if (value == 0) {
        x = 0;
        ++y;
      } else if (value == 1) {
        return;
      } else if (value == 2) {
        x += next();
        y += next();
      } else {
        const std::string literal = source().read_text(round_up(std::int64_t{value} * bits_, 16) / 8);
        for (int i = 0; i < value; ++i) put(index_in(static_cast<std::uint8_t>(literal.data()[i * bits_ / 8]), i));
      }
    }
  }

  std::int64_t data_at_ = 0;
  bool top_down_ = false;
  int bits_ = 0;
  std::uint32_t compression_ = none;
  std::array<std::array<std::byte, 3>, 256> palette_{};
  std::array<std::uint32_t, 4> masks_{};
};

class BmpEncoder : public Encoder {
 public:
  BmpEncoder(Sink& sink, const WriteOptions& /*options*/) : sink_(sink) {}

  void set_provenance(const Provenance& provenance) override {
    if (provenance.metadata && provenance.metadata->resolution) resolution_ = *provenance.metadata->resolution;
  }

  void begin_frame(const Spec& spec, const std::string& icc_profile) override {
    const auto [height, width, channels] = spec.shape();
    // A palette is RGB, so a gray profile would not be valid for it.
    const std::string profile = channels == 1 ? "" : icc_profile;
    const bool full = channels == 4 || !profile.empty();
    const auto header_bytes = static_cast<std::int64_t>(full ? full_header_bytes : plain_header_bytes);
    const std::int64_t colours = channels == 1 ? 256 : 0;
    const std::int64_t data_at = file_header_bytes + header_bytes + 4 * colours;
    stride_ = stride_of(width, 8 * channels);
    data_end_ = data_at + stride_ * height;
    if (data_end_ + std::ssize(profile) > std::numeric_limits<std::uint32_t>::max()) {
      fail("{}: BMP holds at most 4 GiB; write .tif", sink_.name());
    }

    std::string bytes = "BM";
    const auto add = [&](std::initializer_list<std::int64_t> values) {
      for (const std::int64_t value : values) append_little_endian(bytes, value, 4);
    };
    const auto in_a_metre = [&](double dots) {
      return std::llround(std::min(dots * resolution_.units_in_a_metre(), 2e9));
    };
    add({data_end_ + std::ssize(profile), 0, data_at, header_bytes, width, height, 1 | channels << 19,
         channels == 4 ? bit_fields : none, stride_ * height, in_a_metre(resolution_.x), in_a_metre(resolution_.y),
         colours, 0});
    if (full) {
      constexpr std::int64_t perceptual_intent = 4;
      add({0xFF0000, 0xFF00, 0xFF, channels == 4 ? 0xFF000000 : 0});
      bytes.append(profile.empty() ? "BGRs" : embedded_profile).append(48, '\0');
      add({perceptual_intent, profile.empty() ? 0 : data_end_ - file_header_bytes, std::ssize(profile), 0});
    }
    for (std::int64_t level = 0; level < colours; ++level) add({level * 0x010101});
    sink_.write(bytes);
    sink_.seek(data_end_);
    sink_.write(profile);
  }

  void pack(Band& band) const override {
    const std::int64_t count = band.rows.height();
    band.bytes.assign(static_cast<std::size_t>(count * stride_), '\0');
    const View stored(band.bytes.data() + (count - 1) * stride_, band.rows.spec(), -stride_);
    for (std::int64_t y = 0; y < count; ++y) std::copy_n(band.rows.row(y), stored.spec().row_bytes(), stored.row(y));
    if (stored.channels() >= 3) swap_red_and_blue(stored);
  }

  void write(const Band& band) override {
    sink_.seek(data_end_ - (band.y + band.rows.height()) * stride_);
    sink_.write(band.bytes);
  }

 private:
  Sink& sink_;
  Resolution resolution_{72, 72, Resolution::inch};
  std::int64_t stride_ = 0;
  std::int64_t data_end_ = 0;
};

}  // namespace

Codec bmp_codec() {
  return {.format = FileFormat::bmp,
          .name = "bmp",
          .title = "BMP",
          .extensions = {"bmp", "dib"},
          .types = {u8},
          .channels = {1, 3, 4},
          .longest_side = std::numeric_limits<std::int32_t>::max(),
          .seeks = true,
          .holds_profile = true,
          .holds_resolution = true,
          .recognises = [](std::string_view head) { return head.starts_with("BM"); },
          .make_decoder = make_decoder<BmpDecoder>,
          .make_encoder = make_encoder<BmpEncoder>};
}

}  // namespace pixlane::io

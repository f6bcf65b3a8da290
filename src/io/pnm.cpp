// Reads and writes Netpbm's formats: PBM, PGM, PPM and PAM. Images that follow one another in a file are frames.
#include <algorithm>

#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

bool is_space(int byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

bool is_pnm(std::string_view head) {
  return head.size() >= 3 && head[0] == 'P' && head[1] >= '1' && head[1] <= '7' &&
         (is_space(head[2]) || head[2] == '#');
}

class PnmDecoder : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  /// Passes spaces and comments. False at the end of the file.
  bool find_word() {
    for (bool comment = false; !source().at_end(); source().get()) {
      const char next = source().peek(1)[0];
      comment = next == '#' || (comment && next != '\n' && next != '\r');
      if (!comment && !is_space(next)) return true;
    }
    return false;
  }

  std::string word() {
    constexpr std::size_t longest = 32;
    if (!find_word()) source().cut_off();
    std::string text;
    while (text.size() < longest && !source().at_end() && !is_space(source().peek(1)[0]) && source().peek(1) != "#") {
      text += static_cast<char>(source().get());
    }
    return text;
  }

  std::int64_t number() {
    const std::optional<std::int64_t> value = parse_integer(word());
    if (!value || *value < 0) source().fail("the PNM is damaged: a number belongs before byte {}", source().position());
    return *value;
  }

  Shape read_pam_header() {
    Shape shape{0, 0, 0};
    std::string tuple;
    for (std::string key = word(); key != "ENDHDR"; key = word()) {
      if (key == "WIDTH") shape.width = number();
      if (key == "HEIGHT") shape.height = number();
      if (key == "DEPTH") shape.channels = number();
      if (key == "MAXVAL") maxval_ = number();
      const std::string rest = source().line();
      if (key == "TUPLTYPE") std::ranges::remove_copy_if(rest, std::back_inserter(tuple), is_space);
    }
    has_inks_ = (tuple == "CMYK" && shape.channels == 4) || (tuple == "CMYK_ALPHA" && shape.channels == 5);
    const bool is_known = has_inks_ || tuple.empty() || tuple.starts_with("RGB") || tuple.starts_with("GRAYSCALE") ||
                          tuple.starts_with("BLACKANDWHITE");
    if (!is_known && shape.channels > 1) source().fail("pixlane does not read a PAM whose TUPLTYPE is '{}'", tuple);
    if (has_inks_) --shape.channels;
    return shape;
  }

  std::optional<Frame> start_frame() override {
    source().seek(frame_end_);
    if (!find_word()) return std::nullopt;
    if (!is_pnm(source().peek(3)))
      source().fail("the PNM is damaged: what follows frame {} is no image", frame_number() - 1);
    kind_ = word()[1];
    has_inks_ = false;
    maxval_ = is_bitmap() ? 1 : 0;
    Shape shape{0, 0, kind_ == '3' || kind_ == '6' ? 3 : 1};
    if (kind_ == '7') {
      shape = read_pam_header();
    } else {
      shape.width = number();
      shape.height = number();
      if (!is_bitmap()) maxval_ = number();
    }
    if (maxval_ < 1 || maxval_ > 65535) source().fail("a PNM's maxval is from 1 to 65535, not {}", maxval_);
    Frame frame{.stored = image_spec(shape.width, shape.height, shape.channels, maxval_ > 255 ? u16 : u8)};
    if (kind_ <= '3') return read_plain(frame);

    const std::int64_t bytes = kind_ == '4'
                                   ? ceil_div(shape.width, 8) * shape.height
                                   : frame.stored.bytes() / shape.channels * (shape.channels + (has_inks_ ? 1 : 0));
    // One space ends the header. A writer in text mode makes it two, which only the file's size can show.
    if (source().peek(2) == "\r\n" && source().size() == source().position() + 2 + bytes) source().get();
    if (source().get() == '#') source().line();
    source().require(bytes);
    frame_end_ = source().position() + bytes;
    constexpr std::int64_t smallest_image = 8;
    frame.last = source().size().has_value() && source().size() < frame_end_ + smallest_image;
    return frame;
  }

  bool is_bitmap() const { return kind_ == '1' || kind_ == '4'; }

  /// Only reading all the numbers shows whether a frame follows.
  Frame read_plain(Frame frame) {
    const Shape shape = frame.stored.shape();
    const std::int64_t count = shape.height * shape.width * shape.channels;
    source().require(count);
    check_pixels(shape.width, shape.height);
    plain_ = Image(frame.stored);
    for (std::int64_t i = 0; i < count; ++i) {
      if (!find_word()) source().cut_off();
      const std::int64_t value = is_bitmap() ? source().get() - '0' : number();
      if (value < 0 || value > maxval_) source().fail("the PNM is damaged: sample {} is not from 0 to {}", i, maxval_);
      if (maxval_ > 255) {
        store(plain_.data(), i, static_cast<std::uint16_t>(value));
      } else {
        store(plain_.data(), i, static_cast<std::uint8_t>(is_bitmap() ? 255 * (1 - value) : value));
      }
    }
    frame.last = !find_word();
    frame.held_because = "the PNM is plain text";
    frame_end_ = source().position();
    return frame;
  }

  /// From CMYK, with any alpha after it.
  void decode_inks(const View& rows) {
    const Type type = rows.type();
    const std::int64_t channels = rows.channels();
    const auto full = static_cast<std::uint32_t>(maxval_);
    const Image inks({1, rows.width() * (channels + 1)}, type);
    for (std::int64_t y = 0; y < rows.height(); ++y) {
      read_packed(inks);
      swap_bytes(inks);
      for (std::int64_t x = 0; x < rows.width(); ++x) {
        const auto sample = [&](std::int64_t c) {
          return std::min(static_cast<std::uint32_t>(load_number(inks.data(), x * (channels + 1) + c, type)), full);
        };
        for (std::int64_t c = 0; c < channels; ++c) {
          store_number(rows.row(y), x * channels + c, type,
                       c < 3 ? under_black(full - sample(c), full - sample(3), full) : sample(4));
        }
      }
    }
  }

  bool skip(std::int64_t rows) override { return kind_ > '4' && !has_inks_ && skip_bytes(rows * spec().row_bytes()); }

  void decode(const View& rows, std::int64_t first) override {
    if (has_inks_) return decode_inks(rows);
    if (kind_ > '4') {
      read_packed(rows);
      return swap_bytes(rows);
    }
    for (std::int64_t y = 0; y < rows.height(); ++y) {
      std::byte* const to = rows.row(y);
      if (kind_ <= '3') {
        std::copy_n(plain_.row(first + y), rows.spec().row_bytes(), to);
        continue;
      }
      const std::string bits = source().read_text(ceil_div(rows.width(), 8));
      for (std::int64_t x = 0; x < rows.width(); ++x) {
        to[x] = (bits.data()[x / 8] >> (7 - x % 8) & 1) != 0 ? std::byte{0} : std::byte{255};
      }
    }
  }

  char kind_ = '5';
  bool has_inks_ = false;
  std::int64_t maxval_ = 0;
  std::int64_t frame_end_ = 0;
  Image plain_;
};

class PnmEncoder : public Encoder {
 public:
  PnmEncoder(Sink& sink, const WriteOptions& /*options*/) : sink_(sink), extension_(extension_of(sink.name())) {}

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    const auto [height, width, channels] = spec.shape();
    const bool has_alpha = channels % 2 == 0;
    if ((extension_ == "pbm" && (channels > 1 || spec.type() != u8)) || (extension_ == "pgm" && channels > 1) ||
        (extension_ == "ppm" && has_alpha)) {
      fail<TypeError>("{}: a .{} file cannot hold {}; name it .pnm", sink_.name(), extension_, to_string(spec));
    }
    const int maxval = spec.type() == u8 ? 255 : 65535;
    if (extension_ == "pbm") return sink_.write(fmt::format("P4\n{} {}\n", width, height));
    if (extension_ != "pam" && !has_alpha) {
      return sink_.write(fmt::format("P{}\n{} {}\n{}\n", channels == 1 ? 5 : 6, width, height, maxval));
    }
    sink_.write(fmt::format("P7\nWIDTH {}\nHEIGHT {}\nDEPTH {}\nMAXVAL {}\nTUPLTYPE {}{}\nENDHDR\n", width, height,
                            channels, maxval, channels < 3 ? "GRAYSCALE" : "RGB", has_alpha ? "_ALPHA" : ""));
  }

  void pack(Band& band) const override {
    band.bytes.clear();
    for (std::int64_t y = 0; y < band.rows.height(); ++y) {
      if (extension_ == "pbm") {
        append_bits(band.rows.row<std::uint8_t>(y), band.rows.width(), band.bytes);
      } else if (band.rows.type() == u16) {
        band.bytes.append(band.rows.row<char>(y), static_cast<std::size_t>(band.rows.spec().row_bytes()));
      }
    }
    swap_bytes(reinterpret_cast<std::byte*>(band.bytes.data()), std::ssize(band.bytes) / 2, size_of(band.rows.type()));
  }

  void write(const Band& band) override { band.bytes.empty() ? sink_.write_rows(band.rows) : sink_.write(band.bytes); }

 private:
  void append_bits(const std::uint8_t* row, std::int64_t width, std::string& bytes) const {
    for (std::int64_t x = 0; x < width; ++x) {
      if (row[x] != 0 && row[x] != 255) {
        fail<TypeError>("{}: a .pbm file holds only 0 and 255, not {}; name it .pgm, or add threshold", sink_.name(),
                        row[x]);
      }
      if (x % 8 == 0) bytes += '\0';
      if (row[x] == 0) bytes.back() = static_cast<char>(bytes.back() | 0x80 >> x % 8);
    }
  }

  Sink& sink_;
  std::string extension_;
};

}  // namespace

Codec pnm_codec() {
  return {.format = FileFormat::pnm,
          .name = "pnm",
          .title = "PNM",
          .extensions = {"pnm", "pbm", "pgm", "ppm", "pam"},
          .types = {u8, u16},
          .many_frames = true,
          .is_stream = true,
          .recognises = is_pnm,
          .make_decoder = make_decoder<PnmDecoder>,
          .make_encoder = make_encoder<PnmEncoder>};
}

}  // namespace pixlane::io

// Reads and writes PFM: three lines of text, and then gray or RGB floats from the bottom row up.
#include <cctype>

#include "io/codec.hpp"
#include "io/samples.hpp"
#include "io/table.hpp"

namespace pixlane::io {
namespace {

class PfmDecoder : public Decoder {
 public:
  PfmDecoder(Source from, const ReadOptions& options) : Decoder(seekable(std::move(from)), options) {}

 private:
  /// Passes the one space after it too.
  std::string word() {
    constexpr std::size_t longest = 64;
    std::string text;
    for (int byte = source().get(); text.empty() || std::isspace(byte) == 0; byte = source().get()) {
      if (byte < 0) source().cut_off();
      if (text.size() == longest) source().fail("the PFM is damaged: its header has a word that is too long");
      if (text.empty() && byte == '#') {
        source().line();
      } else if (std::isspace(byte) == 0) {
        text += static_cast<char>(byte);
      }
    }
    return text;
  }

  std::optional<Frame> start_frame() override {
    const int channels = word() == "PF" ? 3 : 1;
    const std::int64_t width = parse_integer(word()).value_or(0);
    const std::int64_t height = parse_integer(word()).value_or(0);
    // Only its sign counts, as the byte order.
    const double scale = parse_number(word()).value_or(0);
    if (!(scale < 0 || scale > 0)) source().fail("the PFM is damaged: its scale must be a number other than 0");
    big_endian_ = scale > 0;
    const Spec stored = image_spec(width, height, channels, f32);
    source().require(stored.bytes());
    // A writer in text mode ends the header with two bytes.
    if (source().size() == source().position() + stored.bytes() + 1 && source().peek(1) == "\n") source().get();
    end_ = source().position() + stored.bytes();
    return Frame{.stored = stored};
  }

  bool skip(std::int64_t /*rows*/) override { return true; }

  void decode(const View& rows, std::int64_t first) override {
    const std::int64_t row_bytes = rows.spec().row_bytes();
    source().seek(end_ - (first + rows.height()) * row_bytes);
    for (std::int64_t y = rows.height() - 1; y >= 0; --y) source().read(rows.row(y), row_bytes);
    if (big_endian_) swap_bytes(rows);
  }

  bool big_endian_ = false;
  std::int64_t end_ = 0;
};

class PfmEncoder : public Encoder {
 public:
  PfmEncoder(Sink& sink, const WriteOptions& /*options*/) : sink_(sink) {}

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    const auto [height, width, channels] = spec.shape();
    sink_.write(fmt::format("P{}\n{} {}\n-1.0\n", channels == 3 ? 'F' : 'f', width, height));
    end_ = sink_.position() + height * width * channels * size_of(f32);
  }

  void write(const Band& band) override {
    const std::int64_t row_bytes = band.rows.spec().row_bytes();
    sink_.seek(end_ - (band.y + band.rows.height()) * row_bytes);
    for (std::int64_t y = band.rows.height() - 1; y >= 0; --y) sink_.write(band.rows.row(y), row_bytes);
  }

 private:
  Sink& sink_;
  std::int64_t end_ = 0;
};

bool is_pfm(std::string_view head) {
  return head.size() > 2 && (head.starts_with("PF") || head.starts_with("Pf")) &&
         std::isspace(static_cast<unsigned char>(head[2])) != 0;
}

}  // namespace

Codec pfm_codec() {
  return {.format = FileFormat::pfm,
          .name = "pfm",
          .title = "PFM",
          .extensions = {"pfm"},
          .types = {f32},
          .channels = {1, 3},
          .seeks = true,
          .recognises = is_pfm,
          .make_decoder = make_decoder<PfmDecoder>,
          .make_encoder = make_encoder<PfmEncoder>};
}

}  // namespace pixlane::io

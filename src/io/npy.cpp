// Reads and writes NumPy's .npy files.
#include <algorithm>

#include "core/geometry.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// What follows `key` and its colon in the header's Python dictionary; empty if the key is missing.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of("'\": ", std::min(header.find(key), header.size()) + key.size());
  return start == std::string_view::npos ? "" : header.substr(start);
}

class NpyDecoder : public Decoder {
 public:
  NpyDecoder(Source from, const ReadOptions& options) : Decoder(std::move(from), options) {
    constexpr std::int64_t longest_header = 1 << 20;
    const char version = source().read_text(8)[6];
    const std::int64_t length = little_endian(source().read_text(version == 1 ? 2 : 4));
    if (length > longest_header) source().fail("the .npy file is damaged: its header claims {} bytes", length);
    const std::string header = source().read_text(length);
    const Type type = read_type(value_of(header, "descr"));
    by_columns_ = value_of(header, "fortran_order").starts_with("True");

    std::vector<std::int64_t> dims = read_dims(value_of(header, "shape"));
    if (dims.size() == 2 || (dims.size() == 3 && dims[2] > 4)) dims.push_back(1);
    if (dims.size() == 3) dims.insert(dims.begin(), 1);
    if (dims.size() != 4)
      source().fail("an image has 2 or 3 axes and a stack 3 or 4, but this array has {}", dims.size());
    frames_ = dims[0];
    spec_ = image_spec(dims[2], dims[1], dims[3], type);
    frame_bytes_ = stored_.bytes(dims[1] * dims[2] * dims[3]);
    if (frames_ > std::numeric_limits<std::int64_t>::max() / 2 / frame_bytes_) source().cut_off();
    source().require(frames_ * frame_bytes_);
    data_at_ = source().position();
  }

 private:
  Type read_type(std::string_view text) {
    const std::string_view code = text.substr(0, text.find_first_of("'\""));
    const std::optional<std::int64_t> bytes = code.size() == 3 ? parse_integer(code.substr(2)) : std::nullopt;
    if (bytes && std::string_view("buif").find(code[1]) != std::string_view::npos) {
      stored_.bits = static_cast<int>(8 * *bytes);
      if (code[1] == 'i') stored_.kind = StoredType::Kind::signed_integer;
      if (code[1] == 'f') stored_.kind = StoredType::Kind::floating;
      big_endian_ = code[0] == '>';
      if (const std::optional<Type> type = stored_.type(); type && bytes != 3) return *type;
    }
    source().fail("pixlane has no type for the dtype '{}'; save it after .astype('float32'), 'uint16' or 'uint8'",
                  code.substr(0, 16));
  }

  std::vector<std::int64_t> read_dims(std::string_view text) {
    if (!text.starts_with('(') || text.find(')') == std::string_view::npos) {
      source().fail("the .npy file is damaged: its header has no shape");
    }
    text = text.substr(0, text.find(')'));
    std::vector<std::int64_t> dims;
    // Python 2 wrote an L after long integers.
    constexpr std::string_view between = "(, L";
    for (std::size_t at = text.find_first_not_of(between); at != std::string_view::npos;) {
      const std::size_t end = text.find_first_of(between, at);
      dims.push_back(parse_integer(text.substr(at, end - at)).value_or(-1));
      if (dims.back() < 0) source().fail("the .npy file is damaged: its shape is not a list of lengths");
      at = text.find_first_not_of(between, end);
    }
    return dims;
  }

  std::optional<Frame> start_frame() override {
    if (frames_ == 0) return std::nullopt;
    if (!by_columns_) source().seek(data_at_ + frame_number() * frame_bytes_);
    return Frame{.stored = spec_,
                 .last = frame_number() + 1 == frames_,
                 .held_because = by_columns_ ? "the array is in Fortran order" : "",
                 .provenance = {.metadata = Metadata()}};
  }

  void read_samples(std::byte* to, std::int64_t count) {
    const Image stored = stored_.is_native() ? Image() : Image({1, stored_.bytes(count)}, u8);
    std::byte* const raw = stored_.is_native() ? to : stored.data();
    source().read(raw, stored_.bytes(count));
    if (!source().size() && source().position() == data_at_ + frames_ * frame_bytes_ && source().peek(6) == magic) {
      source().fail("a second .npy array follows the first; send one array of all frames");
    }
    if (big_endian_) swap_bytes(raw, count, stored_.bits / 8);
    if (raw == to || stored_.unpack(raw, count, to)) return;
    source().fail("{}", too_wide_integers);
  }

  bool skip(std::int64_t rows) override { return !by_columns_ && skip_bytes(rows * (frame_bytes_ / spec_.rows())); }

  void decode(const View& rows, std::int64_t first) override {
    const auto [height, width, channels] = spec_.shape();
    if (!by_columns_) {
      for (std::int64_t y = 0; y < rows.height(); ++y) read_samples(rows.row(y), width * channels);
      return;
    }
    if (!all_.owner()) {
      check_pixels(width, height * frames_);
      all_ = Image({width * channels, height * frames_}, spec_.type());
      read_samples(all_.data(), all_.height() * all_.width());
    }
    const int size = size_of(spec_.type());
    for (std::int64_t i = 0; i < width * channels; ++i) {
      const std::byte* const column = all_.row(i % channels * width + i / channels);
      for (std::int64_t y = 0; y < rows.height(); ++y) {
        std::copy_n(column + ((first + y) * frames_ + frame_number()) * size, size, rows.row(y) + i * size);
      }
    }
  }

  StoredType stored_;
  bool big_endian_ = false;
  bool by_columns_ = false;
  Spec spec_;
  std::int64_t frames_ = 0;
  std::int64_t frame_bytes_ = 0;
  std::int64_t data_at_ = 0;
  Image all_;
};

/// Frames are stacked along a new first axis, and those with a value for each box are joined along theirs.
class NpyEncoder : public Encoder {
 public:
  NpyEncoder(Sink& sink, const WriteOptions& /*options*/) : sink_(sink) { sink_.seek(header_bytes); }

  void set_provenance(const Provenance& provenance) override { provenance_.per_box = provenance.per_box; }

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    spec_ = spec;
    rows_ += spec.rows();
    ++frames_;
  }

  void write(const Band& band) override { sink_.write_rows(band.rows); }

  void end_file() override {
    constexpr std::array<std::string_view, 9> codes{"|u1", "<u2", "<i2", "<u4", "<f4", "<f2", "<f8", "<i4", "|b1"};
    std::vector<std::int64_t> dims(spec_.dims().begin(), spec_.dims().end());
    if (counts_boxes(spec_, provenance_)) {
      dims[0] = rows_;
    } else if (frames_ > 1) {
      dims.insert(dims.begin(), frames_);
    } else if (spec_.kind() == Kind::image && dims[2] == 1) {
      dims.pop_back();
    }
    std::string header = std::string(magic) + '\1' + '\0';
    append_little_endian(header, header_bytes - std::ssize(header) - 2, 2);
    header += fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (",
                          codes[static_cast<std::size_t>(spec_.type())]);
    for (const std::int64_t length : dims) header += fmt::format("{}, ", length);
    header += "), }";
    header.resize(header_bytes - 1, ' ');
    sink_.seek(0);
    sink_.write(header + '\n');
  }

 private:
  /// Room for any shape whose bytes a file can hold.
  static constexpr std::int64_t header_bytes = 128;

  Sink& sink_;
  Provenance provenance_;
  Spec spec_;
  std::int64_t rows_ = 0;
  std::int64_t frames_ = 0;
};

}  // namespace

Codec npy_codec() {
  return {.format = FileFormat::npy,
          .name = "npy",
          .title = ".npy",
          .extensions = {"npy"},
          .types = all_types(),
          .many_frames = true,
          .frames_alike = true,
          .holds_arrays = true,
          .seeks = true,
          .recognises = [](std::string_view head) { return head.starts_with(magic); },
          .make_decoder = make_decoder<NpyDecoder>,
          .make_encoder = make_encoder<NpyEncoder>};
}

}  // namespace pixlane::io

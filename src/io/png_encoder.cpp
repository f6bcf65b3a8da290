// Writes PNG, still or animated. Each band is filtered and deflated by itself, so all threads share the work; libpng
// would use one.
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/exif.hpp"
#include "io/png_chunks.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

using Byte = std::uint8_t;

/// Sets `to` to each byte less its prediction from the bytes to the left, above, and above to the left. Returns the sum
/// of the sizes of these differences. Both rows have `left` zeros before them.
template <class Predict>
std::uint64_t filter_row(const Byte* row, const Byte* above, std::int64_t bytes, std::int64_t left, Byte* __restrict to,
                         Predict predict) {
  for (std::int64_t i = 0; i < bytes; ++i) to[i] = row[i] - predict(row[i - left], above[i], above[i - left]);
  constexpr std::int64_t block = 1 << 20;  // Keeps the inner sum in 32 bits.
  std::uint64_t total = 0;
  for (std::int64_t first = 0; first < bytes; first += block) {
    std::uint32_t sum = 0;
    for (std::int64_t i = first; i < std::min(first + block, bytes); ++i) sum += std::min<Byte>(to[i], -to[i]);
    total += sum;
  }
  return total;
}

Byte paeth(Byte a, Byte b, Byte c) {
  const auto size = [](std::int16_t value) { return std::max<std::int16_t>(value, static_cast<std::int16_t>(-value)); };
  const std::int16_t from_a = size(static_cast<std::int16_t>(b - c));
  const std::int16_t from_b = size(static_cast<std::int16_t>(a - c));
  const std::int16_t from_c = size(static_cast<std::int16_t>(a + b - 2 * c));
  const Byte b_or_c = from_b <= from_c ? b : c;
  return from_a <= std::min(from_b, from_c) ? a : b_or_c;
}

/// Each row behind the number of the filter that leaves it smallest. The first row uses none that looks upwards.
std::vector<Byte> filtered(const ConstView& rows) {
  const std::int64_t bytes = rows.spec().row_bytes();
  const std::int64_t left = bytes / rows.width();
  std::vector<Byte> result(static_cast<std::size_t>((bytes + 1) * rows.height()));
  std::vector<Byte> scratch(static_cast<std::size_t>(2 * left + 3 * bytes));
  Byte* row = scratch.data() + left;
  Byte* above = row + bytes + left;
  Byte* const trial = above + bytes;
  for (std::int64_t y = 0; y < rows.height(); ++y) {
    std::swap(row, above);
    std::copy_n(rows.row<Byte>(y), bytes, row);
    swap_bytes(reinterpret_cast<std::byte*>(row), bytes / 2, size_of(rows.type()));
    Byte* const best = result.data() + y * (bytes + 1);
    std::uint64_t least = ~std::uint64_t{0};
    const auto attempt = [&](Byte number, auto predict) {
      const std::uint64_t size = filter_row(row, above, bytes, left, trial, predict);
      if (size >= least) return;
      least = size;
      *best = number;
      std::copy_n(trial, bytes, best + 1);
    };
    attempt(0, [](Byte, Byte, Byte) { return Byte{0}; });
    attempt(1, [](Byte a, Byte, Byte) { return a; });
    if (y == 0) continue;
    attempt(2, [](Byte, Byte b, Byte) { return b; });
    attempt(3, [](Byte a, Byte b, Byte) { return static_cast<Byte>((a + b) >> 1); });
    attempt(4, [](Byte a, Byte b, Byte c) { return paeth(a, b, c); });
  }
  return result;
}

/// A whole deflate stream, with no wrapper.
std::string deflated(const void* data, std::size_t bytes, int level) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string stream(libdeflate_deflate_compress_bound(compressor.get(), bytes), '\0');
  stream.resize(libdeflate_deflate_compress(compressor.get(), data, bytes, stream.data(), stream.size()));
  return stream;
}

/// Lets another deflate stream follow this one, which libdeflate cannot do by itself: clears the flag of the last
/// block, and pads to a byte with an empty stored block. Only inflating finds where the blocks start. `scratch` takes
/// the result.
void leave_open(std::string& stream, std::vector<Byte>& scratch) {
  constexpr int unused_bits = 7;
  constexpr int in_last_block = 64;
  constexpr int between_blocks = 128;
  z_stream inflater{};
  if (inflateInit2(&inflater, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&inflater, inflateEnd);
  inflater.next_in = reinterpret_cast<Byte*>(stream.data());
  inflater.avail_in = static_cast<uInt>(stream.size());
  std::size_t block_start = 0;
  std::size_t block_end = 0;
  while ((inflater.data_type & (in_last_block | between_blocks)) != (in_last_block | between_blocks)) {
    inflater.next_out = scratch.data();
    inflater.avail_out = static_cast<uInt>(scratch.size());
    if (inflate(&inflater, Z_BLOCK) != Z_OK) fail<InternalError>("a band of a PNG does not inflate");
    if ((inflater.data_type & between_blocks) == 0) continue;
    block_start = std::exchange(block_end, 8 * inflater.total_in - (inflater.data_type & unused_bits));
  }
  stream[block_start / 8] = static_cast<char>(stream[block_start / 8] & ~(1 << block_start % 8));
  stream.resize((block_end + 3 + 7) / 8);
  stream[block_end / 8] = static_cast<char>(stream[block_end / 8] & ((1 << block_end % 8) - 1));
  stream.append("\0\0\xFF\xFF", 4);
}

class PngEncoder : public Encoder {
 public:
  PngEncoder(Sink& sink, const WriteOptions& options, bool animated = false)
      : sink_(sink), level_(options.level), animated_(animated), rate_(ratio_of(options.frame_rate)) {}

  void set_provenance(const Provenance& provenance) override { metadata_ = provenance.metadata.value_or(Metadata()); }

  void begin_frame(const Spec& spec, const std::string& icc_profile) override {
    height_ = spec.rows();
    checksum_ = 1;
    if (frames_ == 0) write_header(spec, icc_profile);
    if (animated_) write_frame_control(spec);
  }

  void pack(Band& band) const override {
    std::vector<Byte> rows = filtered(band.rows);
    band.checksum = libdeflate_adler32(1, rows.data(), rows.size());
    band.bytes = deflated(rows.data(), rows.size(), level_);
    if (band.y + band.rows.height() < height_) leave_open(band.bytes, rows);
    if (band.y == 0) band.bytes.insert(0, zlib_header);
  }

  void write(const Band& band) override {
    checksum_ = adler32_combine(checksum_, band.checksum, band.rows.spec().bytes() + band.rows.height());
    write_data(band.bytes);
  }

  void end_frame() override {
    std::string trailer;
    append_big_endian(trailer, static_cast<std::int64_t>(checksum_), 4);
    write_data(trailer);
    ++frames_;
  }

  void end_file() override {
    sink_.write(png_chunk("IEND", ""));
    if (!animated_) return;
    sink_.seek(animation_at_);
    write_animation_control();
  }

 private:
  static constexpr const char* zlib_header = "\x78\x9C";

  void write_header(const Spec& spec, const std::string& icc_profile) {
    constexpr std::array<char, 4> colour_types{0, 4, 2, 6};
    std::string header;
    append_big_endian(header, spec.shape().width, 4);
    append_big_endian(header, height_, 4);
    header += {static_cast<char>(8 * size_of(spec.type())),
               colour_types[static_cast<std::size_t>(spec.shape().channels - 1)], 0, 0, 0};
    sink_.write("\x89PNG\r\n\x1A\n" + png_chunk("IHDR", header));
    animation_at_ = sink_.position();
    if (animated_) write_animation_control();
    if (metadata_.resolution) write_resolution(*metadata_.resolution);
    if (!metadata_.exif.empty()) sink_.write(png_chunk("eXIf", exif_block(metadata_)));
    if (icc_profile.empty()) return;
    std::string profile = std::string("icc\0\0", 5) + zlib_header + deflated(icc_profile.data(), icc_profile.size(), 6);
    append_big_endian(profile, libdeflate_adler32(1, icc_profile.data(), icc_profile.size()), 4);
    sink_.write(png_chunk("iCCP", profile));
  }

  void write_resolution(const Resolution& resolution) {
    std::string chunk;
    for (const double dots : {resolution.x, resolution.y}) {
      const double in_a_metre = std::round(dots * resolution.units_in_a_metre());
      if (in_a_metre < 1 || in_a_metre >= 0x1p31) return;
      append_big_endian(chunk, std::llround(in_a_metre), 4);
    }
    sink_.write(png_chunk("pHYs", chunk + '\1'));
  }

  /// The frames so far, played without end.
  void write_animation_control() {
    std::string chunk;
    append_big_endian(chunk, frames_ << 32, 8);
    sink_.write(png_chunk("acTL", chunk));
  }

  /// A frame that replaces the whole picture. Its delay is a fraction of two 16-bit numbers.
  void write_frame_control(const Spec& spec) {
    const double ticks = std::clamp(std::floor(60000 / rate_), 1.0, 1000.0);
    std::string chunk;
    for (const std::int64_t number : {sequence_++, spec.shape().width, height_, std::int64_t{0}, std::int64_t{0}})
      append_big_endian(chunk, number, 4);
    for (const double number : {ticks, std::clamp(ticks * rate_, 1.0, 65535.0), 0.0})
      append_big_endian(chunk, std::llround(number), 2);
    sink_.write(png_chunk("fcTL", chunk));
  }

  void write_data(const std::string& data) {
    std::string number;
    if (frames_ > 0) append_big_endian(number, sequence_++, 4);
    sink_.write(frames_ > 0 ? png_chunk("fdAT", number + data) : png_chunk("IDAT", data));
  }

  Sink& sink_;
  int level_;
  bool animated_;
  double rate_;
  Metadata metadata_;
  std::int64_t frames_ = 0;
  std::int64_t sequence_ = 0;  // Of the animation's next chunk.
  std::int64_t animation_at_ = 0;
  std::int64_t height_ = 0;
  uLong checksum_ = 1;
};

}  // namespace

std::unique_ptr<Encoder> make_png_encoder(Sink& sink, const WriteOptions& options) {
  return make_encoder<PngEncoder>(sink, options);
}

std::unique_ptr<Encoder> make_apng_encoder(Sink& sink, const WriteOptions& options) {
  return std::make_unique<PngEncoder>(sink, options, true);
}

}  // namespace pixlane::io

// Reads and writes JPEG with libjpeg-turbo.
#include <cstdio>  // jpeglib.h needs FILE
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/exif.hpp"
#include "io/guard.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

std::string message_of(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  jpeg->err->format_message(jpeg, text.data());
  return text.data();
}

void check_memory(j_common_ptr jpeg, const std::string& name) {
  if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) fail<MemoryError>("{}: out of host memory in libjpeg", name);
}

/// Gives `transfer` pointers to the rows, a few at a time, until it has taken them all.
template <class Transfer>
void for_all_rows(const ConstView& rows, Transfer transfer) {
  constexpr std::int64_t most = 16;
  std::array<JSAMPROW, most> pointers{};
  for (std::int64_t y = 0; y < rows.height();) {
    const std::int64_t count = std::min(most, rows.height() - y);
    for (std::int64_t i = 0; i < count; ++i) pointers.data()[i] = const_cast<JSAMPLE*>(rows.row<JSAMPLE>(y + i));
    y += transfer(pointers.data(), static_cast<JDIMENSION>(count));
  }
}

class JpegDecoder : public Decoder {
 public:
  using Decoder::Decoder;
  ~JpegDecoder() override { jpeg_destroy_decompress(&jpeg_); }

 private:
  static JpegDecoder& of(void* client_data) { return *static_cast<JpegDecoder*>(client_data); }

  static void on_error(j_common_ptr jpeg) {
    JpegDecoder& self = of(jpeg->client_data);
    self.guard_.callback([&] {
      check_memory(jpeg, self.name());
      if (self.ended_) self.source().cut_off();
      if (jpeg->err->msg_code == JERR_BAD_PRECISION) self.refuse_precision(jpeg->err->msg_parm.i[0]);
      self.source().fail("the JPEG is damaged: {}", message_of(jpeg));
    });
  }

  /// libjpeg only warns where it makes up pixels.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_BOGUS_ICC || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) on_error(jpeg);
  }

  /// A scan of a few bytes costs a pass over the whole image, and libjpeg takes any number of them.
  static void on_progress(j_common_ptr jpeg) {
    constexpr int most_scans = 500;
    JpegDecoder& self = of(jpeg->client_data);
    if (self.jpeg_.input_scan_number <= most_scans) return;
    self.guard_.callback([&] { self.source().fail("the JPEG has over {} scans", most_scans); });
  }

  static boolean on_fill(j_decompress_ptr jpeg) {
    JpegDecoder& self = of(jpeg->client_data);
    self.guard_.callback([&] {
      std::string_view bytes = self.source().next_bytes();
      if (bytes.empty()) {
        // Some cameras leave out the end marker. Only a single Huffman scan shows whether more than that is missing.
        if (self.ended_ || !self.single_scan_ || jpeg->arith_code != 0) self.source().cut_off();
        self.ended_ = true;
        bytes = "\xFF\xD9";
      }
      self.input_.next_input_byte = reinterpret_cast<const JOCTET*>(bytes.data());
      self.input_.bytes_in_buffer = bytes.size();
    });
    return TRUE;
  }

  static void on_skip(j_decompress_ptr jpeg, long count) {
    jpeg_source_mgr& input = *jpeg->src;
    auto left = static_cast<std::size_t>(std::max(count, 0L));
    for (; left > input.bytes_in_buffer; on_fill(jpeg)) left -= input.bytes_in_buffer;
    input.next_input_byte += left;
    input.bytes_in_buffer -= left;
  }

  [[noreturn]] void refuse_precision(int bits) {
    source().fail("pixlane does not read {}-bit JPEG; convert it to a 16-bit PNG or TIFF", bits);
  }

  bool has_inks() const { return jpeg_.out_color_space == JCS_CMYK; }

  std::optional<Frame> start_frame() override {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    jpeg_.client_data = this;
    input_ = {nullptr, 0, [](j_decompress_ptr) {}, on_fill, on_skip, jpeg_resync_to_restart, [](j_decompress_ptr) {}};
    JOCTET* profile = nullptr;
    unsigned int profile_bytes = 0;
    guard_.run([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.src = &input_;
      progress_.progress_monitor = on_progress;
      jpeg_.progress = &progress_;
      for (const int marker : {JPEG_APP0 + 1, JPEG_APP0 + 2, JPEG_APP0 + 13, JPEG_COM})
        jpeg_save_markers(&jpeg_, marker, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
      single_scan_ = jpeg_has_multiple_scans(&jpeg_) == 0;
      jpeg_read_icc_profile(&jpeg_, &profile, &profile_bytes);
    });
    const std::unique_ptr<JOCTET, void (*)(void*)> owner(profile, std::free);
    if (jpeg_.data_precision != 8) refuse_precision(jpeg_.data_precision);

    Frame frame{.stored = image_spec(jpeg_.image_width, jpeg_.image_height, has_inks() ? 3 : jpeg_.num_components, u8),
                .held_because = single_scan_ ? "" : "the JPEG is progressive",
                .icc_profile = {profile, profile + profile_bytes}};
    if (const auto size = source().size(); size && jpeg_.arith_code == 0) {
      // Every 8x8 block takes at least a bit.
      if (frame.stored.shape().width * frame.stored.rows() / 64 / 8 > *size) source().cut_off();
    }
    read_metadata(frame);
    return frame;
  }

  void read_metadata(Frame& frame) const {
    Metadata& metadata = frame.provenance.metadata.emplace();
    bool has_exif = false;
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with("Exif") && !std::exchange(has_exif, true)) frame.orientation = read_exif(data, metadata);
      if (data.starts_with("http://ns.adobe.com/")) metadata.others.insert("XMP");
      if (data.starts_with("MPF")) metadata.others.insert("further pictures");
      if (marker->marker == JPEG_APP0 + 13) metadata.others.insert("IPTC");
      if (marker->marker == JPEG_COM) metadata.others.insert("comment");
    }
    // As other readers do, JFIF's resolution goes before EXIF's if it has a unit. Its units count from 0.
    if (jpeg_.saw_JFIF_marker != 0 && jpeg_.density_unit <= 2 && (jpeg_.density_unit > 0 || !metadata.resolution)) {
      metadata.resolution =
          Resolution::of(jpeg_.X_density, jpeg_.Y_density, static_cast<Resolution::Unit>(jpeg_.density_unit + 1));
    }
  }

  void read_scanlines(const View& rows) {
    guard_.run([&] {
      for_all_rows(rows, [&](JSAMPARRAY lines, JDIMENSION count) { return jpeg_read_scanlines(&jpeg_, lines, count); });
    });
  }

  void decode(const View& rows, std::int64_t first) override {
    if (first == 0) guard_.run([&] { jpeg_start_decompress(&jpeg_); });
    if (!has_inks()) return read_scanlines(rows);
    const Image inks({1, rows.width(), 4}, u8);
    // Writers follow Adobe, with or without its marker, and store the light that each ink leaves.
    for (std::int64_t y = 0; y < rows.height(); ++y) {
      read_scanlines(inks);
      const auto* from = inks.row<std::uint8_t>(0);
      auto* to = rows.row<std::uint8_t>(y);
      for (std::int64_t x = 0, width = rows.width(); x < width; ++x, from += 4, to += 3) {
        for (int c = 0; c < 3; ++c) to[c] = static_cast<std::uint8_t>(under_black(from[c], from[3], 255));
      }
    }
  }

  Guard guard_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_source_mgr input_{};
  jpeg_progress_mgr progress_{};
  bool single_scan_ = false;
  bool ended_ = false;
};

class JpegEncoder : public Encoder {
 public:
  JpegEncoder(Sink& sink, const WriteOptions& options)
      : sink_(sink), quality_(options.quality), subsample_(options.subsample.value_or(options.quality < 90)) {}
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;
  ~JpegEncoder() override { jpeg_destroy_compress(&jpeg_); }

  void set_provenance(const Provenance& provenance) override { metadata_ = provenance.metadata.value_or(Metadata()); }

  void begin_frame(const Spec& spec, const std::string& icc_profile) override {
    const std::string exif = std::string(exif_prefix) + exif_block(metadata_);
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    jpeg_.client_data = this;
    output_ = {buffer_.data(), buffer_.size(), [](j_compress_ptr) {}, on_full, [](j_compress_ptr) {}};
    guard_.run([&] {
      jpeg_create_compress(&jpeg_);
      jpeg_.dest = &output_;
      jpeg_.image_width = static_cast<JDIMENSION>(spec.shape().width);
      jpeg_.image_height = static_cast<JDIMENSION>(spec.rows());
      jpeg_.input_components = static_cast<int>(spec.shape().channels);
      jpeg_.in_color_space = jpeg_.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
      jpeg_set_defaults(&jpeg_);
      jpeg_set_quality(&jpeg_, quality_, TRUE);
      if (!subsample_) jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
      if (metadata_.resolution) set_density(*metadata_.resolution);
      jpeg_start_compress(&jpeg_, TRUE);
      if (exif != exif_prefix) {
        jpeg_write_marker(&jpeg_, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()),
                          static_cast<unsigned int>(exif.size()));
      }
      // The markers that hold a profile are counted in one byte, which libjpeg lets overflow.
      constexpr std::size_t largest_profile = std::size_t{255} * 65519;
      if (icc_profile.empty() || icc_profile.size() > largest_profile) return;
      jpeg_write_icc_profile(&jpeg_, reinterpret_cast<const JOCTET*>(icc_profile.data()),
                             static_cast<unsigned int>(icc_profile.size()));
    });
  }

  void write(const Band& band) override {
    guard_.run([&] {
      for_all_rows(band.rows,
                   [&](JSAMPARRAY lines, JDIMENSION count) { return jpeg_write_scanlines(&jpeg_, lines, count); });
    });
  }

  void end_frame() override {
    guard_.run([&] { jpeg_finish_compress(&jpeg_); });
    sink_.write(buffer_.data(), static_cast<std::int64_t>(buffer_.size() - output_.free_in_buffer));
  }

 private:
  /// JFIF has whole numbers of 16 bits.
  void set_density(const Resolution& resolution) {
    if (std::min(resolution.x, resolution.y) < 1 || std::max(resolution.x, resolution.y) > 0xFFFF) return;
    jpeg_.density_unit = static_cast<UINT8>(resolution.unit - 1);
    jpeg_.X_density = static_cast<UINT16>(std::lround(resolution.x));
    jpeg_.Y_density = static_cast<UINT16>(std::lround(resolution.y));
  }

  static void on_error(j_common_ptr jpeg) {
    auto& self = *static_cast<JpegEncoder*>(jpeg->client_data);
    self.guard_.callback([&] {
      check_memory(jpeg, self.sink_.name());
      fail<IoError>("{}: cannot write: {}", self.sink_.name(), message_of(jpeg));
    });
  }

  static boolean on_full(j_compress_ptr jpeg) {
    auto& self = *static_cast<JpegEncoder*>(jpeg->client_data);
    self.guard_.callback([&] { self.sink_.write(self.buffer_.data(), std::ssize(self.buffer_)); });
    self.output_.next_output_byte = self.buffer_.data();
    self.output_.free_in_buffer = self.buffer_.size();
    return TRUE;
  }

  Sink& sink_;
  int quality_;
  bool subsample_;
  Metadata metadata_;
  Guard guard_;
  jpeg_compress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr output_{};
  std::vector<JOCTET> buffer_ = std::vector<JOCTET>(128 << 10);
};

}  // namespace

Codec jpeg_codec() {
  return {.format = FileFormat::jpeg,
          .name = "jpeg",
          .title = "JPEG",
          .extensions = {"jpg", "jpeg", "jpe", "jfif"},
          .types = {u8},
          .channels = {1, 3},
          .longest_side = JPEG_MAX_DIMENSION,
          .holds_profile = true,
          .holds_resolution = true,
          .most_exif_bytes = 0xFFFF - 2 - std::ssize(exif_prefix),
          .recognises = [](std::string_view head) { return head.starts_with("\xFF\xD8\xFF"); },
          .make_decoder = make_decoder<JpegDecoder>,
          .make_encoder = make_encoder<JpegEncoder>};
}

}  // namespace pixlane::io

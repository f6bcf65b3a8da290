// A file as a source of frames, and of their rows from top to bottom.
#pragma once

#include <cstdint>
#include <memory>
#include <pixlane/io.hpp>
#include <string>
#include <string_view>

#include "core/geometry.hpp"
#include "io/provenance.hpp"
#include "io/source.hpp"

namespace pixlane::io {

/// What a format finds in a frame's header.
struct Frame {
  Spec stored{};  ///< Before `orientation` is applied.
  /// No frame follows. False where a pipe leaves that open.
  bool last = true;
  int orientation = 1;  ///< As in EXIF.
  /// Why all of the frame is in memory while it is read, such as "the PNG is interlaced"; empty if it is not.
  std::string_view held_because{};
  /// `decode` takes all rows in one call.
  bool at_once = false;
  std::string icc_profile{};
  std::string frame_rate{};
  Provenance provenance{};
};

class Decoder {
 public:
  Decoder(Source source, const ReadOptions& options);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  const std::string& name() const { return source_.name(); }
  FileFormat format() const { return format_; }
  /// 0 for a pipe.
  std::int64_t file_bytes() const { return source_.size().value_or(0); }

  /// Moves to the first frame or the next, whether or not this one's rows were read. False after the last.
  bool next_frame();
  /// From 0.
  std::int64_t frame_number() const { return frame_number_; }
  const Frame& frame() const { return frame_; }
  /// Upright and interleaved.
  const Spec& spec() const { return spec_; }

  /// How Y4M or planar YUV becomes RGB, from this frame on. Throws TypeError for any other file.
  void set_yuv_standard(YuvStandard standard);
  /// For a video file whose frames are I420, the standard that they follow.
  std::optional<YuvStandard> standard_as_i420() const;
  /// Gives such a file's frames as they are, from this one on. They are read whole.
  void keep_yuv();
  /// Gives `f64` samples as `f32`, which is what operators compute in, from this frame on.
  void round_f64();

  /// Fills `rows`, which is on the host and interleaved, with the next rows of the frame.
  void read_rows(const View& rows);
  Image read_frame();
  /// Fills `part` with the rectangle whose first pixel is `at`, and keeps none of the rows that it passes on the way.
  /// It starts at the next row or below, and all parts of a frame have the same columns.
  void read_part(const View& part, Point at);
  /// Passes the rest of the frame, since a file that is cut off there is an error too.
  void skip_rest() { skip_to(spec_.rows()); }

  /// Throws if that is more than may be held in memory.
  void check_pixels(std::int64_t width, std::int64_t height) const;

 protected:
  /// Reads the next frame's header. Absent at the end of a file that has had a frame.
  virtual std::optional<Frame> start_frame() = 0;
  /// Fills `rows` with the stored rows from `y`. Calls come in order, and leave only the gaps that `skip` allows.
  virtual void decode(const View& rows, std::int64_t y) = 0;
  /// Passes so many stored rows without decoding them. False, with nothing done, if the format cannot.
  virtual bool skip(std::int64_t /*rows*/) { return false; }
  /// As `decode` for only some columns. False, with nothing done, if the format cannot.
  virtual bool decode_part(const View& /*part*/, Point /*at*/) { return false; }

  Source& source() { return source_; }
  /// For a decoder that needs to seek.
  static Source seekable(Source source) {
    source.make_seekable();
    return source;
  }
  /// Refuses sizes that no image has.
  Spec image_spec(std::int64_t width, std::int64_t height, std::int64_t channels, Type type) const;
  /// Reads rows that are stored just as they are wanted.
  void read_packed(const View& rows);
  /// For `skip`. False unless the file is known to have so many bytes.
  bool skip_bytes(std::int64_t bytes);

 private:
  friend std::unique_ptr<Decoder> open_decoder(Source source, const ReadOptions& options);
  void apply_yuv_standard();
  void read_as_typed(const View& rows);
  bool is_rounded() const { return spec_.type() != frame_.stored.type(); }
  void skip_to(std::int64_t y);
  /// A few rows of the frame's width, for those that are decoded and not all kept.
  View spare_rows(std::int64_t at_most);

  Source source_;
  std::int64_t max_pixels_;
  FileFormat format_ = FileFormat::raw;
  YuvStandard standard_;
  bool keeps_yuv_ = false;
  bool rounds_f64_ = false;
  Frame frame_;
  Spec spec_;
  std::int64_t frame_number_ = -1;
  std::int64_t next_row_ = 0;
  Image held_;
  Image spare_;
};

/// The decoder for the file's contents, at its first frame.
std::unique_ptr<Decoder> open_decoder(Source source, const ReadOptions& options);
inline std::unique_ptr<Decoder> open_decoder(const std::string& path, const ReadOptions& options) {
  return open_decoder(Source(path), options);
}
/// The same at `options.frame`.
std::unique_ptr<Decoder> open_frame(Source source, const ReadOptions& options);
/// Reads its frame into `out`, as the `read` of pixlane/io.hpp does.
void read_into(Decoder& decoder, const View& out);

}  // namespace pixlane::io

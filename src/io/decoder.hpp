// A file as a source of frames, and of their rows from top to bottom.
#pragma once

#include <cstdint>
#include <memory>
#include <pixlane/io.hpp>
#include <string>
#include <string_view>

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

  /// Moves to the first frame or the next, whether or not this one's rows were read. False after the last.
  bool next_frame();
  /// From 0.
  std::int64_t frame_number() const { return frame_number_; }
  const Frame& frame() const { return frame_; }
  /// Upright and interleaved.
  const Spec& spec() const { return spec_; }

  /// How Y4M or planar YUV becomes RGB, from this frame on. Throws TypeError for any other file.
  void set_yuv_standard(YuvStandard standard);

  /// Fills `rows`, which is on the host and interleaved, with the next rows of the frame.
  void read_rows(const View& rows);
  Image read_frame();

  /// Throws if that is more than may be held in memory.
  void check_pixels(std::int64_t width, std::int64_t height) const;

 protected:
  /// Reads the next frame's header. Absent at the end of a file that has had a frame.
  virtual std::optional<Frame> start_frame() = 0;
  /// Fills `rows` with the stored rows from `y`. Calls come in order and leave no gaps.
  virtual void decode(const View& rows, std::int64_t y) = 0;

  Source& source() { return source_; }
  /// Refuses sizes that no image has.
  Spec image_spec(std::int64_t width, std::int64_t height, std::int64_t channels, Type type) const;
  /// Reads rows that are stored just as they are wanted.
  void read_packed(const View& rows);

 private:
  friend std::unique_ptr<Decoder> open_decoder(Source source, const ReadOptions& options);
  void apply_yuv_standard();

  Source source_;
  std::int64_t max_pixels_;
  FileFormat format_ = FileFormat::raw;
  YuvStandard standard_;
  Frame frame_;
  Spec spec_;
  std::int64_t frame_number_ = -1;
  std::int64_t next_row_ = 0;
  Image held_;
};

/// The decoder for the file's contents, at its first frame.
std::unique_ptr<Decoder> open_decoder(Source source, const ReadOptions& options);
inline std::unique_ptr<Decoder> open_decoder(const std::string& path, const ReadOptions& options) {
  return open_decoder(Source(path), options);
}

}  // namespace pixlane::io

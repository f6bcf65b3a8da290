// The frames of a list of files, one after another.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <pixlane/io.hpp>
#include <string>
#include <vector>

#include "io/decoder.hpp"

namespace pixlane::cli {

/// Frames this large go one at a time, with all threads on each.
inline constexpr std::int64_t huge_frame_bytes = 128 << 20;

/// Where a frame is from, and what its outputs take over from there.
struct Origin {
  std::string path{};
  std::size_t file = 0;    ///< In the list.
  std::int64_t frame = 0;  ///< In the file.
  std::int64_t index = 0;  ///< In the batch.
  bool last = true;        ///< In its file; false where that is not yet known.
  std::size_t input = 0;   ///< The pipeline's.
  bool is_only_file = false;
  Size size{};
  FileFormat format = FileFormat::png;
  std::string icc_profile{};
  std::string frame_rate{};
  io::Provenance provenance{};
};

/// An image that is in memory, or whose rows are still to be read.
struct Operand {
  Image image{};
  std::shared_ptr<io::Decoder> decoder{};
  /// Gives another decoder at the frame's first row. Null for a pipe, and where a decoder holds the whole frame anyway.
  std::function<std::shared_ptr<io::Decoder>()> reopen{};

  const Spec& spec() const { return decoder ? decoder->spec() : image.spec(); }
  const Image& load();
  /// Reads only this much of a frame that is not in memory, which then cannot be read again.
  Image part(const Rect& rect) const;
};

class Feed {
 public:
  struct Entry {
    Origin origin;
    Operand operand;
    std::exception_ptr error;
  };

  Feed(std::size_t input, std::vector<std::string> files, ReadOptions options);

  const std::vector<std::string>& files() const { return files_; }
  const ReadOptions& options() const { return options_; }
  /// Call it before `next`. A file that is not Y4M or planar YUV then fails.
  void set_yuv_standard(io::YuvStandard standard);
  /// If all files are videos of I420 with one standard, gives that, and from then on their frames as they are. Call it
  /// before `next`.
  std::optional<io::YuvStandard> keep_yuv();
  /// The header of the first frame, which is read at once.
  const Origin& first_origin() const { return first_origin_; }
  const Spec& first_spec() const { return first_spec_; }
  bool has_one_frame() const { return files_.size() == 1 && first_origin_.last; }

  /// A file that fails gives one entry with its error, and no more. Any frame that is not the last of its file must be
  /// read, or the file dropped, before the next call.
  std::optional<Entry> next();
  void drop_file() { decoder_.reset(); }
  /// Throws UsageError if a pipe has been read already.
  void rewind();

 private:
  std::shared_ptr<io::Decoder> open(const std::string& path) const;
  std::optional<Entry> advance();

  std::size_t input_;
  std::vector<std::string> files_;
  ReadOptions options_;
  std::optional<io::YuvStandard> standard_;
  bool keeps_yuv_ = false;
  std::shared_ptr<io::Decoder> decoder_;
  Origin origin_;
  std::size_t next_file_ = 0;
  std::int64_t next_index_ = 0;
  std::optional<Entry> waiting_;
  Origin first_origin_;
  Spec first_spec_;
};

}  // namespace pixlane::cli

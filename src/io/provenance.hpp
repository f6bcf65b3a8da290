// What is known of a frame beyond its samples, so that an encoder can store it as its input was stored.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <pixlane/view.hpp>
#include <string>
#include <vector>

#include "io/metadata.hpp"
#include "io/yuv.hpp"
#include "os/files.hpp"

namespace pixlane::io {

/// For a frame of Y4M, of raw planar YUV, or of a video file's YUV.
struct VideoOrigin {
  std::optional<YuvLayout> yuv{};  ///< Absent for gray.
  int bits = 8;
  /// Of the Y4M header, such as "It", "A64:45" and "C420mpeg2". Empty for raw frames.
  std::vector<std::string> tags{};
  /// What follows the word FRAME.
  std::string frame_tags{};
  /// The YUV samples, once the frame has been decoded.
  std::shared_ptr<Image> planes{};
};

/// A video file that ffmpeg reads. The words are ffmpeg's, and empty where the file does not say.
struct Clip {
  os::File file{};
  std::string demuxer{};
  std::string matrix{};
  std::string primaries{};
  std::string transfer{};
  bool is_yuv = false;
  /// The codec of each sound track, by the track's number.
  std::map<int, std::string> sounds{};
  /// How long after the sound the first frame comes.
  double start_seconds = 0;
  /// As its header claims, or as its length suggests; 0 if neither does.
  std::int64_t frames = 0;
};

/// The channels of a TIFF page that are not colour: alpha, or bands such as near infrared.
struct ExtraBands {
  /// Of the whole page.
  std::int64_t channels = 0;
  /// TIFF's ExtraSamples: what each of the last channels is.
  std::vector<std::uint16_t> kinds{};
  /// The last channel is alpha, and the colours are multiplied by it.
  bool premultiplied = false;
};

struct Provenance {
  std::optional<VideoOrigin> video{};
  std::shared_ptr<const Clip> clip{};
  ExtraBands bands{};
  /// Absent if the file has none, or it is to be dropped.
  std::optional<Metadata> metadata{};
  Change change{};
  /// The value's first axis counts the frame's boxes.
  bool per_box = false;
};

/// Whether frames are joined along their first axis, and so may differ in its length.
inline bool counts_boxes(const Spec& spec, const Provenance& provenance) {
  return spec.kind() == Kind::array && (spec.dims().rank() == 4 || provenance.per_box);
}

}  // namespace pixlane::io

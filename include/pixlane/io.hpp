// Reading and writing files: images, videos, arrays, boxes and kernels. docs/files.md has the details of each format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <pixlane/batch.hpp>
#include <pixlane/describe.hpp>
#include <pixlane/export.hpp>
#include <pixlane/operators.hpp>
#include <pixlane/view.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane {

/// Those from `mp4` on are read and written by the user's ffmpeg.
enum class FileFormat : std::uint8_t {
  png,
  jpeg,
  tiff,
  bmp,
  pnm,
  npy,
  y4m,
  raw,
  csv,
  json,
  text,
  webp,
  pfm,
  fits,
  apng,
  mp4,
  mov,
  mkv,
  webm,
  avi,
  mpegts,
  gif
};

PIXLANE_API std::string_view to_string(FileFormat format);
/// Takes a format's name or one of its extensions, and throws ArgumentError for any other.
PIXLANE_API FileFormat parse_file_format(std::string_view name);

struct ReadOptions {
  /// The page or frame that `read` gives.
  std::int64_t frame = 0;
  /// For frames with no header: their size and format, such as "1920x1080:rgb24" or "4096x3000:Mono12p".
  std::string raw{};
  /// A frame with more pixels is refused before any memory is taken for it.
  std::int64_t max_pixels = std::int64_t{1} << 30;
  /// "bt601" or "bt709": how YUV becomes RGB where the file does not say, as Y4M and raw yuv420p never do.
  std::string matrix = "bt601";
};

struct FileInfo {
  FileFormat format = FileFormat::png;
  std::vector<Spec> frames;
  std::string icc_profile;  ///< The first frame's, as bytes; empty if it has none.
};

/// These tell the format by the file's contents, and throw IoError for a file that is damaged or cut off. The path "-"
/// is standard input.
PIXLANE_API FileInfo inspect(const std::filesystem::path& path, const ReadOptions& options = {});
PIXLANE_API Image read(const std::filesystem::path& path, const ReadOptions& options = {});
/// `out` has the frame's size, type and channels. It may be BGR, planar, pinned or on a device.
PIXLANE_API void read(const std::filesystem::path& path, const View& out, const ReadOptions& options = {});
PIXLANE_API std::vector<Image> read_frames(const std::filesystem::path& path, const ReadOptions& options = {});
/// As `read`, for the bytes of a file.
PIXLANE_API Image decode(std::span<const std::byte> bytes, const ReadOptions& options = {});
/// `read` for each path, on all threads. Throws the error of the first file that has one.
PIXLANE_API std::vector<Image> read_batch(const std::vector<std::filesystem::path>& paths,
                                          const ReadOptions& options = {});

struct WriteOptions {
  /// Default: by the extension.
  std::optional<FileFormat> format{};
  /// JPEG, also inside TIFF, WebP and video: 1 to 100. WebP is lossless at 100.
  int quality = 90;
  /// TIFF: "none", "lzw", "deflate", "zstd", "packbits" or "jpeg".
  std::string compression = "none";
  /// PNG, and TIFF's deflate and zstd: from 1, the fastest, to 9, the smallest. For PNG, 0 stores.
  int level = 6;
  /// JPEG and Y4M: whether colour is stored at half size. Default: only for JPEG below quality 90.
  std::optional<bool> subsample{};
  /// TIFF: use 64-bit offsets even if the frames at hand don't need them.
  bool big_tiff = false;
  /// Kept if the format has a place for it and it is for the image's colour space.
  std::string icc_profile{};
  /// Video and animations: frames to seconds.
  std::string frame_rate = "25:1";
  /// For a picture of histograms: their bins span 360 degrees, not 180.
  bool signed_bins = false;
  /// 0 follows `set_threads`.
  int threads = 0;
  /// CSV, JSON and text: the names along the last axis, such as `describe("components").columns`.
  std::vector<std::string> columns{};
  /// TIFF: the side of its tiles, a multiple of 16. 0 writes strips.
  int tile = 0;
};

/// The file appears whole or not at all. Throws TypeError for a value that the format cannot hold. In a format for
/// pictures, histograms are drawn. The path "-" is standard output.
PIXLANE_API void write(const std::filesystem::path& path, const Input& frames, const WriteOptions& options = {});

struct BoxFile {
  std::vector<Box> boxes;
  std::vector<std::string> frames;  ///< Each box's entry in the frame column; empty if there is no such column.
  std::vector<int> lines;           ///< Each box's line in the file, from 1; 0 for JSON and XML.
};

/// `table` is CSV or the like. `automatic` goes by the contents, which do not tell YOLO's or MOT's bare numbers.
enum class BoxFileFormat : std::uint8_t { automatic, table, coco, yolo, voc, mot };

/// Takes one of those names, or "auto", and throws ArgumentError for any other.
PIXLANE_API BoxFileFormat parse_box_file_format(std::string_view name);

/// Gives the boxes in `format`, which is also that of a table with no header. `path` may be a folder with a VOC or YOLO
/// file for each image.
PIXLANE_API BoxFile read_boxes(const std::filesystem::path& path, BoxFormat format = BoxFormat::xywh);
/// YOLO's numbers are fractions of the `image`, which no other format needs.
PIXLANE_API BoxFile read_boxes(const std::filesystem::path& path, BoxFormat format, BoxFileFormat file_format,
                               Shape image = {});
PIXLANE_API Matrix read_kernel(const std::filesystem::path& path);

}  // namespace pixlane

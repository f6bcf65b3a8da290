// Directories of tags, as TIFF files and EXIF blocks store them, for the tags that are copied and not interpreted.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.hpp"

namespace pixlane::io {

struct Tag {
  /// TIFF's numbers for the types that are made or looked at here.
  enum Type : std::uint16_t { text = 2, short_integer = 3, long_integer = 4, fraction = 5, long8 = 16 };

  std::uint16_t id = 0;
  std::uint16_t type = 0;
  /// Its values, little-endian.
  std::string bytes{};
  /// Where they were, if that was outside the directory.
  std::uint64_t offset = 0;

  static Tag of(std::uint16_t id, Type type, double number);
  std::uint32_t count() const;
  /// The first value of an unsigned integer or a fraction; otherwise 0.
  double number() const;
};

using Tags = std::vector<Tag>;

/// Null if it is missing.
const Tag* find_tag(const Tags& tags, std::uint16_t id);
/// 0 if it is missing.
double tag_number(const Tags& tags, std::uint16_t id);
void remove_tags(Tags& tags, std::initializer_list<std::uint16_t> ids);

/// Metadata is often damaged where the image is not, so this passes over a tag or a directory that it cannot read.
class TagReader {
 public:
  /// `source` is seekable, and starts with a TIFF header.
  explicit TagReader(Source& source);

  bool is_big_endian() const { return big_endian_; }
  std::uint64_t first_directory() { return number_at(offset_bytes_, offset_bytes_); }
  /// The tags of the directory at `offset`, or those of them that are `wanted`.
  Tags read(std::uint64_t offset, const std::function<bool(std::uint16_t)>& wanted = {});

 private:
  /// Empty if they are not all in the file.
  std::string bytes_at(std::uint64_t offset, std::uint64_t count);
  std::uint64_t number_at(std::uint64_t offset, std::uint64_t bytes);

  Source& source_;
  bool big_endian_ = false;
  std::uint64_t offset_bytes_ = 4;
  /// Tags may share their bytes, so without a bound a small file could fill memory.
  std::uint64_t bytes_left_;
};

/// Makes directories that will stand at `start` in their file.
class TagWriter {
 public:
  TagWriter(std::int64_t start, bool big_endian, bool big_tiff)
      : start_(start), big_endian_(big_endian), offset_bytes_(big_tiff ? 8 : 4) {}

  /// Puts the values of `tag` at the offset that they had, before any directory. `add` then leaves them there.
  void pin(const Tag& tag);
  /// Gives the directory's offset.
  std::int64_t add(Tags tags);
  /// A tag that points to a directory.
  Tag pointer(std::uint16_t id, std::int64_t offset) const;
  const std::string& bytes() const { return bytes_; }

 private:
  void append(std::string& to, std::int64_t number, int bytes) const;

  std::int64_t start_;
  bool big_endian_;
  int offset_bytes_;
  std::uint16_t pinned_ = 0;
  std::string bytes_;
};

}  // namespace pixlane::io

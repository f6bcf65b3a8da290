#include "io/tags.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/samples.hpp"

namespace pixlane::io {
namespace {

constexpr std::uint16_t signed_fraction = 10;

/// 0 for a type that TIFF does not have.
std::size_t value_bytes(std::uint16_t type) {
  constexpr std::array<std::uint8_t, 19> sizes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  return type < sizes.size() ? sizes[type] : 0;
}

std::string in_other_byte_order(std::string bytes, std::uint16_t type) {
  const int size = type == Tag::fraction || type == signed_fraction ? 4 : static_cast<int>(value_bytes(type));
  swap_bytes(reinterpret_cast<std::byte*>(bytes.data()), std::ssize(bytes) / size, size);
  return bytes;
}

std::uint64_t wide_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace

Tag Tag::of(std::uint16_t id, Type type, double number) {
  Tag tag{id, type};
  if (type != fraction) {
    append_little_endian(tag.bytes, std::llround(number), static_cast<int>(value_bytes(type)));
    return tag;
  }
  constexpr double most = 4e9;
  const double denominator = number == std::floor(number) ? 1 : std::clamp(std::floor(most / number), 1.0, 1e6);
  append_little_endian(tag.bytes, std::llround(std::min(number * denominator, most)), 4);
  append_little_endian(tag.bytes, std::llround(denominator), 4);
  return tag;
}

std::uint32_t Tag::count() const { return static_cast<std::uint32_t>(bytes.size() / value_bytes(type)); }

double Tag::number() const {
  constexpr std::array<std::uint16_t, 6> whole{1, short_integer, long_integer, 13, long8, 18};
  const std::string_view first = std::string_view(bytes).substr(0, value_bytes(type));
  if (std::ranges::count(whole, type) > 0) return static_cast<double>(wide_little_endian(first));
  if (type != fraction || first.empty() || little_endian(first.substr(4)) == 0) return 0;
  return static_cast<double>(little_endian(first)) / little_endian(first.substr(4));
}

const Tag* find_tag(const Tags& tags, std::uint16_t id) {
  const auto found = std::ranges::find(tags, id, &Tag::id);
  return found == tags.end() ? nullptr : &*found;
}

double tag_number(const Tags& tags, std::uint16_t id) {
  const Tag* const tag = find_tag(tags, id);
  return tag != nullptr ? tag->number() : 0;
}

void remove_tags(Tags& tags, std::initializer_list<std::uint16_t> ids) {
  std::erase_if(tags, [&](const Tag& tag) { return std::ranges::count(ids, tag.id) > 0; });
}

TagReader::TagReader(Source& source)
    : source_(source),
      bytes_left_(static_cast<std::uint64_t>(std::min<std::int64_t>(2 * source.size().value_or(0), 16 << 20))) {
  constexpr std::uint64_t big_tiff_version = 43;
  big_endian_ = bytes_at(0, 2) == "MM";
  if (number_at(2, 2) == big_tiff_version) offset_bytes_ = 8;
}

std::string TagReader::bytes_at(std::uint64_t offset, std::uint64_t count) {
  const auto size = static_cast<std::uint64_t>(source_.size().value_or(0));
  if (offset > size || count > size - offset) return "";
  source_.seek(static_cast<std::int64_t>(offset));
  return source_.read_text(static_cast<std::int64_t>(count));
}

std::uint64_t TagReader::number_at(std::uint64_t offset, std::uint64_t bytes) {
  std::string stored = bytes_at(offset, bytes);
  if (big_endian_) std::ranges::reverse(stored);
  return wide_little_endian(stored);
}

Tags TagReader::read(std::uint64_t offset, const std::function<bool(std::uint16_t)>& wanted) {
  constexpr std::uint64_t most_entries = 4096;
  const std::uint64_t count_bytes = offset_bytes_ == 8 ? 8 : 2;
  const std::uint64_t entries = offset == 0 ? 0 : std::min(number_at(offset, count_bytes), most_entries);
  Tags tags;
  for (std::uint64_t i = 0; i < entries; ++i) {
    const std::uint64_t entry = offset + count_bytes + i * (4 + 2 * offset_bytes_);
    Tag tag{static_cast<std::uint16_t>(number_at(entry, 2)), static_cast<std::uint16_t>(number_at(entry + 2, 2))};
    if (wanted && !wanted(tag.id)) continue;
    const std::uint64_t count = number_at(entry + 4, offset_bytes_);
    const std::uint64_t bytes = count * value_bytes(tag.type);
    if (count > bytes_left_ || bytes > bytes_left_) continue;
    const std::uint64_t place = entry + 4 + offset_bytes_;
    if (bytes > offset_bytes_) tag.offset = number_at(place, offset_bytes_);
    tag.bytes = bytes_at(bytes > offset_bytes_ ? tag.offset : place, bytes);
    if (tag.bytes.empty()) continue;
    bytes_left_ -= bytes;
    if (big_endian_) tag.bytes = in_other_byte_order(std::move(tag.bytes), tag.type);
    tags.push_back(std::move(tag));
  }
  return tags;
}

void TagWriter::append(std::string& to, std::int64_t number, int bytes) const {
  (big_endian_ ? append_big_endian : append_little_endian)(to, number, bytes);
}

void TagWriter::pin(const Tag& tag) {
  bytes_.resize(tag.offset - static_cast<std::uint64_t>(start_));
  bytes_ += big_endian_ ? in_other_byte_order(tag.bytes, tag.type) : tag.bytes;
  pinned_ = tag.id;
}

std::int64_t TagWriter::add(Tags tags) {
  // TIFF wants every offset even.
  const auto place = [&](const std::string& bytes) {
    if ((start_ + std::ssize(bytes_)) % 2 == 1) bytes_ += '\0';
    const std::int64_t offset = start_ + std::ssize(bytes_);
    bytes_ += bytes;
    return offset;
  };
  std::ranges::sort(tags, {}, &Tag::id);
  std::string directory;
  append(directory, std::ssize(tags), offset_bytes_ == 8 ? 8 : 2);
  for (const Tag& tag : tags) {
    append(directory, tag.id, 2);
    append(directory, tag.type, 2);
    append(directory, tag.count(), offset_bytes_);
    std::string values = big_endian_ ? in_other_byte_order(tag.bytes, tag.type) : tag.bytes;
    if (std::ssize(values) > offset_bytes_) {
      append(directory, pinned_ != 0 && tag.id == pinned_ ? static_cast<std::int64_t>(tag.offset) : place(values),
             offset_bytes_);
    } else {
      values.resize(static_cast<std::size_t>(offset_bytes_));
      directory += values;
    }
  }
  append(directory, 0, offset_bytes_);
  return place(directory);
}

Tag TagWriter::pointer(std::uint16_t id, std::int64_t offset) const {
  return Tag::of(id, offset_bytes_ == 8 ? Tag::long8 : Tag::long_integer, static_cast<double>(offset));
}

}  // namespace pixlane::io

#include "io/exif.hpp"

#include <algorithm>
#include <array>

#include "io/samples.hpp"

namespace pixlane::io {
namespace {

constexpr std::uint16_t orientation_tag = 274;
constexpr std::uint16_t x_resolution_tag = 282;
constexpr std::uint16_t y_resolution_tag = 283;
constexpr std::uint16_t resolution_unit_tag = 296;
constexpr std::uint16_t photo_pointer = 0x8769;
constexpr std::uint16_t gps_pointer = 0x8825;
constexpr std::uint16_t interoperability_pointer = 0xA005;
constexpr std::int64_t exif_header_bytes = 8;

/// Of the main directory, the tags that say nothing of how samples are stored: the document's name, description, make,
/// model, page name, software, date, artist, computer, ratings, copyright, and Windows' title, comment and so on.
bool is_descriptive(std::uint16_t id) {
  constexpr std::array<std::uint16_t, 12> ids{269, 270, 271, 272, 285, 305, 306, 315, 316, 18246, 18249, 33432};
  return std::ranges::count(ids, id) > 0 || (id >= 40091 && id <= 40095);
}

}  // namespace

int read_exif(TagReader& reader, std::uint64_t offset, Metadata& metadata) {
  constexpr std::array interpreted{orientation_tag,     x_resolution_tag, y_resolution_tag,
                                   resolution_unit_tag, photo_pointer,    gps_pointer};
  Exif& exif = metadata.exif;
  exif.big_endian = reader.is_big_endian();
  const Tags main = reader.read(
      offset, [&](std::uint16_t id) { return is_descriptive(id) || std::ranges::count(interpreted, id) > 0; });
  const auto below = [&](const Tags& tags, std::uint16_t pointer) {
    return reader.read(static_cast<std::uint64_t>(std::min(tag_number(tags, pointer), 0x1p62)));
  };
  exif.main = main;
  std::erase_if(exif.main, [](const Tag& tag) { return !is_descriptive(tag.id); });
  exif.photo = below(main, photo_pointer);
  exif.gps = below(main, gps_pointer);
  exif.interoperability = below(exif.photo, interoperability_pointer);
  remove_tags(exif.photo, {interoperability_pointer});
  if (!metadata.resolution) {
    const double unit = tag_number(main, resolution_unit_tag);
    metadata.resolution =
        Resolution::of(tag_number(main, x_resolution_tag), tag_number(main, y_resolution_tag),
                       unit == 1 ? Resolution::none : (unit == 3 ? Resolution::centimetre : Resolution::inch));
  }
  const double orientation = tag_number(main, orientation_tag);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

int read_exif(std::string_view block, Metadata& metadata) {
  Source source(block.substr(block.starts_with("Exif") ? std::min(block.size(), exif_prefix.size()) : 0), "EXIF");
  TagReader reader(source);
  return read_exif(reader, reader.first_directory(), metadata);
}

void update_exif(Exif& exif, Size size, bool has_moved) {
  constexpr std::uint16_t width_tag = 0xA002;
  constexpr std::uint16_t height_tag = 0xA003;
  for (Tag& tag : exif.photo) {
    if (tag.id == width_tag || tag.id == height_tag)
      tag = Tag::of(tag.id, Tag::long_integer, static_cast<double>(tag.id == width_tag ? size.width : size.height));
  }
  // The subject's area and location, and the pixels in a unit of the focal plane.
  if (has_moved) remove_tags(exif.photo, {0x9214, 0xA214, 0xA20E, 0xA20F, 0xA210});
}

Tags add_exif_directories(const Exif& exif, TagWriter& writer) {
  Tags photo = exif.photo;
  if (!exif.interoperability.empty())
    photo.push_back(writer.pointer(interoperability_pointer, writer.add(exif.interoperability)));
  Tags pointers;
  if (!photo.empty()) pointers.push_back(writer.pointer(photo_pointer, writer.add(photo)));
  if (!exif.gps.empty()) pointers.push_back(writer.pointer(gps_pointer, writer.add(exif.gps)));
  return pointers;
}

std::string exif_block(const Metadata& metadata) {
  const Exif& exif = metadata.exif;
  if (exif.empty()) return "";
  TagWriter writer(exif_header_bytes, exif.big_endian, false);
  constexpr std::uint64_t furthest_note = 1 << 16;
  const Tag* const note = find_tag(exif.photo, maker_note_tag);
  if (note != nullptr && note->offset >= exif_header_bytes && note->offset < furthest_note) writer.pin(*note);
  Tags main = add_exif_directories(exif, writer);
  main.insert(main.end(), exif.main.begin(), exif.main.end());
  main.push_back(Tag::of(orientation_tag, Tag::short_integer, 1));
  if (const std::optional<Resolution>& resolution = metadata.resolution) {
    main.push_back(Tag::of(x_resolution_tag, Tag::fraction, resolution->x));
    main.push_back(Tag::of(y_resolution_tag, Tag::fraction, resolution->y));
    main.push_back(Tag::of(resolution_unit_tag, Tag::short_integer, resolution->unit));
  }
  std::string header(exif.big_endian ? "MM\0*" : "II*\0", 4);
  (exif.big_endian ? append_big_endian : append_little_endian)(header, writer.add(main), 4);
  return header + writer.bytes();
}

std::vector<std::int64_t> extra_picture_offsets(std::string_view index) {
  constexpr std::uint16_t entries_tag = 0xB002;
  constexpr std::size_t entry_bytes = 16;
  Source source(index, "MPF");
  TagReader reader(source);
  std::vector<std::int64_t> offsets;
  for (const Tag& entries : reader.read(reader.first_directory(), [](std::uint16_t id) { return id == entries_tag; })) {
    for (std::size_t at = entry_bytes; at + entry_bytes <= entries.bytes.size(); at += entry_bytes)
      offsets.push_back((reader.is_big_endian() ? big_endian : little_endian)(entries.bytes.substr(at + 8, 4)));
  }
  return offsets;
}

}  // namespace pixlane::io

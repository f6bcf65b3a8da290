#include "io/tiff_metadata.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "io/axes.hpp"
#include "io/exif.hpp"

namespace pixlane::io {
namespace {

/// The pixel scale, tie points, transformation, keys, their numbers and their text, and the rational polynomials.
constexpr std::array<std::uint16_t, 7> geotiff_tags{33550, 33922, 34264, 34735, 34736, 34737, 50844};

/// Teaches libtiff the tag if it has to.
void set_tag(TiffFile& file, const Tag& tag) {
  const auto type = static_cast<TIFFDataType>(tag.type);
  if (type != TIFF_ASCII && type != TIFF_BYTE && type != TIFF_SHORT && type != TIFF_DOUBLE) return;
  if (TIFFFindField(file.get(), tag.id, TIFF_ANY) == nullptr) {
    const TIFFFieldInfo info{
        tag.id, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1, 1, const_cast<char*>("Copied")};
    file.check(TIFFMergeFieldInfo(file.get(), &info, 1) == 0);
  }
  const TIFFField* const field = TIFFFindField(file.get(), tag.id, type);
  if (field == nullptr) return;
  if (TIFFFieldPassCount(field) != 0) {
    file.set(tag.id, tag.count() + (type == TIFF_ASCII && !tag.bytes.ends_with('\0') ? 1 : 0), tag.bytes.c_str());
  } else if (type == TIFF_ASCII) {
    file.set(tag.id, tag.bytes.c_str());
  }
}

}  // namespace

Metadata read_tiff_metadata(const TiffFile& file, Source& source) {
  Metadata metadata;
  const std::uint64_t directory = TIFFCurrentDirOffset(file.get());
  const std::string description = file.text(TIFFTAG_IMAGEDESCRIPTION);
  if (describes_axes(description)) metadata.axes = description;
  if (!metadata.axes.empty()) metadata.resolution = resolution_in_axes(description);
  TagReader reader(source);
  read_exif(reader, directory, metadata);
  // Readers take these two for the signs of a maker's own layout, and tifffile's description is the shape.
  const bool is_layout = !metadata.axes.empty() || description.starts_with('{') || description.starts_with("Aperio");
  if (is_layout) remove_tags(metadata.exif.main, {TIFFTAG_IMAGEDESCRIPTION});
  if (metadata.exif.photo.empty()) remove_tags(metadata.exif.main, {TIFFTAG_SOFTWARE});
  if (is_layout && metadata.axes.empty() && !description.starts_with("{\"shape\""))
    metadata.others.insert("description");

  const std::map<std::uint16_t, const char*> others{
      {TIFFTAG_XMLPACKET, "XMP"},  {TIFFTAG_RICHTIFFIPTC, "IPTC"}, {TIFFTAG_PHOTOSHOP, "Photoshop's resources"},
      {TIFFTAG_SUBIFD, "pyramid"}, {42112, "GDAL's metadata"},     {50839, "ImageJ's labels, tables and overlays"}};
  metadata.geotiff = reader.read(directory, [&](std::uint16_t id) {
    if (const auto other = others.find(id); other != others.end()) metadata.others.insert(other->second);
    return std::ranges::count(geotiff_tags, id) > 0;
  });
  metadata.missing_value = file.text(TIFFTAG_GDAL_NODATA);
  return metadata;
}

void write_tiff_metadata(const Metadata& metadata, TiffFile& file, Sink& sink) {
  if (const std::optional<Resolution>& resolution = metadata.resolution) {
    file.set(TIFFTAG_XRESOLUTION, resolution->x);
    file.set(TIFFTAG_YRESOLUTION, resolution->y);
    file.set(TIFFTAG_RESOLUTIONUNIT, int{resolution->unit});
  }
  for (const Tag& tag : metadata.exif.main) set_tag(file, tag);
  for (const Tag& tag : metadata.geotiff) set_tag(file, tag);
  if (!metadata.axes.empty()) file.set(TIFFTAG_IMAGEDESCRIPTION, metadata.axes.c_str());
  if (!metadata.missing_value.empty()) set_tag(file, {TIFFTAG_GDAL_NODATA, Tag::text, metadata.missing_value});

  // libtiff puts all that it writes at the file's end, so these directories can go there first.
  TagWriter writer(sink.size(), false, TIFFIsBigTIFF(file.get()) != 0);
  for (const Tag& pointer : add_exif_directories(metadata.exif, writer))
    file.set(pointer.id, static_cast<std::uint64_t>(pointer.number()));
  sink.seek(sink.size());
  sink.write(writer.bytes());
}

}  // namespace pixlane::io

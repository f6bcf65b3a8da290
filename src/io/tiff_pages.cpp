#include "io/tiff_pages.hpp"

#include <algorithm>

#include "io/axes.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

bool is_full_size(const TiffFile& file) {
  return (file.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
}

/// The whole numbers between `key` and `end`, multiplied; 1 if there are none.
double product_after(std::string_view text, std::string_view key, char end) {
  const std::size_t at = text.find(key);
  text = at == std::string_view::npos ? "" : text.substr(at + key.size());
  text = text.substr(0, text.find(end));
  double product = 1;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_not_of("0123456789"), text.size());
    product *= static_cast<double>(parse_integer(text.substr(0, length)).value_or(1));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return product;
}

/// The frames that the directory says it stands for: ImageJ and tifffile in its description, and MetaMorph in a tag.
double claimed_frames(const TiffFile& file) {
  constexpr std::uint32_t metamorph_planes_tag = 33629;
  const std::string description = file.text(TIFFTAG_IMAGEDESCRIPTION);
  if (is_imagej(description)) return product_after(description, "\nimages=", '\n');
  if (description.find("\"truncated\": true") == std::string::npos) return file.values(metamorph_planes_tag).count;
  return product_after(description, "\"shape\": [", ']') / file.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH) /
         file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH) / file.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
}

std::int64_t stacked_frames(TiffFile& file, Source& source) {
  TIFF* const tiff = file.get();
  const double claimed = claimed_frames(file);
  // A page that another program has taken out of a stack may still have the stack's description.
  if (!(claimed >= 2) || file.field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_NONE || TIFFIsTiled(tiff) != 0)
    return 1;
  const std::uint64_t start = TIFFGetStrileOffset(tiff, 0);
  const bool planar = file.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const double frame_bytes = static_cast<double>(TIFFScanlineSize64(tiff)) *
                             file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH) *
                             (planar ? file.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) : 1);
  const std::uint64_t directory = TIFFCurrentDirOffset(tiff);
  const bool directory_follows = directory > start;
  const double room =
      (directory_follows ? static_cast<double>(directory) : static_cast<double>(source.size().value_or(0))) -
      static_cast<double>(start);
  if (frame_bytes == 0 || room == frame_bytes || (directory_follows && room < claimed * frame_bytes)) return 1;
  if (room < claimed * frame_bytes) {
    source.fail<CutOff>("the file is cut off: it is a stack of {} frames, and has room for {}", claimed,
                        static_cast<std::int64_t>(std::max(room, 0.0) / frame_bytes));
  }
  return static_cast<std::int64_t>(claimed);
}

}  // namespace

TiffPages list_pages(TiffFile& file, Source& source) {
  TIFF* const tiff = file.get();
  source.seek(8);
  if (source.peek(3) == "CR\2")
    source.fail("pixlane does not read Canon's CR2; convert it to an uncompressed DNG or a TIFF");
  const bool is_dng = file.values(TIFFTAG_DNGVERSION).data != nullptr;
  TiffPages pages;
  // A camera's raw file starts with a preview, and has the image in a directory below that.
  std::vector<std::uint64_t> below;
  for (bool more = true; more;) {
    std::uint16_t count = 0;
    const std::uint64_t* offsets = nullptr;
    if (is_full_size(file)) {
      pages.directories.push_back(TIFFCurrentDirOffset(tiff));
    } else if (below.empty() && TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &offsets) == 1) {
      below.assign(offsets, offsets + count);
    }
    more = TIFFLastDirectory(tiff) == 0;
    if (more && TIFFReadDirectory(tiff) != 1) file.check(false);
  }
  const std::uint64_t last = TIFFCurrentDirOffset(tiff);
  if (!pages.directories.empty()) below.clear();
  for (const std::uint64_t offset : below) {
    file.go_to(offset);
    if (is_full_size(file)) pages.directories.push_back(offset);
  }
  if (pages.directories.empty() && is_dng) source.fail("the DNG has only previews");
  if (pages.directories.empty()) pages.directories.push_back(last);
  if (pages.directories.size() > 1) return pages;
  file.go_to(pages.directories[0]);
  pages.stacked = stacked_frames(file, source);
  return pages;
}

}  // namespace pixlane::io

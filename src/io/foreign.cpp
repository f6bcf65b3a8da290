#include "io/foreign.hpp"

#include <array>

#include "io/codec.hpp"

namespace pixlane::io {
namespace {

struct Foreign {
  std::string_view name;
  std::string_view converter;
  /// What the file has at `offset`. For a format with no signature, it is empty and the `extension` counts.
  std::string_view signature;
  std::size_t offset = 0;
  std::string_view extension{};
};

constexpr std::string_view by_vips = "vips copy FILE out.tif";
constexpr std::string_view by_magick = "magick FILE out.png";
constexpr std::string_view by_remuxing = "ffmpeg -i FILE -c copy out.mkv";
constexpr std::string_view by_libraw = "dcraw_emu -4 -T FILE";
constexpr std::string_view by_bioformats = "bfconvert FILE out.ome.tif";

constexpr std::array foreign_formats{
    Foreign{"AVIF", "avifdec FILE out.png", "ftypavi", 4},
    Foreign{"Canon's CR3", by_libraw, "ftypcrx", 4},
    Foreign{"HEIF", "heif-convert FILE out.png", "ftyp", 4},
    Foreign{"OpenEXR", by_vips, "v/1\x01"},
    Foreign{"Radiance HDR", "magick FILE out.pfm", "#?R"},
    Foreign{"JPEG 2000", by_vips, "jP  ", 4},
    Foreign{"JPEG 2000", by_vips, "\xFF\x4F\xFF\x51"},
    Foreign{"JPEG XL", "djxl FILE out.png", "\xFF\x0A"},
    Foreign{"JPEG XL", "djxl FILE out.png", "JXL ", 4},
    Foreign{"Photoshop's PSD", by_magick, "8BPS"},
    Foreign{"QOI", by_magick, "qoif"},
    Foreign{"DDS", by_magick, "DDS "},
    Foreign{"PDF", "pdftoppm -png FILE out", "%PDF"},
    Foreign{"DICOM", "dcm2pnm +on2 FILE out.png", "DICM", 128},
    Foreign{"Zeiss's CZI", by_bioformats, "ZISRAWFILE"},
    Foreign{"Nikon's ND2", by_bioformats, "\xDA\xCE\xBE\x0A"},
    Foreign{"Fujifilm's RAF", by_libraw, "FUJIFILM"},
    Foreign{"Olympus's ORF", by_libraw, "IIRO"},
    Foreign{"Panasonic's RW2", by_libraw, "IIU"},
    Foreign{"a file that gzip has packed", "gunzip FILE", "\x1F\x8B"},
    Foreign{"FLV", by_remuxing, "FLV\x01"},
    Foreign{"WMV", by_remuxing, "\x30\x26\xB2\x75"},
    Foreign{"Ogg", by_remuxing, "OggS"},
    Foreign{"MXF", by_remuxing, "\x06\x0E\x2B\x34"},
    Foreign{"an MPEG program stream", "ffmpeg -i FILE -c copy out.ts", {"\0\0\1\xBA", 4}},
    Foreign{"a bare H.264 stream", "ffmpeg -i FILE -c copy out.mp4", "", 0, "h264"},
    Foreign{"Leica's LIF", by_bioformats, "", 0, "lif"},
    Foreign{"Targa", by_magick, "", 0, "tga"},
    Foreign{"a Windows icon", by_magick, "", 0, "ico"},
    Foreign{"SVG", by_vips, "", 0, "svg"},
};

}  // namespace

void refuse_foreign_file(Source& source) {
  const std::string_view head = source.peek(source.size() ? 256 : 12);
  for (const Foreign& format : foreign_formats) {
    const bool matches = format.signature.empty()
                             ? extension_of(source.name()) == format.extension
                             : head.substr(std::min(format.offset, head.size())).starts_with(format.signature);
    if (matches) source.fail("pixlane does not read {}; convert it, as with: {}", format.name, format.converter);
  }
  source.fail(
      "this is not a PNG, JPEG, TIFF, WebP, BMP, PNM, PFM, FITS, .npy or video file; frames with no header need raw "
      "WxH:FORMAT");
}

}  // namespace pixlane::io

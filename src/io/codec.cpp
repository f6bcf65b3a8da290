#include "io/codec.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/words.hpp"

namespace pixlane {
namespace io {
namespace {

const Codec* codec_named(std::string_view name) {
  for (const Codec* codec : codecs()) {
    if (std::ranges::count(codec->extensions, name) > 0) return codec;
  }
  return nullptr;
}

}  // namespace

std::span<const Codec* const> codecs() {
  // In the order of FileFormat, and never destroyed, so that a thread may still read a file at exit.
  static const auto* const all = [] {
    auto* list = new std::vector<const Codec*>;
    for (const auto make : {png_codec, jpeg_codec, tiff_codec, bmp_codec, pnm_codec, npy_codec, y4m_codec, raw_codec,
                            csv_codec, json_codec, text_codec, webp_codec, pfm_codec, fits_codec, apng_codec})
      list->push_back(new Codec(make()));
    for (const Codec& codec : video_codecs()) list->push_back(new Codec(codec));
    return list;
  }();
  return *all;
}

const Codec& codec_for(FileFormat format) { return *codecs()[static_cast<std::size_t>(format)]; }

std::string extension_of(std::string_view path) {
  const std::string_view name = path.substr(path.find_last_of(os::path_separators) + 1);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : lower_case(name.substr(dot + 1));
}

const Codec* codec_by_extension(std::string_view path) { return codec_named(extension_of(path)); }

const Codec* codec_by_contents(std::string_view head) {
  for (const Codec* codec : codecs()) {
    if (codec->recognises != nullptr && codec->recognises(head)) return codec;
  }
  return nullptr;
}

bool is_image_file(const std::string& path) {
  constexpr std::string_view others =
      " apng arw avif cr2 cr3 czi dcm dds dib dng exr gif hdr heic heif hif ico j2k jp2 jxl jxr lif lsm mpo nd2 ndpi "
      "nef orf pcx pef psd qoi raf raw rw2 sgi srw stk svs tf8 tga ";
  const auto reads_images = [](const Codec* codec) {
    return codec != nullptr && codec->recognises != nullptr && !codec->is_video;
  };
  const std::string extension = extension_of(path);
  if (extension.empty()) {
    try {
      return reads_images(codec_by_contents(Source(path).peek(12)));
    } catch (const IoError&) {
      return false;
    }
  }
  return reads_images(codec_named(extension)) || others.find(" " + extension + " ") != std::string_view::npos;
}

}  // namespace io

std::string_view to_string(FileFormat format) { return io::codec_for(format).name; }

FileFormat parse_file_format(std::string_view name) {
  if (const io::Codec* codec = io::codec_named(lower_case(name))) return codec->format;
  std::vector<std::string_view> names;
  for (const io::Codec* codec : io::codecs()) names.push_back(codec->name);
  fail("'{}' is not a file format: expected {}", name, one_of(names));
}

}  // namespace pixlane

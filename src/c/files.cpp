// The functions of the C interface that read and write files.
#include <pixlane/io.hpp>
#include <pixlane/memory.hpp>

#include "c/boundary.hpp"
#include "c/views.hpp"

using namespace pixlane;

namespace {

/// From `char8_t`, since Windows would read `char` in the user's code page.
std::filesystem::path path_of(const char* utf8) {
  const std::string_view bytes = c::required(utf8, "path");
  return std::u8string(bytes.begin(), bytes.end());
}

ReadOptions read_options_of(const pixlane_read_options* given) {
  const pixlane_read_options own = c::options_at(given);
  ReadOptions options{.frame = own.frame};
  if (own.max_pixels != 0) options.max_pixels = own.max_pixels;
  if (own.raw != nullptr) options.raw = own.raw;
  if (own.matrix != nullptr) options.matrix = own.matrix;
  return options;
}

WriteOptions write_options_of(const pixlane_write_options* given) {
  const pixlane_write_options own = c::options_at(given);
  WriteOptions options;
  if (own.format != nullptr) options.format = parse_file_format(own.format);
  if (own.compression != nullptr) options.compression = own.compression;
  if (own.frame_rate != nullptr) options.frame_rate = own.frame_rate;
  if (own.quality != 0) options.quality = own.quality;
  if (own.level != 0) options.level = own.level;
  return options;
}

}  // namespace

pixlane_status pixlane_read(const char* path, const pixlane_read_options* options, pixlane_image** image) {
  return c::create(image, [&] { return pixlane::read(path_of(path), read_options_of(options)); });
}

pixlane_status pixlane_read_frames(const char* path, const pixlane_read_options* options, pixlane_image** frames) {
  return c::create(frames, [&] { return Result{Scope::frame, read_frames(path_of(path), read_options_of(options))}; });
}

pixlane_status pixlane_decode(const void* data, size_t bytes, const pixlane_read_options* options,
                              pixlane_image** image) {
  return c::create(image, [&] {
    return decode({static_cast<const std::byte*>(c::required(data, "data")), bytes}, read_options_of(options));
  });
}

pixlane_status pixlane_read_boxes(const char* path, pixlane_image** boxes) {
  return c::create(boxes, [&] { return clone(Boxes(read_boxes(path_of(path)).boxes)[0]); });
}

pixlane_status pixlane_write(const char* path, const pixlane_view* view, const pixlane_write_options* options) {
  return c::guarded([&] {
    c::ArgumentList<ConstView> list;
    pixlane::write(path_of(path), list.read(view, 1, "view")[0], write_options_of(options));
  });
}

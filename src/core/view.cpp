#include "core/view.hpp"

#include "core/encoding.hpp"
#include "core/fail.hpp"

namespace pixlane {

Spec detail::cropped(const Spec& spec, const Rect& rect) {
  if (spec.kind() != Kind::image) fail("crop: {} is not an image", to_string(spec));
  const Shape shape = spec.shape();
  if (rect.x < 0 || rect.y < 0 || rect.width < 0 || rect.height < 0 || rect.width > shape.width - rect.x ||
      rect.height > shape.height - rect.y) {
    fail("crop: {}x{} at x={}, y={} is not inside {}", rect.width, rect.height, rect.x, rect.y, to_string(spec));
  }
  if (is_encoded(spec.format())) {
    const PlaneGroup group = group_of(spec.format(), spec.planes() - 1);
    const auto parts = [](std::int64_t first, std::int64_t count, std::int64_t length, int step) {
      return first % step != 0 || (count % step != 0 && first + count != length);
    };
    if (parts(rect.x, rect.width, shape.width, group.across) || parts(rect.y, rect.height, shape.height, group.down)) {
      fail("crop: {}x{} at x={}, y={} cuts through the groups of {}x{} pixels of {}", rect.width, rect.height, rect.x,
           rect.y, group.across, group.down, to_string(spec));
    }
  }
  return Spec::image({rect.height, rect.width, shape.channels}, spec.type(), spec.format(), spec.layout());
}

Spec detail::item_of(const Spec& spec, std::int64_t index) {
  const Dims& dims = spec.dims();
  if (spec.kind() != Kind::array || dims.rank() < 2) fail("item: {} is not an array of items", to_string(spec));
  if (index < 0 || index >= dims[0]) fail("item: {} has no item {}", to_string(spec), index);
  if (dims.rank() == 4 && spec.format() != Format::unspecified) {
    return Spec::image({dims[1], dims[2], dims[3]}, spec.type(), spec.format());
  }
  return Spec::array(Dims(std::span(dims.begin() + 1, dims.end())), spec.type(), spec.format());
}

Spec detail::relabelled(const Spec& spec, std::int64_t stride, Format format) {
  if (format == spec.format() && is_encoded(format)) return spec;
  if (is_encoded(spec.format())) fail("{} cannot be read as {}", to_string(spec), to_string(format));
  if (!is_encoded(format)) return Spec::image(spec.shape(), spec.type(), format, spec.layout());
  if ((spec.type() != u8 && spec.type() != plane_type(format)) || spec.planes() != 1) {
    fail<TypeError>("{} is held in rows of {}, not in {}", to_string(format), to_string(plane_type(format)),
                    to_string(spec));
  }
  const PlaneGroup group = group_of(format, 0);
  if (spec.row_bytes() % group.bytes != 0) {
    fail("a row of {} is a multiple of {} bytes, not {}", to_string(format), group.bytes, spec.row_bytes());
  }
  const bool has_chroma_rows = is_420(format);
  if (has_chroma_rows && spec.rows() % 3 != 0) {
    fail("{} takes three rows for each two of the image, so it cannot have {}", to_string(format), spec.rows());
  }
  if (has_chroma_rows && spec.row_bytes() / group.bytes % 2 != 0) {
    fail("the width of {} in one block must be a multiple of 2, not {}; give each plane of an odd size",
         to_string(format), spec.row_bytes() / group.bytes);
  }
  if (format == Format::i420 && stride != spec.row_bytes()) {
    fail("i420 in one block has no gaps between its rows, but these have {} bytes and a stride of {}; give each plane",
         spec.row_bytes(), stride);
  }
  return Spec::encoded(has_chroma_rows ? spec.rows() / 3 * 2 : spec.rows(),
                       spec.row_bytes() / group.bytes * group.across, format);
}

void detail::check_plane_count(const Spec& spec, std::size_t count) {
  if (count != static_cast<std::size_t>(spec.planes())) {
    fail("{} has {} plane(s), but {} were given", to_string(spec), spec.planes(), count);
  }
}

Image image_in(Block block, const Spec& spec, Memory memory) {
  const View view(block.data(), spec, packed, memory);
  return {view, std::make_shared<Block>(std::move(block))};
}

Image::Image(const Spec& spec) : Image(image_in(host_pool().take(spec.bytes()), spec, Memory::pageable)) {}

}  // namespace pixlane

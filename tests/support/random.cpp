#include "support/random.hpp"

#include <algorithm>
#include <limits>

#include "reference/samples.hpp"

namespace pixlane::test {
namespace {

using reference::Index;

double noise(Type type, Random& random) {
  if (type == Type::boolean) return random.pick({0, 0, 0, 1, 1, 255});
  if (type == f32 || type == f16 || type == f64)
    return static_cast<double>(random.between(-(1 << 22), 1 << 24)) / 54321;
  return static_cast<double>(
      random.between(static_cast<Index>(reference::least(type)), static_cast<Index>(reference::greatest(type))));
}

double extreme(Type type, Random& random) {
  if (type != f32 && type != f16 && type != f64) {
    const double step_inwards = random.one_in(8) ? 1 : 0;
    return random.one_in(3) ? reference::least(type) + step_inwards : reference::greatest(type) - step_inwards;
  }
  // Rare, or they would spread over the whole result of a large kernel.
  using Limits = std::numeric_limits<float>;
  const double sign = random.one_in(2) ? 1 : -1;
  if (random.one_in(40)) return sign * random.pick({Limits::quiet_NaN(), Limits::infinity(), Limits::max()});
  return sign * random.pick({0.0F, 0.0F, Limits::denorm_min(), 3e-40F, Limits::min(), 1e-20F, 0.5F, 1.5F, 2.5F, 255.5F,
                             32767.5F, 65535.5F, 0x1p31F, 0x1p32F});
}

}  // namespace

Image random_image(const Spec& spec, Content content, Random& random) {
  Image image = reference::allocate(spec);
  const Type type = spec.type();
  const Index block = random.between(3, 17);
  const std::uint64_t scene_seed = random.bits();
  const double unit = type == u16 && random.one_in(2) ? 257 : 1;
  const auto scene = [&](Index y, Index x, Index channel) {
    Random of_block(scene_seed + static_cast<std::uint64_t>(((y + x / 5) / block * 8191 + x / block) * 4 + channel));
    Index level = of_block.between(40, 140);
    level += of_block.between(-2, 2) * (x % block);
    level += of_block.between(-2, 2) * (y % block);
    if (of_block.one_in(3)) level += random.between(-6, 6);
    return static_cast<double>(level) * unit;
  };
  const Index channels = image.channels();
  reference::Row row(image.width() * channels);
  for (Index y = 0; y < image.height(); ++y) {
    for (Index i = 0; i < row.length(); ++i) {
      if (content == Content::scene) {
        row[i] = scene(y, i / channels, i % channels);
      } else {
        row[i] = content == Content::noise ? noise(type, random) : extreme(type, random);
      }
    }
    reference::store(image, y, row);
  }
  return image;
}

Image random_image(const Spec& spec, Random& random) {
  return random_image(spec, random.pick({Content::noise, Content::extremes, Content::scene}), random);
}

std::vector<Box> random_boxes(Shape shape, std::int64_t count, Random& random) {
  const auto span = [&](Index length) {
    const Index outside = random.one_in(3) ? 20 : 0;
    const Index start = random.between(-outside, length - 1 + outside);
    const auto size = static_cast<float>(random.between(1, length - start + 2 * outside));
    if (!random.one_in(4)) return std::pair(static_cast<float>(start), size);
    const float shift = random.pick({0.25F, 0.5F, -0.3F});
    return std::pair(static_cast<float>(start) + shift, size + random.pick({1.0F, 1.25F, 1.5F}));
  };
  std::vector<Box> boxes;
  for (Index i = 0; i < count; ++i) {
    const auto [x, width] = span(shape.width);
    const auto [y, height] = span(shape.height);
    boxes.push_back({x, y, width, height});
  }
  return boxes;
}

Image turned_boxes(const std::vector<Box>& boxes, int columns, Type type) {
  Image table = reference::allocate(Spec::table(std::ssize(boxes), columns, type));
  for (std::int64_t i = 0; const Box& box : boxes) {
    const auto [x, y, w, h] = std::array<double, 4>{box[0], box[1], box[2], box[3]};
    reference::Row row{12 / w, 3 / h, -x * 9 / w, -2 / w, 10 / h, -y * 7 / h, 0.004, -0.003, 1};
    if (columns == 5) row = {x + w / 2, y + h / 2, w, h, 45 * (x - y)};
    if (columns == 8) row = {x, y, x + w, y + h / 5, x + 0.9 * w, y + h, x - w / 7, y + 0.8 * h};
    row.resize(static_cast<std::size_t>(columns));
    reference::store(table, i++, row);
  }
  return table;
}

}  // namespace pixlane::test

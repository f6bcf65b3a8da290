// equalize, clahe and bilateral.
#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

Image equalized(const Op& /*op*/, const Images& images) {
  const ConstView& image = images[0];
  const Index channels = image.channels();
  Line<Row> sorted(channels);
  for (Index y = 0; y < image.height(); ++y) {
    for (Index i = 0; const double sample : load(image, y)) sorted[i++ % channels].push_back(sample);
  }
  for (Row& each : sorted) std::ranges::sort(each);
  Image result = allocate_like(image, image.type());
  fill(result, [&](Index y) {
    Row row = load(image, y);
    for (Index i = 0; i < row.length(); ++i) {
      const Row& all = sorted[i % channels];
      const auto above_first = std::ranges::upper_bound(all, all.front());
      if (above_first == all.end()) continue;
      const float scale = static_cast<float>(greatest(image.type())) / static_cast<float>(all.end() - above_first);
      row[i] = static_cast<float>(std::ranges::upper_bound(all, row[i]) - above_first) * scale;
    }
    return row;
  });
  return result;
}

Line<float> clipped_table(const ConstView& image, const Rect& tile, double clip) {
  const auto levels = static_cast<Index>(greatest(image.type())) + 1;
  const Index area = tile.width * tile.height;
  Line<Index> counts(levels);
  for (Index y = tile.y; y < tile.y + tile.height; ++y) {
    for (const double sample : Padded{image, "mirror"}.row(y, tile.x, tile.width)) ++counts[static_cast<Index>(sample)];
  }
  const Index limit =
      clip > 0 ? std::max<Index>(static_cast<Index>(clip * static_cast<double>(area) / static_cast<double>(levels)), 1)
               : area;
  for (Index& count : counts) count = std::min(count, limit);
  const Index cut = area - std::reduce(counts.begin(), counts.end());
  for (Index k = 0; k < cut % levels; ++k) ++counts[k * (levels / (cut % levels))];
  Line<float> table(levels);
  for (Index level = 0, sum = 0; level < levels; ++level) {
    sum += counts[level] + cut / levels;
    table[level] = std::rint(static_cast<float>(sum) * (static_cast<float>(levels - 1) / static_cast<float>(area)));
  }
  return table;
}

Image clahe_of(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const auto& tiles = std::get<std::vector<double>>(op.argument("tiles"));
  const auto across = static_cast<Index>(tiles.front());
  const auto down = static_cast<Index>(tiles.back());
  const bool divides = image.width() % across == 0 && image.height() % down == 0;
  const Index width = image.width() / across + (divides ? 0 : 1);
  const Index height = image.height() / down + (divides ? 0 : 1);
  Line<Line<float>> tables;
  for (Index i = 0; i < across * down; ++i)
    tables.push_back(clipped_table(image, {i % across * width, i / across * height, width, height}, op.number("clip")));
  const auto blended = [](Index position, Index side, Index count, const auto& entry) {
    const float at = static_cast<float>(position) * (1 / static_cast<float>(side)) - 0.5F;
    const auto first = static_cast<Index>(std::floor(at));
    const float rest = at - std::floor(at);
    return entry(std::clamp<Index>(first, 0, count - 1)) * (1 - rest) + entry(std::min(first + 1, count - 1)) * rest;
  };
  Image result = allocate_like(image, image.type());
  fill(result, [&](Index y) {
    Row row = load(image, y);
    for (Index x = 0; x < row.length(); ++x) {
      row[x] = blended(y, height, down, [&](Index i) {
        return blended(x, width, across, [&](Index j) { return tables[i * across + j][static_cast<Index>(row[x])]; });
      });
    }
    return row;
  });
  return result;
}

float two_to_the(float power) {
  const float t = power > -120 ? power : -120;
  float sum = 0.00958285F;
  for (const float next : {0.05590642F, 0.24024099F, 0.69312418F, 1.0F}) sum = std::fma(sum, t - std::rint(t), next);
  return std::ldexp(sum, static_cast<int>(std::rint(t)));
}

template <Image (*Definition)(const Op&, const Images&)>
Image as_unsigned(const Op& op, const Images& images) {
  if (images[0].type() != i16) return Definition(op, images);
  return plus(Definition(op, {plus(images[0], 32768, u16)}), -32768, i16);
}

Image bilateral_of(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const Index channels = image.channels();
  const Index radius =
      op.has("size") ? op.integer("size") / 2 : std::max<Index>(std::lrint(1.5 * op.number("sigma_space")), 1);
  const auto power = [&](std::string_view name) {
    return static_cast<float>(-0.5 * std::numbers::log2e / (op.number(name) * op.number(name)));
  };
  const float color = power("sigma_color");
  const float space = power("sigma_space");
  const Padded padded{image, op.word("border"), to_sample(op.number("value"), image.type())};
  Image result = allocate_like(image, image.type());
  fill(result, [&](Index y) {
    Line<Row> rows;
    for (Index dy = -radius; dy <= radius; ++dy)
      rows.push_back(padded.row(y + dy, -radius, image.width() + 2 * radius));
    Row row;
    for (Index x = 0; x < image.width(); ++x) {
      const auto at = [&](Index dy, Index dx, Index c) {
        return static_cast<float>(rows[radius + dy][(x + radius + dx) * channels + c]);
      };
      Line<float> sums(channels);
      for (Index c = 0; c < channels; ++c) sums[c] = at(0, 0, c);
      float total = 1;
      for (Index dy = -radius; dy <= radius; ++dy) {
        for (Index dx = -radius; dx <= radius; ++dx) {
          const Index square = dx * dx + dy * dy;
          if (square == 0 || square > radius * radius) continue;
          float distance = 0;
          for (Index c = 0; c < channels; ++c) distance += std::abs(at(dy, dx, c) - at(0, 0, c));
          const float weight = two_to_the(std::fma(distance * distance, color, static_cast<float>(square) * space));
          for (Index c = 0; c < channels; ++c) sums[c] = std::fma(weight, at(dy, dx, c), sums[c]);
          total += weight;
        }
      }
      for (const float sum : sums) row.push_back(sum / total);
    }
    return row;
  });
  return result;
}

}  // namespace

void add_contrast(Catalogue& all) {
  all.definitions.insert(
      {{"equalize", as_unsigned<equalized>}, {"clahe", as_unsigned<clahe_of>}, {"bilateral", bilateral_of}});
  all.add({
      {"equalize()"},
      {.text = "clahe()", .types = {u8}, .formats = {Format::gray}},
      {.text = "clahe(2, [3, 2])", .formats = {Format::gray}},
      {.text = "clahe(0, 1)", .types = {u8}, .formats = {Format::gray}},
      {"bilateral(30, 1.2)"},
      {.text = "bilateral(75, 75, size=9)", .types = {u8}, .formats = {Format::rgb}},
  });
  all.add_variants({{"gray | equalize | clahe(3) | median(9)"}, {"bilateral(2000, 2)", u16}});
}

}  // namespace pixlane::reference

#include "ops/contrast.hpp"

#include <pixlane/operators/color.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/measurements.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/tone.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

constexpr int max_tiles = 64;

Expansion::Value expand_equalize(const NodeData& /*node*/, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const graph::Element image = steps.element(in[0]);
  auto table = std::make_shared<EqualizingTable>();
  table->output = {Kind::array, image.type, Format::unspecified, image.channels};
  auto lookup = std::make_shared<ToneTable>();
  lookup->output = image;
  lookup->tables = lookup->entry_step = image.channels;
  lookup->table_step = 1;
  lookup->entries = static_cast<int>(highest(image.type)) + 1;
  lookup->work = image.pixel_bytes() == 1 ? 12 : 32;
  lookup->set_small(1, 2);
  return steps.add(lookup, {in[0], steps.add(table, {level_counts(steps, in[0])})});
}

const std::vector<double>& tiles_of(const NodeData& node) {
  return std::get<std::vector<double>>(node.argument("tiles"));
}

void check_clahe(const NodeData& node) {
  for (const double count : tiles_of(node)) {
    if (!is_whole(count) || count < 1 || count > max_tiles)
      fail("clahe: tiles counts them along a side, from 1 to {}, and cannot be {}", max_tiles, count);
  }
}

Expansion::Value expand_clahe(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const graph::Element image = steps.element(in[0]);
  if (image.channels != 1)
    fail<TypeError>("clahe takes one channel, not {}: add gray before it, or give it channel(lab, 0)",
                    to_string(image.format));
  const TileGrid grid{
      {static_cast<std::int64_t>(tiles_of(node).back()), static_cast<std::int64_t>(tiles_of(node).front())}};
  auto tables = std::make_shared<TileTables>();
  tables->output = {Kind::array, image.type, Format::unspecified};
  tables->grid = grid;
  tables->levels = static_cast<int>(highest(image.type)) + 1;
  // A tile has about a hundred pixels for each level of `u8`.
  tables->work = image.type == u8 ? 5000 : 200;
  std::vector inputs{in[0]};
  if (varies(node)) {
    inputs.push_back(add_from_arguments(
        node, steps, in, graph::single_of(f64, 1), {1, 1},
        [&](auto& builder, const auto& given) { return numbers_of(node, given, "clip").at(builder, 0); }));
    tables->set_small(1, 2);
  } else {
    tables->clip = node.number("clip");
  }
  auto blend = std::make_shared<TileBlend>();
  blend->output = image;
  blend->grid = grid;
  blend->work = image.type == u8 ? 100 : 300;
  blend->set_small(1, 2);
  return steps.add(blend, {in[0], steps.add(tables, inputs)});
}

constexpr std::string_view clahe_details =
    R"(Contrast-limited adaptive histogram equalization, with the bytes of OpenCV's `CLAHE` and its defaults; 2 to 4 is the usual
clip. Each tile's histogram is clipped at `clip` times its mean, and each pixel blends the tables of the four nearest tiles.
For colour, apply it to `channel(lab, 0)`. It needs its input whole in memory, and `u16` takes 128 KiB for each tile.)";

}  // namespace

std::string TileTables::refuse_size(Size input) const {
  if (input.pixels() == 0) return "the image is empty";
  const bool fits = grid.tile(input).pixels() < std::int64_t{1} << 31 && std::max(input.height, input.width) <= 1 << 24;
  return fits ? "" : "a side may have at most 2^24 pixels, and a tile fewer than 2^31";
}

Family contrast_family() {
  return {{.info = {.name = "equalize",
                    .summary = "Histogram equalization.",
                    .details = "Each channel by itself, with the bytes of OpenCV's `equalizeHist`. `u16` is spread "
                               "from 0 to 65535 in the same way. A flat image stays as it is.",
                    .example = "gray | equalize",
                    .types = {u8, u16, i16}},
           .expand = expand_equalize,
           .offsets_signed = true},
          {.info = {.name = "clahe",
                    .summary = "Equalizes the histogram tile by tile, with a limit on the contrast.",
                    .details = clahe_details,
                    .example = "gray | clahe(2, [8, 8])",
                    .types = {u8, u16, i16},
                    .parameters = {{.name = "clip",
                                    .help = "The limit on a histogram's bins, as a multiple of their mean; 0 for none.",
                                    .default_value = 40.0,
                                    .min = 0,
                                    .max = 65536,
                                    .may_vary = true},
                                   {.name = "tiles",
                                    .kind = ParameterKind::list,
                                    .help = "How many there are across and down, or one count for both.",
                                    .default_value = std::vector{8.0},
                                    .min = 1,
                                    .max = 2}}},
           .check = check_clahe,
           .expand = expand_clahe,
           .offsets_signed = true}};
}

}  // namespace ops

Node equalize(const Node& image) { return apply("equalize", {image}); }

Node clahe(const Node& image, const ClaheOptions& options) {
  return apply("clahe", {image},
               {{"clip", options.clip}, {"tiles", std::vector<double>(options.tiles.begin(), options.tiles.end())}});
}

}  // namespace pixlane

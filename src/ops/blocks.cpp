#include "ops/blocks.hpp"

#include <pixlane/operators/measure.hpp>

#include "core/fail.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

/// Bounds a block's values, and so what a chain of these can make.
constexpr int max_bins = 360;

std::shared_ptr<graph::Stage> resolve_blocks(const graph::NodeData& node, const graph::Operands& in) {
  if (in[0].kind != Kind::array || in[0].axes != graph::Axes::all || in[0].channels > max_bins) {
    fail<TypeError>("normalize_blocks takes cells of up to {} bins: add orientation_histogram before it", max_bins);
  }
  auto stage = std::make_shared<NormalizeBlocks>();
  stage->size = node.integer("size");
  stage->stride = node.integer("stride");
  stage->clip = static_cast<float>(node.number("clip"));
  stage->output = {Kind::array, f32, Format::unspecified, stage->size * stage->size * in[0].channels};
  stage->work = 100;
  return stage;
}

constexpr std::string_view blocks_details =
    R"(Takes the cells of `orientation_histogram`, and gives an `f32` array of block rows x block columns x (size * size * bins):
the HOG descriptor. A block has its cells' bins row by row, and blocks that do not fit are dropped.

This is L2-Hys, as in scikit-image's `hog`. A block is multiplied by `1 / sqrt(sum of squares + 1e-10)`, values above `clip`
become `clip`, and it is scaled in that way again. Value `i` goes into sum `i % 4` by a fused multiply-add, and the four
add as `(s0 + s1) + (s2 + s3)`.)";

}  // namespace

Family blocks_family() {
  return {{.info = {.name = "normalize_blocks",
                    .summary = "Groups histogram cells into overlapping blocks of unit length.",
                    .details = blocks_details,
                    .example = "gray | orientation_histogram | normalize_blocks(size=2)",
                    .inputs = {"cells"},
                    .types = {f32},
                    .parameters = {whole_parameter("size", "A block's width and height in cells.", 1, 16, 2),
                                   whole_parameter("stride", "The cells from one block to the next.", 1, 16, 1),
                                   {.name = "clip",
                                    .help = "The greatest value after the first scaling; 1 gives plain L2.",
                                    .default_value = 0.2,
                                    .min = 0,
                                    .max = 1}}},
           .takes_arrays = true,
           .resolve = resolve_blocks}};
}

}  // namespace ops

Node normalize_blocks(const Node& cells, const NormalizeBlocksOptions& options) {
  return apply("normalize_blocks", {cells},
               {ops::number_argument("size", options.size),
                ops::number_argument("stride", options.stride),
                {"clip", options.clip}});
}

}  // namespace pixlane

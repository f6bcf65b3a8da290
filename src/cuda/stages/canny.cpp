// The launches of kernels/canny.cuh and kernels/edge_map.cuh.
#include "ops/canny.hpp"

#include <limits>

#include "core/fail.hpp"
#include "cuda/stages/measuring.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

std::int64_t work_bytes(Size size) {
  if (words_of(size) * kernels::nodes_per_word >= std::numeric_limits<kernels::u32>::max()) {
    fail<DeviceError>("canny: a {}x{} image is too large for the GPU; use the CPU", size.width, size.height);
  }
  return edge_map_bytes(size);
}

void canny(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Canny>();
  const ValueId input = build[id].inputs[0];
  const Recipe map = per_launch([=](const Unit& unit) { return edge_map_at(unit.work_of(id).data, unit, id); });

  const Tiler tiler = build.tiles(kernels::edge_tile_width, kernels::edge_tile_height);
  const Recipe in = build.padded(build.source(input), input, stage.halo);
  const Recipe given = stage.is_small(1) ? build.small(build[id].inputs[1]) : fixed(kernels::Address{});
  const bool in_doubles = build[input].element.type == u16;
  const Recipe thin = compose(fmt::format("ThinEdges<{}, {}, {}, {}>", in_doubles ? "f64" : "f32",
                                          stage.norm == Norm::l2, stage.is_small(1), in.type),
                              {per_launch(tiler), map, fixed(std::array{stage.low, stage.high}), given, in});
  // Linking waits on shared memory, which other blocks must be there to hide.
  const int blocks_at_once = in_doubles ? 0 : 4;
  constexpr int words = kernels::edge_tile_width / 32 * kernels::edge_tile_height;
  build.task().launches.push_back(build.launch("thin_edges", words, thin, tiler, blocks_at_once));

  const Tiler all_tiles = on_all_rows(tiler, id);
  Launch link = build.launch("link_tiles", kernels::edge_tile_width + kernels::edge_tile_height,
                             compose("LinkTiles", {per_launch(all_tiles), map}), all_tiles);
  build.note_slow_loads();
  build.finish_whole_image({id, kernels::edge_tile_height, work_bytes, {std::move(link)}},
                           build.store("write_edges", compose("LinkedEdges", {map})));
}

}  // namespace

void add_canny(FamilyTable& table) { table.add<ops::Canny>({.task = canny}); }

}  // namespace pixlane::gpu

// The launches and the source of kernels/contrast.cuh.
#include "ops/contrast.hpp"

#include <fmt/format.h>

#include "cuda/stages/measuring.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

kernels::Extent extent_of(Size size) { return {static_cast<int>(size.height), static_cast<int>(size.width)}; }

void equalizing_table(TaskBuilder& build, ValueId id) {
  const graph::Element& element = build[id].element;
  const int threads = element.type == u8 ? 256 : 1024;
  const Recipe counts = build.small(build[id].inputs[0]);
  const std::string type =
      fmt::format("EqualizingTable<{}, {}, {}, {}>", threads, element.channels, to_string(element.type), counts.type);
  build.task().launches.push_back(
      build.launch("equalizing_table", threads, compose(type, {address_of(id), counts}), block_for_each_row(id)));
}

void tile_tables(TaskBuilder& build, ValueId id) {
  constexpr int threads = 1024;
  const auto& stage = *build[id].stage->as<ops::TileTables>();
  const ValueId input = build[id].inputs[0];
  const bool is_wide = stage.output.type != u8;
  if (is_wide) build.task().work_sample_bytes = 4;
  const Tiler tiler = block_for_each_row(id);
  const Recipe source = build.fed_source(id);
  const Recipe kernel = compose(
      fmt::format("TileTables<{}, {}>", threads, source.type),
      {per_launch(tiler), address_of(id),
       per_launch([=](const Unit& unit) { return is_wide ? unit.work_of(id) : kernels::Address{}; }),
       per_launch([=](const Unit& unit) { return unit.extent(input); }), fixed(extent_of(stage.grid.counts)),
       per_launch([=, grid = stage.grid](const Unit& unit) { return extent_of(grid.tile(unit.size(input))); }),
       fixed(stage.clip), stage.is_small(1) ? build.small(build[id].inputs[1]) : fixed(kernels::Address{}), source});
  build.task().launches.push_back(build.launch("tile_tables", threads, kernel, tiler));
}

Recipe tile_blend(TaskBuilder& build, ValueId id) {
  const ops::TileGrid grid = build[id].stage->as<ops::TileBlend>()->grid;
  const auto reciprocals = [=](const Unit& unit) {
    const Size tile = grid.tile(unit.call->place(id, unit.frame).whole);
    return std::array{1 / static_cast<float>(tile.height), 1 / static_cast<float>(tile.width)};
  };
  build.note_slow_loads();
  const Recipe tables = build.small(build[id].inputs[1]);
  const Recipe source = build.source(build[id].inputs[0]);
  return compose(fmt::format("TileBlend<{}, {}>", tables.type, source.type),
                 {place_of(id), fixed(extent_of(grid.counts)), per_launch(reciprocals), tables, source});
}

}  // namespace

void add_contrast(FamilyTable& table) {
  table.add<ops::EqualizingTable>({.task = equalizing_table});
  table.add<ops::TileTables>({.task = tile_tables});
  table.add<ops::TileBlend>({.source = tile_blend});
}

}  // namespace pixlane::gpu

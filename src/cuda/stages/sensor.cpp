// The kernel of kernels/demosaic.cuh, and the sources of kernels/tone.cuh.
#include "ops/sensor.hpp"

#include <fmt/format.h>

#include <array>

#include "cuda/stages/tiling.hpp"
#include "cuda/task_builder.hpp"
#include "ops/tone.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

void demosaic(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Demosaic>();
  // More warps load fewer rows twice, and take more shared memory.
  constexpr int warps = 8;
  const int pixels = stage.output.type == f32 ? 4 : 8;
  const int width = 32 * pixels;
  // Tiles of an output that is not aligned overlap, by whole packs of input pixels.
  const Tiler tiler =
      with_width([=, probe = build.result_tiles(width, 1), apart = build.tiles(3 * width, 2 * warps),
                  overlapping = build.tiles(3 * (width - 16), 2 * warps)](
                     const Unit& unit) { return probe(unit).step == width ? apart(unit) : overlapping(unit); },
                 width);
  const ValueId input = build[id].inputs[0];
  const Recipe in = build.padded(build.source(input), input, stage.halo);
  const Recipe out = build.output(build.shared_result(), tiler);
  const Recipe kernel =
      compose(fmt::format("Demosaic<{}, {}, {}, {}, {}>", warps, pixels, stage.malvar, in.type, out.type),
              {fixed(std::array{stage.red_x, stage.red_y}), in, out});
  constexpr int blocks_at_once = 4;
  build.task().launches.push_back(build.launch("demosaic", 32 * warps, kernel, tiler, blocks_at_once));
}

Recipe mapped(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::ToneTable>();
  if (stage.bytes.empty()) {
    const kernels::TableShape shape{static_cast<unsigned>(stage.entries - 1), static_cast<unsigned>(stage.entry_step),
                                    static_cast<unsigned>(stage.table_step)};
    const Recipe table = build.small(build[id].inputs[1]);
    const Recipe source = build.source(build[id].inputs[0]);
    return compose(fmt::format("MappedByGiven<{}, {}, {}>", stage.tables, table.type, source.type),
                   {fixed(shape), table, source});
  }
  const Recipe tables =
      per_launch([offset = build.table(stage.bytes)](const Unit& unit) { return unit.tables + offset; });
  const Recipe source = build.source(build[id].inputs[0]);
  return compose(fmt::format("Mapped<{}, {}, {}>", to_string(stage.output.type), stage.tables, source.type),
                 {tables, fixed(std::int64_t{stage.entries}), source});
}

}  // namespace

void add_sensor(FamilyTable& table) {
  table.add<ops::Demosaic>({.task = demosaic, .samplewise = true});
  table.add<ops::ToneTable>({.source = mapped, .samplewise = true, .joins_chains = true});
}

}  // namespace pixlane::gpu

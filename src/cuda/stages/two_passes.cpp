#include "cuda/stages/two_passes.hpp"

#include <fmt/format.h>

#include "cuda/stages/tiling.hpp"

namespace pixlane::gpu {

void add_two_passes(TaskBuilder& build, plan::ValueId id, const TwoPasses& passes) {
  const plan::ValueId input = build[id].inputs[0];
  const graph::Element& element = build[input].element;
  const graph::Halo& halo = build[id].stage->halo;
  const auto border = static_cast<kernels::Border>(halo.border);
  // A longer run loads and moves fewer samples for each result, and takes more registers.
  const int run = passes.sum_bytes == 4 ? 16 : 8;
  const auto work_at = [=, channels = element.channels, bytes = passes.stored_bytes](const Unit& unit) {
    const std::int64_t stride = 32 * unit.size(id).width * channels * bytes;
    return kernels::Address{unit.work_of(id).data, stride, stride * ceil_div(unit.rows_of(id).count(), 32)};
  };
  Task& task = build.task();
  task.work_sample_bytes = passes.stored_bytes;
  task.work_bytes = [=](const Unit& unit) { return work_at(unit).instance_stride * unit.instances; };

  constexpr int blocks_at_once = 4;
  const int most_warps = passes.warps;
  const Tiler down = build.tiles(32, most_warps * run);
  const Recipe padding = per_launch([=, value = halo.value](const Unit& unit) {
    return kernels::Padding{unit.extent(input), value, border};
  });
  const Recipe columns =
      compose(fmt::format("ColumnPass<{}, {}, {}, {}>", most_warps, run, to_string(element.type), passes.down.type),
              {per_launch(down), passes.down, padding, present_rows(input),
               build.in_memory(input, to_string(element.type)), per_launch(work_at)});
  task.launches.push_back(build.launch("column_pass", 32 * most_warps, columns, down, blocks_at_once));

  const int warps = most_warps / element.channels * element.channels;
  // A wider tile finds more of its halo in the cache, and takes more shared memory.
  const int rounds = element.channels == 1 ? 1 : 2;
  const Tiler across = with_width(build.tiles(warps * run * rounds, 32), most_warps * run * rounds);
  const Recipe ends = per_launch([=, constant = passes.constant](const Unit& unit) {
    return kernels::SumPadding{constant, unit.extent(id).width, border};
  });
  const Recipe out = build.output(build.shared_result(), across);
  const Recipe rows = compose(fmt::format("RowPass<{}, {}, {}, {}, {}, {}, {}>", warps, run, rounds, element.channels,
                                          passes.across.type, passes.finish.type, out.type),
                              {passes.across, ends, per_launch(work_at), passes.finish, out});
  // Sums of 64 bits need more registers.
  const int blocks = blocks_at_once * most_warps / warps - (passes.stored_bytes == 8 ? 1 : 0);
  task.launches.push_back(build.launch("row_pass", 32 * warps, rows, across, blocks));
}

}  // namespace pixlane::gpu

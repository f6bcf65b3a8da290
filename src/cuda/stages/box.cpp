#include "cuda/stages/box.hpp"

#include <fmt/format.h>

#include "cuda/stages/finish.hpp"
#include "cuda/stages/tiling.hpp"
#include "cuda/stages/two_passes.hpp"

namespace pixlane::gpu {
namespace {

Recipe mean_of(const ops::IntegerFilter& box) {
  if (const Finish finish = integer_finish(quotient_of(box), box.output.type); !finish.divides) return finish.recipe;
  struct Mean {
    std::uint32_t area;
    float reciprocal;
  };
  return fixed(Mean{static_cast<std::uint32_t>(box.divisor), 1 / static_cast<float>(box.divisor)},
               fmt::format("Mean<{}>", to_string(box.output.type)));
}

}  // namespace

bool add_running_box(TaskBuilder& build, plan::ValueId id, bool suits_tensor_cores) {
  const auto& box = *build[id].stage->as<ops::IntegerFilter>();
  const graph::Halo& halo = box.halo;
  const int before = (halo.left + 1) * box.output.channels;
  const int after = halo.right * box.output.channels;
  // A narrower box is as quick in the other kernels, and a wider one would leave under a third of a row for the tile.
  const int narrowest = suits_tensor_cores ? 75 : 24;
  constexpr int widest = 384;
  if (before < narrowest || before > widest || box.greatest >> 32 != 0 || build.general_only()) return false;

  constexpr int threads = 32 * kernels::running_box_rows;
  const auto lead = static_cast<int>(round_up(before, 16));
  const auto tiles = [&](int batches) {
    return with_width(build.result_tiles(4 * threads - 2 * lead, batches * kernels::running_box_rows), 2048);
  };
  // A higher tile spends less on its first window, and leaves fewer blocks to fill the card.
  const Tiler tiler = [high = tiles(4), low = tiles(2)](const Unit& unit) {
    constexpr std::int64_t enough_blocks = 230;
    const kernels::Tiling tiling = high(unit);
    const std::int64_t down = ceil_div(tiling.end_row - tiling.first_row, tiling.tile_height);
    return down * tiling.tiles_across * unit.instances >= enough_blocks ? tiling : low(unit);
  };
  const plan::ValueId input = build[id].inputs[0];
  const Recipe in = build.padded(build.in_memory(input, to_string(box.output.type)), input, halo);
  const Recipe out = build.output(build.shared_result(), tiler);
  const Recipe mean = mean_of(box);
  const Recipe kernel =
      compose(fmt::format("RunningBox<{}, {}, {}, {}, {}>", after % 4, -before & 3, mean.type, in.type, out.type),
              {fixed(kernels::BoxReach{halo.top, halo.height(), before, after, lead}), mean, in, out});
  build.task().launches.push_back(build.launch("box", threads, kernel, tiler, 3));
  return true;
}

void add_box_in_two_passes(TaskBuilder& build, plan::ValueId id) {
  const auto& box = *build[id].stage->as<ops::IntegerFilter>();
  const graph::Halo& halo = box.halo;
  const int bytes = box.greatest >> 32 != 0 ? 8 : 4;
  const std::string fold = fmt::format("SummedLine<u{}>", 8 * bytes);
  add_two_passes(build, id,
                 {fixed(kernels::Taps{nullptr, halo.top, halo.height()}, fold),
                  fixed(kernels::Taps{nullptr, halo.left, halo.width()}, fold), bytes, bytes,
                  static_cast<std::uint64_t>(halo.value) * static_cast<std::uint64_t>(halo.height()), mean_of(box)});
}

}  // namespace pixlane::gpu

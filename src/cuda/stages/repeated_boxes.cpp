#include "cuda/stages/repeated_boxes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "cuda/stages/tiling.hpp"
#include "ops/box.hpp"
#include "plan/passes.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// The box's width along one axis; 0 if the stage is anything else. The planner stores the input of a higher one.
int box_width(const plan::Value& value, bool is_across, Border border) {
  const auto* filter = value.stage ? value.stage->as<ops::IntegerFilter>() : nullptr;
  if (filter == nullptr || !ops::is_box(*filter) || value.element.type != u8 || filter->halo.border != border) return 0;
  const graph::Halo& halo = filter->halo;
  const int width = is_across ? halo.width() : halo.height();
  const bool is_centred_line = halo.width() * halo.height() == width && 2 * (halo.top + halo.left) + 1 == width;
  return is_centred_line && width <= plan::max_fused_halo ? width : 0;
}

Recipe box_walk(TaskBuilder& build, std::span<const int> widths, Border border, int run) {
  const auto steps = static_cast<int>(ceil_div(std::ranges::max(widths) + 15, 32));
  kernels::ThreeBoxes boxes{
      .matrices = nullptr, .reciprocals = {}, .reach = 0, .border = static_cast<kernels::Border>(border)};
  std::vector<std::uint8_t> matrices;
  for (std::size_t box = 0; const int width : widths) {
    boxes.reciprocals[box++] = 1 / static_cast<float>(width);
    boxes.reach += width / 2;
    // A lane's words are `b0` and `b1` of two calls of multiply_add_bytes.
    for (int i = 0; i < steps * 32 * 16; ++i) {
      const int lane = i / 16 % 32;
      const int input = i / 512 * 32 + i / 4 % 2 * 16 + i % 4 * 4 + lane % 4;
      const int output = i / 8 % 2 * 8 + lane / 4 % 2 * 4 + lane / 8;
      matrices.push_back(input >= output && input < output + width ? 1 : 0);
    }
  }
  return per_launch(
      [=, offset = build.table(std::as_bytes(std::span(matrices)))](const Unit& unit) {
        kernels::ThreeBoxes own = boxes;
        own.matrices = unit.tables + offset;
        return own;
      },
      fmt::format("BoxWalk<{}, {}>", steps, run));
}

}  // namespace

bool add_repeated_boxes(TaskBuilder& build, ValueId id) {
  const Border border = build[id].stage->halo.border;
  if (build.level() < 80 || (border != Border::mirror && border != Border::reflect)) return false;
  std::array<int, 6> widths{};
  std::vector<ValueId> earlier;
  ValueId input = id;
  for (std::size_t k = widths.size(); k-- > 0; input = build[input].inputs[0]) {
    widths[k] = box_width(build[input], k >= 3, border);
    if (widths[k] == 0 || (input != id && !build.private_to_one(input))) return false;
    if (input != id) earlier.push_back(input);
  }
  if (build.general_only()) return false;
  for (const ValueId box : earlier) build.note_member(box);

  // A longer walk spends less on its start, and leaves fewer warps to fill the card.
  constexpr int run = 256;
  constexpr int run_down = 384;
  constexpr int warps = 4;
  const int channels = build[id].element.channels;
  const auto work_at = [=](const Unit& unit) {
    const std::int64_t stride = 32 * round_up(unit.size(id).width * channels, 32 * warps);
    return kernels::Address{unit.work_of(id).data, stride, stride * ceil_div(unit.rows_of(id).count(), 32)};
  };
  Task& task = build.task();
  task.work_sample_bytes = 1;
  task.work_bytes = [=](const Unit& unit) { return work_at(unit).instance_stride * unit.instances; };

  const Tiler down = build.tiles(32 * warps, run_down);
  const Recipe columns = box_walk(build, std::span(widths).first(3), border, run_down);
  const Recipe first =
      compose(fmt::format("BoxesDown<{}, {}>", warps, columns.type),
              {per_launch(down), columns, per_launch([=](const Unit& unit) { return unit.extent(id); }),
               present_rows(input), build.in_memory(input, "u8"), per_launch(work_at)});
  task.launches.push_back(build.launch("boxes_down", 32 * warps, first, down));

  const Tiler across = with_width(build.result_tiles(run * channels, 32),
                                  static_cast<int>(std::bit_ceil(static_cast<unsigned>(run * channels))));
  const Recipe rows = box_walk(build, std::span(widths).last(3), border, run);
  const Recipe out = build.output(build.shared_result(), across);
  const Recipe second = compose(fmt::format("BoxesAcross<{}, {}, {}, {}>", run, channels, rows.type, out.type),
                                {rows, per_launch(work_at), out});
  task.launches.push_back(build.launch("boxes_across", 32 * channels, second, across));
  return true;
}

}  // namespace pixlane::gpu

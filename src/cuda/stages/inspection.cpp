// The launches of kernels/match_template.cuh, peak.cuh, project.cuh, distance.cuh and drawing.cuh.
#include <cstring>

#include "core/samples.hpp"
#include "cuda/stages/work_images.hpp"
#include "ops/drawing.hpp"
#include "ops/masks.hpp"
#include "ops/matching.hpp"
#include "ops/project.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// For the kernels that give a row to a warp, or some columns to a thread. Fewer threads make more blocks to fill the
/// card.
constexpr int inspecting_warps = 4;
constexpr int inspecting_threads = 32 * inspecting_warps;

/// A block for each `rows` of the stage's, which are as long as its input's in pixels.
Tiler over_rows(const TaskBuilder& build, ValueId id, int rows) {
  return blocks_over([=](const Unit& unit) { return unit.rows_of(id); }, rows,
                     [input = build[id].inputs[0]](const Unit& unit) { return unit.size(input).width; });
}

void match_template(TaskBuilder& build, ValueId id) {
  const ValueId image = build[id].inputs[0];
  const ValueId pattern = build[id].inputs[1];
  const Type type = build[image].element.type;
  const WorkLayout layout{size_of(type)};
  const Recipe image_copy = layout.image(build, id, image);
  const Recipe pattern_copy = layout.image(build, id, pattern, [=](Size size) { return layout.bytes(size); });
  copy_to_work(build, build.source(image), image_copy, build.tiles(kernels::span_tile_width, copying_warps));
  copy_to_work(build, build.small(pattern), pattern_copy,
               build.tiles_of(pattern, kernels::span_tile_width, copying_warps));

  const Tiler tiler = build.tiles_of(id, kernels::match_tile_width, kernels::match_tile_height);
  const Recipe kernel = compose(fmt::format("MatchTemplate<{}, {}>", to_string(type), type == u8 ? "i32" : "i64"),
                                {per_launch(tiler), address_of(id), image_copy, pattern_copy});
  // The template is no larger than the image.
  build.finish_whole_image({id, 1, [=](Size size) { return 2 * layout.bytes(size); }, {}},
                           build.launch("match_template", 256, kernel, tiler, type == u8 ? 2 : 1));
}

void peak(TaskBuilder& build, ValueId id) {
  const ValueId input = build[id].inputs[0];
  const WorkLayout layout{.pixel_bytes = sizeof(kernels::RowPeak), .is_column = true};
  const Recipe peaks = layout.image(build, id, input);
  const Recipe source = build.source(input);
  const Tiler tiler = over_rows(build, id, inspecting_warps);
  const Recipe find = compose(fmt::format("FindRowPeaks<{}>", source.type), {per_launch(tiler), peaks, source});
  build.task().launches.push_back(build.launch("find_row_peaks", inspecting_threads, find, tiler));
  build.finish_whole_image(
      {id, 1, [=](Size size) { return layout.bytes(size); }, {}},
      build.launch("write_peak", 32, compose("WritePeak", {address_of(id), peaks}), over_rows(build, id, 1)));
}

std::string projection_rule(const TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Projection>();
  const Type input = build[build[id].inputs[0]].element.type;
  if (!stage.adds()) return fmt::format("Choosing<{}, {}>", to_string(input), stage.method == ProjectMethod::max);
  return fmt::format("Adding<{}, {}, {}>", is_integer(input) ? "i32" : "f64", to_string(stage.output.type),
                     stage.method == ProjectMethod::mean);
}

void project_rows(TaskBuilder& build, ValueId id) {
  const graph::Element& input = build[build[id].inputs[0]].element;
  const Recipe source = build.source(build[id].inputs[0]);
  const int pixels = build.is_scalar() || input.type == f32 ? 1 : 16 / size_of(input.type);
  const Tiler tiler = over_rows(build, id, inspecting_warps);
  const Recipe kernel = compose(
      fmt::format("ProjectRows<{}, {}, {}, {}>", pixels, input.channels, projection_rule(build, id), source.type),
      {per_launch(tiler), address_of(id), source});
  build.task().launches.push_back(build.launch("project_rows", inspecting_threads, kernel, tiler));
}

/// Adds a launch in which a thread takes a few samples of each of 32 rows. `arguments` follow that count in its type.
void down_groups(TaskBuilder& build, ValueId id, std::string_view name, std::string_view type,
                 std::string_view arguments, const Recipe& work) {
  const Recipe source = build.source(build[id].inputs[0]);
  const int samples = build.is_scalar() ? 1 : 4;
  const Tiler tiler = build.tiles(inspecting_threads * samples, 32);
  const Recipe kernel =
      compose(fmt::format("{}<{}, {}{}>", type, samples, arguments, source.type), {per_launch(tiler), work, source});
  build.task().launches.push_back(build.launch(name, inspecting_threads, kernel, tiler));
}

void project_columns(TaskBuilder& build, ValueId id) {
  const ValueId input = build[id].inputs[0];
  const bool adds_floats = build[id].stage->as<ops::Projection>()->adds() && build[input].element.type == f32;
  const WorkLayout layout{std::int64_t{adds_floats ? 8 : 4} * build[input].element.channels, ops::Projection::group};
  const Recipe parts = layout.image(build, id, input);
  const std::string rule = projection_rule(build, id);
  down_groups(build, id, "project_groups", "ProjectGroups", rule + ", ", parts);
  build.note_scalar();
  build.finish_whole_image({id, layout.rows_each, [=](Size size) { return layout.bytes(size); }, {}},
                           build.store("project_columns", compose(fmt::format("ProjectedColumns<{}>", rule), {parts})));
}

void distance(TaskBuilder& build, ValueId id) {
  constexpr int warps = 8;
  const ValueId input = build[id].inputs[0];
  const WorkLayout bits{4, 32};
  const WorkLayout words{2};
  const Recipe zeros = bits.image(build, id, input);
  const Recipe down = words.image(build, id, input, [=](Size size) { return bits.bytes(size); });
  down_groups(build, id, "pack_columns", "PackColumns", "", zeros);

  WholeImage whole{id, bits.rows_each, [=](Size size) { return bits.bytes(size) + words.bytes(size); }, {}};
  const Tiler all = on_all_rows(build.tiles(inspecting_threads, 32), input);
  whole.links.push_back(build.launch("column_distances", inspecting_threads,
                                     compose("ColumnDistances", {per_launch(all), zeros, down}), all));
  const Tiler rows = over_rows(build, id, 1);
  const Recipe kernel = compose(fmt::format("RowDistances<{}>", warps), {per_launch(rows), address_of(id), down});
  build.finish_whole_image(std::move(whole), build.launch("row_distances", 32 * warps, kernel, rows));
}

void draw_boxes(TaskBuilder& build, ValueId id) {
  constexpr int blocks = 256;
  const auto* stage = build[id].stage->as<ops::DrawBoxes>();
  const ValueId boxes = build[id].inputs[1];
  const Recipe numbers = build.small(boxes);
  build.task().launches.push_back(build.store("copy", build.source(build[id].inputs[0])));
  const Recipe outlines = per_launch([=](const Unit& unit) {
    kernels::Outlines own{{},
                          stage->thickness,
                          stage->has_corners ? 1 : 0,
                          unit.extent(boxes).height,
                          stage->boxes_in_a_row,
                          static_cast<int>(unit.rows_of(id).begin),
                          static_cast<int>(unit.rows_of(id).end),
                          unit.extent(id).width};
    std::memcpy(own.color, stage->color.data(), sizeof own.color);
    return own;
  });
  const auto as_many_as_boxes = [=](const Unit& unit) {
    return Rows{0, std::clamp<std::int64_t>(unit.size(boxes).height * stage->boxes_in_a_row, 1, blocks)};
  };
  const Tiler tiler = blocks_over(as_many_as_boxes, 1);
  const Recipe kernel =
      compose(fmt::format("DrawOutlines<{}, {}, {}, {}, {}>", blocks, inspecting_threads, to_string(stage->output.type),
                          stage->output.channels, to_string(build[boxes].element.type)),
              {per_launch(tiler), outlines, address_of(id), numbers});
  build.task().launches.push_back(build.launch("draw_boxes", inspecting_threads, kernel, tiler));
}

}  // namespace

void add_inspection(FamilyTable& table) {
  table.add<ops::MatchTemplate>({.task = match_template});
  table.add<ops::Peak>({.task = peak});
  table.add<ops::RowProjection>({.task = project_rows});
  table.add<ops::ColumnProjection>({.task = project_columns});
  table.add<ops::Distance>({.task = distance});
  table.add<ops::DrawBoxes>({.task = draw_boxes});
}

}  // namespace pixlane::gpu

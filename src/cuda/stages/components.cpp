// The launches of kernels/components.cuh, shapes.cuh and keep.cuh.
#include "ops/components.hpp"

#include <fmt/format.h>

#include "cuda/stages/work_images.hpp"
#include "ops/masks.hpp"
#include "ops/shape.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// The launches that find the runs of a stage's input and join them, to which a stage adds its own.
class JoinedRuns {
 public:
  /// The work memory has `row_bytes` for each row of all instances' tables, and then `more(size)` bytes for each
  /// instance. After those come the edge map, and the counts before words and rows.
  JoinedRuns(TaskBuilder& build, ValueId id, std::int64_t row_bytes, const std::function<std::int64_t(Size)>& more = {})
      : build_(build), id_(id), input_(build[id].inputs[0]), row_bytes_(row_bytes) {
    const auto* stage = build[id].stage->as<ops::Components>();
    const auto front = [=](Size image) { return stage->table_rows(image) * row_bytes + (more ? more(image) : 0); };
    const auto bytes = [=](Size image) {
      return front(image) + edge_map_bytes(image) + 4 * (words_of(image) + image.height + 1);
    };
    whole_ = {id, 1, bytes, {}};
    map_ = per_launch([=, input = input_](const Unit& unit) {
      const Size image = unit.size(input);
      kernels::u8* const work = unit.work_of(id).data;
      const kernels::EdgeMap runs = edge_map_at(work + unit.instances * front(image), unit, input);
      kernels::u32* before_word = runs.parents + unit.instances * words_of(image) * kernels::nodes_per_word;
      return kernels::ComponentMap{runs, before_word, before_word + unit.instances * words_of(image),
                                   reinterpret_cast<kernels::Blob*>(work), stage->table_rows(image)};
    });

    const Recipe source = build.source(input_);
    const Tiler tiler = build.tiles(tile_width, warps);
    const Recipe find = compose(fmt::format("FindRuns<{}, {}>", build.is_scalar() ? 1 : 16, source.type),
                                {per_launch(tiler), map_, source});
    build.task().launches.push_back(build.launch("find_runs", threads, find, tiler));
    link("join_runs", fmt::format("JoinRuns<{}>", stage->joins_diagonals));
  }

  /// A thread takes a word of each of `rows`. The kernel's members are its tiling, the map and `more`.
  void link(std::string_view name, const std::string& type, int rows = 1, const Recipe& more = {}) {
    const Tiler all = on_all_rows(build_.tiles(tile_width, warps * rows), input_);
    whole_.links.push_back(build_.launch(name, threads, compose(type, {per_launch(all), map_, more}), all));
  }

  void number_roots() {
    const auto all_rows = [input = input_](const Unit& unit) { return Rows{0, unit.size(input).height}; };
    const auto one_row = [](const Unit& /*unit*/) { return Rows{0, 1}; };
    const Tiler rows = blocks_over(all_rows, warps);
    whole_.links.push_back(build_.launch(
        "count_roots", threads, compose(fmt::format("CountRoots<{}>", warps), {per_launch(rows), map_}), rows));
    whole_.links.push_back(
        build_.launch("add_up_rows", 1024, compose("AddUpRows<1024>", {map_}), blocks_over(one_row, 1)));
  }

  void clear_table() {
    whole_.setups.push_back(clear_work(build_, [id = id_, words = row_bytes_ / 4](const Unit& unit) {
      return kernels::WorkWords{reinterpret_cast<kernels::u32*>(unit.work_of(id).data), unit.size(id).height * words};
    }));
  }

  /// Stores the source `type`, whose one member is the map.
  void finish(std::string_view name, const std::string& type) {
    build_.finish_whole_image(std::move(whole_), build_.store(name, compose(type, {map_})));
  }

 private:
  static constexpr int warps = 8;
  static constexpr int threads = 32 * warps;
  static constexpr int tile_width = 32 * 32;

  TaskBuilder& build_;
  ValueId id_;
  ValueId input_;
  std::int64_t row_bytes_;
  WholeImage whole_;
  Recipe map_;
};

void components(TaskBuilder& build, ValueId id) {
  JoinedRuns runs(build, id, sizeof(kernels::Blob));
  runs.number_roots();
  if (!build[id].stage->as<ops::Components>()->makes_table()) {
    build.note_slow_loads();
    return runs.finish("write_labels", "Labels");
  }
  runs.clear_table();
  runs.link("measure_runs", "MeasureRuns", kernels::measured_rows);
  build.note_scalar();
  runs.finish("write_table", "ComponentTable");
}

void fill_holes(TaskBuilder& build, ValueId id) {
  JoinedRuns runs(build, id, 0);
  runs.link("join_edge", "JoinEdge");
  build.note_slow_loads();
  runs.finish("fill_holes", "Filled");
}

void component_properties(TaskBuilder& build, ValueId id) {
  constexpr std::int64_t row_bytes = sizeof(shape::Totals);
  static_assert(row_bytes % 16 == 0, "the intensities after the totals must be aligned");
  const auto* stage = build[id].stage->as<ops::ComponentProperties>();
  const ValueId image = build[id].inputs[1];
  const Type type = build[image].element.type;
  const WorkLayout layout{size_of(type)};
  const Recipe intensities =
      layout.image(build, id, image, [=](Size size) { return stage->table_rows(size) * row_bytes; });
  JoinedRuns runs(build, id, row_bytes, [=](Size size) { return layout.bytes(size); });
  copy_to_work(build, build.source(image), intensities, build.tiles(kernels::span_tile_width, copying_warps));
  runs.number_roots();
  runs.clear_table();
  runs.link("measure_shapes", fmt::format("MeasureShapes<{}, {}>", stage->joins_diagonals, to_string(type)),
            kernels::measured_rows, intensities);
  build.note_scalar();
  runs.finish("write_shapes", fmt::format("ShapeTable<{}>", type == f32));
}

void keep(TaskBuilder& build, ValueId id) {
  constexpr int threads = 256;
  const ValueId table = build[id].inputs[0];
  const Tiler one_block = blocks_over([=](const Unit& unit) { return unit.rows_of(id); }, 1 << 30);
  const auto rows = [=](const Unit& unit) {
    return kernels::Extent{unit.extent(table).height, unit.extent(id).height};
  };
  const Recipe kernel = compose(
      fmt::format("KeepRows<{}, {}>", threads, build[id].element.channels),
      {per_launch(one_block), address_of(id), per_launch(rows), build.small(table), build.small(build[id].inputs[1])});
  build.task().launches.push_back(build.launch("keep", threads, kernel, one_block));
}

}  // namespace

void add_components(FamilyTable& table) {
  table.add<ops::Components>({.task = components});
  table.add<ops::FillHoles>({.task = fill_holes});
  table.add<ops::ComponentProperties>({.task = component_properties});
  table.add<ops::Keep>({.task = keep});
}

}  // namespace pixlane::gpu

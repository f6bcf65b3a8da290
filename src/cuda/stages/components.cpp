// The launches of kernels/components.cuh and keep.cuh.
#include "ops/components.hpp"

#include <fmt/format.h>

#include "cuda/stages/measuring.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

void components(TaskBuilder& build, ValueId id) {
  constexpr int warps = 8;
  constexpr int threads = 32 * warps;
  constexpr int tile_width = 32 * 32;
  const auto* stage = build[id].stage->as<ops::Components>();
  const ValueId input = build[id].inputs[0];
  // The work memory has the blobs of all instances, their edge map, and then the counts before words and rows.
  const auto bytes = [=](Size image) {
    return stage->table_rows(image) * std::int64_t{sizeof(kernels::Blob)} + edge_map_bytes(image) +
           4 * (words_of(image) + image.height + 1);
  };
  const auto map_of = [=](const Unit& unit) {
    const Size image = unit.size(input);
    auto* blobs = reinterpret_cast<kernels::Blob*>(unit.work_of(id).data);
    const kernels::EdgeMap runs = edge_map_at(blobs + unit.instances * stage->table_rows(image), unit, input);
    kernels::u32* before_word = runs.parents + unit.instances * words_of(image) * kernels::nodes_per_word;
    return kernels::ComponentMap{runs, before_word, before_word + unit.instances * words_of(image), blobs,
                                 stage->table_rows(image)};
  };
  const Recipe map = per_launch(map_of);

  const Recipe source = build.source(input);
  const Tiler tiler = build.tiles(tile_width, warps);
  const Recipe find = compose(fmt::format("FindRuns<{}, {}>", build.is_scalar() ? 1 : 16, source.type),
                              {per_launch(tiler), map, source});
  build.task().launches.push_back(build.launch("find_runs", threads, find, tiler));

  WholeImage whole{id, 1, bytes, {}};
  const auto link = [&](std::string_view name, const std::string& type, int rows) {
    const Tiler all = on_all_rows(build.tiles(tile_width, rows), input);
    whole.links.push_back(build.launch(name, threads, compose(type, {per_launch(all), map}), all));
  };
  link("join_runs", fmt::format("JoinRuns<{}>", stage->joins_diagonals), warps);
  whole.links.push_back(build.launch("count_roots", threads, compose(fmt::format("CountRoots<{}>", warps), {map}),
                                     blocks_over(
                                         [=](const Unit& unit) {
                                           return Rows{0, unit.size(input).height};
                                         },
                                         warps)));
  whole.links.push_back(build.launch("add_up_rows", 1024, compose("AddUpRows<1024>", {map}),
                                     blocks_over(
                                         [](const Unit&) {
                                           return Rows{0, 1};
                                         },
                                         1)));
  if (!stage->makes_table()) {
    build.note_slow_loads();
    return build.finish_whole_image(std::move(whole), build.store("write_labels", compose("Labels", {map})));
  }
  whole.setups.push_back(clear_work(build, [=](const Unit& unit) {
    const kernels::ComponentMap own = map_of(unit);
    return kernels::WorkWords{reinterpret_cast<kernels::u32*>(own.blobs),
                              own.table_rows * std::int64_t{sizeof(kernels::Blob) / 4}};
  }));
  link("measure_runs", "MeasureRuns", warps * kernels::measured_rows);
  build.note_scalar();
  build.finish_whole_image(std::move(whole), build.store("write_table", compose("ComponentTable", {map})));
}

void keep(TaskBuilder& build, ValueId id) {
  constexpr int threads = 256;
  const ValueId table = build[id].inputs[0];
  const Tiler one_block = blocks_over([=](const Unit& unit) { return unit.rows_of(id); }, 1 << 30);
  const auto rows = [=](const Unit& unit) {
    return kernels::Extent{unit.extent(table).height, unit.extent(id).height};
  };
  const Recipe kernel = compose(
      fmt::format("KeepRows<{}, {}>", threads, ops::Components::columns),
      {per_launch(one_block), address_of(id), per_launch(rows), build.small(table), build.small(build[id].inputs[1])});
  build.task().launches.push_back(build.launch("keep", threads, kernel, one_block));
}

}  // namespace

void add_components(FamilyTable& table) {
  table.add<ops::Components>({.task = components});
  table.add<ops::Keep>({.task = keep});
}

}  // namespace pixlane::gpu

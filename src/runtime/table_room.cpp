#include "runtime/table_room.hpp"

#include <algorithm>
#include <bit>
#include <pixlane/memory.hpp>
#include <pixlane/table.hpp>

#include "ops/components.hpp"
#include "runtime/engine.hpp"

namespace pixlane::runtime {
namespace {

bool has_spare_rows(const graph::Graph::Entry& entry) {
  return entry.node->op != nullptr && entry.node->op->has_spare_rows;
}

/// With the limits in `rows`, by entry.
Pipeline with_room(const Engine& engine, const std::map<int, std::int64_t>& rows) {
  const graph::Graph& graph = engine.graph();
  const std::vector<Node> nodes = graph.edited([&](int entry, graph::NodeData& node) {
    if (const auto found = rows.find(entry); found != rows.end()) ops::set_limit(node, found->second);
  });
  std::vector<Node> outputs = graph.outputs_among(nodes);
  if (const std::optional<int> table = graph.box_table(); table && std::ranges::count(graph.outputs(), *table) == 0)
    outputs.push_back(nodes[static_cast<std::size_t>(*table)]);
  return Pipeline(engine.variant(std::move(outputs)));
}

/// The entry of the graph for an output of its roomy pipeline.
int entry_of(const graph::Graph& graph, std::size_t output) {
  return output < graph.outputs().size() ? graph.outputs()[output] : graph.box_table().value_or(0);
}

/// The first two cells of a table, or of each patch's table.
std::vector<std::array<double, 2>> first_cells(const View& tables, Stream stream) {
  if (tables.spec().bytes() == 0) return {};
  const std::int64_t count = tables.spec().dims().rank() == 3 ? tables.height() : 1;
  std::vector<std::array<double, 2>> cells(static_cast<std::size_t>(count));
  const Spec spec = Spec::table(count, 2, f64);
  copy(ConstView(tables.data(), spec, tables.stride(), tables.memory()),
       View(cells.data(), spec, packed, Memory::pageable), stream);
  return cells;
}

}  // namespace

bool has_tables(const Pipeline& pipeline) {
  return std::ranges::any_of(pipeline.engine().graph().entries(), has_spare_rows);
}

RoomyCall::RoomyCall(const Pipeline& pipeline) : original_(pipeline), roomy_(pipeline) {
  Engine::Room& room = pipeline.engine().room();
  const std::lock_guard lock(room.mutex);
  if (!room.pipeline && pipeline.engine().graph().box_table()) room.pipeline = with_room(pipeline.engine(), room.rows);
  roomy_ = room.pipeline.value_or(pipeline);
}

bool RoomyCall::run(std::span<const Input> inputs, std::span<const Output> outputs, const RunOptions& options) const {
  const graph::Graph& graph = original_.engine().graph();
  bool is_done = true;
  const BorrowedBinding binding(roomy_.engine(), inputs, outputs, options);
  binding->attach(inputs, outputs);
  // An input that has been overwritten cannot be run again.
  const bool may_repeat = !binding->call().overwrites_input && std::ranges::any_of(graph.entries(), has_spare_rows);
  if (may_repeat)
    binding->refuse_capture("it waits for the rows of a table that it allocates; give it all its outputs");
  binding->run([&] { return is_done = !may_repeat || has_room(outputs, options.stream); });
  return is_done;
}

bool RoomyCall::has_room(std::span<const Output> outputs, Stream stream) const {
  const graph::Graph& graph = original_.engine().graph();
  std::map<int, std::int64_t> needed;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (std::size_t frame = 0; has_spare_rows(graph[entry_of(graph, i)]) && frame < outputs[i].size(); ++frame) {
      for (const auto& [count, tables_back] : first_cells(outputs[i][frame], stream)) {
        if (count >= 0) continue;
        int entry = entry_of(graph, i);
        for (int k = 0; k < tables_back; ++k) entry = graph[entry].inputs[0];
        const auto rows = static_cast<std::int64_t>(-count);
        if (const std::optional<std::int64_t> limit = ops::limit_of(*graph[entry].node))
          ops::check_table_room(rows, *limit);
        needed[entry] = std::max(needed[entry], rows);
      }
    }
  }
  if (needed.empty()) return true;
  Engine::Room& room = original_.engine().room();
  const std::lock_guard lock(room.mutex);
  // Powers of two keep a slowly rising count from planning again and again.
  for (const auto& [entry, rows] : needed)
    room.rows[entry] =
        std::max(room.rows[entry], static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(rows))));
  room.pipeline = with_room(original_.engine(), room.rows);
  return false;
}

bool RoomyCall::has_spare_patches(Scope scope) const {
  return scope == Scope::patch && original_.engine().graph().box_table();
}

std::int64_t RoomyCall::close_gaps(const View& patches, std::span<const Output> outputs, Stream stream) const {
  const graph::Graph& graph = original_.engine().graph();
  const auto index =
      static_cast<std::size_t>(std::ranges::find(graph.outputs(), graph.box_table()) - graph.outputs().begin());
  const Output& tables = outputs[index];
  const auto run_of = [&](std::int64_t first, std::int64_t count) {
    return View(patches.row(first), Spec::array({count, patches.spec().row_bytes()}, u8), patches.stride(),
                patches.memory());
  };
  std::int64_t kept = 0;
  // One table may serve every frame.
  for (std::int64_t first = 0, frame = 0; first < patches.height(); ++frame) {
    const View table = tables[tables.size() > 1 ? static_cast<std::size_t>(frame) : 0];
    const std::int64_t used = trimmed(table, stream).height();
    // No copy overlaps its source.
    for (std::int64_t done = 0, gap = first - kept; gap > 0 && done < used; done += gap) {
      const std::int64_t count = std::min(gap, used - done);
      pixlane::copy(run_of(first + done, count), run_of(kept + done, count), stream);
    }
    kept += used;
    first += table.height();
  }
  return kept;
}

}  // namespace pixlane::runtime

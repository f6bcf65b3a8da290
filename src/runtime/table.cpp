#include <algorithm>
#include <array>
#include <pixlane/memory.hpp>
#include <pixlane/table.hpp>
#include <vector>

#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "ops/components.hpp"

namespace pixlane {
namespace {

void check_room(double first_cell, std::int64_t rows) {
  ops::check_table_room(static_cast<std::int64_t>(-first_cell), rows);
}

void check_patches(const View& tables, Stream stream) {
  std::vector<double> cells(static_cast<std::size_t>(tables.height()));
  const Spec column = Spec::table(tables.height(), 1, f64);
  copy(ConstView(tables.data(), column, tables.stride(), tables.memory()),
       View(cells.data(), column, packed, Memory::pageable), stream);
  check_room(std::ranges::min(cells), tables.width());
}

}  // namespace

View trimmed(const View& table, Stream stream) {
  const Spec& spec = table.spec();
  const bool of_patches = spec.kind() == Kind::array && spec.dims().rank() == 3;
  if ((spec.kind() != Kind::table && !of_patches) || spec.type() != f64)
    fail<TypeError>("trimmed: {} is not a table of f64", to_string(spec));
  if (spec.bytes() == 0) return table;
  if (of_patches) {
    check_patches(table, stream);
    return table;
  }
  const Memory memory = table.memory() == Memory::unknown ? memory_of(table.data()) : table.memory();
  // Each round of the search looks at evenly spaced rows: many on a GPU, where each round is a trip across the link.
  std::array<double, 1024> counts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::int64_t most = memory == Memory::device ? std::ssize(counts) : 16;
  Rows unknown{0, spec.rows()};
  while (!unknown.empty()) {
    const std::int64_t step = ceil_div(unknown.count(), most);
    const Spec column = Spec::table(ceil_div(unknown.count(), step), 1, f64);
    copy(ConstView(table.row(unknown.begin), column, step * table.stride(), memory),
         View(counts.data(), column, packed, Memory::pageable), stream);
    if (unknown.begin == 0) check_room(counts[0], spec.rows());
    const auto used =
        std::count_if(counts.begin(), counts.begin() + column.rows(), [](double count) { return count > 0; });
    if (used == 0) break;
    unknown = {unknown.begin + (used - 1) * step + 1, std::min(unknown.begin + used * step, unknown.end)};
  }
  return {table.data(), Spec::table(unknown.begin, spec.dims()[1], f64), table.stride(), table.memory()};
}

}  // namespace pixlane

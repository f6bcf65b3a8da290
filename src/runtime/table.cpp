#include <cstring>
#include <pixlane/memory.hpp>
#include <pixlane/table.hpp>

#include "core/fail.hpp"

namespace pixlane {

View trimmed(const View& table, Stream stream) {
  const Spec& spec = table.spec();
  if (spec.kind() != Kind::table || spec.type() != f64)
    fail<TypeError>("trimmed: {} is not a table of f64", to_string(spec));
  if (spec.bytes() == 0) return table;
  ConstView counts(table.data(), Spec::table(spec.rows(), 1, f64), table.stride(), table.memory());
  Image on_host;
  if ((table.memory() == Memory::unknown ? memory_of(table.data()) : table.memory()) == Memory::device) {
    on_host = Image(counts.spec());
    copy(counts, on_host, stream);
    counts = on_host;
  }
  const auto count_at = [&](std::int64_t row) {
    double count = 0;
    std::memcpy(&count, counts.row(row), sizeof count);
    return count;
  };
  if (count_at(0) < 0) {
    fail("the table needs {0:.0f} rows, and has room for {1}; give limit={0:.0f} or more", -count_at(0), spec.rows());
  }
  std::int64_t used = 0;
  for (std::int64_t end = spec.rows(); used < end;) {
    const std::int64_t middle = (used + end) / 2;
    count_at(middle) > 0 ? used = middle + 1 : end = middle;
  }
  return {table.data(), Spec::table(used, spec.dims()[1], f64), table.stride(), table.memory()};
}

}  // namespace pixlane

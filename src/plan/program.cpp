#include "plan/program.hpp"

#include <algorithm>

#include "core/disjoint_sets.hpp"

namespace pixlane::plan {
namespace {

void collect(const Pass& pass, std::vector<ValueId>& values) {
  for (const Step& step : pass.steps) {
    if (step.feeder) collect(*step.feeder, values);
    values.push_back(step.value);
  }
}

}  // namespace

std::vector<ValueId> values_of(const Pass& pass) {
  std::vector<ValueId> values;
  collect(pass, values);
  std::ranges::sort(values);
  return values;
}

std::vector<ValueId> last_of_each_operator(const Program& program, std::vector<ValueId> ids) {
  const auto is_part_of = [&](ValueId a, ValueId b) {
    return program[a].operator_number == program[b].operator_number && program[a].label == program[b].label;
  };
  ids.erase(ids.begin(), std::unique(ids.rbegin(), ids.rend(), is_part_of).base());
  return ids;
}

std::vector<ValueId> reads_of(const Program& program, const Pass& pass) {
  const std::vector<ValueId> own = values_of(pass);
  std::vector<ValueId> reads;
  for (const ValueId id : own) {
    for (const ValueId input : program[id].inputs) {
      if (!std::ranges::binary_search(own, input)) reads.push_back(input);
    }
  }
  std::ranges::sort(reads);
  reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
  return reads;
}

std::vector<ValueId> size_classes(const Program& program) {
  DisjointSets classes(program.values.size());
  for (ValueId id = 0; id < program.count(); ++id) {
    for (std::size_t i = 0; const ValueId input : program[id].inputs) {
      if (program[id].stage->keeps_size(i++))
        classes.join(static_cast<std::size_t>(id), static_cast<std::size_t>(input));
    }
  }
  std::vector<ValueId> lowest(program.values.size());
  for (std::size_t id = 0; id < lowest.size(); ++id) lowest[id] = static_cast<ValueId>(classes.find(id));
  return lowest;
}

}  // namespace pixlane::plan

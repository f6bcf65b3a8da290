#include "plan/estimate.hpp"

#include <algorithm>

#include "plan/inlining.hpp"

namespace pixlane::plan {
namespace {

/// A thread is only worth waking for this much work.
constexpr double least_seconds_for_a_thread = 5e-6;

double seconds_of_launches(const Demand& demand, const Machine& machine) {
  return (demand.kernels - 1) * machine.launch_seconds + machine.round_trip_seconds;
}

}  // namespace

Demand demand_of(const Call& call) {
  const Program& program = *call.program;
  Demand demand{.kernels = 0, .overlaps = program.passes.size() == 1, .threads = call.threads};
  for (ValueId id = 0; id < program.count(); ++id) {
    const Value& value = program[id];
    const auto bytes = static_cast<double>(call.bytes(id));
    const Memory memory = call.surface(id).memory;
    if (value.source || value.sink) {
      Crossing& crossing = value.source ? demand.up : demand.down;
      if (memory != Memory::device) (memory == Memory::pinned ? crossing.pinned : crossing.pageable) += bytes;
      demand.bytes += bytes;
    } else if (value.stored) {
      demand.bytes += 2 * bytes;
    }
    if (!value.stage) continue;
    const graph::Stage& stage = *value.stage;
    const bool reduces = stage.merge == graph::Merge::frames || stage.footprint == graph::Footprint::cell;
    const ValueId counted = reduces ? value.inputs[0] : program.domain(id);
    demand.work +=
        value.stage->work * static_cast<double>(call.bytes(counted)) / size_of(program[counted].element.type);
    if (!stage.is_pointwise() && plan::inlining_of(program, id) != graph::Inlining::always) ++demand.kernels;
    if (stage.needs_whole_image() || stage.whole_input) demand.overlaps = false;
  }
  demand.kernels = std::max(demand.kernels, 1);
  demand.gpu_bytes = demand.bytes;
  return demand;
}

Cost cost_on_cpu(const Demand& demand, const Machine& machine) {
  const double alone = std::max(demand.bytes / machine.thread_bytes, demand.work / machine.thread_work);
  const double threads = std::clamp<double>(alone / least_seconds_for_a_thread, 1, demand.threads);
  const double seconds = std::max(alone / threads, demand.bytes / machine.host_bytes);
  return {machine.call_seconds + seconds, machine.call_seconds + seconds * threads};
}

Cost cost_on_gpu(const Demand& demand, const Machine& machine) {
  const double launches = seconds_of_launches(demand, machine);
  const double kernels = std::max(demand.gpu_bytes / machine.gpu_bytes, demand.work / machine.gpu_work);
  // Staging reads and writes each pageable byte, at best with its own side mostly in the cache.
  const Cost staging =
      cost_on_cpu({.bytes = 1.2 * (demand.up.pageable + demand.down.pageable), .threads = demand.threads}, machine);
  const double both_ways = demand.overlaps ? std::min(demand.up.total(), demand.down.total()) : 0;
  const double one_way = demand.up.total() + demand.down.total() - 2 * both_ways;
  const double link = machine.shares_memory ? 0 : both_ways / machine.duplex_bytes + one_way / machine.link_bytes;
  return {launches + std::max({kernels, link, staging.seconds}), launches + staging.host_seconds};
}

bool is_brief(const Demand& demand, const Machine& machine) {
  return 10 * cost_on_cpu(demand, machine).host_seconds < seconds_of_launches(demand, machine);
}

}  // namespace pixlane::plan

#include "cpu/temporaries.hpp"

#include <algorithm>
#include <numeric>

#include "plan/groups.hpp"

namespace pixlane::simd {
namespace {

/// The first and the last pass of the loop that `pass` is in, or that pass twice.
std::pair<std::size_t, std::size_t> loop_around(std::span<const Pass> passes, std::size_t pass) {
  std::size_t first = pass;
  std::size_t last = pass;
  if (!passes[pass].loop) return {first, last};
  while (first > 0 && passes[first - 1].loop == passes[pass].loop) --first;
  while (last + 1 < passes.size() && passes[last + 1].loop == passes[pass].loop) ++last;
  return {first, last};
}

}  // namespace

Temporaries::Temporaries(const plan::Program& program, std::span<const Pass> passes) : passes_(passes) {
  std::vector<std::size_t> last_reader(program.values.size());
  for (std::size_t pass = 1; pass < passes.size(); ++pass) {
    for (const plan::ValueId id : plan::reads_of(program, program.passes[pass]))
      last_reader[static_cast<std::size_t>(id)] = pass;
  }
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    for (const Node& node : passes[pass].nodes) {
      if (node.merges(graph::Merge::frames) && passes[pass].loop) {
        const auto [first, last] = loop_around(passes, pass);
        tenants_.push_back({node.value, node.kernel.get(), pass, first, last});
      }
      if (!node.stored || !program[node.value].is_temporary()) continue;
      std::size_t last = std::max(pass, last_reader[static_cast<std::size_t>(node.value)]);
      // Every group reads it again.
      if (program[node.value].scope == Scope::call) last = loop_around(passes, last).second;
      tenants_.push_back({node.value, nullptr, pass, pass, last});
    }
  }

  std::vector<std::size_t> order(tenants_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return tenants_[index].first; });
  for (const std::size_t index : order) {
    auto vacant = std::ranges::find_if(
        buffers_, [&](const auto& own) { return tenants_[own.back()].last < tenants_[index].first; });
    if (vacant == buffers_.end()) vacant = buffers_.emplace(vacant);
    vacant->push_back(index);
    tenants_[index].buffer = static_cast<std::size_t>(vacant - buffers_.begin());
  }
}

std::int64_t Temporaries::frame_bytes(const plan::Call& call) const {
  std::int64_t bytes = 0;
  for (const std::vector<std::size_t>& buffer : buffers_) {
    std::int64_t most = 0;
    for (const std::size_t index : buffer) {
      const Tenant& tenant = tenants_[index];
      if (passes_[tenant.written_in].loop && (*call.program)[tenant.value].scope != Scope::call)
        most = std::max(most, plan::bytes_for_a_frame(call, tenant.value, 1));
    }
    bytes += most;
  }
  return bytes;
}

std::int64_t Temporaries::bytes_of(const plan::Call& call, const Tenant& tenant, std::int64_t group) const {
  if (tenant.total_of == nullptr)
    return plan::bytes_for_a_group(call, tenant.value, passes_[tenant.written_in].loop ? group : call.longest_batch(),
                                   1);
  if (group >= call.frames_of((*call.program)[tenant.value].inputs[0])) return 0;
  const Size size = call.size(tenant.value);
  return tenant.total_of->scratch_bytes({.width = size.width, .band_rows = size.height});
}

std::byte** Temporaries::lay_out(const plan::Call& call, std::int64_t group, Arena& arena) const {
  auto** starts = arena.take<std::byte*>(std::ssize(buffers_));
  for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer) {
    std::int64_t bytes = 0;
    for (const std::size_t index : buffers_[buffer]) bytes = std::max(bytes, bytes_of(call, tenants_[index], group));
    std::byte* const start = arena.take(bytes);
    if (starts != nullptr) starts[buffer] = start;
  }
  return starts;
}

std::byte* Temporaries::place(const plan::Call& call, std::size_t pass, Range frames, std::byte* const* starts,
                              plan::Surface* surfaces) const {
  std::byte* total = nullptr;
  for (const Tenant& tenant : std::ranges::equal_range(tenants_, pass, {}, &Tenant::written_in)) {
    if (tenant.total_of == nullptr) {
      place_packed(call, tenant.value, frames, starts[tenant.buffer], surfaces);
    } else if (frames.begin > 0 || frames.end < call.frames_of((*call.program)[tenant.value].inputs[0])) {
      total = starts[tenant.buffer];
    }
  }
  return total;
}

void place_packed(const plan::Call& call, plan::ValueId id, Range frames, std::byte* data, plan::Surface* surfaces) {
  const plan::Value& value = (*call.program)[id];
  const Range instances = call.instances_in(id, frames);
  const Range slots = value.scope == Scope::frame ? instances : Range{0, 1};
  for (std::int64_t frame = slots.begin; frame < slots.end; ++frame) {
    const Size size = call.size(id, frame);
    const std::int64_t stride = size.width * value.element.pixel_bytes();
    const std::int64_t bytes = size.height * stride;
    // A surface addresses patch 0.
    surfaces[call.slot(id, frame)] = {value.scope == Scope::patch ? data - instances.begin * bytes : data, stride,
                                      bytes};
    if (data != nullptr) data += bytes;
  }
}

}  // namespace pixlane::simd

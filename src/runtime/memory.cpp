#include <algorithm>
#include <cstring>
#include <pixlane/memory.hpp>
#include <pixlane/pipeline.hpp>

#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "core/pool.hpp"
#include "cuda/backend.hpp"

namespace pixlane {
namespace {

bool on_host(Memory memory) { return memory == Memory::pageable || memory == Memory::unknown; }

int gpu_index(Memory memory, Device device) {
  if (memory == Memory::device && device.kind == DeviceKind::cpu) fail("device memory needs a cuda device, not cpu");
  return device.index;
}

Pool& pool_for(Memory memory, Device device) {
  if (on_host(memory)) return host_pool();
  gpu::collect_memory();
  return gpu::pool(memory, gpu_index(memory, device));
}

Extent extent_of(const ConstView& view, int plane) {
  return Extent::of(view.data(plane), view.stride(plane), view.spec().rows(plane), view.spec().row_bytes(plane));
}

gpu::Location locate(const ConstView& view, int plane) {
  if (view.memory() == Memory::pageable || view.memory() == Memory::pinned) return {view.memory(), 0};
  const Extent extent = extent_of(view, plane);
  const std::byte* lowest = std::min(view.row(0, plane), view.row(extent.rows - 1, plane));
  return gpu::locate(lowest, extent.end() - extent.first);
}

bool overlap(const ConstView& a, const ConstView& b) {
  for (int i = 0; i < a.spec().planes(); ++i) {
    for (int j = 0; j < b.spec().planes(); ++j) {
      if (overlap(extent_of(a, i), extent_of(b, j))) return true;
    }
  }
  return false;
}

void copy_plane(const ConstView& from, const View& to, int plane, Stream stream) {
  const std::int64_t rows = from.spec().rows(plane);
  const std::int64_t row_bytes = from.spec().row_bytes(plane);
  const Memory source = locate(from, plane).memory;
  const Memory target = locate(to, plane).memory;
  if (source != Memory::device && target != Memory::device) {
    for (std::int64_t y = 0; y < rows; ++y)
      std::memcpy(to.row(y, plane), from.row(y, plane), static_cast<std::size_t>(row_bytes));
    return;
  }
  // A pipeline brings the staging, the overlap and the stream's rules. It is never destroyed, since CUDA may be first.
  static const auto* const identity = new Pipeline(input());
  const Shape bytes{rows, row_bytes};
  identity->run({ConstView(from.data(plane), bytes, u8, from.stride(plane), Format::gray, source)},
                {View(to.data(plane), bytes, u8, to.stride(plane), Format::gray, target)}, {.stream = stream});
}

}  // namespace

Image empty(const Spec& spec, Memory memory, Device device) {
  return on_host(memory) ? Image(spec) : gpu::allocate(spec, memory, gpu_index(memory, device));
}

void copy(const ConstView& from, const View& to, Stream stream) {
  const bool recodes = from.format() != to.format() && (is_encoded(from.format()) || is_encoded(to.format()));
  if (from.spec().dims() != to.spec().dims() || from.type() != to.type() || recodes) {
    fail("copy: the source is {} and the destination {}", to_string(from.spec()), to_string(to.spec()));
  }
  if (from.spec().bytes() == 0) return;
  if (from.data() == nullptr || to.data() == nullptr) fail("copy: a view has a null pointer");
  if (from.spec().layout() != to.spec().layout()) {
    // Changing the layout is work for a kernel.
    return Pipeline(input()).run({from}, {to.with_format(from.format())}, {.stream = stream});
  }
  Image staged;
  if (overlap(from, to)) {
    const gpu::Location location = locate(from, 0);
    if (location.memory == Memory::device) gpu::refuse_capture(location.device, stream, "its views overlap");
    staged = empty(from.spec(), location.memory, cuda(location.device));
    copy(from, staged, stream);
  }
  for (int plane = 0; plane < from.spec().planes(); ++plane)
    copy_plane(staged.owner() ? staged : from, to, plane, stream);
}

Image clone(const ConstView& from, Memory memory, Device device) {
  Image image = empty(from.spec(), memory, device);
  copy(from, image);
  if (memory == Memory::device) gpu::synchronize(device.index, nullptr);
  return image;
}

Memory memory_of(const void* pointer) { return gpu::locate(pointer, 1).memory; }

Pin::Pin(const void* data, std::int64_t bytes) : registration_(bytes > 0 ? gpu::pin(data, bytes) : nullptr) {}

Pin::Pin(const ConstView& view) {
  if (view.spec().bytes() == 0) return;
  // One range for planes that follow one another, since a page can be registered only once.
  std::vector<Extent> planes;
  for (int plane = 0; plane < view.spec().planes(); ++plane) planes.push_back(extent_of(view, plane));
  std::ranges::sort(planes, {}, &Extent::first);
  const auto base = reinterpret_cast<std::intptr_t>(view.data());
  auto registrations = std::make_shared<std::vector<std::shared_ptr<void>>>();
  for (auto plane = planes.begin(); plane != planes.end();) {
    const std::int64_t first = plane->first;
    std::int64_t end = first;
    for (; plane != planes.end() && plane->first <= end + plane->stride; ++plane) end = std::max(end, plane->end());
    if (!registrations->emplace_back(gpu::pin(view.data() + (first - base), end - first))) return;
  }
  registration_ = std::move(registrations);
}

MemoryStats memory_stats(Memory memory, Device device) {
  return on_host(memory) || gpu::started(device.index) ? pool_for(memory, device).stats() : MemoryStats{};
}

void set_memory_limit(Memory memory, std::int64_t bytes, Device device) {
  if (bytes < 0) fail("a memory limit must be 0 or more, not {}", bytes);
  pool_for(memory, device).set_limit(bytes);
}

void release_memory() {
  gpu::release_memory();
  host_pool().release();
}

}  // namespace pixlane

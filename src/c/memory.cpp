// The functions of the C interface for images that the library owns, copies, pinning and the pools.
#include <pixlane/memory.hpp>

#include "c/boundary.hpp"
#include "c/views.hpp"

using namespace pixlane;

struct pixlane_pin : Pin {};  // NOLINT(readability-identifier-naming): the C interface's name

namespace {

Device gpu_at(int32_t index) {
  if (index < 0) fail("a device index must be 0 or more, not {}", index);
  return cuda(index);
}

}  // namespace

pixlane_status pixlane_image_create(const pixlane_view* like, pixlane_memory memory, int32_t gpu,
                                    pixlane_image** image) {
  return c::create(image, [&] {
    c::ArgumentList<ConstView> list;
    const Input& model = list.read(like, 1, "like")[0];
    Result result{model.is_batch() ? Scope::frame : Scope::call, {}};
    for (std::size_t frame = 0; frame < model.size(); ++frame)
      result.images.push_back(empty(model[frame].spec(), c::memory_kind_of(memory), gpu_at(gpu)));
    return result;
  });
}

pixlane_status pixlane_image_view(const pixlane_image* image, pixlane_view* view) {
  return c::guarded([&] { c::store(c::required(image, "image")->view(), view, "view"); });
}

void pixlane_image_destroy(pixlane_image* image) { delete image; }

pixlane_status pixlane_copy(const pixlane_view* from, const pixlane_view* to, pixlane_stream stream) {
  return c::guarded([&] { pixlane::copy(c::view_at(from, "from"), c::view_at(to, "to"), stream); });
}

pixlane_status pixlane_pin_create(const void* data, size_t bytes, pixlane_pin** pin) {
  return c::create(pin, [&] { return pixlane_pin{Pin(c::required(data, "data"), static_cast<int64_t>(bytes))}; });
}

int32_t pixlane_pin_is_pinned(const pixlane_pin* pin) { return pin != nullptr && pin->pinned() ? 1 : 0; }

void pixlane_pin_destroy(pixlane_pin* pin) { delete pin; }

pixlane_status pixlane_set_memory_limit(pixlane_memory memory, int32_t gpu, int64_t bytes) {
  return c::guarded([&] { set_memory_limit(c::memory_kind_of(memory), bytes, gpu_at(gpu)); });
}

pixlane_status pixlane_release_memory() { return c::guarded(release_memory); }

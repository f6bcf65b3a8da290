#include "pinned_pool.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <memory>
#include <pixlane/memory.hpp>

namespace pixlane::gstreamer {
namespace {

/// Plain memory that owns an Image, so that any element can map it. It is pageable if no more can be pinned.
GstMemory* allocate_pinned(GstAllocator* /*allocator*/, gsize bytes, GstAllocationParams* params) {
  const gsize total = params->prefix + bytes + params->padding;
  try {
    auto owner = std::make_unique<Image>(
        empty(Spec::array({static_cast<std::int64_t>(total + params->align)}, u8), Memory::pinned));
    // `align` is a mask.
    std::byte* const data = owner->data() + (-reinterpret_cast<std::uintptr_t>(owner->data()) & params->align);
    std::fill_n(data, params->prefix, std::byte{0});
    std::fill_n(data + params->prefix + bytes, params->padding, std::byte{0});
    return gst_memory_new_wrapped(params->flags, data, total, params->prefix, bytes, owner.release(),
                                  [](gpointer image) { delete static_cast<Image*>(image); });
  } catch (const std::exception&) {
    return gst_allocator_alloc(nullptr, bytes, params);
  }
}

GType pinned_allocator_type() {
  const GClassInitFunc set_up = [](gpointer type, gpointer) {
    static_cast<GstAllocatorClass*>(type)->alloc = allocate_pinned;
  };
  static const GType type =
      g_type_register_static_simple(GST_TYPE_ALLOCATOR, "GstPixlanePinnedAllocator", sizeof(GstAllocatorClass), set_up,
                                    sizeof(GstAllocator), nullptr, GTypeFlags{});
  return type;
}

}  // namespace

void offer_pinned_pool(GstQuery* query, GstCaps* caps, gsize bytes, Device device) {
  if (device == cpu() || system_info().gpus.empty()) return;
  auto* const allocator =
      static_cast<GstAllocator*>(gst_object_ref_sink(g_object_new(pinned_allocator_type(), nullptr)));
  const bool is_video = gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") != 0;
  GstBufferPool* const pool = is_video ? gst_video_buffer_pool_new() : gst_buffer_pool_new();
  GstStructure* const config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, static_cast<guint>(bytes), 0, 0);
  gst_buffer_pool_config_set_allocator(config, allocator, nullptr);
  if (gst_buffer_pool_set_config(pool, config) != 0)
    gst_query_add_allocation_pool(query, pool, static_cast<guint>(bytes), 0, 0);
  gst_query_add_allocation_param(query, allocator, nullptr);
  gst_object_unref(pool);
  gst_object_unref(allocator);
}

}  // namespace pixlane::gstreamer

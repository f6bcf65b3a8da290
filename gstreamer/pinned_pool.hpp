// Buffers in pinned memory, which a GPU reads with no copy in between.
#pragma once

#include <gst/gst.h>

#include <pixlane/device.hpp>

namespace pixlane::gstreamer {

/// Answers an allocation query for frames of `bytes` with a pool of such buffers. It does nothing if `device` is the
/// CPU, or there is no GPU.
void offer_pinned_pool(GstQuery* query, GstCaps* caps, gsize bytes, Device device);

}  // namespace pixlane::gstreamer

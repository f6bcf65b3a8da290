// The functions of the C interface that are about the whole process.
#include <pixlane/device.hpp>

#include "c/boundary.hpp"

using namespace pixlane;

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal
const char* pixlane_version() { return version().data(); }

pixlane_status pixlane_gpu_count(int32_t* count) {
  return c::guarded([&] { *c::required(count, "count") = static_cast<int32_t>(system_info().gpus.size()); });
}

pixlane_status pixlane_set_threads(int32_t count) {
  return c::guarded([&] { set_threads(count); });
}

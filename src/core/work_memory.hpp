// Memory for the containers that one step of planning fills and then drops.
#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>

namespace pixlane {

/// Holds what a short pipeline needs in itself, and takes the rest from the heap. It frees nothing until it ends.
class WorkMemory : public std::pmr::monotonic_buffer_resource {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  WorkMemory() : monotonic_buffer_resource(&first_, sizeof first_) {}

 private:
  alignas(std::max_align_t) std::array<std::byte, 1024> first_;
};

}  // namespace pixlane

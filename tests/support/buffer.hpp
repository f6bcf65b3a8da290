// A value in awkward memory: any stride, alignment, layout and kind, with guard bytes all around it.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/view.hpp>
#include <string>

#include "support/random.hpp"

namespace pixlane::test {

struct Placement {
  /// Which end of a pageable value touches a page that faults when read.
  enum class Fence : std::uint8_t { none, before, after };

  Memory memory = Memory::pageable;
  std::int64_t offset = 0;   ///< Bytes past a 256-byte boundary.
  std::int64_t padding = 0;  ///< Bytes between rows.
  bool bottom_up = false;    ///< A negative stride.
  bool planar = false;       ///< For images.
  bool tells_memory = true;  ///< False leaves the library to find out the kind of memory.
  Fence fence = Fence::none;
};

/// An interleaved placement for `spec` in `memory`. Some are aligned, so that the fastest paths run too.
Placement random_placement(const Spec& spec, Memory memory, Random& random);
std::string to_string(const Placement& placement);

class Buffer {
 public:
  /// Holds guard bytes only.
  Buffer(const Spec& spec, const Placement& placement);
  /// Holds a copy of `contents`, which is on the host.
  Buffer(const ConstView& contents, const Placement& placement);

  View view() const { return view_in(storage_); }
  const Placement& placement() const { return placement_; }

  /// Describes a sample that is not as in `expected`, or a guard byte that has changed.
  std::optional<std::string> difference(const ConstView& expected) const;

 private:
  View view_in(const View& bytes) const;
  Image guarded_bytes() const;
  void hold(const Image& bytes);

  Spec spec_;
  Placement placement_;
  std::int64_t before_;
  std::int64_t after_;
  Image storage_;
};

}  // namespace pixlane::test

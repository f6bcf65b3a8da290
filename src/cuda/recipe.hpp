// A kernel's type and the layout of its one argument, built up from those of its members.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "cuda/kernels/parameters.cuh"
#include "plan/call.hpp"

namespace pixlane::gpu {

/// What a round of launches is to compute: some rows of some frames or patches that are all of one size.
struct Unit {
  const plan::Call* call = nullptr;
  /// The frame whose sizes hold.
  std::int64_t frame = 0;
  std::int64_t first_instance = 0;
  std::int64_t instances = 1;
  /// These three have an entry for each value. `work` is the memory that a stage keeps for itself.
  std::vector<Rows> rows;
  std::vector<kernels::Address> addresses;
  std::vector<kernels::Address> work;
  /// The schedule's tables, on the device.
  const std::byte* tables = nullptr;

  /// The frames that a reduction takes in this launch, or the windows that `regions` reads. Frames that are equally
  /// spaced are the instances of one part.
  std::span<Unit> parts;
  /// If a reduction has more than kernels::max_parts, their addresses on the device, for each `gathered` value in turn.
  const kernels::PartAddress* part_table = nullptr;
  bool continues_sum = false;
  /// For a part of `regions`: its boxes, and the rectangle of the frame that holds them.
  plan::BoxList boxes;
  Rect window;
  kernels::Address boxes_on_device{};

  int frames_in_parts() const { return static_cast<int>(std::ssize(parts) * parts.front().instances); }
  Size size(plan::ValueId id) const { return call->size(id, frame); }
  kernels::Extent extent(plan::ValueId id) const {
    return {static_cast<int>(size(id).height), static_cast<int>(size(id).width)};
  }
  Rows rows_of(plan::ValueId id) const { return rows[static_cast<std::size_t>(id)]; }
  const kernels::Address& address_of(plan::ValueId id) const { return addresses[static_cast<std::size_t>(id)]; }
  const kernels::Address& work_of(plan::ValueId id) const { return work[static_cast<std::size_t>(id)]; }
};

struct Recipe {
  /// The most that every driver takes as a kernel's argument, less the address of a listed kernel's table.
  static constexpr std::size_t max_bytes = 4096 - 8;

  /// A member that is only known at a launch.
  struct Blank {
    std::size_t offset;
    std::function<void(const Unit&, std::byte*)> fill;
    /// Those at its start that a row of a list has for itself. Only an array of parts has others.
    std::size_t listed_bytes;
    bool is_tiling;
  };

  /// In CUDA C++; empty for a member that is no template argument.
  std::string type;
  std::vector<std::byte> bytes;
  std::vector<Blank> blanks;

  void write(const Unit& unit, std::byte* argument) const {
    std::memcpy(argument, bytes.data(), bytes.size());
    for (const Blank& blank : blanks) blank.fill(unit, argument + blank.offset);
  }
};

/// Whether a source reads an image straight from memory.
inline bool is_plane(const Recipe& source) { return source.type.starts_with("Plane<"); }

/// A member that is the same for every launch. Members take up whole multiples of 8 bytes.
template <class T>
Recipe fixed(const T& value, std::string type = "") {
  Recipe recipe{std::move(type), std::vector<std::byte>((sizeof(T) + 7) / 8 * 8), {}};
  std::memcpy(recipe.bytes.data(), &value, sizeof value);
  return recipe;
}

/// A member whose value is `value_for(unit)`.
template <class Function>
Recipe per_launch(Function value_for, std::string type = "") {
  using T = std::invoke_result_t<Function, const Unit&>;
  Recipe recipe = fixed(T{}, std::move(type));
  recipe.blanks.push_back({0,
                           [value_for](const Unit& unit, std::byte* to) {
                             const T value = value_for(unit);
                             std::memcpy(to, &value, sizeof value);
                           },
                           recipe.bytes.size(), std::is_same_v<T, kernels::Tiling>});
  return recipe;
}

/// The kernels::Place of a value whose stage uses its position.
inline Recipe place_of(plan::ValueId id) {
  return per_launch([=](const Unit& unit) {
    const auto [origin, whole] = unit.call->place(id, unit.frame);
    return kernels::Place{static_cast<int>(origin.x),
                          static_cast<int>(origin.y),
                          {static_cast<int>(whole.height), static_cast<int>(whole.width)}};
  });
}

/// A struct of `type` with these members, in order.
Recipe compose(std::string type, std::span<const Recipe> members);
inline Recipe compose(std::string type, std::initializer_list<Recipe> members) {
  return compose(std::move(type), std::span(members.begin(), members.size()));
}

}  // namespace pixlane::gpu

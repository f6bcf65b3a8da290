// Copies of a stage's inputs with their borders, for a kernel that has no edge code.
#pragma once

#include "cuda/task_builder.hpp"

namespace pixlane::gpu {

/// Where they lie in the stage's work memory: one input after another, each with all its instances.
class PaddedInputs {
 public:
  /// Adds the launches that make them, unless the stage has no halo.
  PaddedInputs(TaskBuilder& build, plan::ValueId id);

  /// The bytes of a row before the image's first column. Like the stride, they are a multiple of 16.
  std::int64_t lead(std::size_t input) const { return round_up(halo_.left * pixel_bytes_[input], pack_bytes); }
  /// Of the first padded row, all of whose stride is filled.
  kernels::Address address(const Unit& unit, std::size_t input) const {
    return {unit.work_of(id_).data + bytes_before(unit, input), stride(unit, input),
            rows(unit).count() * stride(unit, input)};
  }
  /// The same from the left of its halo on.
  kernels::Address corner(const Unit& unit, std::size_t input) const {
    kernels::Address first = address(unit, input);
    first.data += lead(input) - halo_.left * pixel_bytes_[input];
    return first;
  }
  std::int64_t stride(const Unit& unit, std::size_t input) const {
    return round_up(lead(input) + (unit.size(id_).width + halo_.right) * pixel_bytes_[input], pack_bytes);
  }

 private:
  static constexpr std::int64_t pack_bytes = 16;

  Rows rows(const Unit& unit) const {
    return {unit.rows_of(id_).begin - halo_.top, unit.rows_of(id_).end + halo_.bottom};
  }
  std::int64_t bytes_before(const Unit& unit, std::size_t input) const;
  void add_copy(TaskBuilder& build, std::size_t index) const;

  plan::ValueId id_;
  graph::Halo halo_;
  std::vector<std::int64_t> pixel_bytes_;
};

}  // namespace pixlane::gpu

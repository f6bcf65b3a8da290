// The calls that the generic suite makes of each operator.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/spec.hpp>
#include <string>
#include <vector>

namespace pixlane::test {

struct Case {
  /// One call, ending in `)`. The suite adds the border, if the operator has one.
  std::string text;
  /// The types of `in0` that it is for; empty for all that the operator takes.
  std::vector<Type> types{};
  /// The type of the other inputs, if not that of `in0`.
  std::optional<Type> second_type{};
  /// How many frames `in0` has; 0 for an image that is not a batch.
  int frames = 0;
  /// On a GPU a case runs with one channel count and one choice of kernels, since each costs a compile. A main case
  /// runs with all of them for `u8`.
  bool main = false;
  /// The formats of `in0`, if not the usual ones, and what its width must be a multiple of.
  std::vector<Format> formats{};
  std::int64_t width_step = 1;
  /// What is added to the sides of its images, for a call that would refuse the smallest.
  std::int64_t margin = 0;

  std::string operator_name() const { return text.substr(0, text.find('(')); }
};

const std::vector<Case>& cases();

// The parts of those that have files of their own.
void add_windows(std::vector<Case>& all);
void add_formulas(std::vector<Case>& all);
void add_sensors(std::vector<Case>& all);

}  // namespace pixlane::test

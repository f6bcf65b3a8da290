// A param or a measurement in an operator is defined by the same numbers written out.
#pragma once

#include <pixlane/param.hpp>
#include <span>

#include "reference/operators.hpp"

namespace pixlane::reference {

/// One pixel with the numbers of the param `op` for each frame or box, or for the call; and how many rows they have.
struct ParamValues {
  std::vector<Image> each;
  bool is_listed = false;
  Index rows = 1;
};
ParamValues param_values(const Op& op, std::span<const Param> given);

/// `op` with the small values among `images` written into it, and taken out of that list. `rows` has an entry for each.
/// `rounded` keeps the `f32` copies that it makes of numbers that have no image beside them.
Op written_out(const Op& op, Images& images, const std::vector<Index>& rows, std::vector<Image>& rounded);

/// What `previous` remembers of `value`, or of a number if that is null, where it is like `like`.
Image remembered(const ConstView* value, double number, const ConstView& like, Type type);

}  // namespace pixlane::reference

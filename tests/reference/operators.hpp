// The plain functions that define operators, where one family uses another's. None shares code with the library.
#pragma once

#include <pixlane/batch.hpp>
#include <pixlane/view.hpp>
#include <vector>

#include "graph/node.hpp"
#include "reference/samples.hpp"

namespace pixlane::reference {

/// An operator's name and arguments.
using Op = graph::NodeData;
/// The inputs of an operator that are not numbers; or the frames, for a reduction over them.
using Images = std::vector<ConstView>;

/// The `type` argument, if it is given.
inline Type result_type(const Op& op, Type otherwise) {
  return op.has("type") ? parse_type(op.word("type")) : otherwise;
}

/// `image + number` as `type`.
inline Image plus(const ConstView& image, double number, Type type) {
  Image result = allocate_like(image, type);
  fill(result, [&](Index y) {
    Row row = load(image, y);
    for (double& sample : row) sample += number;
    return row;
  });
  return result;
}

Image components(const Op& op, const Images& images);
Image label(const Op& op, const Images& images);
Image otsu(const Op& op, const Images& images);

/// `gaussian` with `f32` weights, whatever the type and size. `centred` adds the differences from the centre.
Image float_gaussian(const Op& op, const Images& images, bool centred);

/// The box's part of the frame if `op` has no size, which is empty if there is none.
Image region(const Op& op, const ConstView& frame, const Row& box);

/// `mean`, `std`, `sum`, `min`, `max` or `percentile`. A mask is the second image.
Image measurement(const Op& op, const Images& images);

Image separable(const Op& op, const Images& images);

}  // namespace pixlane::reference

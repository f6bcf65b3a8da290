// One plain function for each operator. None shares code with the library's own operators.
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

Image rgb(const Op& op, const Images& images);
Image unpack(const Op& op, const Images& images);
Image normalize(const Op& op, const Images& images);
Image channels_first(const Op& op, const Images& images);

Image histogram(const Op& op, const Images& images);
Image stats(const Op& op, const Images& images);
Image otsu(const Op& op, const Images& images);
/// With all the rows that are allocated.
Image components(const Op& op, const Images& images);
Image label(const Op& op, const Images& images);

Image filter(const Op& op, const Images& images);
Image convolve(const Op& op, const Images& images);
Image separable(const Op& op, const Images& images);
Image gaussian(const Op& op, const Images& images);
/// `gaussian` with `f32` weights, whatever the type and size. `centred` adds the differences from the centre.
Image float_gaussian(const Op& op, const Images& images, bool centred);
Image sobel(const Op& op, const Images& images);

Image box(const Op& op, const Images& images);
Image adaptive_threshold(const Op& op, const Images& images);
Image median(const Op& op, const Images& images);
Image erode(const Op& op, const Images& images);
Image dilate(const Op& op, const Images& images);
Image open(const Op& op, const Images& images);
Image close(const Op& op, const Images& images);

Image demosaic(const Op& op, const Images& images);
Image flat_field(const Op& op, const Images& images);
Image lut(const Op& op, const Images& images);
Image gamma(const Op& op, const Images& images);

Image magnitude(const Op& op, const Images& images);
Image angle(const Op& op, const Images& images);
Image canny(const Op& op, const Images& images);
Image orientation_histogram(const Op& op, const Images& images);

Image resize(const Op& op, const Images& images);
Image warp(const Op& op, const Images& images);
Image remap(const Op& op, const Images& images);
Image crop(const Op& op, const Images& images);
Image pad(const Op& op, const Images& images);
Image flip(const Op& op, const Images& images);
Image rotate90(const Op& op, const Images& images);
Image select_channels(const Op& op, const Images& images);
Image color_matrix(const Op& op, const Images& images);
Image normalize_blocks(const Op& op, const Images& images);
Image region(const Op& op, const ConstView& frame, const Box& box);

Image gray(const Op& op, const Images& images);
/// The operators of two operands, either of which may be a number.
Image arithmetic(const Op& op, const Images& images);
Image threshold(const Op& op, const Images& images);
Image convert(const Op& op, const Images& images);
Image sum_frames(const Op& op, const Images& frames);
Image mean_frames(const Op& op, const Images& frames);

}  // namespace pixlane::reference

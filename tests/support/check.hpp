// Runs a call in awkward memory and compares it with the reference.
#pragma once

#include <gtest/gtest.h>

#include <pixlane/pipeline.hpp>
#include <string>
#include <utility>
#include <vector>

#include "support/devices.hpp"
#include "support/random.hpp"

namespace pixlane::test {

/// One input on the host: an image, or a batch.
struct Frames {
  Frames(const Image& image) : images{image} {}
  Frames(std::vector<Image> frames) : images(std::move(frames)), is_batch(true) {}

  std::vector<Image> images;
  bool is_batch = false;
};

struct CallData {
  std::vector<Frames> inputs;
  /// None, one list for all frames, or one for each frame.
  std::vector<std::vector<Box>> boxes{};
  /// The boxes may be in device memory, as `invalid=zero` allows.
  bool boxes_anywhere = false;
  /// In place of `boxes`, for the formats that are not upright.
  std::vector<Image> turned{};
  /// On the host, and what they borrow.
  std::vector<Param> params{};
  std::vector<Image> arrays{};

  std::vector<Input> views() const;
  RunOptions options() const;
};

/// Whether each of `ways` gives the reference's specs and bytes, and leaves its inputs and all guard bytes alone.
/// Strides, alignments and kinds of memory are drawn at random.
testing::AssertionResult matches_reference(const Pipeline& pipeline, const CallData& data, const std::vector<Way>& ways,
                                           Random& random);

/// The same, in `ways_to_run` on the pipeline's own device.
testing::AssertionResult matches_reference(const Pipeline& pipeline, const CallData& data, Random& random);

/// Whether two host values have the same dimensions, type and samples.
testing::AssertionResult same_samples(const ConstView& actual, const ConstView& expected);

/// An image with `sample(y, x)` in every channel.
Image make_image(Shape shape, Type type, const std::function<double(std::int64_t y, std::int64_t x)>& sample);
Image flat_image(Shape shape, Type type, double level);
Image image_of(const Matrix& rows, Type type);
/// The samples of each row, with the channels interleaved.
Matrix rows_of(const ConstView& view);

}  // namespace pixlane::test

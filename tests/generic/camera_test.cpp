// Whole camera pipelines, in which stages of every kind meet, against the reference.
#include <gtest/gtest.h>

#include <cmath>
#include <pixlane/pixlane.hpp>

#include "support/check.hpp"

namespace pixlane::test {
namespace {

/// A batch of two frames, with boxes that are larger and smaller than any patch if the pipeline takes some.
void check(std::string_view text, const Spec& spec, Device device, Random& random, Content content = Content::scene) {
  const Pipeline pipeline = Pipeline::parse(text, {.device = device});
  CallData data{{std::vector{random_image(spec, content, random), random_image(spec, content, random)}}};
  while (std::ssize(data.inputs) < pipeline.input_count()) {
    data.inputs.emplace_back(random_image(Spec::image(spec.shape(), spec.type()), content, random));
  }
  if (pipeline.takes_boxes()) data.boxes = {random_boxes(spec.shape(), 9, random), {{3, 5, 7, 6}, {1, 1, 290, 80}}};
  EXPECT_TRUE(matches_reference(pipeline, data, random));
}

const bool camera_registered = [] {
  const auto add = [](const std::string& name, const char* text, const Spec& spec, Content content = Content::scene) {
    register_on_each_device("Camera", name,
                            [=](Device device, Random& random) { check(text, spec, device, random, content); });
  };
  const Spec mono = Spec::image({90, 300}, u8);
  const Spec colour = Spec::image({90, 300, 3}, u8);
  add("develop",
      "flat_field(in0, in1, add(in2, 99), level=3000) | demosaic(bayerrg) | gamma(2.2, white=4095, type=u8) | "
      "resize(75, 22, method=area)",
      Spec::encoded(88, 300, Format::mono12p));
  add("parts", "gray | median(3) | adaptive_threshold(15, 2, invert=true) | open(3) | components", colour);
  for (const Format yuv : {Format::nv12, Format::i420, Format::yuyv}) {
    add("tensor_" + std::string(to_string(yuv)),
        "rgb(bt709) | regions(20, 12) | normalize([0.4, 0.5, 0.6], 0.2, type=f16) | channels_first",
        Spec::encoded(90, 300, yuv), Content::noise);
  }
  add("resized_tensor", "rgb | resize(64, 40) | normalize(0.5, 0.25) | channels_first",
      Spec::encoded(90, 300, Format::nv12));
  add("luma_patches", "gray | regions(8, 8)", Spec::encoded(90, 300, Format::yuyv));
  add("packed_patches", "subtract(in0, in1) | regions(9, 7)", Spec::encoded(90, 300, Format::mono10p), Content::noise);
  add("yuv_frames", "rgb | gaussian(size=3) | mean_frames", Spec::encoded(90, 300, Format::i420));
  add("many_measures",
      "g = gray; m = g | threshold(otsu); histogram(g), stats, canny(g, 50, 150), components(m), label(m)", colour);
  add("patch_measures",
      "p = gray | regions(16, 16); p | threshold(otsu) | components, stats(p), greater(p, otsu(gray))", colour);
  add("level_against_colour", "subtract(in, otsu(gray)), absdiff(otsu(in), in)", colour);
  // Near the density at which components grow to span the image.
  add("tangles_8", "m = threshold(150); components(m, limit=9999), label(m)", Spec::image({200, 1100}, u8),
      Content::noise);
  add("tangles_4", "m = threshold(105); components(m, 4, 99999), label(m, 4)", Spec::image({200, 1100}, u8),
      Content::noise);
  add("counts_in_arithmetic", "histogram(16) | divide(27000, type=f32)", mono);
  return true;
}();

using Deviation = DeviceTest;
PIXLANE_ON_EACH_DEVICE(Deviation);

TEST_P(Deviation, KeepsItsDigitsBesideALargeMean) {
  const auto deviation = [](const Image& image) { return parse("stats")(image).row<double>(0)[4]; };
  EXPECT_EQ(deviation(flat_image({300, 400}, f32, 1e7)), 0);
  EXPECT_EQ(deviation(flat_image({301, 403}, f32, 0.1)), 0);
  const auto one_differs = [](Shape shape, Type type, double level, double odd, std::int64_t at) {
    return make_image(shape, type, [=](std::int64_t y, std::int64_t x) { return y == at && x == at ? odd : level; });
  };
  const auto expected = [](double pixels) { return std::sqrt(pixels - 1) / pixels; };
  for (const std::int64_t at : {0, 77}) {
    EXPECT_NEAR(deviation(one_differs({1000, 1200}, u16, 65000, 65001, at)) / expected(12e5), 1, 1e-12);
    EXPECT_NEAR(deviation(one_differs({300, 400}, u16, 65000, 64999, at)) / expected(12e4), 1, 1e-12);
    EXPECT_NEAR(deviation(one_differs({300, 400}, f32, 1e7, 1e7 + 1, at)) / expected(12e4), 1, 1e-12);
  }
}

TEST(Tables, AreTrimmedWhenAllocatedAndOnRequest) {
  const Image mask = image_of({{1, 0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0}}, u8);
  const Pipeline pipeline(components(input()), {.device = cpu()});
  const Matrix expected{{1, 0, 0, 1, 1, 0, 0}, {2, 3, 0, 1, 2, 3, 0.5}};
  EXPECT_EQ(rows_of(pipeline(mask)), expected);
  const Image out(pipeline.output_specs({mask})[0].specs[0]);
  pipeline.run({mask}, {out});
  EXPECT_EQ(out.height(), 4);
  EXPECT_EQ(rows_of(trimmed(out)), expected);
  EXPECT_THROW(Pipeline(components(input(), {.limit = 1}))(mask), ArgumentError);
}

TEST(EncodedViews, I420InOneBlockHasNoGaps) {
  const Image bytes({12, 20}, u8);
  EXPECT_EQ(bytes.with_format(Format::i420).height(), 8);
  EXPECT_EQ(bytes.crop({0, 0, 10, 12}).with_format(Format::nv12).stride(1), 20);
  EXPECT_THROW(bytes.crop({0, 0, 10, 12}).with_format(Format::i420), ArgumentError);
}

TEST(EncodedViews, AreCroppedAndCopiedPlaneByPlane) {
  Random random("encoded views");
  const Pipeline to_rgb(rgb(input()), {.device = cpu()});
  for (const Format format : {Format::nv12, Format::i420, Format::yuyv}) {
    const Image frame = random_image(Spec::encoded(12, 20, format), Content::noise, random);
    const Rect part{4, 2, 10, 6};
    EXPECT_TRUE(same_samples(to_rgb(clone(frame.crop(part))), to_rgb(frame).crop(part)));
    EXPECT_THROW(frame.crop({3, 2, 10, 6}), ArgumentError);
    EXPECT_THROW(copy(frame, Image(frame.shape(), u8)), ArgumentError);
    EXPECT_THROW(to_rgb.run({frame}, {frame}), ArgumentError);
  }
}

}  // namespace
}  // namespace pixlane::test

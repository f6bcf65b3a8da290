// A crop makes the stages before it run on a tile, which must give the bytes of the whole image.
#include <gmock/gmock.h>

#include <pixlane/pixlane.hpp>

#include "generic/random_pipeline.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

class Crops : public DeviceTest {
 protected:
  /// At the corners, where the border is the image's, and inside, at odd and even offsets.
  void check(const std::string& before, const CallData& data) {
    for (const char* crop : {"0, 0, 9, 7", "21, 12, 11, 13", "30, 25, 10, 15", "39, 39, 1, 1"}) {
      const std::string text = before + " | crop(" + crop + ")";
      EXPECT_TRUE(matches_reference(parse(text), data, random())) << text;
    }
  }
  Image image(Shape shape, Type type = u8) { return random_image(Spec::image(shape, type), Content::noise, random()); }
};
PIXLANE_ON_EACH_DEVICE(Crops);

TEST_P(Crops, GoThroughFiltersAndBranches) {
  const Image photo = image({40, 40, 3});
  check("gaussian(size=7) | erode(width=2, height=4)", {{photo}});
  check("g = gray; absdiff(g, box(g, 5, border=constant, value=9))", {{photo}});
  check("gaussian(size=99)", {{photo}});
  check("subtract(in0, median(in1, 3))", {{std::vector{photo, image({40, 40, 3})}, photo}});
}

TEST_P(Crops, KeepABayerPatternAndSharedBytes) {
  check("demosaic(bayergr, malvar)", {{image({41, 43})}});
  check("rgb | filter(blur)", {{random_image(Spec::encoded(40, 44, Format::nv12), Content::noise, random())}});
  check("demosaic(bayerrg)", {{random_image(Spec::encoded(40, 44, Format::mono10p), Content::noise, random())}});
}

TEST_P(Crops, GoThroughFlipsAndTurnsOfFramesThatDifferInSize) {
  const std::vector frames{image({40, 47}), image({52, 40})};
  check("filter(emboss) | rotate90 | flip(x)", {{frames}});
  check("add(in, flip(y) | filter(blur))", {{frames}});
}

TEST_P(Crops, StartFromWhatMustBeWhole) {
  const Image photo = image({60, 50});
  check("resize(44, 41) | filter(sharpen)", {{photo}});
  check("b = threshold(otsu); b, subtract(b, box(b, 3))", {{photo}});
  check("crop(3, 5, 44, 50) | gaussian(size=5)", {{photo}});
  check("filter(blur) | mean_frames | filter(blur)", {{std::vector{photo, image({60, 50})}}});
}

TEST(Cropping, GiveTheBytesOfRandomPipelines) {
  Random random(14);
  for (int trial = 0; trial < 300; ++trial) {
    const RandomCall call = random_call(static_cast<int>(random.between(1, 5)), random);
    const OutputSpec output = call.pipeline.output_specs(call.data.views(), call.data.options()).front();
    std::vector<Node> outputs = call.pipeline.outputs();
    const Shape shape = output.specs.front().shape();
    const std::int64_t x = random.between(0, std::max<std::int64_t>(shape.width - 1, 0));
    const std::int64_t y = random.between(0, std::max<std::int64_t>(shape.height - 1, 0));
    outputs[0] = crop(outputs[0], x, y, (shape.width - x) / 2 + 1, (shape.height - y) / 2 + 1);
    const Pipeline pipeline(outputs, {.device = cpu()});
    try {
      pipeline.output_specs(call.data.views(), call.data.options());
    } catch (const Error&) {
      continue;  // No image, or too small a frame.
    }
    ASSERT_TRUE(matches_reference(pipeline, call.data, random)) << pipeline.text();
  }
}

TEST(Cropping, CostOnlyTheirRowsAndColumns) {
  const ConstView frame(nullptr, {2160, 3840, 3}, u8);
  const Explanation blur = Pipeline::parse("box(31) | crop(0, 100, 64, 2000)").explain({frame});
  EXPECT_EQ(blur.passes.at(0).bytes_read, (64 + 15) * (2000 + 30) * 3);
  EXPECT_EQ(blur.upload_bytes, blur.passes[0].bytes_read);
  EXPECT_EQ(Pipeline::parse("rotate90 | crop(500, 600, 20, 10)").explain({frame}).upload_bytes, 20 * 10 * 3);
}

TEST(Cropping, AreStillCheckedAgainstWholeImages) {
  const ConstView small(nullptr, {50, 50}, u8);
  const ConstView large(nullptr, {50, 60}, u8);
  EXPECT_THAT(
      [&] {
        Pipeline::parse("add(in0, in1) | crop(0, 0, 5, 5)").explain({small, large});
      },
      testing::ThrowsMessage<ArgumentError>(testing::HasSubstr("one is 50x50 and the other 60x50")));
  EXPECT_THAT([&] { Pipeline::parse("box(3) | crop(40, 0, 11, 5)").explain({small}); },
              testing::ThrowsMessage<ArgumentError>(testing::HasSubstr("reaches to 51x5")));
}

}  // namespace
}  // namespace pixlane::test

// Pipelines and batches that make the back end cut its nests of sources, or put several frames in one launch.
#include "gpu_test.hpp"

namespace pixlane::test {
namespace {

std::string repeated(const std::string& part, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += part;
  return text;
}

class GpuSchedule : public GpuTest {
 protected:
  std::vector<Image> frames(std::size_t count, Shape shape) {
    std::vector<Image> made(count);
    for (Image& frame : made) frame = image(shape);
    return made;
  }

  testing::AssertionResult matches(const std::string& text, const CallData& data) {
    return matches_reference(parse(text), data, random());
  }
};
PIXLANE_ON_GPU(GpuSchedule);

TEST_P(GpuSchedule, CutsLongAndSharedPointwiseChains) {
  const std::string chain = repeated(" | add(3) | multiply(0.9)", 8);
  const Image photo = image({40, 50, 3});
  EXPECT_TRUE(matches("in" + chain + " | filter(sharpen)" + chain, {{photo}}));
  EXPECT_TRUE(matches("x = add(1); absdiff(multiply(x, x), x)", {{photo}}));
  const std::vector<Box> boxes = random_boxes(photo.shape(), 4, random());
  EXPECT_TRUE(matches("in" + chain + " | regions(9, 7)", {{frames(2, photo.shape())}, {boxes}}));
  EXPECT_TRUE(matches("g = gray; minimum(g, subtract(255, g)) | regions(9, 7)", {{photo}, {boxes}}));
}

TEST_P(GpuSchedule, KeepsOneGatherToAKernel) {
  const Shape shape{30, 44, 1};
  EXPECT_TRUE(matches("resize(60, 50) | resize(21, 17)", {{image(shape)}}));
  EXPECT_TRUE(matches("absdiff(regions(in0, 8, 8), regions(in1, 8, 8)) | resize(5, 11)",
                      {{frames(3, shape), image({50, 20})}, {random_boxes(shape, 40, random())}}));
  EXPECT_TRUE(matches("add(resize(in0, 20, 20), resize(in1, 20, 20) | filter(blur))", {{image(shape), image({9, 9})}}));
}

TEST_P(GpuSchedule, SumsFramesThatHaveManyInputsAndStages) {
  const Shape shape{30, 44, 1};
  EXPECT_TRUE(matches("in0" + repeated(" | add(in1) | absdiff(in0)", 3) + " | sum_frames",
                      {{frames(40, shape), image(shape)}}));
  EXPECT_TRUE(
      matches("subtract(mean_frames(filter(in, blur)), mean_frames(in)) | filter(sharpen)", {{frames(34, shape)}}));
}

TEST_P(GpuSchedule, RunsEquallySpacedFramesTogether) {
  constexpr std::int64_t count = 9;
  constexpr Shape shape{37, 50, 1};
  const Image tall = image({count * (shape.height + 1), shape.width + 3});
  const auto frames_of = [&](const Image& parent, std::int64_t gap) {
    std::vector<View> views;
    for (std::int64_t i = 0; i < count; ++i)
      views.push_back(parent.crop({0, i * (shape.height + gap), parent.width(), shape.height}));
    return views;
  };
  for (const std::string text : {"filter(gauss159) | canny(50, 150) | filter(blur)", "subtract(in, mean_frames)"}) {
    for (const Memory memory : {Memory::pageable, Memory::pinned, Memory::device}) {
      for (const std::int64_t gap : {0, 1}) {
        const Image in = clone(tall, memory);
        const Image out = empty(tall.spec(), memory);
        const std::vector<View> results = frames_of(out, 1 - gap);
        parse(text).run({batch(frames_of(in, gap))}, {batch(results)});
        const Result expected = Pipeline::parse(text, {.device = cpu()}).evaluate({batch(frames_of(tall, gap))})[0];
        for (std::size_t i = 0; i < count; ++i)
          EXPECT_TRUE(same_samples(clone(results[i]), expected.images[i])) << text;
      }
    }
  }
}

TEST_P(GpuSchedule, TakesFramesThatArePinnedApart) {
  const std::string text = "absdiff(in, filter(blur))";
  const std::vector<Image> given = frames(2, {30, 44});
  const std::vector<Image> pinned{clone(given[0], Memory::pinned), clone(given[1], Memory::pinned)};
  const Result expected = Pipeline::parse(text, {.device = cpu()}).evaluate({batch(given)})[0];
  for (const std::size_t first : {0U, 1U}) {
    const Result actual = parse(text).evaluate({batch(std::vector{pinned[first], pinned[1 - first]})})[0];
    EXPECT_TRUE(same_samples(actual.images[0], expected.images[first]));
    EXPECT_TRUE(same_samples(actual.images[1], expected.images[1 - first]));
  }
}

}  // namespace
}  // namespace pixlane::test

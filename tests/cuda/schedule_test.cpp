// Pipelines and batches that make the back end cut its nests of sources, or put several frames in one launch.
#include <pixlane/define.hpp>

#include "cuda/outline.hpp"
#include "gpu_test.hpp"

namespace pixlane::test {
namespace {

std::string repeated(const std::string& part, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += part;
  return text;
}

/// Each launch as its kernel and its stages, on two images of `spec`.
std::vector<std::string> launches_of(const std::string& text, const Spec& spec = Spec::image({30, 44, 3}, u8)) {
  const Pipeline pipeline = Pipeline::parse(text);
  const std::vector<Input> inputs(static_cast<std::size_t>(pipeline.input_count()), ConstView(nullptr, spec));
  const std::vector<Box> boxes{{0, 0, 5, 5}};
  std::vector<std::string> launches;
  for (const Explanation::Launch& launch :
       pipeline.explain(inputs, {.boxes = pipeline.takes_boxes() ? Boxes(boxes) : Boxes()}).launches) {
    launches.push_back(launch.kernel);
    for (const std::string& stage : launch.stages) launches.back() += "; " + stage;
  }
  return launches;
}

TEST(Launches, AreCountedWithNoGpu) {
  for (const auto& [text, count] : std::vector<std::pair<std::string, std::size_t>>{
           {"gray | gaussian(size=5) | threshold(9)", 1},
           {"x = add(1); absdiff(multiply(x, x), x)" + repeated(" | add(3) | multiply(0.9)", 20), 1},
           {"u8(where(red > 9, at(in, 1, 0) * column, sqrt(in1) / in))", 1},
           {"d = subtract(in, gaussian(size=5), type=i16) | multiply(2); add(in, d, type=u8)", 1},
           {"resize(20, 20) | normalize(0.5, 0.2) | channels_first", 1},
           {"gray | regions(8, 8)", 1},
           {"resize(60, 50) | resize(21, 17)", 2},
           {"absdiff(regions(in0, 8, 8), regions(in1, 8, 8)) | resize(5, 11)", 3},
           {"add(resize(in0, 20, 20), resize(in1, 20, 20) | filter(blur))", 2},
           {"median | filter(sharpen)", 1},
           {"gray | gaussian(size=3) | median | erode(3) | dilate(3, border=replicate)", 1},
           {"g = gray; x = g | sobel(x); y = g | sobel(y); a = box(x * x, 3); b = box(y * y, 3); a * b - box(x * y, 3) "
            "** 2",
            1},
           {"g = gray | median; g, g | sobel(x), g | sobel(y)", 1},
           {"resize(20, 20) | filter(sharpen) | normalize([0.4, 0.5, 0.6], 0.2) | channels_first", 1},
           {"warp([[1, 0.1, 0], [0, 1, 0]]) | open(3)", 2},
           {"median(5) | filter(sharpen)", 2},
           {"filter(sharpen) | gaussian(size=31) | filter(sharpen)", 3}}) {
    EXPECT_EQ(launches_of(text).size(), count) << text << testing::PrintToString(launches_of(text));
  }
}

TEST(Launches, CutAChainWhoseHaloGrowsTooLarge) {
  const std::size_t count =
      launches_of("in" + repeated(" | gaussian(size=7)", 12), Spec::image({99, 99, 3}, u8)).size();
  EXPECT_GE(count, 2);
  EXPECT_LT(count, 12);
}

TEST(Launches, TakeThePlanesOfAChannelsFirstImageAsFrames) {
  const Spec planar = Spec::image({30, 44, 3}, f32, Format::rgb, Layout::planar);
  EXPECT_EQ(launches_of("gaussian(sigma=2) | channels_first", planar).size(), 1);
  EXPECT_EQ(launches_of("gaussian(size=3) | add([1, 2, 3]) | channels_first", planar).size(), 1);
}

TEST(Launches, AreTwoForAGaussianOfBoxesThatMirrors) {
  EXPECT_EQ(launches_of("gaussian(sigma=20, method=boxes) | add(1)").size(), 2);
  EXPECT_EQ(launches_of("gaussian(sigma=20, method=boxes, border=replicate)").size(), 6);
}

TEST(Launches, NameEachStageOnceAndTellTheirBytes) {
  EXPECT_EQ(launches_of("add(1) | add(1) | gray"), std::vector<std::string>{"pointwise; add(1); add(1); gray"});
  define("scheduled_own", {.cuda = [](const Band& /*band*/) {}, .halo = 1});
  EXPECT_EQ(launches_of("gray | scheduled_own"),
            (std::vector<std::string>{"padded_copy; gray; scheduled_own", "defined"}));
  EXPECT_EQ(launches_of("open(33, ellipse)"),
            (std::vector<std::string>{"padded_copy; open(size=33, shape=ellipse)", "morphology",
                                      "padded_copy; open(size=33, shape=ellipse), continued", "morphology"}));
  const Image image({100, 200, 3}, u8);
  const Explanation explanation = Pipeline::parse("gray | median(5) | sobel(x)").explain({image});
  ASSERT_EQ(explanation.launches.size(), 2);
  EXPECT_EQ(std::pair(explanation.launches[0].bytes_read, explanation.launches[0].bytes_written),
            std::pair(60000L, 20000L));
  EXPECT_EQ(std::pair(explanation.launches[1].bytes_read, explanation.launches[1].bytes_written),
            std::pair(20000L, 40000L));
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

TEST_P(GpuSchedule, LaunchesWhatItExplains) {
  const Image resident = clone(image({60, 80}), Memory::device);
  for (const char* text : {"resize(60, 50) | resize(21, 17)", "filter(blur) | canny(50, 150)",
                           "threshold(otsu) | components", "gaussian(sigma=40) | stats", "u8(in * in / 255)"}) {
    const Image out = empty(parse(text).output_specs({resident})[0].specs[0], Memory::device);
    const std::int64_t before = gpu::launches_of_this_thread();
    parse(text).run({resident}, {out});
    // An older card may need other kernels, but as many.
    EXPECT_EQ(gpu::launches_of_this_thread() - before, std::ssize(parse(text).explain({resident}).launches)) << text;
  }
}

TEST_P(GpuSchedule, KeepsOneGatherToAKernel) {
  const Shape shape{30, 44, 1};
  EXPECT_EQ(launches_of("flip(x) | add(1)").size(), 1);
  EXPECT_EQ(launches_of("flip(x) | add(1) | flip(y)").size(), 2);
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
        const std::int64_t before = gpu::launches_of_this_thread();
        parse(text).run({batch(frames_of(in, gap))}, {batch(results)});
        const std::size_t for_one = parse(text).explain({batch(frames_of(in, gap))}).launches.size();
        EXPECT_EQ(gpu::launches_of_this_thread() - before, for_one) << text;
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

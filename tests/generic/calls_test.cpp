// Whole pipelines and the forms of a call: fused chains, batches, broadcasting, layouts and overlap.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <pixlane/pixlane.hpp>

#include "reference/reference.hpp"
#include "runtime/testing.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

std::vector<Image> random_frames(const std::vector<Shape>& shapes, Type type, Random& random) {
  std::vector<Image> frames;
  frames.reserve(shapes.size());
  for (const Shape shape : shapes) frames.push_back(random_image(Spec::image(shape, type), Content::scene, random));
  return frames;
}

struct Chain {
  const char* name;
  const char* text;
  Type type;
  std::int64_t channels;
};

constexpr Chain chains[] = {
    {"edges_u8", "filter(gauss159) | canny(50, 150)", u8, 1},
    {"edges_f32", "filter(gauss159) | canny(50, 150)", f32, 1},
    {"edges_l2", "filter(blur, border=constant, value=90) | canny(20, 90, norm=l2)", u16, 1},
    {"colour_edges", "gray | gaussian(size=5) | canny(20, 60)", u8, 3},
    {"after_canny", "e = canny(30, 90); e | filter(blur) | maximum(in0), e", u8, 1},
    {"gradients",
     "s = filter(gauss159); gx = s | sobel(x); gy = s | sobel(y); canny(s, 50, 150), magnitude(gx, gy), angle(gx, gy)",
     u8, 1},
    {"borders",
     "filter(emboss, border=constant, value=9) | gaussian(size=7, border=reflect) | filter(sharpen, border=replicate)"
     " | filter([[1,2],[3,4]], divisor=10)",
     u8, 3},
    {"unsharp", "add(in, subtract(in, gaussian(sigma=2), type=i16) | multiply(1.5), type=u8)", u8, 4},
    {"wide_halo", "gaussian(sigma=9) | gaussian(sigma=20) | absdiff(in)", u8, 1},
    {"pointwise", "convert(f32, scale=0.01) | multiply(in, type=f32) | minimum(200) | convert(u8) | threshold(7)", u16,
     2},
    {"resized", "gray | filter(blur) | resize(50, 31) | filter(sharpen) | resize(77, 90)", u8, 3},
    {"histogram", "gray | gaussian(size=3) | orientation_histogram(cell=4) | divide(16)", u8, 3},
    {"input_as_output", "b = filter(blur); in, b, b", u8, 3},
    {"cells", "gray | regions(24, 24) | orientation_histogram(cell=8, bins=9)", u8, 3},
    {"cells_f32", "gray | regions(17, 26) | orientation_histogram(cell=5, interpolate=true)", f32, 3},
    {"patch_edges", "p = filter(blur) | regions(20, 30); p | gray | canny(20, 60), p | resize(9, 9)", u8, 3},
    {"two_patch_sizes", "regions(8, 8) | filter(sharpen), regions(13, 5) | convert(f32)", u8, 1},
};

/// Fused and unfused, on single images and on a batch of differing sizes.
void check_chain(const Chain& chain, Device device, Random& random) {
  const Pipeline pipeline = Pipeline::parse(chain.text, {.device = device});
  const std::int64_t c = chain.channels;
  const std::vector<Shape> shapes{{1, 1, c}, {2, 37, c}, {33, 3, c}, {97, 131, c}, {240, 320, c}, {11, 1400, c}};
  const std::vector<Image> frames = random_frames(shapes, chain.type, random);
  std::vector<CallData> calls{{{frames}}};
  for (const Image& frame : frames) {
    calls.push_back({{frame}});
    if (!pipeline.takes_boxes()) continue;
    calls.back().boxes = {random_boxes(frame.shape(), random.between(0, 9), random)};
    calls.front().boxes.push_back(calls.back().boxes.front());
  }
  for (const CallData& call : calls) {
    std::vector<Way> ways = ways_to_run(device, random);
    ways.push_back({{.device = device}, {}});
    ways.push_back({{.device = device}, {.fuse = false}});
    ASSERT_TRUE(matches_reference(pipeline, call, ways, random));
  }
}

/// A GPU loads tiles far from the edges in a way of their own, and a narrowed source in shorter packs than its type
/// has.
void check_narrowed(const std::string& window, Device device, Random& random) {
  for (const auto& [from, to] : {std::pair(f32, "u8"), {u16, "u8"}, {f32, "u16"}}) {
    const Pipeline pipeline =
        Pipeline::parse(fmt::format("convert({}, scale=0.5) | {}", to, window), {.device = device});
    const CallData call{{random_image(Spec::image({150, 1700}, from), Content::scene, random)}};
    ASSERT_TRUE(matches_reference(pipeline, call, ways_to_run(device, random), random));
  }
}

const bool calls_registered = [] {
  for (const std::string window :
       {"dilate(5)", "erode(15)", "median", "gaussian(size=3)", "gaussian(size=21)", "box(41)", "sobel(x)",
        "filter(sharpen)", "filter(gauss159)", "canny(20, 60)", "demosaic(bayerrg)"}) {
    std::string name = window;
    std::erase_if(name, [](char c) { return std::isalnum(c) == 0; });
    register_on_each_device("Narrowed", name,
                            [=](Device device, Random& random) { check_narrowed(window, device, random); });
  }
  for (const Chain& chain : chains) {
    register_on_each_device("Chain", chain.name,
                            [&chain](Device device, Random& random) { check_chain(chain, device, random); });
  }
  return true;
}();

class Calls : public DeviceTest {
 protected:
  std::vector<Image> frames(std::size_t count, Shape shape, Type type = u8) {
    return random_frames(std::vector(count, shape), type, random());
  }
  Image image(Shape shape, Type type = u8) { return frames(1, shape, type).front(); }

  testing::AssertionResult matches(const std::string& text, const CallData& data) {
    return matches_reference(parse(text), data, random());
  }

  /// Runs `text` from one rectangle of an image into another of the same image.
  void check_overlap(const std::string& text, const Rect& from, const Rect& to) {
    const Image original = image({90, 150, 3});
    const Image expected = clone(original);
    copy(reference::evaluate(parse(text), {original.crop(from)})[0].images[0], expected.crop(to));
    std::vector<Memory> memories{Memory::pageable};
    if (device() != cpu()) memories.insert(memories.end(), {Memory::pinned, Memory::device});
    for (const Memory memory : memories) {
      for (const Way& way : ways_to_run(device(), random())) {
        const Image parent = clone(original, memory);
        runtime::retuned(parse(text), way.options, way.tuning).run({parent.crop(from)}, {parent.crop(to)});
        ASSERT_TRUE(same_samples(clone(parent), expected)) << text << " on " << to_string(way);
      }
    }
  }
};
PIXLANE_ON_EACH_DEVICE(Calls);

TEST_P(Calls, BroadcastOneImageAgainstABatch) {
  const Shape shape{37, 70, 3};
  EXPECT_TRUE(matches("subtract(in0, in1 | filter(blur))", {{frames(4, shape), image(shape)}}));
  EXPECT_TRUE(matches("subtract(in0, in1)", {{image(shape), frames(3, shape)}}));
}

TEST_P(Calls, PairTheFramesOfTwoBatches) {
  const std::vector<Shape> shapes{{5, 9}, {64, 64}, {1, 200}};
  EXPECT_TRUE(
      matches("absdiff(in0, in1)", {{random_frames(shapes, u16, random()), random_frames(shapes, u16, random())}}));
}

TEST_P(Calls, BroadcastAnImageAgainstPatches) {
  const std::vector<Image> shots = frames(2, {40, 50});
  const std::vector<std::vector<Box>> boxes{random_boxes({40, 50}, 3, random()), random_boxes({40, 50}, 5, random())};
  EXPECT_TRUE(matches("regions(12, 10) | absdiff(in1)", {{shots, image({10, 12})}, boxes}));
  EXPECT_TRUE(matches("regions(12, 10) | absdiff(resize(12, 10))", {{shots}, boxes}));
}

TEST_P(Calls, FuseAroundAFrameReduction) {
  EXPECT_TRUE(matches("gray | filter(blur) | mean_frames | filter(sharpen)", {{frames(5, {45, 83, 3})}}));
  EXPECT_TRUE(matches("absdiff(in0, in1) | sum_frames | threshold(60)", {{frames(3, {45, 83}), image({45, 83})}}));
}

TEST_P(Calls, UseAFrameReductionInEachFrame) {
  EXPECT_TRUE(matches("m = mean_frames; absdiff(in, m), m, sum_frames", {{frames(4, {31, 67}, u16)}}));
}

TEST_P(Calls, ReduceFramesThatWereResizedToAgree) {
  EXPECT_TRUE(matches("resize(40, 30) | mean_frames", {{random_frames({{9, 9}, {70, 33}, {30, 40}}, u8, random())}}));
}

TEST_P(Calls, ShareOneListOfBoxesBetweenFrames) {
  EXPECT_TRUE(matches("regions(24, 24)", {{frames(3, {48, 64, 3})}, {random_boxes({48, 64}, 4, random())}}));
}

TEST_P(Calls, GiveAnEmptyResultForNoBoxes) {
  EXPECT_TRUE(matches("gray | regions(24, 24) | orientation_histogram", {{frames(2, {48, 64, 3})}, {{}, {}}}));
}

TEST_P(Calls, TakeManyBoxesAndManyFrames) {
  EXPECT_TRUE(matches("regions(3, 2)", {{image({20, 20})}, {random_boxes({20, 20}, 70000, random())}}));
  EXPECT_TRUE(matches("filter(sharpen)", {{frames(300, {3, 5})}}));
}

TEST_P(Calls, TakePlanarImages) {
  std::vector<Way> ways;
  for (int run = 0; run < 8; ++run) {
    for (Way way : ways_to_run(device(), random())) {
      way.planar = true;
      ways.push_back(way);
    }
  }
  EXPECT_TRUE(matches_reference(parse("filter(sharpen)"), {{image({41, 77, 3})}}, ways, random()));
  EXPECT_TRUE(matches_reference(parse("gray"), {{image({41, 77, 4}, f32)}}, ways, random()));
}

TEST_P(Calls, RunInPlace) {
  const Rect all{0, 0, 150, 90};
  for (const char* text : {"subtract(255, in)", "filter(sharpen)", "in"}) check_overlap(text, all, all);
}

TEST_P(Calls, RunIntoAnOutputThatOverlapsTheInput) {
  for (const char* text : {"subtract(255, in)", "filter(sharpen)"}) {
    check_overlap(text, {0, 0, 140, 80}, {3, 7, 140, 80});
    check_overlap(text, {3, 7, 140, 80}, {0, 0, 140, 80});
    check_overlap(text, {0, 0, 75, 90}, {75, 0, 75, 90});
  }
}

TEST_P(Calls, RefuseOutputsThatOverlapEachOther) {
  const Image parent({20, 10}, u8);
  EXPECT_THROW(
      parse("add(1), add(2)").run({image({10, 10})}, {parent.crop({0, 0, 10, 10}), parent.crop({0, 9, 10, 10})}),
      ArgumentError);
}

// Large enough for the strips, threads and stores that a device chooses by itself.
TEST_P(Calls, RunLargeImagesUntuned) {
  const std::vector<Way> untuned(3, {{.device = device()}, {}});
  const Image colour = image({1201, 2003, 3});
  EXPECT_TRUE(matches_reference(parse("filter(sharpen)"), {{colour}}, untuned, random()));
  EXPECT_TRUE(matches_reference(parse("gray | gaussian(size=5) | canny(20, 60)"), {{colour}}, untuned, random()));
  EXPECT_TRUE(matches_reference(parse("sum_frames"), {{frames(3, {1201, 2003})}}, untuned, random()));
}

TEST_P(Calls, LinkAnEdgeThatWindsThroughEveryStrip) {
  // A faint serpentine band whose only strong part is its last bend.
  const Image serpentine = make_image({203, 301}, u8, [](std::int64_t y, std::int64_t x) {
    const bool along = y % 10 >= 3 && y % 10 < 7 && x >= 3 && x < 297;
    const bool turns_left = (y + 7) / 10 % 2 == 0;
    const bool turn = y >= 3 && y < 197 && (turns_left ? x >= 3 && x < 7 : x >= 293 && x < 297);
    if (!along && !turn) return 0.0;
    return y > 190 ? 20.0 + static_cast<double>(std::max<std::int64_t>(x - 250, 0)) : 20.0;
  });
  EXPECT_TRUE(matches("canny(50, 200)", {{serpentine}}));
  const Matrix edges = rows_of(parse("canny(50, 200)")(serpentine));
  EXPECT_EQ(edges[2][100], 255);
}

}  // namespace
}  // namespace pixlane::test

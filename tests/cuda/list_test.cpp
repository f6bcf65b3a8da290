// A batch is one launch for each kernel, whatever its frames' sizes and addresses.
#include "cuda/outline.hpp"
#include "gpu_test.hpp"

namespace pixlane::test {
namespace {

class GpuList : public GpuTest {
 protected:
  /// One of them has many more blocks than the others.
  std::vector<Image> mixed_frames(int count, int channels) {
    std::vector<Image> frames{image({260, 700, channels})};
    while (std::ssize(frames) < count)
      frames.push_back(image({random().between(9, 70), random().between(9, 90), channels}));
    return frames;
  }

  static std::vector<Image> clones(const std::vector<Image>& images, Memory memory) {
    std::vector<Image> made;
    for (const Image& each : images) made.push_back(clone(each, memory));
    return made;
  }

  static std::vector<Image> outputs_for(const Pipeline& pipeline, const std::vector<Image>& frames, Memory memory) {
    std::vector<Image> made;
    const std::vector<OutputSpec> specs = pipeline.output_specs({batch(frames)});
    for (const Spec& spec : specs[0].specs) made.push_back(empty(spec, memory));
    return made;
  }

  static void expect_the_cpus(const std::string& text, const std::vector<Image>& frames,
                              const std::vector<Image>& found) {
    const Pipeline pipeline = Pipeline::parse(text, {.device = cpu()});
    const std::vector<Image> expected = outputs_for(pipeline, frames, Memory::pageable);
    pipeline.run({batch(frames)}, {batch(expected)});
    for (std::size_t i = 0; i < frames.size(); ++i)
      EXPECT_TRUE(same_samples(clone(found[i]), expected[i])) << text << ", frame " << i;
  }

  void expect_one_launch_each(const std::string& text, Memory memory) {
    const Pipeline pipeline = parse(text);
    const std::vector<Image> frames = mixed_frames(12, 3);
    const std::vector<Image> in = clones(frames, memory);
    const std::vector<Image> out = outputs_for(pipeline, frames, memory);
    const std::int64_t before = gpu::launches_of_this_thread();
    pipeline.run({batch(in)}, {batch(out)});
    EXPECT_EQ(gpu::launches_of_this_thread() - before, std::ssize(pipeline.explain({batch(in)}).launches)) << text;
    expect_the_cpus(text, frames, out);
  }
};
PIXLANE_ON_GPU(GpuList);

TEST_P(GpuList, TakesFramesOfMixedSizesInOneLaunchForEachKernel) {
  for (const char* text :
       {"resize(24, 24) | normalize(0.5, 0.2) | channels_first", "gaussian(size=5) | erode(3)", "gaussian(sigma=9)",
        "gray | canny(50, 150)", "gray | threshold(otsu) | label", "u8(in * 118 / mean(in) + column)",
        "crop(2, 3, 5, 6) | flip(x)", "resize(scale=0.7, method=cubic)",
        "gray | clahe(tiles=2) | threshold(99) | distance", "histogram"}) {
    expect_one_launch_each(text, Memory::device);
  }
}

TEST_P(GpuList, TilesFramesOfOneSizeByTheirOwnAlignment) {
  const Shape shape{20, 528};
  const Image wide = empty(Spec::image({6 * shape.height, shape.width + 16}, u8), Memory::device);
  std::vector<Image> frames;
  std::vector<Image> out;
  for (const std::int64_t x : {0, 16, 0, 3, 0, 16}) {
    out.emplace_back(wide.crop({x, std::ssize(frames) * shape.height, shape.width, shape.height}), nullptr);
    frames.push_back(image(shape));
  }
  const std::vector<Image> in = clones(frames, Memory::device);
  for (const char* text : {"median(5)", "gaussian(size=5)"}) {
    parse(text).run({batch(in)}, {batch(out)});
    expect_the_cpus(text, frames, out);
  }
}

TEST_P(GpuList, CrossesTheLinkTogether) {
  for (const Memory memory : {Memory::pageable, Memory::pinned})
    expect_one_launch_each("resize(20, 24) | add(3)", memory);
}

TEST_P(GpuList, ReducesAnyNumberOfFramesInOneLaunch) {
  constexpr std::int64_t count = 75;
  const Shape shape{9, 21, 3};
  const Image tall = image({count * shape.height, shape.width, 3});
  const Image other = image(shape);
  for (const char* text : {"sum_frames(in0) + in1", "max_frames(absdiff(in0, in1))", "median_frames(in0) - in1",
                           "mean_frames(absdiff(in0 | box(7) | median(7), in1))"}) {
    const Pipeline pipeline = parse(text);
    const auto frames_of = [&](const Image& whole) {
      return batch(whole.crop({0, 0, shape.width, shape.height}), count, shape.height * whole.stride());
    };
    const Image expected = Pipeline::parse(text, {.device = cpu()}).evaluate({frames_of(tall), other})[0].images[0];
    for (const Memory memory : {Memory::device, Memory::pageable}) {
      const Image in = clone(tall, memory);
      const Image second = clone(other, memory);
      std::vector<Image> separate;
      for (std::int64_t i = 0; i < count; ++i)
        separate.push_back(clone(tall.crop({0, i * shape.height, shape.width, shape.height}), memory));
      for (const Input& frames : {Input(frames_of(in)), Input(batch(separate))}) {
        const Image out = empty(expected.spec(), memory);
        const std::int64_t before = gpu::launches_of_this_thread();
        pipeline.run({frames, second}, {out});
        EXPECT_EQ(gpu::launches_of_this_thread() - before, std::ssize(pipeline.explain({frames, second}).launches))
            << text;
        EXPECT_TRUE(same_samples(clone(out), expected)) << text;
      }
    }
  }
}

TEST_P(GpuList, TakesTheBoxesOfAnyNumberOfFramesInOneLaunchForEachKernel) {
  const std::vector<Image> frames = mixed_frames(45, 3);
  const std::vector<Image> in = clones(frames, Memory::device);
  // The first frame has many more than the others, and some have none.
  std::vector<std::vector<Box>> boxes;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const auto number = [&](int least, int most) { return static_cast<float>(random().between(least, most)); };
    boxes.emplace_back();
    while (boxes.back().size() < (i == 0 ? 30 : i % 3))
      boxes.back().push_back({number(-3, 8), number(-3, 8), number(4, 40), number(4, 40)});
  }
  for (const char* text : {"regions(12, 10) | normalize(0.5, 0.2) | channels_first", "gray | regions(9, 9) | median(5)",
                           "regions(8, 8, method=cubic)", "gray | regions(16, 16) | canny(50, 150)", "regions | stats",
                           "u8(regions(7, 7) - mean(in) + 100)"}) {
    const Pipeline pipeline = parse(text);
    const Image expected = Pipeline::parse(text, {.device = cpu()})(batch(frames), {.boxes = boxes});
    const Image out = empty(expected.spec(), Memory::device);
    const std::int64_t before = gpu::launches_of_this_thread();
    pipeline.run({batch(in)}, {out}, {.boxes = boxes});
    EXPECT_EQ(gpu::launches_of_this_thread() - before,
              std::ssize(pipeline.explain({batch(in)}, {.boxes = boxes}).launches))
        << text;
    EXPECT_TRUE(same_samples(clone(out), expected)) << text;
    EXPECT_TRUE(same_samples(pipeline(batch(frames), {.boxes = boxes}), expected)) << text << ", from the host";
  }
}

TEST_P(GpuList, TakesTheBoxesThatItFindsOnManyFrames) {
  const std::string text = "parts = threshold(250) | components; regions(in, 3, 3, boxes=parts)";
  std::vector<Image> frames;
  while (frames.size() < 40) frames.push_back(image({12, random().between(9, 20)}));
  const std::vector<Image> in = clones(frames, Memory::device);
  const Image expected = Pipeline::parse(text, {.device = cpu()})(batch(frames));
  EXPECT_TRUE(same_samples(clone(parse(text)(batch(in))), expected));
}

TEST_P(GpuList, ABoundCallRepeatsItsLaunchesOnNewContents) {
  const std::string text = "gaussian(sigma=9) | median";
  std::vector<Image> frames = mixed_frames(5, 1);
  const std::vector<Image> in = clones(frames, Memory::device);
  const std::vector<Image> out = outputs_for(parse(text), frames, Memory::device);
  const BoundCall call = parse(text).bind({batch(in)}, {batch(out)});
  for (int run = 0; run < 3; ++run) {
    for (std::size_t i = 0; i < frames.size(); ++i) copy(frames[i] = image(frames[i].shape()), in[i]);
    call.run();
    release_memory();
    expect_the_cpus(text, frames, out);
  }
}

TEST_P(GpuList, TakesASpacedBatchForwardsAndBackwards) {
  constexpr std::size_t count = 7;
  const Shape shape{21, 33, 3};
  const Image tall = image({std::int64_t{count} * shape.height, shape.width, 3});
  for (const char* text : {"gaussian(size=5)", "u8(in * 118 / mean(in))", "u8(in - mean_frames + 128)"}) {
    for (const Memory memory : {Memory::device, Memory::pageable}) {
      const Image in = clone(tall, memory);
      const Image out = empty(tall.spec(), Memory::device);
      const std::int64_t step = shape.height * in.stride();
      std::vector<Image> frames;
      std::vector<Image> results;
      for (std::size_t i = 0; i < count; ++i) {
        const auto part = [&](const Image& whole, std::size_t index) {
          return Image(whole.crop({0, static_cast<std::int64_t>(index) * shape.height, shape.width, shape.height}),
                       nullptr);
        };
        frames.push_back(part(tall, i));
        results.push_back(part(out, count - 1 - i));
      }
      parse(text).run({batch(in.crop({0, 0, shape.width, shape.height}), count, step)},
                      {batch(results[0], count, -step)});
      expect_the_cpus(text, frames, results);
    }
  }
}

TEST_P(GpuList, RefusesSpacedOutputsThatOverlap) {
  const Image in = clone(image({40, 30}), Memory::device);
  const Image out = empty(in.spec(), Memory::device);
  const Rect top{0, 0, 30, 20};
  EXPECT_THROW(parse("add(1)").run({batch(in.crop(top), 2, 20 * 30)}, {batch(out.crop(top), 2, 19 * 30)}),
               ArgumentError);
}

}  // namespace
}  // namespace pixlane::test

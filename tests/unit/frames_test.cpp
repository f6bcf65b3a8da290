// Frames that come one at a time: jobs, queues and accumulators, on each device.
#include <gmock/gmock.h>

#include <pixlane/pixlane.hpp>
#include <thread>

#include "reference/reference.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

class FrameByFrame : public DeviceTest {
 protected:
  std::vector<Image> frames(int count, Shape shape, Type type = u8) {
    std::vector<Image> made(static_cast<std::size_t>(count));
    for (Image& frame : made) frame = random_image(Spec::image(shape, type), Content::noise, random());
    return made;
  }

  static Image expected(const std::string& text, const Input& input, const RunOptions& options = {}) {
    return reference::evaluate(Pipeline::parse(text), {input}, options)[0].images[0];
  }
};
PIXLANE_ON_EACH_DEVICE(FrameByFrame);

TEST_P(FrameByFrame, AJobGivesItsResultOrItsError) {
  const Image in = frames(1, {60, 70})[0];
  const Image out(in.spec());
  Job job = parse("filter(sharpen)").submit({in}, {out});
  job.wait();
  EXPECT_TRUE(job.done());
  EXPECT_TRUE(same_samples(out, expected("filter(sharpen)", in)));
  job = parse("resize(5, 5)").submit({in}, {out});
  EXPECT_THAT([&] { job.wait(); }, testing::ThrowsMessage<ArgumentError>(HasSubstr("must be 5x5")));
}

TEST_P(FrameByFrame, AQueueGivesResultsInOrderAndAnErrorWithItsFrame) {
  constexpr int count = 12;
  constexpr int wrong = 5;
  const std::string text = "regions(8, 8)";
  const std::vector<Image> in = frames(count, {40, 50});
  std::vector<std::vector<Box>> boxes;
  std::vector<Image> out;
  FrameQueue queue(parse(text), 3);
  for (int i = 0; i < count; ++i) {
    boxes.push_back(i == wrong ? std::vector<Box>(2) : random_boxes({40, 50}, 2, random()));
    out.emplace_back(Spec::array({2, 8, 8, 1}, u8));
    EXPECT_EQ(queue.submit({in[out.size() - 1]}, {out.back()}, {.boxes = boxes.back()}), i);
  }
  for (std::size_t i = 0; i < count; ++i) {
    EXPECT_EQ(queue.oldest(), i);
    if (i == wrong) {
      EXPECT_THROW(queue.wait(), ArgumentError);
      continue;
    }
    EXPECT_EQ(queue.wait(), i);
    EXPECT_TRUE(same_samples(out[i], expected(text, in[i], {.boxes = boxes[i]})));
  }
  EXPECT_THROW(queue.wait(), ArgumentError);
}

TEST_P(FrameByFrame, AFullQueueDropsAFrameInPlaceOfBlocking) {
  const Image in = frames(1, {400, 400})[0];
  const Image out(in.spec());
  FrameQueue queue(parse("filter(sharpen)"), 1);
  std::int64_t accepted = 0;
  // Submitting is far quicker than running, so some frame must find the place taken.
  for (; accepted < 1000 && queue.try_submit({in}, {out}); ++accepted) {
  }
  EXPECT_LT(accepted, 1000);
  EXPECT_EQ(queue.pending(), accepted);
  while (queue.pending() > 0) queue.wait();
  EXPECT_EQ(queue.try_submit({in}, {out}), accepted);
}

TEST_P(FrameByFrame, SeveralCamerasShareAPipeline) {
  const std::string text = "filter(gauss159) | canny(50, 150)";
  const Pipeline pipeline = parse(text);
  std::vector<std::jthread> cameras;
  for (int camera = 0; camera < 4; ++camera) {
    cameras.emplace_back([&, in = frames(6, {50 + camera, 80})] {
      std::vector<Image> out;
      FrameQueue queue(pipeline);
      for (const Image& frame : in) queue.submit({frame}, {out.emplace_back(frame.spec())});
      for (std::size_t i = 0; i < in.size(); ++i) {
        queue.wait();
        EXPECT_TRUE(same_samples(out[i], expected(text, in[i])));
      }
    });
  }
}

TEST_P(FrameByFrame, AnAccumulatorGivesTheBytesOfTheBatchOperators) {
  for (const Type type : {u8, u16, f32}) {
    const std::vector<Image> all = frames(7, {21, 35, 3}, type);
    for (const std::size_t window : {0U, 3U}) {
      Accumulator accumulator(all[0].spec(), {.window = static_cast<std::int64_t>(window), .device = device()});
      accumulator.add(all.back());
      accumulator.reset();
      for (std::size_t added = 1; added <= all.size(); ++added) {
        accumulator.add(device() == cpu() || added % 2 == 0 ? all[added - 1] : clone(all[added - 1], Memory::device));
        const auto counted = std::span(all).first(added).last(window > 0 ? std::min(window, added) : added);
        ASSERT_EQ(accumulator.count(), std::ssize(counted));
        const std::string sum = "sum_frames(type=" + std::string(to_string(accumulator.sum_type())) + ")";
        EXPECT_TRUE(same_samples(clone(accumulator.sum()), expected(sum, batch(counted))));
        EXPECT_TRUE(same_samples(clone(accumulator.mean()), expected("mean_frames", batch(counted))));
        EXPECT_TRUE(same_samples(clone(accumulator.mean(f32)), expected("mean_frames(type=f32)", batch(counted))));
      }
    }
  }
}

TEST_P(FrameByFrame, AnAccumulatorHoldsNoMoreThanItsTotalAndRefusesToOverflow) {
  const Image white = flat_image({50, 60}, u8, 255);
  const Memory memory = device() == cpu() ? Memory::pageable : Memory::device;
  Accumulator accumulator(white.spec(), {.type = u16, .device = device()});
  EXPECT_THROW(accumulator.sum(), ArgumentError);
  accumulator.add(white);
  release_memory();
  const std::int64_t used = memory_stats(memory).used_bytes;
  for (int i = 1; i < 257; ++i) accumulator.add(white);
  release_memory();
  EXPECT_EQ(memory_stats(memory).used_bytes, used);
  EXPECT_THROW(accumulator.add(white), TypeError);
  EXPECT_THROW(accumulator.add(flat_image({5, 6}, u8, 0)), ArgumentError);
  EXPECT_TRUE(same_samples(accumulator.sum(), flat_image({50, 60}, u16, 65535)));
}

TEST_P(FrameByFrame, MeasureTimesEachWayOrSaysWhyNot) {
  const std::vector<Measurement> ways = measure(parse("filter(sharpen)"), {frames(1, {60, 70})[0]}, {}, 0);
  ASSERT_EQ(ways.size(), 4);
  for (const Measurement& way : ways) {
    EXPECT_EQ(way.total_seconds > 0, way.device == cpu() || !system_info().gpus.empty()) << to_string(ways);
    EXPECT_EQ(way.total_seconds > 0, way.obstacle.empty());
    EXPECT_DOUBLE_EQ(way.transfer_seconds + way.compute_seconds, way.total_seconds);
  }
}

}  // namespace
}  // namespace pixlane::test

// Batches that go through their passes in groups of frames, batches of different lengths, and bound calls.
#include <gmock/gmock.h>

#include <cstring>
#include <pixlane/pixlane.hpp>

#include "runtime/testing.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Batches : public DeviceTest {
 protected:
  std::vector<Image> frames(std::size_t count, Type type = u8, Shape shape = {30, 44}) {
    std::vector<Image> made(count);
    for (Image& frame : made) frame = random_image(Spec::image(shape, type), Content::noise, random());
    return made;
  }

  /// In groups of one frame, of a few, and of all.
  testing::AssertionResult matches_in_groups(const std::string& text, const CallData& data) {
    std::vector<Way> ways;
    for (const std::int64_t bytes : {1, 5000, 0}) {
      ways.push_back({{.device = device(), .threads = 3}, {.strip_rows = random().pick({0, 7}), .group_bytes = bytes}});
    }
    return matches_reference(parse(text), data, ways, random()) << text;
  }

  static Result on_cpu(const std::string& text, List<Input> inputs, const RunOptions& options = {}) {
    return Pipeline::parse(text, {.device = cpu()}).evaluate(inputs, options).front();
  }
};
PIXLANE_ON_EACH_DEVICE(Batches);

TEST_P(Batches, GoThroughTheirPassesInGroups) {
  std::vector<Image> mixed = frames(4);
  mixed.push_back(frames(1, u8, {50, 21})[0]);
  EXPECT_TRUE(matches_in_groups("median(3) | threshold(otsu) | stats", {{mixed}}));
  EXPECT_TRUE(matches_in_groups("subtract(in0, in1 | flip(y) | flip(y)) | rotate90", {{frames(7), frames(1)[0]}}));
  const std::vector<Box> boxes = random_boxes({30, 44}, 3, random());
  EXPECT_TRUE(matches_in_groups("filter(blur) | regions(9, 7) | flip(y)", {{mixed}, {boxes, {}, boxes, boxes, {}}}));
  EXPECT_TRUE(matches_in_groups("g = add(1); multiply(g, g) | regions(60, 50)", {{frames(5)}, {boxes}}));
}

TEST_P(Batches, AreAddedUpInGroups) {
  for (const Type type : {u8, u16, f32}) {
    EXPECT_TRUE(matches_in_groups("median(3) | flip(y) | mean_frames | filter(blur)", {{frames(11, type)}}));
  }
  EXPECT_TRUE(matches_in_groups("x = median(3); m = mean_frames(x); absdiff(x, m) | sum_frames, m, m", {{frames(9)}}));
  EXPECT_TRUE(matches_in_groups("x = median(3); add(x, mean_frames(x)) | regions(5, 5)",
                                {{frames(6)}, {random_boxes({30, 44}, 2, random())}}));
}

TEST_P(Batches, MayDifferInLengthWhereOneIsReduced) {
  EXPECT_TRUE(matches_in_groups("subtract(in0, in1 | mean_frames)", {{frames(3), frames(8)}}));
  EXPECT_TRUE(matches_in_groups("subtract(in1, in0 | median(3) | flip(y) | mean_frames)", {{frames(9), frames(2)}}));
  EXPECT_TRUE(
      matches_in_groups("absdiff(sum_frames(in0), sum_frames(in1)), in0, in1 | flip(y)", {{frames(2), frames(5)}}));
  const std::vector<Box> boxes = random_boxes({30, 44}, 2, random());
  EXPECT_TRUE(matches_in_groups("subtract(in1, mean_frames(in0)) | regions(8, 8)",
                                {{frames(5), frames(2)}, {boxes, {boxes[0]}}}));
}

TEST_P(Batches, MustBeEquallyLongWhereTheirFramesMeet) {
  const auto three = frames(3);
  const auto four = frames(4);
  EXPECT_THAT(
      [&] {
        parse("add(in0, in1) | mean_frames").evaluate({batch(three), batch(four)});
      },
      ThrowsMessage<ArgumentError>(HasSubstr("add: batches must be equally long, but in0 has 3 frames and in1 has 4")));
  EXPECT_THAT(
      [&] {
        parse("add(in0, mean_frames(in1))").evaluate({batch(three), batch(std::vector<Image>())});
      },
      ThrowsMessage<ArgumentError>(HasSubstr("the batch is empty")));
}

TEST_P(Batches, MayOverwriteTheirOwnFramesOrOthers) {
  const std::string text = "filter(sharpen)";
  const Pipeline pipeline = runtime::retuned(parse(text), {.device = device()}, {.group_bytes = 1});
  for (const std::ptrdiff_t shift : {0, 1}) {
    const std::vector<Image> given = frames(5);
    const Result expected = on_cpu(text, {batch(given)});
    std::vector<Image> outputs = given;
    std::ranges::rotate(outputs, outputs.begin() + shift);
    pipeline.run({batch(given)}, {batch(outputs)});
    for (std::size_t i = 0; i < given.size(); ++i) EXPECT_TRUE(same_samples(outputs[i], expected.images[i])) << shift;
  }
}

using BoundCalls = Batches;
PIXLANE_ON_EACH_DEVICE(BoundCalls);

TEST_P(BoundCalls, ReadTheirInputsAndBoxesAnewEachTime) {
  const std::string text = "median(3) | regions(8, 8)";
  const Image input = frames(1)[0];
  std::vector<Box> boxes{{1, 2, 20, 10}, {5, 5, 9, 9}};
  const BoundCall call = parse(text).bind({input}, {}, {.boxes = boxes});
  for (int round = 0; round < 3; ++round) {
    copy(frames(1)[0], input);
    boxes[1][0] += 4;
    call.run();
    release_memory();
    EXPECT_TRUE(same_samples(call.results()[0].images[0], on_cpu(text, {input}, {.boxes = boxes}).images[0]));
  }
  boxes[1][2] = 0;
  EXPECT_THAT([&] { call.run(); }, ThrowsMessage<ArgumentError>(HasSubstr("box 1")));
}

TEST_P(BoundCalls, AllocateTheOutputsThatAreLeftOut) {
  const Memory memory = device() == cpu() ? Memory::pageable : Memory::device;
  const Image original = frames(1)[0];
  const Image input = clone(original, memory);
  const Image given = empty(input.spec(), memory);
  const BoundCall call = parse("x = median(3) | flip(y); x, stats(x)").bind({input}, {given, View{}});
  for (int round = 0; round < 2; ++round) call.run();
  EXPECT_EQ(call.results()[0].images[0].data(), given.data());
  EXPECT_TRUE(same_samples(clone(given), on_cpu("median(3) | flip(y)", {original}).images[0]));
  EXPECT_TRUE(same_samples(clone(call.results()[1].images[0]), on_cpu("median(3) | stats", {original}).images[0]));
}

TEST_P(BoundCalls, AreCheckedWhenTheyAreMade) {
  const Image input = frames(1)[0];
  EXPECT_THAT(
      [&] {
        parse("filter(blur)").bind({input}, {Image({3, 3}, u8)});
      },
      ThrowsMessage<ArgumentError>(HasSubstr("output 0 must be 44x30")));
  EXPECT_THAT([&] { parse("in, flip(x)").bind({input}, {View{}}); },
              ThrowsMessage<ArgumentError>(HasSubstr("2 output(s)")));
}

TEST_P(BoundCalls, KeepTheirScratchMemory) {
  const Memory memory = device() == cpu() ? Memory::pageable : Memory::device;
  const Image input = clone(frames(1, u8, {300, 400})[0], memory);
  const BoundCall call = parse("median(3) | flip(y) | gaussian(size=75)").bind({input});
  const auto allocations_of_a_run = [&] {
    release_memory();
    const std::int64_t before = memory_stats(memory).allocations;
    call.run();
    return memory_stats(memory).allocations - before;
  };
  EXPECT_GT(allocations_of_a_run(), 0);
  EXPECT_EQ(allocations_of_a_run(), 0);
}

/// The scratch memory that a call takes, which the pool keeps afterwards.
std::int64_t scratch_of(const std::string& text, Device device, std::size_t count, const RunOptions& options = {}) {
  const Memory memory = device == cpu() ? Memory::pageable : Memory::device;
  Random random(3);
  const Image frame = clone(random_image(Spec::image({300, 400, 3}, u8), random), memory);
  const std::vector frames(count, frame);
  const Pipeline pipeline =
      runtime::retuned(Pipeline::parse(text), {.device = device, .threads = 2}, {.group_bytes = 1 << 20});
  const BoundCall call = pipeline.bind({batch(frames)}, {}, options);
  release_memory();
  const std::int64_t before = memory_stats(memory).used_bytes;
  call.run();
  return memory_stats(memory).used_bytes - before;
}

TEST_P(Batches, NeedTemporariesForNeitherAllFramesNorAllPasses) {
  constexpr std::int64_t frame_bytes = std::int64_t{300} * 400 * 3;
  const std::size_t count = device() == cpu() ? 200 : 24;
  for (const char* text :
       {"median(3) | threshold(otsu) | stats", "x = flip(y); absdiff(x, mean_frames(x)) | sum_frames"}) {
    EXPECT_LT(scratch_of(text, device(), count), 12 * frame_bytes) << text;
  }
  std::string flips = "in";
  for (int pass = 0; pass < 20; ++pass) flips += " | flip(y)";
  EXPECT_LT(scratch_of(flips, device(), 1), 3 * frame_bytes);
  const std::vector<Box> box{{5, 5, 20, 20}};
  EXPECT_LT(scratch_of("g = gray; add(g, g) | regions(8, 8)", device(), count, {.boxes = box}), 6 * frame_bytes);
}

}  // namespace
}  // namespace pixlane::test

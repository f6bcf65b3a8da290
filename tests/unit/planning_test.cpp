// Which stages are fused on each back end, and what explain says of it.
#include <gmock/gmock.h>

#include <pixlane/pixlane.hpp>

#include "plan/lower.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const ConstView colour(nullptr, {4320, 7680, 3}, u8);

Explanation explain(const std::string& text, const Input& input = colour, const RunOptions& run = {}) {
  return Pipeline::parse(text, {.device = cpu()}).explain({input}, run);
}

std::vector<std::size_t> stages_in_each_pass(const Explanation& explanation) {
  std::vector<std::size_t> counts;
  for (const Explanation::Pass& pass : explanation.passes) counts.push_back(pass.stages.size());
  return counts;
}

TEST(Planning, AChainReadsItsInputOnceAndWritesItsOutputOnce) {
  const Explanation chain = explain("gray | gaussian(size=5) | filter(sharpen) | multiply(2) | threshold(99)");
  ASSERT_THAT(stages_in_each_pass(chain), ElementsAre(5));
  EXPECT_EQ(chain.passes[0].bytes_read, colour.spec().bytes());
  EXPECT_EQ(chain.passes[0].bytes_written, colour.spec().bytes() / 3);
}

TEST(Planning, GathersAndReductionsFuseWithTheirNeighbours) {
  const std::vector<Box> boxes{{0, 0, 50, 50}};
  EXPECT_THAT(stages_in_each_pass(explain("gray | regions(24, 24) | orientation_histogram", colour, {.boxes = boxes})),
              ElementsAre(3));
  const std::vector frames(3, colour);
  EXPECT_THAT(stages_in_each_pass(explain("filter(blur) | mean_frames | gray", batch(frames))), ElementsAre(3));
}

TEST(Planning, ACutSaysWhy) {
  const Explanation whole = explain("gray | canny(50, 150) | filter(blur)");
  ASSERT_THAT(stages_in_each_pass(whole), ElementsAre(2, 1));
  EXPECT_THAT(whole.passes[0].cut_reason, HasSubstr("needs the whole image"));
  EXPECT_THAT(to_string(explain("filter(blur) | gaussian(size=255)")), HasSubstr("reads 255 rows at once"));
}

TEST(Planning, ALongChainOfResizesIsCut) {
  std::string text = "gray";
  for (int i = 0; i < 6; ++i) text += " | resize(" + std::to_string(100 + i) + ", 90)";
  EXPECT_EQ(explain(text).passes.size(), 1);
  EXPECT_EQ(explain(text + " | resize(50, 50)").passes.size(), 2);
}

TEST(Planning, HintsNameWhatWouldHelp) {
  const Pipeline pipeline = Pipeline::parse("filter(sharpen)", {.device = cuda(), .threads = 1});
  const Explanation pageable = pipeline.explain({colour});
  EXPECT_THAT(pageable.hints, testing::Contains(HasSubstr("the input is pageable; pinned memory would save about")));
  const Explanation pinned = pipeline.explain({ConstView(nullptr, colour.spec(), packed, Memory::pinned)});
  EXPECT_THAT(pinned.hints, ElementsAre(HasSubstr("keeping the images on the GPU")));
  EXPECT_LT(pinned.cuda_seconds, pageable.cuda_seconds);
  EXPECT_EQ(pinned.upload_bytes, colour.spec().bytes());
}

TEST(Planning, WrongCallsNameTheirFault) {
  const auto refuses = [](const std::string& text, const Input& input, const std::string& says) {
    EXPECT_THAT([&] { explain(text, input); }, testing::ThrowsMessage<Error>(HasSubstr(says))) << text;
  };
  refuses("canny(50, 150)", colour, "add gray");
  refuses("gray", ConstView(nullptr, {4, 4, 3}, u32), "gray takes");
  refuses("sum_frames", colour, "takes a batch");
  refuses("sum_frames", batch(std::vector{colour, ConstView(nullptr, {5, 5, 3}, u8)}), "frame 1 is 5x5");
  refuses("regions(8, 8)", colour, "needs boxes");
  refuses("add(in0, in1)", colour, "takes 2 input");
  const std::vector<Box> boxes{{0, 0, 5, 5}, {3, 3, 0.2F, 5}};
  EXPECT_THAT([&] { explain("regions(8, 8)", colour, {.boxes = boxes}); },
              testing::ThrowsMessage<ArgumentError>(HasSubstr("box 1")));
}

TEST(Planning, AProgramKeepsTheNodesThatItsLabelsName) {
  auto node = std::make_shared<graph::NodeData>(gray(input()).data());
  const std::weak_ptr<graph::NodeData> watched = node;
  const plan::Signature signature{.inputs = {{.element = {.format = Format::rgb, .channels = 3}}}};
  const plan::Program program = plan::lower(graph::Graph({Node(std::move(node))}), signature, {});
  ASSERT_FALSE(watched.expired());
  EXPECT_EQ(program.values.back().label.text(), "gray");
}

}  // namespace
}  // namespace pixlane::test

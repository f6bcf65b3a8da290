// Many threads at once, sharing pipelines and building their own.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <pixlane/memory.hpp>
#include <thread>

#include "support/check.hpp"

namespace pixlane::test {
namespace {

class Threads : public DeviceTest {};
PIXLANE_ON_EACH_DEVICE(Threads);

TEST_P(Threads, SixteenGiveTheBytesOfOne) {
  constexpr int threads = 16;
  constexpr int rounds = 6;
  const std::vector<std::string> texts{
      "gray | gaussian(size=5) | canny(20, 60)", "gray | threshold(otsu) | open | components",
      "gray | regions(24, 24) | orientation_histogram", "gamma(2.2) | resize(99, 77) | stats"};
  const auto own_text = [](int thread) {
    return fmt::format("filter([[1, {}, 1]], divisor=20) | lut([[9, {}]])", thread + 2, thread);
  };
  std::vector<Pipeline> shared;
  shared.reserve(2 * texts.size());
  for (const std::string& text : texts) shared.insert(shared.end(), {parse(text), Pipeline::parse(text)});
  const std::vector<Box> boxes = random_boxes({200, 200, 3}, 20, random());
  const auto call = [&](const Pipeline& pipeline, const Image& frame) {
    return clone(pipeline(frame, {.boxes = pipeline.takes_boxes() ? Boxes(boxes) : Boxes()}));
  };

  std::vector<Image> frames;
  std::vector<std::vector<Image>> expected(threads);
  for (int thread = 0; std::vector<Image> & results : expected) {
    const Spec spec = Spec::image({random().between(100, 300), random().between(100, 400), 3}, u8);
    const Image& frame = frames.emplace_back(random_image(spec, Content::scene, random()));
    for (const std::string& text : texts) results.push_back(call(Pipeline::parse(text, {cpu(), 1}), frame));
    results.push_back(call(Pipeline::parse(own_text(thread++), {cpu(), 1}), frame));
  }

  std::vector<std::jthread> callers;
  callers.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    callers.emplace_back([&, thread] {
      const Image frame = clone(frames[thread], device() != cpu() && thread % 3 > 0
                                                    ? (thread % 3 == 1 ? Memory::pinned : Memory::device)
                                                    : Memory::pageable);
      for (std::size_t turn = thread; turn < thread + rounds * shared.size(); ++turn) {
        const std::size_t which = turn % shared.size();
        EXPECT_TRUE(same_samples(call(shared[which], frame), expected[thread][which / 2])) << texts[which / 2];
        if (which == 0) {
          EXPECT_TRUE(same_samples(call(parse(own_text(static_cast<int>(thread))), frame), expected[thread].back()));
        }
        if (turn == 2 * thread + 1) release_memory();
      }
    });
  }
}

}  // namespace
}  // namespace pixlane::test

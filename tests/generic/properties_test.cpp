// Properties of random pipelines. The seed is fixed; RC_PARAMS="seed=7 max_success=10000" explores further.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <functional>
#include <set>

#include "generic/random_pipeline.hpp"
#include "graph/node.hpp"

namespace pixlane::test {
namespace {

/// Checks `property` on many calls, and shrinks a failure to one with few operators.
void for_random_calls(Mostly mostly,
                      const std::function<testing::AssertionResult(const RandomCall&, Random&)>& property) {
  setenv("RC_PARAMS", "seed=1 max_success=600", /*replace=*/0);
  EXPECT_TRUE(rc::check([&] {
    Random random(*rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())));
    const RandomCall call = random_call(*rc::gen::inRange(1, 14), random, {.mostly = mostly});
    const testing::AssertionResult result = property(call, random);
    if (!result) RC_FAIL(result.message());
  }));
}

testing::AssertionResult same_fused_and_unfused(const RandomCall& call, Device device, Random& random) {
  std::vector<Way> ways = ways_to_run(device, random);
  ways.push_back(random.pick(ways));
  ways.back().tuning.fuse = false;
  return matches_reference(call.pipeline, call.data, ways, random);
}

class RandomGraph : public testing::TestWithParam<Mostly> {};
INSTANTIATE_TEST_SUITE_P(, RandomGraph, testing::Values(Mostly::stages, Mostly::formulas),
                         [](const testing::TestParamInfo<Mostly>& mostly) {
                           return mostly.param == Mostly::stages ? "stages" : "formulas";
                         });

TEST_P(RandomGraph, GivesTheReferenceBytesFusedAndUnfused) {
  for_random_calls(GetParam(),
                   [](const RandomCall& call, Random& random) { return same_fused_and_unfused(call, cpu(), random); });
}

TEST_P(RandomGraph, PrintsToTextThatParsesBackEqual) {
  for_random_calls(GetParam(), [](const RandomCall& call, Random& /*random*/) {
    const std::string text = call.pipeline.text();
    const Pipeline parsed = Pipeline::parse(text);
    if (parsed == call.pipeline && parsed.text() == text) return testing::AssertionSuccess();
    return testing::AssertionFailure() << text << "\nparses to\n" << parsed.text();
  });
}

TEST(RandomPipeline, UsesEveryOperator) {
  std::set<std::string_view> used;
  const std::function<void(const Node&)> visit = [&](const Node& node) {
    if (node.data().op != nullptr) used.insert(node.data().op->info.name);
    for (const Node& input : node.data().inputs) visit(input);
  };
  Random random(1);
  // An operator that one draw in 20 reaches fails this once in a billion seeds.
  for (const OperatorInfo* info : operators()) {
    for (int draw = 0; draw < 400 && !used.contains(info->name); ++draw)
      std::ranges::for_each(random_call(2, random, {.wanted = info}).pipeline.outputs(), visit);
    EXPECT_TRUE(used.contains(info->name)) << info->name;
  }
}

// A GPU compiles for each pipeline, so it gets a few, each a test of its own.
const bool properties_registered = [] {
  const char* asked = std::getenv("PIXLANE_RANDOM_PIPELINES");
  const int count = asked != nullptr ? std::stoi(asked) : 16;
  for (int index = 0; index < count; ++index) {
    register_on_each_device("FixedRandomPipeline", fmt::format("number_{}", index), [=](Device device, Random& random) {
      EXPECT_TRUE(
          same_fused_and_unfused(random_call(4 + index / 16 % 8, random, {.may_be_large = true}), device, random));
    });
    register_on_each_device("FixedRandomFormula", fmt::format("number_{}", index), [=](Device device, Random& random) {
      EXPECT_TRUE(same_fused_and_unfused(
          random_call(6 + index % 12, random, {.mostly = Mostly::formulas, .may_be_large = true}), device, random));
    });
  }
  return true;
}();

}  // namespace
}  // namespace pixlane::test

// The part of a frame that is uploaded for a list of boxes.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "ops/regions.hpp"
#include "support/random.hpp"

namespace pixlane::test {
namespace {

TEST(BoxWindows, AtAGlanceAreTheHullOfEachBoxsOwn) {
  Random random(1);
  const auto quarters = [&](int least, int most) { return static_cast<float>(random.between(least, most)) / 4; };
  for (int trial = 0; trial < 200; ++trial) {
    ops::Regions stage;
    stage.format = random.pick({BoxFormat::xywh, BoxFormat::xyxy});
    const float share_of_corner = stage.format == BoxFormat::xyxy ? 1 : 0;
    std::vector<float> boxes;
    Rect wanted;
    for (std::int64_t count = random.between(1, 5); count > 0; --count) {
      const float x = quarters(-99, 999);
      const float y = quarters(-99, 999);
      const float third = quarters(8, 99) + share_of_corner * x;
      const float fourth = quarters(8, 99) + share_of_corner * y;
      boxes.insert(boxes.end(), {x, y, third, fourth});
      wanted = hull(wanted, stage.window_of({x, y, third, fourth}).value_or(Rect{}));
    }
    EXPECT_EQ(stage.window_at_a_glance(boxes), wanted);
  }
}

TEST(BoxWindows, AreNotSettledAtAGlanceIfOneBoxIsInvalid) {
  const ops::Regions stage;
  for (std::size_t column = 0; column < 4; ++column) {
    for (const float bad : {std::nanf(""), std::numeric_limits<float>::infinity(), 0x1p30F, -0x1p30F}) {
      std::vector<float> boxes{1, 2, 30, 40, 5, 6, 70, 80};
      ASSERT_TRUE(stage.window_at_a_glance(boxes));
      boxes[column] = bad;
      EXPECT_FALSE(stage.window_at_a_glance(boxes)) << bad << " in column " << column;
    }
  }
}

}  // namespace
}  // namespace pixlane::test

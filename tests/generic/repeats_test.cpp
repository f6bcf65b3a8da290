// A pipeline keeps what it has worked out for its last call. No call may depend on the one before it.
#include <gtest/gtest.h>

#include <functional>
#include <pixlane/pixlane.hpp>

#include "reference/reference.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using Step = std::function<void()>;

class Repeats : public DeviceTest {
 protected:
  Image image(Shape shape, Type type = u8, Format format = Format::unspecified) {
    return random_image(Spec::image(shape, type, format), random());
  }

  /// Runs into new outputs of `layout`, and compares them with the reference's.
  static void check(const Pipeline& pipeline, const CallData& data, Layout layout = Layout::interleaved) {
    const std::vector<Result> expected = reference::evaluate(pipeline, data.views(), data.options());
    Result result{expected[0].scope, {}};
    for (const Image& each : expected[0].images) {
      const bool is_image = each.spec().kind() == Kind::image;
      result.images.emplace_back(is_image ? Spec::image(each.shape(), each.type(), each.format(), layout)
                                          : each.spec());
    }
    pipeline.run(data.views(), {result}, data.options());
    for (std::size_t i = 0; i < result.images.size(); ++i) {
      EXPECT_TRUE(same_samples(result.images[i], expected[0].images[i]));
    }
  }

  static void run_every_pair(const std::vector<Step>& steps) {
    for (std::size_t first = 0; first < steps.size(); ++first) {
      for (std::size_t second = 0; second < steps.size(); ++second) {
        SCOPED_TRACE(testing::Message() << "step " << second << " after step " << first);
        steps[first]();
        steps[second]();
      }
    }
  }
};
PIXLANE_ON_EACH_DEVICE(Repeats);

TEST_P(Repeats, CallsOfAnyFormFollowEachOther) {
  const Pipeline pipeline = parse("filter(sharpen) | color_matrix([[1, 0, 0.5], [0, 1, 0], [0.25, 0, 0]])");
  constexpr Shape shape{9, 14, 3};
  const auto in_place = [&] {
    const Image both = image(shape);
    const Image expected = reference::evaluate(pipeline, {both})[0].images[0];
    pipeline.run({both}, {both});
    EXPECT_TRUE(same_samples(both, expected));
  };
  const auto with_gaps = [&] {
    const Image parent = image({12, 20, 3});
    check(pipeline, {{Image(parent.crop({2, 1, shape.width, shape.height}), parent.owner())}});
  };
  const std::vector<Box> boxes{{0, 0, 4, 4}};
  run_every_pair({
      [&] { check(pipeline, {{image(shape)}}); },
      [&] { check(pipeline, {{image(shape)}}, Layout::planar); },
      [&] { check(pipeline, {{image(shape, u8, Format::bgr)}}); },
      [&] { check(pipeline, {{image(shape, u16)}}); },
      [&] {
        check(pipeline, {{image({14, 9, 3})}});
      },
      [&] { check(pipeline, {{std::vector{image(shape)}}}); },
      [&] {
        check(pipeline, {{std::vector{image(shape), image(shape)}}});
      },
      [&] {
        check(pipeline, {{std::vector{image(shape), image({5, 30, 3})}}});
      },
      in_place,
      with_gaps,
      [&] { EXPECT_EQ(pipeline.output_specs({batch(std::vector{image(shape)})})[0].scope, Scope::frame); },
      [&] { EXPECT_THROW(pipeline.run({image(shape)}, {image(shape, u16)}), ArgumentError); },
      [&] { EXPECT_THROW(pipeline.run({image(shape)}, {image(shape)}, {boxes}), ArgumentError); },
      [&] {
        EXPECT_THROW(pipeline.run({image(shape), image(shape)}, {image(shape)}), ArgumentError);
      },
      [&] { EXPECT_THROW(pipeline.run({ConstView(nullptr, shape, u8)}, {image(shape)}), ArgumentError); },
  });
}

TEST_P(Repeats, BoxesAreNeverKept) {
  const Pipeline pipeline = parse("regions(4, 5)");
  const Image frame = image({20, 30, 1});
  const auto with_boxes = [&](std::int64_t count) {
    return [&, count] { check(pipeline, {{frame}, {random_boxes(frame.shape(), count, random())}}); };
  };
  run_every_pair({with_boxes(2), with_boxes(3), [&] { EXPECT_THROW(pipeline(frame), ArgumentError); }});
}

TEST_P(Repeats, ARefusedSizeIsRefusedAgain) {
  const Pipeline pipeline = parse("add(in0, in1)");
  const Image small = image({4, 5, 1});
  const Image large = image({6, 5, 1});
  run_every_pair({[&] {
                    check(pipeline, {{small, small}});
                  },
                  [&] {
                    EXPECT_THROW(pipeline.run({small, large}, {image({4, 5, 1})}), ArgumentError);
                  }});
}

}  // namespace
}  // namespace pixlane::test

// Results worked out by hand, each for a kind of fault that other libraries have had. They check the reference too.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numbers>
#include <pixlane/pixlane.hpp>
#include <thread>

#include "reference/reference.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using Index = std::int64_t;

Index count_of(const Matrix& rows, double level) {
  Index count = 0;
  for (const auto& row : rows) count += std::ranges::count(row, level);
  return count;
}

Image half_white() {
  return make_image({16, 16}, u8, [](Index, Index x) { return x < 8 ? 0 : 255; });
}

class KnownAnswer : public DeviceTest {
 protected:
  static Matrix run(const std::string& text, const std::vector<Input>& inputs) {
    const Pipeline pipeline = parse(text);
    const Image result = pipeline.evaluate(inputs)[0].images[0];
    EXPECT_TRUE(same_samples(result, reference::evaluate(pipeline, inputs)[0].images[0])) << text;
    return rows_of(result);
  }
};
PIXLANE_ON_EACH_DEVICE(KnownAnswer);

TEST_P(KnownAnswer, FilterCorrelatesAndConvolveFlips) {
  const Image impulse = make_image({7, 7}, u8, [](Index y, Index x) { return y == 3 && x == 3 ? 1 : 0; });
  const auto centre = [&](const char* name) {
    return rows_of(image_of(run(fmt::format("{}([[1,2,3],[4,5,6],[7,8,9]])", name), {impulse}), u8).crop({2, 2, 3, 3}));
  };
  EXPECT_EQ(centre("filter"), (Matrix{{9, 8, 7}, {6, 5, 4}, {3, 2, 1}}));
  EXPECT_EQ(centre("convolve"), (Matrix{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}));
}

TEST_P(KnownAnswer, DivisionRoundsToNearest) {
  const Image dot = image_of({{0, 0, 0}, {0, 8, 0}, {0, 0, 0}}, u8);
  EXPECT_EQ(count_of(run("filter(box_blur, border=replicate)", {dot}), 1), 9);
  EXPECT_EQ(run("filter([[1]], divisor=2)", {image_of({{1, 3, 5, 7}}, u8)}), (Matrix{{0, 2, 2, 4}}));
}

TEST_P(KnownAnswer, BordersRepeatUnderAKernelWiderThanTheImage) {
  const Matrix result = run("filter([[1,1,1,1,1,1,1,1,1]], divisor=9)", {image_of({{10, 20, 40}}, f32)});
  EXPECT_NEAR(result[0][0], 21.111, 1e-3);
  EXPECT_NEAR(result[0][1], 22.222, 1e-3);
  EXPECT_NEAR(result[0][2], 24.444, 1e-3);
}

TEST_P(KnownAnswer, EachBorderPadsAsItsNameSays) {
  const Image row = image_of({{1, 2, 3, 4}}, u8);
  const auto shifted = [&](const char* border) {
    return run(fmt::format("filter([[1,0,0,0,0,0,0]], {})", border), {row});
  };
  EXPECT_EQ(shifted("border=mirror"), (Matrix{{4, 3, 2, 1}}));
  EXPECT_EQ(shifted("border=reflect"), (Matrix{{3, 2, 1, 1}}));
  EXPECT_EQ(shifted("border=replicate"), (Matrix{{1, 1, 1, 1}}));
  EXPECT_EQ(shifted("border=constant, value=9"), (Matrix{{9, 9, 9, 1}}));
}

TEST_P(KnownAnswer, GaussianKeepsAFlatImageFlat) {
  for (const auto& [type, level] : {std::pair(u8, 255.0), std::pair(u16, 65535.0)}) {
    for (const double sigma : {0.5, 3.0, 10.0, 250.0}) {
      const Matrix result = run(fmt::format("gaussian(sigma={})", sigma), {flat_image({9, 21}, type, level)});
      EXPECT_EQ(count_of(result, level), 9 * 21) << to_string(type) << ", sigma " << sigma;
    }
  }
}

TEST_P(KnownAnswer, LargeGaussianIsWithinOneLevelOfDoublePrecision) {
  constexpr double sigma = 100;
  constexpr Index radius = 300;
  constexpr Index width = 900;
  const auto line = [](Index x) { return x % 97 < 9 ? 255.0 : 0.0; };
  const Image lines = make_image({2, width}, u8, [&](Index, Index x) { return line(x); });
  const Matrix result = run("gaussian(sigma=100, border=replicate)", {lines});
  for (Index x = 0; x < width; ++x) {
    double sum = 0;
    double total = 0;
    for (Index k = -radius; k <= radius; ++k) {
      const double weight = std::exp(static_cast<double>(-k * k) / (2 * sigma * sigma));
      sum += weight * line(std::clamp<Index>(x + k, 0, width - 1));
      total += weight;
    }
    ASSERT_NEAR(result[1][static_cast<std::size_t>(x)], sum / total, 1) << "column " << x;
  }
}

TEST_P(KnownAnswer, LargeSobelDoesNotOverflow) {
  EXPECT_EQ(std::ranges::max(run("sobel(x, size=7)", {half_white()})[5]), 163200);
}

TEST_P(KnownAnswer, AngleIsWithinAThousandthOfADegree) {
  const Image gx = make_image({201, 201}, i16, [](Index, Index x) { return (x - 100) * 37; });
  const Image gy = make_image({201, 201}, i16, [](Index y, Index) { return (y - 100) * 41; });
  const Matrix angles = run("angle(in0, in1)", {gx, gy});
  for (std::size_t y = 0; y < angles.size(); ++y) {
    for (std::size_t x = 0; x < angles[y].size(); ++x) {
      const double radians = std::atan2((static_cast<double>(y) - 100) * 41, (static_cast<double>(x) - 100) * 37);
      ASSERT_NEAR(angles[y][x], std::fmod(radians * 180 / std::numbers::pi + 360, 360), 0.001);
    }
  }
}

TEST_P(KnownAnswer, CannyMarksAStepOnceToTheImagesEdge) {
  const Image column_7 = make_image({16, 16}, u8, [](Index, Index x) { return x == 7 ? 255 : 0; });
  EXPECT_EQ(run("canny(50, 150)", {half_white()}), rows_of(column_7));
}

TEST_P(KnownAnswer, CannyFollowsAWeakEdgeAnyDistance) {
  const Image fading =
      make_image({2048, 16}, u8, [](Index y, Index x) { return x < 8 ? 0 : std::max<Index>(20, 60 - y); });
  EXPECT_EQ(count_of(run("canny(50, 150)", {fading}), 255), 2048);
  EXPECT_EQ(count_of(run("canny(50, 150)", {fading.crop({0, 100, 16, 1948})}), 255), 0);
}

TEST_P(KnownAnswer, ResizeSamplesAtPixelCentres) {
  EXPECT_EQ(run("resize(4, 1)", {image_of({{0, 100}}, u8)}), (Matrix{{0, 25, 75, 100}}));
}

TEST_P(KnownAnswer, HistogramCountsLongRunsOfOneLevel) {
  for (const int channels : {1, 2, 3, 4}) {
    for (const std::int64_t width : {64, 127, 128, 959, 1024, 2999}) {
      for (const int level : {0, 63, 128, 255}) {
        const Matrix counts = rows_of(parse("histogram")(flat_image({70, width, channels}, u8, level)));
        Matrix expected(256, std::vector<double>(static_cast<std::size_t>(channels)));
        std::ranges::fill(expected[static_cast<std::size_t>(level)], static_cast<double>(70 * width));
        EXPECT_EQ(counts, expected) << channels << " channels, width " << width << ", level " << level;
      }
    }
    const Image image = random_image(Spec::image({40, 2100, channels}, u8), random());
    EXPECT_TRUE(matches_reference(parse("histogram"), {{image}}, random()));
  }
}

TEST_P(KnownAnswer, HistogramFolds180DegreesToBinZero) {
  const Matrix cells =
      run("orientation_histogram", {make_image({24, 24}, u8, [](Index, Index x) { return 230 - 10 * x; })});
  EXPECT_EQ(std::vector(cells[1].begin() + 9, cells[1].begin() + 18),
            (std::vector<double>{5120, 0, 0, 0, 0, 0, 0, 0, 0}));
}

TEST_P(KnownAnswer, HistogramBoundariesBelongToTheBinAbove) {
  const std::vector<std::pair<Index, Index>> directions{{1, 0},  {1, 1},   {0, 1},  {-1, 1},
                                                        {-1, 0}, {-1, -1}, {0, -1}, {1, -1}};
  for (std::size_t bin = 0; bin < directions.size(); ++bin) {
    const auto slope = directions[bin];
    const Image ramp =
        make_image({3, 3}, u8, [&](Index y, Index x) { return 100 + slope.first * x + slope.second * y; });
    EXPECT_EQ(run("orientation_histogram(cell=1, bins=8, signed=true, weight=count)", {ramp})[1][8 + bin], 1) << bin;
  }
}

TEST_P(KnownAnswer, SumOfManyFramesWidens) {
  const std::vector<Image> frames(258, flat_image({3, 5}, u8, 255));
  EXPECT_EQ(count_of(run("sum_frames", {batch(frames)}), 65790), 15);
}

TEST_P(KnownAnswer, AViewIsAWholeImage) {
  for (const char* text : {"filter(blur)", "filter(gauss159)", "gaussian(size=5)", "gaussian(size=31)"}) {
    for (Index offset = 0; offset < 4; ++offset) {
      const Rect rect{offset, offset, 17, 10};
      const auto framed = [&](double outside) {
        return make_image({16, 24}, u8, [&](Index y, Index x) {
          return y >= offset && y < offset + 10 && x >= offset && x < offset + 17 ? 100 : outside;
        });
      };
      const Image parent = flat_image({16, 24}, u8, 7);
      parse(text).run({framed(255).crop(rect)}, {parent.crop(rect)});
      EXPECT_TRUE(same_samples(parent, framed(7))) << text << " at " << offset;
    }
  }
}

TEST_P(KnownAnswer, TwoThreadsKeepTheirOwnKernels) {
  const Image flat = flat_image({64, 64}, u8, 100);
  std::atomic<int> wrong = 0;
  const auto work = [&](const Pipeline& pipeline, double level) {
    for (int call = 0; call < 200; ++call)
      wrong += count_of(rows_of(pipeline(flat)), level) == flat.spec().bytes() ? 0 : 1;
  };
  std::thread other(work, parse("filter([[1,-1,1],[-1,3,-1],[1,-1,-1]])"), 100);
  work(parse("filter([[1,-1,1],[-1,4,-1],[1,-1,-1]])"), 200);
  other.join();
  EXPECT_EQ(wrong, 0);
}

TEST_P(KnownAnswer, AreaKeepsAFlatImageFlatHoweverMuchItShrinks) {
  for (const auto& [type, level] : {std::pair{u8, 201.0}, {u16, 40001.0}, {f32, double{0.1F}}}) {
    for (const Shape shape : {Shape{1501, 1999}, Shape{2, 400'003}, Shape{400'003, 2}}) {
      const Image flat = make_image(shape, type, [level = level](Index, Index) { return level; });
      EXPECT_EQ(run("resize(1, 1, area)", {flat}), (Matrix{{level}})) << to_string(flat.spec());
      EXPECT_EQ(count_of(run("resize(7, 3, area)", {flat}), level), 21) << to_string(flat.spec());
    }
  }
}

TEST_P(KnownAnswer, AreaRoundsTheExactMeanOnce) {
  // Half of the samples and one more are the higher level, so the mean is 2^-16 above a tie.
  const Image image = make_image({256, 256}, u16, [](Index y, Index x) { return 256 * y + x > 32768 ? 60000 : 60001; });
  EXPECT_EQ(run("resize(1, 1, area)", {image}), (Matrix{{60001}}));
}

TEST_P(KnownAnswer, AdaptiveThresholdFindsNothingWhereAFloatImageIsFlat) {
  // Stripes of 40 columns, each flat at a level whose sums round. Their middle columns see no other stripe.
  const std::array levels{0.1, 0.7, -0.3, 1 / 3.0, 1234.567, 1e7 + 1, 3e-20, -3e38, 0.9, 77.7};
  const Image stripes =
      make_image({5, 400}, f32, [&](Index, Index x) { return levels[static_cast<std::size_t>(x / 40)]; });
  for (const char* method : {"mean", "gaussian"}) {
    for (const int size : {3, 7, 11, 31}) {
      const std::string text = fmt::format("adaptive_threshold({}, 0, {})", size, method);
      const Matrix found = run(text, {stripes});
      for (std::size_t x = 0; x < 400; ++x) {
        if (x % 40 < 15 || x % 40 >= 25) continue;
        EXPECT_EQ(found[2][x], 0) << text << " at " << levels[x / 40];
      }
    }
  }
}

TEST_P(KnownAnswer, AdaptiveThresholdSeesTheSmallestStepThatItsSumsHold) {
  const Image dent = make_image({51, 51}, f32, [](Index y, Index x) { return y == 0 && x == 0 ? 199 : 200; });
  EXPECT_EQ(run("adaptive_threshold(51)", {dent})[25][25], 255);
}

/// These need seconds and gigabytes.
class SlowKnownAnswer : public DeviceTest {};
PIXLANE_ON_EACH_DEVICE(SlowKnownAnswer);

TEST_P(SlowKnownAnswer, TwoMillionRows) {
  const Shape shape{2'100'000, 3};
  const Image tall = make_image(shape, f32, [](Index, Index x) { return 1 << x; });
  const Image expected = make_image(shape, f32, [](Index, Index x) { return x == 0 ? 1 : 4 - x; });
  EXPECT_TRUE(same_samples(parse("filter([[-1,0,1]], border=replicate)")(tall), expected));
}

TEST_P(SlowKnownAnswer, MorePixelsThanAnIntHolds) {
  constexpr Index side = 46341;
  const Image pattern = random_image(Spec::image({1, 2 * side}, u8), Content::noise, random());
  // Rows that overlap in memory, each a byte further on: all differ, and only the result needs 2 GiB.
  const ConstView huge(pattern.data(), {side, side}, u8, 1);
  EXPECT_TRUE(same_samples(parse("filter(identity)")(huge), huge));
  release_memory();
}

}  // namespace
}  // namespace pixlane::test

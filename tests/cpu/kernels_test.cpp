// The places where the CPU kernels change their method: long rows, weights at the limits of a lane, scales, and edges
// that cross many strips.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <pixlane/memory.hpp>

#include "runtime/testing.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

class CpuKernels : public testing::Test {
 protected:
  testing::AssertionResult matches(const std::string& text, const CallData& data) {
    return matches_reference(Pipeline::parse(text, {.device = cpu()}), data, random_);
  }
  Image image(Shape shape, Type type = u8) {
    return random_image(Spec::image(shape, type), random_.pick({Content::noise, Content::extremes}), random_);
  }
  std::int64_t between(std::int64_t least, std::int64_t most) { return random_.between(least, most); }
  Random& random() { return random_; }

  std::string weights(std::int64_t count, std::int64_t least, std::int64_t most) {
    std::vector<std::int64_t> list;
    while (std::ssize(list) < count) list.push_back(between(least, most));
    if (random_.one_in(2)) std::reverse_copy(list.begin(), list.begin() + count / 2, list.end() - count / 2);
    return fmt::format("[{}]", fmt::join(list, ","));
  }

  std::string finish(std::int64_t scale) {
    const std::int64_t divisor = random_.pick<std::int64_t>({1, 1 << between(1, 10), between(1, scale), scale});
    return fmt::format("divisor={}, offset={}, type={}", divisor, random_.pick({0, 0, 100, -3}),
                       random_.pick({"u8", "u8", "u8", "i16", "u16", "f32"}));
  }

 private:
  Random random_{testing::UnitTest::GetInstance()->current_test_info()->name()};
};

TEST_F(CpuKernels, RowsLongerThanAPiece) {
  for (const std::string text :
       {"filter(sharpen)", "filter(gauss159, border=constant, value=9)", "gaussian(size=5, border=reflect)",
        "gaussian(size=31)", "gaussian(size=35)", "sobel(x, size=5)", "sobel(y, size=7) | add(1)",
        "filter([[90,-70,80],[100,120,-128],[127,1,60]], divisor=7)", "filter([[0.1,0.3],[0.2,0.7]])",
        "filter(blur) | multiply(1.5) | gaussian(size=7)", "gray | canny(300, 900)",
        "gray | orientation_histogram(cell=3)", "resize(3001, 7)"}) {
    for (const Type type : {u8, u8, u16, f32}) {
      const std::int64_t channels = random().pick({1, 3, 4});
      EXPECT_TRUE(matches(text, {{image({between(9, 14), between(8200, 9000) / channels, channels}, type)}}));
    }
  }
}

TEST_F(CpuKernels, RowsSoLongThatPrefetchesPassTheImagesEnd) {
  for (const std::string text : {"filter(sharpen)", "gaussian(size=7)", "box(5)", "erode(5)", "canny(300, 900)"}) {
    EXPECT_TRUE(matches(text, {{image({between(5, 7), between(50000, 51000), 1})}}));
  }
}

TEST_F(CpuKernels, StreamedRowsAtAnyDistanceFromTheInput) {
  constexpr std::int64_t room = 8 << 12;
  Image memory({1, 2 * room, 1}, u8);
  for (const std::string text :
       {"filter([[1,2]])", "filter(sharpen)", "filter(emboss)", "filter(blur)", "gaussian(size=5)", "gaussian(sigma=1)",
        "u8(in * 3 >> 2)", "u8(at(in, -1, 0) - at(in, 1, 1))", "u8(99 * sin(in * in * 2.5))"}) {
    const Pipeline pipeline = Pipeline::parse(text, {.device = cpu()});
    for (Way way : ways_to_run(cpu(), random())) {
      way.tuning.always_stream = true;
      const Pipeline streaming = runtime::retuned(pipeline, way.options, way.tuning);
      for (std::int64_t gap = 0; gap < 320; gap += 13) {
        const Image source = image({5, random().pick({between(200, 1000), between(2100, 5000)}), 1});
        const View in(memory.row<std::uint8_t>(0), source.shape(), u8);
        const View out(memory.row<std::uint8_t>(0) + room + gap, source.shape(), u8);
        copy(source, in);
        streaming.run({in}, {out});
        EXPECT_TRUE(same_samples(out, pipeline(source))) << text << ", gap " << gap << ", " << to_string(way);
      }
    }
  }
}

TEST_F(CpuKernels, WeightsWhoseLowerRowsMirrorTheUpper) {
  for (int i = 0; i < 60; ++i) {
    const std::int64_t most = random().pick({3, 9, 15});
    const std::int64_t least = random().pick<std::int64_t>({1, -most});
    std::vector<std::string> rows(5);
    for (std::string& row : rows) row = weights(5, least, most);
    rows[4] = rows[0];
    if (!random().one_in(6)) rows[3] = rows[1];
    EXPECT_TRUE(matches(fmt::format("filter([{}], {})", fmt::join(rows, ","), finish(12 * most)),
                        {{image({between(1, 30), between(1, 150), random().pick({1, 3, 4})})}}));
  }
  // Two neighbours that would saturate a multiply-add.
  EXPECT_TRUE(matches(fmt::format("filter([{0},{0},[1,1,80,80,1],{0},{0}], divisor=187)", "[1,2,1,1,1]"),
                      {{image({200, 150, 1})}}));
}

TEST_F(CpuKernels, DenseWeightsOfEverySize) {
  for (int i = 0; i < 300; ++i) {
    const std::int64_t most = random().pick({1, 4, 12, 64, 130, 3000});
    const std::int64_t least = random().pick<std::int64_t>({0, 1, -most});
    const std::int64_t width = between(1, 7);
    std::vector<std::string> rows(static_cast<std::size_t>(between(1, 7)));
    for (std::string& row : rows) row = weights(width, least, most);
    EXPECT_TRUE(
        matches(fmt::format("filter([{}], {})", fmt::join(rows, ","), finish(most * width * std::ssize(rows) / 2 + 1)),
                {{image({between(1, 18), between(1, 90), between(1, 4)})}}));
  }
}

TEST_F(CpuKernels, SeparableWeightsOfEverySize) {
  for (int i = 0; i < 300; ++i) {
    const std::int64_t most = random().pick({1, 3, 8, 60, 200});
    const std::int64_t least = random().pick<std::int64_t>({0, 1, -most});
    const std::int64_t width = random().pick<std::int64_t>({5, between(1, 9), between(10, 80)});
    const std::int64_t height = random().pick<std::int64_t>({5, between(1, 9), between(10, 34)});
    EXPECT_TRUE(matches(fmt::format("separable({}, {}, {})", weights(width, least, most), weights(height, least, most),
                                    finish(most * most * width * height / 4 + 1)),
                        {{image({between(1, 18), between(1, 150), between(1, 4)})}}));
  }
}

TEST_F(CpuKernels, GaussiansThatKeepTheirRowSums) {
  for (int size = 3; size <= 17; size += 2) {
    for (const double sigma : {0.0, 0.4, size / 5.0, 9.0}) {
      const std::string blur =
          sigma == 0 ? fmt::format("gaussian(size={})", size) : fmt::format("gaussian(size={}, sigma={})", size, sigma);
      const std::int64_t channels = between(1, 4);
      const Shape shape{between(21, 50), random().pick({between(4, 300), between(2000, 4500)}) / channels, channels};
      // A resize asks for bands that begin on any row, and leaves gaps between them.
      for (const char* then : {"", " | resize(scale=0.7)", " | erode(3)"})
        EXPECT_TRUE(matches(blur + then, {{image(shape)}}));
    }
  }
}

TEST_F(CpuKernels, SmallWindowsOnRowsWhoseEndsAreMadeApart) {
  for (const char* text : {"erode(3)", "dilate(3, shape=cross)", "dilate(5)", "erode(5, shape=ellipse)",
                           "erode(5, shape=cross)", "median(3)", "median(5)"}) {
    for (std::int64_t channels = 1; channels <= 4; ++channels)
      EXPECT_TRUE(matches(text, {{image({between(1, 20), between(1540, 2000) / channels, channels})}}));
  }
}

TEST_F(CpuKernels, SumsBeyondDoubles) {
  for (const Type type : {u8, u16, i16}) {
    for (const char* result : {"u16", "i16", "f32"}) {
      const CallData data{{image({5, 400, 3}, type)}};
      constexpr std::int64_t most = std::int64_t{1} << 43;
      EXPECT_TRUE(matches(fmt::format("filter([{},{}], divisor={}, type={})", weights(3, -most, most),
                                      weights(3, 0, most), most + 1, result),
                          data));
      EXPECT_TRUE(matches(fmt::format("separable({}, {}, divisor={}, type={})", weights(3, 0, 1 << 21),
                                      weights(2, -(1 << 20), 1 << 22), most, result),
                          data));
    }
  }
}

TEST_F(CpuKernels, ResizeAtEveryScale) {
  for (std::int64_t channels = 1; channels <= 4; ++channels) {
    for (std::int64_t from = 1; from < 300; from += 1 + from / 12) {
      EXPECT_TRUE(matches(fmt::format("resize({}, 3)", between(17, 20)), {{image({4, from, channels})}}));
    }
  }
}

TEST_F(CpuKernels, ResizeOfWideSamplesAndCubicAtEveryScale) {
  for (std::int64_t from = 9; from < 900; from += 1 + from / 5) {
    const std::int64_t channels = between(1, 4);
    EXPECT_TRUE(matches("resize(70, 3)", {{image({4, from, between(1, 2)}, random().pick({u16, i16, f32}))}}));
    EXPECT_TRUE(matches("resize(70, 5, method=cubic)", {{image({23, from, channels})}}));
  }
}

TEST_F(CpuKernels, HalvingRowsOfEveryLength) {
  for (std::int64_t width = 1; width < 75; ++width) {
    const std::string text = fmt::format("resize({}, 2, method=area)", width);
    EXPECT_TRUE(matches(text, {{image({2 * between(1, 3), 2 * width, width % 3 + 2})}}));
    EXPECT_TRUE(matches(text, {{image({4, 2 * width, 3})}}));
  }
}

TEST_F(CpuKernels, FloatBoxesOfEverySize) {
  for (int width = 1; width < 70; width += 1 + width / 9) {
    const std::string box = fmt::format("box({}, height={})", width, between(7, 19));
    const Shape shape{between(1, 20), random().pick({between(1, 150), between(1200, 1300)}), between(1, 4)};
    EXPECT_TRUE(matches(box, {{image(shape, f32)}}));
    // Only the sums of the columns are exact for the first, and those of the windows too for the second.
    EXPECT_TRUE(matches("f32(in * 9) | " + box, {{image(shape, u16)}}));
    EXPECT_TRUE(matches("f32(in) | " + box, {{image(shape)}}));
  }
}

TEST_F(CpuKernels, GrayBoxesWhoseColumnsFillAWord) {
  for (const int height : {256, 257, 258}) {
    const std::string text = fmt::format("box({}, height={})", between(20, 21), height);
    EXPECT_TRUE(matches(text, {{flat_image({3, 70}, u8, 255)}}));
    EXPECT_TRUE(matches(text, {{image({5, 70})}}));
  }
}

TEST_F(CpuKernels, WideBordersOfLongAndShortGrayRows) {
  for (const char* border : {"mirror", "reflect", "replicate"}) {
    for (const std::int64_t width : {8, 9, 17, 30, 8300})
      EXPECT_TRUE(matches(fmt::format("box(43, height=7, border={})", border), {{image({6, width})}}));
  }
}

TEST_F(CpuKernels, MovingSumsOfWholeFloatsOverSeveralBandsAndPieces) {
  // In the last, the box reads what an earlier pass has stored, and so gets the ends of its rows apart.
  for (const char* text : {"box(f32(in), 17, height=3)", "box(f32(in), 5)", "box(in * in, 19, height=15)",
                           "f = f32(in); box(f, 17, height=3) - mean(f)"}) {
    for (const std::int64_t channels : {1, 3})
      EXPECT_TRUE(matches(text, {{image({27, between(2100, 2400) / channels, channels})}}));
  }
}

TEST_F(CpuKernels, AResizeKeepsNoTablesOfAnotherWidth) {
  for (const char* text : {"resize(90, 7, method=cubic)", "resize(90, 7, method=lanczos)",
                           "resize(90, 20, method=cubic, fit=pad)", "resize(90, 20, method=cubic, fit=cover)"}) {
    const Pipeline pipeline = Pipeline::parse(text, {.device = cpu()});
    for (const Shape shape : {Shape{20, 70}, {20, 70}, {20, 131}, {40, 131}, {9, 131}, {20, 70}}) {
      const Image input = image(shape);
      EXPECT_TRUE(same_samples(pipeline.evaluate({input})[0].images[0],
                               Pipeline::parse(text, {.device = cpu()}).evaluate({input})[0].images[0]))
          << text;
    }
  }
}

TEST_F(CpuKernels, TurnsOfSeveralTiles) {
  for (const char* text : {"rotate90", "rotate90(3)"}) {
    for (std::int64_t channels = 1; channels <= 4; ++channels) {
      for (const std::int64_t side : {65, 66, 67, 150})
        EXPECT_TRUE(matches(text, {{image({side, random().pick<std::int64_t>({side, 133}), channels})}}));
    }
  }
}

TEST_F(CpuKernels, WarpsThatLeaveTheImageBitByBit) {
  for (const char* method : {"nearest", "linear", "cubic"}) {
    for (const Type type : {u8, u16, f32}) {
      // Rows of the result cross the image's edges a quarter of a pixel at a time.
      for (const char* matrix : {"[[1, 0, 0], [0, 4, 20]]", "[[0, 4, 20], [0.01, 0, 0]]", "[[0, 40, 0], [4, 0, 20]]",
                                 "[[0, 40, 0], [4, 0, 20], [0.00001, 0, 1]]"}) {
        EXPECT_TRUE(
            matches(fmt::format("warp({}, 300, 80, method={}, value={})", matrix, method, random().pick({0, 7})),
                    {{image({9, 10, between(1, 3)}, type)}}));
      }
    }
  }
}

TEST_F(CpuKernels, WarpsOfEveryPixelSizeInsideAndAtTheEdges) {
  for (const char* method : {"linear", "cubic"}) {
    for (const Type type : {u8, u16, i16, f32}) {
      for (std::int64_t channels = 1; channels <= 4; ++channels) {
        EXPECT_TRUE(matches(fmt::format("warp([[0.9, 0.1, 7], [-0.08, 1.1, 9]], {}, 40, method={}, border={}, value=9)",
                                        between(300, 330), method, random().pick({"constant", "mirror"})),
                            {{image({36, 310, channels}, type)}}));
      }
    }
  }
}

TEST_F(CpuKernels, LongRowsOfYuvThatShareTheirChroma) {
  for (const Format format : {Format::nv12, Format::nv21, Format::i420}) {
    for (const std::int64_t width : {320, 334, 704}) {
      const Image frame = random_image(Spec::encoded(14, width, format), Content::noise, random());
      for (const char* text : {"rgb", "rgb | crop(1, 1, 256, 11)", "rgb | gaussian(size=3)"})
        EXPECT_TRUE(matches(text, {{frame}}));
    }
  }
}

TEST_F(CpuKernels, GrayWarpsAtEveryAngleAndScale) {
  for (int degrees = 0; degrees < 360; degrees += 9) {
    const double scale = random().pick({0.45, 0.5, 0.55, 0.9, 1.0, 3.0});
    const double cosine = scale * std::cos(degrees * std::numbers::pi / 180);
    const double sine = scale * std::sin(degrees * std::numbers::pi / 180);
    const std::string rows = fmt::format("[{}, {}, {}], [{}, {}, {}]", cosine, sine, 150 - 100 * cosine - 60 * sine,
                                         -sine, cosine, 20 + 100 * sine - 60 * cosine);
    for (const char* last : {"", ", [0.0001, 0.0002, 1]"}) {
      EXPECT_TRUE(
          matches(fmt::format("warp([{}{}], 301, 40, border={})", rows, last, random().pick({"constant", "replicate"})),
                  {{image({between(110, 130), between(190, 210), 1})}}));
    }
  }
}

TEST_F(CpuKernels, SmoothMapsOfGrayWithStrayPositions) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  for (const float slope : {0.0F, 0.1F, -0.6F}) {
    Image map({30, 300, 2}, f32);
    for (std::int64_t y = 0; y < 30; ++y) {
      for (std::int64_t x = 0; x < 300; ++x) {
        float* const position = map.row<float>(y) + 2 * x;
        position[0] = 0.83F * static_cast<float>(x) - 0.4F * static_cast<float>(y);
        position[1] = 1.3F * static_cast<float>(y) + slope * static_cast<float>(x - 100);
        if (random().one_in(90)) position[between(0, 1)] += random().pick({nan, 1e30F, -1e30F, 256.0F, 2.0F, -1.0F});
      }
    }
    EXPECT_TRUE(matches("remap(in0, in1)", {{image({45, 230, 1}), map}}));
  }
}

TEST_F(CpuKernels, FewBoxesAndMany) {
  const Shape shape{90, 400, 3};
  for (const std::int64_t count : {1, 5, 300}) {
    const CallData data{{std::vector{image(shape), image(shape)}}, {random_boxes(shape, count, random())}};
    EXPECT_TRUE(matches("gray | regions(24, 24) | orientation_histogram", data));
    EXPECT_TRUE(matches("add(3) | regions(5, 70)", data));
  }
}

TEST_F(CpuKernels, EveryCountOfBinsAndCellSize) {
  for (int bins = 1; bins <= 38; ++bins) {
    for (const bool is_signed : {false, true}) {
      const std::int64_t cell = random().pick<std::int64_t>({8, between(1, 12), between(60, 66)});
      EXPECT_TRUE(matches(fmt::format("orientation_histogram(cell={}, bins={}, signed={})", cell, bins, is_signed),
                          {{image({cell * 2 + 1, between(cell, 400), 1})}}));
    }
  }
}

TEST_F(CpuKernels, EveryCountOfFrames) {
  std::vector<Image> frames;
  while (frames.size() < 18) {
    frames.push_back(image({3, 333, 1}));
    for (const char* text : {"sum_frames", "mean_frames"}) EXPECT_TRUE(matches(text, {{frames}}));
  }
}

TEST_F(CpuKernels, AnEdgeThatWindsThroughEveryStrip) {
  // Faint bars, joined at the top and the bottom in turn. Only the first is bright anywhere.
  const Shape shape{120, 300, 1};
  const auto snake = [&](bool is_lit) {
    return make_image(shape, u8, [&](std::int64_t y, std::int64_t x) -> double {
      if (y < 4 || y >= 116 || x < 4 || x >= 296) return 0;
      if (is_lit && x < 8 && y < 24) return static_cast<double>(68 - 2 * y);
      const bool joins = x / 8 % 2 == 0 ? y < 8 : y >= 112;
      return x % 8 >= 4 || joins ? 20 : 0;
    });
  };
  const Pipeline canny = Pipeline::parse("canny(50, 150)", {.device = cpu()});
  const auto edges_in_last_bar = [&](bool is_lit) {
    const std::vector<double> row = rows_of(canny(snake(is_lit)))[60];
    return std::count(row.end() - 12, row.end(), 255);
  };
  EXPECT_GT(edges_in_last_bar(true), 0);
  EXPECT_EQ(edges_in_last_bar(false), 0);
  for (const std::int64_t rows : {1, 2, 3, 16, 119}) {
    EXPECT_TRUE(
        matches_reference(canny, {{snake(true)}}, {{{.device = cpu(), .threads = 3}, {.strip_rows = rows}}}, random()));
  }
}

}  // namespace
}  // namespace pixlane::test

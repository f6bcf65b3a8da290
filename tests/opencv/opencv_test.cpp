// The operators that promise OpenCV's bytes, against OpenCV itself.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>
#include <pixlane/pixlane.hpp>

#include "support/check.hpp"

namespace pixlane::test {
namespace {

cv::Mat mat_of(const Image& image) {
  const int depth = image.type() == u8 ? CV_8U : CV_16U;
  return {static_cast<int>(image.height()), static_cast<int>(image.width()),
          CV_MAKETYPE(depth, static_cast<int>(image.channels())), image.data()};
}

ConstView view_of(const cv::Mat& mat) {
  const Type wide = mat.depth() == CV_16S ? i16 : f32;
  return {mat.data, {mat.rows, mat.cols, mat.channels()}, mat.depth() == CV_8U ? u8 : wide};
}

const std::vector<std::pair<const char*, int>> borders{{"mirror", cv::BORDER_REFLECT_101},
                                                       {"reflect", cv::BORDER_REFLECT},
                                                       {"replicate", cv::BORDER_REPLICATE},
                                                       {"constant", cv::BORDER_CONSTANT}};

class OpenCv : public testing::Test {
 protected:
  /// `peer(input, output)` must give what `text` does.
  void expect_same(const std::string& text, const std::vector<Format>& formats,
                   const std::function<void(const cv::Mat&, cv::Mat&)>& peer) {
    const Pipeline pipeline = Pipeline::parse(text, {.device = cpu()});
    for (const Format format : formats) {
      const std::int64_t colours = format == Format::rgb || format == Format::bgr ? 3 : 4;
      for (const Content content : {Content::noise, Content::extremes, Content::scene}) {
        const Shape shape{random_.between(2, 90), random_.between(2, 150), format == Format::gray ? 1 : colours};
        const Image image = random_image(Spec::image(shape, u8, format), content, random_);
        cv::Mat expected;
        peer(mat_of(image), expected);
        ASSERT_TRUE(same_samples(pipeline(image), view_of(expected))) << text << " on " << to_string(image.spec());
      }
    }
  }

  static std::vector<Format> any() { return {Format::gray, Format::bgr, Format::bgra}; }

 private:
  Random random_{1};
};

TEST_F(OpenCv, NamedKernelsAreFilter2D) {
  const auto kernel = [](std::initializer_list<float> weights, double divisor = 1) {
    return cv::Mat(cv::Mat(std::vector(weights), true).reshape(1, weights.size() == 9 ? 3 : 5) / divisor);
  };
  const std::vector<std::pair<const char*, cv::Mat>> kernels{
      {"identity", kernel({0, 0, 0, 0, 1, 0, 0, 0, 0})},
      {"blur", kernel({1, 2, 1, 2, 4, 2, 1, 2, 1}, 16)},
      {"box_blur", kernel({1, 1, 1, 1, 1, 1, 1, 1, 1}, 9)},
      {"sharpen", kernel({0, -1, 0, -1, 5, -1, 0, -1, 0})},
      {"emboss", kernel({-2, -1, 0, -1, 1, 1, 0, 1, 2})},
      {"outline", kernel({-1, -1, -1, -1, 8, -1, -1, -1, -1})},
      {"edge_detection", kernel({-1, -1, -1, -1, 8, -1, -1, -1, -1})},
      {"ridge", kernel({0, -1, 0, -1, 4, -1, 0, -1, 0})},
      {"bottom_sobel", kernel({-1, -2, -1, 0, 0, 0, 1, 2, 1})},
      {"top_sobel", kernel({1, 2, 1, 0, 0, 0, -1, -2, -1})},
      {"right_sobel", kernel({-1, 0, 1, -2, 0, 2, -1, 0, 1})},
      {"left_sobel", kernel({1, 0, -1, 2, 0, -2, 1, 0, -1})},
      {"gauss159", kernel({2, 4, 5, 4, 2, 4, 9, 12, 9, 4, 5, 12, 15, 12, 5, 4, 9, 12, 9, 4, 2, 4, 5, 4, 2}, 159)},
  };
  for (const auto& named : kernels) {
    for (const auto& border : borders) {
      expect_same(fmt::format("filter({}, border={})", named.first, border.first), any(),
                  [&](const cv::Mat& in, cv::Mat& out) {
                    cv::filter2D(in, out, -1, named.second, {-1, -1}, 0, border.second);
                  });
    }
  }
}

TEST_F(OpenCv, GaussianBySizeIsGaussianBlur) {
  for (int size = 1; size <= 31; size += 2) {
    for (const auto& border : borders) {
      expect_same(fmt::format("gaussian(size={}, border={})", size, border.first), any(),
                  [&](const cv::Mat& in, cv::Mat& out) {
                    cv::GaussianBlur(in, out, {size, size}, 0, 0, border.second);
                  });
    }
  }
}

TEST_F(OpenCv, GaussianBySigmaIsGaussianBlur) {
  for (int tenths = 1; tenths <= 50; ++tenths) {
    const double sigma = tenths / 10.0;
    expect_same(fmt::format("gaussian(sigma={})", sigma), any(),
                [&](const cv::Mat& in, cv::Mat& out) { cv::GaussianBlur(in, out, {}, sigma); });
    expect_same(fmt::format("gaussian(sigma={}, size=7)", sigma), any(), [&](const cv::Mat& in, cv::Mat& out) {
      cv::GaussianBlur(in, out, {7, 7}, sigma);
    });
  }
}

TEST_F(OpenCv, GrayIsCvtColor) {
  for (const auto& order :
       {std::pair(Format::rgb, cv::COLOR_RGB2GRAY), std::pair(Format::bgr, cv::COLOR_BGR2GRAY),
        std::pair(Format::rgba, cv::COLOR_RGBA2GRAY), std::pair(Format::bgra, cv::COLOR_BGRA2GRAY)}) {
    expect_same("gray", {order.first}, [&](const cv::Mat& in, cv::Mat& out) { cv::cvtColor(in, out, order.second); });
  }
}

TEST_F(OpenCv, SobelIsSobel) {
  for (const int size : {3, 5, 7}) {
    for (const int dx : {0, 1}) {
      for (const auto& border : borders) {
        expect_same(fmt::format("sobel({}, size={}, border={})", dx == 1 ? "x" : "y", size, border.first), any(),
                    [&](const cv::Mat& in, cv::Mat& out) {
                      cv::Sobel(in, out, size == 7 ? CV_32F : CV_16S, dx, 1 - dx, size, 1, 0, border.second);
                      // OpenCV's float sums can give -0, which an exact integer sum never is.
                      if (size == 7) out.setTo(0, out == 0);
                    });
      }
    }
  }
}

TEST_F(OpenCv, CannyIsCanny) {
  for (const auto& levels :
       {std::pair(50.0, 150.0), std::pair(120.7, 20.2), std::pair(0.0, 0.0), std::pair(300.0, 900.0)}) {
    for (const bool l2 : {false, true}) {
      expect_same(fmt::format("canny({}, {}, norm={})", levels.first, levels.second, l2 ? "l2" : "l1"),
                  std::vector(4, Format::gray),
                  [&](const cv::Mat& in, cv::Mat& out) { cv::Canny(in, out, levels.first, levels.second, 3, l2); });
    }
  }
}

TEST_F(OpenCv, BoxIsBlur) {
  for (const cv::Size& size : {cv::Size(3, 3), cv::Size(15, 15), cv::Size(1, 9), cv::Size(31, 17), cv::Size(75, 75)}) {
    for (const auto& border : borders) {
      expect_same(fmt::format("box(width={}, height={}, border={})", size.width, size.height, border.first), any(),
                  [&](const cv::Mat& in, cv::Mat& out) {
                    cv::blur(in, out, size, {-1, -1}, border.second);
                  });
    }
  }
}

TEST_F(OpenCv, MedianIsMedianBlur) {
  for (const int size : {3, 5}) {
    expect_same(fmt::format("median({})", size), any(),
                [&](const cv::Mat& in, cv::Mat& out) { cv::medianBlur(in, out, size); });
  }
}

TEST_F(OpenCv, MorphologyIsMorphologyEx) {
  for (const auto& op : {std::pair("erode", cv::MORPH_ERODE), std::pair("dilate", cv::MORPH_DILATE),
                         std::pair("open", cv::MORPH_OPEN), std::pair("close", cv::MORPH_CLOSE)}) {
    for (const auto& shape : {std::pair("rectangle", cv::MORPH_RECT), std::pair("cross", cv::MORPH_CROSS),
                              std::pair("ellipse", cv::MORPH_ELLIPSE)}) {
      for (const cv::Size& size : {cv::Size(3, 3), cv::Size(4, 6), cv::Size(9, 1), cv::Size(1, 7), cv::Size(25, 14)}) {
        expect_same(fmt::format("{}(shape={}, width={}, height={})", op.first, shape.first, size.width, size.height),
                    any(), [&](const cv::Mat& in, cv::Mat& out) {
                      cv::morphologyEx(in, out, op.second, cv::getStructuringElement(shape.second, size));
                    });
      }
    }
  }
}

TEST_F(OpenCv, AdaptiveThresholdIsAdaptiveThreshold) {
  // The Gaussian weights up to size 7 add up exactly in any order.
  for (const auto& window : {std::pair(3, false), std::pair(11, false), std::pair(51, false), std::pair(7, true)}) {
    for (const double offset : {0.0, 4.0, 2.5, -1.5}) {
      for (const bool invert : {false, true}) {
        expect_same(fmt::format("adaptive_threshold({}, {}, {}, {})", window.first, offset,
                                window.second ? "gaussian" : "mean", invert),
                    {Format::gray}, [&](const cv::Mat& in, cv::Mat& out) {
                      cv::adaptiveThreshold(in, out, 255,
                                            window.second ? cv::ADAPTIVE_THRESH_GAUSSIAN_C : cv::ADAPTIVE_THRESH_MEAN_C,
                                            invert ? cv::THRESH_BINARY_INV : cv::THRESH_BINARY, window.first, offset);
                    });
      }
    }
  }
}

TEST_F(OpenCv, ResizeIsLinearExact) {
  for (const cv::Size& size :
       {cv::Size(1, 1), cv::Size(24, 24), cv::Size(37, 101), cv::Size(333, 7), cv::Size(200, 200)}) {
    expect_same(fmt::format("resize({}, {})", size.width, size.height), any(),
                [&](const cv::Mat& in, cv::Mat& out) { cv::resize(in, out, size, 0, 0, cv::INTER_LINEAR_EXACT); });
  }
}

}  // namespace
}  // namespace pixlane::test

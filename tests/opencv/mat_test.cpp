// pixlane/opencv.hpp.
#include <gtest/gtest.h>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <pixlane/opencv.hpp>

#include "support/files.hpp"

namespace pixlane::test {
namespace {

cv::Mat noise(int rows, int columns, int type) {
  cv::Mat mat(rows, columns, type);
  cv::randu(mat, 0, 256);
  return mat;
}

bool same(const cv::Mat& a, const cv::Mat& b) {
  return a.type() == b.type() && a.size == b.size && cv::norm(a, b, cv::NORM_INF) == 0;
}

cv::Mat converted(const cv::Mat& mat, int code) {
  cv::Mat result;
  cv::cvtColor(mat, result, code);
  return result;
}

cv::Mat blurred(const cv::Mat& mat) {
  cv::Mat result;
  cv::GaussianBlur(mat.clone(), result, {5, 5}, 0);
  return result;
}

const Pipeline to_gray = Pipeline::parse("gray");
const Pipeline blur = Pipeline::parse("gaussian(size=5)");

TEST(Mat, FromImreadIsBgr) {
  PIXLANE_NEED_TEST_DATA();
  const cv::Mat photo = cv::imread(test_data() / "photos/astronaut.png");
  EXPECT_TRUE(same(to_mat(to_gray(view(photo))), converted(photo, cv::COLOR_BGR2GRAY)));
}

TEST(Mat, IsBgrUnlessTold) {
  const cv::Mat colour = noise(20, 31, CV_8UC4);
  EXPECT_TRUE(same(to_mat(to_gray(view(colour))), converted(colour, cv::COLOR_BGRA2GRAY)));
  EXPECT_TRUE(same(to_mat(to_gray(view(colour, Format::rgba))), converted(colour, cv::COLOR_RGBA2GRAY)));
}

TEST(Mat, SubRectanglesAreWholeImagesAndAreFilledInPlace) {
  const cv::Mat in = noise(40, 50, CV_8UC3);
  cv::Mat parent = noise(60, 60, CV_8UC3);
  const cv::Mat expected = parent.clone();
  blurred(in({3, 5, 31, 20})).copyTo(expected({7, 9, 31, 20}));
  cv::Mat out = parent({7, 9, 31, 20});
  run(blur, in({3, 5, 31, 20}), out);
  EXPECT_TRUE(same(parent, expected));
}

TEST(Mat, OutputIsCreatedOnceAndThenReused) {
  const cv::Mat in = noise(20, 31, CV_8UC3);
  cv::Mat out(2, 2, CV_32F);
  run(blur, in, out);
  const uchar* const first = out.data;
  run(blur, in, out);
  EXPECT_EQ(out.data, first);
  EXPECT_TRUE(same(out, blurred(in)));
}

TEST(Mat, OutputMayBeTheInput) {
  cv::Mat mat = noise(300, 400, CV_8UC3);
  const cv::Mat expected = converted(blurred(mat), cv::COLOR_BGR2GRAY);
  run(blur, mat, mat);
  run(to_gray, mat, mat);
  EXPECT_TRUE(same(mat, expected));
}

TEST(Mat, ResultOwnsItsSamplesWithoutACopy) {
  const cv::Mat in = noise(64, 64, CV_8UC1);
  const std::int64_t before = memory_stats(Memory::pageable).used_bytes;
  cv::Mat part;
  {
    const Image image = clone(view(in));
    const cv::Mat whole = to_mat(image);
    EXPECT_EQ(static_cast<void*>(whole.data), image.data());
    part = whole({1, 1, 9, 9});
  }
  EXPECT_GT(memory_stats(Memory::pageable).used_bytes, before);
  EXPECT_TRUE(same(part, in({1, 1, 9, 9})));
  part.release();
  EXPECT_EQ(memory_stats(Memory::pageable).used_bytes, before);
}

TEST(Mat, PlanarResultIsInterleaved) {
  const cv::Mat in = noise(9, 14, CV_16UC3);
  const Image planar(Spec::image({9, 14, 3}, u16, Format::bgr, Layout::planar));
  copy(view(in), planar);
  EXPECT_TRUE(same(to_mat(planar), in));
}

TEST(Mat, HoldsHistogramsAndPatches) {
  const cv::Mat in = noise(48, 64, CV_8UC1);
  cv::Mat out;
  run(Pipeline::parse("orientation_histogram"), in, out);
  EXPECT_EQ(out.type(), CV_32FC(9));
  EXPECT_EQ(out.size(), cv::Size(8, 6));
  run(Pipeline::parse("regions(5, 4)"), in, out, {.boxes = std::vector<Box>{{0, 0, 9, 9}, {2, 3, 5, 4}}});
  ASSERT_EQ(std::vector(out.size.p, out.size.p + out.dims), (std::vector{2, 4, 5, 1}));
  EXPECT_TRUE(same(cv::Mat(4, 5, CV_8U, out.ptr(1)), in({2, 3, 5, 4})));
}

TEST(Mat, PinnedAllocatorServesOpenCvAndPixlane) {
  const cv::Mat in = noise(33, 47, CV_8UC3);
  cv::Mat frame;
  cv::Mat out;
  frame.allocator = out.allocator = pinned_allocator();
  cv::cvtColor(in, frame, cv::COLOR_BGR2GRAY);
  run(blur, frame, out);
  EXPECT_TRUE(same(out, blurred(frame)));
  for (const cv::Mat& mat : {frame, out}) {
    EXPECT_EQ(mat.u->currAllocator, pinned_allocator());
    EXPECT_EQ(memory_of(mat.data), system_info().gpus.empty() ? Memory::pageable : Memory::pinned);
  }
}

TEST(Mat, RefusesWhatIsNoImage) {
  EXPECT_THROW(view(cv::Mat()), ArgumentError);
  EXPECT_THROW(view(cv::Mat(2, 2, CV_8S)), TypeError);
  EXPECT_THROW(view(cv::Mat(2, 2, CV_8UC(5))), ArgumentError);
  EXPECT_THROW(view(cv::Mat(std::vector{2, 2, 2}, CV_8U)), ArgumentError);
}

}  // namespace
}  // namespace pixlane::test

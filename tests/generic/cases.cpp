#include "generic/cases.hpp"

#include <fmt/format.h>

#include <pixlane/describe.hpp>

#include "support/random.hpp"

namespace pixlane::test {
namespace {

/// Weights from -`most` to `most`, times `unit`.
std::vector<double> weights(int count, int most, double unit, Random& random) {
  std::vector<double> list(static_cast<std::size_t>(count));
  for (double& weight : list) weight = static_cast<double>(random.between(-most, most)) * unit;
  return list;
}

std::string list(int count, int most, double unit = 1) {
  Random random(fmt::format("{} {}", count, most));
  return pixlane::to_string(Argument(weights(count, most, unit, random)));
}

std::string kernel(int height, int width, int most, double unit = 1) {
  Random random(fmt::format("{} {} {}", height, width, most));
  Matrix rows;
  for (int y = 0; y < height; ++y) rows.push_back(weights(width, most, unit, random));
  return pixlane::to_string(Argument(rows));
}

void add(std::vector<Case>& all, std::initializer_list<Case> more) { all.insert(all.end(), more); }

void add_filters(std::vector<Case>& all) {
  for (const char* name : {"identity", "box_blur", "emboss", "outline", "edge_detection", "ridge", "bottom_sobel",
                           "top_sobel", "right_sobel", "left_sobel"}) {
    all.push_back({fmt::format("filter({})", name), {u8}});
  }
  add(all, {
               {.text = "filter(sharpen)", .main = true},
               {"filter(blur)"},
               {.text = "filter(gauss159)", .main = true},
               {.text = "filter([[1,-2,3],[-4,9,6],[7,-8,5]], divisor=16)", .types = {u8}, .main = true},
               {"filter(emboss, offset=128)", {u8, f32}},
               {"filter(blur, divisor=-3, offset=200)", {u8, i16}},
               {"filter(outline, type=i16)", {u8, f32}},
               {"filter(gauss159, type=f32)", {u8, u16}},
               {"filter(box_blur, divisor=1, type=u16)", {u8, i16}},
               {"filter(sharpen, divisor=200, type=u8)", {u16, f32}},
               {"filter(box_blur, divisor=1, type=u32)", {u16}},
               {"filter([[3]], divisor=2)", {u8, f32}},
               {"filter([[0,0],[0,0]], offset=7)", {u8, f32}},
               {"filter([[-1,0,1]])", {u8, f32}},
               {"filter([[1],[2],[0],[1]], divisor=4)", {u8, u16}},
               // The largest sums that fit 16-bit lanes, signed bytes and 32 bits, and the first that don't.
               {"filter([[28,29,28],[29,29,29],[28,29,28]], divisor=257)", {u8}},
               {"filter([[28,29,28],[29,30,29],[28,29,28]], divisor=256)", {u8}},
               {"filter([[127,127,-128],[-128,127,127],[1,-128,-128]], divisor=7)", {u8}},
               {"filter([[128,3,-129],[200,1,0],[255,-256,1]], divisor=64)", {u8}},
               {"filter([[32767,1],[-32768,40000]], divisor=40000)", {u8, u16, i16}},
               {"filter([[8421504,1],[1,0]], divisor=8421506)", {u8}},
               {"filter([[3000000001,7],[-5,1000000000]], divisor=4000000003)", {u8, u16}},
               {"filter([[1e18,1],[1,3e18]], divisor=4e18)", {u8}},
               {fmt::format("filter({}, divisor=10)", kernel(2, 2, 9)), {u8, u16}},
               {fmt::format("filter({}, divisor=32, offset=100)", kernel(5, 5, 9)), {u8, u16}},
               {fmt::format("filter({}, divisor=50, offset=100)", kernel(4, 7, 20)), {u8, f32}},
               {fmt::format("filter({}, divisor=999, offset=128)", kernel(9, 9, 120))},
               {fmt::format("filter({}, divisor=128, offset=128)", kernel(15, 18, 5)), {u8}},
               {fmt::format("filter({}, divisor=100, offset=128)", kernel(2, 255, 3)), {u8, f32}},
               {fmt::format("filter({})", kernel(3, 3, 200, 1.0 / 256)), {u8, u16}},
               {fmt::format("filter({})", kernel(3, 3, 9, 0.1))},
               {fmt::format("filter({}, divisor=1.7, offset=20.5)", kernel(5, 6, 4, 0.03)), {u8, f32}},
               {"filter(sharpen, offset=0.5)", {u8}},
               {"convolve([[1,2,3],[4,5,6],[7,8,9]], divisor=45)"},
               {"convolve(emboss, offset=-3, type=i16)", {u8}},
               {fmt::format("convolve({})", kernel(2, 4, 9, 0.1)), {u8, f32}},
               {"separable([1,2,1], [-1,0,1], offset=128)"},
               {"separable([1,4,6,4,1], [1,1], divisor=32, type=f32)", {u8}},
               {"separable([1], [1,2,3,4,3,2,1], divisor=16)", {u8}},
               {"separable([0.25,0.5,0.25], [0.125,0.75,0.125])", {u8, u16}},
               {"separable([0.1,0,0.7,0.2], [1,2,1], divisor=4, offset=0.25)"},
               {fmt::format("separable({}, {}, divisor=5000, offset=128)", list(31, 40), list(12, 40)), {u8, u16}},
               {fmt::format("separable({}, {}, divisor=1e10)", list(5, 100000), list(3, 100001)), {u8}},
               {"gaussian(size=3)"},
               {.text = "gaussian(size=5)", .main = true},
               {.text = "gaussian(size=31)", .main = true},
               {"gaussian(size=1)", {u8, f32}},
               {"gaussian(size=7)", {u8}},
               {"gaussian(size=9)", {u8, u16}},
               {"gaussian(size=11)", {u8}},
               {"gaussian(size=33)", {u8}},
               {"gaussian(sigma=0.8)"},
               {"gaussian(sigma=2.7)", {u8, f32}},
               {"gaussian(sigma=0.1, size=5)", {u8, f32}},
               {"gaussian(sigma=0.4, size=5)", {u8}},
               {"gaussian(sigma=0.5, size=41)", {u8, f32}},
               {"gaussian(sigma=100, size=15)", {u8}},
               {"gaussian(sigma=12)", {u8, u16, f32}},
               {"sobel(x)"},
               {"sobel(y)", {u8, f32}},
               {"sobel(y, size=5)"},
               {"sobel(x, size=5)", {u8}},
               {"sobel(x, size=7)"},
               {"sobel(y, size=7)", {u8}},
           });
}

void add_gradients(std::vector<Case>& all) {
  add(all, {
               {"magnitude(in0, in1)"},
               {"magnitude(in0, in1, norm=l1)"},
               {"magnitude(in0, in1)", {i16}, f32},
               {"angle(in0, in1)"},
               {"angle(in0, in1)", {f32}, u8},
               {.text = "canny(50, 150)", .main = true},
               {"canny(120.7, 20.2, norm=l2)"},
               {"canny(0, 0)", {u8}},
               {"canny(300, 900)", {u8}},
               {"canny(10, 1e12, norm=l2)", {u8, u16}},
               {"canny(9000, 40000)", {u16}},
               {"canny(9000, 90000, norm=l2)", {u16}},
               {.text = "orientation_histogram()", .main = true},
               {"orientation_histogram(cell=4, bins=8, signed=true)"},
               {"orientation_histogram(cell=5, bins=7, signed=true, weight=count)", {u8, f32}},
               {"orientation_histogram(cell=1, bins=4, weight=count)", {u8}},
               {"orientation_histogram(cell=3, bins=1)", {u8}},
               {"orientation_histogram(cell=16, bins=36)", {u8}},
               {"orientation_histogram(cell=130, bins=2)", {u8, u16}},
               {"orientation_histogram(interpolate=true)"},
               {"orientation_histogram(cell=6, bins=12, signed=true, weight=count, interpolate=true)", {u8, f32}},
           });
}

void add_geometry(std::vector<Case>& all) {
  add(all, {
               {.text = "gray()", .main = true},
               {"resize(37, 21)"},
               {"resize(1, 1)", {u8, f32}},
               {"resize(300, 5)", {u8, u16}},
               {"resize(2, 131)", {u8, f32}},
               {"resize(64, 48, method=linear)", {u8}},
               {"resize(37, 21, nearest)"},
               {"resize(300, 150, nearest)", {u8}},
               {"resize(37, 21, area)"},
               {"resize(1, 1, area)"},
               {"resize(8, 2, area)", {u8, u16}},
               {"resize(300, 5, area)", {u8}},
               {.text = "regions(24, 24)", .main = true},
               {"regions(7, 33, format=xyxy)", {u8, f32}},
               {"regions(1, 1, invalid=zero)", {u8}},
               {"regions(70, 9, format=xyxy, invalid=zero)", {u8, u16}},
           });
}

void add_formats(std::vector<Case>& all) {
  for (const Format yuv : {Format::nv12, Format::i420, Format::yuyv}) {
    add(all, {{.text = "rgb()", .types = {u8}, .formats = {yuv}}, {.text = "gray()", .types = {u8}, .formats = {yuv}}});
  }
  for (const Format packing : {Format::mono10p, Format::mono12p, Format::mono10packed, Format::mono12packed}) {
    add(all, {{.text = "unpack()", .types = {u16}, .formats = {packing}},
              {.text = fmt::format("unpack({})", to_string(packing)),
               .types = {u8},
               .formats = {Format::gray},
               .width_step = 15}});
  }
  add(all, {
               {.text = "rgb()", .formats = {Format::bgr, Format::gray, Format::rgba, Format::bgra, Format::rgb}},
               {.text = "rgb(range=full)", .types = {u8}, .formats = {Format::nv12}},
               {.text = "rgb(matrix=bt709)", .types = {u8}, .formats = {Format::nv12}},
               {.text = "rgb(matrix=bt709, range=full)", .types = {u8}, .formats = {Format::nv12}},
               {"normalize(0.5, 0.25)"},
               {.text = "normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], type=f16)", .formats = {Format::rgb}},
               {.text = "normalize([1, 20, 300, -4], 57.375, white=1)", .types = {u8}, .formats = {Format::bgra}},
               {.text = "normalize(0, [0.5, 2], white=4095)", .types = {u16}, .formats = {Format::gray_alpha}},
               {.text = "channels_first()", .main = true},
               {"convert(f16)"},
               {"convert(f16, scale=1e-7, offset=-0.001)", {u16}},
           });
}

void add_measurements(std::vector<Case>& all) {
  add(all, {
               {.text = "histogram()", .main = true},
               {"histogram(bins=7, low=10, high=199.5)"},
               {"histogram(bins=1, low=-1e30, high=4294967296)", {f32}},
               {"histogram(bins=9000, high=49)", {u8, u16}},
               {.text = "stats()", .main = true},
               {"otsu()"},
               {"threshold(otsu)", {u8, u16}},
               {"greater(in0, in1)"},
               {"greater(100.5, in0)", {u8}},
               {"greater(in0, otsu(in1))", {f32}, u8},
           });
  for (const char* call : {"components()", "components(connectivity=4, limit=100000)", "components(limit=3)", "label()",
                           "label(connectivity=4)"}) {
    all.push_back({.text = call, .formats = {Format::gray}});
  }
}

void add_moves(std::vector<Case>& all) {
  add(all, {
               {.text = "crop(3, 1, 20, 17)", .margin = 22},
               {.text = "crop(16, 0, 150, 3)", .types = {u8}, .margin = 165},
               {"pad(1, 2, 3, 4)"},
               {"pad(9, 0, 16, 50)", {u8}},
               {"pad(0, 70, 0, 0)", {u8}},
               {"flip(x)"},
               {"flip(y)", {u8, f32}},
               {"rotate90()"},
               {"rotate90(-1)", {u8, u16, f32}},
               {"rotate90(2)", {u8}},
               {"rotate90(4)", {u8}},
               {"warp([[0.9, 0.3, -2], [-0.3, 0.9, 4.5]])"},
               {"warp([[1, 0, 0.5], [0, 1, 0]], 70, 9, inverse=true)", {u8}},
               {"warp([[0.02, 0, 7], [0, 0.1, 0.7]], 300, 20, nearest, inverse=true)"},
               {"warp([[1.1, 0.1, 0], [0.05, 0.9, 1], [0.01, -0.02, 1]])", {u8, f32}},
               {"warp([[1, 0, 0], [0, 1, 0], [0.125, 0, -1]], inverse=true)", {u8}},
               {"remap(in0, in1)"},
               {"remap(in0, in1, nearest)", {u8, u16}},
           });
}

void add_mixes(std::vector<Case>& all) {
  const std::vector<Format> colour{Format::rgb, Format::bgr};
  const std::vector<Format> with_alpha{Format::rgba, Format::bgra};
  add(all, {
               {.text = "select_channels([2, 1, 0])", .formats = {Format::rgb, Format::bgra}},
               {.text = "select_channels([3, 1])", .types = {u8, u16}, .formats = with_alpha},
               {"select_channels([0])", {u8, f32}},
               {"select_channels([0, 0, 0, 0])", {u8, f32}},
               {.text = fmt::format("color_matrix({})", kernel(3, 3, 20, 0.07)), .formats = colour},
               {.text = fmt::format("color_matrix({})", kernel(1, 4, 9, 0.1)), .formats = {Format::bgr, Format::rgba}},
               {.text = fmt::format("color_matrix({})", kernel(4, 5, 9, 0.1)), .types = {u8}, .formats = with_alpha},
               {.text = "color_matrix([[3e38, -3e38, 1]])", .types = {u8}, .formats = colour},
               {.text = "color_matrix([[1, 0.5], [-1, 255]])", .formats = {Format::gray, Format::gray_alpha}},
               {"normalize_blocks(gray | orientation_histogram(cell=2))"},
               {"normalize_blocks(gray | orientation_histogram(cell=1, bins=5), 3, stride=2, clip=1)"},
               {"normalize_blocks(gray | orientation_histogram(cell=3, bins=2), 1, stride=5)"},
           });
}

void add_frames(std::vector<Case>& all) {
  add(all, {
               {.text = "sum_frames()", .frames = 5, .main = true},
               {.text = "sum_frames()", .frames = 1},
               {.text = "sum_frames()", .types = {u8}, .frames = 257},
               {.text = "sum_frames()", .types = {u8}, .frames = 258},
               {.text = "sum_frames(type=u32)", .types = {u8}, .frames = 2},
               {.text = "sum_frames(type=i16)", .types = {u8}, .frames = 3},
               {.text = "sum_frames(type=f32)", .types = {u8, u16}, .frames = 19},
               {.text = "mean_frames()", .frames = 5, .main = true},
               {.text = "mean_frames()", .frames = 2},
               {.text = "mean_frames()", .types = {u8, u16}, .frames = 6},
               {.text = "mean_frames()", .types = {u8, f32}, .frames = 300},
               {.text = "mean_frames(type=f32)", .types = {u8, u16}, .frames = 7},
           });
}

void add_pointwise(std::vector<Case>& all) {
  for (const char* name : {"add", "subtract", "multiply", "divide", "absdiff", "minimum", "maximum"}) {
    add(all, {
                 {fmt::format("{}(in0, in1)", name)},
                 {fmt::format("{}(in0, in1, type=i16)", name), {u8, f32}, u16},
                 {fmt::format("{}(in0, in1, type=f32)", name), {u32}, i16},
                 {fmt::format("{}(in0, 3)", name), {u8, f32}},
                 {fmt::format("{}(-70000, in0, type=u32)", name), {i16}},
                 {fmt::format("{}(100.5, in0)", name), {u8, u32}},
             });
  }
  add(all, {
               {"subtract(255, in0)", {u8}},
               {"multiply(in0, 0, type=f32)", {i16}},
               {"divide(in0, 0)", {u8, i16, f32}},
               {"divide(in0, 2)", {u8, u32}},
               {"equal(in0, in1)"},
               {"equal(in0, in1)", {u8, u32}, f32},
               {"equal(in0, in1)", {i16}, u16},
               {"equal(in0, 255)", {u8, f32}},
               {"threshold(100)"},
               {"threshold(99.5)", {u8, u32}},
               {"threshold(-1)", {u8, i16}},
               {"threshold(4294967294)", {u8, u32}},
               {"convert(u8)"},
               {"convert(u16)"},
               {"convert(i16)"},
               {"convert(u32)"},
               {"convert(f32)"},
               {"convert(u16, scale=257)", {u8}},
               {"convert(u32, scale=-65537, offset=4000000000)", {u16}},
               {"convert(u8, scale=0.00389, offset=0.25)", {u16, f32}},
               {"convert(f32, scale=0.1, offset=-1)", {u8, u32}},
           });
}

}  // namespace

const std::vector<Case>& cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> list;
    for (const auto add_family : {add_filters, add_gradients, add_geometry, add_frames, add_pointwise, add_windows,
                                  add_sensors, add_formats, add_measurements, add_moves, add_mixes, add_formulas})
      add_family(list);
    return list;
  }();
  return all;
}

}  // namespace pixlane::test

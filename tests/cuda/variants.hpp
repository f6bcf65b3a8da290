// Pipelines that between them use every kernel template, on a batch.
#pragma once

#include <pixlane/spec.hpp>
#include <string>
#include <vector>

namespace pixlane::test {

struct Variant {
  std::string text;
  Type type = u8;
  int channels = 3;
  Layout layout = Layout::interleaved;
  Format format = Format::unspecified;
};

inline const std::vector<Variant> variants{
    {"filter(sharpen)"},
    {"gray | filter(gauss159, divisor=10, type=i16) | multiply(0.5)", u16},
    {"filter([[1,2,3,4,5,6,7],[7,6,5,4,3,2,1]], divisor=5000000000)"},
    {"gaussian(size=5)"},
    {"filter([[1,-2,3,4,5,6,7],[7,6,5,4,-3,2,1]], divisor=45)"},
    {"gaussian(size=31)"},
    {"gaussian(sigma=1) | gaussian(sigma=5) | gaussian(sigma=40)", f32},
    {"filter(gauss159) | canny(50, 150)", u8, 1},
    {"filter(gauss159) | canny(50, 150)", f32, 1},
    {"gray | regions(24, 24) | orientation_histogram"},
    {"gray | resize(40, 30) | orientation_histogram(interpolate=true, signed=true)", f32, 3, Layout::planar},
    {"gray | median(5) | adaptive_threshold(51, 5) | open(3)"},
    {"median | close(9, ellipse)", f32},
    {"box(301) | erode(21)", u16},
    {"flat_field(64, in, 1000) | demosaic(bayerrg) | gamma(2.2, white=4095, type=u8)", u16, 1},
    {"demosaic(bayergb, malvar) | gamma(2.2)", f32, 1},
    {"resize(100, 50, area) | resize(250, 100) | resize(333, 97, nearest) | select_channels([2, 0])"},
    {"resize(800, 520) | resize(800, 510, area)"},
    {"rotate90 | flip(x) | pad(1, 2, 3, 4, mirror) | color_matrix([[1, 0.5, -1, 9], [0.1, 0.2, 0.3, 0]])"},
    {"remap(in, convert(f32, scale=0.01) | select_channels([0, 1]), nearest) | crop(3, 5, 300, 100)", u16},
    {"warp([[0.9, 0.2, -5], [-0.2, 0.9, 30], [0.0001, 0, 1]]) | regions(40, 30)"},
    {"orientation_histogram | normalize_blocks", u8, 1},
    {"sum_frames", u8, 1},
    {"u8(at(in, 1, 0) * column / width - at(in, 0, -1) * [1, 0.5, 2])"},
    {"where(red > blue, in, sin(green))", f32},
    {.text = "rgb", .format = Format::nv12},
    {.text = "rgb | regions(32, 20) | normalize(0.5, 0.2, type=f16) | channels_first", .format = Format::i420},
    {.text = "stats", .type = u16, .channels = 1, .format = Format::mono12p},
    {"gray | threshold(otsu) | components"},
    {"threshold(128) | label", u8, 1},
    {"mean_frames | angle(magnitude(in, in) | mean_frames)", f32},
};

}  // namespace pixlane::test

// The cases of the operators on windows and on a sensor's samples.
#include <fmt/format.h>

#include <pixlane/describe.hpp>

#include "generic/cases.hpp"
#include "support/random.hpp"

namespace pixlane::test {
namespace {

/// Multiples of `unit`, from `least` to `most` of them.
std::string numbers(std::size_t rows, std::size_t columns, std::int64_t least, std::int64_t most, double unit = 1) {
  Random random(fmt::format("{} {} {}", rows, columns, most));
  Matrix matrix(rows, std::vector<double>(columns));
  for (std::vector<double>& row : matrix) {
    for (double& number : row) number = static_cast<double>(random.between(least, most)) * unit;
  }
  return pixlane::to_string(Argument(matrix));
}

}  // namespace

void add_windows(std::vector<Case>& all) {
  all.insert(all.end(), {
                            {"box(3)"},
                            {"box(width=4, height=2)", {u8, u16}},
                            {"box(15)"},
                            {"box(16)", {u8, u16}},
                            {.text = "box(35)", .types = {u8}, .main = true},
                            {"box(width=1, height=70)", {u8, u16}},
                            {"box(width=130, height=1)", {u8, u16}},
                            // Beyond what a reciprocal divides, and beyond sums of 31 and 32 bits.
                            {"box(129)", {u8}},
                            {"box(width=120, height=300)", {u16}},
                            {"box(width=300, height=220)", {u16}},
                            {"adaptive_threshold(3)"},
                            {"adaptive_threshold(11, 2.5, invert=true)"},
                            {"adaptive_threshold(35, -2.5)", {u8, u16}},
                            {"adaptive_threshold(7, 3, gaussian)"},
                            {"adaptive_threshold(13, -300, gaussian, true)", {u8}},
                            {"adaptive_threshold(5, 300)", {u8}},
                            {.text = "median(3)", .main = true},
                            {"median(5)"},
                            {.text = "erode(3)", .main = true},
                            {"erode(1)", {u8}},
                            {"erode(5, ellipse)"},
                            {"erode(9, cross)", {u8}},
                            {.text = "erode(15)", .main = true},
                            {"erode(width=171, height=2)", {u8, f32}},
                            {"erode(width=1, height=90)", {u8, u16}},
                            {fmt::format("erode(shape={})", numbers(4, 6, 0, 1)), {u8, u16}},
                            {"dilate(4)"},
                            {"dilate(3, cross)", {u8}},
                            {"dilate(width=21, height=12, shape=ellipse)"},
                            {"dilate(width=47, height=10)"},
                            {"dilate(width=8, height=1)", {u8}},
                            {"dilate(shape=[[0, 0, 0], [0, 0, 0], [0, 0, 1]])", {u8}},
                            {fmt::format("dilate(shape={})", numbers(11, 9, 0, 1)), {u8, f32}},
                        });
  for (const char* name : {"open", "close"}) {
    all.insert(all.end(), {{fmt::format("{}(3)", name)},
                           {fmt::format("{}(2, cross)", name), {u8}},
                           {fmt::format("{}(width=9, height=5, shape=ellipse)", name), {u8}}});
  }
}

void add_sensors(std::vector<Case>& all) {
  const std::vector gray{Format::gray};
  all.insert(all.end(),
             {
                 {.text = "demosaic(bayerrg)", .formats = gray},
                 {.text = "demosaic(bayergr)", .types = {u8}, .formats = gray},
                 {.text = "demosaic(bayergb)", .types = {u8}, .formats = gray},
                 {.text = "demosaic(bayerbg)", .types = {u8}, .formats = gray},
                 {.text = "demosaic(rggb, malvar)", .types = {u8}, .formats = gray},
                 {.text = "demosaic(grbg, malvar)", .formats = gray},
                 {.text = "demosaic(gbrg, malvar)", .types = {u8}, .formats = gray},
                 {.text = "demosaic(bggr, malvar)", .types = {u16}, .formats = gray},
                 {"flat_field(in1, in2, 200)"},
                 {.text = "flat_field(in1, in2, level=1000.5)", .types = {u16}, .second_type = f32, .frames = 3},
                 {"flat_field(16.5, in1, 100)"},
                 {"flat_field(16, in1, 1e30)", {u8, u16}},
                 {"flat_field(0, in1, 1, type=f32)", {u8}},
                 {fmt::format("lut({})", numbers(1, 256, 0, 255))},
                 {fmt::format("lut({})", numbers(100, 1, -100, 600, 0.5)), {u8}},
                 {fmt::format("lut({}, u8)", numbers(1, 4096, 0, 255)), {u16}},
                 {fmt::format("lut({})", numbers(1, 65536, 0, 65535)), {u16}},
                 {fmt::format("lut({}, f32)", numbers(1, 256, -999, 999, 0.1))},
                 {.text = fmt::format("lut({})", numbers(256, 3, 0, 255)), .formats = {Format::rgb}},
                 {.text = fmt::format("lut({}, i16)", numbers(2, 300, -40000, 40000)),
                  .types = {u8},
                  .formats = {Format::gray_alpha}},
                 {.text = fmt::format("lut({}, u32)", numbers(4, 4, 0, 4000000000)),
                  .types = {u16},
                  .formats = {Format::bgra}},
                 {"gamma(2.2)"},
                 {"gamma(0.4545, white=200.5)"},
                 {"gamma(2.2, white=4095, type=u8)", {u16, f32}},
                 {"gamma(1.8, white=1023, type=u8)", {u16}},
                 {"gamma(0.01, type=f32)", {u8, f32}},
             });
}

}  // namespace pixlane::test

#include <fmt/format.h>

#include "generic/cases.hpp"

namespace pixlane::test {

void add_formulas(std::vector<Case>& all) {
  for (const char* name : {"abs", "floor", "ceil", "round", "sqrt", "exp", "log", "sin", "cos", "tanh", "isnan", "bit_not", "u8",
                           "u16", "i16", "i32", "u32", "f16", "f32", "column", "row", "width", "height"}) {
    all.push_back({fmt::format("{}(in)", name)});
  }
  for (const char* name : {"min", "max", "atan2", "bit_and", "bit_or", "bit_xor"}) all.push_back({fmt::format("{}(in0, in1)", name)});
  for (const char* name : {"red", "green", "blue"}) all.push_back({.text = fmt::format("{}(in)", name), .formats = {Format::rgb, Format::bgra}});
  // Each sign, on floats and on integers of each width.
  for (const char* sign : {"+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "and", "or"}) {
    all.push_back({fmt::format("f32(in0 {} in1)", sign), {u8, i16, i32, f32}});
  }
  const std::vector<Format> gray{Format::gray};
  const std::vector<Format> colour{Format::rgb, Format::bgr};
  all.insert(all.end(), {
      {.text = "alpha(in)", .formats = {Format::gray_alpha, Format::bgra}},
      {"channel(in, 0)"},
      {.text = "channel(in * [1, 2, 3], 2)", .types = {u8, f32}, .formats = colour},
      {"where(in0, in1, 7)"},
      {.text = "where(in0 > in1, in0, in1 // 3)", .types = {u8, u32}, .main = true},
      {.text = "where(gray > 100, in, [255, 0, 0])", .types = {u8, u16}, .formats = colour},
      {"where(in0 < 0, nan, min(in0, inf))", {i16, f32}},
      {"clip(in, 16, 235)"},
      {"clip(in0, in1, 99.5)", {u16}},
      {.text = "merge(in0, in1, 200)", .formats = gray},
      {.text = "merge(in, red > blue)", .types = {u8}, .formats = colour},
      {.text = "u8(merge(red * 1.1, green, at(blue, 1, 0)))", .types = {u8}, .formats = colour},
      {"at(in, 1, 0)"},
      {.text = "at(in, -3, 2)", .types = {u8}, .main = true},
      {"at(in * 3 - 500, 0, -1)", {u8, u16}},
      {"at(in > 100, 90, 70)", {u8}},
      {"i16(at(in, 1, 0) - at(in, -1, 0, border=replicate) + at(in, 0, 1, border=constant, value=9) - in)", {u8, u16}},
      {.text = "u8(in * (1 + 0.4 * ((column / width - 0.5) ** 2 + (row / height - 0.5) ** 2)))", .types = {u8}, .main = true},
      {"u8(in + 2 * (in - gaussian(sigma=2)))", {u8}},
      {"u16(abs(sobel(x)) + abs(sobel(y)))", {u8, f32}},
      {"u8((in > otsu(in)) * in)", {u8}},
      {"i32((in0 << in1 % 7) - (in0 >> in1) + -in0 // 7 + in1 % 10 - (not in0))", {u8, u16, i32}},
      {"f32(in0 * in1 // (in0 - 5) + in0 * in1 % 1000003)", {i32, u16}},
      {"f32(in ** 2 + in ** -1 + in ** 0.5 + in ** 1.7)", {u8, f32}},
      {"f32(in0 ** in1)", {f32}},
      {"f32(in0 // in1 + in0 % 2.5)", {f16}},
      {.text = "multiply([1.2, 1, 0.8])", .types = {u8, f32}, .formats = colour},
      {.text = "subtract([255, 300, 3], in)", .types = {u8, i32}, .formats = colour},
      {.text = "minimum(in, gray)", .types = {u8, u16}},
      {.text = "add([1, 2, 3])", .types = {u8}, .formats = gray},
      {"convert(i32)"},
  });
}

}  // namespace pixlane::test

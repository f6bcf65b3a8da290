// What formulas promise beyond the reference's bytes: the accuracy of the maths functions, and places in the whole
// image.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <pixlane/pixlane.hpp>

#include "support/check.hpp"

namespace pixlane::test {
namespace {

class Formula : public DeviceTest {};
PIXLANE_ON_EACH_DEVICE(Formula);

/// In units in the last place of the `f32` nearest to `exact`. Any special value but the right one is infinitely wrong.
double ulp_error(float got, double exact) {
  const auto nearest = static_cast<float>(exact);
  if (std::isnan(exact) || std::isnan(got)) return std::isnan(exact) && std::isnan(got) ? 0 : HUGE_VAL;
  if (exact == 0 || std::isinf(exact))
    return std::bit_cast<std::uint32_t>(got) == std::bit_cast<std::uint32_t>(nearest) ? 0 : HUGE_VAL;
  const auto finite = [](double value) { return std::clamp(value, -0x1p128, 0x1p128); };
  return std::abs(finite(got) - finite(exact)) / std::ldexp(1, std::clamp(std::ilogb(exact), -126, 127) - 23);
}

struct Function {
  const char* text;
  double (*exact)(double, double);
  /// As docs/formulas.md states it.
  double most_ulp;
};

/// Every `stride`th float in turn is the first operand. The second is any float, or one near the first, or a small one.
void expect_accurate(const Function& function, Device device, std::uint64_t stride, Random& random) {
  constexpr std::int64_t count = 1 << 18;
  const Pipeline pipeline = Pipeline::parse(fmt::format("{}, in1", function.text), {.device = device});
  const std::array inputs{Image({1, count}, f32), Image({1, count}, f32)};
  const std::vector<float> special{0.0F, -0.0F, 1, -1, 2, -2, 3, -3, 0.5F, HUGE_VALF, -HUGE_VALF, std::nanf("")};
  double worst = 0;
  std::string where;
  for (std::uint64_t bits = 0; bits >> 32 == 0;) {
    float* const a = inputs[0].row<float>(0);
    float* const b = inputs[1].row<float>(0);
    for (std::int64_t i = 0; i < count; ++i, bits += stride) {
      a[i] = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      const float fraction = static_cast<float>(random.between(-(1 << 23), 1 << 23)) * 0x1p-23F;
      // The last covers all powers that `f32` holds.
      const std::array others{std::bit_cast<float>(static_cast<std::uint32_t>(random.bits())), a[i] * 4 * fraction,
                              8 * fraction, random.pick(special), 150 * fraction / std::log2(std::abs(a[i]))};
      b[i] = others[random.bits() % others.size()];
    }
    if (bits == count * stride && stride > 1) {
      for (std::size_t i = 0; i < special.size() * special.size(); ++i)
        std::tie(a[i], b[i]) = std::pair(special[i / special.size()], special[i % special.size()]);
    }
    const Image result = pipeline.evaluate({inputs[0], inputs[1]})[0].images[0];
    for (std::int64_t i = 0; i < count; ++i) {
      const double error = ulp_error(result.row<float>(0)[i], function.exact(a[i], b[i]));
      if (error > worst)
        where = fmt::format("{} gives {} for {} and {}", function.text, result.row<float>(0)[i], a[i], b[i]);
      worst = std::max(worst, error);
    }
  }
  EXPECT_LE(worst, function.most_ulp) << where;
  testing::Test::RecordProperty(function.text, fmt::format("{:.2f}", worst));
}

// PIXLANE_FLOAT_STRIDE=1 tries every float, in minutes.
TEST_P(Formula, MathsFunctionsKeepTheirStatedErrors) {
  const char* asked = std::getenv("PIXLANE_FLOAT_STRIDE");
  for (const Function& function : {
           Function{"sqrt(in0)", [](double x, double) { return std::sqrt(x); }, 0.5},
           Function{"exp(in0)", [](double x, double) { return std::exp(x); }, 2},
           Function{"log(in0)", [](double x, double) { return std::log(x); }, 2},
           Function{"sin(in0)", [](double x, double) { return std::sin(x); }, 2},
           Function{"cos(in0)", [](double x, double) { return std::cos(x); }, 2},
           Function{"tanh(in0)", [](double x, double) { return std::tanh(x); }, 2},
           Function{"atan2(in0, in1)", [](double y, double x) { return std::atan2(y, x); }, 2},
           Function{"in0 ** in1", [](double x, double y) { return std::pow(x, y); }, 2},
       }) {
    expect_accurate(function, device(), asked != nullptr ? std::stoull(asked) : 8191, random());
  }
}

TEST_P(Formula, NothingWrapsOrSaturatesInside) {
  const Image image = image_of({{0, 1, 200, 255}}, u8);
  EXPECT_EQ(rows_of(parse("u8((in + 200) * 1000 // 2000)")(image)), (Matrix{{100, 100, 200, 227}}));
  EXPECT_EQ(rows_of(parse("add(200) | divide(2)")(image)), (Matrix{{100, 100, 128, 128}}));
  EXPECT_EQ(rows_of(parse("i32(in ** 7 % 1000 - in ** 7 // in ** 6)")(image)), (Matrix{{0, 0, -200, 120}}));
  EXPECT_EQ(rows_of(parse("i16(-7 // in + -7 % in)")(image)), (Matrix{{0, -7, 192, 247}}));
  EXPECT_EQ(rows_of(parse("in > 1")(image)), (Matrix{{0, 0, 255, 255}}));
  EXPECT_EQ(rows_of(parse("u8(in > 1)")(image)), (Matrix{{0, 0, 1, 1}}));
}

TEST_P(Formula, ResultTypesFollowTheRules) {
  const Image image = flat_image({2, 2, 3}, u8, 5);
  for (const auto& [text, type] : {std::pair{"in + in", f32},
                                   {"in // 2", f32},
                                   {"abs(in)", f32},
                                   {"in > 3", u8},
                                   {"min(in, 255)", u8},
                                   {"min(in, 256)", f32},
                                   {"where(in, in, 0.5)", f32},
                                   {"at(in, 1, 1)", u8},
                                   {"merge(red, 7)", u8},
                                   {"max(in, u16(in))", f32},
                                   {"clip(u16(in), 0, 4095)", u16}}) {
    EXPECT_EQ(parse(text)(image).type(), type) << text;
  }
}

TEST_P(Formula, PlacesAreThoseOfTheWholeImage) {
  const std::vector<Image> frames{flat_image({40, 50}, u8, 0), flat_image({45, 70}, u8, 0)};
  const Result cut = parse("i32(column + 100 * row + 10000 * width) | crop(30, 20, 2, 1)").evaluate({batch(frames)})[0];
  EXPECT_EQ(rows_of(cut.images[0]), (Matrix{{502030, 502031}}));
  EXPECT_EQ(rows_of(cut.images[1]), (Matrix{{702030, 702031}}));
  for (const char* text : {"u16(in + column * row) | regions(9, 7)", "regions(9, 7) | it + column - height",
                           "flip(x) | it * column | flip(y)"}) {
    const Pipeline pipeline = parse(text);
    CallData data{{random_image(Spec::image({40, 50, 3}, u8), random())}};
    if (pipeline.takes_boxes()) data.boxes = {random_boxes({40, 50}, 3, random())};
    EXPECT_TRUE(matches_reference(pipeline, data, random()));
  }
}

TEST_P(Formula, FloatsMadeOfIntegersKeepTheirZerosAndOverflows) {
  const Image image = make_image({9, 70}, i16, [&](std::int64_t, std::int64_t) {
    return random().pick({0, 0, 1, -1, 3, 32767, -32768});
  });
  const std::vector terms{"f32(in)",
                          "in * -0.5",
                          "abs(in) * 0.5",
                          "in * 1e-30 * 1e-30",
                          "round(in / 8)",
                          "in * -0.5 - f32(in * in)",
                          "in * -0.5 + in * -2.5",
                          "in * 1e35 - in * 2e35",
                          "abs(in) * 65536.5",
                          "sqrt(in)"};
  for (const char* a : terms) {
    const char* b = random().pick(terms);
    const std::string text = fmt::format(
        "a = {}; b = {}; min(a, b), max(a, b), max(a, 0.0), max(f32(in), a), min(f32(in), a), "
        "u8(a), u16(a), i16(a), i32(a), u32(a)",
        a, b);
    EXPECT_TRUE(matches_reference(parse(text), {{image}}, random())) << text;
  }
}

TEST_P(Formula, AFusedFilterKeepsTheSignsOfSumsThatUnderflow) {
  const Image image = make_image({40, 50}, f32, [&](std::int64_t, std::int64_t) {
    return random().pick(std::vector{0.0, -0.0, 0x1p-149, -0x1p-149});
  });
  for (const char* text : {"separable([0.3, -0.2], [2, -1, 0]) | it * 2", "separable([0.3, 1], [1, 1]) | it * 2",
                           "separable([1, -2, 1], [0.3, 1]) | it * 2", "filter([[0.3, 1], [1, -0.2]]) | it * 2"}) {
    EXPECT_TRUE(matches_reference(parse(text), {{image}}, random())) << text;
  }
}

TEST_P(Formula, GivesAnArrayBesideOneOfItsPlaces) {
  const Image image = random_image(Spec::image({40, 50}, u8), random());
  EXPECT_TRUE(matches_reference(parse("a = orientation_histogram | add(1); a, width(a)"), {{image}}, random()));
}

TEST_P(Formula, ALongerImageGetsWiderIntegers) {
  const Pipeline pipeline = parse("i32(column * 3 + (column > 20000))");
  for (const std::int64_t width : {100, 70000, 100, 300000}) {
    const Image result = pipeline(flat_image({1, width}, u8, 0));
    EXPECT_EQ(result.row<std::int32_t>(0)[width - 1], 3 * (width - 1) + (width > 20000 ? 1 : 0));
  }
}

TEST_P(Formula, RunsInPlace) {
  for (const char* text : {"u8(in * 0.5 + 3)", "merge(blue, red, green)", "u8(99 * sin(in * 999))"}) {
    const Image image = random_image(Spec::image({5, 301, 3}, u8), random());
    const Image expected = parse(text)(image);
    parse(text).run({image}, {image});
    EXPECT_TRUE(same_samples(image, expected)) << text;
  }
}

TEST_P(Formula, TheLargestRuns) {
  std::vector<Node> terms;
  terms.reserve(1024);
  for (int i = 0; i < 1024; ++i) terms.push_back(abs(input() * (i + 0.5) - 99));
  while (terms.size() > 1) {
    for (std::size_t i = 0; i < terms.size() / 2; ++i) terms[i] = terms[2 * i] + terms[2 * i + 1];
    terms.erase(terms.begin() + std::ssize(terms) / 2, terms.end());
  }
  const Image image = random_image(Spec::image({3, 70}, u8), random());
  EXPECT_TRUE(matches_reference(Pipeline(-terms[0], {.device = device()}), {{image}}, random()));
  EXPECT_THROW(Pipeline(-terms[0] + 1)(image), ArgumentError);
}

}  // namespace
}  // namespace pixlane::test

// The pipeline language: what it accepts, and what it says about what it does not.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <pixlane/pixlane.hpp>

namespace pixlane::test {
namespace {

using testing::HasSubstr;

TEST(Text, SpellingsOfOnePipelineAreEqual) {
  const Pipeline built(canny(gaussian(gray(input()), {.size = 5}), 50, 150));
  for (const char* text :
       {"gray | gaussian(size=5) | canny(50, 150)", "GRAY()|Gaussian( SIZE = 5 )|canny(high=150,low=5e1)",
        "canny(gaussian(gray(in0), size=5), 50, 150, norm=l1)",
        "# smooth first\r\ns = in | gray | gaussian(size=5)\r\n\r\ns | canny(50, 150) # done\n"}) {
    EXPECT_EQ(Pipeline::parse(text), built) << text;
  }
  EXPECT_EQ(built.text(), "gray | gaussian(size=5) | canny(50, 150)");
  EXPECT_NE(Pipeline::parse("gray | gaussian(size=5) | canny(50, 151)"), built);
}

TEST(Text, TheLastStatementListsTheOutputs) {
  const Pipeline pipeline = Pipeline::parse(
      "s = filter(gauss159); gx = s | sobel(x); gy = s | sobel(y); canny(s, 50, 150), magnitude(gx, gy), angle(gx, "
      "gy)");
  EXPECT_EQ(pipeline.output_count(), 3);
  EXPECT_EQ(Pipeline::parse(pipeline.text()), pipeline);
  EXPECT_EQ(Pipeline::parse("equal(in0, in1)").input_count(), 2);
}

TEST(Text, ABoundNameShadowsAnOperatorButNotAWord) {
  EXPECT_EQ(Pipeline::parse("gray = filter(blur); add(gray, 1)"), Pipeline::parse("filter(blur) | add(1)"));
  EXPECT_EQ(Pipeline::parse("x = gray; sobel(x, x)"), Pipeline::parse("gray | sobel(x)"));
}

TEST(Text, FormulasBindAsInPython) {
  const Node x = input(0);
  const Node y = input(1);
  for (const auto& [text, node] : std::vector<std::pair<const char*, Node>>{
           {"in0 - in1 - 1", (x - y) - 1},
           {"in0 - (in1 - 1)", x - (y - 1)},
           {"-in0 ** 2 * in1", -pow(x, 2) * y},
           {"in0 ** in1 ** -in0", pow(x, pow(y, -x))},
           {"(-2) ** in0 // in1", floor_divide(pow(-2, x), y)},
           {"in0 + 1 << in1 % 2 > 3", ((x + 1) << (y % 2)) > 3},
           {"not in0 < 1 and in1 or in0", (!(x < 1) && y) || x},
           {"(in0 < 1) == (in1 < 2)", (x < 1) == (y < 2)},
           {"(in0 | gray) * [1, 2, 3] + in1 | median", median(gray(x) * per_channel({1, 2, 3}) + y)}}) {
    EXPECT_EQ(Pipeline::parse(text), Pipeline(node)) << text;
    EXPECT_EQ(Pipeline(node).text(), text);
  }
}

TEST(Text, AStepThatIsAFormulaStartsFromIt) {
  for (const auto& [text, same] : {std::pair{"gray | 255 - it", "255 - gray"},
                                   {"gray | it - box(3)", "g = gray; g - box(g, 3)"},
                                   {"gray | sobel(x) + 1", "sobel(gray, x) + 1"},
                                   {"gray | where(it > 5, it | median, in)", "g = gray; where(g > 5, median(g), in)"},
                                   {"gray | add(median | it * 2)", "add(gray, median(in) * 2)"},
                                   {"gray | column * 2", "column(gray) * 2"},
                                   {"gray | u8 | abs", "abs(u8(gray))"},
                                   {"k = 2; gaussian(sigma=k / 4) *\n k", "gaussian(sigma=0.5) * 2"},
                                   {"k = 3; box(k)", "box(3)"}}) {
    EXPECT_EQ(Pipeline::parse(text), Pipeline::parse(same)) << text;
  }
}

TEST(Text, ABoundNameHidesAWordOfFormulas) {
  for (const char* name : {"it", "row", "abs", "not", "and", "or", "nan", "if", "red"}) {
    EXPECT_EQ(Pipeline::parse(fmt::format("{0} = gray\n median | add({0}), {0} | box(3)", name)),
              Pipeline::parse("add(median, gray), gray | box(3)"))
        << name;
  }
  EXPECT_EQ(Pipeline::parse("u8 = gray; u8 | convert(u8, offset=- 5, scale=+2)"),
            Pipeline::parse("gray | convert(u8, 2, -5)"));
}

TEST(Text, AnErrorOfTypesPointsAtItsOperator) {
  const std::array images{Image({2, 2, 3}, u32), Image({2, 2, 4}, f32)};
  for (const auto& [text, says] : {std::pair{"in0 * 2 + in1", "column 9: +: the inputs must have the same channels"},
                                   {"in0 * in0 * in0, in1", "column 5: "},
                                   {"in0 * in0 * in0, in1", "64 bits"},
                                   {"in0, in1 >> 1", "column 10: >> takes integers"},
                                   {"alpha(in0), in1", "rgb has no alpha"},
                                   {"in0 * [1, 2], in1", "2 channels and the other 3"}}) {
    EXPECT_THAT(
        [&] {
          Pipeline::parse(text).evaluate({images[0], images[1]});
        },
        testing::ThrowsMessage<TypeError>(HasSubstr(says)));
  }
}

TEST(Text, APipelineOnNodesIsInlined) {
  const Pipeline blur = Pipeline::parse("gaussian(sigma=2)");
  const Node x = gray(input());
  EXPECT_EQ(Pipeline(cast(2 * x - blur(x), u8)), Pipeline::parse("gray | u8(2 * it - gaussian(sigma=2))"));
  EXPECT_THROW(blur(std::vector{x, x}), ArgumentError);
}

TEST(Text, AnErrorPointsAtItsCause) {
  struct Wrong {
    const char* text;
    int column;
    const char* says;
  };
  for (const Wrong& wrong : {Wrong{"gray | gausian(size=5)", 8, "did you mean 'gaussian'"},
                             Wrong{"gaussian(sigm=2)", 10, "did you mean 'sigma'"},
                             Wrong{"gaussian(3)", 10, "sigma"},
                             Wrong{"filter(sharpn)", 8, "did you mean 'sharpen'"},
                             Wrong{"filter([[1,2],[3]])", 8, "equally long"},
                             Wrong{"canny(50)", 1, "high is missing"},
                             Wrong{"canny(50, 150", 14, "expected"},
                             Wrong{"gray |", 7, "expected"},
                             Wrong{"", 1, ""},
                             Wrong{"in ^ 2", 4, "write **"},
                             Wrong{"in > 1 && in < 5", 8, "write and"},
                             Wrong{"in > 1 || in < 5", 8, "write or"},
                             Wrong{"!in", 1, "write not"},
                             Wrong{"1 < in < 5", 8, "a < b and b < c"},
                             Wrong{"1 if in else 2", 3, "where("},
                             Wrong{"it * 2", 1, "write in"},
                             Wrong{"gray | in + 1", 8, "name it"},
                             Wrong{"gray | u8(red * 2)", 11, "names it"},
                             Wrong{"atan2(gray)", 1, "needs 2 inputs"},
                             Wrong{"(in + 1", 8, "')'"},
                             Wrong{"in +", 5, "expected"},
                             Wrong{"1 + 2", 1, "not a number"},
                             Wrong{"in * (1 / 0)", 9, "inf"},
                             Wrong{"in[0]", 3, "channel("},
                             Wrong{"in * [1, 2, 3, 4, 5]", 6, "1 to 4"},
                             Wrong{"in + not in", 6, "brackets"}}) {
    try {
      Pipeline::parse(wrong.text);
      ADD_FAILURE() << wrong.text << " was accepted";
    } catch (const ParseError& error) {
      EXPECT_EQ(error.column(), wrong.column) << error.what();
      EXPECT_THAT(error.what(), HasSubstr(wrong.says));
    }
  }
}

TEST(Text, DeepNestingIsAnErrorAndNoCrash) {
  const auto repeated = [](const char* part) {
    std::string text;
    for (int i = 0; i < 100000; ++i) text += part;
    return text;
  };
  for (const std::string& text :
       {repeated("gray("), "gray" + repeated("|add(1)"), "filter(" + std::string(100000, '['), std::string(100000, '('),
        std::string(100000, '-') + "in", "in" + repeated("**in"), "in" + repeated("+in"), repeated("gray|add(")}) {
    EXPECT_THROW(Pipeline::parse(text), ParseError);
  }
}

}  // namespace
}  // namespace pixlane::test

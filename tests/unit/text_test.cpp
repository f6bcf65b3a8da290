// The pipeline language: what it accepts, and what it says about what it does not.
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

TEST(Text, AnErrorPointsAtItsCause) {
  struct Wrong {
    const char* text;
    int column;
    const char* says;
  };
  for (const Wrong& wrong :
       {Wrong{"gray | gausian(size=5)", 8, "did you mean 'gaussian'"},
        Wrong{"gaussian(sigm=2)", 10, "did you mean 'sigma'"}, Wrong{"gaussian(3)", 10, "sigma"},
        Wrong{"filter(sharpn)", 8, "did you mean 'sharpen'"}, Wrong{"filter([[1,2],[3]])", 8, "equally long"},
        Wrong{"canny(50)", 1, "high is missing"}, Wrong{"canny(50, 150", 14, "expected"},
        Wrong{"gray |", 7, "expected"}, Wrong{"", 1, ""}}) {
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
  std::string calls;
  std::string chain = "gray";
  for (int i = 0; i < 100000; ++i) {
    calls += "gray(";
    chain += "|add(1)";
  }
  for (const std::string& text : {calls, chain, "filter(" + std::string(100000, '[')}) {
    EXPECT_THROW(Pipeline::parse(text), ParseError);
  }
}

}  // namespace
}  // namespace pixlane::test

// Random graphs of small window stages and formulas, which the back end makes one kernel of.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/geometry.hpp"
#include "gpu_test.hpp"
#include "support/devices.hpp"

namespace pixlane::test {
namespace {

std::string random_weights(int count, int least, Random& random) {
  std::vector<std::int64_t> weights;
  for (int i = 0; i < count; ++i) weights.push_back(i == 0 ? 1 : random.between(least, 4));
  return fmt::format("[{}]", fmt::join(weights, ", "));
}

/// It keeps the type of `x`.
std::string random_window(const std::string& x, Random& random) {
  const std::string border =
      random.pick<std::string>({"mirror", "mirror", "reflect", "replicate", "constant, value=7"});
  const auto side = [&](int most) { return static_cast<int>(random.between(1, most)); };
  const int least = random.pick({0, -3});
  std::vector<std::string> rows(static_cast<std::size_t>(side(4)));
  const int width = side(5);
  for (std::string& row : rows) row = random_weights(width, least, random);
  return fmt::format("{}, border={})",
                     random.pick<std::string>({
                         fmt::format("filter({}, [{}], divisor={}", x, fmt::join(rows, ", "), random.pick({1, 8, 11})),
                         fmt::format("separable({}, {}, {}, divisor={}", x, random_weights(side(7), least, random),
                                     random_weights(side(7), least, random), random.pick({1, 16, 30})),
                         fmt::format("gaussian({}, size={}", x, random.pick({3, 5, 7})),
                         fmt::format("gaussian({}, size=5, sigma=1.3", x),
                         fmt::format("median({}, 3", x),
                         fmt::format("erode({}, width={}, height={}", x, side(6) * 2 - 1, side(4) * 2 - 1),
                         fmt::format("dilate({}, {}, {}", x, random.pick({3, 5}), random.pick({"cross", "ellipse"})),
                         fmt::format("at({}, {}, {}", x, random.between(-3, 3), random.between(-3, 3)),
                     }),
                     border);
}

std::string random_chain(Type type, int channels, Random& random) {
  std::vector<std::string> names{"in"};
  std::string text;
  for (std::int64_t stages = random.between(2, 7); stages > 0; --stages) {
    const std::string a = random.one_in(3) ? random.pick(names) : names.back();
    const std::string b = random.pick(names);
    const std::string formula = random.pick<std::string>(
        {fmt::format("absdiff({}, {})", a, b), fmt::format("{}({} * 0.5 + column - {} / 3)", to_string(type), a, b),
         fmt::format("{}(sobel({}, x) + {})", to_string(type), a, b),
         channels == 3 ? fmt::format("{}(red({}) + {} * [1, 0.5, 0])", to_string(type), a, b)
                       : fmt::format("max({}, {})", a, b)});
    names.push_back(fmt::format("v{}", names.size()));
    text += fmt::format("{} = {}; ", names.back(), random.one_in(3) ? formula : random_window(a, random));
  }
  // A value that nothing reads is an output or joins the last, and a few others are outputs too.
  std::string last = names.back();
  std::string outputs;
  for (std::size_t i = 1; i + 1 < names.size(); ++i) {
    if (text.find(names[i]) != text.rfind(names[i]) && !random.one_in(8)) continue;
    if (random.one_in(2)) {
      last = fmt::format("minimum({}, {})", last, names[i]);
    } else {
      outputs += names[i] + ", ";
    }
  }
  return text + outputs + last;
}

const bool chains_registered = [] {
  const char* asked = std::getenv("PIXLANE_RANDOM_PIPELINES");
  for (int index = 0; index < (asked != nullptr ? std::stoi(asked) : 32); ++index) {
    register_on_each_device("RandomChain", fmt::format("number_{}", index), [](Device device, Random& random) {
      const Type type = random.pick({u8, u8, u8, u16, f32});
      const int channels = random.pick({1, 1, 2, 3, 3, 4});
      const Pipeline pipeline = Pipeline::parse(random_chain(type, channels, random), {.device = device});
      // Smaller than a halo, one tile, tiles that touch no edge, and several of the widest side by side.
      for (const Size most : {Size{3, 4}, Size{40, 70}, Size{150, 640 / channels}, Size{12, 2400 / channels}}) {
        const Shape shape{random.between(most.height / 2, most.height), random.between(most.width / 2, most.width),
                          channels};
        const Image image =
            random_image(Spec::image(shape, type), random.pick({Content::scene, Content::noise}), random);
        EXPECT_TRUE(matches_reference(pipeline, {{image}}, random));
      }
    });
  }
  return true;
}();

}  // namespace
}  // namespace pixlane::test

// The geometry operators at the sizes where their kernels change method, and fused with their neighbours.
#include <fmt/format.h>

#include "support/check.hpp"

namespace pixlane::test {
namespace {

CallData one_image(Shape shape, Type type, Random& random) {
  return {{random_image(Spec::image(shape, type), random.pick({Content::noise, Content::extremes}), random)}};
}

void check_whole_factors(Type type, std::int64_t channels, Device device, Random& random) {
  for (const auto& [down, across] :
       {std::pair{2, 2}, {3, 3}, {4, 4}, {1, 2}, {2, 1}, {1, 1}, {5, 4}, {16, 8}, {40, 4}, {3, 11}, {59, 7}}) {
    for (const std::int64_t width : {random.between(1, 20), 16 * random.between(2, 9), random.between(21, 300)}) {
      const CallData data = one_image({3 * down, width * across, channels}, type, random);
      for (const char* method : {"area", "linear", "nearest"}) {
        const std::string text = fmt::format("resize({}, 3, {})", width, method);
        EXPECT_TRUE(matches_reference(Pipeline::parse(text, {.device = device}), data, random));
      }
    }
  }
}

/// Factors in halves, quarters and eighths have sums in words, and others up to 3 a table of weights.
void check_fractional_areas(Type type, std::int64_t channels, Device device, Random& random) {
  for (const auto& [down, across] : {std::pair{36, 36},
                                     {30, 54},
                                     {90, 60},
                                     {12, 48},
                                     {48, 36},
                                     {27, 27},
                                     {32, 32},
                                     {40, 64},
                                     {25, 71},
                                     {36, 90},
                                     {7, 25}}) {
    for (const std::int64_t times : {std::int64_t{1}, random.between(2, 30)}) {
      const std::string text = fmt::format("resize({}, 24, area)", 24 * times);
      const CallData data = one_image({down, across * times, channels}, type, random);
      EXPECT_TRUE(matches_reference(Pipeline::parse(text, {.device = device}), data, random));
    }
  }
}

/// On a GPU, a thread takes more pixels of a large result than of a small one.
void check_large_results(Device device, Random& random) {
  // Enough is covered across for `f64` sums, whatever the height.
  for (const Type type : {u16, f32}) {
    const Pipeline pipeline = Pipeline::parse("resize(20, 20001, area)", {.device = device});
    EXPECT_TRUE(matches_reference(pipeline, one_image({3, 2611, 1}, type, random), random));
  }
  for (const std::int64_t channels : {1, 3}) {
    for (const char* method : {"area", "linear", "nearest"}) {
      const Pipeline pipeline = Pipeline::parse(fmt::format("resize(2000, 201, {})", method), {.device = device});
      for (const auto& [height, width] : {std::pair{201, 4000}, {201, 6000}, {201, 8000}, {230, 6700}, {150, 1234}}) {
        EXPECT_TRUE(matches_reference(pipeline, one_image({height, width, channels}, u8, random), random));
      }
    }
  }
}

void check_chains(Device device, Random& random) {
  for (const char* text :
       {"gaussian(size=3) | pad(5, 40, 2, 0, mirror) | add(1)",
        "gray | crop(7, 9, 130, 60) | flip(x) | filter(sharpen)",
        "color_matrix([[0, 1, 0], [0.5, 0, 0.5]]) | resize(7, 3, area)", "multiply(2) | rotate90 | gray",
        "select_channels([2, 1, 0]) | warp([[0.8, 0.6, 0], [-0.6, 0.8, 50]], 140, 90)"}) {
    std::vector<Image> frames;
    for (const Shape shape : {Shape{70, 144, 3}, Shape{140, 150, 3}})
      frames.push_back(random_image(Spec::image(shape, u8), random));
    EXPECT_TRUE(matches_reference(Pipeline::parse(text, {.device = device}), {{frames}}, random));
  }
}

void check_patches(Device device, Random& random) {
  CallData data = one_image({120, 160, 3}, u8, random);
  data.boxes = {random_boxes({120, 160, 3}, 9, random)};
  for (const char* text : {"gray | regions(32, 24) | orientation_histogram | normalize_blocks",
                           "regions(48, 20) | rotate90(-1)", "regions(48, 20) | resize(24, 10, area) | flip(y)"}) {
    EXPECT_TRUE(matches_reference(Pipeline::parse(text, {.device = device}), data, random));
  }
}

const bool geometry_registered = [] {
  for (const auto& [type, channels] :
       {std::pair{u8, 1}, {u8, 2}, {u8, 3}, {u8, 4}, {u16, 1}, {u16, 3}, {f32, 1}, {f32, 3}}) {
    register_on_each_device("Geometry", fmt::format("Factors_{}_{}", to_string(type), channels),
                            [type = type, channels = channels](Device device, Random& random) {
                              check_whole_factors(type, channels, device, random);
                              check_fractional_areas(type, channels, device, random);
                            });
  }
  register_on_each_device("Geometry", "LargeResults", check_large_results);
  register_on_each_device("Geometry", "Chains", check_chains);
  register_on_each_device("Geometry", "Patches", check_patches);
  return true;
}();

}  // namespace
}  // namespace pixlane::test

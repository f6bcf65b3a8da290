// Seeded numbers, images and boxes that are the same on every platform.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <pixlane/batch.hpp>
#include <pixlane/view.hpp>
#include <string_view>
#include <vector>

namespace pixlane::test {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  explicit Random(std::string_view seed);

  std::uint64_t bits();
  /// From `least` to `most`, both included.
  std::int64_t between(std::int64_t least, std::int64_t most);
  bool one_in(std::int64_t count) { return between(1, count) == 1; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[bits() % choices.size()];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

 private:
  std::uint64_t state_;
};

inline Random::Random(std::string_view seed) : state_(0) {
  for (const char letter : seed) state_ = bits() + static_cast<unsigned char>(letter);
}

inline std::uint64_t Random::bits() {  // SplitMix64
  std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

inline std::int64_t Random::between(std::int64_t least, std::int64_t most) {
  return least + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(most - least + 1));
}

enum class Content : std::uint8_t {
  noise,     ///< The whole range of an integer type; fractions of either sign for `f32`.
  extremes,  ///< The ends of the range, which overflow narrow sums; NaN, infinities, -0 and denormals for `f32`.
  scene,     ///< Flat blocks, ramps and faint noise: long edges, ties, and zero gradients.
};

Image random_image(const Spec& spec, Content content, Random& random);
Image random_image(const Spec& spec, Random& random);

/// Valid `xywh` boxes around a frame of `shape`: inside it, across its edges and beyond them, whole and fractional.
std::vector<Box> random_boxes(Shape shape, std::int64_t count, Random& random);

/// Valid boxes of 5, 8, 6 or 9 numbers, which are `boxes` turned and skewed.
Image turned_boxes(const std::vector<Box>& boxes, int columns, Type type);

}  // namespace pixlane::test

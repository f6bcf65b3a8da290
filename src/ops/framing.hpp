// How an image or a box of any shape is scaled for a result of a given size, and where it then lies in that result. The
// CUDA kernels compile this file too, so it uses no library. All of it is unfused `f64`.
#pragma once

namespace pixlane::framing {

/// In the order of pixlane::Fit.
enum class Rule : int { stretch, inside, cover, pad, height };

/// Whether the scaled image may be smaller or larger than the result.
constexpr bool has_offsets(Rule rule) { return rule >= Rule::cover; }

constexpr int longest_side = 1 << 29;

/// The scaled image along one axis. Its first pixel is at `offset` in the result, which is negative if it is cut.
struct Span {
  int length;
  int offset;
};

struct alignas(8) Framing {
  Span down;
  Span across;
};

/// Rounds down a length that is not negative. One that is too long becomes `longest_side + 1`.
inline int whole_length(double length) {
  return length < longest_side + 1 ? static_cast<int>(length) : longest_side + 1;
}

/// Ties go to the even neighbour, as in Python's `round`.
inline int nearest_length(double length) { return whole_length((length + 0x1.8p52) - 0x1.8p52); }

/// For an image of `from_height` x `from_width`, both at least 1. A length may come out as 0, or as too long.
inline Framing unchecked(Rule rule, double from_height, double from_width, int height, int width) {
  if (rule == Rule::stretch) return {{height, 0}, {width, 0}};
  if (rule == Rule::height) {
    const double wanted = height * from_width / from_height;
    const int below = whole_length(wanted);
    return {{height, 0}, {below >= width ? width : below + (below < wanted ? 1 : 0), 0}};
  }
  if (rule == Rule::cover) {
    const auto cut = [](double scaled, int length) {
      const int whole = whole_length(scaled > length ? scaled : length);
      return Span{whole, -nearest_length((whole - length) / 2.0)};
    };
    return {cut(width * from_height / from_width, height), cut(height * from_width / from_height, width)};
  }
  const double down = height / from_height;
  const double across = width / from_width;
  const auto centred = [&](double from, int length) {
    const int scaled = nearest_length(from * (down < across ? down : across));
    return Span{scaled, rule == Rule::pad ? (length - scaled) / 2 : 0};
  };
  return {centred(from_height, height), centred(from_width, width)};
}

/// For a box, which cannot be refused for its shape: each length is at least 1.
inline Framing of_box(Rule rule, double from_height, double from_width, int height, int width) {
  Framing result = unchecked(rule, from_height, from_width, height, width);
  if (result.down.length == 0) result.down = {1, (height - 1) / 2};
  if (result.across.length == 0) result.across = {1, (width - 1) / 2};
  return result;
}

}  // namespace pixlane::framing

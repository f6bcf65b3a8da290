#include "graph/stage.hpp"

#include <algorithm>
#include <cmath>

#include "formula/builder.hpp"

namespace pixlane::graph {

Spec spec_of(const Element& element, Size size, Layout layout) {
  if (element.kind == Kind::image) {
    return Spec::image({size.height, size.width, element.channels}, element.type, element.format, layout);
  }
  if (element.kind == Kind::table) return Spec::table(size.height, element.channels, element.type);
  if (element.axes != Axes::all) return Spec::array({size.height, element.channels}, element.type);
  return Spec::array({size.height, size.width, element.channels}, element.type, element.format);
}

std::int64_t border_index(std::int64_t index, std::int64_t length, Border border) {
  if (index >= 0 && index < length) return index;
  if (border == Border::constant) return -1;
  if (border == Border::replicate || length == 1) return std::clamp<std::int64_t>(index, 0, length - 1);
  const std::int64_t repeats_edge = border == Border::reflect ? 1 : 0;
  const std::int64_t period = 2 * (length - 1 + repeats_edge);
  // Only a halo that is longer than the image needs the divisions.
  std::int64_t phase = index < 0 ? index + period : index;
  if (phase < 0 || phase >= period) phase = (index % period + period) % period;
  return phase < length ? phase : period - repeats_edge - phase;
}

Rows border_rows(Rows rows, std::int64_t height, Border border) {
  Rows inside{std::max<std::int64_t>(rows.begin, 0), std::min(rows.end, height)};
  if (border == Border::mirror || border == Border::reflect) {
    const std::int64_t skips_edge = border == Border::mirror ? 1 : 0;
    if (rows.begin < 0) inside = hull(inside, {0, std::min(skips_edge - rows.begin, height)});
    if (rows.end > height) {
      inside = hull(inside, {std::max<std::int64_t>(2 * height - rows.end - skips_edge, 0), height});
    }
  }
  return inside;
}

bool Halo::has_border_of(const Halo& other) const {
  return border == other.border &&
         (border != Border::constant || (value == other.value && std::signbit(value) == std::signbit(other.value)));
}

void Halo::cover(const Halo& other) {
  top = std::max(top, other.top);
  bottom = std::max(bottom, other.bottom);
  left = std::max(left, other.left);
  right = std::max(right, other.right);
}

formula::Value Stage::express(formula::Inputs& inputs) const { return inputs.read({}); }

Rows Stage::input_rows(Rows rows, Size input) const {
  return border_rows({rows.begin - halo.top, rows.end + halo.bottom}, input.height, halo.border);
}

Rect Stage::input_tile(const Rect& rect, Size input) const {
  // A mirrored border turns pixels on one side into pixels on the other, so both sides count as the longer.
  const auto widened = [](Range range, int reach, std::int64_t length) {
    return Range{std::max<std::int64_t>(range.begin - reach, 0), std::min(range.end + reach, length)};
  };
  return rect_from(widened(row_range(rect), std::max(halo.top, halo.bottom), input.height),
                   widened(column_range(rect), std::max(halo.left, halo.right), input.width));
}

}  // namespace pixlane::graph

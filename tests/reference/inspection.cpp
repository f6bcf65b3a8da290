// match_template, peak, project, distance, fill_holes, component_properties and draw_boxes.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

Line<Row> all_rows(const ConstView& image) {
  Line<Row> rows(image.height());
  for (Index y = 0; y < image.height(); ++y) rows[y] = load(image, y);
  return rows;
}

Image match_template(const Op& /*op*/, const Images& images) {
  const Line<Row> image = all_rows(images[0]);
  const Line<Row> pattern = all_rows(images[1]);
  const double middle = (least(images[0].type()) + greatest(images[0].type()) + 1) / 2;
  const auto [height, width, channels] = images[1].shape();
  const auto n = static_cast<double>(height * width);
  Image result = allocate(Spec::image({images[0].height() - height + 1, images[0].width() - width + 1, 1}, f32));
  fill(result, [&, height = height, width = width](Index top) {
    Row scores(result.width());
    for (Index left = 0; left < scores.length(); ++left) {
      std::array<double, 5> sums{};
      auto& [sum_x, sum_t, xx, tt, xt] = sums;
      for (Index row = 0; row < height; ++row) {
        for (Index column = 0; column < width; ++column) {
          const double x = image[top + row][left + column] - middle;
          const double t = pattern[row][column] - middle;
          sums = {sum_x + x, sum_t + t, xx + x * x, tt + t * t, xt + x * t};
        }
      }
      const double both = (n * xx - sum_x * sum_x) * (n * tt - sum_t * sum_t);
      scores[left] = both > 0 ? std::clamp((n * xt - sum_x * sum_t) / std::sqrt(both), -1.0, 1.0) : 0;
    }
    return scores;
  });
  return result;
}

Image peak(const Op& /*op*/, const Images& images) {
  const Line<Row> rows = all_rows(images[0]);
  const auto at = [&](Index y, Index x) {
    return rows[fold(y, rows.length(), "mirror")][fold(x, rows[0].length(), "mirror")];
  };
  Index row = 0;
  Index column = 0;
  for (Index y = 0; y < rows.length(); ++y) {
    for (Index x = 0; x < rows[y].length(); ++x) {
      if (!(rows[y][x] > (std::isnan(rows[row][column]) ? -endless : rows[row][column]))) continue;
      row = y;
      column = x;
    }
  }
  const double b = at(row, column);
  const auto top = [&](Index place, double a, double c) {
    const double offset = (a - c) / (2 * ((a - b) + (c - b)));
    return static_cast<double>(place) + (std::isfinite(offset) ? offset : 0);
  };
  Image result = allocate(Spec::array({1, 5}, f64));
  store(result, 0,
        Row{top(column, at(row, column - 1), at(row, column + 1)), top(row, at(row - 1, column), at(row + 1, column)),
            b, static_cast<double>(column), static_cast<double>(row)});
  return result;
}

double sum_of_line(const Row& line, bool is_column) {
  Row parts(is_column ? (line.length() + 31) / 32 : 32);
  for (Index i = 0; i < line.length(); ++i) parts[is_column ? i / 32 : i % 32] += line[i];
  for (Index i = 1; is_column && i < parts.length(); ++i) parts[0] += parts[i];
  for (Index half = 16; !is_column && half > 0; half /= 2) {
    for (Index i = 0; i < half; ++i) parts[i] += parts[i + half];
  }
  return parts[0];
}

Image project(const Op& op, const Images& images) {
  const Line<Row> rows = all_rows(images[0]);
  const Shape shape = images[0].shape();
  const bool of_columns = op.word("onto") == "x";
  const std::string& method = op.word("method");
  Type type = method == "mean" ? f32 : images[0].type();
  if (method == "sum" && type != f32) type = type == i16 ? i32 : u32;
  Image result = allocate(Spec::image({of_columns ? 1 : shape.height, of_columns ? shape.width : 1, shape.channels},
                                      type, images[0].format()));
  fill(result, [&](Index y) {
    Row results;
    for (Index i = 0; i < result.width() * shape.channels; ++i) {
      Row line(of_columns ? shape.height : shape.width);
      for (Index k = 0; k < line.length(); ++k) line[k] = of_columns ? rows[k][i] : rows[y][k * shape.channels + i];
      const double sign = method == "max" ? -1 : 1;
      double best = endless;
      for (const double sample : line) best = lesser(best, sign * sample);
      const double sum = sum_of_line(line, of_columns);
      results.push_back(method == "mean" ? sum / static_cast<double>(line.size())
                                         : (method == "sum" ? sum : sign * best));
    }
    return results;
  });
  return result;
}

Image distance(const Op& /*op*/, const Images& images) {
  const Line<Row> rows = all_rows(images[0]);
  const auto square = [](Index apart) { return static_cast<double>(apart * apart); };
  Image result = allocate_like(images[0], f32);
  fill(result, [&](Index y) {
    Row down(rows[y].size(), endless);
    for (Index row = 0; row < rows.length(); ++row) {
      for (Index x = 0; x < down.length(); ++x)
        down[x] = std::min(down[x], rows[row][x] == 0 ? square(row - y) : endless);
    }
    Row distances = down;
    for (Index x = 0; x < down.length(); ++x) {
      for (Index k = 1; k < down.length() && square(k) < distances[x]; ++k) {
        const double nearer = std::min(x >= k ? down[x - k] : endless, x + k < down.length() ? down[x + k] : endless);
        distances[x] = std::min(distances[x], nearer + square(k));
      }
      distances[x] = std::sqrt(static_cast<float>(distances[x]));
    }
    return distances;
  });
  return result;
}

Image fill_holes(const Op& op, const Images& images) {
  // With a frame of background around it, the first component of the background is the outside.
  const Padded mask{images[0], "constant", 0};
  const Image background = allocate(Spec::image({images[0].height() + 2, images[0].width() + 2, 1}, u8));
  fill(background, [&](Index y) {
    Row row = mask.row(y - 1, -1, background.width());
    for (double& sample : row) sample = sample == 0 ? 1 : 0;
    return row;
  });
  const Image labels = label(op, {background});
  Image result = allocate_like(images[0], u8);
  fill(result, [&](Index y) {
    const Row wide = load(labels, y + 1);
    Row row(wide.begin() + 1, wide.end() - 1);
    for (double& sample : row) sample = sample == 1 ? 0 : 255;
    return row;
  });
  return result;
}

/// Exact, in digits of 32 bits from 2^-149 up, and then by Horner's rule.
double exact_sum(const Row& samples) {
  std::array<std::int64_t, 10> digits{};
  for (const double sample : samples) {
    double rest = sample;
    for (int i = 8; i >= 0; --i) {
      const double digit = std::trunc(std::ldexp(rest, 149 - 32 * i));
      digits.at(static_cast<std::size_t>(i)) += static_cast<std::int64_t>(digit);
      rest -= std::ldexp(digit, 32 * i - 149);
    }
  }
  for (std::size_t i = 0; i + 1 < digits.size(); ++i) {
    digits[i + 1] += digits[i] >> 32;
    digits[i] &= 0xFFFFFFFF;
  }
  double sum = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) sum = sum * 0x1p32 + static_cast<double>(*digit);
  return std::ldexp(sum, -149);
}

struct Part {
  Row intensities;
  /// From its box's corner.
  double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
  double straight = 0;
  double diagonal = 0;

  Row columns() const {
    const auto n = static_cast<double>(intensities.size());
    const double mu20 = n * xx - x * x;
    const double mu02 = n * yy - y * y;
    const double mu11 = n * xy - x * y;
    const double apart = std::sqrt((mu20 - mu02) * (mu20 - mu02) + 4 * (mu11 * mu11));
    double low = endless;
    double high = -endless;
    for (const double sample : intensities) {
      low = lesser(low, sample);
      high = -lesser(-high, -sample);
    }
    const double sum = std::isfinite(low) && std::isfinite(high) ? exact_sum(intensities) : low + high;
    return {static_cast<float>(std::atan2(2 * mu11, mu20 - mu02) * 90 / std::numbers::pi),
            std::sqrt(8 * ((mu20 + mu02) + apart)) / n,
            std::sqrt(8 * std::max((mu20 + mu02) - apart, 0.0)) / n,
            straight + diagonal * std::numbers::sqrt2,
            sum / n,
            low,
            high,
            sum};
  }
};

/// The outline passes through each square of 2 x 2 pixels that has two or three of the component's.
void add_outlines(const ConstView& labels, bool joins_diagonals, Line<Part>& parts) {
  const Padded padded{labels, "constant", 0};
  for (Index y = -1; y < labels.height(); ++y) {
    const Row upper = padded.row(y, -1, labels.width() + 2);
    const Row lower = padded.row(y + 1, -1, labels.width() + 2);
    for (Index x = 0; x <= labels.width(); ++x) {
      const std::array square{upper[x], upper[x + 1], lower[x], lower[x + 1]};
      const auto count = 4 - std::ranges::count(square, 0);
      Part& part = parts[static_cast<Index>(std::ranges::max(square))];
      const bool is_slanted = (square[0] != 0) == (square[3] != 0);
      if (count == 3) part.diagonal += 1;
      if (count == 2 && !is_slanted) part.straight += 1;
      if (count == 2 && is_slanted && joins_diagonals) part.diagonal += 2;
    }
  }
}

Image component_properties(const Op& op, const Images& images) {
  Line<Row> table = all_rows(components(op, images));
  const Image labels = label(op, images);
  Line<Part> parts(table[0][0] < 0 ? 0 : table.length() + 1);
  for (Index row = 0; row < labels.height() && !parts.empty(); ++row) {
    const Row numbers = load(labels, row);
    const Row intensities = load(images[1], row);
    for (Index column = 0; column < numbers.length(); ++column) {
      const auto number = static_cast<Index>(numbers[column]);
      if (number == 0) continue;
      const double x = static_cast<double>(column) - table[number - 1][1];
      const double y = static_cast<double>(row) - table[number - 1][2];
      Part& part = parts[number];
      part.intensities.push_back(intensities[column]);
      part.x += x;
      part.y += y;
      part.xx += x * x;
      part.xy += x * y;
      part.yy += y * y;
    }
  }
  if (!parts.empty()) add_outlines(labels, op.number("connectivity") == 8, parts);
  Image result = allocate(Spec::table(table.length(), 15, f64));
  fill(result, [&](Index y) {
    Row row = table[y];
    const Row more = row[0] > 0 ? parts[y + 1].columns() : Row(Index{8});
    row.insert(row.end(), more.begin(), more.end());
    return row;
  });
  return result;
}

Image draw_boxes(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const bool is_table = images[1].spec().kind() == Kind::table;
  Line<std::array<double, 4>> corners;
  for (Row row : all_rows(images[1])) {
    if (is_table) row = row[0] > 0 ? Row(row.begin() + 1, row.begin() + 5) : Row();
    for (double& number : row) number = static_cast<float>(number);
    for (Index i = 0; i < row.length(); i += 4) {
      const bool has_size = op.word("format") == "xywh";
      corners.push_back({row[i], row[i + 1], has_size ? row[i] + row[i + 2] : row[i + 2],
                         has_size ? row[i + 1] + row[i + 3] : row[i + 3]});
      for (double& place : corners.back()) place = std::rint(std::clamp(place, -0x1p30, 0x1p30));
    }
  }
  const auto color = [&](Index channel) {
    if (const auto* list = std::get_if<std::vector<double>>(&op.argument("color")))
      return (*list)[static_cast<std::size_t>(channel) % list->size()];
    return image.channels() >= 3 && channel % 2 == 0 ? 0 : (image.type() == f32 ? 1 : greatest(image.type()));
  };
  const double thickness = op.number("thickness");
  Image result = allocate_like(image, image.type());
  fill(result, [&](Index row_index) {
    Row row = load(image, row_index);
    const auto y = static_cast<double>(row_index);
    for (const auto& [left, top, right, bottom] : corners) {
      if (!(y >= top && y < bottom && left < right)) continue;
      for (auto column = static_cast<Index>(std::max(left, 0.0));
           column < std::min(image.width(), static_cast<Index>(right)); ++column) {
        const auto x = static_cast<double>(column);
        if (std::min({x - left, right - 1 - x, y - top, bottom - 1 - y}) >= thickness) continue;
        for (Index c = 0; c < image.channels(); ++c) row[column * image.channels() + c] = color(c);
      }
    }
    return row;
  });
  return result;
}

}  // namespace

void add_inspection(Catalogue& all) {
  all.definitions.insert({{"match_template", match_template},
                          {"peak", peak},
                          {"project", project},
                          {"distance", distance},
                          {"fill_holes", fill_holes},
                          {"component_properties", component_properties},
                          {"draw_boxes", draw_boxes}});
  const auto on_gray = [&](std::string text, std::vector<Type> types = {}, std::int64_t margin = 0) {
    all.cases.push_back(
        {.text = std::move(text), .types = std::move(types), .formats = {Format::gray}, .margin = margin});
  };
  on_gray("match_template(in0, crop(in1, 0, 0, 5, 3))", {}, 4);
  on_gray("match_template(in0, crop(in0, 0, 0, 35, 33))", {u8}, 34);
  on_gray("match_template(in0, in1)");
  on_gray("peak()");
  on_gray("peak(gaussian(size=3))", {u8});
  on_gray("distance()");
  on_gray("distance(in > 2)");
  on_gray("distance(gaussian(size=9) > 110)");
  on_gray("fill_holes()");
  on_gray("fill_holes(in > 110)");
  on_gray("fill_holes(in > 80, connectivity=8)");
  on_gray("component_properties(in0, in1, limit=100000)");
  on_gray("component_properties(in1 > 120, in0, connectivity=4, limit=100000)", {u8, f32});
  on_gray("component_properties(in0, in0, limit=3)", {u8});
  on_gray("keep(component_properties(in > 128, in), perimeter > 3 and intensity_mean > 170)", {u8});
  const auto& columns = describe("component_properties").columns;
  for (const std::string_view column : std::span(columns).subspan(describe("components").columns.size()))
    on_gray(fmt::format("field(component_properties(in > 128, in), {})", column), {u8});
  const std::vector<Type> drawable{u8, u16, i16, f32};
  all.add({
      {"project(x)"},
      {"project(y)"},
      {"project(x, sum)", {u8, i16}},
      {"project(y, sum)", {u16, i16, f32}},
      {"project(x, min)", {u8, f32}},
      {"project(y, min)", {i16, f32}},
      {"project(x, max)", {i16, f32}},
      {"project(y, max)", {u8, u16}},
      {"draw_boxes(in0, components(channel(in0, 0) > 120))", drawable},
      {.text = "draw_boxes(in0, crop(channel(in1, 0), 0, 0, 4, 4) / 4 - 9, [7.5], 3)",
       .types = drawable,
       .second_type = u8,
       .margin = 3},
      {.text = "draw_boxes(in0, crop(channel(in1, 0), 0, 0, 4, 4), format=xyxy)",
       .types = {u8},
       .second_type = f32,
       .margin = 3},
      {.text = "draw_boxes(in0, param(boxes, [[1.5, 2.5, 9, 30], [-4, 0, 20, 3]]), [300, 2, 1], 2)",
       .types = {u8},
       .formats = {Format::bgr}},
  });
  all.add_variants({
      {"match_template(in, crop(in, 3, 5, 9, 7)) | peak", u8, 1},
      {"project(x) | project(y)"},
      {"threshold(100) | fill_holes | distance", u8, 1},
      {"draw_boxes(in, component_properties(in > 200, in, limit=30000))", u8, 1},
  });
}

}  // namespace pixlane::reference

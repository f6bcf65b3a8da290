#include "cli/sheet.hpp"

#include <fmt/format.h>
#include <stb_easy_font.h>

#include <algorithm>
#include <cmath>
#include <pixlane/memory.hpp>

#include "cli/shading.hpp"
#include "core/geometry.hpp"
#include "io/pictures.hpp"
#include "io/samples.hpp"

namespace pixlane::cli {
namespace {

constexpr std::int64_t panel_side = 480;
constexpr std::int64_t least_panel_height = 160;
constexpr std::int64_t panel_gap = 16;
constexpr std::int64_t text_scale = 2;
constexpr std::int64_t text_line = 12 * text_scale;
constexpr std::int64_t caption_height = 3 * text_line + 4;
/// A picture is made of at most this many patches.
constexpr std::int64_t most_patches = 64;

constexpr Colour paper{246, 246, 246};
constexpr Colour ink{20, 20, 20};
constexpr Colour faint_ink{105, 105, 105};

void paint(const View& canvas, const Rect& rect, const Colour& colour) {
  for (std::int64_t y = rect.y; y < std::min(rect.y + rect.height, canvas.height()); ++y) {
    for (std::int64_t x = rect.x; x < std::min(rect.x + rect.width, canvas.width()); ++x) {
      for (std::int64_t i = 3 * x; const double level : colour) io::store_number(canvas.row(y), i++, u8, level);
    }
  }
}

/// One line, which is cut short at the canvas's edge.
void print_at(const View& canvas, Point at, std::string text, const Colour& colour, std::int64_t scale = text_scale) {
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  while (text.size() > 3 && at.x + stb_easy_font_width(text.data()) * scale > canvas.width())
    text.replace(text.size() - 4, 4, "...");
  // The font gives each stroke as the four corners of a rectangle.
  struct Corner {
    float x, y, z, colour;
  };
  constexpr std::size_t most_strokes = 16;
  std::vector<std::array<Corner, 4>> strokes(most_strokes * text.size() + 1);
  strokes.resize(static_cast<std::size_t>(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(),
                                                              static_cast<int>(strokes.size() * sizeof strokes[0]))));
  const auto scaled = [&](float length) { return std::lround(length) * scale; };
  for (const auto& [first, second, third, fourth] : strokes)
    paint(canvas,
          {at.x + scaled(first.x), at.y + scaled(first.y), scaled(third.x - first.x), scaled(third.y - first.y)},
          colour);
}

std::string number_text(double number) {
  return number == std::floor(number) && std::abs(number) < 1e10 ? fmt::format("{:.0f}", number + 0.0)
                                                                 : fmt::format("{:.5g}", number);
}

/// Each of the panel's pixels is the mean of those that it covers, or the nearest.
Image shaded(const ConstView& image, const Shading& shading) {
  const std::int64_t longest = std::max(image.width(), image.height());
  const auto fitted = [&](std::int64_t length) { return std::max<std::int64_t>(length * panel_side / longest, 1); };
  Image panel({fitted(image.height()), fitted(image.width()), 3}, u8);
  const auto covered = [](std::int64_t place, std::int64_t from, std::int64_t to) {
    return Range{place * from / to, std::max((place + 1) * from / to, place * from / to + 1)};
  };
  for (std::int64_t y = 0; y < panel.height(); ++y) {
    for (std::int64_t x = 0; x < panel.width(); ++x) {
      const Range rows = covered(y, image.height(), panel.height());
      const Range columns = covered(x, image.width(), panel.width());
      Colour mean{};
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        for (std::int64_t column = columns.begin; column < columns.end; ++column) {
          const Colour colour = shading.at(image, column, row, ceil_div(longest, 40));
          for (std::size_t c = 0; c < 3; ++c)
            mean[c] += colour[c] / static_cast<double>(rows.count() * columns.count());
        }
      }
      paint(panel, {x, y, 1, 1}, mean);
    }
  }
  return panel;
}

Image white_panel(std::int64_t height) {
  Image panel({height, panel_side, 3}, u8);
  paint(panel, {0, 0, panel_side, height}, {255, 255, 255});
  return panel;
}

/// The first rows of a table, or of the tables of all patches.
Image listed(const ConstView& table, const std::vector<std::string>& names) {
  const Dims& dims = table.spec().dims();
  const std::int64_t columns = dims[dims.rank() - 1];
  const std::int64_t rows = columns > 0 ? table.spec().bytes() / size_of(table.type()) / columns : 0;
  const std::int64_t scale = columns > 4 ? 1 : text_scale;
  const std::int64_t line = 14 * scale;
  const std::int64_t shown = std::min(rows, panel_side / 2 / line);
  Image panel = white_panel((shown + 2) * line + 8);
  constexpr std::int64_t most_columns = 10;
  const std::int64_t width = panel_side / std::clamp<std::int64_t>(columns, 1, most_columns);
  for (std::int64_t column = 0; column < std::min(columns, most_columns); ++column) {
    const View cells = panel.crop({column * width, 0, width, panel.height()});
    if (column < std::ssize(names)) print_at(cells, {4, 4}, names.data()[column], faint_ink, scale);
    for (std::int64_t row = 0; row < shown; ++row)
      print_at(cells, {4, 4 + (row + 1) * line},
               number_text(io::load_number(table.data(), row * columns + column, table.type())), ink, scale);
  }
  if (shown < rows)
    print_at(panel, {4, 4 + (shown + 1) * line}, fmt::format("and {} more", rows - shown), faint_ink, scale);
  return panel;
}

/// A histogram of bins x channels. Three channels are drawn in red, green and blue, which mix where bars overlap.
Image charted(const ConstView& counts, double most) {
  Image panel({panel_side / 2, panel_side, 3}, u8);
  for (std::int64_t x = 0; x < panel_side; ++x) {
    const std::int64_t first = x * counts.height() / panel_side;
    for (std::int64_t c = 0; c < 3; ++c) {
      double count = 0;
      for (std::int64_t bin = first; bin < std::max((x + 1) * counts.height() / panel_side, first + 1); ++bin)
        count = std::max(count, io::load_number(counts.row(bin), counts.width() < 3 ? 0 : c, counts.type()));
      for (std::int64_t y = 0; y < panel.height(); ++y) {
        const bool is_in_bar =
            count * static_cast<double>(panel.height()) > most * static_cast<double>(panel.height() - 1 - y);
        panel.row<std::uint8_t>(y)[3 * x + c] = is_in_bar ? 220 : 30;
      }
    }
  }
  return panel;
}

/// An image, the stars of orientation histograms, or the first patches of either.
Image as_one_image(const Image& value, bool signed_bins) {
  if (value.spec().dims().rank() == 3) {
    if (value.format() == Format::unspecified) return io::draw_histograms(value, signed_bins);
    return {View(value.data(), value.shape(), value.type(), value.stride(), value.format()), value.owner()};
  }
  std::vector<Image> patches;
  for (std::int64_t i = 0; i < std::min(value.height(), most_patches); ++i)
    patches.push_back(as_one_image({value.item(i), value.owner()}, signed_bins));
  return io::contact_sheet(patches);
}

struct Panel {
  Image picture;
  std::string type;
  std::string range;
  std::string_view scale{};
};

Panel panel_of(const TracedStage& stage) {
  const Image& value = stage.value;
  const SampleRange range(value);
  Panel panel{{}, to_string(value.spec()), fmt::format("{} to {}", number_text(range.low), number_text(range.high))};
  if (range.not_finite > 0) panel.range += fmt::format(", {} not finite", range.not_finite);
  if (value.spec().bytes() == 0) panel.range = "empty";
  const int rank = value.spec().dims().rank();
  if (value.spec().bytes() > 0 && rank == 2 && value.type() != f64) {
    panel.picture = charted(value, range.high);
  } else if (value.spec().bytes() == 0 || rank < 3 || (value.type() == f64 && value.spec().kind() != Kind::image)) {
    panel.picture = listed(value, stage.columns);
  } else {
    const Image image = as_one_image(value, stage.signed_bins);
    const bool is_drawn = value.format() == Format::unspecified;
    const Shading shading(image.spec(), is_drawn ? SampleRange(image) : range, stage.are_labels);
    panel.picture = shaded(image, shading);
    if (shading.scale() == Shading::Scale::stretched) panel.scale = " (stretched)";
    if (shading.scale() == Shading::Scale::diverging) panel.scale = " (blue < 0 < orange)";
  }
  return panel;
}

}  // namespace

Sheet draw_sheet(const std::vector<TracedStage>& stages) {
  std::vector<Panel> panels(stages.size());
  std::ranges::transform(stages, panels.begin(), panel_of);
  const std::int64_t count = std::ssize(panels);
  const std::int64_t columns = count <= 3 ? count : (count <= 6 || count == 9 ? 3 : 4);
  std::vector<std::int64_t> tops{panel_gap};
  for (std::int64_t first = 0; first < count; first += columns) {
    std::int64_t height = least_panel_height;
    for (std::int64_t i = first; i < std::min(first + columns, count); ++i)
      height = std::max(height, panels.data()[i].picture.height());
    tops.push_back(tops.back() + caption_height + height + panel_gap);
  }
  Sheet sheet{Image({tops.back(), panel_gap + columns * (panel_side + panel_gap), 3}, u8), {}};
  paint(sheet.picture, {0, 0, sheet.picture.width(), sheet.picture.height()}, paper);
  for (std::int64_t i = 0; const Panel& panel : panels) {
    const Point corner{panel_gap + i % columns * (panel_side + panel_gap), tops.data()[i / columns]};
    const View caption = sheet.picture.crop({corner.x, corner.y, panel_side, caption_height});
    print_at(caption, {0, 0}, fmt::format("{}. {}", i + 1, stages.data()[i].label), ink);
    print_at(caption, {0, text_line}, panel.type, faint_ink);
    print_at(caption, {0, 2 * text_line}, panel.range + std::string(panel.scale), faint_ink);
    copy(panel.picture,
         sheet.picture.crop({corner.x, corner.y + caption_height, panel.picture.width(), panel.picture.height()}));
    sheet.summaries.push_back(panel.type + ", " + panel.range);
    ++i;
  }
  return sheet;
}

}  // namespace pixlane::cli

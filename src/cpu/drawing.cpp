#include "cpu/drawing.hpp"

#include <cmath>
#include <cstring>

#include "core/stream_copy.hpp"
#include "graph/given.hpp"
#include "ops/components.hpp"
#include "ops/drawing.hpp"

namespace pixlane::simd {
namespace {

class DrawBoxes final : public Kernel {
 public:
  explicit DrawBoxes(const ops::DrawBoxes& stage) : stage_(stage) { band_rows = 32; }

  void run(const Band& band) const override {
    const std::int64_t bytes = band.width * stage_.output.pixel_bytes();
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      if (band.store == Store::stream) {
        stream_copy(band.out[r], band.inputs[0][r], bytes);
      } else {
        std::copy_n(band.inputs[0][r], bytes, band.out[r]);
      }
    }
    for (std::int64_t row = 0; row < band.input_size.height; ++row) {
      const graph::Given numbers{band.whole.row(row), stage_.takes_table ? f64 : f32};
      if (stage_.takes_table && !(numbers[0] > 0)) break;
      for (int box = 0; box < stage_.boxes_in_a_row; ++box) {
        const int first = stage_.takes_table ? ops::Components::box_column : 4 * box;
        const Rows rows = covered(numbers[first + 1], numbers[first + 3]);
        if (rows.begin < band.rows.end && rows.end > band.rows.begin)
          outline(band, rows, covered(numbers[first], numbers[first + 2]));
      }
    }
  }

 private:
  Range covered(double start, double more) const {
    const double end = stage_.has_corners ? more : start + more;
    if (!(start < end)) return {};
    const auto whole = [](double place) {
      return std::llrint(std::clamp<double>(place, -ops::DrawBoxes::reach, ops::DrawBoxes::reach));
    };
    return {whole(start), whole(end)};
  }

  void outline(const Band& band, Rows rows, Range columns) const {
    const std::int64_t thickness = stage_.thickness;
    for (std::int64_t y = std::max(rows.begin, band.rows.begin); y < std::min(rows.end, band.rows.end); ++y) {
      const bool is_solid = y < rows.begin + thickness || y >= rows.end - thickness || columns.count() <= 2 * thickness;
      paint(band, y, is_solid ? columns : Range{columns.begin, columns.begin + thickness});
      if (!is_solid) paint(band, y, {columns.end - thickness, columns.end});
    }
  }

  /// One pixel, and then twice as many in each step.
  void paint(const Band& band, std::int64_t y, Range columns) const {
    columns = {std::max<std::int64_t>(columns.begin, 0), std::min(columns.end, band.width)};
    if (columns.empty()) return;
    const std::int64_t pixel = stage_.output.pixel_bytes();
    std::byte* const to = band.out[y - band.rows.begin] + columns.begin * pixel;
    std::copy_n(stage_.color.data(), pixel, to);
    for (std::int64_t done = pixel, all = columns.count() * pixel; done < all; done *= 2)
      std::copy_n(to, std::min(done, all - done), to + done);
  }

  const ops::DrawBoxes& stage_;
};

KernelPtr make_draw_boxes(const ops::DrawBoxes& stage, Inputs /*inputs*/) { return std::make_unique<DrawBoxes>(stage); }

}  // namespace

void add_drawing(KernelTable& table) { table.add(make_draw_boxes); }

}  // namespace pixlane::simd

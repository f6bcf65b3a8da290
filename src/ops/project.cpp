#include "ops/project.hpp"

#include "core/fail.hpp"
#include "ops/frames.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

std::shared_ptr<graph::Stage> resolve_project(const graph::NodeData& node, const graph::Operands& in) {
  std::shared_ptr<Projection> stage = std::make_shared<RowProjection>();
  if (node.choice<Axis>("onto") == Axis::x) stage = std::make_shared<ColumnProjection>();
  stage->method = node.choice<ProjectMethod>("method");
  Type type = in[0].type;
  if (stage->adds()) type = stage->method == ProjectMethod::mean || type == f32 ? f32 : wide_sum_type(type);
  stage->output = in[0].with_type(type);
  stage->work = 4 * size_of(in[0].type);
  return stage;
}

std::string refuse_line(std::string_view line, std::int64_t length, Size image) {
  if (image.pixels() == 0) return "the image is empty";
  if (length <= Projection::max_length) return {};
  return fmt::format("a {} may have at most 2^20 pixels, and this image is {}x{}", line, image.width, image.height);
}

constexpr std::string_view project_details =
    R"(`project(x)` gives an image of one row, with a pixel for each column, as NumPy's `axis=0` does. `project(y)` gives one
column. Filters, formulas and `peak` take such a profile like any image. `mean` is `f32`. `sum` is `u32` for unsigned
samples, `i32` for `i16`, and saturates. `min` and `max` keep the type, pass NaN on, and have -0 below +0.

Integers add up exactly, and floats in `f64`: along a row as for `stats`, and down a column in groups of 32 rows, whose
sums then add up in order. A mean is the sum over the count in `f64`. Up to 2^20 pixels may go into one.)";

}  // namespace

std::string RowProjection::refuse_size(Size input) const { return refuse_line("row", input.width, input); }
std::string ColumnProjection::refuse_size(Size input) const { return refuse_line("column", input.height, input); }

Family project_family() {
  return {{.info = {.name = "project",
                    .summary = "The mean, sum, minimum or maximum of each column or each row.",
                    .details = project_details,
                    .example = "gray | project(x)",
                    .types = {u8, u16, i16, f32},
                    .parameters = {choice_parameter("onto", "The axis that is left.", {"x", "y"}, ""),
                                   choice_parameter("method", "What becomes of the samples along the other.",
                                                    {"mean", "sum", "min", "max"}, "mean")}},
           .resolve = resolve_project}};
}

}  // namespace ops

Node project(const Node& image, Axis onto, const ProjectOptions& options) {
  return apply(
      "project", {image},
      {ops::choice_argument("project", "onto", onto), ops::choice_argument("project", "method", options.method)});
}

}  // namespace pixlane

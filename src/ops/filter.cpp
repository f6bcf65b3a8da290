#include <algorithm>

#include "core/fail.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/weights.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

struct NamedKernel {
  std::string_view name;
  Matrix weights;
  double divisor = 1;
};

const std::vector<NamedKernel>& named_kernels() {
  static const auto* const kernels = new std::vector<NamedKernel>{
      {"identity", {{0, 0, 0}, {0, 1, 0}, {0, 0, 0}}},
      {"blur", {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}}, 16},
      {"box_blur", {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}, 9},
      {"sharpen", {{0, -1, 0}, {-1, 5, -1}, {0, -1, 0}}},
      {"emboss", {{-2, -1, 0}, {-1, 1, 1}, {0, 1, 2}}},
      {"outline", {{-1, -1, -1}, {-1, 8, -1}, {-1, -1, -1}}},
      {"edge_detection", {{-1, -1, -1}, {-1, 8, -1}, {-1, -1, -1}}},
      {"ridge", {{0, -1, 0}, {-1, 4, -1}, {0, -1, 0}}},
      {"bottom_sobel", {{-1, -2, -1}, {0, 0, 0}, {1, 2, 1}}},
      {"top_sobel", {{1, 2, 1}, {0, 0, 0}, {-1, -2, -1}}},
      {"right_sobel", {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}},
      {"left_sobel", {{1, 0, -1}, {2, 0, -2}, {1, 0, -1}}},
      {"gauss159", {{2, 4, 5, 4, 2}, {4, 9, 12, 9, 4}, {5, 12, 15, 12, 5}, {4, 9, 12, 9, 4}, {2, 4, 5, 4, 2}}, 159},
  };
  return *kernels;
}

/// Its weights and its divisor.
std::pair<const Matrix*, double> kernel_of(const NodeData& node) {
  if (const auto* rows = std::get_if<Matrix>(&node.argument("kernel"))) return {rows, 1};
  const NamedKernel& named = *std::ranges::find(named_kernels(), node.word("kernel"), &NamedKernel::name);
  return {&named.weights, named.divisor};
}

FilterFrame frame_of(const NodeData& node, const Operands& in, std::size_t width, std::size_t height, double divisor) {
  return {.input = in[0],
          .output = type_argument(node).value_or(in[0].type),
          .halo = halo_of(node, width, height, in[0].type),
          .divisor = node.has("divisor") ? node.number("divisor") : divisor,
          .offset = node.has("offset") ? node.number("offset") : 0};
}

template <bool Flip>
std::shared_ptr<graph::Stage> resolve_dense(const NodeData& node, const Operands& in) {
  const auto [kernel, divisor] = node.has("kernel") ? kernel_of(node) : std::pair<const Matrix*, double>{nullptr, 1};
  if (varies(node)) {
    const Numbers given = kernel != nullptr ? numbers_of(*kernel) : numbers_of(node, in, "kernel");
    Numbers weights = given;
    if (Flip) weights.at = [&](formula::Builder& builder, int i) { return given.at(builder, given.count() - 1 - i); };
    return varying_filter(
        node, frame_of(node, in, static_cast<std::size_t>(given.columns), static_cast<std::size_t>(given.rows), 1),
        weights, std::nullopt, numbers_of(node, in, "divisor", divisor), numbers_of(node, in, "offset"));
  }
  const FilterFrame frame = frame_of(node, in, kernel->front().size(), kernel->size(), divisor);
  if (!Flip) return dense_filter(frame, *kernel);
  Matrix flipped(kernel->rbegin(), kernel->rend());
  for (auto& row : flipped) std::ranges::reverse(row);
  return dense_filter(frame, flipped);
}

std::shared_ptr<graph::Stage> resolve_separable(const NodeData& node, const Operands& in) {
  if (varies(node)) {
    const Numbers row = numbers_of(node, in, "row");
    const Numbers column = numbers_of(node, in, "column");
    return varying_filter(
        node, frame_of(node, in, static_cast<std::size_t>(row.count()), static_cast<std::size_t>(column.count()), 1),
        row, column, numbers_of(node, in, "divisor", 1), numbers_of(node, in, "offset"));
  }
  const auto& row = std::get<std::vector<double>>(node.argument("row"));
  const auto& column = std::get<std::vector<double>>(node.argument("column"));
  return separable_filter(frame_of(node, in, row.size(), column.size(), 1), row, column);
}

void check_divisor(const NodeData& node) {
  if (node.has("divisor") && static_cast<float>(node.number("divisor")) == 0) {
    fail("{}: divisor must not be 0", node.op->info.name);
  }
}

std::string_view refuse_divisor(const NodeData& /*node*/, const graph::Element& /*input*/, std::string_view name,
                                const graph::Given& numbers) {
  return name == "divisor" && static_cast<float>(numbers[0]) == 0 ? "must not be 0" : "";
}

graph::Operator filter_operator(OperatorInfo info, decltype(graph::Operator::resolve) resolve) {
  info.types = {u8, u16, i16, f32};
  info.parameters.insert(
      info.parameters.end(),
      {{.name = "divisor", .help = "Divides the sum. Default: 1, or a built-in kernel's own.", .may_vary = true},
       {.name = "offset", .help = "Added after the division.", .default_value = 0.0, .may_vary = true},
       type_parameter("The result's type. Default: the input's."),
       border_parameter(),
       border_value_parameter()});
  return {.info = std::move(info), .check = check_divisor, .refuse_given = refuse_divisor, .resolve = resolve};
}

Node apply_filter(std::string_view name, const Node& image, std::vector<NamedArgument> arguments,
                  const FilterOptions& options) {
  arguments.insert(arguments.end(), {number_argument("divisor", options.divisor),
                                     {"offset", options.offset},
                                     type_argument(options.type),
                                     choice_argument(name, "border", options.border),
                                     {"value", options.value}});
  return apply(name, {image}, std::move(arguments));
}

constexpr std::string_view filter_details = R"(Correlation, anchored at `size / 2` on each axis; even sizes are allowed.

On an integer image with whole weights, divisor and offset, the result is the exact `(sum + offset * divisor) / divisor`,
rounded once. Weights that are all multiples of 1/256 and below 32768 count as whole numbers over a divisor. An `f32`
result is that quotient taken in `f64` and then rounded. Sums are exact up to 2^62.

Otherwise the work is `f32`: from 0, `sum = fma(weight, sample, sum)` row by row and left to right, skipping zero
weights; then `sum / divisor + offset`.

| built-in kernel | weights | divisor |
|---|---|---|
| `identity` | 0 0 0 / 0 1 0 / 0 0 0 | 1 |
| `blur` | 1 2 1 / 2 4 2 / 1 2 1 | 16 |
| `box_blur` | 1 1 1 / 1 1 1 / 1 1 1 | 9 |
| `sharpen` | 0 -1 0 / -1 5 -1 / 0 -1 0 | 1 |
| `emboss` | -2 -1 0 / -1 1 1 / 0 1 2 | 1 |
| `outline`, `edge_detection` | -1 -1 -1 / -1 8 -1 / -1 -1 -1 | 1 |
| `ridge` | 0 -1 0 / -1 4 -1 / 0 -1 0 | 1 |
| `bottom_sobel`; `top_sobel` is its negative | -1 -2 -1 / 0 0 0 / 1 2 1 | 1 |
| `right_sobel`; `left_sobel` is its negative | -1 0 1 / -2 0 2 / -1 0 1 | 1 |
| `gauss159` | 2 4 5 4 2 / 4 9 12 9 4 / 5 12 15 12 5 / 4 9 12 9 4 / 2 4 5 4 2 | 159 |

On `u8` these give the bytes of OpenCV's `filter2D`.)";

}  // namespace

Family filter_family() {
  ParameterInfo kernel{.name = "kernel",
                       .kind = ParameterKind::matrix,
                       .help = "Rows of weights, or a built-in kernel.",
                       .required = true,
                       .min = 1,
                       .max = 255,
                       .may_vary = true};
  for (const NamedKernel& named : named_kernels()) kernel.words.push_back(named.name);
  const auto pass = [](std::string_view name, std::string_view help) {
    return ParameterInfo{.name = name,
                         .kind = ParameterKind::list,
                         .help = help,
                         .required = true,
                         .min = 1,
                         .max = 4095,
                         .may_vary = true};
  };
  return {
      filter_operator({.name = "filter",
                       .summary = "Weighted sum of each pixel's neighbours.",
                       .details = filter_details,
                       .example = "filter([[1, 2, 1], [2, 4, 2], [1, 2, 1]], divisor=16, border=replicate)",
                       .parameters = {kernel}},
                      resolve_dense<false>),
      filter_operator({.name = "convolve",
                       .summary = "filter with the kernel flipped on both axes.",
                       .details = "The anchor stays at `size / 2` after the flip. All else is as for `filter`.",
                       .example = "convolve([[1, 2, 3], [4, 5, 6], [7, 8, 9]], divisor=45)",
                       .parameters = {kernel}},
                      resolve_dense<true>),
      filter_operator(
          {.name = "separable",
           .summary = "filter with the product of a row and a column, in two passes.",
           .details = "Exact where `filter` is, with each list counted by itself. Otherwise the work is `f32`: "
                      "first down the columns of the padded image and then along the rows, each pass from 0 by "
                      "`fma` in the order of its list, skipping zero weights; then `sum / divisor + offset`.",
           .example = "separable([1, 4, 6, 4, 1], [1, 2, 1], divisor=64)",
           .parameters = {pass("row", "The weights from left to right."),
                          pass("column", "The weights from top to bottom.")}},
          resolve_separable),
  };
}

}  // namespace ops

Node filter(const Node& image, const Kernel& kernel, const FilterOptions& options) {
  return ops::apply_filter("filter", image, {{"kernel", kernel.argument()}}, options);
}

Node convolve(const Node& image, const Kernel& kernel, const FilterOptions& options) {
  return ops::apply_filter("convolve", image, {{"kernel", kernel.argument()}}, options);
}

Node separable(const Node& image, const std::vector<double>& row, const std::vector<double>& column,
               const FilterOptions& options) {
  return ops::apply_filter("separable", image, {{"row", row}, {"column", column}}, options);
}

}  // namespace pixlane

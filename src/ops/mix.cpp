#include "ops/mix.hpp"

#include <pixlane/operators/color.hpp>

#include "core/fail.hpp"
#include "formula/builder.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

bool is_bgr(Format format) { return format == Format::bgr || format == Format::bgra; }

/// Colour stays in the input's order.
graph::Element with_channels(const graph::Element& input, std::size_t channels) {
  const std::array formats{Format::gray, Format::gray_alpha, is_bgr(input.format) ? Format::bgr : Format::rgb,
                           is_bgr(input.format) ? Format::bgra : Format::rgba};
  return {.type = input.type, .format = formats[channels - 1], .channels = static_cast<int>(channels)};
}

const std::vector<double>& selected(const NodeData& node) {
  return std::get<std::vector<double>>(node.argument("channels"));
}

void check_selection(const NodeData& node) {
  for (const double channel : selected(node)) {
    if (!is_whole(channel) || channel < 0 || channel > 3) fail("select_channels: a channel is 0 to 3, not {}", channel);
  }
}

std::shared_ptr<graph::Stage> resolve_selection(const NodeData& node, const Operands& in) {
  const std::vector<double>& channels = selected(node);
  if (const double last = std::ranges::max(channels); last >= in[0].channels) {
    fail<TypeError>("select_channels: {} has no channel {}; they count from 0", to_string(in[0].format), last);
  }
  auto stage = std::make_shared<SelectChannels>();
  stage->output = with_channels(in[0], channels.size());
  stage->work = 2;
  std::ranges::transform(channels, stage->from.begin(), [](double channel) { return static_cast<int>(channel); });
  return stage;
}

void check_rows(std::size_t rows) {
  if (rows > 4) fail("color_matrix: matrix must have 1 to 4 rows, not {}", rows);
}

/// The arithmetic of ColorMatrix.
std::shared_ptr<graph::Stage> varying_matrix(const Numbers& matrix, const graph::Element& input) {
  const graph::Element output = with_channels(input, static_cast<std::size_t>(matrix.rows));
  const auto in_rgb_order = [](Format format, int channel) {
    return is_bgr(format) && channel < 3 ? 2 - channel : channel;
  };
  return make_formula({&input, 1}, output, [&](auto samples) {
    formula::Builder& builder = samples[0].builder();
    return by_channel(matrix.rows, [&](int channel) {
      const auto weight = [&](int j) {
        return as_float(matrix.at(builder, in_rgb_order(output.format, channel) * matrix.columns + j));
      };
      formula::Value sum = matrix.columns > input.channels ? weight(input.channels) : weight(0).like(0);
      for (int j = 0; j < input.channels; ++j)
        sum = fused(weight(j), as_float(builder.of_channel(samples[0], in_rgb_order(input.format, j))), sum);
      return sum;
    });
  });
}

std::shared_ptr<graph::Stage> resolve_matrix(const NodeData& node, const Operands& in) {
  const Numbers matrix = numbers_of(node, in, "matrix");
  check_rows(static_cast<std::size_t>(matrix.rows));
  if (matrix.columns != in[0].channels && matrix.columns != in[0].channels + 1) {
    fail<TypeError>("color_matrix: for {} a row has {} weights and perhaps an offset, not {} numbers",
                    to_string(in[0].format), in[0].channels, matrix.columns);
  }
  if (varies(node)) return varying_matrix(matrix, in[0]);
  const auto& rows = std::get<Matrix>(node.argument("matrix"));
  const auto terms = static_cast<std::size_t>(in[0].channels);
  auto stage = std::make_shared<ColorMatrix>();
  stage->output = with_channels(in[0], rows.size());
  stage->is_bgr = is_bgr(in[0].format);
  stage->work = 30 + 4 * in[0].channels;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<double>& row = rows[is_bgr(stage->output.format) && i < 3 ? 2 - i : i];
    for (std::size_t j = 0; j < row.size(); ++j) {
      (j < terms ? stage->weights[i][j] : stage->offsets[i]) = static_cast<float>(row[j]);
    }
  }
  return stage;
}

void check_matrix(const NodeData& node) {
  if (!varies(node)) check_rows(std::get<Matrix>(node.argument("matrix")).size());
}

constexpr std::string_view matrix_details =
    R"(Each row makes one channel of the result. It has a weight for each of the input's channels, and may end with an offset, as
in OpenCV's `transform`. Rows and columns are in the order R, G, B, A also for a BGR image, whose result is BGR if it has
three or four channels. A sum starts at the offset and takes `fma(weight, sample, sum)` in that order, in `f32`.)";

}  // namespace

formula::Value SelectChannels::express(formula::Inputs& inputs) const {
  std::vector<formula::Value> channels;
  for (const int channel : std::span(from).first(static_cast<std::size_t>(output.channels)))
    channels.push_back(inputs.read({.channel = channel}));
  return inputs.builder().apply(formula::Op::by_channel, channels);
}

Family mix_family() {
  return {
      {.info = {.name = "select_channels",
                .summary = "Picks, reorders or repeats channels.",
                .details =
                    "Channels count from 0 in the order of memory, whatever they are called, and their samples "
                    "are copied. A result of three or four channels is called BGR if the input is, and else RGB. "
                    "So `[2, 1, 0]` swaps red and blue, and `[0, 0, 0]` makes colour from gray. "
                    "To turn BGR into RGB for the stages after it, use `rgb`, which also renames the channels.",
                .example = "select_channels([2, 1, 0])",
                .types = {u8, u16, i16, i32, u32, f32},
                .parameters = {{.name = "channels",
                                .kind = ParameterKind::list,
                                .help = "The input's channel for each of the result's.",
                                .required = true,
                                .min = 1,
                                .max = 4}}},
       .check = check_selection,
       .resolve = resolve_selection},
      {.info = {.name = "color_matrix",
                .summary = "Mixes the channels, as for white balance or colour correction.",
                .details = matrix_details,
                .example = "color_matrix([[1.6, -0.4, -0.2], [-0.3, 1.5, -0.2], [0, -0.6, 1.6]])",
                .types = {u8, u16, i16, f32},
                .parameters = {{.name = "matrix",
                                .kind = ParameterKind::matrix,
                                .help = "One to four rows of weights.",
                                .required = true,
                                .min = 1,
                                .max = 5,
                                .may_vary = true}}},
       .check = check_matrix,
       .resolve = resolve_matrix},
  };
}

}  // namespace ops

Node select_channels(const Node& image, const std::vector<int>& channels) {
  return apply("select_channels", {image}, {{"channels", std::vector<double>(channels.begin(), channels.end())}});
}

Node color_matrix(const Node& image, const Matrix& matrix) {
  return apply("color_matrix", {image}, {{"matrix", matrix}});
}

}  // namespace pixlane

#include "cli/set_params.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "io/table.hpp"
#include "ops/conventions.hpp"
#include "runtime/engine.hpp"
#include "runtime/params.hpp"

namespace pixlane::cli {
namespace {

/// A number, or a list or rows in brackets. A list may leave its own out, and `is_listed` makes it a column.
Matrix parse_value(const std::string& name, const std::string& text, bool is_listed) {
  // As in pipeline text, a comma is never a decimal mark.
  if (const std::optional<double> number = io::parse_number(text); number && text.find(',') == std::string::npos)
    return {{*number}};
  try {
    const auto json = nlohmann::json::parse(text.starts_with('[') ? text : "[" + text + "]");
    Matrix rows;
    if (json.at(0).is_array()) return json.get<Matrix>();
    if (!is_listed) return {json.get<std::vector<double>>()};
    for (const double number : json.get<std::vector<double>>()) rows.push_back({number});
    return rows;
  } catch (const nlohmann::json::exception&) {
    fail<UsageError>("--set {}: '{}' is not a number, a list, rows in brackets, or @file", name, text);
  }
}

/// How many numbers make a row of one frame's or box's value, which comes as one row of `count`.
std::int64_t columns_of(const graph::Graph& graph, const graph::Graph::DeclaredParam& param, std::int64_t count) {
  if (param.default_value && param.default_value->values().spec().dims().rank() == 2)
    return param.default_value->values().width();
  for (const graph::Graph::Entry& entry : graph.entries()) {
    for (std::size_t k = 0; k < entry.node->node_arguments.size(); ++k) {
      const graph::NodeData& given = *graph[entry.inputs[entry.node->operand_count() + k]].node;
      const bool is_matrix =
          entry.node->op->info.parameters[entry.node->node_arguments[k]].kind == ParameterKind::matrix;
      if (is_matrix && given.is(graph::Origin::param) && given.word("name") == param.name)
        return ops::matrix_columns(*entry.node, count).value_or(count);
    }
  }
  return count;
}

}  // namespace

Image array_of(const Matrix& values, const Dims& dims) {
  Image array(Spec::array(dims, f64));
  for (std::int64_t y = 0; const std::vector<double>& row : values) std::ranges::copy(row, array.row<double>(y++));
  return array;
}

SetParams::SetParams(const Settings& settings, const Pipeline& pipeline, std::vector<std::string>& paths) {
  const graph::Graph& graph = pipeline.engine().graph();
  std::vector<bool> is_set(graph.params().size());
  for (const std::string& setting : settings.params) {
    const std::size_t sign = setting.find('=');
    if (sign == std::string::npos) fail<UsageError>("--set takes NAME=VALUE, not '{}'", setting);
    const std::string text = setting.substr(sign + 1);
    const std::size_t index = as_usage([&] { return runtime::index_of_param(graph, setting.substr(0, sign)); });
    const graph::Graph::DeclaredParam& param = graph.params()[index];
    if (is_set[index]) fail<UsageError>("--set {} is given twice", param.name);
    is_set[index] = true;
    const Matrix rows = text.starts_with('@') ? read_kernel(paths.emplace_back(text.substr(1)))
                                              : parse_value(param.name, text, param.per != Scope::call);
    const Param given = as_usage([&] { return Param(param.name, rows); });
    const std::int64_t count = given.values().width();
    if (count == 0) fail<UsageError>("--set {} has no numbers", param.name);
    if (param.per == Scope::call) {
      for_all_.push_back(given);
      continue;
    }
    const std::int64_t columns = columns_of(graph, param, count);
    if (count % columns != 0)
      fail<UsageError>("--set {}: each line has {} numbers, which do not make rows of {}", param.name, count, columns);
    listed_.push_back({param.name, param.per, array_of(rows, {std::ssize(rows), count / columns, columns})});
  }
  for (std::size_t i = 0; const graph::Graph::DeclaredParam& param : graph.params()) {
    if (!is_set[i++] && !param.default_value)
      fail<UsageError>("the pipeline has param({0}): give it with --set {0}=VALUE", param.name);
  }
}

Pipeline SetParams::applied_to(const Pipeline& pipeline) const {
  return for_all_.empty() ? pipeline : as_usage([&] { return runtime::with_defaults(pipeline, for_all_); });
}

ConstView SetParams::rows_of(const Listed& param, std::int64_t first, std::int64_t count) {
  const Image& values = param.values;
  if (first + count > values.height())
    fail("--set {} has values for {} frame(s), and there are more", param.name, values.height());
  return {values.row(first), Spec::array({count, values.width(), values.channels()}, f64), values.stride(),
          Memory::pageable};
}

std::vector<Param> SetParams::of_frame(const Pipeline& part, std::int64_t index) const {
  std::vector<Param> params;
  for (const Listed& param : listed_) {
    if (part.engine().graph().find_param(param.name))
      params.emplace_back(param.name, param.per == Scope::frame ? rows_of(param, index, 1) : ConstView(param.values));
  }
  return params;
}

std::vector<Param> SetParams::of_first_frames(std::int64_t frames) const {
  std::vector<Param> params;
  for (const Listed& param : listed_) {
    if (param.per == Scope::patch && frames > 1) fail<UsageError>("--set {} is per=box, so give one frame", param.name);
    params.emplace_back(param.name, param.per == Scope::frame ? rows_of(param, 0, frames) : ConstView(param.values));
  }
  return params;
}

void SetParams::check_frame_count(std::int64_t frames) const {
  for (const Listed& param : listed_) {
    if (param.per == Scope::frame && param.values.height() > frames)
      fail("--set {} has values for {} frames, but there are {}", param.name, param.values.height(), frames);
  }
}

}  // namespace pixlane::cli

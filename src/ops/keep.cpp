// The operators that choose among the rows of a table of components.
#include <pixlane/operators/measure.hpp>
#include <set>

#include "core/fail.hpp"
#include "graph/term.hpp"
#include "ops/components.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

void check_is_table(const NodeData& node) {
  const graph::Operator* op = node.inputs[0].data().op;
  if (op == nullptr || !op->has_spare_rows) fail("{} takes a table of components or of keep", node.op->info.name);
}

void check_field(const NodeData& node) {
  check_is_table(node);
  if (std::ranges::count(columns_of(node.inputs[0].data()), node.word("name")) == 0)
    fail("field: this table has no {}; that is a column of component_properties", node.word("name"));
}

graph::Term field_term(const NodeData& node, std::span<const graph::Term> in, formula::Builder& builder) {
  return {builder.of_channel(in[0].value, node.choice<int>("name")), 1,
          graph::Element{Kind::array, f32, Format::unspecified, 1, graph::Axes::rows}};
}

/// The condition has a row for each of the table's only if it reads that table's columns.
void check_keep(const NodeData& node) {
  check_is_table(node);
  std::set<const NodeData*> seen;
  bool has_field = false;
  for (std::vector open{&node.inputs[1].data()}; !open.empty();) {
    const NodeData& part = *open.back();
    open.pop_back();
    if (part.op == nullptr || !part.op->continues_formula() || !seen.insert(&part).second) continue;
    if (part.op->term == field_term && &part.inputs[0].data() != &node.inputs[0].data())
      fail("keep: the condition reads the columns of another table");
    has_field |= part.op->term == field_term;
    for (const Node& input : part.inputs) open.push_back(&input.data());
  }
  if (!has_field) fail("keep: the condition must be a formula of the table's columns, such as area >= 200");
}

Expansion::Value expand_keep(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const graph::Element condition = steps.element(in[1]);
  if (condition.channels != 1) fail<TypeError>("keep: the condition must have one channel, not {}", condition.channels);
  auto stage = std::make_shared<Keep>();
  stage->output = steps.element(in[0]);
  if (node.has("limit")) stage->limit = node.integer("limit");
  stage->set_small(1, 2);
  const auto is_set = [](std::span<const formula::Value> samples) { return as_truth(samples[0]); };
  return steps.add(
      stage, {in[0], condition.type == u8 ? in[1] : add_formula(steps, {in[1]}, condition.with_type(u8), is_set)});
}

constexpr std::string_view keep_details =
    R"(In the condition the table's columns are names, and `f32`. It may also have params and measurements. The rows keep their
order. The result has room for `limit` rows, and follows the rules of `components` if that is too few.
It has the columns of its input, so more than those below after `component_properties`.)";

}  // namespace

Family keep_family() {
  const std::vector<std::string_view> columns = components_family().front().info.columns;
  const graph::Operator field{
      .info = {.name = "field",
               .summary = "One column of a table of components, in a formula.",
               .details =
                   "It is `f32`, and 0 in the spare rows. In the condition of `keep`, the column's name is enough.",
               .example = "parts = gray | threshold(otsu) | components; keep(parts, field(parts, area) > 9)",
               .inputs = {"table"},
               .types = {f64},
               .parameters = {choice_parameter("name", "The column.", masks_family().front().info.columns, "")}},
      .takes_arrays = true,
      .takes_tables = true,
      .check = check_field,
      .term = field_term};
  return {field,
          {.info = {.name = "keep",
                    .summary = "The rows of a table of components for which a condition holds.",
                    .details = keep_details,
                    .example = "gray | threshold(otsu) | components | keep(area >= 20 and width < 2 * height)",
                    .inputs = {"table", "condition"},
                    .types = {f64, u8, u16, i16, i32, u32, f16, f32},
                    .parameters = {{.name = "limit",
                                    .kind = ParameterKind::integer,
                                    .help = "The most rows. Default: 256.",
                                    .min = 1,
                                    .max = 1 << 30}},
                    .columns = columns},
           .takes_arrays = true,
           .takes_tables = true,
           .check = check_keep,
           .expand = expand_keep,
           .column_reader = "field",
           .has_spare_rows = true}};
}

}  // namespace ops

Node field(const Node& table, std::string_view name) { return apply("field", {table}, {{"name", std::string(name)}}); }

Node keep(const Node& table, const Node& condition, const KeepOptions& options) {
  return apply("keep", {table, condition}, {ops::number_argument("limit", options.limit)});
}

}  // namespace pixlane

#include "runtime/params.hpp"

#include <algorithm>
#include <cmath>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "core/words.hpp"
#include "ops/changing.hpp"
#include "runtime/engine.hpp"

namespace pixlane::runtime {
namespace {

using plan::ValueId;

/// A table of 16 bits for each of four channels.
constexpr std::int64_t max_numbers = 4 << 16;

/// That of one frame's or box's numbers if it `is_listed`.
graph::Element element_of(std::string_view name, const ConstView& values, bool is_listed) {
  const Spec& spec = values.spec();
  if (spec.type() == f16 || is_encoded(spec.format()) || spec.planes() > 1 || spec.dims().rank() == 0)
    fail<TypeError>("param {} must be an array of integers, f32 or f64, not {}", name, to_string(spec));
  // Axes of length 1 go where there are more than two, as in OpenCV's table of 256 x 1 x 3.
  std::array<std::int64_t, 2> shape{1, 1};
  int axes = 0;
  for (int axis = is_listed ? 1 : 0; axis < spec.dims().rank(); ++axis) {
    if (spec.dims()[axis] == 1 && spec.dims().rank() - axis + axes > 2) continue;
    if (++axes > 2 && spec.dims()[axis] == 1) continue;
    if (axes > 2) fail("param {} must be a number, a list or rows, not {}", name, to_string(spec));
    shape = {shape[1], spec.dims()[axis]};
  }
  const std::int64_t count = shape[0] * shape[1];
  if (count == 0 || count > max_numbers) fail("param {} must have 1 to {} numbers, not {}", name, max_numbers, count);
  if (!is_listed && spec.rows() > 1 && values.stride() != spec.row_bytes())
    fail("the numbers of param {} must follow one another in memory, with no gaps", name);
  graph::Element element = graph::single_of(spec.type(), static_cast<int>(count));
  element.is_number = true;
  element.rows = static_cast<int>(shape[0]);
  return element;
}

/// Why `numbers` will not do for the use, or "".
std::string refusal(const plan::ParamUse& use, const graph::Given& numbers) {
  const graph::NodeData& node = *use.node;
  if (node.is(graph::Origin::param)) {
    const Type type = ops::declared_type(node).value_or(f32);
    const auto fits = [&](double each) { return std::isfinite(each) && saturate(each, type) == each; };
    if (!is_integer(type) || numbers.all(fits)) return {};
    return fmt::format("it is {}, so it must be whole numbers from {} to {}", to_string(type), lowest(type),
                       highest(type));
  }
  const ParameterInfo& parameter = node.op->info.parameters[use.parameter];
  const auto about = [&](std::string_view why) {
    return fmt::format("{}: {} {}", node.op->info.name, parameter.name, why);
  };
  const auto is_finite = [](double each) { return std::abs(each) <= std::numeric_limits<float>::max(); };
  if (!is_integer(numbers.type) && !numbers.all(is_finite)) return about("must be finite, and within the range of f32");
  if (parameter.kind == ParameterKind::number && (numbers[0] < parameter.min || numbers[0] > parameter.max)) {
    return about(std::isinf(parameter.max)
                     ? fmt::format("must be at least {}, not {}", parameter.min, numbers[0])
                     : fmt::format("must be from {} to {}, not {}", parameter.min, parameter.max, numbers[0]));
  }
  const std::string_view why =
      node.op->refuse_given != nullptr ? node.op->refuse_given(node, use.input, parameter.name, numbers) : "";
  return why.empty() ? "" : about(why);
}

}  // namespace

std::size_t index_of_param(const graph::Graph& graph, const std::string& name) {
  if (const std::optional<std::size_t> index = graph.find_param(name)) return *index;
  std::vector<std::string_view> names;
  for (const graph::Graph::DeclaredParam& param : graph.params()) names.push_back(param.name);
  if (names.empty()) fail("the pipeline has no params, but was given '{}'", name);
  fail("the pipeline has no param '{}': expected {}{}", name, one_of(names), did_you_mean(lower_case(name), names));
}

void CallParams::read(const graph::Graph& graph, std::span<const Param> given, std::span<const Input> inputs) {
  graph_ = &graph;
  found_.assign(graph.params().size(), {});
  signature_.clear();
  for (const Param& param : given) {
    const std::size_t index = index_of_param(graph, param.name());
    const auto is_same = [&](const Param& other) { return graph.find_param(other.name()) == index; };
    if (std::ranges::count_if(given, is_same) > 1) fail("param {} is given twice", param.name());
    found_[index] = {param.values(), graph.params()[index].per != Scope::call, param.is_borrowed()};
    if (param.values().spec() == Spec{}) fail("param {} has no numbers", param.name());
  }
  for (const graph::Graph::DeclaredParam& declared : graph.params()) {
    Found& found = found_[signature_.size()];
    if (found.values.spec() == Spec{}) {
      if (!declared.default_value) fail("the pipeline needs a value for param {}, which has no default", declared.name);
      found.values = declared.default_value->values();
    }
    plan::Signature::Param& param = signature_.emplace_back();
    param.element = element_of(declared.name, found.values, found.is_listed);
    if (found.is_listed) param.scope = declared.per;
    if (param.scope != Scope::frame) continue;
    auto batch = std::ranges::find_if(inputs, [&](const Input& input) {
      return input.is_batch() && std::cmp_equal(input.size(), found.values.height());
    });
    if (batch == inputs.end()) batch = std::ranges::find_if(inputs, &Input::is_batch);
    if (batch == inputs.end()) param.scope = Scope::call;
    param.batch = batch == inputs.end() ? 0 : static_cast<int>(batch - inputs.begin());
  }
}

void CallParams::attach(plan::Call& call, CallMemory& memory) const {
  call.host_array_param.reset();
  for (ValueId id = 0; id < call.program->count() && !found_.empty(); ++id) {
    const plan::Value& value = (*call.program)[id];
    if (!value.comes_from(plan::Role::param)) continue;
    const auto index = static_cast<std::size_t>(value.source.value_or(plan::Port{}).index);
    const auto& [values, is_listed, is_borrowed] = found_[index];
    const graph::Graph::DeclaredParam& declared = graph_->params()[index];
    const std::int64_t count = call.instances(id);
    if (is_listed && values.height() != count) {
      const bool is_per_box = declared.per == Scope::patch;
      fail("param {} is per={}, so its first axis must count the {} {}, but it has {}", declared.name,
           is_per_box ? "box" : "frame", count, is_per_box ? "box(es)" : "frame(s)", values.height());
    }
    if (count == 0) continue;
    if (values.data() == nullptr) fail("param {} has a null pointer", declared.name);
    const std::int64_t stride = is_listed ? values.stride() : value.element.pixel_bytes();
    memory.attach(
        call, id, 0,
        ConstView(values.data(), Spec::array({count, value.element.channels}, values.type()), stride, values.memory()),
        0);
    if (is_borrowed && call.surface(id).memory != Memory::device) call.host_array_param = id;
    if (value.scope == Scope::frame) call.surfaces[call.slot(id, 0)].frame_stride = stride;
    for (std::int64_t frame = 1; frame < call.placed_frames(id); ++frame) {
      call.surfaces[call.slot(id, frame)] = call.surface(id);
      call.surfaces[call.slot(id, frame)].data += frame * stride;
    }
  }
}

void CallParams::check(const plan::Call& call) const {
  const std::vector<plan::Value>& values = call.program->values;
  for (const plan::ParamUse& use : call.program->param_uses) {
    const auto source = std::ranges::find_if(values, [&](const plan::Value& value) {
      return value.comes_from(plan::Role::param) && value.source->index == use.param;
    });
    const auto id = static_cast<ValueId>(source - values.begin());
    if (call.surface(id).memory == Memory::device) continue;
    const auto& [numbers, is_listed, is_borrowed] = found_[static_cast<std::size_t>(use.param)];
    const graph::Element& element = source->element;
    for (std::int64_t i = 0; i < call.instances(id); ++i) {
      const std::string why = refusal(use, {numbers.row(i), element.type, element.rows, element.columns()});
      if (why.empty()) continue;
      fail("param {}{}: {}", graph_->params()[static_cast<std::size_t>(use.param)].name,
           is_listed ? fmt::format(" of {} {}", source->scope == Scope::patch ? "box" : "frame", i) : "", why);
    }
  }
}

Pipeline with_defaults(const Pipeline& pipeline, std::span<const Param> values) {
  const graph::Graph& graph = pipeline.engine().graph();
  std::map<std::string, Matrix> defaults;
  for (const Param& param : values) {
    const graph::Graph::DeclaredParam& declared = graph.params()[index_of_param(graph, param.name())];
    if (declared.per != Scope::call) fail("param {} must be per=call here", declared.name);
    const graph::Element element = element_of(declared.name, param.values(), false);
    const graph::Given numbers{param.values().data(), element.type, element.rows, element.columns()};
    if (!numbers.all([](double each) { return std::abs(each) <= std::numeric_limits<float>::max(); }))
      fail("param {} must be finite here, and within the range of f32", declared.name);
    const auto [rows, is_new] = defaults.try_emplace(declared.name, static_cast<std::size_t>(numbers.rows));
    if (!is_new) fail("param {} is given twice", declared.name);
    for (int i = 0; i < numbers.count(); ++i)
      rows->second[static_cast<std::size_t>(i / numbers.columns)].push_back(numbers[i]);
  }
  const std::vector<Node> nodes = graph.edited([&](int /*entry*/, graph::NodeData& node) {
    const auto found = node.is(graph::Origin::param) ? defaults.find(node.word("name")) : defaults.end();
    if (found == defaults.end()) return;
    const Matrix& rows = found->second;
    ops::set_default(
        node, rows.size() > 1 ? Argument(rows) : (rows[0].size() > 1 ? Argument(rows[0]) : Argument(rows[0][0])));
  });
  return Pipeline(graph.outputs_among(nodes), pipeline.options());
}

}  // namespace pixlane::runtime

// Nodes. pixlane/_formulas.py gives them their operators.
#include "nodes.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <pixlane/operators/changing.hpp>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "ops/infix.hpp"
#include "text/text.hpp"

namespace pixlane::python {

namespace nb = nanobind;

namespace {

/// `==` and `!=` tell whether their operands are one node, so that nodes can be keys.
bool truth_of(const Node& node) {
  const graph::NodeData& data = node.data();
  if (data.op == nullptr || data.op->term == nullptr) return true;
  const bool is_equality = data.op == ops::find_infix("==", 2);
  if (is_equality || data.op == ops::find_infix("!=", 2))
    return (&data.inputs[0].data() == &data.inputs[1].data()) == is_equality;
  fail<TypeError>(
      "{} has a value for each pixel, so if, and, or, not, min, max and a chained comparison cannot take it; write "
      "where(condition, a, b), &, |, ~, minimum or maximum",
      text::label(data));
}

}  // namespace

nb::object call_on_nodes(const Pipeline& pipeline, const nb::args& inputs, bool runs) {
  std::vector<Node> nodes;
  for (const nb::handle input : inputs) {
    if (nb::isinstance<Node>(input)) nodes.push_back(nb::cast<Node>(input));
  }
  if (nodes.empty()) return {};
  if (nodes.size() < inputs.size())
    fail<TypeError>("a node and an array cannot be mixed; make the array another input");
  if (runs) fail("boxes, params, state and out belong to a call on arrays, not on nodes");
  const std::vector<Node> outputs = pipeline(nodes);
  return outputs.size() == 1 ? nb::cast(outputs.front()) : nb::tuple(nb::cast(outputs));
}

void bind_nodes(nb::module_& module) {
  nb::class_<Node>(module, "Node", "A value that a pipeline will compute.")
      .def("__repr__",
           [](const Node& self) {
             const bool has_image = !self.data().has_no_image && self.data().open_loop == nullptr;
             return fmt::format("<pixlane.Node {}>", has_image ? Pipeline(self).text() : text::label(self.data()));
           })
      .def("__bool__", truth_of)
      .def("__hash__",
           [](const Node& self) { return reinterpret_cast<std::uintptr_t>(&self.data()) / alignof(std::max_align_t); });
  module.def("input", input, nb::arg("index") = 0, "The pipeline's input in0, in1, ...");
  module.def("constant", constant);
  module.def("per_channel", per_channel);
  module.def("infix", ops::apply_infix);
  module.def("feedback",
             [](const std::function<Node(const Node&)>& rule, const Node& first) { return feedback(rule, first); });
  module.def("apply",
             [](std::string_view name, std::vector<Node> inputs,
                const std::vector<std::pair<std::string, std::optional<std::variant<Argument, Node>>>>& arguments) {
               std::vector<NamedArgument> named;
               std::vector<NodeArgument> nodes;
               for (const auto& [key, value] : arguments) {
                 if (const Node* node = value ? std::get_if<Node>(&*value) : nullptr) {
                   nodes.push_back({key, *node});
                 } else {
                   named.push_back({key, value ? std::get<Argument>(*value) : Argument()});
                 }
               }
               return apply(name, std::move(inputs), std::move(named), std::move(nodes));
             });
}

}  // namespace pixlane::python

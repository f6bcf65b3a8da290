// Nodes and the operators' descriptions.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <pixlane/pipeline.hpp>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "ops/registry.hpp"

namespace pixlane::python {
namespace {

namespace nb = nanobind;

void bind_descriptions(nb::module_& module) {
  nb::class_<ParameterInfo>(module, "ParameterInfo")
      .def_ro("name", &ParameterInfo::name)
      .def_prop_ro("kind",
                   [](const ParameterInfo& self) {
                     constexpr std::array<const char*, 6> kinds{"integer", "number", "flag",
                                                                "choice",  "list",   "matrix"};
                     return kinds[static_cast<std::size_t>(self.kind)];
                   })
      .def_ro("help", &ParameterInfo::help)
      .def_ro("required", &ParameterInfo::required)
      .def_ro("named_only", &ParameterInfo::named_only)
      .def_ro("default", &ParameterInfo::default_value)
      .def_ro("words", &ParameterInfo::words);
  nb::class_<OperatorInfo>(module, "OperatorInfo")
      .def_ro("name", &OperatorInfo::name)
      .def_ro("summary", &OperatorInfo::summary)
      .def_ro("details", &OperatorInfo::details)
      .def_ro("example", &OperatorInfo::example)
      .def_ro("inputs", &OperatorInfo::inputs)
      .def_ro("columns", &OperatorInfo::columns)
      .def_ro("takes_number", &OperatorInfo::takes_number)
      .def_ro("parameters", &OperatorInfo::parameters, nb::rv_policy::copy)
      .def_prop_ro("takes_boxes", [](const OperatorInfo& self) { return ops::find(self.name)->takes_boxes; });
  module.def("operators", [] {
    std::vector<OperatorInfo> all;
    for (const OperatorInfo* info : operators()) all.push_back(*info);
    return all;
  });
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_descriptions(module);
  nb::class_<Node>(module, "Node", "A value that a pipeline will compute.").def("__repr__", [](const Node& self) {
    return fmt::format("<pixlane.Node {}>",
                       self.data().constant ? to_string(*self.data().constant) : Pipeline(self).text());
  });
  module.def("input", input, nb::arg("index") = 0, "The pipeline's input in0, in1, ...");
  module.def("constant", constant);
  module.def("apply", [](std::string_view name, std::vector<Node> inputs,
                         const std::vector<std::pair<std::string, Argument>>& arguments) {
    std::vector<NamedArgument> named;
    named.reserve(arguments.size());
    for (const auto& [key, value] : arguments) named.push_back({key, value});
    return apply(name, std::move(inputs), std::move(named));
  });
}

}  // namespace pixlane::python

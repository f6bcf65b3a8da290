// The operators' descriptions.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "ops/registry.hpp"

namespace pixlane::python {

namespace nb = nanobind;

void bind_descriptions(nb::module_& module) {
  nb::class_<ParameterInfo>(module, "ParameterInfo")
      .def_ro("name", &ParameterInfo::name)
      .def_prop_ro("kind", [](const ParameterInfo& self) { return to_string(self.kind); })
      .def_ro("may_vary", &ParameterInfo::may_vary)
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
      .def_prop_ro("optional_inputs", [](const OperatorInfo& self) { return ops::find(self.name)->optional_inputs; })
      .def_prop_ro("in_formulas", [](const OperatorInfo& self) { return ops::find(self.name)->term != nullptr; })
      .def_prop_ro("takes_boxes",
                   [](const OperatorInfo& self) { return ops::find(self.name)->box_columns != nullptr; });
  module.def("operators", [] {
    std::vector<OperatorInfo> all;
    for (const OperatorInfo* info : operators()) all.push_back(*info);
    return all;
  });
}

}  // namespace pixlane::python

// Nodes and the operators' descriptions, and for pixlane.dask the graph's structure and its bands.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "bindings.hpp"
#include "core/fail.hpp"
#include "ops/canny.hpp"
#include "ops/registry.hpp"
#include "runtime/bands.hpp"
#include "runtime/engine.hpp"

namespace pixlane::python {
namespace {

/// Height, width, channels, type, and the format or "array".
using FrameSpec = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::string_view, std::string_view>;

Spec spec_of(const FrameSpec& frame) {
  const auto& [height, width, channels, type, format] = frame;
  if (format == "array") return Spec::array({height, width, channels}, parse_type(type));
  return Spec::image({height, width, channels}, parse_type(type), parse_format(format));
}

FrameSpec frame_spec_of(const Spec& spec) {
  const std::int64_t* const last = spec.dims().end();
  return {last[-3], last[-2], last[-1], to_string(spec.type()),
          spec.format() == Format::unspecified ? "array" : to_string(spec.format())};
}

/// The first stage that needs more than a halo, or "". An operator of several stages may hold one whatever its kind.
std::string needs_whole_frames(const runtime::Bands& bands) {
  for (const plan::Value& value : bands.program().values) {
    if (!value.stage || value.stage->kind <= graph::StageKind::neighbourhood) continue;
    // With equal thresholds nothing is linked.
    const auto* canny = value.stage->as<ops::Canny>();
    if (canny == nullptr || canny->low != canny->high) return value.label;
  }
  return "";
}

/// How many rows and columns around a pixel of the output its inputs must have, if no stage changes the size. A
/// mirrored border reads on the far side, so each stage counts with its longer one.
std::pair<int, int> reach_of(const runtime::Bands& bands) {
  std::vector<std::pair<int, int>> reach;
  std::pair<int, int> most;
  for (const plan::Value& value : bands.program().values) {
    std::pair<int, int> own;
    for (const plan::ValueId input : value.inputs) {
      const graph::Halo& halo = value.stage->halo;
      const auto [rows, columns] = reach[static_cast<std::size_t>(input)];
      own = {std::max(own.first, rows + std::max(halo.top, halo.bottom)),
             std::max(own.second, columns + std::max(halo.left, halo.right))};
    }
    reach.push_back(own);
    most = {std::max(most.first, own.first), std::max(most.second, own.second)};
  }
  return most;
}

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
      .def_prop_ro("takes_boxes", [](const OperatorInfo& self) {
        return ops::find(self.name)->kind == graph::StageKind::patch_gather;
      });
  module.def("operators", [] {
    std::vector<OperatorInfo> all;
    for (const OperatorInfo* info : operators()) all.push_back(*info);
    return all;
  });
}

void bind_bands(nb::module_& module) {
  using runtime::Bands;
  nb::class_<Bands>(module, "Bands")
      .def("__init__",
           [](Bands* self, const Pipeline& pipeline, const std::vector<FrameSpec>& frames) {
             std::vector<Spec> specs(frames.size());
             std::ranges::transform(frames, specs.begin(), spec_of);
             new (self)
                 Bands(pipeline, specs, {.boxes = pipeline.takes_boxes() ? Boxes(std::span<const Box>()) : Boxes()});
           })
      .def_prop_ro(
          "output",
          [](const Bands& self) {
            const plan::Outcome& outcome = self.program().outcomes.front();
            const plan::Value& value = self.program()[outcome.value];
            if (value.element.axes != graph::Axes::all || outcome.layout == Layout::planar) {
              fail("pixlane.dask gives H x W x C arrays, which {} does not; run that on each frame with dask.delayed",
                   outcome.layout == Layout::planar ? "channels_first" : value.label);
            }
            return frame_spec_of(self.outputs().front());
          })
      .def_prop_ro("reach", reach_of)
      .def_prop_ro("needs_whole_frames", needs_whole_frames)
      .def("input_rows",
           [](const Bands& self, std::int64_t begin, std::int64_t end) {
             const Rows rows = self.input_rows(0, {begin, end});
             return std::pair(rows.begin, rows.end);
           })
      .def("run", [](const Bands& self, std::int64_t begin, nb::handle rows, nb::handle out, int limit) {
        Arrays arrays;
        const ConstView input = arrays.input(rows, true).views.at(0);
        const View output = arrays.input(out, true).views.at(0);
        arrays.run([&] {
          self.run({begin, begin + output.height()}, {&input, 1}, {&output, 1}, limit > 0 ? limit : threads());
        });
      });
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_descriptions(module);
  nb::class_<Node>(module, "Node", "A value that a pipeline will compute.")
      .def("__repr__",
           [](const Node& self) {
             return fmt::format("<pixlane.Node {}>",
                                self.data().constant ? to_string(*self.data().constant) : Pipeline(self).text());
           })
      .def("_argument", [](const Node& self, std::string_view name) { return self.data().argument(name); });
  module.def("input", input, nb::arg("index") = 0, "The pipeline's input in0, in1, ...");
  module.def("constant", constant);
  module.def("apply", [](std::string_view name, std::vector<Node> inputs,
                         const std::vector<std::pair<std::string, Argument>>& arguments) {
    std::vector<NamedArgument> named;
    named.reserve(arguments.size());
    for (const auto& [key, value] : arguments) named.push_back({key, value});
    return apply(name, std::move(inputs), std::move(named));
  });
  module.def("with_inputs", [](const Node& node, std::vector<Node> inputs) {
    return graph::with_inputs(node.data(), std::move(inputs));
  });

  // Gives each distinct node as (node, operator or "", kind, input index, places of its inputs), and the outputs'
  // places.
  module.def("graph", [](const Pipeline& pipeline) {
    constexpr std::array kinds{"pointwise",       "neighbourhood", "gather",          "patch_gather", "frame_reduction",
                               "pixel_reduction", "whole_image",   "image_reduction", "lookup"};
    static_assert(kinds.size() == static_cast<std::size_t>(graph::StageKind::lookup) + 1);
    const graph::Graph& graph = pipeline.engine().graph();
    nb::list entries;
    for (const graph::Graph::Entry& entry : graph.entries()) {
      const graph::Operator* const op = entry.node->op;
      entries.append(nb::make_tuple(
          Node(std::make_shared<graph::NodeData>(*entry.node)), op != nullptr ? op->info.name : "",
          op != nullptr ? kinds[static_cast<std::size_t>(op->kind)] : "", entry.node->input_index, entry.inputs));
    }
    return nb::make_tuple(entries, graph.outputs());
  });
  bind_bands(module);
}

}  // namespace pixlane::python

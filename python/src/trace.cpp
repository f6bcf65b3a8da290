// The native half of Pipeline.trace.
#include <nanobind/stl/string.h>

#include <limits>

#include "bindings.hpp"
#include "call.hpp"
#include "cli/sheet.hpp"
#include "files.hpp"

namespace pixlane::python {

void bind_trace(nb::module_& module) {
  module.def(
      "trace",
      [](const Pipeline& pipeline, const nb::tuple& inputs, nb::handle boxes, nb::handle params) {
        const Call call(pipeline, nb::borrow<nb::args>(inputs), {boxes, params});
        std::vector<Spec> specs;
        for (const Input& input : call.inputs()) specs.push_back(input.size() > 0 ? input[0].spec() : Spec());
        std::vector<cli::TracedStage> stages;
        cli::Sheet sheet;
        const Arrays& arrays = call.arrays();
        arrays.run([&] {
          // Its errors are about the pipeline that the user wrote.
          pipeline.output_specs(call.inputs(), call.options());
          const cli::Stages chosen(pipeline, specs);
          const std::size_t last = std::numeric_limits<std::size_t>::max();
          stages = chosen.with_values(chosen.pipeline().evaluate(call.inputs(), call.options()), last, arrays.stream());
          sheet = cli::draw_sheet(stages);
        });
        nb::list listed;
        for (const cli::TracedStage& stage : stages)
          listed.append(nb::make_tuple(stage.label, sheet.summaries[listed.size()], array_of(stage.value)));
        return nb::make_tuple(array_of(sheet.picture), listed);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace pixlane::python

// The launches of a stage from `define`: with a halo, one that pads each input into work memory, and then the user's.
#include "ops/defined.hpp"

#include <fmt/format.h>

#include <array>

#include "cuda/expression_text.hpp"
#include "cuda/stages/padded_inputs.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// Calls the user's function for each instance of the unit.
void call_defined(ValueId id, const PaddedInputs& padded, const Unit& unit, Stream stream) {
  const plan::Program& program = *unit.call->program;
  const auto& stage = *program[id].stage->as<ops::Defined>();
  const std::vector<ValueId>& ids = program[id].inputs;
  const Rows rows = unit.rows_of(id);
  const Size size{rows.count(), unit.size(id).width};
  const auto first_row = [&](ValueId value) {
    kernels::Address address = unit.address_of(value);
    address.data += rows.begin * address.stride;
    return address;
  };
  const auto [origin, whole] = unit.call->place(id, unit.frame);

  std::array<ConstView, ops::max_defined_inputs> inputs;
  for (std::int64_t instance = 0; instance < unit.instances; ++instance) {
    const auto view_of = [&](const kernels::Address& first, const Spec& spec) {
      return View(first.data + instance * first.instance_stride, spec, first.stride, Memory::device);
    };
    for (std::size_t i = 0; i < ids.size(); ++i) {
      inputs[i] = view_of(stage.halo.empty() ? first_row(ids[i]) : padded.corner(unit, i),
                          stage.padded_spec(program[ids[i]].element, size));
    }
    stage.definition->cuda({.inputs = std::span(inputs).first(ids.size()),
                            .out = view_of(first_row(id), graph::spec_of(stage.output, size)),
                            .x = origin.x,
                            .y = origin.y + rows.begin,
                            .image_width = whole.width,
                            .image_height = whole.height,
                            .stream = stream});
  }
}

void defined(TaskBuilder& build, ValueId id) {
  const PaddedInputs padded(build, id);
  if (build[id].stage->halo.empty()) {
    for (const ValueId input : build[id].inputs) build.in_memory(input, sample_name(build[input].element.type));
  }
  build.task().launches.push_back(
      build.foreign_launch([=](const Unit& unit, Stream stream) { call_defined(id, padded, unit, stream); }));
}

}  // namespace

void add_defined(FamilyTable& table) { table.add<ops::Defined>({.task = defined}); }

}  // namespace pixlane::gpu

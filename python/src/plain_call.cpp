#include "plain_call.hpp"

#include "arrays.hpp"
#include "numpy.hpp"
#include "results.hpp"
#include "runtime/engine.hpp"

namespace pixlane::python {
namespace {

bool gives_one_image(const plan::Program& program) {
  const plan::Outcome& outcome = program.outcomes.front();
  return program.outcomes.size() == 1 && outcome.layout == Layout::interleaved &&
         program[outcome.value].element.kind == Kind::image && program[outcome.value].scope != Scope::patch;
}

template <std::size_t... I>
nb::object run_plainly(const Pipeline& pipeline, const nb::tuple& arrays, nb::handle out,
                       std::index_sequence<I...> /*inputs*/) {
  const std::array images{numpy_image(arrays[I])...};
  if ((!images[I] || ...)) return {};
  const std::array inputs{Input(ConstView(images[I].data, images[I].shape, images[I].type, images[I].stride))...};
  static const RunOptions no_options;
  const runtime::BorrowedBinding binding(pipeline.engine(), inputs, {}, no_options);
  if (!gives_one_image(binding->plan()->program())) return {};

  const Spec& spec = binding->output_spec(0);
  nb::object result = nb::borrow(out);
  NumpyImage target;
  Memory memory = Memory::unknown;
  if (out.is_none()) {
    result = new_host_array(Form{}.axes_of(spec).span(), spec.type(), spec.bytes(), target.data);
    memory = Memory::pageable;
  } else {
    target = numpy_image(out);
    if (!target || target.read_only || target.type != spec.type() || target.shape != spec.shape()) return {};
  }

  // Letting go of the GIL and asking CUDA about the memory would take about as long as a brief call.
  std::optional<WithoutGil> released;
  if (binding->is_brief()) {
    binding->assume_pageable();
  } else {
    if (is_managed(target.data) || (is_managed(images[I].data) || ...)) return {};
    released.emplace();
  }
  const Output output(View(target.data, spec, target.stride, memory));
  binding->attach(inputs, {&output, 1});
  binding->run();
  return result;
}

}  // namespace

nb::object try_plain_call(const Pipeline& pipeline, const nb::tuple& inputs, nb::handle out) {
  if (inputs.size() == 1) return run_plainly(pipeline, inputs, out, std::make_index_sequence<1>());
  if (inputs.size() == 2) return run_plainly(pipeline, inputs, out, std::make_index_sequence<2>());
  return {};
}

}  // namespace pixlane::python

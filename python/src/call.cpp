#include "call.hpp"

#include <algorithm>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "graph/node.hpp"
#include "nodes.hpp"
#include "plain_call.hpp"

namespace pixlane::python {

using Frames = Form::Frames;

nb::object in_library_of(const Value& like, nb::object result) {
  return like.library.is_valid() ? helper("hand_over")(like.library, result) : std::move(result);
}

Call::Call(const Pipeline& pipeline, const nb::args& inputs, nb::handle boxes, bool is_bound)
    : pipeline_(pipeline), arrays_(is_bound) {
  // Inputs and outputs point into this list, so it must not move.
  values_.reserve(inputs.size() + static_cast<std::size_t>(pipeline.output_count()));
  for (const nb::handle input : inputs) inputs_.push_back(values_.emplace_back(arrays_.input(input)).argument<Input>());
  if (!boxes.is_none()) set_boxes(boxes);
}

void Call::set_boxes(nb::handle boxes) {
  boxes_given_ = true;
  const auto rank_of = [](nb::handle object) {
    const nb::object rank = nb::getattr(object, "ndim", nb::none());
    return nb::cast<int>(rank.is_none() ? helper("rank_of")(object) : rank);
  };
  const bool is_list = PyList_Check(boxes.ptr()) && nb::len(boxes) > 0;
  boxes_per_frame_ = (is_list && rank_of(boxes[0]) == 2) || rank_of(boxes) == 3;
  if (!boxes_per_frame_) return tables_.push_back(arrays_.table(boxes));
  for (const nb::handle table : boxes) tables_.push_back(arrays_.table(table));
}

RunOptions Call::options() const {
  if (!boxes_given_) return {.stream = arrays_.stream()};
  return {boxes_per_frame_ ? Boxes(batch(tables_)) : Boxes(tables_.front()), arrays_.stream()};
}

void Call::set_outputs(nb::handle out) {
  const std::vector<OutputSpec> specs = pipeline_.output_specs(inputs_, options());
  const bool several = specs.size() > 1;
  if (several && !out.is_none() &&
      !((nb::isinstance<nb::tuple>(out) || nb::isinstance<nb::list>(out)) && nb::len(out) == specs.size())) {
    fail("the pipeline has {} outputs, so out must be a tuple of as many", specs.size());
  }
  const auto first_batch =
      std::ranges::find_if(values_, [](const Value& value) { return value.form.frames != Frames::single; });
  const Frames frames = first_batch == values_.end() ? Frames::single : first_batch->form.frames;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const graph::Operator* op = pipeline_.outputs()[i].data().op;
    const bool planar = op != nullptr && op->layout == Layout::planar;
    Form form{specs[i].scope == Scope::frame ? frames : Frames::single, planar || values_.front().form.channels_first,
              planar};
    Returned& returned =
        returned_.emplace_back(Returned{several && !out.is_none() ? nb::object(out[i]) : nb::borrow(out)});
    returned.is_allocated = returned.object.is_none();
    returned.has_spare_rows = op != nullptr && op->has_spare_rows;
    Value value;
    if (returned.is_allocated) {
      // Each frame's table has a length of its own.
      if (returned.has_spare_rows && form.frames == Frames::stacked) form.frames = Frames::list;
      returned.object = arrays_.allocate(specs[i].specs, form, values_.front(), value);
    } else {
      value = arrays_.output(returned.object, specs[i].specs, form);
    }
    outputs_.push_back(values_.emplace_back(std::move(value)).argument<Output>());
  }
}

void Call::copy_inputs() {
  const WithoutGil released;
  // The copy is the staging that a GPU would need anyway.
  const Device device = pipeline_.options().device;
  const Memory memory = device.kind == DeviceKind::cuda ? Memory::pinned : Memory::pageable;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    for (View& view : values_[i].views) view = copies_.emplace_back(clone(view, memory, device));
    inputs_[i] = values_[i].argument<Input>();
  }
  for (View& table : tables_) table = copies_.emplace_back(clone(table));
}

nb::object Call::finished(const Returned& returned) const {
  if (!returned.is_allocated) return returned.object;
  return in_library_of(values_.front(),
                       returned.has_spare_rows ? helper("each_trimmed")(returned.object) : returned.object);
}

nb::object Call::result() const {
  if (returned_.size() == 1) return finished(returned_.front());
  nb::list results;
  for (const Returned& returned : returned_) results.append(finished(returned));
  return nb::tuple(results);
}

nb::object call_pipeline(const Pipeline& pipeline, const nb::args& inputs, nb::handle out, nb::handle boxes) {
  if (boxes.is_none()) {
    if (nb::object result = try_plain_call(pipeline, {PySequence_Fast_ITEMS(inputs.ptr()), inputs.size()}, out))
      return result;
  }
  if (nb::object nodes = call_on_nodes(pipeline, inputs, !out.is_none() || !boxes.is_none())) return nodes;
  Call call(pipeline, inputs, boxes);
  call.set_outputs(out);
  call.arrays().run([&] { pipeline.run(call.inputs(), call.outputs(), call.options()); });
  return call.result();
}

}  // namespace pixlane::python

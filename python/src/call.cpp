#include "call.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "gpu_arrays.hpp"
#include "graph/node.hpp"
#include "nodes.hpp"
#include "plain_call.hpp"
#include "runtime/engine.hpp"

namespace pixlane::python {

using Frames = Form::Frames;

nb::object in_library_of(const Value& like, nb::object result) {
  const bool is_its_own = !like.library.is_valid() || is_known_gpu_array(result);
  return !is_its_own ? helper("hand_over")(like.library, result) : std::move(result);
}

Call::Call(const Pipeline& pipeline, const nb::args& inputs, const Extras& extras, bool is_bound)
    : pipeline_(pipeline), arrays_(is_bound) {
  // Inputs and outputs point into this list, so it must not move.
  values_.reserve(inputs.size() + static_cast<std::size_t>(pipeline.output_count()) + 1);
  for (const nb::handle input : inputs) inputs_.push_back(values_.emplace_back(arrays_.input(input)).argument<Input>());
  if (!extras.boxes.is_none()) set_boxes(extras.boxes);
  if (!extras.params.is_none()) set_params(extras.params);
  if (!extras.state.is_none() && !nb::try_cast(extras.state, options_.state))
    fail<TypeError>("state must be what Pipeline.new_state gives, not {}", nb::inst_name(extras.state).c_str());
  options_.stream = arrays_.stream();
}

void Call::set_boxes(nb::handle boxes) {
  const int columns = std::max(pipeline_.engine().graph().box_columns(), 4);
  const auto rank_of = [&](nb::handle object) {
    const nb::object rank = columns == 4 ? nb::getattr(object, "ndim", nb::none()) : nb::none();
    return nb::cast<int>(rank.is_none() ? helper("rank_of")(object, columns) : rank);
  };
  const bool is_list = PyList_Check(boxes.ptr()) && nb::len(boxes) > 0;
  if ((is_list && rank_of(boxes[0]) == 2) || rank_of(boxes) == 3) {
    for (const nb::handle table : boxes) tables_.push_back(arrays_.table(table, columns));
    options_.boxes = batch(tables_);
  } else {
    options_.boxes = tables_.emplace_back(arrays_.table(boxes, columns));
  }
}

void Call::set_params(nb::handle params) {
  if (!nb::hasattr(params, "keys"))
    fail<TypeError>("params must be a dict from names to values, not {}", nb::inst_name(params).c_str());
  for (const nb::handle name : params) options_.params.push_back(arrays_.param(nb::str(name).c_str(), params[name]));
}

void Call::set_outputs(nb::handle out) {
  const Pipeline& pipeline = roomy_ ? roomy_->pipeline() : pipeline_;
  const runtime::BorrowedBinding measured(pipeline.engine(), inputs_, {}, options_);
  const std::vector<OutputSpec> specs = measured->output_specs(true);
  const std::size_t count = pipeline_.outputs().size();
  values_.resize(inputs_.size());
  outputs_.clear();
  returned_.clear();
  const bool several = count > 1;
  if (several && !out.is_none() &&
      !((nb::isinstance<nb::tuple>(out) || nb::isinstance<nb::list>(out)) && nb::len(out) == count)) {
    fail("the pipeline has {} outputs, so out must be a tuple of as many", count);
  }
  const auto first_batch =
      std::ranges::find_if(values_, [](const Value& value) { return value.form.frames != Frames::single; });
  const Frames frames = first_batch == values_.end() ? Frames::single : first_batch->form.frames;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const graph::Operator* op = pipeline.outputs()[i].data().op;
    const bool planar = op != nullptr && op->layout == Layout::planar;
    Form form{specs[i].scope == Scope::frame ? frames : Frames::single, planar || values_.front().form.channels_first,
              planar, first_batch != values_.end() && first_batch->form.is_gray_stack};
    Returned& returned = returned_.emplace_back(
        Returned{i >= count ? nb::none() : (several && !out.is_none() ? nb::object(out[i]) : nb::borrow(out))});
    returned.scope = specs[i].scope;
    returned.is_allocated = returned.object.is_none();
    returned.has_spare_rows = op != nullptr && op->has_spare_rows;
    const plan::Call& call = measured->call();
    const FrameSpecs each(specs[i].specs, call.frames_of(call.program->outcomes[i].value));
    Value value;
    if (returned.is_allocated) {
      // Each frame's table has a length of its own.
      if (returned.has_spare_rows && form.frames == Frames::stacked) form.frames = Frames::list;
      returned.object = arrays_.allocate(each, form, values_.front(), value);
    } else {
      value = arrays_.output(returned.object, each, form);
    }
    outputs_.push_back(values_.emplace_back(std::move(value)).argument<Output>());
  }
  returned_.resize(count);
  options_.stream = arrays_.stream();
}

/// Whether it allocates all outputs whose size depends on the room of a table, and there are such.
bool Call::allocates_tables(nb::handle out) const {
  if (!runtime::has_tables(pipeline_)) return false;
  if (out.is_none()) return true;
  const std::vector<OutputSpec> specs = pipeline_.output_specs(inputs_, options_);
  if (specs.size() == 1 || !(nb::isinstance<nb::tuple>(out) || nb::isinstance<nb::list>(out)) ||
      nb::len(out) != specs.size())
    return false;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const graph::Operator* op = pipeline_.outputs()[i].data().op;
    const bool depends = (op != nullptr && op->has_spare_rows) ||
                         (specs[i].scope == Scope::patch && pipeline_.engine().graph().box_table());
    if (depends && !out[i].is_none()) return false;
  }
  return true;
}

void Call::run(nb::handle out) {
  if (!allocates_tables(out)) {
    set_outputs(out);
    return arrays_.run([&] { pipeline_.run(inputs_, outputs_, options_); });
  }
  for (bool is_done = false; !is_done;) {
    const runtime::RoomyCall& call = roomy_.emplace(pipeline_);
    set_outputs(out);
    arrays_.run([&] { is_done = call.run(inputs_, outputs_, options_); });
  }
  drop_spare_patches();
}

Job Call::submit() {
  if (runtime::has_tables(pipeline_)) roomy_.emplace(pipeline_);
  set_outputs(nb::none());
  return (roomy_ ? roomy_->pipeline() : pipeline_).submit(inputs_, outputs_, options_);
}

void Call::finish() {
  bool has_room = true;
  if (roomy_) arrays_.run([&] { has_room = roomy_->has_room(outputs_, options_.stream); });
  has_room ? drop_spare_patches() : run(nb::none());
}

void Call::drop_spare_patches() {
  for (std::size_t i = 0; roomy_ && i < returned_.size(); ++i) {
    if (!roomy_->has_spare_patches(returned_[i].scope)) continue;
    std::int64_t used = 0;
    arrays_.run([&] { used = roomy_->close_gaps(outputs_[i][0], outputs_, options_.stream); });
    returned_[i].object = helper("first_rows")(returned_[i].object, used);
  }
}

void Call::copy_inputs() {
  const WithoutGil released;
  // The copy is the staging that a GPU would need anyway.
  const Device device = pipeline_.options().device;
  const Memory memory = device.kind == DeviceKind::cuda ? Memory::pinned : Memory::pageable;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    for (View& view : values_[i].all_views()) view = copies_.emplace_back(clone(view, memory, device));
    inputs_[i] = values_[i].argument<Input>();
  }
  for (View& table : tables_) table = copies_.emplace_back(clone(table));
  if (options_.boxes.given() && !options_.boxes.per_frame()) options_.boxes = tables_.front();
  for (Param& param : options_.params) param = {param.name(), copies_.emplace_back(clone(param.values()))};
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

nb::object call_pipeline(const Pipeline& pipeline, const nb::args& inputs, nb::handle out, const Extras& extras) {
  if (extras.are_absent()) {
    if (nb::object result = try_plain_call(pipeline, inputs, out)) return result;
  }
  if (nb::object nodes = call_on_nodes(pipeline, inputs, !out.is_none() || !extras.are_absent())) return nodes;
  Call call(pipeline, inputs, extras);
  call.run(out);
  return call.result();
}

}  // namespace pixlane::python

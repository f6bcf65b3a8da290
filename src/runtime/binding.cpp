#include "runtime/binding.hpp"

#include <algorithm>
#include <array>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "os/float_mode.hpp"
#include "plan/estimate.hpp"
#include "plan/groups.hpp"
#include "plan/sizes.hpp"
#include "runtime/boxes.hpp"
#include "runtime/engine.hpp"
#include "runtime/plane_call.hpp"
#include "runtime/signature.hpp"

namespace pixlane::runtime {
namespace {

using plan::Role;
using plan::ValueId;

/// A format is a label that the caller need not repeat, but red and blue must not change places unnoticed.
bool fits(const Spec& given, const Spec& needed) {
  const bool formats_agree = given.format() == needed.format() || given.format() == Format::unspecified ||
                             needed.format() == Format::unspecified;
  return given.dims() == needed.dims() && given.type() == needed.type() && formats_agree && !is_encoded(given.format());
}

template <class ViewType>
bool are_spaced(std::span<const BasicArgument<ViewType>> arguments) {
  return std::ranges::all_of(arguments, [](const auto& each) { return !each.is_batch() || each.step(); });
}

bool has_even_sizes(std::span<const Input> inputs) {
  return are_spaced(inputs) && std::ranges::any_of(inputs, &Input::is_batch);
}

std::int64_t entries_for(const plan::Call& call, bool are_alike) {
  return are_alike ? 1 : std::max<std::int64_t>(call.longest_batch(), 1);
}

}  // namespace

Binding::Binding() = default;
Binding::~Binding() = default;

void Binding::measure(const Engine& engine, std::span<const Input> inputs, std::span<const Output> outputs,
                      const RunOptions& options) {
  engine_ = &engine;
  options_ = &options;
  runs_planes_ = false;
  call_.threads = engine.options().threads > 0 ? engine.options().threads : threads();
  call_.stream = options.stream;
  if (const History* given = options.state.history()) given->check_owner(engine);
  params_.read(engine.graph(), options.params, inputs);
  if (has_last_specs(inputs, outputs) && params_.signature() == signature_.params) {
    memory_.clear();
    return start_attaching(call_.has_even_sizes);
  }
  is_measured_ = false;
  read_signature(engine.graph(), inputs, outputs, signature_);
  signature_.params = params_.signature();
  // Only in groups does each frame go through all its passes before the next.
  signature_.in_groups = engine.graph().reduces_frames() && engine.graph().has_state();
  plan_and_measure(inputs);
  if (engine.graph().reduces_frames() && !signature_.in_groups && plan::needs_groups(call_)) {
    signature_.in_groups = true;
    plan_and_measure(inputs);
  }
}

void Binding::forget() {
  is_measured_ = false;
  plan_.reset();
  own_history_.reset();
  if (planes_) planes_->binding.forget();
}

bool Binding::has_last_specs(std::span<const Input> inputs, std::span<const Output> outputs) const {
  if (!is_measured_ || inputs.size() != signature_.inputs.size() || options_->boxes.given() || call_.frames == 0 ||
      !call_.boxes.empty() || signature_.overwrites != plan::Overwrites::nothing ||
      has_even_sizes(inputs) != call_.has_even_sizes) {
    return false;
  }
  const Spec* known = input_specs_.data();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    if (input.is_batch() != signature_.inputs[i].is_batch) return false;
    if (static_cast<std::int64_t>(input.size()) != call_.lengths[i]) return false;
    for (std::size_t frame = 0; frame < input.size() && (frame == 0 || !call_.has_even_sizes); ++frame) {
      if (input[frame].spec() != *known++) return false;
    }
  }
  auto planar = signature_.planar_outputs.begin();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!is_planar(outputs[i])) continue;
    if (planar == signature_.planar_outputs.end() || *planar != static_cast<int>(i)) return false;
    ++planar;
  }
  return planar == signature_.planar_outputs.end();
}

void Binding::plan_and_measure(std::span<const Input> inputs) {
  is_measured_ = false;
  plan_ = engine_->plan_for(signature_);
  const plan::Program& program = plan_->program();
  call_.program = &program;
  call_.lengths.clear();
  for (const Input& input : inputs) call_.lengths.push_back(static_cast<std::int64_t>(input.size()));
  call_.frames = program.leading_batch ? call_.lengths[static_cast<std::size_t>(*program.leading_batch)] : 1;
  call_.has_even_sizes = has_even_sizes(inputs);
  call_.sizes.assign(static_cast<std::size_t>(entries_for(call_, call_.has_even_sizes) * program.count()), {});
  call_.surfaces.clear();
  call_.places.clear();
  memory_.clear();

  for (ValueId id = 0; id < program.count(); ++id) {
    const auto& source = program[id].source;
    for (std::int64_t frame = 0; source && frame < call_.sized_frames(id); ++frame) {
      const Shape shape =
          source->role != Role::argument
              ? Shape{1, 1}
              : shape_of(inputs[static_cast<std::size_t>(source->index)][static_cast<std::size_t>(frame)].spec());
      call_.sizes[call_.size_slot(id, frame)] = {ceil_div(shape.height, program[id].element.down),
                                                 ceil_div(shape.width, program[id].element.across)};
    }
  }
  plan::measure_stages(call_);
  if (const std::int64_t side = plan::longest_side_for(call_); side > signature_.longest_side) {
    signature_.longest_side = side;
    return plan_and_measure(inputs);
  }
  list_boxes(options_->boxes, engine_->graph().box_columns(), memory_, call_);
  check_boxes(options_->boxes, call_);
  start_attaching(call_.has_even_sizes);
  keep_specs(inputs);
  if (program.tiles > 0 && call_.frames > 0) tiles_.place(call_, std::nullopt, true);
  call_.is_brief = plan::is_brief(plan::demand_of(call_), {});
  is_measured_ = true;
}

void Binding::start_attaching(bool evenly_spaced) {
  // A state has other memory for each frame.
  call_.is_evenly_spaced = evenly_spaced && call_.program->states == 0;
  call_.surfaces.resize(static_cast<std::size_t>(entries_for(call_, call_.is_evenly_spaced) * call_.program->count()));
  memory_.forget_views();
  params_.attach(call_, memory_);
  params_.check(call_);
}

void Binding::check_values() const {
  check_boxes(options_->boxes, call_);
  params_.check(call_);
}

void Binding::keep_specs(std::span<const Input> inputs) {
  input_specs_.clear();
  for (const Input& input : inputs) {
    for (std::size_t frame = 0; frame < input.size() && (frame == 0 || !call_.has_even_sizes); ++frame)
      input_specs_.push_back(input[frame].spec());
  }
  output_specs_.clear();
  for (std::int64_t frame = 0; frame < entries_for(call_, call_.has_even_sizes); ++frame) {
    for (const plan::Outcome& outcome : call_.program->outcomes)
      output_specs_.push_back(frame < call_.frames_of(outcome.value) ? spec_of(outcome, frame) : Spec{});
  }
}

Spec Binding::spec_of(const plan::Outcome& outcome, std::int64_t frame) const {
  const plan::Value& value = (*call_.program)[outcome.value];
  const graph::Element& element = value.element;
  const Spec one = graph::spec_of(element, call_.size(outcome.value, frame), outcome.layout);
  if (value.scope != Scope::patch) return one;
  const Dims& dims = one.dims();
  if (outcome.layout == Layout::planar) return Spec::array({call_.patches, dims[2], dims[0], dims[1]}, element.type);
  std::array<std::int64_t, 4> lengths{call_.patches};
  std::ranges::copy(dims, lengths.begin() + 1);
  return Spec::array(Dims(std::span(lengths).first(static_cast<std::size_t>(dims.rank()) + 1)), element.type,
                     element.format);
}

std::vector<OutputSpec> Binding::output_specs(bool distinct) const {
  std::vector<OutputSpec> outputs;
  outputs.reserve(call_.program->outcomes.size());
  for (int index = 0; const plan::Outcome& outcome : call_.program->outcomes) {
    OutputSpec& output = outputs.emplace_back(OutputSpec{(*call_.program)[outcome.value].scope, {}});
    for (std::int64_t frame = 0;
         frame < (distinct ? call_.sized_frames(outcome.value) : call_.frames_of(outcome.value)); ++frame) {
      output.specs.push_back(output_spec(index, frame));
    }
    ++index;
  }
  return outputs;
}

bool Binding::is_brief() const { return plan_->stays_on_cpu(call_); }

void Binding::attach(std::span<const Input> inputs, std::span<const Output> outputs) {
  attach_all(inputs, outputs);
  attach_planes(inputs, outputs);
}

void Binding::attach_planes(std::span<const Input> inputs, std::span<const Output> outputs) {
  if (inputs.empty() || call_.frames == 0 || !PlaneCall::suits(*call_.program, signature_)) return;
  if (!planes_) planes_ = std::make_unique<PlaneCall>();
  runs_planes_ = planes_->attach(*engine_, plan_, inputs, outputs, *options_);
}

Binding& Binding::working() { return runs_planes_ ? planes_->binding : *this; }

void Binding::attach_all(std::span<const Input> inputs, std::span<const Output> outputs) {
  if (call_.is_evenly_spaced && are_spaced(outputs)) {
    attach_inputs(inputs, true);
    attach_outputs(outputs);
    call_.overwrites_input = false;
    if (resident_on() && memory_.are_apart()) return;
  }
  if (call_.is_evenly_spaced) start_attaching(false);
  attach_inputs(inputs, true);
  attach_outputs(outputs);
  const plan::Overwrites overwrites = memory_.check_overlaps(call_);
  if (overwrites == plan::Overwrites::nothing) return;

  if (overwrites == plan::Overwrites::anything && call_.program->states > 0 && call_.longest_batch() > 1)
    fail("previous takes the frames one after another, so an output may overlap only the inputs of its own frame");
  signature_.overwrites = overwrites;
  plan_and_measure(inputs);
  start_attaching(false);
  attach_inputs(inputs, true);
  attach_outputs(outputs);
}

void Binding::attach_inputs(std::span<const Input> inputs, bool will_run) {
  for (ValueId id = 0; id < call_.program->count(); ++id) {
    const auto& source = (*call_.program)[id].source;
    if (!source || source->role != Role::argument) continue;
    const auto index = static_cast<std::size_t>(source->index);
    for (std::size_t frame = 0; std::cmp_less(frame, call_.placed_frames(id)); ++frame) {
      const ConstView view = inputs[index][frame];
      if (will_run && view.data(source->plane) == nullptr)
        fail("{} has a null pointer", name_of(index, inputs[index], frame));
      memory_.attach(call_, id, static_cast<std::int64_t>(frame), view, source->plane,
                     inputs[index].step().value_or(0));
    }
  }
}

Memory Binding::first_input_memory() const {
  const auto& values = call_.program->values;
  const auto first = std::ranges::min_element(values, {}, [](const plan::Value& value) {
    return value.comes_from(Role::argument) ? value.source->index : graph::max_inputs;
  });
  return call_.surface(static_cast<ValueId>(first - values.begin())).memory;
}

void Binding::assume_outputs(Memory memory) {
  for (ValueId id = 0; id < call_.program->count(); ++id) {
    if (!(*call_.program)[id].goes_to(Role::argument)) continue;
    for (std::int64_t frame = 0; frame < call_.placed_frames(id); ++frame)
      call_.surfaces[call_.slot(id, frame)].memory = memory;
  }
}

void Binding::attach_outputs(std::span<const Output> outputs) {
  if (outputs.size() != call_.program->outcomes.size()) {
    fail("the pipeline has {} output(s), but {} were given", call_.program->outcomes.size(), outputs.size());
  }
  const plan::Program& program = *call_.program;
  for (ValueId id = 0; id < program.count(); ++id) {
    const auto& sink = program[id].sink;
    if (!sink || sink->role != Role::argument) continue;
    const Output& output = outputs[static_cast<std::size_t>(sink->index)];
    const std::int64_t count = call_.frames_of(id);
    if (static_cast<std::int64_t>(output.size()) != count) {
      fail("output {} needs {} view(s), but {} were given", sink->index, count, output.size());
    }
    const plan::Outcome& outcome = program.outcomes[static_cast<std::size_t>(sink->index)];
    const bool planar = outcome.in_planes && program[id].scope != Scope::patch;
    for (std::int64_t frame = 0; frame < call_.placed_frames(id); ++frame) {
      const View view = output[static_cast<std::size_t>(frame)];
      const auto name = [&] {
        return fmt::format("{}output {}", count > 1 ? fmt::format("frame {} of ", frame) : "", sink->index);
      };
      const Spec& needed = output_spec(sink->index, frame);
      if (!fits(view.spec(), needed)) fail("{} must be {}, not {}", name(), to_string(needed), to_string(view.spec()));
      if ((view.spec().layout() == Layout::planar) != planar) fail("{} must have the layout of frame 0", name());
      if (view.data(planar ? sink->plane : 0) == nullptr && needed.bytes() > 0) fail("{} has a null pointer", name());
      memory_.attach(call_, id, frame, view, sink->plane, output.step().value_or(0));
    }
  }
}

void Binding::refuse_capture(const char* why) const {
  if (const std::optional<int> device = resident_on()) gpu::refuse_capture(*device, call_.stream, why);
}

History& Binding::history() {
  if (History* given = options_->state.history()) return *given;
  if (!own_history_) own_history_ = std::make_unique<History>();
  History& own = *own_history_;
  own.reset();
  return own;
}

void Binding::run(const std::function<bool()>& accepts) {
  if (runs_planes_) return working().run(accepts);
  const os::DefaultFloatMode float_mode;
  if (call_.program->states == 0) {
    plan_->run(call_, resident_on());
    if (accepts) accepts();
    return;
  }
  refuse_capture("its state moves on with each frame");
  History& remembered = history();
  const History::Turn turn(remembered);
  remembered.attach(call_, plan_->required_device(resident_on()));
  plan_->run(call_, resident_on());
  if (!accepts || accepts()) remembered.commit(call_);
}

void Binding::settle() {
  if (runs_planes_) return working().settle();
  const os::DefaultFloatMode float_mode;
  refuse_capture("prepare runs on memory that it does not keep");
  History scratch;
  if (call_.program->states > 0) scratch.attach(call_, plan_->required_device(resident_on()));
  plan_->settle(call_, resident_on());
}

std::vector<Result> allocate_results(const Engine& engine, Binding& binding, std::span<const Input> inputs,
                                     std::span<const Output> given, bool pinned_if_input_is) {
  binding.attach_inputs(inputs, true);
  Memory memory = binding.first_input_memory();
  if (memory == Memory::pinned && !pinned_if_input_is) memory = Memory::pageable;
  const std::optional<int> resident_on = binding.resident_on();
  const Device device = resident_on ? cuda(*resident_on) : engine.options().device;

  std::vector<Result> results;
  for (const OutputSpec& output : binding.output_specs()) {
    const Output* own = results.size() < given.size() ? &given[results.size()] : nullptr;
    Result& result = results.emplace_back(Result{output.scope, {}});
    if (own != nullptr && (own->is_batch() || (*own)[0].spec() != Spec{})) {
      for (std::size_t frame = 0; frame < own->size(); ++frame) result.images.emplace_back((*own)[frame], nullptr);
    } else {
      for (const Spec& spec : output.specs) result.images.push_back(empty(spec, memory, device));
    }
  }
  return results;
}

}  // namespace pixlane::runtime

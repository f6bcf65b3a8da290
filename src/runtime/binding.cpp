#include "runtime/binding.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "cuda/backend.hpp"

namespace pixlane::runtime {
namespace {

using graph::StageKind;
using plan::ValueId;

std::string name_of(std::size_t input, const Input& argument, std::size_t frame) {
  return argument.is_batch() ? fmt::format("frame {} of in{}", frame, input) : fmt::format("in{}", input);
}

/// Rows x channels, as `histogram` gives them.
bool is_rows(const Spec& spec) { return spec.kind() == Kind::array && spec.dims().rank() == 2; }

Shape shape_of(const Spec& spec) { return is_rows(spec) ? Shape{spec.dims()[0], 1, spec.dims()[1]} : spec.shape(); }

plan::Signature::Input signature_of(const Spec& spec, bool is_batch) {
  const graph::Axes axes = is_rows(spec) ? graph::Axes::rows : graph::Axes::all;
  return {{spec.kind(), spec.type(), spec.format(), static_cast<int>(shape_of(spec).channels), axes},
          spec.layout(),
          is_batch};
}

plan::Signature::Input check_input(std::size_t index, const Input& input) {
  // An empty batch has no type, and every operator takes this one.
  plan::Signature::Input first{{}, Layout::interleaved, true};
  for (std::size_t frame = 0; frame < input.size(); ++frame) {
    const Spec spec = input[frame].spec();
    if (spec.bytes() == 0) fail("{} is empty: {}", name_of(index, input, frame), to_string(spec));
    if ((spec.dims().rank() != 3 && !is_rows(spec)) || shape_of(spec).channels > 65536) {
      fail<TypeError>("{} must be an image, or an array of rows x columns x channels, not {}; pass patches as a batch",
                      name_of(index, input, frame), to_string(spec));
    }
    if (spec.type() == f64)
      fail<TypeError>("{} is f64, which no operator takes: make it f32", name_of(index, input, frame));
    if (frame == 0) first = signature_of(spec, input.is_batch());
    if (signature_of(spec, input.is_batch()) != first) {
      fail<TypeError>(
          "the frames of a batch must have one type and format, but frame 0 of in{} is {} and frame {} is {}", index,
          to_string(input[0].spec()), frame, to_string(spec));
    }
  }
  return first;
}

std::string to_string(Size size) { return fmt::format("{}x{}", size.width, size.height); }

bool is_planar(const Output& output) { return output.size() > 0 && output[0].spec().layout() == Layout::planar; }

/// A format is a label that the caller need not repeat, but red and blue must not change places unnoticed.
bool fits(const Spec& given, const Spec& needed) {
  const bool formats_agree = given.format() == needed.format() || given.format() == Format::unspecified ||
                             needed.format() == Format::unspecified;
  return given.dims() == needed.dims() && given.type() == needed.type() && formats_agree && !is_encoded(given.format());
}

}  // namespace

void Binding::begin(const graph::Graph& graph, std::span<const Input> inputs, std::span<const Output> outputs) {
  is_measured_ = false;
  if (std::ssize(inputs) != graph.input_count()) {
    fail("the pipeline takes {} input(s), but {} were given", graph.input_count(), inputs.size());
  }
  output_count_ = static_cast<int>(graph.outputs().size());
  signature_.inputs.clear();
  std::optional<std::size_t> first_batch;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    signature_.inputs.push_back(check_input(i, inputs[i]));
    if (!inputs[i].is_batch()) continue;
    first_batch = first_batch.value_or(i);
    if (inputs[i].size() != inputs[*first_batch].size()) {
      fail("batches must be equally long, but in{} has {} frames and in{} has {}", *first_batch,
           inputs[*first_batch].size(), i, inputs[i].size());
    }
  }
  call_.frames = first_batch ? static_cast<std::int64_t>(inputs[*first_batch].size()) : 1;
  signature_.frames = first_batch && graph.has(StageKind::frame_reduction) ? call_.frames : 0;
  signature_.defer_outputs = false;
  signature_.planar_outputs.clear();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_planar(outputs[i])) signature_.planar_outputs.push_back(static_cast<int>(i));
  }
}

void Binding::measure(const plan::Program& program, std::span<const Input> inputs, const RunOptions& options) {
  call_.program = &program;
  is_measured_ = false;
  const auto slots = static_cast<std::size_t>(std::max<std::int64_t>(call_.frames, 1) * program.count());
  call_.sizes.assign(slots, {});
  call_.surfaces.assign(slots, {});
  forget_memory(options.stream);

  for (ValueId id = 0; id < program.count(); ++id) {
    const auto& source = program[id].source;
    if (!source) {
      measure_stage(id);
      continue;
    }
    const Input& input = inputs[static_cast<std::size_t>(source->index)];
    for (std::size_t frame = 0; frame < input.size(); ++frame) {
      const Shape shape = shape_of(input[frame].spec());
      call_.sizes[call_.slot(id, static_cast<std::int64_t>(frame))] = {shape.height / program[id].element.down,
                                                                       shape.width / program[id].element.across};
    }
  }
  measure_boxes(options.boxes);
  keep_specs(inputs);
  is_measured_ = true;
}

void Binding::keep_specs(std::span<const Input> inputs) {
  input_specs_.clear();
  for (const Input& input : inputs) {
    for (std::size_t frame = 0; frame < input.size(); ++frame) input_specs_.push_back(input[frame].spec());
  }
  output_specs_.clear();
  for (std::int64_t frame = 0; frame < std::max<std::int64_t>(call_.frames, 1); ++frame) {
    for (const plan::Outcome& outcome : call_.program->outcomes) {
      const std::int64_t count = (*call_.program)[outcome.value].scope == Scope::frame ? call_.frames : 1;
      output_specs_.push_back(frame < count ? spec_of(outcome, frame) : Spec{});
    }
  }
}

bool Binding::repeat(std::span<const Input> inputs, std::span<const Output> outputs, const RunOptions& options) {
  if (!is_measured_ || inputs.size() != signature_.inputs.size() || options.boxes.given() || call_.frames == 0 ||
      !call_.boxes.empty() || signature_.defer_outputs) {
    return false;
  }
  const Spec* known = input_specs_.data();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    if (input.is_batch() != signature_.inputs[i].is_batch) return false;
    if (input.is_batch() && static_cast<std::int64_t>(input.size()) != call_.frames) return false;
    for (std::size_t frame = 0; frame < input.size(); ++frame) {
      if (input[frame].spec() != *known++) return false;
    }
  }
  auto planar = signature_.planar_outputs.begin();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!is_planar(outputs[i])) continue;
    if (planar == signature_.planar_outputs.end() || *planar != static_cast<int>(i)) return false;
    ++planar;
  }
  if (planar != signature_.planar_outputs.end()) return false;
  forget_memory(options.stream);
  return true;
}

void Binding::forget_memory(Stream stream) {
  call_.stream = stream;
  call_.overwrites_input = false;
  spans_.clear();
  resident_on_.reset();
  driver_present_.reset();
}

void Binding::measure_stage(ValueId id) {
  const plan::Value& value = (*call_.program)[id];
  const bool reduces = value.stage->kind == StageKind::frame_reduction;
  if (call_.frames == 0 && value.scope == Scope::call) {
    fail("{}: the batch is empty{}", value.label,
         reduces ? "" : ", so nothing can be computed once for all its frames");
  }
  const auto per_frame = [&](ValueId input) { return (*call_.program)[input].scope == Scope::frame; };
  const std::int64_t frames = std::ranges::any_of(value.inputs, per_frame) ? call_.frames : 1;
  const graph::Stage& stage = *value.stage;
  const ValueId first = value.inputs[stage.reads_whole(0) && value.inputs.size() > 1 ? 1 : 0];
  call_.sizes[call_.slot(id, 0)] = stage.output_size(call_.image_size(first));
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    const auto in_frame = [&] { return frames > 1 ? fmt::format(" in frame {}", frame) : ""; };
    const Size size = call_.image_size(first, frame);
    if (reduces && size != call_.size(first)) {
      fail("{}: the frames must have one size, but frame 0 is {} and frame {} is {}", value.label,
           to_string(call_.size(first)), frame, to_string(size));
    }
    for (std::size_t i = 0; const ValueId other : value.inputs) {
      if (stage.reads_whole(i++) || call_.image_size(other, frame) == size) continue;
      const bool is_level = std::min(size.pixels(), call_.image_size(other, frame).pixels()) == 1;
      fail("{}: the inputs must have one size, but one is {} and the other {}{}{}", value.label, to_string(size),
           to_string(call_.image_size(other, frame)), in_frame(),
           is_level ? "; give a level as a number, or compute it in the same pipeline" : "");
    }
    if (const std::string why = stage.refuse_size(call_.image_size(value.inputs[0], frame)); !why.empty()) {
      fail("{}: {}{}", value.label, why, in_frame());
    }
    call_.sizes[call_.slot(id, frame)] = stage.output_size(size);
  }
}

void Binding::measure_boxes(const Boxes& boxes) {
  call_.boxes.clear();
  call_.patches = 0;
  const auto gathers = [](const plan::Value& value) {
    return value.stage && value.stage->kind == StageKind::patch_gather;
  };
  const auto& values = call_.program->values;
  const auto first = std::ranges::find_if(values, gathers);
  if (first == values.end()) {
    if (boxes.given()) fail("boxes were given, but no stage of the pipeline takes them");
    return;
  }
  if (!boxes.given()) fail("{} needs boxes with each call", first->label);
  if (boxes.per_frame() && static_cast<std::int64_t>(boxes.size()) != call_.frames) {
    fail("{}: there are {} frame(s), but boxes for {}", first->label, call_.frames, boxes.size());
  }

  for (std::int64_t frame = 0; frame < call_.frames; ++frame) {
    const ConstView table = boxes[static_cast<std::size_t>(frame)];
    const std::int64_t count = table.spec().rows();
    if (count > 0 && (table.type() != f32 || table.spec().row_bytes() != sizeof(Box) || table.spec().planes() != 1)) {
      fail<TypeError>("{}: boxes must be N x 4 f32, not {}", first->label, to_string(table.spec()));
    }
    plan::BoxList list{table.data(), table.stride(), count, call_.patches};
    if (count > 0) list.memory = find_memory(table.memory(), Extent::of(list.data, list.stride, count, sizeof(Box)));
    call_.boxes.push_back(list);
    call_.patches += count;
  }

  for (auto value = first; value != values.end(); value = std::find_if(value + 1, values.end(), gathers)) {
    for (std::size_t frame = 0;
         frame < (boxes.per_frame() ? call_.boxes.size() : std::min<std::size_t>(call_.boxes.size(), 1)); ++frame) {
      const plan::BoxList& list = call_.boxes[frame];
      if (list.memory == Memory::device) {
        if (const char* why = value->stage->refuse_box(nullptr))
          fail("{}: the boxes {}; use invalid=zero", value->label, why);
        continue;
      }
      for (std::int64_t i = 0; i < list.count; ++i) {
        const Box box = list[i];
        if (const char* why = value->stage->refuse_box(&box)) {
          fail("{}: box {}{} ({}, {}, {}, {}) {}; invalid=zero gives a patch of zeros for it", value->label, i,
               boxes.per_frame() ? fmt::format(" of frame {}", frame) : "", box[0], box[1], box[2], box[3], why);
        }
      }
    }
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

std::vector<OutputSpec> Binding::output_specs() const {
  std::vector<OutputSpec> outputs;
  outputs.reserve(call_.program->outcomes.size());
  for (int index = 0; const plan::Outcome& outcome : call_.program->outcomes) {
    OutputSpec& output = outputs.emplace_back(OutputSpec{(*call_.program)[outcome.value].scope, {}});
    for (std::int64_t frame = 0; frame < (output.scope == Scope::frame ? call_.frames : 1); ++frame) {
      output.specs.push_back(output_spec(index, frame));
    }
    ++index;
  }
  return outputs;
}

Memory Binding::find_memory(Memory declared, const Extent& extent) {
  if (declared == Memory::pageable || declared == Memory::pinned) return declared;
  if (!driver_present_) driver_present_ = gpu::driver_present();
  if (!*driver_present_ && declared == Memory::unknown) return Memory::pageable;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address came from the caller's pointer
  const gpu::Location location = gpu::locate(reinterpret_cast<const void*>(extent.first), extent.end() - extent.first);
  if (location.memory != Memory::device) {
    if (declared == Memory::device) fail("a view is marked as device memory, but its pointer is on no GPU");
    return location.memory;
  }
  if (resident_on_.value_or(location.device) != location.device) {
    fail("a call's device memory must be on one GPU, not on both cuda:{} and cuda:{}", *resident_on_, location.device);
  }
  resident_on_ = location.device;
  return Memory::device;
}

void Binding::attach(ValueId id, std::int64_t frame, const ConstView& view, int plane, int output) {
  plan::Surface& surface = call_.surfaces[call_.slot(id, frame)];
  // The planes of patches lie within the rows of one array.
  const bool has_patches = (*call_.program)[id].scope == Scope::patch;
  const int own = has_patches ? 0 : plane;
  surface = {const_cast<std::byte*>(view.data(own)), view.stride(own), 0, Memory::pageable};
  if (view.spec().bytes() == 0) return;
  std::int64_t row_bytes = view.spec().row_bytes(own);
  if (has_patches) {
    surface.patch_stride = surface.stride;
    surface.stride = call_.size(id).width * (*call_.program)[id].element.pixel_bytes();
    row_bytes = call_.size(id).height * surface.stride;
    surface.data += plane * row_bytes;
  }
  if (surface.data == nullptr) {
    if (view.memory() != Memory::unknown) surface.memory = view.memory();
    if (surface.memory == Memory::device) resident_on_ = resident_on_.value_or(0);
    return;
  }
  const Extent extent = Extent::of(surface.data, view.stride(own), view.spec().rows(own), row_bytes);
  surface.memory = find_memory(view.memory(), extent);
  spans_.push_back({extent, output});
}

void Binding::attach_inputs(std::span<const Input> inputs, bool will_run) {
  for (ValueId id = 0; id < call_.program->count(); ++id) {
    const auto& source = (*call_.program)[id].source;
    if (!source) continue;
    const auto index = static_cast<std::size_t>(source->index);
    for (std::size_t frame = 0; frame < inputs[index].size(); ++frame) {
      const ConstView view = inputs[index][frame];
      if (will_run && view.data(source->plane) == nullptr)
        fail("{} has a null pointer", name_of(index, inputs[index], frame));
      attach(id, static_cast<std::int64_t>(frame), view, source->plane, -1);
    }
  }
}

Memory Binding::first_input_memory() const {
  const auto& values = call_.program->values;
  const auto first = std::ranges::min_element(
      values, {}, [](const plan::Value& value) { return value.source ? value.source->index : graph::max_inputs; });
  return call_.surface(static_cast<ValueId>(first - values.begin())).memory;
}

void Binding::assume_outputs(Memory memory) {
  for (ValueId id = 0; id < call_.program->count(); ++id) {
    if (!(*call_.program)[id].sink) continue;
    for (std::int64_t frame = 0; frame < call_.frames; ++frame) call_.surfaces[call_.slot(id, frame)].memory = memory;
  }
}

bool Binding::runs_in_place(const Span& a, const Span& b) const {
  const plan::Program& program = *call_.program;
  const auto pointwise = [&](const plan::Value& value) {
    return value.scope == Scope::call && !is_encoded(value.element.format) &&
           (!value.stage || value.stage->kind == StageKind::pointwise);
  };
  const auto downwards = [](const plan::Surface& surface) { return surface.stride >= 0; };
  return a.extent == b.extent && output_count_ == 1 && signature_.planar_outputs.empty() &&
         std::ranges::all_of(program.values, pointwise) && std::ranges::all_of(call_.surfaces, downwards);
}

bool Binding::attach_outputs(std::span<const Output> outputs) {
  if (std::ssize(outputs) != output_count_) {
    fail("the pipeline has {} output(s), but {} were given", output_count_, outputs.size());
  }
  const plan::Program& program = *call_.program;
  for (ValueId id = 0; id < program.count(); ++id) {
    const auto& sink = program[id].sink;
    if (!sink) continue;
    const Output& output = outputs[static_cast<std::size_t>(sink->index)];
    const std::int64_t count = program[id].scope == Scope::frame ? call_.frames : 1;
    if (static_cast<std::int64_t>(output.size()) != count) {
      fail("output {} needs {} view(s), but {} were given", sink->index, count, output.size());
    }
    const plan::Outcome& outcome = program.outcomes[static_cast<std::size_t>(sink->index)];
    const bool planar = outcome.in_planes && program[id].scope != Scope::patch;
    for (std::int64_t frame = 0; frame < count; ++frame) {
      const View view = output[static_cast<std::size_t>(frame)];
      const auto name = [&] {
        return fmt::format("{}output {}", count > 1 ? fmt::format("frame {} of ", frame) : "", sink->index);
      };
      const Spec& needed = output_spec(sink->index, frame);
      if (!fits(view.spec(), needed)) fail("{} must be {}, not {}", name(), to_string(needed), to_string(view.spec()));
      if ((view.spec().layout() == Layout::planar) != planar) fail("{} must have the layout of frame 0", name());
      if (view.data(planar ? sink->plane : 0) == nullptr && needed.bytes() > 0) fail("{} has a null pointer", name());
      attach(id, frame, view, sink->plane, sink->index);
    }
  }

  // In order of address, only neighbours can overlap.
  std::ranges::sort(spans_, {}, [](const Span& span) { return span.extent.first; });
  bool direct = true;
  for (auto a = spans_.begin(); a != spans_.end(); ++a) {
    if (a->output >= 0 && a->extent.overlaps_itself()) {
      fail("the rows of output {} overlap: its stride is {} bytes, and a row has {}", a->output, a->extent.stride,
           a->extent.row_bytes);
    }
    for (auto b = a + 1; b != spans_.end() && b->extent.first < a->extent.end(); ++b) {
      if ((a->output < 0 && b->output < 0) || !overlap(a->extent, b->extent)) continue;
      if (a->output >= 0 && b->output >= 0)
        fail("outputs must not overlap, but output {} overlaps output {}", a->output, b->output);
      call_.overwrites_input = true;
      direct = direct && runs_in_place(*a, *b);
    }
  }
  return direct;
}

}  // namespace pixlane::runtime

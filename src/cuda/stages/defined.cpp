// The launches of a stage from `define`: with a halo, one that pads each input into work memory, and then the user's.
#include "ops/defined.hpp"

#include <fmt/format.h>

#include <array>

#include "cuda/expression_text.hpp"
#include "cuda/task_builder.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// Where the padded rows of a defined stage's inputs lie in its work memory: one input after another, each with all
/// its instances.
class PaddedInputs {
 public:
  PaddedInputs(const TaskBuilder& build, ValueId id) : id_(id), halo_(build[id].stage->halo.left) {
    for (const ValueId input : build[id].inputs) pixel_bytes_.push_back(build[input].element.pixel_bytes());
  }

  Rows rows(const Unit& unit) const { return {unit.rows_of(id_).begin - halo_, unit.rows_of(id_).end + halo_}; }
  /// The bytes of a row before the image's first column, and up to the end of the halo after its last.
  std::int64_t lead(std::size_t input) const { return round_up(halo_ * pixel_bytes_[input], pack_bytes); }
  std::int64_t row_bytes(const Unit& unit, std::size_t input) const {
    return lead(input) + (unit.size(id_).width + halo_) * pixel_bytes_[input];
  }
  std::int64_t stride(const Unit& unit, std::size_t input) const {
    return round_up(row_bytes(unit, input), pack_bytes);
  }

  std::int64_t bytes(const Unit& unit) const { return bytes_before(unit, pixel_bytes_.size()); }
  /// Of the first padded row.
  kernels::Address address(const Unit& unit, std::size_t input) const {
    return {unit.work_of(id_).data + bytes_before(unit, input), stride(unit, input),
            rows(unit).count() * stride(unit, input)};
  }
  /// The same from the left of its halo on.
  kernels::Address corner(const Unit& unit, std::size_t input) const {
    kernels::Address first = address(unit, input);
    first.data += lead(input) - halo_ * pixel_bytes_[input];
    return first;
  }

 private:
  static constexpr std::int64_t pack_bytes = 16;

  std::int64_t bytes_before(const Unit& unit, std::size_t input) const {
    std::int64_t strides = 0;
    for (std::size_t i = 0; i < input; ++i) strides += stride(unit, i);
    return strides * rows(unit).count() * unit.instances;
  }

  ValueId id_;
  std::int64_t halo_;
  std::vector<std::int64_t> pixel_bytes_;
};

void add_padded_copy(TaskBuilder& build, ValueId id, const PaddedInputs& padded, std::size_t index) {
  // A thread has one pack in each row of a tile. More rows spread the cost of starting a block.
  constexpr int threads = 128;
  constexpr int rows = 8;
  const ValueId input = build[id].inputs[index];
  const int sample_bytes = size_of(build[input].element.type);
  const Tiler tiler = [=](const Unit& unit) {
    const int width = threads * 16 / sample_bytes;
    const bool fits = rows * padded.stride(unit, index) / sample_bytes <= std::numeric_limits<int>::max();
    return tiling_over(padded.rows(unit), padded.row_bytes(unit, index) / sample_bytes, width, fits ? rows : 1, width);
  };
  const Recipe in = build.padded(build.source(input), input, build[id].stage->halo);
  const Recipe to = per_launch([=](const Unit& unit) { return padded.address(unit, index); });
  const Recipe kernel = compose(fmt::format("PaddedCopy<{}, {}>", threads, in.type),
                                {per_launch(tiler), to, fixed(padded.lead(index) / sample_bytes), in});
  build.task().launches.push_back(build.launch("padded_copy", threads, kernel, tiler));
}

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
  const plan::Value& value = build[id];
  for (std::size_t i = 0; i < value.inputs.size(); ++i) {
    const graph::Element& input = build[value.inputs[i]].element;
    if (value.stage->halo.empty()) {
      build.in_memory(value.inputs[i], sample_name(input.type));
    } else {
      add_padded_copy(build, id, padded, i);
      build.task().work_sample_bytes += static_cast<int>(ceil_div(input.pixel_bytes(), value.element.channels));
      build.task().work_bytes = [padded](const Unit& unit) { return padded.bytes(unit); };
    }
  }
  build.task().launches.push_back(
      build.foreign_launch([=](const Unit& unit, Stream stream) { call_defined(id, padded, unit, stream); }));
}

}  // namespace

void add_defined(FamilyTable& table) { table.add<ops::Defined>({.task = defined}); }

}  // namespace pixlane::gpu

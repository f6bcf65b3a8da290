#include "runtime/signature.hpp"

#include <optional>

#include "core/fail.hpp"

namespace pixlane::runtime {
namespace {

/// Rows x channels, as `histogram` gives them.
bool is_rows(const Spec& spec) { return spec.kind() == Kind::array && spec.dims().rank() == 2; }

plan::Signature::Input signature_of(const Spec& spec, bool is_batch) {
  const graph::Axes axes = is_rows(spec) ? graph::Axes::rows : graph::Axes::all;
  return {{spec.kind(), spec.type(), spec.format(), static_cast<int>(shape_of(spec).channels), axes},
          spec.layout(),
          is_batch};
}

plan::Signature::Input check_input(std::size_t index, const Input& input) {
  // An empty batch has no type, and every operator takes this one.
  plan::Signature::Input first{{}, Layout::interleaved, true};
  for (std::size_t frame = 0; frame < distinct_frames(input); ++frame) {
    const Spec spec = input[frame].spec();
    if (spec.bytes() == 0) fail("{} is empty: {}", name_of(index, input, frame), to_string(spec));
    if ((spec.dims().rank() != 3 && !is_rows(spec)) || shape_of(spec).channels > 65536) {
      fail<TypeError>("{} must be an image, or an array of rows x columns x channels, not {}; pass patches as a batch",
                      name_of(index, input, frame), to_string(spec));
    }
    if (frame == 0) first = signature_of(spec, input.is_batch());
    if (signature_of(spec, input.is_batch()) != first) {
      fail<TypeError>(
          "the frames of a batch must have one type and format, but frame 0 of in{} is {} and frame {} is {}", index,
          to_string(input[0].spec()), frame, to_string(spec));
    }
  }
  return first;
}

}  // namespace

Shape shape_of(const Spec& spec) { return is_rows(spec) ? Shape{spec.dims()[0], 1, spec.dims()[1]} : spec.shape(); }

std::string name_of(std::size_t input, const Input& argument, std::size_t frame) {
  return argument.is_batch() ? fmt::format("frame {} of in{}", frame, input) : fmt::format("in{}", input);
}

void read_signature(const graph::Graph& graph, std::span<const Input> inputs, std::span<const Output> outputs,
                    plan::Signature& signature) {
  if (std::ssize(inputs) != graph.input_count()) {
    fail("the pipeline takes {} input(s), but {} were given", graph.input_count(), inputs.size());
  }
  signature.inputs.clear();
  std::optional<std::size_t> first_batch;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    plan::Signature::Input& input = signature.inputs.emplace_back(check_input(i, inputs[i]));
    if (!inputs[i].is_batch()) continue;
    first_batch = first_batch.value_or(i);
    // With a reduction, the planner finds which batches meet.
    if (graph.reduces_frames()) {
      input.frames = static_cast<std::int64_t>(inputs[i].size());
    } else if (inputs[i].size() != inputs[*first_batch].size()) {
      fail("batches must be equally long, but in{} has {} frames and in{} has {}", *first_batch,
           inputs[*first_batch].size(), i, inputs[i].size());
    }
  }
  signature.overwrites = plan::Overwrites::nothing;
  signature.in_groups = false;
  signature.longest_side = plan::Signature::shortest_longest_side;
  signature.planar_outputs.clear();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_planar(outputs[i])) signature.planar_outputs.push_back(static_cast<int>(i));
  }
}

}  // namespace pixlane::runtime

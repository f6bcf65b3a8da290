#include "runtime/plane_call.hpp"

#include <algorithm>
#include <pixlane/error.hpp>

#include "ops/channels.hpp"

namespace pixlane::runtime {
namespace {

/// The same planes as a batch, which may borrow `views`.
template <class ViewType>
BasicArgument<ViewType> planes_of(const BasicArgument<ViewType>& argument, std::vector<ViewType>& views) {
  const auto plane_of = [](const ViewType& image, int plane) {
    return ViewType(image.data(plane), {image.height(), image.width()}, image.type(), image.stride(plane), Format::gray,
                    image.memory());
  };
  const ViewType first = argument[0];
  const int planes = first.spec().planes();
  const std::int64_t step = first.data(1) - first.data(0);
  bool are_spaced = argument.size() == 1 || argument.step() == planes * step;
  for (int plane = 1; plane < planes; ++plane)
    are_spaced &= first.data(plane) - first.data(0) == plane * step && first.stride(plane) == first.stride();
  if (are_spaced) return batch(plane_of(first, 0), argument.size() * static_cast<std::size_t>(planes), step);
  views.clear();
  for (std::size_t frame = 0; frame < argument.size(); ++frame) {
    for (int plane = 0; plane < planes; ++plane) views.push_back(plane_of(argument[frame], plane));
  }
  return batch(views);
}

template <class ViewType>
void split(std::span<const BasicArgument<ViewType>> arguments, std::vector<std::vector<ViewType>>& views,
           std::vector<BasicArgument<ViewType>>& planes) {
  views.resize(arguments.size());
  planes.clear();
  for (const BasicArgument<ViewType>& argument : arguments) planes.push_back(planes_of(argument, views[planes.size()]));
}

}  // namespace

bool PlaneCall::suits(const plan::Program& program, const plan::Signature& signature) {
  const plan::Signature::Input& first = signature.inputs.front();
  const int channels = first.element.channels;
  const auto is_like_first = [&](const plan::Signature::Input& input) {
    return input.layout == Layout::planar && input.element.channels == channels && input.is_batch == first.is_batch;
  };
  const auto keeps_planes = [&](const plan::Value& value) {
    if (!value.stage) return value.comes_from(plan::Role::argument);
    if (value.stage->as<ops::Interleave>() != nullptr) return program[value.inputs[0]].source.has_value();
    if (value.stage->as<ops::PickChannel>() != nullptr) return value.sink.has_value();
    return value.stage->is_channelwise && value.element.channels == channels;
  };
  const auto is_planar = [&](const plan::Outcome& outcome) {
    return outcome.in_planes && program[outcome.value].element.channels == channels;
  };
  return channels > 1 && signature.overwrites == plan::Overwrites::nothing &&
         std::ranges::all_of(signature.inputs, is_like_first) && std::ranges::all_of(program.outcomes, is_planar) &&
         std::ranges::all_of(program.values, keeps_planes);
}

bool PlaneCall::attach(const Engine& engine, const std::shared_ptr<Plan>& whole, std::span<const Input> inputs,
                       std::span<const Output> outputs, const RunOptions& options) {
  if (unsuited_.lock() == whole) return false;
  split(inputs, input_views_, inputs_);
  split(outputs, output_views_, outputs_);
  bool is_gray = false;
  try {
    binding.measure(engine, inputs_, outputs_, options);
    is_gray = std::ranges::all_of(binding.call().program->values,
                                  [](const plan::Value& each) { return each.element.channels == 1; });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the whole images will do
  }
  if (!is_gray) {
    unsuited_ = whole;
  } else if (outputs.empty()) {
    binding.attach_inputs(inputs_, false);
  } else {
    binding.attach(inputs_, outputs_);
  }
  return is_gray;
}

}  // namespace pixlane::runtime

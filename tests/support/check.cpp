#include "support/check.hpp"

#include <fmt/format.h>

#include <exception>
#include <optional>

#include "reference/reference.hpp"
#include "reference/samples.hpp"
#include "runtime/testing.hpp"
#include "support/buffer.hpp"

namespace pixlane::test {
namespace {

using Problem = std::optional<std::string>;

/// One argument of a call: its buffers, and what they must hold afterwards.
struct Placed {
  std::string name;
  bool is_batch = false;
  std::vector<ConstView> expected{};
  std::vector<Buffer> buffers{};
  std::vector<View> views{};

  template <class ArgumentType>
  ArgumentType argument() const {
    return is_batch ? ArgumentType(batch(views)) : ArgumentType(views.front());
  }
};

/// A call whose arguments are all in buffers.
class PlacedCall {
 public:
  PlacedCall(const CallData& data, const std::vector<Result>& expected, const Way& way, Random& random)
      : way_(way), random_(random), on_device_only_(random.one_in(3)) {
    for (const Frames& input : data.inputs) {
      Placed& placed = add(fmt::format("in{}", inputs_++), input.is_batch, input.images);
      place(placed, true, any_memory());
    }
    for (const Result& result : expected) {
      Placed& placed = add(fmt::format("output {}", outputs_++), result.scope == Scope::frame, result.images);
      place(placed, false, any_memory());
    }
    for (const Param& param : data.params) {
      const Buffer& buffer =
          param_buffers_.emplace_back(param.values(), Placement{any_memory(), random.pick({0, 0, 3})});
      params_.emplace_back(param.name(), ConstView(buffer.view()));
    }
    if (data.boxes.empty() && data.turned.empty()) return;
    std::vector<ConstView> tables(data.turned.begin(), data.turned.end());
    for (const std::vector<Box>& list : data.boxes) tables.push_back(Boxes(list)[0]);
    place(add("boxes", tables.size() > 1, tables), true, data.boxes_anywhere ? any_memory() : Memory::pageable);
  }

  Problem run(const Pipeline& pipeline, const std::vector<Result>& expected) const {
    std::vector<Input> inputs;
    std::vector<Output> outputs;
    RunOptions options{.params = params_};
    for (const Placed& placed : arguments_) {
      if (inputs.size() < inputs_) {
        inputs.push_back(placed.argument<Input>());
      } else if (outputs.size() < outputs_) {
        outputs.push_back(placed.argument<Output>());
      } else {
        options.boxes = placed.argument<Boxes>();
      }
    }
    const Pipeline tuned = runtime::retuned(pipeline, way_.options, way_.tuning);
    if (Problem problem = wrong_spec(tuned.output_specs(inputs, options), expected)) return problem;
    tuned.run(inputs, outputs, options);
    for (const Placed& placed : arguments_) {
      for (std::size_t i = 0; i < placed.buffers.size(); ++i) {
        if (const Problem problem = placed.buffers[i].difference(placed.expected[i])) {
          return fmt::format("{}[{}]: {}", placed.name, i, *problem);
        }
      }
    }
    return std::nullopt;
  }

  std::string description() const {
    constexpr std::size_t most_frames_shown = 6;
    std::string text;
    for (const Placed& placed : arguments_) {
      for (std::size_t i = 0; i < std::min(placed.buffers.size(), most_frames_shown); ++i) {
        text += fmt::format("\n  {}{}: {}; {}", placed.name, placed.is_batch ? fmt::format("[{}]", i) : "",
                            to_string(placed.expected[i].spec()), to_string(placed.buffers[i].placement()));
      }
    }
    return text;
  }

 private:
  static Problem wrong_spec(const std::vector<OutputSpec>& specs, const std::vector<Result>& expected) {
    if (specs.size() != expected.size()) return "the number of outputs is wrong";
    for (std::size_t output = 0; output < specs.size(); ++output) {
      const std::vector<Image>& images = expected[output].images;
      if (specs[output].scope != expected[output].scope || specs[output].specs.size() != images.size()) {
        return fmt::format("output {} has the wrong scope or number of frames", output);
      }
      for (std::size_t i = 0; i < images.size(); ++i) {
        const Spec& got = specs[output].specs[i];
        const Spec& wanted = images[i].spec();
        if (got.kind() != wanted.kind() || got.dims() != wanted.dims() || got.type() != wanted.type() ||
            got.format() != wanted.format()) {
          return fmt::format("output {} is {}, expected {}", output, to_string(got), to_string(wanted));
        }
      }
    }
    return std::nullopt;
  }

  template <class Views>
  Placed& add(std::string name, bool is_batch, const Views& expected) {
    arguments_.push_back({std::move(name), is_batch, {expected.begin(), expected.end()}});
    return arguments_.back();
  }

  Memory any_memory() {
    if (way_.options.device == cpu()) return Memory::pageable;
    return on_device_only_ ? Memory::device : random_.pick({Memory::pageable, Memory::pinned, Memory::device});
  }

  void place(Placed& placed, bool filled, Memory memory) {
    const bool planar = way_.planar && random_.one_in(5);
    for (const ConstView& value : placed.expected) {
      Placement placement = random_placement(value.spec(), memory, random_);
      placement.planar = (planar || (!filled && value.spec().planes() > 1)) && value.spec().kind() == Kind::image;
      placed.buffers.push_back(filled ? Buffer(value, placement) : Buffer(value.spec(), placement));
      placed.views.push_back(placed.buffers.back().view());
    }
  }

  const Way& way_;
  Random& random_;
  bool on_device_only_;
  std::vector<Placed> arguments_;  // The inputs, the outputs, and then the boxes.
  std::vector<Buffer> param_buffers_;
  std::vector<Param> params_;
  std::size_t inputs_ = 0;
  std::size_t outputs_ = 0;
};

}  // namespace

std::vector<Input> CallData::views() const {
  std::vector<Input> views;
  views.reserve(inputs.size());
  for (const Frames& input : inputs)
    views.push_back(input.is_batch ? Input(batch(input.images)) : input.images.front());
  return views;
}

RunOptions CallData::options() const {
  RunOptions options{.params = params};
  if (!boxes.empty()) options.boxes = boxes.size() > 1 ? Boxes(boxes) : Boxes(boxes.front());
  if (!turned.empty()) options.boxes = turned.size() > 1 ? Boxes(batch(turned)) : Boxes(turned.front());
  return options;
}

testing::AssertionResult matches_reference(const Pipeline& pipeline, const CallData& data, const std::vector<Way>& ways,
                                           Random& random) {
  const std::vector<Result> expected = reference::evaluate(pipeline, data.views(), data.options());
  for (const Way& way : ways) {
    const PlacedCall call(data, expected, way, random);
    Problem problem;
    try {
      problem = call.run(pipeline, expected);
    } catch (const std::exception& error) {
      problem = fmt::format("threw: {}", error.what());
    }
    if (problem) {
      constexpr std::size_t most_text_shown = 600;
      return testing::AssertionFailure() << *problem << "\n  pipeline: " << pipeline.text().substr(0, most_text_shown)
                                         << "\n  on " << to_string(way) << call.description();
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult matches_reference(const Pipeline& pipeline, const CallData& data, Random& random) {
  return matches_reference(pipeline, data, ways_to_run(pipeline.options().device, random), random);
}

testing::AssertionResult same_samples(const ConstView& actual, const ConstView& expected) {
  const Problem problem = reference::difference(actual, expected);
  return problem ? testing::AssertionFailure() << *problem : testing::AssertionSuccess();
}

Image make_image(Shape shape, Type type, const std::function<double(std::int64_t, std::int64_t)>& sample) {
  Image image = reference::allocate(Spec::image(shape, type));
  reference::fill(image, [&](std::int64_t y) {
    reference::Row row(shape.width * shape.channels);
    for (std::int64_t i = 0; i < row.length(); ++i) row[i] = sample(y, i / shape.channels);
    return row;
  });
  return image;
}

Image flat_image(Shape shape, Type type, double level) {
  return make_image(shape, type, [level](std::int64_t, std::int64_t) { return level; });
}

Image image_of(const Matrix& rows, Type type) {
  return make_image({std::ssize(rows), std::ssize(rows.front())}, type, [&](std::int64_t y, std::int64_t x) {
    return rows[static_cast<std::size_t>(y)][static_cast<std::size_t>(x)];
  });
}

Matrix rows_of(const ConstView& view) {
  Matrix rows;
  for (std::int64_t y = 0; y < view.height(); ++y) rows.push_back(reference::load(view, y));
  return rows;
}

}  // namespace pixlane::test

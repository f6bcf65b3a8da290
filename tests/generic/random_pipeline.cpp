#include "generic/random_pipeline.hpp"

#include <algorithm>
#include <pixlane/error.hpp>
#include <pixlane/formula.hpp>
#include <pixlane/operators/color.hpp>
#include <pixlane/operators/formats.hpp>

#include "ops/infix.hpp"
#include "ops/registry.hpp"

namespace pixlane::test {
namespace {

/// Grows a graph one operator at a time. It draws operators and arguments from their descriptions, and keeps what the
/// library accepts for the inputs at hand, so a new operator joins in by itself.
class Builder {
 public:
  Builder(Random& random, Mostly mostly) : random_(random), mostly_(mostly) {
    const Format encoding =
        random.one_in(8)
            ? random.pick({Format::nv12, Format::i420, Format::yuyv, Format::mono10p, Format::mono12packed})
            : Format::unspecified;
    const std::int64_t step = is_encoded(encoding) ? 4 : 1;
    const std::int64_t channels =
        is_encoded(encoding) ? Spec::encoded(0, 0, encoding).shape().channels : random.pick({1, 1, 2, 3, 3, 4});
    const auto any_shape = [&] {
      return Shape{round_up(random.between(1, 45), step), round_up(random.between(1, 90), step), channels};
    };
    std::vector<Shape> shapes(static_cast<std::size_t>(random.between(1, 4)), any_shape());
    if (random.one_in(4)) std::ranges::generate(shapes, any_shape);
    const bool batched = random.one_in(2);
    const Type usual = random.pick({u8, u8, u8, u16, f32});

    for (int index = 0, count = random.pick({1, 1, 2, 3}); index < count; ++index) {
      Type type = index > 0 && random.one_in(4) ? random.pick({u8, u16, i16, u32, f32}) : usual;
      const bool is_rare = mostly == Mostly::formulas && random.one_in(3) && !(index == 0 && is_encoded(encoding));
      if (is_rare) type = random.pick({i16, i32, u32, f16, f64, Type::boolean});
      std::vector<Image> frames;
      frames.reserve(shapes.size());
      const bool encoded = index == 0 && is_encoded(encoding);
      for (const Shape shape : shapes) {
        frames.push_back(random_image(
            encoded ? Spec::encoded(shape.height, shape.width, encoding) : Spec::image(shape, type), random));
      }
      data_.inputs.push_back(batched && (index == 0 || random.one_in(2)) ? Frames(frames) : Frames(frames.front()));
      const bool decodes = encoded && is_yuv(encoding);
      nodes_.push_back(decodes ? (random.one_in(4) ? gray(input()) : rgb(input())) : input(index));
      if (type == f64 || type == Type::boolean) nodes_.back() = max(nodes_.back(), nodes_.back());
    }
    if (!batched || random.one_in(3)) shapes.resize(1);
    for (const Shape shape : shapes) data_.boxes.push_back(random_boxes(shape, random.between(0, 3), random));
  }

  bool try_to_grow() {
    if (mostly_ == Mostly::formulas && random_.one_in(2)) return try_to_add([&] { return infix(); });
    const OperatorInfo& info = *operators()[random_.bits() % operators().size()];
    const bool is_in_formulas = ops::find(info.name)->term != nullptr;
    if (is_in_formulas != (mostly_ == Mostly::formulas) && !random_.one_in(is_in_formulas ? 3 : 5)) return false;
    // Most operators are pointwise, but most faults are in the others.
    if (info.takes_number && random_.one_in(2)) return false;
    std::vector<Node> inputs{recent_node()};
    const std::size_t left_out = random_.bits() % (ops::find(info.name)->optional_inputs + 1);
    while (inputs.size() + left_out < info.inputs.size()) {
      inputs.push_back(info.takes_number && random_.one_in(3) ? constant(number()) : random_.pick(nodes_));
      if (random_.one_in(2)) std::swap(inputs.front(), inputs.back());
    }
    // These take what chance would seldom give them.
    if (info.name == "alpha") inputs[0] = merge({channel(inputs[0], 0), number()});
    if (info.name == "remap") inputs[1] = convert(select_channels(inputs[1], {0, 0}), f32, {.scale = 0.13});
    if (info.name == "normalize_blocks") inputs[0] = orientation_histogram(gray(inputs[0]), {.cell = 3});
    std::vector<NamedArgument> arguments;
    for (const ParameterInfo& parameter : info.parameters) {
      if (parameter.required || random_.one_in(2)) arguments.push_back({std::string(parameter.name), draw(parameter)});
    }
    return try_to_add([&] { return apply(info.name, inputs, arguments); });
  }

  RandomCall finish() {
    std::vector<Node> outputs{nodes_.back()};
    while (outputs.size() < 4 && random_.one_in(2)) outputs.push_back(random_.pick(nodes_));
    const Pipeline pipeline(outputs);
    return {pipeline, data_for(pipeline)};
  }

 private:
  template <class Make>
  bool try_to_add(const Make& make) {
    try {
      const Node node = make();
      check(Pipeline(node));
      nodes_.push_back(node);
      return true;
    } catch (const ArgumentError&) {
      return false;
    } catch (const TypeError&) {
      return false;
    }
  }

  Node infix() {
    if (random_.one_in(12)) return ops::apply_infix(random_.pick({"-", "not"}), {recent_node()});
    if (random_.one_in(12)) return pow(recent_node(), random_.pick({2.0, 2.0, 3.0, -1.0, 0.5, 2.2, 0.0}));
    std::vector<Node> operands{recent_node(), random_.pick(nodes_)};
    if (random_.one_in(3)) operands[1] = constant(number());
    if (random_.one_in(10)) operands[1] = per_channel({number(), number(), number()});
    if (random_.one_in(10))
      operands[1] = random_.pick({place::column(), place::row(), place::width(), place::height()});
    if (random_.one_in(3)) std::swap(operands[0], operands[1]);
    return ops::apply_infix(random_.one_in(2) ? random_.pick({"+", "-", "*"})
                                              : random_.pick({"/", "/", "//", "%", "<<", ">>", "<", "<=", ">",
                                                              ">=", "==", "!=", "and", "or"}),
                            operands);
  }

  Node recent_node() { return random_.one_in(4) ? random_.pick(nodes_) : nodes_.back(); }

  double number() {
    const auto whole = static_cast<double>(random_.between(-3, random_.pick({4, 20, 300})));
    return random_.one_in(4) ? whole / random_.pick({4.0, 10.0}) : whole;
  }

  std::vector<double> weights(std::int64_t count, double unit) {
    std::vector<double> list(static_cast<std::size_t>(count));
    for (double& weight : list) weight = static_cast<double>(random_.between(-2, 4)) * unit;
    return list;
  }

  Argument draw(const ParameterInfo& parameter) {
    const double unit = random_.pick({1.0, 1.0, 0.125, 0.1});
    if (parameter.name == "index") return static_cast<double>(random_.between(0, random_.between(0, 3)));
    if (parameter.name == "turns" || parameter.name == "dx" || parameter.name == "dy")
      return static_cast<double>(random_.between(-4, 4));
    if (parameter.name == "channels") {
      std::vector<double> list(static_cast<std::size_t>(random_.between(1, 4)));
      for (double& channel : list) channel = static_cast<double>(random_.between(0, random_.between(0, 3)));
      return list;
    }
    if (parameter.name == "matrix") {
      const std::int64_t width = random_.pick({2, 3, 3, 4});
      Matrix rows(static_cast<std::size_t>(random_.between(1, 3)));
      for (std::vector<double>& row : rows) row = weights(width, 0.3);
      return rows;
    }
    switch (parameter.kind) {
      case ParameterKind::integer:
        return static_cast<double>(random_.between(1, random_.pick({7, 40})));
      case ParameterKind::number:
        if (!parameter.words.empty() && random_.one_in(2)) return std::string(random_.pick(parameter.words));
        return parameter.name == "sigma" ? static_cast<double>(random_.between(1, 60)) / 10 : number();
      case ParameterKind::flag:
        return random_.pick({"true", "false"});
      case ParameterKind::list:
        return weights(random_.between(1, 7), unit);
      case ParameterKind::choice:
        return std::string(random_.pick(parameter.words));
      case ParameterKind::matrix:
        break;
    }
    if (!parameter.words.empty() && random_.one_in(2)) return std::string(random_.pick(parameter.words));
    Matrix rows(static_cast<std::size_t>(random_.between(1, 6)));
    const std::int64_t width = random_.between(1, 6);
    for (std::vector<double>& row : rows) row = weights(width, unit);
    return rows;
  }

  CallData data_for(const Pipeline& pipeline) const {
    CallData data = data_;
    data.inputs.erase(data.inputs.begin() + pipeline.input_count(), data.inputs.end());
    if (!pipeline.takes_boxes()) data.boxes.clear();
    return data;
  }

  /// Throws what a call would.
  void check(const Pipeline& pipeline) const {
    const CallData data = data_for(pipeline);
    pipeline.output_specs(data.views(), data.options());
  }

  Random& random_;
  Mostly mostly_;
  CallData data_;
  std::vector<Node> nodes_;
};

}  // namespace

RandomCall random_call(int operators, Random& random, Mostly mostly) {
  Builder builder(random, mostly);
  for (int attempts = 0, grown = 0; grown < operators && attempts < 50 * operators; ++attempts) {
    if (builder.try_to_grow()) ++grown;
  }
  return builder.finish();
}

}  // namespace pixlane::test

#include "generic/random_pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <pixlane/error.hpp>
#include <pixlane/formula.hpp>
#include <pixlane/operators/changing.hpp>
#include <pixlane/operators/color.hpp>
#include <pixlane/operators/formats.hpp>
#include <pixlane/operators/geometry.hpp>
#include <pixlane/operators/measure.hpp>

#include "ops/infix.hpp"
#include "ops/registry.hpp"
#include "reference/samples.hpp"
#include "runtime/engine.hpp"

namespace pixlane::test {
namespace {

/// Grows a graph one operator at a time. It draws operators and arguments from their descriptions, and keeps what the
/// library accepts for the inputs at hand, so a new operator joins in by itself.
class Builder {
 public:
  Builder(Random& random, Mostly mostly, bool may_be_large) : random_(random), mostly_(mostly) {
    const Format encoding = random.one_in(8)
                                ? random.pick({Format::nv12, Format::i420, Format::yuyv, Format::uyvy, Format::nv21,
                                               Format::p010, Format::mono10p, Format::mono12packed})
                                : Format::unspecified;
    const std::int64_t step = is_encoded(encoding) && !is_420(encoding) ? 4 : 1;
    const std::int64_t channels =
        is_encoded(encoding) ? Spec::encoded(0, 0, encoding).shape().channels : random.pick({1, 1, 2, 3, 3, 4});
    const auto any_shape = [&] {
      return Shape{round_up(random.between(1, 45), step), round_up(random.between(1, 90), step), channels};
    };
    std::vector<Shape> shapes(static_cast<std::size_t>(random.between(1, 4)), any_shape());
    if (random.one_in(4)) std::ranges::generate(shapes, any_shape);
    if (may_be_large && random.one_in(12))
      shapes = {
          {round_up(random.between(70, 100), step), round_up(random.between(1100, 1300) / channels, step), channels}};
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
    return try_to_use(info);
  }

  bool try_to_use(const OperatorInfo& info) {
    if (info.name == "param") return try_to_add([&] { return recent_node() * given(number()); });
    if (info.name == "keep" || info.name == "field") return try_to_add([&] { return of_table(); });
    if (info.name == "previous" && random_.one_in(2)) return try_to_add([&] { return loop(); });
    std::vector<Node> inputs{recent_node()};
    const std::size_t left_out = random_.bits() % (ops::find(info.name)->optional_inputs + 1);
    while (inputs.size() + left_out < info.inputs.size()) {
      inputs.push_back(info.takes_number && random_.one_in(3) ? any_number() : random_.pick(nodes_));
      if (random_.one_in(2)) std::swap(inputs.front(), inputs.back());
    }
    // These take what chance would seldom give them.
    if (info.name == "alpha") inputs[0] = merge({channel(inputs[0], 0), number()});
    if (info.name == "remap") inputs[1] = convert(select_channels(inputs[1], {0, 0}), f32, {.scale = 0.13});
    if (info.name == "draw_boxes") inputs[1] = kept_rows();
    if (info.name == "match_template" && !random_.one_in(4))
      inputs[1] = crop(inputs[0], 0, 0, random_.between(1, 9), random_.between(1, 9));
    if (info.name == "normalize_blocks") inputs[0] = orientation_histogram(gray(inputs[0]), {.cell = 3});
    return try_to_add([&] {
      if (ops::find(info.name)->takes_own_sizes && random_.one_in(6)) inputs[0] = regions(inputs[0]);
      std::vector<NamedArgument> arguments;
      std::vector<NodeArgument> nodes;
      for (const ParameterInfo& parameter : info.parameters) {
        const std::string name(parameter.name);
        const bool scales = info.name == "regions" || info.name == "resize";
        const bool is_size = scales && parameter.kind == ParameterKind::integer;
        if (!parameter.required && !is_size && (scales ? !random_.one_in(3) : random_.one_in(2))) continue;
        if (scales && name == "scale") continue;
        if (parameter.kind == ParameterKind::node) {
          if (random_.one_in(2)) nodes.push_back({name, name == "boxes" ? kept_rows() : random_.pick(nodes_)});
          continue;
        }
        arguments.push_back({name, draw(parameter)});
        if (!parameter.may_vary || !random_.one_in(3) || std::holds_alternative<std::string>(arguments.back().value))
          continue;
        nodes.push_back({name, given(arguments.back().value)});
        arguments.pop_back();
      }
      return apply(info.name, inputs, arguments, nodes);
    });
  }

  RandomCall finish() {
    std::vector<Node> outputs{nodes_.back()};
    while (outputs.size() < 4 && random_.one_in(2)) outputs.push_back(random_.pick(nodes_));
    // All patches must come from the same boxes.
    for (;; outputs.pop_back()) {
      try {
        const Pipeline pipeline(outputs);
        return {pipeline, data_for(pipeline)};
      } catch (const ArgumentError&) {
        if (outputs.size() == 1) throw;
      }
    }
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
    if (random_.one_in(3)) operands[1] = any_number();
    if (random_.one_in(10)) operands[1] = per_channel({number(), number(), number()});
    if (random_.one_in(10))
      operands[1] = random_.pick({place::column(), place::row(), place::width(), place::height()});
    if (random_.one_in(3)) std::swap(operands[0], operands[1]);
    return ops::apply_infix(random_.one_in(2) ? random_.pick({"+", "-", "*"})
                                              : random_.pick({"/", "/", "//", "%", "<<", ">>", "<", "<=", ">",
                                                              ">=", "==", "!=", "and", "or"}),
                            operands);
  }

  /// A param that the call gives this value, or for each frame a multiple of it.
  Node given(const Argument& value) {
    const auto* list = std::get_if<std::vector<double>>(&value);
    const auto* rows = std::get_if<Matrix>(&value);
    const Matrix numbers =
        rows != nullptr ? *rows : Matrix{list != nullptr ? *list : std::vector{std::get<double>(value)}};
    const std::string name = fmt::format("p{}", data_.params.size());
    const bool per_frame = random_.one_in(3);
    const std::int64_t frames = per_frame ? std::ssize(data_.inputs[0].images) : 1;
    const std::array lengths{frames, std::ssize(numbers), std::ssize(numbers[0])};
    const Image& array = data_.arrays.emplace_back(reference::allocate(
        Spec::array(Dims(std::span(lengths).subspan(per_frame ? 0 : 1)), random_.pick({f64, f64, f32, i16}))));
    for (std::int64_t y = 0; y < array.height(); ++y) {
      reference::Row row;
      for (const std::vector<double>& each : per_frame ? numbers : Matrix{numbers[static_cast<std::size_t>(y)]}) {
        for (const double number : each) row.push_back(number * static_cast<double>(per_frame ? y + 1 : 1));
      }
      reference::store(array, y, row);
    }
    data_.params.emplace_back(name, ConstView(array));
    return param(name, {.per = per_frame ? Scope::frame : Scope::call});
  }

  Node any_number() { return random_.one_in(4) ? given(number()) : constant(number()); }

  Node kept_rows() {
    const Node table = components(greater(channel(random_.pick(nodes_), 0), 100));
    return keep(table, field(table, random_.pick({"area", "x", "height"})) > any_number(),
                {.limit = random_.between(1, 9)});
  }

  Node of_table() { return random_.one_in(2) ? kept_rows() : regions(recent_node(), 5, 4, {.boxes = kept_rows()}); }

  Node loop() {
    const Node x = recent_node();
    const double rate = number();
    return feedback([&](const Node& before) { return before * 0.5 + x * rate; }, random_.one_in(2) ? x : cast(x, f32));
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
    if (parameter.kind == ParameterKind::list && parameter.max <= 4)
      return std::vector<double>(random_.pick({1U, 1U, 2U, 3U}), static_cast<double>(random_.between(1, 9)) * unit);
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
        return parameter.name.starts_with("sigma") ? static_cast<double>(random_.between(1, 60)) / 10 : number();
      case ParameterKind::flag:
        return random_.pick({"true", "false"});
      case ParameterKind::list:
        return weights(random_.between(1, 7), unit);
      case ParameterKind::choice:
        return std::string(random_.pick(parameter.words));
      default:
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
    const int columns = pipeline.engine().graph().box_columns();
    for (const std::vector<Box>& list : columns > 4 ? data.boxes : std::vector<std::vector<Box>>())
      data.turned.push_back(turned_boxes(list, columns, columns % 2 == 0 ? f64 : f32));
    if (columns != 4) data.boxes.clear();
    std::erase_if(data.params, [&](const Param& each) { return !pipeline.engine().graph().find_param(each.name()); });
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

RandomCall random_call(int operators, Random& random, const Leaning& leaning) {
  Builder builder(random, leaning.mostly, leaning.may_be_large);
  const OperatorInfo& wanted =
      leaning.wanted != nullptr ? *leaning.wanted : *pixlane::operators()[random.bits() % pixlane::operators().size()];
  const std::int64_t place = random.between(0, operators - 1);
  for (int attempts = 0, grown = 0, tries_left = 8; grown < operators && attempts < 50 * operators; ++attempts) {
    const bool is_its_turn = grown == place && tries_left-- > 0;
    if (is_its_turn ? builder.try_to_use(wanted) : builder.try_to_grow()) ++grown;
  }
  return builder.finish();
}

}  // namespace pixlane::test

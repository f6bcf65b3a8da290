#include "reference/changing.hpp"

#include <algorithm>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

Image pixel_of(const Row& numbers, Type type) {
  Image pixel = allocate(Spec::array({1, numbers.length()}, type));
  store(pixel, 0, numbers);
  return pixel;
}

Argument argument_of(const ParameterInfo& parameter, const Row& numbers, Index rows) {
  if (parameter.kind == ParameterKind::number && numbers.length() == 1) return numbers[0];
  if (parameter.kind != ParameterKind::matrix) return std::vector<double>(numbers);
  Matrix matrix(static_cast<std::size_t>(rows));
  for (Index i = 0; i < numbers.length(); ++i)
    matrix[static_cast<std::size_t>(i * rows / numbers.length())].push_back(numbers[i]);
  return matrix;
}

Row numbers_in(const ConstView& pixel) {
  Row numbers = load(pixel, 0);
  for (double& number : numbers) number += 0.0;
  return numbers;
}

}  // namespace

ParamValues param_values(const Op& op, std::span<const Param> given) {
  const auto found = std::ranges::find(given, op.word("name"), &Param::name);
  const auto by_default = [&] {
    if (const auto* rows = std::get_if<Matrix>(&op.argument("default"))) return Param("", *rows);
    const auto* list = std::get_if<std::vector<double>>(&op.argument("default"));
    return list != nullptr ? Param("", *list) : Param("", op.number("default"));
  };
  const Param param = found != given.end() ? *found : by_default();
  const ConstView& array = param.values();
  ParamValues values{.each = {}, .is_listed = found != given.end() && op.word("per") != "call"};
  if (array.spec().dims().rank() == (values.is_listed ? 3 : 2))
    values.rows = values.is_listed ? array.width() : array.height();
  Row numbers;
  for (Index y = 0; y < array.height(); ++y) {
    std::ranges::copy(load(array, y), std::back_inserter(numbers));
    if (values.is_listed || y + 1 == array.height())
      values.each.push_back(pixel_of(std::exchange(numbers, {}), result_type(op, f64)));
  }
  return values;
}

Op written_out(const Op& op, Images& images, const std::vector<Index>& rows, std::vector<Image>& rounded) {
  Op plain = op;
  Images kept;
  const auto is_image = [](const ConstView& view) { return view.spec().dims().rank() == 3 || view.height() > 1; };
  const auto operands = std::span(images).first(images.size() - op.node_arguments.size());
  const bool has_image = std::ranges::any_of(operands, is_image);
  for (std::size_t i = 0, next = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i].data().constant) continue;
    const ConstView& view = images[next++];
    if (i >= op.operand_count()) {
      const std::size_t index = op.node_arguments[i - op.operand_count()];
      const ParameterInfo& parameter = op.op->info.parameters[index];
      if (parameter.kind == ParameterKind::node) kept.push_back(view);
      if (parameter.kind != ParameterKind::node)
        plain.arguments[index] = argument_of(parameter, numbers_in(view), rows[next - 1]);
    } else if (view.type() == f64 && view.spec().kind() == Kind::array && has_image && op.op->info.takes_number) {
      auto number = std::make_shared<Op>();
      number->constant = numbers_in(view)[0];
      if (view.width() > 1) number->list = numbers_in(view);
      plain.inputs[i] = Node(number);
    } else if (view.type() == f64 && view.spec().kind() == Kind::array && op.op->info.takes_number) {
      kept.emplace_back(rounded.emplace_back(pixel_of(load(view, 0), f32)));
    } else {
      kept.push_back(view);
    }
  }
  images = std::move(kept);
  return plain;
}

Image remembered(const ConstView* value, double number, const ConstView& like, Type type) {
  Image result = allocate_like(like, type);
  fill(result, [&](Index y) {
    Row own = value != nullptr ? load(*value, y % value->height()) : Row{number};
    for (double& sample : own) {
      if (value != nullptr && value->type() == f64 && value->spec().kind() == Kind::image)
        sample = static_cast<float>(sample);
      if (value != nullptr && value->type() == Type::boolean) sample = sample != 0 ? 1 : 0;
    }
    Row row(like.width() * like.channels());
    for (Index i = 0; i < row.length(); ++i) row[i] = own[i % own.length()];
    return row;
  });
  return result;
}

void add_changing(Catalogue& all) {
  const std::vector<Format> colour{Format::rgb, Format::bgra};
  const std::vector<Format> three{Format::rgb, Format::bgr};
  const auto with_param = [&](std::string_view call, const std::vector<std::string>& values,
                              const std::vector<Type>& types) {
    for (const std::string& value : values)
      all.cases.push_back({fmt::format(fmt::runtime(call), fmt::format("param(p, {})", value)), types});
  };
  with_param("threshold({})", {"100", "99.5", "16777217"}, {u8, u32, f32});
  with_param("add({})", {"7", "16777217"}, {u8, i32});
  with_param("subtract({}, in)", {"300.25"}, {u16, f32});
  with_param("multiply({}, type=f32)", {"-3", "70001", "0.3"}, {u16});
  with_param("divide({})", {"7", "0", "5000001"}, {u8, u32});
  with_param("convert(i16, scale={}, offset=-16777000)", {"257", "256.5"}, {u16});
  with_param("convert(f16, offset={})", {"3"}, {u8, f32});
  with_param("normalize({}, 0.3)", {"0.45"}, {});
  with_param("flat_field(in0, 3, in1, level={})", {"100.5"}, {u16});
  with_param("flat_field(in0, {}, in1, level=9)", {"16"}, {u8, f32});
  with_param("gamma({})", {"2.2", "0.5", "1", "0.01"}, {u8, f32});
  with_param("gamma(2.2, white={}, type=u8)", {"4095", "510"}, {u16});
  with_param("lut({})", {numbers(1, 256, -20, 300, 0.5), "[9, 3, 200]"}, {u8, u16});
  with_param("lut({}, type=f32)", {numbers(300, 1, -9, 9, 0.1)}, {u8});
  with_param("adaptive_threshold(5, {})", {"0", "-2.5"}, {u8, f32});
  with_param("adaptive_threshold(7, {}, gaussian, invert=true)", {"3.5"}, {u16, f32});
  with_param("canny({}, 90)", {"40.5", "200"}, {});
  with_param("canny(30, {}, norm=l2)", {"1e30", "70"}, {u8});
  with_param("filter({})", {kernel(3, 3, 4), kernel(2, 5, 3, 0.1)}, {u8, f32});
  with_param("convolve({}, divisor=7, offset=3)", {kernel(3, 2, 900), kernel(3, 2, 200, 1.0 / 256)}, {u16, i16});
  with_param("filter(blur, divisor={}, type=f32)", {"-16", "0.3"}, {u8});
  with_param("separable({}, [1, 2, 1], offset=-1)", {list(4, 5), list(4, 5, 0.3)}, {u8, f32});
  with_param("warp({})", {"[[0.9, 0.2, -3], [-0.2, 1.1, 4]]", "[[1, 0.1, 2], [0, 0.8, 1], [0.002, -0.001, 1]]"},
             {u8, f32});
  with_param("warp({}, 40, 9, nearest, inverse=true)", {"[[2, 0, 0.5], [1, 3, -7]]"}, {u16});
  all.add({
      {.text = fmt::format("lut(param(p, {}))", numbers(200, 3, 0, 255)), .types = {u8, u16}, .formats = three},
      {.text = fmt::format("lut(param(p, {}), type=i16)", numbers(3, 90, -999, 999)), .types = {u8}, .formats = three},
      {.text = fmt::format("color_matrix(param(p, {}))", numbers(3, 4, -9, 9, 0.2)),
       .types = {u8, f32},
       .formats = colour},
      {.text = "multiply(param(p, [1.5, 1, 70000]), type=u32)", .types = {u8}, .formats = three},
      {.text = "u8(in * 118 / mean(in))", .types = {u8}, .main = true},
      {.text = "u16(in * param(g, [2, 0.5, 1]) + (param(k, 3, type=u8) << 2))", .types = {u16}, .formats = three},
      {"f32((in - mean(in)) / std(in))", {u8, f32}},
      {"subtract(in, mean(in))", {u8, i32, f32}},
      {"threshold(percentile(in, 50) * 0.5 + param(p, 1))", {u8}},
      {"u8(column * param(p, 0.5) + row)", {u8}},
      {.text = "previous(in)", .frames = 3},
      {.text = "previous(in, first=7)", .types = {u8, f32}, .frames = 2},
      {.text = "previous(in0, first=in1)", .types = {f32}, .second_type = u8, .frames = 4},
      {.text = "previous(mean(in))", .types = {u8}, .frames = 3},
      {"previous(in)", {u16}},
  });
  all.add_variants({
      {"lut(param(p, [9, 3, 200])) | warp(param(m, [[0.9, 0.2, -3], [-0.2, 1.1, 4]]))"},
      {"u8(in * 118 / mean(in)) | regions(40, 30, boxes=gray | threshold(240) | components | keep(area > 3))"},
      {"regions(40, 30, format=quad)"},
  });
}

}  // namespace pixlane::reference

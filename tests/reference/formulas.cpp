// A value inside a formula is held as `long double`, which has room for every 64-bit integer and every `f32`.
#include "reference/formulas.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <span>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 63);

enum class Sort : std::uint8_t { truth, integer, real };

/// Rows x channels, as a histogram or a level has them, are one pixel wide.
Shape shape_of(const Spec& spec) {
  return spec.dims().rank() == 2 ? Shape{spec.dims()[0], 1, spec.dims()[1]} : spec.shape();
}
bool is_level(const Spec& spec) { return spec.dims().rank() == 2 && spec.dims()[0] == 1; }
bool is_real(Type type) { return type == f16 || type == f32 || type == f64; }

Spec with_channels(const Spec& like, Index channels, Type type, Format format = Format::unspecified) {
  if (like.kind() == Kind::image) return Spec::image({like.shape().height, like.shape().width, channels}, type, format);
  std::vector<Index> dims(like.dims().begin(), like.dims().end());
  dims.back() = channels;
  return Spec::array(Dims(dims), type, format);
}

struct Samples {
  Sort sort = Sort::real;
  Index channels = 1;
  Line<Number> values{};
  /// The sample type that it has kept, and an image with its channels.
  std::optional<Type> type{};
  std::optional<Spec> like{};
  bool is_number = false;

  Number at(Index pixel, Index channel) const { return values[pixel * channels + (channels == 1 ? 0 : channel)]; }
  bool lies_within(Number low, Number high) const {
    return sort == Sort::integer &&
           std::ranges::all_of(values, [&](Number value) { return low <= value && value <= high; });
  }
};

using Several = std::span<const Samples* const>;

bool has_real(Several all) {
  return std::ranges::any_of(all, [](const Samples* each) { return each->sort == Sort::real; });
}

/// Gives `result` the sort and the type that `choices` share.
void share(Several choices, Samples& result) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(choices, holds); };
  const bool are_truths =
      any([](const Samples* each) { return each->sort == Sort::truth; }) && !any([](const Samples* each) {
        return each->sort != Sort::truth && !(each->is_number && each->lies_within(0, 1));
      });
  result.sort = are_truths ? Sort::truth : (has_real(choices) ? Sort::real : Sort::integer);
  for (const Samples* choice : choices) {
    if (!choice->type) continue;
    const Type type = *choice->type;
    const auto differs = [&](const Samples* each) {
      return each->is_number ? !is_real(type) && !each->lies_within(least(type), greatest(type)) : each->type != type;
    };
    if (!any(differs)) result.type = type;
  }
}

std::pair<Number, Number> divided_integers(Index a, Index b) {
  if (b == 0) return {0, 0};
  const Index rest = (a % b != 0 && (a < 0) != (b < 0)) ? a % b + b : a % b;
  return {a / b - (rest != a % b ? 1 : 0), rest};
}

std::pair<Number, Number> divided_reals(double a, double b) {
  const double rest = std::fmod(a, b);
  const bool crosses = rest != 0 && (rest < 0) != (b < 0);
  double quotient = std::floor(a / b);
  if (b != 0 && std::isinf(a)) quotient = std::nan("");
  if (std::isinf(b) && std::isfinite(a) && crosses) quotient = -1;
  return {static_cast<float>(quotient),
          static_cast<float>(rest == 0 ? std::copysign(0, b) : (crosses ? rest + b : rest))};
}

Number of_integers(std::string_view name, Index a, Index b) {
  if (name == "+") return a + b;
  if (name == "-") return a - b;
  if (name == "*") return a * b;
  if (name == "//") return divided_integers(a, b).first;
  if (name == "%") return divided_integers(a, b).second;
  if (name == "<<") return a << std::clamp<Index>(b, 0, 63);
  if (name == ">>") return a >> std::clamp<Index>(b, 0, 63);
  if (name == "bit_and") return a & b;
  if (name == "bit_or") return a | b;
  if (name == "bit_xor") return a ^ b;
  if (name == "abs") return std::abs(a);
  if (name != "**") return a;
  Index power = 1;
  for (Index i = 0; i < b; ++i) power *= a;
  return power;
}

Number of_reals(std::string_view name, float a, float b) {
  if (name == "+") return a + b;
  if (name == "-") return a - b;
  if (name == "*") return a * b;
  if (name == "/") return a / b;
  if (name == "//") return divided_reals(a, b).first;
  if (name == "%") return divided_reals(a, b).second;
  if (name == "abs") return std::abs(a);
  if (name == "floor") return std::floor(a);
  if (name == "ceil") return std::ceil(a);
  if (name == "round") return std::rint(a);
  return name == "sqrt" ? std::sqrt(a) : polynomial_function(name, a, b);
}

/// For an exponent that is written as a number.
Number raised(float base, float exponent) {
  if (exponent == 0.5) return std::sqrt(base);
  if (!is_whole(exponent) || std::abs(exponent) > 4) return polynomial_function("**", base, exponent);
  const float square = base * base;
  const float power =
      std::array{1.0F, base, square, base * square, square * square}.at(static_cast<std::size_t>(std::abs(exponent)));
  return exponent < 0 ? 1 / power : power;
}

std::optional<bool> compared(std::string_view name, Number a, Number b) {
  if (name == "<" || name == ">") return name == "<" ? a < b : a > b;
  if (name == "<=" || name == ">=") return name == "<=" ? a <= b : a >= b;
  if (name == "==" || name == "!=") return (a == b) == (name == "==");
  if (name == "and" || name == "or") return name == "and" ? a != 0 && b != 0 : a != 0 || b != 0;
  if (name == "not" || name == "isnan") return name == "not" ? a == 0 : std::isnan(a);
  return std::nullopt;
}

Number stored_as(Number value, Type type) {
  return to_sample(is_real(type) ? static_cast<float>(value) : static_cast<double>(value), type);
}

class FormulaEvaluator {
 public:
  explicit FormulaEvaluator(const std::map<const Op*, ConstView>& images) : images_(images), size_{1, 1} {
    for (const auto& [op, image] : images) {
      if (!is_level(image.spec())) size_ = shape_of(image.spec());
    }
  }

  Image ended(const Op& root) {
    const Samples& all = samples_of(root);
    const Type type = all.sort == Sort::truth ? u8 : all.type.value_or(f32);
    Image result =
        allocate(with_channels(all.like.value_or(Spec{}), all.channels, type, all.like.value_or(Spec{}).format()));
    const Index length = size_.width * all.channels;
    fill(result, [&](Index y) {
      Row row(length);
      for (Index i = 0; i < length; ++i)
        row[i] = static_cast<double>(stored_as(all.values[y * length + i] * (all.sort == Sort::truth ? 255 : 1), type));
      return row;
    });
    return result;
  }

 private:
  const Samples& samples_of(const Op& op) {
    if (!known_.contains(&op))
      known_.emplace(&op, op.constant ? numbers(op) : (images_.contains(&op) ? read(images_.at(&op)) : compute(op)));
    return known_.at(&op);
  }

  /// Sets the values to `value(pixel, channel)`.
  template <class Function>
  Samples filled(Samples result, const Function& value) const {
    result.values.clear();
    for (Index pixel = 0; pixel < size_.height * size_.width; ++pixel) {
      for (Index channel = 0; channel < result.channels; ++channel) {
        const auto number = static_cast<Number>(value(pixel, channel));
        result.values.push_back(result.sort == Sort::real ? static_cast<float>(number) : number + 0);
      }
    }
    return result;
  }

  Samples numbers(const Op& op) const {
    Row list(1, op.constant.value_or(0));
    if (!op.list.empty()) list.assign(op.list.begin(), op.list.end());
    const bool are_whole =
        std::ranges::all_of(list, [](double each) { return is_whole(each) && std::abs(each) < 0x1p63; });
    return filled({.sort = are_whole ? Sort::integer : Sort::real, .channels = list.length(), .is_number = true},
                  [&](Index, Index channel) { return list[channel]; });
  }

  Samples read(const ConstView& image) const {
    const Type type = image.type();
    Samples result{is_real(type) ? Sort::real : Sort::integer,
                   shape_of(image.spec()).channels,
                   {},
                   type == f64 ? f32 : type,
                   image.spec()};
    if (type == Type::boolean) result = {.sort = Sort::truth, .channels = result.channels, .like = result.like};
    Row row;
    return filled(result, [&](Index pixel, Index channel) {
      if (pixel % size_.width == 0 && channel == 0) row = load(image, is_level(image.spec()) ? 0 : pixel / size_.width);
      const double sample = row[(pixel % size_.width * result.channels + channel) % row.length()];
      return type == Type::boolean && sample != 0 ? 1 : sample;
    });
  }

  /// The channels of a result in which one spreads over several.
  static Samples spread_over(Several operands) {
    Samples result;
    const auto rank = [](const Spec& spec) { return std::pair(!is_level(spec), shape_of(spec).channels); };
    for (const Samples* operand : operands) {
      result.channels = std::max(result.channels, operand->channels);
      if (operand->like && (!result.like || rank(*result.like) < rank(*operand->like))) result.like = operand->like;
    }
    if (result.like && shape_of(*result.like).channels != result.channels)
      result.like = with_channels(*result.like, result.channels, u8);
    return result;
  }

  static Samples reshaped(Samples result, Index channels) {
    result.channels = channels;
    if (result.like) result.like = with_channels(*result.like, channels, u8);
    return result;
  }

  Samples picked(const Op& op, const Samples& whole) const {
    const std::string_view name = op.op->info.name;
    const bool is_bgr = whole.like && (whole.like->format() == Format::bgr || whole.like->format() == Format::bgra);
    Index index = name == "green" ? 1 : ((name == "red") == is_bgr ? 2 : 0);
    if (name == "alpha") index = whole.channels - 1;
    if (name == "channel") index = op.integer("index");
    return filled(reshaped(whole, 1), [&](Index pixel, Index) { return whole.at(pixel, index); });
  }

  Samples merged(Several parts) const {
    Line<std::pair<const Samples*, Index>> sources;
    std::vector<Samples> singles;
    for (const Samples* part : parts) {
      for (Index channel = 0; channel < part->channels; ++channel) {
        sources.emplace_back(part, channel);
        singles.push_back(filled(reshaped(*part, 1), [&](Index pixel, Index) { return part->at(pixel, channel); }));
      }
    }
    std::vector<const Samples*> each(singles.size());
    std::ranges::transform(singles, each.begin(), [](const Samples& single) { return &single; });
    Samples result = reshaped(spread_over(each), sources.length());
    share(each, result);
    if (result.like && parts[0]->like && parts[0]->like->format() == Format::bgr)
      result.like = with_channels(*result.like, 4, u8, Format::bgra);
    return filled(
        result, [&](Index pixel, Index channel) { return sources[channel].first->at(pixel, sources[channel].second); });
  }

  Samples moved(const Op& op, const Samples& from) const {
    const std::string& border = op.word("border");
    Number outside = border == "constant" ? op.number("value") : 0;
    Samples result = from;
    if (from.sort == Sort::truth) outside = outside != 0 ? 1 : 0;
    if (from.sort == Sort::integer && from.type) outside = stored_as(outside, *from.type);
    if (from.sort == Sort::integer && !(is_whole(static_cast<double>(outside)) && std::abs(outside) < 0x1p32))
      result.sort = Sort::real;
    const Index dx = op.integer("dx");
    const Index dy = op.integer("dy");
    return filled(result, [&](Index pixel, Index channel) {
      const Index y = fold(pixel / size_.width + dy, size_.height, border);
      const Index x = fold(pixel % size_.width + dx, size_.width, border);
      return y < 0 || x < 0 ? outside : from.at(y * size_.width + x, channel);
    });
  }

  Samples chosen(std::string_view name, Several in) const {
    Samples result = spread_over(in);
    share(name == "where" ? in.subspan(1) : in, result);
    return filled(result, [&](Index pixel, Index channel) {
      const auto operand = [&](std::size_t index) -> Number {
        const Number value = in[index]->at(pixel, channel);
        return result.sort == Sort::real ? static_cast<float>(value) : value;
      };
      if (name == "where") return operand(in[0]->at(pixel, channel) != 0 ? 1 : 2);
      if (name == "min") return lesser(operand(0), operand(1));
      const Number larger = -lesser(-operand(0), -operand(1));
      return name == "max" ? larger : lesser(larger, operand(2));
    });
  }

  Samples compute(const Op& op) {
    const std::string_view name = op.op->info.name;
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, name) > 0;
    };
    std::vector<const Samples*> in;
    in.reserve(op.inputs.size());
    for (const Node& input : op.inputs) in.push_back(&samples_of(input.data()));
    if (is_one_of({"channel", "red", "green", "blue", "alpha"})) return picked(op, *in[0]);
    if (is_one_of({"where", "min", "max", "clip"})) return chosen(name, in);
    if (name == "merge") return merged(in);
    if (name == "at") return moved(op, *in[0]);
    if (is_one_of({"nan", "inf"}))
      return filled({.is_number = true}, [&](Index, Index) { return name == "nan" ? std::nan("") : HUGE_VAL; });

    Samples result = spread_over(in);
    result.sort = Sort::integer;
    if (is_one_of({"column", "row", "width", "height"})) {
      return filled(reshaped(result, 1), [&](Index pixel, Index) {
        if (name == "column" || name == "row") return name == "row" ? pixel / size_.width : pixel % size_.width;
        return name == "width" ? size_.width : size_.height;
      });
    }
    const Samples& a = *in.front();
    const Samples& b = *in.back();
    const auto each = [&](Sort sort, const auto& value) {
      result.sort = sort;
      return filled(result,
                    [&](Index pixel, Index channel) { return value(a.at(pixel, channel), b.at(pixel, channel)); });
    };
    if (is_one_of({"u8", "u16", "i16", "i32", "u32", "f16", "f32"})) {
      const Type type = parse_type(name);
      result.type = type;
      return each(is_real(type) ? Sort::real : Sort::integer, [&](Number x, Number) { return stored_as(x, type); });
    }
    if (compared(name, 0, 0)) {
      const auto operand = [&](Number x) -> Number { return has_real(in) ? static_cast<float>(x) : x; };
      return each(Sort::truth,
                  [&](Number x, Number y) { return compared(name, operand(x), operand(y)) == true ? 1 : 0; });
    }
    const Sort exact =
        a.sort == Sort::truth && b.sort == Sort::truth && name.starts_with("bit_") ? Sort::truth : Sort::integer;
    if (name == "bit_not") {
      const Number all =
          exact == Sort::truth ? 1 : (least(a.type.value_or(i32)) < 0 ? -1 : greatest(a.type.value_or(i32)));
      return each(exact, [&](Number x, Number) { return all - x; });
    }
    if (name == "-" && in.size() == 1)
      return each(has_real(in) ? Sort::real : exact, [](Number x, Number) { return -x; });
    const bool has_negative_power =
        name == "**" && !has_real(in) && std::ranges::any_of(b.values, [](Number each) { return each < 0; });
    if (!has_real(in) && !has_negative_power && !is_one_of({"/", "sqrt", "exp", "log", "sin", "cos", "tanh", "atan2"}))
      return each(exact,
                  [&](Number x, Number y) { return of_integers(name, static_cast<Index>(x), static_cast<Index>(y)); });
    return each(Sort::real, [&](Number x, Number y) {
      const bool is_by_number = name == "**" && b.is_number && b.channels == 1;
      return is_by_number ? raised(static_cast<float>(x), static_cast<float>(y))
                          : of_reals(name, static_cast<float>(x), static_cast<float>(y));
    });
  }

  const std::map<const Op*, ConstView>& images_;
  Shape size_;
  std::map<const Op*, Samples> known_;
};

void find_images(const Op& op, std::set<const Op*>& seen, std::vector<const Op*>& images) {
  if (op.constant || !seen.insert(&op).second) return;
  if (!is_formula(op)) return images.push_back(&op);
  for (const Node& input : op.inputs) find_images(input.data(), seen, images);
}

}  // namespace

std::vector<const Op*> images_in(const Op& root) {
  std::set<const Op*> seen;
  std::vector<const Op*> images;
  find_images(root, seen, images);
  return images;
}

Image formula_result(const Op& root, const std::map<const Op*, ConstView>& images) {
  return FormulaEvaluator(images).ended(root);
}

void add_formulas(Catalogue& all) {
  for (const char* name :
       {"abs", "floor", "ceil", "round", "sqrt", "exp", "log", "sin",    "cos", "tanh",  "isnan", "bit_not",
        "u8",  "u16",   "i16",  "i32",   "u32",  "f16", "f32", "column", "row", "width", "height"}) {
    all.cases.push_back({fmt::format("{}(in)", name)});
  }
  for (const char* name : {"min", "max", "atan2", "bit_and", "bit_or", "bit_xor"})
    all.cases.push_back({fmt::format("{}(in0, in1)", name)});
  for (const char* name : {"red", "green", "blue"})
    all.cases.push_back({.text = fmt::format("{}(in)", name), .formats = {Format::rgb, Format::bgra}});
  // Each sign, on floats and on integers of each width.
  for (const char* sign : {"+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "and", "or"}) {
    all.cases.push_back({fmt::format("f32(in0 {} in1)", sign), {u8, i16, i32, f32}});
  }
  const std::vector<Format> gray{Format::gray};
  const std::vector<Format> colour{Format::rgb, Format::bgr};
  all.add({
      {.text = "alpha(in)", .formats = {Format::gray_alpha, Format::bgra}},
      {"channel(in, 0)"},
      {.text = "channel(in * [1, 2, 3], 2)", .types = {u8, f32}, .formats = colour},
      {"where(in0, in1, 7)"},
      {.text = "where(in0 > in1, in0, in1 // 3)", .types = {u8, u32}, .main = true},
      {.text = "where(gray > 100, in, [255, 0, 0])", .types = {u8, u16}, .formats = colour},
      {"where(in0 < 0, nan, min(in0, inf))", {i16, f32}},
      {"clip(in, 16, 235)"},
      {"clip(in0, in1, 99.5)", {u16}},
      {.text = "merge(in0, in1, 200)", .formats = gray},
      {.text = "merge(in, red > blue)", .types = {u8}, .formats = colour},
      {.text = "u8(merge(red * 1.1, green, at(blue, 1, 0)))", .types = {u8}, .formats = colour},
      {"at(in, 1, 0)"},
      {.text = "at(in, -3, 2)", .types = {u8}, .main = true},
      {"at(in * 3 - 500, 0, -1)", {u8, u16}},
      {"at(in > 100, 90, 70)", {u8}},
      {"i16(at(in, 1, 0) - at(in, -1, 0, border=replicate) + at(in, 0, 1, border=constant, value=9) - in)", {u8, u16}},
      {.text = "u8(in * (1 + 0.4 * ((column / width - 0.5) ** 2 + (row / height - 0.5) ** 2)))",
       .types = {u8},
       .main = true},
      {"u8(in + 2 * (in - gaussian(sigma=2)))", {u8}},
      {"u16(abs(sobel(x)) + abs(sobel(y)))", {u8, f32}},
      {"u8((in > otsu(in)) * in)", {u8}},
      {"i32((in0 << in1 % 7) - (in0 >> in1) + -in0 // 7 + in1 % 10 - (not in0))", {u8, u16, i32}},
      {"f32(in0 * in1 // (in0 - 5) + in0 * in1 % 1000003)", {i32, u16}},
      {"f32(in ** 2 + in ** -1 + in ** 0.5 + in ** 1.7)", {u8, f32}},
      {"f32(in0 ** in1)", {f32}},
      {"f32(in0 // in1 + in0 % 2.5)", {f16}},
      {.text = "multiply([1.2, 1, 0.8])", .types = {u8, f32}, .formats = colour},
      {.text = "subtract([255, 300, 3], in)", .types = {u8, i32}, .formats = colour},
      {.text = "minimum(in, gray)", .types = {u8, u16}},
      {.text = "add([1, 2, 3])", .types = {u8}, .formats = gray},
      {"convert(i32)"},
  });
  all.add_variants({
      {"u8(at(in, 1, 0) * column / width - at(in, 0, -1) * [1, 0.5, 2])"},
      {"where(red > blue, in, sin(green))", f32},
  });
}

}  // namespace pixlane::reference

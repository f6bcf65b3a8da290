// gray, the sample-by-sample operators, and the reductions over frames.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string_view>

#include "graph/node.hpp"
#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

template <class T>
using Function = T (*)(T, T);

template <class T>
Function<T> function_named(std::string_view name) {
  static const std::map<std::string_view, Function<T>> functions{
      {"add", [](T a, T b) { return a + b; }},
      {"subtract", [](T a, T b) { return a - b; }},
      {"multiply", [](T a, T b) { return a * b; }},
      {"divide", [](T a, T b) { return a / b; }},
      {"absdiff", [](T a, T b) { return std::abs(a - b); }},
      {"minimum", lesser<T>},
      {"maximum", [](T a, T b) { return -lesser(-a, -b); }},
      {"equal", [](T a, T b) -> T { return a == b ? 255 : 0; }},
      {"greater", [](T a, T b) -> T { return a > b ? 255 : 0; }},
  };
  return functions.at(name);
}

/// An image, or if it has none a number or one for each channel.
struct Term {
  const ConstView* image = nullptr;
  std::vector<double> numbers{};

  bool is_integer() const { return image != nullptr ? image->type() != f32 : std::ranges::all_of(numbers, is_whole); }
  /// It is one pixel, which stands for a whole image.
  bool is_single() const { return image == nullptr || (image->spec().dims().rank() == 2 && image->height() == 1); }
  Index channels() const { return image != nullptr ? *(image->spec().dims().end() - 1) : std::ssize(numbers); }

  Row row(Index y, const ConstView& like) const {
    const Row own = image != nullptr ? load(*image, is_single() ? 0 : y) : Row(numbers.begin(), numbers.end());
    Row spread(like.width() * like.channels());
    for (Index i = 0; i < spread.length(); ++i)
      spread[i] = own[is_single() ? i % own.length() : i * own.length() / spread.length()];
    return spread;
  }
};

Image combine(std::string_view name, const Term& a, const Term& b, Type type) {
  const auto rank = [](const Term& term) {
    return std::tuple(term.image != nullptr, !term.is_single(), term.channels());
  };
  const Term& model = rank(a) < rank(b) ? b : a;
  const Index channels = std::max(a.channels(), b.channels());
  const auto spread = [&](const ConstView& like) {
    if (like.spec().dims().rank() == 2) return allocate(Spec::array({like.height(), channels}, type));
    return allocate(like.spec().kind() == Kind::array ? Spec::array({like.height(), like.width(), channels}, type)
                                                      : Spec::image({like.height(), like.width(), channels}, type));
  };
  Image result = channels == model.channels() ? allocate_like(*model.image, type) : spread(*model.image);
  const bool exact = a.is_integer() && b.is_integer();
  const Function<double> wide = function_named<double>(name);
  const Function<float> single = function_named<float>(name);
  const Index samples = result.width() * result.channels();
  fill(result, [&](Index y) {
    Row row = a.row(y, result);
    const Row other = b.row(y, result);
    for (Index i = 0; i < samples; ++i) {
      // Integers have no -0, and adding +0 removes it.
      row[i] = exact ? wide(row[i], other[i]) + 0.0 : single(static_cast<float>(row[i]), static_cast<float>(other[i]));
    }
    return row;
  });
  return result;
}

/// `double` holds the sum of integer frames exactly.
Image total_over(const Images& frames, std::int64_t divisor, Type type) {
  Image result = allocate_like(frames[0], type);
  const bool integers = frames[0].type() != f32;
  fill(result, [&](Index y) {
    Row sums(result.width() * result.channels());
    for (const ConstView& frame : frames) std::ranges::transform(sums, load(frame, y), sums.begin(), std::plus{});
    for (double& sum : sums) {
      sum = integers ? quotient(static_cast<std::int64_t>(sum), divisor, type) : sum / static_cast<double>(divisor);
    }
    return sums;
  });
  return result;
}

}  // namespace

Image gray(const Op& /*op*/, const Images& images) {
  const ConstView& image = images[0];
  const Index channels = image.channels();
  const Index red = image.format() == Format::bgr || image.format() == Format::bgra ? 2 : 0;
  const auto luma = [&](const double* pixel) -> double {
    if (channels < 3 || is_yuv(image.format())) return pixel[0];
    const double r = pixel[red];
    const double g = pixel[1];
    const double b = pixel[2 - red];
    if (image.type() != f32) return std::floor((9798 * r + 19235 * g + 3735 * b + 16384) / 32768);
    return std::fma(0.114F, static_cast<float>(b),
                    std::fma(0.587F, static_cast<float>(g), 0.299F * static_cast<float>(r)));
  };
  Image result = allocate(Spec::image({image.height(), image.width()}, image.type()));
  fill(result, [&](Index y) {
    const Row pixels = load(image, y);
    Row row(image.width());
    for (Index x = 0; x < row.length(); ++x) row[x] = luma(&pixels[x * channels]);
    return row;
  });
  return result;
}

Image arithmetic(const Op& op, const Images& images) {
  const auto term = [&](std::size_t index, const ConstView& image) {
    const Op& input = op.inputs[index].data();
    return input.constant ? Term{nullptr, input.list.empty() ? std::vector{*input.constant} : input.list}
                          : Term{&image};
  };
  const std::string_view name = op.op->info.name;
  // A float beside an image counts as a number.
  const bool starts_with_level = Term{images.data()}.is_single() && images[0].type() == f32;
  const Type own = starts_with_level ? images.back().type() : images[0].type();
  return combine(name, term(0, images.front()), term(1, images.back()),
                 name == "equal" || name == "greater" ? u8 : result_type(op, own));
}

Image threshold(const Op& op, const Images& images) {
  if (std::holds_alternative<std::string>(op.argument("level"))) {
    const Image level = otsu(op, images);
    const ConstView view = level;
    return combine("greater", {images.data()}, {&view}, u8);
  }
  const auto* levels = std::get_if<std::vector<double>>(&op.argument("level"));
  return combine("greater", {images.data()}, {nullptr, levels != nullptr ? *levels : std::vector{op.number("level")}},
                 u8);
}

Image convert(const Op& op, const Images& images) {
  const double scale = op.number("scale");
  const double offset = op.number("offset");
  const bool exact = images[0].type() != f32 && images[0].type() != f16 && images[0].type() != f64 &&
                     op.word("type") != "f16" && is_whole(scale) && is_whole(offset);
  Image result = allocate_like(images[0], parse_type(op.word("type")));
  fill(result, [&](Index y) {
    Row row = load(images[0], y);
    for (double& sample : row) {
      if (images[0].type() == Type::boolean && sample != 0) sample = 1;
      sample = exact ? std::fma(sample, scale, offset) + 0.0
                     : std::fma(static_cast<float>(sample), static_cast<float>(scale), static_cast<float>(offset));
    }
    return row;
  });
  return result;
}

Image sum_frames(const Op& op, const Images& frames) {
  const Type input = frames[0].type();
  const Type narrowest = greatest(input) * static_cast<double>(frames.size()) <= greatest(u16) ? u16 : u32;
  return total_over(frames, 1, result_type(op, input == f32 ? f32 : (input == i16 ? i32 : narrowest)));
}

Image mean_frames(const Op& op, const Images& frames) {
  return total_over(frames, static_cast<std::int64_t>(frames.size()), result_type(op, frames[0].type()));
}

void add_pointwise(Catalogue& all) {
  all.definitions.insert({{"greater", arithmetic},
                          {"absdiff", arithmetic},
                          {"add", arithmetic},
                          {"convert", convert},
                          {"divide", arithmetic},
                          {"equal", arithmetic},
                          {"gray", gray},
                          {"maximum", arithmetic},
                          {"minimum", arithmetic},
                          {"multiply", arithmetic},
                          {"subtract", arithmetic},
                          {"threshold", threshold},
                          {"mean_frames", mean_frames},
                          {"sum_frames", sum_frames}});
  all.add({
      {.text = "sum_frames()", .frames = 5, .main = true},
      {.text = "sum_frames()", .frames = 1},
      {.text = "sum_frames()", .types = {u8}, .frames = 257},
      {.text = "sum_frames()", .types = {u8}, .frames = 258},
      {.text = "sum_frames(type=u32)", .types = {u8}, .frames = 2},
      {.text = "sum_frames(type=i16)", .types = {u8}, .frames = 3},
      {.text = "sum_frames(type=f32)", .types = {u8, u16, i16}, .frames = 19},
      {.text = "mean_frames()", .frames = 5, .main = true},
      {.text = "mean_frames()", .frames = 2},
      {.text = "mean_frames()", .types = {u8, u16}, .frames = 6},
      {.text = "mean_frames()", .types = {u8, f32}, .frames = 300},
      {.text = "mean_frames(type=f32)", .types = {u8, u16}, .frames = 7},
  });
  for (const char* name : {"add", "subtract", "multiply", "divide", "absdiff", "minimum", "maximum"}) {
    all.add({
        {fmt::format("{}(in0, in1)", name)},
        {fmt::format("{}(in0, in1, type=i16)", name), {u8, f32}, u16},
        {fmt::format("{}(in0, in1, type=f32)", name), {u32}, i16},
        {fmt::format("{}(in0, 3)", name), {u8, f32}},
        {fmt::format("{}(-70000, in0, type=u32)", name), {i16}},
        {fmt::format("{}(100.5, in0)", name), {u8, u32}},
    });
  }
  all.add({
      {"subtract(255, in0)", {u8}},
      {"multiply(in0, 0, type=f32)", {i16}},
      {"divide(in0, 0)", {u8, i16, f32}},
      {"divide(in0, 2)", {u8, u32}},
      {"equal(in0, in1)"},
      {"equal(in0, in1)", {u8, u32}, f32},
      {"equal(in0, in1)", {i16}, u16},
      {"equal(in0, 255)", {u8, f32}},
      {"threshold(100)"},
      {"threshold(99.5)", {u8, u32}},
      {"threshold(-1)", {u8, i16}},
      {"threshold(4294967294)", {u8, u32}},
      {"convert(u8)"},
      {"convert(u16)"},
      {"convert(i16)"},
      {"convert(u32)"},
      {"convert(f32)"},
      {"convert(u16, scale=257)", {u8}},
      {"convert(u32, scale=-65537, offset=4000000000)", {u16}},
      {"convert(u8, scale=0.00389, offset=0.25)", {u16, f32}},
      {"convert(f32, scale=0.1, offset=-1)", {u8, u32}},
  });
  all.add_variants({
      {"sum_frames", u8, 1},
      {"mean_frames | angle(magnitude(in, in) | mean_frames)", f32},
  });
}

}  // namespace pixlane::reference

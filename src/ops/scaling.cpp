#include "ops/scaling.hpp"

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/resize.hpp"

namespace pixlane::ops {
namespace {

using formula::Value;
using graph::Expansion;

constexpr std::array<std::string_view, 5> method_words{"linear", "nearest", "area", "cubic", "lanczos"};
constexpr std::array<std::string_view, 5> fit_words{"stretch", "inside", "cover", "pad", "height"};

/// `colour(sample, alpha)` in each channel but the last, which is alpha.
template <class Colour>
Expansion::Value add_with_alpha(Expansion& steps, Expansion::Value image, Type type, const Colour& colour) {
  const graph::Element element = steps.element(image);
  return add_formula(steps, {image}, element.with_type(type), [&](auto samples) {
    const auto sample = [&](int channel) { return samples[0].builder().of_channel(samples[0], channel); };
    const int last = element.channels - 1;
    return by_channel(element.channels, [&](int channel) {
      const Value weighted = colour(sample(channel), sample(last));
      if (channel < last) return weighted;
      return weighted.is_float() ? as_float(sample(last)) : sample(last);
    });
  });
}

/// Pillow's `colour * alpha / 255`, and back.
Value premultiplied_byte(Value colour, Value alpha) {
  const Value product = colour * alpha + 128;
  return ((product >> 8) + product) >> 8;
}

Value straight_byte(Value colour, Value alpha) {
  const Value quotient = apply(formula::Op::floor, as_float(colour * 255) / as_float(formula::maximum(alpha, 1)));
  return select(formula::equal(alpha, 0), colour, to_sample(quotient, u8));
}

Scaling scaling_of(const graph::NodeData& node, const graph::Element& image) {
  Scaling scaling{.method = method_of(node), .filter = {}, .fit = static_cast<framing::Rule>(fit_of(node))};
  const bool antialias = node.flag("antialias") && scaling.method != Interpolation::nearest;
  if (antialias || scaling.method >= Interpolation::cubic) scaling.filter = filter_for(scaling.method, antialias);
  scaling.in_integers = antialias && image.type == u8;
  const auto& values = std::get<std::vector<double>>(node.argument("value"));
  if (values.size() != 1 && std::ssize(values) != image.channels) {
    fail<TypeError>("{}: value has {} numbers, and the image {} channel(s)", node.op->info.name, values.size(),
                    image.channels);
  }
  for (std::size_t c = 0; c < scaling.fill.size(); ++c)
    scaling.fill[c] = saturate(values[c % values.size()], image.type);
  return scaling;
}

}  // namespace

double Scaling::work() const {
  if (filter)
    return (*filter == resampling::Filter::lanczos3 || *filter == resampling::Filter::lanczos4 ? 6 : 4) * bilinear_work;
  return method == Interpolation::nearest ? 4 : bilinear_work;
}

std::optional<resampling::Filter> filter_for(Interpolation method, bool antialias) {
  using resampling::Filter;
  if (method == Interpolation::nearest) return Filter::nearest;
  if (method == Interpolation::area) return antialias ? Filter::box : Filter::area;
  if (method == Interpolation::cubic) return antialias ? Filter::cubic : Filter::sharp_cubic;
  if (method == Interpolation::lanczos) return antialias ? Filter::lanczos3 : Filter::lanczos4;
  return antialias ? std::optional(Filter::triangle) : std::nullopt;
}

Interpolation method_of(const graph::NodeData& node) {
  return static_cast<Interpolation>(std::ranges::find(method_words, node.word("method")) - method_words.begin());
}

Fit fit_of(const graph::NodeData& node) {
  return static_cast<Fit>(std::ranges::find(fit_words, node.word("fit")) - fit_words.begin());
}

std::vector<NamedArgument> scaling_arguments(const ResizeOptions& options) {
  return {choice_argument("resize", "method", options.method),
          choice_argument("resize", "fit", options.fit),
          flag_argument("antialias", options.antialias),
          flag_argument("alpha", options.alpha),
          {"value", options.value}};
}

std::vector<ParameterInfo> scaling_parameters() {
  return {
      choice_parameter("method", "How samples are blended.", {method_words.begin(), method_words.end()}, "linear"),
      choice_parameter("fit", "What becomes of another aspect ratio.", {fit_words.begin(), fit_words.end()}, "stretch"),
      flag_parameter("antialias", "Whether the filter widens as the image shrinks, as Pillow's does."),
      flag_parameter("alpha", "Whether the last channel is alpha, and weights the others."),
      {.name = "value",
       .kind = ParameterKind::list,
       .help = "The padding: one sample, or one for each channel.",
       .default_value = std::vector{0.0},
       .min = 1,
       .max = 4}};
}

Expansion::Value add_scaled(
    const graph::NodeData& node, Expansion& steps, Expansion::Value image,
    const std::function<std::shared_ptr<graph::Stage>(const graph::Element&, const Scaling&)>& make) {
  const graph::Element element = steps.element(image);
  Scaling scaling = scaling_of(node, element);
  const bool blends = scaling.method != Interpolation::nearest;
  if (blends && size_of(element.type) == 4 && element.type != f32) {
    fail<TypeError>("{}: {} takes only method=nearest; to blend it, add f32 before", node.op->info.name,
                    to_string(element.type));
  }
  if (node.flag("alpha") && element.channels % 2 != 0)
    fail<TypeError>("{}: alpha=true needs 2 or 4 channels, not {}", node.op->info.name, to_string(element.format));
  if (!node.flag("alpha") || !blends) return steps.add(make(element, scaling), {image});

  const auto last = static_cast<std::size_t>(element.channels - 1);
  const Type type = scaling.in_integers ? u8 : f32;
  for (std::size_t c = 0; c < last; ++c)
    scaling.fill[c] = saturate(scaling.fill[c] * scaling.fill[last] / (scaling.in_integers ? 255 : 1), type);
  const Expansion::Value weighted = add_with_alpha(steps, image, type, [&](Value colour, Value alpha) {
    return scaling.in_integers ? premultiplied_byte(colour, alpha) : as_float(colour) * as_float(alpha);
  });
  const Expansion::Value scaled = steps.add(make(element.with_type(type), scaling), {weighted});
  return add_with_alpha(steps, scaled, element.type, [&](Value colour, Value alpha) {
    return scaling.in_integers ? straight_byte(colour, alpha) : select(alpha > 0.0, colour / alpha, alpha.like(0));
  });
}

}  // namespace pixlane::ops

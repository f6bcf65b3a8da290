// A percentile from histograms. Each sample has a *key*, an unsigned integer in the samples' order. A key of 32 bits
// takes two histograms: one of its upper half, and one of the lower half of the keys whose upper half is the wanted
// one.
#include <limits>

#include "core/samples.hpp"
#include "ops/measurements.hpp"
#include "ops/varying.hpp"

namespace pixlane::ops {
namespace {

using formula::Op;
using formula::Value;
using graph::Expansion;

/// As `ordered_bits`.
Value in_order(Value bits) { return select(bits < 0, bits ^ 0x7FFFFFFF, bits); }

/// The key, less 2^31 for the types that have a sign. Every NaN has the greatest.
Value signed_key(Value sample) {
  if (!sample.is_float()) return sample;
  return select(formula::equal(sample, sample), in_order(apply(Op::bits, sample)),
                sample.builder().integer(0x7FFFFFFF));
}

Value upper_half(Value sample, Type type) { return (signed_key(sample) >> 16) + (type == u32 ? 0 : 0x8000); }

class Percentile {
 public:
  Percentile(const graph::NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in)
      : steps_(steps), image_(in[0]), element_(steps.element(in[0])), mask_(mask_argument(node, steps, in)) {
    if (!node.node_argument("q")) {
      percent_ = node.number("q");
      return;
    }
    const auto exact = [](std::span<const Value> numbers) { return numbers[0]; };
    given_percent_ =
        steps.element(in[1]).type == f64 ? in[1] : add_formula(steps, {in[1]}, graph::single_of(f64, 1), exact);
  }

  Expansion::Value add() {
    const Type type = element_.type;
    const int channels = element_.channels;
    if (type == Type::boolean || (is_integer(type) && size_of(type) <= 2)) {
      const auto key = [&](std::span<const Value> samples) { return samples[0] + (type == i16 ? 0x8000 : 0); };
      const bool is_key = !mask_ && (type == u8 || type == u16);
      const Expansion::Value rank =
          add_rank(is_key ? image_ : add_keys("keys", {}, size_of(type) == 1 ? u8 : u16, key));
      return add_formula(steps_, {rank}, measured_element(element_), [&](auto tables) {
        return load_column(tables[0].builder(), 0, 0, channels) - (type == i16 ? 0x8000 : 0);
      });
    }

    const Expansion::Value upper =
        add_rank(add_keys("upper keys", {}, u16, [&](auto samples) { return upper_half(samples[0], type); }));
    const Expansion::Value lower_keys = add_keys("lower keys", {upper}, u16, [&](auto samples) {
      formula::Builder& builder = samples[0].builder();
      const Value wanted = to_sample(load_column(builder, 1, 0, channels), u16);
      return select(formula::equal(upper_half(samples[0], type), wanted), signed_key(samples[0]) & 0xFFFF,
                    builder.integer(0));
    });
    auto stage = make_rank();
    stage->earlier_input = 1;
    stage->set_small(1, 2);
    const Expansion::Value lower = steps_.add(stage, {level_counts(steps_, lower_keys), upper});
    return add_formula(steps_, {upper, lower}, measured_element(element_), [&](auto tables) {
      formula::Builder& builder = tables[0].builder();
      const Value key = load_column(builder, 0, 0, channels) * 0x1p16 + load_column(builder, 1, 0, channels) -
                        (type == u32 ? 0 : 0x1p31);
      if (is_integer(type)) return key;
      const Value sample = as_float(apply(Op::from_bits, in_order(to_sample(key, i32))), key.domain());
      return select(formula::equal(key, key), sample, key);
    });
  }

 private:
  /// `key` of the image and of the `tables`, and 0 outside the mask.
  Expansion::Value add_keys(std::string_view name, std::vector<Expansion::Value> tables, Type type,
                            const std::function<Value(std::span<const Value>)>& key) {
    std::vector<Expansion::Value> inputs = std::move(tables);
    inputs.insert(inputs.begin(), image_);
    if (mask_) inputs.push_back(mask_->image);
    return steps_.shared(name, inputs, [&] {
      return add_formula(steps_, inputs, element_.with_type(type), [&](auto samples) {
        return mask_ ? select(as_truth(samples.back()), key(samples), samples[0].builder().integer(0)) : key(samples);
      });
    });
  }

  std::shared_ptr<Rank> make_rank() const {
    auto stage = std::make_shared<Rank>();
    stage->output = {Kind::array, f64, Format::unspecified, 2, graph::Axes::rows};
    stage->levels = size_of(element_.type) == 1 ? 256 : 65536;
    stage->channels = element_.channels;
    return stage;
  }

  Expansion::Value add_rank(Expansion::Value keys) {
    auto stage = make_rank();
    stage->percent = percent_;
    stage->last_is_nan = !is_integer(element_.type) && element_.type != Type::boolean;
    std::vector inputs{level_counts(steps_, keys)};
    if (given_percent_) {
      stage->percent_input = inputs.size();
      inputs.push_back(*given_percent_);
    }
    if (mask_) {
      stage->count_input = inputs.size();
      stage->counts_by_channel = mask_->channels > 1;
      inputs.push_back(mask_->totals);
    }
    stage->set_small(1, inputs.size());
    return steps_.add(stage, inputs);
  }

  Expansion& steps_;
  Expansion::Value image_;
  graph::Element element_;
  std::optional<Mask> mask_;
  double percent_ = 0;
  std::optional<Expansion::Value> given_percent_;
};

}  // namespace

Expansion::Value expand_percentile(const graph::NodeData& node, Expansion& steps,
                                   const std::vector<Expansion::Value>& in) {
  return Percentile(node, steps, in).add();
}

}  // namespace pixlane::ops

// The stages that correct each sample by arithmetic: powers and flat fields. A row is flat samples.
#include "ops/tone.hpp"

#include <limits>
#include <utility>
#include <vector>

#include "core/samples.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/pointwise_kernel.hpp"
#include "ops/sensor.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

PointwiseKernel::Layout layout_of(const graph::Stage& stage, Inputs inputs, std::int64_t step) {
  PointwiseKernel::Layout layout{step, stage.output.channels, {}, size_of(stage.output.type)};
  for (std::size_t i = 0; i < inputs.size(); ++i) layout.input_bytes[i] = size_of(inputs[i].type);
  return layout;
}

/// Converts its inputs to floats and its result from them, a chunk at a time.
class InFloats : public PointwiseKernel {
 protected:
  InFloats(const graph::Stage& stage, Inputs inputs)
      : PointwiseKernel(layout_of(stage, inputs, lanes<float>)),
        writer_(stage.output.type == f32 ? nullptr : writer_for<float>(stage.output.type)) {
    for (const graph::Element& input : inputs)
      readers_.push_back(input.type == f32 ? nullptr : reader_for<float>(input.type));
  }

  virtual void run_floats(const Sources& in, std::byte* out, std::int64_t count, bool stream) const = 0;

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const final {
    alignas(line_bytes) std::array<std::array<float, chunk_samples + line_bytes>, 3> buffers;  // NOLINT(*-member-init)
    for (std::int64_t x = 0; x < units; x += chunk_samples) {
      const std::int64_t count = std::min(chunk_samples, units - x);
      Sources floats{};
      for (std::size_t i = 0; i < readers_.size(); ++i) {
        floats[i] = in[i] + x * layout().input_bytes[i];
        if (readers_[i] != nullptr)
          readers_[i](std::exchange(floats[i], raw(buffers[i].data())), count, buffers[i].data());
      }
      std::byte* const to = out + x * layout().output_bytes;
      run_floats(floats, writer_ == nullptr ? to : raw(buffers[0].data()), count, stream && writer_ == nullptr);
      if (writer_ != nullptr) writer_(buffers[0].data(), {to, count, stream ? Store::stream : Store::exact});
    }
  }

  std::vector<Reader> readers_;
  Writer writer_;
};

class Power final : public InFloats {
 public:
  Power(const ops::Power& stage, Inputs inputs) : InFloats(stage, inputs), stage_(stage) {}

 private:
  template <std::size_t Count>
  static HWY_INLINE F32 horner(const std::array<float, Count>& coefficients, F32 x) {
    F32 sum = splat<float>(coefficients[0]);
    unrolled<Count - 1>([&](auto i) PIXLANE_INLINE { sum = fused(sum, x, splat<float>(coefficients[i + 1])); });
    return sum;
  }

  void run_floats(const Sources& in, std::byte* out, std::int64_t count, bool stream) const override {
    const F32 one = splat<float>(1);
    const F32 white = splat<float>(stage_.white);
    const F32 exponent = splat<float>(stage_.exponent);
    const F32 top = splat<float>(stage_.top);
    const std::byte* const from = in[0];
    for (std::int64_t x = 0; x < count * bytes_of<float>; x += vector_bytes) {
      const F32 sample = load<float>(from + x);
      const F32 t = sample / white;
      const I32 bits = as<std::int32_t>(hn::Min(t, one));
      const I32 e = hn::ShiftRight<23>(bits - splat<std::int32_t>(ops::Power::least_mantissa));
      const F32 f = as<float>(bits - hn::ShiftLeft<23>(e)) - one;
      const F32 log = fused(f, horner(ops::Power::log2_polynomial, f), hn::ConvertTo(tag<float>, e));
      const F32 y = hn::Max(log * exponent, splat<float>(-126));
      const F32 r = y - hn::Round(y);
      const F32 scale = as<float>(hn::ShiftLeft<23>(nearest(y) + splat<std::int32_t>(127)));
      const F32 power = fused(r, horner(ops::Power::exp2_polynomial, r), one) * scale * top;
      const F32 clipped = hn::IfThenZeroElse(t < splat<float>(std::numeric_limits<float>::min()), power);
      put(hn::IfThenElse(hn::IsNaN(sample), sample, clipped), out + x, stream);
    }
  }

  const ops::Power& stage_;
};

/// For inputs and a result that are all `T`, and a black level that is a sample. A difference below 0 gives the same
/// result as 0, so differences saturate in the samples' own lanes.
template <class T>
class FlatField final : public PointwiseKernel {
 public:
  FlatField(const ops::FlatField& stage, Inputs inputs)
      : PointwiseKernel(layout_of(stage, inputs, line_bytes / bytes_of<T>)), stage_(stage) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const override {
    const std::byte* const image = in[0];
    const std::byte* const flat = in[stage_.dark ? 1 : 2];
    std::array<T, lanes<T>> black{};
    black.fill(static_cast<T>(stage_.dark.value_or(0)));
    const std::byte* const darks = stage_.dark ? raw(black.data()) : in[1];
    const std::int64_t moves = stage_.dark ? 0 : -1;
    const F32 level = splat<float>(stage_.level);
    const F32 most = splat<float>(std::numeric_limits<T>::max());
    const I32 sample = splat<std::int32_t>(std::numeric_limits<T>::max());
    for (std::int64_t line = 0; line < units * bytes_of<T>; line += line_bytes) {
      prefetch(image + line + prefetch_distance);
      prefetch(flat + line + prefetch_distance);
      prefetch(darks + ((line + prefetch_distance) & moves));
      unrolled<line_bytes / vector_bytes>([&](auto v) PIXLANE_INLINE {
        const std::int64_t x = line + std::int64_t{v} * vector_bytes;
        const Vec<T> dark = load<T>(darks + (x & moves));
        const Vec<T> signal = hn::SaturatedSub(load<T>(image + x), dark);
        const Vec<T> gain = hn::SaturatedSub(load<T>(flat + x), dark);
        I32 results = splat<std::int32_t>(0);
        // Each turn takes one sample of every 32-bit lane.
        unrolled<4 / sizeof(T)>([&](auto turn) PIXLANE_INLINE {
          constexpr int shift = 8 * sizeof(T) * turn;
          const auto part = [&](Vec<T> all) PIXLANE_INLINE {
            const I32 low = as<std::int32_t>(hn::ShiftRight<shift>(as<std::uint32_t>(all)));
            return hn::ConvertTo(tag<float>, shift + 8 * sizeof(T) == 32 ? low : low & sample);
          };
          // A dead pixel's NaN must not spill into its neighbours. x86 gives the second operand for it.
          const I32 whole = nearest(hn::Min(part(signal) * level / part(gain), most));
          results |= hn::ShiftLeft<shift>(PIXLANE_X86 ? whole : whole & sample);
        });
        put(hn::IfThenElse(gain == splat<T>(0), signal, as<T>(results)), out + x, stream);
      });
    }
  }

  const ops::FlatField& stage_;
};

class MixedFlatField final : public InFloats {
 public:
  MixedFlatField(const ops::FlatField& stage, Inputs inputs) : InFloats(stage, inputs), stage_(stage) {}

 private:
  void run_floats(const Sources& in, std::byte* out, std::int64_t count, bool stream) const override {
    const std::byte* const image = in[0];
    const std::byte* const darks = stage_.dark ? nullptr : in[1];
    const std::byte* const flat = in[stage_.dark ? 1 : 2];
    const F32 black = splat<float>(stage_.dark.value_or(0));
    const F32 level = splat<float>(stage_.level);
    for (std::int64_t x = 0; x < count * bytes_of<float>; x += vector_bytes) {
      const F32 dark = darks == nullptr ? black : load<float>(darks + x);
      const F32 signal = load<float>(image + x) - dark;
      const F32 gain = load<float>(flat + x) - dark;
      put(hn::IfThenElse(gain > splat<float>(0), signal * level / gain, signal), out + x, stream);
    }
  }

  const ops::FlatField& stage_;
};

}  // namespace

KernelPtr make_tone(const graph::Stage& stage, Inputs inputs) {
  const Type type = stage.output.type;
  if (const auto* power = stage.as<ops::Power>()) return std::make_unique<Power>(*power, inputs);
  const auto* flat = stage.as<ops::FlatField>();
  if (flat == nullptr) return nullptr;
  const bool is_alike = std::ranges::count(inputs, type, &graph::Element::type) == std::ssize(inputs) &&
                        (!flat->dark || saturate(*flat->dark, type) == *flat->dark);
  if (is_alike && type == u8) return std::make_unique<FlatField<std::uint8_t>>(*flat, inputs);
  if (is_alike && type == u16) return std::make_unique<FlatField<std::uint16_t>>(*flat, inputs);
  return std::make_unique<MixedFlatField>(*flat, inputs);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

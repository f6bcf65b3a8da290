// The stages that work sample by sample. A row is flat samples. Operands of the result's own narrow type stay in lanes
// of that type and saturate; all others go through the lanes that the stage's precision names, where nothing overflows.
#include "core/samples.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/gradient.hpp"
#include "cpu/pointwise_kernel.hpp"
#include "ops/frames.hpp"
#include "ops/gradient.hpp"
#include "ops/pointwise.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Function = ops::Arithmetic::Function;
using Number = ops::Arithmetic::Number;
using Precision = ops::Arithmetic::Precision;

/// Lanes in memory. With a mask of 0 every vector is the first, which makes a number an operand like any other.
struct Operand {
  const std::byte* data;
  std::int64_t mask;
};

using Loop = void (*)(Operand a, Operand b, double offset, std::byte* out, std::int64_t bytes, bool stream);

template <bool Least, class V>
HWY_INLINE V extreme(V a, V b) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return Least ? hn::Min(a, b) : hn::Max(a, b);
  } else {
    const V ordered = hn::IfThenElse(a == b, Least ? a | b : a & b, hn::IfThenElse(Least ? a < b : b < a, a, b));
    return hn::IfThenElse(hn::IsNaN(a), a, ordered);
  }
}

template <Function F>
struct Apply {
  template <class V>
  static HWY_INLINE V to(V a, V b, V c) {
    using T = hn::TFromV<V>;
    if constexpr (F == Function::minimum || F == Function::maximum) {
      return extreme<F == Function::minimum>(a, b);
    } else if constexpr (F == Function::equal || F == Function::greater) {
      return hn::IfThenElseZero(F == Function::equal ? a == b : a > b, splat<T>(255));
    } else if constexpr (sizeof(T) < 4) {
      if constexpr (F == Function::add) return hn::SaturatedAdd(a, b);
      if constexpr (F == Function::subtract) return hn::SaturatedSub(a, b);
      return hn::SaturatedSub(hn::Max(a, b), hn::Min(a, b));
    } else if constexpr (F == Function::add) {
      return a + b;
    } else if constexpr (F == Function::subtract) {
      return a - b;
    } else if constexpr (F == Function::absdiff) {
      return hn::Abs(a - b);
    } else if constexpr (std::is_integral_v<T>) {
      return F == Function::scale ? a * b + c : a * b;
    } else if constexpr (F == Function::scale) {
      return fused(a, b, c);
    } else {
      return F == Function::divide ? a / b : a * b;
    }
  }
};

struct L1Norm {
  static HWY_INLINE F32 to(F32 x, F32 y, F32 /*unused*/) { return hn::Abs(x) + hn::Abs(y); }
};

struct L2Norm {
  static HWY_INLINE F32 to(F32 x, F32 y, F32 /*unused*/) { return length(x, y); }
};

struct Direction {
  static HWY_INLINE F32 to(F32 x, F32 y, F32 /*unused*/) { return degrees(x, y); }
};

template <class Lane, class Op>
void loop(Operand a, Operand b, double offset, std::byte* out, std::int64_t bytes, bool stream) {
  const Vec<Lane> c = splat<Lane>(offset);
  for (std::int64_t x = 0; x < bytes; x += vector_bytes) {
    Vec<Lane> v = Op::to(load<Lane>(a.data + (x & a.mask)), load<Lane>(b.data + (x & b.mask)), c);
    if constexpr (std::is_same_v<Lane, double>) v += splat<double>(0);
    put(v, out + x, stream);
  }
}

/// Null for what lanes of this type cannot do.
template <class Lane>
Loop loop_for(Function function) {
  Loop found = nullptr;
  const auto among = [&]<Function... Fs>() { ((found = function == Fs ? loop<Lane, Apply<Fs>> : found), ...); };
  using enum Function;
  among.template operator()<add, subtract, absdiff, minimum, maximum, equal, greater>();
  if constexpr (sizeof(Lane) >= 4) among.template operator()<multiply, scale>();
  if constexpr (!std::is_integral_v<Lane>) among.template operator()<divide>();
  return found;
}

/// What to do to each sample.
struct Recipe {
  Loop loop = nullptr;
  Number number_is = Number::neither;
  double number = 0;
  double offset = 0;
  std::int64_t lane_bytes = 0;
  /// The number, in every lane.
  std::array<std::byte, vector_bytes> numbers{};
  /// Null where the samples are lanes already.
  std::array<Reader, 2> readers{};
  Writer writer = nullptr;
};

class Samplewise final : public PointwiseKernel {
 public:
  Samplewise(const Layout& layout, const Recipe& recipe) : PointwiseKernel(layout), recipe_(recipe) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const override {
    using Buffer = std::array<double, chunk_samples + line_bytes>;
    alignas(line_bytes) std::array<Buffer, 2> buffers;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const bool converts = recipe_.writer != nullptr || recipe_.readers != std::array<Reader, 2>{};
    for (std::int64_t x = 0, count = 0; x < units; x += count) {
      count = converts ? std::min(chunk_samples, units - x) : units;
      const auto operand = [&](std::size_t i) -> Operand {
        if (in[i] == nullptr) return {recipe_.numbers.data(), 0};
        const std::byte* from = in[i] + x * layout().input_bytes[i];
        if (recipe_.readers[i] == nullptr) return {from, -1};
        recipe_.readers[i](from, count, buffers[i].data());
        return {raw(buffers[i].data()), -1};
      };
      Operand a = operand(0);
      Operand b = operand(1);
      if (recipe_.number_is == Number::first) std::swap(a, b);
      std::byte* const to = out + x * layout().output_bytes;
      if (recipe_.writer == nullptr) {
        recipe_.loop(a, b, recipe_.offset, to, count * recipe_.lane_bytes, stream);
      } else {
        recipe_.loop(a, b, recipe_.offset, raw(buffers[0].data()), count * recipe_.lane_bytes, false);
        recipe_.writer(buffers[0].data(), {to, count, stream ? Store::stream : Store::exact});
      }
    }
  }

  Recipe recipe_;
};

/// Fills in how the samples get into lanes and out. With `Lane` as double, a `u32` element of twice `channels` is a
/// total.
template <class Lane>
KernelPtr in_lanes(Recipe recipe, Inputs inputs, const graph::Element& output, int channels) {
  const auto is_lanes = [&](const graph::Element& element) {
    return sizeof(Lane) < 4 || element.channels != channels || (std::is_same_v<Lane, float> && element.type == f32);
  };
  PointwiseKernel::Layout layout{vector_bytes, channels, {}, output.pixel_bytes() / channels};
  for (std::size_t i = 0; i < inputs.size(); ++i) layout.input_bytes[i] = inputs[i].pixel_bytes() / channels;
  if constexpr (sizeof(Lane) >= 4) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!is_lanes(inputs[i])) recipe.readers[i] = reader_for<Lane>(inputs[i].type);
    }
    if (!is_lanes(output)) recipe.writer = writer_for<Lane>(output.type);
  }
  recipe.lane_bytes = bytes_of<Lane>;
  put(splat<Lane>(recipe.number), recipe.numbers.data());
  return std::make_unique<Samplewise>(layout, recipe);
}

template <class Lane>
KernelPtr arithmetic(const ops::Arithmetic& stage, Inputs inputs) {
  const Recipe recipe{loop_for<Lane>(stage.function), stage.number_is, stage.number, stage.offset};
  return recipe.loop == nullptr ? nullptr : in_lanes<Lane>(recipe, inputs, stage.output, stage.output.channels);
}

KernelPtr choose_lanes(const ops::Arithmetic& stage, Inputs inputs) {
  if (stage.precision == Precision::f32) return arithmetic<float>(stage, inputs);
  if (stage.precision == Precision::f64) return arithmetic<double>(stage, inputs);
  const Type type = stage.output.type;
  KernelPtr kernel;
  if (inputs.front().type == type && inputs.back().type == type && saturate(stage.number, type) == stage.number) {
    if (type == u8) kernel = arithmetic<std::uint8_t>(stage, inputs);
    if (type == u16) kernel = arithmetic<std::uint16_t>(stage, inputs);
    if (type == i16) kernel = arithmetic<std::int16_t>(stage, inputs);
  }
  return kernel ? std::move(kernel) : arithmetic<std::int32_t>(stage, inputs);
}

}  // namespace

KernelPtr make_arithmetic(const graph::Stage& stage, Inputs inputs) {
  const graph::Element& output = stage.output;
  if (const auto* own = stage.as<ops::Arithmetic>()) return choose_lanes(*own, inputs);
  if (const auto* own = stage.as<ops::Magnitude>()) {
    return in_lanes<float>({own->norm == Norm::l1 ? loop<float, L1Norm> : loop<float, L2Norm>}, inputs, output,
                           output.channels);
  }
  if (stage.as<ops::Angle>() != nullptr)
    return in_lanes<float>({loop<float, Direction>}, inputs, output, output.channels);
  if (stage.as<ops::AddToTotal>() != nullptr) {
    return in_lanes<double>({loop_for<double>(Function::add)}, inputs, output, inputs[1].channels);
  }
  if (const auto* own = stage.as<ops::DivideTotal>()) {
    return in_lanes<double>({loop_for<double>(Function::divide), Number::second, own->divisor}, inputs, output,
                            output.channels);
  }
  return nullptr;
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

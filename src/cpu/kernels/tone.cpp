// The stages that correct each sample: tables, powers and flat fields. A row is flat samples.
#include "ops/tone.hpp"

#include <limits>
#include <utility>
#include <vector>

#include "core/samples.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/pointwise_kernel.hpp"
#include "ops/sensor.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// The stage's tables with an entry for every sample of `In`, so that no index needs clamping.
template <class In, class Out>
std::vector<Out> full_tables(const ops::ToneTable& stage) {
  constexpr std::size_t all = std::size_t{1} << 8 * sizeof(In);
  const auto entries = static_cast<std::size_t>(stage.entries);
  std::vector<Out> full(static_cast<std::size_t>(stage.tables) * all);
  for (std::size_t table = 0; table < static_cast<std::size_t>(stage.tables); ++table) {
    Out* const to = full.data() + table * all;
    std::memcpy(to, stage.bytes.data() + table * entries * sizeof(Out), entries * sizeof(Out));
    std::fill(to + entries, to + all, to[entries - 1]);
  }
  return full;
}

#if HWY_TARGET == HWY_AVX3_DL
/// From a table of 128 bytes, whatever an index's top bit is.
HWY_INLINE __m512i look_up_half(const std::uint8_t* table, U8 index) {
  return _mm512_permutex2var_epi8(load<std::uint8_t>(table).raw, index.raw, load<std::uint8_t>(table + 64).raw);
}

HWY_INLINE U8 look_up(const std::uint8_t* table, U8 index) {
  return U8{_mm512_mask_blend_epi8(_mm512_movepi8_mask(index.raw), look_up_half(table, index),
                                   look_up_half(table + 128, index))};
}

/// A curve from up to 12 bits to 8 that, past its first entries, never rises by more than 1, as tone curves do. An
/// entry is the first of its run of 16 plus the rises up to it, and those are bits, so three tables of bytes hold them
/// all.
class GentleCurve final : public PointwiseKernel {
 public:
  /// Null if the table is no such curve.
  static KernelPtr make(const ops::ToneTable& stage) {
    if (stage.tables != 1 || stage.entries > entries || stage.output.type != u8) return nullptr;
    const std::vector<std::uint8_t> table = full_tables<std::uint16_t, std::uint8_t>(stage);
    auto curve = std::make_unique<GentleCurve>(stage.output.channels);
    std::copy_n(table.begin(), curve->first_.size(), curve->first_.begin());
    for (std::size_t i = curve->first_.size(); i < entries; ++i) {
      const int rise = i % 16 == 0 ? 0 : table[i] - table[i - 1];
      if (rise < 0 || rise > 1) return nullptr;
      if (i % 16 == 0) curve->starts_[i / 16] = table[i];
      curve->rises_[i / 8 % 2][i / 16] |= static_cast<std::uint8_t>(rise << i % 8);
    }
    return curve;
  }

  explicit GentleCurve(int channels) : PointwiseKernel({vector_bytes, channels, {2}, 1}) {}

 private:
  static constexpr int entries = 4096;

  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const override {
    const std::byte* const from = in[0];
    const U8 low_rises = block_pattern([](int i) { return (2 << i) - 1; });
    const U8 high_rises = block_pattern([](int i) { return ((2 << i) - 1) >> 8; });
    const auto count = [](U8 bits) PIXLANE_INLINE { return U8{_mm512_popcnt_epi8(bits.raw)}; };
    for (std::int64_t x = 0; x < units; x += vector_bytes) {
      const auto samples = [&](std::int64_t at) PIXLANE_INLINE {
        prefetch(from + at + prefetch_distance);
        return as<std::int16_t>(hn::Min(load<std::uint16_t>(from + at), splat<std::uint16_t>(entries - 1)));
      };
      const Words v{samples(2 * x), samples(2 * x + vector_bytes)};
      const U8 run = narrow_blocks({hn::ShiftRight<4>(v.low), hn::ShiftRight<4>(v.high)});
      const U8 low = narrow_blocks({v.low & splat<std::int16_t>(127), v.high & splat<std::int16_t>(127)});
      const U8 later = look_up(starts_.data(), run) +
                       count(look_up(rises_[0].data(), run) & hn::TableLookupBytes(low_rises, low)) +
                       count(look_up(rises_[1].data(), run) & hn::TableLookupBytes(high_rises, low));
      const auto is_first = run < splat<std::uint8_t>(first_.size() / 16);
      put(join_halves(hn::IfThenElse(is_first, U8{look_up_half(first_.data(), low)}, later)), out + x, stream);
    }
  }

  alignas(line_bytes) std::array<std::uint8_t, 128> first_{};
  std::array<std::uint8_t, entries / 16> starts_{};
  std::array<std::array<std::uint8_t, entries / 16>, 2> rises_{};
};
#endif

/// One table from bytes to bytes, by shuffles.
class ByteTable final : public PointwiseKernel {
 public:
  explicit ByteTable(const ops::ToneTable& stage)
      : PointwiseKernel({vector_bytes, stage.output.channels, {1}, 1}),
        table_(full_tables<std::uint8_t, std::uint8_t>(stage)) {
    // A sample goes through the 16 entries that hold it and all before those in its half, so each holds a difference.
    for (std::size_t i = 255; i >= 16 && HWY_TARGET != HWY_AVX3_DL; --i)
      table_[i] ^= i % 128 >= 16 ? table_[i - 16] : 0;
  }

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const override {
    const std::byte* const from = in[0];
    const std::uint8_t* const table = table_.data();
    for (std::int64_t x = 0; x < units; x += vector_bytes) {
      prefetch(from + x + prefetch_distance);
      const U8 v = load<std::uint8_t>(from + x);
#if HWY_TARGET == HWY_AVX3_DL
      put(look_up(table, v), out + x, stream);
#else
      U8 index = v & splat<std::uint8_t>(127);
      U8 low = splat<std::uint8_t>(0);
      U8 high = low;
      unrolled<8>([&](auto k) PIXLANE_INLINE {
        const U8 lookup = PIXLANE_X86 ? index : index & splat<std::uint8_t>(0x8F);
        low = held(low ^ hn::TableLookupBytesOr0(hn::LoadDup128(tag<std::uint8_t>, table + 16 * k), lookup));
        high = held(high ^ hn::TableLookupBytesOr0(hn::LoadDup128(tag<std::uint8_t>, table + 128 + 16 * k), lookup));
        index = held(index - splat<std::uint8_t>(16));
      });
      put(hn::IfThenElse(hn::RebindMask(tag<std::uint8_t>, as<std::int8_t>(v) < splat<std::int8_t>(0)), high, low),
          out + x, stream);
#endif
    }
  }

  std::vector<std::uint8_t> table_;
};

/// Any tables, by loads into the lanes of 16 bytes, which is quicker than a gather. `Out` is the unsigned type of the
/// result's size. The tables repeat after `Period` samples.
template <class In, class Out, std::size_t Period>
class Tables final : public PointwiseKernel {
 public:
  explicit Tables(const ops::ToneTable& stage)
      : PointwiseKernel(
            {16, stage.output.channels / stage.tables, {stage.tables * bytes_of<In>}, stage.tables * bytes_of<Out>}),
        tables_(full_tables<In, Out>(stage)),
        count_(static_cast<std::size_t>(stage.tables)) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const override {
    constexpr hn::Full128<Out> block;
    constexpr hn::Full128<std::uint8_t> bytes;
    constexpr std::size_t n = 16 / sizeof(Out);
    std::array<const Out*, Period> tables{};
    for (std::size_t i = 0; i < Period; ++i) tables[i] = tables_.data() + (i % count_ << 8 * sizeof(In));
    const std::byte* from = in[0];
    for (const std::byte* const end = out + units * layout().output_bytes; out != end;
         out += 16, from += n * sizeof(In)) {
      prefetch(from + prefetch_distance);
      auto v = hn::Zero(block);
      // Two indices to a load, since loads are the bound.
      unrolled<n / 2>([&](auto i) PIXLANE_INLINE {
        std::conditional_t<sizeof(In) == 1, std::uint16_t, std::uint32_t> both = 0;
        std::memcpy(&both, from + i * sizeof both, sizeof both);
        v = hn::InsertLane(v, 2 * i, tables[2 * i % Period][static_cast<In>(both)]);
        v = hn::InsertLane(v, 2 * i + 1, tables[(2 * i + 1) % Period][std::size_t{both} >> 8 * sizeof(In)]);
      });
      auto* const to = reinterpret_cast<std::uint8_t*>(out);
      stream ? hn::Stream(hn::BitCast(bytes, v), bytes, to) : hn::StoreU(hn::BitCast(bytes, v), bytes, to);
      if constexpr (Period == 3) tables = {tables[n % 3], tables[(n + 1) % 3], tables[(n + 2) % 3]};
    }
  }

  std::vector<Out> tables_;
  std::size_t count_;
};

template <class In, class Out>
KernelPtr make_tables(const ops::ToneTable& stage) {
  if (stage.tables == 3) return std::make_unique<Tables<In, Out, 3>>(stage);
  return std::make_unique<Tables<In, Out, 4>>(stage);
}

template <class In>
KernelPtr make_tables(const ops::ToneTable& stage) {
  const int size = size_of(stage.output.type);
  if (size == 1) return make_tables<In, std::uint8_t>(stage);
  return size == 2 ? make_tables<In, std::uint16_t>(stage) : make_tables<In, std::uint32_t>(stage);
}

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
  if (const auto* table = stage.as<ops::ToneTable>()) {
#if HWY_TARGET == HWY_AVX3_DL
    if (KernelPtr curve = inputs.front().type == u16 ? GentleCurve::make(*table) : nullptr) return curve;
#endif
    if (inputs.front().type == u16) return make_tables<std::uint16_t>(*table);
    return type == u8 && table->tables == 1 ? std::make_unique<ByteTable>(*table) : make_tables<std::uint8_t>(*table);
  }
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

// The kernels of lut, and of gamma on integers. A row is flat samples.
#include <vector>

#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/pointwise_kernel.hpp"
#include "ops/tone.hpp"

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
KernelPtr make_loading(const ops::ToneTable& stage) {
  if (stage.tables == 3) return std::make_unique<Tables<In, Out, 3>>(stage);
  return std::make_unique<Tables<In, Out, 4>>(stage);
}

template <class In>
KernelPtr make_loading(const ops::ToneTable& stage) {
  const int size = size_of(stage.output.type);
  if (size == 1) return make_loading<In, std::uint8_t>(stage);
  return size == 2 ? make_loading<In, std::uint16_t>(stage) : make_loading<In, std::uint32_t>(stage);
}

KernelPtr make_tables(const ops::ToneTable& stage, Inputs inputs) {
  const Type type = stage.output.type;
#if HWY_TARGET == HWY_AVX3_DL
  if (KernelPtr curve = inputs.front().type == u16 ? GentleCurve::make(stage) : nullptr) return curve;
#endif
  if (inputs.front().type == u16) return make_loading<std::uint16_t>(stage);
  return type == u8 && stage.tables == 1 ? std::make_unique<ByteTable>(stage) : make_loading<std::uint8_t>(stage);
}

}  // namespace

void add_tables(KernelTable& table) { table.add(make_tables); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

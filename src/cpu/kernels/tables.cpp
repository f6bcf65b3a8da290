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
    if (stage.tables != 1 || stage.entries > entries || stage.output.type != u8 || stage.bytes.empty()) return nullptr;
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
      put_output(join_halves(hn::IfThenElse(is_first, U8{look_up_half(first_.data(), low)}, later)), out + x, stream);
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
  ByteTable(const ops::ToneTable& stage, const std::byte* samples)
      : PointwiseKernel({vector_bytes, stage.output.channels, {1}, 1}) {
    for (int i = 0; i < 256; ++i)
      table_.data()[i] =
          sample_at<std::uint8_t>(samples, std::int64_t{std::min(i, stage.entries - 1)} * stage.entry_step);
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
      put_output(look_up(table, v), out + x, stream);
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
      put_output(
          hn::IfThenElse(hn::RebindMask(tag<std::uint8_t>, as<std::int8_t>(v) < splat<std::int8_t>(0)), high, low),
          out + x, stream);
#endif
    }
  }

  alignas(line_bytes) std::array<std::uint8_t, 256> table_{};
};

/// Makes `bytes` of results by loads into the lanes of 16 bytes, which is quicker than a gather. `Out` is the unsigned
/// type of the result's size. There are `count` tables, `step` bytes apart, which repeat after `Period` samples.
template <class In, class Out, std::size_t Period>
void load_entries(const std::byte* first, std::int64_t count, std::int64_t step, const std::byte* from, std::byte* out,
                  std::int64_t bytes, bool stream) {
  constexpr hn::Full128<Out> block;
  constexpr hn::Full128<std::uint8_t> block_of_bytes;
  constexpr std::size_t n = 16 / sizeof(Out);
  std::array<const std::byte*, Period> tables{};
  for (std::int64_t i = 0; const std::byte*& table : tables) table = first + i++ % count * step;
  for (const std::byte* const end = out + bytes; out != end; out += 16, from += n * sizeof(In)) {
    prefetch(from + prefetch_distance);
    auto v = hn::Zero(block);
    // Four indices to a load, since loads are the bound.
    unrolled<n / 4>([&](auto i) PIXLANE_INLINE {
      const auto four = sample_at<std::conditional_t<sizeof(In) == 1, std::uint32_t, std::uint64_t>>(from, i);
      unrolled<4>([&](auto k) PIXLANE_INLINE {
        const auto index = static_cast<In>(four >> 8 * sizeof(In) * k);
        v = hn::InsertLane(v, 4 * i + k, sample_at<Out>(tables[(4 * i + k) % Period], index));
      });
    });
    auto* const to = reinterpret_cast<std::uint8_t*>(out);
    const auto result = hn::BitCast(block_of_bytes, v);
    stream ? hn::Stream(result, block_of_bytes, to) : hn::StoreU(result, block_of_bytes, to);
    if constexpr (Period == 3) tables = {tables[n % 3], tables[(n + 1) % 3], tables[(n + 2) % 3]};
  }
}

template <class In, class Out, std::size_t Period>
class Tables final : public PointwiseKernel {
 public:
  explicit Tables(const ops::ToneTable& stage)
      : PointwiseKernel(
            {16, stage.output.channels / stage.tables, {stage.tables * bytes_of<In>}, stage.tables * bytes_of<Out>}),
        tables_(full_tables<In, Out>(stage)),
        count_(stage.tables) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const override {
    load_entries<In, Out, Period>(raw(tables_.data()), count_, bytes_of<Out> << 8 * sizeof(In), in[0], out,
                                  units * layout().output_bytes, stream);
  }

  std::vector<Out> tables_;
  std::int64_t count_;
};

/// The same for tables that come with the call, which it reads where they are.
template <class In, class Out, std::size_t Period>
class GivenTables final : public Kernel {
 public:
  explicit GivenTables(const ops::ToneTable& stage) : stage_(stage) {
    // A ByteTable is made for each band.
    band_rows = 8;
  }

  void run(const Band& band) const override {
    const std::byte* const samples = band.small->data;
    if (sizeof(In) == 1 && sizeof(Out) == 1 && stage_.tables == 1) return ByteTable(stage_, samples).run(band);
    for (std::int64_t r = 0; r < band.rows.count(); ++r)
      run_row(samples, band.inputs[0][r], band.out[r], band.width * stage_.output.channels);
  }

 private:
  /// Whole vectors and whole pixels.
  static constexpr std::int64_t group = 3 * line_bytes;

  void run_row(const std::byte* samples, const std::byte* from, std::byte* to, std::int64_t count) const {
    const std::int64_t step = stage_.entry_step;
    const std::int64_t table_bytes = stage_.table_step * bytes_of<Out>;
    const auto last = static_cast<In>(stage_.entries - 1);
    const std::int64_t whole = step * last <= std::numeric_limits<std::uint16_t>::max() ? count / group * group : 0;
    for (std::int64_t x = 0, length = 0; x < whole; x += length) {
      const std::byte* const indices = from + x * bytes_of<In>;
      std::byte* const out = to + x * bytes_of<Out>;
      if (step == 1 && last == std::numeric_limits<In>::max()) {
        length = whole;
        load_entries<In, Out, Period>(samples, stage_.tables, table_bytes, indices, out, length * bytes_of<Out>, false);
        continue;
      }
      using Word = std::uint16_t;
      std::array<Word, 8 * group> places;  // NOLINT(*-member-init)
      length = std::min(whole - x, std::ssize(places));
      for (std::int64_t i = 0; i < length; i += lanes<Word>)
        put(hn::Min(load_as<Word, In>(indices + i * bytes_of<In>), splat<Word>(last)) * splat<Word>(step),
            places.data() + i);
      load_entries<Word, Out, Period>(samples, stage_.tables, table_bytes, raw(places.data()), out,
                                      length * bytes_of<Out>, false);
    }
    for (std::int64_t k = 0; k < stage_.tables; ++k) {
      for (std::int64_t i = whole + k; i < count; i += stage_.tables)
        set_sample(to, i, sample_at<Out>(samples + k * table_bytes, std::min(sample_at<In>(from, i), last) * step));
    }
  }

  const ops::ToneTable& stage_;
};

template <class In, class Out, std::size_t Period>
KernelPtr make_loading(const ops::ToneTable& stage) {
  if (stage.bytes.empty()) return std::make_unique<GivenTables<In, Out, Period>>(stage);
  return std::make_unique<Tables<In, Out, Period>>(stage);
}

template <class In, class Out>
KernelPtr make_loading(const ops::ToneTable& stage) {
  return stage.tables == 3 ? make_loading<In, Out, 3>(stage) : make_loading<In, Out, 4>(stage);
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
  if (type == u8 && stage.tables == 1 && !stage.bytes.empty())
    return std::make_unique<ByteTable>(stage, stage.bytes.data());
  return make_loading<std::uint8_t>(stage);
}

}  // namespace

void add_tables(KernelTable& table) { table.add(make_tables); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// Sums over frames. A row is flat samples. The running total of a band lies in scratch memory between groups of frames,
// in the narrowest lanes that hold `frames` times the greatest sample; doubles hold any sum below 2^53.
#include "ops/frames.hpp"

#include "core/samples.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/word_division.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// Less than for one stream, since the requests of all frames share the queues.
constexpr std::int64_t frame_prefetch_distance = 512;

std::int64_t largest_sample(Type type) { return std::max(highest(type), -lowest(type)); }

template <class Total>
class FrameSum : public Kernel {
 public:
  explicit FrameSum(const ops::SumFrames& stage) : stage_(stage) {}

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return extent.band_rows * pitch(extent.width) * bytes_of<Total>;
  }

 protected:
  std::int64_t pitch(std::int64_t width) const {
    return round_up(width * stage_.output.channels, line_bytes) + line_bytes;
  }
  Total* total_of(const Band& band, std::int64_t row) const {
    return reinterpret_cast<Total*>(band.scratch) + row * pitch(band.width);
  }
  bool is_last(const Band& band) const { return band.first + std::ssize(band.inputs) == stage_.frames; }
  const ops::SumFrames& stage() const { return stage_; }

 private:
  const ops::SumFrames& stage_;
};

/// For `u8` frames whose sum fits 16 bits, in one pass over all the frames in hand.
template <class Out>
class WordSum final : public FrameSum<std::uint16_t> {
 public:
  WordSum(const ops::SumFrames& stage, const WordDivision& division) : FrameSum(stage), division_(division) {
    band_rows = 16;
  }

  void run(const Band& band) const override {
    const std::int64_t samples = band.width * stage().output.channels;
    // Packed rows are one long row, which has only two ragged ends.
    if (band.first == 0 && is_last(band) && is_packed(band.out, band, samples * bytes_of<Out>) &&
        std::ranges::all_of(band.inputs, [&](RowList rows) { return is_packed(rows, band, samples); })) {
      const Target all{band.out[0], band.rows.count() * samples, band.store};
      return (this->*adder<Out>(band.inputs.size()))(band, 0, all.count, nullptr, all);
    }
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      std::uint16_t* total = total_of(band, r);
      if (is_last(band)) {
        (this->*adder<Out>(band.inputs.size()))(band, r, samples, total, {band.out[r], samples, band.store});
      } else {
        (this->*adder<std::uint16_t>(band.inputs.size()))(band, r, samples, total,
                                                          {raw(total), round_up(samples, line_bytes), Store::loose});
      }
    }
  }

 private:
  static bool is_packed(RowList rows, const Band& band, std::int64_t bytes) {
    std::ptrdiff_t gaps = 0;
    for (std::int64_t r = 1; r < band.rows.count(); ++r) gaps |= rows[r] - rows[r - 1] - bytes;
    return gaps == 0;
  }

  /// Adds a line of each of `Count` frames, in block order.
  template <std::size_t Count>
  static HWY_INLINE LineSums sum_of(const std::array<const std::byte*, Count>& lines) {
    LineSums sums;
    PIXLANE_UNROLL
    for (std::size_t i = 0; i < Count; i += 2) {
      const bool is_pair = i + 1 < Count;
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        const U8 a = held(load<std::uint8_t>(lines[i] + v * vector_bytes));
        const U8 b = is_pair ? held(load<std::uint8_t>(lines[i + 1] + v * vector_bytes)) : splat<std::uint8_t>(0);
        const Words sum = is_pair ? widened_sum(a, b) : zip(a, b);
        sums[v] = i == 0 ? sum : sums[v] + sum;
      });
    }
    return sums;
  }

  template <class T, std::size_t Count>
  void add(const Band& band, std::int64_t row, std::int64_t samples, const std::uint16_t* total, Target target) const {
    std::array<const std::byte*, Count> frames{};
    PIXLANE_UNROLL
    for (std::size_t i = 0; i < Count; ++i) frames[i] = band.inputs[i][row];
    std::array<std::byte, Count * line_bytes> ends;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const bool starts = band.first == 0;
    const I16 start = splat<std::int16_t>(division_.start);
    const WordDivider divider(division_);

    sweep<T, line_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      PIXLANE_UNROLL
      for (const std::byte* frame : frames) prefetch(frame + x + frame_prefetch_distance);
      std::array<const std::byte*, Count> lines{};
      unrolled<Count>([&](auto i) PIXLANE_INLINE { lines[i] = frames[i] + x; });
      if (HWY_UNLIKELY(x + line_bytes > samples)) {
        copy_ends(band, row, x, samples, ends.data());
        unrolled<Count>([&](auto i) PIXLANE_INLINE { lines[i] = ends.data() + i * line_bytes; });
      }
      LineSums sums = sum_of(lines);
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        sums[v] = in_order(sums[v]);
        if (!starts) {
          const std::uint16_t* before = total + x + v * vector_bytes;
          add_to(sums[v], {load<std::int16_t>(before), load<std::int16_t>(before + lanes<std::int16_t>)});
        }
        if constexpr (sizeof(T) == 1) add_to(sums[v], {start, start});
      });
      put_line<T>(sums, divider, to, stream);
    });
  }

  /// The last samples of a row may be the last of the caller's memory.
  static HWY_INLINE void copy_ends(const Band& band, std::int64_t row, std::int64_t x, std::int64_t samples,
                                   std::byte* to) {
    std::memset(to, 0, band.inputs.size() * line_bytes);
    for (const RowList rows : band.inputs) {
      std::memcpy(std::exchange(to, to + line_bytes), rows[row] + x, static_cast<std::size_t>(samples - x));
    }
  }

  template <class T>
  static auto adder(std::size_t count) {
    return []<std::size_t... Is>(std::index_sequence<Is...>) { return std::array{&WordSum::add<T, Is + 1>...}; }
    (std::make_index_sequence<max_frames_at_once>{})[count - 1];
  }

  WordDivision division_;
};

template <class Total>
class WideSum final : public FrameSum<Total> {
 public:
  WideSum(const ops::SumFrames& stage, Type input)
      : FrameSum<Total>(stage),
        input_bytes_(size_of(input)),
        reader_(reader_for<Total>(input)),
        writer_(writer_for<Total>(stage.output.type)),
        quotient_(stage.output.type, stage.divisor, stage.frames * largest_sample(input)) {}

  void run(const Band& band) const override {
    alignas(line_bytes) std::array<Total, chunk_samples + 2 * line_bytes> frame;  // NOLINT(*-member-init)
    const auto add = [&](std::int64_t r, std::int64_t x, Target target) {
      Total* const total = this->total_of(band, r) + x;
      const std::int64_t whole = target.count / lanes<Total> * lanes<Total>;
      if (band.first == 0) std::fill_n(total, target.count, Total{});
      for (const RowList rows : band.inputs) {
        reader_(rows[r] + x * input_bytes_, target.count, frame.data());
        for (std::int64_t i = 0; i < whole; i += lanes<Total>) {
          put(load<Total>(total + i) + load<Total>(frame.data() + i), total + i);
        }
        for (std::int64_t i = whole; i < target.count; ++i) total[i] += frame[static_cast<std::size_t>(i)];
      }
      if (!this->is_last(band)) return;
      if constexpr (std::is_integral_v<Total>) {
        quotient_.write(total, target);
      } else {
        const F64 divisor = splat<double>(this->stage().divisor);
        for (std::int64_t i = 0; i < target.count; i += lanes<double>) {
          put(load<double>(total + i) / divisor, frame.data() + i);
        }
        writer_(frame.data(), target);
      }
    };
    for_each_piece(band, this->stage().output, chunk_samples, add);
  }

 private:
  std::int64_t input_bytes_;
  Reader reader_;
  Writer writer_;
  Quotient quotient_;
};

KernelPtr make_frames(const ops::SumFrames& stage, Inputs inputs) {
  const Type input = inputs.front().type;
  const Type output = stage.output.type;
  if (input == f32 || stage.frames >= 0x7FFFFFFF / largest_sample(input))
    return std::make_unique<WideSum<double>>(stage, input);
  const std::int64_t greatest = stage.frames * highest(input);
  if (input == u8 && output == u16) return std::make_unique<WordSum<std::uint16_t>>(stage, WordDivision{});
  if (input == u8 && output == u8) {
    if (const auto division = WordDivision::make(0, greatest, 0, stage.divisor, false)) {
      return std::make_unique<WordSum<std::uint8_t>>(stage, *division);
    }
  }
  return std::make_unique<WideSum<std::int32_t>>(stage, input);
}

}  // namespace

void add_frames(KernelTable& table) { table.add(make_frames); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

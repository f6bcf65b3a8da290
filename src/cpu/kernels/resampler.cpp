// The kernels of resize and regions with a filter, as ops::Scaling defines them. The input rows that a strip needs go
// through cpu/kernels/row_resampler.hpp into a queue, and each output row is a weighted sum of rows in that queue.
#include "cpu/framed.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/row_resampler.hpp"
#include "cpu/table_cache.hpp"
#include "ops/regions.hpp"
#include "ops/resize.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// The part of an image that is resized, and the size that it gets.
struct Job {
  Stretch rows;
  Stretch columns;
  Size scaled;
  /// The input rows before this one can be asked for.
  std::int64_t end_row;
};

/// A view of what a kernel keeps in scratch memory.
template <class Sum>
class Resampling {
 public:
  static constexpr std::int64_t rows_at_once = RowResampler<Sum>::rows_at_once;

  Resampling(Arena& arena, const graph::Element& element, std::int64_t width, std::int64_t widest)
      : element_(element),
        pitch_(pitch_for(element, width)),
        room_(std::max(queue_bytes / (4 * pitch_), least_room)),
        across_(arena, element, width, widest),
        queue_(arena.take<Queue>(1)),
        row_numbers_(arena.take<std::int64_t>(queue_bytes / (4 * pitch_for(element, 1)))),
        totals_(arena.take<Sum>(pitch_ + 4 * line_bytes)),
        rows_(arena.take<Sum>(std::max(queue_bytes / 4, least_room * pitch_) + 4 * line_bytes)) {}

  const RowResampler<Sum>& across() const { return across_; }

  /// In a fresh band, `across` must be aimed first. `fetch(rows, columns)` lists those rows of the input, from the
  /// first of those columns on.
  template <class Fetch>
  void run(const Band& band, resampling::Filter filter, const Job& job, const Fetch& fetch) const {
    const resampling::Weights down(filter, static_cast<int>(job.rows.from), static_cast<int>(job.scaled.height));
    if (band.fresh) {
      // A queue that is no longer than its rows need stays in cache.
      const std::int64_t taps = down.taps(static_cast<int>(job.scaled.height / 2)).count;
      queue_->length = std::min(room_, 2 * taps + rows_at_once);
      if (!resampling::antialiases(filter) && filter != resampling::Filter::area)
        queue_->length = taps + across_.rows_wanted();
    }
    if (band.fresh || band.starts_strip) queue_->first = queue_->count = 0;
    // The rows of `u8` from `unwritten` on wait until the queue changes, and are then made together.
    std::array<Terms, most_waiting> listed;
    std::int64_t unwritten = band.rows.begin;
    const auto write_before = [&](std::int64_t y) { put_rows(listed, {std::exchange(unwritten, y), y}, band); };
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const resampling::Taps taps = down.taps(static_cast<int>(y));
      drop_before(row_of(job, taps.first));
      if (y - unwritten == most_waiting) write_before(y);
      Terms& terms = listed.data()[y % most_waiting];
      terms.count = 0;
      terms.has_totals = false;
      std::int64_t place = 0;
      WeightedSum<Sum>::weigh(down, taps, [&](int k, Sum weight) {
        const std::int64_t row = row_of(job, taps.first + k);
        while (place < queue_->count && row_numbers_[slot_of(place)] < row) ++place;
        const bool is_missing = place == queue_->count;
        const bool is_full = is_missing && queue_->count + across_.rows_wanted() > queue_->length;
        if (is_full || terms.count == Terms::most) add_up(terms, band, nullptr);
        if (is_full) place = queue_->first = queue_->count = 0;
        if (is_missing) write_before(y);
        if (is_missing) enqueue(job, down, y, row, fetch);
        terms.rows.data()[terms.count] = rows_ + slot_of(place) * pitch_;
        terms.weights.data()[terms.count++] = weight;
      });
      if (element_.type == u8 && !terms.has_totals) continue;
      write_before(y);
      add_up(terms, band, band.out[unwritten++ - band.rows.begin]);
    }
    write_before(band.rows.end);
  }

 private:
  /// A queue that cannot hold all taps of an output row resamples each input row up to `most_taps` times.
  static constexpr std::int64_t queue_bytes = 512 << 10;
  static constexpr std::int64_t least_room = 3 * resampling::most_taps + rows_at_once;

  static constexpr std::int64_t most_waiting = 8;

  /// Resampled rows in rising order, in `length` slots that are used in turn.
  struct Queue {
    std::int64_t length;
    std::int64_t first;
    std::int64_t count;
  };

  /// The taps of an output row that have yet to be added up.
  struct Terms {  // NOLINT(cppcoreguidelines-pro-type-member-init)
    static constexpr std::int64_t most = 64;
    std::array<const Sum*, most> rows;
    std::array<Sum, most> weights;
    std::int64_t count = 0;
    bool has_totals = false;
  };

  /// An odd count of cache lines keeps the rows from sharing cache sets.
  static std::int64_t pitch_for(const graph::Element& element, std::int64_t width) {
    return (round_up(width, RowResampler<Sum>::run_pixels) * element.channels + line_bytes / 4) | line_bytes / 4;
  }

  static std::int64_t row_of(const Job& job, std::int64_t tap) {
    return std::clamp(job.rows.origin + tap, job.rows.begin(), job.rows.end() - 1);
  }

  std::int64_t slot_of(std::int64_t place) const {
    const std::int64_t slot = queue_->first + place;
    return slot < queue_->length ? slot : slot - queue_->length;
  }

  void drop_before(std::int64_t row) const {
    for (; queue_->count > 0 && row_numbers_[queue_->first] < row; --queue_->count) queue_->first = slot_of(1);
    if (queue_->count > 0 && row_numbers_[queue_->first] > row) queue_->count = 0;
  }

  /// Resamples `row`, and the next ones that output row `y` and those below it need.
  template <class Fetch>
  void enqueue(const Job& job, const resampling::Weights& down, std::int64_t y, std::int64_t row,
               const Fetch& fetch) const {
    std::array<std::int64_t, rows_at_once> wanted{};
    std::size_t count = 0;
    const auto most = static_cast<std::size_t>(across_.rows_wanted());
    for (; y < job.scaled.height && count < most && row < job.end_row;) {
      const resampling::Taps taps = down.taps(static_cast<int>(y));
      const std::int64_t end = std::min(row_of(job, taps.first + taps.count - 1) + 1, job.end_row);
      for (row = std::max(row, row_of(job, taps.first)); row < end && count < most; ++row) wanted[count++] = row;
      // Where the image grows, the output rows that one input row spans need nothing new.
      y += std::max<std::int64_t>(job.scaled.height / job.rows.from, 1);
    }
    const RowList fetched = fetch(std::span(wanted).first(count), across_.columns());
    std::array<const std::byte*, rows_at_once> from{};
    std::array<Sum*, rows_at_once> to{};
    for (std::size_t r = 0; r < wanted.size(); ++r) {
      const std::size_t own = std::min(r, count - 1);
      const std::int64_t slot = slot_of(queue_->count + static_cast<std::int64_t>(own));
      row_numbers_[slot] = wanted[own];
      from[r] = fetched[own];
      to[r] = rows_ + slot * pitch_;
    }
    queue_->count += static_cast<std::int64_t>(count);
    across_.run(from.data(), to.data(), count);
  }

  /// Neighbouring rows share most of their terms, so they go piece by piece, while those are in the L1 cache.
  HWY_NOINLINE void put_rows(const std::array<Terms, most_waiting>& listed, Rows rows, const Band& band) const {
    const std::int64_t samples = band.width * element_.channels;
    const std::int64_t chunk = rows.count() > 1 ? 1024 : samples;
    for (std::int64_t x = 0; x < samples; x += chunk) {
      for (std::int64_t y = rows.begin; y < rows.end; ++y) {
        const Terms& terms = listed.data()[y % most_waiting];
        const std::int64_t r = y - band.rows.begin;
        const Rows part = piece_of(band, r, x, chunk, samples, 1);
        if (part.empty()) continue;
        (terms.count == 4 ? put_bytes<4> : put_bytes<0>)(terms, part.begin,
                                                         {band.out[r] + part.begin, part.count(), band.store});
      }
    }
  }

  /// Finishes a row from sample `first` on, from all its terms, which are `Count` if that is not 0.
  template <std::size_t Count>
  static void put_bytes(const Terms& terms, std::int64_t first, Target target) {
    std::array<const Sum*, Count> rows{};
    std::array<Vec<Sum>, Count> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<Count>([&](auto k) PIXLANE_INLINE { rows[k] = terms.rows[k], weights[k] = splat<Sum>(terms.weights[k]); });
    sweep<std::uint8_t, vector_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      std::array<Vec<Sum>, 4> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<4>([&](auto i) PIXLANE_INLINE { sum[i] = WeightedSum<Sum>::start(); });
      const auto add = [&](const Sum* row, Vec<Sum> weight) PIXLANE_INLINE {
        unrolled<4>([&](auto i) PIXLANE_INLINE {
          sum[i] = WeightedSum<Sum>::add(weight, load<Sum>(row + first + x + i * lanes<Sum>), sum[i]);
        });
      };
      unrolled<Count>([&](auto k) PIXLANE_INLINE { add(rows[k], weights[k]); });
      for (std::int64_t k = 0; Count == 0 && k < terms.count; ++k)
        add(terms.rows.data()[k], splat<Sum>(terms.weights.data()[k]));
      const auto whole = [&](std::size_t i) PIXLANE_INLINE { return WeightedSum<Sum>::whole(sum[i]); };
      put(narrow(whole(0), whole(1), whole(2), whole(3)), to, stream);
    });
  }

  /// Adds the terms to the totals, or with `out` finishes the row.
  HWY_NOINLINE void add_up(Terms& terms, const Band& band, std::byte* out) const {
    constexpr std::size_t parts = 4;
    constexpr std::int64_t n = lanes<Sum>;
    const std::int64_t samples = band.width * element_.channels;
    const Writer writer = writer_for<Sum>(element_.type);
    for (std::int64_t begin = 0; begin < samples; begin += chunk_samples) {
      const std::int64_t count = std::min(chunk_samples, samples - begin);
      Sum* const totals = totals_ + (out != nullptr && !terms.has_totals ? 0 : begin);
      for (std::int64_t x = 0; x < count; x += parts * n) {
        std::array<Vec<Sum>, parts> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        unrolled<parts>([&](auto i) PIXLANE_INLINE {
          sum[i] = terms.has_totals ? load<Sum>(totals + x + i * n) : WeightedSum<Sum>::start();
        });
        for (std::int64_t k = 0; k < terms.count; ++k) {
          const Vec<Sum> weight = splat<Sum>(terms.weights.data()[k]);
          const Sum* const row = terms.rows.data()[k] + begin + x;
          unrolled<parts>(
              [&](auto i) PIXLANE_INLINE { sum[i] = WeightedSum<Sum>::add(weight, load<Sum>(row + i * n), sum[i]); });
        }
        unrolled<parts>([&](auto i) PIXLANE_INLINE {
          put(out != nullptr ? WeightedSum<Sum>::finish(sum[i]) : sum[i], totals + x + i * n);
        });
      }
      if (out != nullptr) writer(totals, {out + begin * size_of(element_.type), count, band.store});
    }
    terms.count = 0;
    terms.has_totals = true;
  }

  const graph::Element& element_;
  std::int64_t pitch_;
  /// The most slots.
  std::int64_t room_;
  RowResampler<Sum> across_;
  Queue* queue_;
  std::int64_t* row_numbers_;
  Sum* totals_;
  Sum* rows_;
};

template <class Sum>
class ResampledImage final : public Kernel {
 public:
  ResampledImage(const ops::Resize& stage, resampling::Filter filter) : stage_(stage), filter_(filter) {
    band_rows = 16;
    strip_rows = 32;
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    const Resampling<Sum> counted(counter, stage_.output, extent.width, extent.input_width);
    return counter.used();
  }

  void run(const Band& band) const override {
    const auto [height, width] = band.input_size;
    const Rows in_result = band.rows.moved(stage_.framing_of(band.input_size).down.offset);
    const Job job{{0, height, height},
                  {0, width, width},
                  stage_.scaled(band.input_size),
                  stage_.input_rows(in_result, band.input_size).end};
    std::array<const std::byte*, Resampling<Sum>::rows_at_once> listed{};
    Arena arena(band.scratch);
    const Resampling<Sum> resampling(arena, stage_.output, band.width, width);
    if (band.fresh) {
      tables_.fill(
          {width, job.scaled.width, band.x, band.width},
          [&] { resampling.across().aim(filter_, job.columns, job.scaled.width, band.x); },
          [&](const auto& visit) { resampling.across().each_table(visit); });
    }
    resampling.run(band, filter_, job, [&](auto rows, Range columns) {
      for (std::size_t r = 0; r < rows.size(); ++r)
        listed[r] = band.inputs[0][rows[r] - band.first] + columns.begin * stage_.output.pixel_bytes();
      return listed.data();
    });
  }

 private:
  const ops::Resize& stage_;
  resampling::Filter filter_;
  mutable TableCache tables_;
};

template <class Sum>
class ResampledRegions final : public PatchKernel {
 public:
  ResampledRegions(const ops::Regions& stage, resampling::Filter filter) : stage_(stage), filter_(filter) {
    band_rows = 32;
  }

  Size largest_request(std::int64_t frame_width) const override {
    return {Resampling<Sum>::rows_at_once, std::min(frame_width, stage_.longest_side)};
  }

  double pixels_wanted(const graph::BoxNumbers& box, Size frame) const override {
    const Rect rect = stage_.window_of(box).value_or(Rect{});
    return static_cast<double>(std::min(rect.width, frame.width) * std::min(rect.height, frame.height));
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    const Resampling<Sum> counted(counter, stage_.output, extent.width, stage_.longest_side);
    return counter.used();
  }

  void run(const Band& band) const override {
    const std::optional<Rect> rect = stage_.window_of(*band.box);
    if (!rect) return clear_band(band, stage_.output);
    const auto [down, across] = stage_.framing_of(*rect);
    const auto [height, width] = band.input_size;
    const Job job{{rect->y, rect->height, height}, {rect->x, rect->width, width}, {down.length, across.length}, height};
    Arena arena(band.scratch);
    const Resampling<Sum> resampling(arena, stage_.output, band.width, rect->width);
    if (band.fresh) resampling.across().aim(filter_, job.columns, job.scaled.width, band.x);
    resampling.run(band, filter_, job,
                   [&](auto rows, Range columns) { return band.pixels->span(rows, columns.begin, columns.count()); });
  }

 private:
  const ops::Regions& stage_;
  resampling::Filter filter_;
};

template <template <class> class Resampled, class Stage>
KernelPtr make_for(const Stage& stage) {
  const resampling::Filter filter = stage.scaling.filter.value_or(resampling::Filter::nearest);
  if (stage.scaling.in_integers) return std::make_unique<Resampled<std::int32_t>>(stage, filter);
  return std::make_unique<Resampled<float>>(stage, filter);
}

}  // namespace

KernelPtr make_resampler(const ops::Resize& stage) { return make_for<ResampledImage>(stage); }
KernelPtr make_resampler(const ops::Regions& stage) { return make_for<ResampledRegions>(stage); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#include "cli/banded.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/fail.hpp"
#include "io/in_order.hpp"
#include "io/samples.hpp"

namespace pixlane::cli {
namespace {

using runtime::ImagePhase;
using runtime::PiecewiseCall;

/// A band has at least this many rows for each row of halo, which it reads and computes a second time.
constexpr std::int64_t rows_per_halo_row = 2;
/// The bands under way take no more than this together, unless one alone is larger.
constexpr std::int64_t most_bytes_under_way = 96 << 20;
/// Measuring a band can take many times its bytes, as labelling does, so no more than this many are measured at once.
constexpr int most_bands_measured = 6;

/// The first `count` rows of `buffer`, which grows to hold that many rows like those of `whole`.
View room_for(Image& buffer, const Spec& whole, std::int64_t count) {
  if (!buffer.owner() || buffer.height() < count)
    buffer = Image(io::rows_of(ConstView(nullptr, whole), 0, count).spec());
  return io::rows_of<std::byte>(buffer, 0, count);
}

/// One input as a series of rectangles that move down it and may overlap. All have the same columns.
class RowWindow {
 public:
  explicit RowWindow(const Operand& operand) : operand_(operand) {}

  /// Puts `rect` in `buffer`. The rows that it shares with the one before are copied from that one's buffer, which only
  /// this function changes.
  ConstView advance(const Rect& rect, Image& buffer) {
    if (!operand_.decoder) return io::part_of<const std::byte>(operand_.image, rect);
    operand_.decoder->check_pixels(rect.width, rect.height);
    const View view = room_for(buffer, io::spec_of_part(operand_.spec(), rect), rect.height);
    const std::int64_t kept = std::max<std::int64_t>(held_.end - rect.y, 0);
    if (kept > 0)
      std::memmove(view.data(), last_.row(rect.y - held_.begin), static_cast<std::size_t>(kept * view.stride()));
    if (kept < rect.height)
      operand_.decoder->read_part(io::rows_of(view, kept, rect.height - kept), {rect.x, rect.y + kept});
    last_ = buffer;
    held_ = row_range(rect);
    return view;
  }

  void finish() const {
    if (operand_.decoder) operand_.decoder->skip_rest();
  }

 private:
  const Operand& operand_;
  Image last_;
  Rows held_;
};

struct Strip {
  Rect place;
  std::vector<Image> buffers;  // The inputs', then the outputs'.
  std::vector<ConstView> inputs;
  std::vector<View> outputs;
  std::vector<io::Band> packed;
  std::vector<graph::Partial> summaries;
};

struct Division {
  std::int64_t rows = 1;
  int threads = 1;
};

Division divide(const ImagePhase& phase, const std::vector<Operand>& inputs, const Settings& settings) {
  const PiecewiseCall& call = phase.call;
  const Rect all = extent_of(call.outputs().front());
  const std::vector<Rect> for_all = call.input_rects(all);
  const std::vector<Rect> for_one_row = call.input_rects({0, all.height / 2, all.width, 1});
  std::int64_t row_bytes = 1;
  std::int64_t row_pixels = 1;
  std::int64_t halo = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Spec& spec = inputs[i].spec();
    const std::int64_t rows_per_row = ceil_div(for_all[i].height, all.height);
    row_bytes = std::max(row_bytes, spec.row_bytes() / extent_of(spec).width * for_all[i].width * rows_per_row);
    row_pixels = std::max(row_pixels, for_all[i].width * rows_per_row);
    halo = std::max(halo, for_one_row[i].height / rows_per_row - 1);
  }
  for (const Spec& output : call.outputs()) row_bytes = std::max(row_bytes, output.row_bytes());
  const std::int64_t best = std::max(ceil_div(io::band_bytes, row_bytes), halo * rows_per_halo_row);
  const std::int64_t rows = std::clamp<std::int64_t>(settings.read.max_pixels / row_pixels - halo, 1, best);
  const std::int64_t strip_bytes = (rows + halo) * row_bytes * (std::ssize(inputs) + std::ssize(call.outputs()));
  const std::int64_t fit = std::min(most_bytes_under_way / strip_bytes, ceil_div(all.height, rows));
  const int threads = phase.results.empty() ? settings.threads() : std::min(settings.threads(), most_bands_measured);
  return {rows, static_cast<int>(std::clamp<std::int64_t>(fit, 1, threads))};
}

/// The values of a frame's slots, and the phases that fill and read them.
class Phases {
 public:
  Phases(std::vector<Operand> inputs, std::size_t slot_count, const Settings& settings, Report& report)
      : slots_(std::move(inputs)), was_read_(slot_count), settings_(settings), report_(report) {
    slots_.resize(slot_count);
  }

  const Image& operator[](plan::Slot slot) const { return slots_[slot].image; }

  void fill_slots(const ImagePhase& phase) {
    const std::vector<Image> images = phase.call.pieces() == plan::Pieces::whole ? on_whole(phase) : merge(phase);
    for (std::size_t i = 0; i < images.size(); ++i) slots_[phase.results[i].slot].image = images[i];
  }

  /// For a phase that reads only small values.
  std::vector<Image> on_whole(const ImagePhase& phase) const {
    const Report::Timer timer(report_, Phase::compute);
    std::vector<Input> inputs;
    for (const plan::Slot slot : phase.inputs) inputs.emplace_back(slots_[slot].image);
    std::vector<Image> images;
    for (const Result& result : phase.pipeline.evaluate(inputs)) images.push_back(result.images[0]);
    return images;
  }

  void write(const ImagePhase& phase, const std::vector<io::Writer*>& writers) {
    for (std::size_t i = 0; i < writers.size(); ++i) writers[i]->begin_frame(phase.call.outputs()[i]);
    const auto pack = [&](Strip& strip) {
      const Report::Timer timer(report_, Phase::write);
      strip.packed.resize(writers.size());
      for (std::size_t i = 0; i < writers.size(); ++i)
        writers[i]->pack(strip.outputs[i], strip.place.y, strip.packed[i]);
    };
    for_each_band(phase, pack, [&](const Strip& strip) {
      const Report::Timer timer(report_, Phase::write);
      for (std::size_t i = 0; i < writers.size(); ++i) writers[i]->write(strip.packed[i]);
    });
    for (io::Writer* writer : writers) writer->end_frame();
  }

 private:
  std::vector<Image> merge(const ImagePhase& phase) {
    const auto merging = [&](std::size_t i) -> const runtime::Merging& { return phase.results[i].merging.value(); };
    std::vector<graph::Partial> totals(phase.results.size());
    const auto summarize = [&](Strip& strip) {
      const Report::Timer timer(report_, Phase::compute);
      strip.summaries.clear();
      for (std::size_t i = 0; i < totals.size(); ++i)
        strip.summaries.push_back(merging(i).summarize(strip.outputs[i], strip.place));
    };
    for_each_band(phase, summarize, [&](const Strip& strip) {
      for (std::size_t i = 0; i < totals.size(); ++i) merging(i).combine(totals[i], strip.summaries[i]);
    });
    std::vector<Image> results;
    results.reserve(totals.size());
    for (const graph::Partial& total : totals) results.push_back(merging(results.size()).result(total));
    return results;
  }

  /// The slots that a phase reads, each with a decoder at its first row unless it is in memory.
  std::vector<Operand> open(const ImagePhase& phase) {
    std::vector<Operand> inputs;
    for (const plan::Slot slot : phase.inputs) {
      if (was_read_[slot] && slots_[slot].decoder) slots_[slot].decoder = slots_[slot].reopen();
      was_read_[slot] = true;
      inputs.push_back(slots_[slot]);
    }
    return inputs;
  }

  /// Computes each band of the phase's outputs and calls `use` on its thread. `deliver` then gets the bands in order.
  void for_each_band(const ImagePhase& phase, const std::function<void(Strip&)>& use,
                     const std::function<void(const Strip&)>& deliver) {
    const PiecewiseCall& call = phase.call;
    const std::vector<Operand> inputs = open(phase);
    const Rect all = extent_of(call.outputs().front());
    const Division division = divide(phase, inputs, settings_);
    std::vector<RowWindow> windows(inputs.begin(), inputs.end());

    std::int64_t next = 0;
    const auto take = [&](Strip& strip) {
      if (next == all.height) return false;
      const Report::Timer timer(report_, Phase::read);
      strip.place = {0, next, all.width, std::min(division.rows, all.height - next)};
      next += strip.place.height;
      strip.buffers.resize(inputs.size() + call.outputs().size());
      strip.inputs.clear();
      for (std::size_t i = 0; const Rect& rect : call.input_rects(strip.place)) {
        strip.inputs.push_back(windows[i].advance(rect, strip.buffers[i]));
        ++i;
      }
      return true;
    };
    const auto work = [&](Strip& strip) {
      strip.outputs.clear();
      for (std::size_t i = inputs.size(); const Spec& spec : call.outputs())
        strip.outputs.push_back(room_for(strip.buffers[i++], spec, strip.place.height));
      {
        const Report::Timer timer(report_, Phase::compute);
        call.run(strip.place, strip.inputs, strip.outputs, settings_.threads() / division.threads);
      }
      use(strip);
      return true;
    };
    io::run_in_order<Strip>(division.threads, take, work, deliver);
    for (const RowWindow& window : windows) window.finish();
  }

  std::vector<Operand> slots_;
  std::vector<bool> was_read_;
  const Settings& settings_;
  Report& report_;
};

}  // namespace

Rect extent_of(const Spec& spec) { return {0, 0, spec.dims().rank() > 2 ? spec.dims()[1] : 1, spec.rows()}; }

BandedCall::BandedCall(const Pipeline& pipeline, std::span<const Spec> inputs, const RunOptions& options)
    : split_(pipeline, inputs, plan::Pieces::bands, options), obstacle_(split_.obstacle()) {
  const std::vector<Spec>& outputs = split_.whole().outputs();
  if (obstacle_.empty() && std::ranges::any_of(outputs, [](const Spec& spec) { return spec.bytes() == 0; }))
    obstacle_ = "an output has no pixels";
  if (!obstacle_.empty()) return;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (comes_in_bands(output)) banded_outputs_.push_back(output);
  }
  if (!banded_outputs_.empty()) obstacle_ = last_.emplace(split_.rest(banded_outputs_)).obstacle;
}

int BandedCall::times_read(std::size_t input) const {
  const auto reads = [&](const ImagePhase& phase) { return std::ranges::count(phase.inputs, input) > 0; };
  return static_cast<int>(std::ranges::count_if(split_.phases(), reads)) + (last_ && reads(*last_) ? 1 : 0);
}

std::vector<Image> BandedCall::run(std::vector<Operand> inputs, const std::vector<io::Writer*>& writers,
                                   const Settings& settings, Report& report) const {
  Phases phases(std::move(inputs), split_.slots().size(), settings, report);
  for (const ImagePhase& phase : split_.phases()) phases.fill_slots(phase);

  std::vector<Image> results(split_.whole().outputs().size());
  std::vector<io::Writer*> banded;
  for (std::size_t output = 0; output < results.size(); ++output) {
    if (comes_in_bands(output)) {
      banded.push_back(writers[output]);
      continue;
    }
    const std::optional<plan::Slot> slot = split_.slot_of(output);
    results[output] = slot ? phases[*slot] : phases.on_whole(split_.rest(std::array{output})).front();
  }
  try {
    if (last_) phases.write(*last_, banded);
  } catch (const io::CutOff& error) {
    throw IoError(error.what());  // A writer has half a frame, so nothing of its file can be kept.
  }
  return results;
}

}  // namespace pixlane::cli

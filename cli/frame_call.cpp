#include "cli/frame_call.hpp"

#include <algorithm>
#include <pixlane/table.hpp>

#include "cli/limits.hpp"
#include "cli/pipeline_text.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {
namespace {

/// A smaller frame is not worth cutting into bands.
constexpr std::int64_t least_banded_bytes = 2 * io::band_bytes;
/// A smaller frame is measured whole, which is quicker than merging the measurements of its bands.
constexpr std::int64_t least_merged_bytes = 32 << 20;

std::vector<Spec> specs_of(const Part& part, const std::vector<Operand>& slots) {
  std::vector<Spec> specs;
  specs.reserve(part.inputs.size());
  for (const Slot slot : part.inputs) specs.push_back(slots[slot].spec());
  return specs;
}

std::int64_t bytes_in(const Spec& spec, const Rect& rect) {
  return spec.row_bytes() / std::max<std::int64_t>(extent_of(spec).width, 1) * rect.width * rect.height;
}

}  // namespace

FrameCall::FrameCall(const Part& part, std::vector<Operand>& slots, const RunOptions& options, const Settings& settings,
                     Report& report)
    : part_(part),
      slots_(slots),
      options_(options),
      settings_(settings),
      report_(report),
      specs_(specs_of(part, slots)),
      call_(part.pipeline, specs_, plan::Pieces::whole, options),
      needed_(call_.input_rects({})) {
  check_kernel_sizes(call_.program(), settings.limits);
}

std::vector<std::optional<Image>> FrameCall::run(const std::vector<io::Writer*>& writers, bool follows_others) {
  std::vector<std::optional<Image>> results;
  if (const std::optional<BandedCall> banded = plan_bands(writers, follows_others)) {
    std::vector<Operand> inputs;
    for (const Slot slot : part_.inputs) inputs.push_back(slots_[slot]);
    for (const Image& image : banded->run(std::move(inputs), writers, settings_, report_))
      results.push_back(banded->comes_in_bands(results.size()) ? std::nullopt : std::optional(image));
    return results;
  }
  for (const Spec& spec : call_.outputs()) check_pixels(spec, spec.rows(), settings_.read.max_pixels);
  check_temporaries(call_, settings_.read.max_pixels);
  for (const Image& image : is_cropped() ? on_cropped_inputs() : on_whole_inputs()) results.emplace_back(image);
  return results;
}

/// Absent where bands are impossible or would not pay.
std::optional<BandedCall> FrameCall::plan_bands(const std::vector<io::Writer*>& writers, bool follows_others) const {
  const std::int64_t most_pixels = settings_.read.max_pixels;
  const bool measures = std::ranges::any_of(
      call_.program().values, [](const plan::Value& value) { return value.stage && value.stage->needs_whole_image(); });
  if (writers.empty() && !measures) return std::nullopt;

  std::int64_t bytes = 0;
  bool over_limit = false;
  const auto count = [&](const Spec& spec, const Rect& rect) {
    bytes = std::max(bytes, bytes_in(spec, rect));
    over_limit = over_limit || rect.width * rect.height > most_pixels;
  };
  for (std::size_t i = 0; i < specs_.size(); ++i) count(specs_[i], needed_[i]);
  for (const Spec& spec : call_.outputs()) {
    if (spec.kind() != Kind::table) count(spec, extent_of(spec));
  }
  // A GPU works best on a whole frame, and the whole frames of a stream must stay when the next one is cut off.
  const bool prefers_whole = settings_.options.device.kind == DeviceKind::cuda || follows_others;
  const std::int64_t least_bytes = measures ? least_merged_bytes : least_banded_bytes;
  if (!over_limit && bytes < (prefers_whole ? huge_frame_bytes : least_bytes)) return std::nullopt;

  BandedCall banded(part_.pipeline, specs_, options_);
  if (!banded.obstacle().empty()) return std::nullopt;
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    if (banded.times_read(i) < 2 || !operand(i).decoder) continue;
    if (!operand(i).reopen || !(over_limit || pays_to_reread(i))) return std::nullopt;
  }
  for (std::size_t i = 0; i < call_.outputs().size(); ++i) {
    const Spec& spec = call_.outputs()[i];
    if (banded.comes_in_bands(i) && (writers.empty() || !writers[i]->takes_bands(spec))) return std::nullopt;
    if (spec.kind() != Kind::table) check_pixels(spec, banded.comes_in_bands(i) ? 1 : spec.rows(), most_pixels);
  }
  return banded;
}

/// Decoding is most of a job's time, so a compressed file is decoded twice only to save much memory.
bool FrameCall::pays_to_reread(std::size_t input) const {
  const bool is_compressed = operand(input).decoder->file_bytes() < specs_[input].bytes();
  return !is_compressed || bytes_in(specs_[input], needed_[input]) >= huge_frame_bytes;
}

/// Whether only a part of some file needs to be read. The parts of values must be single runs of rows of whole pixels.
bool FrameCall::is_cropped() const {
  const auto has_plain_rows = [](const Spec& spec) { return spec.layout() == Layout::interleaved && spec.bytes() > 0; };
  const graph::Graph& graph = part_.pipeline.engine().graph();
  if (graph.takes_boxes() || graph.box_table() || graph.has_state() ||
      !std::ranges::all_of(call_.outputs(), has_plain_rows) || std::ranges::any_of(specs_, is_encoded, &Spec::format)) {
    return false;
  }
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    if (operand(i).decoder && bytes_in(specs_[i], needed_[i]) < specs_[i].bytes()) return true;
  }
  return false;
}

std::vector<Image> FrameCall::on_cropped_inputs() {
  std::vector<Image> parts;
  for (const Rect& rect : needed_) {
    const Report::Timer timer(report_, Phase::read);
    parts.push_back(operand(parts.size()).part(rect));
  }
  const Report::Timer timer(report_, Phase::compute);
  std::vector<Image> images(call_.outputs().begin(), call_.outputs().end());
  call_.run({}, std::vector<ConstView>(parts.begin(), parts.end()), std::vector<View>(images.begin(), images.end()),
            settings_.threads());
  for (std::size_t i = 0; i < images.size(); ++i) {
    const graph::Operator* const op = part_.pipeline.outputs()[i].data().op;
    if (op != nullptr && op->has_spare_rows) images[i] = {trimmed(images[i]), images[i].owner()};
  }
  return images;
}

std::vector<Image> FrameCall::on_whole_inputs() {
  std::vector<Input> inputs;
  for (const Slot slot : part_.inputs) {
    const Report::Timer timer(report_, Phase::read);
    inputs.emplace_back(slots_[slot].load());
  }
  const bool only_copies = part_.pipeline.output_count() == 1 && part_.pipeline.outputs()[0].data().input_index == 0;
  if (only_copies && !is_encoded(specs_[0].format())) return {operand(0).image};
  const Report::Timer timer(report_, Phase::compute);
  std::vector<Image> images;
  for (const Result& result : part_.pipeline.evaluate(inputs, options_)) images.push_back(result.images[0]);
  return images;
}

}  // namespace pixlane::cli

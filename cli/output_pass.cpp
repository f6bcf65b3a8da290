#include "cli/output_pass.hpp"

#include <algorithm>

#include "cli/frame_call.hpp"
#include "core/fail.hpp"
#include "io/in_order.hpp"

namespace pixlane::cli {
namespace {

/// With a window all the arithmetic is in order, and needs the other threads.
constexpr int frames_before_a_window = 2;

void write_boxes(const Destination& target, const Image& result, const Origin& origin) {
  if (result.spec().dims().rank() != (target.has_columns() ? 3 : 4))
    fail<UsageError>("{}: {{box}} is for the patches of regions", target.pattern().text());
  for (std::int64_t box = 0; box < result.spec().rows(); ++box) {
    const std::unique_ptr<io::Writer> writer = target.open(origin, box);
    writer->write(target.of_box(result, box));
    writer->finish();
    target.commit(*writer);
  }
}

}  // namespace

void OutputPass::run() {
  std::vector<Slot> slots = part_.inputs;
  for (const ReductionPass& pass : windows_)
    slots.insert(slots.end(), pass.part.inputs.begin(), pass.part.inputs.end());
  const bool one_file = std::ranges::any_of(
      targets_, [](const Destination* target) { return target->pattern().each() == PathPattern::Each::job; });
  const int most_frames = part_.pipeline.has_state() ? 1 : (one_file ? most_frames_in_line : settings_.threads());
  reader_.begin_pass(slots, windows_.empty() ? most_frames : frames_before_a_window);

  std::optional<std::size_t> failed_file;
  const auto work = [&](Item& item) {
    if (reader_.frames_at_once() == 1) complete_earlier_files(item.origin.file);
    attempt(item, [&] { windows_.empty() ? produce(item) : load(item); });
    if (item.error || !windows_.empty() || shares_a_file(item)) return true;
    attempt(item, [&] { commit(item); });
    return item.error != nullptr;
  };
  const auto deliver = [&](Item& item) {
    if (failed_file == item.origin.file) return;
    complete_earlier_files(item.origin.file);
    if (!windows_.empty()) attempt(item, [&] { slide(item); });
    attempt(item, [&] { write_shared(item); });
    attempt(item, [&] { commit(item); });
    if (!item.error) return;
    reader_.report_error(item, one_file);
    if (ends_a_stream(item) || !shares_a_file(item)) return;
    failed_file = item.origin.file;
    for (Destination* target : targets_) target->take_shared();
  };
  io::run_in_order<Item>(
      reader_.frames_at_once(), [&](Item& item) { return reader_.take(item); }, work, deliver);
  if (const auto frames = reader_.frame_count()) {
    if (part_.pipeline.takes_boxes()) boxes_.check_frame_count(*frames);
    if (!reader_.streams_of(slots).empty() || !part_.pipeline.param_names().empty())
      part_.params->check_frame_count(*frames);
  }
  complete(targets_);
}

bool OutputPass::shares_a_file(const Item& item) const {
  return std::ranges::any_of(targets_, [&](const Destination* target) { return target->is_shared(item.origin); });
}

void OutputPass::load(Item& item) {
  const Report::Timer timer(report_, Phase::read);
  for (Operand& operand : item.slots) operand.load();
}

/// Moves the windows on by this frame, and then makes its outputs.
void OutputPass::slide(Item& item) {
  for (ReductionPass& pass : windows_) {
    const auto frames =
        FrameCall(pass.part, item.slots, pass.part.options_for(item.origin.index), settings_, report_).run({}, true);
    const Report::Timer timer(report_, Phase::compute);
    pass.add(frames, settings_.window);
    for (const Reduction& reduction : pass.reductions) item.slots[reduction.slot()].image = reduction.result();
  }
  produce(item);
}

/// Computes the frame's outputs and writes those that have files of their own, or that come in bands. The others wait
/// in the item's `results` for its turn.
void OutputPass::produce(Item& item) {
  const Image boxes = boxes_.of(item.origin);
  std::vector<io::Writer*> writers;
  for (Destination* target : targets_) {
    io::Writer*& writer = writers.emplace_back();
    if (target->pattern().each() == PathPattern::Each::box) continue;
    if (!target->is_shared(item.origin)) {
      writer = item.finished.emplace_back(target, target->open(item.origin)).second.get();
    } else if (reader_.frames_at_once() == 1) {
      writer = &target->shared(item.origin);
    }
  }
  RunOptions options = part_.options_for(item.origin.index);
  if (part_.pipeline.takes_boxes()) options.boxes = boxes;
  FrameCall call(part_, item.slots, options, settings_, report_);
  item.results =
      call.run(std::ranges::count(writers, nullptr) == 0 ? writers : std::vector<io::Writer*>(), item.origin.frame > 0);

  const Report::Timer timer(report_, Phase::write);
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    const Destination& target = *targets_[i];
    const std::optional<Image>& result = item.results[i];
    if (!result || target.is_shared(item.origin)) continue;
    writers[i] != nullptr ? writers[i]->write(target.as_stored(*result)) : write_boxes(target, *result, item.origin);
  }
  for (const auto& file : item.finished) file.second->finish();
}

void OutputPass::write_shared(const Item& item) {
  const Report::Timer timer(report_, Phase::write);
  for (std::size_t i = 0; const std::optional<Image>& result : item.results) {
    Destination& target = *targets_[i++];
    if (result && target.is_shared(item.origin)) target.shared(item.origin).write(target.as_stored(*result));
  }
}

void OutputPass::commit(Item& item) {
  const Report::Timer timer(report_, Phase::write);
  for (const auto& [target, writer] : item.finished) target->commit(*writer);
  item.finished.clear();
  report_.frame_done(item.origin.file);
}

/// Completes the shared files that are each for one input file other than `file`.
void OutputPass::complete_earlier_files(std::size_t file) {
  std::vector<Destination*> done = targets_;
  std::erase_if(done, [&](const Destination* target) {
    return target->pattern().each() != PathPattern::Each::file || target->is_writing(file);
  });
  try {
    complete(done);
  } catch (const Error& error) {
    report_.error(error.what());
  }
}

void OutputPass::complete(const std::vector<Destination*>& targets) {
  const Report::Timer timer(report_, Phase::write);
  std::vector<std::unique_ptr<io::Writer>> writers;
  writers.reserve(targets.size());
  for (Destination* target : targets) writers.push_back(target->take_shared());
  for (const auto& writer : writers) {
    if (writer) writer->finish();
  }
  for (std::size_t i = 0; i < writers.size(); ++i) {
    if (writers[i]) targets[i]->commit(*writers[i]);
  }
}

}  // namespace pixlane::cli

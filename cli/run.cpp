// The run command: a pass over the frames for each group of reductions, and then one that writes the outputs.
#include <algorithm>

#include "cli/commands.hpp"
#include "cli/frame_call.hpp"
#include "cli/inputs.hpp"
#include "cli/output_pass.hpp"
#include "cli/pipeline_text.hpp"
#include "cli/yuv_inputs.hpp"
#include "core/fail.hpp"
#include "io/in_order.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {
namespace {

class Job {
 public:
  Job(const Settings& settings, Report& report)
      : settings_(settings),
        report_(report),
        pipeline_(load_pipeline(settings, params_, &texts_)),
        split_(pipeline_.engine().graph()) {
    const std::vector<std::string> patterns = output_patterns(settings, pipeline_);
    if (settings.window > 0 && !pipeline_.reduces_frames())
      fail<UsageError>("--window is for sum_frames, mean_frames and the other reductions over frames");
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      destinations_.emplace_back(patterns[i], settings, pipeline_.outputs()[i], claims_, wanted_outputs_, report);
    }
    feeds_ = open_feeds(settings, pipeline_);
    pipeline_ = with_yuv_decoded(pipeline_, feeds_);
    split_ = plan::Split(pipeline_.engine().graph());
    boxes_.emplace(settings, pipeline_, feeds_[0]);
    reader_.emplace(feeds_, split_.slot_count(), pipeline_.takes_boxes() || params_.has_frames(), settings, report);
  }

  void run() {
    std::vector<ReductionPass> passes = reduction_passes(split_, pipeline_.options(), params_);
    std::vector<std::size_t> per_frame;
    std::vector<std::size_t> once;
    for (std::size_t output = 0; output < destinations_.size(); ++output) {
      const bool reads_frames = !reader_->streams_of(split_.rest(std::array{output}).inputs).empty();
      (reads_frames || settings_.window > 0 ? per_frame : once).push_back(output);
    }
    for (const std::size_t output : once) destinations_[output].set_once();
    check_names(per_frame, once);
    if (settings_.window > 0) return write(per_frame, std::move(passes));

    for (ReductionPass& pass : passes) reduce(pass);
    passes.clear();
    if (!per_frame.empty()) write(per_frame, {});
    if (!once.empty()) write(once, {});
  }

 private:
  void check_names(const std::vector<std::size_t>& per_frame, const std::vector<std::size_t>& once) {
    std::vector<Claims::Output> outputs;
    std::vector<Slot> streamed;
    for (std::size_t i = 0; const Destination& destination : destinations_) {
      outputs.push_back({&destination.pattern(), destination.sources(), std::ranges::count(once, i++) > 0});
      if (settings_.window > 0) std::ranges::copy(destination.sources(), std::back_inserter(streamed));
    }
    if (settings_.window == 0 && !per_frame.empty()) streamed = split_.rest(per_frame).inputs;
    claims_.check({feeds_, reader_->streams_of(streamed), texts_, outputs,
                   [&](const Origin& origin) { return boxes_->of(origin).height(); }});
  }

  void reduce(ReductionPass& pass) {
    reader_->begin_pass(pass.part.inputs, pass.part.pipeline.has_state() ? 1 : most_frames_in_line);
    const auto work = [&](Item& item) {
      attempt(item, [&] {
        item.results = FrameCall(pass.part, item.slots, pass.part.options_for(item.origin.index), settings_, report_)
                           .run({}, item.origin.frame > 0);
      });
      return true;
    };
    const auto deliver = [&](Item& item) {
      attempt(item, [&] {
        const Report::Timer timer(report_, Phase::compute);
        pass.add(item.results, 0);
      });
      item.error ? reader_->report_error(item, true) : report_.frame_done(item.origin.file);
    };
    io::run_in_order<Item>(
        reader_->frames_at_once(), [&](Item& item) { return reader_->take(item); }, work, deliver);
    if (const auto frames = reader_->frame_count()) params_.check_frame_count(*frames);
    for (const Reduction& reduction : pass.reductions) reader_->set(reduction.slot(), reduction.result());
  }

  void write(const std::vector<std::size_t>& outputs, std::vector<ReductionPass> windows) {
    std::vector<Destination*> targets;
    targets.reserve(outputs.size());
    for (const std::size_t output : outputs) targets.push_back(&destinations_[output]);
    OutputPass(Part(split_.rest(outputs), pipeline_.options(), params_), std::move(targets), std::move(windows),
               *reader_, *boxes_, settings_, report_)
        .run();
  }

  const Settings& settings_;
  Report& report_;
  std::vector<std::string> texts_;  // The files of the pipeline, its kernels, boxes and params.
  SetParams params_;
  Pipeline pipeline_;
  plan::Split split_;
  Claims claims_;
  std::atomic<int> wanted_outputs_ = 0;
  std::vector<Destination> destinations_;
  std::vector<Feed> feeds_;
  std::optional<FrameBoxes> boxes_;
  std::optional<FrameReader> reader_;
};

}  // namespace

bool run(const Settings& settings) {
  Report report(settings);
  try {
    Job(settings, report).run();
  } catch (const UsageError&) {
    throw;
  } catch (const os::ClosedPipe&) {
    // Every output was a pipe, and their readers have all that they want.
  } catch (const Error& error) {
    report.error(error.what());
  }
  return report.finish();
}

}  // namespace pixlane::cli

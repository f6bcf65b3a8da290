// The run command: a pass over the frames for each group of reductions, and then one that writes the outputs.
#include <algorithm>
#include <numeric>

#include "cli/banded.hpp"
#include "cli/commands.hpp"
#include "cli/frame_boxes.hpp"
#include "cli/inputs.hpp"
#include "cli/limits.hpp"
#include "cli/outputs.hpp"
#include "cli/pipeline_text.hpp"
#include "cli/reductions.hpp"
#include "cli/yuv_inputs.hpp"
#include "core/fail.hpp"
#include "io/in_order.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {
namespace {

/// A smaller frame is not worth cutting into bands.
constexpr std::int64_t least_banded_bytes = 2 * io::band_bytes;
/// Frames this large go one at a time, with all threads on each.
constexpr std::int64_t huge_frame_bytes = 128 << 20;
/// Where frames end in one total or one stream, more than this many under way only cost memory.
constexpr int most_frames_in_line = 8;
/// With a window all the arithmetic is in order, and needs the other threads.
constexpr int frames_before_a_window = 2;

/// One frame of each input, on its way through a pass.
struct Item {
  Origin origin;
  std::vector<Operand> slots;
  std::vector<Image> results;
  /// Files of its own, which are complete and wait for the frame's other outputs.
  std::vector<std::pair<const Destination*, std::unique_ptr<io::Writer>>> finished;
  std::exception_ptr error;
  /// One of its inputs is a file of several frames.
  bool from_stack = false;
};

/// The message for an item's error. Those that end the whole job are thrown on.
std::string message_of(const Item& item) {
  try {
    std::rethrow_exception(item.error);
  } catch (const io::TooManyFrames& error) {
    fail<UsageError>("{}, or put {} in the name", error.what(), item.origin.frame > 0 ? "{index}" : "{stem}");
  } catch (const os::ClosedPipe&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const DeviceError&) {
    throw;
  } catch (const IoError& error) {
    return error.what();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const bool names_a_file = io::codec_by_extension(message.substr(0, message.find(": "))) != nullptr;
    if (names_a_file || item.origin.path == "-") return error.what();
    return fmt::format("{}: {}", item.origin.path, message);
  }
}

/// Whether a stream ended within this frame, so that those before it are all there is.
bool ends_a_stream(const Item& item) {
  try {
    std::rethrow_exception(item.error);
  } catch (const io::CutOff&) {
    return item.origin.frame > 0 && io::codec_for(item.origin.format).is_stream;
  } catch (...) {
    return false;
  }
}

/// Does `action` unless the item has failed, and keeps its error.
template <class Action>
void attempt(Item& item, Action action) {
  try {
    if (!item.error) action();
  } catch (const Error&) {
    item.error = std::current_exception();
    item.finished.clear();
  }
}

class Job {
 public:
  Job(const Settings& settings, Report& report)
      : settings_(settings),
        report_(report),
        pipeline_(load_pipeline(settings, &texts_)),
        split_(pipeline_.engine().graph()) {
    const std::vector<std::string> patterns = output_patterns(settings, pipeline_);
    if (settings.window > 0 && !pipeline_.reduces_frames())
      fail<UsageError>("--window is for sum_frames and mean_frames");
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      destinations_.emplace_back(patterns[i], settings, pipeline_.outputs()[i],
                                 has_argument(pipeline_, "signed", "true"), claims_, wanted_outputs_, report);
    }
    known_.resize(split_.slot_count());
    feeds_ = open_feeds(settings, pipeline_);
    pipeline_ = with_rgb_in_decoders(pipeline_, feeds_);
    split_ = plan::Split(pipeline_.engine().graph());
    boxes_.emplace(settings, pipeline_, feeds_[0].files());
  }

  void run() {
    std::vector<ReductionPass> passes = reduction_passes(split_, pipeline_.options());
    std::vector<std::size_t> per_frame;
    std::vector<std::size_t> once;
    for (std::size_t output = 0; output < destinations_.size(); ++output) {
      const bool reads_frames = !streams_of(split_.rest(std::array{output}).inputs).empty();
      (reads_frames || settings_.window > 0 ? per_frame : once).push_back(output);
    }
    check_names(per_frame, once);
    if (settings_.window > 0) return write(per_frame, passes);

    for (ReductionPass& pass : passes) reduce(pass);
    passes.clear();
    if (!per_frame.empty()) write(per_frame, passes);
    if (!once.empty()) write(once, passes);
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
    claims_.check({feeds_, streams_of(streamed), texts_, outputs,
                   [&](const Origin& origin) { return std::ssize(boxes_->of(origin.index, origin.file)); }});
  }

  /// The slots that are read from files as the pass goes: those with many frames, or all if none has.
  std::vector<Slot> streams_of(std::vector<Slot> slots) const {
    std::erase_if(slots, [&](Slot slot) { return slot >= feeds_.size() || feeds_[slot].files().empty(); });
    const bool any_batch =
        std::ranges::any_of(feeds_, [](const Feed& feed) { return !feed.files().empty() && !feed.has_one_frame(); });
    if (any_batch) std::erase_if(slots, [&](Slot slot) { return feeds_[slot].has_one_frame(); });
    std::ranges::sort(slots);
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
    return slots;
  }

  /// Gets `slots` ready for a pass, and chooses how many frames are under way at once.
  void begin_pass(const std::vector<Slot>& slots, int most_frames) {
    streams_ = streams_of(slots);
    for (const Slot slot : slots) {
      if (slot >= feeds_.size() || known_[slot].image.owner()) continue;
      feeds_[slot].rewind();
      if (std::ranges::count(streams_, slot) > 0) continue;
      Feed::Entry entry = feeds_[slot].next().value();
      if (entry.error) std::rethrow_exception(entry.error);
      known_[slot].image = entry.operand.load();
    }
    const Feed* const lead = streams_.empty() ? nullptr : &feeds_[streams_[0]];
    const bool one_at_a_time =
        lead == nullptr || lead->has_one_frame() || lead->first_spec().bytes() > huge_frame_bytes;
    frames_at_once_ = one_at_a_time ? 1 : std::min(settings_.threads(), most_frames);
    taken_ = 0;
    lost_frames_ = false;
    report_.begin(lead != nullptr ? lead->files().size() : 0);
  }

  bool take(Item& item) {
    const Report::Timer timer(report_, Phase::read);
    item = {feeds_[0].first_origin(), known_, {}, {}, nullptr};
    if (streams_.empty()) {
      item.origin.last = true;
      return taken_++ == 0;
    }
    if (lost_frames_ && (streams_.size() > 1 || pipeline_.takes_boxes())) return false;
    std::optional<Slot> ended;
    std::optional<Slot> goes_on;
    for (const Slot slot : streams_) {
      if (lost_frames_) feeds_[slot].drop_file();
      std::optional<Feed::Entry> entry = feeds_[slot].next();
      (entry ? goes_on : ended) = slot;
      if (!entry) continue;
      if (slot == streams_[0]) item.origin = entry->origin;
      if (!item.error) item.error = entry->error;
      item.from_stack = item.from_stack || entry->origin.frame > 0 || !entry->origin.last;
      item.slots[slot] = std::move(entry->operand);
      // The next frame of the same file may be wanted before this one's turn comes.
      if (entry->origin.last || frames_at_once_ == 1) continue;
      try {
        item.slots[slot].load();
      } catch (const Error&) {
        item.error = std::current_exception();
      }
    }
    lost_frames_ = item.error && item.from_stack;
    if (ended && goes_on)
      fail("in{} has {} frame(s), and in{} has more; give as many, or one image", *ended, taken_, *goes_on);
    taken_ += goes_on ? 1 : 0;
    return goes_on.has_value();
  }

  static std::vector<Spec> specs_of(const Part& part, const Item& item) {
    std::vector<Spec> specs;
    specs.reserve(part.inputs.size());
    for (const Slot slot : part.inputs) specs.push_back(item.slots[slot].spec());
    return specs;
  }

  /// Checks the call, and reads no samples.
  runtime::PiecewiseCall measure(const Part& part, const Item& item, const RunOptions& options) const {
    runtime::PiecewiseCall call(part.pipeline, specs_of(part, item), plan::Pieces::whole, options);
    check_kernel_sizes(call.program(), settings_.limits);
    return call;
  }

  std::vector<Image> compute(const Part& part, Item& item, const RunOptions& options = {}) {
    const runtime::PiecewiseCall bands = measure(part, item, options);
    for (const Spec& spec : bands.outputs()) check_pixels(spec, spec.rows(), settings_.read.max_pixels);
    check_temporaries(bands, settings_.read.max_pixels);
    std::vector<Input> inputs;
    for (const Slot slot : part.inputs) {
      const Report::Timer timer(report_, Phase::read);
      inputs.emplace_back(item.slots[slot].load());
    }
    if (part.pipeline == copies_ && !is_encoded(inputs[0][0].format())) return {item.slots[part.inputs[0]].image};
    const Report::Timer timer(report_, Phase::compute);
    std::vector<Image> images;
    for (const Result& result : part.pipeline.evaluate(inputs, options)) images.push_back(result.images[0]);
    return images;
  }

  void add_up(ReductionPass& pass, const std::vector<Image>& frames) {
    const Report::Timer timer(report_, Phase::compute);
    for (std::size_t i = 0; i < frames.size(); ++i)
      pass.reductions[i].add(frames[i], settings_.options, settings_.window);
  }

  /// Reports an item's error, and throws it if the pass cannot go on without the frame.
  void report_error(const Item& item, bool needs_all_frames) {
    const std::string message = message_of(item);
    if (needs_all_frames && !ends_a_stream(item)) throw Error(message);
    report_.error(message);
    // Its rows may be half read.
    if (frames_at_once_ == 1) lost_frames_ = item.from_stack;
  }

  void reduce(ReductionPass& pass) {
    begin_pass(pass.part.inputs, most_frames_in_line);
    const auto work = [&](Item& item) {
      attempt(item, [&] { item.results = compute(pass.part, item); });
      return true;
    };
    const auto deliver = [&](Item& item) {
      attempt(item, [&] { add_up(pass, item.results); });
      item.error ? report_error(item, true) : report_.frame_done(item.origin.file);
    };
    io::run_in_order<Item>(
        frames_at_once_, [&](Item& item) { return take(item); }, work, deliver);
    for (const Reduction& reduction : pass.reductions) known_[reduction.slot()].image = reduction.result();
  }

  /// `windows` are the reductions that give a result for each frame.
  void write(const std::vector<std::size_t>& outputs, std::vector<ReductionPass>& windows) {
    const Part part(split_.rest(outputs), pipeline_.options());
    std::vector<Slot> slots = part.inputs;
    for (const ReductionPass& pass : windows)
      slots.insert(slots.end(), pass.part.inputs.begin(), pass.part.inputs.end());
    targets_.clear();
    for (const std::size_t output : outputs) targets_.push_back(&destinations_[output]);
    const bool one_file = std::ranges::any_of(
        targets_, [](const Destination* target) { return target->pattern().each() == PathPattern::Each::job; });
    const int most_frames = one_file ? most_frames_in_line : settings_.threads();
    begin_pass(slots, windows.empty() ? most_frames : frames_before_a_window);

    std::optional<std::size_t> failed_file;
    const auto work = [&](Item& item) {
      if (frames_at_once_ == 1) complete_earlier_files(item.origin.file);
      attempt(item, [&] { windows.empty() ? produce(part, item) : load(item); });
      if (item.error || !windows.empty() || shares_a_file(item)) return true;
      attempt(item, [&] { commit(item); });
      return item.error != nullptr;
    };
    const auto deliver = [&](Item& item) {
      if (failed_file == item.origin.file) return;
      complete_earlier_files(item.origin.file);
      if (!windows.empty()) attempt(item, [&] { slide(windows, part, item); });
      attempt(item, [&] { write_shared(item); });
      attempt(item, [&] { commit(item); });
      if (!item.error) return;
      report_error(item, one_file);
      if (ends_a_stream(item) || !shares_a_file(item)) return;
      failed_file = item.origin.file;
      for (Destination* target : targets_) target->take_shared();
    };
    io::run_in_order<Item>(
        frames_at_once_, [&](Item& item) { return take(item); }, work, deliver);
    if (part.pipeline.takes_boxes() && !lost_frames_) boxes_->check_frame_count(streams_.empty() ? 1 : taken_);
    complete(targets_);
  }

  bool shares_a_file(const Item& item) const {
    return std::ranges::any_of(targets_, [&](const Destination* target) { return target->is_shared(item.origin); });
  }

  void load(Item& item) {
    const Report::Timer timer(report_, Phase::read);
    for (Operand& operand : item.slots) operand.load();
  }

  void slide(std::vector<ReductionPass>& windows, const Part& part, Item& item) {
    for (ReductionPass& pass : windows) {
      add_up(pass, compute(pass.part, item));
      const Report::Timer timer(report_, Phase::compute);
      for (const Reduction& reduction : pass.reductions) item.slots[reduction.slot()].image = reduction.result();
    }
    produce(part, item);
  }

  /// Computes the frame's outputs and writes those that have files of their own.
  void produce(const Part& part, Item& item) {
    const std::vector<Box> boxes = boxes_->of(item.origin.index, item.origin.file);
    const RunOptions options{.boxes = part.pipeline.takes_boxes() ? Boxes(boxes) : Boxes()};
    std::vector<io::Writer*> writers;
    for (Destination* target : targets_) {
      if (target->pattern().each() == PathPattern::Each::box) continue;
      if (!target->is_shared(item.origin)) {
        writers.push_back(item.finished.emplace_back(target, target->open(item.origin)).second.get());
      } else if (frames_at_once_ == 1) {
        writers.push_back(&target->shared(item.origin));
      }
    }
    if (writers.size() < targets_.size() || !stream_rows(part, item, options, writers)) {
      item.results = compute(part, item, options);
      write_own_files(item);
    }
    const Report::Timer timer(report_, Phase::write);
    for (const auto& file : item.finished) file.second->finish();
  }

  /// False, and does nothing, where bands are impossible or would not pay.
  bool stream_rows(const Part& part, Item& item, const RunOptions& options, const std::vector<io::Writer*>& writers) {
    const runtime::PiecewiseCall bands = measure(part, item, options);
    std::vector<Operand> inputs;
    std::int64_t bytes = 0;
    bool over_limit = false;
    const auto count = [&](const Spec& spec) {
      bytes = std::max(bytes, spec.bytes());
      over_limit = over_limit || spec.rows() * spec.shape().width > settings_.read.max_pixels;
    };
    for (const Slot slot : part.inputs) count(inputs.emplace_back(item.slots[slot]).spec());
    for (std::size_t i = 0; i < writers.size(); ++i) {
      if (bands.outputs()[i].bytes() == 0 || !writers[i]->takes_bands(bands.outputs()[i])) return false;
      check_pixels(bands.outputs()[i], 1, settings_.read.max_pixels);
      count(bands.outputs()[i]);
    }
    // A GPU works best on a whole frame, and the whole frames of a stream must stay when the next one is cut off.
    const bool prefers_whole = settings_.options.device.kind == DeviceKind::cuda || item.origin.frame > 0;
    if (!over_limit && bytes < (prefers_whole ? huge_frame_bytes : least_banded_bytes)) return false;
    const runtime::ImageSplit split(part.pipeline, specs_of(part, item), plan::Pieces::bands, options);
    if (!split.obstacle().empty() || !split.phases().empty()) return false;
    std::vector<std::size_t> outputs(writers.size());
    std::iota(outputs.begin(), outputs.end(), 0);
    const runtime::ImagePhase rest = split.rest(outputs);
    if (!rest.obstacle.empty()) return false;
    std::vector<Operand> in_order;
    for (const Slot slot : rest.inputs) in_order.push_back(inputs[slot]);
    try {
      run_banded(rest.call, in_order, writers, settings_, report_);
    } catch (const io::CutOff& error) {
      throw IoError(error.what());  // A writer has half a frame, so nothing of its file can be kept.
    }
    return true;
  }

  void write_own_files(Item& item) {
    const Report::Timer timer(report_, Phase::write);
    auto file = item.finished.begin();
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      const Destination& target = *targets_[i];
      const Image& result = item.results[i];
      if (target.pattern().each() != PathPattern::Each::box) {
        if (!target.is_shared(item.origin)) (file++)->second->write(target.as_stored(result));
        continue;
      }
      if (result.spec().dims().rank() != (target.has_columns() ? 3 : 4))
        fail<UsageError>("{}: {{box}} is for the patches of regions", target.pattern().text());
      for (std::int64_t box = 0; box < result.spec().rows(); ++box) {
        const std::unique_ptr<io::Writer> writer = target.open(item.origin, box);
        writer->write(target.of_box(result, box));
        writer->finish();
        target.commit(*writer);
      }
    }
  }

  void write_shared(const Item& item) {
    const Report::Timer timer(report_, Phase::write);
    for (std::size_t i = 0; i < item.results.size(); ++i) {
      if (targets_[i]->is_shared(item.origin))
        targets_[i]->shared(item.origin).write(targets_[i]->as_stored(item.results[i]));
    }
  }

  void commit(Item& item) {
    const Report::Timer timer(report_, Phase::write);
    for (const auto& [target, writer] : item.finished) target->commit(*writer);
    item.finished.clear();
    report_.frame_done(item.origin.file);
  }

  /// Completes the shared files that are each for one input file other than `file`.
  void complete_earlier_files(std::size_t file) {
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

  void complete(const std::vector<Destination*>& targets) {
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

  const Settings& settings_;
  Report& report_;
  std::vector<std::string> texts_;  // The files of the pipeline, its kernels and its boxes.
  Pipeline pipeline_;
  Pipeline copies_{input()};
  plan::Split split_;
  Claims claims_;
  std::atomic<int> wanted_outputs_ = 0;
  std::vector<Destination> destinations_;
  std::vector<Feed> feeds_;
  std::optional<FrameBoxes> boxes_;
  std::vector<Operand> known_;  // The slots that are the same for every frame.

  std::vector<Slot> streams_;
  std::vector<Destination*> targets_;
  int frames_at_once_ = 1;
  std::int64_t taken_ = 0;
  /// The rest of the last item's files cannot be read. Later frames could then meet the wrong partners or boxes.
  bool lost_frames_ = false;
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

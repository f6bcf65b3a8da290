// The trace command: runs a pipeline up to one frame, and draws each stage's result for that frame.
#include <algorithm>

#include "cli/claims.hpp"
#include "cli/commands.hpp"
#include "cli/frame_boxes.hpp"
#include "cli/inputs.hpp"
#include "cli/json.hpp"
#include "cli/limits.hpp"
#include "cli/pipeline_text.hpp"
#include "cli/sheet.hpp"
#include "cli/yuv_inputs.hpp"
#include "core/fail.hpp"
#include "io/writer.hpp"

namespace pixlane::cli {
namespace {

class Tracer {
 public:
  Tracer(const Settings& settings, const Pipeline& pipeline, std::vector<Feed>& feeds, const SetParams& params)
      : settings_(settings),
        pipeline_(with_yuv_decoded(pipeline, feeds)),
        feeds_(feeds),
        params_(params),
        boxes_(settings, pipeline_, feeds[0]),
        frames_(feeds.size()) {}

  /// A frame reduction needs all frames in one call.
  std::vector<Result> on_all_frames(std::int64_t shown) {
    std::vector<Image> boxes;
    for (std::size_t input = 0; input < feeds_.size(); ++input) {
      while (const std::optional<Origin> origin = take(input, true)) {
        if (input == 0) boxes.push_back(boxes_.of(*origin));
      }
    }
    if (shown >= std::ssize(frames_[0])) too_few(std::ssize(frames_[0]), shown);
    return evaluate({.boxes = pipeline_.takes_boxes() ? Boxes(batch(boxes)) : Boxes(),
                     .params = params_.of_first_frames(std::ssize(frames_[0]))});
  }

  /// The frames before count only for `previous`.
  std::vector<Result> up_to(std::int64_t shown) {
    const State state = pipeline_.new_state();
    std::vector<Result> results;
    for (std::int64_t index = 0; index <= shown; ++index) {
      const bool is_needed = index == shown || pipeline_.has_state();
      Origin origin;
      for (std::size_t input = 0; input < feeds_.size(); ++input) {
        const bool serves_all = feeds_[input].files().empty() || (input > 0 && feeds_[input].has_one_frame());
        if (serves_all && (index > 0 || feeds_[input].files().empty())) continue;
        frames_[input].clear();
        const std::optional<Origin> taken = take(input, is_needed || serves_all);
        if (!taken && !settings_.frame) return results;
        if (!taken) too_few(index, shown);
        if (input == 0) origin = *taken;
      }
      if (!is_needed) continue;
      const Image boxes = boxes_.of(origin);
      results = evaluate({.boxes = pipeline_.takes_boxes() ? Boxes(boxes) : Boxes(),
                          .params = params_.of_frame(pipeline_, index),
                          .state = state});
    }
    return results;
  }

 private:
  [[noreturn]] static void too_few(std::int64_t frames, std::int64_t shown) {
    fail("there are {} frame(s), so no frame {}", frames, shown);
  }

  std::optional<Origin> take(std::size_t input, bool loads) {
    std::optional<Feed::Entry> entry = feeds_[input].next();
    if (!entry) return std::nullopt;
    if (entry->error) std::rethrow_exception(entry->error);
    if (loads) frames_[input].push_back(entry->operand.load());
    return entry->origin;
  }

  std::vector<Result> evaluate(const RunOptions& options) {
    std::vector<Input> inputs;
    for (std::vector<Image>& frames : frames_) {
      // An input that the pipeline passes over.
      if (frames.empty()) frames.emplace_back(Shape{1, 1}, u8);
      const bool is_batch = frames.size() > 1 || (pipeline_.reduces_frames() && frames_[0].size() == 1);
      inputs.push_back(is_batch ? Input(batch(frames)) : Input(frames[0]));
    }
    for (const OutputSpec& output : pipeline_.output_specs(inputs, options)) {
      for (const Spec& spec : output.specs) {
        if (spec.kind() != Kind::table) check_pixels(spec, spec.rows(), settings_.read.max_pixels);
      }
    }
    return pipeline_.evaluate(inputs, options);
  }

  const Settings& settings_;
  Pipeline pipeline_;
  std::vector<Feed>& feeds_;
  const SetParams& params_;
  FrameBoxes boxes_;
  std::vector<std::vector<Image>> frames_;
};

}  // namespace

void trace(const Settings& settings) {
  const std::string& path = settings.outputs.at(0);
  as_usage([&] { io::codec_to_write(path, {}); });
  SetParams params;
  std::vector<std::string> read;
  const Pipeline pipeline = load_pipeline(settings, params, &read);
  std::vector<Feed> feeds = open_feeds(settings, pipeline);
  std::vector<Spec> specs;
  for (const Feed& feed : feeds) {
    specs.push_back(feed.first_spec());
    read.insert(read.end(), feed.files().begin(), feed.files().end());
  }
  if (Claims::would_replace(path, read)) fail<UsageError>("the sheet {} would replace an input", path);

  const Stages stages(pipeline, specs);
  Tracer tracer(settings, stages.pipeline(), feeds, params);
  const std::int64_t shown = settings.frame.value_or(pipeline.has_state() && !pipeline.reduces_frames() ? 1 : 0);
  const std::vector<TracedStage> traced = stages.with_values(
      pipeline.reduces_frames() ? tracer.on_all_frames(shown) : tracer.up_to(shown), static_cast<std::size_t>(shown));
  const Sheet sheet = draw_sheet(traced);
  write(path, sheet.picture);
  if (settings.json) print(to_json(traced, sheet));
}

}  // namespace pixlane::cli

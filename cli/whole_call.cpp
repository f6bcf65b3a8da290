// The commands that treat all frames as one call of the library.
#include <fmt/format.h>

#include <set>

#include "cli/banded.hpp"
#include "cli/commands.hpp"
#include "cli/frame_boxes.hpp"
#include "cli/frames.hpp"
#include "cli/inputs.hpp"
#include "cli/json.hpp"
#include "cli/pipeline_text.hpp"
#include "cli/yuv_inputs.hpp"

namespace pixlane::cli {
namespace {

class WholeCall {
 public:
  /// Without samples only the headers are read. Standard input and video files give only their first frame.
  WholeCall(const Settings& settings, bool with_samples) : pipeline_(load_pipeline(settings, params_)) {
    std::vector<Feed> feeds = open_feeds(settings, pipeline_);
    pipeline_ = with_yuv_decoded(pipeline_, feeds);
    for (std::size_t input = 0; input < feeds.size(); ++input) {
      Feed& feed = feeds[input];
      const std::optional<FrameBoxes> boxes =
          input == 0 ? std::optional(FrameBoxes(settings, pipeline_, feed)) : std::nullopt;
      std::vector<Image>& frames = frames_.emplace_back();
      while (std::optional<Feed::Entry> entry = feed.next()) {
        if (entry->error) std::rethrow_exception(entry->error);
        if (const std::string_view why = entry->operand.decoder->frame().held_because; !why.empty())
          file_held_because_ = why;
        if (!entry->operand.reopen) read_once_.insert(input);
        frames.push_back(with_samples ? entry->operand.load() : Image(View(nullptr, entry->operand.spec()), nullptr));
        if (boxes) boxes_.push_back(boxes->of(entry->origin));
        if (entry->origin.path == "-" || entry->origin.provenance.clip) feed.drop_file();
      }
      // An input that the pipeline passes over.
      if (frames.empty()) frames.emplace_back(Shape{1, 1}, u8);
    }
    for (const std::vector<Image>& frames : frames_) {
      const bool is_batch = frames.size() > 1 || (pipeline_.reduces_frames() && frames_[0].size() == 1);
      inputs_.push_back(is_batch ? Input(batch(frames)) : Input(frames[0]));
    }
  }

  const Pipeline& pipeline() const { return pipeline_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  RunOptions options() const {
    return {.boxes = pipeline_.takes_boxes() ? Boxes(batch(boxes_)) : Boxes(),
            .params = params_.of_first_frames(std::ssize(frames_[0]))};
  }

  /// Why `run` holds whole frames, or "" if rows stream from decoder to encoder.
  std::string held_because() const {
    if (pipeline_.reduces_frames()) return "frames are added up one at a time, into a whole total";
    std::vector<Spec> specs;
    specs.reserve(frames_.size());
    for (const std::vector<Image>& frames : frames_) specs.push_back(frames[0].spec());
    const BandedCall banded(
        pipeline_, specs,
        {.boxes = pipeline_.takes_boxes() ? Boxes(boxes_[0]) : Boxes(), .params = params_.of_frame(pipeline_, 0)});
    if (!banded.obstacle().empty()) return banded.obstacle();
    if (!file_held_because_.empty()) return file_held_because_;
    for (const std::size_t input : read_once_) {
      if (banded.times_read(input) > 1) return fmt::format("in{} is needed twice, and a pipe gives it once", input);
    }
    return "";
  }

 private:
  SetParams params_;
  Pipeline pipeline_;
  std::vector<std::vector<Image>> frames_;
  std::vector<Input> inputs_;
  std::vector<Image> boxes_;
  std::string file_held_because_;
  /// The inputs with a frame that cannot be read again.
  std::set<std::size_t> read_once_;
};

}  // namespace

void explain(const Settings& settings) {
  const WholeCall call(settings, false);
  const Explanation explanation = call.pipeline().explain(call.inputs(), call.options());
  const std::string held_because = call.held_because();
  if (settings.json) return print(to_json(explanation, held_because));
  print(fmt::format(
      "{}memory    {}\n", to_string(explanation),
      held_because.empty() ? "rows stream from decoder to encoder" : "whole frames are held: " + held_because));
}

void bench(const Settings& settings) {
  const WholeCall call(settings, true);
  const std::vector<Measurement> measurements = measure(call.pipeline(), call.inputs(), call.options());
  print(settings.json ? to_json(measurements) : to_string(measurements));
}

}  // namespace pixlane::cli

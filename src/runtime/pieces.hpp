// Runs a pipeline on images that are never whole in memory: a file band by band, or a Dask array tile by tile.
#pragma once

#include <memory>
#include <optional>
#include <pixlane/pipeline.hpp>
#include <span>
#include <string>
#include <vector>

#include "core/geometry.hpp"
#include "plan/call.hpp"
#include "plan/lower.hpp"
#include "plan/split.hpp"

namespace pixlane::runtime {

class Plan;

/// A call on single images, of which each run makes one piece of the outputs.
class PiecewiseCall {
 public:
  /// Throws what a call on such images would. With Pieces::whole it only measures, and the one piece is everything.
  PiecewiseCall(const Pipeline& pipeline, std::span<const Spec> inputs, plan::Pieces pieces = plan::Pieces::whole,
                const RunOptions& options = {});

  plan::Pieces pieces() const { return pieces_; }
  const plan::Program& program() const { return *call_.program; }
  const plan::Signature& signature() const;
  /// The whole outputs.
  const std::vector<Spec>& outputs() const { return outputs_; }
  /// The pixels that a call for everything computes of a value, and of all its patches if it has them.
  std::int64_t pixels(plan::ValueId id) const { return call_.size(id).pixels() * call_.instances(id); }

  /// The rectangle of each input that `piece` of the outputs needs. A band is as wide as the outputs, and neither end
  /// of what it needs moves up as it moves down.
  std::vector<Rect> input_rects(const Rect& piece) const;
  /// Each of `inputs` is its rectangle for `piece`, and each of `outputs` the piece. All are interleaved and on the
  /// host, and no output overlaps anything. Many threads may call this at once.
  void run(const Rect& piece, std::span<const ConstView> inputs, std::span<const View> outputs, int threads) const;

 private:
  plan::Call call_for(const Rect& piece) const;
  std::vector<Rect> input_rects(const plan::Call& call, const Rect& piece) const;

  /// These two hold the numbers of the params.
  Pipeline pipeline_;
  std::vector<Param> params_;
  plan::Pieces pieces_;
  std::shared_ptr<Plan> plan_;
  plan::Call call_;
  std::vector<Spec> outputs_;
};

/// A graph::Merger together with the pipeline that measures its pieces. Many threads may use it at once.
class Merging {
 public:
  /// `image` is the size of what is cut into pieces.
  Merging(std::shared_ptr<const graph::Merger> merger, bool links, Size image, int threads);

  /// Whether the result is an image, made by `link` and `finish`. Otherwise it is `result`.
  bool links() const { return links_; }
  bool needs_whole_rows() const { return merger_->needs_whole_rows(); }

  /// `piece` is the rectangle `place` of the phase's output.
  graph::Partial summarize(const ConstView& piece, const Rect& place) const;
  void combine(graph::Partial& total, const graph::Partial& more) const { merger_->combine(total, more); }
  /// From the total of all pieces. A table has only its rows in use.
  Image result(const graph::Partial& total) const { return merger_->result(total, image_); }
  /// What `finish` needs for each piece, in the order of their first pixels.
  std::vector<graph::Partial> link(const graph::Partial& total) const { return merger_->link(total); }
  void finish(const ConstView& piece, const graph::Partial& linked, const View& out) const;

 private:
  Image measured(const ConstView& piece) const;

  std::shared_ptr<const graph::Merger> merger_;
  bool links_;
  Size image_;
  Pipeline measure_;
};

/// A plan::Phase on images of known sizes.
struct ImagePhase {
  struct Result {
    plan::Slot slot = 0;
    /// If absent, the output is the slot's value.
    std::optional<Merging> merging;
  };

  std::vector<plan::Slot> inputs;
  Pipeline pipeline;
  PiecewiseCall call;
  /// One for each output, except in what ImageSplit::rest gives.
  std::vector<Result> results;
  /// Why it cannot run in its call's pieces after all, or "". Only a phase of bands can have one.
  std::string obstacle;
};

/// A plan::Split into bands or tiles, for a pipeline that reduces no frames, on single images of known sizes.
class ImageSplit {
 public:
  /// Throws what a call on such images would.
  ImageSplit(const Pipeline& pipeline, std::span<const Spec> inputs, plan::Pieces pieces,
             const RunOptions& options = {});

  /// The call on whole images.
  const PiecewiseCall& whole() const { return whole_; }
  /// Why the pipeline cannot run in such pieces, or "". The rest of this class needs there to be no obstacle.
  const std::string& obstacle() const { return obstacle_; }
  /// These fill the slots, and each needs only those before it. None reads a slot without pixels, such as the cells of
  /// too small an image: an output that comes from one has no pixels either, and must be left out of `rest`.
  const std::vector<ImagePhase>& phases() const { return phases_; }
  /// The spec of each slot. That of a table has all the rows that it may have.
  const std::vector<Spec>& slots() const { return slots_; }
  /// See plan::Split for these three.
  ImagePhase rest(std::span<const std::size_t> outputs) const { return measure(split_.rest(outputs)); }
  std::optional<plan::Slot> slot_of(std::size_t output) const { return split_.slot_of(output); }
  bool is_cut(std::size_t output) const { return split_.is_cut(output); }

 private:
  ImagePhase measure(const plan::Phase& phase) const;

  Pipeline pipeline_;
  PiecewiseCall whole_;
  plan::Split split_;
  std::string obstacle_;
  std::vector<Spec> slots_;
  std::vector<ImagePhase> phases_;
};

}  // namespace pixlane::runtime

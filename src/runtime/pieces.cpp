#include "runtime/pieces.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/float_mode.hpp"
#include "plan/tiles.hpp"
#include "runtime/engine.hpp"
#include "runtime/signature.hpp"

namespace pixlane::runtime {
namespace {

using plan::Pieces;
using plan::ValueId;

Size size_of_spec(const Spec& spec) { return {shape_of(spec).height, shape_of(spec).width}; }

/// For each value, the rows that `band` of the outputs needs of it.
std::vector<Rows> footprints(const plan::Call& call, Rows band) {
  const plan::Program& program = *call.program;
  std::vector<Rows> rows(program.values.size());
  for (ValueId id = program.count() - 1; id >= 0; --id) {
    Rows& own = rows[static_cast<std::size_t>(id)];
    if (program[id].sink) own = hull(own, band);
    for (std::size_t i = 0; i < program[id].inputs.size() && !own.empty(); ++i) {
      Rows& needed = rows[static_cast<std::size_t>(program[id].inputs[i])];
      needed = hull(needed, call.input_rows(id, i, own, 0));
    }
  }
  return rows;
}

}  // namespace

PiecewiseCall::PiecewiseCall(const Pipeline& pipeline, std::span<const Spec> inputs, Pieces pieces,
                             const RunOptions& options)
    : pipeline_(pipeline), params_(options.params), pieces_(pieces) {
  std::vector<Input> views;
  for (const Spec& spec : inputs) views.emplace_back(ConstView(nullptr, spec));
  const BorrowedBinding measured(pipeline.engine(), views, {}, options);
  plan_ = measured->plan();
  call_ = measured->call();
  call_.overwrites_input = false;
  if (!call_.places.empty()) plan::TilePlacer().place(call_, std::nullopt, false);
  for (const OutputSpec& output : measured->output_specs()) outputs_.push_back(output.specs.front());
}

const plan::Signature& PiecewiseCall::signature() const { return plan_->signature(); }

plan::Call PiecewiseCall::call_for(const Rect& piece) const {
  plan::Call call = call_;
  if (pieces_ == Pieces::tiles) plan::TilePlacer().place(call, piece, false);
  if (pieces_ == Pieces::bands) call.band = row_range(piece);
  return call;
}

std::vector<Rect> PiecewiseCall::input_rects(const Rect& piece) const { return input_rects(call_for(piece), piece); }

std::vector<Rect> PiecewiseCall::input_rects(const plan::Call& call, const Rect& piece) const {
  // A mirrored border can make a later band start higher, so each end allows for all bands on its side.
  const std::vector<Rows> from_here =
      call.band ? footprints(call, {piece.y, outputs_.front().rows()}) : std::vector<Rows>();
  const std::vector<Rows> to_here = call.band ? footprints(call, {0, piece.y + piece.height}) : std::vector<Rows>();
  std::vector<Rect> rects(call.lengths.size());
  for (std::size_t id = 0; id < program().values.size(); ++id) {
    const auto& source = program().values[id].source;
    if (!source || source->role != plan::Role::argument) continue;
    const Point origin = call.place(static_cast<ValueId>(id)).origin;
    const Size size = call.image_size(static_cast<ValueId>(id));
    const Rows rows = call.band ? Rows{from_here[id].begin, to_here[id].end} : Rows{0, size.height};
    rects[static_cast<std::size_t>(source->index)] =
        rect_from(rows.moved(origin.y), Range{0, size.width}.moved(origin.x));
  }
  return rects;
}

void PiecewiseCall::run(const Rect& piece, std::span<const ConstView> inputs, std::span<const View> outputs,
                        int threads) const {
  const os::DefaultFloatMode float_mode;
  plan::Call call = call_for(piece);
  call.threads = threads;
  const std::vector<Rect> rects = input_rects(call, piece);
  const auto attach = [&](ValueId id, const ConstView& part, std::int64_t first_row) {
    call.surfaces[call.slot(id, 0)] = {const_cast<std::byte*>(part.row(call.place(id).origin.y - first_row)),
                                       part.stride()};
  };
  for (ValueId id = 0; id < program().count(); ++id) {
    if (const auto& source = program()[id].source; source && source->role == plan::Role::argument) {
      const auto index = static_cast<std::size_t>(source->index);
      attach(id, inputs[index], rects[index].y);
    }
    if (const auto& sink = program()[id].sink) attach(id, outputs[static_cast<std::size_t>(sink->index)], piece.y);
  }
  plan_->run(call, std::nullopt);
}

Merging::Merging(std::shared_ptr<const graph::Merger> merger, bool links, Size image, int threads)
    : merger_(std::move(merger)), links_(links), image_(image), measure_(merger_->measure(input()), {cpu(), threads}) {}

Image Merging::measured(const ConstView& piece) const {
  return measure_(ConstView(piece.data(), piece.spec(), piece.stride(), Memory::pageable));
}

graph::Partial Merging::summarize(const ConstView& piece, const Rect& place) const {
  return merger_->summarize(piece, measured(piece), place);
}

void Merging::finish(const ConstView& piece, const graph::Partial& linked, const View& out) const {
  merger_->finish(piece, measured(piece), linked, out);
}

ImageSplit::ImageSplit(const Pipeline& pipeline, std::span<const Spec> inputs, Pieces pieces, const RunOptions& options)
    : pipeline_(pipeline),
      whole_(pipeline, inputs, Pieces::whole, options),
      split_(plan::resolve(pipeline.engine().graph(), whole_.signature()), pipeline.engine().graph(), pieces),
      obstacle_(options.params.empty() ? split_.obstacle()
                                       : fmt::format("param {} changes from frame to frame", options.params[0].name())),
      slots_(inputs.begin(), inputs.end()) {
  if (!obstacle_.empty()) return;
  slots_.resize(split_.slot_count());
  for (const plan::Phase& phase : split_.phases()) {
    if (std::ranges::any_of(phase.inputs, [&](plan::Slot slot) { return slots_[slot].bytes() == 0; })) continue;
    const ImagePhase& measured = phases_.emplace_back(measure(phase));
    if (obstacle_.empty()) obstacle_ = measured.obstacle;
    for (std::size_t i = 0; i < phase.results.size(); ++i) {
      Spec& spec = slots_[phase.results[i].slot] = measured.call.outputs()[i];
      if (const std::optional<Node>& merge = phase.results[i].merge)
        spec = graph::spec_of(merge->data().stage->output, merge->data().stage->output_size(size_of_spec(spec)));
    }
  }
}

ImagePhase ImageSplit::measure(const plan::Phase& phase) const {
  std::vector<Spec> specs;
  specs.reserve(phase.inputs.size());
  for (const plan::Slot slot : phase.inputs) specs.push_back(slots_[slot]);
  const Pipeline pipeline(phase.outputs, pipeline_.options());
  ImagePhase measured{phase.inputs, pipeline, PiecewiseCall(pipeline, specs, phase.pieces), {}, {}};
  for (std::size_t i = 0; const plan::Phase::Result& result : phase.results) {
    const Size image = size_of_spec(measured.call.outputs()[i++]);
    std::optional<Merging>& merging = measured.results.emplace_back(ImagePhase::Result{result.slot, {}}).merging;
    if (!result.merge) continue;
    merging.emplace(result.merger, result.merge->data().stage->merge == graph::Merge::links, image,
                    pipeline_.options().threads);
  }
  if (const std::vector<plan::Pass>& passes = measured.call.program().passes;
      phase.pieces == Pieces::bands && passes.size() > 1) {
    measured.obstacle = passes[0].cut_reason.empty() ? "the outputs differ in size" : passes[0].cut_reason;
  }
  return measured;
}

}  // namespace pixlane::runtime

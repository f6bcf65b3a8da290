// Runs a program's passes in order, a group of frames at a time where temporaries lie between them.
#include "cpu/backend.hpp"

#include <algorithm>
#include <memory>

#include "cpu/run_pass.hpp"
#include "cpu/temporaries.hpp"
#include "plan/groups.hpp"

namespace pixlane::simd {
namespace {

/// The stages before `regions` run on whole frames once its boxes ask for this many times the frames' pixels. That
/// converts each pixel once, but goes through memory and makes the threads wait for each other, which costs more with
/// each thread.
constexpr double whole_frames_from = 0.9;
constexpr double whole_frames_for_each_thread = 0.11;

/// What the temporaries of a group of frames take. Less stays in cache; more makes the threads meet less often.
std::int64_t group_budget(const plan::Call& call) { return std::max(call.threads, 2) * std::int64_t{2 << 20}; }

/// The stages in `pass` that take boxes, and whose feeders may run on whole frames instead.
void find_box_readers(const Pass& pass, std::vector<const Node*>& found) {
  for (const Node& node : pass.nodes) {
    if (node.whole_frames) found.push_back(&node);
    if (node.feeder) find_box_readers(*node.feeder, found);
  }
}

/// Looks at no more than a sample of each frame's boxes.
bool whole_frames_are_cheaper(const Context& context, const Node& reader, Range frames) {
  const plan::Call& call = context.call;
  constexpr std::int64_t sample = 16;
  const plan::ValueId fed = reader.feeder->last_value();
  const bool is_shared = (*call.program)[fed].scope == Scope::call;
  double wanted = 0;
  double all = 0;
  for (std::int64_t frame = frames.begin; frame < frames.end; ++frame) {
    const plan::BoxList boxes = call.boxes_of(frame, context.surfaces);
    const std::int64_t step = ceil_div(boxes.count, sample);
    for (std::int64_t i = 0; i < boxes.count; i += step) {
      wanted += reader.patch_kernel().pixels_wanted(boxes[i], call.size(fed, frame)) *
                static_cast<double>(std::min(step, boxes.count - i));
    }
    all = (is_shared ? 0 : all) + static_cast<double>(call.size(fed, frame).pixels());
  }
  return wanted > (whole_frames_from + whole_frames_for_each_thread * call.threads) * all;
}

std::vector<Pass> make_passes(const plan::Program& program) {
  const Kernels kernels = kernels_for(program.tuning);
  std::vector<Pass> passes;
  passes.reserve(program.passes.size());
  for (const plan::Pass& planned : program.passes) passes.push_back(make_pass(program, planned, kernels));
  return passes;
}

class HostExecutable final : public Executable {
 public:
  explicit HostExecutable(const plan::Program& program)
      : passes_(make_passes(program)), temporaries_(program, passes_) {
    for (const Pass& pass : passes_) {
      find_box_readers(pass, box_readers_.emplace_back());
      has_box_readers_ |= !box_readers_.back().empty();
    }
  }

  void run(const plan::Call& call) const override {
    // Half a call would leave neither the input nor the result.
    const Interruption::Scope scope(call.overwrites_input ? nullptr : Interruption::current());
    if (temporaries_.empty() && !has_box_readers_ && call.program->states == 0) {
      const Context context{call, call.surfaces.data(), {0, call.longest_batch()}};
      for (const Pass& pass : passes_) run_pass(context, pass, rings_);
      return;
    }

    const std::int64_t group = plan::frames_per_group(call, temporaries_.frame_bytes(call), group_budget(call));
    Arena counter;
    counter.take<plan::Surface>(std::ssize(call.surfaces));
    temporaries_.lay_out(call, group, counter);
    const Scratch::Loan block = temporary_memory_.take(call, counter.used());
    Arena arena(block.data());
    auto* const surfaces = arena.take<plan::Surface>(std::ssize(call.surfaces));
    std::ranges::uninitialized_copy(call.surfaces, std::span(surfaces, call.surfaces.size()));
    std::byte* const* const starts = temporaries_.lay_out(call, group, arena);

    plan::for_each_pass(call, passes_, group, [&](const Pass& pass, Range frames) {
      const auto index = static_cast<std::size_t>(&pass - passes_.data());
      const Context context{call, surfaces, frames, temporaries_.place(call, index, frames, starts, surfaces)};
      if (!box_readers_[index].empty()) return run_with_boxes(context, pass, box_readers_[index], surfaces);
      // A shorter batch has ended.
      if (pass.loop && pass.scope == Scope::call && context.frames_into(pass.nodes.back()).empty()) return;
      run_pass(context, pass, rings_);
    });
  }

 private:
  /// Where whole frames are cheaper, it goes through the context's frames in groups of its own.
  void run_with_boxes(Context context, const Pass& pass, const std::vector<const Node*>& readers,
                      plan::Surface* surfaces) const {
    const plan::Call& call = context.call;
    const Range all{context.frames.begin, std::min(context.frames.end, call.frames)};
    if (all.empty()) return;
    std::int64_t frame_bytes = 0;
    for (const Node* reader : readers) {
      const plan::ValueId fed = reader->feeder->last_value();
      if ((*call.program)[fed].scope == Scope::frame) frame_bytes += largest_bytes(context, fed);
    }
    const std::int64_t group = std::min(plan::frames_per_group(call, frame_bytes, group_budget(call)), all.count());
    const auto room_for = [&](const Node& reader) {
      const plan::ValueId fed = reader.feeder->last_value();
      return largest_bytes(context, fed) * ((*call.program)[fed].scope == Scope::frame ? group : 1);
    };
    // The room is taken whether or not these boxes need it, so that other boxes allocate nothing.
    Arena counter;
    for (const Node* reader : readers) counter.take(room_for(*reader));
    const Scratch::Loan block = whole_frames_.take(call, counter.used());

    const auto is_cheaper = [&](const Node* reader) { return whole_frames_are_cheaper(context, *reader, all); };
    const bool any_whole = std::ranges::any_of(readers, is_cheaper);
    Context part = context;
    for (part.frames.end = all.begin; part.frames.end < all.end;) {
      part.frames = {part.frames.end, any_whole ? std::min(part.frames.end + group, all.end) : all.end};
      Arena arena(block.data());
      for (const Node* reader : readers) {
        const bool whole =
            any_whole && (readers.size() == 1 || whole_frames_are_cheaper(context, *reader, part.frames));
        std::byte* const room =
            whole ? arena.take(largest_bytes(part, reader->feeder->last_value()) * instances_of(part, *reader))
                  : nullptr;
        place_packed(call, reader->feeder->last_value(), part.frames, room, surfaces);
        if (whole) run_pass(part, *reader->whole_frames, rings_);
      }
      run_pass(part, pass, rings_);
    }
  }

  static std::int64_t instances_of(const Context& context, const Node& reader) {
    return context.call.instances_in(reader.feeder->last_value(), context.frames).count();
  }

  static std::int64_t largest_bytes(const Context& context, plan::ValueId id) {
    return context.largest(id).pixels() * (*context.call.program)[id].element.pixel_bytes();
  }

  std::vector<Pass> passes_;
  Temporaries temporaries_;
  /// For each pass.
  std::vector<std::vector<const Node*>> box_readers_;
  bool has_box_readers_ = false;
  Scratch rings_{ScratchUse::rings};
  Scratch temporary_memory_{ScratchUse::temporaries};
  Scratch whole_frames_{ScratchUse::whole_frames};
};

}  // namespace

std::unique_ptr<Executable> compile(const plan::Program& program) { return std::make_unique<HostExecutable>(program); }

}  // namespace pixlane::simd

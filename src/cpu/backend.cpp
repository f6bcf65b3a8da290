// Runs a program's segments in order, with the temporaries between them.
#include "cpu/backend.hpp"

#include <algorithm>
#include <memory>

#include "cpu/pass.hpp"
#include "os/float_mode.hpp"

namespace pixlane::simd {
namespace {

/// The stages before a patch_gather run on whole frames once its boxes ask for this many times the frames' pixels.
/// That converts each pixel once, but goes through memory and makes the threads wait for each other, which costs more
/// with each thread.
constexpr double whole_frames_from = 0.9;
constexpr double whole_frames_for_each_thread = 0.11;

class HostExecutable final : public Executable {
 public:
  explicit HostExecutable(const plan::Program& program) {
    const KernelFactory factory = kernel_factory(program.tuning.simd_target);
    for (const plan::Segment& segment : program.segments) {
      Pass& pass = passes_.emplace_back(Pass{make_chain(program, segment, factory), {}});
      find_gathers(pass.chain, pass.gathers);
      has_temporaries_ |= !pass.gathers.empty();
    }
    for (plan::ValueId id = 0; id < program.count(); ++id) {
      if (program[id].stored && !program[id].source && !program[id].sink) temporaries_.push_back(id);
    }
    has_temporaries_ |= !temporaries_.empty();
  }

  void run(const plan::Call& call) const override {
    const os::DefaultFloatMode mode;
    Context context{call, call.surfaces.data()};
    Block block;
    if (has_temporaries_) {
      // Room for whole frames is kept whether or not these boxes need it, so that other boxes allocate nothing.
      Arena counter;
      place_temporaries(call, counter);
      block = temporary_memory_.take(counter.used());
      Arena arena(block.data());
      context.surfaces = place_temporaries(call, arena);
    }
    for (const Pass& pass : passes_) {
      for (const Node* gather : pass.gathers) {
        if (&context.feeder_of(*gather) != gather->feeder.get()) run_pass(context, *gather->whole_frames, scratch_);
      }
      run_pass(context, pass.chain, scratch_);
    }
  }

 private:
  struct Pass {
    Chain chain;
    /// The patch_gathers whose feeders may run on whole frames instead.
    std::vector<const Node*> gathers;
  };

  static void find_gathers(const Chain& chain, std::vector<const Node*>& gathers) {
    for (const Node& node : chain.nodes) {
      if (node.whole_frames) gathers.push_back(&node);
      if (node.feeder) find_gathers(*node.feeder, gathers);
    }
  }

  /// Looks at no more than a sample of each frame's boxes.
  static bool whole_frames_are_cheaper(const plan::Call& call, const Node& gather) {
    constexpr std::int64_t sample = 16;
    const plan::ValueId fed = gather.feeder->last_value();
    double wanted = 0;
    for (std::int64_t frame = 0; frame < call.frames; ++frame) {
      const plan::BoxList& boxes = call.boxes[static_cast<std::size_t>(frame)];
      const std::int64_t step = ceil_div(boxes.count, sample);
      for (std::int64_t i = 0; i < boxes.count; i += step) {
        wanted += gather.patch_gather().pixels_wanted(boxes[i], call.size(fed, frame)) *
                  static_cast<double>(std::min(step, boxes.count - i));
      }
    }
    return wanted * gather.feeder->nodes.back().element.pixel_bytes() >
           (whole_frames_from + whole_frames_for_each_thread * call.threads) * static_cast<double>(call.bytes(fed));
  }

  /// The call's surfaces with those of the temporaries added; null if the arena only counts.
  const plan::Surface* place_temporaries(const plan::Call& call, Arena& arena) const {
    auto* surfaces = arena.take<plan::Surface>(std::ssize(call.surfaces));
    if (surfaces != nullptr) std::ranges::uninitialized_copy(call.surfaces, std::span(surfaces, call.surfaces.size()));
    const auto place = [&](plan::ValueId id, bool used) {
      const plan::Value& value = (*call.program)[id];
      for (std::int64_t frame = 0; frame < (value.scope == Scope::frame ? call.frames : 1); ++frame) {
        const Size size = call.size(id, frame);
        const std::int64_t stride = size.width * value.element.pixel_bytes();
        std::byte* data = arena.take(size.height * stride * (value.scope == Scope::patch ? call.patches : 1));
        if (surfaces != nullptr) surfaces[call.slot(id, frame)] = {used ? data : nullptr, stride, size.height * stride};
      }
    };
    for (const plan::ValueId id : temporaries_) place(id, true);
    for (const Pass& pass : passes_) {
      for (const Node* gather : pass.gathers) {
        place(gather->feeder->last_value(), surfaces != nullptr && whole_frames_are_cheaper(call, *gather));
      }
    }
    return surfaces;
  }

  std::vector<Pass> passes_;
  std::vector<plan::ValueId> temporaries_;
  bool has_temporaries_ = false;
  Scratch temporary_memory_;
  Scratch scratch_;
};

}  // namespace

std::unique_ptr<Executable> compile(const plan::Program& program) { return std::make_unique<HostExecutable>(program); }

}  // namespace pixlane::simd

#include "cuda/executor.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "cuda/capture.hpp"
#include "cuda/kept_shelf.hpp"
#include "cuda/run.hpp"
#include "os/process.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// Kernels count rows and the samples of a row in 32 bits, with room for a border.
constexpr std::int64_t max_side = (1 << 30) - (1 << 16);
/// A call that moves less than this has no use for overlap. `regions` gains little from it at any size.
constexpr std::int64_t serial_bytes = 2 << 20;
constexpr std::int64_t serial_gather_bytes = 8 << 20;
/// The largest copies, which bound the pools, and the cost of starting one, in bytes. Staging adds its threads'
/// meetings.
constexpr std::int64_t staged_strip_bytes = 8 << 20;
constexpr std::int64_t pinned_strip_bytes = 16 << 20;
constexpr std::int64_t staged_overhead_bytes = 384 << 10;
constexpr std::int64_t pinned_overhead_bytes = 160 << 10;

/// What a call's own memory asks of the link.
struct Traffic {
  std::int64_t up = 0;
  std::int64_t down = 0;
  bool touches_device = false;
  bool is_staged = false;
  /// An input or an output in host memory.
  const plan::Value* argument_on_host = nullptr;
  bool has_host_boxes = false;

  explicit Traffic(const plan::Call& call) {
    for (ValueId id = 0; id < call.program->count(); ++id) {
      const plan::Value& value = (*call.program)[id];
      for (std::int64_t frame = 0; frame < call.sized_frames(id); ++frame) {
        const Size size = call.size(id, frame);
        if (std::max(size.height, size.width * value.element.channels) > max_side) {
          fail<DeviceError>("{}: a {}x{} image is too large for the GPU; use the CPU", value.label, size.width,
                            size.height);
        }
      }
      for (std::int64_t frame = 0; (value.source || value.sink) && frame < call.placed_frames(id); ++frame)
        add(call, id, frame);
    }
    for (const plan::BoxList& list : call.boxes) {
      touches_device |= list.memory == Memory::device;
      has_host_boxes |= list.memory != Memory::device && list.count > 0 && !call.box_table;
    }
  }

  bool is_resident() const { return up + down == 0 && !has_host_boxes; }

 private:
  void add(const plan::Call& call, ValueId id, std::int64_t frame) {
    const plan::Value& value = (*call.program)[id];
    const Memory memory = call.surface(id, frame).memory;
    touches_device |= memory == Memory::device;
    if (memory == Memory::device) return;
    const std::int64_t bytes = call.size(id, frame).pixels() * value.element.pixel_bytes() *
                               (call.is_evenly_spaced || value.scope == Scope::patch ? call.instances(id) : 1);
    (value.source ? up : down) += bytes;
    is_staged |= memory != Memory::pinned;
    if (bytes > 0 && !value.comes_from(plan::Role::param)) argument_on_host = &value;
  }
};

/// A replay of the graph reads only device memory, and the numbers that params had at the capture.
void check_capture(const plan::Call& call, const Traffic& traffic) {
  const auto refuse = [&](const std::string& why) { refuse_capture(call.stream, why); };
  if (const plan::Value* value = traffic.argument_on_host)
    refuse(fmt::format("an {} is in host memory", value->source ? "input" : "output"));
  if (traffic.has_host_boxes) refuse("its boxes are in host memory; put them on the GPU");
  if (call.host_array_param)
    refuse(
        fmt::format("{} is an array in host memory; put it on the GPU", (*call.program)[*call.host_array_param].label));
}

Budget budget_for(const Traffic& traffic, bool serial) {
  Budget budget = traffic.is_staged ? Budget{staged_strip_bytes, staged_overhead_bytes}
                                    : Budget{pinned_strip_bytes, pinned_overhead_bytes};
  if (serial) budget.step_overhead_bytes = budget.strip_bytes;
  return budget;
}

/// What a CUDA graph needs for its replays.
struct Captured {
  std::shared_ptr<const LoadedSchedule> kernels;
  plan::KeptScratch scratch;
};

}  // namespace

Executor::Executor(const plan::Program& program, Gpu& gpu)
    : program_(program),
      gpu_(gpu),
      fastest_(std::make_shared<LoadedSchedule>(make_schedule(program, gpu.info().compute_capability), gpu)) {}

void Executor::start_loading() const {
  if (!fastest_->schedule().is_specialised || os::environment("PIXLANE_WAIT_FOR_KERNELS") == "1") return;
  const bool is_cached = fastest_->load_if_cached();
  auto general = std::make_unique<LoadedSchedule>(make_schedule(program_, gpu_.info().compute_capability, true), gpu_);
  if (general->load_if_cached()) {
    for (const auto& module : fastest_->missing(Form::spaced)) gpu_.modules().load_later(module);
    if (!is_cached) general_ = std::move(general);
    return;
  }
  // The general kernels are for the next pipeline, and may cost this one no time.
  std::vector modules = fastest_->missing(Form::spaced);
  const std::vector spare = general->missing(Form::spaced);
  if (is_cached || std::ssize(modules) + std::ssize(spare) > threads()) return;
  modules.insert(modules.end(), spare.begin(), spare.end());
  load_side_by_side(gpu_, modules);
}

const LoadedSchedule& Executor::choose_schedule(bool may_stand_in) const {
  if (is_fastest_loaded_ || !may_stand_in) return *fastest_;
  std::call_once(started_loading_, [&] { start_loading(); });
  if (general_ && !fastest_->missing(Form::spaced).empty()) return *general_;
  is_fastest_loaded_ = true;
  return *fastest_;
}

void Executor::execute(const plan::Call& call, Waiting waiting, bool dry) const {
  gpu_.check_process();
  const CurrentContext current(gpu_.context());
  // A call that has been recorded is all in device memory.
  const auto* const known = call.kept != nullptr ? static_cast<const KeptShelf*>(call.kept->on_gpu.get()) : nullptr;
  std::optional<Traffic> traffic;
  if (known == nullptr || !known->can_repeat()) traffic.emplace(call);
  const bool is_on_callers_stream = (!traffic || traffic->touches_device) && !dry;
  const bool captured = is_on_callers_stream && is_captured(call.stream);
  const std::optional<StreamId> queued_on =
      is_on_callers_stream && !captured ? std::optional(id_of(call.stream)) : std::nullopt;
  if (!traffic && (!queued_on || known->stream() != queued_on)) traffic.emplace(call);

  plan::KeptScratch* scratch = dry ? nullptr : call.kept;
  if (captured) {
    check_capture(call, *traffic);
    const auto kept = std::make_shared<Captured>(Captured{fastest_, {}});
    scratch = &kept->scratch;
    keep_with_graph(call.stream, kept);
  }
  const LoadedSchedule& loaded =
      choose_schedule(!dry && scratch == nullptr && (call.is_evenly_spaced || call.longest_batch() == 1));
  Workspace& workspace = gpu_.workspaces().acquire(
      waiting, queued_on, call.boxes.empty() || call.box_table ? 0 : call.patches * call.boxes[0].row_bytes());

  const bool serial =
      !traffic || (program_.tuning.strip_rows == 0 &&
                   traffic->up + traffic->down <= (call.boxes.empty() ? serial_bytes : serial_gather_bytes));
  Conveyor conveyor(gpu_, workspace,
                    {is_on_callers_stream ? call.stream : workspace.compute, serial,
                     is_on_callers_stream && (!traffic || traffic->down == 0), dry, call.threads, captured,
                     gpu_.info().shares_host_memory && !loaded.schedule().has_foreign_launch});
  try {
    if (!traffic) {
      for (const auto& [launch, argument] : known->recording().entries)
        launch.queue(argument.data(), conveyor.kernel_stream());
    } else {
      KeptShelf::Use kept(scratch, gpu_, workspace.shelf, queued_on);
      if (captured || (traffic->is_resident() && program_.states == 0)) conveyor.record_in(kept.start_recording());
      Run(loaded, gpu_, workspace, call, conveyor, budget_for(*traffic, serial)).all_passes();
      kept.finish_recording();
    }
    gpu_.workspaces().release(workspace, conveyor.finish() ? queued_on : std::nullopt);
  } catch (...) {
    conveyor.abandon();
    gpu_.workspaces().release(workspace, std::nullopt);
    throw;
  }
}

}  // namespace pixlane::gpu

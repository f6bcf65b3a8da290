#include "cuda/executor.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/thread_pool.hpp"
#include "cuda/conveyor.hpp"
#include "cuda/grouping.hpp"
#include "cuda/kept_shelf.hpp"
#include "cuda/outline.hpp"
#include "cuda/trace.hpp"
#include "plan/groups.hpp"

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
/// Taller bands upload their halos twice for next to nothing, which saves holding the whole image.
constexpr std::int64_t max_rows_per_halo_row = 50;
constexpr std::int64_t max_unit_bytes = std::int64_t{1} << 30;
/// Each block of a patch reads its box, which for larger patches is too many trips across the link.
constexpr std::int64_t max_pixels_for_mapped_boxes = 4096;
constexpr std::int64_t scratch_alignment = 16;
/// What the temporaries of a group of frames take. Less means more launches, each with too few blocks to fill the card.
constexpr std::int64_t group_budget = 128 << 20;

/// What a call's own memory asks of the link.
struct Traffic {
  std::int64_t up = 0;
  std::int64_t down = 0;
  bool touches_device = false;
  bool is_staged = false;

  explicit Traffic(const plan::Call& call) {
    for (ValueId id = 0; id < call.program->count(); ++id) {
      const plan::Value& value = (*call.program)[id];
      for (std::int64_t frame = 0; frame < call.frames_of(id); ++frame) {
        const Size size = call.size(id, frame);
        if (std::max(size.height, size.width * value.element.channels) > max_side) {
          fail<DeviceError>("{}: a {}x{} image is too large for the GPU; use the CPU", value.label, size.width,
                            size.height);
        }
        if (!value.source && !value.sink) continue;
        const std::int64_t bytes =
            size.pixels() * value.element.pixel_bytes() * (value.scope == Scope::patch ? call.patches : 1);
        if (call.surface(id, frame).memory != Memory::device) {
          (value.source ? up : down) += bytes;
          is_staged = is_staged || call.surface(id, frame).memory != Memory::pinned;
        } else {
          touches_device = true;
        }
      }
    }
    for (const plan::BoxList& list : call.boxes) touches_device = touches_device || list.memory == Memory::device;
  }
};

/// What is left under the pool's cap.
std::int64_t room_in(const Pool& pool) {
  const std::int64_t limit = pool.limit();
  return limit > 0 ? limit - pool.stats().used_bytes : std::numeric_limits<std::int64_t>::max();
}

Mapping mapping_of(const Pass::Stored& stored) { return stored.streamed ? Mapping::if_small : Mapping::never; }

template <class T>
T& at(std::vector<T>& by_value, ValueId id) {
  return by_value[static_cast<std::size_t>(id)];
}

}  // namespace

/// One call. When memory runs out it halves what it does at once and tries again, since a unit writes no output until
/// it has all its memory.
class Executor::Run {
 public:
  Run(const Executor& executor, Workspace& workspace, const Storage& storage, Conveyor& conveyor, const Budget& wanted,
      bool dry)
      : executor_(executor),
        workspace_(workspace),
        storage_(storage),
        call_(storage.call()),
        conveyor_(conveyor),
        dry_(dry) {
    // These leave room under a cap for several steps in flight.
    const std::int64_t room = room_in(device_pool());
    const std::int64_t pinned_room = room_in(executor.gpu_.pool(Memory::pinned));
    budget_ = {std::max<std::int64_t>(std::min({wanted.strip_bytes, room / 32, pinned_room / 32}), 1),
               wanted.step_overhead_bytes, std::clamp<std::int64_t>(room / 8, 1, max_unit_bytes)};
  }

  void all_passes() {
    const std::vector<Pass>& passes = executor_.schedule_.passes;
    std::int64_t frame_bytes = 0;
    for (const Pass& pass : passes) frame_bytes = std::max(frame_bytes, looped_bytes(pass));
    group_ = plan::frames_per_group(call_, frame_bytes, std::min(group_budget, budget_.unit_bytes));
    plan::for_each_pass(call_, passes, group_, [&](const Pass& pass, Range frames) {
      place_temporaries(pass, frames, pass);
      for (const Pass& emission : pass.emissions) place_temporaries(emission, frames, pass);
      run_pass(pass, frames);
      // Later passes may upload what this one sends home.
      if (sends_home_for_later(pass, frames)) conveyor_.drain();
      workspace_.shelf.give_back(&pass);
      if (frames.end < call_.longest_batch()) return;
      // These two stand for the pass in its last group, as the borrowers of what outlasts a group.
      workspace_.shelf.give_back(&pass.loop);
      workspace_.shelf.give_back(&pass.tasks);
    });
  }

 private:
  /// Scratch memory until the end of a scope.
  class Loan {
   public:
    explicit Loan(Run& run) : run_(run) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { run_.workspace_.shelf.give_back(this); }

    /// The unit's rows of `id`, with `sample_bytes` to a sample.
    kernels::Address rows(const Unit& unit, ValueId id, std::int64_t sample_bytes) {
      const std::int64_t samples = unit.size(id).width * run_.storage_.value(id).element.channels;
      const std::int64_t stride = round_up(samples * sample_bytes, scratch_alignment);
      const std::int64_t each = unit.rows_of(id).count() * stride;
      return {bytes(each * unit.instances) - unit.rows_of(id).begin * stride, stride, each};
    }

    kernels::u8* bytes(std::int64_t count) {
      Shelf& shelf = run_.workspace_.shelf;
      std::byte* data = shelf.lend(count, this);
      if (data == nullptr) data = shelf.add(run_.conveyor_.take(Memory::device, count), this);
      return reinterpret_cast<kernels::u8*>(data);
    }

   private:
    Run& run_;
  };

  Pool& device_pool() const { return executor_.gpu_.pool(Memory::device); }

  /// Device memory for a whole image, or null if that would leave too little for the bands around it.
  std::byte* try_whole(std::int64_t bytes, const void* borrower) {
    if (std::byte* data = workspace_.shelf.lend(bytes, borrower)) return data;
    if (bytes > room_in(device_pool()) / 2) return nullptr;
    Block block = device_pool().try_take(bytes);
    return block.data() != nullptr ? workspace_.shelf.add(std::move(block), borrower) : nullptr;
  }

  const Pass& last_reader(ValueId id) const {
    const Schedule& schedule = executor_.schedule_;
    return schedule.passes[static_cast<std::size_t>(schedule.last_reader[static_cast<std::size_t>(id)])];
  }

  /// Whether a value that `writer` writes is needed for only one group of frames.
  bool lasts_a_group(ValueId id, const Pass& writer) const {
    return writer.loop && last_reader(id).loop == writer.loop && storage_.value(id).scope != Scope::call;
  }

  /// What one frame takes of the temporaries that `pass` writes and reads for each group.
  std::int64_t looped_bytes(const Pass& pass) const {
    std::int64_t bytes = 0;
    const auto add = [&](ValueId id) {
      const plan::Value& value = storage_.value(id);
      if (!value.source && !value.sink && lasts_a_group(id, pass))
        bytes += plan::bytes_for_a_frame(call_, id, scratch_alignment);
    };
    for (const Pass::Stored& stored : pass.reads) add(stored.id);
    for (const Pass::Stored& stored : pass.writes) add(stored.id);
    for (const ValueId id : pass.gathered) add(id);
    for (const Pass& emission : pass.emissions) add(emission.goals[0]);
    return bytes;
  }

  /// For the writes of `pass`, which is `writer` or one of its emissions.
  void place_temporaries(const Pass& pass, Range group, const Pass& writer) {
    for (const auto& [id, streamed] : pass.writes) {
      const bool for_group = lasts_a_group(id, writer);
      if (storage_.value(id).sink || (!for_group && group.begin > 0)) continue;
      const Range frames = for_group ? group : Range{0, call_.longest_batch()};
      const std::int64_t bytes = plan::bytes_for_a_group(call_, id, for_group ? group_ : frames.end, scratch_alignment);
      std::byte* data =
          try_whole(bytes, for_group ? static_cast<const void*>(&last_reader(id)) : &last_reader(id).loop);
      const Memory memory = data != nullptr ? Memory::device : Memory::pageable;
      if (data == nullptr) data = spill(id, bytes);

      const Range instances = call_.instances_in(id, frames);
      const Range slots = pass.scope == Scope::frame ? instances : Range{0, 1};
      for (std::int64_t frame = slots.begin; frame < slots.end; ++frame) {
        const std::int64_t stride = round_up(storage_.row_bytes(id, frame), scratch_alignment);
        const std::int64_t each = call_.size(id, frame).height * stride;
        // A surface addresses patch 0.
        storage_.surface(id, frame) = {pass.scope == Scope::patch ? data - instances.begin * each : data, stride, each,
                                       memory};
        data += each;
      }
    }
  }

  /// Host memory for a temporary. Each group gets the same, once the uploads of the last have read it.
  std::byte* spill(ValueId id, std::int64_t bytes) {
    const auto known = std::ranges::find(workspace_.spilled, id, &Workspace::Spilled::id);
    if (known != workspace_.spilled.end() && known->block.bytes() >= bytes) {
      conveyor_.drain();
      return known->block.data();
    }
    return workspace_.spilled.emplace(workspace_.spilled.begin(), Workspace::Spilled{id, host_pool().take(bytes)})
        ->block.data();
  }

  bool sends_home_for_later(const Pass& pass, Range frames) const {
    if (std::ranges::any_of(pass.emissions, [&](const Pass& each) { return sends_home_for_later(each, frames); }))
      return true;
    return std::ranges::any_of(pass.writes, [&](const Pass::Stored& written) {
      const bool is_for_next_frame =
          storage_.value(written.id).goes_to(plan::Role::state) && frames.end < call_.longest_batch();
      if (&last_reader(written.id) == executor_.schedule_.passes.data() && !is_for_next_frame) return false;
      const Range slots = pass.scope == Scope::frame ? call_.instances_in(written.id, frames) : Range{0, 1};
      for (std::int64_t frame = slots.begin; frame < slots.end; ++frame) {
        if (storage_.on_host(written.id, frame)) return true;
      }
      return false;
    });
  }

  /// Gives a reduction that takes its frames in groups a running total for the whole image. False if its batch has
  /// ended.
  bool keep_total(const Pass& pass, const Grouping& grouping) {
    total_.reset();
    if (!pass.loop || pass.scope != Scope::call || !pass.tasks.back().feeder) return true;
    const Task& task = pass.tasks.back();
    const Range frames = grouping.frames_into(task);
    if (frames.empty() || frames.count() == call_.frames_of(task.feeder->goals[0])) return !frames.empty();
    const Size size = call_.size(task.stage);
    const std::int64_t samples = size.width * storage_.value(task.stage).element.channels;
    const std::int64_t stride = round_up(samples * task.work_sample_bytes, scratch_alignment);
    std::byte* data = workspace_.shelf.lent_to(&pass.tasks);
    if (data == nullptr) data = workspace_.shelf.lend(size.height * stride, &pass.tasks);
    if (data == nullptr) data = workspace_.shelf.add(conveyor_.take(Memory::device, size.height * stride), &pass.tasks);
    total_ = {reinterpret_cast<kernels::u8*>(data), stride, 0};
    return true;
  }

  /// Uploads once the host images that every frame reads, such as a dark frame.
  void hold_shared(const Pass& pass, bool per_frame, Conveyor::Step& step) {
    for (const Task& task : pass.tasks) {
      if (task.feeder) hold_shared(*task.feeder, true, step);
    }
    if (!per_frame || call_.longest_batch() == 1 || call_.band) return;
    for (const auto& [id, streamed] : pass.reads) {
      if (storage_.value(id).scope != Scope::call || !storage_.on_host(id, 0)) continue;
      if (storage_.bytes(id, 0) > std::min(budget_.unit_bytes, 32 * budget_.strip_bytes)) continue;
      plan::Surface& surface = storage_.surface(id, 0);
      const Rows all{0, call_.size(id).height};
      const kernels::Address held =
          step.read({surface.data, surface.stride, 0, surface.memory, all, storage_.row_bytes(id, 0)}, Mapping::never);
      workspace_.displaced.emplace_back(&surface, surface);
      surface = {reinterpret_cast<std::byte*>(held.data), held.stride, 0, Memory::device};
    }
  }

  void run_pass(const Pass& pass, Range frames) {
    Grouping grouping(pass, frames, storage_, budget_);
    if (!keep_total(pass, grouping)) return;
    Conveyor::Step shared(conveyor_);
    workspace_.displaced.clear();
    hold_shared(pass, pass.scope != Scope::call, shared);
    shared.upload();

    Unit& unit = workspace_.unit;
    start(unit);
    for (unit.first_instance = grouping.instances().begin; unit.first_instance < grouping.instances().end;) {
      grouping.take_group(unit, workspace_.parts);
      try {
        if (unit.size(pass.domain).pixels() > 0) run_group(pass, grouping, unit);
        unit.first_instance += unit.instances;
      } catch (const MemoryError&) {
        if (unit.instances == 1) throw;
        budget_.instances = unit.instances / 2;
        conveyor_.make_room();
      }
    }
    for (const auto& [place, surface] : workspace_.displaced) *place = surface;
    shared.close();
  }

  void start(Unit& unit) const {
    const std::size_t values = call_.program->values.size();
    unit.call = &call_;
    unit.tables = executor_.tables_.data();
    unit.rows.resize(values);
    unit.addresses.resize(values);
    unit.work.resize(values);
  }

  void run_group(const Pass& pass, const Grouping& grouping, Unit& unit) {
    Conveyor::Step in_host_memory(conveyor_);
    const Loan loan(*this);
    for (const WholeImage& whole : pass.whole_images) {
      const std::int64_t bytes = whole.bytes(unit.size(pass.domain)) * unit.instances;
      std::byte* work = try_whole(bytes, &loan);
      at(unit.work, whole.stage).data =
          reinterpret_cast<kernels::u8*>(work != nullptr ? work : in_host_memory.buffer(Memory::pinned, bytes));
      for (const Launch& setup : whole.setups) launch(setup, unit);
    }
    run_bands(pass, grouping, unit);
    for (const WholeImage& whole : pass.whole_images) {
      for (const Launch& link : whole.links) launch(link, unit);
    }
    for (const Pass& emission : pass.emissions) run_bands(emission, grouping, unit);
    in_host_memory.close();
  }

  void run_bands(const Pass& pass, const Grouping& grouping, Unit& unit) {
    const Rows all = call_.band.value_or(Rows{0, unit.size(pass.domain).height});
    std::int64_t step = 1;
    for (const WholeImage& whole : pass.whole_images) step = std::max(step, whole.band_step);
    const BandHeights heights = grouping.band_heights(pass, unit);
    Conveyor::Step whole_inputs(conveyor_);
    workspace_.kept.clear();
    const bool looks_up =
        std::ranges::any_of(pass.values, [&](ValueId id) { return storage_.value(id).stage->whole_input.has_value(); });
    if (heights.least < all.count() && (looks_up || heights.least < pass.halo * max_rows_per_halo_row))
      keep_inputs(pass, unit, whole_inputs);
    std::int64_t affordable = all.count();
    for (std::int64_t y = all.begin; y < all.end;) {
      const Rows band{y, std::min(y + round_up(std::min(heights.at(y, all), affordable), step), all.end)};
      try {
        has_added_ = false;
        run_band(pass, grouping, unit, band);
        y = band.end;
        for (Workspace::Kept& kept : workspace_.kept) kept.rows = std::max(kept.rows, unit.rows_of(kept.id).end);
      } catch (const MemoryError&) {
        if (has_added_ || unit.instances > 1 || (band.count() <= step && budget_.unit_bytes == 1)) throw;
        affordable = ceil_div(band.count(), 2);
        budget_.unit_bytes = band.count() <= step ? 1 : ceil_div(budget_.unit_bytes, 2);
        conveyor_.make_room();
      }
    }
    workspace_.kept.clear();
    whole_inputs.close();
  }

  /// Gives the host inputs whole buffers, so that no band uploads its halo, or all that a lookup reads, again.
  void keep_inputs(const Pass& pass, const Unit& unit, Conveyor::Step& step) {
    if (call_.band || executor_.gpu_.info().shares_host_memory) return;
    for (const Pass::Stored& read : pass.reads) {
      const std::int64_t bytes = storage_.bytes(read.id, unit.frame);
      if (!storage_.on_host(read.id, unit.frame) || bytes > budget_.unit_bytes) continue;
      try {
        workspace_.kept.push_back({read.id, step.buffer(Memory::device, bytes), 0});
      } catch (const MemoryError&) {
        return;
      }
    }
  }

  kernels::Address read(const Pass::Stored& stored, const Unit& unit, Conveyor::Step& step) {
    Region region = region_of(stored.id, unit);
    const auto kept = std::ranges::find(workspace_.kept, stored.id, &Workspace::Kept::id);
    if (kept == workspace_.kept.end() || &unit != &workspace_.unit) return step.read(region, mapping_of(stored));
    region.rows.begin = kept->rows;
    if (!region.rows.empty()) step.read_into(region, kept->data + kept->rows * region.row_bytes);
    return {reinterpret_cast<kernels::u8*>(kept->data), region.row_bytes, 0};
  }

  void run_band(const Pass& pass, const Grouping& grouping, Unit& unit, Rows band) {
    Conveyor::Step step(conveyor_);
    Loan loan(*this);
    attach(pass, unit, band, step, loan);
    if (!pass.gathers.empty()) {
      for (Unit& part : unit.parts) attach_window(pass, part, step);
    }
    step.run([&] { run_tasks(pass, grouping, unit); });
  }

  Region region_of(ValueId id, const Unit& unit) const {
    const plan::Surface& surface = storage_.surface(id, unit.frame);
    Region region{surface.data,   surface.stride,   0,
                  surface.memory, unit.rows_of(id), storage_.row_bytes(id, unit.frame)};
    if (storage_.value(id).scope == Scope::patch) {
      region.data += unit.first_instance * surface.patch_stride;
      region.instance_stride = surface.patch_stride;
      region.instances = unit.instances;
    } else if (storage_.value(id).scope == Scope::frame && unit.instances > 1 && unit.parts.empty()) {
      region.instance_stride = storage_.surface(id, unit.frame + 1).data - surface.data;
      region.instances = unit.instances;
    }
    return region;
  }

  /// Works out the rows of each value that `band` of the goals needs, and gives them memory.
  void attach(const Pass& pass, Unit& unit, Rows band, Conveyor::Step& step, Loan& loan) {
    std::ranges::fill(unit.rows, Rows{});
    for (const ValueId id : pass.goals) at(unit.rows, id) = band;
    for (const ValueId id : pass.values) {
      const plan::Value& value = storage_.value(id);
      if (value.stage->merge == graph::Merge::frames || value.stage->footprint == graph::Footprint::box) continue;
      for (std::size_t i = 0; const ValueId input : value.inputs) {
        at(unit.rows, input) = hull(unit.rows_of(input), call_.input_rows(id, i++, unit.rows_of(id), unit.frame));
      }
    }
    for (const Pass::Stored& stored : pass.reads) at(unit.addresses, stored.id) = read(stored, unit, step);
    for (const Pass::Stored& written : pass.writes) {
      at(unit.addresses, written.id) = step.write(region_of(written.id, unit), band, mapping_of(written));
    }
    for (const ValueId id : pass.temporaries) {
      at(unit.addresses, id) = loan.rows(unit, id, size_of(storage_.value(id).element.type));
    }
  }

  void attach_window(const Pass& pass, Unit& part, Conveyor::Step& step) {
    start(part);
    for (const ValueId id : pass.gathered) {
      const plan::Surface& surface = storage_.surface(id, part.frame);
      const Rect rect = clipped(part.window, call_.image_size(id, part.frame), storage_.value(id).element);
      if (rect.width == 0) continue;
      const std::int64_t pixel_bytes = storage_.value(id).element.pixel_bytes();
      const Region region{surface.data + rect.x * pixel_bytes, surface.stride,          0, surface.memory,
                          {rect.y, rect.y + rect.height},      rect.width * pixel_bytes};
      at(part.addresses, id) = step.read(region, Mapping::never);
      at(part.addresses, id).data -= rect.x * pixel_bytes;
    }
    const plan::BoxList& list = part.boxes;
    const bool few_blocks = part.size(pass.gathers[0]).pixels() <= max_pixels_for_mapped_boxes;
    part.boxes_on_device =
        step.read({const_cast<std::byte*>(list.data), list.stride, 0, list.memory, {0, list.count}, list.row_bytes()},
                  few_blocks ? Mapping::always : Mapping::never);
  }

  void run_tasks(const Pass& pass, const Grouping& grouping, Unit& unit) {
    for (const Task& task : pass.tasks) {
      Loan loan(*this);
      const std::int64_t at_once = task.feeder ? grouping.frames_at_once(task, unit) : 0;
      const Range frames = task.feeder ? grouping.frames_into(task) : Range{0, 1};
      if (task.feeder && total_) {
        at(unit.work, task.stage) = *total_;
      } else if (task.work_bytes) {
        at(unit.work, task.stage).data = loan.bytes(task.work_bytes(unit));
      } else if (task.work_sample_bytes > 0 && at_once < frames.count()) {
        at(unit.work, task.stage) = loan.rows(unit, task.stage, task.work_sample_bytes);
      }
      if (!task.feeder) {
        for (const Launch& each : task.launches) launch(each, unit);
        continue;
      }
      for (std::int64_t first = frames.begin; first < frames.end; first += at_once) {
        add_frames(task, grouping, unit, first, std::min(at_once, frames.end - first));
        has_added_ = frames.begin > 0;
      }
    }
  }

  void add_frames(const Task& task, const Grouping& grouping, Unit& unit, std::int64_t first, std::int64_t count) {
    Conveyor::Step step(conveyor_);
    Loan loan(*this);
    const std::span<Unit> parts = std::span(workspace_.parts).first(static_cast<std::size_t>(count));
    std::int64_t frame = first;
    for (Unit& part : parts) {
      start(part);
      part.frame = frame++;
      attach(*task.feeder, part, unit.rows_of(task.stage), step, loan);
    }
    unit.parts = parts;
    unit.continues_sum = first > 0;
    step.run([&] {
      for (Unit& part : parts) run_tasks(*task.feeder, grouping, part);
      launch(first + count < call_.frames_of(task.feeder->goals[0]) ? *task.partial : task.launches[0], unit);
    });
  }

  void launch(const Launch& launch, const Unit& unit) {
    if (launch.foreign) {
      if (dry_) return;
      const Trace trace(launch.label.c_str());
      return launch.foreign(unit, conveyor_.kernel_stream());
    }
    const kernels::Tiling tiling = launch.tiler(unit);
    const std::int64_t blocks = tiling.tiles_across * ceil_div(tiling.end_row - tiling.first_row, tiling.tile_height);
    CUfunction function = executor_.function(launch.kernel);
    if (dry_) return;
    const Trace trace(launch.label.c_str());
    alignas(16) std::array<std::byte, Recipe::max_bytes> argument;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    launch.argument.write(unit, argument.data());
    void* arguments = argument.data();
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .pad = {}, .value = {}};
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig grid{static_cast<unsigned>(blocks),
                              static_cast<unsigned>(unit.instances),
                              1,
                              static_cast<unsigned>(launch.threads),
                              1,
                              1,
                              0,
                              conveyor_.kernel_stream(),
                              &early,
                              executor_.schedule_.kernels_wait ? 1U : 0U};
    PIXLANE_CUDA(cuLaunchKernelEx, &grid, function, &arguments, nullptr);
    ++launches_of_this_thread();
  }

  const Executor& executor_;
  Workspace& workspace_;
  const Storage& storage_;
  const plan::Call& call_;
  Conveyor& conveyor_;
  bool dry_;
  Budget budget_;
  /// The frames in a group.
  std::int64_t group_ = 0;
  /// The running total of the pass in hand, if that outlasts its bands. A band that has added to it cannot run again.
  std::optional<kernels::Address> total_;
  bool has_added_ = false;
};

Executor::Executor(const plan::Program& program, Gpu& gpu)
    : gpu_(gpu), schedule_(make_schedule(program, gpu.info().compute_capability)) {
  for (const KernelSource& source : schedule_.kernels) modules_.push_back(gpu.modules().hold(source));
  gpu.modules().trim();
  parallel_for(std::ssize(modules_), threads(), [&](std::int64_t kernel, int /*slot*/) {
    if (!schedule_.kernels[static_cast<std::size_t>(kernel)].rare) function(static_cast<std::size_t>(kernel));
  });
  if (schedule_.tables.empty()) return;
  const CurrentContext current(gpu.context());
  tables_ = gpu.take(Memory::device, std::ssize(schedule_.tables));
  const OwnStream stream;
  PIXLANE_CUDA(cuMemcpyHtoDAsync, device_pointer(tables_.data()), schedule_.tables.data(), schedule_.tables.size(),
               stream);
  PIXLANE_CUDA(cuStreamSynchronize, stream);
}

CUfunction Executor::function(std::size_t kernel) const {
  return gpu_.modules().function(*modules_[kernel], schedule_.kernels[kernel]);
}

void Executor::execute(const plan::Call& call, Waiting waiting, bool dry) const {
  gpu_.check_process();
  const Traffic traffic(call);
  const CurrentContext current(gpu_.context());
  const std::optional<CUstream> callers = traffic.touches_device && !dry ? std::optional(call.stream) : std::nullopt;
  if (callers) refuse_capture(*callers);
  const std::optional<StreamId> queued_on = callers ? std::optional(id_of(*callers)) : std::nullopt;
  Workspace& workspace = gpu_.workspaces().acquire(
      waiting, queued_on, call.boxes.empty() || call.box_table ? 0 : call.patches * call.boxes[0].row_bytes());

  const bool serial = call.program->tuning.strip_rows == 0 &&
                      traffic.up + traffic.down <= (call.boxes.empty() ? serial_bytes : serial_gather_bytes);
  Budget budget = traffic.is_staged ? Budget{staged_strip_bytes, staged_overhead_bytes}
                                    : Budget{pinned_strip_bytes, pinned_overhead_bytes};
  if (serial) budget.step_overhead_bytes = budget.strip_bytes;
  Conveyor conveyor(gpu_, workspace,
                    {callers.value_or(workspace.compute), serial, callers && traffic.down == 0, dry, call.threads});
  try {
    const KeptShelf::Use kept(dry ? nullptr : call.kept, gpu_, workspace.shelf, queued_on);
    const Storage storage(call, workspace.surfaces);
    Run(*this, workspace, storage, conveyor, budget, dry).all_passes();
    const bool unfinished = conveyor.finish();
    gpu_.workspaces().release(workspace, unfinished ? queued_on : std::nullopt);
  } catch (...) {
    conveyor.abandon();
    gpu_.workspaces().release(workspace, std::nullopt);
    throw;
  }
}

}  // namespace pixlane::gpu

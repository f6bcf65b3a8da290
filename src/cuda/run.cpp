#include "cuda/run.hpp"

#include <algorithm>
#include <pixlane/error.hpp>

#include "plan/groups.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// Taller bands upload their halos twice for next to nothing, which saves holding the whole image.
constexpr std::int64_t max_rows_per_halo_row = 50;
constexpr std::int64_t max_unit_bytes = std::int64_t{1} << 30;
/// Each block of a patch reads its box, which for larger patches is too many trips across the link.
constexpr std::int64_t max_pixels_for_mapped_boxes = 4096;
/// What the temporaries of a group of frames take. Less means more launches, each with too few blocks to fill the card.
constexpr std::int64_t group_budget = 128 << 20;
/// The blocks that the frames of a list share. Larger ones are fewer, and leave more unused.
constexpr std::int64_t list_block_bytes = 8 << 20;

Mapping mapping_of(const Pass::Stored& stored) { return stored.streamed ? Mapping::if_small : Mapping::never; }

bool are_aligned(std::span<const kernels::Address> addresses) {
  std::intptr_t bits = 0;
  for (const kernels::Address& each : addresses) bits |= reinterpret_cast<std::intptr_t>(each.data) | each.stride;
  return bits % 16 == 0;
}

template <class T>
T& at(std::vector<T>& by_value, ValueId id) {
  return by_value[static_cast<std::size_t>(id)];
}

}  // namespace

Run::Run(const LoadedSchedule& loaded, Gpu& gpu, Workspace& workspace, const plan::Call& call, Conveyor& conveyor,
         const Budget& wanted)
    : loaded_(loaded),
      workspace_(workspace),
      call_(call),
      conveyor_(conveyor),
      storage_(call, workspace.surfaces),
      scratch_(loaded.schedule(), storage_, gpu, workspace, conveyor),
      launcher_(loaded, workspace, conveyor) {
  // These leave room under a cap for several steps in flight.
  const std::int64_t room = room_in(gpu.pool(Memory::device));
  const std::int64_t pinned_room = room_in(gpu.pool(Memory::pinned));
  budget_ = {std::max<std::int64_t>(std::min({wanted.strip_bytes, room / 32, pinned_room / 32}), 1),
             wanted.step_overhead_bytes, std::clamp<std::int64_t>(room / 8, 1, max_unit_bytes)};
}

void Run::all_passes() {
  const std::int64_t group = scratch_.frames_per_group(std::min(group_budget, budget_.unit_bytes));
  plan::for_each_pass(call_, loaded_.schedule().passes, group, [&](const Pass& pass, Range frames) {
    scratch_.start_pass(pass, frames, group);
    run_pass(pass, frames);
    scratch_.end_pass(pass, frames);
  });
}

/// Gives a reduction that takes its frames in groups a running total for the whole image. False if its batch has
/// ended.
bool Run::keep_total(const Pass& pass, const Grouping& grouping) {
  total_.reset();
  if (!pass.loop || pass.scope != Scope::call || !pass.tasks.back().feeder) return true;
  const Task& task = pass.tasks.back();
  const Range frames = grouping.frames_into(task);
  if (frames.empty() || frames.count() == call_.frames_of(task.feeder->goals[0])) return !frames.empty();
  const Size size = call_.size(task.stage);
  const std::int64_t samples = size.width * storage_.value(task.stage).element.channels;
  const std::int64_t stride = round_up(samples * task.work_sample_bytes, scratch_alignment);
  std::byte* data = workspace_.shelf.lent_to(&pass.tasks);
  if (data == nullptr) data = scratch_.take(size.height * stride, &pass.tasks);
  total_ = {reinterpret_cast<kernels::u8*>(data), stride, 0};
  return true;
}

/// Uploads once the host images that every frame reads, such as a dark frame.
void Run::hold_shared(const Pass& pass, bool per_frame, Conveyor::Step& step) {
  for (const Task& task : pass.tasks) {
    if (task.feeder) hold_shared(*task.feeder, true, step);
  }
  if (!per_frame || call_.longest_batch() == 1 || call_.band) return;
  for (const auto& [id, streamed] : pass.reads) {
    if (storage_.value(id).scope != Scope::call || !storage_.on_host(id, 0)) continue;
    if (storage_.bytes(id, 0) > std::min(budget_.unit_bytes, 32 * budget_.strip_bytes)) continue;
    plan::Surface& surface = storage_.entry(id, 0);
    const Rows all{0, call_.size(id).height};
    const kernels::Address held =
        step.read({surface.data, surface.stride, 0, surface.memory, all, storage_.row_bytes(id, 0)}, Mapping::never);
    workspace_.displaced.emplace_back(&surface, surface);
    surface = {reinterpret_cast<std::byte*>(held.data), held.stride, 0, Memory::device};
  }
}

void Run::run_pass(const Pass& pass, Range frames) {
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
    const std::optional<Grouping::List> list = grouping.longer_list(unit);
    const std::int64_t first = unit.first_instance;
    const std::int64_t count = list ? list->instances : unit.instances;
    try {
      if (list) {
        run_list(pass, grouping, *list, unit);
      } else if (unit.size(pass.domain).pixels() > 0) {
        run_group(pass, grouping, unit);
      }
      unit.first_instance = first + count;
    } catch (const MemoryError&) {
      if (count == 1) throw;
      launcher_.drop_list();
      unit.first_instance = first;
      budget_.instances = count / 2;
      conveyor_.make_room();
    }
  }
  for (const auto& [place, surface] : workspace_.displaced) *place = surface;
  shared.close();
}

void Run::start(Unit& unit) const {
  const std::size_t values = call_.program->values.size();
  unit.call = &call_;
  unit.tables = loaded_.tables();
  unit.rows.resize(values);
  unit.addresses.resize(values);
  unit.work.resize(values);
}

/// Each frame, or run of a frame's patches, goes through the pass as a unit of its own, whose launches the launcher
/// only notes.
void Run::run_list(const Pass& pass, const Grouping& grouping, const Grouping::List& list, Unit& unit) {
  Conveyor::Step step(conveyor_);
  step.gather(list.up, list.down);
  Loan loan(scratch_, std::min(list_block_bytes, budget_.unit_bytes / 4));
  // Frames of one size have the same rows, and if their addresses are aligned, the same tiles.
  bool is_alike = false;
  bool was_aligned = false;
  const auto note = [&](const Pass& part) {
    const Rows all{0, unit.size(part.domain).height};
    if (!is_alike) find_rows(part, unit, all);
    attach(part, unit, all, step, loan);
    if (!part.gathers.empty()) attach_window(part, unit.parts[0], step);
    const bool is_aligned = are_aligned(unit.addresses);
    if (std::exchange(was_aligned, is_aligned) && is_aligned && is_alike) launcher_.repeat_tilings();
    run_tasks(part, grouping, unit, &loan);
  };
  launcher_.start_list();
  const std::int64_t first = unit.first_instance;
  const std::int64_t end = first + list.instances;
  for (; unit.first_instance < end; unit.first_instance += unit.instances) {
    grouping.take_row(unit, std::min(list.row_instances, end - unit.first_instance), workspace_.parts);
    if (unit.size(pass.domain).pixels() == 0) continue;
    launcher_.next_frame();
    is_alike = pass.scope == Scope::frame && pass.emissions.empty() && unit.frame > first && call_.places.empty() &&
               std::ranges::equal(call_.sizes_of(unit.frame), call_.sizes_of(unit.frame - 1));
    for (const WholeImage& whole : pass.whole_images) {
      at(unit.work, whole.stage).data = loan.bytes(whole.bytes(unit.size(pass.domain)) * unit.instances);
      for (const Launch& setup : whole.setups) launcher_.launch(setup, unit);
    }
    note(pass);
    for (const WholeImage& whole : pass.whole_images) {
      for (const Launch& link : whole.links) launcher_.launch(link, unit);
    }
    for (const Pass& emission : pass.emissions) note(emission);
  }
  step.run([&] { launcher_.finish_list(); });
}

void Run::run_group(const Pass& pass, const Grouping& grouping, Unit& unit) {
  Conveyor::Step in_host_memory(conveyor_);
  const Loan loan(scratch_);
  for (const WholeImage& whole : pass.whole_images) {
    const std::int64_t bytes = whole.bytes(unit.size(pass.domain)) * unit.instances;
    std::byte* work = scratch_.try_whole(bytes, &loan);
    at(unit.work, whole.stage).data =
        reinterpret_cast<kernels::u8*>(work != nullptr ? work : in_host_memory.buffer(Memory::pinned, bytes));
    for (const Launch& setup : whole.setups) launcher_.launch(setup, unit);
  }
  run_bands(pass, grouping, unit);
  for (const WholeImage& whole : pass.whole_images) {
    for (const Launch& link : whole.links) launcher_.launch(link, unit);
  }
  for (const Pass& emission : pass.emissions) run_bands(emission, grouping, unit);
  in_host_memory.close();
}

void Run::run_bands(const Pass& pass, const Grouping& grouping, Unit& unit) {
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
      launcher_.drop_list();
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
void Run::keep_inputs(const Pass& pass, const Unit& unit, Conveyor::Step& step) {
  if (call_.band || conveyor_.maps_all()) return;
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

kernels::Address Run::read(const Pass::Stored& stored, const Unit& unit, Conveyor::Step& step) {
  Region region = region_of(stored.id, unit);
  const auto kept = std::ranges::find(workspace_.kept, stored.id, &Workspace::Kept::id);
  if (kept == workspace_.kept.end() || &unit != &workspace_.unit) return step.read(region, mapping_of(stored));
  region.rows.begin = kept->rows;
  if (!region.rows.empty()) step.read_into(region, kept->data + kept->rows * region.row_bytes);
  return {reinterpret_cast<kernels::u8*>(kept->data), region.row_bytes, 0};
}

void Run::run_band(const Pass& pass, const Grouping& grouping, Unit& unit, Rows band) {
  Conveyor::Step step(conveyor_);
  Loan loan(scratch_);
  if (!pass.gathers.empty()) step.gather(grouping.gathered_bytes(unit), 0);
  find_rows(pass, unit, band);
  attach(pass, unit, band, step, loan);
  if (!pass.gathers.empty()) {
    for (Unit& part : unit.parts) attach_window(pass, part, step);
  }
  step.run([&] { run_tasks(pass, grouping, unit); });
}

Region Run::region_of(ValueId id, const Unit& unit) const {
  const plan::Surface surface = storage_.surface(id, unit.frame);
  Region region{surface.data, surface.stride, 0, surface.memory, unit.rows_of(id), storage_.row_bytes(id, unit.frame)};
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

/// Works out the rows of each value that `band` of the goals needs.
void Run::find_rows(const Pass& pass, Unit& unit, Rows band) const {
  std::ranges::fill(unit.rows, Rows{});
  for (const ValueId id : pass.goals) at(unit.rows, id) = band;
  for (const ValueId id : pass.values) {
    const plan::Value& value = storage_.value(id);
    if (value.stage->merge == graph::Merge::frames || value.stage->footprint == graph::Footprint::box) continue;
    for (std::size_t i = 0; const ValueId input : value.inputs) {
      at(unit.rows, input) = hull(unit.rows_of(input), call_.input_rows(id, i++, unit.rows_of(id), unit.frame));
    }
  }
}

/// Gives memory to the rows that `find_rows` has found.
void Run::attach(const Pass& pass, Unit& unit, Rows band, Conveyor::Step& step, Loan& loan) {
  for (const Pass::Stored& stored : pass.reads) at(unit.addresses, stored.id) = read(stored, unit, step);
  for (const Pass::Stored& written : pass.writes) {
    at(unit.addresses, written.id) = step.write(region_of(written.id, unit), band, mapping_of(written));
  }
  for (const ValueId id : pass.temporaries) {
    at(unit.addresses, id) = loan.rows(unit, id, size_of(storage_.value(id).element.type));
  }
}

void Run::attach_window(const Pass& pass, Unit& part, Conveyor::Step& step) {
  start(part);
  part.instances = 1;
  for (const ValueId id : pass.gathered) {
    const plan::Surface surface = storage_.surface(id, part.frame);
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

void Run::run_tasks(const Pass& pass, const Grouping& grouping, Unit& unit, Loan* shared) {
  for (const Task& task : pass.tasks) {
    std::optional<Loan> own;
    Loan& loan = shared != nullptr ? *shared : own.emplace(scratch_);
    const Grouping::Feeding feeding = task.feeder ? grouping.feeding_of(task, unit) : Grouping::Feeding{};
    const Range frames = task.feeder ? grouping.frames_into(task) : Range{0, 1};
    if (task.feeder && total_) {
      at(unit.work, task.stage) = *total_;
    } else if (task.work_bytes) {
      at(unit.work, task.stage).data = loan.bytes(task.work_bytes(unit));
    } else if (task.work_sample_bytes > 0 && (task.always_has_work || feeding.at_once < frames.count())) {
      at(unit.work, task.stage) = loan.rows(unit, task.stage, task.work_sample_bytes);
    }
    if (!task.feeder) {
      for (const Launch& each : task.launches) launcher_.launch(each, unit);
      continue;
    }
    for (std::int64_t first = frames.begin; first < frames.end; first += feeding.at_once) {
      add_frames(task, grouping, feeding, unit, {first, std::min(first + feeding.at_once, frames.end)});
      has_added_ = frames.begin > 0;
    }
  }
}

void Run::add_frames(const Task& task, const Grouping& grouping, const Grouping::Feeding& feeding, Unit& unit,
                     Range frames) {
  Conveyor::Step step(conveyor_);
  step.gather(frames.count() > 1 ? feeding.gathered_bytes * frames.count() : 0, 0);
  const auto count = static_cast<std::size_t>(feeding.is_spaced ? 1 : frames.count());
  Loan loan(scratch_, std::min(list_block_bytes, feeding.device_bytes * (frames.count() / 8)));
  if (workspace_.parts.size() < count) workspace_.parts.resize(count);
  unit.parts = std::span(workspace_.parts).first(count);
  unit.continues_sum = frames.begin > 0;
  for (std::int64_t frame = frames.begin; Unit & part : unit.parts) {
    start(part);
    part.frame = frame++;
    part.instances = feeding.is_spaced ? frames.count() : 1;
    find_rows(*task.feeder, part, unit.rows_of(task.stage));
    attach(*task.feeder, part, unit.rows_of(task.stage), step, loan);
  }
  step.run([&] {
    run_feeder(*task.feeder, grouping, unit.parts, loan);
    Conveyor::Step table(conveyor_);
    upload_part_table(*task.feeder, unit, table);
    launcher_.launch(frames.end < call_.frames_of(task.feeder->goals[0]) ? *task.partial : task.launches[0], unit);
    table.close();
  });
}

void Run::run_feeder(const Pass& feeder, const Grouping& grouping, std::span<Unit> parts, Loan& loan) {
  if (feeder.tasks.empty()) return;
  const bool is_list = parts.size() > 1 && !feeder.has_foreign_launch();
  if (is_list) launcher_.start_list();
  for (Unit& part : parts) {
    launcher_.next_frame();
    run_tasks(feeder, grouping, part, is_list ? &loan : nullptr);
  }
  if (is_list) launcher_.finish_list();
}

void Run::upload_part_table(const Pass& feeder, Unit& unit, Conveyor::Step& step) {
  unit.part_table = nullptr;
  if (unit.parts.size() <= kernels::max_parts) return;
  std::vector<kernels::PartAddress>& table = workspace_.part_table;
  table.clear();
  for (const ValueId id : feeder.gathered) {
    for (const Unit& part : unit.parts) table.push_back({part.address_of(id).data, part.address_of(id).stride});
  }
  unit.part_table = reinterpret_cast<const kernels::PartAddress*>(step.read_constant(std::as_bytes(std::span(table))));
  step.upload();
}

}  // namespace pixlane::gpu

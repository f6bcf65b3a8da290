#include "cuda/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// A band has at least this many rows for each that it shares with its neighbours, unless memory is short.
constexpr std::int64_t rows_per_halo_row = 4;
/// The tallest tile; bands that are a multiple of it leave no block half idle.
constexpr std::int64_t tile_rows = 64;
/// The strips that one step may upload, where it has several frames or windows.
constexpr std::int64_t strips_per_step = 8;
/// Starting a copy takes as long as moving this much.
constexpr std::int64_t copy_overhead_bytes = 128 << 10;
/// What a group of small frames moves in one copy; larger groups would overlap less.
constexpr std::int64_t group_bytes = 4 << 20;
/// A list's grid has up to three rows for each frame.
constexpr std::int64_t max_listed_frames = 16384;
/// What a region may lose to alignment in a copy that it shares.
constexpr std::int64_t alignment_bytes = 16;
/// A list of patches uploads a frame's params for each of its rows.
constexpr std::int64_t max_listed_param_bytes = 256;
/// Larger than any image.
constexpr Rect everything{0, 0, std::int64_t{1} << 40, std::int64_t{1} << 40};

plan::BoxList slice(plan::BoxList list, std::int64_t first, std::int64_t count) {
  list.data += first * list.stride;
  list.count = count;
  list.first_patch += first;
  return list;
}

}  // namespace

Rect clipped(const Rect& window, Size image, const graph::Element& plane) {
  if (window.width == 0) return {};
  if (plane.kind != Kind::image) return all_of(image);
  const auto inside = [](std::int64_t index, std::int64_t length) {
    return std::clamp<std::int64_t>(index, 0, length - 1);
  };
  Rect rect{inside(window.x, image.width), inside(window.y, image.height)};
  rect.width = inside(window.x + window.width - 1, image.width) + 1 - rect.x;
  rect.height = inside(window.y + window.height - 1, image.height) + 1 - rect.y;
  // Whole rows are one run of memory, which copies faster than nearly whole ones.
  if (8 * rect.width >= 7 * image.width) rect = {0, rect.y, image.width, rect.height};
  const std::int64_t x = rect.x / plane.across;
  const std::int64_t y = rect.y / plane.down;
  return {x, y, ceil_div(rect.x + rect.width, plane.across) - x, ceil_div(rect.y + rect.height, plane.down) - y};
}

Grouping::Load Grouping::load_of(const Pass& pass, std::int64_t frame) const {
  Load load;
  for (const auto* list : {&pass.reads, &pass.writes}) {
    for (const Pass::Stored& stored : *list) {
      if (!storage_.on_host(stored.id, frame)) continue;
      load.largest_copy = std::max(load.largest_copy, storage_.bytes(stored.id, frame));
      (list == &pass.reads ? load.up : load.down) += storage_.bytes(stored.id, frame);
    }
  }
  load.device_bytes = load.up + load.down;
  for (const ValueId id : pass.temporaries) load.device_bytes += storage_.bytes(id, frame);
  for (const Task& task : pass.tasks) {
    const Load fed = task.feeder ? load_of(*task.feeder, frames_.begin) : Load{};
    const std::int64_t frames = task.feeder ? frames_into(task).count() : 0;
    load.largest_copy = std::max(load.largest_copy, fed.largest_copy);
    load.up += fed.up * frames;
    load.device_bytes += fed.device_bytes;
    const bool is_one_launch = task.feeder && !task.always_has_work && fed.device_bytes == 0 &&
                               (call_.is_evenly_spaced || frames <= max_listed_frames);
    if (task.work_sample_bytes == 0 || is_one_launch) continue;
    load.device_bytes +=
        storage_.bytes(task.stage, frame) / size_of(storage_.value(task.stage).element.type) * task.work_sample_bytes;
  }
  return load;
}

Grouping::Load Grouping::whole_load_of(std::int64_t frame) const {
  Load load = load_of(pass_, frame);
  for (const Pass& emission : pass_.emissions) {
    const Load emitted = load_of(emission, frame);
    load.largest_copy = std::max(load.largest_copy, emitted.largest_copy);
    load.down += emitted.down;
  }
  for (const WholeImage& whole : pass_.whole_images) load.device_bytes += whole.bytes(call_.size(pass_.domain, frame));
  return load;
}

std::int64_t Grouping::most_instances() const {
  if (call_.band) return 1;
  // With a strip height given, a few instances each go in bands, and many in a few groups.
  constexpr std::int64_t tuned_groups = 8;
  return call_.program->tuning.strip_rows > 0 ? std::min(ceil_div(instances().count(), tuned_groups), budget_.instances)
                                              : budget_.instances;
}

std::int64_t Grouping::instances_that_fit(std::int64_t frame, std::int64_t strip_bytes) const {
  const Load load = whole_load_of(frame);
  const std::int64_t count = std::min(strip_bytes / std::max<std::int64_t>(load.largest_copy, 1),
                                      budget_.unit_bytes / std::max<std::int64_t>(load.device_bytes, 1));
  return std::clamp<std::int64_t>(count, 1, most_instances());
}

std::int64_t BandHeights::at(std::int64_t y, Rows all) const {
  const double share = of_done * static_cast<double>(y - all.begin) + of_rest * static_cast<double>(all.end - y);
  const std::int64_t rows = std::clamp(static_cast<std::int64_t>(share), least, most);
  if (all.end - y <= std::min(rows + rows / 2, most)) return all.end - y;
  return rows > 2 * tile_rows && rows < all.end - y ? std::min(round_up(rows, tile_rows), most) : rows;
}

BandHeights Grouping::band_heights(const Pass& pass, const Unit& unit) const {
  const std::int64_t height = unit.size(pass.domain).height;
  if (unit.instances > 1) return {height, height};
  if (const std::int64_t rows = call_.program->tuning.strip_rows; rows > 0) return {rows, rows};
  const Load load = load_of(pass, unit.frame);
  const auto rows_in = [&](std::int64_t bytes, std::int64_t budget) {
    return ceil_div(height, std::max<std::int64_t>(ceil_div(bytes, budget), 1));
  };
  const auto rows_for = [&](std::int64_t strip_bytes) {
    return std::min(std::max(rows_in(load.largest_copy, strip_bytes), rows_per_halo_row * pass.halo),
                    rows_in(load.device_bytes, budget_.unit_bytes));
  };
  const double even =
      std::sqrt(static_cast<double>(load.largest_copy) * static_cast<double>(budget_.step_overhead_bytes));
  // Not all of the slack, since the busier direction slows the other.
  const auto share = [](std::int64_t busy, std::int64_t other) {
    return busy > other ? 0.6 * static_cast<double>(busy - other) / static_cast<double>(busy) : 0;
  };
  return {rows_for(std::clamp<std::int64_t>(static_cast<std::int64_t>(even), 1, budget_.strip_bytes)),
          rows_for(budget_.strip_bytes), share(load.down, load.up), share(load.up, load.down)};
}

Grouping::Feeding Grouping::feeding_of(const Task& task, const Unit& unit) const {
  const Load load = load_of(*task.feeder, frames_.begin);
  const std::int64_t bands = ceil_div(unit.size(task.stage).height, unit.rows_of(task.stage).count());
  const bool is_small = load.up <= copy_overhead_bytes;
  const bool is_spaced = is_small && call_.is_evenly_spaced;
  const std::int64_t most = is_spaced && load.device_bytes == 0 ? frames_into(task).count() : max_listed_frames;
  const auto fitting = [&](std::int64_t budget, std::int64_t bytes) {
    return bytes == 0 ? most : budget / ceil_div(bytes, bands);
  };
  const std::int64_t tuned = call_.program->tuning.group_bytes;
  const std::int64_t room = tuned > 0 ? std::min(tuned, budget_.unit_bytes) : budget_.unit_bytes;
  // Beyond `max_parts`, the frames of a launch take no more memory than is needed to keep the card busy.
  const std::int64_t wanted = std::max<std::int64_t>(
      std::min({fitting(group_bytes, load.up), fitting(strips_per_step * group_bytes, load.device_bytes), most}),
      kernels::max_parts);
  const std::int64_t count =
      std::min({fitting(strips_per_step * budget_.strip_bytes, load.up), fitting(room, load.device_bytes), wanted});
  const bool gathers = is_small && !is_spaced && load.up > 0;
  return {std::max<std::int64_t>(count, 1), is_spaced,
          gathers ? load.up + alignment_bytes * std::ssize(task.feeder->reads) : 0, ceil_div(load.device_bytes, bands)};
}

bool Grouping::continues_run(const Pass& pass, std::int64_t first, std::int64_t frame) const {
  const auto continues = [&](const Pass::Stored& stored) {
    const plan::Surface start = storage_.surface(stored.id, first);
    const plan::Surface next = storage_.surface(stored.id, frame);
    return call_.size(stored.id, frame) == call_.size(stored.id, first) && next.stride == start.stride &&
           next.memory == start.memory &&
           next.data - start.data == (storage_.surface(stored.id, first + 1).data - start.data) * (frame - first);
  };
  // One launch has one offset for each crop.
  const auto same_place = [&](ValueId id) {
    return call_.size(id, frame) == call_.size(id, first) && call_.cut_at(id, frame) == call_.cut_at(id, first) &&
           (!storage_.value(id).stage->uses_position || call_.place(id, frame) == call_.place(id, first));
  };
  return (call_.places.empty() || std::ranges::all_of(pass.values, same_place)) &&
         std::ranges::all_of(pass.reads, continues) && std::ranges::all_of(pass.writes, continues) &&
         std::ranges::all_of(pass.emissions, [&](const Pass& each) { return continues_run(each, first, frame); });
}

void Grouping::take_group(Unit& unit, std::span<Unit> spare) {
  unit.parts = {};
  unit.instances = 1;
  unit.frame = pass_.scope == Scope::frame ? unit.first_instance : 0;
  if (pass_.scope == Scope::patch) return take_patches(unit, spare);
  if (pass_.scope == Scope::call) return;
  const std::int64_t most = std::min(instances_that_fit(unit.frame, std::min(budget_.strip_bytes, group_bytes)),
                                     instances().end - unit.frame);
  if (call_.is_evenly_spaced) unit.instances = most;
  while (unit.instances < most && continues_run(pass_, unit.frame, unit.frame + unit.instances)) ++unit.instances;
}

std::optional<Grouping::List> Grouping::longer_list(const Unit& group) const {
  if (group.first_instance + group.instances == instances().end || pass_.has_foreign_launch()) return std::nullopt;
  List list;
  if (pass_.scope == Scope::patch) list = list_of_patches(group.first_instance);
  if (pass_.scope == Scope::frame && !call_.is_evenly_spaced) list = list_of_frames(group.first_instance);
  return list.instances > group.instances ? std::optional(list) : std::nullopt;
}

Grouping::List Grouping::list_of_frames(std::int64_t first) const {
  const std::int64_t most = std::min({instances().end - first, most_instances(), max_listed_frames});
  const std::int64_t padding =
      alignment_bytes * (std::ssize(pass_.reads) + std::ssize(pass_.writes) + std::ssize(pass_.emissions));
  List list;
  for (Load sum; list.instances < most; ++list.instances) {
    const Load load = whole_load_of(first + list.instances);
    sum.largest_copy += load.largest_copy;
    sum.device_bytes += load.device_bytes;
    if (sum.largest_copy > std::min(budget_.strip_bytes, group_bytes) || sum.device_bytes > budget_.unit_bytes) break;
    list.up += load.up > 0 ? load.up + padding : 0;
    list.down += load.down > 0 ? load.down + padding : 0;
  }
  return list;
}

/// Of the frames that are on the device with their results. Only their boxes and params may cross the link.
Grouping::List Grouping::list_of_patches(std::int64_t first) const {
  const std::int64_t end = first + patches_that_fit(first);
  List list;
  std::int64_t frames = 0;
  std::int64_t most = 0;
  for (; first + list.instances < end && frames < max_listed_frames; ++frames) {
    const std::int64_t frame = call_.frame_of(first + list.instances);
    const Load load = whole_load_of(frame);
    if (window_bytes(everything, frame) > 0 || load.down > 0 || load.up > max_listed_param_bytes) break;
    const plan::BoxList boxes = storage_.boxes(frame);
    const std::int64_t count = std::min(boxes.first_patch + boxes.count, end) - first - list.instances;
    if (boxes.memory != Memory::device && !pass_.gathers.empty()) list.up += count * boxes.row_bytes();
    list.up += load.up;
    list.instances += count;
    most = std::max(most, count);
  }
  if (frames == 0) return list;
  // As for the blocks of a list of frames: few rows are short, and a frame has three rows on average at most.
  list.row_instances = 2 * most * frames <= 3 * list.instances ? most : ceil_div(list.instances, 2 * frames);
  if (list.up > 0) list.up += 3 * frames * alignment_bytes * (1 + std::ssize(pass_.reads));
  return list;
}

void Grouping::take_row(Unit& unit, std::int64_t most, std::span<Unit> spare) const {
  unit.instances = 1;
  unit.frame = unit.first_instance;
  if (pass_.scope != Scope::patch) return;
  Unit& part = spare[0];
  unit.frame = part.frame = call_.frame_of(unit.first_instance);
  const plan::BoxList list = storage_.boxes(part.frame);
  unit.instances = std::min(list.first_patch + list.count - unit.first_instance, most);
  unit.parts = spare.first(1);
  part.boxes = slice(list, unit.first_instance - list.first_patch, unit.instances);
  part.window = everything;
}

std::int64_t Grouping::gathered_bytes(const Unit& group) const {
  std::int64_t bytes = 0;
  for (const Unit& part : group.parts) {
    const std::int64_t window = window_bytes(part.window, part.frame);
    if (window == 0 || window > copy_overhead_bytes) return 0;
    bytes += window + part.boxes.count * part.boxes.row_bytes() + alignment_bytes * (1 + std::ssize(pass_.gathered));
  }
  return group.parts.size() > 1 ? bytes : 0;
}

Rect Grouping::window_of(const plan::BoxList& boxes) const {
  Rect window;
  for (const ValueId id : pass_.gathers) {
    const graph::Stage& stage = *storage_.value(id).stage;
    if (const auto all = stage.window_at_a_glance(boxes.packed())) {
      window = hull(window, *all);
      continue;
    }
    for (std::int64_t i = 0; i < boxes.count; ++i) {
      if (const auto rect = stage.window_of(boxes[i])) window = hull(window, *rect);
    }
  }
  return window;
}

std::int64_t Grouping::window_bytes(const Rect& window, std::int64_t frame) const {
  std::int64_t bytes = 0;
  for (const ValueId id : pass_.gathered) {
    if (!storage_.on_host(id, frame)) continue;
    const Rect rect = clipped(window, call_.image_size(id, frame), storage_.value(id).element);
    bytes += rect.width * rect.height * storage_.value(id).element.pixel_bytes();
  }
  return bytes;
}

bool Grouping::moves_boxes_singly(std::int64_t frame) {
  if (std::exchange(judged_frame_, frame) == frame) return singly_;
  const plan::BoxList& list = call_.boxes[static_cast<std::size_t>(frame)];
  std::int64_t apart = (list.count - 1) * copy_overhead_bytes;
  const std::int64_t whole = window_bytes(everything, frame);
  if (apart >= whole && whole <= budget_.unit_bytes) return singly_ = false;
  for (std::int64_t i = 0; i < list.count; ++i) apart += window_bytes(window_of(slice(list, i, 1)), frame);
  const std::int64_t together = window_bytes(window_of(list), frame);
  return singly_ = apart < together || together > budget_.unit_bytes;
}

std::int64_t Grouping::patches_that_fit(std::int64_t first) const {
  const std::int64_t frame = call_.frame_of(first);
  // Each group uploads its window again, so its results may be as large as that.
  const std::int64_t strip_bytes = std::max(budget_.strip_bytes, window_bytes(everything, frame));
  return std::min(instances_that_fit(frame, strip_bytes), instances().end - first);
}

void Grouping::take_patches(Unit& unit, std::span<Unit> spare) {
  unit.frame = call_.frame_of(unit.first_instance);
  unit.instances = patches_that_fit(unit.first_instance);
  const std::int64_t end = unit.first_instance + unit.instances;
  const auto is_per_frame = [&](const Pass::Stored& read) { return storage_.value(read.id).scope == Scope::frame; };
  const std::size_t most_parts = std::ranges::any_of(pass_.reads, is_per_frame) ? 1 : kernels::max_parts;
  if (most_parts > 1 && pass_.gathers.empty()) return;

  std::int64_t next = unit.first_instance;
  std::int64_t uploads = 0;
  std::size_t parts = 0;
  for (; next < end && parts < most_parts; ++parts) {
    Unit& part = spare[parts];
    part.frame = call_.frame_of(next);
    const plan::BoxList list = storage_.boxes(part.frame);
    const bool is_cut_out =
        list.memory != Memory::device && !call_.box_table && window_bytes(everything, part.frame) > 0;
    const std::int64_t count =
        is_cut_out && moves_boxes_singly(part.frame) ? 1 : std::min(list.first_patch + list.count, end) - next;
    part.boxes = slice(list, next - list.first_patch, count);
    part.window = is_cut_out ? window_of(part.boxes) : everything;
    uploads += window_bytes(part.window, part.frame);
    if (parts > 0 && uploads > std::min(strips_per_step * budget_.strip_bytes, budget_.unit_bytes)) break;
    next += count;
  }
  unit.instances = next - unit.first_instance;
  unit.parts = spare.first(parts);
}

}  // namespace pixlane::gpu

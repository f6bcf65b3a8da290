// Sizes a cursor's bands and rings, and places them in scratch memory.
#include <algorithm>
#include <array>
#include <new>

#include "cpu/cursor.hpp"
#include "cpu/pixels.hpp"

namespace pixlane::simd {
namespace {

using graph::Footprint;
using graph::Merge;

/// A band of narrow rows has about this many bytes. More spreads the cost of a kernel call; fewer stay in the L1 cache.
constexpr std::int64_t band_bytes = 12 << 10;
constexpr std::int64_t max_band_rows = 64;
/// A kernel gets the band height that it likes up to this many bytes, beyond which the rings would leave the L2 cache.
constexpr std::int64_t max_band_bytes = 128 << 10;

/// From this row length on, two more kernel calls for the ends of a row cost less than copying its middle. The
/// second is for kernels whose calls are cheap.
constexpr std::int64_t ends_apart_bytes = 4096;
constexpr std::int64_t cheap_ends_apart_bytes = 1536;

/// Whether a stage reads rows that another has just made or read, which should still be in cache then.
bool rereads_rows(const Pass& pass) {
  const auto keeps = [](const Node& node) {
    const auto computes = [](const Node& fed) { return fed.ring || fed.kernel; };
    return node.ring ||
           (node.feeder && (!node.reads(Footprint::rows) || std::ranges::any_of(node.feeder->nodes, computes)));
  };
  return std::ranges::any_of(pass.nodes, keeps) ||
         std::ranges::count_if(pass.nodes, [](const Node& node) { return node.kernel != nullptr; }) > 1;
}

std::int64_t band_rows_for(const Pass& pass, const CursorShape& shape) {
  if (shape.serves_patches) return shape.size.height;
  const std::int64_t row_bytes = std::max<std::int64_t>(shape.size.width * pass.pixel_bytes, 1);
  const std::int64_t all = shape.strip_rows + 2 * std::int64_t{pass.reach};
  if (shape.strip_rows <= max_band_rows && shape.strip_rows * row_bytes <= band_bytes) return all;
  if (!rereads_rows(pass)) return std::min(all, max_band_rows);
  const std::int64_t filling = std::min(band_bytes / row_bytes, max_band_rows) & ~std::int64_t{3};
  // Rings for a large halo are out of that cache whatever the band, and then reuse matters most.
  const std::int64_t affordable =
      std::max<std::int64_t>({max_band_bytes / row_bytes & ~3, 4, (2 * pass.reach + 3) & ~3});
  return std::min(
      all, std::max({filling, std::min<std::int64_t>(pass.band_rows, affordable), std::int64_t{pass.least_band_rows}}));
}

}  // namespace

Size Context::largest(plan::ValueId id) const {
  if ((*call.program)[id].scope != Scope::frame) return call.size(id);
  Size size;
  const Range own = call.instances_in(id, frames);
  for (std::int64_t frame = own.begin; frame < own.end; ++frame) {
    size = {std::max(size.height, call.size(id, frame).height), std::max(size.width, call.size(id, frame).width)};
  }
  return size;
}

const Pass& Context::feeder_of(const Node& node) const {
  const bool is_made = node.whole_frames && surface(node.feeder->last_value(), frames.begin).data != nullptr;
  return is_made ? *node.from_whole_frames : *node.feeder;
}

Cursor* Cursor::make(Arena& arena, const Context& context, const Pass& pass, const CursorShape& shape) {
  // Cursors and slots are built in place, since copying what has just been written stalls.
  alignas(Cursor) std::array<std::byte, sizeof(Cursor)> spare;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  void* const place = arena.take<Cursor>(1);
  new (place != nullptr ? place : spare.data()) Cursor(arena, context, pass, shape);
  return arena.only_counts() ? nullptr : static_cast<Cursor*>(place);
}

Cursor::Cursor(Arena& arena, const Context& context, const Pass& pass, const CursorShape& shape)
    : context_(&context),
      pass_(&pass),
      slots_(arena.take<Slot>(count())),
      band_rows_(band_rows_for(pass, shape)),
      fed_rows_(shape.fed_rows),
      strip_rows_(shape.strip_rows),
      streams_(shape.streams),
      list_rows_(band_rows_ + 2 * std::int64_t{pass.reach}) {
  alignas(Slot) std::array<std::byte, sizeof(Slot)> spare;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::int64_t lists = 1;
  int outputs = 1;
  for (int i = 0; const Node& node : pass.nodes) {
    Slot& slot = *new (slots_ != nullptr ? static_cast<void*>(slots_ + i) : spare.data()) Slot;
    ++i;
    lay_out(slot, arena, node, shape, &node == &pass.nodes.back());
    lists = std::max(lists, node.merges(Merge::frames) ? max_frames_at_once : std::ssize(node.inputs));
    outputs = std::max(outputs, node.other_outputs + 1);
  }
  input_rows_ = arena.take<const std::byte*>(lists * list_rows_);
  inputs_ = arena.take<RowList>(lists);
  out_rows_ = arena.take<std::byte*>(outputs * band_rows_);
  upcoming_ = arena.take<const std::byte*>(band_rows_);
  fed_list_ = arena.take<const std::byte*>(shape.fed_rows);
}

void Cursor::lay_out(Slot& slot, Arena& arena, const Node& node, const CursorShape& shape, bool is_fed) const {
  if (!node.kernel && !node.ring && !shape.serves_patches) return;
  const std::int64_t pixel = node.element.pixel_bytes();
  const graph::Halo& pad = node.pad;
  if (node.ring || shape.serves_patches) {
    const std::int64_t before = round_up(pad.left * pixel, line_bytes);
    // An odd count of lines keeps the rows from sharing cache sets.
    slot.pitch = (before + round_up((shape.size.width + pad.right) * pixel + line_bytes, line_bytes)) | line_bytes;
    slot.capacity = std::min(std::max(band_rows_ + node.keep, is_fed ? shape.fed_rows : 0), shape.size.height);
    const bool constant = node.padded && pad.border == Border::constant;
    std::byte* rows = arena.take((slot.capacity + (constant ? 1 : 0)) * slot.pitch + max_overread);
    if (rows != nullptr) slot.ring = rows + before;
    if (rows != nullptr && constant) {
      slot.constant_row = slot.ring + slot.capacity * slot.pitch;
      fill_samples(slot.constant_row - pad.left * pixel,
                   (pad.left + shape.size.width + pad.right) * node.element.channels, node.element.type, pad.value);
    }
  }
  if (shape.serves_patches) slot.served = arena.take<const std::byte*>(band_rows_);

  Extent extent{shape.size.width, shape.size.width, std::min(band_rows_, shape.size.height), shape.strip_rows};
  if (node.feeder) {
    const CursorShape fed = feeder_shape(node, shape);
    slot.feeder = make(arena, *context_, context_->feeder_of(node), fed);
    extent.input_width = fed.size.width;
    if (node.reads(Footprint::box)) extent.frame_height = context_->largest(node.feeder->last_value()).height;
  }
  if (node.looks_up()) {
    extent.height = shape.size.height;
    extent.whole = context_->largest(context_->whole_input(node));
    extent.input_width = extent.whole.width;
  }
  if (!node.small_inputs.empty()) slot.small = arena.take<plan::Surface>(std::ssize(node.small_inputs));
  if (node.kernel) slot.scratch = arena.take(node.kernel->scratch_bytes(extent));
}

CursorShape Cursor::feeder_shape(const Node& node, const CursorShape& shape) const {
  CursorShape fed{.size = context_->largest(node.feeder->last_value())};
  fed.strip_rows = fed.size.height;
  const std::int64_t block = node.kernel->block;
  const std::int64_t own_rows = std::min(band_rows_, shape.size.height);
  if (node.reads(Footprint::box)) {
    fed.size = node.patch_kernel().largest_request(fed.size.width);
    // Both `span` and `pick` widen their pixels to whole groups.
    if (const int group = node.feeder->pixels_sharing; group > 1) fed.size.width = (fed.size.width + 2) * group;
    fed.serves_patches = true;
  } else if (node.merges(Merge::frames)) {
    fed.strip_rows = fed.fed_rows = own_rows;
  } else if (node.reads(Footprint::cell)) {
    const std::int64_t blocks = std::clamp<std::int64_t>(band_rows_for(*node.feeder, fed) / block, 1, own_rows);
    fed.fed_rows = blocks * block + node.stage->halo.top + node.stage->halo.bottom;
  } else {
    std::int64_t each = 0;
    const Range frames = context_->call.instances_in(node.feeder->last_value(), context_->frames);
    const bool varies = (*context_->call.program)[node.feeder->last_value()].scope == Scope::frame;
    for (std::int64_t frame = frames.begin; varies && frame < frames.end; ++frame)
      each = std::max(each, node.stage->rows_at_once(context_->call.size(node.feeder->last_value(), frame)));
    if (!varies) each = node.stage->rows_at_once(fed.size);
    fed.fed_rows = band_rows_for(*node.feeder, fed) + std::max(block, each);
  }
  return fed;
}

plan::ValueId Context::whole_input(const Node& lookup) const {
  return (*call.program)[lookup.value].inputs[lookup.stage->whole_input.value_or(0)];
}

plan::Surface Cursor::surface_of(plan::ValueId id) const {
  plan::Surface surface = context_->surface(id, instance_.frame);
  if ((*context_->call.program)[id].scope == Scope::patch) surface.data = surface.row(0, instance_.patch);
  return surface;
}

void Cursor::bind(Instance instance) {
  instance_ = instance;
  size_ = context_->call.size(pass_->domain, instance.frame);
  for (int i = 0; i < count(); ++i) {
    const Node& own = node(i);
    Slot& slot = slots_[i];
    if (own.feeder && !own.merges(Merge::frames)) {
      slot.feeder->bind(instance);
      if (own.stage->cut_at) slot.cut_at = context_->call.cut_at(own.value, instance.frame);
    }
    for (std::size_t k = 0; k < own.small_inputs.size(); ++k) slot.small[k] = surface_of(own.small_inputs[k]);
    if (!own.stored && !own.is_source()) continue;

    slot.memory = surface_of(own.value);
    const auto address_bits = reinterpret_cast<std::intptr_t>(slot.memory.data) | slot.memory.stride;
    const bool aligned = (address_bits & (size_of(own.element.type) - 1)) == 0;
    slot.store = streams_ && aligned ? Store::stream : Store::exact;

    slot.end_pixels = 0;
    const std::int64_t pixel = own.element.pixel_bytes();
    if (own.ends_suffice && size_.width * pixel >= (own.has_cheap_ends ? cheap_ends_apart_bytes : ends_apart_bytes)) {
      // What the widest end of `run_ends_apart` can read.
      const std::int64_t end = own.pad.left + own.pad.right + std::max(line_bytes, ceil_div(own.overread, pixel));
      if (4 * end <= size_.width) slot.end_pixels = end;
    }
  }
}

}  // namespace pixlane::simd

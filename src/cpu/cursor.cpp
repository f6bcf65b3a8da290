#include "cpu/cursor.hpp"

#include <algorithm>
#include <utility>

#include "core/stream_copy.hpp"
#include "cpu/pixels.hpp"

namespace pixlane::simd {
namespace {

using graph::Footprint;

/// Kernels prefetch the next band. Two bands of rows this long would push each other out of the L2 cache, so they
/// prefetch further along their own rows instead.
constexpr std::int64_t long_row_bytes = 24 << 10;
/// They look ahead by an eighth of a row, which is wasted where rows have gaps between them, and by at most this.
constexpr std::int64_t most_bytes_ahead = 8 << 10;

}  // namespace

void Cursor::run(Instance instance, Rows rows) {
  bind(instance);
  start(rows);
  advance(rows.end);
}

void Cursor::start(const Rows& rows) {
  strip_ = rows;
  position_ = rows.begin;
  for (int i = 0; i < count(); ++i) slots_[i].needed = node(i).stored || i + 1 == count() ? rows : Rows{};
  for (int i = count() - 1; i >= 0; --i) {
    const Node& own = node(i);
    Slot& slot = slots_[i];
    for (int k = 1; k <= own.other_outputs; ++k) slot.needed = hull(slot.needed, slots_[i - k].needed);
    slot.done = slot.needed.begin;
    slot.fresh = true;
    if (slot.needed.empty()) continue;
    position_ = std::min(position_, slot.needed.begin - own.lead);
    if (own.inputs.empty()) {
      if (own.reads(Footprint::rows) || own.reads(Footprint::cell)) {
        slot.feeder->start(fed_rows(i, slot.needed));
      }
      continue;
    }
    const bool same_rows = own.stage == nullptr || own.reads(Footprint::pixel);
    for (std::size_t k = 0; const int input : own.inputs) {
      Rows wanted = slot.needed;
      if (!same_rows) {
        const graph::Halo& halo = own.halo_of(k++);
        wanted = graph::border_rows({wanted.begin - halo.top, wanted.end + halo.bottom}, size_.height, halo.border);
      }
      slots_[input].needed = hull(slots_[input].needed, wanted);
    }
  }
  // The bands start with the strip, since kernels that make groups of rows waste work on a short one.
  if (band_rows_ < rows.count()) position_ = rows.begin - round_up(rows.begin - position_, band_rows_);
}

void Cursor::advance(std::int64_t end) {
  while (position_ < end) {
    if (context_->interruption != nullptr) context_->interruption->check();
    position_ = std::min(position_ + band_rows_, end);
    for (int i = 0; i < count(); ++i) {
      Slot& slot = slots_[i];
      const Rows rows{slot.done, std::min(slot.needed.end, position_ + node(i).lead)};
      if (rows.empty()) continue;
      if (node(i).kernel || (node(i).ring && !node(i).is_other_output)) produce(i, rows);
      slot.done = rows.end;
      slot.fresh = false;
    }
  }
}

void Cursor::list_rows(int index, Rows rows, std::int64_t x, const std::byte** list, bool from_memory) const {
  const Node& own = node(index);
  const Slot& slot = slots_[index];
  const std::int64_t offset = x * own.element.pixel_bytes();
  const Rows inside{std::max<std::int64_t>(rows.begin, 0), std::min(rows.end, size_.height)};
  from_memory |= !own.ring;
  const auto place_of = [&](std::int64_t y) { return y < slot.capacity ? y : y % slot.capacity; };

  const std::byte** next = list + (inside.begin - rows.begin);
  const auto list_run = [&](const std::byte* row, std::int64_t stride, std::int64_t count) {
#pragma GCC unroll 4
    for (; count > 0; --count, row += stride) *next++ = row;
  };
  if (own.element.down > 1) {
    for (std::int64_t y = inside.begin; y < inside.end; ++y) *next++ = slot.memory.row(y / own.element.down);
  } else if (from_memory) {
    list_run(slot.memory.row(inside.begin) + offset, slot.memory.stride, inside.count());
  } else {
    const std::int64_t place = place_of(inside.begin);
    const std::int64_t before_wrap = std::min(inside.count(), slot.capacity - place);
    list_run(slot.ring + place * slot.pitch + offset, slot.pitch, before_wrap);
    list_run(slot.ring + offset, slot.pitch, inside.count() - before_wrap);
  }

  const auto list_border = [&](std::int64_t y) {
    const std::int64_t source = graph::border_index(y, size_.height, own.pad.border);
    const std::byte* row = slot.constant_row;
    if (source >= 0) row = from_memory ? slot.memory.row(source) : slot.ring + place_of(source) * slot.pitch;
    list[y - rows.begin] = row + offset;
  };
  for (std::int64_t y = rows.begin; y < inside.begin; ++y) list_border(y);
  for (std::int64_t y = inside.end; y < rows.end; ++y) list_border(y);
}

void Cursor::list_upcoming(int input, Rows rows, std::int64_t bottom, std::int64_t x) const {
  const Slot& slot = slots_[input];
  if (!node(input).is_source()) {
    std::fill_n(upcoming_, rows.count(), inputs_[0][0]);
    return;
  }
  const std::int64_t pixel = node(input).element.pixel_bytes();
  const std::int64_t row_bytes = size_.width * pixel;
  const bool is_long = row_bytes >= long_row_bytes;
  const std::int64_t first = (is_long ? rows.begin : rows.end) + bottom;
  const std::int64_t offset = x * pixel + (is_long ? std::min(row_bytes / 8, most_bytes_ahead) : 0);
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    upcoming_[r] = slot.memory.row(std::min(first + r, size_.height - 1)) + offset;
  }
}

void Cursor::produce(int index, Rows rows) {
  const Node& own = node(index);
  const Slot& slot = slots_[index];
  Band band;
  band.out = out_rows_;
  band.rows = rows;
  band.width = size_.width;
  if (own.is_pointwise() && is_one_long_row(index)) {
    band.width *= rows.count();
    band.rows.end = rows.begin + 1;
  }
  band.out_pitch = band_rows_;
  if (!own.waits()) list_outputs(index, band.rows, 0);
  band.store = own.ring ? Store::loose : slot.store;
  band.small = slot.small;
  band.scratch = slot.scratch;
  band.fresh = slot.fresh;
  band.input_size = slot.feeder == nullptr ? size_ : slot.feeder->size_;
  band.state = slot.state;
  band.strip_rows = strip_rows_;

  if (!own.kernel) {
    copy_in(index, rows);
  } else if (!own.feeder) {
    run_in_step(index, band);
  } else if (own.reads(Footprint::box)) {
    const plan::BoxList boxes = context_->call.boxes_of(instance_.frame, context_->surfaces);
    const graph::BoxNumbers box = boxes[instance_.patch - boxes.first_patch];
    band.box = &box;
    band.pixels = slot.feeder;
    own.kernel->run(band);
  } else if (own.reads(Footprint::rows)) {
    run_gather(index, band);
  } else if (own.reads(Footprint::cell)) {
    run_cells(index, band);
  } else {
    run_frame_reduction(index, band);
  }

  for (int k = 0; own.ring && k <= own.other_outputs; ++k)
    finish_rows(index - own.other_outputs + k, rows, out_rows_ + k * band_rows_);
}

void Cursor::list_outputs(int index, Rows rows, std::int64_t x) const {
  const int others = node(index).other_outputs;
  for (int k = 0; k <= others; ++k)
    list_rows(index - others + k, rows, x, const_cast<const std::byte**>(out_rows_ + k * band_rows_));
}

void Cursor::finish_rows(int index, Rows rows, std::byte* const* list) const {
  const Node& own = node(index);
  const Slot& slot = slots_[index];
  if (own.padded) pad_rows({list, static_cast<std::size_t>(rows.count())}, size_.width, own.element, own.pad);
  if (!own.stored) return;
  // The rows beyond the strip are another strip's to store.
  const std::int64_t bytes = size_.width * own.element.pixel_bytes();
  for (std::int64_t y = std::max(rows.begin, strip_.begin); y < std::min(rows.end, strip_.end); ++y) {
    const std::byte* const row = list[y - rows.begin];
    slot.store == Store::stream ? stream_copy(slot.memory.row(y), row, bytes)
                                : copy_bytes(slot.memory.row(y), row, bytes);
  }
}

/// To a pointwise stage, packed rows are one long row, which has only one ragged end.
bool Cursor::is_one_long_row(int index) const {
  const auto is_packed = [&](int i) {
    const graph::Element& element = node(i).element;
    return !node(i).ring && element.across == 1 && slots_[i].memory.stride == size_.width * element.pixel_bytes();
  };
  for (int output = index - node(index).other_outputs; output <= index; ++output) {
    if (!is_packed(output)) return false;
  }
  return std::ranges::all_of(node(index).inputs, is_packed);
}

void Cursor::copy_in(int index, Rows rows) {
  const Node& own = node(index);
  list_rows(own.is_source() ? index : own.inputs.front(), rows, 0, input_rows_, own.is_source());
  const std::int64_t row_bytes = size_.width * own.element.pixel_bytes();
  const std::int64_t end_bytes = slots_[index].end_pixels * own.element.pixel_bytes();
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    if (end_bytes == 0) {
      copy_bytes(out_rows_[r], input_rows_[r], row_bytes);
    } else {
      copy_bytes(out_rows_[r], input_rows_[r], end_bytes);
      copy_bytes(out_rows_[r] + row_bytes - end_bytes, input_rows_[r] + row_bytes - end_bytes, end_bytes);
    }
  }
}

void Cursor::list_inputs(int index, Rows rows, std::int64_t x, bool is_middle) const {
  const Node& own = node(index);
  for (std::size_t i = 0; const int input : own.inputs) {
    const graph::Halo& halo = own.halo_of(i);
    const std::byte** list = input_rows_ + static_cast<std::int64_t>(i) * list_rows_;
    list_rows(input, {rows.begin - halo.top, rows.end + halo.bottom}, x - halo.left, list,
              is_middle && slots_[input].end_pixels > 0);
    inputs_[i++] = list;
  }
}

void Cursor::run_in_step(int index, Band& band) {
  const Node& own = node(index);
  const graph::Halo& halo = own.stage->halo;
  band.inputs = {inputs_, own.inputs.size()};
  band.upcoming = upcoming_;
  if (own.stage->uses_position) band.place = context_->call.place(own.value, instance_.frame);
  if (own.is_filter() && std::ranges::any_of(own.inputs, [&](int input) { return slots_[input].end_pixels > 0; }))
    return run_ends_apart(index, band);

  list_inputs(index, band.rows, 0, false);
  if (own.looks_up()) {
    band.whole = surface_of(context_->whole_input(own));
    band.input_size = context_->call.size(context_->whole_input(own), instance_.frame);
  } else if (!own.is_pointwise() && !own.inlined) {
    list_upcoming(own.inputs.front(), band.rows, halo.bottom, 0);
  }
  own.kernel->run(band);
}

/// Takes the middle of each row from memory, and the ends, with their borders, from the ring.
void Cursor::run_ends_apart(int index, Band& band) {
  const Node& own = node(index);
  const int input = own.inputs.front();
  const graph::Halo& halo = own.stage->halo;
  const std::int64_t pixel = own.element.pixel_bytes();
  // The middle starts as aligned as the row does.
  const std::int64_t aligned = line_bytes / std::min(pixel & -pixel, line_bytes);
  const std::int64_t middle = round_up(halo.left, aligned);
  std::int64_t right = size_.width - halo.right - ceil_div(own.kernel->overread, node(input).element.pixel_bytes());
  // A kernel that reads nothing past its halo leaves the ring room for the middle to end with a cache line too.
  if (own.kernel->overread == 0) right -= right % aligned;

  // The lines at the ends get ordinary stores, which would hold up the streaming ones behind them while they miss.
  if (band.store == Store::stream) {
    for (std::int64_t y = band.rows.end; y < std::min(band.rows.end + band.rows.count(), strip_.end); ++y) {
      const std::byte* row = slots_[index].memory.row(y);
      for (std::int64_t i = 0; i < middle * pixel + line_bytes; i += line_bytes) __builtin_prefetch(row + i, 1);
      for (std::int64_t i = right * pixel - line_bytes; i < size_.width * pixel + line_bytes; i += line_bytes) {
        __builtin_prefetch(row + std::min(i, size_.width * pixel - 1), 1);
      }
    }
  }

  const Store store = band.store;
  const auto run_part = [&](std::int64_t begin, std::int64_t end, bool from_memory) {
    if (begin == end) return;
    list_outputs(index, band.rows, begin);
    list_inputs(index, band.rows, begin, from_memory);
    if (!own.inlined) list_upcoming(input, band.rows, halo.bottom, begin);
    band.x = begin;
    band.width = end - begin;
    band.store = store == Store::stream && !from_memory ? Store::exact : store;
    own.kernel->run(band);
  };
  run_part(0, middle, false);
  run_part(middle, right, true);
  run_part(right, size_.width, false);
  if (own.ring) list_outputs(index, band.rows, 0);
}

RowList Cursor::pull(Rows rows, std::int64_t x) {
  advance(std::min(rows.end, strip_.end));
  list_rows(count() - 1, rows, x, fed_list_);
  return fed_list_;
}

/// The rows of a node's feeder that `rows` of the node need.
Rows Cursor::fed_rows(int index, Rows rows) const {
  return node(index).stage->input_rows(rows, slots_[index].feeder->size_).moved(slots_[index].cut_at.y);
}

/// Cuts `rows` down to those that one kernel call makes, and gives the input rows that they need. Rows go together only
/// while they leave none of the input out, so that a feeder skips what nobody reads.
Rows Cursor::next_gathered(int index, Rows& rows) const {
  const Cursor& feeder = *slots_[index].feeder;
  Rows for_all = fed_rows(index, rows);
  const bool only_lists = !feeder.node(feeder.count() - 1).ring;
  while (only_lists && for_all.count() > feeder.fed_rows_ && rows.count() > 1) {
    rows.end = rows.begin + rows.count() / 2;
    for_all = fed_rows(index, rows);
  }
  if (for_all.count() <= feeder.fed_rows_ && (only_lists || for_all.count() <= rows.count())) return for_all;
  const std::int64_t end = std::exchange(rows.end, rows.begin + 1);
  Rows wanted = fed_rows(index, rows);
  for (; rows.end < end; ++rows.end) {
    const Rows next = fed_rows(index, {rows.end, rows.end + 1});
    if (next.begin > wanted.end || next.end - wanted.begin > feeder.fed_rows_) break;
    wanted.end = next.end;
  }
  return wanted;
}

void Cursor::run_gather(int index, Band& band) {
  const Node& own = node(index);
  Cursor& feeder = *slots_[index].feeder;
  const Rows all = band.rows;
  band.inputs = {inputs_, 1};
  // A gather's scratch holds only tables, which serve every strip of one size.
  band.starts_strip = band.fresh;
  band.fresh = std::exchange(slots_[index].aimed_at, feeder.size_) != feeder.size_;
  for (std::int64_t y = all.begin; y < all.end; y = band.rows.end) {
    band.rows = {y, all.end};
    const Rows wanted = next_gathered(index, band.rows);
    if (wanted.begin > feeder.position_ + 2 * std::int64_t{feeder.pass_->reach}) {
      feeder.start({wanted.begin, feeder.strip_.end});
    }
    inputs_[0] = feeder.pull(wanted, slots_[index].cut_at.x);
    band.out = out_rows_ + (y - all.begin);
    band.first = wanted.begin;
    own.kernel->run(band);
    band.fresh = band.starts_strip = false;
  }
}

void Cursor::run_cells(int index, Band& band) {
  const Node& own = node(index);
  Cursor& feeder = *slots_[index].feeder;
  const graph::Halo& halo = own.stage->halo;
  const std::int64_t block = own.kernel->block;
  const Rows all = band.rows;
  band.inputs = {inputs_, 1};
  for (std::int64_t y = all.begin; y < all.end; y = band.rows.end) {
    const std::int64_t room = feeder.fed_rows_ - halo.top - halo.bottom;
    band.rows = {y, (all.end - y) * block <= room ? all.end : y + room / block};
    inputs_[0] = feeder.pull({y * block - halo.top, band.rows.end * block + halo.bottom}, -halo.left);
    band.out = out_rows_ + (y - all.begin);
    own.kernel->run(band);
    band.fresh = false;
  }
}

void Cursor::run_frame_reduction(int index, Band& band) {
  Cursor& feeder = *slots_[index].feeder;
  const Range frames = context_->frames_into(node(index));
  if (context_->total != nullptr)
    band.scratch =
        context_->total + node(index).kernel->scratch_bytes({.width = band.width, .band_rows = band.rows.begin});
  // A feeder that computes has rows for one frame at a time.
  const bool computes = feeder.node(feeder.count() - 1).ring;
  const std::int64_t at_once = computes ? 1 : max_frames_at_once;
  for (band.first = frames.begin; band.first < frames.end; band.first += at_once) {
    const std::int64_t group = std::min(at_once, frames.end - band.first);
    for (std::int64_t i = 0; i < group; ++i) {
      const Instance frame{.frame = band.first + i};
      computes || feeder.count() > 1 ? feeder.run(frame, band.rows) : feeder.bind(frame);
      feeder.list_rows(feeder.count() - 1, band.rows, 0, input_rows_ + i * list_rows_);
      inputs_[i] = input_rows_ + i * list_rows_;
    }
    band.inputs = {inputs_, static_cast<std::size_t>(group)};
    node(index).kernel->run(band);
  }
}

}  // namespace pixlane::simd

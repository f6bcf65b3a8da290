// A cursor as the PixelSource of a stage that takes boxes: it computes only the pixels that are asked for.
#include <algorithm>
#include <cstring>

#include "cpu/cursor.hpp"
#include "cpu/pixels.hpp"

namespace pixlane::simd {
namespace {

/// This much of each row of a span is asked for at once. The hardware's prefetcher cannot guess where the rows are.
constexpr std::int64_t span_prefetch_bytes = 512;

}  // namespace

RowList Cursor::span(std::span<const std::int64_t> rows, std::int64_t x, std::int64_t width) {
  // Pixels that share bytes are computed together. There are 1, 2 or 4 of them, so a shift by half of that count
  // divides by it.
  const std::int64_t before = x & (pass_->pixels_sharing - 1);
  x -= before;
  width = std::min((before + width + pass_->pixels_sharing - 1) & -pass_->pixels_sharing, size_.width - x);
  for (int i = 0; i < count(); ++i) {
    if (!node(i).is_source()) continue;
    const graph::Element& element = node(i).element;
    const int across = element.across / 2;
    const int down = element.down / 2;
    const std::byte* first = slots_[i].memory.data + (x >> across) * element.pixel_bytes();
    const std::int64_t stride = slots_[i].memory.stride;
    const std::byte** served = slots_[i].served;
    const std::int64_t bytes = std::min((width >> across) * element.pixel_bytes(), span_prefetch_bytes);
    for (const std::int64_t y : rows) {
      const std::byte* row = *served++ = first + (y >> down) * stride;
      for (std::int64_t b = 0; b < bytes; b += line_bytes) __builtin_prefetch(row + b);
      __builtin_prefetch(row + bytes - 1);
    }
  }
  const RowList served = serve(std::ssize(rows), width);
  const int last = count() - 1;
  for (std::size_t r = 0; before > 0 && r < rows.size(); ++r)
    slots_[last].served[r] += before * node(last).element.pixel_bytes();
  return served;
}

RowList Cursor::pick(std::span<const std::int64_t> rows, std::span<const std::int64_t> columns) {
  if (pass_->pixels_sharing > 1) return pick_from_groups(rows, columns);
  for (int i = 0; i < count(); ++i) {
    if (!node(i).is_source()) continue;
    const Slot& slot = slots_[i];
    for (std::size_t r = 0; r < rows.size(); ++r) {
      std::byte* picked = slot.ring + static_cast<std::int64_t>(r) * slot.pitch;
      pick_pixels(slot.memory.row(rows[r]), columns, node(i).element.pixel_bytes(), picked);
      slot.served[r] = picked;
    }
  }
  return serve(std::ssize(rows), std::ssize(columns));
}

/// Computes all the pixels that share bytes with each column, and keeps the one.
RowList Cursor::pick_from_groups(std::span<const std::int64_t> rows, std::span<const std::int64_t> columns) {
  const int group = pass_->pixels_sharing;
  for (int i = 0; i < count(); ++i) {
    if (!node(i).is_source()) continue;
    const Slot& slot = slots_[i];
    const graph::Element& element = node(i).element;
    const std::int64_t bytes = group / element.across * element.pixel_bytes();
    const std::int64_t row_bytes = ceil_div(size_.width, element.across) * element.pixel_bytes();
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const std::byte* from = slot.memory.row(rows[r] / element.down);
      std::byte* to = slot.ring + static_cast<std::int64_t>(r) * slot.pitch;
      slot.served[r] = to;
      for (const std::int64_t x : columns) {
        const std::int64_t first = (x >> group / 2) * bytes;
        std::copy(from + first, from + std::min(first + bytes, row_bytes), to);
        to += bytes;
      }
    }
  }
  const RowList served = serve(std::ssize(rows), std::ssize(columns) * group);
  const std::int64_t pixel = node(count() - 1).element.pixel_bytes();
  for (std::size_t r = 0; r < rows.size(); ++r) {
    auto* row = const_cast<std::byte*>(served[r]);
    for (std::int64_t k = 0; const std::int64_t x : columns) {
      std::memmove(row + k * pixel, row + (k * group + (x & (group - 1))) * pixel, static_cast<std::size_t>(pixel));
      ++k;
    }
  }
  return served;
}

/// Runs the stages, which are all pointwise, on the rows that the sources have served.
RowList Cursor::serve(std::int64_t rows, std::int64_t width) {
  for (int i = 0; i < count(); ++i) {
    const Node& own = node(i);
    if (own.is_source()) continue;
    const Slot slot = slots_[i];
    for (std::int64_t r = 0; r < rows; ++r) slot.served[r] = slot.ring + r * slot.pitch;
    if (own.is_other_output) continue;
    for (int k = 0; own.other_outputs > 0 && k <= own.other_outputs; ++k)
      std::copy_n(slots_[i - own.other_outputs + k].served, rows,
                  const_cast<const std::byte**>(out_rows_ + k * band_rows_));
    for (std::size_t k = 0; k < own.inputs.size(); ++k) inputs_[k] = slots_[own.inputs[k]].served;
    Band band;
    band.inputs = {inputs_, own.inputs.size()};
    band.out = own.other_outputs > 0 ? out_rows_ : const_cast<std::byte* const*>(slot.served);
    band.out_pitch = band_rows_;
    band.rows = {0, rows};
    band.width = width;
    band.store = Store::loose;
    band.small = slot.small;
    band.scratch = slot.scratch;
    own.kernel->run(band);
  }
  return slots_[count() - 1].served;
}

}  // namespace pixlane::simd

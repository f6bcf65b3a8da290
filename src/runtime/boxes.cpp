#include "runtime/boxes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"

namespace pixlane::runtime {
namespace {

bool reads_boxes(const plan::Value& value) { return value.stage && value.stage->footprint == graph::Footprint::box; }

void check_list(const plan::Value& value, const plan::BoxList& list, std::optional<std::size_t> frame) {
  const char* const why_unread = value.stage->refuse_box(nullptr);
  if (why_unread == nullptr) return;
  if (list.memory == Memory::device) fail("{}: the boxes {}; use invalid=zero", value.label, why_unread);
  if (value.stage->window_at_a_glance(list.packed())) return;
  for (std::int64_t i = 0; i < list.count; ++i) {
    const graph::BoxNumbers box = list[i];
    if (const char* why = value.stage->refuse_box(&box)) {
      const std::vector<float> shown(box.begin(), box.begin() + list.columns);
      fail("{}: box {}{} ({}) {}; invalid=zero gives a patch of zeros for it", value.label, i,
           frame ? fmt::format(" of frame {}", *frame) : "", fmt::join(shown, ", "), why);
    }
  }
}

}  // namespace

void list_boxes(const Boxes& boxes, int columns, CallMemory& memory, plan::Call& call) {
  call.boxes.clear();
  call.box_table.reset();
  call.patches = 0;
  const auto first = std::ranges::find_if(call.program->values, reads_boxes);
  if (columns == 0 && boxes.given()) fail("boxes were given, but no stage of the pipeline takes them");
  if (first == call.program->values.end()) return;
  if (columns == 0) {
    call.box_table = first->inputs.back();
    for (std::int64_t frame = 0; frame < call.frames; ++frame) {
      call.boxes.push_back(
          {.count = call.size(*call.box_table, frame).height, .first_patch = call.patches, .type = f64});
      call.patches += call.boxes.back().count;
    }
    return;
  }
  if (!boxes.given()) fail("{} needs boxes with each call", first->label);
  if (boxes.per_frame() && static_cast<std::int64_t>(boxes.size()) != call.frames) {
    fail("{}: there are {} frame(s), but boxes for {}", first->label, call.frames, boxes.size());
  }

  for (std::int64_t frame = 0; frame < call.frames; ++frame) {
    const ConstView table = boxes[static_cast<std::size_t>(frame)];
    const std::int64_t count = table.spec().rows();
    plan::BoxList list{
        table.data(), table.stride(), count, call.patches, Memory::pageable, columns, table.type() == f64 ? f64 : f32};
    if (count > 0 &&
        (table.type() != list.type || table.spec().row_bytes() != list.row_bytes() || table.spec().planes() != 1))
      fail<TypeError>("{}: boxes must be N x {} f32 or f64, not {}", first->label, columns, to_string(table.spec()));
    if (count > 0)
      list.memory = memory.find(table.memory(), Extent::of(list.data, list.stride, count, list.row_bytes()));
    call.boxes.push_back(list);
    call.patches += count;
  }
}

void check_boxes(const Boxes& boxes, const plan::Call& call) {
  if (call.boxes.empty() || call.box_table) return;
  for (const plan::Value& value : call.program->values) {
    if (!reads_boxes(value)) continue;
    for (std::size_t frame = 0; frame < (boxes.per_frame() ? call.boxes.size() : 1); ++frame)
      check_list(value, call.boxes[frame], boxes.per_frame() ? std::optional(frame) : std::nullopt);
  }
}

}  // namespace pixlane::runtime

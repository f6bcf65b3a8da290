#include "support/buffer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <pixlane/memory.hpp>
#include <stdexcept>

#include "core/geometry.hpp"
#include "reference/reference.hpp"
#include "reference/samples.hpp"
#include "support/system.hpp"

namespace pixlane::test {
namespace {

using Fence = Placement::Fence;

constexpr std::byte guard{0xA5};
constexpr std::int64_t guard_bytes = 256;

Spec laid_out(const Spec& spec, bool planar) {
  if (spec.kind() != Kind::image || is_encoded(spec.format())) return spec;
  return Spec::image(spec.shape(), spec.type(), spec.format(), planar ? Layout::planar : Layout::interleaved);
}

std::int64_t rows_in_all_planes(const Spec& spec) { return spec.rows() + (spec.planes() - 1) * spec.rows(1); }

/// Pageable memory between two inaccessible pages, which starts at the first or ends at the second.
Image fenced(const Spec& spec, Fence fence) {
  const FencedPages pages = fenced_pages(static_cast<std::size_t>(spec.bytes()));
  return {View(fence == Fence::after ? pages.end - spec.bytes() : pages.begin, spec, packed, Memory::pageable),
          pages.owner};
}

}  // namespace

Placement random_placement(const Spec& spec, Memory memory, Random& random) {
  Placement placement{.memory = memory, .tells_memory = random.one_in(2)};
  const std::int64_t style = random.between(0, 3);
  if (style == 1) placement.padding = round_up(spec.row_bytes() + 1, 64) - spec.row_bytes();
  if (style >= 2) {
    const std::int64_t step = style == 2 ? size_of(spec.type()) : 1;
    placement.offset = step * random.between(0, 17);
    placement.padding = step * random.between(0, 9);
  }
  placement.bottom_up = style != 0 && random.one_in(4);
  if (memory == Memory::pageable) placement.fence = random.pick({Fence::none, Fence::before, Fence::after});
  return placement;
}

std::string to_string(const Placement& placement) {
  const char* memory = placement.memory == Memory::pinned ? "pinned" : "pageable";
  const char* fence = placement.fence == Fence::before ? ", at a page's start" : ", at a page's end";
  return fmt::format("{}{}, offset {}, padding {}{}{}{}", placement.memory == Memory::device ? "device" : memory,
                     placement.tells_memory ? "" : " (untold)", placement.offset, placement.padding,
                     placement.bottom_up ? ", bottom up" : "", placement.planar ? ", planar" : "",
                     placement.fence == Fence::none ? "" : fence);
}

Buffer::Buffer(const Spec& spec, const Placement& placement)
    : spec_(laid_out(spec, placement.planar)),
      placement_(placement),
      before_(placement.fence == Fence::before ? 0 : guard_bytes + placement.offset),
      after_(placement.fence == Fence::after ? 0 : guard_bytes) {
  hold(guarded_bytes());
}

Buffer::Buffer(const ConstView& contents, const Placement& placement) : Buffer(contents.spec(), placement) {
  const Image bytes = guarded_bytes();
  const View view = view_in(bytes);
  for (std::int64_t y = 0; y < view.height(); ++y) reference::store(view, y, reference::load(contents, y));
  hold(bytes);
}

Image Buffer::guarded_bytes() const {
  const std::int64_t gaps = std::max<std::int64_t>(rows_in_all_planes(spec_) - 1, 0);
  Image bytes = reference::allocate(Spec::image({1, before_ + spec_.bytes() + gaps * placement_.padding + after_}, u8));
  std::fill_n(bytes.data(), bytes.width(), guard);
  return bytes;
}

void Buffer::hold(const Image& bytes) {
  if (!storage_.owner()) {
    storage_ = placement_.memory == Memory::pageable ? fenced(bytes.spec(), placement_.fence)
                                                     : empty(bytes.spec(), placement_.memory);
  }
  if (placement_.memory == Memory::device) {
    copy(bytes, storage_);
  } else {
    std::copy_n(bytes.data(), bytes.width(), storage_.data());
  }
}

View Buffer::view_in(const View& bytes) const {
  std::vector<View::Plane> planes(static_cast<std::size_t>(spec_.planes()));
  std::byte* start = bytes.data() + before_;
  for (int k = 0; k < spec_.planes(); ++k) {
    const int plane = placement_.bottom_up ? spec_.planes() - 1 - k : k;
    const std::int64_t stride = spec_.row_bytes(plane) + placement_.padding;
    const std::int64_t last_row = std::max<std::int64_t>(spec_.rows(plane) - 1, 0);
    planes[static_cast<std::size_t>(plane)] = {start + (placement_.bottom_up ? last_row * stride : 0),
                                               placement_.bottom_up ? -stride : stride};
    start += spec_.rows(plane) * stride;
  }
  return {planes, spec_, placement_.tells_memory ? bytes.memory() : Memory::unknown};
}

std::optional<std::string> Buffer::difference(const ConstView& expected) const {
  const Image bytes = reference::allocate(storage_.spec());
  if (placement_.memory == Memory::device) {
    copy(storage_, bytes);
  } else {
    std::copy_n(storage_.data(), bytes.width(), bytes.data());
  }
  const View view = view_in(bytes);
  if (auto wrong_sample = reference::difference(view, expected)) return wrong_sample;

  for (int plane = 0; plane < spec_.planes(); ++plane) {
    for (std::int64_t y = 0; y < spec_.rows(plane); ++y) std::fill_n(view.row(y, plane), spec_.row_bytes(plane), guard);
  }
  const std::byte* const first = bytes.data();
  const std::byte* const changed = std::find_if(first, first + bytes.width(), [](std::byte b) { return b != guard; });
  if (changed == first + bytes.width()) return std::nullopt;
  return fmt::format("the byte at {} from the first sample is outside the view and was written", changed - view.data());
}

}  // namespace pixlane::test

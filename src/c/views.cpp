#include "c/views.hpp"

#include <array>
#include <pixlane/table.hpp>

#include "c/boundary.hpp"

namespace pixlane::c {
namespace {

// The header's constants are the library's enumerators, but for a type, where 0 is none.
static_assert(PIXLANE_U8 == static_cast<int>(u8) + 1 && PIXLANE_BOOL == static_cast<int>(Type::boolean) + 1);
static_assert(PIXLANE_FORMAT_P010 == static_cast<int>(Format::p010));
static_assert(PIXLANE_KIND_TABLE == static_cast<int>(Kind::table));
static_assert(PIXLANE_MEMORY_DEVICE == static_cast<int>(Memory::device));

Spec spec_of(const pixlane_view& view) {
  const Format format = enum_of(view.format, Format::p010, "pixlane_format");
  const Layout layout = enum_of(view.layout, Layout::planar, "pixlane_layout");
  const Kind kind = enum_of(view.kind, Kind::table, "pixlane_kind");
  if (kind == Kind::image && is_encoded(format)) return Spec::encoded(view.dims[0], view.dims[1], format);
  const Type type = type_of(view.type);
  if (kind == Kind::image) return Spec::image({view.dims[0], view.dims[1], view.dims[2]}, type, format, layout);
  if (kind == Kind::table) return Spec::table(view.dims[0], view.dims[1], type);
  if (view.rank < 1 || view.rank > Dims::max_rank)
    fail("the rank of an array is 1 to {}, not {}", Dims::max_rank, view.rank);
  return Spec::array(Dims(std::span(view.dims, static_cast<std::size_t>(view.rank))), type, format);
}

View single_view(const pixlane_view& view, std::string_view what) try {
  if (view.kind == PIXLANE_KIND_BATCH) fail("one value belongs here, not a batch");
  const Spec spec = spec_of(view);
  const Memory memory = memory_kind_of(view.memory);
  std::array<View::Plane, View::max_planes> planes;
  for (std::size_t i = 0; i < planes.size(); ++i)
    planes[i] = {view.data[i], view.stride[i] != 0 ? view.stride[i] : packed};
  if (view.data[1] == nullptr) return {planes[0].data, spec, planes[0].stride, memory};
  const auto given = std::ranges::find(planes, nullptr, &View::Plane::data);
  return {std::span<const View::Plane>(planes.begin(), given), spec, memory};
} catch (const ArgumentError& error) {
  fail("{}: {}", what, error.what());
}

}  // namespace

Type type_of(pixlane_type type) {
  if (type == PIXLANE_TYPE_UNSPECIFIED) fail("the type is not set");
  if (type < PIXLANE_U8 || type > PIXLANE_BOOL) fail("{} is not a pixlane_type", type);
  return static_cast<Type>(type - PIXLANE_U8);
}

Memory memory_kind_of(pixlane_memory memory) { return enum_of(memory, Memory::device, "pixlane_memory"); }

View view_at(const pixlane_view* view, std::string_view what) { return single_view(struct_at(view, 0, what), what); }

pixlane_view described(const ConstView& view) {
  const Spec& spec = view.spec();
  pixlane_view own{};
  own.struct_size = sizeof own;
  own.kind = static_cast<pixlane_kind>(spec.kind());
  own.type = PIXLANE_U8 + static_cast<pixlane_type>(spec.type());
  own.format = static_cast<pixlane_format>(spec.format());
  own.layout = static_cast<pixlane_layout>(spec.layout());
  own.memory = static_cast<pixlane_memory>(view.memory());
  own.rank = spec.dims().rank();
  std::ranges::copy(spec.dims(), own.dims);
  for (int plane = 0; plane < spec.planes(); ++plane) {
    own.data[plane] = const_cast<std::byte*>(view.data(plane));
    own.stride[plane] = view.stride(plane);
  }
  return own;
}

template <class ViewType>
std::span<const BasicArgument<ViewType>> ArgumentList<ViewType>::read(const pixlane_view* views, std::size_t count,
                                                                      std::string_view what) {
  arguments_.clear();
  for (std::size_t i = 0; i < count; ++i) {
    const pixlane_view view = struct_at(views, i, what);
    if (view.kind != PIXLANE_KIND_BATCH) {
      arguments_.emplace_back(single_view(view, what));
      continue;
    }
    // Moving a vector leaves its elements where the earlier arguments point.
    if (frames_.size() <= i) frames_.resize(i + 1);
    frames_[i].clear();
    for (std::size_t frame = 0; frame < view.frame_count; ++frame)
      frames_[i].push_back(single_view(struct_at(view.frames, frame, "frames"), "frames"));
    arguments_.emplace_back(batch(frames_[i]));
  }
  return arguments_;
}

template class ArgumentList<View>;
template class ArgumentList<ConstView>;

}  // namespace pixlane::c

using namespace pixlane;

pixlane_image::pixlane_image(Result held) : result_(std::move(held)) {
  for (const Image& image : result_.images) views_.push_back(c::described(image));
}

pixlane_view pixlane_image::view() const {
  return result_.scope == Scope::frame ? pixlane_view_of_batch(views_.data(), views_.size()) : views_.front();
}

pixlane_status pixlane_view_row_bytes(const pixlane_view* view, int32_t plane, int64_t* bytes) {
  return c::guarded([&] {
    const Spec spec = c::view_at(view, "view").spec();
    if (plane < 0 || plane >= spec.planes()) fail("{} has no plane {}", to_string(spec), plane);
    *c::required(bytes, "bytes") = spec.row_bytes(plane);
  });
}

pixlane_status pixlane_view_item(const pixlane_view* view, int64_t index, pixlane_view* item) {
  return c::guarded([&] {
    const pixlane_view whole = c::struct_at(view, 0, "view");
    if (whole.kind != PIXLANE_KIND_BATCH)
      return c::store(c::described(c::view_at(view, "view").item(index)), item, "item");
    if (index < 0 || static_cast<std::size_t>(index) >= whole.frame_count)
      fail("a batch of {} has no frame {}", whole.frame_count, index);
    c::store(c::struct_at(whole.frames, static_cast<std::size_t>(index), "frames"), item, "item");
  });
}

pixlane_status pixlane_view_crop(const pixlane_view* view, int64_t x, int64_t y, int64_t width, int64_t height,
                                 pixlane_view* part) {
  return c::guarded([&] {
    c::store(c::described(c::view_at(view, "view").crop({x, y, width, height})), part, "part");
  });
}

pixlane_status pixlane_view_trim(const pixlane_view* table, pixlane_stream stream, pixlane_view* used) {
  return c::guarded([&] { c::store(c::described(trimmed(c::view_at(table, "table"), stream)), used, "used"); });
}

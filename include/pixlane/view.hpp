// Views of memory that someone else owns, and the Image that owns its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <pixlane/export.hpp>
#include <pixlane/spec.hpp>
#include <span>
#include <type_traits>
#include <utility>

namespace pixlane {

/// Where a view's bytes live. pixlane finds out by itself when it is `unknown`.
enum class Memory : std::uint8_t { unknown, pageable, pinned, device };

/// As a stride: each row follows the one before without a gap.
inline constexpr std::int64_t packed = std::numeric_limits<std::int64_t>::min();

struct Rect {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;

  bool operator==(const Rect&) const = default;
};

namespace detail {
PIXLANE_API Spec cropped(const Spec& spec, const Rect& rect);
PIXLANE_API Spec item_of(const Spec& spec, std::int64_t index);
PIXLANE_API Spec relabelled(const Spec& spec, std::int64_t stride, Format format);
PIXLANE_API void check_plane_count(const Spec& spec, std::size_t count);
}  // namespace detail

/// A whole value in memory: nothing outside it is read or written. Strides are in bytes and may be negative, and
/// any alignment works.
template <class Byte>
class BasicView {
 public:
  using Pointer = std::conditional_t<std::is_const_v<Byte>, const void*, void*>;
  static constexpr int max_planes = 4;

  struct Plane {
    Pointer data = nullptr;
    std::int64_t stride = packed;
  };

  BasicView() = default;

  /// An interleaved image whose first row is at `data`.
  BasicView(Pointer data, Shape shape, Type type, std::int64_t stride = packed, Format format = Format::unspecified,
            Memory memory = Memory::unknown)
      : BasicView(data, Spec::image(shape, type, format), stride, memory) {}

  /// Any value. The planes of an image follow one another, and those of I420's chroma have half the stride.
  BasicView(Pointer data, const Spec& spec, std::int64_t stride = packed, Memory memory = Memory::unknown)
      : spec_(spec), memory_(memory) {
    const bool is_packed = stride == packed || stride == spec.row_bytes();
    auto* start = static_cast<Byte*>(data);
    for (int i = 0; i < spec.planes(); ++i) {
      if (i > 0 && start != nullptr) start += spec.rows(i - 1) * this->stride(i - 1);
      set_plane(i, {start, is_packed ? packed : (i > 0 && spec.format() == Format::i420 ? stride / 2 : stride)});
    }
  }

  /// An image whose planes lie anywhere.
  BasicView(std::span<const Plane> planes, const Spec& spec, Memory memory = Memory::unknown)
      : spec_(spec), memory_(memory) {
    detail::check_plane_count(spec, planes.size());
    for (int i = 0; i < spec.planes(); ++i) set_plane(i, planes[static_cast<std::size_t>(i)]);
  }

  /// A writable view converts to a read-only one.
  template <class Other>
  BasicView(const BasicView<Other>& other) requires(std::is_const_v<Byte> && !std::is_const_v<Other>)
      : spec_(other.spec()), memory_(other.memory()) {
    for (int i = 0; i < spec_.planes(); ++i) set_plane(i, {other.data(i), other.stride(i)});
  }

  const Spec& spec() const { return spec_; }
  Shape shape() const { return spec_.shape(); }
  std::int64_t height() const { return shape().height; }
  std::int64_t width() const { return shape().width; }
  std::int64_t channels() const { return shape().channels; }
  Type type() const { return spec_.type(); }
  Format format() const { return spec_.format(); }
  Memory memory() const { return memory_; }

  Byte* data(int plane = 0) const { return data_[static_cast<std::size_t>(plane)]; }
  std::int64_t stride(int plane = 0) const { return strides_[static_cast<std::size_t>(plane)]; }

  /// The samples of row `y`. `T` must match `type()`, or be a byte type.
  template <class T = std::byte>
  auto* row(std::int64_t y, int plane = 0) const {
    using Sample = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    return reinterpret_cast<Sample*>(data(plane) + y * stride(plane));
  }

  /// A rectangle of an image, as a whole image of its own. It must not part pixels that share bytes.
  BasicView crop(const Rect& rect) const {
    BasicView part = *this;
    part.spec_ = detail::cropped(spec_, rect);
    const Spec before = detail::cropped(spec_, {0, 0, rect.x, rect.y});
    for (int i = 0; i < spec_.planes(); ++i)
      part.set_plane(i, {row(before.rows(i), i) + before.row_bytes(i), stride(i)});
    return part;
  }

  /// One entry along the first axis of an array: a patch of N x H x W x C is an image.
  BasicView item(std::int64_t index) const {
    const Spec spec = detail::item_of(spec_, index);
    return {row(index), spec, packed, memory_};
  }

  /// A value of the same spec and strides that starts `bytes` further on.
  BasicView shifted(std::int64_t bytes) const {
    BasicView other = *this;
    for (Byte*& plane : other.data_) plane += plane != nullptr ? bytes : 0;
    return other;
  }

  /// The same image with its channels named otherwise, such as `Format::bgr`. With an encoded format, it is the image
  /// that these rows of `u8` (or `u16`, for P010) hold: those of 4:2:0 are half as many again as its height, and those
  /// of I420 have no gaps.
  BasicView with_format(Format format) const {
    const Spec spec = detail::relabelled(spec_, stride(), format);
    if (is_encoded(format) && format != spec_.format()) return {data(), spec, stride(), memory_};
    BasicView renamed = *this;
    renamed.spec_ = spec;
    return renamed;
  }

 private:
  void set_plane(int index, Plane plane) {
    data_[static_cast<std::size_t>(index)] = static_cast<Byte*>(plane.data);
    strides_[static_cast<std::size_t>(index)] = plane.stride == packed ? spec_.row_bytes(index) : plane.stride;
  }

  Spec spec_;
  std::array<Byte*, max_planes> data_{};
  std::array<std::int64_t, max_planes> strides_{};
  Memory memory_ = Memory::unknown;
};

using View = BasicView<std::byte>;
using ConstView = BasicView<const std::byte>;

/// A view that keeps its memory alive. It holds any kind of value, and copies share the samples.
class PIXLANE_API Image : public View {
 public:
  Image() = default;
  /// Uninitialised, packed, pageable memory from a pool. `empty` allocates the other kinds.
  explicit Image(const Spec& spec);
  Image(Shape shape, Type type, Format format = Format::unspecified) : Image(Spec::image(shape, type, format)) {}
  /// Adopts memory that stays valid as long as `owner` lives.
  Image(const View& view, std::shared_ptr<void> owner) : View(view), owner_(std::move(owner)) {}

  const std::shared_ptr<void>& owner() const { return owner_; }

 private:
  std::shared_ptr<void> owner_;
};

}  // namespace pixlane

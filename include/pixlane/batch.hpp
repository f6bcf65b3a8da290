// The arguments of a call: single views, batches and boxes. They borrow what they are given and allocate nothing.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <pixlane/view.hpp>
#include <ranges>
#include <span>
#include <vector>

namespace pixlane {

/// The frames of a batch, as `batch` returns them. They share a type and a format, and may differ in size.
template <class T>
struct Batch {
  std::span<const T> frames;
};

/// Marks a vector, array or span of views or images as a batch.
template <std::ranges::contiguous_range Range>
Batch<std::ranges::range_value_t<Range>> batch(const Range& frames) {
  return {frames};
}

/// Frames of one size at equal distances, as in an N x H x W x C array.
template <class Byte>
struct SpacedBatch {
  BasicView<Byte> first;
  std::size_t count = 0;
  std::int64_t step = 0;
};

/// `count` frames like `first`, each `step` bytes after the one before. On a GPU, the host's time for such a batch does
/// not grow with its frames.
template <class Byte>
SpacedBatch<Byte> batch(const BasicView<Byte>& first, std::size_t count, std::int64_t step) {
  return {first, count, step};
}

/// One input or output of a call: a single view, or a batch.
template <class ViewType>
class BasicArgument {
 public:
  template <std::convertible_to<ViewType> T>
  BasicArgument(const T& single) : single_(single) {}

  template <std::convertible_to<ViewType> T>
  BasicArgument(Batch<T> batch)
      : frames_(batch.frames.data()),
        size_(batch.frames.size()),
        frame_at_([](const void* frames, std::size_t i) -> ViewType { return static_cast<const T*>(frames)[i]; }) {}

  template <class Byte>
  BasicArgument(const SpacedBatch<Byte>& batch) requires(std::convertible_to<BasicView<Byte>, ViewType>)
      : single_(batch.first), size_(batch.count), step_(batch.step) {}

  bool is_batch() const { return frame_at_ != nullptr || step_.has_value(); }
  std::size_t size() const { return size_; }
  /// Of a SpacedBatch.
  std::optional<std::int64_t> step() const { return step_; }
  ViewType operator[](std::size_t i) const {
    if (step_) return single_.shifted(static_cast<std::int64_t>(i) * *step_);
    return frame_at_ != nullptr ? frame_at_(frames_, i) : single_;
  }

 private:
  ViewType single_;
  const void* frames_ = nullptr;
  std::size_t size_ = 1;
  ViewType (*frame_at_)(const void*, std::size_t) = nullptr;
  std::optional<std::int64_t> step_;
};

using Input = BasicArgument<ConstView>;
using Output = BasicArgument<View>;

/// A span that can also be written as a braced list in a call.
template <class T>
class List : public std::span<const T> {
 public:
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
  List(std::span<const T> items) : std::span<const T>(items) {}
  List(const std::vector<T>& items) : std::span<const T>(items) {}
};

/// x, y, width and height; or two corners, for `regions(format=xyxy)`.
using Box = std::array<float, 4>;

/// The boxes of a call: one list for all frames, or a list for each frame. A list is an N x 4 table of `f32` or `f64`,
/// or has the 5, 8, 6 or 9 numbers of a `rotated`, `quad`, `affine` or `perspective` box in each row.
class Boxes {
 public:
  Boxes() = default;
  Boxes(std::span<const Box> boxes) : Boxes(table_of(boxes)) {}
  Boxes(const std::vector<Box>& boxes) : Boxes(table_of(boxes)) {}
  Boxes(const std::vector<std::vector<Box>>& per_frame) : lists_(per_frame), form_(Form::lists) {}
  /// A table in host or device memory.
  template <std::convertible_to<ConstView> T>
  Boxes(const T& table) : tables_(table), form_(Form::tables) {}
  template <std::convertible_to<ConstView> T>
  Boxes(Batch<T> per_frame) : tables_(per_frame), form_(Form::tables) {}

  bool given() const { return form_ != Form::none; }
  bool per_frame() const { return form_ == Form::lists || tables_.is_batch(); }
  std::size_t size() const { return form_ == Form::lists ? lists_.size() : tables_.size(); }
  ConstView operator[](std::size_t frame) const {
    return form_ == Form::lists ? table_of(lists_[frame]) : tables_[frame];
  }

 private:
  enum class Form : std::uint8_t { none, lists, tables };

  static ConstView table_of(std::span<const Box> boxes) {
    return {boxes.data(), Spec::table(static_cast<std::int64_t>(boxes.size()), 4, f32), packed, Memory::pageable};
  }

  Input tables_ = ConstView{};
  std::span<const std::vector<Box>> lists_;
  Form form_ = Form::none;
};

}  // namespace pixlane

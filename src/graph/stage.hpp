// A stage: one operator with its arguments worked out for the types of its inputs, and for any image size.
#pragma once

#include <cstdint>
#include <pixlane/batch.hpp>
#include <pixlane/operators.hpp>
#include <pixlane/spec.hpp>
#include <string>

#include "core/geometry.hpp"

namespace pixlane::graph {

/// Which of a value's height, width and channels its spec shows. The others are always 1.
enum class Axes : std::uint8_t {
  all,
  rows,    ///< Height and channels.
  single,  ///< Channels: one pixel, which the operators of two operands spread over an image.
};

/// A value without its size. Back ends see every value as height x width x `channels` interleaved samples.
struct Element {
  Kind kind = Kind::image;
  Type type = u8;
  Format format = Format::gray;
  int channels = 1;
  Axes axes = Axes::all;
  /// For a plane of an encoded input: each of its own pixels stands for this many of the image's, across and down.
  /// Only pointwise stages read it.
  std::uint8_t across = 1;
  std::uint8_t down = 1;

  int pixel_bytes() const { return channels * size_of(type); }
  Element with_type(Type other) const {
    Element changed = *this;
    changed.type = other;
    return changed;
  }
  bool operator==(const Element&) const = default;
};

/// One such value. An image gets the `layout`.
Spec spec_of(const Element& element, Size size, Layout layout = Layout::interleaved);

/// All that the planner knows of an operator.
enum class StageKind : std::uint8_t {
  pointwise,        ///< Each pixel comes from the same pixel of every input.
  neighbourhood,    ///< Each pixel comes from the halo around it.
  gather,           ///< The output has a size of its own, and its rows come from the input's in order.
  patch_gather,     ///< Makes a patch for each box.
  frame_reduction,  ///< Makes one value from all frames.
  pixel_reduction,  ///< Each output pixel sums up a block of the input, and the halo around it.
  whole_image,      ///< Takes its input row by row with a halo, but has no output until it has seen all of it.
  image_reduction,  ///< The same, with an output that has a size of its own.
  /// Reads its `whole_input` anywhere, from memory, and the same pixel of its other inputs. The output has the size of
  /// those if there are any, and else a size of its own.
  lookup,
};

constexpr bool waits_for_whole_image(StageKind kind) {
  return kind == StageKind::whole_image || kind == StageKind::image_reduction;
}

/// The pixels on each side that a stage reads, and what they are beyond the image's edge.
struct Halo {
  int top = 0;
  int bottom = 0;
  int left = 0;
  int right = 0;
  Border border = Border::mirror;
  double value = 0;  ///< For Border::constant; already a sample of the input's type.

  int height() const { return top + 1 + bottom; }
  int width() const { return left + 1 + right; }
};

/// The index in [0, length) that stands for `index`, or -1 where Border::constant supplies the value.
std::int64_t border_index(std::int64_t index, std::int64_t length, Border border);

/// The rows of an image of `height` that stand for `rows`, which may reach past its edges.
Rows border_rows(Rows rows, std::int64_t height, Border border);

/// Each operator family derives a type that holds what its kernels need; back ends find kernels by that type.
struct Stage {
  StageKind kind = StageKind::pointwise;
  Element output;
  Halo halo;
  /// The cost of one output sample (one input sample, for a reduction) in 8-bit multiply-adds, for estimates.
  double work = 1;
  /// For a lookup, an index into its inputs.
  std::size_t whole_input = 0;

  virtual ~Stage() = default;

  bool reads_whole(std::size_t input) const { return kind == StageKind::lookup && input == whole_input; }
  /// The shape rule. All inputs of a stage have one size, but for one that it reads whole beside others.
  virtual Size output_size(Size input) const { return input; }
  /// Empty if the stage takes a first input of this size, else why not.
  virtual std::string refuse_size(Size /*input*/) const { return {}; }
  /// The footprint: the input rows that the non-empty `rows` of the output need.
  virtual Rows input_rows(Rows rows, Size input) const;
  /// Null if the stage accepts `box`, else why not. A null `box` stands for boxes that the host cannot read.
  virtual const char* refuse_box(const Box* /*box*/) const { return nullptr; }

  template <class Derived>
  const Derived* as() const {
    return dynamic_cast<const Derived*>(this);
  }
};

}  // namespace pixlane::graph

// A stage: one operator with its arguments worked out for the types of its inputs, and for any image size.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <pixlane/batch.hpp>
#include <pixlane/device.hpp>
#include <pixlane/operators.hpp>
#include <pixlane/spec.hpp>
#include <span>
#include <string>
#include <vector>

#include "core/geometry.hpp"
#include "formula/bounds.hpp"
#include "graph/element.hpp"
#include "graph/merger.hpp"

namespace pixlane::formula {
class Builder;
class Inputs;
class Value;
}  // namespace pixlane::formula

namespace pixlane::graph {

/// Which pixels of an input an output pixel reads.
enum class Footprint : std::uint8_t {
  pixel,     ///< The one at its own place.
  halo,      ///< Those in the halo around its own place.
  cell,      ///< A cell of the stage's `period`, and the halo around that.
  rows,      ///< Any in some rows, which move down as the output's do.
  box,       ///< Those in a box. The output has a patch for each box.
  anywhere,  ///< Any, so the input must be whole in memory.
};

/// How the partial results of a stage that has run on pieces of its input make up its result.
enum class Merge : std::uint8_t {
  none,     ///< Each piece of the output is final.
  frames,   ///< The frames of a batch add up to one value.
  summary,  ///< The pieces of an image add up to a small value with a size of its own, such as a histogram.
  links,    ///< A pixel depends on all that it is connected to, in any piece.
};

/// When a back end should compute a stage as part of an expression, and not with a kernel of its own.
enum class Inlining : std::uint8_t {
  never,
  with_code,  ///< Beside a formula, where the expression becomes machine code.
  beside,     ///< Beside a formula.
  always,     ///< It is a formula, and has no other kernel.
};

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
  bool empty() const { return height() == 1 && width() == 1; }
  bool has_border_of(const Halo& other) const;
  /// Grows to hold `other` too.
  void cover(const Halo& other);
};

/// One row of a table of boxes. A stage's `box_columns` says how many of the numbers count.
using BoxNumbers = std::array<double, 9>;

/// The index in [0, length) that stands for `index`, or -1 where Border::constant supplies the value.
std::int64_t border_index(std::int64_t index, std::int64_t length, Border border);

/// The rows of an image of `height` that stand for `rows`, which may reach past its edges.
Rows border_rows(Rows rows, std::int64_t height, Border border);

/// Each operator family derives a type that holds what its kernels need; back ends find kernels by that type. The
/// planner and the executors know only the properties here.
struct Stage {
  explicit Stage(Footprint reads = Footprint::pixel, Merge merges = Merge::none) : footprint(reads), merge(merges) {}
  virtual ~Stage() = default;

  Element output;
  /// Of each input but the `whole_input` and the small ones.
  Footprint footprint;
  /// The input that it reads anywhere. The output has the size of the others, or a size of its own if there are none.
  std::optional<std::size_t> whole_input;
  /// Empty, or for each input whether it is small: a param, a measurement or a table that any pixel may read. Such an
  /// input is whole in memory before the stage starts, and its size does not count.
  std::vector<bool> small_inputs;
  Halo halo;
  /// Its work repeats every this many input pixels, as on a Bayer pattern, so a tile must start at a multiple of it.
  Size period{1, 1};
  /// Set if the output is a rectangle of the input: that rectangle's first pixel.
  std::optional<Point> cut_at;
  /// Whether a sample depends on its column and row or on the image's size, which a call then gives it for the whole
  /// image, also on a tile.
  bool uses_position = false;
  /// Whether it does to each channel just what it does to a gray image, so that planes can run as frames of their own.
  bool is_channelwise = false;
  Merge merge;
  /// For Merge::frames: whether its running total is the frames themselves, as for their median.
  bool holds_frames = false;
  /// For an integer output that is known to be narrower than its type.
  std::optional<formula::Bounds> bounds;
  /// For an `f32` output whose samples are known to be integers.
  std::optional<formula::Bounds> whole_numbers;
  /// The cost of one output sample (one input sample, for a reduction) in 8-bit multiply-adds, for estimates.
  double work = 1;
  /// The only kind of device that has a kernel for it, or `automatic` if both have one.
  DeviceKind only_on = DeviceKind::automatic;

  Footprint footprint_of(std::size_t input) const { return reads_whole(input) ? Footprint::anywhere : footprint; }
  bool is_small(std::size_t input) const { return input < small_inputs.size() && small_inputs[input]; }
  bool has_only_small_inputs() const { return !small_inputs.empty() && std::ranges::count(small_inputs, false) == 0; }
  bool reads_whole(std::size_t input) const { return input == whole_input || is_small(input); }
  /// Marks the inputs from `first` up to `count` as small.
  void set_small(std::size_t first, std::size_t count) {
    small_inputs.resize(first, false);
    small_inputs.resize(count, true);
  }
  /// Whether the same pixel of each input that is not small is all that it needs, wherever that is.
  bool is_pointwise() const {
    return footprint == Footprint::pixel && !whole_input && merge == Merge::none && !uses_position &&
           !has_only_small_inputs();
  }
  /// Whether it takes its input row by row, but has no output until it has seen all of it.
  bool needs_whole_image() const { return merge == Merge::summary || merge == Merge::links; }
  /// Whether its pixels are at other places than those of the inputs that come to it in order.
  bool resamples() const { return footprint != Footprint::pixel && footprint != Footprint::halo; }
  /// Whether the output has the size of this input.
  bool keeps_size(std::size_t input) const { return !resamples() && merge != Merge::summary && !reads_whole(input); }

  /// The shape rule. All inputs of a stage have one size, but for those that it reads whole beside others.
  virtual Size output_size(Size input) const { return input; }
  /// Empty if the stage takes a first input of this size, else why not.
  virtual std::string refuse_size(Size /*input*/) const { return {}; }
  /// These two are for a stage to which the size of its `whole_input` matters as well.
  virtual Size output_size_beside(Size input, Size /*whole*/) const { return output_size(input); }
  virtual std::string refuse_size_beside(Size input, Size /*whole*/) const { return refuse_size(input); }
  /// Null if the stage accepts `box`, else why not. A null `box` stands for boxes that the host cannot read.
  virtual const char* refuse_box(const BoxNumbers* /*box*/) const { return nullptr; }
  /// The part of a frame that it reads for `box`, which may reach past the frame. Absent for an invalid box.
  virtual std::optional<Rect> window_of(const BoxNumbers& /*box*/) const { return std::nullopt; }
  /// The hull of the windows of boxes whose numbers lie one after another. It spares a call for each box, and is absent
  /// unless they are all plainly valid.
  virtual std::optional<Rect> window_at_a_glance(std::span<const float> /*boxes*/) const { return std::nullopt; }

  /// The input rows that the non-empty `rows` of the output need. With `cut_at`, the caller adds that.
  virtual Rows input_rows(Rows rows, Size input) const;
  /// For Footprint::rows: no output row needs more input rows than this, or than its CPU kernel's `block`.
  virtual std::int64_t rows_at_once(Size /*input*/) const { return 2; }
  /// Whether it may be given a tile of its input as if that were the image. That is so unless its arithmetic depends
  /// on the size of what it is given, as that of a resize does.
  virtual bool runs_on_tiles() const { return !resamples() && !needs_whole_image() && !has_only_small_inputs(); }
  /// For such a stage, the tile of the input that gives `rect` of the output.
  virtual Rect input_tile(const Rect& rect, Size input) const;
  /// For a stage that `needs_whole_image`: how it runs on pieces of the image instead. Null if it cannot.
  virtual std::unique_ptr<Merger> merger() const { return nullptr; }

  virtual Inlining inlining(const Element& /*first_input*/) const { return Inlining::never; }
  /// For a stage that may be inlined: its sample, as it is stored.
  virtual formula::Value express(formula::Inputs& inputs) const;

  template <class Derived>
  const Derived* as() const {
    return dynamic_cast<const Derived*>(this);
  }
};

}  // namespace pixlane::graph

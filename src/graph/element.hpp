// What the planner and the back ends know of a value before its size is known.
#pragma once

#include <cstdint>
#include <pixlane/spec.hpp>

#include "core/geometry.hpp"

namespace pixlane::graph {

/// Which of a value's height, width and channels its spec shows. The others are always 1.
enum class Axes : std::uint8_t {
  all,
  rows,    ///< Height and channels.
  single,  ///< Channels: one pixel, which a stage on images reads as a small input.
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
  /// For a param without a type, and a measurement. It stands for numbers, whatever type holds them.
  bool is_number = false;
  /// For one pixel that is a matrix: its channels are this many rows, one after another.
  int rows = 1;

  int pixel_bytes() const { return channels * size_of(type); }
  bool is_single() const { return axes == Axes::single; }
  int columns() const { return channels / rows; }
  Element with_type(Type other) const {
    Element changed = *this;
    changed.type = other;
    changed.is_number = false;
    return changed;
  }
  bool operator==(const Element&) const = default;
};

/// One pixel of `channels`.
inline Element single_of(Type type, int channels) {
  return {Kind::array, type, Format::unspecified, channels, Axes::single};
}

/// One such value. An image gets the `layout`.
Spec spec_of(const Element& element, Size size, Layout layout = Layout::interleaved);

}  // namespace pixlane::graph

// How a stage that needs a whole image runs on pieces of it: the bands of a file, or the chunks of a Dask array.
#pragma once

#include <cstddef>
#include <cstring>
#include <pixlane/node.hpp>
#include <pixlane/view.hpp>
#include <span>
#include <utility>
#include <vector>

#include "core/geometry.hpp"
#include "graph/element.hpp"

namespace pixlane::graph {

/// What is known of some pieces, such as a histogram's counts so far. It is plain bytes, so that it can be sent to
/// another process.
using Partial = std::vector<std::byte>;

/// The pieces are a grid of rectangles of `prepare(input)`. Each goes through `measure` as an image of its own, and
/// `summarize` makes a Partial of the result. `combine` adds those up, in any order. A Merge::summary stage then has
/// its `result`. For Merge::links, `link` gives what each piece must know of the others, with which `finish` makes its
/// part of the output. The bytes are those of the stage itself.
class Merger {
 public:
  virtual ~Merger() = default;

  /// Stages that run on tiles, and what they give.
  virtual std::pair<Node, Element> prepare(const Node& input, const Element& element) const { return {input, element}; }
  /// Whether the pieces must be as wide as the image.
  virtual bool needs_whole_rows() const { return false; }
  /// It runs on the CPU.
  virtual Node measure(const Node& piece) const = 0;
  virtual Partial summarize(const ConstView& piece, const ConstView& measured, const Rect& place) const = 0;
  virtual void combine(Partial& total, const Partial& more) const {
    total.insert(total.end(), more.begin(), more.end());
  }

  virtual Image result(const Partial& /*total*/, Size /*image*/) const { return {}; }
  /// One for each piece, in the order of their first pixels.
  virtual std::vector<Partial> link(const Partial& /*total*/) const { return {}; }
  virtual void finish(const ConstView& /*piece*/, const ConstView& /*measured*/, const Partial& /*linked*/,
                      const View& /*out*/) const {}
};

/// Appends a list of plain structs.
template <class T>
void write_list(Partial& partial, const std::vector<T>& items) {
  const std::size_t count = items.size();
  for (const auto bytes : {std::as_bytes(std::span<const std::size_t>(&count, 1)), std::as_bytes(std::span(items))})
    partial.insert(partial.end(), bytes.begin(), bytes.end());
}

/// Takes the next such list off the front of `rest`.
template <class T>
std::vector<T> read_list(std::span<const std::byte>& rest) {
  std::size_t count = 0;
  std::memcpy(&count, rest.data(), sizeof count);
  std::vector<T> items(count);
  std::ranges::copy(rest.subspan(sizeof count, count * sizeof(T)), reinterpret_cast<std::byte*>(items.data()));
  rest = rest.subspan(sizeof count + count * sizeof(T));
  return items;
}

}  // namespace pixlane::graph

// Joins connected components across the pieces of an image, for label, components and canny.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/merger.hpp"

namespace pixlane::ops {

/// Each piece of `u8` is labelled by itself. Its Partial has its components and the runs of them along its four sides,
/// so its size does not grow with the piece's area. Components that meet across a seam are one.
class LinkingMerger : public graph::Merger {
 public:
  /// In the whole image's pixels.
  struct Component {
    Point first;
    Rect box;
    std::uint64_t area = 0;
    std::uint64_t sum_x = 0;
    std::uint64_t sum_y = 0;
    /// Of its samples.
    std::uint64_t greatest = 0;
  };

  explicit LinkingMerger(bool joins_diagonals) : joins_diagonals_(joins_diagonals) {}

  Node measure(const Node& piece) const override;
  graph::Partial summarize(const ConstView& piece, const ConstView& labels, const Rect& place) const override;
  std::vector<graph::Partial> link(const graph::Partial& total) const override;
  /// `out` is `u8` or `u32`.
  void finish(const ConstView& piece, const ConstView& labels, const graph::Partial& linked,
              const View& out) const override;

 protected:
  struct Joined {
    /// In the order of their first pixels.
    std::vector<Component> components;
    /// For each piece, the index there of each of its own.
    std::vector<std::vector<std::size_t>> of_pieces;
  };

  Joined join(const graph::Partial& total) const;
  /// A `combine` for a merger that needs no `link`. If `more` is the piece right below the total's last, it joins them
  /// at once, so that the total of a stream of bands grows with its components and not with its seams.
  void combine_downwards(graph::Partial& total, const graph::Partial& more) const;
  /// The output at the pixels of the component with this index.
  virtual std::uint32_t value_of(const Component& component, std::size_t number) const = 0;

 private:
  bool joins_diagonals_;
};

}  // namespace pixlane::ops

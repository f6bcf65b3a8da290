// Canny's survivors as bit masks, and their linking: within each strip by flooding a word at a time, and across strips
// by a union-find over the pixels of each strip's first and last row. No pixel is flooded more than twice.
#pragma once

#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernel.hpp"

namespace pixlane::simd {

/// A view of the state of a whole_image stage.
class EdgeMap {
 public:
  using Word = std::uint64_t;
  static constexpr std::int64_t word_bits = 64;

  /// What one thread needs to flood a strip.
  struct Work {
    /// Like the strip's rows of a mask: the pixels that the flood is still to start from. Each is all 0 between floods.
    Word* seeds;
    /// The words that have seeds.
    std::int64_t* stack;
    Word* labelled;

    Work(Arena& arena, std::int64_t width, std::int64_t strip_rows);
  };

  EdgeMap(Size size, Arena& arena);
  /// With the part that depends on the strips.
  EdgeMap(const Strips& strips, Arena& arena);

  /// The words of a row that hold pixels, in whole cache lines. A word of 0 stands on either side of them.
  static std::int64_t words_for(std::int64_t width) { return round_up(ceil_div(width, word_bits), 8); }
  static std::int64_t pitch_for(std::int64_t width) { return words_for(width) + 2; }

  std::int64_t words() const { return pitch_ - 2; }
  std::int64_t pitch() const { return pitch_; }
  /// All survivors above the low threshold, and those of them known to be edges.
  Word* weak(std::int64_t y) const { return weak_ + y * pitch_ + 1; }
  Word* edges(std::int64_t y) const { return edges_ + y * pitch_ + 1; }

  /// Floods a strip from the seeds in `work`, and labels what is left in its first and last row.
  void link_within(std::int64_t strip, const Work& work) const;
  /// Joins the labels of a strip's first row to those of the strip above. Many threads may do so at once.
  void link_upwards(std::int64_t strip) const;
  /// Floods a strip from the labels that reach an edge through other strips.
  void finish(std::int64_t strip, const Work& work) const;

 private:
  /// Calls `body(y, labels)` for the rows of a strip that touch another.
  template <class Body>
  void for_each_rim(std::int64_t strip, const Body& body) const;
  /// Calls `body(x)` for the start of each run of survivors in row `y` that are not known to be edges.
  template <class Body>
  void for_each_open(std::int64_t y, const Body& body) const;
  /// The label of the first pixel of a strip's first or last row.
  std::int64_t rim(std::int64_t strip, bool last) const;
  std::int64_t root(std::int64_t label) const;
  void unite(std::int64_t a, std::int64_t b) const;

  Strips strips_;
  std::int64_t pitch_;
  Word* weak_;
  Word* edges_;
  /// Each label points to a lower one of its component, or to itself. Label 0 stands for every edge.
  std::int64_t* parents_ = nullptr;
};

}  // namespace pixlane::simd

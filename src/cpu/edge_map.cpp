#include "cpu/edge_map.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

namespace pixlane::simd {
namespace {

using Word = EdgeMap::Word;

template <class Body>
void for_each_bit(Word bits, std::int64_t word, const Body& body) {
  for (; bits != 0; bits &= bits - 1) body(word * EdgeMap::word_bits + std::countr_zero(bits));
}

/// The runs of `open` that hold one of `seeds`.
Word runs_with(Word seeds, Word open) {
  Word runs = seeds | (((open + seeds) ^ open) & open);
  for (int distance = 1; (runs >> 1 & open & ~runs) != 0; distance *= 2) {
    // From the second turn on, `through` has the pixels from which `distance` more are open.
    Word through = open;
    for (int d = 1; d < distance; d *= 2) through &= through >> d;
    runs |= runs >> distance & through;
  }
  return runs;
}

/// Spreads through the weak pixels of one strip that are not yet `reached`. Words count from its first.
class Flood {
 public:
  Flood(const Word* weak, Word* reached, std::int64_t rows, std::int64_t pitch, const EdgeMap::Work& work)
      : weak_(weak), reached_(reached), seeds_(work.seeds), stack_(work.stack), pitch_(pitch), end_(rows * pitch - 2) {}

  Word open(std::int64_t word) const { return weak_[word] & ~reached_[word]; }

  void seed(std::int64_t word, Word bits) {
    bits &= open(word);
    stack_[depth_] = word;
    depth_ += bits != 0 && seeds_[word] == 0 ? 1 : 0;
    seeds_[word] |= bits;
  }

  void take_seeds() {
    for (std::int64_t word = 0; word < end_; ++word) {
      stack_[depth_] = word;
      depth_ += seeds_[word] != 0 ? 1 : 0;
    }
  }

  /// Calls `visit(word, bits)` for what it reaches.
  template <class Visit>
  void run(const Visit& visit) {
    while (depth_ > 0) {
      const std::int64_t word = stack_[--depth_];
      const Word runs = runs_with(seeds_[word], open(word));
      seeds_[word] = 0;
      reached_[word] |= runs;
      visit(word, runs);
      const auto seed_rows = [&](std::int64_t middle, Word bits) {
        if (word >= pitch_) seed(middle - pitch_, bits);
        if (word + pitch_ < end_) seed(middle + pitch_, bits);
      };
      seed_rows(word, runs | runs << 1 | runs >> 1);
      const auto cross = [&](std::int64_t next, Word bit) {
        seed(next, bit);
        seed_rows(next, bit);
      };
      if ((runs & 1) != 0) cross(word - 1, Word{1} << 63);
      if (runs >> 63 != 0) cross(word + 1, 1);
    }
  }

  void run() {
    run([](std::int64_t, Word) {});
  }

 private:
  const Word* weak_;
  Word* reached_;
  Word* seeds_;
  std::int64_t* stack_;
  std::int64_t pitch_;
  std::int64_t end_;
  std::int64_t depth_ = 0;
};

Word* take_mask(Arena& arena, std::int64_t words) {
  Word* mask = arena.take<Word>(words);
  return mask == nullptr ? nullptr : mask + 1;
}

}  // namespace

EdgeMap::Work::Work(Arena& arena, std::int64_t width, std::int64_t strip_rows)
    : seeds(take_mask(arena, strip_rows * pitch_for(width))),
      stack(arena.take<std::int64_t>(strip_rows * pitch_for(width))),
      labelled(take_mask(arena, strip_rows * pitch_for(width))) {}

EdgeMap::EdgeMap(Size size, Arena& arena)
    : strips_{size, size.height},
      pitch_(pitch_for(size.width)),
      weak_(arena.take<Word>(size.height * pitch_)),
      edges_(arena.take<Word>(size.height * pitch_)) {}

EdgeMap::EdgeMap(const Strips& strips, Arena& arena) : EdgeMap(strips.size, arena) {
  strips_ = strips;
  if (strips.count() > 1) parents_ = arena.take<std::int64_t>(1 + 2 * strips.count() * strips.size.width);
}

std::int64_t EdgeMap::rim(std::int64_t strip, bool last) const {
  return 1 + (2 * strip + (last && strips_[strip].count() > 1 ? 1 : 0)) * strips_.size.width;
}

template <class Body>
void EdgeMap::for_each_rim(std::int64_t strip, const Body& body) const {
  if (parents_ == nullptr) return;
  const Rows rows = strips_[strip];
  body(rows.begin, rim(strip, false));
  if (rows.count() > 1) body(rows.end - 1, rim(strip, true));
}

template <class Body>
void EdgeMap::for_each_open(std::int64_t y, const Body& body) const {
  for (std::int64_t word = 0; word < words(); ++word) {
    const Word open = weak(y)[word] & ~edges(y)[word];
    for_each_bit(open & ~(open << 1), word, body);
  }
}

void EdgeMap::link_within(std::int64_t strip, const Work& work) const {
  const Rows rows = strips_[strip];
  Flood flood(weak(rows.begin), edges(rows.begin), rows.count(), pitch_, work);
  flood.take_seeds();
  flood.run();
  if (parents_ == nullptr) return;

  std::copy_n(edges(rows.begin) - 1, rows.count() * pitch_, work.labelled - 1);
  Flood labelling(weak(rows.begin), work.labelled, rows.count(), pitch_, work);
  const std::int64_t last_row = (rows.count() - 1) * pitch_;
  std::int64_t* const first_labels = parents_ + rim(strip, false);
  std::int64_t* const last_labels = parents_ + rim(strip, true);
  for_each_rim(strip, [&](std::int64_t y, std::int64_t labels) {
    for_each_open(y, [&](std::int64_t start) {
      labelling.seed((y - rows.begin) * pitch_ + start / word_bits, Word{1} << start % word_bits);
      labelling.run([&](std::int64_t word, Word bits) {
        if (word < pitch_) {
          for_each_bit(bits, word, [&](std::int64_t x) { first_labels[x] = labels + start; });
        } else if (word >= last_row) {
          for_each_bit(bits, word - last_row, [&](std::int64_t x) { last_labels[x] = labels + start; });
        }
      });
    });
  });
}

std::int64_t EdgeMap::root(std::int64_t label) const {
  const auto parent_of = [&](std::int64_t of) {
    return of == 0 ? 0 : std::atomic_ref(parents_[of]).load(std::memory_order_relaxed);
  };
  for (std::int64_t parent = parent_of(label); parent != label; parent = parent_of(label)) {
    const std::int64_t next = parent_of(parent);
    if (next == parent) return parent;
    // Whatever another thread has stored here meanwhile, this is a lower label of the same component too.
    std::atomic_ref(parents_[label]).store(next, std::memory_order_relaxed);
    label = next;
  }
  return label;
}

void EdgeMap::unite(std::int64_t a, std::int64_t b) const {
  for (a = root(a), b = root(b); a != b; a = root(a), b = root(b)) {
    std::int64_t higher = std::max(a, b);
    if (std::atomic_ref(parents_[higher]).compare_exchange_strong(higher, std::min(a, b), std::memory_order_relaxed))
      return;
  }
}

void EdgeMap::link_upwards(std::int64_t strip) const {
  const auto has = [](const Word* row, std::int64_t x) { return (row[x >> 6] >> (x & 63) & 1) != 0; };
  const auto link = [&](std::int64_t y, std::int64_t labels, std::int64_t other, std::int64_t other_labels) {
    const Word* const theirs = weak(other);
    for (std::int64_t word = 0; word < words(); ++word) {
      const Word near =
          theirs[word] | theirs[word] << 1 | theirs[word] >> 1 | theirs[word - 1] >> 63 | theirs[word + 1] << 63;
      for_each_bit(weak(y)[word] & ~edges(y)[word] & near, word, [&](std::int64_t x) {
        for (std::int64_t next = x - 1; next <= x + 1; ++next) {
          if (has(theirs, next)) unite(labels + x, has(edges(other), next) ? 0 : other_labels + next);
        }
      });
    }
  };
  const std::int64_t y = strips_[strip].begin;
  link(y - 1, rim(strip - 1, true), y, rim(strip, false));
  link(y, rim(strip, false), y - 1, rim(strip - 1, true));
}

void EdgeMap::finish(std::int64_t strip, const Work& work) const {
  if (parents_ == nullptr) return;
  const Rows rows = strips_[strip];
  std::fill_n(work.seeds - 1, rows.count() * pitch_, 0);
  Flood flood(weak(rows.begin), edges(rows.begin), rows.count(), pitch_, work);
  for_each_rim(strip, [&](std::int64_t y, std::int64_t labels) {
    for_each_open(y, [&](std::int64_t x) {
      if (root(labels + x) == 0) flood.seed((y - rows.begin) * pitch_ + x / word_bits, Word{1} << x % word_bits);
    });
  });
  flood.run();
}

}  // namespace pixlane::simd

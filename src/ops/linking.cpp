#include "ops/linking.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <pixlane/operators/measure.hpp>
#include <tuple>

#include "core/disjoint_sets.hpp"

namespace pixlane::ops {
namespace {

using Component = LinkingMerger::Component;

/// Pixels of one component that follow one another along a side of a piece, in the whole image's coordinates.
struct SideRun {
  Range along;
  std::size_t component = 0;
};

enum Side : std::uint8_t { top, bottom, left, right };

struct Piece {
  Rect place;
  std::vector<Component> components;
  /// For each Side.
  std::array<std::vector<SideRun>, 4> sides;
};

auto raster_order(Point point) { return std::tuple(point.y, point.x); }

void absorb(Component& into, const Component& more) {
  if (into.area == 0 || raster_order(more.first) < raster_order(into.first)) into.first = more.first;
  into.box = hull(into.box, more.box);
  into.area += more.area;
  into.sum_x += more.sum_x;
  into.sum_y += more.sum_y;
  into.greatest = std::max(into.greatest, more.greatest);
}

/// Calls `visit(run, label)` for each run of one label other than 0 among `label_at(0)` to `label_at(length - 1)`.
template <class LabelAt, class Visit>
void for_each_run(std::int64_t length, const LabelAt& label_at, const Visit& visit) {
  for (Range run; run.end < length;) {
    run.begin = run.end;
    const std::uint32_t label = label_at(run.begin);
    while (run.end < length && label_at(run.end) == label) ++run.end;
    if (label != 0) visit(run, label);
  }
}

/// A piece's bytes end with their count, so that the last piece of a Partial can be found.
void write_piece(graph::Partial& partial, const Piece& piece) {
  const std::size_t start = partial.size();
  graph::write_list(partial, std::vector{piece.place});
  graph::write_list(partial, piece.components);
  for (const std::vector<SideRun>& side : piece.sides) graph::write_list(partial, side);
  const std::size_t bytes = partial.size() - start + sizeof bytes;
  std::ranges::copy(std::as_bytes(std::span(&bytes, 1)), std::back_inserter(partial));
}

std::span<const std::byte> last_piece(std::span<const std::byte> partial) {
  std::size_t bytes = 0;
  std::memcpy(&bytes, partial.last(sizeof bytes).data(), sizeof bytes);
  return partial.last(bytes);
}

Rect place_of(std::span<const std::byte> piece) { return graph::read_list<Rect>(piece).front(); }

/// In the order of their first pixels.
std::vector<Piece> read_pieces(std::span<const std::byte> rest) {
  std::vector<Piece> pieces;
  while (!rest.empty()) {
    Piece& piece = pieces.emplace_back();
    piece.place = graph::read_list<Rect>(rest).front();
    piece.components = graph::read_list<Component>(rest);
    for (std::vector<SideRun>& side : piece.sides) side = graph::read_list<SideRun>(rest);
    rest = rest.subspan(sizeof(std::size_t));
  }
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return raster_order({piece.place.x, piece.place.y}); });
  return pieces;
}

/// Joins the runs on one side of a seam to those that they touch on the other. Both lists are in order.
void join_across(const std::array<std::vector<SideRun>, 2>& seam, std::int64_t slack, DisjointSets& sets) {
  auto first = seam[1].begin();
  for (const SideRun& run : seam[0]) {
    while (first != seam[1].end() && first->along.end + slack <= run.along.begin) ++first;
    for (auto other = first; other != seam[1].end() && other->along.begin < run.along.end + slack; ++other)
      sets.join(run.component, other->component);
  }
}

template <class Sample>
void write_values(const ConstView& labels, const std::vector<std::uint32_t>& values, const View& out) {
  for (std::int64_t y = 0; y < out.height(); ++y) {
    const auto* row = labels.row<std::uint32_t>(y);
    std::transform(row, row + out.width(), out.row<Sample>(y),
                   [&](std::uint32_t label) { return static_cast<Sample>(values[label]); });
  }
}

}  // namespace

Node LinkingMerger::measure(const Node& piece) const {
  return label(piece, {.connectivity = joins_diagonals_ ? 8 : 4});
}

graph::Partial LinkingMerger::summarize(const ConstView& piece, const ConstView& labels, const Rect& place) const {
  std::vector<Component> components;
  for (std::int64_t y = 0; y < place.height; ++y) {
    const auto* row = labels.row<std::uint32_t>(y);
    const auto* samples = piece.row<std::uint8_t>(y);
    const auto add_run = [&](Range run, std::uint32_t label) {
      if (label > components.size()) components.resize(label);
      const Point first{place.x + run.begin, place.y + y};
      const auto count = static_cast<std::uint64_t>(run.count());
      absorb(components[label - 1], {first,
                                     {first.x, first.y, run.count(), 1},
                                     count,
                                     count * static_cast<std::uint64_t>(2 * first.x + run.count() - 1) / 2,
                                     count * static_cast<std::uint64_t>(first.y),
                                     *std::max_element(samples + run.begin, samples + run.end)});
    };
    for_each_run(
        place.width, [&](std::int64_t x) { return row[x]; }, add_run);
  }

  Piece summary{place, std::move(components), {}};
  std::size_t side = 0;
  const auto add_side = [&](std::int64_t start, std::int64_t length, const auto& label_at) {
    std::vector<SideRun>& runs = summary.sides.at(side++);
    for_each_run(length, label_at, [&](Range run, std::uint32_t label) {
      runs.push_back({run.moved(start), label - 1U});
    });
  };
  for (const std::int64_t y : {std::int64_t{0}, place.height - 1})
    add_side(place.x, place.width, [&](std::int64_t x) { return labels.row<std::uint32_t>(y)[x]; });
  for (const std::int64_t x : {std::int64_t{0}, place.width - 1})
    add_side(place.y, place.height, [&](std::int64_t y) { return labels.row<std::uint32_t>(y)[x]; });
  graph::Partial partial;
  write_piece(partial, summary);
  return partial;
}

void LinkingMerger::combine_downwards(graph::Partial& total, const graph::Partial& more) const {
  if (total.empty() || last_piece(more).size() != more.size()) return Merger::combine(total, more);
  const std::span<const std::byte> last = last_piece(total);
  const Rect above = place_of(last);
  const Rect below = place_of(more);
  if (column_range(above) != column_range(below) || row_range(above).end != below.y)
    return Merger::combine(total, more);

  graph::Partial both(last.begin(), last.end());
  Merger::combine(both, more);
  const std::vector<Piece> pieces = read_pieces(both);
  const Joined joined = join(both);
  // The components that reach a side can still grow. The rest go into a piece without sides, which is never read again
  // until the end.
  Piece open{hull(above, below), {}, {}};
  std::vector<std::optional<std::size_t>> in_open(joined.components.size());
  const auto keep_side = [&](std::size_t piece, std::size_t side) {
    for (const SideRun& run : pieces[piece].sides[side]) {
      const std::size_t number = joined.of_pieces[piece][run.component];
      if (!in_open[number]) open.components.push_back(joined.components[number]);
      in_open[number] = in_open[number].value_or(open.components.size() - 1);
      open.sides[side].push_back({run.along, in_open[number].value_or(0)});
    }
  };
  keep_side(0, top);
  keep_side(1, bottom);
  for (std::size_t piece = 0; piece < 2; ++piece) {
    if (above.x > 0) keep_side(piece, left);
    keep_side(piece, right);
  }
  Piece closed{open.place, {}, {}};
  for (std::size_t number = 0; number < in_open.size(); ++number) {
    if (!in_open[number]) closed.components.push_back(joined.components[number]);
  }
  total.resize(total.size() - last.size());
  write_piece(total, closed);
  write_piece(total, open);
}

LinkingMerger::Joined LinkingMerger::join(const graph::Partial& total) const {
  const std::vector<Piece> pieces = read_pieces(total);
  std::vector<Component> all;
  // A seam goes through the whole image, so that it also joins pieces that meet at a corner.
  std::map<std::pair<bool, std::int64_t>, std::array<std::vector<SideRun>, 2>> seams;
  for (const Piece& piece : pieces) {
    const Rect& place = piece.place;
    const std::array lines{place.y, place.y + place.height, place.x, place.x + place.width};
    for (std::size_t side = 0; side < lines.size(); ++side) {
      std::vector<SideRun>& runs = seams[{side >= left, lines[side]}][side % 2];
      for (const SideRun& run : piece.sides[side]) runs.push_back({run.along, all.size() + run.component});
    }
    all.insert(all.end(), piece.components.begin(), piece.components.end());
  }
  DisjointSets sets(all.size());
  for (auto& [line, seam] : seams) {
    for (std::vector<SideRun>& runs : seam)
      std::ranges::sort(runs, {}, [](const SideRun& run) { return run.along.begin; });
    join_across(seam, joins_diagonals_ ? 1 : 0, sets);
  }

  std::vector<std::size_t> roots;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (sets.find(i) == i) {
      roots.push_back(i);
    } else {
      absorb(all[sets.find(i)], all[i]);
    }
  }
  std::ranges::sort(roots, {}, [&](std::size_t root) { return raster_order(all[root].first); });
  Joined joined;
  std::vector<std::size_t> numbers(all.size());
  for (const std::size_t root : roots) {
    numbers[root] = joined.components.size();
    joined.components.push_back(all[root]);
  }
  for (std::size_t next = 0; const Piece& piece : pieces) {
    for (std::size_t& number : joined.of_pieces.emplace_back(piece.components.size()))
      number = numbers[sets.find(next++)];
  }
  return joined;
}

std::vector<graph::Partial> LinkingMerger::link(const graph::Partial& total) const {
  const Joined joined = join(total);
  std::vector<graph::Partial> linked;
  for (const std::vector<std::size_t>& numbers : joined.of_pieces) {
    std::vector<std::uint32_t> values{0};
    for (const std::size_t number : numbers) values.push_back(value_of(joined.components[number], number));
    graph::write_list(linked.emplace_back(), values);
  }
  return linked;
}

void LinkingMerger::finish(const ConstView& /*piece*/, const ConstView& labels, const graph::Partial& linked,
                           const View& out) const {
  std::span<const std::byte> rest = linked;
  const auto values = graph::read_list<std::uint32_t>(rest);
  (out.type() == u8 ? write_values<std::uint8_t> : write_values<std::uint32_t>)(labels, values, out);
}

}  // namespace pixlane::ops

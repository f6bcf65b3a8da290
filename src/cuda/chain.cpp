#include "cuda/chain.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "cuda/kernels/window_parameters.cuh"
#include "cuda/task_builder.hpp"

namespace pixlane::gpu {

namespace {

using plan::ValueId;

/// Bounds on a kernel's argument and on the time to compile it.
constexpr std::size_t max_members = 24;
constexpr std::size_t max_loads = 8;
constexpr std::int64_t max_windows = 10;
constexpr formula::Ref max_expression = 256;
constexpr int max_formula_reach = 4;
/// The shared memory of a block, and how much of it lets a multiprocessor hold eight.
constexpr int max_shared_bytes = 47 << 10;
constexpr int few_shared_bytes = 28 << 10;
/// The registers that a phase's windows should keep from row to row, and the most that they may.
constexpr int few_registers = 48;
constexpr int max_registers = 88;
/// An H100 runs about this many instructions while it moves a byte, and while it starts a kernel for each pixel of
/// a large image.
constexpr double cost_of_a_byte = 8;
constexpr double cost_of_a_launch = 8;
/// Of a group, for the narrowest images.
constexpr int fewest_lanes = 8;
/// Fewer blocks than this leave a large card idle.
constexpr std::int64_t enough_blocks = 512;

std::optional<Chain::Member> member_for(const ScheduleDraft& draft, ValueId id) {
  const plan::Value& value = draft.program[id];
  const auto index = static_cast<std::size_t>(id);
  if (!value.stage || draft.computed_in[index] != nullptr || value.stage->has_only_small_inputs()) return std::nullopt;
  const Family family = draft.family_of(id);
  Chain::Member member{id, family.window != nullptr ? family.window(draft.program, id, draft.level) : std::nullopt, {}};
  if (!member.window && !family.joins_chains) return std::nullopt;
  member.work = (member.window ? member.window->work : 3) * value.element.channels;
  if (const auto& merged = draft.formulas[index]) {
    if (merged->expression.count() > max_expression) return std::nullopt;
    member.work = merged->expression.count() * (merged->samplewise ? value.element.channels : 1);
    for (const auto& [input, halo] : merged->inputs) {
      if (std::max({halo.top, halo.bottom, halo.left, halo.right}) > max_formula_reach) return std::nullopt;
      member.reads.push_back({input, halo.empty() ? std::nullopt : std::optional(halo)});
    }
  } else {
    for (std::size_t i = 0; i < value.inputs.size(); ++i) {
      if (!value.stage->is_small(i))
        member.reads.push_back({value.inputs[i], member.window ? std::optional(value.stage->halo) : std::nullopt});
    }
  }
  const auto suits = [&](ValueId image) {
    const graph::Element& element = draft.program[image].element;
    return element.kind == Kind::image && element.channels <= 4 && !is_encoded(element.format) &&
           size_of(element.type) <= 4;
  };
  if (!suits(id) || !std::ranges::all_of(member.reads, suits, &Chain::Read::value)) return std::nullopt;
  return member;
}

bool reads_neighbours(const Chain::Member& member) {
  return std::ranges::any_of(member.reads, [](const Chain::Read& read) { return read.halo.has_value(); });
}

Size larger(Size a, Size b) { return {std::max(a.height, b.height), std::max(a.width, b.width)}; }

class Layout {
 public:
  /// `members` are in falling order.
  Layout(const ScheduleDraft& draft, const std::vector<Chain::Member>& members) : draft_(draft) {
    // A tree of pointwise stages before all windows runs in the loads.
    std::set<ValueId> in_loads;
    for (auto member = members.rbegin(); member != members.rend(); ++member) {
      const auto is_loaded = [&](const Chain::Read& read) {
        return in_loads.contains(read.value) ? draft.uses[static_cast<std::size_t>(read.value)] == 1
                                             : !chain_.has(read.value);
      };
      if (!member->is_result && !reads_neighbours(*member) && std::ranges::all_of(member->reads, is_loaded)) {
        in_loads.insert(member->id);
      } else {
        chain_.members.push_back(*member);
      }
    }
  }

  std::optional<Chain> run() && {
    find_phases();
    chain_.split = counts_samples() ? 3 : 1;
    find_reaches();
    const auto loads = std::ranges::count(chain_.tiles, 0, &Chain::Tile::first_phase);
    if (std::cmp_greater(loads, max_loads) || std::ranges::count_if(chain_.members, reads_neighbours) > max_windows ||
        !choose_pixels()) {
      return std::nullopt;
    }
    shape_tiles();
    if (!find_shapes()) return std::nullopt;
    add_up_cost();
    return std::move(chain_);
  }

 private:
  const graph::Element& element(ValueId id) const { return draft_.program[id].element; }

  int phase_of(ValueId id) const {
    const auto found = std::ranges::find(chain_.members, id, &Chain::Member::id);
    return found != chain_.members.end() ? found->phase : 0;
  }

  /// A value has a tile for each border with which it is read.
  std::size_t tile_for(ValueId id, const std::optional<graph::Halo>& halo, int phase) {
    std::vector<Chain::Tile>& tiles = chain_.tiles;
    auto tile = std::ranges::find_if(tiles, [&](const Chain::Tile& each) {
      return each.value == id && (!halo || !each.halo || each.halo->has_border_of(*halo));
    });
    if (tile == tiles.end()) tile = tiles.insert(tile, {id, phase_of(id)});
    if (halo) (tile->halo ? *tile->halo : tile->halo.emplace(*halo)).cover(*halo);
    tile->last_phase = std::max(tile->last_phase, phase);
    return static_cast<std::size_t>(tile - tiles.begin());
  }

  void find_phases() {
    for (Chain::Member& member : chain_.members) {
      member.phase = 1;
      for (const Chain::Read& read : member.reads)
        member.phase = std::max(member.phase, phase_of(read.value) + (read.halo ? 1 : 0));
      for (Chain::Read& read : member.reads) {
        if (phase_of(read.value) < member.phase) read.tile = tile_for(read.value, read.halo, member.phase);
      }
      chain_.reaches.resize(std::max(chain_.reaches.size(), static_cast<std::size_t>(member.phase) + 1));
    }
  }

  bool counts_samples() const {
    const auto has_three = [&](ValueId id) { return element(id).channels == 3; };
    return std::ranges::all_of(chain_.tiles, has_three, &Chain::Tile::value) &&
           std::ranges::all_of(chain_.members, [&](const Chain::Member& member) {
             return has_three(member.id) && (member.window || draft_.family_of(member.id).samplewise);
           });
  }

  void find_reaches() {
    for (std::size_t phase = chain_.reaches.size() - 1; phase > 0; --phase) {
      for (const Chain::Member& member : chain_.members) {
        for (const Chain::Read& read : member.reads) {
          if (std::cmp_not_equal(member.phase, phase) || !read.tile) continue;
          Chain::Tile& tile = chain_.tiles[*read.tile];
          const Size halo = chain_.reach_of(read.halo.value_or(graph::Halo{}));
          tile.reach = larger(tile.reach,
                              {chain_.reaches[phase].height + halo.height, chain_.reaches[phase].width + halo.width});
          Size& earlier = chain_.reaches[static_cast<std::size_t>(tile.first_phase)];
          earlier = larger(earlier, tile.reach);
        }
      }
    }
  }

  int registers_for(int pixels) const {
    std::vector<double> by_phase(chain_.reaches.size());
    for (const Chain::Member& member : chain_.members) {
      if (!member.window) continue;
      by_phase[static_cast<std::size_t>(member.phase)] +=
          member.window->registers_each * pixels * chain_.channels_of(element(member.id)) +
          member.window->more_registers;
    }
    return static_cast<int>(std::ranges::max(by_phase));
  }

  /// A thread's pixels are whole words of each value. More of them share more of a row's halo, and widen the
  /// margin of a chain with several phases.
  bool choose_pixels() {
    int widest = 1;
    int least = 1;
    const auto take = [&](ValueId id) {
      widest = std::max(widest, chain_.pixel_bytes_of(element(id)));
      least = std::max(least, 4 / std::gcd(4, chain_.pixel_bytes_of(element(id))));
    };
    for (const Chain::Member& member : chain_.members) take(member.id);
    for (const Chain::Tile& tile : chain_.tiles) take(tile.value);
    int& pixels = chain_.pixels = chain_.reaches.size() == 2 ? 16 : 8;
    while (pixels > least && (pixels * widest > 16 || registers_for(pixels) > few_registers)) pixels /= 2;
    for (std::size_t phase = 1; phase < chain_.reaches.size(); ++phase)
      chain_.margin = std::max(chain_.margin, static_cast<int>(round_up(chain_.reaches[phase].width, pixels)));
    return registers_for(pixels) <= max_registers;
  }

  void shape_tiles() {
    for (const Chain::Member& member : chain_.members) {
      if (member.is_result)
        chain_.staging_room = std::max(chain_.staging_room, chain_.pixels * chain_.pixel_bytes_of(element(member.id)));
    }
    for (Chain::Tile& tile : chain_.tiles) {
      const graph::Element& own = element(tile.value);
      const int sample_bytes = size_of(own.type);
      const bool is_computed_in_load = tile.first_phase == 0 && !draft_.stored[static_cast<std::size_t>(tile.value)];
      tile.written = tile.first_phase > 0 ? chain_.reaches[static_cast<std::size_t>(tile.first_phase)] : tile.reach;
      tile.side = static_cast<int>(round_up(
          chain_.reach_of(tile.halo.value_or(graph::Halo{})).width * chain_.channels_of(own), 4 / sample_bytes));
      tile.step = is_computed_in_load ? widest_load(own) * own.channels : 16 / sample_bytes;
    }
  }

  int row_bytes(const Chain::Tile& tile, int span) const {
    const graph::Element& own = element(tile.value);
    return kernels::chain_pitch(span * chain_.channels_of(own), tile.side, tile.step, 16 / size_of(own.type)) *
           size_of(own.type);
  }

  /// Each tile takes the first place that is free in all its phases.
  void place_tiles(int span, int rows) {
    chain_.shared_bytes = 0;
    for (auto tile = chain_.tiles.begin(); tile != chain_.tiles.end(); ++tile) {
      tile->bytes = row_bytes(*tile, span) * (rows + 2 * static_cast<int>(tile->written.height));
      tile->offset = 0;
      const auto is_in_the_way = [&](const Chain::Tile& other) {
        return other.first_phase <= tile->last_phase && tile->first_phase <= other.last_phase &&
               other.offset < tile->offset + tile->bytes && tile->offset < other.offset + other.bytes;
      };
      for (auto other = tile; (other = std::find_if(chain_.tiles.begin(), tile, is_in_the_way)) != tile;)
        tile->offset = other->offset + other->bytes;
      chain_.shared_bytes = std::max(chain_.shared_bytes, tile->offset + tile->bytes);
    }
    chain_.staging_offset = chain_.shared_bytes;
    chain_.shared_bytes += Chain::threads * chain_.staging_room + Chain::threads / fewest_lanes * 16;
  }

  /// Places the highest tiles that fit in `bytes`, and gives their rows; 0 or fewer if none fit.
  int rows_within(int bytes) {
    const int groups = Chain::threads / 32;
    // A lone 3x3 window is bound by memory, and low tiles overlap its loads and stores better.
    const bool only_streams = chain_.members.size() == 1 && chain_.reaches[0].height == 1;
    // The first phase has the most rows, and its groups should have equally many.
    int rows = groups * (only_streams ? 6 : 16) - static_cast<int>(2 * chain_.reaches[1].height);
    for (; rows > 0; rows -= groups) {
      place_tiles(32 * chain_.pixels, rows);
      if (chain_.shared_bytes <= bytes) break;
    }
    return rows;
  }

  /// Higher tiles compute less twice, and let a multiprocessor hold fewer blocks.
  bool find_shapes() {
    int rows = rows_within(few_shared_bytes);
    if (rows <= 0 || rows < 8 * chain_.reaches[0].height) rows = rows_within(max_shared_bytes);
    // Eight blocks leave a thread 64 registers, six 80 and four 128. Higher windows need many within a row too.
    const int registers = chain_.shared_bytes <= few_shared_bytes ? registers_for(chain_.pixels) : max_registers;
    chain_.blocks_at_once = registers <= 24 ? 8 : (registers <= 32 && chain_.reaches[0].height <= 2 ? 6 : 4);
    int granule = chain_.pixels;
    for (const Chain::Member& member : chain_.members) {
      if (member.is_result) granule = std::max(granule, 16 / std::gcd(16, chain_.pixel_bytes_of(element(member.id))));
    }
    for (int span = 32 * chain_.pixels; rows > 0 && span >= fewest_lanes * chain_.pixels; span /= 2) {
      Chain::Shape shape{span, (span - 2 * chain_.margin) / granule * granule, 4 * rows};
      for (const Chain::Tile& tile : chain_.tiles)
        shape.most_rows =
            std::min(shape.most_rows, tile.bytes / row_bytes(tile, span) - 2 * static_cast<int>(tile.written.height));
      if (shape.step > 0) chain_.shapes.push_back(shape);
    }
    return !chain_.shapes.empty();
  }

  void add_up_cost() {
    const Chain::Shape& shape = chain_.shapes.front();
    const double groups = Chain::threads / 32.0;
    chain_.cost = cost_of_a_launch;
    for (const Chain::Member& member : chain_.members) {
      auto rows =
          static_cast<double>(shape.most_rows + 2 * chain_.reaches[static_cast<std::size_t>(member.phase)].height);
      // Each group takes in its first rows for no result, at about half the cost.
      if (member.window) rows += groups * (draft_.program[member.id].stage->halo.height() - 1) / 2;
      chain_.cost += member.work * rows / shape.most_rows * shape.span / shape.step;
      if (member.is_result) chain_.cost += cost_of_a_byte * element(member.id).pixel_bytes();
    }
    for (const Chain::Tile& tile : chain_.tiles)
      chain_.cost += tile.first_phase == 0 ? cost_of_a_byte * element(tile.value).pixel_bytes() : 0;
  }

  const ScheduleDraft& draft_;
  Chain chain_;
};

/// Whether a window comes before `id`, with only stages between that a chain can take.
bool follows_window(const ScheduleDraft& draft, ValueId id) {
  std::set<ValueId> open{id};
  for (std::size_t seen = 0; !open.empty() && seen < max_members; ++seen) {
    const std::optional<Chain::Member> member = member_for(draft, open.extract(std::prev(open.end())).value());
    if (!member) continue;
    if (reads_neighbours(*member)) return true;
    for (const Chain::Read& read : member->reads) open.insert(read.value);
  }
  return false;
}

}  // namespace

bool Chain::has(ValueId id) const { return std::ranges::count(members, id, &Member::id) > 0; }

Size Chain::reach_of(const graph::Halo& halo) const {
  return {std::max(halo.top, halo.bottom), std::int64_t{std::max(halo.left, halo.right)} * split};
}

int widest_load(const graph::Element& element) {
  return std::min(static_cast<int>(std::bit_floor(48U / static_cast<unsigned>(element.pixel_bytes()))), 16);
}

std::optional<Chain> find_chain(ScheduleDraft& draft, std::span<const ValueId> roots) {
  // Each value that members read, with how many of its uses those are.
  std::map<ValueId, int> open;
  for (const ValueId root : roots) {
    if (follows_window(draft, root)) open[root] = draft.uses[static_cast<std::size_t>(root)];
  }
  std::vector<Chain::Member> members;
  std::optional<Chain> best;
  while (!open.empty() && members.size() < max_members) {
    const auto [id, uses] = *open.rbegin();
    open.erase(id);
    std::optional<Chain::Member> member = member_for(draft, id);
    if (!member || uses < draft.uses[static_cast<std::size_t>(id)]) continue;
    member->is_result = true;
    const std::optional<Chain> alone = Layout(draft, {*member}).run();
    member->is_result = draft.stored[static_cast<std::size_t>(id)] || std::ranges::count(roots, id) > 0;
    members.push_back(*member);
    std::optional<Chain> grown = Layout(draft, members).run();
    if (!grown || (best && alone && member->window && grown->cost > best->cost + alone->cost)) {
      members.pop_back();
      continue;
    }
    best = std::move(grown);
    for (const Chain::Read& read : member->reads) open[read.value] += read.halo && !member->window ? 2 : 1;
  }
  if (!best) return std::nullopt;
  const auto gains = [](const Chain::Member& each) {
    return each.window ? !each.window->is_better_alone : reads_neighbours(each);
  };
  const bool is_worth = std::ranges::any_of(best->members, gains) ||
                        std::ranges::count_if(best->members, reads_neighbours) > 1 ||
                        (std::ranges::any_of(best->members, reads_neighbours) &&
                         std::ranges::count(best->members, true, &Chain::Member::is_result) > 1);
  return is_worth && draft.specialises() ? best : std::nullopt;
}

kernels::Tiling chain_tiling(const Chain& chain, Rows rows, std::int64_t width, std::int64_t instances) {
  // A list of frames comes here for each, and divisions of 32 bits are the quicker.
  const auto parts = [](std::int64_t whole, std::int64_t each) {
    return std::int64_t{static_cast<std::uint32_t>(whole + each - 1) / static_cast<std::uint32_t>(each)};
  };
  width *= chain.split;
  const Chain::Shape* shape = &chain.shapes.front();
  std::int64_t across = parts(width, shape->step);
  for (const Chain::Shape& other : std::span(chain.shapes).subspan(1)) {
    // A narrower span has more halo, so it must save a fifth of the lanes.
    if (across > 4 || 5 * parts(width, other.step) * other.span > 4 * across * shape->span) continue;
    shape = &other;
    across = parts(width, other.step);
  }
  std::int64_t down = parts(rows.count(), shape->most_rows);
  if (down * across * instances < enough_blocks) {
    const std::int64_t least_rows = 2 * chain.threads * chain.pixels / shape->span;
    down = std::max(down, std::min(enough_blocks / (across * instances), rows.count() / least_rows));
  }
  return tiling_over(rows, width, shape->span, static_cast<int>(parts(rows.count(), down)), shape->step);
}

}  // namespace pixlane::gpu

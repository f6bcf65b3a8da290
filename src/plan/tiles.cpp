#include "plan/tiles.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "ops/move.hpp"
#include "plan/split.hpp"

namespace pixlane::plan {
namespace {

bool takes_tile(const Value& value, std::size_t input) { return obstacle(value, input, Pieces::tiles).empty(); }

/// Whether a stage takes one tile of this input to make a tile somewhere else, as a flip does.
bool moves_tile(const Value& value, std::size_t input) {
  return !value.stage->keeps_size(input) && !value.stage->cut_at;
}

class TileFinder {
 public:
  explicit TileFinder(Program& program)
      : program_(program),
        old_(std::exchange(program.values, {})),
        is_cropped_(old_.size(), true),
        readers_(old_.size()),
        new_ids_(old_.size()) {}

  void run() && {
    find_cropped();
    for (std::size_t id = 0; id < old_.size(); ++id) new_ids_[id] = keep(id);
    for (Outcome& outcome : program_.outcomes) outcome.value = new_ids_[static_cast<std::size_t>(outcome.value)];

    std::map<ValueId, int> numbers;
    const std::vector<ValueId> classes = size_classes(program_);
    for (std::size_t id = 0; id < classes.size(); ++id) {
      std::optional<int>& tile = program_.values[id].tile;
      if (tile) tile = numbers.emplace(classes[id], static_cast<int>(numbers.size())).first->second;
    }
    program_.tiles = static_cast<int>(numbers.size());
  }

 private:
  /// Finds the values from which every way to an output goes through stages that run on tiles, and then a crop.
  void find_cropped() {
    std::vector<int> whole_inputs;
    for (std::size_t id = old_.size(); id-- > 0;) {
      const Value& value = old_[id];
      if (value.sink || readers_[id] == 0 || (value.source && !value.comes_from(Role::argument)))
        is_cropped_[id] = false;
      if (value.comes_from(Role::argument) && !is_cropped_[id] && readers_[id] > 0)
        whole_inputs.push_back(value.source->index);
      for (std::size_t i = 0; i < value.inputs.size(); ++i) {
        const auto input = static_cast<std::size_t>(value.inputs[i]);
        ++readers_[input];
        if (!value.stage->cut_at && !(is_cropped_[id] && takes_tile(value, i))) is_cropped_[input] = false;
      }
    }
    // The planes of an input stay together.
    for (std::size_t id = 0; id < old_.size(); ++id) {
      if (old_[id].source && std::ranges::count(whole_inputs, old_[id].source->index) > 0) is_cropped_[id] = false;
    }
  }

  /// Adds the value to the program again, after the crops that it needs.
  ValueId keep(std::size_t old_id) {
    Value value = old_[old_id];
    for (ValueId& input : value.inputs) input = new_ids_[static_cast<std::size_t>(input)];
    if (value.sized_like) value.sized_like = new_ids_[static_cast<std::size_t>(*value.sized_like)];
    if (is_cropped_[old_id] && (value.source || gains_from_tile(value))) {
      value.tile = 0;
      for (std::size_t i = 0; i < value.inputs.size(); ++i) {
        if (value.stage->cut_at || !takes_tile(value, i)) continue;
        ValueId& input = value.inputs[i];
        if (!moves_tile(value, i)) {
          if (!program_[input].tile) input = shared_crop(input, value);
        } else if (!program_[input].source || !program_[input].tile ||
                   readers_[static_cast<std::size_t>(old_[old_id].inputs[i])] > 1) {
          // Its tile must be exactly the one that is moved, so no other stage may widen it.
          input = add_crop(input, value);
        }
      }
    }
    program_.values.push_back(std::move(value));
    return program_.count() - 1;
  }

  /// A stage without a halo costs too little to be worth a crop of its own.
  bool gains_from_tile(const Value& value) const {
    if (!takes_tile(value, value.sizing_input())) return false;
    return value.stage->cut_at || value.stage->footprint == graph::Footprint::halo ||
           std::ranges::any_of(value.inputs, [&](ValueId input) { return program_[input].tile.has_value(); });
  }

  ValueId shared_crop(ValueId input, const Value& reader) {
    const auto [known, is_new] = crops_.try_emplace({input, reader.phase});
    if (is_new) known->second = add_crop(input, reader);
    return known->second;
  }

  ValueId add_crop(ValueId input, const Value& reader) {
    const Value& whole = program_[input];
    program_.values.push_back({.element = whole.element,
                               .scope = whole.scope,
                               .stage = std::make_shared<ops::Crop>(whole.element),
                               .inputs = {input},
                               .label = "crop",
                               .batch = whole.batch,
                               .phase = reader.phase,
                               .tile = 0});
    return program_.count() - 1;
  }

  Program& program_;
  std::vector<Value> old_;
  /// These three have an entry for each old value.
  std::vector<bool> is_cropped_;
  std::vector<int> readers_;
  std::vector<ValueId> new_ids_;
  std::map<std::pair<ValueId, int>, ValueId> crops_;
};

Rect on_period(const Rect& rect, Size period, Size image) {
  const auto widened = [](Range range, std::int64_t step, std::int64_t length) {
    return Range{range.begin / step * step, std::min(round_up(range.end, step), length)};
  };
  return rect_from(widened(row_range(rect), period.height, image.height),
                   widened(column_range(rect), period.width, image.width));
}

/// Whether the tile is of inputs that only crops read, so that more of them in it costs no work.
bool is_only_cut_from(const Program& program, int tile) {
  return std::ranges::all_of(program.values, [&](const Value& value) {
    const auto is_in_tile = [&](ValueId input) { return program[input].tile == tile; };
    return !value.stage ||
           (value.tile != tile && (value.stage->cut_at || std::ranges::none_of(value.inputs, is_in_tile)));
  });
}

/// A GPU loads whole aligned packs of pixels only away from the ends of a row.
Rect with_room_for_packs(const Rect& rect, Size image) {
  constexpr std::int64_t pack = 16;
  const Range columns{std::max<std::int64_t>(rect.x - pack, 0), std::min(rect.x + rect.width + pack, image.width)};
  return on_period(rect_from(row_range(rect), columns), {1, pack}, image);
}

}  // namespace

void find_tiles(Program& program) {
  if (std::ranges::any_of(program.values, [](const Value& value) { return value.stage && value.stage->cut_at; }))
    TileFinder(program).run();
}

void TilePlacer::place(Call& call, const std::optional<Rect>& wanted, bool inputs_are_whole) {
  const Program& program = *call.program;
  if (call.places.empty()) {
    call.places.resize(call.sizes.size());
    for (ValueId id = 0; id < program.count(); ++id) {
      for (std::int64_t frame = 0; frame < call.sized_frames(id); ++frame)
        call.places[call.size_slot(id, frame)].whole = call.image_size(id, frame);
    }
  }
  periods_.assign(static_cast<std::size_t>(program.tiles), {1, 1});
  for (const Value& value : program.values) {
    if (!value.tile) continue;
    const Size own = value.stage ? value.stage->period : Size{value.element.down, value.element.across};
    Size& period = periods_[static_cast<std::size_t>(*value.tile)];
    period = {std::lcm(period.height, own.height), std::lcm(period.width, own.width)};
  }

  for (std::int64_t frame = 0; frame < (call.has_even_sizes ? 1 : call.longest_batch()); ++frame) {
    tiles_.assign(periods_.size(), {});
    while (widen(call, frame, wanted)) {
    }
    for (ValueId id = 0; id < program.count(); ++id) {
      const Value& value = program[id];
      if (frame >= call.frames_of(id) || !(value.tile || (value.sink && wanted))) continue;
      Rect tile = value.tile ? tiles_[static_cast<std::size_t>(*value.tile)] : *wanted;
      if (inputs_are_whole && value.source && tile.width > 0 && is_only_cut_from(program, *value.tile))
        tile = with_room_for_packs(tile, call.place(id, frame).whole);
      call.places[call.size_slot(id, frame)].origin = {tile.x, tile.y};
      call.sizes[call.size_slot(id, frame)] = {tile.height / value.element.down, tile.width / value.element.across};
    }
  }
}

/// Goes from the outputs back, and widens each tile to what its values must get right. False if none has changed. A
/// crop computes all of its tile, which a value that comes before it here may widen, so one round may not be enough.
bool TilePlacer::widen(const Call& call, std::int64_t frame, const std::optional<Rect>& wanted) {
  const Program& program = *call.program;
  needed_.assign(program.values.size(), {});
  bool changed = false;
  for (ValueId id = program.count() - 1; id >= 0; --id) {
    const Value& value = program[id];
    if (!value.tile && !(value.stage && value.stage->cut_at)) continue;
    const auto whole_of = [&](ValueId of) {
      return call.place(of, std::clamp<std::int64_t>(call.frames_of(of) - 1, 0, frame)).whole;
    };
    Rect own = value.sink && wanted ? *wanted : all_of(whole_of(id));
    if (value.tile) {
      const auto number = static_cast<std::size_t>(*value.tile);
      own = needed_[static_cast<std::size_t>(id)];
      const Rect widened = on_period(hull(tiles_[number], own), periods_[number], whole_of(id));
      changed |= std::exchange(tiles_[number], widened) != widened;
      if (value.stage && !value.stage->keeps_size(value.sizing_input())) own = widened;
    }
    if (own.width <= 0 || own.height <= 0) continue;
    for (const ValueId input : value.inputs) {
      Rect& needed = needed_[static_cast<std::size_t>(input)];
      if (program[input].tile) needed = hull(needed, value.stage->input_tile(own, whole_of(input)));
    }
  }
  return changed;
}

}  // namespace pixlane::plan

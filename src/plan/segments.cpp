#include "plan/segments.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pixlane::plan {
namespace {

using graph::StageKind;

bool changes_size(StageKind kind) {
  return kind == StageKind::gather || kind == StageKind::patch_gather || kind == StageKind::pixel_reduction;
}

bool takes_feeder(StageKind kind) { return changes_size(kind) || kind == StageKind::frame_reduction; }

bool has_size_of_input(const graph::Stage& stage, std::size_t input) {
  return !changes_size(stage.kind) && stage.kind != StageKind::image_reduction && !stage.reads_whole(input);
}

/// Works from the outputs back. A stage joins the group of its consumers where they agree on one; otherwise it is
/// stored, in a group that runs before all of theirs.
class Cutter {
 public:
  Cutter(Program& program, ValueId first_deferred)
      : program_(program), first_deferred_(first_deferred), places_(program.values.size()) {
    for (ValueId id = 0; id < program.count(); ++id) {
      place(id).same_size = id;
      for (std::size_t i = 0; const ValueId input : program[id].inputs) {
        place(input).consumers.push_back(id);
        if (has_size_of_input(*program[id].stage, i++)) place(size_class(id)).same_size = size_class(input);
      }
    }
  }

  void run() && {
    for (ValueId id = program_.count() - 1; id >= 0; --id) {
      if (program_[id].stage) assign(id);
    }
    std::vector<const Group*> roots;
    for (const Group& group : groups_) {
      if (group.feeds < 0) roots.push_back(&group);
    }
    std::ranges::stable_sort(roots, std::greater(), &Group::depth);
    for (const Group* root : roots) program_.segments.push_back(segment_of(*root));
  }

 private:
  struct Place {
    std::vector<ValueId> consumers;
    ValueId same_size = 0;  // Union-find over the values that a call must give one size.
    int group = -1;
    int feeder = -1;
  };

  /// A segment in the making.
  struct Group {
    Scope scope = Scope::call;
    ValueId size_class = 0;
    int depth = 0;       // Deeper groups run earlier.
    ValueId feeds = -1;  // For a feeder.
    std::vector<ValueId> members{};
    std::string cut_reason{};
  };

  Place& place(ValueId id) { return places_[static_cast<std::size_t>(id)]; }
  Group& group(int index) { return groups_[static_cast<std::size_t>(index)]; }
  int depth(ValueId id) { return group(place(id).group).depth; }

  ValueId size_class(ValueId id) {
    while (place(id).same_size != id) id = place(id).same_size = place(place(id).same_size).same_size;
    return id;
  }

  int add_group(Group added) {
    groups_.push_back(std::move(added));
    return static_cast<int>(groups_.size()) - 1;
  }

  /// The group in which a stage must be for `consumer` to read it fused; -1 for a feeder that has no member yet.
  int fusing_group(ValueId consumer) {
    return takes_feeder(program_[consumer].stage->kind) ? place(consumer).feeder : place(consumer).group;
  }

  /// The stage that such a group feeds, or -1.
  ValueId fed_by(ValueId consumer) {
    return takes_feeder(program_[consumer].stage->kind) ? consumer : group(place(consumer).group).feeds;
  }

  /// Why `consumer` cannot read `id` fused, or "".
  std::string obstacle(ValueId id, ValueId consumer) {
    const Value& value = program_[id];
    const Value& reader = program_[consumer];
    if (!program_.tuning.fuse) return "fusion is off";
    if (consumer >= first_deferred_) return "an output overlaps an input";
    if (waits_for_whole_image(value.stage->kind)) return fmt::format("{} needs the whole image", value.label);
    if (reader.stage->kind == StageKind::lookup && reader.inputs[reader.stage->whole_input] == id) {
      return fmt::format("{} reads its input out of order", reader.label);
    }
    if (reader.stage->halo.height() > max_fused_halo) {
      return fmt::format("{} reads {} rows at once", reader.label, reader.stage->halo.height());
    }
    if (!takes_feeder(reader.stage->kind) && value.scope != reader.scope) {
      return fmt::format("{} is shared by every {}", value.label, to_string(reader.scope));
    }
    const ValueId fed = fed_by(consumer);
    if (fed < 0) return "";
    if (program_[fed].stage->kind == StageKind::patch_gather && value.stage->kind != StageKind::pointwise) {
      return fmt::format("{} reads its input out of order", program_[fed].label);
    }
    const bool only_feeds =
        !value.stored && std::ranges::all_of(place(id).consumers, [&](ValueId other) { return fed_by(other) == fed; });
    return only_feeds ? "" : fmt::format("{} is needed by more than {}", value.label, program_[fed].label);
  }

  void assign(ValueId id) {
    const std::vector<ValueId>& consumers = place(id).consumers;
    if (consumers.empty()) return join(id, root_group(id, 0));

    // Only the consumers that run first can have it fused; the others read it from memory.
    const ValueId first = *std::ranges::max_element(consumers, {}, [&](ValueId c) { return depth(c); });
    std::string reason;
    bool read_later = false;
    for (const ValueId consumer : consumers) {
      if (depth(consumer) < depth(first)) {
        read_later = true;
      } else if (reason.empty()) {
        reason = obstacle(id, consumer);
        if (reason.empty() && fusing_group(consumer) != fusing_group(first)) {
          reason = fmt::format("{} is needed by passes of different sizes", program_[id].label);
        }
      }
    }
    if (!reason.empty() || read_later) program_.values[static_cast<std::size_t>(id)].stored = true;
    if (!reason.empty()) {
      join(id, root_group(id, depth(first) + 1));
      group(place(id).group).cut_reason = reason;
      return;
    }
    if (fusing_group(first) < 0)
      place(first).feeder = add_group({program_[id].scope, size_class(id), depth(first), first});
    join(id, fusing_group(first));
  }

  int root_group(ValueId id, int at_depth) {
    const Group wanted{program_[id].scope, size_class(program_.domain(id)), at_depth};
    const auto found = std::ranges::find_if(groups_, [&](const Group& g) {
      return g.feeds < 0 && g.scope == wanted.scope && g.size_class == wanted.size_class && g.depth == at_depth;
    });
    return found != groups_.end() && program_.tuning.fuse ? static_cast<int>(found - groups_.begin())
                                                          : add_group(wanted);
  }

  void join(ValueId id, int index) {
    place(id).group = index;
    group(index).members.push_back(id);
    if (waits_for_whole_image(program_[id].stage->kind)) program_.values[static_cast<std::size_t>(id)].stored = true;
  }

  Segment segment_of(const Group& from) {
    Segment segment{from.scope, {}, from.cut_reason};
    for (auto member = from.members.rbegin(); member != from.members.rend(); ++member) {
      const int feeder = place(*member).feeder;
      segment.steps.push_back({*member, feeder < 0 ? nullptr : std::make_shared<Segment>(segment_of(group(feeder)))});
    }
    return segment;
  }

  Program& program_;
  ValueId first_deferred_;
  std::vector<Place> places_;
  std::vector<Group> groups_;
};

}  // namespace

void cut_segments(Program& program, ValueId first_deferred) { Cutter(program, first_deferred).run(); }

}  // namespace pixlane::plan

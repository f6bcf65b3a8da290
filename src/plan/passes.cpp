#include "plan/passes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/work_memory.hpp"
#include "plan/split.hpp"

namespace pixlane::plan {
namespace {

/// Works from the outputs back. A stage joins the pass of its readers where they agree on one; otherwise it is stored,
/// in a pass that runs before all of theirs.
class Cutter {
 public:
  Cutter(Program& program, std::span<const PhaseRule> phases)
      : program_(program), phases_(phases), size_classes_(size_classes(program)) {
    seats_.reserve(program.values.size());
    for (ValueId id = 0; id < program.count(); ++id) {
      seats_.push_back({std::pmr::vector<ValueId>(&memory_)});
      for (const ValueId input : program[id].inputs) seat(input).readers.push_back(id);
    }
  }

  void run() && {
    for (ValueId id = program_.count() - 1; id >= 0; --id) {
      if (program_[id].stage) assign(id);
    }
    std::pmr::vector<const Draft*> roots(&memory_);
    for (const Draft& draft : drafts_) {
      if (draft.feeds < 0) roots.push_back(&draft);
    }
    // What runs once comes before its phase's loop, since only a reduction, which ends a phase, leads back from frames.
    std::ranges::sort(roots, {},
                      [](const Draft* d) { return std::tuple(d->phase, d->loop.has_value(), -d->depth, d); });
    for (const Draft* root : roots) program_.passes.push_back(pass_of(*root));
  }

 private:
  /// Where a value is put.
  struct Seat {
    std::pmr::vector<ValueId> readers;
    int draft = -1;
    int feeder = -1;
  };

  /// A pass in the making.
  struct Draft {
    Scope scope = Scope::call;
    int depth = 0;       // Deeper passes of a phase run earlier.
    ValueId feeds = -1;  // For a feeder.
    int phase = 0;
    std::optional<int> loop{};
    std::pmr::vector<ValueId> members{};
    std::string cut_reason{};
  };

  Seat& seat(ValueId id) { return seats_[static_cast<std::size_t>(id)]; }
  Draft& draft(int index) { return drafts_[static_cast<std::size_t>(index)]; }
  int depth(ValueId id) { return draft(seat(id).draft).depth; }
  const PhaseRule& rule_of(ValueId id) const { return phases_[static_cast<std::size_t>(program_[id].phase)]; }

  int add_draft(Scope scope, int at_depth, ValueId feeds, int phase = 0, std::optional<int> loop = {}) {
    drafts_.push_back({scope, at_depth, feeds, phase, loop, std::pmr::vector<ValueId>(&memory_)});
    return static_cast<int>(drafts_.size()) - 1;
  }

  /// The pass in which a stage must be for `reader` to have it fused; -1 for a feeder that has no member yet.
  int fusing_draft(ValueId reader) {
    return takes_feeder(*program_[reader].stage) ? seat(reader).feeder : seat(reader).draft;
  }

  /// The stage that such a pass feeds, or -1.
  ValueId fed_by(ValueId reader) {
    return takes_feeder(*program_[reader].stage) ? reader : draft(seat(reader).draft).feeds;
  }

  /// How many feeders are around the input of `fed`, its own included.
  int nesting(ValueId fed) {
    const ValueId outer = draft(seat(fed).draft).feeds;
    return outer < 0 ? 1 : 1 + nesting(outer);
  }

  /// Why `reader_id` cannot read `id` fused, or "".
  std::string why_apart(ValueId id, ValueId reader_id) {
    const Value& value = program_[id];
    const Value& reader = program_[reader_id];
    if (!program_.tuning.fuse) return "fusion is off";
    if (value.stage->needs_whole_image()) return obstacle(value, 0, Pieces::bands);
    for (std::size_t i = 0; i < reader.inputs.size(); ++i) {
      if (reader.inputs[i] == id && reader.stage->reads_whole(i)) return obstacle(reader, i, Pieces::bands);
    }
    if (reader.stage->halo.height() > max_fused_halo) {
      return fmt::format("{} reads {} rows at once", reader.label, reader.stage->halo.height());
    }
    if (!takes_feeder(*reader.stage) && value.scope != reader.scope) {
      return fmt::format("{} is shared by every {}", value.label, to_string(reader.scope));
    }
    const ValueId fed = fed_by(reader_id);
    if (fed < 0) return "";
    if (nesting(fed) > max_nested_feeders) return fmt::format("{} stages that change size follow", max_nested_feeders);
    if (program_[fed].stage->footprint == graph::Footprint::box && !value.stage->is_pointwise())
      return obstacle(program_[fed], 0, Pieces::bands);
    const bool only_feeds =
        !value.stored && std::ranges::all_of(seat(id).readers, [&](ValueId other) { return fed_by(other) == fed; });
    return only_feeds ? "" : fmt::format("{} is needed by more than {}", value.label, program_[fed].label);
  }

  void assign(ValueId id) {
    Value& value = program_[id];
    auto& readers = seat(id).readers;
    std::string reason;
    std::erase_if(readers, [&](ValueId reader) {
      if (program_[reader].phase == value.phase) return false;
      reason = rule_of(reader).reason;
      value.stored = true;
      return true;
    });
    if (readers.empty()) return start_pass(id, 0, reason);

    // Only the readers that run first can have it fused; the others read it from memory.
    const ValueId first = *std::ranges::max_element(readers, {}, [&](ValueId reader) { return depth(reader); });
    reason.clear();
    bool read_later = false;
    for (const ValueId reader : readers) {
      if (depth(reader) < depth(first)) {
        read_later = true;
      } else if (reason.empty()) {
        reason = why_apart(id, reader);
        if (reason.empty() && fusing_draft(reader) != fusing_draft(first))
          reason = fmt::format("{} is needed by passes of different sizes", value.label);
      }
    }
    if (!reason.empty() || read_later) value.stored = true;
    if (!reason.empty()) return start_pass(id, depth(first) + 1, reason);
    if (fusing_draft(first) < 0) seat(first).feeder = add_draft(value.scope, depth(first), first);
    join(id, fusing_draft(first));
  }

  /// Puts `id` in a pass that feeds nothing: one that it can share, or a new one.
  void start_pass(ValueId id, int at_depth, const std::string& reason) {
    const Value& value = program_[id];
    const bool takes_frames = value.scope != Scope::call || value.stage->merge == graph::Merge::frames;
    const std::optional<int> loop = takes_frames ? rule_of(id).loop : std::nullopt;
    const int batch = value.scope == Scope::frame ? value.batch : -1;
    const auto [found, is_new] =
        roots_.try_emplace({value.scope, batch, size_classes_[static_cast<std::size_t>(program_.domain(id))], at_depth,
                            value.phase, loop && value.scope == Scope::call ? id : -1});
    if (is_new || !program_.tuning.fuse) found->second = add_draft(value.scope, at_depth, -1, value.phase, loop);
    join(id, found->second);
    if (!reason.empty()) draft(found->second).cut_reason = reason;
  }

  void join(ValueId id, int index) {
    seat(id).draft = index;
    draft(index).members.push_back(id);
    if (program_[id].stage->needs_whole_image()) program_[id].stored = true;
  }

  Pass pass_of(const Draft& from) {
    Pass pass{from.scope, {}, from.cut_reason, from.loop};
    for (auto member = from.members.rbegin(); member != from.members.rend(); ++member) {
      const int feeder = seat(*member).feeder;
      pass.steps.push_back({*member, feeder < 0 ? nullptr : std::make_shared<Pass>(pass_of(draft(feeder)))});
    }
    return pass;
  }

  Program& program_;
  std::span<const PhaseRule> phases_;
  std::vector<ValueId> size_classes_;
  WorkMemory memory_;
  std::pmr::vector<Seat> seats_{&memory_};
  std::pmr::vector<Draft> drafts_{&memory_};
  /// The passes that feed nothing, by scope, batch, size class, depth and phase. A reduction in a loop adds its id.
  std::pmr::map<std::tuple<Scope, int, ValueId, int, int, ValueId>, int> roots_{&memory_};
};

}  // namespace

void cut_passes(Program& program, std::span<const PhaseRule> phases) { Cutter(program, phases).run(); }

}  // namespace pixlane::plan

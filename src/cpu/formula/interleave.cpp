// List scheduling, against a rough model of a core. Stores and guards stay behind all that came before them.
#include "cpu/formula/interleave.hpp"

#include <algorithm>

#include "cpu/x86_features.hpp"

namespace pixlane::simd {
namespace {

/// How far ahead it looks. Farther finds the next chain after a longer one, and takes longer to plan.
constexpr Register reach = 256;
/// It moves nothing that would leave more results than this alive. They fit AVX-512's registers, and AVX2 loses less by
/// spilling some than by waiting.
constexpr int most_alive = 28;
/// If one instruction in six reads the same invariant, loads would be the bound. Then it leaves so many registers to
/// invariants and to operands that are in memory.
constexpr int busy_invariant = 6;
constexpr int spare_registers = 8;
/// With few registers it leaves them too, where the core itself overlaps chains of up to so many turns.
constexpr int short_chain = 100;

/// In turns, of which each starts one instruction.
int latency_of(const Instruction& instruction) {
  constexpr int turns_per_cycle = 3;
  const Code code = instruction.code;
  if (code == Code::load || code == Code::window) return 0;
  if (code == Code::divide || code == Code::root) return 12 * turns_per_cycle;
  const bool multiplies = code == Code::multiply || code == Code::multiply_high || code == Code::multiply_words;
  const bool crosses_blocks = code == Code::widen || code == Code::narrow || code == Code::order;
  const bool converts = code == Code::convert || code == Code::truncate;
  const bool is_slow = multiplies || crosses_blocks || converts || is_float(instruction.type);
  return (is_slow ? 4 : 1) * turns_per_cycle;
}

/// In turns.
int longest_chain(const VectorCode& code) {
  std::vector<int> ends(code.instructions.size());
  for (std::size_t i = code.invariants; i < ends.size(); ++i) {
    for (const Register operand : code.instructions[i].operands())
      ends[i] = std::max(ends[i], ends[static_cast<std::size_t>(operand)]);
    ends[i] += latency_of(code.instructions[i]);
  }
  return std::ranges::max(ends);
}

class Scheduler {
 public:
  explicit Scheduler(const VectorCode& code)
      : code_(code), states_(code.instructions.size()), first_(static_cast<Register>(code.invariants)) {
    for (const Instruction& instruction : code.instructions) {
      for (const Register operand : instruction.operands()) ++at(operand).uses_left;
    }
    const auto is_busy = [&](const State& state) { return busy_invariant * state.uses_left >= code.count() - first_; };
    const bool overlaps_anyway =
        core_traits().overlaps_short_chains && code.shape.registers < most_alive && longest_chain(code) <= short_chain;
    if (overlaps_anyway || std::any_of(states_.begin(), states_.begin() + first_, is_busy))
      most_alive_ = code.shape.registers - spare_registers;
    const std::vector<int> alive = code.alive();
    for (Register index = 0; index < code.count(); ++index) {
      State& own = at(index);
      own.alive = alive[static_cast<std::size_t>(index)];
      own.is_in_memory = code[index].is_plain_load() && own.uses_left == 1;
      if (index < first_) place(index);
    }
    for (State& state : states_) state.ready_at = 0;
    turn_ = 0;
  }

  /// The instructions' old indices, in their new order.
  std::vector<Register> run() && {
    while (first_ < code_.count()) {
      const Register next = choose();
      const int growth = next == first_ ? 0 : growth_by(next);
      for (Register index = first_; index < next; ++index) at(index).alive += growth;
      for (const Register operand : code_[next].operands()) place(operand);
      place(next);
      while (first_ < code_.count() && at(first_).is_placed) ++first_;
    }
    return std::move(order_);
  }

 private:
  struct State {
    bool is_placed = false;
    /// A load that becomes an operand in memory, and so moves with its one reader.
    bool is_in_memory = false;
    int uses_left = 0;
    std::int64_t ready_at = 0;
    /// The results that are alive here, if no more instructions move.
    int alive = 0;
  };

  State& at(Register index) { return states_[static_cast<std::size_t>(index)]; }

  std::int64_t start_of(Register index) {
    std::int64_t start = turn_;
    for (const Register operand : code_[index].operands()) start = std::max(start, at(operand).ready_at);
    return start;
  }

  bool keeps_its_place(Register index) const {
    const Instruction& own = code_[index];
    return own.code == Code::store || own.code == Code::guard ||
           (own.stream >= 0 && code_.streams[static_cast<std::size_t>(own.stream)].role != RowStream::Role::input);
  }

  bool may_move(Register index) {
    if (at(index).is_placed || at(index).is_in_memory || keeps_its_place(index)) return false;
    return std::ranges::all_of(code_[index].operands(), [&](Register operand) {
      return at(operand).is_placed || (at(operand).is_in_memory && !keeps_its_place(operand));
    });
  }

  /// How many more results are alive after it.
  int growth_by(Register index) {
    const std::span<const Register> operands = code_[index].operands();
    int growth = 1;
    for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
      const bool has_register = *operand >= static_cast<Register>(code_.invariants) && !at(*operand).is_in_memory;
      const bool ends = at(*operand).uses_left == std::count(operand, operands.end(), *operand);
      growth -= has_register && ends ? 1 : 0;
    }
    return growth;
  }

  /// The first of those that can start soonest.
  Register choose() {
    // The stores to one cache line stay together.
    if (code_[first_].code == Code::store && !order_.empty() && code_[order_.back()].code == Code::store) return first_;
    Register best = first_;
    std::int64_t soonest = start_of(best);
    int alive = 0;
    for (Register index = first_; soonest > turn_ && index < std::min(first_ + reach, code_.count()); ++index) {
      if (may_move(index) && start_of(index) < soonest && growth_by(index) <= std::max(most_alive_ - alive, 0))
        soonest = start_of(best = index);
      if (!at(index).is_placed) alive = std::max(alive, at(index).alive);
    }
    return best;
  }

  void place(Register index) {
    if (at(index).is_placed) return;
    if (!at(index).is_in_memory) turn_ = start_of(index) + 1;
    at(index).is_placed = true;
    at(index).ready_at = turn_ - 1 + latency_of(code_[index]);
    for (const Register operand : code_[index].operands()) --at(operand).uses_left;
    order_.push_back(index);
  }

  const VectorCode& code_;
  std::vector<State> states_;
  /// The first that has no place yet.
  Register first_;
  int most_alive_ = most_alive;
  std::int64_t turn_ = 0;
  std::vector<Register> order_;
};

}  // namespace

void interleave_chains(VectorCode& code) { code.reorder(Scheduler(code).run()); }

}  // namespace pixlane::simd

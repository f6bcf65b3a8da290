#include "cpu/formula/vector_code.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pixlane::simd {
namespace {

/// One window of a gather, as in VectorCode::windows, and the shuffle that takes its share.
struct GatheredPart {
  std::vector<std::int64_t> window;
  std::vector<std::byte> indices;
};

std::vector<GatheredPart> windows_for(std::span<const std::optional<std::int64_t>> offsets, std::int64_t first,
                                      std::int64_t end, std::int64_t grid, int block_bytes) {
  const auto block = static_cast<std::size_t>(block_bytes);
  const auto reach = static_cast<std::int64_t>(std::min(block, std::bit_floor(static_cast<std::size_t>(end - first))));
  std::vector<std::optional<std::int64_t>> left(offsets.begin(), offsets.end());
  // Where a window starts that has the lowest of these bytes; absent if none is left.
  const auto start_for = [&](std::span<const std::optional<std::int64_t>> part) {
    std::optional<std::int64_t> lowest;
    for (const auto& offset : part) {
      if (offset) lowest = std::min(*offset, lowest.value_or(*offset));
    }
    if (lowest && grid <= reach) *lowest -= (*lowest - first) % grid;
    return lowest ? std::optional(std::min(*lowest, end - reach)) : std::nullopt;
  };

  std::vector<GatheredPart> parts;
  while (const std::optional<std::int64_t> common = start_for(left)) {
    const bool is_one =
        std::ranges::all_of(left, [&](const auto& offset) { return offset.value_or(*common) < *common + reach; });
    std::vector<std::int64_t> window{reach};
    std::vector<std::byte> indices(left.size(), std::byte{128});
    for (std::size_t begin = 0; begin < left.size(); begin += block) {
      const std::int64_t start = is_one ? *common : start_for(std::span(left).subspan(begin, block)).value_or(*common);
      window.push_back(start);
      for (std::size_t i = begin; i < begin + block; ++i) {
        const std::int64_t index = left[i].value_or(start + reach) - start;
        if (index >= reach) continue;
        indices[i] = static_cast<std::byte>(index);
        left[i].reset();
      }
    }
    parts.push_back({std::move(window), std::move(indices)});
  }
  return parts;
}

}  // namespace

std::vector<Register> VectorCode::last_uses() const {
  std::vector<Register> last(instructions.size(), -1);
  for (Register index = 0; index < count(); ++index) {
    for (const Register operand : (*this)[index].operands()) last[static_cast<std::size_t>(operand)] = index;
  }
  return last;
}

std::vector<int> VectorCode::alive() const {
  const std::vector<Register> last = last_uses();
  std::vector<int> ending(instructions.size());
  std::vector<int> uses(instructions.size());
  for (const Instruction& instruction : instructions) {
    for (const Register operand : instruction.operands()) ++uses[static_cast<std::size_t>(operand)];
  }
  std::vector<int> counts(instructions.size());
  int waiting = 0;
  for (std::size_t index = invariants; index < instructions.size(); ++index) {
    if (uses[index] > (instructions[index].is_plain_load() ? 1 : 0)) {
      ++waiting;
      ++ending[static_cast<std::size_t>(last[index])];
    }
    counts[index] = waiting;
    waiting -= ending[index];
  }
  return counts;
}

void VectorCode::reorder(std::span<const Register> order) {
  const std::vector<Instruction> old = std::exchange(instructions, {});
  std::vector<Register> moved(old.size());
  for (const Register index : order) {
    moved[static_cast<std::size_t>(index)] = count();
    for (Register& operand : instructions.emplace_back(old[static_cast<std::size_t>(index)]).in)
      operand = operand < 0 ? -1 : moved[static_cast<std::size_t>(operand)];
  }
}

Register Assembler::add(const Instruction& instruction) {
  const auto [known, is_new] = known_.try_emplace(instruction, code_.count());
  if (is_new) code_.instructions.push_back(instruction);
  return known->second;
}

Register Assembler::constant(const std::vector<std::byte>& bytes) {
  const auto [known, is_new] = constants_.try_emplace(bytes, std::ssize(code_.constants));
  if (is_new) code_.constants.insert(code_.constants.end(), bytes.begin(), bytes.end());
  return add({.code = Code::constant, .number = known->second});
}

Register Assembler::splat(LaneType type, double value) {
  if (type == LaneType::f32) return splat_bits(4, std::bit_cast<std::int32_t>(static_cast<float>(value)));
  return splat_bits(bytes_in(type),
                    type == LaneType::f64 ? std::bit_cast<std::int64_t>(value) : static_cast<std::int64_t>(value));
}

bool Assembler::is_all(Register index, std::byte byte) const {
  if (code_[index].code != Code::constant) return false;
  const auto first = code_.constants.begin() + code_[index].number;
  return std::count(first, first + vector_bytes(), byte) == vector_bytes();
}

Register Assembler::select(Register mask, Register a, Register b) {
  const Instruction made = code_[mask];
  if (made.code == Code::bit_xor && is_all(made.in[1], std::byte{0xFF})) return select(made.in[0], b, a);
  if (is_all(b, std::byte{0})) return is_all(a, std::byte{0xFF}) ? mask : add(Code::bit_and, LaneType::u8, mask, a);
  if (is_all(a, std::byte{0})) return add(Code::and_not, LaneType::u8, mask, b);
  return add(Code::select, LaneType::u8, mask, a, b);
}

Register Assembler::gather(int stream, std::span<const std::optional<std::int64_t>> offsets, std::int64_t first,
                           std::int64_t end, std::int64_t grid) {
  const VectorShape shape = code_.shape;
  std::vector<GatheredPart> parts = windows_for(offsets, first, end, grid, shape.block_bytes);
  // Windows that follow one another serve other gathers too, and may be fewer.
  std::vector<GatheredPart> abutting = windows_for(offsets, first, end, shape.block_bytes, shape.block_bytes);
  if (abutting.size() <= parts.size()) parts = std::move(abutting);
  if (shape.shuffles_whole_vectors()) {
    // The first needs no mask for what the others overwrite.
    for (std::size_t i = 0; i < offsets.size(); ++i) parts[0].indices[i] &= std::byte(offsets[i] ? 127 : 255);
  }

  Register all = -1;
  for (const auto& [window, indices] : parts) {
    const auto [known, is_new] = windows_.try_emplace(window, std::ssize(code_.windows));
    if (is_new) code_.windows.insert(code_.windows.end(), window.begin(), window.end());
    const Register bytes = add({.code = Code::window, .number = known->second, .stream = stream});
    all = all < 0 || shape.shuffles_whole_vectors()
              ? add(Code::shuffle, LaneType::u8, bytes, constant(indices), all)
              : add(Code::bit_or, LaneType::u8, all, add(Code::shuffle, LaneType::u8, bytes, constant(indices)));
  }
  return all;
}

VectorCode Assembler::finish(bool stores_last) && {
  const std::vector<Instruction>& old = code_.instructions;
  enum class Place : std::uint8_t { nowhere, before_loop, in_loop, at_end };
  std::vector<Place> places(old.size(), Place::nowhere);
  for (std::size_t index = old.size(); index-- > 0;) {
    if (old[index].code == Code::store || old[index].code == Code::guard) places[index] = Place::in_loop;
    if (places[index] == Place::nowhere) continue;
    for (const Register operand : old[index].operands()) places[static_cast<std::size_t>(operand)] = Place::in_loop;
  }
  for (std::size_t index = 0; index < old.size(); ++index) {
    const Instruction& instruction = old[index];
    if (places[index] == Place::nowhere) continue;
    const auto is_invariant = [&](Register operand) {
      return places[static_cast<std::size_t>(operand)] == Place::before_loop;
    };
    if (instruction.code == Code::store) {
      const bool is_output =
          code_.streams[static_cast<std::size_t>(instruction.stream)].role == RowStream::Role::output;
      if (stores_last && is_output) places[index] = Place::at_end;
    } else if ((instruction.code < Code::position || instruction.code > Code::guard) &&
               std::ranges::all_of(instruction.operands(), is_invariant)) {
      places[index] = Place::before_loop;
    }
  }

  // The stores to one cache line go together. A line that bypasses the cache waits in a buffer until it is whole, and
  // goes to memory in slow pieces if loads need that buffer first.
  std::map<std::pair<int, std::int64_t>, std::size_t> last_stores;
  std::vector<std::pair<std::size_t, std::size_t>> order;
  for (std::size_t index = old.size(); index-- > 0;) {
    const Instruction& each = old[index];
    const bool is_far = each.code == Code::store && code_.streams[static_cast<std::size_t>(each.stream)].is_far;
    order.emplace_back(
        is_far ? last_stores.try_emplace({each.stream, each.number / cache_line}, index).first->second : index, index);
  }
  std::ranges::sort(order);

  std::vector<Register> kept;
  for (const Place place : {Place::before_loop, Place::in_loop, Place::at_end}) {
    for (const auto& [turn, index] : order) {
      if (places[index] == place) kept.push_back(static_cast<Register>(index));
    }
    if (place == Place::before_loop) code_.invariants = kept.size();
  }
  code_.reorder(kept);
  return std::move(code_);
}

}  // namespace pixlane::simd

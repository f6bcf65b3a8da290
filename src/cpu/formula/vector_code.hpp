// An expression as straight-line code on whole vectors, for one step along a row. It has few and plain instructions,
// which x86_code.cpp translates one to one and kernels/interpreter.cpp runs on any other processor.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace pixlane::simd {

inline constexpr int cache_line = 64;

enum class LaneType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, f64, i64 };

constexpr int bytes_in(LaneType lane) {
  return lane <= LaneType::i8 ? 1 : (lane <= LaneType::i16 ? 2 : (lane <= LaneType::f32 ? 4 : 8));
}
constexpr bool is_float(LaneType lane) { return lane == LaneType::f32 || lane == LaneType::f64; }

/// The operands are `a`, `b` and `c`, in lanes of the instruction's `type`. Integers wrap. A mask is all ones or zeros.
enum class Code : std::uint8_t {
  constant,  ///< At byte `number` of the constants.
  uniform,   ///< StepArguments::uniforms[number], in every 8 bytes.
  position,  ///< StepArguments::position, in every lane.
  load,      ///< From byte `number` of `stream`. Samples of a narrower type `from` are widened.
  window,    ///< Each block of the vector from its own place in `stream`: see VectorCode::windows.
  store,
  guard,  ///< Leaves the step undone if any lane of the mask is set.

  add,
  subtract,
  multiply,
  multiply_high,   ///< The upper half of the product of `u16`.
  multiply_words,  ///< In `i32`, for an `a` that fits `i16` and a `b` from 0 to 32767.
  add_saturated,
  subtract_saturated,
  minimum,  ///< `a < b ? a : b`, also for NaN and zeros.
  maximum,
  absolute,  ///< Of integers.
  divide,
  fused,
  root,
  round,  ///< `number` is 0 for the nearest even, 1 for down and 2 for up.
  floor_divide,
  remainder,

  bit_and,
  bit_or,
  bit_xor,
  and_not,     ///< `~a & b`.
  shift_left,  ///< By `number`, or without one by `b`. Bits that go past the lane are lost, however many.
  shift_right,
  greater,  ///< For signed integers and floats.
  greater_equal,
  equal,
  select,

  convert,   ///< From `from`, of the same width. A float is rounded, and gives the least integer if it does not fit.
  truncate,  ///< The same from `f32`, towards 0.
  widen,     ///< The half `number` of `a`.
  narrow,    ///< The lanes of `a` and then of `b`, from 64 bits to 32. Integers lose their upper half.
  pack,      ///< In each 16 bytes, those of `a` and then of `b`, saturated from the signed type twice as wide.
  order,     ///< The 32-bit lanes of `a` at the indices `b`.
  /// The bytes of each block of `a` at the indices in the constant `b`. An index of 128 gives 0, or the byte of `c`,
  /// which it has only where a block is the whole vector.
  shuffle,
  to_half,  ///< In the lower half of each 32-bit lane.
  from_half,
};

/// An index into VectorCode::instructions, for what that one gives.
using Register = int;

struct Instruction {
  Code code = Code::constant;
  LaneType type = LaneType::u8;
  /// Earlier instructions, and then -1.
  std::array<Register, 3> in{-1, -1, -1};
  std::int64_t number = 0;
  LaneType from = LaneType::u8;
  int stream = -1;

  std::span<const Register> operands() const {
    return {in.data(), in[0] < 0 ? 0U : (in[1] < 0 ? 1U : (in[2] < 0 ? 2U : 3U))};
  }
  bool is_plain_load() const { return code == Code::load && type == from; }
  auto operator<=>(const Instruction&) const = default;
};

/// A row that a step reads or writes. A *unit* is a pixel, or a sample if the code treats all channels alike.
struct RowStream {
  enum class Role : std::uint8_t { input, output, scratch };

  Role role = Role::input;
  int index = 0;
  int dy = 0;
  /// It has `bytes` for each `units`, which are 1, 2 or 4.
  std::int64_t bytes = 0;
  std::int64_t units = 1;
  /// The bytes that a step reads before and after its own.
  std::int64_t before = 0;
  std::int64_t after = 0;
  /// For an input: it comes from memory, and is worth prefetching. For an output: it may bypass the cache.
  bool is_far = false;

  std::int64_t bytes_for(std::int64_t count) const {
    return ((count + units - 1) >> std::countr_zero(static_cast<std::uint64_t>(units))) * bytes;
  }
};

/// What the code is made for.
struct VectorShape {
  int bytes = 0;
  /// `shuffle` works within blocks of this many bytes.
  int block_bytes = 16;
  /// 0 where all vectors are in memory.
  int registers = 0;

  bool shuffles_whole_vectors() const { return block_bytes == bytes; }
};

struct VectorCode {
  VectorShape shape;
  std::int64_t step_units = 0;
  std::int64_t units_per_pixel = 1;
  std::vector<RowStream> streams{};
  /// The first `invariants` give the same in every step along a row.
  std::vector<Instruction> instructions{};
  std::size_t invariants = 0;
  std::vector<std::byte> constants{};
  /// For each `window` instruction from its `number` on: how many bytes each block takes, and then their offsets.
  std::vector<std::int64_t> windows{};
  /// The bytes of the scratch stream, which does not move from step to step.
  std::int64_t scratch_bytes = 0;

  const Instruction& operator[](Register index) const { return instructions[static_cast<std::size_t>(index)]; }
  Register count() const { return static_cast<Register>(instructions.size()); }
  /// For each instruction, the last that reads it.
  std::vector<Register> last_uses() const;
  /// At each instruction, how many results of the loop wait for a later one, without plain loads that only one reads.
  std::vector<int> alive() const;
  /// Keeps the instructions that `order` lists, in that order.
  void reorder(std::span<const Register> order);
};

/// What a run of steps is given. It may change all of it.
struct StepArguments {
  /// Where each stream starts.
  std::byte** streams = nullptr;
  /// Aligned to a cache line.
  std::byte* workspace = nullptr;
  std::int64_t steps = 0;
  /// The column of the first pixel.
  std::int32_t position = 0;
  /// The row, the width and the height, twice each, and then the samples of small inputs: see `small_sample_slot`.
  const std::uint64_t* uniforms = nullptr;
};

/// Adds instructions to vector code, none twice.
class Assembler {
 public:
  explicit Assembler(VectorShape shape) : code_{.shape = shape} {}

  VectorCode& code() { return code_; }
  int vector_bytes() const { return code_.shape.bytes; }

  Register add(const Instruction& instruction);
  Register add(Code code, LaneType type, Register a, Register b = -1, Register c = -1) {
    return add({code, type, {a, b, c}});
  }
  /// `bits(lane)` gives each lane, of which it takes the lowest `lane_bytes`.
  template <class Bits>
  Register constant(int lane_bytes, const Bits& bits) {
    std::vector<std::byte> bytes(static_cast<std::size_t>(vector_bytes()));
    for (int lane = 0, next = 0; next < vector_bytes(); ++lane) {
      const auto value = static_cast<std::uint64_t>(bits(lane));
      for (int i = 0; i < lane_bytes; ++i)
        bytes[static_cast<std::size_t>(next++)] = static_cast<std::byte>(value >> 8 * i);
    }
    return constant(bytes);
  }
  Register splat(LaneType type, double value);
  Register splat_bits(int lane_bytes, std::int64_t bits) {
    return constant(lane_bytes, [=](int /*lane*/) { return bits; });
  }
  Register select(Register mask, Register a, Register b);
  Register inverse(Register mask) { return add(Code::bit_xor, LaneType::u8, mask, splat_bits(1, -1)); }
  /// The vector whose byte i is byte `offsets[i]` of the stream, or 0 where that is absent. No load reaches outside the
  /// bytes from `first` to `end`, and each starts at a multiple of `grid` from `first` where it can.
  Register gather(int stream, std::span<const std::optional<std::int64_t>> offsets, std::int64_t first,
                  std::int64_t end, std::int64_t grid);

  /// Drops what nothing needs, and puts the invariants first. With `stores_last`, every load and guard of a step comes
  /// before the first store to an output.
  VectorCode finish(bool stores_last) &&;

 private:
  Register constant(const std::vector<std::byte>& bytes);
  bool is_all(Register index, std::byte byte) const;

  VectorCode code_;
  std::map<Instruction, Register> known_;
  std::map<std::vector<std::byte>, std::int64_t> constants_;
  std::map<std::vector<std::int64_t>, std::int64_t> windows_;
};

}  // namespace pixlane::simd

// Generates the loop over steps, and gives each vector a register, in the System V calling convention.
#include <algorithm>
#include <cstddef>
#include <limits>

#include "core/geometry.hpp"
#include "cpu/formula/machine_code.hpp"
#include "cpu/formula/x86_instructions.hpp"
#include "cpu/x86_features.hpp"

namespace pixlane::simd {
namespace {

using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the registers' names
using Vector = X86Instructions::Vector;

/// rdi has the arguments, rsi counts the steps, rdx has the constants and rbp the workspace. rax is for the moment.
constexpr std::array stream_registers{rcx, r8, r9, r10, r11, rbx, r12, r13, r14, r15};
constexpr std::array saved_registers{rbp, rbx, r12, r13, r14, r15};
/// As in `prefetch_output`.
constexpr std::int64_t output_prefetch_bytes = 512;
/// An instruction of vector code takes no more, with all its loads and spills.
constexpr std::size_t most_instruction_bytes = 160;
constexpr std::int64_t page_bytes = 4096;

bool may_swap(const Instruction& instruction) {
  constexpr std::array any_type{Code::add,           Code::multiply, Code::multiply_high, Code::multiply_words,
                                Code::add_saturated, Code::bit_and,  Code::bit_or,        Code::bit_xor,
                                Code::equal};
  const bool is_extreme = instruction.code == Code::minimum || instruction.code == Code::maximum;
  return std::ranges::count(any_type, instruction.code) > 0 || (is_extreme && !is_float(instruction.type));
}

/// Writes one function. A vector stays in its register until its last use. When there are too few, the one whose next
/// use is farthest goes to memory.
class LoopWriter {
 public:
  LoopWriter(X86Instructions& out, const VectorCode& code, bool streams)
      : out_(out),
        code_(code),
        streams_(streams),
        values_(code.instructions.size()),
        holders_(static_cast<std::size_t>(out.register_count()), -1),
        workspace_bytes_(round_up(code.scratch_bytes, 64)) {
    std::vector<Register> stores_before;
    for (Register index = 0, stores = 0; index < code.count(); ++index) {
      for (const Register operand : code[index].operands()) value(operand).uses.push_back(index);
      stores_before.push_back(stores);
      stores += code[index].code == Code::store ? 1 : 0;
    }
    for (Register index = 0; index < code.count(); ++index) {
      const Instruction& instruction = code[index];
      // A store may overwrite what a load has read.
      value(index).is_at_hand =
          instruction.code == Code::constant ||
          (instruction.is_plain_load() && stores_before[static_cast<std::size_t>(value(index).uses.back())] ==
                                              stores_before[static_cast<std::size_t>(index)]);
    }
  }

  void write() {
    for (const auto& saved : saved_registers) out_.push(saved);
    out_.mov(rsi, qword[rdi + offsetof(StepArguments, steps)]);
    out_.mov(rbp, qword[rdi + offsetof(StepArguments, workspace)]);
    out_.mov(rdx, reinterpret_cast<std::uintptr_t>(constants_));
    out_.mov(rax, qword[rdi + offsetof(StepArguments, streams)]);
    for (std::size_t i = 0; i < std::min(code_.streams.size(), stream_registers.size()); ++i)
      out_.mov(stream_registers[i], qword[rax + 8 * i]);
    for (now_ = 0; now_ < loop_start(); ++now_) write_instruction();
    keep_invariants();

    Xbyak::Label loop;
    out_.align(32);
    out_.L(loop);
    prefetch();
    for (; now_ < code_.count(); ++now_) write_instruction();
    advance();
    out_.dec(rsi);
    out_.jnz(loop, Xbyak::CodeGenerator::T_NEAR);

    out_.L(done_);
    out_.mov(rax, rsi);
    out_.vzeroupper();
    std::for_each(saved_registers.rbegin(), saved_registers.rend(), [&](const auto& saved) { out_.pop(saved); });
    out_.ret();
  }

  void set_constants(const std::byte* constants) { constants_ = constants; }
  std::int64_t workspace_bytes() const { return workspace_bytes_; }

 private:
  struct Value {
    /// In rising order, and the first that is still to come.
    std::vector<Register> uses;
    std::size_t next = 0;
    int home = -1;
    /// It can be read where it came from, so it need not be spilled.
    bool is_at_hand = false;
    /// Its place in the workspace.
    std::int64_t spilled_at = -1;
    /// It keeps its register all through the loop.
    bool is_pinned = false;
  };

  Value& value(Register index) { return values_[static_cast<std::size_t>(index)]; }
  Register& holder(int home) { return holders_[static_cast<std::size_t>(home)]; }
  Register loop_start() const { return static_cast<Register>(code_.invariants); }
  bool is_read_again(Register index) { return value(index).is_pinned || value(index).uses.back() > now_; }

  /// Its register is free after the instruction in hand.
  bool ends(Register index) { return value(index).home >= 0 && !is_read_again(index); }

  /// The register with a stream's address. It may be rax.
  Xbyak::Reg64 address_of(int stream) {
    const auto index = static_cast<std::size_t>(stream);
    if (code_.streams[index].role == RowStream::Role::scratch) return rbp;
    if (index < stream_registers.size()) return stream_registers[index];
    out_.mov(rax, qword[rdi + offsetof(StepArguments, streams)]);
    out_.mov(rax, qword[rax + 8 * index]);
    return rax;
  }

  Xbyak::Address place_of(const Instruction& access) {
    return ptr[address_of(access.stream) + static_cast<std::size_t>(access.number)];
  }

  /// For a value that has no register.
  Xbyak::Address in_memory(Register index) {
    if (!value(index).is_at_hand) return ptr[rbp + static_cast<std::size_t>(value(index).spilled_at)];
    return code_[index].code == Code::constant ? ptr[rdx + static_cast<std::size_t>(code_[index].number)]
                                               : place_of(code_[index]);
  }

  void spill(Register index) {
    Value& own = value(index);
    if (!own.is_at_hand && own.spilled_at < 0) {
      if (free_places_.empty())
        free_places_.push_back(std::exchange(workspace_bytes_, workspace_bytes_ + code_.shape.bytes));
      own.spilled_at = free_places_.back();
      free_places_.pop_back();
      out_.vmovups(in_memory(index), out_.vector(own.home));
    }
    holder(std::exchange(own.home, -1)) = -1;
  }

  /// It leaves the operands of the instruction in hand where they are.
  int free_register() {
    const auto next_use = [&](Register index) {
      if (index < 0) return std::numeric_limits<Register>::max();
      const Value& own = value(index);
      return own.is_pinned ? -1 : own.uses[own.next];
    };
    const auto farthest = std::ranges::max_element(holders_, {}, next_use);
    const auto home = static_cast<int>(farthest - holders_.begin());
    if (*farthest >= 0) spill(*farthest);
    return home;
  }

  Vector in_register(Register index) {
    if (value(index).home < 0) {
      const int home = free_register();
      out_.vmovups(out_.vector(home), in_memory(index));
      holder(value(index).home = home) = index;
    }
    return out_.vector(value(index).home);
  }

  /// A register for the result, which is that of an operand if this is its last use.
  Vector result() {
    const std::span<const Register> operands = code_[now_].operands();
    const auto ending = std::ranges::find_if(operands, [&](Register index) { return ends(index); });
    value(now_).home = ending != operands.end() ? value(*ending).home : free_register();
    return out_.vector(value(now_).home);
  }

  /// Calls `use(operand)` with the value in its register or else in memory.
  template <class Use>
  void anywhere(Register index, const Use& use) {
    value(index).home >= 0 ? use(out_.vector(value(index).home)) : use(in_memory(index));
  }

  /// The same for an instruction that overwrites its operand `held`.
  Vector result_holding(Register held) {
    const bool overwrites = ends(held);
    value(now_).home = overwrites ? value(held).home : free_register();
    const Vector to = out_.vector(value(now_).home);
    if (!overwrites) anywhere(held, [&](const Xbyak::Operand& from) { out_.vmovups(to, from); });
    return to;
  }

  void write_instruction() {
    const Instruction& instruction = code_[now_];
    if (value(now_).is_at_hand) {
      if (instruction.code == Code::load && value(now_).uses.size() > 1) in_register(now_);
      return;
    }
    write_operation(instruction);
    for (const Register operand : instruction.operands()) {
      Value& own = value(operand);
      if (++own.next < own.uses.size() || own.is_pinned) continue;
      if (own.home >= 0) holder(std::exchange(own.home, -1)) = -1;
      if (own.spilled_at >= 0 && operand >= loop_start()) free_places_.push_back(own.spilled_at);
    }
    if (value(now_).home >= 0) holder(value(now_).home) = now_;
  }

  void write_operation(const Instruction& instruction) {
    auto [a, b, c] = instruction.in;
    switch (instruction.code) {
      case Code::uniform: {
        const Vector to = result();
        out_.mov(rax, qword[rdi + offsetof(StepArguments, uniforms)]);
        return out_.vpbroadcastq(to, qword[rax + 8 * static_cast<std::size_t>(instruction.number)]);
      }
      case Code::position:
        return out_.vpbroadcastd(result(), dword[rdi + offsetof(StepArguments, position)]);
      case Code::load: {
        const Vector to = result();
        if (instruction.type == instruction.from) return out_.vmovups(to, place_of(instruction));
        return out_.load_widened(instruction, to, place_of(instruction));
      }
      case Code::window: {
        const Vector to = result();
        return out_.load_window(to, address_of(instruction.stream), code_.windows.data() + instruction.number);
      }
      case Code::store: {
        const Vector from = in_register(a);
        const bool streams = streams_ && code_.streams[static_cast<std::size_t>(instruction.stream)].is_far;
        return streams ? out_.vmovntps(place_of(instruction), from) : out_.vmovups(place_of(instruction), from);
      }
      case Code::guard:
        return out_.jump_if_any(in_register(a), done_);
      case Code::fused:
        return write_fused(instruction);
      default:
        break;
    }
    if (b >= 0 && value(a).home < 0 && may_swap(instruction)) std::swap(a, b);
    const Vector first = in_register(a);
    if (b < 0) return out_.unary(instruction, result(), first);
    if (instruction.code == Code::shuffle)
      return out_.shuffle(c < 0 ? result() : result_holding(c), first, in_memory(b), kept_by(code_[b]), c >= 0);
    if (instruction.code != Code::select) {
      const Vector to = result();
      return anywhere(b, [&](const Xbyak::Operand& second) { out_.binary(instruction, to, first, second); });
    }
    const Vector otherwise = in_register(c);
    const Vector to = result();
    anywhere(b, [&](const Xbyak::Operand& chosen) { out_.select(to, first, chosen, otherwise); });
  }

  std::uint64_t kept_by(const Instruction& indices) const {
    std::uint64_t bits = 0;
    for (int i = 0; i < code_.shape.bytes; ++i)
      bits |= (code_.constants[static_cast<std::size_t>(indices.number + i)] < std::byte{128} ? std::uint64_t{1} : 0)
              << i;
    return bits;
  }

  /// The instruction overwrites one of its operands.
  void write_fused(const Instruction& instruction) {
    auto [a, b, c] = instruction.in;
    if (!ends(a) && (ends(b) || value(a).home < 0)) std::swap(a, b);
    const bool holds_addend = ends(c) || (!ends(a) && value(c).home < 0);
    const Register held = holds_addend ? c : a;
    const Register first = holds_addend ? a : b;
    const Register second = holds_addend ? b : c;
    if (value(first).home < 0 && value(second).home < 0) in_register(first);
    const Vector to = result_holding(held);
    anywhere(first, [&](const Xbyak::Operand& one) {
      anywhere(second,
               [&](const Xbyak::Operand& other) { out_.multiply_add(instruction.type, to, holds_addend, one, other); });
    });
  }

  /// Every step must start with the registers alike. So the invariants go to memory, and those that are used most come
  /// back into the registers that the loop can spare.
  void keep_invariants() {
    for (const Register index : std::vector(holders_)) {
      if (index >= 0) spill(index);
    }
    std::vector<Register> candidates;
    for (Register index = 0; index < loop_start(); ++index) {
      const Register last = value(index).uses.back();
      const auto shuffles = [&](Register use) { return code_[use].code == Code::shuffle; };
      if (last >= loop_start() && std::ranges::none_of(value(index).uses, shuffles)) candidates.push_back(index);
    }
    std::ranges::stable_sort(candidates, std::greater(),
                             [&](Register index) { return value(index).uses.size() - value(index).next; });
    // An instruction may need up to three more for operands that are in memory.
    candidates.resize(
        std::min(candidates.size(),
                 static_cast<std::size_t>(std::max(out_.register_count() - std::ranges::max(code_.alive()) - 3, 0))));
    for (const Register index : candidates) {
      in_register(index);
      value(index).is_pinned = true;
    }
  }

  void prefetch() {
    const CoreTraits core = core_traits();
    for (int index = 0; const RowStream& stream : code_.streams) {
      const bool is_input = stream.role == RowStream::Role::input;
      if (stream.is_far && (is_input || (!streams_ && core.prefetches_output))) {
        const Xbyak::Reg64 address = address_of(index);
        for (std::int64_t byte = 0; byte < stream.bytes_for(code_.step_units); byte += 64)
          out_.prefetcht0(ptr[address + static_cast<std::size_t>(
                                            (is_input ? core.formula_prefetch : output_prefetch_bytes) + byte)]);
      }
      ++index;
    }
  }

  void advance() {
    if (code_.streams.size() > stream_registers.size()) out_.mov(rax, qword[rdi + offsetof(StepArguments, streams)]);
    for (std::size_t index = 0; index < code_.streams.size(); ++index) {
      const auto bytes = static_cast<std::uint32_t>(code_.streams[index].bytes_for(code_.step_units));
      if (bytes == 0) continue;
      index < stream_registers.size() ? out_.add(stream_registers[index], bytes)
                                      : out_.add(qword[rax + 8 * index], bytes);
    }
    if (std::ranges::count(code_.instructions, Code::position, &Instruction::code) > 0)
      out_.add(dword[rdi + offsetof(StepArguments, position)], static_cast<std::uint32_t>(code_.step_units));
  }

  X86Instructions& out_;
  const VectorCode& code_;
  bool streams_;
  const std::byte* constants_ = nullptr;
  std::vector<Value> values_;
  /// What each register holds, or -1.
  std::vector<Register> holders_;
  std::int64_t workspace_bytes_;
  std::vector<std::int64_t> free_places_;
  Register now_ = 0;
  Xbyak::Label done_;
};

std::size_t most_bytes_for(std::span<const VectorCode> codes) {
  std::size_t bytes = 0;
  for (const VectorCode& code : codes) {
    // A step has at most 32 cache lines of a stream to prefetch.
    bytes += code.constants.size() +
             2 * (512 + most_instruction_bytes * code.instructions.size() + 300 * code.streams.size());
  }
  // On Windows, Xbyak takes it from the heap, whose next block must not share a page that becomes read-only.
  return static_cast<std::size_t>(round_up(static_cast<std::int64_t>(bytes), page_bytes));
}

class X86Code final : public MachineCode {
 public:
  explicit X86Code(std::span<const VectorCode> codes) : out_(most_bytes_for(codes), codes.front().shape) {
    // UBSan reads the 8 bytes before each function that is called, so none may start the mapping.
    out_.dq(0);
    for (const VectorCode& code : codes) {
      out_.align(64);
      const auto* const constants = out_.getCurr<const std::byte*>();
      out_.db(reinterpret_cast<const std::uint8_t*>(code.constants.data()), code.constants.size());
      const bool may_stream = std::ranges::any_of(code.streams, [](const RowStream& stream) {
        return stream.role == RowStream::Role::output && stream.is_far;
      });
      for (const bool streams : {false, true}) {
        functions_.push_back(streams && !may_stream ? functions_.back() : out_.getCurr<StepFunction>());
        if (streams && !may_stream) continue;
        LoopWriter writer(out_, code, streams);
        writer.set_constants(constants);
        writer.write();
        workspace_bytes_ = std::max(workspace_bytes_, writer.workspace_bytes());
      }
    }
    out_.write_masks();
    out_.setProtectModeRE();
  }

  StepFunction function(std::size_t code, bool streams) const override {
    return functions_[2 * code + (streams ? 1 : 0)];
  }
  std::int64_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  X86Instructions out_;
  std::vector<StepFunction> functions_;
  std::int64_t workspace_bytes_ = 0;
};

bool needs_long_integers(const VectorCode& code) {
  return std::ranges::any_of(code.instructions, [](const Instruction& instruction) {
    // Masks of doubles are widened and narrowed as such integers.
    if (instruction.code == Code::widen) return instruction.type == LaneType::i64 && instruction.from == LaneType::u32;
    if (instruction.code == Code::narrow) return instruction.from == LaneType::i64 && instruction.type == LaneType::f32;
    return instruction.code != Code::bit_and && instruction.code != Code::bit_or && instruction.code != Code::bit_xor &&
           (instruction.type == LaneType::i64 || instruction.from == LaneType::i64);
  });
}

}  // namespace

std::optional<VectorShape> machine_shape(int bytes) {
  if (bytes == 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return VectorShape{32, 16, 16};
  const bool has_avx512 =
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (bytes == 64 && has_avx512) return VectorShape{64, __builtin_cpu_supports("avx512vbmi") ? 64 : 16, 32};
  return std::nullopt;
}

std::unique_ptr<MachineCode> generate(std::span<const VectorCode> codes) {
  if (std::ranges::any_of(codes, needs_long_integers)) return nullptr;
  try {
    return std::make_unique<X86Code>(codes);
  } catch (const Xbyak::Error& error) {
    if (error == Xbyak::ERR_CANT_PROTECT || error == Xbyak::ERR_CANT_ALLOC) return nullptr;
    throw;
  }
}

}  // namespace pixlane::simd

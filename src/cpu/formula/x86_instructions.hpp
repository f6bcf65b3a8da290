// The AVX2 and AVX-512 instructions for each instruction of vector code, once its operands have their places.
#pragma once

#include <xbyak/xbyak.h>

#include "cpu/formula/vector_code.hpp"

namespace pixlane::simd {

/// It uses the last vector register and the mask register k1 for itself. A mask is a vector in both instruction sets.
class X86Instructions : public Xbyak::CodeGenerator {
 public:
  using Vector = Xbyak::Ymm;
  using Operand = Xbyak::Operand;

  X86Instructions(std::size_t most_bytes, VectorShape shape)
      : CodeGenerator(most_bytes, Xbyak::DontSetProtectRWE), shape_(shape) {}

  /// Not counting its own.
  int register_count() const { return is_wide() ? 31 : 15; }
  Vector vector(int index) const { return is_wide() ? Vector(index, Operand::ZMM, 512) : Vector(index); }

  /// `to` may be any of the operands' registers.
  void unary(const Instruction& instruction, const Vector& to, const Vector& a);
  void binary(const Instruction& instruction, const Vector& to, const Vector& a, const Operand& b);
  void select(const Vector& to, const Vector& mask, const Operand& a, const Vector& b);
  /// `to` holds one of the three operands: `a`, or `c` if it `holds_addend`. The other two are in order, and at most
  /// one of them is in memory.
  void multiply_add(LaneType type, const Vector& to, bool holds_addend, const Operand& first, const Operand& second);
  /// `indices` are a constant, and `kept` has a bit for each of them that is below 128. If it `merges`, the other bytes
  /// of `to` stay.
  void shuffle(const Vector& to, const Vector& a, const Xbyak::Address& indices, std::uint64_t kept, bool merges);
  /// The data that the shuffles refer to. It follows all code.
  void write_masks();
  void load_widened(const Instruction& instruction, const Vector& to, const Operand& from);
  /// `window` is an entry of VectorCode::windows.
  void load_window(const Vector& to, const Xbyak::Reg64& stream, const std::int64_t* window);
  void jump_if_any(const Vector& mask, const Xbyak::Label& label);

 private:
  bool is_wide() const { return shape_.bytes == 64; }
  Vector spare() const { return vector(register_count()); }
  Xbyak::Xmm half_of(const Vector& whole) const {
    return is_wide() ? Xbyak::Xmm(Operand::YMM, whole.getIdx()) : Xbyak::Xmm(whole.getIdx());
  }

  void compare(const Instruction& instruction, const Vector& to, const Vector& a, const Operand& b);
  void shift(const Instruction& instruction, const Vector& to, const Vector& a);
  void narrow(const Instruction& instruction, const Vector& to, const Vector& a, const Operand& b);

  VectorShape shape_;
  std::map<std::uint64_t, Xbyak::Label> masks_;
};

}  // namespace pixlane::simd

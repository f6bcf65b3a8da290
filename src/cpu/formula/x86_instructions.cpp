#include "cpu/formula/x86_instructions.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixlane::simd {
namespace {

using Xbyak::Xmm;
using Generator = Xbyak::CodeGenerator;
using ThreeOperands = void (Generator::*)(const Xmm&, const Xmm&, const Xbyak::Operand&);
using TwoOrThree = void (Generator::*)(const Xmm&, const Xbyak::Operand&, const Xbyak::Operand&);

/// The one of these that suits lanes of `type`.
template <class T>
T by_width(LaneType type, T bytes, T words, T longer) {
  return bytes_in(type) == 1 ? bytes : (bytes_in(type) == 2 ? words : longer);
}

bool is_signed(LaneType type) { return type == LaneType::i8 || type == LaneType::i16 || type == LaneType::i32; }

/// Null for one that floats share with no integers, or that needs more than one instruction.
TwoOrThree float_arithmetic(Code code, LaneType type) {
  const bool is_single = type == LaneType::f32;
  switch (code) {
    case Code::add:
      return is_single ? &Generator::vaddps : &Generator::vaddpd;
    case Code::subtract:
      return is_single ? &Generator::vsubps : &Generator::vsubpd;
    case Code::multiply:
      return is_single ? &Generator::vmulps : &Generator::vmulpd;
    case Code::divide:
      return is_single ? &Generator::vdivps : &Generator::vdivpd;
    case Code::minimum:
      return is_single ? &Generator::vminps : &Generator::vminpd;
    case Code::maximum:
      return is_single ? &Generator::vmaxps : &Generator::vmaxpd;
    default:
      return nullptr;
  }
}

ThreeOperands integer_arithmetic(Code code, LaneType type) {
  using Pick = ThreeOperands;
  const auto by_sign = [&](Pick bytes, Pick words, Pick signed_words, Pick longer, Pick signed_longer) {
    return by_width(type, bytes, is_signed(type) ? signed_words : words, is_signed(type) ? signed_longer : longer);
  };
  switch (code) {
    case Code::add:
      return by_width<Pick>(type, &Generator::vpaddb, &Generator::vpaddw, &Generator::vpaddd);
    case Code::subtract:
      return by_width<Pick>(type, &Generator::vpsubb, &Generator::vpsubw, &Generator::vpsubd);
    case Code::multiply:
      return by_width<Pick>(type, nullptr, &Generator::vpmullw, &Generator::vpmulld);
    case Code::multiply_high:
      return &Generator::vpmulhuw;
    case Code::multiply_words:
      return &Generator::vpmaddwd;
    case Code::add_saturated:
      return by_sign(&Generator::vpaddusb, &Generator::vpaddusw, &Generator::vpaddsw, nullptr, nullptr);
    case Code::subtract_saturated:
      return by_sign(&Generator::vpsubusb, &Generator::vpsubusw, &Generator::vpsubsw, nullptr, nullptr);
    case Code::minimum:
      return by_sign(&Generator::vpminub, &Generator::vpminuw, &Generator::vpminsw, &Generator::vpminud,
                     &Generator::vpminsd);
    case Code::maximum:
      return by_sign(&Generator::vpmaxub, &Generator::vpmaxuw, &Generator::vpmaxsw, &Generator::vpmaxud,
                     &Generator::vpmaxsd);
    case Code::shift_left:
      return &Generator::vpsllvd;
    case Code::shift_right:
      return by_sign(nullptr, nullptr, nullptr, &Generator::vpsrlvd, &Generator::vpsravd);
    case Code::pack:
      return by_sign(&Generator::vpackuswb, &Generator::vpackusdw, &Generator::vpackssdw, nullptr, nullptr);
    default:
      return nullptr;
  }
}

}  // namespace

void X86Instructions::binary(const Instruction& instruction, const Vector& to, const Vector& a, const Operand& b) {
  switch (instruction.code) {
    case Code::bit_and:
      return vandps(to, a, b);
    case Code::bit_or:
      return vorps(to, a, b);
    case Code::bit_xor:
      return vxorps(to, a, b);
    case Code::and_not:
      return vandnps(to, a, b);
    case Code::greater:
    case Code::greater_equal:
    case Code::equal:
      return compare(instruction, to, a, b);
    case Code::narrow:
      return narrow(instruction, to, a, b);
    case Code::order:
      if (b.isMEM()) vmovups(spare(), b);
      return vpermd(to, b.isMEM() ? spare() : vector(b.getIdx()), a);
    default:
      break;
  }
  if (is_float(instruction.type)) {
    if (const TwoOrThree emit = float_arithmetic(instruction.code, instruction.type)) return (this->*emit)(to, a, b);
  } else if (const ThreeOperands emit = integer_arithmetic(instruction.code, instruction.type)) {
    return (this->*emit)(to, a, b);
  }
  fail<InternalError>("x86 has no instruction for vector code {}", static_cast<int>(instruction.code));
}

void X86Instructions::compare(const Instruction& instruction, const Vector& to, const Vector& a, const Operand& b) {
  // These are false for NaN, and raise nothing.
  constexpr std::uint8_t equal = 0x00;
  constexpr std::uint8_t greater_equal = 0x1D;
  constexpr std::uint8_t greater = 0x1E;
  const LaneType type = instruction.type;
  const bool is_equal = instruction.code == Code::equal;
  const std::uint8_t test = is_equal ? equal : (instruction.code == Code::greater ? greater : greater_equal);
  const auto compare_to = [&](const auto& result) {
    if (type == LaneType::f32) return vcmpps(result, a, b, test);
    if (type == LaneType::f64) return vcmppd(result, a, b, test);
    if (bytes_in(type) == 1) return is_equal ? vpcmpeqb(result, a, b) : vpcmpgtb(result, a, b);
    if (bytes_in(type) == 2) return is_equal ? vpcmpeqw(result, a, b) : vpcmpgtw(result, a, b);
    return is_equal ? vpcmpeqd(result, a, b) : vpcmpgtd(result, a, b);
  };
  if (!is_wide()) return compare_to(to);
  compare_to(k1);
  if (type == LaneType::f64) return vpmovm2q(to, k1);
  (this->*by_width(type, &Generator::vpmovm2b, &Generator::vpmovm2w, &Generator::vpmovm2d))(to, k1);
}

void X86Instructions::narrow(const Instruction& instruction, const Vector& to, const Vector& a, const Operand& b) {
  if (instruction.from == LaneType::i64 && !is_wide()) {
    vshufps(to, a, b, 0x88);
    return vpermq(to, to, 0xD8);
  }
  const auto halve = [&](const Vector& half, const Operand& whole) {
    if (instruction.from == LaneType::i64) {
      vpmovqd(half_of(half), vector(whole.getIdx()));
    } else if (instruction.type == LaneType::f32) {
      vcvtpd2ps(half_of(half), whole);
    } else {
      vcvtpd2dq(half_of(half), whole);
    }
  };
  if (b.isMEM()) vmovups(spare(), b);
  halve(spare(), b.isMEM() ? spare() : vector(b.getIdx()));
  halve(to, a);
  if (is_wide()) return vinsertf64x4(Xbyak::Zmm(to.getIdx()), Xbyak::Zmm(to.getIdx()), half_of(spare()), 1);
  vinsertf128(to, to, half_of(spare()), 1);
}

void X86Instructions::shift(const Instruction& instruction, const Vector& to, const Vector& a) {
  const auto bits = static_cast<std::uint8_t>(instruction.number);
  const bool is_short = bytes_in(instruction.type) == 2;
  if (instruction.code == Code::shift_left) return is_short ? vpsllw(to, a, bits) : vpslld(to, a, bits);
  if (is_signed(instruction.type)) return is_short ? vpsraw(to, a, bits) : vpsrad(to, a, bits);
  return is_short ? vpsrlw(to, a, bits) : vpsrld(to, a, bits);
}

void X86Instructions::unary(const Instruction& instruction, const Vector& to, const Vector& a) {
  const bool is_single = instruction.type == LaneType::f32;
  switch (instruction.code) {
    case Code::absolute:
      return bytes_in(instruction.type) == 2 ? vpabsw(to, a) : vpabsd(to, a);
    case Code::root:
      return is_single ? vsqrtps(to, a) : vsqrtpd(to, a);
    case Code::round: {
      // Bit 3 keeps it from raising the inexact flag.
      const auto mode = static_cast<std::uint8_t>(8 | instruction.number);
      if (is_wide()) return is_single ? vrndscaleps(to, a, mode) : vrndscalepd(to, a, mode);
      return is_single ? vroundps(to, a, mode) : vroundpd(to, a, mode);
    }
    case Code::convert:
      return is_single ? vcvtdq2ps(to, a) : vcvtps2dq(to, a);
    case Code::truncate:
      return vcvttps2dq(to, a);
    case Code::widen:
      if (instruction.number == 0) return load_widened(instruction, to, half_of(a));
      is_wide() ? vextractf64x4(half_of(to), Xbyak::Zmm(a.getIdx()), 1) : vextractf128(half_of(to), a, 1);
      return load_widened(instruction, to, half_of(to));
    case Code::to_half:
      vcvtps2ph(half_of(to), a, 0);
      return vpmovzxwd(to, half_of(to));
    case Code::from_half:
      if (is_wide()) {
        vpmovdw(half_of(to), a);
      } else {
        vpackusdw(to, a, a);
        vpermq(to, to, 0xD8);
      }
      return vcvtph2ps(to, half_of(to));
    default:
      return shift(instruction, to, a);
  }
}

void X86Instructions::load_widened(const Instruction& instruction, const Vector& to, const Operand& from) {
  const bool to_words = bytes_in(instruction.type) == 2;
  switch (instruction.from) {
    case LaneType::u8:
      return to_words ? vpmovzxbw(to, from) : vpmovzxbd(to, from);
    case LaneType::i8:
      return vpmovsxbw(to, from);
    case LaneType::u16:
      return vpmovzxwd(to, from);
    case LaneType::i16:
      return vpmovsxwd(to, from);
    case LaneType::f32:
      return vcvtps2pd(to, from);
    default:
      return instruction.type == LaneType::f64 ? vcvtdq2pd(to, from) : vpmovsxdq(to, from);
  }
}

void X86Instructions::select(const Vector& to, const Vector& mask, const Operand& a, const Vector& b) {
  if (!is_wide()) return vpblendvb(to, b, a, mask);
  // The instruction overwrites its first operand, and its table says which of the three is the mask.
  if (to.getIdx() == b.getIdx()) return vpternlogd(to, mask, a, 0xB8);
  if (!a.isMEM() && to.getIdx() == a.getIdx()) return vpternlogd(to, mask, b, 0xE2);
  if (to.getIdx() != mask.getIdx()) vmovaps(to, mask);
  vpternlogd(to, b, a, 0xAC);
}

void X86Instructions::multiply_add(LaneType type, const Vector& to, bool holds_addend, const Operand& first,
                                   const Operand& second) {
  const bool is_single = type == LaneType::f32;
  const Vector in_register = vector(first.isMEM() ? second.getIdx() : first.getIdx());
  const Operand& other = first.isMEM() ? first : second;
  if (holds_addend) return is_single ? vfmadd231ps(to, in_register, other) : vfmadd231pd(to, in_register, other);
  if (first.isMEM()) return is_single ? vfmadd132ps(to, in_register, other) : vfmadd132pd(to, in_register, other);
  return is_single ? vfmadd213ps(to, in_register, other) : vfmadd213pd(to, in_register, other);
}

void X86Instructions::shuffle(const Vector& to, const Vector& a, const Xbyak::Address& indices, std::uint64_t kept,
                              bool merges) {
  if (shape_.block_bytes == 16) return vpshufb(to, a, indices);
  vmovups(spare(), indices);
  if (kept == ~std::uint64_t{0}) return vpermb(to, spare(), a);
  // From a register it would take the port that Intel's cores shuffle on.
  kmovq(k1, ptr[rip + masks_[kept]]);
  vpermb(merges ? to | k1 : to | k1 | T_z, spare(), a);
}

void X86Instructions::write_masks() {
  align(8);
  for (auto& [bits, label] : masks_) {
    L(label);
    dq(bits);
  }
}

void X86Instructions::load_window(const Vector& to, const Xbyak::Reg64& stream, const std::int64_t* window) {
  const std::span starts(window + 1, static_cast<std::size_t>(shape_.bytes / shape_.block_bytes));
  const auto at = [&](std::size_t block) { return ptr[stream + static_cast<std::size_t>(starts[block])]; };
  if (starts.size() == 1)
    return vmovups(Xmm(window[0] == 64 ? Operand::ZMM : (window[0] == 32 ? Operand::YMM : Operand::XMM), to.getIdx()),
                   at(0));
  if (std::ranges::adjacent_find(starts, [](std::int64_t a, std::int64_t b) { return b != a + 16; }) == starts.end())
    return vmovups(to, at(0));
  is_wide() ? vbroadcasti32x4(to, at(0)) : vbroadcasti128(to, at(0));
  for (std::size_t block = 1; block < starts.size(); ++block) {
    if (starts[block] == starts[0]) continue;
    const auto place = static_cast<std::uint8_t>(block);
    is_wide() ? vinserti32x4(to, to, at(block), place) : vinserti128(to, to, at(block), place);
  }
}

void X86Instructions::jump_if_any(const Vector& mask, const Xbyak::Label& label) {
  if (is_wide()) {
    vptestmd(k1, mask, mask);
    kortestw(k1, k1);
  } else {
    vptest(mask, mask);
  }
  jnz(label, T_NEAR);
}

}  // namespace pixlane::simd

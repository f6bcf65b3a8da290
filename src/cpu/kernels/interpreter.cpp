// Runs vector code where no machine code is generated for it. Each instruction is a loop of fixed length from the
// workspace to the workspace, which the compiler turns into this instruction set's vectors.
#include "cpu/kernels/interpreter.hpp"

#include <algorithm>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::size_t code_bytes = interpreted_shape.bytes;
constexpr std::size_t shuffled_bytes = interpreted_shape.block_bytes;

/// No two of these overlap.
struct Operands {
  std::byte* to;
  const std::byte* a;
  const std::byte* b;
  const std::byte* c;
};

/// Sets each lane of type `To` to `function` of that lane of the operands.
template <class To, class From, class Function>
HWY_INLINE void map_lanes(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT a, const std::byte* HWY_RESTRICT b,
                          const std::byte* HWY_RESTRICT c, std::int64_t count, const Function& function) {
  for (std::int64_t i = 0; i < count; ++i)
    set_sample(to, i, static_cast<To>(function(sample_at<From>(a, i), sample_at<From>(b, i), sample_at<From>(c, i))));
}

template <class T, class To = T, class Function>
HWY_INLINE void each_lane(const Operands& in, const Function& function) {
  map_lanes<To, T>(in.to, in.a, in.b, in.c, code_bytes / sizeof(T), function);
}

template <class To, class From>
HWY_INLINE To converted(From value) {
  if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    constexpr To least = std::numeric_limits<To>::min();
    const From whole = std::nearbyint(value);
    return whole >= static_cast<From>(least) && whole < -static_cast<From>(least) ? static_cast<To>(whole) : least;
  } else {
    return static_cast<To>(value);
  }
}

/// As many lanes as the wider of the two types has.
template <class To, class From>
HWY_INLINE void convert_lanes(std::byte* to, const std::byte* from) {
  map_lanes<To, From>(to, from, from, from, code_bytes / std::max(sizeof(To), sizeof(From)),
                      [](From a, From, From) PIXLANE_INLINE { return converted<To>(a); });
}

void convert_lanes(LaneType to_type, LaneType from_type, std::byte* to, const std::byte* from) {
  using std::int16_t, std::int32_t, std::int64_t;
  const bool to_float = is_float(to_type);
  switch (from_type) {
    case LaneType::u8:
      return bytes_in(to_type) == 2 ? convert_lanes<int16_t, std::uint8_t>(to, from)
                                    : convert_lanes<int32_t, std::uint8_t>(to, from);
    case LaneType::i8:
      return convert_lanes<int16_t, std::int8_t>(to, from);
    case LaneType::u16:
      return convert_lanes<int32_t, std::uint16_t>(to, from);
    case LaneType::i16:
      return convert_lanes<int32_t, int16_t>(to, from);
    case LaneType::u32:
      return convert_lanes<int64_t, std::uint32_t>(to, from);
    case LaneType::i32:
      if (to_type == LaneType::f32) return convert_lanes<float, int32_t>(to, from);
      return to_float ? convert_lanes<double, int32_t>(to, from) : convert_lanes<int64_t, int32_t>(to, from);
    case LaneType::f32:
      return to_float ? convert_lanes<double, float>(to, from) : convert_lanes<int32_t, float>(to, from);
    case LaneType::f64:
      if (to_type == LaneType::i64) return convert_lanes<int64_t, double>(to, from);
      return to_float ? convert_lanes<float, double>(to, from) : convert_lanes<int32_t, double>(to, from);
    case LaneType::i64:
      if (to_type == LaneType::f64) return convert_lanes<double, int64_t>(to, from);
      return to_float ? convert_lanes<float, int64_t>(to, from) : convert_lanes<int32_t, int64_t>(to, from);
  }
}

template <class T>
HWY_INLINE T saturated(std::int32_t value) {
  return static_cast<T>(std::min<std::int32_t>(std::max<std::int32_t>(value, std::numeric_limits<T>::min()),
                                               std::numeric_limits<T>::max()));
}

template <class T>
void on_floats(const Instruction& instruction, const Operands& in) {
  switch (instruction.code) {
    case Code::divide:
      return each_lane<T>(in, [](T a, T b, T) PIXLANE_INLINE { return a / b; });
    case Code::fused:
      return each_lane<T>(in, [](T a, T b, T c) PIXLANE_INLINE { return std::fma(a, b, c); });
    case Code::root:
      return each_lane<T>(in, [](T a, T, T) PIXLANE_INLINE { return std::sqrt(a); });
    default:
      break;
  }
  for (std::size_t byte = 0; byte < code_bytes; byte += vector_bytes) {
    const Vec<T> v = load<T>(in.a + byte);
    const Vec<T> whole =
        instruction.number == 0 ? hn::Round(v) : (instruction.number == 1 ? hn::Floor(v) : hn::Ceil(v));
    // Without an instruction for it, Highway loses the sign of a zero.
    put(hn::CopySign(whole, v), in.to + byte);
  }
}

template <class T>
void on_integers(const Instruction& instruction, const Operands& in) {
  // Narrow lanes are promoted to `int`, whose product could overflow.
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  constexpr T bits = 8 * sizeof(T);
  const auto shifted = [&](const auto& shift) PIXLANE_INLINE {
    if (instruction.in[1] >= 0) return each_lane<T>(in, [&](T a, T b, T) PIXLANE_INLINE { return shift(a, b); });
    each_lane<T>(in, [&, by = static_cast<T>(instruction.number)](T a, T, T) PIXLANE_INLINE { return shift(a, by); });
  };
  switch (instruction.code) {
    case Code::absolute:
      return each_lane<T>(
          in, [](T a, T, T) PIXLANE_INLINE { return a > 0 ? static_cast<Bits>(a) : 0 - static_cast<Bits>(a); });
    case Code::shift_left:
      return shifted([](T a, T by)
                         PIXLANE_INLINE { return static_cast<Bits>(by) < bits ? static_cast<Bits>(a) << by : 0; });
    case Code::shift_right:
      return shifted([](T a, T by)
                         PIXLANE_INLINE { return static_cast<Bits>(by) < bits ? a >> by : a >> (bits - 1) >> 1; });
    default:
      break;
  }
  if constexpr (sizeof(T) <= 2) {
    if (instruction.code == Code::add_saturated)
      return each_lane<T>(in, [](T a, T b, T) PIXLANE_INLINE { return saturated<T>(a + b); });
    if (instruction.code == Code::subtract_saturated)
      return each_lane<T>(in, [](T a, T b, T) PIXLANE_INLINE { return saturated<T>(a - b); });
    if (instruction.code == Code::multiply_high)
      return each_lane<T>(in,
                          [](T a, T b, T) PIXLANE_INLINE { return static_cast<Bits>(a) * static_cast<Bits>(b) >> 16; });
    using Wide = std::conditional_t<sizeof(T) == 1, std::int16_t, std::int32_t>;
    for (std::size_t byte = 0; byte < code_bytes; byte += shuffled_bytes) {
      for (const std::size_t half : {0U, 1U}) {
        const std::byte* const from = (half == 0 ? in.a : in.b) + byte;
        map_lanes<T, Wide>(in.to + byte + half * shuffled_bytes / 2, from, from, from, shuffled_bytes / sizeof(Wide),
                           [](Wide a, Wide, Wide) PIXLANE_INLINE { return saturated<T>(a); });
      }
    }
  } else if constexpr (sizeof(T) == 8) {
    // The lanes past a row's end may hold anything.
    each_lane<T>(in, [wants_quotient = instruction.code == Code::floor_divide](T a, T b, T) -> T {
      if (b == 0 || a == std::numeric_limits<T>::min()) return 0;
      const bool is_above = a % b != 0 && (a < 0) != (b < 0);
      return wants_quotient ? a / b - (is_above ? 1 : 0) : a % b + (is_above ? b : 0);
    });
  }
}

template <class T>
void on_lanes(const Instruction& instruction, const Operands& in) {
  using Wrapping =
      std::conditional_t<!std::is_integral_v<T>, T, std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;
  using Truth = hwy::MakeSigned<T>;
  switch (instruction.code) {
    case Code::add:
      return each_lane<T>(
          in, [](T a, T b, T) PIXLANE_INLINE { return static_cast<Wrapping>(a) + static_cast<Wrapping>(b); });
    case Code::subtract:
      return each_lane<T>(
          in, [](T a, T b, T) PIXLANE_INLINE { return static_cast<Wrapping>(a) - static_cast<Wrapping>(b); });
    case Code::multiply:
    case Code::multiply_words:
      return each_lane<T>(
          in, [](T a, T b, T) PIXLANE_INLINE { return static_cast<Wrapping>(a) * static_cast<Wrapping>(b); });
    case Code::minimum:
      return each_lane<T>(in, [](T a, T b, T) PIXLANE_INLINE { return a < b ? a : b; });
    case Code::maximum:
      return each_lane<T>(in, [](T a, T b, T) PIXLANE_INLINE { return a > b ? a : b; });
    case Code::greater:
      return each_lane<T, Truth>(in, [](T a, T b, T) PIXLANE_INLINE { return a > b ? -1 : 0; });
    case Code::greater_equal:
      return each_lane<T, Truth>(in, [](T a, T b, T) PIXLANE_INLINE { return a >= b ? -1 : 0; });
    case Code::equal:
      return each_lane<T, Truth>(in, [](T a, T b, T) PIXLANE_INLINE { return a == b ? -1 : 0; });
    default:
      break;
  }
  if constexpr (std::is_integral_v<T>) {
    on_integers<T>(instruction, in);
  } else {
    on_floats<T>(instruction, in);
  }
}

// Highway's own conversions truncate, and lose infinities, on targets with no instruction for them.

HWY_INLINE F32 from_half(I32 half) {
  const I32 size = half & splat<std::int32_t>(0x7FFF);
  const I32 finite = as<std::int32_t>(as<float>(hn::ShiftLeft<13>(size)) * splat<float>(0x1p112));
  const I32 special = hn::IfThenElseZero(size > splat<std::int32_t>(0x7BFF), splat<std::int32_t>(0x7F800000));
  return as<float>(finite | special | hn::ShiftLeft<16>(half ^ size));
}

HWY_INLINE I32 to_half(F32 v) {
  const auto number = [](std::int32_t value) PIXLANE_INLINE { return splat<std::int32_t>(value); };
  const I32 size = as<std::int32_t>(hn::Abs(v));
  // Adding a half leaves a denormal's rounded bits at the bottom.
  const I32 denormal = as<std::int32_t>(hn::Abs(v) + splat<float>(0.5)) - number(0x3F000000);
  const I32 normal = hn::ShiftRight<13>(size - number(0x38000000 - 0xFFF) + (hn::ShiftRight<13>(size) & number(1)));
  I32 half = hn::IfThenElse(size < number(0x38800000), denormal, hn::Min(normal, number(0x7C00)));
  half = hn::IfThenElse(size > number(0x7F800000), number(0x7E00), half);
  return half | (hn::ShiftRight<16>(as<std::int32_t>(v)) & number(0x8000));
}

template <class Function>
HWY_INLINE void each_vector(const Operands& in, const Function& function) {
  for (std::size_t byte = 0; byte < code_bytes; byte += vector_bytes)
    put(function(load<std::int32_t>(in.a + byte), load<std::int32_t>(in.b + byte), load<std::int32_t>(in.c + byte)),
        in.to + byte);
}

void compute(const Instruction& instruction, const Operands& in) {
  switch (instruction.code) {
    case Code::bit_and:
      return each_vector(in, [](I32 a, I32 b, I32) PIXLANE_INLINE { return a & b; });
    case Code::bit_or:
      return each_vector(in, [](I32 a, I32 b, I32) PIXLANE_INLINE { return a | b; });
    case Code::bit_xor:
      return each_vector(in, [](I32 a, I32 b, I32) PIXLANE_INLINE { return a ^ b; });
    case Code::and_not:
      return each_vector(in, [](I32 a, I32 b, I32) PIXLANE_INLINE { return hn::AndNot(a, b); });
    case Code::select:
      return each_vector(in, [](I32 a, I32 b, I32 c) PIXLANE_INLINE { return (a & b) | hn::AndNot(a, c); });
    case Code::shuffle:
      return each_vector(in, [](I32 a, I32 b, I32) PIXLANE_INLINE { return hn::TableLookupBytesOr0(a, b); });
    case Code::to_half:
      return each_vector(in, [](I32 a, I32, I32) PIXLANE_INLINE { return to_half(as<float>(a)); });
    case Code::from_half:
      return each_vector(in, [](I32 a, I32, I32) PIXLANE_INLINE { return from_half(a); });
    case Code::order:
      return each_lane<std::int32_t>(
          in, [&](auto, std::int32_t b, auto) PIXLANE_INLINE { return sample_at<std::int32_t>(in.a, b); });
    case Code::convert:
    case Code::widen:
      return convert_lanes(instruction.type, instruction.from, in.to,
                           in.a + instruction.number * std::int64_t{code_bytes / 2});
    case Code::truncate:
      return each_lane<float, std::int32_t>(
          in, [](float a, float, float) PIXLANE_INLINE { return converted<std::int32_t>(std::trunc(a)); });
    case Code::narrow:
      convert_lanes(instruction.type, instruction.from, in.to, in.a);
      return convert_lanes(instruction.type, instruction.from, in.to + code_bytes / 2, in.b);
    default:
      break;
  }
  constexpr std::array by_type{on_lanes<std::uint8_t>, on_lanes<std::int8_t>,   on_lanes<std::uint16_t>,
                               on_lanes<std::int16_t>, on_lanes<std::uint32_t>, on_lanes<std::int32_t>,
                               on_lanes<float>,        on_lanes<double>,        on_lanes<std::int64_t>};
  by_type[static_cast<std::size_t>(instruction.type)](instruction, in);
}

}  // namespace

void interpret(const VectorCode& code, const std::int64_t* places, const StepArguments& arguments) {
  const auto place_of = [&](Register index) -> const std::byte* {
    return code[index].code == Code::constant ? code.constants.data() + code[index].number
                                              : arguments.workspace + places[index];
  };
  for (std::int64_t step = 0; step < arguments.steps; ++step) {
    for (Register index = step == 0 ? 0 : static_cast<Register>(code.invariants); index < code.count(); ++index) {
      const Instruction& instruction = code[index];
      std::byte* const to = arguments.workspace + places[index];
      const auto row = [&] {
        const RowStream& stream = code.streams[static_cast<std::size_t>(instruction.stream)];
        if (stream.role == RowStream::Role::scratch) return arguments.workspace;
        return arguments.streams[instruction.stream] + stream.bytes_for(step * code.step_units);
      };
      switch (instruction.code) {
        case Code::constant:
          break;
        case Code::uniform:
          for (std::size_t byte = 0; byte < code_bytes; byte += 8)
            std::memcpy(to + byte, arguments.uniforms + instruction.number, 8);
          break;
        case Code::position:
          for (std::size_t byte = 0; byte < code_bytes; byte += vector_bytes)
            put(splat<std::int32_t>(arguments.position + step * code.step_units), to + byte);
          break;
        case Code::load:
          if (instruction.type == instruction.from) {
            std::memcpy(to, row() + instruction.number, code_bytes);
          } else {
            convert_lanes(instruction.type, instruction.from, to, row() + instruction.number);
          }
          break;
        case Code::window:
          for (std::size_t block = 0; block < code_bytes / shuffled_bytes; ++block)
            std::memcpy(to + block * shuffled_bytes,
                        row() + code.windows[static_cast<std::size_t>(instruction.number) + 1 + block], shuffled_bytes);
          break;
        case Code::store:
          std::memcpy(row() + instruction.number, place_of(instruction.in[0]), code_bytes);
          break;
        default: {
          const auto [a, b, c] = instruction.in;
          compute(instruction, {to, place_of(a), place_of(b < 0 ? a : b), place_of(c < 0 ? a : c)});
        }
      }
    }
  }
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#include "cuda/expression_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "core/samples.hpp"

namespace pixlane::gpu {
namespace {

using formula::Domain;
using formula::Op;
using formula::Ref;

bool is_long(const formula::Node& node) {
  return node.domain == Domain::integer && !formula::Bounds::of(i32).holds(node.bounds);
}

std::string_view type_of(const formula::Node& node) {
  if (node.domain == Domain::truth) return "bool";
  if (node.is_float()) return node.domain == Domain::f32 ? "f32" : "f64";
  return is_long(node) ? "i64" : "i32";
}

class ExpressionWriter {
 public:
  ExpressionWriter(const formula::Expression& expression, std::size_t most_numbers)
      : expression_(expression), most_numbers_(most_numbers), branches_(expression.nodes.size(), unused) {}

  ExpressionText run(Type type) && {
    std::vector<Ref> results = expression_.outputs;
    // Packing bytes saturates them anyway.
    const auto ends_in_bytes = [&](Ref ref) {
      const formula::Node& node = expression_[ref];
      if (node.op != Op::saturate || node.type != u8) return false;
      const std::string_view from = type_of(expression_[node.in[0]]);
      return (from == "i32" || from == "f32") && from == type_of(expression_[expression_[results[0]].in[0]]);
    };
    text_.needs_saturating = type == u8 && std::ranges::all_of(results, ends_in_bytes);
    for (Ref& ref : results) ref = text_.needs_saturating ? expression_[ref].in[0] : ref;
    text_.result_type = text_.needs_saturating ? type_of(expression_[results[0]]) : sample_name(type);

    find_branches(results);
    write(always);
    std::vector<std::string> returned;
    returned.reserve(results.size());
    for (const Ref ref : results) returned.push_back(as(text_.result_type, ref));
    text_.body += fmt::format("return {{{{{}}}}};\n", fmt::join(returned, ", "));
    return std::move(text_);
  }

 private:
  static constexpr Ref unused = -2;
  static constexpr Ref always = -1;

  Ref& branch_of(Ref ref) { return branches_[static_cast<std::size_t>(ref)]; }

  /// A node that only the rare operand of one Op::rarely needs belongs to that one's branch.
  void find_branches(const std::vector<Ref>& results) {
    for (const Ref ref : results) branch_of(ref) = always;
    for (Ref ref = expression_.count() - 1; ref >= 0; --ref) {
      const formula::Node& node = expression_[ref];
      for (int i = 0; i < node.arity() && branch_of(ref) != unused; ++i) {
        const Ref branch = node.op == Op::rarely && i == 1 && branch_of(ref) == always ? ref : branch_of(ref);
        Ref& operand = branch_of(node.in[static_cast<std::size_t>(i)]);
        operand = operand == unused || operand == branch ? branch : always;
      }
    }
  }

  void write(Ref branch) {
    for (Ref ref = 0; ref < (branch == always ? expression_.count() : branch); ++ref) {
      if (branch_of(ref) != branch) continue;
      const formula::Node& node = expression_[ref];
      const std::string_view type = type_of(node);
      if (node.op == Op::rarely && branch == always) {
        text_.body += fmt::format("{} v{} = v{};\nif (v{}) {{\n", type, ref, node.in[2], node.in[0]);
        write(ref);
        text_.body += fmt::format("v{} = v{};\n}}\n", ref, node.in[1]);
      } else {
        text_.body += fmt::format("const auto v{} = static_cast<{}>({});\n", ref, type, value_of(node));
      }
    }
  }

  std::string as(std::string_view type, Ref ref) const {
    return type == type_of(expression_[ref]) ? fmt::format("v{}", ref) : fmt::format("static_cast<{}>(v{})", type, ref);
  }

  std::string word(std::uint32_t bits) {
    if (text_.numbers.size() == most_numbers_) return fmt::format("{:#x}U", bits);
    text_.numbers.push_back(bits);
    return fmt::format("numbers[{}]", text_.numbers.size() - 1);
  }

  std::string constant(const formula::Node& node) {
    if (node.domain == Domain::truth) return node.bounds.low != 0 ? "true" : "false";
    if (node.domain == Domain::f32)
      return fmt::format("__uint_as_float({})", word(std::bit_cast<std::uint32_t>(static_cast<float>(node.number()))));
    const std::uint64_t bits = node.is_float() ? node.number_bits : static_cast<std::uint64_t>(node.bounds.low);
    std::string low = word(static_cast<std::uint32_t>(bits));
    if (type_of(node) == "i32") return low;
    const std::string whole =
        fmt::format("static_cast<i64>({} | u64{{{}}} << 32)", low, word(static_cast<std::uint32_t>(bits >> 32)));
    return node.is_float() ? fmt::format("__longlong_as_double({})", whole) : whole;
  }

  std::string value_of(const formula::Node& node) {
    const auto operands = std::span(node.in).first(static_cast<std::size_t>(node.arity()));
    // The type in which all operands and the result fit.
    std::string_view work = operands.empty() ? "" : type_of(expression_[operands.back()]);
    const bool has_long =
        is_long(node) || std::ranges::any_of(operands, [&](Ref ref) { return is_long(expression_[ref]); });
    if (work == "i32" || work == "i64") work = has_long && !node.wraps ? "i64" : "i32";
    const auto in = [&](std::size_t index) { return as(work, node.in[index]); };
    // Lanes that a `select` throws away may overflow, which only unsigned integers may do.
    const std::string_view wrapping = work == "i32" ? "u32" : (work == "i64" ? "u64" : work);
    const auto wrapped = [&](std::string_view sign) {
      return fmt::format("{} {} {}", as(wrapping, node.in[0]), sign, as(wrapping, node.in[1]));
    };
    const auto infix = [&](std::string_view sign) { return fmt::format("{} {} {}", in(0), sign, in(1)); };
    const auto call = [&](std::string_view function) {
      std::vector<std::string> arguments;
      for (std::size_t i = 0; i < operands.size(); ++i) arguments.push_back(in(i));
      return fmt::format("{}({})", function, fmt::join(arguments, ", "));
    };
    const bool is_single = work == "f32";

    switch (node.op) {
      case Op::constant:
        return constant(node);
      case Op::load:
        text_.loads.push_back(node);
        return fmt::format("s{}", text_.loads.size() - 1);
      case Op::column:
        return "place.x + column";
      case Op::row:
        return "place.y + row";
      case Op::width:
        return "place.whole.width";
      case Op::height:
        return "place.whole.height";
      case Op::by_channel: {
        std::string chosen = in(0);
        for (std::size_t i = 1; i < operands.size(); ++i)
          chosen = fmt::format("choose(channel == {}, {}, {})", i, in(i), chosen);
        return chosen;
      }
      case Op::add:
        return wrapped("+");
      case Op::subtract:
        return wrapped("-");
      case Op::multiply:
        return wrapped("*");
      case Op::minimum:
        return call("extreme<false>");
      case Op::maximum:
        return call("extreme<true>");
      case Op::absolute:
        return call("absolute");
      case Op::negate:
        return call("-");
      case Op::divide:
        return infix("/");
      case Op::fused:
        return call("multiply_add");
      case Op::root:
        return call(is_single ? "__fsqrt_rn" : "__dsqrt_rn");
      case Op::floor:
        return call(is_single ? "floorf" : "floor");
      case Op::ceil:
        return call(is_single ? "ceilf" : "ceil");
      case Op::round:
        return call(is_single ? "rintf" : "rint");
      case Op::bit_and:
        return infix("&");
      case Op::bit_or:
        return infix("|");
      case Op::bit_xor:
        return infix("^");
      case Op::shift_left:
        return wrapped("<<");
      case Op::shift_right:
        return work == "i32" && expression_[node.in[1]].bounds.high > 31
                   ? fmt::format("{} >> min({}, 31)", in(0), in(1))
                   : infix(">>");
      case Op::floor_divide:
        return call("floor_divide");
      case Op::remainder:
        return call("floor_remainder");
      case Op::within:
        return fmt::format("v{}", node.in[0]);
      case Op::less:
        return infix("<");
      case Op::less_equal:
        return infix("<=");
      case Op::equal:
        return infix("==");
      case Op::negation:
        return call("!");
      case Op::select:
      case Op::rarely:
        return fmt::format("choose(v{}, {}, {})", node.in[0], in(1), in(2));
      case Op::convert:
        if (node.is_float()) return fmt::format("v{}", node.in[0]);
        return call(is_single ? (is_long(node) ? "__float2ll_rn" : "__float2int_rn") : "__double2ll_rn");
      case Op::saturate:
        return fmt::format("saturate<{}>(v{})", to_string(node.type), node.in[0]);
      case Op::bits:
        return call("__float_as_uint");
      case Op::from_bits:
        return fmt::format("__uint_as_float({})", as("u32", node.in[0]));
      case Op::to_half:
        return call("to_half");
      case Op::from_half:
        return fmt::format("from_half({})", as("u16", node.in[0]));
    }
    fail<InternalError>("an operation of a formula has no CUDA code");
  }

  const formula::Expression& expression_;
  std::size_t most_numbers_;
  /// For each node, the Op::rarely in whose branch it is computed.
  std::vector<Ref> branches_;
  ExpressionText text_;
};

}  // namespace

ExpressionText expression_text(const formula::Expression& expression, Type type, std::size_t most_numbers) {
  return ExpressionWriter(expression, most_numbers).run(type);
}

}  // namespace pixlane::gpu

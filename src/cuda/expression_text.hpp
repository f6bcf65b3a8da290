// An expression as straight-line CUDA C++. It is written from the expression's nodes alone, never from a user's text.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formula/expression.hpp"

namespace pixlane::gpu {

struct ExpressionText {
  /// Statements that end in a `return` of `{output, ...}`. They read `channel`, `column`, `row`, `place` and `numbers`,
  /// and the sample of each of `loads` as `s0`, `s1`, ...
  std::string body;
  std::vector<formula::Node> loads;
  /// The type of the outputs, which the caller has yet to saturate if `needs_saturating`.
  std::string result_type;
  bool needs_saturating = false;
  /// The bits of constants. They are launch arguments, so that other numbers need no other kernel.
  std::vector<std::uint32_t> numbers;
};

/// The outputs are samples of `type`. Constants beyond `most_numbers` words are written out.
ExpressionText expression_text(const formula::Expression& expression, Type type, std::size_t most_numbers);

/// The CUDA type in which a sample is stored.
inline std::string_view sample_name(Type type) { return to_string(type == Type::boolean ? u8 : type); }

}  // namespace pixlane::gpu

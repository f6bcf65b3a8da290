// Each operator's description of itself, from which the parser, the command line and the bindings work.
#pragma once

#include <cstdint>
#include <limits>
#include <pixlane/export.hpp>
#include <pixlane/spec.hpp>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace pixlane {

using Matrix = std::vector<std::vector<double>>;

/// The value of a parameter: absent, a number, a word, a list or a list of rows.
using Argument = std::variant<std::monostate, double, std::string, std::vector<double>, Matrix>;

enum class ParameterKind : std::uint8_t {
  integer,
  number,   ///< Or one of `words`.
  flag,     ///< The word `true` or `false`.
  choice,   ///< One of `words`.
  list,     ///< Numbers.
  matrix,   ///< Rows of numbers, or one of `words`.
  numbers,  ///< A number, a list or rows.
  name,     ///< A word of the caller's choice.
  node,     ///< Another value of the pipeline, such as a mask.
};

struct ParameterInfo {
  std::string_view name{};
  ParameterKind kind = ParameterKind::number;
  std::string_view help{};
  bool required = false;
  bool named_only = false;
  Argument default_value{};  ///< Absent where the default depends on the input or on other arguments.
  /// The range of a number, or of the length of each side of a list or matrix.
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::vector<std::string_view> words{};
  /// Whether a `param`, a measurement or a formula of those may stand in place of its numbers.
  bool may_vary = false;
};

struct OperatorInfo {
  std::string_view name{};
  std::string_view summary{};  ///< One line.
  std::string_view details{};  ///< The exact arithmetic, in Markdown.
  std::string_view example{};  ///< Pipeline text that uses it.
  std::vector<std::string_view> inputs{"image"};
  bool takes_number = false;  ///< One of the inputs may be a number.
  std::vector<Type> types{u8, u16, f32};
  std::vector<ParameterInfo> parameters{};
  std::vector<std::string_view> columns{};  ///< Of the result, if that is a table.
};

/// All of pixlane's own operators, by name.
PIXLANE_API std::span<const OperatorInfo* const> operators();

/// Throws ArgumentError, with the nearest name, if there is no such operator.
PIXLANE_API const OperatorInfo& describe(std::string_view name);

/// For example "sobel(axis, size=3, border=mirror, value=0)".
PIXLANE_API std::string signature(const OperatorInfo& info);

/// Its name in this header.
PIXLANE_API std::string_view to_string(ParameterKind kind);

/// The argument as pipeline text.
PIXLANE_API std::string to_string(const Argument& argument);

}  // namespace pixlane

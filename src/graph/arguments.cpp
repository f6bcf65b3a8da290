#include "graph/arguments.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/words.hpp"

namespace pixlane::graph {
namespace {

constexpr std::array<std::string_view, 2> flag_words{"true", "false"};

/// Checks one argument against its parameter.
class ArgumentCheck {
 public:
  ArgumentCheck(const OperatorInfo& info, const ParameterInfo& parameter) : info_(info), parameter_(parameter) {}

  Argument operator()(Argument value) const {
    switch (parameter_.kind) {
      case ParameterKind::integer:
      case ParameterKind::number:
        if (!parameter_.words.empty() && !std::holds_alternative<double>(value))
          return word(value, parameter_.words, "a number, or ");
        return number(value);
      case ParameterKind::flag:
        return word(value, flag_words, "");
      case ParameterKind::choice:
        return word(value, parameter_.words, "");
      case ParameterKind::list:
        if (auto* numbers = std::get_if<std::vector<double>>(&value)) return list(std::move(*numbers));
        if (const auto* one = std::get_if<double>(&value); one != nullptr && parameter_.min <= 1) return list({*one});
        refuse("a list of numbers such as [1, 2, 1]", value);
      case ParameterKind::matrix:
        if (auto* rows = std::get_if<Matrix>(&value)) return matrix(std::move(*rows));
        if (auto* row = std::get_if<std::vector<double>>(&value)) return matrix({std::move(*row)});
        if (parameter_.words.empty()) refuse("rows of numbers such as [[1, 2], [3, 4]]", value);
        return word(value, parameter_.words, "rows of numbers such as [[1, 2], [3, 4]], or ");
      case ParameterKind::numbers:
        if (const auto* one = std::get_if<double>(&value)) return finite(*one);
        if (auto* row = std::get_if<std::vector<double>>(&value)) return list(std::move(*row));
        if (auto* rows = std::get_if<Matrix>(&value)) return matrix(std::move(*rows));
        refuse("a number, a list or rows", value);
      case ParameterKind::name:
        return name(value);
      case ParameterKind::node:
        if (const auto* one = std::get_if<double>(&value); one != nullptr && info_.takes_number) return finite(*one);
        refuse("a value of the pipeline", value);
    }
    fail<InternalError>("{}: {} has no kind", info_.name, parameter_.name);
  }

 private:
  [[noreturn]] void refuse(std::string_view expected, const Argument& value, std::string_view hint = "") const {
    const bool is_list = std::holds_alternative<std::vector<double>>(value) || std::holds_alternative<Matrix>(value);
    fail("{}: {} must be {}, not {}{}", info_.name, parameter_.name, expected, is_list ? "that list" : to_string(value),
         hint);
  }

  /// Adding 0 turns -0 into 0, so that pipelines that compare equal compute the same.
  double finite(double value) const {
    if (!(std::abs(value) <= std::numeric_limits<float>::max())) refuse("finite, and within the range of f32", value);
    return value + 0.0;
  }

  double number(const Argument& value) const {
    const bool whole = parameter_.kind == ParameterKind::integer;
    const double* given = std::get_if<double>(&value);
    if (given == nullptr || (whole && *given != std::floor(*given))) {
      const auto rows = std::ranges::find(info_.parameters, ParameterKind::matrix, &ParameterInfo::kind);
      const bool is_misplaced = std::holds_alternative<Matrix>(value) && rows != info_.parameters.end();
      refuse(whole ? "a whole number" : "a number", value,
             is_misplaced ? fmt::format("; give it as {}=", rows->name) : "");
    }
    if (*given < parameter_.min || *given > parameter_.max) {
      refuse(std::isinf(parameter_.max) ? fmt::format("at least {}", parameter_.min)
                                        : fmt::format("from {} to {}", parameter_.min, parameter_.max),
             value);
    }
    return finite(*given);
  }

  std::string word(const Argument& value, std::span<const std::string_view> words, std::string_view others) const {
    const auto* given = std::get_if<std::string>(&value);
    std::string lower = given != nullptr ? lower_case(*given) : "";
    if (std::ranges::find(words, lower) != words.end()) return lower;
    refuse(std::string(others) + one_of(words), value, given != nullptr ? did_you_mean(lower, words) : "");
  }

  std::string name(const Argument& value) const {
    const auto* given = std::get_if<std::string>(&value);
    std::string lower = given != nullptr ? lower_case(*given) : "";
    if (lower.empty() || lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") != std::string::npos ||
        lower.find_first_of("0123456789") == 0 || lower == "not") {
      refuse("a word of letters, digits and _", value);
    }
    return lower;
  }

  void check_length(std::size_t length, std::string_view what) const {
    if (static_cast<double>(length) < parameter_.min || static_cast<double>(length) > parameter_.max) {
      fail("{}: {} must have {} to {} {}, not {}", info_.name, parameter_.name, parameter_.min, parameter_.max, what,
           length);
    }
  }

  std::vector<double> list(std::vector<double> numbers) const {
    check_length(numbers.size(), parameter_.kind == ParameterKind::matrix ? "columns" : "numbers");
    for (double& value : numbers) value = finite(value);
    return numbers;
  }

  Matrix matrix(Matrix rows) const {
    check_length(rows.size(), "rows");
    for (std::size_t y = 0; y < rows.size(); ++y) {
      if (rows[y].size() != rows[0].size()) {
        fail("{}: the rows of {} must be equally long, but row 1 has {} numbers and row {} has {}", info_.name,
             parameter_.name, rows[0].size(), y + 1, rows[y].size());
      }
      rows[y] = list(std::move(rows[y]));
    }
    return rows;
  }

  const OperatorInfo& info_;
  const ParameterInfo& parameter_;
};

}  // namespace

Argument checked_argument(const OperatorInfo& info, const ParameterInfo& parameter, Argument value) {
  return ArgumentCheck(info, parameter)(std::move(value));
}

void check_node_argument(const OperatorInfo& info, const ParameterInfo& parameter, const NodeData& node) {
  if (parameter.kind == ParameterKind::node || (parameter.may_vary && node.is_small)) return;
  if (!node.is_small) fail("{}: {} cannot be an image", info.name, parameter.name);
  fail("{}: {} cannot be a param or a measurement, since the plan depends on it", info.name, parameter.name);
}

void check_argument_shape(const OperatorInfo& info, const ParameterInfo& parameter, const Element& single) {
  const auto has_length = [&](int length) { return length >= parameter.min && length <= parameter.max; };
  const auto refuse = [&](const std::string& expected) {
    fail("{}: {} must be {}, not {}", info.name, parameter.name, expected,
         single.rows > 1 ? fmt::format("{}x{}", single.rows, single.columns()) : fmt::format("{}", single.channels));
  };
  if (parameter.kind == ParameterKind::number && single.channels != 1) refuse("one number");
  if (parameter.kind == ParameterKind::list &&
      (std::min(single.rows, single.columns()) > 1 || !has_length(single.channels)))
    refuse(fmt::format("a list of {} to {} numbers", parameter.min, parameter.max));
  if (parameter.kind == ParameterKind::matrix && !(has_length(single.rows) && has_length(single.columns())))
    refuse(fmt::format("rows of numbers, {} to {} each way", parameter.min, parameter.max));
}

}  // namespace pixlane::graph

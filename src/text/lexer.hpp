// Cuts pipeline text into tokens, and makes errors that point into it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::text {

struct Token {
  enum class Kind : std::uint8_t { word, number, symbol, separator, end };

  Kind kind = Kind::end;
  std::string text;  ///< A word in lower case, or a symbol.
  double number = 0;
  std::size_t offset = 0;

  bool is(char symbol) const { return kind == Kind::symbol && text[0] == symbol; }
  /// For messages: "'gray'", "the end".
  std::string description() const;
};

/// Ends with one Kind::end. A line end is a separator unless it is inside brackets, or next to a `|`, `,` or `=`.
std::vector<Token> tokenize(std::string_view source);

/// Throws a ParseError that quotes the line around `offset`.
[[noreturn]] void fail_at(std::string_view source, std::size_t offset, std::string_view message);

}  // namespace pixlane::text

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
  /// For an opening bracket, the index of the token that closes it, or of the end.
  std::size_t closer = 0;

  bool is(char symbol) const { return kind == Kind::symbol && text.size() == 1 && text[0] == symbol; }
  bool opens() const { return is('(') || is('['); }
  bool closes() const { return is(')') || is(']'); }
  /// For messages: "'gray'", "the end".
  std::string description() const;
};

/// Ends with one Kind::end. A line end is a separator unless it is inside brackets, after a sign or a comma, or before
/// a `|`.
std::vector<Token> tokenize(std::string_view source);

/// Throws what `error_at` gives.
[[noreturn]] void fail_at(std::string_view source, std::size_t offset, std::string_view message);

}  // namespace pixlane::text

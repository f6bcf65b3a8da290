#include "text/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <pixlane/error.hpp>

#include "core/words.hpp"
#include "text/text.hpp"

namespace pixlane::text {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";

/// Longer ones come first.
constexpr std::array<std::string_view, 22> symbols{"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "|", ",", "=",
                                                   "(",  ")",  "[",  "]",  "+",  "-",  "*",  "/",  "%", "<", ">"};

/// What other languages have, and what to write instead.
constexpr std::array<std::pair<std::string_view, std::string_view>, 10> foreign_symbols{{
    {"&&", "write and"},
    {"||", "write or"},
    {"&", "write and, or bit_and(a, b) for bits"},
    {"^", "write ** for a power, or bit_xor(a, b) for bits"},
    {"!", "write not"},
    {"~", "write not, or bit_not(x) for bits"},
    {"?", "write where(condition, a, b)"},
    {"\"", "words take no quotes"},
    {"'", "words take no quotes"},
    {"\xE2\x88\x92", "write the hyphen - for a minus"},
}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word_part(char c) { return is_letter(c) || is_digit(c); }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

std::size_t characters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Token> run() && {
    if (source_.starts_with(byte_order_mark)) at_ = byte_order_mark.size();
    while (at_ < source_.size()) step();
    for (const std::size_t opener : open_) tokens_[opener].closer = tokens_.size();
    tokens_.push_back({Token::Kind::end, "", 0, source_.size()});
    return std::move(tokens_);
  }

 private:
  template <class Predicate>
  std::size_t skip(std::size_t from, Predicate belongs) const {
    while (from < source_.size() && belongs(source_[from])) ++from;
    return from;
  }

  void push(Token::Kind kind, std::size_t end, double number = 0) {
    tokens_.push_back({kind, lower_case(source_.substr(at_, end - at_)), number, at_});
    at_ = end;
  }

  void step() {
    const char c = source_[at_];
    if (c == ' ' || c == '\t') {
      ++at_;
    } else if (source_.substr(at_).starts_with(no_break_space)) {
      at_ += no_break_space.size();
    } else if (c == '#') {
      at_ = skip(at_, [](char next) { return !is_line_end(next); });
    } else if (is_line_end(c)) {
      line_end();
    } else if (c == ';') {
      push(Token::Kind::separator, at_ + 1);
    } else if (is_letter(c)) {
      push(Token::Kind::word, skip(at_, is_word_part));
    } else if (is_digit(c) || c == '.') {
      number();
    } else {
      symbol();
    }
  }

  void line_end() {
    const bool goes_on = !open_.empty() || tokens_.empty() || tokens_.back().kind == Token::Kind::separator ||
                         (tokens_.back().kind == Token::Kind::symbol && !tokens_.back().closes());
    if (goes_on) {
      ++at_;
    } else {
      push(Token::Kind::separator, at_ + 1);
    }
  }

  void symbol() {
    const std::string_view rest = source_.substr(at_);
    const auto* const own =
        std::ranges::find_if(symbols, [&](std::string_view each) { return rest.starts_with(each); });
    if (own == symbols.end() || rest.starts_with("||")) refuse_symbol(rest);
    if (*own == "|" && !tokens_.empty() && tokens_.back().kind == Token::Kind::separator &&
        tokens_.back().text != ";") {
      tokens_.pop_back();
    }
    push(Token::Kind::symbol, at_ + own->size());
    if (tokens_.back().opens()) open_.push_back(tokens_.size() - 1);
    if (tokens_.back().closes() && !open_.empty()) {
      tokens_[open_.back()].closer = tokens_.size() - 1;
      open_.pop_back();
    }
  }

  [[noreturn]] void refuse_symbol(std::string_view rest) const {
    for (const auto& [foreign, advice] : foreign_symbols) {
      if (rest.starts_with(foreign)) fail_at(source_, at_, fmt::format("unexpected '{}'; {}", foreign, advice));
    }
    if (static_cast<unsigned char>(rest.front()) < ' ') fail_at(source_, at_, "unexpected control character");
    fail_at(source_, at_, fmt::format("unexpected '{}'", rest.substr(0, skip(at_ + 1, continues_character) - at_)));
  }

  void number() {
    double value = 0;
    const auto [stop, error] = std::from_chars(source_.data() + at_, source_.data() + source_.size(), value);
    const auto end = static_cast<std::size_t>(stop - source_.data());
    const std::size_t whole = skip(end, [](char c) { return is_word_part(c) || c == '.'; });
    if (error != std::errc() || whole != end) {
      fail_at(source_, at_, fmt::format("'{}' is not a number that f64 holds", source_.substr(at_, whole - at_)));
    }
    push(Token::Kind::number, end, value);
  }

  std::string_view source_;
  std::size_t at_ = 0;
  std::vector<Token> tokens_;
  /// The brackets that have not been closed.
  std::vector<std::size_t> open_;
};

}  // namespace

std::string Token::description() const {
  if (kind == Kind::end) return "the end";
  return kind == Kind::separator && text != ";" ? "a line end" : "'" + text + "'";
}

std::vector<Token> tokenize(std::string_view source) { return Lexer(source).run(); }

ParseError error_at(std::string_view source, std::size_t offset, std::string_view message) {
  // The characters shown on each side of the place.
  constexpr std::size_t context = 60;
  const std::string_view head = source.substr(0, offset);
  std::string_view before = head.substr(head.find_last_of("\r\n") + 1);
  std::string_view after = source.substr(offset, source.find_first_of("\r\n", offset) - offset);
  if (before.starts_with(byte_order_mark)) before.remove_prefix(byte_order_mark.size());
  const auto line = static_cast<int>(std::ranges::count(head, '\n')) + 1;
  const auto column = static_cast<int>(characters(before)) + 1;

  if (before.size() > context) before.remove_prefix(before.size() - context);
  while (!before.empty() && continues_character(before.front())) before.remove_prefix(1);
  std::size_t shown = std::min(after.size(), context);
  while (shown < after.size() && continues_character(after[shown])) ++shown;
  std::string quote = std::string(before) + std::string(after.substr(0, shown));
  std::ranges::replace_if(
      quote, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');

  const bool one_line = source.find('\n') == std::string_view::npos;
  return {fmt::format("{}column {}: {}\n  {}\n  {}^", one_line ? "" : fmt::format("line {}, ", line), column, message,
                      quote, std::string(characters(before), ' ')),
          line, column};
}

void fail_at(std::string_view source, std::size_t offset, std::string_view message) {
  throw error_at(source, offset, message);
}

}  // namespace pixlane::text

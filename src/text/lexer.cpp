#include "text/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <pixlane/error.hpp>

#include "core/words.hpp"

namespace pixlane::text {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";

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
    } else if (is_digit(c) || c == '.' || c == '-' || c == '+') {
      number();
    } else if (std::string_view("|,=()[]").find(c) != std::string_view::npos) {
      symbol(c);
    } else {
      const std::string_view character = source_.substr(at_, skip(at_ + 1, continues_character) - at_);
      const bool printable = static_cast<unsigned char>(c) >= ' ';
      fail_at(source_, at_,
              fmt::format("unexpected {}{}", printable ? fmt::format("'{}'", character) : "control character",
                          c == '"' || c == '\'' ? "; words take no quotes" : ""));
    }
  }

  void line_end() {
    const bool open = depth_ > 0 || tokens_.empty() || tokens_.back().kind == Token::Kind::separator ||
                      tokens_.back().is('|') || tokens_.back().is(',') || tokens_.back().is('=');
    if (open) {
      ++at_;
    } else {
      push(Token::Kind::separator, at_ + 1);
    }
  }

  void symbol(char c) {
    if (c == '(' || c == '[') ++depth_;
    if (c == ')' || c == ']') --depth_;
    if (c == '|' && !tokens_.empty() && tokens_.back().kind == Token::Kind::separator && tokens_.back().text != ";") {
      tokens_.pop_back();
    }
    push(Token::Kind::symbol, at_ + 1);
  }

  void number() {
    const bool has_sign = source_[at_] == '-' || source_[at_] == '+';
    const std::size_t digits = has_sign ? skip(at_ + 1, [](char c) { return c == ' '; }) : at_;
    if (digits == source_.size() || !(is_digit(source_[digits]) || source_[digits] == '.')) {
      fail_at(source_, at_,
              fmt::format("unexpected '{}'; arithmetic is written with operators such as add", source_[at_]));
    }
    double value = 0;
    const auto [stop, error] = std::from_chars(source_.data() + digits, source_.data() + source_.size(), value);
    const auto end = static_cast<std::size_t>(stop - source_.data());
    const std::size_t whole = skip(end, [](char c) { return is_word_part(c) || c == '.'; });
    if (error != std::errc() || whole != end) {
      fail_at(source_, at_, fmt::format("'{}' is not a number that f64 holds", source_.substr(at_, whole - at_)));
    }
    push(Token::Kind::number, end, source_[at_] == '-' ? -value : value);
  }

  std::string_view source_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::string Token::description() const {
  if (kind == Kind::end) return "the end";
  return kind == Kind::separator && text != ";" ? "a line end" : "'" + text + "'";
}

std::vector<Token> tokenize(std::string_view source) { return Lexer(source).run(); }

void fail_at(std::string_view source, std::size_t offset, std::string_view message) {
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
  throw ParseError(fmt::format("{}column {}: {}\n  {}\n  {}^", one_line ? "" : fmt::format("line {}, ", line), column,
                               message, quote, std::string(characters(before), ' ')),
                   line, column);
}

}  // namespace pixlane::text

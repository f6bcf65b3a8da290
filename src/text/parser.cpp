// The grammar of pipeline text. docs/language.md describes it.
#include <fmt/format.h>

#include <algorithm>

#include "ops/infix.hpp"
#include "ops/registry.hpp"
#include "text/calls.hpp"
#include "text/text.hpp"

namespace pixlane::text {
namespace {

using Kind = Token::Kind;

class Parser {
 public:
  explicit Parser(std::string_view source) : tokens_(tokenize(source)), calls_(source) {}

  std::vector<Node> outputs() {
    skip_separators();
    if (peek().kind == Kind::end) calls_.refuse(peek(), "the pipeline is empty; try gray | gaussian(size=5)");
    while (peek().kind == Kind::word && peek(1).is('=')) binding();

    std::vector<Node> outputs{output()};
    while (accept(',')) outputs.push_back(output());
    const bool separated = skip_separators();
    if (peek().kind == Kind::end) return outputs;
    if (!separated) expected("'|', ',' or the end");
    calls_.refuse(
        peek(), "only the last statement lists outputs; join this to the one before with '|', or bind that to a name");
  }

 private:
  const Token& token(std::size_t index) const { return tokens_[std::min(index, tokens_.size() - 1)]; }
  const Token& peek(std::size_t ahead = 0) const { return token(at_ + ahead); }
  const Token& next() { return tokens_[at_++]; }

  bool accept(char symbol) {
    if (!peek().is(symbol)) return false;
    ++at_;
    return true;
  }

  bool skip_separators() {
    const std::size_t before = at_;
    while (peek().kind == Kind::separator) ++at_;
    return at_ > before;
  }

  [[noreturn]] void expected(std::string_view what) const {
    std::string_view hint;
    if (peek().text == "if") hint = "; write where(condition, a, b)";
    if (peek().is('=')) hint = "; write == to compare";
    if (peek().is('[')) hint = "; write channel(x, n) for a channel, or at(x, dx, dy) for a neighbour";
    calls_.refuse(peek(), fmt::format("expected {}, not {}{}", what, peek().description(), hint));
  }

  /// Whether the token cannot be part of a step of a chain, at that step's own depth.
  static bool ends_step(const Token& token) {
    return token.kind == Kind::end || token.kind == Kind::separator || token.is('|') || token.is(',') || token.closes();
  }
  static bool ends_item(const Token& token) { return ends_step(token) && !token.is('|'); }

  void binding() {
    const Token& name = next();
    next();
    calls_.begin_binding(name);
    calls_.bind_name(name, chain());
    const bool separated = skip_separators();
    if (peek().kind == Kind::end)
      calls_.refuse(peek(), fmt::format("the last statement must list the outputs; add '; {}'", name.text));
    if (!separated) expected("'|', ';' or a line end");
  }

  Node output() {
    const Token& start = peek();
    const Node node = chain();
    if (node.data().constant && ends_item(peek()))
      calls_.refuse(start, "expected an operator or a name: an output is an image, not a number");
    return calls_.tied(start, node);
  }

  /// Runs `parse` one level deeper.
  template <class Parse>
  Node nested(int& depth, const Parse& parse) {
    if (++depth > graph::max_depth) calls_.refuse(peek(), fmt::format("calls nest at most {} deep", graph::max_depth));
    Node node = parse();
    --depth;
    return node;
  }

  Node chain() {
    return nested(brackets_, [&] {
      Node node = formula(ops::binds::either);
      while (accept('|')) node = step(node);
      return node;
    });
  }

  /// Whether `it` comes up before the token `end`, other than in the later steps of a chain, which have their own.
  bool names_it(std::size_t end) const {
    if (calls_.is_bound("it")) return false;
    for (std::size_t i = at_; i < end; ++i) {
      if (token(i).kind == Kind::word && token(i).text == "it") return true;
      if (!token(i).is('|')) continue;
      while (!ends_item(token(i + 1))) i = token(i + 1).opens() ? token(i + 1).closer : i + 1;
    }
    return false;
  }

  Node step(const Node& piped) {
    const Token& start = peek();
    if (ends_step(start)) expected("an operator");
    const bool is_word = start.kind == Kind::word;
    const std::size_t end = peek(1).is('(') ? peek(1).closer + 1 : at_ + 1;
    if (is_word && infix_at(end) == nullptr && !starts_negation() && !names_it(std::min(end, tokens_.size())))
      return call(piped);

    Piped own{calls_.tied(start, piped)};
    Piped* const outer = calls_.enter_step(&own);
    Node node = calls_.tied(start, formula(ops::binds::either));
    calls_.enter_step(outer);
    if (own.is_used) return node;
    calls_.refuse(start, calls_.is_bound("it")
                             ? "this step does not use the piped image, since 'it' is bound to another"
                             : "expected an operator, or a formula that uses the piped image: name it 'it'");
  }

  const graph::Operator* infix_at(std::size_t index) const { return ops::find_infix(token(index).text, 2); }
  bool starts_negation() const { return peek().text == "not" && !calls_.is_bound("not"); }

  /// Operands, and the infix operators between them that bind at least so tightly.
  Node formula(int precedence) {
    Node left = prefixed(precedence);
    bool has_compared = false;
    for (const graph::Operator* op = infix_at(at_); op != nullptr && op->precedence >= precedence; op = infix_at(at_)) {
      const Token& sign = next();
      const bool compares = op->precedence == ops::binds::comparison;
      if (std::exchange(has_compared, compares) && compares)
        calls_.refuse(sign, "comparisons do not chain; write a < b and b < c");
      const Node right = op->precedence == ops::binds::exponent
                             ? nested(signs_, [&] { return formula(ops::binds::minus); })
                             : formula(op->precedence + 1);
      left = calls_.apply(sign, *op, {left, right});
    }
    return left;
  }

  Node prefixed(int precedence) {
    if (peek().is('+') && peek(1).kind == Kind::number) next();
    if (!peek().is('-') && !starts_negation()) return primary();
    const graph::Operator& op = *ops::find_infix(peek().text, 1);
    if (op.precedence < precedence) calls_.refuse(peek(), "put brackets around 'not' and its operand here");
    const Token& sign = next();
    return calls_.apply(sign, op, {nested(signs_, [&] { return formula(op.precedence); })});
  }

  Node primary() {
    const Token& start = peek();
    if (start.kind == Kind::number) return calls_.at(next(), [&] { return constant(start.number); });
    if (start.is('[')) {
      const std::vector<double> list = numbers();
      return calls_.at(start, [&] { return per_channel(list); });
    }
    if (accept('(')) {
      Node node = chain();
      if (!accept(')')) expected("')'");
      return node;
    }
    if (start.kind != Kind::word) expected("an operator or a name");
    return peek(1).is('(') ? call(std::nullopt) : calls_.bare(next());
  }

  Node call(const std::optional<Node>& piped) {
    const Token& name = next();
    const graph::Operator& op = calls_.find_operator(name, false);
    std::vector<Written> arguments;
    // A table's columns are names all through the formula that is its condition, but not in other operators' arguments.
    std::optional<Columns> outer = calls_.enter_table(std::nullopt);
    if (op.term != nullptr) calls_.enter_table(outer);
    bool lacks_table = !op.column_reader.empty();
    const auto name_columns = [&](const Node& table) {
      calls_.enter_table(Columns{table, ops::find(op.column_reader)});
      lacks_table = false;
    };
    if (lacks_table && piped) name_columns(*piped);
    if (accept('(')) {
      items(')', [&] {
        Written& written = arguments.emplace_back(argument());
        if (!lacks_table) return;
        written.image = calls_.operand(written);
        written.value = {};
        name_columns(*written.image);
      });
    }
    Node node = calls_.call(name, op, piped, std::move(arguments));
    calls_.enter_table(std::move(outer));
    return node;
  }

  /// Reads up to and including `close`. A comma may follow the last item.
  template <class ReadItem>
  void items(char close, ReadItem read_item) {
    while (!accept(close)) {
      read_item();
      if (!accept(',') && !peek().is(close)) expected(fmt::format("',' or '{}'", close));
    }
  }

  /// A number that stands alone, with any sign. Its parameter is the one to say what range it may have.
  std::optional<double> lone_number() {
    const std::size_t sign = peek().is('-') || peek().is('+') ? 1 : 0;
    if (peek(sign).kind != Kind::number || !ends_item(peek(sign + 1))) return std::nullopt;
    const double number = peek().is('-') ? -peek(sign).number : peek(sign).number;
    at_ += sign + 1;
    return number;
  }

  Written argument() {
    Written written;
    if (peek().kind == Kind::word && peek(1).is('=')) {
      written.name = &next();
      next();
    }
    written.start = &peek();
    if (ends_step(peek())) expected("a number, a word or a list");
    if (const std::optional<double> number = lone_number()) {
      written.value = *number;
    } else if (peek().is('[') && peek(1).is('[')) {
      next();
      Matrix rows;
      items(']', [&] { rows.push_back(numbers()); });
      written.value = std::move(rows);
    } else if (peek().is('[') && infix_at(peek().closer + 1) == nullptr) {
      written.value = numbers();
    } else if (peek().kind == Kind::word && !starts_negation() && infix_at(at_ + 1) == nullptr && !peek(1).is('(') &&
               !peek(1).is('|')) {
      written.value = next().text;
    } else {
      written.set(chain());
    }
    return written;
  }

  std::vector<double> numbers() {
    if (!accept('[')) expected("'['");
    std::vector<double> list;
    items(']', [&] {
      const Token& start = peek();
      std::optional<double> number = lone_number();
      if (!number && !ends_step(start) && !start.is('[') &&
          (start.kind != Kind::word || calls_.is_bound(start.text) || peek(1).is('('))) {
        const Node node = chain();
        if (node.data().list.empty()) number = node.data().constant;
      }
      if (!number) calls_.refuse(start, fmt::format("expected a number, not {}", start.description()));
      list.push_back(*number);
    });
    return list;
  }

  std::vector<Token> tokens_;
  Calls calls_;
  std::size_t at_ = 0;
  /// How deep it is in brackets, and in the operands of signs that lean to the right.
  int brackets_ = 0;
  int signs_ = 0;
};

}  // namespace

std::vector<Node> parse(std::string_view source) { return Parser(source).outputs(); }

}  // namespace pixlane::text

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <pixlane/error.hpp>

#include "core/words.hpp"
#include "ops/registry.hpp"
#include "text/lexer.hpp"
#include "text/text.hpp"

namespace pixlane::text {
namespace {

using Kind = Token::Kind;

/// The input that `word` names, if it does.
std::optional<int> input_index(std::string_view word) {
  if (word == "in") return 0;
  if (!word.starts_with("in") || word.find_first_not_of("0123456789", 2) != std::string_view::npos) return std::nullopt;
  int index = graph::max_inputs;
  std::from_chars(word.data() + 2, word.data() + word.size(), index);
  return index;
}

/// An argument as written. A bare word stays a word until its place decides what it means.
struct Written {
  const Token* name = nullptr;
  const Token* start = nullptr;
  Argument value{};
  std::optional<Node> image{};

  const std::string* word() const { return std::get_if<std::string>(&value); }
};

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source), tokens_(tokenize(source)) {}

  std::vector<Node> outputs() {
    skip_separators();
    if (peek().kind == Kind::end) refuse(peek(), "the pipeline is empty; try gray | gaussian(size=5)");
    while (peek().kind == Kind::word && peek(1).is('=')) binding();

    std::vector<Node> outputs{chain()};
    while (accept(',')) outputs.push_back(chain());
    const bool separated = skip_separators();
    if (peek().kind == Kind::end) return outputs;
    if (!separated) expected("'|', ',' or the end");
    refuse(peek(),
           "only the last statement lists outputs; join this to the one before with '|', or bind that to a name");
  }

 private:
  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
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

  [[noreturn]] void refuse(const Token& token, std::string_view message) const {
    fail_at(source_, token.offset, message);
  }
  [[noreturn]] void expected(std::string_view what) const {
    refuse(peek(), fmt::format("expected {}, not {}", what, peek().description()));
  }

  /// Gives the errors of `action` the place of `token`.
  template <class Action>
  auto at(const Token& token, Action action) const {
    try {
      return action();
    } catch (const ArgumentError& error) {
      refuse(token, error.what());
    }
  }

  void binding() {
    const Token& name = next();
    next();
    if (input_index(name.text)) refuse(name, fmt::format("'{}' is an input and cannot be bound", name.text));
    names_.insert_or_assign(name.text, chain());
    const bool separated = skip_separators();
    if (peek().kind == Kind::end) {
      refuse(peek(), fmt::format("the last statement must list the outputs; add '; {}'", name.text));
    }
    if (!separated) expected("'|', ';' or a line end");
  }

  Node chain() {
    if (++nesting_ > graph::max_depth) refuse(peek(), fmt::format("calls nest at most {} deep", graph::max_depth));
    if (peek().kind != Kind::word) expected("an operator or a name");
    Node node = peek(1).is('(') ? call(std::nullopt) : bare(next());
    while (accept('|')) {
      if (peek().kind != Kind::word) expected("an operator");
      node = call(node);
    }
    --nesting_;
    return node;
  }

  bool names_image(const std::string& word) const { return names_.contains(word) || input_index(word).has_value(); }

  /// A word where an image belongs: a bound name, an input, or an operator on `in`.
  Node bare(const Token& word) const {
    if (const auto bound = names_.find(word.text); bound != names_.end()) return bound->second;
    if (const auto index = input_index(word.text)) return at(word, [&] { return input(*index); });
    return bind(word, find_operator(word, true), std::nullopt, {});
  }

  const graph::Operator& find_operator(const Token& word, bool could_be_name) const {
    if (const graph::Operator* op = ops::find(word.text)) return *op;
    if (names_image(word.text)) refuse(word, fmt::format("'{}' is an image, and an operator belongs here", word.text));
    std::vector<std::string_view> known(ops::names().begin(), ops::names().end());
    if (could_be_name) {
      for (const auto& bound : names_) known.push_back(bound.first);
    }
    std::string hint = did_you_mean(word.text, known);
    for (const OperatorInfo* info : operators()) {
      if (is_first_word(*info, word.text) && info->parameters[0].required) {
        hint = fmt::format("; did you mean {}({})?", info->name, word.text);
      }
    }
    refuse(word, fmt::format("there is no operator{} '{}'{}", could_be_name ? " or name" : "", word.text, hint));
  }

  Node call(const std::optional<Node>& piped) {
    const Token& name = next();
    const graph::Operator& op = find_operator(name, false);
    std::vector<Written> arguments;
    if (accept('(')) items(')', [&] { arguments.push_back(argument()); });
    return bind(name, op, piped, arguments);
  }

  /// Reads up to and including `close`. A comma may follow the last item.
  template <class ReadItem>
  void items(char close, ReadItem read_item) {
    while (!accept(close)) {
      read_item();
      if (!accept(',') && !peek().is(close)) expected(fmt::format("',' or '{}'", close));
    }
  }

  Written argument() {
    Written written;
    if (peek().kind == Kind::word && peek(1).is('=')) {
      written.name = &next();
      next();
    }
    written.start = &peek();
    if (peek().kind == Kind::number) {
      written.value = next().number;
    } else if (peek().is('[') && peek(1).is('[')) {
      next();
      Matrix rows;
      items(']', [&] { rows.push_back(numbers()); });
      written.value = std::move(rows);
    } else if (peek().is('[')) {
      written.value = numbers();
    } else if (peek().kind != Kind::word) {
      expected("a number, a word or a list");
    } else if (peek(1).is('(') || peek(1).is('|')) {
      written.image = chain();
    } else {
      written.value = next().text;
    }
    return written;
  }

  std::vector<double> numbers() {
    if (!accept('[')) expected("'['");
    std::vector<double> list;
    items(']', [&] {
      if (peek().kind != Kind::number) expected("a number");
      list.push_back(next().number);
    });
    return list;
  }

  static bool is_first_word(const OperatorInfo& info, std::string_view word) {
    return !info.parameters.empty() && std::ranges::count(info.parameters[0].words, word) > 0;
  }

  /// How many of the leading positional arguments are inputs, of the `open` that no pipe or name has given.
  std::size_t count_operands(const OperatorInfo& info, const std::vector<Written>& arguments, std::size_t open) const {
    const auto positional = static_cast<std::size_t>(std::ranges::count(arguments, nullptr, &Written::name));
    // Whether the argument is the last that could give a first parameter which is required.
    const auto is_needed = [&](std::size_t index) {
      if (info.parameters.empty() || !info.parameters[0].required || index + 1 != positional) return false;
      return std::ranges::none_of(
          arguments, [&](const Written& w) { return w.name != nullptr && w.name->text == info.parameters[0].name; });
    };
    std::size_t count = 0;
    for (; count < std::min(open, positional); ++count) {
      const Written& written = arguments[count];
      const std::string* word = written.word();
      if (word == nullptr) {
        if (written.image || (info.takes_number && std::holds_alternative<double>(written.value) && !is_needed(count)))
          continue;
        break;
      }
      if (!is_first_word(info, *word)) {
        // An unknown word is more likely a slip in the first parameter, if that takes words and the place is open.
        const bool known = names_image(*word) || ops::find(*word) != nullptr;
        if (known || info.parameters.empty() || count + 1 < open) continue;
        break;
      }
      // In `x = gray; sobel(x)` the word is the axis, since nothing else gives one.
      if (is_needed(count) || !names_image(*word)) break;
    }
    return count;
  }

  Node operand(const Written& written) const {
    if (written.image) return *written.image;
    if (written.word() != nullptr) return bare(*written.start);
    const auto* number = std::get_if<double>(&written.value);
    if (number == nullptr) refuse(*written.start, "expected an image, not a list");
    return at(*written.start, [&] { return constant(*number); });
  }

  /// Takes the operator's inputs out of `arguments`.
  std::vector<Node> take_inputs(const Token& name, const OperatorInfo& info, const std::optional<Node>& piped,
                                std::vector<Written>& arguments) const {
    std::vector<std::optional<Node>> slots(info.inputs.size());
    slots[0] = piped;
    std::erase_if(arguments, [&](const Written& written) {
      const auto input =
          written.name != nullptr ? std::ranges::find(info.inputs, written.name->text) : info.inputs.end();
      if (input == info.inputs.end()) return false;
      auto& slot = slots[static_cast<std::size_t>(input - info.inputs.begin())];
      if (slot) refuse(*written.name, fmt::format("{}: {} is given twice", info.name, *input));
      slot = operand(written);
      return true;
    });

    const auto open = static_cast<std::size_t>(std::ranges::count_if(slots, [](const auto& slot) { return !slot; }));
    std::size_t given = count_operands(info, arguments, open);
    if (given < open && !slots[0]) slots[0] = input(0);
    std::vector<Node> inputs;
    for (auto& slot : slots) {
      if (!slot && given == 0) {
        if (!arguments.empty() && arguments[0].name == nullptr) operand(arguments[0]);  // Names an unknown word.
        refuse(name, fmt::format("{} needs {} inputs: {}", info.name, slots.size(), signature(info)));
      }
      inputs.push_back(slot ? *slot : operand(arguments.front()));
      if (slot) continue;
      arguments.erase(arguments.begin());
      --given;
    }
    return inputs;
  }

  Node bind(const Token& name, const graph::Operator& op, const std::optional<Node>& piped,
            std::vector<Written> arguments) const {
    const OperatorInfo& info = op.info;
    const auto misplaced = std::ranges::adjacent_find(
        arguments, [](const Written& a, const Written& b) { return a.name != nullptr && b.name == nullptr; });
    if (misplaced != arguments.end())
      refuse(*misplaced[1].start, "an argument without a name cannot follow a named one");
    std::vector<Node> inputs = take_inputs(name, info, piped, arguments);

    std::vector<NamedArgument> named;
    for (Written& written : arguments) {
      const Token& start = *written.start;
      const std::size_t index =
          written.name == nullptr ? named.size()
                                  : at(*written.name, [&] { return graph::parameter_index(info, written.name->text); });
      if (index >= info.parameters.size()) refuse(start, fmt::format("too many arguments for {}", signature(info)));
      const ParameterInfo& parameter = info.parameters[index];
      if (written.image) refuse(start, fmt::format("{}: {} cannot be an image", info.name, parameter.name));
      if (written.name == nullptr && parameter.named_only) {
        refuse(start, fmt::format("{}: give this argument by name, as one of {}", info.name, signature(info)));
      }
      named.push_back({std::string(parameter.name),
                       at(start, [&] { return graph::checked_argument(info, parameter, std::move(written.value)); })});
    }
    return at(name, [&] { return graph::make_node(op, std::move(inputs), std::move(named)); });
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int nesting_ = 0;
  std::map<std::string, Node> names_;
};

}  // namespace

std::vector<Node> parse(std::string_view source) { return Parser(source).outputs(); }

}  // namespace pixlane::text

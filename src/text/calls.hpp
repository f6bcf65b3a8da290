// Gives the names in pipeline text their meaning, and the arguments of a call to its operator's inputs and parameters.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <pixlane/error.hpp>
#include <string>
#include <utility>
#include <vector>

#include "graph/node.hpp"
#include "text/lexer.hpp"

namespace pixlane::text {

/// An argument as written. A bare word stays a word until its place decides what it means.
struct Written {
  const Token* name = nullptr;
  const Token* start = nullptr;
  Argument value{};
  std::optional<Node> image{};

  const std::string* word() const { return std::get_if<std::string>(&value); }
  /// A number or a list becomes the `value`.
  void set(const Node& node);
};

/// What `it` is in a step on the right of `|`.
struct Piped {
  Node image;
  bool is_used = false;
};

/// A table in whose operator's other arguments the columns are names.
struct Columns {
  Node table;
  const graph::Operator* reader = nullptr;

  bool has(std::string_view word) const;
};

class Calls {
 public:
  explicit Calls(std::string_view source) : source_(std::make_shared<std::string>(source)) {}

  [[noreturn]] void refuse(const Token& token, std::string_view message) const {
    fail_at(*source_, token.offset, message);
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

  /// From here until `bind_name`, `previous` of this name feeds back.
  void begin_binding(const Token& name) { binding_ = {&name, nullptr}; }
  void bind_name(const Token& name, const Node& value);
  /// Sets the table whose columns are names, and gives what it was.
  std::optional<Columns> enter_table(std::optional<Columns> table) { return std::exchange(table_, std::move(table)); }
  Node operand(const Written& written);
  bool is_bound(const std::string& word) const { return names_.contains(word); }
  /// Sets what `it` is, and gives what it was. Null stands for no step.
  Piped* enter_step(Piped* step) { return std::exchange(step_, step); }
  /// `node`, or if it is a formula without an image, that formula on `it` or `in`.
  Node tied(const Token& token, const Node& node) const;

  /// A word where an image belongs: a bound name, an input, `it`, or an operator on `it` or `in`.
  Node bare(const Token& word);
  const graph::Operator& find_operator(const Token& word, bool could_be_name) const;
  Node call(const Token& name, const graph::Operator& op, const std::optional<Node>& piped,
            std::vector<Written> arguments);
  Node apply(const Token& name, const graph::Operator& op, std::vector<Node> inputs,
             std::vector<NamedArgument> arguments = {}, std::vector<NodeArgument> nodes = {}) const;

 private:
  Node default_image() const;
  bool names_image(const std::string& word) const;
  std::size_t count_operands(const graph::Operator& op, const std::vector<Written>& arguments, std::size_t open) const;
  std::vector<Node> take_inputs(const Token& name, const graph::Operator& op, const std::optional<Node>& piped,
                                std::vector<Written>& arguments);
  void resolve_names(const graph::Operator& op, std::vector<Written>& arguments) const;
  std::optional<Node> recalled(const Token& name, std::vector<Written>& arguments);

  /// The statement in hand, and its loop once something has recalled it.
  struct Binding {
    const Token* name = nullptr;
    std::shared_ptr<const void> loop;
  };

  std::shared_ptr<const std::string> source_;
  std::map<std::string, Node> names_;
  Piped* step_ = nullptr;
  Binding binding_;
  std::optional<Columns> table_;
};

}  // namespace pixlane::text

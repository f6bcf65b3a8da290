#include "text/calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/words.hpp"
#include "graph/arguments.hpp"
#include "ops/changing.hpp"
#include "ops/components.hpp"
#include "ops/infix.hpp"
#include "ops/registry.hpp"

namespace pixlane::text {
namespace {

/// The input that `word` names, if it does.
std::optional<int> input_index(std::string_view word) {
  if (word == "in") return 0;
  if (!word.starts_with("in") || word.find_first_not_of("0123456789", 2) != std::string_view::npos) return std::nullopt;
  int index = graph::max_inputs;
  std::from_chars(word.data() + 2, word.data() + word.size(), index);
  return index;
}

bool is_first_word(const OperatorInfo& info, std::string_view word) {
  return !info.parameters.empty() && std::ranges::count(info.parameters[0].words, word) > 0;
}

bool names_measurement(std::string_view word) {
  const graph::Operator* op = ops::find(word);
  return op != nullptr && (op->measures || op->of_one_input != nullptr);
}

}  // namespace

bool Columns::has(std::string_view word) const {
  // What is no table is refused by the reader, which says so.
  const bool is_table = table.data().op != nullptr && table.data().op->has_spare_rows;
  return std::ranges::count(is_table ? ops::columns_of(table.data()) : reader->info.parameters[0].words, word) > 0;
}

void Written::set(const Node& node) {
  const graph::NodeData& data = node.data();
  if (!data.constant) {
    image = node;
  } else {
    value = data.list.empty() ? Argument(*data.constant) : Argument(data.list);
  }
}

void Calls::bind_name(const Token& name, const Node& value) {
  if (input_index(name.text)) refuse(name, fmt::format("'{}' is an input and cannot be bound", name.text));
  const std::shared_ptr<const void> loop = std::exchange(binding_, {}).loop;
  names_.insert_or_assign(name.text, loop ? at(name, [&] { return ops::close_loop(value, loop); }) : value);
}

Node Calls::default_image() const {
  if (step_ == nullptr) return input(0);
  step_->is_used = true;
  return step_->image;
}

Node Calls::tied(const Token& token, const Node& node) const {
  return node.data().is_free ? at(token, [&] { return graph::tied_to(default_image(), node); }) : node;
}

bool Calls::names_image(const std::string& word) const {
  return is_bound(word) || input_index(word).has_value() || (word == "it" && step_ != nullptr) ||
         (table_ && table_->has(word));
}

Node Calls::bare(const Token& word) {
  if (table_ && table_->has(word.text))
    return apply(word, *table_->reader, {table_->table},
                 {{std::string(table_->reader->info.parameters[0].name), word.text}});
  if (const auto bound = names_.find(word.text); bound != names_.end()) return bound->second;
  if (const auto index = input_index(word.text)) return at(word, [&] { return input(*index); });
  if (names_image(word.text)) return default_image();
  if (const graph::Operator* number = ops::find_infix(word.text, 0)) return apply(word, *number, {});
  return call(word, find_operator(word, true), std::nullopt, {});
}

const graph::Operator& Calls::find_operator(const Token& word, bool could_be_name) const {
  if (const graph::Operator* op = ops::find(word.text)) return *op;
  if (names_image(word.text)) refuse(word, fmt::format("'{}' is an image, and an operator belongs here", word.text));
  if (word.text == "it") refuse(word, "'it' is the image that '|' pipes in, and there is none here; write in");
  if (word.text == "if") refuse(word, "there is no 'if'; write where(condition, a, b)");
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

/// How many of the leading positional arguments are inputs, of the `open` that no pipe or name has given.
std::size_t Calls::count_operands(const graph::Operator& op, const std::vector<Written>& arguments,
                                  std::size_t open) const {
  const OperatorInfo& info = op.info;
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
    // In `warp(param(matrix), 640, 480)` the node is the first parameter, and the image is left out.
    const bool is_varying =
        !info.parameters.empty() && (written.image ? written.image->data().is_small
                                                   : word != nullptr && !is_bound(*word) && names_measurement(*word));
    if (is_varying &&
        ((info.parameters[0].may_vary && is_needed(count)) || (info.inputs.size() == 1 && !op.takes_arrays)))
      break;
    if (word == nullptr) {
      const bool is_list = op.takes_lists && std::holds_alternative<std::vector<double>>(written.value);
      if (written.image || is_list ||
          (info.takes_number && std::holds_alternative<double>(written.value) && !is_needed(count)))
        continue;
      break;
    }
    if (!is_first_word(info, *word)) {
      // An unknown word is more likely a slip in the first parameter, if that takes words and the place is open.
      const bool known = names_image(*word) || ops::find(*word) != nullptr || ops::find_infix(*word, 0) != nullptr;
      if (known || info.parameters.empty() || count + 1 < open) continue;
      break;
    }
    // In `x = gray; sobel(x)` the word is the axis, since nothing else gives one.
    if (is_needed(count) || !names_image(*word)) break;
  }
  return count;
}

Node Calls::operand(const Written& written) {
  if (written.image) return *written.image;
  if (written.word() != nullptr) return bare(*written.start);
  if (const auto* number = std::get_if<double>(&written.value))
    return at(*written.start, [&] { return constant(*number); });
  const auto* list = std::get_if<std::vector<double>>(&written.value);
  if (list == nullptr) refuse(*written.start, "expected an image, not rows of numbers");
  return at(*written.start, [&] { return per_channel(*list); });
}

/// Takes the operator's inputs out of `arguments`.
std::vector<Node> Calls::take_inputs(const Token& name, const graph::Operator& op, const std::optional<Node>& piped,
                                     std::vector<Written>& arguments) {
  const OperatorInfo& info = op.info;
  if (info.inputs.empty()) {
    if (piped) refuse(name, fmt::format("{} takes no image, so nothing can be piped into it", info.name));
    return {};
  }
  std::vector<std::optional<Node>> slots(info.inputs.size());
  slots[0] = piped;
  std::erase_if(arguments, [&](const Written& written) {
    const auto input = written.name != nullptr ? std::ranges::find(info.inputs, written.name->text) : info.inputs.end();
    if (input == info.inputs.end()) return false;
    auto& slot = slots[static_cast<std::size_t>(input - info.inputs.begin())];
    if (slot) refuse(*written.name, fmt::format("{}: {} is given twice", info.name, *input));
    slot = operand(written);
    return true;
  });

  const auto is_open = [](const std::optional<Node>& slot) { return !slot; };
  const auto open = static_cast<std::size_t>(std::ranges::count_if(slots, is_open));
  std::size_t given = count_operands(op, arguments, open);
  // `max(x)` must not quietly be `max(in, x)`.
  const auto is_image = [](const Written& written) {
    if (written.image) return !written.image->data().has_no_image || written.image->data().is_free;
    return (written.word() != nullptr && ops::find_infix(*written.word(), 0) == nullptr);
  };
  const bool is_explicit = op.term != nullptr && std::ranges::any_of(std::span(arguments).first(given), is_image);
  // `max(200)` is the larger of `in` and 200, and `max` alone the largest sample of `in`.
  const bool has_second = op.of_one_input != nullptr && (slots[1] || (given > 0 && !is_explicit));
  if (given + (has_second ? 0 : op.optional_inputs) < open && !slots[0] && !is_explicit) slots[0] = default_image();
  std::vector<Node> inputs;
  for (auto slot = slots.begin(); slot != slots.end(); ++slot) {
    if (!*slot && given == 0) {
      if (inputs.size() + op.optional_inputs >= slots.size() && std::all_of(slot, slots.end(), is_open)) break;
      if (!arguments.empty() && arguments[0].name == nullptr) operand(arguments[0]);  // Names an unknown word.
      refuse(name,
             fmt::format("{} needs {} inputs: {}", info.name, slots.size() - op.optional_inputs, signature(info)));
    }
    inputs.push_back(*slot ? **slot : operand(arguments.front()));
    if (*slot) continue;
    arguments.erase(arguments.begin());
    --given;
  }
  return inputs;
}

/// Puts the numbers and small values that names are bound to in the place of those names.
void Calls::resolve_names(const graph::Operator& op, std::vector<Written>& arguments) const {
  const std::vector<ParameterInfo>& parameters = op.info.parameters;
  for (Written& written : arguments) {
    const auto bound = written.word() != nullptr ? names_.find(*written.word()) : names_.end();
    if (bound == names_.end() || (table_ && table_->has(bound->first))) continue;
    const auto is_own_word = [&](const ParameterInfo& parameter) {
      const bool is_its_place =
          written.name != nullptr ? written.name->text == parameter.name : &written == arguments.data();
      return std::ranges::count(parameter.words, bound->first) > 0 ||
             (parameter.kind == ParameterKind::name && is_its_place);
    };
    const graph::NodeData& value = bound->second.data();
    if ((value.constant || value.is_small) && std::ranges::none_of(parameters, is_own_word)) {
      written.value = {};
      written.set(bound->second);
    }
  }
}

/// `previous` of the name that is being bound; absent for any other.
std::optional<Node> Calls::recalled(const Token& name, std::vector<Written>& arguments) {
  if (binding_.name == nullptr || arguments.empty() || arguments[0].name != nullptr || arguments[0].word() == nullptr ||
      *arguments[0].word() != binding_.name->text) {
    return std::nullopt;
  }
  const std::string& own = binding_.name->text;
  if (is_bound(own))
    refuse(*arguments[0].start, fmt::format("'{}' could be its earlier value or the one being bound; rename one", own));
  if (arguments.size() != 2 || arguments[1].name == nullptr || arguments[1].name->text != "first")
    refuse(name, fmt::format("'{0}' feeds back on itself, so say what it starts as: previous({0}, first=...)", own));
  if (!binding_.loop) binding_.loop = std::make_shared<char>();
  const Node first = tied(name, operand(arguments[1]));
  return at(name, [&] { return ops::recall(first, binding_.loop); });
}

Node Calls::call(const Token& name, const graph::Operator& op, const std::optional<Node>& piped,
                 std::vector<Written> arguments) {
  const OperatorInfo& info = op.info;
  const auto misplaced = std::ranges::adjacent_find(
      arguments, [](const Written& a, const Written& b) { return a.name != nullptr && b.name == nullptr; });
  if (misplaced != arguments.end()) refuse(*misplaced[1].start, "an argument without a name cannot follow a named one");
  if (op.origin == graph::Origin::previous && !piped) {
    if (const std::optional<Node> node = recalled(name, arguments)) return *node;
  }
  resolve_names(op, arguments);
  std::vector<Node> inputs = take_inputs(name, op, piped, arguments);

  std::vector<NamedArgument> named;
  std::vector<NodeArgument> nodes;
  for (Written& written : arguments) {
    const Token& start = *written.start;
    const std::size_t index = written.name == nullptr
                                  ? named.size() + nodes.size()
                                  : at(*written.name, [&] { return graph::parameter_index(info, written.name->text); });
    const std::string_view hint =
        piped && written.image ? "; the piped image comes first, unless the step names it" : "";
    if (index >= info.parameters.size())
      refuse(start, fmt::format("too many arguments for {}{}", signature(info), hint));
    const ParameterInfo& parameter = info.parameters[index];
    if (const std::string* word = written.word(); word != nullptr && std::ranges::count(parameter.words, *word) == 0) {
      if (parameter.kind == ParameterKind::node || (parameter.may_vary && names_measurement(*word)))
        written.image = bare(start);
    }
    if (written.image && !written.image->data().is_small && parameter.kind != ParameterKind::node)
      refuse(start, fmt::format("{}: {} cannot be an image{}", info.name, parameter.name, hint));
    if (written.name == nullptr && parameter.named_only) {
      refuse(start, fmt::format("{}: give this argument by name, as one of {}", info.name, signature(info)));
    }
    if (written.image) {
      at(start, [&] { graph::check_node_argument(info, parameter, written.image->data()); });
      nodes.push_back({std::string(parameter.name), *written.image});
      continue;
    }
    named.push_back({std::string(parameter.name),
                     at(start, [&] { return graph::checked_argument(info, parameter, std::move(written.value)); })});
  }
  return apply(name, op, std::move(inputs), std::move(named), std::move(nodes));
}

Node Calls::apply(const Token& name, const graph::Operator& op, std::vector<Node> inputs,
                  std::vector<NamedArgument> arguments, std::vector<NodeArgument> nodes) const {
  if (!op.continues_formula() || (op.of_one_input != nullptr && inputs.size() == 1)) {
    for (Node& operand : inputs) operand = tied(name, operand);
  }
  const Node node =
      at(name, [&] { return graph::make_node(op, std::move(inputs), std::move(arguments), std::move(nodes)); });
  return op.term != nullptr ? graph::written_at(node, source_, name.offset) : node;
}

}  // namespace pixlane::text

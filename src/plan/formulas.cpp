#include "plan/formulas.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "ops/changing.hpp"
#include "ops/formula.hpp"
#include "ops/terms.hpp"
#include "text/text.hpp"

namespace pixlane::plan {
namespace {

using graph::Term;

/// Gives the errors of `action` the place in the text at which `node` was written.
template <class Action>
auto pointing_at(const graph::NodeData& node, const Action& action) {
  try {
    return action();
  } catch (const TypeError& error) {
    if (!node.source) throw;
    throw TypeError(text::error_at(*node.source, node.source_offset, error.what()).what());
  }
}

}  // namespace

/// One formula: the entries from its images up to its root.
class Formulas::Cone {
 public:
  /// `root` is an operand of `reader`, unless it is part of a formula itself.
  Cone(Formulas& formulas, int root, const graph::Operator& reader, bool opens_root)
      : formulas_(formulas),
        graph_(formulas.graph_),
        site_(formulas.site_),
        builder_(formulas.longest_side_),
        root_(root) {
    if (opens_root) {
      gather();
    } else {
      add_leaf(root, reader);
    }
    std::vector<graph::Element> elements;
    for (const auto& [entry, id] : leaves_) elements.push_back(site_.element(id));
    small_ = ops::small_among(elements);
    for (const auto& [entry, id] : leaves_) terms_.emplace(entry, leaf_term(entry, id, terms_.size()));
    for (const int entry : inner_) terms_.emplace(entry, term_of(graph_[entry]));
  }

  const Term& term() const { return terms_.at(root_); }
  formula::Builder& builder() { return builder_; }

  /// The stage whose samples are `sample`, or the image that has them already.
  ValueId store(Type type, formula::Value sample) {
    const graph::Element output = term().element.value_or(graph::Element{}).with_type(type);
    std::vector<ValueId> inputs;
    inputs.reserve(leaves_.size());
    for (const auto& [entry, id] : leaves_) inputs.push_back(id);
    if (inputs.size() == 1 && site_.element(inputs[0]) == output && !builder_.has_place() &&
        sample.ref() == ops::load_sample(builder_, 0, output, site_.bounds(inputs[0])).ref()) {
      return inputs[0];
    }
    if (builder_.has_place() && output.channels > 4)
      fail<TypeError>("column, row, width and height go with 1 to 4 channels, not {}", output.channels);
    auto stage = std::make_shared<ops::Formula>(output, sample);
    stage->small_inputs = small_;
    return site_.add(std::move(stage), std::move(inputs));
  }

 private:
  void add_leaf(int entry, const graph::Operator& reader) {
    if (moves(*graph_[entry].node)) leaves_.emplace(entry, formulas_.moved_.at(entry));
    if (graph_[entry].node->is(graph::Origin::param)) leaves_.emplace(entry, site_.numbers_of(entry));
    if (leaves_.contains(entry)) return;
    const auto ended = formulas_.ended_.find(entry);
    leaves_.emplace(entry, ended != formulas_.ended_.end() ? ended->second.value : site_.image_for(reader, entry));
  }

  bool is_inner(int entry) const {
    const graph::NodeData& node = *graph_[entry].node;
    const auto ended = formulas_.ended_.find(entry);
    return node.constant || (is_open(node) && (ended == formulas_.ended_.end() || !ended->second.is_exact));
  }

  void gather() {
    std::vector<int> pending{root_};
    inner_.insert(root_);
    while (!pending.empty()) {
      const graph::Graph::Entry& entry = graph_[pending.back()];
      pending.pop_back();
      for (const int input : entry.inputs) {
        if (!is_inner(input)) {
          pointing_at(*entry.node, [&] { add_leaf(input, *entry.node->op); });
        } else if (inner_.insert(input).second) {
          pending.push_back(input);
        }
      }
    }
    const auto operations = static_cast<std::size_t>(
        std::ranges::count_if(inner_, [&](int entry) { return !graph_[entry].node->constant; }));
    if (operations > max_operations)
      fail("a formula may have at most {} operations; end a part of it with a cast such as f32(...)", max_operations);
    // All neighbours in one image are read through one pointer.
    std::set<int> images;
    for (const auto& [entry, id] : leaves_) {
      images.insert(moves(*graph_[entry].node) ? graph_[entry].inputs.front() : entry);
    }
    if (std::ssize(images) > graph::max_inputs)
      fail("a formula may read at most {} images; end a part of it with a cast such as f32(...)", graph::max_inputs);
    formulas_.operations_ += operations;
    if (formulas_.operations_ > max_total_operations)
      fail(
          "the formulas of a pipeline may have at most {} operations; put a cast such as f32(...) around what they "
          "share",
          max_total_operations);
  }

  Term leaf_term(int entry, ValueId id, std::size_t index) {
    const graph::Element element = site_.element(id);
    const auto load = !small_.empty() && small_[index] ? ops::load_small : ops::load_sample;
    const formula::Value sample = load(builder_, static_cast<int>(index), element, site_.bounds(id));
    Term term = ops::image_term(sample, element);
    if (const graph::NodeData& node = *graph_[entry].node; node.is(graph::Origin::param)) {
      term.type = ops::declared_type(node);
      if (term.type) term.value = to_sample(ops::exact_number(sample, element.type), *term.type);
    } else if (const auto kept = formulas_.kept_types_.find(entry); kept != formulas_.kept_types_.end()) {
      term.type = kept->second;
    }
    return term;
  }

  Term term_of(const graph::Graph::Entry& entry) {
    if (entry.node->constant) return ops::number_term(*entry.node, builder_);
    std::vector<Term> operands;
    operands.reserve(entry.inputs.size());
    for (const int input : entry.inputs) operands.push_back(terms_.at(input));
    return pointing_at(*entry.node, [&] { return entry.node->op->term(*entry.node, operands, builder_); });
  }

  Formulas& formulas_;
  const graph::Graph& graph_;
  FormulaSite& site_;
  formula::Builder builder_;
  int root_;
  std::set<int> inner_;
  std::map<int, ValueId> leaves_;
  std::vector<bool> small_;
  std::map<int, Term> terms_;
};

ValueId Formulas::end(int entry) {
  if (const auto known = ended_.find(entry); known != ended_.end()) return known->second.value;
  const graph::NodeData& node = *graph_[entry].node;
  const bool is_leaf = moves(node) || node.is(graph::Origin::param);
  Cone cone(*this, entry, *node.op, !is_leaf);
  const Term& term = cone.term();
  const auto [type, sample] = ops::ended(term);
  site_.set_label(node);
  const ValueId value = cone.store(type, sample);
  const bool is_exact =
      term.value.is_float() ? type == f32 : term.type.has_value() && term.value.domain() == formula::Domain::integer;
  if (is_exact) kept_types_[entry] = term.type;
  if (is_open(node) || is_leaf) ended_.emplace(entry, Ended{value, is_exact});
  return value;
}

ValueId Formulas::move(int entry) {
  const graph::NodeData& node = *graph_[entry].node;
  const int operand = graph_[entry].inputs.front();
  const auto ended = ended_.find(operand);
  const bool opens = is_open(*graph_[operand].node) && (ended == ended_.end() || !ended->second.is_exact);
  Cone cone(*this, operand, *node.op, opens);
  kept_types_[entry] = cone.term().type;
  const Term stored = pointing_at(node, [&] { return node.op->term(node, {&cone.term(), 1}, cone.builder()); });
  const Type type = stored.type.value_or(f32);
  const auto [known, is_new] = stored_.try_emplace({operand, type});
  site_.set_label(*graph_[operand].node);
  if (is_new) known->second = cone.store(type, stored.value);
  site_.set_label(node);
  return moved_[entry] = node.op->expand(node, site_, {known->second});
}

void Formulas::forget() {
  ended_.clear();
  stored_.clear();
}

}  // namespace pixlane::plan

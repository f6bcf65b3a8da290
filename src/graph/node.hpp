// What an operator description is, and the node that applies one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <pixlane/describe.hpp>
#include <pixlane/node.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/given.hpp"
#include "graph/stage.hpp"

namespace pixlane::graph {

struct NodeData;
struct Term;

/// What is known of a node's image inputs when a pipeline is lowered. Their types are among the operator's.
struct Operands {
  std::vector<Element> elements;
  /// Those of the nodes that are its arguments. They follow the others among its stage's inputs, and are small.
  std::vector<Element> arguments{};
  /// The length of the batch. Only a frame reduction may depend on it.
  std::int64_t frames = 1;
  /// Stage::whole_numbers of the first.
  std::optional<formula::Bounds> whole_numbers{};

  const Element& operator[](std::size_t index) const { return elements[index]; }
};

/// What an operator that is more than one stage adds them with.
class Expansion {
 public:
  using Value = int;

  virtual Element element(Value value) const = 0;
  /// Absent unless it is an integer.
  virtual std::optional<formula::Bounds> bounds(Value value) const = 0;
  virtual Value add(std::shared_ptr<Stage> stage, std::vector<Value> inputs) = 0;
  /// Applies the operator, arguments and numbers of `call` to `images`, in place of its own.
  virtual Value apply(const Node& call, std::vector<Value> images) = 0;
  /// What `make` gives, or gave for the same `name` and `inputs` to another operator, so that they share it.
  virtual Value shared(std::string_view name, std::vector<Value> inputs, const std::function<Value()>& make) = 0;
  /// The stage of such a value, for the one that needs more of it than the others did.
  virtual Stage& shared_stage(Value value) = 0;

 protected:
  ~Expansion() = default;
};

/// What an operator makes of the frames of a batch.
enum class OverFrames : std::uint8_t {
  each,
  sum,
  mean,
  running,  ///< Another reduction that can take them one at a time.
  held,     ///< A reduction that needs all frames of a pixel at once.
};

/// The operators whose value comes from the call or from an earlier frame. The planner lowers these itself.
enum class Origin : std::uint8_t {
  computed,
  param,
  previous,  ///< Its input one frame ago.
  recalled,  ///< The `feedback` of its loop one frame ago. Its input is what it starts as, or gives the size for that.
  feedback,  ///< Its input, which the loop recalls.
};

struct Operator {
  OperatorInfo info{};
  /// These three must be known before any types are, and so are not left to its stage.
  OverFrames over_frames = OverFrames::each;
  /// For an operator that takes boxes: the numbers in each.
  int (*box_columns)(const NodeData& node) = nullptr;
  Origin origin = Origin::computed;
  /// Whether it takes arrays, such as histograms, as well as images.
  bool takes_arrays = false;
  bool takes_tables = false;
  /// Refuses arguments that are wrong together, or in ways that the parameters' ranges don't express. May be null.
  void (*check)(const NodeData& node) = nullptr;
  /// The same for the numbers that a call gives to a param which is its `argument`: why not, or "". May be null.
  std::string_view (*refuse_given)(const NodeData& node, const Element& input, std::string_view argument,
                                   const Given& numbers) = nullptr;
  /// Makes the stage. Null means that the input passes through.
  std::shared_ptr<Stage> (*resolve)(const NodeData& node, const Operands& in) = nullptr;
  /// In place of `resolve`: adds any number of stages, and gives the result.
  Expansion::Value (*expand)(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) = nullptr;
  /// In place of both, for a part of a formula. With `expand` as well, it gives the type and the samples in which the
  /// one operand is stored exactly for that, and the result is a term like the operand.
  Term (*term)(const NodeData& node, std::span<const Term> in, formula::Builder& builder) = nullptr;
  /// Its value on numbers alone, in `f64`. May be null.
  double (*fold)(double a, double b) = nullptr;
  /// For a cast, at which a formula ends.
  bool ends_formula = false;
  /// Whether one of its numbers may be a list, with a number for each channel.
  bool takes_lists = false;
  /// Whether a node in place of one of its numbers may have a number for each channel.
  bool varies_by_channel = false;
  /// How many of its inputs may be left out, from the last on.
  std::size_t optional_inputs = 0;
  /// What its name means with one input, where that is another operator.
  const Operator* of_one_input = nullptr;
  /// How many of its optional parameters are printed without their names.
  std::size_t unnamed_parameters = 0;
  /// For an operator on a table, in whose other arguments the table's columns are names: the operator that such a name
  /// stands for.
  std::string_view column_reader{};
  /// Gives the node that it really takes as an argument, for the one that was given. May be null.
  Node (*adapt_argument)(const Node& given) = nullptr;
  /// Whether it gives one pixel, however large its input is.
  bool measures = false;
  /// Whether the node leaves its boxes to a measurement that takes them at their own sizes. May be null.
  bool (*defers_boxes)(const NodeData& node) = nullptr;
  /// Whether it is such a measurement.
  bool takes_own_sizes = false;
  /// For an operator that is written as a sign or a word between its operands or before one: how tightly it binds.
  int precedence = 0;
  /// Whether it takes YUV. It is then given the image's planes as its inputs, each with the image's format.
  bool takes_yuv = false;
  /// Whether it takes `i16` as the `u16` that is 32768 more, and its `value` likewise. A `u16` result is moved back.
  bool offsets_signed = false;
  /// Whether its table has rows to spare, which `trimmed` finds.
  bool has_spare_rows = false;
  /// How the result is allocated. Only an output may be planar.
  Layout layout = Layout::interleaved;

  bool continues_formula() const { return term != nullptr && expand == nullptr; }
  bool reduces_frames() const { return over_frames != OverFrames::each; }
};

struct NodeData {
  /// Null for an input or a constant.
  const Operator* op = nullptr;
  /// Its operands, and then a node for each of `node_arguments`.
  std::vector<Node> inputs;
  /// One for each of the operator's parameters, checked, with the defaults filled in.
  std::vector<Argument> arguments;
  /// The parameters that are given by nodes, in rising order. Their `arguments` are absent.
  std::vector<std::size_t> node_arguments;
  int input_index = -1;
  /// For a number, or the first of a `list`.
  std::optional<double> constant;
  std::vector<double> list;
  /// No input of the pipeline goes into it, but only numbers, params and places.
  bool has_no_image = false;
  bool has_param = false;
  /// It is part of a formula that has yet to be tied to an image, such as `column + 1`.
  bool is_free = false;
  bool has_free_place = false;
  /// It is sure to be one pixel: a param, a measurement, or what is computed from those and numbers.
  bool is_small = false;
  /// What a `recalled` and its `feedback` share. Only its address counts.
  std::shared_ptr<const void> loop;
  /// The loop that it is inside of, between a `recalled` and its `feedback`.
  const void* open_loop = nullptr;
  /// Where it was written, for errors that show only once types are known.
  std::shared_ptr<const std::string> source;
  std::size_t source_offset = 0;
  /// The operators on the longest path from an input.
  int depth = 0;
  /// For a `stage_node`.
  std::shared_ptr<const Stage> stage;
  std::string label;

  std::size_t operand_count() const { return inputs.size() - node_arguments.size(); }
  /// Which of the `node_arguments` gives the parameter, if one does.
  std::optional<std::size_t> node_argument(std::string_view name) const;
  bool is(Origin origin) const { return op != nullptr && op->origin == origin; }
  /// Whether it takes the call's boxes, and not those of a table.
  bool takes_boxes() const { return op != nullptr && op->box_columns != nullptr && node_arguments.empty(); }

  const Argument& argument(std::string_view name) const;
  bool has(std::string_view name) const { return argument(name).index() != 0; }
  double number(std::string_view name) const { return std::get<double>(argument(name)); }
  int integer(std::string_view name) const { return static_cast<int>(number(name)); }
  const std::string& word(std::string_view name) const { return std::get<std::string>(argument(name)); }
  bool flag(std::string_view name) const { return word(name) == "true"; }
  /// For a parameter whose words are in the order of `Enum`.
  template <class Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(word_index(name));
  }

 private:
  std::ptrdiff_t word_index(std::string_view name) const;
};

/// The index of the parameter. Throws ArgumentError, with the nearest name, if there is none.
std::size_t parameter_index(const OperatorInfo& info, std::string_view name);

/// Bounds the recursion of everything that walks a graph.
inline constexpr int max_depth = 1000;
inline constexpr int max_inputs = 64;

/// Throws ArgumentError for anything that the description does not allow. Numbers alone may give a number.
Node make_node(const Operator& op, std::vector<Node> inputs, std::vector<NamedArgument> arguments,
               std::vector<NodeArgument> nodes = {}, std::shared_ptr<const void> loop = nullptr);

/// `node`, or if it is a formula without an image, that formula with the columns and rows of `image`. Throws
/// ArgumentError if it has neither.
Node tied_to(const Node& image, const Node& node);

/// The nodes that `outputs` are with `inputs` in place of in0, in1, ...
std::vector<Node> substituted(std::span<const Node> outputs, std::span<const Node> inputs);

/// `node` with the place in `source` at which it was written.
Node written_at(const Node& node, std::shared_ptr<const std::string> source, std::size_t offset);

/// Applies a stage that has been made for the types of `inputs`. Pipeline text cannot name it; messages use `label`.
Node stage_node(std::shared_ptr<const Stage> stage, std::vector<Node> inputs, std::string label);

/// The same operator and arguments on other inputs, which are numbers where its own are and no deeper.
inline Node with_inputs(NodeData node, std::vector<Node> inputs) {
  node.inputs = std::move(inputs);
  return Node(std::make_shared<NodeData>(std::move(node)));
}

}  // namespace pixlane::graph

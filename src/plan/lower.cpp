#include "plan/lower.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/encoding.hpp"
#include "core/fail.hpp"
#include "core/samples.hpp"
#include "core/words.hpp"
#include "ops/channels.hpp"
#include "ops/formats.hpp"
#include "plan/formulas.hpp"
#include "plan/passes.hpp"
#include "plan/split.hpp"
#include "plan/tiles.hpp"
#include "text/text.hpp"

namespace pixlane::plan {
namespace {

using graph::Element;

bool is_only_read(Type type) { return type == f64 || type == Type::boolean; }

[[noreturn]] void refuse_uncast(std::string_view reader, Type type) {
  const bool is_float = type == f64;
  fail<TypeError>("{} needs a cast, and not {} as it is: add {} before it, or pass .astype('{}')", reader,
                  is_float ? "float64" : "bool", is_float ? "f32" : "u8", is_float ? "float32" : "uint8");
}

void check_operand(const graph::Operator& op, const Element& element) {
  if (element.type == f64 && element.axes != graph::Axes::all)
    fail<TypeError>("{} does not take a table, which can only be an output", op.info.name);
  if (element.kind != Kind::image && !op.takes_arrays) fail<TypeError>("{} takes an image, not an array", op.info.name);
  if (is_yuv(element.format) && !op.takes_yuv) {
    fail<TypeError>("{} does not take {}: add rgb or gray before it", op.info.name, to_string(element.format));
  }
  if (std::ranges::count(op.info.types, element.type) > 0) return;
  if (is_only_read(element.type)) refuse_uncast(op.info.name, element.type);
  std::vector<std::string_view> names;
  names.reserve(op.info.types.size());
  for (const Type type : op.info.types) names.push_back(to_string(type));
  const Type widest = op.info.types.back();
  const bool narrows = is_integer(widest) && (!is_integer(element.type) || size_of(widest) < size_of(element.type));
  fail<TypeError>("{} takes {}, not {}: add convert({}{}){} before it", op.info.name, one_of(names),
                  to_string(element.type), names.back(), narrows ? ", scale=..." : "",
                  widest == u8 ? " or threshold(...)" : "");
}

Scope scope_after(const graph::Operator& op, Scope finest_input) {
  if (op.reduces_frames()) {
    if (finest_input == Scope::frame) return Scope::call;
    fail("{} takes a batch of frames, not {}", op.info.name,
         finest_input == Scope::call ? "a single image" : "patches");
  }
  if (!op.takes_boxes) return finest_input;
  if (finest_input == Scope::patch) fail("{} takes frames, not the patches of an earlier stage", op.info.name);
  return Scope::patch;
}

/// Sends `id` to the caller, or a copy of it if it is an input or goes there already.
void send(Program& program, ValueId id, Port port, int phase) {
  if (program[id].source || program[id].sink || program[id].phase != phase) {
    const plan::Value& original = program[id];
    auto copy = std::make_shared<ops::Copy>();
    copy->output = original.element;
    program.values.push_back({.element = original.element,
                              .scope = original.scope,
                              .stage = copy,
                              .inputs = {id},
                              .label = "copy",
                              .batch = original.batch,
                              .phase = phase});
    id = program.count() - 1;
  }
  program[id].sink = port;
  program[id].stored = true;
}

class Lowering final : private FormulaSite {
 public:
  Lowering(const graph::Graph& graph, const Signature& signature)
      : graph_(graph),
        signature_(signature),
        value_of_(graph.entries().size(), -1),
        formulas_(graph, *this, signature.longest_side) {
    program_.longest_side = signature.longest_side;
  }

  Program run() && {
    std::vector<int> entries(value_of_.size());
    std::iota(entries.begin(), entries.end(), 0);
    for (const int entry : entries) {
      if (const int index = graph_[entry].node->input_index; index >= 0) value_of(entry) = add_input(index);
    }
    if (signature_.in_groups) entries = add_reductions();
    add_entries(entries);
    for (int index = 0; const int entry : graph_.outputs()) add_output(index++, image_of(entry), layout_of(entry));
    check_batches();
    return std::move(program_);
  }

 private:
  plan::Value& value(ValueId id) { return program_[id]; }
  ValueId& value_of(int entry) { return value_of_[static_cast<std::size_t>(entry)]; }
  Element element(ValueId id) const override { return program_[id].element; }
  std::optional<formula::Bounds> bounds(ValueId id) const override {
    if (program_[id].stage && program_[id].stage->bounds) return program_[id].stage->bounds;
    return is_integer(element(id).type) ? std::optional(formula::Bounds::of(element(id).type)) : std::nullopt;
  }
  void set_label(std::string label) override {
    label_ = std::move(label);
    ++operators_;
  }
  std::int64_t length_of(int batch) const { return signature_.inputs[static_cast<std::size_t>(batch)].frames; }

  /// Adds the phases that end in frame reductions, and gives the entries of the last.
  std::vector<int> add_reductions() {
    const Split split(graph_);
    for (const Phase& phase : split.phases()) {
      add_entries(phase.entries);
      formulas_.forget();
      ++phase_;
    }
    std::vector<std::size_t> outputs(graph_.outputs().size());
    std::iota(outputs.begin(), outputs.end(), 0);
    return split.rest(outputs).entries;
  }

  /// What an earlier phase has computed for each frame is gone.
  void add_entries(const std::vector<int>& entries) {
    for (const int entry : entries) {
      if (graph_[entry].node->op == nullptr || Formulas::is_open(*graph_[entry].node)) continue;
      if (value_of(entry) < 0 || value(value_of(entry)).scope != Scope::call) value_of(entry) = add_operator(entry);
    }
  }

  Layout layout_of(int entry) const {
    const graph::Operator* op = graph_[entry].node->op;
    return op != nullptr ? op->layout : Layout::interleaved;
  }

  ValueId add(plan::Value value) {
    value.phase = phase_;
    value.operator_number = operators_;
    for (const ValueId input : value.inputs) {
      if (program_[input].scope == Scope::frame) value.batch = program_[input].batch;
    }
    program_.values.push_back(std::move(value));
    return program_.count() - 1;
  }

  Scope finest_scope(const std::vector<ValueId>& ids) const {
    Scope scope = Scope::call;
    for (const ValueId id : ids) scope = std::max(scope, program_[id].scope);
    return scope;
  }

  ValueId add(std::shared_ptr<graph::Stage> stage, std::vector<ValueId> inputs) override {
    return add_stage(std::move(stage), std::move(inputs));
  }

  ValueId add_stage(std::shared_ptr<const graph::Stage> stage, std::vector<ValueId> inputs) {
    const Scope scope = finest_scope(inputs);
    const Element output = stage->output;
    return add(
        {.element = output, .scope = scope, .stage = std::move(stage), .inputs = std::move(inputs), .label = label_});
  }

  /// A stage that the graph does not name.
  template <class StageType>
  ValueId add_helper(StageType stage, Element element, std::vector<ValueId> inputs, std::string label) {
    stage.output = element;
    const ValueId id = add(std::make_shared<StageType>(std::move(stage)), std::move(inputs));
    value(id).label = std::move(label);
    return id;
  }

  /// The planes of an input have ids in a row, and the first stands for all.
  ValueId add_input(int index) {
    const Signature::Input& input = signature_.inputs[static_cast<std::size_t>(index)];
    const auto as_long = std::ranges::find_if(signature_.inputs, [&](const Signature::Input& other) {
      return other.is_batch && other.frames == input.frames;
    });
    const auto add_plane = [&](Element element, int plane) {
      return add({.element = element,
                  .scope = input.is_batch ? Scope::frame : Scope::call,
                  .source = Port{index, plane},
                  .stored = true,
                  .label = fmt::format("in{}", index),
                  .batch = input.is_batch ? static_cast<int>(as_long - signature_.inputs.begin()) : index});
    };
    if (const Format format = input.element.format; is_encoded(format)) {
      const ValueId first = program_.count();
      for (int plane = 0; plane < planes_of(format); ++plane) {
        const auto [bytes, across, down] = group_of(format, plane);
        add_plane({.format = format, .channels = bytes, .across = across, .down = down}, plane);
      }
      return first;
    }
    if (input.layout == Layout::interleaved) return add_plane(input.element, 0);
    for (int plane = 0; plane < input.element.channels; ++plane) add_plane({.type = input.element.type}, plane);
    return program_.count() - input.element.channels;
  }

  /// The value that operators take of an input whose first plane is `first`. Each phase unpacks it for itself.
  ValueId operand(ValueId first) {
    const auto source = value(first).source;
    if (!source) return first;
    const Signature::Input& input = signature_.inputs[static_cast<std::size_t>(source->index)];
    const Format format = input.element.format;
    if (is_yuv(format) || (!is_encoded(format) && input.layout == Layout::interleaved)) return first;
    const auto [known, is_new] = unpacked_.try_emplace({first, phase_});
    if (!is_new) return known->second;
    if (is_encoded(format))
      return known->second = add_helper(ops::Unpack(format, graph::Footprint::pixel), {.type = u16}, {first}, "unpack");
    std::vector<ValueId> planes(static_cast<std::size_t>(input.element.channels));
    std::iota(planes.begin(), planes.end(), first);
    return known->second = add_helper(ops::Interleave(), input.element, std::move(planes), "interleave");
  }

  static int planes_of(Format format) { return Spec::encoded(0, 0, format).planes(); }

  ValueId image_of(int entry) {
    const graph::NodeData& node = *graph_[entry].node;
    return Formulas::is_open(node) || Formulas::moves(node) ? formulas_.end(entry) : operand(value_of(entry));
  }

  ValueId image_before(const graph::Operator& op, int entry) {
    if (layout_of(entry) == Layout::planar)
      fail("{} must be the last operator, but {} follows it", graph_[entry].node->op->info.name, op.info.name);
    return image_of(entry);
  }

  ValueId image_for(const graph::Operator& op, int entry) override {
    const ValueId id = image_before(op, entry);
    check_operand(op, element(id));
    return id;
  }

  ValueId add_operator(int index) {
    const graph::Graph::Entry& entry = graph_[index];
    const graph::Operator& op = *entry.node->op;
    if (op.term != nullptr) return op.continues_formula() ? formulas_.end(index) : formulas_.move(index);
    std::vector<ValueId> images;
    for (const int input : entry.inputs) {
      if (!graph_[input].node->constant) images.push_back(image_before(op, input));
    }
    set_label(entry.node->stage ? entry.node->label : text::label(*entry.node));
    return lower_node(*entry.node, std::move(images));
  }

  ValueId apply(const Node& call, std::vector<ValueId> images) override {
    return lower_node(call.data(), std::move(images));
  }

  ValueId lower_node(const graph::NodeData& node, std::vector<ValueId> inputs) {
    if (node.stage) return add_stage(node.stage, std::move(inputs));
    const graph::Operator& op = *node.op;
    for (const ValueId id : inputs) check_operand(op, element(id));
    if (const Format format = element(inputs[0]).format; is_yuv(format)) {
      while (std::ssize(inputs) < planes_of(format)) inputs.push_back(inputs.back() + 1);
    }
    if (op.info.takes_number && inputs.size() == 2) {
      spread_if_level(op, inputs[0], inputs[1]);
      spread_if_level(op, inputs[1], inputs[0]);
    }
    if (op.expand != nullptr) return op.expand(node, *this, inputs);

    graph::Operands operands{.elements = {}, .frames = length_of(value(inputs[0]).batch)};
    for (const ValueId id : inputs) operands.elements.push_back(element(id));
    const Scope scope = scope_after(op, finest_scope(inputs));
    if (op.reduces_frames() && operands.frames == 0) fail("{}: the batch is empty", label_);
    const std::shared_ptr<graph::Stage> stage = op.resolve(node, operands);
    if (!stage) return inputs[0];
    const ValueId id = add(stage, std::move(inputs));
    value(id).scope = scope;
    return id;
  }

  /// Gives `single` the size of `other`, if it is one pixel and that is more.
  void spread_if_level(const graph::Operator& op, ValueId& single, ValueId other) {
    const Element own = element(single);
    if (own.axes != graph::Axes::single || element(other).axes == graph::Axes::single) return;
    if (own.channels != 1 && own.channels != element(other).channels) {
      fail<TypeError>("{}: one input has {} channels and the other {}", op.info.name, own.channels,
                      element(other).channels);
    }
    single = spread(single, other, element(other).channels);
  }

  ValueId spread(ValueId single, ValueId other, int channels) override {
    Element image = element(other).with_type(element(single).type);
    if (std::exchange(image.channels, channels) != channels) image.format = Format::unspecified;
    return add_helper(ops::Spread(), image, {other, single}, "spread");
  }

  void add_output(int index, ValueId id, Layout layout) {
    const Element whole = element(id);
    if (is_yuv(whole.format))
      fail<TypeError>("a pipeline's output cannot be {}: add rgb or gray", to_string(whole.format));
    const bool is_input = value(id).source || value(id).stage->as<ops::Interleave>() != nullptr;
    if (is_input && is_only_read(whole.type) && whole.axes == graph::Axes::all) refuse_uncast("an output", whole.type);
    const bool asked = value(id).scope == Scope::patch ? layout == Layout::planar
                                                       : std::ranges::count(signature_.planar_outputs, index) > 0;
    const bool in_planes = asked && whole.kind == Kind::image && whole.channels > 1;
    program_.outcomes.push_back({id, layout, in_planes});
    if (!in_planes)
      return send(program_, id, {index, 0}, value(id).source || value(id).sink ? phase_ : value(id).phase);
    for (int plane = 0; plane < whole.channels; ++plane) {
      ops::PickChannel pick;
      pick.channel = plane;
      send(program_, add_helper(pick, {.type = whole.type}, {id}, fmt::format("plane {}", plane)), {index, plane},
           phase_);
    }
  }

  /// Batches must be equally long wherever their frames meet. Patches belong to the frames of the leading batch.
  void check_batches() {
    const auto first_batch = std::ranges::find(signature_.inputs, true, &Signature::Input::is_batch);
    if (first_batch == signature_.inputs.end()) return;
    const auto is_per_frame = [&](ValueId id) { return program_[id].scope == Scope::frame; };
    const auto with_boxes = std::ranges::find_if(program_.values, [&](const plan::Value& value) {
      return value.scope == Scope::patch && std::ranges::any_of(value.inputs, is_per_frame);
    });
    const int leading = with_boxes != program_.values.end() ? with_boxes->batch
                                                            : static_cast<int>(first_batch - signature_.inputs.begin());
    program_.leading_batch = leading;
    for (const plan::Value& value : program_.values) {
      const int own = value.scope == Scope::patch ? leading : value.batch;
      for (const ValueId input : value.inputs) {
        const int other = program_[input].batch;
        if (!is_per_frame(input) || length_of(other) == length_of(own)) continue;
        const auto [a, b] = std::minmax(own, other);
        fail("{}: batches must be equally long, but in{} has {} frames and in{} has {}", value.label, a, length_of(a),
             b, length_of(b));
      }
    }
  }

  const graph::Graph& graph_;
  const Signature& signature_;
  Program program_;
  std::vector<ValueId> value_of_;                        // For each entry of the graph; -1 for a number.
  std::map<std::pair<ValueId, int>, ValueId> unpacked_;  // By first plane and phase.
  Formulas formulas_;
  int phase_ = 0;
  int operators_ = 0;
  std::string label_;  // Of the operator in hand.
};

}  // namespace

Program resolve(const graph::Graph& graph, const Signature& signature) { return Lowering(graph, signature).run(); }

Program lower(const graph::Graph& graph, const Signature& signature, const Tuning& tuning) {
  Program program = resolve(graph, signature);
  program.tuning = tuning;
  find_tiles(program);

  const bool loops = (signature.in_groups || !graph.reduces_frames()) && signature.overwrites != Overwrites::anything;
  const int last = std::ranges::max(program.values, {}, &Value::phase).phase;
  std::vector<PhaseRule> phases;
  for (int phase = 0; phase <= last; ++phase)
    phases.push_back({loops ? std::optional(phase) : std::nullopt, "frames are added up a group at a time"});
  if (signature.overwrites != Overwrites::nothing) {
    phases.push_back({phases.back().loop, "an output overlaps an input"});
    for (ValueId id = 0, count = program.count(); id < count; ++id) {
      if (signature.overwrites == Overwrites::own_frame && program[id].scope != Scope::frame) continue;
      if (const auto port = std::exchange(program[id].sink, std::nullopt)) send(program, id, *port, last + 1);
    }
  }
  cut_passes(program, phases);
  return program;
}

}  // namespace pixlane::plan

// What pixlane.dask asks of the splitter, and the calls that its tasks make on blocks.
//
// A block is a packed NumPy array of frames x height x width x channels, whatever the axes of its value. A block of one
// frame beside longer ones stands for each of their frames.
#include "runtime/pieces.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "numpy.hpp"
#include "ops/frames.hpp"
#include "runtime/engine.hpp"
#include "runtime/params.hpp"
#include "runtime/running_reduction.hpp"

namespace pixlane::python {
namespace {

using runtime::ImagePhase;
using runtime::ImageSplit;
using runtime::Merging;

/// A Spec in a form that can be pickled: its kind, lengths, type and format.
using PlainSpec = std::tuple<std::string_view, std::vector<std::int64_t>, std::string_view, std::string_view>;
/// x, y, width and height.
using PlainRect = std::array<std::int64_t, 4>;

Spec from_plain(const PlainSpec& plain) {
  const auto& [kind, lengths, type, format_name] = plain;
  const Format format = format_name == "array" ? Format::unspecified : parse_format(format_name);
  if (kind == "image") return Spec::image({lengths.at(0), lengths.at(1), lengths.at(2)}, parse_type(type), format);
  if (kind == "table") return Spec::table(lengths.at(0), lengths.at(1), parse_type(type));
  return Spec::array(Dims(lengths), parse_type(type), format);
}

PlainSpec to_plain(const Spec& spec) {
  constexpr std::array<std::string_view, 3> kinds{"image", "array", "table"};
  return {kinds.at(static_cast<std::size_t>(spec.kind())), std::vector(spec.dims().begin(), spec.dims().end()),
          to_string(spec.type()), spec.format() == Format::unspecified ? "array" : to_string(spec.format())};
}

Rect from_plain(const PlainRect& rect) { return {rect[0], rect[1], rect[2], rect[3]}; }

class Block {
 public:
  explicit Block(nb::handle object) : array_(numpy_array(object).value_or(Array{})) {
    if (array_.shape.rank != 4) fail("a chunk is not the NumPy array that its Dask array promises");
  }

  std::int64_t frames() const { return array_.shape[0]; }

  /// One frame, as an image of the block's own size.
  View operator[](std::int64_t frame) const {
    return as(Spec::image({array_.shape[1], array_.shape[2], array_.shape[3]}, array_.type), frame);
  }

  /// `count` frames from `first` on, which together have the bytes of `spec`.
  View as(const Spec& spec, std::int64_t first, std::int64_t count = 1) const {
    const std::int64_t bytes = array_.shape[1] * array_.shape[2] * array_.shape[3] * size_of(array_.type);
    if (frames() == 1 && count == 1) first = 0;
    if (spec.type() != array_.type || spec.bytes() != count * bytes || first + count > frames())
      fail("a chunk does not have the shape and type that its Dask array promises");
    return {array_.data + first * bytes, spec, packed, Memory::pageable};
  }

  /// One frame of the part `rect` of a value.
  View part_of(const Spec& whole, const Rect& rect, std::int64_t frame) const {
    const Dims& dims = whole.dims();
    return as(Spec::array({rect.height, rect.width, dims[dims.rank() - 1]}, whole.type()), frame);
  }

 private:
  Array array_;
};

nb::bytes to_bytes(const graph::Partial& partial) { return nb::bytes(partial.data(), partial.size()); }

graph::Partial to_partial(const nb::bytes& bytes) {
  const auto* const first = static_cast<const std::byte*>(bytes.data());
  return {first, first + bytes.size()};
}

RunOptions no_boxes_yet(const Pipeline& pipeline) {
  return {.boxes = pipeline.takes_boxes() ? Boxes(std::span<const Box>()) : Boxes()};
}

/// The reductions as (slot, its node on in0, the name of its OverFrames, its frames' node, their slots), each after
/// those that it needs, and the outputs as (node, slots, whether it is a table with rows to spare).
nb::tuple split_frames(const Pipeline& pipeline) {
  const plan::Split split(pipeline.engine().graph());
  constexpr std::array kinds{"each", "sum", "mean", "running", "held"};
  nb::list reductions;
  for (const plan::Phase& phase : split.phases()) {
    for (std::size_t i = 0; i < phase.results.size(); ++i) {
      const graph::NodeData& merge = phase.results[i].merge.value().data();
      reductions.append(nb::make_tuple(phase.results[i].slot, graph::with_inputs(merge, {input()}),
                                       kinds.at(static_cast<std::size_t>(merge.op->over_frames)), phase.outputs[i],
                                       phase.inputs));
    }
  }
  nb::list outputs;
  for (std::size_t i = 0; i < pipeline.outputs().size(); ++i) {
    const graph::Operator* const op = pipeline.outputs()[i].data().op;
    if (op != nullptr && op->layout == Layout::planar) {
      fail("pixlane.dask gives H x W x C arrays, which {} does not; run that on each frame with dask.delayed",
           op->info.name);
    }
    const plan::Phase rest = split.rest(std::array{i});
    outputs.append(nb::make_tuple(rest.outputs.front(), rest.inputs, op != nullptr && op->has_spare_rows));
  }
  return nb::make_tuple(reductions, outputs);
}

/// Takes a block of frames into the totals of a running reduction, which are a block of bytes.
void add_to_running(const runtime::RunningReduction& running, const Spec& frame, const Block& frames,
                    const Block& totals, bool starts) {
  std::byte* const bytes = totals.as(Spec::array({running.total_bytes()}, u8), 0).data();
  std::vector<View> views;
  while (std::ssize(views) < frames.frames()) views.push_back(frames.as(frame, std::ssize(views)));
  const WithoutGil released;
  for (const View& view : views) running.add(view, bytes, std::exchange(starts, false));
}

void bind_running(nb::module_& module) {
  using runtime::RunningReduction;
  nb::class_<RunningReduction>(module, "RunningReduction")
      .def("__init__",
           [](RunningReduction* self, const Pipeline& reduction, const PlainSpec& frame) {
             new (self) RunningReduction(reduction.outputs().front().data(), from_plain(frame), 0);
           })
      .def_prop_ro("total_bytes", &RunningReduction::total_bytes)
      .def("add", [](const RunningReduction& self, const PlainSpec& frame, nb::handle frames, nb::handle totals,
                     bool starts) { add_to_running(self, from_plain(frame), Block(frames), Block(totals), starts); })
      .def("finish", [](const RunningReduction& self, nb::handle totals, std::int64_t frames, nb::handle out) {
        const Image result = self.result(Block(totals).as(Spec::array({self.total_bytes()}, u8), 0).data(), frames);
        std::copy_n(result.data(), result.spec().bytes(), Block(out).as(result.spec(), 0).data());
      });
}

/// The outputs with the params' values in their text, which is what goes to the workers.
std::vector<Node> for_dask(const Pipeline& pipeline, const nb::dict& params) {
  const graph::Graph& graph = pipeline.engine().graph();
  if (graph.has_state())
    fail("previous takes the frames one after another, which pixlane.dask does not; use Pipeline.map");
  if (graph.box_table() || graph.box_columns() > 4)
    fail("pixlane.dask gives regions only upright boxes that come with the call; run each frame with dask.delayed");
  Arrays arrays;
  std::vector<Param> values;
  for (const auto& [name, value] : params) values.push_back(arrays.param(nb::str(name).c_str(), value));
  if (arrays.on_device()) fail("pixlane.dask takes params in host memory");
  return runtime::with_defaults(pipeline, values).outputs();
}

/// Checks a call on inputs of these specs, each with its number of frames if it is a batch. Gives the spec of one frame
/// of the first output, and whether that is of patches.
std::pair<PlainSpec, bool> measure_call(const Pipeline& pipeline,
                                        const std::vector<std::pair<PlainSpec, std::optional<std::size_t>>>& given) {
  std::vector<std::vector<ConstView>> views;
  std::vector<Input> inputs;
  for (const auto& [spec, frames] : given) {
    const auto& own = views.emplace_back(frames.value_or(1), ConstView(nullptr, from_plain(spec)));
    inputs.push_back(frames ? Input(batch(own)) : Input(own.front()));
  }
  const OutputSpec output = pipeline.output_specs(inputs, no_boxes_yet(pipeline)).front();
  return {to_plain(output.specs.front()), output.scope == Scope::patch};
}

/// Runs a pipeline of one output on whole frames. Each input is (spec, block, whether it is a batch). The frames of the
/// result fill the block `out`.
void run_on_frames(const Pipeline& pipeline, const std::vector<std::tuple<PlainSpec, nb::object, bool>>& given,
                   const nb::list& boxes, nb::handle out) {
  std::vector<std::vector<ConstView>> views;
  std::vector<Input> inputs;
  for (const auto& [plain, object, is_batch] : given) {
    const Spec spec = from_plain(plain);
    const Block block(object);
    std::vector<ConstView>& own = views.emplace_back();
    for (std::int64_t frame = 0; frame < block.frames(); ++frame) own.emplace_back(block.as(spec, frame));
    inputs.push_back(is_batch ? Input(batch(own)) : Input(own.at(0)));
  }
  Arrays arrays;
  std::vector<View> tables;
  for (const nb::handle table : boxes) tables.push_back(arrays.table(table));
  const RunOptions options{pipeline.takes_boxes() ? Boxes(batch(tables)) : Boxes(), arrays.stream()};

  const OutputSpec output = pipeline.output_specs(inputs, options).front();
  const Block target(out);
  std::vector<View> results;
  // The patches of each frame are so many frames of the block.
  for (std::int64_t next = 0; const Spec& spec : output.specs) {
    const std::int64_t count = output.scope == Scope::patch ? spec.rows() : 1;
    results.push_back(target.as(spec, next, count));
    next += count;
  }
  arrays.run([&] { pipeline.run(inputs, {Output(batch(results))}, options); });
}

/// A phase of an ImageSplit, with the specs of its inputs.
struct PhaseOnBlocks {
  ImagePhase phase;
  std::vector<Spec> inputs;

  void run(const PlainRect& plain, const nb::list& from, const nb::list& to) const {
    const Rect piece = from_plain(plain);
    const std::vector<Rect> rects = phase.call.input_rects(piece);
    const int asked = phase.pipeline.options().threads;
    for (std::int64_t frame = 0; frame < Block(to[0]).frames(); ++frame) {
      std::vector<ConstView> sources;
      std::vector<View> targets;
      for (std::size_t i = 0; i < inputs.size(); ++i)
        sources.emplace_back(Block(from[i]).part_of(inputs[i], rects[i], frame));
      for (const Spec& spec : phase.call.outputs())
        targets.push_back(Block(to[targets.size()]).part_of(spec, piece, frame));
      const WithoutGil released;
      phase.call.run(piece, sources, targets, asked > 0 ? asked : threads());
    }
  }
};

/// The phases of a pipeline of one output in tiles, of which the last makes that output unless a slot holds it.
struct TileSplit {
  TileSplit(const Pipeline& pipeline, const std::vector<PlainSpec>& given) {
    std::vector<Spec> specs;
    specs.reserve(given.size());
    for (const PlainSpec& spec : given) specs.push_back(from_plain(spec));
    const ImageSplit split(pipeline, specs, plan::Pieces::tiles, no_boxes_yet(pipeline));
    obstacle = split.obstacle();
    if (!obstacle.empty()) return;
    const auto add = [&](ImagePhase phase) {
      PhaseOnBlocks& added = phases.emplace_back(PhaseOnBlocks{std::move(phase), {}});
      for (const plan::Slot slot : added.phase.inputs) added.inputs.push_back(split.slots()[slot]);
    };
    for (const ImagePhase& phase : split.phases()) add(phase);
    for (const Spec& spec : split.slots()) slots.push_back(to_plain(spec));
    output = split.slot_of(0).value_or(slots.size());
    if (output < slots.size()) return;
    ImagePhase rest = split.rest(std::array<std::size_t, 1>{0});
    obstacle = rest.obstacle;
    slots.push_back(to_plain(rest.call.outputs().front()));
    rest.results = {{output, std::nullopt}};
    add(std::move(rest));
  }

  std::string obstacle;
  std::vector<PhaseOnBlocks> phases;
  std::vector<PlainSpec> slots;
  plan::Slot output = 0;
};

void bind_merging(nb::module_& module) {
  nb::class_<Merging>(module, "Merging")
      .def_prop_ro("links", &Merging::links)
      .def_prop_ro("needs_whole_rows", &Merging::needs_whole_rows)
      .def("summarize",
           [](const Merging& self, nb::handle block, std::int64_t frame, const PlainSpec& whole, const PlainRect& at) {
             const Rect place = from_plain(at);
             const Spec spec = from_plain(whole);
             const Block pieces(block);
             const View piece = spec.kind() == Kind::image ? pieces[frame] : pieces.part_of(spec, place, frame);
             return to_bytes(without_gil([&] { return self.summarize(piece, place); }));
           })
      .def("combine",
           [](const Merging& self, const std::vector<nb::bytes>& partials) {
             graph::Partial total;
             for (const nb::bytes& partial : partials) self.combine(total, to_partial(partial));
             return to_bytes(total);
           })
      .def("result",
           [](const Merging& self, const nb::bytes& total) {
             const Image result = without_gil([&, partial = to_partial(total)] { return self.result(partial); });
             const Dims& dims = result.spec().dims();
             std::byte* data = nullptr;
             const nb::object array = new_numpy_array(std::span(dims.begin(), dims.end()), result.type(), data);
             std::copy_n(result.data(), result.spec().bytes(), data);
             return array;
           })
      .def("link",
           [](const Merging& self, const nb::bytes& total) {
             nb::list linked;
             for (const auto& each : without_gil([&, partial = to_partial(total)] { return self.link(partial); }))
               linked.append(to_bytes(each));
             return linked;
           })
      .def("finish",
           [](const Merging& self, nb::handle block, std::int64_t frame, const nb::bytes& linked, nb::handle out) {
             const View piece = Block(block)[frame];
             const View target = Block(out)[frame];
             without_gil([&, partial = to_partial(linked)] { self.finish(piece, partial, target); });
           });
}

void bind_tile_split(nb::module_& module) {
  nb::class_<PhaseOnBlocks>(module, "Phase")
      .def_prop_ro("pieces",
                   [](const PhaseOnBlocks& self) {
                     constexpr std::array names{"whole", "frames", "bands", "tiles"};
                     return names.at(static_cast<std::size_t>(self.phase.call.pieces()));
                   })
      .def_prop_ro("inputs", [](const PhaseOnBlocks& self) { return self.phase.inputs; })
      .def_prop_ro("outputs",
                   [](const PhaseOnBlocks& self) {
                     std::vector<std::pair<plan::Slot, PlainSpec>> outputs;
                     for (const Spec& spec : self.phase.call.outputs())
                       outputs.emplace_back(self.phase.results[outputs.size()].slot, to_plain(spec));
                     return outputs;
                   })
      .def("merging",
           [](const PhaseOnBlocks& self, std::size_t output) { return self.phase.results.at(output).merging; })
      .def("input_rects",
           [](const PhaseOnBlocks& self, const PlainRect& piece) {
             std::vector<PlainRect> rects;
             for (const Rect& rect : self.phase.call.input_rects(from_plain(piece)))
               rects.push_back({rect.x, rect.y, rect.width, rect.height});
             return rects;
           })
      .def("run", &PhaseOnBlocks::run);
  nb::class_<TileSplit>(module, "TileSplit")
      .def(nb::init<const Pipeline&, const std::vector<PlainSpec>&>())
      .def_ro("obstacle", &TileSplit::obstacle)
      .def_ro("phases", &TileSplit::phases, nb::rv_policy::copy)
      .def_ro("slots", &TileSplit::slots)
      .def_ro("output", &TileSplit::output);
}

}  // namespace

void bind_pieces(nb::module_& module) {
  bind_merging(module);
  bind_tile_split(module);
  bind_running(module);
  module.def("for_dask", for_dask);
  module.def("split_frames", split_frames);
  module.def("is_input", [](const Node& node) { return node.data().input_index >= 0; });
  module.def("measure_call", measure_call);
  module.def("run_on_frames", run_on_frames);
  module.def("total_spec", [](const PlainSpec& frame) { return to_plain(ops::total_spec(from_plain(frame))); });
  module.def("add_to_total", [] { return ops::add_to_total(input(0), input(1)); });
  module.def("divide_total", [](double divisor) { return ops::divide_total(input(), divisor); });
}

}  // namespace pixlane::python

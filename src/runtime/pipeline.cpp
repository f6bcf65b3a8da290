#include <pixlane/memory.hpp>
#include <pixlane/pipeline.hpp>
#include <pixlane/table.hpp>

#include "core/fail.hpp"
#include "runtime/engine.hpp"
#include "runtime/explain.hpp"
#include "runtime/table_room.hpp"
#include "runtime/testing.hpp"
#include "text/text.hpp"

namespace pixlane {
namespace {

std::vector<Result> allocate_results(const runtime::Engine& engine, List<Input> inputs, const RunOptions& options,
                                     bool pinned_if_input_is) {
  return allocate_results(engine, *runtime::BorrowedBinding(engine, inputs, {}, options), inputs, {},
                          pinned_if_input_is);
}

/// Leaves out the spare rows of tables, and their patches.
void trim(const runtime::RoomyCall& call, std::vector<Result>& results, Stream stream) {
  const std::vector<Output> outputs(results.begin(), results.end());
  for (Result& result : results) {
    if (!call.has_spare_patches(result.scope)) continue;
    Image& patches = result.images[0];
    std::vector<std::int64_t> lengths(patches.spec().dims().begin(), patches.spec().dims().end());
    lengths[0] = call.close_gaps(patches, outputs, stream);
    const Spec spec = Spec::array(Dims(lengths), patches.type(), patches.format());
    patches = {View(patches.data(), spec, patches.stride(), patches.memory()), patches.owner()};
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const graph::Operator* op = call.pipeline().outputs()[i].data().op;
    if (op == nullptr || !op->has_spare_rows) continue;
    for (Image& image : results[i].images) image = {trimmed(image, stream), image.owner()};
  }
}

std::vector<Result> evaluated(const Pipeline& pipeline, List<Input> inputs, const RunOptions& options,
                              bool is_one_value) {
  for (;;) {
    const runtime::RoomyCall call(pipeline);
    std::vector<Result> results = allocate_results(call.pipeline().engine(), inputs, options, false);
    if (is_one_value && results[0].scope == Scope::frame)
      fail("the pipeline gives an image for each frame: call evaluate or run");
    if (!call.run(inputs, std::vector<Output>(results.begin(), results.end()), options)) continue;
    trim(call, results, options.stream);
    results.resize(pipeline.outputs().size());
    return results;
  }
}

}  // namespace

Pipeline::Pipeline(const Node& output, const Options& options) : Pipeline(std::vector<Node>{output}, options) {}

Pipeline::Pipeline(const std::vector<Node>& outputs, const Options& options)
    : engine_(std::make_shared<runtime::Engine>(outputs, options)) {}

Pipeline Pipeline::parse(std::string_view text, const Options& options) { return Pipeline(text::parse(text), options); }

std::string Pipeline::text() const { return text::print(engine_->graph()); }
const Options& Pipeline::options() const { return engine_->options(); }
const std::vector<Node>& Pipeline::outputs() const { return engine_->graph().output_nodes(); }
int Pipeline::input_count() const { return engine_->graph().input_count(); }
int Pipeline::output_count() const { return static_cast<int>(outputs().size()); }
bool Pipeline::takes_boxes() const { return engine_->graph().takes_boxes(); }
bool Pipeline::reduces_frames() const { return engine_->graph().reduces_frames(); }
bool Pipeline::has_state() const { return engine_->graph().has_state(); }
State Pipeline::new_state() const { return State(std::make_shared<runtime::History>(engine_)); }

std::vector<std::string> Pipeline::param_names() const {
  std::vector<std::string> names;
  for (const graph::Graph::DeclaredParam& param : engine_->graph().params()) names.push_back(param.name);
  return names;
}

bool Pipeline::operator==(const Pipeline& other) const { return engine_->graph() == other.engine_->graph(); }

std::vector<OutputSpec> Pipeline::output_specs(List<Input> inputs, const RunOptions& options) const {
  return runtime::BorrowedBinding(*engine_, inputs, {}, options)->output_specs();
}

void Pipeline::run(List<Input> inputs, List<Output> outputs, const RunOptions& options) const {
  const runtime::BorrowedBinding binding(*engine_, inputs, outputs, options);
  binding->attach(inputs, outputs);
  binding->run();
}

std::vector<Result> Pipeline::evaluate(List<Input> inputs, const RunOptions& options) const {
  return evaluated(*this, inputs, options, false);
}

Image Pipeline::operator()(const Input& input, const RunOptions& options) const {
  if (output_count() != 1) fail("the pipeline has {} outputs: call evaluate or run", output_count());
  return evaluated(*this, {input}, options, true)[0].images[0];
}

std::vector<Node> Pipeline::operator()(const std::vector<Node>& inputs) const {
  if (std::ssize(inputs) != input_count())
    fail("the pipeline takes {} input(s), but {} were given", input_count(), inputs.size());
  return graph::substituted(outputs(), inputs);
}

Node Pipeline::operator()(const Node& input) const {
  if (output_count() != 1) fail("the pipeline has {} outputs: give it a vector of nodes", output_count());
  return (*this)(std::vector{input}).front();
}

void Pipeline::prepare(List<Input> inputs, const RunOptions& options) const {
  const std::vector<Result> scratch = allocate_results(*engine_, inputs, options, true);
  const std::vector<Output> outputs(scratch.begin(), scratch.end());
  const runtime::BorrowedBinding binding(*engine_, inputs, outputs, options);
  binding->attach(inputs, outputs);
  binding->settle();
}

Explanation Pipeline::explain(List<Input> inputs, const RunOptions& options) const {
  const runtime::BorrowedBinding binding(*engine_, inputs, {}, options);
  binding->attach_inputs(inputs, false);
  binding->attach_planes(inputs, {});
  runtime::Binding& working = binding->working();
  working.assume_outputs(working.first_input_memory());
  Explanation explanation = runtime::explain_passes(working.call(), inputs);
  explanation.pipeline = text();
  working.plan()->explain(working.call(), working.resident_on(), explanation);
  return explanation;
}

Pipeline runtime::retuned(const Pipeline& pipeline, const Options& options, const Tuning& tuning) {
  return Pipeline(std::make_shared<Engine>(pipeline.outputs(), options, tuning));
}

}  // namespace pixlane

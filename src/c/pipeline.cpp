// The functions of the C interface for pipelines, their states and their calls.
#include <pixlane/pipeline.hpp>
#include <utility>

#include "c/boundary.hpp"
#include "c/views.hpp"

using namespace pixlane;

// NOLINTBEGIN(readability-identifier-naming): the C interface's names
struct pixlane_pipeline : Pipeline {};

struct pixlane_state : State {};

struct pixlane_call {
  BoundCall bound;
  std::vector<pixlane_image> outputs;
};
// NOLINTEND(readability-identifier-naming)

namespace {

/// The arguments of one call, in the library's types. They take over the lists of this thread's last call, so that a
/// warm call allocates nothing.
class CallArguments {
 public:
  CallArguments() : lists_(std::move(spare())) {}
  CallArguments(const CallArguments&) = delete;
  CallArguments& operator=(const CallArguments&) = delete;
  ~CallArguments() {
    lists_.options.state = {};
    spare() = std::move(lists_);
  }

  std::span<const Input> inputs(const pixlane_view* views, size_t count) {
    return lists_.inputs.read(views, count, "inputs");
  }
  std::span<const Output> outputs(const pixlane_view* views, size_t count) {
    return lists_.outputs.read(views, count, "outputs");
  }

  /// A param's `number` is borrowed from the caller's struct, unless the call `outlives` that.
  const RunOptions& options(const pixlane_run_options* given, bool outlives = false) {
    const pixlane_run_options own = c::options_at(given);
    RunOptions& options = lists_.options;
    options.stream = own.stream;
    options.state = own.state != nullptr ? State(*own.state) : State();
    options.boxes = own.boxes != nullptr ? boxes(own.boxes) : Boxes();
    options.params.clear();
    for (size_t i = 0; i < own.param_count; ++i) {
      const pixlane_param param = c::struct_at(own.params, i, "params");
      const char* name = c::required(param.name, "the name of a param");
      if (param.values != nullptr) {
        options.params.emplace_back(name, c::view_at(param.values, name));
      } else if (outlives) {
        options.params.emplace_back(name, param.number);
      } else {
        const std::byte* number = reinterpret_cast<const std::byte*>(&own.params->number) + i * param.struct_size;
        options.params.emplace_back(name, ConstView(number, Spec::array({1}, f64), packed, Memory::pageable));
      }
    }
    return options;
  }

 private:
  struct Lists {
    c::ArgumentList<ConstView> inputs;
    c::ArgumentList<View> outputs;
    c::ArgumentList<ConstView> boxes;
    std::vector<ConstView> box_tables;
    RunOptions options;
  };

  static Lists& spare() {
    thread_local Lists lists;
    return lists;
  }

  Boxes boxes(const pixlane_view* view) {
    const Input& tables = lists_.boxes.read(view, 1, "boxes")[0];
    if (!tables.is_batch()) return tables[0];
    lists_.box_tables.clear();
    for (size_t frame = 0; frame < tables.size(); ++frame) lists_.box_tables.push_back(tables[frame]);
    return batch(lists_.box_tables);
  }

  Lists lists_;
};

/// Sets each of `outputs` to one of the results that `make` gives, or all to null if anything throws.
template <class Make>
pixlane_status create_outputs(const pixlane_pipeline* pipeline, pixlane_image** outputs, size_t count,
                              const Make& make) {
  return c::guarded([&] {
    std::fill_n(c::required(outputs, "outputs"), count, nullptr);
    if (std::cmp_not_equal(count, c::required(pipeline, "pipeline")->output_count()))
      fail("the pipeline has {} output(s), but output_count is {}", pipeline->output_count(), count);
    std::vector<std::unique_ptr<pixlane_image>> images;
    for (Result& result : make()) images.push_back(std::make_unique<pixlane_image>(std::move(result)));
    for (size_t i = 0; i < count; ++i) outputs[i] = images[i].release();
  });
}

}  // namespace

pixlane_status pixlane_pipeline_create(const char* text, const pixlane_options* options, pixlane_pipeline** pipeline) {
  return c::create(pipeline, [&] {
    const pixlane_options own = c::options_at(options);
    const Options parsed{own.device != nullptr ? parse_device(own.device) : automatic(), own.threads,
                         c::enum_of(own.prefer, Prefer::low_cpu, "pixlane_prefer")};
    return pixlane_pipeline{Pipeline::parse(c::required(text, "text"), parsed)};
  });
}

void pixlane_pipeline_destroy(pixlane_pipeline* pipeline) { delete pipeline; }

size_t pixlane_pipeline_input_count(const pixlane_pipeline* pipeline) {
  return pipeline != nullptr ? static_cast<size_t>(pipeline->input_count()) : 0;
}

size_t pixlane_pipeline_output_count(const pixlane_pipeline* pipeline) {
  return pipeline != nullptr ? static_cast<size_t>(pipeline->output_count()) : 0;
}

pixlane_status pixlane_state_create(const pixlane_pipeline* pipeline, pixlane_state** state) {
  return c::create(state, [&] { return pixlane_state{c::required(pipeline, "pipeline")->new_state()}; });
}

pixlane_status pixlane_state_reset(pixlane_state* state) {
  return c::guarded([&] { c::required(state, "state")->reset(); });
}

void pixlane_state_destroy(pixlane_state* state) { delete state; }

pixlane_status pixlane_run(const pixlane_pipeline* pipeline, const pixlane_view* inputs, size_t input_count,
                           const pixlane_view* outputs, size_t output_count, const pixlane_run_options* options) {
  return c::guarded([&] {
    CallArguments read;
    c::required(pipeline, "pipeline")
        ->run(read.inputs(inputs, input_count), read.outputs(outputs, output_count), read.options(options));
  });
}

pixlane_status pixlane_evaluate(const pixlane_pipeline* pipeline, const pixlane_view* inputs, size_t input_count,
                                pixlane_image** outputs, size_t output_count, const pixlane_run_options* options) {
  return create_outputs(pipeline, outputs, output_count, [&] {
    CallArguments read;
    return pipeline->evaluate(read.inputs(inputs, input_count), read.options(options));
  });
}

pixlane_status pixlane_output_specs(const pixlane_pipeline* pipeline, const pixlane_view* inputs, size_t input_count,
                                    pixlane_image** outputs, size_t output_count, const pixlane_run_options* options) {
  return create_outputs(pipeline, outputs, output_count, [&] {
    CallArguments read;
    std::vector<Result> results;
    for (const OutputSpec& output : pipeline->output_specs(read.inputs(inputs, input_count), read.options(options))) {
      Result& result = results.emplace_back(Result{output.scope, {}});
      for (const Spec& spec : output.specs) result.images.emplace_back(View(nullptr, spec), nullptr);
    }
    return results;
  });
}

pixlane_status pixlane_prepare(const pixlane_pipeline* pipeline, const pixlane_view* inputs, size_t input_count,
                               const pixlane_run_options* options) {
  return c::guarded([&] {
    CallArguments read;
    c::required(pipeline, "pipeline")->prepare(read.inputs(inputs, input_count), read.options(options));
  });
}

pixlane_status pixlane_explain(const pixlane_pipeline* pipeline, const pixlane_view* inputs, size_t input_count,
                               const pixlane_run_options* options, char** text) {
  return c::guarded([&] {
    *c::required(text, "text") = nullptr;
    CallArguments read;
    const std::string lines =
        to_string(c::required(pipeline, "pipeline")->explain(read.inputs(inputs, input_count), read.options(options)));
    *text = new char[lines.size() + 1];
    std::memcpy(*text, lines.c_str(), lines.size() + 1);
  });
}

void pixlane_string_destroy(char* string) { delete[] string; }

pixlane_status pixlane_call_create(const pixlane_pipeline* pipeline, const pixlane_view* inputs, size_t input_count,
                                   const pixlane_view* outputs, size_t output_count, const pixlane_run_options* options,
                                   pixlane_call** call) {
  return c::create(call, [&] {
    CallArguments read;
    BoundCall bound =
        c::required(pipeline, "pipeline")
            ->bind(read.inputs(inputs, input_count), read.outputs(outputs, output_count), read.options(options, true));
    std::vector<pixlane_image> results(bound.results().begin(), bound.results().end());
    return pixlane_call{std::move(bound), std::move(results)};
  });
}

pixlane_status pixlane_call_run(pixlane_call* call) {
  return c::guarded([&] { c::required(call, "call")->bound.run(); });
}

pixlane_status pixlane_call_run_on(pixlane_call* call, pixlane_stream stream) {
  return c::guarded([&] { c::required(call, "call")->bound.run(stream); });
}

pixlane_status pixlane_call_output(const pixlane_call* call, size_t index, pixlane_view* view) {
  return c::guarded([&] {
    if (index >= c::required(call, "call")->outputs.size())
      fail("the call has {} output(s), so there is no output {}", call->outputs.size(), index);
    c::store(call->outputs[index].view(), view, "view");
  });
}

void pixlane_call_destroy(pixlane_call* call) { delete call; }

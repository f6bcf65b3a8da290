// A graph of operators, ready to run.
#pragma once

#include <cstdint>
#include <memory>
#include <pixlane/batch.hpp>
#include <pixlane/device.hpp>
#include <pixlane/explanation.hpp>
#include <pixlane/export.hpp>
#include <pixlane/job.hpp>
#include <pixlane/node.hpp>
#include <pixlane/param.hpp>
#include <pixlane/state.hpp>
#include <pixlane/view.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pixlane {

namespace runtime {
class Engine;
}

/// What `auto` minimises: the time until the result, or the host's CPU time.
enum class Prefer : std::uint8_t { latency, low_cpu };

struct Options {
  Device device{};
  int threads = 0;  ///< At most this many; 0 follows `set_threads`.
  Prefer prefer = Prefer::latency;
};

struct RunOptions {
  Boxes boxes{};            ///< For `regions`.
  Stream stream = nullptr;  ///< Orders the reads and writes of device memory.
  std::vector<Param> params{};
  State state{};  ///< For `previous`.
};

/// What one output needs: a spec for each frame if the scope is `frame`, else one spec. The patches of all frames
/// are one array, with the patch as its first axis.
struct OutputSpec {
  Scope scope = Scope::call;
  std::vector<Spec> specs;
};

/// One output, allocated as its OutputSpec says.
struct Result {
  Scope scope = Scope::call;
  std::vector<Image> images;

  operator Output() const { return scope == Scope::frame ? Output(batch(images)) : Output(images.front()); }
};

/// A call that has been checked and planned, for memory that is filled again and again. It keeps its scratch memory
/// until it is destroyed. Runs from several threads take turns.
class PIXLANE_API BoundCall {
 public:
  BoundCall(BoundCall&& other) noexcept;
  BoundCall& operator=(BoundCall&& other) noexcept;
  ~BoundCall();

  /// As `Pipeline::run`, on what the inputs, the boxes and the borrowed params hold now.
  void run() const;
  /// The same on another stream than the options'.
  void run(Stream stream) const;
  /// The outputs, whether given or allocated. Each run overwrites them. A table may have rows to spare: see `trimmed`.
  const std::vector<Result>& results() const;

 private:
  friend class Pipeline;
  struct State;
  explicit BoundCall(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Immutable, cheap to copy, and safe to call from many threads.
class PIXLANE_API Pipeline {
 public:
  explicit Pipeline(const Node& output, const Options& options = {});
  explicit Pipeline(const std::vector<Node>& outputs, const Options& options = {});
  explicit Pipeline(std::initializer_list<Node> outputs, const Options& options = {})
      : Pipeline(std::vector<Node>(outputs), options) {}
  /// For the library's own use.
  explicit Pipeline(std::shared_ptr<const runtime::Engine> engine) : engine_(std::move(engine)) {}

  /// Throws ParseError.
  static Pipeline parse(std::string_view text, const Options& options = {});

  /// Text that parses to an equal pipeline.
  std::string text() const;
  const Options& options() const;
  const std::vector<Node>& outputs() const;
  int input_count() const;
  int output_count() const;
  /// Whether a call needs boxes.
  bool takes_boxes() const;
  /// Whether it reduces the frames of a batch to one, so that they cannot be run one at a time.
  bool reduces_frames() const;
  /// The names of its `param`s.
  std::vector<std::string> param_names() const;
  /// Whether it uses `previous`, so that the order of its frames matters.
  bool has_state() const;
  /// A fresh state, to give to the calls on one camera's frames.
  State new_state() const;

  /// Reads no samples, so the views' pointers may be null.
  std::vector<OutputSpec> output_specs(List<Input> inputs, const RunOptions& options = {}) const;

  /// Runs into the caller's memory. Host outputs are complete on return, and device outputs are ordered on the stream.
  /// An output may overlap an input, and an image output may have either layout. A warm call allocates nothing.
  /// A table may have rows to spare: see `trimmed`.
  void run(List<Input> inputs, List<Output> outputs, const RunOptions& options = {}) const;

  /// Allocates the outputs, in device memory if the first input is there, and runs. A table has only its rows in use,
  /// and gets more room if it needs that and has no `limit`.
  std::vector<Result> evaluate(List<Input> inputs, const RunOptions& options = {}) const;

  /// `evaluate` for one input and a result that is one value.
  Image operator()(const Input& input, const RunOptions& options = {}) const;

  /// Its outputs as nodes of another pipeline, with these in place of its inputs.
  std::vector<Node> operator()(const std::vector<Node>& inputs) const;
  /// The same for one input and one output.
  Node operator()(const Node& input) const;

  /// Checks and plans a call, and runs nothing. The samples and boxes are borrowed for as long as the result lives; the
  /// lists are not. It allocates each output that is `View{}`, or all if there are none.
  BoundCall bind(List<Input> inputs, List<Output> outputs = {}, const RunOptions& options = {}) const;

  /// Starts `run` in the background. The samples and boxes are borrowed until the job is done; the lists are not.
  Job submit(List<Input> inputs, List<Output> outputs, const RunOptions& options = {}) const;

  /// Compiles, allocates and settles the device for calls like this one, by running it into scratch outputs.
  void prepare(List<Input> inputs, const RunOptions& options = {}) const;

  /// How this call would run, and why. Reads no samples.
  Explanation explain(List<Input> inputs, const RunOptions& options = {}) const;

  /// Whether both compute the same graph; the options don't count.
  bool operator==(const Pipeline& other) const;

  /// For the library's own use.
  const runtime::Engine& engine() const { return *engine_; }

 private:
  std::shared_ptr<const runtime::Engine> engine_;
};

}  // namespace pixlane

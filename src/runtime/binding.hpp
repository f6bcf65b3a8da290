// A call that has been checked and planned. Every way to run a pipeline goes through one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <pixlane/pipeline.hpp>
#include <span>
#include <vector>

#include "plan/call.hpp"
#include "plan/lower.hpp"
#include "plan/tiles.hpp"
#include "runtime/call_memory.hpp"
#include "runtime/history.hpp"
#include "runtime/params.hpp"

namespace pixlane::runtime {

class Engine;
class Plan;
class PlaneCall;

/// Use `measure`, `attach` and `run` in that order. A public BoundCall does the first two once, and Pipeline::run does
/// all three each time. Reusing a Binding allocates nothing once it has seen as large a call.
class Binding {
 public:
  Binding();
  ~Binding();

  /// Finds the plan and every value's size, and checks the boxes and the params. Arguments with the specs of the last
  /// ones, and no boxes, are not measured again. `outputs` only tell their layouts, and may be empty for interleaved
  /// ones. The engine and the options are borrowed.
  void measure(const Engine& engine, std::span<const Input> inputs, std::span<const Output> outputs,
               const RunOptions& options);

  /// With `distinct`, one spec stands for frames that are known to be alike.
  std::vector<OutputSpec> output_specs(bool distinct = false) const;
  const Spec& output_spec(int output, std::int64_t frame = 0) const {
    return output_specs_[static_cast<std::size_t>(call_.has_even_sizes ? 0 : frame) * call_.program->outcomes.size() +
                         static_cast<std::size_t>(output)];
  }
  /// Throws DeviceError with the reason `why` if the call would be captured in a CUDA graph.
  void refuse_capture(const char* why) const;
  /// Whether the call, on host memory, is sure to take only microseconds on the CPU.
  bool is_brief() const;
  /// Spares `attach` from asking CUDA where the memory is, for a brief call whose views are known to be the host's.
  void assume_pageable() { memory_.assume_pageable(); }

  /// Checks the outputs, and finds the memory of all arguments. `inputs` have the specs that were measured.
  void attach(std::span<const Input> inputs, std::span<const Output> outputs);
  /// Finds the inputs' memory alone. Null pointers are allowed unless the call will run.
  void attach_inputs(std::span<const Input> inputs, bool will_run);
  /// Stands in for outputs that will be allocated in `memory`, so that the call can be estimated.
  void assume_outputs(Memory memory);
  /// Follows either. Lets `working` be the call on the planes, where that gives the same result.
  void attach_planes(std::span<const Input> inputs, std::span<const Output> outputs);
  /// The memory of the first frame of the first input that the program reads.
  Memory first_input_memory() const;
  /// The GPU that holds some of the call's memory, if one does.
  std::optional<int> resident_on() const { return memory_.resident_on(); }

  /// Checks again what the caller may have changed in place since `measure`: the boxes and the params.
  void check_values() const;
  /// The state takes in the frames unless `accepts` is given and says no.
  void run(const std::function<bool()>& accepts = nullptr);
  /// Runs until the device is settled, and leaves the state as it was.
  void settle();

  plan::Call& call() { return call_; }
  /// The call that does the work: this one, or once it is attached the one on its planes.
  Binding& working();
  const plan::Signature& signature() const { return signature_; }
  const std::shared_ptr<Plan>& plan() const { return plan_; }
  /// Lets go of the plan.
  void forget();

 private:
  bool has_last_specs(std::span<const Input> inputs, std::span<const Output> outputs) const;
  void plan_and_measure(std::span<const Input> inputs);
  /// Forgets where all memory is, and attaches the params.
  void start_attaching(bool evenly_spaced);
  History& history();
  void keep_specs(std::span<const Input> inputs);
  Spec spec_of(const plan::Outcome& outcome, std::int64_t frame) const;
  void attach_all(std::span<const Input> inputs, std::span<const Output> outputs);
  void attach_outputs(std::span<const Output> outputs);

  const Engine* engine_ = nullptr;
  const RunOptions* options_ = nullptr;
  plan::Signature signature_;
  std::shared_ptr<Plan> plan_;
  plan::Call call_;
  CallMemory memory_;
  CallParams params_;
  /// For calls that are given no state.
  std::unique_ptr<History> own_history_;
  plan::TilePlacer tiles_;
  std::unique_ptr<PlaneCall> planes_;
  bool runs_planes_ = false;
  /// Of each input in turn, for each frame that has an entry in the sizes.
  std::vector<Spec> input_specs_;
  /// Of each output in turn, for each such frame.
  std::vector<Spec> output_specs_;
  bool is_measured_ = false;
};

/// Allocates the results of a call that has been measured, but none for the outputs in `given` that have a view.
/// They go to the GPU if the first input is there.
std::vector<Result> allocate_results(const Engine& engine, Binding& binding, std::span<const Input> inputs,
                                     std::span<const Output> given, bool pinned_if_input_is);

}  // namespace pixlane::runtime

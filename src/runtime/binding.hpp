// Checks the caller's arguments against a program, and turns them into the call that a back end runs.
#pragma once

#include <optional>
#include <pixlane/pipeline.hpp>
#include <span>
#include <vector>

#include "core/overlap.hpp"
#include "graph/graph.hpp"
#include "plan/call.hpp"
#include "plan/lower.hpp"

namespace pixlane::runtime {

/// Use the steps in order. Reusing a Binding allocates nothing once it has seen as large a call.
class Binding {
 public:
  /// Works out the signature. `outputs` may be empty, which stands for interleaved ones.
  void begin(const graph::Graph& graph, std::span<const Input> inputs, std::span<const Output> outputs);
  plan::Signature& signature() { return signature_; }

  /// Works out every value's size, and checks the boxes.
  void measure(const plan::Program& program, std::span<const Input> inputs, const RunOptions& options);
  /// Stands for `begin` and `measure` if the arguments have the specs of those last measured, and no boxes. Otherwise
  /// it gives false.
  bool repeat(std::span<const Input> inputs, std::span<const Output> outputs, const RunOptions& options);

  std::vector<OutputSpec> output_specs() const;
  const Spec& output_spec(int output, std::int64_t frame = 0) const {
    return output_specs_[static_cast<std::size_t>(frame * output_count_ + output)];
  }

  /// Takes memory of an unknown kind to be pageable, without asking CUDA.
  void assume_pageable() { driver_present_ = false; }

  /// Finds the inputs' memory. Null pointers are allowed unless the call will run.
  void attach_inputs(std::span<const Input> inputs, bool will_run);
  /// Checks the outputs and finds their memory. False if one overlaps an input so that the program must defer them.
  bool attach_outputs(std::span<const Output> outputs);
  /// Stands in for outputs that will be allocated in `memory`, so that the call can be estimated.
  void assume_outputs(Memory memory);

  /// The memory of the first frame of the first input that the program reads.
  Memory first_input_memory() const;

  plan::Call& call() { return call_; }
  /// The GPU that holds some of the call's memory, if one does.
  std::optional<int> resident_on() const { return resident_on_; }

 private:
  struct Span {
    Extent extent;
    int output = -1;  // -1 for an input.
  };

  void keep_specs(std::span<const Input> inputs);
  void forget_memory(Stream stream);
  void measure_boxes(const Boxes& boxes);
  void measure_stage(plan::ValueId id);
  Spec spec_of(const plan::Outcome& outcome, std::int64_t frame) const;
  Memory find_memory(Memory declared, const Extent& extent);
  void attach(plan::ValueId id, std::int64_t frame, const ConstView& view, int plane, int output);
  bool runs_in_place(const Span& a, const Span& b) const;

  plan::Signature signature_;
  plan::Call call_;
  /// Of each frame of each input in turn.
  std::vector<Spec> input_specs_;
  /// Of each output in turn, for each frame; only for frame 0 if it has another scope.
  std::vector<Spec> output_specs_;
  std::vector<Span> spans_;
  std::optional<int> resident_on_;
  int output_count_ = 0;
  bool is_measured_ = false;
  /// Found out when it is first needed in a call.
  std::optional<bool> driver_present_;
};

}  // namespace pixlane::runtime

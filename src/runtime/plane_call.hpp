// Runs a call on channels-first images as one on gray frames, one for each plane, so that nothing is interleaved.
#pragma once

#include <vector>

#include "runtime/binding.hpp"

namespace pixlane::runtime {

class PlaneCall {
 public:
  /// Whether all its inputs and outputs are planar, and each stage between them is channelwise.
  static bool suits(const plan::Program& program, const plan::Signature& signature);

  /// Measures and attaches `binding`. Without outputs it does so for an explanation. The arguments have been checked.
  /// False if the pipeline does not make gray frames of gray ones, as with a list that has a number for each channel.
  bool attach(const Engine& engine, const std::shared_ptr<Plan>& whole, std::span<const Input> inputs,
              std::span<const Output> outputs, const RunOptions& options);

  Binding binding;

 private:
  std::vector<std::vector<ConstView>> input_views_;
  std::vector<std::vector<View>> output_views_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  /// The last plan of whole images for which `attach` was false.
  std::weak_ptr<Plan> unsuited_;
};

}  // namespace pixlane::runtime

// Makes one expression of several stages, so that what lies between them stays in registers.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "formula/builder.hpp"
#include "plan/program.hpp"

namespace pixlane::plan {

graph::Inlining inlining_of(const Program& program, ValueId id);

class Inliner final : private formula::Inputs {
 public:
  /// A value from outside. It is listed once for each border with which it is read.
  struct Input {
    ValueId value = 0;
    graph::Halo halo;
  };

  /// `members` are in rising order, and read one another only at the pixel itself.
  Inliner(const Program& program, std::span<const ValueId> members);

  /// The member's sample.
  formula::Value operator[](ValueId member) const { return samples_.at(member); }
  /// In the order of formula::Tap::input.
  const std::vector<Input>& inputs() const { return inputs_; }
  /// The same for the taps of small inputs.
  const std::vector<ValueId>& small_inputs() const { return small_inputs_; }
  formula::Builder& builder() override { return builder_; }

 private:
  formula::Value read(const formula::Tap& tap) override;
  /// Adds the input if need be, and widens its halo.
  int input_for(ValueId id, const graph::Stage& reader);

  const Program& program_;
  formula::Builder builder_;
  std::map<ValueId, formula::Value> samples_;
  std::vector<Input> inputs_;
  std::vector<ValueId> small_inputs_;
  ValueId reader_ = 0;
};

/// The steps of a pass in an order in which they can run, with those together that should be one expression. Such a
/// group has a formula in it or takes several channels of one image, and has the stages around that whose Inlining is
/// at least `least`.
struct StepGroup {
  /// Indices into Pass::steps, in rising order.
  std::vector<std::size_t> steps;
  bool is_inlined = false;
};
std::vector<StepGroup> group_steps(const Program& program, const Pass& pass, graph::Inlining least);

}  // namespace pixlane::plan

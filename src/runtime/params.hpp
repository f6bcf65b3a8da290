// Finds the values of a call's params, and checks them.
#pragma once

#include <pixlane/pipeline.hpp>
#include <span>
#include <vector>

#include "plan/lower.hpp"
#include "runtime/call_memory.hpp"

namespace pixlane::runtime {

/// Use its functions in order. Reusing it allocates nothing.
class CallParams {
 public:
  /// The graph and the numbers are borrowed.
  void read(const graph::Graph& graph, std::span<const Param> given, std::span<const Input> inputs);
  const std::vector<plan::Signature::Param>& signature() const { return signature_; }
  /// For a call that has been measured, boxes and all.
  void attach(plan::Call& call, CallMemory& memory) const;
  /// Throws ArgumentError for numbers in host memory that their uses do not allow.
  void check(const plan::Call& call) const;

 private:
  struct Found {
    ConstView values;
    /// Whether its first axis counts frames or boxes.
    bool is_listed = false;
    bool is_borrowed = false;
  };

  const graph::Graph* graph_ = nullptr;
  std::vector<Found> found_;
  std::vector<plan::Signature::Param> signature_;
};

/// In Graph::params. Throws ArgumentError, with the nearest name, if there is no such param.
std::size_t index_of_param(const graph::Graph& graph, const std::string& name);

/// The pipeline with `values`, which are on the host, as the defaults of those params. They must be `per=call`.
Pipeline with_defaults(const Pipeline& pipeline, std::span<const Param> values);

}  // namespace pixlane::runtime

// What a Pipeline is: a graph, its options, and the plans made for the kinds of call it has seen.
#pragma once

#include <memory>
#include <mutex>
#include <pixlane/pipeline.hpp>
#include <span>
#include <vector>

#include "core/tuning.hpp"
#include "graph/graph.hpp"
#include "runtime/binding.hpp"
#include "runtime/plan.hpp"

namespace pixlane::runtime {

class Engine {
 public:
  Engine(std::vector<Node> outputs, const Options& options, const Tuning& tuning = {});

  const graph::Graph& graph() const { return graph_; }
  const Options& options() const { return options_; }

  /// Finds the plan for these arguments, and works out their sizes in `binding`.
  std::shared_ptr<Plan> measure(Binding& binding, std::span<const Input> inputs, std::span<const Output> outputs,
                                const RunOptions& options) const;
  /// `measure`, and attaches the memory too: the binding's call is then ready to run.
  std::shared_ptr<Plan> bind(Binding& binding, std::span<const Input> inputs, std::span<const Output> outputs,
                             const RunOptions& options) const;

 private:
  std::shared_ptr<Plan> plan_for(const plan::Signature& signature) const;

  graph::Graph graph_;
  Options options_;
  Tuning tuning_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<Plan>> plans_;  // The most recently used first.
};

}  // namespace pixlane::runtime

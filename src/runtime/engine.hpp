// What a Pipeline is: a graph, its options, the plans made for the kinds of call it has seen, and its last call.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <pixlane/pipeline.hpp>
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

  std::shared_ptr<Plan> plan_for(const plan::Signature& signature) const;

  struct LastCall {
    Binding binding;
    std::shared_ptr<Plan> plan;
    std::atomic<bool> is_lent = false;
  };
  struct GiveBack {
    void operator()(LastCall* call) const { call->is_lent.store(false, std::memory_order_release); }
  };
  using LastCallLoan = std::unique_ptr<LastCall, GiveBack>;

  /// Null while another call has it.
  LastCallLoan borrow_last_call() const {
    return LastCallLoan(last_call_.is_lent.exchange(true, std::memory_order_acquire) ? nullptr : &last_call_);
  }

 private:
  graph::Graph graph_;
  Options options_;
  Tuning tuning_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<Plan>> plans_;  // The most recently used first.
  mutable LastCall last_call_;
};

}  // namespace pixlane::runtime

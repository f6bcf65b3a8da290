// What a Pipeline is: a graph, its options, the plans made for the kinds of call it has seen, and its last call.
#pragma once

#include <atomic>
#include <map>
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

  /// What its tables have needed in calls that allocate their results. See runtime/table_room.hpp.
  struct Room {
    std::mutex mutex;
    /// By entry of the graph.
    std::map<int, std::int64_t> rows;
    std::optional<Pipeline> pipeline;
  };

  const graph::Graph& graph() const { return graph_; }
  const Options& options() const { return options_; }

  std::shared_ptr<Plan> plan_for(const plan::Signature& signature) const;

  Room& room() const { return *room_; }
  /// An engine that differs only in the room of its tables, and takes the same states. This one must outlive its calls.
  std::shared_ptr<const Engine> variant(std::vector<Node> outputs) const;
  const Engine& original() const { return *original_; }

 private:
  friend class BorrowedBinding;

  graph::Graph graph_;
  Options options_;
  Tuning tuning_;
  const Engine* original_ = this;
  std::unique_ptr<Room> room_ = std::make_unique<Room>();
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<Plan>> plans_;  // The most recently used first.
  mutable Binding last_call_;
  mutable std::atomic<bool> last_call_is_lent_ = false;
};

/// A measured Binding for one call. It is the engine's last, so that arguments with the same specs are not measured
/// again. While another call has that one it is one of this thread's, which has several since a user's function may
/// make a call within a call.
class BorrowedBinding {
 public:
  BorrowedBinding(const Engine& engine, std::span<const Input> inputs, std::span<const Output> outputs,
                  const RunOptions& options)
      : binding_(borrow(engine), {&engine}) {
    binding_->measure(engine, inputs, outputs, options);
  }

  Binding& operator*() const { return *binding_; }
  Binding* operator->() const { return binding_.get(); }

 private:
  struct GiveBack {
    const Engine* engine;
    void operator()(Binding* binding) const {
      if (binding != &engine->last_call_) return give_back_to_thread(*binding);
      engine->last_call_is_lent_.store(false, std::memory_order_release);
    }
  };

  static Binding* borrow(const Engine& engine) {
    return engine.last_call_is_lent_.exchange(true, std::memory_order_acquire) ? &take_from_thread()
                                                                               : &engine.last_call_;
  }
  static Binding& take_from_thread();
  static void give_back_to_thread(Binding& binding);

  std::unique_ptr<Binding, GiveBack> binding_;
};

}  // namespace pixlane::runtime

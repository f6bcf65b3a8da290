// One call on its way through an engine: finds its plan, measures it, attaches its memory and runs it.
#pragma once

#include <memory>
#include <span>

#include "runtime/engine.hpp"

namespace pixlane::runtime {

/// It continues from the engine's last call, so arguments with the same specs are not measured again. While another
/// call has that one, it uses this thread's binding, and must then be the only BoundCall on its thread. The arguments
/// are borrowed.
class BoundCall {
 public:
  /// `outputs` only tell their layouts, and may be empty for interleaved ones.
  BoundCall(const Engine& engine, std::span<const Input> inputs, std::span<const Output> outputs,
            const RunOptions& options);

  Binding& binding() const { return binding_; }
  const std::shared_ptr<Plan>& plan() const { return plan_; }

  /// Finds the memory of all arguments, after which the binding's call is ready to run.
  void attach(std::span<const Output> outputs);
  /// `attach`, and then runs the call.
  void run(std::span<const Output> outputs);

 private:
  void measure();

  const Engine& engine_;
  std::span<const Input> inputs_;
  const RunOptions& options_;
  Engine::LastCallLoan last_;
  std::shared_ptr<Plan> own_plan_;
  Binding& binding_;
  std::shared_ptr<Plan>& plan_;
};

}  // namespace pixlane::runtime

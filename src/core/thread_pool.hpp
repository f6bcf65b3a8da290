// The process's worker threads.
#pragma once

#include <cstdint>

namespace pixlane {

/// Borrows a callable `void(std::int64_t task, int slot)`.
class TaskRef {
 public:
  template <class Function>
  TaskRef(const Function& function)
      : function_(&function),
        call_([](const void* f, std::int64_t task, int slot) { (*static_cast<const Function*>(f))(task, slot); }) {}

  void operator()(std::int64_t task, int slot) const { call_(function_, task, slot); }

 private:
  const void* function_;
  void (*call_)(const void*, std::int64_t, int);
};

/// Runs the tasks 0 to `count - 1` on the calling thread and up to `threads - 1` idle workers, and returns when all
/// are done. A task's `slot` is below `threads`, and no two tasks of this call run at once with the same one. Tasks
/// start in order, task 0 on the calling thread, and run in the default floating-point mode and under the caller's
/// Interruption. The first exception is rethrown. Any thread may call this, also from a task or after `fork`, and once
/// the workers exist it allocates nothing.
void parallel_for(std::int64_t count, int threads, TaskRef task);

/// Whether the workers are asleep, and nobody has asked this for a while. A short job is then not worth waking many.
bool workers_have_rested();

}  // namespace pixlane

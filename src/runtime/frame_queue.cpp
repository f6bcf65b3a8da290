#include <deque>
#include <pixlane/frame_queue.hpp>

#include "core/fail.hpp"
#include "runtime/job.hpp"

namespace pixlane {

struct FrameQueue::State {
  State(Pipeline to_run, int depth) : pipeline(std::move(to_run)), free_places(depth) {
    if (pipeline.has_state()) remembered = pipeline.new_state();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    for (const auto& job : jobs) job->wait();
  }

  /// Takes a free place, and gives up `lock`.
  std::int64_t start(std::unique_lock<std::mutex> lock, List<Input> inputs, List<Output> outputs, RunOptions options) {
    if (options.state.history() == nullptr) options.state = remembered;
    const auto job = std::make_shared<runtime::JobState>(pipeline, inputs, outputs, options);
    const std::int64_t number = oldest + std::ssize(jobs);
    jobs.push_back(job);
    --free_places;
    lock.unlock();
    runtime::JobState::start(job, [this] {
      const std::lock_guard finished(mutex);
      ++free_places;
      place_freed.notify_one();
    });
    return number;
  }

  Pipeline pipeline;
  /// For the frames that come with no state.
  pixlane::State remembered;
  std::mutex mutex;
  std::condition_variable place_freed;
  int free_places;
  std::deque<std::shared_ptr<runtime::JobState>> jobs;
  std::int64_t oldest = 0;
};

FrameQueue::FrameQueue(Pipeline pipeline, int depth) : state_(std::make_unique<State>(std::move(pipeline), depth)) {
  if (depth < 1) fail("a frame queue's depth must be at least 1, not {}", depth);
}

FrameQueue::FrameQueue(FrameQueue&& other) noexcept = default;
FrameQueue& FrameQueue::operator=(FrameQueue&& other) noexcept = default;
FrameQueue::~FrameQueue() = default;

std::int64_t FrameQueue::submit(List<Input> inputs, List<Output> outputs, const RunOptions& options) {
  std::unique_lock lock(state_->mutex);
  state_->place_freed.wait(lock, [&] { return state_->free_places > 0; });
  return state_->start(std::move(lock), inputs, outputs, options);
}

std::optional<std::int64_t> FrameQueue::try_submit(List<Input> inputs, List<Output> outputs,
                                                   const RunOptions& options) {
  std::unique_lock lock(state_->mutex);
  if (state_->free_places == 0) return std::nullopt;
  return state_->start(std::move(lock), inputs, outputs, options);
}

std::int64_t FrameQueue::wait() {
  std::unique_lock lock(state_->mutex);
  if (state_->jobs.empty()) fail("wait: no frame is pending");
  const auto job = std::move(state_->jobs.front());
  state_->jobs.pop_front();
  const std::int64_t number = state_->oldest++;
  lock.unlock();
  if (const std::exception_ptr error = job->wait()) std::rethrow_exception(error);
  return number;
}

bool FrameQueue::ready() const {
  const std::lock_guard lock(state_->mutex);
  return !state_->jobs.empty() && state_->jobs.front()->done();
}

std::int64_t FrameQueue::oldest() const {
  const std::lock_guard lock(state_->mutex);
  return state_->oldest;
}

std::int64_t FrameQueue::pending() const {
  const std::lock_guard lock(state_->mutex);
  return std::ssize(state_->jobs);
}

}  // namespace pixlane

#include "runtime/job.hpp"

#include "core/background.hpp"

namespace pixlane {
namespace runtime {
namespace {

/// `cudaStreamPerThread` names a different stream on each thread.
bool belongs_to_thread(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream) == 2; }

}  // namespace

JobState::JobState(Pipeline pipeline, List<Input> inputs, List<Output> outputs, const RunOptions& options)
    : pipeline_(std::move(pipeline)), arguments_(inputs, outputs, options) {}

void JobState::start(const std::shared_ptr<JobState>& job, std::function<void()> on_finish) {
  History* const history = job->arguments_.options().state.history();
  // The background starts its tasks in order, so none waits for a turn that has no thread.
  static std::mutex in_order;
  std::unique_lock lock(in_order, std::defer_lock);
  if (history != nullptr) lock.lock();
  auto task = [job, history, ticket = history != nullptr ? history->take_ticket() : 0,
               on_finish = std::move(on_finish)] {
    try {
      std::optional<History::Turn> turn;
      if (history != nullptr) turn.emplace(*history, ticket);
      job->pipeline_.run(job->arguments_.inputs(), job->arguments_.outputs(), job->arguments_.options());
    } catch (...) {
      job->error_ = std::current_exception();
    }
    if (on_finish) on_finish();
    const std::lock_guard finishing(job->mutex_);
    job->done_ = true;
    job->finished_.notify_all();
  };
  if (!belongs_to_thread(job->arguments_.options().stream)) return run_in_background(std::move(task));
  lock = {};
  task();
}

bool JobState::done() const {
  const std::lock_guard lock(mutex_);
  return done_;
}

std::exception_ptr JobState::wait() const {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return done_; });
  return error_;
}

}  // namespace runtime

Job Pipeline::submit(List<Input> inputs, List<Output> outputs, const RunOptions& options) const {
  auto state = std::make_shared<runtime::JobState>(*this, inputs, outputs, options);
  runtime::JobState::start(state, nullptr);
  return Job(std::move(state));
}

Job& Job::operator=(Job&& other) noexcept {
  const Job replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

Job::~Job() {
  if (state_) state_->wait();
}

bool Job::done() const { return !state_ || state_->done(); }

void Job::wait() {
  if (const std::exception_ptr error = state_ ? state_->wait() : nullptr) std::rethrow_exception(error);
}

}  // namespace pixlane

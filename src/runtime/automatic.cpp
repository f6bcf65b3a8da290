#include "runtime/automatic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <pixlane/error.hpp>

#include "core/background.hpp"
#include "os/process.hpp"
#include "runtime/explain.hpp"
#include "runtime/plan.hpp"

namespace pixlane::runtime {
namespace {

using plan::Side;

constexpr std::size_t max_experiences = 64;
/// Enough to measure the shortest calls; it bounds `settle` where other threads keep interrupting its trials.
constexpr int max_settling_calls = 5000;

constinit std::atomic<double> process_savings = 0;
constinit std::atomic<bool> has_warned = false;

double seconds_now(Prefer prefer) {
  if (prefer == Prefer::low_cpu) return os::process_cpu_seconds();
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void warn_once(const std::string& reason) {
  if (gpu::is_built() && !has_warned.exchange(true)) {
    os::warn(fmt::format("staying on the CPU: {}. PIXLANE_DEVICE=cpu turns this warning off", reason));
  }
}

/// A call that outlives the caller's boxes. Its other pointers are stale, which preparing does not mind.
struct KeptCall {
  explicit KeptCall(const plan::Call& original) : call(original) {
    if (call.box_table) return;
    boxes.reserve(static_cast<std::size_t>(call.patches));
    for (plan::BoxList& list : call.boxes) {
      const graph::BoxNumbers* first = boxes.data() + boxes.size();
      for (std::int64_t i = 0; i < list.count; ++i) boxes.push_back(list[i]);
      list.data = reinterpret_cast<const std::byte*>(first);
      list.stride = sizeof(*first);
      list.type = f64;
    }
  }

  plan::Call call;
  std::vector<graph::BoxNumbers> boxes;
};

}  // namespace

plan::Machine this_machine() { return {.shares_memory = gpu::shares_host_memory(0)}; }

Automatic::Appraisal Automatic::appraise(const plan::Call& call) const {
  const plan::Demand demand = counts_launches_ ? plan_.demand_of(call) : plan::demand_of(call);
  const plan::Machine machine = this_machine();
  const plan::Cost cpu = plan::cost_on_cpu(demand, machine);
  const plan::Cost gpu = plan::cost_on_gpu(demand, machine);
  // Sizes within a factor of about 1.4 count as one.
  const std::int64_t size = std::ilogb(demand.bytes * demand.bytes + 1);
  const std::int64_t key = ((size * 2 + (demand.up.pageable > 0 ? 1 : 0)) * 2 + (demand.down.pageable > 0 ? 1 : 0))
                           << 16;
  if (prefer_ == Prefer::low_cpu) return {{cpu.host_seconds, gpu.host_seconds}, key + demand.threads};
  return {{cpu.seconds, gpu.seconds}, key + demand.threads};
}

Automatic::Experience& Automatic::experience_of(std::int64_t key) {
  auto found = std::ranges::find(experiences_, key, &Experience::key);
  if (found == experiences_.end()) {
    experiences_.reserve(max_experiences);
    if (experiences_.size() == max_experiences) experiences_.pop_back();
    found = experiences_.insert(experiences_.end(), {key});
  }
  std::rotate(experiences_.begin(), found, found + 1);
  return experiences_.front();
}

double Automatic::missing_savings() const {
  return plan::missing_savings({savings_, process_savings.load()}, {}, gpu::started(0));
}

void Automatic::run(const plan::Call& call) {
  if (call.is_brief || gpu::forked()) return plan_.run_on_cpu(call);
  run(call, appraise(call), true);
}

void Automatic::run(const plan::Call& call, const Appraisal& appraisal, bool may_start) {
  std::unique_lock lock(mutex_);
  // Not after the call that tips the balance: a program that ends there would wait for CUDA in vain.
  if (may_start && state_ == GpuState::cold && missing_savings() < 0) start_in_background(call);
  Experience& before = experience_of(appraisal.key);
  const Side side = before.chooser.choose(appraisal.estimates, state_ == GpuState::ready && !before.failed);
  lock.unlock();

  const double start = seconds_now(prefer_);
  if (side == Side::cpu) {
    plan_.run_on_cpu(call);
  } else {
    try {
      plan_.run_on_gpu(call, 0);
    } catch (const Error& error) {
      lock.lock();
      experience_of(appraisal.key).failed = true;
      obstacle_ = error.what();
      lock.unlock();
      // Part of the input may be gone.
      if (call.overwrites_input) throw;
      warn_once(error.what());
      return plan_.run_on_cpu(call);
    }
  }
  const double seconds = seconds_now(prefer_) - start;

  lock.lock();
  plan::Chooser& chooser = experience_of(appraisal.key).chooser;
  chooser.record(side, seconds, appraisal.estimates);
  if (state_ != GpuState::cold || !chooser.has_measured(Side::cpu)) return;
  const plan::Estimates expected = chooser.expected(appraisal.estimates);
  if (expected.cpu <= expected.gpu) return;
  savings_ += expected.cpu - expected.gpu;
  process_savings += expected.cpu - expected.gpu;
}

void Automatic::start_gpu(const plan::Call& call) {
  try {
    gpu::start(0);
    if (exiting()) return;
    plan_.prepare_on_gpu(call, 0);
    const std::lock_guard lock(mutex_);
    state_ = GpuState::ready;
  } catch (const std::exception& error) {
    give_up(error.what());
  }
}

void Automatic::give_up(const std::string& reason) {
  warn_once(reason);
  const std::lock_guard lock(mutex_);
  state_ = GpuState::unusable;
  obstacle_ = reason;
}

void Automatic::start_in_background(const plan::Call& call) {
  state_ = GpuState::starting;
  counts_launches_ = true;
  run_in_background(
      [this, plan = plan_.shared_from_this(), kept = std::make_shared<KeptCall>(call)] { start_gpu(kept->call); });
}

void Automatic::settle(const plan::Call& call) {
  if (call.is_brief || gpu::forked()) return plan_.run_on_cpu(call);
  counts_launches_ = true;
  const Appraisal appraisal = appraise(call);
  for (int calls = 0; calls < max_settling_calls; ++calls) {
    run(call, appraisal, false);
    std::unique_lock lock(mutex_);
    const Experience& experience = experience_of(appraisal.key);
    if (state_ == GpuState::unusable || experience.failed || experience.chooser.is_settled(appraisal.estimates)) return;
    if (state_ == GpuState::ready || !experience.chooser.wants_gpu(appraisal.estimates)) continue;
    lock.unlock();
    start_gpu(call);
  }
}

void Automatic::explain(const plan::Call& call, Explanation& explanation) {
  counts_launches_ = true;
  const Appraisal appraisal = appraise(call);
  std::string obstacle = gpu::forked() ? "a forked process never starts CUDA by itself" : gpu::known_obstacle();
  const std::lock_guard lock(mutex_);
  const Experience& experience = experience_of(appraisal.key);
  if (state_ == GpuState::unusable || experience.failed) obstacle = obstacle_;
  const plan::Estimates expected = experience.chooser.expected(appraisal.estimates);
  if (prefer_ == Prefer::latency) {
    explanation.cpu_seconds = expected.cpu;
    explanation.cuda_seconds = expected.gpu;
  }

  const std::string_view better = prefer_ == Prefer::latency ? "be faster" : "use less CPU time";
  const bool gpu_wins = expected.gpu < expected.cpu;
  explanation.device = obstacle.empty() && state_ == GpuState::ready && gpu_wins ? cuda() : cpu();
  if (!obstacle.empty()) {
    explanation.cuda_seconds.reset();
    explanation.reason = obstacle;
  } else if (experience.chooser.has_measured(Side::gpu)) {
    explanation.reason = fmt::format("it was measured to {}", better);
  } else if (!gpu_wins || state_ == GpuState::ready) {
    explanation.reason = fmt::format("it should {}", better);
  } else if (state_ == GpuState::starting) {
    explanation.reason = "the GPU is still starting";
  } else {
    const double calls = std::ceil(std::max(missing_savings(), 0.0) / (expected.cpu - expected.gpu));
    explanation.reason =
        fmt::format("a GPU may {}, but starting it only pays after about {} more calls", better, calls + 1);
    explanation.hints.emplace_back("prepare() starts the GPU now, and settles the device by measuring both");
  }
}

}  // namespace pixlane::runtime

#include "plan/placement.hpp"

#include <algorithm>
#include <utility>

namespace pixlane::plan {
namespace {

/// The winner runs for this many times as long as a trial of the loser wastes.
constexpr double seconds_per_wasted_second = 100;
/// A side that has lost in a slow spell waits for its first trial with this factor instead, which then grows by itself
/// with each trial.
constexpr double first_patience = 3;
/// A spell makes a side at least this many times as slow as usual, which jitter seldom does.
constexpr double spell_slowdown = 1.3;
/// How far one sample moves what is usual.
constexpr double usual_step = 0.01;
/// Changing sides costs something even between equals.
constexpr double least_waste_seconds = 0.3e-3;
/// Sleeping threads and idle cores take about this long to reach their speed.
constexpr double warming_seconds = 1e-3;
/// Short calls are added up to samples of this length, so that a brief disturbance spoils only one.
constexpr double sample_seconds = 0.3e-3;

/// Long calls vary less, and each costs more.
int samples_for(double seconds) {
  if (seconds > 0.1) return 1;
  return seconds > 0.01 ? 3 : 5;
}

}  // namespace

void Chooser::Samples::add(double ratio) {
  const int kept = static_cast<int>(ratios.size());
  ratios[static_cast<std::size_t>(count % kept)] = ratio;
  // Past two rounds the count only says where the next sample goes.
  count = count + 1 < 2 * kept ? count + 1 : kept;
  auto sorted = ratios;
  auto* const end = sorted.begin() + std::min<std::ptrdiff_t>(count, std::ssize(sorted));
  auto* const middle = sorted.begin() + (end - sorted.begin() - 1) / 2;
  std::nth_element(sorted.begin(), middle, end);
  typical = *middle;
  if (count < kept) return;
  usual = usual ? std::clamp(typical, *usual * (1 - usual_step), *usual * (1 + usual_step)) : typical;
}

Estimates Chooser::expected(const Estimates& estimates) const {
  return {estimates.cpu * samples(Side::cpu).typical, estimates.gpu * samples(Side::gpu).typical};
}

bool Chooser::knows_cpu(const Estimates& estimates) const {
  return samples(Side::cpu).count >= samples_for(expected(estimates).cpu);
}

bool Chooser::wants_gpu(const Estimates& estimates) const {
  const Estimates now = expected(estimates);
  return knows_cpu(estimates) && std::min(estimates.gpu, now.gpu) < now.cpu;
}

bool Chooser::is_settled(const Estimates& estimates) const {
  return trial_samples_left_ == 0 && knows_cpu(estimates) && (has_measured(Side::gpu) || !wants_gpu(estimates));
}

Side Chooser::choose(const Estimates& estimates, bool gpu_ready) {
  if (!gpu_ready) return Side::cpu;
  if (trial_samples_left_ > 0) return on_trial_;

  const Estimates now = expected(estimates);
  const Side winner = has_measured(Side::gpu) && now.gpu < now.cpu ? Side::gpu : Side::cpu;
  if (std::exchange(winner_, winner) != winner) {
    seconds_since_trial_ = 0;
    patience_ = first_patience;
  }
  if (!wants_gpu(estimates)) return Side::cpu;

  const Side loser = winner == Side::cpu ? Side::gpu : Side::cpu;
  const double usually = samples(loser).usual.value_or(samples(loser).typical) * estimates[loser];
  const bool lost_in_a_spell = usually < now[winner] && now[loser] >= spell_slowdown * usually;
  if (!lost_in_a_spell) patience_ = seconds_per_wasted_second;
  const int trial_samples = samples_for(now[loser]);
  const double trial_seconds =
      std::max(now[loser], warming_seconds) + trial_samples * std::max(now[loser], sample_seconds);
  const double waste = std::max(trial_seconds * (1 - now[winner] / now[loser]), least_waste_seconds);
  if (has_measured(loser) && seconds_since_trial_ < patience_ * waste) return winner;
  on_trial_ = loser;
  trial_samples_left_ = trial_samples;
  seconds_since_trial_ = 0;
  patience_ = std::min(first_patience * patience_, seconds_per_wasted_second);
  samples(loser) = {.usual = samples(loser).usual};
  return loser;
}

void Chooser::record(Side side, double seconds, const Estimates& estimates) {
  seconds_since_trial_ += seconds;
  if (std::exchange(last_, side) != side) run_ = {};
  if (run_.warming < warming_seconds) {
    run_.warming += seconds;
    return;
  }
  run_.seconds += seconds;
  run_.estimated += estimates[side];
  if (run_.seconds < sample_seconds) return;
  samples(side).add(std::exchange(run_.seconds, 0) / std::exchange(run_.estimated, 0));
  if (side == on_trial_ && trial_samples_left_ > 0) --trial_samples_left_;
}

double missing_savings(const Savings& savings, const Machine& machine, bool cuda_started) {
  const double for_kernels = machine.compile_seconds - savings.of_pipeline;
  return cuda_started ? for_kernels
                      : std::max(for_kernels, machine.start_seconds + machine.compile_seconds - savings.of_process);
}

}  // namespace pixlane::plan

// The policy behind `auto`. It reads no clock and touches no device: it is told what calls have cost.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "plan/estimate.hpp"

namespace pixlane::plan {

enum class Side : std::uint8_t { cpu, gpu };

/// What a call is estimated to cost on each side, in whichever seconds are to be saved.
struct Estimates {
  double cpu = 0;
  double gpu = 0;

  double operator[](Side side) const { return side == Side::cpu ? cpu : gpu; }
};

/// Chooses the side for calls of about one size. It believes measurements over estimates, and now and then gives the
/// losing side a trial, as seldom as keeps the cost of trials to about a hundredth.
class Chooser {
 public:
  /// Without a ready GPU the answer is the CPU.
  Side choose(const Estimates& estimates, bool gpu_ready);
  void record(Side side, double seconds, const Estimates& estimates);

  /// The estimates, corrected by what has been measured.
  Estimates expected(const Estimates& estimates) const;
  bool has_measured(Side side) const { return samples(side).count > 0; }
  /// Whether it has seen enough of the CPU, and the GPU could beat that.
  bool wants_gpu(const Estimates& estimates) const;
  /// Whether it has seen enough of each side that could win.
  bool is_settled(const Estimates& estimates) const;

 private:
  /// The latest costs, each over its estimate, so that calls of nearby sizes can share them.
  struct Samples {
    std::array<double, 5> ratios{};
    int count = 0;
    /// Their median, which each call asks for several times.
    double typical = 1;
    /// Follows the median slowly, and outlasts a trial.
    std::optional<double> usual;

    void add(double ratio);
  };

  Samples& samples(Side side) { return samples_[side == Side::cpu ? 0 : 1]; }
  const Samples& samples(Side side) const { return samples_[side == Side::cpu ? 0 : 1]; }
  bool knows_cpu(const Estimates& estimates) const;

  std::array<Samples, 2> samples_{};
  std::optional<Side> last_;
  /// The calls since the side last changed. The first find cold threads, caches and pools, and are not counted.
  struct Run {
    double warming = 0;
    /// Of the sample in the making.
    double seconds = 0;
    double estimated = 0;
  } run_;
  Side winner_ = Side::cpu;
  /// The winner's seconds between two trials, for each second that a trial wastes.
  double patience_ = 1;
  Side on_trial_ = Side::cpu;
  int trial_samples_left_ = 0;
  double seconds_since_trial_ = 0;
};

/// What the GPU would have saved so far.
struct Savings {
  double of_pipeline = 0;
  /// Of all pipelines, which share the cost of starting CUDA.
  double of_process = 0;
};

/// How much more it must have saved before readying it for a pipeline pays; negative once it does. Waiting so long
/// costs at most as much again as knowing the future would.
double missing_savings(const Savings& savings, const Machine& machine, bool cuda_started);

}  // namespace pixlane::plan

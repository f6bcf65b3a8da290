#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <numeric>
#include <thread>

namespace pixlane::bench {
namespace {

/// A sample spans at least this long, so that reading the clock is no part of it.
constexpr double least_sample_seconds = 50e-6;
/// The same for a contender that times itself, which may have to ask another process or wait for a device.
constexpr double least_timed_sample_seconds = 2e-3;
/// The shortest turn whose warm-up still wakes all threads.
constexpr double short_turn_seconds = 4e-3;

const Group* last_group = nullptr;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }
double cpu_now() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Thread pools spin for a while after their work, which would take cores from the next contender.
void wait_until_idle() {
  constexpr std::chrono::milliseconds nap{1};
  for (int tries = 0; tries < 400; ++tries) {
    const double before = cpu_now();
    std::this_thread::sleep_for(nap);
    if (cpu_now() - before < 0.2 * std::chrono::duration<double>(nap).count()) return;
  }
}

Sample sample(const Contender& contender, int calls) {
  if (contender.timed) return contender.timed(calls);
  const double start = now();
  for (int i = 0; i < calls; ++i) contender.run();
  return {(now() - start) / calls};
}

class Runner {
 public:
  explicit Runner(const Contender& contender)
      : contender_(contender), timing_{.name = contender.name, .work = contender.work} {
    sample(contender, 1);
    timing_.checked = contender.check != nullptr;
    if (contender.check) timing_.fault = contender.check();
    once_ = sample(contender, 1).wall;
  }

  void take_turn(double seconds) {
    // The first calls wake the threads and fill the caches, which a long call does not notice.
    const double warm = now() + seconds / 4;
    while (once_ < seconds && now() < warm) once_ = sample(contender_, 1).wall;
    const double least = contender_.timed ? least_timed_sample_seconds : least_sample_seconds;
    const int calls = static_cast<int>(std::clamp(least / std::max(once_, 1e-9), 1.0, 1000.0));

    const double end = now() + seconds;
    const double cpu_start = cpu_now();
    std::optional<double> own_cpu;
    do {
      const Sample taken = sample(contender_, calls);
      walls_.push_back(taken.wall);
      if (taken.cpu) own_cpu = own_cpu.value_or(0) + *taken.cpu * calls;
      timing_.calls += calls;
    } while (now() < end);
    timing_.cpu += own_cpu.value_or(cpu_now() - cpu_start);
  }

  /// The time of a recent call.
  double once() const { return once_; }

  Timing finish() {
    std::ranges::sort(walls_);
    const std::size_t count = walls_.size();
    timing_.median = (walls_[(count - 1) / 2] + walls_[count / 2]) / 2;
    timing_.lower_quartile = walls_[count / 4];
    timing_.upper_quartile = walls_[count - 1 - count / 4];
    timing_.cpu /= static_cast<double>(timing_.calls);
    return timing_;
  }

 private:
  const Contender& contender_;
  Timing timing_;
  double once_ = 0;
  std::vector<double> walls_;
};

std::optional<Verdict> judge(const Target& target, const std::vector<Timing>& timings) {
  const auto slower = std::ranges::find(timings, target.slower, &Timing::name);
  const auto faster = std::ranges::find(timings, target.faster, &Timing::name);
  if (slower != timings.end() && target.seconds) {
    return Verdict{target, slower->median / *target.seconds, slower->median <= *target.seconds};
  }
  if (slower == timings.end() || faster == timings.end()) return std::nullopt;
  Verdict verdict{target, (slower->median / slower->work) / (faster->median / faster->work)};
  if (target.at_least) verdict.met = verdict.ratio >= *target.at_least;
  if (target.at_most) {
    verdict.met = verdict.ratio <= *target.at_most ||
                  (target.slack_seconds > 0 && slower->median - faster->median <= target.slack_seconds);
  }
  return verdict;
}

std::vector<std::pair<std::string, std::string>>& facts() {
  static std::vector<std::pair<std::string, std::string>> list;
  return list;
}

}  // namespace

Group::Group(int order, std::vector<RowMaker> (*list)()) noexcept : order_(order), list_(list), next_(last_group) {
  last_group = this;
}

std::vector<RowMaker> Group::all_rows() {
  std::vector<const Group*> groups;
  for (const Group* group = last_group; group != nullptr; group = group->next_) groups.push_back(group);
  std::ranges::sort(groups, {}, &Group::order_);
  std::vector<RowMaker> rows;
  for (const Group* group : groups) std::ranges::move(group->list_(), std::back_inserter(rows));
  return rows;
}

void note(const std::string& name, const std::string& fact) {
  std::erase_if(facts(), [&](const auto& known) { return known.first == name; });
  facts().emplace_back(name, fact);
}

const std::vector<std::pair<std::string, std::string>>& notes() { return facts(); }

Outcome measure(const std::string& name, const Row& row) {
  int rounds = settings().quick ? 3 : 9;
  double turn_seconds = settings().quick ? 0.015 : 0.04;
  std::vector<Runner> runners(row.contenders.begin(), row.contenders.end());
  if (row.shares_threads) {
    const double longest = std::ranges::max_element(runners, {}, &Runner::once)->once();
    const int cuts = static_cast<int>(std::max(turn_seconds / std::max(short_turn_seconds, 4 * longest), 1.0));
    rounds *= cuts;
    turn_seconds /= cuts;
  }
  std::vector<std::size_t> order(runners.size());
  std::iota(order.begin(), order.end(), 0);
  for (int round = 0; round < rounds; ++round) {
    for (const std::size_t next : order) {
      if (!row.shares_threads) wait_until_idle();
      runners[next].take_turn(turn_seconds);
    }
    // Without a pause, each finds the caches and threads as the one before has left them.
    if (row.shares_threads) std::ranges::next_permutation(order);
  }
  Outcome outcome{name, row.description};
  for (Runner& runner : runners) outcome.timings.push_back(runner.finish());
  for (const Target& target : row.targets) {
    if (const auto verdict = judge(target, outcome.timings)) outcome.verdicts.push_back(*verdict);
  }
  return outcome;
}

}  // namespace pixlane::bench

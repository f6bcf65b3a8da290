// The placement policy on made-up machines.
#include "plan/placement.hpp"

#include <gtest/gtest.h>

#include <random>
#include <utility>

namespace pixlane::test {
namespace {

using plan::Demand;
using plan::Machine;
using plan::Side;

/// A filter of `taps` on `bytes` of host memory.
Demand filter_of(double bytes, double taps, int threads, bool pinned = true) {
  const plan::Crossing crossing = pinned ? plan::Crossing{.pinned = bytes} : plan::Crossing{.pageable = bytes};
  return {.bytes = 2 * bytes, .work = taps * bytes, .up = crossing, .down = crossing, .threads = threads};
}

plan::Estimates seconds_on(const Machine& machine, const Demand& demand) {
  return {plan::cost_on_cpu(demand, machine).seconds, plan::cost_on_gpu(demand, machine).seconds};
}

/// Runs calls that cost what `real` says, under a policy that believes in the default machine.
class Simulation {
 public:
  explicit Simulation(const Demand& demand) : demand_(demand), believed_(seconds_on({}, demand)) {}

  /// The time that the calls take, over that of the better side alone.
  double regret(const Machine& real, int calls) {
    const plan::Estimates costs = seconds_on(real, demand_);
    double total = 0;
    for (int call = 0; call < calls; ++call) {
      const Side side = chooser_.choose(believed_, true);
      // One call in seven is disturbed, which must not sway it.
      chooser_.record(side, costs[side] * (++calls_ % 7 == 0 ? 3 : 1), believed_);
      total += costs[side];
    }
    return total / calls / std::min(costs.cpu, costs.gpu);
  }

  Side side() const {
    const plan::Estimates expected = chooser_.expected(believed_);
    return expected.gpu < expected.cpu ? Side::gpu : Side::cpu;
  }
  const plan::Chooser& chooser() const { return chooser_; }

 private:
  Demand demand_;
  plan::Estimates believed_;
  plan::Chooser chooser_;
  int calls_ = 0;
};

Side settles_on(const Machine& real, const Demand& demand) {
  Simulation simulation(demand);
  simulation.regret(real, 50);
  EXPECT_LT(simulation.regret(real, 20000), 1.03);
  return simulation.side();
}

TEST(Placement, LightWorkStaysOnManyCoresAndHeavyWorkMoves) {
  EXPECT_EQ(settles_on({}, filter_of(300e6, 5, 16)), Side::cpu);
  EXPECT_EQ(settles_on({}, filter_of(25e6, 62, 16)), Side::gpu);
  EXPECT_EQ(settles_on({}, filter_of(1e3, 62, 16)), Side::cpu);
}

TEST(Placement, FewCoresMoveSooner) { EXPECT_EQ(settles_on({}, filter_of(300e6, 5, 2)), Side::gpu); }

TEST(Placement, ASlowLinkIsFoundOut) {
  EXPECT_EQ(settles_on({.link_bytes = 1e9, .duplex_bytes = 1e9}, filter_of(25e6, 62, 16)), Side::cpu);
}

TEST(Placement, ASlowCpuIsFoundOut) {
  EXPECT_EQ(settles_on({.thread_bytes = 1e9, .host_bytes = 10e9}, filter_of(300e6, 5, 16)), Side::gpu);
}

TEST(Placement, SharedMemoryHasNoLinkToPayFor) {
  const plan::Estimates shared = seconds_on({.shares_memory = true}, filter_of(300e6, 5, 16));
  EXPECT_LT(shared.gpu, shared.cpu);
}

TEST(Placement, ABusyGpuIsLeftAndTakenUpAgain) {
  Simulation simulation(filter_of(25e6, 62, 16));
  simulation.regret({}, 100);
  EXPECT_EQ(simulation.side(), Side::gpu);
  EXPECT_LT(simulation.regret({.round_trip_seconds = 20e-3}, 2000), 1.05);
  EXPECT_EQ(simulation.side(), Side::cpu);
  simulation.regret({}, 5000);
  EXPECT_EQ(simulation.side(), Side::gpu);
}

TEST(Placement, ASlowSpellIsSoonForgiven) {
  Simulation simulation(filter_of(3e6, 5, 1));
  const Machine calm{.link_bytes = 4e9, .duplex_bytes = 4e9};
  simulation.regret(calm, 100);
  for (int spell = 0; spell < 5; ++spell) {
    EXPECT_EQ(simulation.side(), Side::cpu);
    simulation.regret({.thread_bytes = 3e9, .link_bytes = 4e9, .duplex_bytes = 4e9}, 10);
    EXPECT_EQ(simulation.side(), Side::gpu);
    EXPECT_LT(simulation.regret(calm, 500), 1.1);
  }
}

TEST(Placement, JitterBetweenEqualsIsNoSpell) {
  const plan::Estimates believed{500e-6, 300e-6};
  std::mt19937 random(1);
  std::lognormal_distribution<> jitter(0, 0.12);
  plan::Chooser chooser;
  Side last = Side::cpu;
  constexpr int calls = 100000;
  int changes = 0;
  for (int call = 0; call < calls; ++call) {
    const Side side = chooser.choose(believed, true);
    changes += std::exchange(last, side) == side ? 0 : 1;
    chooser.record(side, 500e-6 * jitter(random), believed);
  }
  EXPECT_LT(changes, calls / 20);
}

TEST(Placement, ASideIsNotJudgedByItsColdCalls) {
  const plan::Estimates believed{10e-6, 15e-6};
  plan::Chooser chooser;
  Side last = Side::gpu;
  int on_gpu = 0;
  for (int call = 0, in_a_row = 0; call < 100000; ++call) {
    const Side side = chooser.choose(believed, true);
    in_a_row = std::exchange(last, side) == side ? in_a_row + 1 : 0;
    const double on_cpu = in_a_row < 10 ? 80e-6 : 20e-6;
    chooser.record(side, side == Side::cpu ? on_cpu : 30e-6, believed);
    on_gpu += side == Side::gpu ? 1 : 0;
  }
  EXPECT_GT(on_gpu, 0);
  EXPECT_LT(on_gpu, 3000);
}

TEST(Placement, AGpuThatCannotWinIsNeverTried) {
  Simulation simulation(filter_of(1e4, 5, 16));
  simulation.regret({}, 100000);
  EXPECT_FALSE(simulation.chooser().has_measured(Side::gpu));
}

TEST(Placement, OnlyACallFarShorterThanARoundTripIsBrief) {
  EXPECT_TRUE(is_brief(filter_of(1024, 5, 16), {}));
  EXPECT_FALSE(is_brief(filter_of(1024, 100, 16), {}));
  EXPECT_FALSE(is_brief(filter_of(1024, 5, 16), {.round_trip_seconds = 2e-6}));
}

TEST(Placement, PinnedMemorySavesHostTimeAndPageableDoesNot) {
  for (const bool pinned : {true, false}) {
    const Demand demand = filter_of(300e6, 1, 16, pinned);
    EXPECT_EQ(plan::cost_on_gpu(demand, {}).host_seconds < plan::cost_on_cpu(demand, {}).host_seconds, pinned);
  }
}

TEST(Placement, TheGpuStartsOnceItWouldHavePaidForThat) {
  const Machine machine{.start_seconds = 0.4, .compile_seconds = 0.2};
  EXPECT_NEAR(plan::missing_savings({0.3, 0.3}, machine, false), 0.3, 1e-9);
  EXPECT_LT(plan::missing_savings({0.3, 0.3}, machine, true), 0);
  EXPECT_LT(plan::missing_savings({0.3, 0.7}, machine, false), 0);
  EXPECT_GT(plan::missing_savings({0.1, 9}, machine, false), 0);
  EXPECT_EQ(plan::Chooser().choose({1, 0.001}, false), Side::cpu);
}

}  // namespace
}  // namespace pixlane::test

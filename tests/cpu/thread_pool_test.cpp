#include "core/thread_pool.hpp"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <filesystem>
#include <thread>

#include "os/linux/cgroup.hpp"
#include "support/check.hpp"
#include "support/files.hpp"

namespace pixlane::test {
namespace {

/// Whether `count` tasks get to run at the same time.
bool run_together(int count) {
  std::atomic<int> arrived{0};
  std::atomic<bool> met{true};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  parallel_for(count, count, [&](std::int64_t, int) {
    for (++arrived; arrived < count && met; std::this_thread::yield()) {
      if (std::chrono::steady_clock::now() > deadline) met = false;
    }
  });
  return met;
}

TEST(ThreadPool, RunsEachTaskOnceAndNoTwoInOneSlot) {
  for (const int threads : {1, 2, 7}) {
    for (const std::int64_t count : {0, 1, 5, 1000}) {
      std::vector<std::atomic<int>> runs(static_cast<std::size_t>(count));
      std::vector<std::atomic<int>> users(static_cast<std::size_t>(threads));
      parallel_for(count, threads, [&](std::int64_t task, int slot) {
        EXPECT_EQ(++users.at(static_cast<std::size_t>(slot)), 1);
        ++runs.at(static_cast<std::size_t>(task));
        --users.at(static_cast<std::size_t>(slot));
      });
      EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), count);
    }
  }
}

TEST(ThreadPool, WakesEveryWorkerThatHasGoneToSleep) {
  for (int round = 0; round < 5; ++round) {
    EXPECT_TRUE(run_together(9));
    std::this_thread::sleep_for(std::chrono::milliseconds(3 * round));
  }
}

TEST(ThreadPool, RethrowsAndGoesOnWorking) {
  const auto fail_once = [](std::int64_t task, int) {
    if (task == 17) throw std::length_error("task 17");
  };
  EXPECT_THROW(parallel_for(100, 4, fail_once), std::length_error);
  EXPECT_TRUE(run_together(4));
}

TEST(ThreadPool, ServesManyCallersAndNestedLoops) {
  std::atomic<int> total{0};
  const auto call = [&] {
    for (int i = 0; i < 50; ++i) {
      parallel_for(4, 3, [&](std::int64_t, int) { parallel_for(5, 3, [&](std::int64_t, int) { ++total; }); });
    }
  };
  {
    std::vector<std::jthread> callers;
    while (callers.size() < 6) callers.emplace_back(call);
  }
  EXPECT_EQ(total, 6 * 50 * 4 * 5);
}

TEST(ThreadPool, TasksRoundToNearestAndTheCallerKeepsItsMode) {
  std::fesetround(FE_UPWARD);
  std::atomic<int> rounded_up{0};
  parallel_for(50, 3, [&](std::int64_t, int) {
    const volatile float tiny = 1e-20F;
    if (1 + tiny > 1) ++rounded_up;
  });
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounded_up, 0);
  EXPECT_EQ(mode, FE_UPWARD);
}

#ifndef _WIN32
TEST(ThreadPool, AForkedChildHasAllItsThreadsAndTheSameResults) {
  Random random(2);
  const Image image = random_image(Spec::image({600, 800, 1}, u8), random);
  const Pipeline edges = Pipeline::parse("gaussian(size=5) | canny(20, 60)", {.device = cpu(), .threads = 3});
  const Image expected = edges(image);
  // The fork may then find workers busy and locks held.
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) edges(image);
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(60);
      const Pipeline own = Pipeline::parse(edges.text(), edges.options());
      _exit(run_together(4) && same_samples(own(image), expected) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

TEST(ThreadPool, TakesTheLeastQuotaOfACgroupAndItsAncestors) {
  const ScratchFolder root;
  std::filesystem::create_directories(root / "outer/inner");
  root.write("outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(os::cgroup_cores("0::/outer/inner\n", root.path()), 0);
  root.write("outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(os::cgroup_cores("0::/outer/inner\n", root.path()), 3);
  root.write("outer/inner/cpu.max", "50000 100000\n");
  EXPECT_EQ(os::cgroup_cores("0::/outer/inner\n", root.path()), 1);
}
#endif

}  // namespace
}  // namespace pixlane::test

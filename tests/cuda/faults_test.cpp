// What a process does when CUDA fails it. It runs on the emulator, and each test in a fresh process.
#include <gmock/gmock.h>
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <chrono>

#include "cuda/backend.hpp"
#include "gpu_test.hpp"
#include "support/system.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

void inject(const char* fault) { set_environment("PIXLANE_EMULATOR_FAULT", fault); }

/// A call that one thread takes longer over than a GPU should, and that the emulator still runs quickly.
class Faults : public testing::Test {
 protected:
  static constexpr const char* text = "convert(f32) | gaussian(size=41)";

  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override {
    const std::string said = testing::internal::GetCapturedStderr();
    EXPECT_EQ(std::ranges::count(said, '\n'), warning_.empty() ? 0 : 1) << said;
    EXPECT_THAT(said, HasSubstr(warning_));
  }

  static Pipeline on(Device device) { return Pipeline::parse(text, {.device = device, .threads = 1}); }
  const Image& photo() const { return photo_; }
  void expect_right(const Pipeline& pipeline) const { EXPECT_TRUE(same_samples(pipeline(photo_), expected_)); }

  /// `cuda` names the cause, and `auto` warns of it once and finishes on the CPU.
  template <class Failure = DeviceError>
  void expect_to_cope_with(const std::string& cause) {
    EXPECT_THAT([&] { on(cuda())(photo_); }, testing::ThrowsMessage<Failure>(HasSubstr(cause)));
    for (int i = 0; i < 2; ++i) {
      const Pipeline pipeline = on(automatic());
      pipeline.prepare({photo_});
      expect_right(pipeline);
      const Explanation explanation = pipeline.explain({photo_});
      EXPECT_EQ(explanation.device, cpu());
      EXPECT_THAT(explanation.reason, HasSubstr(cause));
    }
    warning_ = cause;
  }

  void expect_to_recover() const {
    inject(nullptr);
    expect_right(on(cuda()));
  }

 private:
  Random random_{1};
  Image photo_ = random_image(Spec::image({200, 300}, u8), random_);
  Image expected_ = on(cpu())(photo_);
  std::string warning_;
};

TEST_F(Faults, OldDriver) {
  set_environment("PIXLANE_EMULATOR_VERSION", "11070");
  expect_to_cope_with("the NVIDIA driver is for CUDA 11.7");
  EXPECT_THAT(system_info().no_gpu_reason, HasSubstr("11.7"));
}

TEST_F(Faults, NoNvrtc) {
  set_environment("PIXLANE_NVRTC", "/no/such/libnvrtc.so");
  expect_to_cope_with("no NVRTC suits");
}

TEST_F(Faults, NoVisibleDevice) {
  inject("cuInit 100");
  expect_to_cope_with("no GPU is visible");
  EXPECT_FALSE(Pin(photo()).pinned());
}

TEST_F(Faults, OutOfDeviceMemory) {
  inject("cuMemAlloc 2");
  expect_to_cope_with<MemoryError>("out of device memory");
  expect_to_recover();
}

TEST_F(Faults, OutOfPinnedMemory) {
  inject("cuMemHostAlloc 2");
  expect_to_cope_with<MemoryError>("out of pinned memory");
  expect_to_recover();
}

TEST_F(Faults, FailedLaunch) {
  inject("cuLaunchKernelEx 719");
  expect_to_cope_with("CUDA failed in cuLaunchKernelEx");
  expect_to_recover();
}

TEST_F(Faults, RefusedPinning) {
  inject("cuMemHostRegister 2");
  EXPECT_FALSE(Pin(photo()).pinned());
  expect_right(on(cuda()));
}

TEST_F(Faults, SmallCallsNeverStartCuda) {
  const Pipeline pipeline = Pipeline::parse("filter(sharpen)");
  const Image small = flat_image({32, 32}, u8, 1);
  for (int i = 0; i < 100000; ++i) pipeline(small);
  expect_right(on(automatic()));
  EXPECT_FALSE(gpu::driver_present());
}

TEST_F(Faults, ASlowGpuIsStartedTriedAndDropped) {
  const Pipeline pipeline = on(automatic());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (pipeline.explain({photo()}).reason != "it was measured to be faster" ||
         pipeline.explain({photo()}).device != cpu()) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline) << to_string(pipeline.explain({photo()}));
    pipeline(photo());
  }
  EXPECT_TRUE(gpu::started(0));
  expect_right(pipeline);
}

TEST_F(Faults, TheEnvironmentKeepsAutoOffTheGpu) {
  set_environment("PIXLANE_DEVICE", "cpu");
  on(automatic()).prepare({photo()});
  EXPECT_FALSE(gpu::driver_present());
  set_environment("PIXLANE_DEVICE", "gpu0");
  EXPECT_THAT([&] { on(automatic())(photo()); }, testing::ThrowsMessage<ArgumentError>(HasSubstr("PIXLANE_DEVICE")));
}

TEST_F(Faults, AForkedChildStaysOnTheCpu) {
#ifdef _WIN32
  GTEST_SKIP() << "Windows has no fork";
#else
  std::optional<Pipeline> used = on(cuda());
  expect_right(*used);
  Image resident = clone(photo(), Memory::device);
  const pid_t child = fork();
  if (child == 0) {
    const Pipeline pipeline = on(automatic());
    pipeline.prepare({photo()});
    expect_right(pipeline);
    EXPECT_THAT([&] { (*used)(photo()); }, testing::ThrowsMessage<DeviceError>(HasSubstr("forked")));
    EXPECT_THAT([&] { on(cuda())(photo()); }, testing::ThrowsMessage<DeviceError>(HasSubstr("forked")));
    used.reset();
    resident = {};
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  expect_right(*used);
#endif
}

}  // namespace
}  // namespace pixlane::test

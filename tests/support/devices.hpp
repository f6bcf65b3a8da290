// The fixture of tests that run on each device, and the ways in which a device can be made to run a pipeline.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

#include "core/tuning.hpp"
#include "support/random.hpp"

namespace pixlane::test {

/// Skips the running test if there is no usable GPU, or fails it if PIXLANE_REQUIRE_CUDA is 1. Call it from SetUp.
/// Only tests that need a GPU have "cuda" in their names.
void require_gpu();

/// Instantiate a suite derived from this with PIXLANE_ON_EACH_DEVICE.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  DeviceTest();
  void SetUp() override;

  static Device device() { return parse_device(GetParam()); }
  static Pipeline parse(const std::string& text) { return Pipeline::parse(text, {.device = device()}); }
  /// Seeded by the name of the test.
  Random& random() { return random_; }

 private:
  Random random_;
};

#define PIXLANE_ON_EACH_DEVICE(Suite)                               \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "cuda"), \
                           [](const testing::TestParamInfo<std::string>& device) { return device.param; })

/// Registers `body` as the tests `suite.name/cpu` and `suite.name/cuda`.
void register_on_each_device(const std::string& suite, const std::string& name,
                             const std::function<void(Device, Random&)>& body);

/// One way to run a pipeline. No choice here may change a result.
struct Way {
  Options options;
  Tuning tuning;
  /// Lets images be planar too, which on a GPU costs kernels of their own.
  bool planar = false;
};

/// On the CPU, a way for each instruction set that it has. On a GPU, the same kernels for several runs, so that the
/// memory can differ. Threads, strips and streaming stores are drawn at random.
std::vector<Way> ways_to_run(Device device, Random& random);

std::string to_string(const Way& way);

}  // namespace pixlane::test

// The fixture of tests that are about the GPU alone.
#pragma once

#include <pixlane/error.hpp>
#include <pixlane/memory.hpp>

#include "support/check.hpp"

namespace pixlane::test {

class GpuTest : public DeviceTest {
 protected:
  void TearDown() override {
    if (IsSkipped()) return;
    for (const Memory memory : {Memory::device, Memory::pinned}) set_memory_limit(memory, 0);
  }

  Image image(Shape shape, Type type = u8) { return random_image(Spec::image(shape, type), Content::scene, random()); }

  /// The CPU's result, which the generic suite holds to the reference.
  static Image on_cpu(const std::string& text, List<Input> inputs, const RunOptions& options = {}) {
    return Pipeline::parse(text, {.device = cpu()}).evaluate(inputs, options)[0].images[0];
  }
};

#define PIXLANE_ON_GPU(Suite)                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cuda"), \
                           [](const testing::TestParamInfo<std::string>& device) { return device.param; })

}  // namespace pixlane::test

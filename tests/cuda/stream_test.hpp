// A GPU test with a stream of its own.
#pragma once

#include <optional>

#include "cuda/gpu.hpp"
#include "gpu_test.hpp"

namespace pixlane::test {

class StreamTest : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    current_.emplace(gpu::Gpu::get(0).context());
    stream_.emplace();
  }

  CUstream stream() const { return *stream_; }

 private:
  std::optional<gpu::CurrentContext> current_;
  std::optional<gpu::OwnStream> stream_;
};

}  // namespace pixlane::test

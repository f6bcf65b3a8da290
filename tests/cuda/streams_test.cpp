// Device memory is ordered on the caller's stream, and a call with no host output does not wait for that stream.
#include <atomic>
#include <chrono>
#include <thread>

#include "cuda/gpu.hpp"
#include "os/library.hpp"
#include "os/library_names.hpp"
#include "stream_test.hpp"

namespace pixlane::test {
namespace {

/// Holds up a stream until it is opened, or until a call that waits for the stream would have hung.
class Gate {
 public:
  explicit Gate(CUstream stream) : stream_(stream) {
    const auto launch = os::Library(os::cuda_driver_name).find<decltype(&cuLaunchHostFunc)>("cuLaunchHostFunc");
    gpu::check(launch(stream, hold, this), "cuLaunchHostFunc");
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    is_open_ = true;
    gpu::driver().cuStreamSynchronize(stream_);
  }

  bool was_forced() const { return was_forced_; }

 private:
  static void hold(void* argument) {
    Gate& gate = *static_cast<Gate*>(argument);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (!gate.is_open_ && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    gate.was_forced_ = !gate.is_open_;
  }

  CUstream stream_;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> was_forced_ = false;
};

class GpuStreams : public StreamTest {};
PIXLANE_ON_GPU(GpuStreams);

constexpr const char* edges = "filter(gauss159) | canny(50, 150)";

TEST_P(GpuStreams, ADeviceOutputIsQueuedWithoutAWait) {
  for (const Shape shape : {Shape{200, 300}, Shape{2500, 1500}}) {
    const Image photo = image(shape);
    for (const Memory from : {Memory::device, Memory::pinned, Memory::pageable}) {
      const Pipeline pipeline = parse(edges);
      const Image in = clone(photo, from);
      const Image out = empty(photo.spec(), Memory::device);
      pipeline.run({in}, {out}, {.stream = stream()});
      copy(flat_image(shape, u8, 7), out, stream());
      gpu::synchronize(0, stream());
      {
        const Gate gate(stream());
        pipeline.run({in}, {out}, {.stream = stream()});
        // A host input is the caller's again.
        if (from != Memory::device) copy(flat_image(shape, u8, 0), in);
        EXPECT_FALSE(gate.was_forced()) << to_string(in.spec()) << " from memory " << static_cast<int>(from);
      }
      EXPECT_TRUE(same_samples(clone(out), on_cpu(edges, {photo})));
    }
  }
}

TEST_P(GpuStreams, QueuedCallsKeepTheirOwnBoxesAndScratch) {
  const Image photo = image({300, 400});
  const Image in = clone(photo, Memory::device);
  const std::string text = "filter(sharpen) | regions(24, 24)";
  const Pipeline pipeline = parse(text);
  std::vector<std::pair<Image, Image>> results;
  std::vector<Box> boxes;
  for (int call = 0; call < 100; ++call) {
    boxes = random_boxes(photo.shape(), 5, random());
    results.emplace_back(pipeline(in, {.boxes = boxes, .stream = stream()}), on_cpu(text, {photo}, {.boxes = boxes}));
  }
  gpu::synchronize(0, stream());
  for (const auto& [actual, expected] : results) ASSERT_TRUE(same_samples(clone(actual), expected));
}

TEST_P(GpuStreams, AHostOutputFollowsEarlierWorkOnTheStream) {
  const Image photo = image({1200, 2000});
  const Image middle = empty(photo.spec(), Memory::device);
  const Image out(photo.spec());
  parse("filter(gauss159)").run({photo}, {middle}, {.stream = stream()});
  parse("canny(50, 150)").run({middle}, {out}, {.stream = stream()});
  EXPECT_TRUE(same_samples(out, on_cpu(edges, {photo})));
}

TEST_P(GpuStreams, ADroppedImageIsNotReusedUnderQueuedWork) {
  const Image photo = image({300, 400});
  const Pipeline pipeline = parse("filter(sharpen)");
  const Image out = pipeline(clone(photo, Memory::device), {.stream = stream()});
  const Image next = clone(flat_image(photo.shape(), u8, 0), Memory::device);
  gpu::synchronize(0, stream());
  EXPECT_TRUE(same_samples(clone(out), on_cpu("filter(sharpen)", {photo})));
}

TEST_P(GpuStreams, TheCallersContextIsRestored) {
  const Image photo = image({30, 40});
  std::thread([&] {
    parse("filter(sharpen)")(photo);
    CUcontext current = nullptr;
    PIXLANE_CUDA(cuCtxGetCurrent, &current);
    EXPECT_EQ(current, nullptr);
  }).join();
}

}  // namespace
}  // namespace pixlane::test

// Calls in a CUDA graph.
#include <pixlane/accumulator.hpp>
#include <thread>

#include "cuda/gpu.hpp"
#include "os/library.hpp"
#include "os/library_names.hpp"
#include "stream_test.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): quoting after expansion gives the versioned name
#define PIXLANE_TEST_QUOTE(name) #name
#define PIXLANE_FROM_DRIVER(name, ...) \
  gpu::check(os::Library(os::cuda_driver_name).find<decltype(&name)>(PIXLANE_TEST_QUOTE(name))(__VA_ARGS__), #name)
// NOLINTEND(bugprone-macro-parentheses)

namespace pixlane::test {
namespace {

class CudaGraph {
 public:
  CudaGraph(CUstream stream, const std::function<void()>& work) : stream_(stream) {
    CUgraph graph = nullptr;
    PIXLANE_FROM_DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    work();
    PIXLANE_FROM_DRIVER(cuStreamEndCapture, stream, &graph);
    PIXLANE_FROM_DRIVER(cuGraphInstantiateWithFlags, &ready_, graph, 0);
    PIXLANE_FROM_DRIVER(cuGraphDestroy, graph);
  }
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() { os::Library(os::cuda_driver_name).find<decltype(&cuGraphExecDestroy)>("cuGraphExecDestroy")(ready_); }

  void replay() const {
    gpu::synchronize(0, nullptr);
    PIXLANE_FROM_DRIVER(cuGraphLaunch, ready_, stream_);
    gpu::synchronize(0, stream_);
  }

 private:
  CUstream stream_;
  CUgraphExec ready_ = nullptr;
};

class GpuCapture : public StreamTest {};
PIXLANE_ON_GPU(GpuCapture);

TEST_P(GpuCapture, ReplaysOnNewContentsAfterItsPipelineAndThePoolsAreGone) {
  const std::string text = "gaussian(sigma=9) | u8(it * param(gain) + param(lift)) | regions(8, 8, invalid=zero)";
  const Image in = empty(Spec::image({40, 50}, u8), Memory::device);
  const Image gain = empty(Spec::array({1}, f32), Memory::device);
  const Image boxes = empty(Spec::table(1, 4, f32), Memory::device);
  const Image out = empty(Spec::array({1, 8, 8, 1}, u8, Format::gray), Memory::device);
  const auto used = [] { return release_memory(), memory_stats(Memory::device).used_bytes; };
  const std::int64_t before = used();
  {
    const CudaGraph graph(stream(), [&] {
      parse(text).run({in}, {out}, {.boxes = boxes, .stream = stream(), .params = {{"gain", gain}, {"lift", 9}}});
    });
    EXPECT_GT(used(), before);
    for (const float factor : {0.5F, 1.5F}) {
      const Image photo = image(in.shape());
      const std::vector<Box> box{{10 * factor, 3, 20, 22}};
      copy(photo, in);
      copy(ConstView(&factor, gain.spec()), gain);
      copy(ConstView(box.data(), boxes.spec()), boxes);
      parse("gaussian(sigma=9)")(image(in.shape()));
      graph.replay();
      EXPECT_TRUE(
          same_samples(clone(out), on_cpu(text, {photo}, {.boxes = box, .params = {{"gain", factor}, {"lift", 9}}})));
    }
  }
  // The driver tells of a graph's end on a thread of its own.
  for (int tries = 0; tries < 1000 && used() != before; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  EXPECT_EQ(used(), before);
}

TEST_P(GpuCapture, TakesABoundCallOnAList) {
  const std::vector<Image> frames{image({20, 30}), image({9, 70}), image({33, 5})};
  std::vector<Image> in;
  for (const Image& frame : frames) in.push_back(empty(frame.spec(), Memory::device));
  const BoundCall call = parse("add(1)").bind({batch(in)});
  call.run(stream());
  const CudaGraph graph(stream(), [&] { call.run(stream()); });
  for (std::size_t i = 0; i < in.size(); ++i) copy(frames[i], in[i]);
  graph.replay();
  for (std::size_t i = 0; i < in.size(); ++i)
    EXPECT_TRUE(same_samples(clone(call.results()[0].images[i]), on_cpu("add(1)", {frames[i]})));
}

TEST_P(GpuCapture, RefusesWhatAReplayWouldGetWrongAndLeavesTheCaptureWhole) {
  const Image photo = image({20, 30});
  const Image in = clone(photo, Memory::device);
  const Image out = empty(in.spec(), Memory::device);
  const float level = 5;
  const std::vector<Box> boxes{{0, 0, 5, 5}};
  const auto expect_refusal = [&](const char* why, const std::function<void()>& call) {
    try {
      call();
      ADD_FAILURE() << why;
    } catch (const DeviceError& error) {
      EXPECT_NE(std::string_view(error.what()).find(why), std::string_view::npos) << error.what();
    }
  };
  const RunOptions options{.stream = stream()};
  const CudaGraph graph(stream(), [&] {
    expect_refusal("an input is in host memory", [&] { parse("add(1)").run({photo}, {out}, options); });
    expect_refusal("an output is in host memory", [&] { parse("add(1)").run({in}, {Image(in.spec())}, options); });
    expect_refusal("boxes", [&] { parse("regions(4, 4)")(in, {.boxes = boxes, .stream = stream()}); });
    expect_refusal("level", [&] {
      parse("threshold(param(level))")
          .run({in}, {out}, {.stream = stream(), .params = {{"level", ConstView(&level, Spec::array({1}, f32))}}});
    });
    expect_refusal("state", [&] { parse("previous").run({in}, {out}, options); });
    expect_refusal("table", [&] { parse("components")(in, options); });
    expect_refusal("accumulator", [&] { Accumulator(in.spec()).add(in, stream()); });
    parse("add(1)").run({in}, {out}, options);
  });
  graph.replay();
  EXPECT_TRUE(same_samples(clone(out), on_cpu("add(1)", {photo})));
}

}  // namespace
}  // namespace pixlane::test

// Pools, caps, pinning, and how much crosses the link.
#include "cuda/backend.hpp"
#include "cuda/gpu.hpp"
#include "gpu_test.hpp"

namespace pixlane::test {
namespace {

class GpuMemory : public GpuTest {
 protected:
  static std::int64_t allocations() {
    return memory_stats(Memory::device).allocations + memory_stats(Memory::pinned).allocations;
  }
  static std::int64_t held(Memory memory) {
    return memory_stats(memory).used_bytes + memory_stats(memory).cached_bytes;
  }

  /// Runs under a cap on device memory that is far below the size of the input.
  void expect_to_fit(const std::string& text, const Input& input, const RunOptions& options = {}) {
    constexpr std::int64_t room = 400 << 10;
    release_memory();
    const std::int64_t cap = memory_stats(Memory::device).used_bytes + room;
    set_memory_limit(Memory::device, cap);
    EXPECT_TRUE(same_samples(parse(text).evaluate({input}, options)[0].images[0], on_cpu(text, {input}, options)))
        << text;
    EXPECT_LE(held(Memory::device), cap);
  }
};
PIXLANE_ON_GPU(GpuMemory);

TEST_P(GpuMemory, AWarmCallAllocatesNothing) {
  // Among blocks that other tests have left, a second call may choose otherwise than the first, and find one missing.
  release_memory();
  const Image photo = image({1200, 1100});
  for (const std::string text : {"filter(gauss159) | canny(50, 150)", "regions(24, 24)"}) {
    const Pipeline pipeline = parse(text);
    const std::vector<Box> boxes = random_boxes(photo.shape(), 50, random());
    const RunOptions options{.boxes = pipeline.takes_boxes() ? Boxes(boxes) : Boxes()};
    for (const Memory from : {Memory::pageable, Memory::pinned, Memory::device}) {
      for (const Memory to : {Memory::pageable, Memory::pinned, Memory::device}) {
        const Image in = clone(photo, from);
        const Image out = empty(pipeline.output_specs({in}, options)[0].specs[0], to);
        const auto call = [&] {
          pipeline.run({in}, {out}, options);
          // An unfinished call keeps its buffers, and the copy would then need others.
          gpu::synchronize(0, nullptr);
          return clone(out);
        };
        call();
        const std::int64_t before = allocations();
        call();
        EXPECT_TRUE(same_samples(call(), on_cpu(text, {photo}, options)));
        EXPECT_EQ(allocations(), before) << text << " from " << int{static_cast<std::uint8_t>(from)};
      }
    }
  }
}

TEST_P(GpuMemory, PrepareLeavesNothingToAllocate) {
  release_memory();
  const Image in = image({900, 1000, 3});
  const Image out(in.spec());
  const Pipeline pipeline = parse("filter(sharpen)");
  pipeline.prepare({in});
  const std::int64_t before = allocations();
  pipeline.run({in}, {out});
  EXPECT_EQ(allocations(), before);
}

TEST_P(GpuMemory, ReleaseEmptiesThePools) {
  parse("filter(sharpen)")(image({900, 1000, 3}));
  EXPECT_GT(memory_stats(Memory::device).cached_bytes, 0);
  EXPECT_GT(memory_stats(Memory::pinned).cached_bytes, 0);
  release_memory();
  EXPECT_EQ(memory_stats(Memory::device).cached_bytes, 0);
  EXPECT_EQ(memory_stats(Memory::pinned).cached_bytes, 0);
}

TEST_P(GpuMemory, IdleKernelsAreUnloadedAfterTheirQueuedWork) {
  const Image photo = image({40, 50, 1});
  const Image resident = clone(photo, Memory::device);
  const Pipeline kept = parse("add(1)");
  kept(resident);
  gpu::Modules& modules = gpu::Gpu::get(0).modules();
  modules.trim(0);
  const std::size_t held = modules.count();
  const Image queued = parse("add(in, in)")(resident);
  for (std::size_t i = 0; i < gpu::Modules::max_idle; ++i) modules.hold("never_loaded", std::to_string(i));
  // A new pipeline clears the excess, of which its predecessor's kernel is the oldest.
  parse("add(2)")(resident);
  EXPECT_EQ(modules.count(), held + gpu::Modules::max_idle / 2);
  EXPECT_TRUE(same_samples(clone(queued), on_cpu("add(in, in)", {photo})));
  EXPECT_TRUE(same_samples(clone(kept(resident)), on_cpu("add(1)", {photo})));
  EXPECT_TRUE(same_samples(clone(parse("add(in, in)")(resident)), clone(queued)));
}

TEST_P(GpuMemory, ImagesLargerThanTheCapGoThroughInStrips) {
  const Image gray = image({1500, 900});
  expect_to_fit("filter(sharpen)", gray);
  expect_to_fit("filter(gauss159) | canny(50, 150) | subtract(255)", gray);
  expect_to_fit("filter(sharpen) | gaussian(size=71)", gray);
  expect_to_fit("resize(100, 70)", gray);
  expect_to_fit("mean_frames", batch(std::vector{gray, image(gray.shape()), image(gray.shape())}));
  std::vector<Box> boxes;
  for (int i = 0; i < 100; ++i) boxes.push_back({static_cast<float>(8 * i), static_cast<float>(14 * i), 60, 50});
  expect_to_fit("regions(24, 24)", gray, {.boxes = boxes});
}

TEST_P(GpuMemory, WhatCannotFitIsAnErrorAndTheNextCallWorks) {
  const Image wide = image({4, 300000});
  const Pipeline pipeline = parse("filter(sharpen)");
  for (const Memory memory : {Memory::device, Memory::pinned}) {
    const Image tall = image({12, 300000});
    set_memory_limit(memory, memory_stats(memory).used_bytes + 100000);
    EXPECT_THROW(pipeline(tall), MemoryError);
    EXPECT_THROW(empty(wide.spec(), memory), MemoryError);
    set_memory_limit(memory, 0);
    EXPECT_TRUE(same_samples(pipeline(wide), on_cpu("filter(sharpen)", {wide})));
  }
}

TEST_P(GpuMemory, AFewSmallBoxesMoveOnlyThemselves) {
  const Image large = image({3000, 3000});
  const std::vector<Box> corners{{0, 0, 50, 50}, {2950, 2950, 50, 50}};
  release_memory();
  const std::int64_t before = held(Memory::device) + held(Memory::pinned);
  const Image patches = parse("regions(24, 24)")(large, {.boxes = corners});
  EXPECT_LT(held(Memory::device) + held(Memory::pinned) - before, 50000);
  EXPECT_TRUE(same_samples(patches, on_cpu("regions(24, 24)", {large}, {.boxes = corners})));
}

TEST_P(GpuMemory, TheKindOfAPointerIsFoundOut) {
  const Spec spec = Spec::image({100, 100}, u8);
  for (const Memory memory : {Memory::pageable, Memory::pinned, Memory::device}) {
    EXPECT_EQ(memory_of(empty(spec, memory).row(50)), memory);
  }
}

TEST_P(GpuMemory, PinningLastsAsLongAsThePin) {
  const Image in = image({1024, 4096});
  const ConstView unmarked(in.data(), in.spec());
  const Image expected = on_cpu("filter(sharpen)", {in});
  const Pipeline pipeline = parse("filter(sharpen)");
  {
    const Pin pin(in);
    ASSERT_TRUE(pin.pinned());
    EXPECT_EQ(memory_of(in.row(500)), Memory::pinned);
    EXPECT_NE(to_string(pipeline.explain({unmarked})).find(", pinned"), std::string::npos);
    EXPECT_TRUE(same_samples(pipeline(unmarked), expected));
  }
  EXPECT_EQ(memory_of(in.row(500)), Memory::pageable);
  const Pin first_half(in.data(), in.spec().bytes() / 2);
  EXPECT_TRUE(same_samples(pipeline(unmarked), expected));
}

TEST_P(GpuMemory, DeviceMemoryIsRefusedOnTheCpu) {
  const Image resident = clone(image({8, 8}), Memory::device);
  EXPECT_THROW(Pipeline::parse("filter(sharpen)", {.device = cpu()})(resident), ArgumentError);
  EXPECT_EQ(Pipeline::parse("filter(sharpen)")(resident).memory(), Memory::device);
  EXPECT_THROW(Pipeline::parse("in", {.device = cuda(63)})(image({8, 8})), DeviceError);
}

}  // namespace
}  // namespace pixlane::test

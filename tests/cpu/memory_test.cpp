// What a call on the CPU allocates.
#include <atomic>
#include <cstdlib>
#include <new>
#include <pixlane/cxx17.hpp>
#include <pixlane/memory.hpp>

#include "support/check.hpp"

namespace {

std::atomic<std::int64_t> heap_allocations{0};

void* counted(std::size_t bytes, std::size_t alignment) {
  ++heap_allocations;
#ifdef _WIN32
  void* const memory = _aligned_malloc(bytes, std::max(alignment, alignof(std::max_align_t)));
  if (memory == nullptr) throw std::bad_alloc();
#else
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), bytes) != 0) throw std::bad_alloc();
#endif
  return memory;
}

#ifdef _WIN32
constexpr auto release = [](void* memory) { _aligned_free(memory); };
#else
constexpr auto release = [](void* memory) { std::free(memory); };
#endif

}  // namespace

// The other forms call these, except under a sanitizer.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return counted(bytes, 1); }
void* operator new(std::size_t bytes) { return counted(bytes, 1); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return counted(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { release(memory); }

namespace pixlane::test {
namespace {

std::int64_t allocations() { return heap_allocations + memory_stats(Memory::pageable).allocations; }

TEST(CpuMemory, AWarmCallIntoAGivenOutputAllocatesNothing) {
  Random random(1);
  const Shape shape{300, 1500, 3};
  std::vector<Image> frames;
  while (frames.size() < 3) frames.push_back(random_image(Spec::image(shape, u8), random));
  // Small boxes convert their own pixels, and large ones whole frames.
  const std::vector<std::vector<Box>> boxes{std::vector<Box>(200, {5, 5, 24, 24}),
                                            std::vector<Box>(200, {5, 5, 280, 280})};

  for (const char* text :
       {"filter(sharpen)", "gaussian(size=31)", "add(1) | gaussian(size=75) | resize(100, 100)",
        "gray | regions(24, 24) | orientation_histogram", "mean_frames", "gray | filter(gauss159) | canny(50, 150)"}) {
    for (const int threads : {1, 3}) {
      const std::int64_t cold = allocations();
      const Pipeline pipeline = Pipeline::parse(text, {.device = cpu(), .threads = threads});
      const auto options = [&](std::size_t i) {
        return pipeline.takes_boxes() ? RunOptions{boxes[i % 2]} : RunOptions{};
      };
      const std::vector<Result> results = pipeline.evaluate({batch(frames)}, options(0));
      pipeline.run({batch(frames)}, {results[0]}, options(1));
      const std::int64_t warm = allocations();
      ASSERT_GT(warm, cold);
      for (std::size_t i = 0; i < 4; ++i) pipeline.run({batch(frames)}, {results[0]}, options(i));
      EXPECT_EQ(allocations() - warm, 0) << text << " on " << threads << " threads";
    }
  }
}

TEST(CpuMemory, NorDoesOneThroughTheCInterface) {
  std::array<std::uint8_t, 64> pixels{};
  const std::vector<cxx17::View> frames(2, cxx17::View(pixels.data(), {8, 8}, cxx17::u8));
  const cxx17::Pipeline pipeline("threshold(param(level))", "cpu");
  const auto options = cxx17::RunOptions().param("level", 30);
  const cxx17::Image out = pipeline(cxx17::batch(frames), options);
  pipeline.run({cxx17::batch(frames)}, {out}, options);
  const std::int64_t warm = allocations();
  pipeline.run({cxx17::batch(frames)}, {out}, options);
  EXPECT_EQ(allocations() - warm, 0);
}

// Both are too short for starting a GPU to pay, which does allocate. Only the larger is timed to find that out.
TEST(CpuMemory, NorDoesChoosingTheDevice) {
  Random random(1);
  for (const std::int64_t side : {8, 200}) {
    const Image input = random_image(Spec::image({side, side, 3}, u8), random);
    const Pipeline pipeline = Pipeline::parse("filter(sharpen)", {.device = automatic(), .threads = 1});
    const Image output = pipeline(input);
    const std::int64_t warm = allocations();
    for (int i = 0; i < 4; ++i) pipeline.run({input}, {output});
    EXPECT_EQ(allocations() - warm, 0) << side;
  }
}

std::int64_t scratch_for(Shape shape) {
  const Pipeline chain = Pipeline::parse("gaussian(size=5) | subtract(16) | filter(sharpen) | sobel(x) | convert(u8)",
                                         {.device = cpu(), .threads = 2});
  const Image input(shape, u8);
  const Image output(shape, u8);
  std::fill_n(input.data(), shape.height * input.stride(), std::byte{7});
  release_memory();
  chain.run({input}, {output});
  return memory_stats(Memory::pageable).cached_bytes;
}

TEST(CpuMemory, AFusedChainNeedsScratchInProportionToTheWidth) {
  const std::int64_t low = scratch_for({432, 7680, 1});
  EXPECT_GT(low, 0);
  EXPECT_EQ(scratch_for({4320, 7680, 1}), low);
  EXPECT_LT(low, 200 * 7680);
  EXPECT_LE(scratch_for({432, 4 * 7680, 1}), 4 * low);
}

}  // namespace
}  // namespace pixlane::test

// Times one hand-written kernel from host memory to host memory: by hand, and as a stage of pixlane.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "../examples/cuda/sharpen.cuh"

namespace {

/// The median of warm calls.
double milliseconds_of(const std::function<void()>& call) {
  constexpr int warming_calls = 5;
  for (int i = 0; i < warming_calls; ++i) call();
  std::vector<double> times(51);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void print_row(const pl::Pipeline& in_bands, int width, int height, pixlane_memory memory) {
  const size_t bytes = static_cast<size_t>(width) * height;
  const pl::Image in({height, width}, pl::u8, memory);
  const pl::Image out(in, memory);
  const pl::Image device_in(in, PIXLANE_MEMORY_DEVICE);
  const pl::Image device_out(in, PIXLANE_MEMORY_DEVICE);
  const auto first = [](const pl::View& view) { return view.row<uint8_t>(0); };
  std::generate_n(first(in), bytes, std::minstd_rand());
  std::vector<uint8_t> expected(bytes);
  sharpen_by_hand(first(in), expected.data(), width, height);

  const auto allocating = [&] { sharpen_by_hand(first(in), first(out), width, height); };
  const auto reusing = [&] {
    check(cudaMemcpy(first(device_in), first(in), bytes, cudaMemcpyHostToDevice));
    launch_sharpen(first(device_in), width, first(device_out), width, width, height, 0, nullptr);
    check(cudaMemcpy(first(out), first(device_out), bytes, cudaMemcpyDeviceToHost));
  };
  const auto as_a_stage = [&] { in_bands.run({in}, {out}); };

  std::printf("| %dx%d | %s |", width, height, memory == PIXLANE_MEMORY_PINNED ? "pinned" : "pageable");
  for (const auto& call : std::vector<std::function<void()>>{allocating, reusing, as_a_stage}) {
    std::memset(first(out), 0, bytes);
    std::printf(" %.3f |", milliseconds_of(call));
    if (std::memcmp(first(out), expected.data(), bytes) != 0) throw std::runtime_error("the results differ");
  }
  std::printf("\n");
}

}  // namespace

int main() try {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0));
  const pl::Pipeline in_bands = sharpen_in_bands();
  std::printf("%s, gray u8, in milliseconds\n\n", gpu.name);
  std::printf("| size | memory | allocate, copy, launch, copy | with its buffers kept | as a stage |\n");
  std::printf("|---|---|---|---|---|\n");
  for (const int height : {1080, 2160, 4320}) {
    for (const pixlane_memory memory : {PIXLANE_MEMORY_PAGEABLE, PIXLANE_MEMORY_PINNED})
      print_row(in_bands, height / 9 * 16, height, memory);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

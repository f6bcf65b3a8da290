// What the benchmark asks of OpenCV. The module that links OpenCV shares only this header with the program.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace pixlane::bench {

struct OpenCvCall {
  /// "filter", "gaussian", "edges" (the filter, then Canny), "canny", "sum", "mean" or "regions".
  std::string kind;
  /// The side of a kernel, and a filter's weights row by row.
  int size = 0;
  std::vector<float> weights{};
  /// A Gaussian's; 0 takes it from the size.
  double sigma = 0;

  /// Packed `u8` frames.
  std::vector<std::byte*> frames{};
  int height = 0;
  int width = 0;
  int channels = 0;
  std::vector<std::vector<std::vector<std::array<float, 4>>>> box_sets{};
};

struct OpenCvModule {
  /// Sets the threads, and names the version and whether it has IPP.
  std::string (*start)(int threads);
  /// The call's fastest way on all threads, with its buffers made. It borrows the frames.
  std::function<void()> (*prepare)(const OpenCvCall& call);
};

}  // namespace pixlane::bench

// An ordinary 3x3 kernel on gray bytes, and two ways to run it on an image in host memory.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <pixlane/cxx17.hpp>
#include <stdexcept>

namespace pl = pixlane::cxx17;

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

/// The input has `margin` more pixels than the output on each side. Beyond those it repeats its edge.
__global__ void sharpen(const uint8_t* in, int64_t in_pitch, uint8_t* out, int64_t out_pitch, int width, int height,
                        int margin) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const auto at = [&](int dx, int dy) -> int {
    const int column = min(max(x + margin + dx, 0), width + 2 * margin - 1);
    return in[min(max(y + margin + dy, 0), height + 2 * margin - 1) * in_pitch + column];
  };
  out[y * out_pitch + x] = min(max(5 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1), 0), 255);
}

inline void launch_sharpen(const uint8_t* in, int64_t in_pitch, uint8_t* out, int64_t out_pitch, int width, int height,
                           int margin, cudaStream_t stream) {
  const dim3 block(32, 8);
  const dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
  sharpen<<<grid, block, 0, stream>>>(in, in_pitch, out, out_pitch, width, height, margin);
  check(cudaGetLastError());
}

/// Before: allocate, copy, launch, copy. The link and the GPU each wait while the other works.
inline void sharpen_by_hand(const uint8_t* in, uint8_t* out, int width, int height) {
  const size_t bytes = static_cast<size_t>(width) * height;
  uint8_t* device_in = nullptr;
  uint8_t* device_out = nullptr;
  check(cudaMalloc(&device_in, bytes));
  check(cudaMalloc(&device_out, bytes));
  check(cudaMemcpy(device_in, in, bytes, cudaMemcpyHostToDevice));
  launch_sharpen(device_in, width, device_out, width, width, height, 0, nullptr);
  check(cudaMemcpy(out, device_out, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(device_in));
  check(cudaFree(device_out));
}

/// After: the same kernel as a stage. One band uploads while another runs and a third downloads, in pooled memory.
inline pl::Pipeline sharpen_in_bands() {
  pl::Definition own;
  own.halo = 1;
  own.input_type = pl::u8;
  own.input_channels = 1;
  own.cuda = [](const pl::Band& band) {
    const pl::View in = band.input();
    const pl::View out = band.output();
    launch_sharpen(in.row<uint8_t>(0), in.stride[0], out.row<uint8_t>(0), out.stride[0], out.width(), out.height(), 1,
                   band.stream);
  };
  pl::define("my_sharpen", own);
  return pl::Pipeline("my_sharpen(border=replicate)");
}

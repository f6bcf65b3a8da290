// Where pipelines run, and what this machine has to run them on.
#pragma once

#include <cstdint>
#include <pixlane/export.hpp>
#include <string>
#include <string_view>
#include <vector>

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's name

namespace pixlane {

/// A `cudaStream_t` or `CUstream`. Null is CUDA's legacy default stream.
using Stream = CUstream_st*;

enum class DeviceKind : std::uint8_t { automatic, cpu, cuda };

struct Device {
  DeviceKind kind = DeviceKind::automatic;
  int index = 0;

  bool operator==(const Device&) const = default;
};

/// Starts on the CPU and settles on the faster device. Data in device memory stays on its device.
constexpr Device automatic() { return {}; }
constexpr Device cpu() { return {DeviceKind::cpu, 0}; }
/// Never falls back: without that GPU a call throws DeviceError.
constexpr Device cuda(int index = 0) { return {DeviceKind::cuda, index}; }

/// "auto", "cpu", "cuda" or "cuda:N".
PIXLANE_API Device parse_device(std::string_view name);
PIXLANE_API std::string to_string(Device device);

struct GpuInfo {
  std::string name;
  int compute_capability = 0;  ///< 90 for sm_90.
  std::int64_t memory_bytes = 0;
  bool shares_host_memory = false;
};

struct SystemInfo {
  std::string version;
  int threads = 0;
  std::string simd;                     ///< The instruction set that the CPU kernels use.
  std::vector<std::string> simd_built;  ///< All those in this build.
  std::vector<GpuInfo> gpus;            ///< The usable ones, by device index.
  std::string no_gpu_reason;            ///< Why `gpus` is empty, if it is.
  std::string cuda_driver;              ///< The version, such as "13.0"; empty if not found.
  std::string nvrtc;
  std::string kernel_cache;  ///< The folder of compiled kernels; empty if there is none.
};

/// Loads the CUDA driver, if there is one.
PIXLANE_API SystemInfo system_info();
PIXLANE_API std::string_view version();

/// Sets how many threads a pipeline uses when its options don't say; 0 means all the cores this process may use.
PIXLANE_API void set_threads(int count);
PIXLANE_API int threads();

}  // namespace pixlane

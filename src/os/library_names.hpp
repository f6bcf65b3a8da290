// What this system calls the libraries that are opened at run time, and where their packages put them.
// NVRTC 11 has the name of 11.2 in all later versions.
#pragma once

#include <array>
#include <string>

namespace pixlane::os {

#ifdef _WIN32
inline constexpr const char* cuda_driver_name = "nvcuda.dll";
inline std::string nvrtc_name(int major) {
  return "nvrtc64_" + std::to_string(major) + (major == 11 ? "2" : "0") + "_0.dll";
}
inline std::string nvrtc_builtins_name(int major, int minor) {
  return "nvrtc-builtins64_" + std::to_string(major) + std::to_string(minor) + ".dll";
}
/// Below one of NVIDIA's wheels, a CUDA toolkit or a conda environment.
inline constexpr std::array library_folders{"bin", "bin/x86_64", "bin/x64", "Library/bin"};
/// None, since the toolkit sets CUDA_PATH.
inline constexpr const char* usual_toolkit_folder = "";
inline std::string cfitsio_name(int /*soname*/) { return "cfitsio.dll"; }
#else
inline constexpr const char* cuda_driver_name = "libcuda.so.1";
inline std::string nvrtc_name(int major) { return "libnvrtc.so." + std::to_string(major) + (major == 11 ? ".2" : ""); }
inline std::string nvrtc_builtins_name(int major, int minor) {
  return "libnvrtc-builtins.so." + std::to_string(major) + "." + std::to_string(minor);
}
/// Below one of NVIDIA's wheels, a CUDA toolkit or a conda environment.
inline constexpr std::array library_folders{"lib64", "lib"};
inline constexpr const char* usual_toolkit_folder = "/usr/local/cuda";
inline std::string cfitsio_name(int soname) { return "libcfitsio.so." + std::to_string(soname); }
#endif

}  // namespace pixlane::os

#include <pixlane/device.hpp>

#include "cpu/backend.hpp"
#include "cuda/backend.hpp"

namespace pixlane {

SystemInfo system_info() {
  SystemInfo info;
  info.version = version();
  info.threads = threads();
  for (const simd::Target& target : simd::targets()) {
    if (info.simd.empty() && target.supported) info.simd = target.name;
    info.simd_built.push_back(target.name);
  }
  gpu::describe(info);
  return info;
}

}  // namespace pixlane

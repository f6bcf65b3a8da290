// How a call would run: its fused stages, the bytes it moves, and the device chosen.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/device.hpp>
#include <pixlane/export.hpp>
#include <string>
#include <vector>

namespace pixlane {

struct Explanation {
  /// Stages that run together, in one pass over their inputs.
  struct Pass {
    std::vector<std::string> stages;  ///< Each as "gaussian(size=5) -> 640x480 gray u8".
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    std::string cut_reason;  ///< Why later stages are not part of this pass; empty for a last pass.
  };

  /// A kernel on a GPU, with the stages that are fused into it. Of a stage's several launches only the first names it.
  struct Launch {
    std::string kernel;
    std::vector<std::string> stages;
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
  };

  std::string pipeline;
  std::vector<std::string> inputs;
  std::vector<Pass> passes;
  std::int64_t upload_bytes = 0;      ///< What would cross the link to a GPU,
  std::int64_t download_bytes = 0;    ///< and back.
  std::optional<double> cpu_seconds;  ///< The estimate for a warm call; absent where the device cannot run it.
  std::optional<double> cuda_seconds;
  Device device{};
  std::string reason;
  std::vector<std::string> hints;  ///< What would make the call faster.
  /// For images in the GPU's memory, whether or not there is a GPU. Empty in a build for the CPU only.
  std::vector<Launch> launches;
};

PIXLANE_API std::string to_string(const Explanation& explanation);

}  // namespace pixlane

// The source text of one kernel.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::gpu {

struct KernelParts {
  std::string_view name;
  /// A nest of the templates in kernels/, and of those in `definitions`.
  std::string_view type;
  std::string_view definitions;
  std::size_t argument_bytes = 0;
  /// The compute capability whose instructions it may use.
  int level = 0;
  int threads = 0;
  /// If not 0, its registers are few enough for a multiprocessor to hold that many blocks.
  int blocks_at_once = 0;
  /// For a listed kernel, the words of 8 bytes in its argument that each frame has for itself.
  std::vector<std::size_t> own_words{};
  /// Whether the instances of a listed kernel are patches.
  bool has_patches = false;
};

/// It includes only the files that define the types that it names, since NVRTC's time grows with what it reads.
std::string kernel_text(const KernelParts& parts);

}  // namespace pixlane::gpu

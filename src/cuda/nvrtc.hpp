// NVIDIA's run-time compiler, which needs no driver and no GPU.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::gpu {

struct KernelFile {
  const char* name;
  const char* text;
};

/// The files of src/cuda/kernels, which the build embeds.
std::span<const KernelFile> kernel_files();

/// What to compile for, given the cards that an NVRTC knows: "sm_90" for machine code if the card is among them, else
/// "compute_90" for PTX, which the driver compiles for any later card. Empty if the card is older than all.
std::string architecture_for(int capability, std::span<const int> known);

class Nvrtc {
 public:
  /// The first one found whose code the driver loads and the card runs. Throws DeviceError if there is none.
  /// `driver_version` is 13000 for 13.0, and `capability` 90 for sm_90.
  Nvrtc(int driver_version, int capability);

  /// Such as "13.0".
  const std::string& version() const { return version_; }
  /// All but the source that decides what `compile` gives.
  const std::string& identity() const { return identity_; }

  /// The cubin or PTX. `report` receives the registers, shared memory and spills of the kernel.
  std::string compile(const std::string& source, std::string* report = nullptr) const;

 private:
  struct Functions;

  /// Why the library at `path` does not suit, or "".
  std::string open(const std::string& path, int driver_version, int capability);

  std::shared_ptr<const Functions> functions_;
  std::string version_;
  std::string identity_;
  std::vector<std::string> options_;
  bool gives_ptx_ = false;
};

}  // namespace pixlane::gpu

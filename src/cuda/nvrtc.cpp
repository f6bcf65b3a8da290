#include "cuda/nvrtc.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <filesystem>

#include "core/fail.hpp"
#include "cuda/disk_cache.hpp"
#include "os/library.hpp"
#include "os/library_names.hpp"
#include "os/process.hpp"

#define PIXLANE_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion)                  \
  X(nvrtcGetErrorString)           \
  X(nvrtcGetNumSupportedArchs)     \
  X(nvrtcGetSupportedArchs)        \
  X(nvrtcCreateProgram)            \
  X(nvrtcDestroyProgram)           \
  X(nvrtcCompileProgram)           \
  X(nvrtcGetProgramLogSize)        \
  X(nvrtcGetProgramLog)            \
  X(nvrtcGetPTXSize)               \
  X(nvrtcGetPTX)                   \
  X(nvrtcGetCUBINSize)             \
  X(nvrtcGetCUBIN)

namespace pixlane::gpu {

namespace fs = std::filesystem;

struct Nvrtc::Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define PIXLANE_DECLARE(name) decltype(&::name) name = nullptr;
  PIXLANE_NVRTC_FUNCTIONS(PIXLANE_DECLARE)
#undef PIXLANE_DECLARE

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail<DeviceError>("NVRTC failed: {}", nvrtcGetErrorString(result));
  }
};

namespace {

/// Newest first: NVIDIA's wheels beside the Python package, the system's search path, and then the toolkit.
std::vector<std::string> candidates(int driver_version) {
  if (std::string chosen = os::environment("PIXLANE_NVRTC"); !chosen.empty()) return {chosen};
  std::vector<std::string> paths;
  for (const int major : {13, 12, 11}) {
    if (major > driver_version / 1000) continue;
    const std::string name = os::nvrtc_name(major);
    const auto add = [&](const fs::path& root, const char* below = "") {
      for (const char* folder : os::library_folders) {
        const fs::path path = root / below / folder / name;
        if (std::error_code ignored; !root.empty() && fs::exists(path, ignored)) paths.push_back(path.string());
      }
    };
    add(os::own_folder(), major == 13 ? "../nvidia/cu13" : "../nvidia/cuda_nvrtc");
    paths.push_back(name);
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) add(os::environment(variable));
    add(os::usual_toolkit_folder);
  }
  return paths;
}

}  // namespace

std::string architecture_for(int capability, std::span<const int> known) {
  if (std::ranges::count(known, capability) > 0) return fmt::format("sm_{}", capability);
  // Later members of a generation may be Tegra's, such as sm_87 and sm_101, whose code is for that chip alone.
  int first_of_generation = 0;
  for (const int each : known) {
    if (each % 10 == 0 && each < capability) first_of_generation = std::max(first_of_generation, each);
  }
  return first_of_generation == 0 ? "" : fmt::format("compute_{}", first_of_generation);
}

Nvrtc::Nvrtc(int driver_version, int capability) {
  std::string unsuited;
  for (const std::string& path : candidates(driver_version)) {
    const std::string why = open(path, driver_version, capability);
    if (why.empty()) return;
    unsuited += (unsuited.empty() ? "" : "; ") + why;
  }
  fail<DeviceError>(
      "CUDA is not available: no NVRTC suits the driver and sm_{}. Install the CUDA toolkit or pixlane[cuda{}], or set "
      "PIXLANE_NVRTC to the library's path ({})",
      capability, std::min(driver_version / 1000, capability >= 75 ? 13 : 12), unsuited);
}

std::string Nvrtc::open(const std::string& path, int driver_version, int capability) {
  const os::Library library(path);
  if (!library.error().empty()) return library.error();
  auto functions = std::make_shared<Functions>();
#define PIXLANE_FIND(name)                                          \
  functions->name = library.find<decltype(functions->name)>(#name); \
  if (functions->name == nullptr) return fmt::format("{} has no " #name, path);
  PIXLANE_NVRTC_FUNCTIONS(PIXLANE_FIND)
#undef PIXLANE_FIND

  int major = 0;
  int minor = 0;
  functions->check(functions->nvrtcVersion(&major, &minor));
  version_ = fmt::format("{}.{}", major, minor);
  if (std::pair(major, minor) < std::pair(11, 8)) return fmt::format("NVRTC {} is older than 11.8", version_);
  if (major > driver_version / 1000) return fmt::format("NVRTC {} is newer than the driver", version_);

  int count = 0;
  functions->check(functions->nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(static_cast<std::size_t>(count));
  functions->check(functions->nvrtcGetSupportedArchs(known.data()));
  const std::string target = architecture_for(capability, known);
  if (target.empty()) return fmt::format("NVRTC {} does not know sm_{}", version_, capability);
  gives_ptx_ = target.starts_with("compute");

  // NVRTC opens this by name alone, which finds it outside the search path only if it is loaded already.
  if (const fs::path folder = fs::path(path).parent_path(); !folder.empty()) {
    const os::Library builtins((folder / os::nvrtc_builtins_name(major, minor)).string());
  }

  options_ = {"--gpu-architecture=" + target,
              "--std=c++17",
              "--device-as-default-execution-space",
              "--fmad=false",
              "--ftz=false",
              "--prec-div=true",
              "--prec-sqrt=true"};
  identity_ = "NVRTC " + version_;
  for (const std::string& option : options_) identity_ += " " + option;
  for (const KernelFile& file : kernel_files()) identity_ += fmt::format(" {:x}", checksum(file.text));
  functions_ = std::move(functions);
  return "";
}

std::string Nvrtc::compile(const std::string& source, std::string* report) const {
  const Functions& nvrtc = *functions_;
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const KernelFile& file : kernel_files()) {
    names.push_back(file.name);
    texts.push_back(file.text);
  }
  nvrtcProgram program = nullptr;
  nvrtc.check(nvrtc.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", static_cast<int>(names.size()),
                                       texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram)> owner(&program, nvrtc.nvrtcDestroyProgram);

  std::vector<const char*> options;
  options.reserve(options_.size() + 2);
  for (const std::string& option : options_) options.push_back(option.c_str());
  // It would raise the whole process's stack limit and put it back, which compiles that overlap can leave raised.
  options.push_back("--modify-stack-limit=false");
  if (report != nullptr) options.push_back("--ptxas-options=-v");
  const nvrtcResult result = nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());

  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    nvrtc.check(get_size(program, &size));
    std::string bytes(size, '\0');
    nvrtc.check(get(program, bytes.data()));
    return bytes;
  };
  std::string log = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
  std::erase(log, '\0');
  if (result != NVRTC_SUCCESS) {
    fail<DeviceError>("NVRTC {} could not compile a kernel: {}\n{}\n{}", version_, nvrtc.nvrtcGetErrorString(result),
                      source, log);
  }
  if (report != nullptr) *report = log;
  return gives_ptx_ ? fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
                    : fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
}

}  // namespace pixlane::gpu

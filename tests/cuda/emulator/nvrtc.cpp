// NVRTC's interface over the host's compiler. Its "cubin" is a shared library, after its size.
#include <fmt/format.h>
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "host.hpp"

namespace fs = std::filesystem;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name): NVRTC's names
struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier)
  std::map<std::string, std::string> files;
  std::string log;
  std::string cubin;
};

namespace {

std::string read(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

template <class T>
nvrtcResult give(T* to, T value) {
  *to = value;
  return NVRTC_SUCCESS;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 12;
  return give(minor, 99);
}
const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "the host's compiler failed"; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
nvrtcResult nvrtcGetSupportedArchs(int* known) { return give(known, 90); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/, int count,
                               const char* const* texts, const char* const* names) {
  *program = new _nvrtcProgram;
  auto& files = (*program)->files;
  for (int i = 0; i < count; ++i) files[names[i]] = texts[i];
  files.erase("instructions.cuh");
  files["kernel.cpp"] = std::string(source) + "#include \"module.cuh\"\n";
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int /*count*/, const char* const* /*options*/) {
  const fs::path folder = pixlane::emulator::make_folder();
  for (const auto& [name, text] : program->files) std::ofstream(folder / name) << text;
  // The trap stands for the card's fault on a misaligned access.
  const bool compiled = pixlane::emulator::run_in(
      folder, fmt::format("'{}' -std=c++17 -Og -w -shared -fPIC -fvisibility=hidden -fno-strict-aliasing "
                          "-ffp-contract=off -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error -I . "
                          "-I '{}' -static-libgcc kernel.cpp -o kernel.so 2> log",
                          PIXLANE_COMPILER, PIXLANE_EMULATOR_FOLDER));
  program->log = read(folder / "log");
  const std::string library = read(folder / "kernel.so");
  program->cubin = fmt::format("{:<16}{}", library.size(), library);
  fs::remove_all(folder);
  return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) { return give(size, program->log.size()); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) { return give(size, program->cubin.size()); }

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* to) {
  program->log.copy(to, program->log.size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* to) {
  program->cubin.copy(to, program->cubin.size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) { return nvrtcGetCUBINSize(program, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* to) { return nvrtcGetCUBIN(program, to); }
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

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
  std::string folder = fs::temp_directory_path() / "pixlane-emulator-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  for (const auto& [name, text] : program->files) std::ofstream(fs::path(folder) / name) << text;
  // The trap stands for the card's fault on a misaligned access.
  const int status = std::system(  // NOLINT(bugprone-command-processor): the command is the build's own
      fmt::format("cd '{}' && '{}' -std=c++17 -Og -w -shared -fPIC -fvisibility=hidden -fno-strict-aliasing "
                  "-ffp-contract=off -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error -I . -I '{}' "
                  "kernel.cpp -o kernel.so 2> log",
                  folder, PIXLANE_COMPILER, PIXLANE_EMULATOR_FOLDER)
          .c_str());
  program->log = read(fs::path(folder) / "log");
  const std::string library = read(fs::path(folder) / "kernel.so");
  program->cubin = fmt::format("{:<16}{}", library.size(), library);
  fs::remove_all(folder);
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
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

#include <dlfcn.h>
#include <ucontext.h>

#include <cstdlib>
#include <fstream>

#include "host.hpp"

namespace pixlane::emulator {

std::filesystem::path make_folder() {
  std::string folder = std::filesystem::temp_directory_path() / "pixlane-emulator-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  return folder;
}

bool run_in(const std::filesystem::path& folder, const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the command is the build's own
  return std::system(("cd '" + folder.string() + "' && " + command).c_str()) == 0;
}

void* load_module(std::string_view bytes) {
  const std::filesystem::path path = make_folder() / "module.so";
  std::ofstream(path, std::ios::binary) << bytes;
  void* const module = dlopen(path.c_str(), RTLD_NOW);
  std::filesystem::remove_all(path.parent_path());
  return module;
}

void* find_in_module(void* module, const char* name) { return dlsym(module, name); }
void unload_module(void* module) { dlclose(module); }

void call_on_stack(std::span<std::byte> stack, void (*body)()) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stack.data(), 0, stack.size()};
  makecontext(&context, body, 0);
  setcontext(&context);
  std::abort();
}

}  // namespace pixlane::emulator

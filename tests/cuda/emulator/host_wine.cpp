#include <windows.h>

#include <array>
#include <cstdint>
#include <fstream>
#include <random>

#include "host.hpp"

namespace pixlane::emulator {
namespace {

template <class Function>
Function wine_function(const char* library, const char* name) {
  void* const function = find_in_module(GetModuleHandleA(library), name);
  if (function == nullptr) throw std::runtime_error("the emulator compiles kernels only under Wine");
  return reinterpret_cast<Function>(function);
}

}  // namespace

std::filesystem::path make_folder() {
  const auto folder =
      std::filesystem::temp_directory_path() / ("pixlane-emulator-" + std::to_string(std::random_device()()));
  return std::filesystem::create_directory(folder) ? folder : make_folder();
}

bool run_in(const std::filesystem::path& folder, const std::string& command) {
  char* const name = wine_function<char* (*)(const wchar_t*)>("kernel32", "wine_get_unix_file_name")(folder.c_str());
  const std::string line = "cd '" + std::string(name) + "' && " + command;
  HeapFree(GetProcessHeap(), 0, name);
  const std::array<const char*, 4> words{"/bin/sh", "-c", line.c_str(), nullptr};
  return wine_function<LONG (*)(const char* const*, int)>("ntdll", "__wine_unix_spawnvp")(words.data(), TRUE) == 0;
}

void* load_module(std::string_view bytes) {
  const std::filesystem::path path = make_folder() / "module.dll";
  std::ofstream(path, std::ios::binary) << bytes;
  // Its file cannot go while it is loaded.
  return LoadLibraryW(path.c_str());
}

void* find_in_module(void* module, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(module), name));
}

void unload_module(void* module) { FreeLibrary(static_cast<HMODULE>(module)); }

void call_on_stack(std::span<std::byte> stack, void (*body)()) {
  // The callee may use the 32 bytes above its return address.
  const std::uintptr_t top = (reinterpret_cast<std::uintptr_t>(stack.data() + stack.size()) - 32) / 16 * 16;
  asm volatile("mov %0, %%rsp; call *%1" : : "r"(top), "r"(body) : "memory");
  __builtin_unreachable();
}

}  // namespace pixlane::emulator

#include "os/library.hpp"

#include <atomic>

#include "os/windows/win32.hpp"

namespace pixlane::os {
namespace {

/// The DLL or program that holds pixlane. It is never unloaded, since worker threads and the loader's notices run its
/// code until the process ends.
const HMODULE own_module = [] {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&own_folder), &module);
  return module;
}();

/// A bare name is looked for beside the program, in the system's folder and then on the PATH.
HMODULE load(const std::string& name) {
  std::filesystem::path path = to_utf16(name);
  if (!path.has_parent_path()) {
    if (const HMODULE found = LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)) return found;
    const DWORD code = GetLastError();
    path = find_on_path(name, nullptr);
    SetLastError(code);
    if (path.empty()) return nullptr;
  }
  return LoadLibraryExW(full_path(path).c_str(), nullptr,
                        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
}

}  // namespace

Library::Library(const std::string& name) : handle_(load(name)) {
  if (const DWORD code = GetLastError(); handle_ == nullptr) error_ = name + ": " + error_text(code);
}

void* Library::address_of(const char* name) const {
  return handle_ != nullptr ? reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name)) : nullptr;
}

unsigned long long library_loads() {
  static std::atomic<unsigned long long> loads = 1;
  // It is documented, but has no header and no import library.
  using Register = LONG (*)(ULONG flags, void (*notice)(ULONG, const void*, void*), void* context, void** cookie);
  [[maybe_unused]] static const LONG registered = [] {
    void* cookie = nullptr;
    return Library("ntdll.dll")
        .find<Register>("LdrRegisterDllNotification")(
            0, [](ULONG, const void*, void*) { ++loads; }, nullptr, &cookie);
  }();
  return loads.load(std::memory_order_relaxed);
}

bool library_is_loaded(std::string_view name) { return GetModuleHandleW(to_utf16(name).c_str()) != nullptr; }

std::filesystem::path own_folder() {
  const std::filesystem::path file = text_from([](wchar_t* buffer, DWORD room) {
    // It does not say how much room it needs.
    const DWORD length = GetModuleFileNameW(own_module, buffer, room);
    return length < room ? length : 2 * room;
  });
  return file.parent_path();
}

}  // namespace pixlane::os

#include "os/library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace pixlane::os {

Library::Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) error_ = dlerror();
}

void* Library::address_of(const char* name) const { return handle_ != nullptr ? dlsym(handle_, name) : nullptr; }

unsigned long long library_loads() {
  unsigned long long loads = 0;
  const auto read = [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
    *static_cast<unsigned long long*>(result) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read, &loads);
  return loads;
}

bool library_is_loaded(std::string_view name) {
  std::string_view prefix = name.substr(0, name.rfind(".so") + 3);
  const auto matches = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) {
    const std::string_view path = library->dlpi_name;
    return path.substr(path.rfind('/') + 1).starts_with(*static_cast<std::string_view*>(wanted)) ? 1 : 0;
  };
  return dl_iterate_phdr(matches, &prefix) != 0;
}

std::filesystem::path own_folder() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&own_folder), &info) == 0 || info.dli_fname == nullptr) return {};
  return std::filesystem::path(info.dli_fname).parent_path();
}

}  // namespace pixlane::os

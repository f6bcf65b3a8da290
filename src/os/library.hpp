// Shared libraries that are opened at run time.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pixlane::os {

/// A library stays loaded until the process ends.
class Library {
 public:
  /// `name` is a path, or a file name for the system to look up.
  explicit Library(const std::string& name);

  /// Why it could not be opened; empty if it is open.
  const std::string& error() const { return error_; }

  /// Null if the library has no such function.
  template <class Pointer>
  Pointer find(const char* name) const {
    return reinterpret_cast<Pointer>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  void* handle_ = nullptr;
  std::string error_;
};

/// A number that changes whenever the process loads a library. Reading it takes nanoseconds.
unsigned long long library_loads();

/// Whether the process has loaded a library of that file name, whatever version follows its ".so".
bool library_is_loaded(std::string_view name);

/// The folder of the program or shared library that holds pixlane; empty if that is not known.
std::filesystem::path own_folder();

}  // namespace pixlane::os

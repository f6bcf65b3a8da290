// What the Windows code shares: text between UTF-8 and UTF-16, errors, and owners of the system's resources.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace pixlane::os {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// The `errno` that stands for a code of GetLastError, or 0.
int error_number(DWORD code);
/// In the words that Linux has for it, where it has any.
std::string error_text(DWORD code);

/// The text that a function such as GetTempPathW gives; empty if it fails. `get(buffer, room)` returns the length, or
/// the room that it needs.
template <class Get>
std::wstring text_from(const Get& get) {
  std::wstring text(MAX_PATH, L'\0');
  for (;;) {
    const DWORD length = get(text.data(), static_cast<DWORD>(text.size()));
    const bool fits = length < text.size();
    text.resize(fits ? length : length + 1);
    if (fits) return text;
  }
}

/// In place of std::filesystem::absolute, which in MinGW turns a network path into one on the current drive.
std::wstring full_path(const std::wstring& path);

/// The full path of a file in a folder of the PATH; empty if there is none. Unlike the system's own search, it does not
/// look in the current folder, where a file among the images could pass for a program or a library.
std::wstring find_on_path(const std::string& name, const wchar_t* extension);

struct CloseSystemHandle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseSystemHandle>;

struct FreeLocalMemory {
  void operator()(void* memory) const { LocalFree(memory); }
};
using LocalMemory = std::unique_ptr<void, FreeLocalMemory>;

}  // namespace pixlane::os

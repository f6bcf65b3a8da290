#include "os/windows/win32.hpp"

#include <system_error>

#include "os/process.hpp"

namespace pixlane::os {

std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  std::string narrow(3 * text.size(), '\0');
  const auto size = static_cast<int>(text.size());
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(), 3 * size, nullptr, nullptr));
  return narrow;
}

int error_number(DWORD code) {
  const std::error_condition condition = std::system_category().default_error_condition(static_cast<int>(code));
  return condition.category() == std::generic_category() ? condition.value() : 0;
}

std::string error_text(DWORD code) {
  // As "Permission denied", it would hide that another program has the file open.
  if (const int number = error_number(code); number != 0 && code != ERROR_SHARING_VIOLATION)
    return std::generic_category().message(number);
  std::wstring text(512, L'\0');
  text.resize(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0, text.data(),
                             static_cast<DWORD>(text.size()), nullptr));
  text.erase(text.find_last_not_of(L". \r\n") + 1);
  return text.empty() ? "Windows error " + std::to_string(code) : to_utf8(text);
}

std::wstring full_path(const std::wstring& path) {
  return text_from([&](wchar_t* buffer, DWORD room) { return GetFullPathNameW(path.c_str(), room, buffer, nullptr); });
}

std::wstring find_on_path(const std::string& name, const wchar_t* extension) {
  const std::wstring folders = to_utf16(environment("PATH"));
  if (folders.empty()) return {};
  return text_from([&](wchar_t* buffer, DWORD room) {
    return SearchPathW(folders.c_str(), to_utf16(name).c_str(), extension, room, buffer, nullptr);
  });
}

}  // namespace pixlane::os

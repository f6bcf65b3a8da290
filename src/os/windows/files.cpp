#include "os/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <io.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <random>
#include <set>

#include "os/windows/win32.hpp"

// It needs windows.h before it.
#include <aclapi.h>

namespace pixlane::os {
namespace {

namespace fs = std::filesystem;

/// Some pipes and network drives refuse larger reads and writes.
constexpr std::int64_t most_bytes_at_once = std::int64_t{16} << 20;

[[noreturn]] void fail_with(DWORD code, const std::string& name, const char* action) {
  const std::string message = fmt::format("{}: cannot {}: {}", name, action, error_text(code));
  if (code == ERROR_BROKEN_PIPE || code == ERROR_NO_DATA || code == ERROR_PIPE_NOT_CONNECTED) throw ClosedPipe(message);
  throw IoError(message, error_number(code));
}

/// Windows itself says only that access is denied.
void refuse_folder(const std::string& path, const char* action) {
  if (std::error_code ignored; fs::is_directory(to_utf16(path), ignored))
    throw IoError(fmt::format("{}: cannot {}: {}", path, action, std::generic_category().message(EISDIR)), EISDIR);
}

/// Null on failure. As on Linux, others may write, rename and delete the file while it is open.
HANDLE open_shared(const std::wstring& path, DWORD access, DWORD creation = OPEN_EXISTING, DWORD flags = 0) {
  const HANDLE handle = CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                    nullptr, creation, flags, nullptr);
  return handle == INVALID_HANDLE_VALUE ? nullptr : handle;
}

File checked(HANDLE handle, const std::string& name, const char* action) {
  if (handle == nullptr) fail_with(GetLastError(), name, action);
  return {handle, name};
}

HANDLE duplicate_of(HANDLE handle) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return copy;
}

HANDLE standard_handle(int descriptor) { return GetStdHandle(descriptor == 0 ? STD_INPUT_HANDLE : STD_OUTPUT_HANDLE); }

/// With links followed, and without the \\?\ that other programs may not understand. Empty if it is not known.
std::wstring final_path(HANDLE file) {
  const std::wstring path =
      text_from([&](wchar_t* buffer, DWORD room) { return GetFinalPathNameByHandleW(file, buffer, room, 0); });
  if (path.size() >= MAX_PATH) return path;
  if (path.starts_with(LR"(\\?\UNC\)")) return L"\\" + path.substr(7);
  return path.starts_with(LR"(\\?\)") ? path.substr(4) : path;
}

OVERLAPPED place_at(std::int64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

/// The temporary names in use. Never destroyed, since an interrupt may come during exit.
struct Unfinished {
  std::mutex mutex;
  std::set<std::string> names;
};

Unfinished& unfinished() {
  static auto* const all = new Unfinished;
  return *all;
}

std::string unused_name_in(const fs::path& folder) {
  std::random_device random;
  return (folder / fmt::format(".pixlane-{:08x}{:08x}", random(), random())).string();
}

/// Null on failure. FILE_FLAG_DELETE_ON_CLOSE would keep ffmpeg and CFITSIO from opening it.
HANDLE create_temporary(const std::string& path, DWORD flags) {
  const std::lock_guard lock(unfinished().mutex);
  const auto entry = unfinished().names.insert(path).first;
  const HANDLE file = open_shared(to_utf16(path), GENERIC_READ | GENERIC_WRITE | WRITE_DAC, CREATE_NEW, flags);
  const DWORD code = GetLastError();
  if (file == nullptr) unfinished().names.erase(entry);
  SetLastError(code);
  return file;
}

void remove_temporary(const std::string& path) {
  DeleteFileW(to_utf16(path).c_str());
  const std::lock_guard lock(unfinished().mutex);
  unfinished().names.erase(path);
}

UINT earlier_code_page = 0;

void restore_console() { SetConsoleOutputCP(earlier_code_page); }

/// Windows calls it on a thread of its own. The lock is kept, so that no new file is begun.
BOOL remove_unfinished_and_end(DWORD /*event*/) {
  unfinished().mutex.lock();
  for (const std::string& name : unfinished().names) DeleteFileW(to_utf16(name).c_str());
  restore_console();
  TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
  return TRUE;
}

void copy_access(const std::wstring& from, const File& to) {
  PACL list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (GetNamedSecurityInfoW(from.c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr, &list, nullptr,
                            &descriptor) != ERROR_SUCCESS)
    return;
  const LocalMemory owner(descriptor);
  SetKernelObjectSecurity(to.descriptor(), DACL_SECURITY_INFORMATION, descriptor);
}

/// Renames as POSIX does: in one step, and even over a file that is open. Of the common file systems only NTFS can.
bool rename_over_open_file(const std::wstring& from, const std::wstring& to) {
  constexpr auto rename_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD replace_as_posix = 3;
  const Handle file(open_shared(from, DELETE));
  std::vector<std::byte> bytes(sizeof(FILE_RENAME_INFO) + sizeof(wchar_t) * to.size());
  auto* const request = reinterpret_cast<FILE_RENAME_INFO*>(bytes.data());
  std::memcpy(bytes.data(), &replace_as_posix, sizeof replace_as_posix);
  request->FileNameLength = static_cast<DWORD>(sizeof(wchar_t) * to.size());
  std::memcpy(bytes.data() + offsetof(FILE_RENAME_INFO, FileName), to.data(), request->FileNameLength);
  return file && SetFileInformationByHandle(file.get(), rename_with_flags, request, static_cast<DWORD>(bytes.size()));
}

/// Gives the error's code, or 0.
DWORD replace_file(const std::wstring& from, const std::wstring& to) {
  if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING) || rename_over_open_file(from, to)) return 0;
  // Elsewhere an open file, such as the input of a job in place, can only step aside.
  const std::wstring aside = to_utf16(unused_name_in(fs::path(to).parent_path()));
  if (!MoveFileExW(to.c_str(), aside.c_str(), 0) && GetLastError() != ERROR_FILE_NOT_FOUND) return GetLastError();
  const DWORD code = MoveFileExW(from.c_str(), to.c_str(), 0) ? 0 : GetLastError();
  code == 0 ? DeleteFileW(aside.c_str()) : MoveFileExW(aside.c_str(), to.c_str(), 0);
  return code;
}

}  // namespace

File::~File() {
  if (descriptor_ != no_descriptor) CloseHandle(descriptor_);
}

File File::open_to_read(const std::string& path) {
  if (descriptor_at(path) == 0) return checked(duplicate_of(standard_handle(0)), path, "open");
  const HANDLE file = open_shared(to_utf16(path), GENERIC_READ);
  if (const DWORD code = GetLastError(); file == nullptr) {
    refuse_folder(path, "read");
    fail_with(code, path, "open");
  }
  return {file, path};
}

File File::standard_input() { return checked(duplicate_of(standard_handle(0)), "standard input", "open"); }
File File::standard_output() { return checked(duplicate_of(standard_handle(1)), "standard output", "open"); }

File File::scratch(std::string name) {
  const std::string path =
      unused_name_in(text_from([](wchar_t* buffer, DWORD room) { return GetTempPathW(room, buffer); }));
  File file = checked(create_temporary(path, FILE_ATTRIBUTE_TEMPORARY), name, "make a temporary file for it");
  file.remover_ = {nullptr, [path](const void*) { remove_temporary(path); }};
  return file;
}

File File::duplicate() const {
  File copy = checked(duplicate_of(descriptor_), name_, "open");
  copy.remover_ = remover_;
  return copy;
}

std::string File::path() const { return to_utf8(final_path(descriptor_)); }

std::optional<std::int64_t> File::size() const {
  LARGE_INTEGER size{};
  if (GetFileType(descriptor_) != FILE_TYPE_DISK || !GetFileSizeEx(descriptor_, &size)) return std::nullopt;
  return size.QuadPart;
}

std::int64_t File::read_some(void* data, std::int64_t bytes, std::optional<std::int64_t> offset) const {
  OVERLAPPED place = place_at(offset.value_or(0));
  const auto count = static_cast<DWORD>(std::min(bytes, most_bytes_at_once));
  DWORD got = 0;
  if (ReadFile(descriptor_, data, count, &got, offset ? &place : nullptr)) return got;
  const DWORD code = GetLastError();
  if (code != ERROR_HANDLE_EOF && code != ERROR_BROKEN_PIPE) fail_with(code, name_, "read");
  return 0;
}

void File::write(const void* data, std::int64_t bytes, std::optional<std::int64_t> offset) const {
  DWORD put = 0;
  for (std::int64_t done = 0; done < bytes; done += put) {
    OVERLAPPED place = place_at(offset.value_or(0) + done);
    const auto count = static_cast<DWORD>(std::min(bytes - done, most_bytes_at_once));
    if (!WriteFile(descriptor_, static_cast<const char*>(data) + done, count, &put, offset ? &place : nullptr))
      fail_with(GetLastError(), name_, "write");
  }
}

void File::close() {
  if (!CloseHandle(std::exchange(descriptor_, no_descriptor))) fail_with(GetLastError(), name_, "write");
}

Replacement::Replacement(const std::string& path) {
  refuse_folder(path, "write");
  std::error_code error;
  fs::path target = full_path(to_utf16(path));
  const Handle earlier(open_shared(target, GENERIC_WRITE));
  if (const DWORD code = GetLastError(); !earlier && code != ERROR_FILE_NOT_FOUND && code != ERROR_PATH_NOT_FOUND)
    fail_with(code, path, "write");
  if (const std::wstring linked = earlier ? final_path(earlier.get()) : L""; !linked.empty()) target = linked;
  target_ = target.string();
  const fs::path folder = target.parent_path();
  if (!fs::is_directory(folder, error) && !fs::create_directories(folder, error) && error)
    throw IoError(fmt::format("{}: cannot make its folder: {}", path, error.message()), error.value());

  temporary_ = unused_name_in(folder);
  file_ = checked(create_temporary(temporary_, 0), path, "write");
  if (earlier) copy_access(target, file_);
}

Replacement::~Replacement() {
  if (!temporary_.empty()) remove_temporary(temporary_);
}

void Replacement::commit() {
  file_.close();
  // An interrupt must not find the earlier file set aside.
  const std::lock_guard lock(unfinished().mutex);
  if (const DWORD code = replace_file(to_utf16(temporary_), to_utf16(target_))) fail_with(code, file_.name(), "write");
  unfinished().names.erase(std::exchange(temporary_, {}));
}

std::optional<FileId> regular_file_id(const std::string& path) {
  // Opening a named pipe would use up its one connection.
  if (path.starts_with(R"(\\.\)")) return std::nullopt;
  const std::optional<int> standard = descriptor_at(path);
  const Handle file(standard ? duplicate_of(standard_handle(*standard)) : open_shared(to_utf16(path), 0));
  BY_HANDLE_FILE_INFORMATION info{};
  if (!file || GetFileType(file.get()) != FILE_TYPE_DISK || !GetFileInformationByHandle(file.get(), &info) ||
      (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0)
    return std::nullopt;
  return FileId{info.dwVolumeSerialNumber, std::uint64_t{info.nFileIndexHigh} << 32 | info.nFileIndexLow};
}

std::string resolved_path(const std::string& path) {
  return descriptor_at(path) ? path : to_utf8(full_path(to_utf16(path)));
}

std::string comparable_name(const std::string& path) {
  std::wstring name = to_utf16(path);
  const auto size = static_cast<int>(name.size());
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, name.data(), size, name.data(), size, nullptr, nullptr, 0);
  std::ranges::replace(name, L'/', L'\\');
  return to_utf8(name);
}

std::optional<int> descriptor_at(const std::string& path) {
  if (path == "/dev/stdin") return 0;
  if (path == "/dev/stdout") return 1;
  return std::nullopt;
}

std::optional<File> open_if_special(const std::string& path) {
  if (const std::optional<int> standard = descriptor_at(path))
    return checked(duplicate_of(standard_handle(*standard)), path, "write");
  // NUL, CON and named pipes are all under \\.\ once they are spelt out.
  const std::wstring full = full_path(to_utf16(path));
  if (!full.starts_with(LR"(\\.\)")) return std::nullopt;
  return checked(open_shared(full, GENERIC_WRITE), path, "write");
}

void act_as_program() {
  SetConsoleCtrlHandler(remove_unfinished_and_end, TRUE);
  earlier_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit(restore_console);
  // Lines end as on Linux.
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
}

int error_terminal_columns() {
  const HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  DWORD mode = 0;
  if (!GetConsoleScreenBufferInfo(console, &screen) || !GetConsoleMode(console, &mode) ||
      !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
    return 0;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

bool output_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(standard_handle(1), &mode) != 0;
}

}  // namespace pixlane::os

#include "os/child.hpp"

#include <fmt/format.h>

#include <array>

#include "os/windows/win32.hpp"

namespace pixlane::os {
namespace {

/// A larger pipe lets the child work further ahead.
constexpr DWORD pipe_bytes = 1 << 20;

[[noreturn]] void cannot_start(const std::string& program) {
  const DWORD code = GetLastError();
  throw IoError(fmt::format("cannot start {}: {}", program, error_text(code)), error_number(code));
}

/// So that the child's C runtime reads it back as one argument: backslashes are doubled where a quote follows them.
std::string as_one_argument(const std::string& argument) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : argument) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + '"';
}

struct Pipe {
  File reading;
  File writing;
};

Pipe make_pipe(const std::string& program, const std::string& name) {
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  if (!CreatePipe(&reading, &writing, nullptr, pipe_bytes)) cannot_start(program);
  return {{reading, name}, {writing, name}};
}

}  // namespace

class Child::Process {
 public:
  /// `standard` are its input, output and error. It inherits no other handle, or one child would hold another's pipes
  /// open.
  Process(const std::vector<std::string>& arguments, std::array<HANDLE, 3> standard) {
    const std::wstring program = find_on_path(arguments[0], L".exe");
    if (program.empty()) throw MissingProgram(fmt::format("cannot start {}: it is not on the PATH", arguments[0]));
    std::wstring line;
    for (const std::string& argument : arguments) line += to_utf16(as_one_argument(argument)) + L' ';

    for (const HANDLE handle : standard) SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SIZE_T bytes = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &bytes);
    std::vector<std::byte> attributes(bytes);
    STARTUPINFOEXW start{};
    start.StartupInfo.cb = sizeof start;
    start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    start.StartupInfo.hStdInput = standard[0];
    start.StartupInfo.hStdOutput = standard[1];
    start.StartupInfo.hStdError = standard[2];
    start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
    if (!InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &bytes)) cannot_start(arguments[0]);
    const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(&DeleteProcThreadAttributeList)> owner(
        start.lpAttributeList, DeleteProcThreadAttributeList);
    PROCESS_INFORMATION started{};
    if (!UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, standard.data(),
                                   sizeof standard, nullptr, nullptr) ||
        !CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                        EXTENDED_STARTUPINFO_PRESENT | CREATE_NO_WINDOW, nullptr, nullptr, &start.StartupInfo,
                        &started))
      cannot_start(arguments[0]);
    CloseHandle(started.hThread);
    handle_.reset(started.hProcess);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    TerminateProcess(handle_.get(), 1);
    wait();
  }

  DWORD wait() const {
    DWORD status = 0;
    WaitForSingleObject(handle_.get(), INFINITE);
    GetExitCodeProcess(handle_.get(), &status);
    return status;
  }

 private:
  Handle handle_;
};

Child::Child(const std::vector<std::string>& arguments, const std::vector<const File*>& /*files*/,
             const std::string& name)
    : errors_(File::scratch(name)) {
  Pipe input = make_pipe(arguments[0], name);
  Pipe output = make_pipe(arguments[0], name);
  const File its_errors = errors_.duplicate();
  process_ = std::make_unique<Process>(
      arguments, std::array{input.reading.descriptor(), output.writing.descriptor(), its_errors.descriptor()});
  input_ = std::move(input.writing);
  output_ = std::move(output.reading);
}

Child::~Child() = default;

std::string Child::path_to(const File& file, int /*index*/) { return file.path(); }

bool Child::write(const void* data, std::int64_t bytes) const {
  try {
    input_.write(data, bytes);
    return true;
  } catch (const IoError&) {
    return false;
  }
}

std::optional<std::string> Child::wait() {
  input_ = File();
  const DWORD status = process_->wait();
  std::string said(most_error_bytes, '\0');
  said.resize(static_cast<std::size_t>(errors_.read_some(said.data(), std::ssize(said), 0)));
  std::erase(said, '\r');
  if (!said.empty()) return said;
  if (status != 0) return fmt::format("its exit status is {}", status);
  return std::nullopt;
}

}  // namespace pixlane::os

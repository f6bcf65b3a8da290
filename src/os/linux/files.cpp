#include "os/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <random>
#include <system_error>

namespace pixlane::os {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with(int code, const std::string& name, const char* action) {
  const std::string message = fmt::format("{}: cannot {}: {}", name, action, std::generic_category().message(code));
  if (code == EPIPE) throw ClosedPipe(message);
  throw IoError(message, code);
}

File checked(int descriptor, const std::string& name, const char* action) {
  if (descriptor < 0) fail_with(errno, name, action);
  return {descriptor, name};
}

/// The temporary names in use, in a form that a signal handler may read.
std::array<std::atomic<const char*>, 1024> unfinished;

void exchange_unfinished(const char* from, const char* to) {
  for (std::atomic<const char*>& place : unfinished) {
    const char* expected = from;
    if (place.compare_exchange_strong(expected, to)) return;
  }
}

void choose_temporary_name(std::string& name, const std::string& beside) {
  std::random_device random;
  name = fs::path(beside).parent_path() / fmt::format(".pixlane-{:08x}{:08x}", random(), random());
  exchange_unfinished(nullptr, name.c_str());
}

void forget_temporary_name(std::string& name) {
  exchange_unfinished(name.c_str(), nullptr);
  name.clear();
}

extern "C" void remove_unfinished_and_end(int signal) {
  for (const std::atomic<const char*>& place : unfinished) {
    if (const char* name = place.load()) unlink(name);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

constexpr int most_links = 40;

fs::path without_links(fs::path path) {
  std::error_code error;
  for (int i = 0; i < most_links && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

/// Gives `file` the owner, group and permissions of the one at `path`. Only root may give a file away, and others
/// only to a group of their own.
void copy_access(const std::string& path, const struct stat& earlier, const File& file) {
  const bool same_group = fchown(file.descriptor(), static_cast<uid_t>(-1), earlier.st_gid) == 0;
  mode_t mode = earlier.st_mode & ACCESSPERMS;
  // Another group must gain nothing by the change.
  if (!same_group) mode &= ~mode_t{S_IRWXG} | (mode & S_IRWXO) << 3;
  fchmod(file.descriptor(), mode);
  constexpr const char* access_list = "system.posix_acl_access";
  std::array<char, 4096> list{};
  if (const ssize_t bytes = getxattr(path.c_str(), access_list, list.data(), list.size()); bytes > 0 && same_group) {
    fsetxattr(file.descriptor(), access_list, list.data(), static_cast<std::size_t>(bytes), 0);
  }
  [[maybe_unused]] const int refused = fchown(file.descriptor(), earlier.st_uid, static_cast<gid_t>(-1));
}

}  // namespace

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open_to_read(const std::string& path) {
  return checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path, "open");
}
File File::standard_input() { return checked(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input", "open"); }
File File::standard_output() { return checked(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output", "open"); }

File File::scratch(std::string name) {
  std::error_code error;
  std::string path = fs::temp_directory_path(error) / "pixlane-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail_with(errno, name, "make a temporary file for it");
  unlink(path.c_str());
  return {descriptor, std::move(name)};
}

File File::duplicate() const { return checked(fcntl(descriptor_, F_DUPFD_CLOEXEC, 0), name_, "open"); }

std::string File::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

std::optional<std::int64_t> File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

std::int64_t File::read_some(void* data, std::int64_t bytes, std::optional<std::int64_t> offset) const {
  const auto count = static_cast<std::size_t>(bytes);
  while (true) {
    const ssize_t got = offset ? pread(descriptor_, data, count, *offset) : ::read(descriptor_, data, count);
    if (got >= 0) return got;
    if (errno != EINTR) fail_with(errno, name_, "read");
  }
}

void File::write(const void* data, std::int64_t bytes, std::optional<std::int64_t> offset) const {
  for (std::int64_t done = 0; done < bytes;) {
    const char* rest = static_cast<const char*>(data) + done;
    const auto count = static_cast<std::size_t>(bytes - done);
    const ssize_t put = offset ? pwrite(descriptor_, rest, count, *offset + done) : ::write(descriptor_, rest, count);
    if (put < 0 && errno != EINTR) fail_with(errno, name_, "write");
    if (put > 0) done += put;
  }
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_with(errno, name_, "write");
}

Replacement::Replacement(const std::string& path) : target_(without_links(path)) {
  struct stat earlier {};
  const bool exists = stat(target_.c_str(), &earlier) == 0;
  if (exists && S_ISDIR(earlier.st_mode)) fail_with(EISDIR, path, "write");
  if (exists && access(target_.c_str(), W_OK) != 0) fail_with(errno, path, "write");
  const fs::path folder = fs::absolute(target_).parent_path();
  std::error_code error;
  if (!fs::is_directory(folder, error) && !fs::create_directories(folder, error) && error) {
    fail_with(error.value(), path, "make its folder");
  }

  // A file with no name vanishes even if the process is killed, but not every file system has them.
  constexpr mode_t anyone = 0666;
  file_ = File(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, anyone), path);
  if (file_.descriptor() < 0 || access(file_.path().c_str(), F_OK) != 0) {
    choose_temporary_name(temporary_, target_);
    file_ = File(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, anyone), path);
    if (const int code = errno; file_.descriptor() < 0) {
      forget_temporary_name(temporary_);
      fail_with(code, path, "write");
    }
  }
  if (exists) copy_access(target_, earlier, file_);
}

Replacement::~Replacement() {
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  forget_temporary_name(temporary_);
}

void Replacement::commit() {
  if (temporary_.empty()) {
    choose_temporary_name(temporary_, target_);
    if (linkat(AT_FDCWD, file_.path().c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_with(errno, file_.name(), "write");
    }
  }
  file_.close();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with(errno, file_.name(), "write");
  forget_temporary_name(temporary_);
}

std::optional<FileId> regular_file_id(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

std::string resolved_path(const std::string& path) {
  std::error_code error;
  const fs::path full = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : full.string();
}

std::string comparable_name(const std::string& path) { return path; }

std::optional<int> descriptor_at(const std::string& path) {
  std::error_code error;
  fs::path link = fs::absolute(path, error);
  for (int i = 0; i < most_links && fs::is_symlink(link, error); ++i) {
    if (fs::equivalent(link.parent_path(), "/proc/self/fd", error)) {
      const std::string name = link.filename();
      int descriptor = -1;
      std::from_chars(name.data(), name.data() + name.size(), descriptor);
      return descriptor;
    }
    link = link.parent_path() / fs::read_symlink(link, error);
  }
  return std::nullopt;
}

std::optional<File> open_if_special(const std::string& path) {
  // Opening it anew would lose its position, and that it appends.
  if (const std::optional<int> open = descriptor_at(path))
    return checked(fcntl(*open, F_DUPFD_CLOEXEC, 0), path, "write");
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) return std::nullopt;
  return checked(::open(path.c_str(), O_WRONLY | O_CLOEXEC), path, "write");
}

void act_as_program() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the parent ignores, as nohup does, stays ignored.
    if (std::signal(signal, remove_unfinished_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

std::vector<std::string> glob(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (::glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

int error_terminal_columns() {
  constexpr int usual_columns = 80;
  winsize size{};
  if (isatty(STDERR_FILENO) == 0) return 0;
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : usual_columns;
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

}  // namespace pixlane::os

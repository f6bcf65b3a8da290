#include "os/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <system_error>

namespace pixlane::os {
namespace {

constexpr int first_inherited = STDERR_FILENO + 1;
/// A larger pipe lets the child work further ahead. Linux allows this much to anyone.
constexpr int pipe_bytes = 1 << 20;

[[noreturn]] void cannot_start(const std::string& program, int code) {
  const std::string message = fmt::format("cannot start {}: {}", program, std::generic_category().message(code));
  if (code == ENOENT) throw MissingProgram(message);
  throw IoError(message, code);
}

}  // namespace

class Child::Process {
 public:
  explicit Process(pid_t id) : id_(id) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    // After a fork, the child is still another process's.
    if (id_ == 0 || getpid() != parent_id_) return;
    kill(id_, SIGKILL);
    wait();
  }

  int wait() {
    while (id_ != 0 && waitpid(id_, &status_, 0) < 0 && errno == EINTR) {
    }
    id_ = 0;
    return status_;
  }

 private:
  pid_t id_;
  pid_t parent_id_ = getpid();
  int status_ = 0;
};

Child::Child(const std::vector<std::string>& arguments, const std::vector<const File*>& files, const std::string& name)
    : errors_(File::scratch(name)) {
  std::array<int, 2> ends{};
  // Unlike a pipe, a socket can be written with no SIGPIPE, which would end a program that has not ignored it.
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) cannot_start(arguments[0], errno);
  const File its_input(ends[0], name);
  input_ = File(ends[1], name);
  setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &pipe_bytes, sizeof pipe_bytes);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start(arguments[0], errno);
  output_ = File(ends[0], name);
  const File its_output(ends[1], name);
  fcntl(ends[0], F_SETPIPE_SZ, pipe_bytes);

  std::vector<const File*> inherited{&its_input, &its_output, &errors_};
  inherited.insert(inherited.end(), files.begin(), files.end());
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  // Each is first moved above all their places, so that putting one in its place closes no other.
  std::vector<File> moved;
  for (int place = 0; const File* file : inherited) {
    moved.emplace_back(fcntl(file->descriptor(), F_DUPFD_CLOEXEC, static_cast<int>(inherited.size())), name);
    if (moved.back().descriptor() < 0) cannot_start(arguments[0], errno);
    posix_spawn_file_actions_adddup2(&actions, moved.back().descriptor(), place++);
  }
  std::vector<char*> words;
  for (const std::string& argument : arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);
  pid_t id = 0;
  if (const int code = posix_spawnp(&id, words[0], &actions, nullptr, words.data(), environ); code != 0)
    cannot_start(arguments[0], code);
  process_ = std::make_unique<Process>(id);
}

Child::~Child() = default;

std::string Child::path_to(const File& /*file*/, int index) {
  return fmt::format("/proc/self/fd/{}", first_inherited + index);
}

bool Child::write(const void* data, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const ssize_t put = send(input_.descriptor(), static_cast<const char*>(data) + done,
                             static_cast<std::size_t>(bytes - done), MSG_NOSIGNAL);
    if (put < 0 && errno != EINTR) return false;
    if (put > 0) done += put;
  }
  return true;
}

std::optional<std::string> Child::wait() {
  // Closing would not do, since a forked process may hold the socket too.
  shutdown(input_.descriptor(), SHUT_WR);
  const int status = process_->wait();
  std::string said(most_error_bytes, '\0');
  said.resize(static_cast<std::size_t>(errors_.read_some(said.data(), std::ssize(said), 0)));
  if (!said.empty()) return said;
  if (WIFSIGNALED(status)) return fmt::format("it was ended by signal {}", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return fmt::format("its exit status is {}", WEXITSTATUS(status));
  return std::nullopt;
}

}  // namespace pixlane::os

#include "opencv_peer.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sstream>

namespace pixlane::bench {
namespace {

const OpenCvModule* load_module() {
  void* library = dlopen(beside_program("pixlane-bench-opencv.so").c_str(), RTLD_NOW);
  if (library == nullptr) return nullptr;
  const auto* module = static_cast<const OpenCvModule*>(dlsym(library, "pixlane_opencv_module"));
  note(opencv, module->start(settings().threads));
  return module;
}

/// opencv_peer.py, which answers each line with one, and ends when this process does.
class Script {
 public:
  Script() {
    note(opencv, "not found, so it is left out");
    std::array<int, 2> ends{};
    if (settings().python.empty() || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    socket_ = ends[0];
    std::array<std::string, 3> words{settings().python, beside_program("opencv_peer.py"),
                                     std::to_string(settings().threads)};
    const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    posix_spawnp(nullptr, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);
    const std::string version = answer();
    is_running_ = !version.empty();
    if (is_running_) note(opencv, version + ", from Python, so not on the regions job");
  }

  bool is_running() const { return is_running_; }

  void prepare(const OpenCvCall& call) const {
    send_text(fmt::format("{} {} {} {} {} {} {} {}\n", call.kind, call.frames.size(), call.height, call.width,
                          call.channels, call.size, call.sigma, fmt::join(call.weights, " ")));
    const auto bytes = static_cast<std::size_t>(std::int64_t{call.height} * call.width * call.channels);
    for (const std::byte* frame : call.frames) send_text({reinterpret_cast<const char*>(frame), bytes});
  }

  Sample time(int calls) const {
    send_text(fmt::format("time {}\n", calls));
    Sample sample{0, 0.0};
    if (!(std::istringstream(answer()) >> sample.wall >> *sample.cpu))
      throw std::runtime_error("the cv2 script has ended");
    return sample;
  }

 private:
  void send_text(std::string_view text) const {
    while (!text.empty()) {
      const ssize_t sent = send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
      if (sent < 0) throw std::runtime_error("the cv2 script has ended");
      text.remove_prefix(static_cast<std::size_t>(sent));
    }
  }

  std::string answer() const {
    std::string line;
    for (char letter = 0; read(socket_, &letter, 1) == 1 && letter != '\n';) line += letter;
    return line;
  }

  int socket_ = -1;
  bool is_running_ = false;
};

}  // namespace

std::optional<Contender> opencv_on(const Workload& job, OpenCvCall call) {
  for (const Image& frame : job.frames) call.frames.push_back(frame.data());
  const Shape shape = job.frames.front().shape();
  call.height = static_cast<int>(shape.height);
  call.width = static_cast<int>(shape.width);
  call.channels = static_cast<int>(shape.channels);
  call.box_sets = job.box_sets;

  static const OpenCvModule* const module = load_module();
  if (module != nullptr)
    return Contender{.name = opencv, .run = [run = module->prepare(call), frames = job.frames] { run(); }};

  // A Python loop over boxes would time Python.
  static const Script script;
  if (!script.is_running() || call.kind == "regions") return std::nullopt;
  script.prepare(call);
  return Contender{.name = opencv, .timed = [](int calls) { return script.time(calls); }};
}

}  // namespace pixlane::bench

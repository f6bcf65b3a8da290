// `auto` beside `cpu` before it has settled: a pipeline's first call, and the command on one file.
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "images.hpp"
#include "jobs.hpp"

namespace pixlane::bench {
namespace {

template <class Action>
Row auto_beside_cpu(const Workload& job, const Action& action) {
  Row row{.description = job.description(), .targets = {within("auto", "cpu", 1.1)}, .shares_threads = true};
  for (const Device device : {automatic(), cpu()}) row.add(Contender{to_string(device), [=] { action(device); }});
  return row;
}

/// Each call makes its pipeline anew.
Row first_call_row(const Workload& job) {
  const Image output(job.output_spec());
  const Node graph = Pipeline::parse(job.text).outputs().front();
  return auto_beside_cpu(job, [=](Device device) {
    Pipeline(graph, {.device = device, .threads = settings().threads}).run({job.frames.front()}, {output});
  });
}

/// A PPM file with an image, and the name for a result. Both are removed with it.
class Files {
 public:
  explicit Files(const Image& image) {
    std::ofstream file(input_, std::ios::binary);
    file << fmt::format("P6 {} {} 255\n", image.width(), image.height());
    file.write(image.row<char>(0), image.spec().bytes());
    if (!file.flush()) throw std::runtime_error("cannot write " + input_.string());
  }
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;
  ~Files() {
    std::error_code ignored;
    for (const auto& path : {input_, output_}) std::filesystem::remove(path, ignored);
  }

  std::string input() const { return input_; }
  std::string output() const { return output_; }

 private:
  static std::filesystem::path temporary(std::string_view role) {
    return std::filesystem::temp_directory_path() / fmt::format("pixlane-bench-{}-{}.ppm", getpid(), role);
  }

  std::filesystem::path input_ = temporary("in");
  std::filesystem::path output_ = temporary("out");
};

void run_command(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(words[0] + " failed");
  }
}

Row command_row(const Workload& job) {
  return auto_beside_cpu(job, [text = job.text, files = std::make_shared<Files>(job.frames.front())](Device device) {
    run_command({beside_program("pixlane"), "run", text, files->input(), "-o", files->output(), "--device",
                 to_string(device), "--threads", std::to_string(settings().threads)});
  });
}

std::vector<RowMaker> first_call_rows() {
  std::vector<RowMaker> all;
  for (const auto& [what, row_for] : {std::pair("call", &first_call_row), std::pair("command", &command_row)}) {
    if (row_for == &command_row && !std::filesystem::exists(beside_program("pixlane"))) continue;
    for (const auto& [weight, text] : light_and_heavy) {
      for (const std::int64_t side : {32, 316, 3162}) {
        all.push_back({fmt::format("first/{}/{}/{}", what, weight, side), [make = row_for, text = text, side] {
                         return make({text, {photo({side, side, 3})}});
                       }});
      }
    }
  }
  return all;
}

const Group first_call_group(70, first_call_rows);

}  // namespace
}  // namespace pixlane::bench

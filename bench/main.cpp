#include <fmt/format.h>
#include <fnmatch.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "cpu/backend.hpp"
#include "harness.hpp"
#include "report.hpp"

namespace pixlane::bench {
namespace {

constexpr std::string_view usage = R"(Usage: pixlane-bench [OPTIONS] [PATTERN...]

Times the rows whose names start with a PATTERN, or all rows. A pattern may hold * and ?.

  --list           Print the rows' names instead
  --quick          Fewer samples and sweep points; check large results on some of their rows
  --json FILE      Write the results there too
  --threads N      For pixlane and its peers. Default: all cores
  --simd NAME      An instruction set in this build, such as AVX2. Default: the best
  --photo FILE     The PNG that images are made from. Default: photos/astronaut.png in $PIXLANE_TESTDATA
  --python PROGRAM Runs cv2 if OpenCV was not found at build time; "" leaves it out. Default: python3

The exit status is 1 if a result is wrong. A missed target does not change it.
)";

Settings chosen;

struct Request {
  bool list = false;
  std::string json;
  std::vector<std::string> patterns;
};

void choose_simd() {
  for (const simd::Target& target : simd::targets()) {
    if (!target.supported || !(chosen.simd.empty() || chosen.simd == target.name)) continue;
    chosen.simd = target.name;
    chosen.simd_target = target.bit;
    return;
  }
  throw std::runtime_error(fmt::format("{} is not in this build, or this CPU lacks it", chosen.simd));
}

Request parse(int count, char** arguments) {
  static const std::array<option, 9> options{{{"list", no_argument, nullptr, 'l'},
                                              {"quick", no_argument, nullptr, 'q'},
                                              {"json", required_argument, nullptr, 'j'},
                                              {"threads", required_argument, nullptr, 't'},
                                              {"simd", required_argument, nullptr, 's'},
                                              {"photo", required_argument, nullptr, 'i'},
                                              {"python", required_argument, nullptr, 'p'},
                                              {"help", no_argument, nullptr, 'h'},
                                              {}}};
  const char* data = std::getenv("PIXLANE_TESTDATA");
  chosen.photo = std::string(data != nullptr ? data : PIXLANE_DEFAULT_TESTDATA) + "/photos/astronaut.png";
  Request request;
  for (int letter = 0; (letter = getopt_long(count, arguments, "h", options.data(), nullptr)) != -1;) {
    if (letter == 'l') request.list = true;
    if (letter == 'q') chosen.quick = true;
    if (letter == 'j') request.json = optarg;
    if (letter == 't') set_threads(std::stoi(optarg));
    if (letter == 's') chosen.simd = optarg;
    if (letter == 'i') chosen.photo = optarg;
    if (letter == 'p') chosen.python = optarg;
    if (letter != 'h' && letter != '?') continue;
    fmt::print(letter == 'h' ? stdout : stderr, "{}", usage);
    std::exit(letter == 'h' ? 0 : 2);
  }
  request.patterns.assign(arguments + optind, arguments + count);
  chosen.threads = threads();
  choose_simd();
  return request;
}

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

int run(const Request& request) {
  std::vector<RowMaker> rows = Group::all_rows();
  std::erase_if(rows, [&](const RowMaker& row) {
    const auto matches = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), row.name.c_str(), FNM_LEADING_DIR) == 0;
    };
    return !request.patterns.empty() && std::ranges::none_of(request.patterns, matches);
  });
  if (rows.empty()) throw std::runtime_error("no row matches; --list names them all");
  if (request.list) {
    for (const RowMaker& row : rows) fmt::print("{}\n", row.name);
    return 0;
  }

  note("CPU", cpu_model());
  note("threads", std::to_string(chosen.threads));
  note("instruction set", chosen.simd);
  note("mode", chosen.quick ? "quick" : "full");
  print_heading();
  std::vector<Outcome> outcomes;
  bool is_wrong = false;
  for (const RowMaker& row : rows) {
    print(outcomes.emplace_back(measure(row.name, row.make())));
    for (const Timing& timing : outcomes.back().timings) is_wrong |= timing.fault.has_value();
    // After each row, so that a run that is cut short leaves what it has.
    if (!request.json.empty()) write_json(request.json, outcomes);
  }
  print_summary(outcomes);
  return is_wrong ? 1 : 0;
}

}  // namespace

const Settings& settings() { return chosen; }

std::string beside_program(const char* name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace pixlane::bench

int main(int count, char** arguments) {
  // Else a row could time the general kernel that stands in while its own compiles.
  setenv("PIXLANE_WAIT_FOR_KERNELS", "1", /*replace=*/1);
  try {
    return pixlane::bench::run(pixlane::bench::parse(count, arguments));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pixlane-bench: %s\n", error.what());
    return 1;
  }
}

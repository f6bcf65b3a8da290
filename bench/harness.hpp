// Times the contenders of a row in turns, and holds the ratios of their times against targets.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

namespace pixlane::bench {

/// From the command line.
struct Settings {
  /// Fewer and shorter turns, fewer points in a sweep, and large results checked on a sample of their rows.
  bool quick = false;
  int threads = 0;
  /// For Tuning::simd_target, and its name.
  std::int64_t simd_target = 0;
  std::string simd;
  std::string photo;
  std::string python = "python3";
};

const Settings& settings();

/// The path of a file in this program's folder.
std::string beside_program(const char* name);

/// The times of one call, in seconds.
struct Sample {
  double wall = 0;
  /// The host's CPU time on all threads. Left out, it is that of this process.
  std::optional<double> cpu{};
};

/// One way to do a row's work. It has either `run` or `timed`.
struct Contender {
  std::string name;
  /// One call, which the harness times.
  std::function<void()> run{};
  /// Makes `calls` calls and times them by itself, as with CUDA events; gives the time of one.
  std::function<Sample(int calls)> timed{};
  /// Called once, straight after a call. Says what is wrong with the result, if anything.
  std::function<std::optional<std::string>()> check{};
  /// How much work a call is, such as its bytes. Targets compare time for each unit.
  double work = 1;
};

/// A bound on the time of the contender `slower` over that of `faster`. It is left out if either is.
struct Target {
  std::string slower;
  std::string faster;
  /// Without one, the ratio is only shown.
  std::optional<double> at_least{};
  std::optional<double> at_most{};
  /// An `at_most` also holds if the times differ by no more than this.
  double slack_seconds = 0;
  /// If set, `faster` is no contender but the name of this time.
  std::optional<double> seconds{};
};

/// `who` takes at most this long.
inline Target in_time(std::string who, double seconds) {
  return {.slower = std::move(who),
          .faster = std::to_string(std::lround(1e6 * seconds)) + " us",
          .at_most = 1,
          .seconds = seconds};
}

/// `who` takes at most `factor` times as long as `limit`.
inline Target within(std::string who, std::string limit, double factor, double slack_seconds = 0) {
  return {.slower = std::move(who), .faster = std::move(limit), .at_most = factor, .slack_seconds = slack_seconds};
}

/// Its contenders own their data, which is freed before the next row is made.
struct Row {
  std::string description;
  std::vector<Contender> contenders{};
  std::vector<Target> targets{};
  /// No contender has threads that would get in another's way. They then take many short turns without a pause, so
  /// that all meet the same changes in the host's speed, which last only milliseconds on a shared machine.
  bool shares_threads = false;

  /// An absent contender is left out.
  void add(std::optional<Contender> contender) {
    if (contender) contenders.push_back(std::move(*contender));
  }
};

struct RowMaker {
  /// Parts joined by slashes, from the general to the particular: "cpu/blur/5". In a sweep, the last is a number.
  std::string name;
  /// Only called if the row is chosen.
  std::function<Row()> make;
};

/// A static one of these adds rows to the benchmark. Groups run in rising `order`.
class Group {
 public:
  Group(int order, std::vector<RowMaker> (*list)()) noexcept;
  static std::vector<RowMaker> all_rows();

 private:
  int order_;
  std::vector<RowMaker> (*list_)();
  const Group* next_;
};

/// Adds a fact about the machine or a peer to the report, or replaces the one of that name.
void note(const std::string& name, const std::string& fact);
const std::vector<std::pair<std::string, std::string>>& notes();

/// In seconds for one call.
struct Timing {
  std::string name;
  double median = 0;
  double lower_quartile = 0;
  double upper_quartile = 0;
  double cpu = 0;
  double work = 1;
  std::int64_t calls = 0;
  bool checked = false;
  std::optional<std::string> fault{};
};

struct Verdict {
  Target target;
  double ratio = 0;
  std::optional<bool> met{};
};

struct Outcome {
  std::string name;
  std::string description;
  std::vector<Timing> timings{};
  std::vector<Verdict> verdicts{};
};

Outcome measure(const std::string& name, const Row& row);

}  // namespace pixlane::bench

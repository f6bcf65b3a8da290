#include "cli/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "runtime/explain.hpp"

namespace pixlane::cli {
namespace {

/// Also the wait before the first, so that a short job shows none.
constexpr std::chrono::milliseconds bar_interval{100};

double seconds_since(Report::Clock::time_point start) {
  return std::chrono::duration<double>(Report::Clock::now() - start).count();
}

void print_error(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

Report::Timer::~Timer() {
  const double seconds = seconds_since(start_);
  const std::lock_guard lock(report_.mutex_);
  report_.summary_.phase_seconds[static_cast<std::size_t>(phase_)] += seconds;
}

Report::Report(const Settings& settings)
    : settings_(settings),
      next_bar_(start_ + bar_interval),
      columns_(settings.quiet ? 0 : os::error_terminal_columns()) {}

void Report::begin(std::size_t files, std::int64_t frames) {
  files_ = files;
  expected_frames_ = frames;
  files_done_ = 0;
  summary_.frames = files > 0 ? 0 : summary_.frames;
}

void Report::frame_done(std::size_t file) {
  const std::lock_guard lock(mutex_);
  if (files_ == 0) return;
  ++summary_.frames;
  files_done_ = std::max(files_done_, file + 1);
  if (columns_ == 0 || Clock::now() < next_bar_ || (files_ == 1 && summary_.frames == 1)) return;
  next_bar_ = Clock::now() + bar_interval;
  std::string line = fmt::format("{} frames, {:.1f} a second", summary_.frames,
                                 static_cast<double>(summary_.frames) / seconds_since(start_));
  const auto bar = [](double share) {
    constexpr std::size_t width = 30;
    return fmt::format("[{:<{}}]", std::string(static_cast<std::size_t>(width * share), '#'), width);
  };
  if (files_ > 1) {
    line = fmt::format("{} {}/{} files, {}", bar(static_cast<double>(files_done_) / static_cast<double>(files_)),
                       files_done_, files_, line);
  } else if (expected_frames_ > 0) {
    const double share = std::min(static_cast<double>(summary_.frames) / static_cast<double>(expected_frames_), 1.0);
    line = fmt::format("{} {:.0f}%, {}", bar(share), 100 * share, line);
  }
  print_error("\r" + line.substr(0, static_cast<std::size_t>(columns_ - 1)) + "\x1B[K");
  bar_shown_ = true;
}

void Report::clear_bar() {
  if (bar_shown_) print_error("\r\x1B[K");
  bar_shown_ = false;
}

void Report::written(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (settings_.json) summary_.outputs.push_back(path);
}

void Report::error(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (!summary_.errors.empty() && summary_.errors.back() == message) return;
  summary_.errors.push_back(message);
  clear_bar();
  print_error("pixlane: " + message + "\n");
}

void Report::warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (settings_.json) summary_.warnings.push_back(message);
  clear_bar();
  if (!settings_.quiet) os::warn(message);
}

bool Report::finish() {
  using runtime::seconds_text;
  clear_bar();
  summary_.total_seconds = seconds_since(start_);
  if (settings_.json) {
    std::ranges::sort(summary_.outputs);
    const auto is_standard_output = [](const std::string& path) { return path == "-" || os::descriptor_at(path) == 1; };
    const bool output_is_taken =
        settings_.outputs.empty() || std::ranges::any_of(settings_.outputs, is_standard_output);
    try {
      (output_is_taken ? print_error : print)(to_json(summary_));
    } catch (const os::ClosedPipe&) {
      // The status must still say whether the job failed.
      return summary_.errors.empty();
    }
  } else if (settings_.time) {
    print_error(fmt::format("{} frame(s) in {}; summed over threads: read {}, compute {}, write {}\n", summary_.frames,
                            seconds_text(summary_.total_seconds), seconds_text(summary_.seconds(Phase::read)),
                            seconds_text(summary_.seconds(Phase::compute)),
                            seconds_text(summary_.seconds(Phase::write))));
  }
  return summary_.errors.empty();
}

}  // namespace pixlane::cli

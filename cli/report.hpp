// What a run tells the user: progress, the files that failed, and the time taken.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "cli/settings.hpp"

namespace pixlane::cli {

enum class Phase : std::uint8_t { read, compute, write };

struct Summary {
  std::int64_t frames = 0;
  std::vector<std::string> outputs;
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
  double total_seconds = 0;
  /// Summed over the threads.
  std::array<double, 3> phase_seconds{};

  double seconds(Phase phase) const { return phase_seconds[static_cast<std::size_t>(phase)]; }
};

/// Any thread may call it.
class Report {
 public:
  using Clock = std::chrono::steady_clock;

  /// Adds the time that it lives to a phase.
  class Timer {
   public:
    Timer(Report& report, Phase phase) : report_(report), phase_(phase) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

   private:
    Report& report_;
    Phase phase_;
    Clock::time_point start_ = Clock::now();
  };

  explicit Report(const Settings& settings);
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report() { clear_bar(); }

  /// Begins a pass over this many files, with about so many frames; 0 if that is not known.
  void begin(std::size_t files, std::int64_t frames);
  void frame_done(std::size_t file);
  void written(const std::string& path);
  /// Prints the message, unless it repeats the last.
  void error(const std::string& message);
  void warn(const std::string& message);
  /// Prints what the options ask for. False if there were errors.
  bool finish();

 private:
  void clear_bar();

  const Settings& settings_;
  std::mutex mutex_;
  Summary summary_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_bar_;
  int columns_;
  bool bar_shown_ = false;
  std::size_t files_ = 0;
  std::int64_t expected_frames_ = 0;
  std::size_t files_done_ = 0;
};

}  // namespace pixlane::cli

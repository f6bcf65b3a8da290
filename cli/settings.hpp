// What the command line asks for.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <pixlane/error.hpp>
#include <pixlane/io.hpp>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

namespace pixlane::cli {

/// A wrong call, as opposed to a job that failed.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Gives what `action` gives, and turns its ArgumentError into a UsageError.
template <class Action>
auto as_usage(Action action) {
  try {
    return action();
  } catch (const ArgumentError& error) {
    throw UsageError(error.what());
  }
}

struct Limits {
  std::int64_t kernel = 4095;  ///< The taps on a side of any stage's window.
  std::int64_t length = 1000;  ///< The operators in a pipeline.
  std::int64_t nesting = 100;  ///< The brackets open at once in its text.
};

struct Settings {
  std::string pipeline;
  /// The files, folders and patterns for `in0`, `in1` and so on.
  std::array<std::vector<std::string>, 10> inputs;
  std::vector<std::string> outputs;
  std::string boxes;
  BoxFileFormat box_format = BoxFileFormat::automatic;
  /// Each is NAME=VALUE.
  std::vector<std::string> params;
  std::int64_t window = 0;
  Options options;
  ReadOptions read;
  WriteOptions write;
  bool frame_rate_given = false;
  bool strip = false;
  /// The one that `trace` shows.
  std::optional<std::int64_t> frame;
  Limits limits;
  bool time = false;
  bool json = false;
  bool quiet = false;

  int threads() const { return options.threads > 0 ? options.threads : pixlane::threads(); }
};

}  // namespace pixlane::cli

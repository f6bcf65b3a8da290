// Another program as a child process, started with no shell. Failures throw IoError.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace pixlane::os {

/// The program is not on the PATH.
class MissingProgram : public IoError {
 public:
  using IoError::IoError;
};

class Child {
 public:
  /// The first of `arguments` is the program. It can open each of `files` by `path_to`. `name` is for messages about
  /// its output.
  Child(const std::vector<std::string>& arguments, const std::vector<const File*>& files, const std::string& name);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Kills a child that has not been waited for.
  ~Child();

  /// The path by which a child can open `file`, which is `files[index]`.
  static std::string path_to(const File& file, int index);

  /// The pipe from its standard output.
  File take_output() { return std::move(output_); }
  /// To its standard input. False if it no longer reads that.
  bool write(const void* data, std::int64_t bytes) const;
  /// Closes its input and waits for its end. Absent if it succeeded and wrote nothing to its standard error; otherwise
  /// the start of what it wrote, or how it ended.
  std::optional<std::string> wait();

 private:
  class Process;
  static constexpr std::size_t most_error_bytes = 2000;

  File input_;
  File output_;
  File errors_;
  std::unique_ptr<Process> process_;
};

}  // namespace pixlane::os

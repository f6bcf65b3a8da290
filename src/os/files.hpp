// Open files, and files that take their name only when they are complete. Failures throw IoError.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <pixlane/error.hpp>
#include <string>
#include <utility>
#include <vector>

namespace pixlane::os {

/// The reader at the other end of a pipe has gone.
class ClosedPipe : public IoError {
 public:
  using IoError::IoError;
};

class File {
 public:
  File() = default;
  /// Takes over `descriptor`. `name` is for messages.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  static File open_to_read(const std::string& path);
  static File standard_input();
  static File standard_output();
  /// A file with no name in the folder for temporary files.
  static File scratch(std::string name);

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }
  /// Another descriptor, of at least `lowest`, for the same open file.
  File duplicate(int lowest = 0) const;
  /// A path by which this process can open the file anew, even if it has no name.
  std::string path() const;
  /// Absent for a pipe or a device.
  std::optional<std::int64_t> size() const;

  /// Reads from `offset`, or else from where the last read ended. Gives 0 only at the end.
  std::int64_t read_some(void* data, std::int64_t bytes, std::optional<std::int64_t> offset = {}) const;
  void write(const void* data, std::int64_t bytes, std::optional<std::int64_t> offset = {}) const;
  /// Appends all that is left of this file to `other`.
  void copy_to(const File& other) const;
  /// Reports what the destructor cannot: some file systems only find out now that the disk is full.
  void close();

 private:
  int descriptor_ = -1;
  std::string name_;
};

/// A new file that replaces `path` on `commit`, and otherwise leaves no trace. It keeps an earlier file's permissions,
/// and its owner and group as far as the process may, follows symbolic links, and makes missing folders.
class Replacement {
 public:
  explicit Replacement(const std::string& path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  const File& file() const { return file_; }
  void commit();

 private:
  void choose_temporary_name();
  void forget_temporary_name();

  std::string target_;
  std::string temporary_;
  File file_;
};

/// The same for all names of one file.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};
/// Absent unless `path` leads to a regular file.
std::optional<FileId> regular_file_id(const std::string& path);

/// The descriptor of this process's that a path such as /dev/stdout or /dev/fd/3 stands for.
std::optional<int> descriptor_at(const std::string& path);

/// Opens `path` for writing if it is a pipe, a device or an open descriptor, which must not be replaced.
std::optional<File> open_if_special(const std::string& path);

/// For programs, not libraries: an interrupt removes unfinished files before it ends the process, and a closed pipe or
/// a file size limit is an error of the write and not a signal.
void handle_signals();

/// The paths that match a shell pattern.
std::vector<std::string> glob(const std::string& pattern);

/// The width of the terminal that standard error goes to, or 0 if it goes elsewhere.
int error_terminal_columns();
bool output_is_terminal();

}  // namespace pixlane::os

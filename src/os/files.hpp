// Open files, and files that take their name only when they are complete. Failures throw IoError.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <pixlane/error.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pixlane::os {

/// The reader at the other end of a pipe has gone.
class ClosedPipe : public IoError {
 public:
  using IoError::IoError;
};

#ifdef _WIN32
using Descriptor = void*;
inline constexpr Descriptor no_descriptor = nullptr;
/// What may stand between the parts of a path.
inline constexpr std::string_view path_separators = "/\\";
#else
using Descriptor = int;
inline constexpr Descriptor no_descriptor = -1;
inline constexpr std::string_view path_separators = "/";
#endif

/// Paths and names are UTF-8.
class File {
 public:
  File() = default;
  /// Takes over `descriptor`. `name` is for messages.
  File(Descriptor descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  static File open_to_read(const std::string& path);
  static File standard_input();
  static File standard_output();
  /// A file in the folder for temporary files, which goes when it and its duplicates are closed.
  static File scratch(std::string name);

  const std::string& name() const { return name_; }
  Descriptor descriptor() const { return descriptor_; }
  /// Another descriptor for the same open file.
  File duplicate() const;
  /// A path by which this process can open the file anew, even if it has no name.
  std::string path() const;
  /// Absent for a pipe or a device.
  std::optional<std::int64_t> size() const;

  /// Reads from `offset`, or else from where the last read ended. Gives 0 only at the end. Once a read or a write has
  /// had an offset, all later ones need one, since on Windows it has moved that place.
  std::int64_t read_some(void* data, std::int64_t bytes, std::optional<std::int64_t> offset = {}) const;
  void write(const void* data, std::int64_t bytes, std::optional<std::int64_t> offset = {}) const;
  /// Appends the rest of this file to `other`, read as by `read_some`.
  void copy_to(const File& other, std::optional<std::int64_t> offset = {}) const;
  /// Reports what the destructor cannot: some file systems only find out now that the disk is full.
  void close();

 private:
  Descriptor descriptor_ = no_descriptor;
  std::string name_;
  /// Deletes a scratch file where it needs a name while it is open.
  std::shared_ptr<const void> remover_;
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

/// The full name that a write to `path` would replace, whether or not there is such a file yet.
std::string resolved_path(const std::string& path);
/// With a slash on every system, so that messages and tables are the same everywhere.
std::string path_in(const std::string& folder, const std::string& name);

/// The same for all spellings that the system takes for one: on Windows, case and the kind of slash do not matter.
std::string comparable_name(const std::string& path);

/// The descriptor of this process's that a path such as /dev/stdout or /dev/fd/3 stands for.
std::optional<int> descriptor_at(const std::string& path);

/// Opens `path` for writing if it is a pipe, a device or an open descriptor, which must not be replaced.
std::optional<File> open_if_special(const std::string& path);

/// For programs, not libraries: an interrupt removes unfinished files before it ends the process, a closed pipe or a
/// file size limit is an error of the write and not a signal, and the terminal shows UTF-8.
void act_as_program();

/// The paths that match a shell pattern.
std::vector<std::string> glob(const std::string& pattern);

/// The width of the terminal that standard error goes to, or 0 if it goes elsewhere.
int error_terminal_columns();
bool output_is_terminal();

}  // namespace pixlane::os

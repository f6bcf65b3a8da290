// The bytes of a file, a pipe or a block of memory, buffered.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <pixlane/error.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/files.hpp"

namespace pixlane::io {

/// The file ends before its contents do.
class CutOff : public IoError {
 public:
  using IoError::IoError;
};

class Source {
 public:
  /// "-" is standard input.
  explicit Source(const std::string& path);
  explicit Source(os::File file);
  /// Borrows `bytes`. `name` is for messages.
  Source(std::string_view bytes, std::string name);

  const std::string& name() const { return file_.name(); }
  std::int64_t position() const { return end_position_ - std::ssize(unread_); }
  /// Absent for a pipe.
  std::optional<std::int64_t> size() const { return size_; }

  /// The next `count` bytes, or all that are left, without passing them. `count` is at most 4096.
  std::string_view peek(std::size_t count);
  /// The bytes that can be passed without a wait.
  std::string_view buffered() const { return unread_; }
  bool at_end() { return peek(1).empty(); }
  /// The next byte, or -1 at the end.
  int get();
  /// Up to a line end, which it passes and leaves out.
  std::string line();
  /// Passes and returns some bytes, which stay valid until the next call. Empty only at the end.
  std::string_view next_bytes();
  /// Fewer than `bytes` only at the end.
  std::int64_t read_up_to(void* data, std::int64_t bytes);
  void read(void* data, std::int64_t bytes);
  std::string read_text(std::int64_t bytes);

  /// In a pipe, only forwards.
  void seek(std::int64_t position);
  /// Moves a pipe's contents to a temporary file. Call it before any byte has been passed.
  void make_seekable();
  /// All of the bytes as a regular file, for a library or a program that reads by itself. As for `make_seekable`.
  os::File as_file();
  /// Throws CutOff at once if the file is known to have fewer than `bytes` left.
  void require(std::int64_t bytes) const;

  template <class ErrorType = IoError, class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) const {
    throw ErrorType(name() + ": " + fmt::format(message, std::forward<Args>(args)...));
  }
  [[noreturn]] void cut_off() const { fail<CutOff>("the file is cut off: it ends in the middle of an image"); }

 private:
  std::int64_t read_file(void* data, std::int64_t bytes);

  os::File file_;
  std::optional<std::string_view> memory_;  // In place of the file's contents.
  std::optional<std::int64_t> size_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::int64_t end_position_ = 0;  // Of `unread_`.
};

/// All of a text file as UTF-8, whether it was that or UTF-16, without a byte order mark.
std::string read_text_file(const std::string& path);

}  // namespace pixlane::io

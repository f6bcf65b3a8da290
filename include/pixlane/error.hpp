// The exceptions that pixlane throws.
#pragma once

#include <pixlane/export.hpp>
#include <stdexcept>
#include <string>

namespace pixlane {

/// The base of every pixlane exception.
class PIXLANE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value, shape or combination of arguments that the call cannot take.
class PIXLANE_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A sample type, channel count or kind of value that an operator does not take.
class PIXLANE_API TypeError : public Error {
 public:
  using Error::Error;
};

/// Wrong pipeline text. The message quotes the line and points at the column; both count from 1.
class PIXLANE_API ParseError : public ArgumentError {
 public:
  ParseError(const std::string& message, int line, int column) : ArgumentError(message), line_(line), column_(column) {}

  int line() const noexcept { return line_; }
  int column() const noexcept { return column_; }

 private:
  int line_;
  int column_;
};

/// A file that cannot be read or written.
class PIXLANE_API IoError : public Error {
 public:
  explicit IoError(const std::string& message, int code = 0) : Error(message), code_(code) {}

  /// The system's `errno`, or 0 if the fault is in the file's contents.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

/// A GPU that is missing, unusable or has failed.
class PIXLANE_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// Host, pinned or device memory has run out or reached its cap.
class PIXLANE_API MemoryError : public Error {
 public:
  using Error::Error;
};

/// A fault in pixlane itself.
class PIXLANE_API InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace pixlane

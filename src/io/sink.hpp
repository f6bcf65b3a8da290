// Where an encoder's bytes go: a file that appears when it is complete, or a pipe.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <pixlane/view.hpp>
#include <string>
#include <string_view>

#include "os/files.hpp"

namespace pixlane::io {

class Sink {
 public:
  /// "-" is standard output. If `seeks`, what is meant for a pipe waits in a temporary file until `commit`.
  /// When a pipe's reader has gone, os::ClosedPipe is thrown, unless `goes_on` says to drop the rest.
  Sink(const std::string& path, bool seeks, std::function<bool()> goes_on = {});

  const std::string& name() const { return file().name(); }
  std::int64_t position() const { return position_; }
  std::int64_t size() const { return size_; }

  void write(const void* data, std::int64_t bytes);
  void write(std::string_view bytes) { write(bytes.data(), std::ssize(bytes)); }
  /// The rows with no gaps between them.
  void write_rows(const ConstView& rows);
  /// These two need `seeks`, and so does a library or a program that fills `file` by itself.
  void seek(std::int64_t position) { position_ = position; }
  std::int64_t read_back(void* data, std::int64_t bytes);
  const os::File& file() const;

  void commit();

 private:
  void send(const std::function<void()>& transfer);

  std::function<bool()> goes_on_;
  bool reader_gone_ = false;
  std::optional<os::Replacement> replacement_;
  std::optional<os::File> pipe_;
  std::optional<os::File> waiting_;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace pixlane::io

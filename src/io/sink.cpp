#include "io/sink.hpp"

#include <algorithm>

namespace pixlane::io {

Sink::Sink(const std::string& path, bool seeks, std::function<bool()> goes_on)
    : goes_on_(std::move(goes_on)), pipe_(path == "-" ? os::File::standard_output() : os::open_if_special(path)) {
  if (!pipe_) {
    replacement_.emplace(path);
  } else if (seeks) {
    waiting_ = os::File::scratch(pipe_->name());
  }
}

const os::File& Sink::file() const {
  if (replacement_) return replacement_->file();
  return waiting_ ? *waiting_ : *pipe_;
}

void Sink::send(const std::function<void()>& transfer) {
  try {
    if (!reader_gone_) transfer();
  } catch (const os::ClosedPipe&) {
    if (!goes_on_ || !goes_on_()) throw;
    reader_gone_ = true;
  }
}

void Sink::write(const void* data, std::int64_t bytes) {
  if (pipe_ && !waiting_) {
    send([&] { pipe_->write(data, bytes); });
  } else {
    file().write(data, bytes, position_);
  }
  position_ += bytes;
  size_ = std::max(size_, position_);
}

void Sink::write_rows(const ConstView& rows) {
  if (rows.stride() == rows.spec().row_bytes()) return write(rows.data(), rows.spec().bytes());
  for (std::int64_t y = 0; y < rows.height(); ++y) write(rows.row(y), rows.spec().row_bytes());
}

std::int64_t Sink::read_back(void* data, std::int64_t bytes) {
  const std::int64_t got = file().read_some(data, bytes, position_);
  position_ += got;
  return got;
}

void Sink::commit() {
  if (replacement_) replacement_->commit();
  if (waiting_) send([&] { waiting_->copy_to(*pipe_, 0); });
}

}  // namespace pixlane::io

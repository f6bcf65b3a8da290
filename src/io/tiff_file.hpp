// A libtiff handle on a Source or a Sink, whose errors are exceptions.
#pragma once

#include <tiffio.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>

#include "io/sink.hpp"
#include "io/source.hpp"

namespace pixlane::io {

class TiffFile {
 public:
  /// `source` is seekable.
  explicit TiffFile(Source& source);
  TiffFile(Sink& sink, bool big);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  TIFF* get() const { return tiff_; }
  /// Throws unless `succeeded` and libtiff has reported no error since `forget_errors`.
  void check(bool succeeded);
  /// libtiff calls some faults in tags errors, and then reads the file all the same.
  void forget_errors() { message_.clear(); }

  /// The tag's value or its default, and `absent` if it has neither.
  template <class T>
  T field(std::uint32_t tag, T absent = {}) const {
    TIFFGetFieldDefaulted(tiff_, tag, &absent);
    return absent;
  }
  /// For a tag with a list of values, whether or not this libtiff knows it. `count` is 0 if libtiff fixes it.
  struct List {
    const void* data = nullptr;
    std::uint32_t count = 0;
  };
  List values(std::uint32_t tag) const;
  /// Empty if the tag is missing.
  std::string text(std::uint32_t tag) const;
  /// Makes the directory at `offset` the current one.
  void go_to(std::uint64_t offset);

  template <class... Values>
  void set(std::uint32_t tag, Values... values) {
    check(TIFFSetField(tiff_, tag, values...) == 1);
  }

 private:
  void open(const char* mode);
  template <class Transfer>
  tmsize_t attempt(Transfer transfer) noexcept;

  Source* source_ = nullptr;
  Sink* sink_ = nullptr;
  TIFF* tiff_ = nullptr;
  std::string message_;
  std::exception_ptr error_;
  bool closing_ = false;
};

}  // namespace pixlane::io

#include "io/tiff_file.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "core/fail.hpp"

namespace pixlane::io {
namespace {

TiffFile& of(void* handle) { return *static_cast<TiffFile*>(handle); }

std::string formatted(const char* format, va_list values) {
  std::array<char, 512> text{};
  std::vsnprintf(text.data(), text.size(), format, values);
  return text.data();
}

/// libtiff only warns where its JPEG and fax decoders make up pixels, and where it makes up the places of strips.
bool means_damage(std::string_view module, std::string_view warning) {
  const auto says = [&](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases,
                               [&](std::string_view phrase) { return warning.find(phrase) != std::string_view::npos; });
  };
  if (module == "JPEGLib") return !says({"JFIF revision", "Adobe color transform", "Invalid SOS parameters"});
  return says({"remature", "Corrupt JPEG data: bad", "Improper JPEG strip", "Line length mismatch",
               "Incorrect count for \"Strip", "Incorrect count for \"Tile"});
}

}  // namespace

// "m" keeps the file out of this process's memory, and "O" loads the strips' offsets only as they are needed.
TiffFile::TiffFile(Source& source) : source_(&source) { open("rmO"); }
TiffFile::TiffFile(Sink& sink, bool big) : sink_(&sink) { open(big ? "w8" : "w"); }

TiffFile::~TiffFile() {
  closing_ = true;
  TIFFClose(tiff_);
}

template <class Transfer>
tmsize_t TiffFile::attempt(Transfer transfer) noexcept {
  try {
    // A file that was finished has nothing left to write, and one that was not is thrown away.
    return closing_ ? -1 : transfer();
  } catch (...) {
    error_ = std::current_exception();
    return -1;
  }
}

void TiffFile::open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  const auto on_error = [](TIFF*, void* handle, const char*, const char* format, va_list values) {
    if (of(handle).message_.empty()) of(handle).message_ = formatted(format, values);
    return 1;
  };
  const auto on_warning = [](TIFF*, void* handle, const char* module, const char* format, va_list values) {
    const std::string text = formatted(format, values);
    if (means_damage(module != nullptr ? module : "", text)) of(handle).message_ = text;
    return 1;
  };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);

  const auto read = [](void* handle, void* data, tmsize_t bytes) {
    TiffFile& self = of(handle);
    return self.attempt([&] {
      return self.source_ != nullptr ? self.source_->read_up_to(data, bytes) : self.sink_->read_back(data, bytes);
    });
  };
  const auto write = [](void* handle, void* data, tmsize_t bytes) {
    return of(handle).attempt([&] {
      of(handle).sink_->write(data, bytes);
      return bytes;
    });
  };
  static constexpr auto size = [](void* handle) {
    const TiffFile& self = of(handle);
    return static_cast<toff_t>(self.source_ != nullptr ? self.source_->size().value_or(0) : self.sink_->size());
  };
  const auto seek = [](void* handle, toff_t offset, int whence) {
    const TiffFile& self = of(handle);
    if (whence == SEEK_END) offset += size(handle);
    if (whence == SEEK_CUR) offset += self.source_ != nullptr ? self.source_->position() : self.sink_->position();
    if (offset >> 62 != 0) return ~toff_t{0};
    const auto position = static_cast<std::int64_t>(offset);
    self.source_ != nullptr ? self.source_->seek(position) : self.sink_->seek(position);
    return offset;
  };
  tiff_ = TIFFClientOpenExt(
      "the file", mode, this, read, write, seek, [](void*) { return 0; }, size, nullptr, nullptr, options.get());
  if (tiff_ == nullptr) check(false);
}

TiffFile::List TiffFile::values(std::uint32_t tag) const {
  List list;
  const TIFFField* const field = TIFFFindField(tiff_, tag, TIFF_ANY);
  if (field == nullptr) return list;
  if (TIFFFieldPassCount(field) == 0) {
    TIFFGetField(tiff_, tag, &list.data);
  } else if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
    TIFFGetField(tiff_, tag, &list.count, &list.data);
  }
  return list;
}

std::string TiffFile::text(std::uint32_t tag) const {
  const List list = values(tag);
  const auto* const text = static_cast<const char*>(list.data);
  if (text == nullptr) return "";
  return TIFFFieldPassCount(TIFFFindField(tiff_, tag, TIFF_ANY)) != 0 ? std::string(text, strnlen(text, list.count))
                                                                      : text;
}

void TiffFile::go_to(std::uint64_t offset) {
  if (offset != TIFFCurrentDirOffset(tiff_) && TIFFSetSubDirectory(tiff_, offset) != 1) check(false);
}

void TiffFile::check(bool succeeded) {
  if (error_) std::rethrow_exception(error_);
  if (succeeded && message_.empty()) return;
  if (source_ != nullptr) source_->fail("the TIFF is damaged or cut off: {}", message_);
  const bool too_large = message_.find("Maximum TIFF file size") != std::string::npos;
  fail<IoError>("{}: cannot write: {}{}", sink_->name(), message_, too_large ? "; ask for big-tiff" : "");
}

}  // namespace pixlane::io

#include "io/source.hpp"

#include <algorithm>
#include <cstring>
#include <locale>

namespace pixlane::io {
namespace {

/// Reads at least this large go straight to their destination.
constexpr std::int64_t buffer_bytes = 32 << 10;
constexpr std::size_t longest_line = 4096;

/// `bytes` starts with its byte order mark.
std::string from_utf16(std::string_view bytes, const Source& source) {
  const std::size_t high = bytes[0] == '\xFE' ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2)
    units += static_cast<char16_t>(std::uint8_t(bytes[at + high]) << 8 | std::uint8_t(bytes[at + 1 - high]));
  // One unit gives at most three bytes.
  std::u8string text(3 * units.size(), u8'\0');
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .out(state, units.data(), units.data() + units.size(), read, text.data(), text.data() + text.size(), written);
  if (const std::int64_t good = 2 + 2 * (read - units.data()); good < std::ssize(bytes))
    source.fail("its UTF-16 is damaged at byte {}", good);
  return {text.data(), written};
}

}  // namespace

Source::Source(const std::string& path)
    : file_(path == "-" ? os::File::standard_input() : os::File::open_to_read(path)),
      size_(path == "-" ? std::nullopt : file_.size()),
      buffer_(buffer_bytes) {}

Source::Source(os::File file) : file_(std::move(file)), size_(file_.size()), buffer_(buffer_bytes) {}

Source::Source(std::string_view bytes, std::string name)
    : file_(os::no_descriptor, std::move(name)), memory_(bytes), size_(std::ssize(bytes)), buffer_(buffer_bytes) {}

std::int64_t Source::read_file(void* data, std::int64_t bytes) {
  const std::int64_t got =
      memory_ ? static_cast<std::int64_t>(memory_->copy(static_cast<char*>(data), static_cast<std::size_t>(bytes),
                                                        std::min<std::size_t>(end_position_, memory_->size())))
              : file_.read_some(data, bytes, size_ ? std::optional(end_position_) : std::nullopt);
  end_position_ += got;
  return got;
}

std::string_view Source::peek(std::size_t count) {
  while (unread_.size() < count) {
    const std::int64_t kept = std::ssize(unread_);
    if (kept > 0) std::memmove(buffer_.data(), unread_.data(), unread_.size());
    const std::int64_t got = read_file(buffer_.data() + kept, buffer_bytes - kept);
    unread_ = {buffer_.data(), static_cast<std::size_t>(kept + got)};
    if (got == 0) break;
  }
  return unread_.substr(0, count);
}

int Source::get() {
  if (unread_.empty() && at_end()) return -1;
  const int byte = static_cast<unsigned char>(unread_.front());
  unread_.remove_prefix(1);
  return byte;
}

std::string Source::line() {
  std::string text;
  for (int byte = get(); byte != '\n'; byte = get()) {
    if (byte < 0) cut_off();
    if (text.size() == longest_line) fail("a line of the header is over {} bytes long", longest_line);
    text += static_cast<char>(byte);
  }
  return text;
}

std::string_view Source::next_bytes() {
  peek(1);
  return std::exchange(unread_, {});
}

std::int64_t Source::read_up_to(void* data, std::int64_t bytes) {
  std::int64_t done = 0;
  while (done < bytes) {
    char* const rest = static_cast<char*>(data) + done;
    std::int64_t got = 0;
    if (unread_.empty() && bytes - done >= buffer_bytes) {
      got = read_file(rest, bytes - done);
    } else if (!at_end()) {
      got = static_cast<std::int64_t>(unread_.copy(rest, static_cast<std::size_t>(bytes - done)));
      unread_.remove_prefix(static_cast<std::size_t>(got));
    }
    if (got == 0) break;
    done += got;
  }
  return done;
}

void Source::read(void* data, std::int64_t bytes) {
  if (read_up_to(data, bytes) < bytes) cut_off();
}

std::string Source::read_text(std::int64_t bytes) {
  require(bytes);
  std::string text(static_cast<std::size_t>(bytes), '\0');
  read(text.data(), bytes);
  return text;
}

void Source::seek(std::int64_t position) {
  while (!size_ && position > end_position_) {
    unread_ = {};
    if (at_end()) cut_off();
  }
  if (position >= this->position() && position <= end_position_) {
    unread_.remove_prefix(static_cast<std::size_t>(position - this->position()));
  } else {
    unread_ = {};
    end_position_ = position;
  }
}

void Source::make_seekable() {
  if (size_) return;
  os::File copy = os::File::scratch(name());
  copy.write(unread_.data(), std::ssize(unread_));
  file_.copy_to(copy);
  file_ = std::move(copy);
  size_ = file_.size();
}

os::File Source::as_file() {
  make_seekable();
  if (!memory_) return file_.duplicate();
  os::File copy = os::File::scratch(name());
  copy.write(memory_->data(), std::ssize(*memory_));
  return copy;
}

void Source::require(std::int64_t bytes) const {
  if (!size_ || bytes <= *size_ - position()) return;
  fail<CutOff>("the file is cut off: its header calls for at least {} more bytes, but it has {}", bytes,
               std::max<std::int64_t>(*size_ - position(), 0));
}

std::string read_text_file(const std::string& path) {
  constexpr std::size_t most_bytes = std::size_t{1} << 30;
  Source source(path);
  std::string text;
  const bool utf16 = source.peek(2) == "\xFF\xFE" || source.peek(2) == "\xFE\xFF";
  while (!source.at_end()) {
    const std::string_view bytes = source.next_bytes();
    if (!utf16 && bytes.find('\0') != std::string_view::npos) source.fail("this is not a text file");
    text += bytes;
    if (text.size() > most_bytes) source.fail("a text file may have at most {} bytes", most_bytes);
  }
  if (utf16) return from_utf16(text, source);
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

}  // namespace pixlane::io

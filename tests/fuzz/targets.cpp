// The libFuzzer targets, one for each parser; `--target=NAME` picks one. An Error is a parser's right answer to bad
// input. Any other exception, a sanitizer's finding or a hang is a fault.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <pixlane/io.hpp>
#include <stdexcept>

#include "graph/graph.hpp"
#include "io/decoder.hpp"
#include "io/exif.hpp"
#include "io/samples.hpp"
#include "text/text.hpp"

namespace pixlane {
namespace {

/// Small enough for thousands of inputs a second.
constexpr std::int64_t max_pixels = 1 << 14;
constexpr int max_frames = 8;

/// The bytes as a file or a pipe. They must fit a pipe's buffer.
class Given {
 public:
  Given(std::string_view bytes, bool as_pipe) {
    std::array<int, 2> ends{as_pipe ? -1 : memfd_create("input", 0), -1};
    if (!as_pipe) ends[1] = dup(ends[0]);
    if (as_pipe ? pipe(ends.data()) != 0 : ends[1] < 0) throw std::runtime_error("cannot make the input");
    file_ = os::File(ends[0], "input");
    writer_ = os::File(ends[1], "input");
    writer_.write(bytes.data(), std::ssize(bytes));
    writer_.close();
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", file_.descriptor()); }
  io::Source source() { return io::Source(std::move(file_)); }

 private:
  os::File file_;
  os::File writer_;
};

/// Reads every other frame whole and the rest row by row.
void read_frames(std::string_view bytes, bool as_pipe) {
  const auto decoder = io::open_decoder(Given(bytes, as_pipe).source(), {.max_pixels = max_pixels});
  do {
    const Shape shape = decoder->spec().shape();
    if ((decoder->frame_number() + bytes.size() / 2) % 2 == 0) {
      decoder->read_frame();
      continue;
    }
    const Image row({1, shape.width, shape.channels}, decoder->spec().type());
    for (std::int64_t y = 0; y < std::min(shape.height, max_pixels / shape.width); ++y) decoder->read_rows(row);
  } while (decoder->frame_number() < max_frames && decoder->next_frame());
}

void read_format(std::string_view bytes, std::string_view signature) {
  if (bytes.starts_with(signature)) read_frames(bytes, bytes.size() % 2 == 0);
}

void pipeline_text(std::string_view source) {
  const std::string printed = text::print(graph::Graph(text::parse(source)));
  try {
    if (text::print(graph::Graph(text::parse(printed))) == printed) return;
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("'{}' does not parse: {}", printed, error.what()));
  }
  throw std::logic_error(fmt::format("'{}' parses to another pipeline", printed));
}

void exif(std::string_view bytes) {
  const Image stored({2, 3}, u8);
  const int orientation = io::exif_orientation(bytes);
  io::copy_upright(stored, orientation, 0, Image(io::upright_spec(stored.spec(), orientation)));
  io::extra_picture_offsets(bytes);
}

struct Target {
  std::string_view name;
  void (*run)(std::string_view);
};

constexpr std::array targets{
    Target{"text", pipeline_text},
    Target{"boxes",
           [](std::string_view bytes) {
             read_boxes(Given(bytes, false).path(), bytes.size() % 2 == 0 ? BoxFormat::xywh : BoxFormat::xyxy);
           }},
    Target{"kernel", [](std::string_view bytes) { read_kernel(Given(bytes, false).path()); }},
    Target{"pnm", [](std::string_view bytes) { read_format(bytes, "P"); }},
    Target{"bmp", [](std::string_view bytes) { read_format(bytes, "BM"); }},
    Target{"npy", [](std::string_view bytes) { read_format(bytes, "\x93NUMPY"); }},
    Target{"y4m", [](std::string_view bytes) { read_format(bytes, "YUV4MPEG2"); }},
    Target{"exif", exif},
    Target{"pipe", [](std::string_view bytes) { read_frames(bytes, true); }},
};

const Target* chosen = nullptr;

}  // namespace
}  // namespace pixlane

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (int i = 1; i < *count; ++i) {
    for (const auto& target : pixlane::targets) {
      if ((*arguments)[i] == fmt::format("--target={}", target.name)) pixlane::chosen = &target;
    }
  }
  if (pixlane::chosen != nullptr) return 0;
  fmt::print(stderr, "give --target=NAME; tests/fuzz/run.py has the names\n");
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    pixlane::chosen->run({data, size});
  } catch (const pixlane::InternalError&) {
    throw;
  } catch (const pixlane::Error&) {
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)

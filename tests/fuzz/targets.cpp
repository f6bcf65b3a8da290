// The libFuzzer targets, one for each parser; `--target=NAME` picks one. An Error is a parser's right answer to bad
// input. Any other exception, a sanitizer's finding or a hang is a fault.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <pixlane/io.hpp>
#include <pixlane/pixlane.hpp>
#include <stdexcept>

#include "graph/graph.hpp"
#include "io/axes.hpp"
#include "io/codec.hpp"
#include "io/decoder.hpp"
#include "io/exif.hpp"
#include "io/samples.hpp"
#include "io/upright.hpp"
#include "runtime/testing.hpp"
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
  // A video is for ffmpeg to parse.
  if (const io::Codec* codec = io::codec_by_contents(bytes.substr(0, 12)); codec != nullptr && codec->is_video) return;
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

/// A formula must give the same bytes as machine code and interpreted. Other operators could take too long.
void run_formula(const graph::Graph& graph) {
  const auto is_other = [](const graph::Graph::Entry& entry) {
    return entry.node->op != nullptr && entry.node->op->term == nullptr;
  };
  if (std::ranges::any_of(graph.entries(), is_other)) return;
  std::vector<Image> images;
  for (int index = 0; index < graph.input_count(); ++index) {
    const Image& image =
        images.emplace_back(Shape{2, 37, index == 2 ? 1 : 3}, std::array{u8, i16, u16, u32}[index % 4]);
    for (std::int64_t i = 0; i < image.spec().bytes(); ++i)
      image.data()[i] = static_cast<std::byte>(i * i * 37 + i / 3);
  }
  std::vector<Node> outputs;
  // NaNs may differ in their bits.
  for (const Node& output : graph.output_nodes()) outputs.push_back(where(isnan(output), 0, output));
  const auto run = [&](int vector_bytes) {
    return runtime::retuned(Pipeline(outputs), {.device = cpu(), .threads = 1}, {.formula_vector_bytes = vector_bytes})
        .evaluate(std::vector<Input>(images.begin(), images.end()));
  };
  const std::vector<Result> generated = run(0);
  for (std::size_t i = 0; const Result& interpreted : run(-1)) {
    const Image& other = generated[i++].images[0];
    if (!std::equal(other.data(), other.data() + other.spec().bytes(), interpreted.images[0].data()))
      throw std::logic_error(fmt::format("'{}' gives other bytes when it is interpreted", text::print(graph)));
  }
}

void pipeline_text(std::string_view source) {
  const graph::Graph graph(text::parse(source));
  const std::string printed = text::print(graph);
  try {
    if (text::print(graph::Graph(text::parse(printed))) != printed)
      throw std::logic_error(fmt::format("'{}' parses to another pipeline", printed));
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("'{}' does not parse: {}", printed, error.what()));
  }
  run_formula(graph);
}

/// What is written of a block must read again as the same.
void exif(std::string_view bytes) {
  const Image stored({2, 3}, u8);
  io::Metadata metadata;
  const int orientation = io::read_exif(bytes, metadata);
  io::copy_upright(stored, orientation, 0, Image(io::upright_spec(stored.spec(), orientation)));
  io::extra_picture_offsets(bytes);
  io::Metadata again;
  if (io::read_exif(io::exif_block(metadata), again) != 1 || again.exif.photo.size() != metadata.exif.photo.size() ||
      again.exif.gps.size() != metadata.exif.gps.size() || again.exif.main.size() != metadata.exif.main.size()) {
    throw std::logic_error("the EXIF that was written has other tags");
  }
}

/// A TIFF's description, on its way to a result that is turned and resized.
void axes(std::string_view bytes) {
  const io::Metadata metadata{.spec = Spec::image({2, 3}, u8), .axes = std::string(bytes), .frames = 2};
  io::resolution_in_axes(metadata.axes);
  const io::Change change{.in_place = false, .size = Size{6, 2}, .swaps_axes = true, .scale_y = 2};
  io::changed_axes(metadata, change, Spec::image({6, 2}, f32), bytes.size() % 4 != 0);
}

void boxes(std::string_view bytes) {
  constexpr std::array formats{BoxFileFormat::automatic, BoxFileFormat::yolo, BoxFileFormat::mot};
  const Given file(bytes, false);
  for (const BoxFileFormat format : formats) {
    try {
      read_boxes(file.path(), bytes.size() % 2 == 0 ? BoxFormat::xywh : BoxFormat::xyxy, format, {48, 64});
    } catch (const IoError&) {
    }
  }
}

struct Target {
  std::string_view name;
  void (*run)(std::string_view);
};

constexpr std::array targets{
    Target{"text", pipeline_text},
    Target{"boxes", boxes},
    Target{"kernel", [](std::string_view bytes) { read_kernel(Given(bytes, false).path()); }},
    Target{"pnm", [](std::string_view bytes) { read_format(bytes, "P"); }},
    Target{"bmp", [](std::string_view bytes) { read_format(bytes, "BM"); }},
    Target{"npy", [](std::string_view bytes) { read_format(bytes, "\x93NUMPY"); }},
    Target{"y4m", [](std::string_view bytes) { read_format(bytes, "YUV4MPEG2"); }},
    Target{"pfm", [](std::string_view bytes) { read_format(bytes, bytes.starts_with("PF") ? "PF" : "Pf"); }},
    Target{"webp", [](std::string_view bytes) { read_format(bytes, "RIFF"); }},
    Target{"axes", axes},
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

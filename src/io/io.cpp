#include <pixlane/io.hpp>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "io/decoder.hpp"
#include "io/in_order.hpp"
#include "io/samples.hpp"
#include "io/writer.hpp"

namespace pixlane {

FileInfo inspect(const std::filesystem::path& path, const ReadOptions& options) {
  const std::unique_ptr<io::Decoder> decoder = io::open_decoder(path.string(), options);
  FileInfo info{decoder->format(), {decoder->spec()}, decoder->frame().icc_profile};
  while (decoder->next_frame()) info.frames.push_back(decoder->spec());
  return info;
}

Image read(const std::filesystem::path& path, const ReadOptions& options) {
  return io::open_frame(io::Source(path.string()), options)->read_frame();
}

void read(const std::filesystem::path& path, const View& out, const ReadOptions& options) {
  io::read_into(*io::open_frame(io::Source(path.string()), options), out);
}

Image decode(std::span<const std::byte> bytes, const ReadOptions& options) {
  const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return io::open_frame(io::Source(contents, "the bytes"), options)->read_frame();
}

std::vector<Image> read_batch(const std::vector<std::filesystem::path>& paths, const ReadOptions& options) {
  std::vector<Image> images(paths.size());
  io::for_each_file(paths.size(), threads(), [&](std::size_t i) { images[i] = read(paths[i], options); });
  return images;
}

void io::read_into(Decoder& decoder, const View& out) {
  const Spec& spec = decoder.spec();
  const bool recodes = out.format() != spec.format() && (is_encoded(out.format()) || is_encoded(spec.format()));
  if (out.spec().dims() != spec.dims() || out.type() != spec.type() || out.spec().kind() != Kind::image || recodes) {
    fail("{} is {}, but the output is {}", decoder.name(), to_string(spec), to_string(out.spec()));
  }
  const Memory memory = out.memory() == Memory::unknown ? memory_of(out.data()) : out.memory();
  const bool direct = memory != Memory::device && out.spec().planes() == 1;
  const Image staged = direct ? Image() : Image(spec);
  const View rows = direct ? out : staged;
  decoder.read_rows(rows);
  if (io::is_bgr(out.format()) != io::is_bgr(spec.format())) io::swap_red_and_blue(rows);
  if (!direct) copy(staged, out);
}

std::vector<Image> read_frames(const std::filesystem::path& path, const ReadOptions& options) {
  const std::unique_ptr<io::Decoder> decoder = io::open_decoder(path.string(), options);
  std::vector<Image> frames{decoder->read_frame()};
  while (decoder->next_frame()) frames.push_back(decoder->read_frame());
  return frames;
}

void write(const std::filesystem::path& path, const Input& frames, const WriteOptions& options) {
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < frames.size(); ++i) bytes += frames[i].spec().bytes();
  WriteOptions sized = options;
  sized.big_tiff = options.big_tiff || bytes > io::most_classic_tiff_bytes;
  io::Writer writer(path.string(), sized);
  for (std::size_t i = 0; i < frames.size(); ++i) writer.write(frames[i]);
  writer.finish();
  writer.commit();
}

}  // namespace pixlane

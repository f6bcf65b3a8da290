#include "io/ffmpeg.hpp"

#include <algorithm>
#include <sstream>

#include "core/fail.hpp"

namespace pixlane::io {
namespace {

/// Whether the file's first box and its brand start with one of `starts`.
bool has_box(std::string_view head, std::initializer_list<std::string_view> starts) {
  return head.size() >= 12 &&
         std::ranges::any_of(starts, [&](std::string_view start) { return head.substr(4).starts_with(start); });
}

bool is_quicktime(std::string_view head) { return has_box(head, {"ftypqt", "moov", "mdat", "wide", "free"}); }

/// AVIF, HEIF and Canon's CR3 have the same boxes.
bool is_mp4(std::string_view head) {
  return has_box(head, {"ftyp"}) && !has_box(head, {"ftypqt", "ftypavi", "ftyphe", "ftypmif", "ftypmsf", "ftypcrx"});
}

/// It starts with a packet of its programs' or its services' table. Camcorders put a time before each packet.
bool is_transport_stream(std::string_view head) {
  const auto starts_at = [&](std::size_t at) {
    return head.size() > at + 2 && head.substr(at, 2) == "\x47\x40" && (head[at + 2] == 0 || head[at + 2] == 0x11);
  };
  return starts_at(0) || starts_at(4);
}

const std::vector<Container>& containers() {
  static const auto* const all = new std::vector<Container>{
      {FileFormat::mp4, "mp4", "MP4", {"mp4", "m4v"}, "mov", "mp4", " aac mp3 ac3 eac3 alac ", is_mp4},
      {FileFormat::mov,
       "mov",
       "QuickTime",
       {"mov"},
       "mov",
       "mov",
       " aac mp3 ac3 alac pcm_s16le pcm_s24le ",
       is_quicktime},
      {FileFormat::mkv,
       "mkv",
       "Matroska",
       {"mkv"},
       "matroska",
       "matroska",
       "",
       [](std::string_view head) { return head.starts_with("\x1A\x45\xDF\xA3"); }},
      // It is read as the Matroska that it is.
      {FileFormat::webm, "webm", "WebM", {"webm"}, "matroska", "webm", " opus vorbis ", nullptr},
      {FileFormat::avi,
       "avi",
       "AVI",
       {"avi"},
       "avi",
       "avi",
       " mp3 ac3 pcm_s16le ",
       [](std::string_view head) { return head.starts_with("RIFF") && head.rfind("AVI ") == 8; }},
      {FileFormat::mpegts,
       "mpegts",
       "MPEG-TS",
       {"ts", "mts", "m2ts", "mpegts"},
       "mpegts",
       "mpegts",
       " aac mp2 mp3 ac3 eac3 ",
       is_transport_stream},
      {FileFormat::gif, "gif", "GIF", {"gif"}, "gif", "gif", "", [](std::string_view head) {
         return head.starts_with("GIF8");
       }}};
  return *all;
}

}  // namespace

const Container& container_for(FileFormat format) {
  return *std::ranges::find(containers(), format, &Container::format);
}

std::vector<Codec> video_codecs() {
  std::vector<Codec> all;
  for (const Container& container : containers()) {
    const bool is_gif = container.format == FileFormat::gif;
    all.push_back({.format = container.format,
                   .name = container.name,
                   .title = container.title,
                   .extensions = container.extensions,
                   .types = is_gif ? std::vector{u8} : std::vector{u16, u8},
                   .channels = {1, 3},
                   .longest_side = 16384,
                   .many_frames = true,
                   .frames_alike = true,
                   .seeks = true,
                   .is_video = true,
                   .holds_sound = !is_gif,
                   .recognises = container.recognises,
                   .make_decoder = make_video_decoder,
                   .make_encoder = make_video_encoder});
  }
  return all;
}

Words& Words::operator<<(std::string_view phrase) {
  std::istringstream words{std::string(phrase)};
  for (std::string word; words >> word;) push_back(word);
  return *this;
}

Words& Words::add_file(const os::File& file, int index) {
  push_back("file:" + os::Child::path_to(file, index));
  return *this;
}

Words& Words::add_input(const Clip& clip, int index) {
  return (*this << fmt::format("-protocol_whitelist file -f {} -i", clip.demuxer)).add_file(clip.file, index);
}

std::unique_ptr<os::Child> start_ffmpeg(std::string_view program, const Words& options,
                                        const std::vector<const os::File*>& files, const std::string& name) {
  Words command;
  command << program << "-v error";
  command.insert(command.end(), options.begin(), options.end());
  try {
    return std::make_unique<os::Child>(command, files, name);
  } catch (const os::MissingProgram&) {
    fail<IoError>("{}: this format needs {}, which is not on the PATH; install ffmpeg 5.1 or later", name, program);
  }
}

void finish_ffmpeg(os::Child& child, const std::string& name, std::string_view problem) {
  const std::optional<std::string> said = child.wait();
  if (!said) return;
  constexpr int most_lines = 3;
  std::istringstream lines(*said);
  std::string causes;
  std::string line;
  for (int count = 0; count < most_lines && std::getline(lines, line); ++count) {
    // A line may start with an address in brackets, or with the path that stands for the file.
    const std::size_t end =
        line.starts_with('[') ? line.find("] ") : (line.starts_with("file:") ? line.find(": ") : std::string::npos);
    causes += (count > 0 ? "; " : "") + line.substr(end == std::string::npos ? 0 : end + 2);
  }
  fail<IoError>("{}: {}; ffmpeg says: {}", name, problem, causes);
}

}  // namespace pixlane::io

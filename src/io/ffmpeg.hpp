// Video files, which the user's ffmpeg reads and writes as a child process. It is given open files and the name of
// their format, so no path can be taken for an option or a protocol, and no file can lead it to another.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/codec.hpp"
#include "os/child.hpp"

namespace pixlane::io {

struct Container {
  FileFormat format;
  std::string_view name;
  std::string_view title;
  std::vector<std::string_view> extensions;
  std::string_view demuxer;
  std::string_view muxer;
  /// The codecs of sound that are copied into it, between spaces; others are encoded anew. Empty for any.
  std::string_view sounds;
  bool (*recognises)(std::string_view head);
};

const Container& container_for(FileFormat format);

/// The words of a command, to which a phrase adds each of its own.
class Words : public std::vector<std::string> {
 public:
  Words& operator<<(std::string_view phrase);
  /// `index` is its place among the child's files.
  Words& add_file(const os::File& file, int index);
  /// The same for a file that is an input, with its options.
  Words& add_input(const Clip& clip, int index);
};

/// `program` is ffmpeg or ffprobe, which then prints only errors. `name` is that of the video, for messages.
std::unique_ptr<os::Child> start_ffmpeg(std::string_view program, const Words& options,
                                        const std::vector<const os::File*>& files, const std::string& name);
/// Waits for it, and if it has failed or complained throws IoError with `problem` and its words.
void finish_ffmpeg(os::Child& child, const std::string& name, std::string_view problem);

std::unique_ptr<Decoder> make_video_decoder(Source source, const ReadOptions& options);
std::unique_ptr<Encoder> make_video_encoder(Sink& sink, const WriteOptions& options);

}  // namespace pixlane::io

// Reads a video file: ffprobe describes it, and ffmpeg pipes its frames upright, as Y4M or else as PAM.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/ffmpeg.hpp"
#include "io/samples.hpp"
#include "io/table.hpp"

namespace pixlane::io {
namespace {

constexpr std::string_view unreadable_video = "the video is damaged or cut off, or cannot be decoded";

/// Empty where ffprobe has no answer. It may go into a command, so it is one word.
std::string probed(const nlohmann::json& object, const char* key) {
  std::string word = object.value(key, "");
  const bool is_plain = std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-/.").find(c) != std::string_view::npos;
  });
  return is_plain && word != "unknown" && word != "reserved" && word != "N/A" ? word : "";
}

/// Where frames come at uneven times, the mean rate keeps the video as long as its sound.
std::string frame_rate_of(const nlohmann::json& stream) {
  std::string usual = probed(stream, "r_frame_rate");
  std::string mean = probed(stream, "avg_frame_rate");
  std::ranges::replace(usual, '/', ':');
  std::ranges::replace(mean, '/', ':');
  if (!is_ratio(mean) || !is_ratio(usual)) return is_ratio(mean) ? mean : (is_ratio(usual) ? usual : "");
  const double seconds = parse_number(probed(stream, "duration")).value_or(0);
  const double frames_apart = std::abs(ratio_of(usual) - ratio_of(mean)) * seconds;
  return seconds > 0 && frames_apart < 1 ? usual : mean;
}

/// Whether Y4M holds the frames as they are, and pixlane knows their matrix.
bool suits_y4m(std::string_view pixels, std::string_view matrix) {
  const auto is_layout = [&](std::string_view ratio) {
    return pixels == fmt::format("yuvj{}p", ratio) || pixels.starts_with(fmt::format("yuv{}p", ratio));
  };
  return (is_layout("420") || is_layout("422") || is_layout("444")) && !pixels.ends_with("be") &&
         (matrix.empty() || matrix == "bt709" || matrix == "bt470bg" || matrix == "smpte170m");
}

class FfmpegDecoder : public Decoder {
 public:
  FfmpegDecoder(Source from, const ReadOptions& options) : Decoder(std::move(from), options), options_(options) {
    clip_->demuxer = container_for(codec_by_contents(source().peek(12))->format).demuxer;
    clip_->file = source().as_file();
    Words command;
    command << "-nostdin -xerror";
    command.add_input(*clip_, 0);
    try {
      command << describe();
    } catch (const nlohmann::json::exception& error) {
      source().fail("ffprobe's answer is not as expected: {}", error.what());
    }
    child_ = start_ffmpeg("ffmpeg", command, {&clip_->file}, name());
  }

 private:
  std::string answer_of(std::string_view program, std::string_view options) {
    Words command;
    command.add_input(*clip_, 0) << options;
    const std::unique_ptr<os::Child> child = start_ffmpeg(program, command, {&clip_->file}, name());
    Source answer(child->take_output());
    std::string text;
    while (!answer.at_end()) text += answer.next_bytes();
    finish_ffmpeg(*child, name(), unreadable_video);
    return text;
  }

  /// ffmpeg gives every GIF alpha, and most have no use for it.
  bool starts_opaque() {
    return answer_of("ffmpeg", "-nostdin -frames:v 1 -vf alphaextract -f rawvideo pipe:1").find('\0') ==
           std::string::npos;
  }

  /// Fills in the clip, and gives the options for ffmpeg's output.
  std::string describe() {
    const nlohmann::json answer =
        nlohmann::json::parse(answer_of("ffprobe", "-of json -show_streams -show_entries format=start_time,duration"));
    const nlohmann::json* video = nullptr;
    for (const nlohmann::json& stream : answer.at("streams")) {
      const std::string kind = probed(stream, "codec_type");
      const bool is_picture = kind == "video" && stream.at("disposition").value("attached_pic", 0) == 0;
      if (is_picture && video == nullptr) {
        video = &stream;
      } else if (kind == "audio" && !probed(stream, "codec_name").empty()) {
        clip_->sounds.emplace(stream.at("index").get<int>(), probed(stream, "codec_name"));
      } else {
        metadata_.others.insert(kind == "subtitle" ? "subtitles" : "other tracks");
      }
    }
    if (video == nullptr) source().fail("the file has no video track");
    image_spec(video->value("width", 0), video->value("height", 0), 1, u8);
    check_pixels(video->value("width", 0), video->value("height", 0));
    const std::string pixels = probed(*video, "pix_fmt");
    const auto start = [](const nlohmann::json& of) { return parse_number(probed(of, "start_time")).value_or(0); };
    clip_->is_yuv = pixels.starts_with("yuv");
    clip_->matrix = clip_->is_yuv ? probed(*video, "color_space") : "";
    clip_->primaries = probed(*video, "color_primaries");
    clip_->transfer = probed(*video, "color_transfer");
    clip_->start_seconds = std::max(start(*video) - start(answer.at("format")), 0.0);
    frame_rate_ = frame_rate_of(*video);
    const std::optional<std::int64_t> frames = parse_integer(probed(*video, "nb_frames"));
    const double seconds = parse_number(probed(answer.at("format"), "duration")).value_or(0);
    clip_->frames = frames.value_or(std::llround(std::min(seconds * ratio_of(frame_rate_), 1e15)));
    is_still_ = clip_->demuxer == "gif" && frames == 1;
    // Frames are numbered anew, so that each comes once whatever its time.
    return fmt::format("-map 0:{} -vf settb=1,setpts=N -fps_mode passthrough -enc_time_base 1 {} {} pipe:1",
                       video->at("index").get<int>(),
                       suits_y4m(pixels, clip_->matrix)
                           ? "-strict -1 -f yuv4mpegpipe"
                           : "-sws_flags accurate_rnd+full_chroma_int -c:v pam -f image2pipe",
                       clip_->demuxer == "gif" && starts_opaque() ? "-pix_fmt rgb24" : "");
  }

  /// If the pipe ends too soon, ffmpeg knows why.
  template <class Action>
  auto from_pipe(Action action) {
    try {
      return action();
    } catch (const CutOff&) {
      finish_ffmpeg(*child_, name(), unreadable_video);
      throw;
    }
  }

  void open_pipe() {
    Source pipe(child_->take_output());
    if (pipe.at_end()) return;
    ReadOptions options = options_;
    if (!clip_->matrix.empty()) options.matrix = clip_->matrix == "bt709" ? "bt709" : "bt601";
    frames_ = open_decoder(std::move(pipe), options);
  }

  std::optional<Frame> start_frame() override {
    const bool has_frame = from_pipe([&] {
      if (frame_number() == 0) open_pipe();
      return frames_ && (frame_number() == 0 || frames_->next_frame());
    });
    if (!has_frame) {
      finish_ffmpeg(*child_, name(), unreadable_video);
      return std::nullopt;
    }
    return Frame{.stored = frames_->spec(),
                 .last = is_still_,
                 .held_because = "a video's frames are decoded whole",
                 .frame_rate = frame_rate_,
                 .provenance = {.video = frames_->frame().provenance.video, .clip = clip_, .metadata = metadata_}};
  }

  void decode(const View& rows, std::int64_t /*y*/) override {
    if (const std::optional<VideoOrigin>& video = frame().provenance.video; video && video->yuv)
      frames_->set_yuv_standard({video->yuv->bt709, video->yuv->full_range});
    from_pipe([&] { frames_->read_rows(rows); });
  }

  ReadOptions options_;
  std::shared_ptr<Clip> clip_ = std::make_shared<Clip>();
  Metadata metadata_;
  std::string frame_rate_;
  bool is_still_ = false;
  std::unique_ptr<os::Child> child_;
  std::unique_ptr<Decoder> frames_;
};

}  // namespace

std::unique_ptr<Decoder> make_video_decoder(Source source, const ReadOptions& options) {
  return make_decoder<FfmpegDecoder>(std::move(source), options);
}

}  // namespace pixlane::io

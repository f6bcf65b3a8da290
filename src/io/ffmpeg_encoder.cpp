// Writes a video file: gray or RGB frames are piped to ffmpeg, which takes the sound from the file that they came from.
#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/ffmpeg.hpp"

namespace pixlane::io {
namespace {

class FfmpegEncoder : public Encoder {
 public:
  FfmpegEncoder(Sink& sink, const WriteOptions& options)
      : sink_(sink), options_(options), container_(container_for(options.format.value())) {}

  void set_provenance(const Provenance& provenance) override {
    if (!child_) input_ = provenance;
  }

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    if (child_) return;
    const bool is_gray = spec.shape().channels == 1;
    const bool is_gif = container_.format == FileFormat::gif;
    const Clip* const clip = input_.change.is_whole_file && !is_gif ? input_.clip.get() : nullptr;
    std::vector<const os::File*> files{&sink_.file()};
    Words command;
    command << fmt::format("-nostdin -y -f rawvideo -pix_fmt {} -video_size {}x{} -framerate {}",
                           spec.type() == u8 ? (is_gray ? "gray" : "rgb24") : (is_gray ? "gray16le" : "rgb48le"),
                           spec.shape().width, spec.shape().height, options_.frame_rate);
    if (clip != nullptr && !clip->sounds.empty()) command << fmt::format("-itsoffset {:.6f}", clip->start_seconds);
    command << "-i pipe:0";
    if (clip != nullptr) {
      files.push_back(&clip->file);
      command.add_input(*clip, 1) << track_options(*clip);
    }
    command << "-fps_mode passthrough";
    command << (is_gif
                    ? "-vf split[a][b];[a]palettegen=stats_mode=single:reserve_transparent=0[p];[b][p]paletteuse=new=1"
                    : colour_options(spec) + " " + codec_options());
    if (options_.threads > 0) command << fmt::format("-threads {}", options_.threads);
    // The index goes first, so that a player can start before it has the whole file.
    if (container_.demuxer == "mov") command << "-movflags +faststart";
    command << "-f" << container_.muxer;
    command.add_file(sink_.file(), 0);
    child_ = start_ffmpeg("ffmpeg", command, files, sink_.name());
  }

  void write(const Band& band) override {
    const std::int64_t row_bytes = band.rows.spec().row_bytes();
    const std::int64_t at_once = band.rows.stride() == row_bytes ? band.rows.height() : 1;
    for (std::int64_t y = 0; y < band.rows.height(); y += at_once) {
      if (child_->write(band.rows.row(y), at_once * row_bytes)) continue;
      end_file();
      fail<IoError>("{}: cannot write: ffmpeg has ended before the last frame", sink_.name());
    }
  }

  void end_file() override { finish_ffmpeg(*child_, sink_.name(), "cannot write"); }

 private:
  std::string track_options(const Clip& clip) const {
    const int tags_from = input_.metadata ? 1 : -1;
    std::string options = fmt::format("-map 0:v -map_metadata {0} -map_chapters {0}", tags_from);
    for (int track = 0; const auto& [stream, codec] : clip.sounds) {
      options += fmt::format(" -map 1:{}", stream);
      if (container_.sounds.empty() || container_.sounds.find(" " + codec + " ") != std::string_view::npos)
        options += fmt::format(" -c:a:{} copy", track);
      ++track;
    }
    return options;
  }

  /// The input's matrix, and its tags or its lack of them, so that a player shows both files alike. Otherwise BT.709.
  std::string colour_options(const Spec& spec) const {
    const Clip* const clip = input_.clip.get();
    const bool is_bt709 =
        input_.video && input_.video->yuv ? input_.video->yuv->bt709 : clip == nullptr || !clip->is_yuv;
    const std::string matrix = is_bt709 ? "bt709" : (clip != nullptr ? clip->matrix : "");
    const std::string_view converts =
        matrix.starts_with("bt2020")
            ? "bt2020"
            : (matrix == "bt709" || matrix == "smpte240m" ? std::string_view(matrix) : "bt601");
    // 4:2:0, which is all that many players take, needs even sizes.
    std::string options = fmt::format(
        "-vf "
        "pad=ceil(iw/2)*2:ceil(ih/"
        "2)*2,scale=out_color_matrix={}:out_range=tv:flags=area+accurate_rnd+full_chroma_inp,format={},setsar={}:max="
        "1000 -color_range tv",
        converts, spec.type() == u8 ? "yuv420p" : "yuv420p10le", pixel_aspect(spec));
    if (!matrix.empty()) options += " -colorspace " + matrix;
    if (clip != nullptr && !clip->primaries.empty()) options += " -color_primaries " + clip->primaries;
    if (clip != nullptr && !clip->transfer.empty()) {
      // ffprobe's names for these two are not ffmpeg's.
      const std::string& transfer = clip->transfer;
      options += " -color_trc " + (transfer == "bt470m" ? "gamma22" : (transfer == "bt470bg" ? "gamma28" : transfer));
    }
    return options;
  }

  /// Pixels that were not square stay so, unless a resize has changed their shape.
  double pixel_aspect(const Spec& spec) const {
    const Change& change = input_.change;
    const bool keeps_shape = change.size == Size{spec.shape().height, spec.shape().width} &&
                             std::abs(change.scale_x / change.scale_y - 1) < 0.01;
    if (!input_.video || !keeps_shape) return 1;
    for (const std::string& tag : input_.video->tags) {
      if (tag.starts_with('A') && is_ratio(tag.substr(1)))
        return std::pow(ratio_of(tag.substr(1)), change.swaps_axes ? -1 : 1);
    }
    return 1;
  }

  /// The default quality is a rate factor of 18, at which H.264 looks like its input.
  std::string codec_options() const {
    const long factor = std::lround(14 + 0.37 * (100 - options_.quality));
    if (container_.format == FileFormat::webm)
      return fmt::format("-c:v libvpx-vp9 -crf {} -b:v 0 -deadline realtime -cpu-used 6 -row-mt 1", factor + 10);
    return fmt::format("-c:v h264 -crf {} -preset veryfast", factor);
  }

  Sink& sink_;
  WriteOptions options_;
  const Container& container_;
  Provenance input_;
  std::unique_ptr<os::Child> child_;
};

}  // namespace

std::unique_ptr<Encoder> make_video_encoder(Sink& sink, const WriteOptions& options) {
  return make_encoder<FfmpegEncoder>(sink, options);
}

}  // namespace pixlane::io

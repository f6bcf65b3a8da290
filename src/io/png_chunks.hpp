// The chunks of a PNG file that libpng passes over or reaches too late: its metadata, and its animation.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/decoder.hpp"

namespace pixlane::io {

/// With its length and checksum, as it stands in a file.
std::string png_chunk(std::string_view type, std::string_view data);

struct PngSurvey {
  int orientation = 1;
  Metadata metadata{};
  /// Of an animated PNG; 0 for a still one.
  std::int64_t frames = 0;
  /// By the first frame's delay.
  std::string frame_rate{};
};

/// Leaves `source`, which is seekable, at its start. Damage is left for the decoder to find.
PngSurvey survey_png(Source& source);

std::unique_ptr<Decoder> make_animated_png_decoder(Source source, const ReadOptions& options, const PngSurvey& survey);

}  // namespace pixlane::io

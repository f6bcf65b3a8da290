// PNG, JPEG and BMP files that follow one another in a pipe, as the frames of one file.
#pragma once

#include <memory>

#include "io/codec.hpp"

namespace pixlane::io {

/// Whether the end of such a file can be found without decoding it.
bool can_be_concatenated(const Codec& codec);

std::unique_ptr<Decoder> make_concatenated_decoder(Source source, const ReadOptions& options);

}  // namespace pixlane::io

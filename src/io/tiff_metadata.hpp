// A TIFF page's tags that are not about how its samples are stored.
#pragma once

#include "io/metadata.hpp"
#include "io/tiff_file.hpp"

namespace pixlane::io {

/// Of the current directory.
Metadata read_tiff_metadata(const TiffFile& file, Source& source);

/// For the directory that is being made, before any of its samples are written.
void write_tiff_metadata(const Metadata& metadata, TiffFile& file, Sink& sink);

}  // namespace pixlane::io

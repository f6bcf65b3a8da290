// Reads and writes EXIF, as a block in a JPEG, PNG or WebP file or as directories of a TIFF.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/metadata.hpp"

namespace pixlane::io {

/// What a JPEG has before the block, and some PNG and WebP files too.
inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// Gives `metadata` the EXIF of the directory at `offset`, and its resolution if it has none yet. Returns the
/// orientation, which is 1 where that is missing or damaged.
int read_exif(TagReader& reader, std::uint64_t offset, Metadata& metadata);
/// The same for a block, with or without the prefix.
int read_exif(std::string_view block, Metadata& metadata);

/// Makes the tags true of an upright image of `size`. Those that name places in the image go if it `has_moved`.
void update_exif(Exif& exif, Size size, bool has_moved);

/// Adds the directories below the main one, and gives the tags that point to them.
Tags add_exif_directories(const Exif& exif, TagWriter& writer);
/// Without the prefix, and with no thumbnail. Empty if there is no EXIF.
std::string exif_block(const Metadata& metadata);

/// Where a JPEG's further pictures start, counted from `index`, which is its multi-picture block after "MPF\0".
std::vector<std::int64_t> extra_picture_offsets(std::string_view index);

/// A maker's note has offsets of its own inside, so it is only whole at its old place in a block.
inline constexpr std::uint16_t maker_note_tag = 0x927C;

}  // namespace pixlane::io

// The tags of EXIF and its kin that matter here, and how to apply the orientation.
#pragma once

#include <cstdint>
#include <pixlane/view.hpp>
#include <string_view>
#include <vector>

namespace pixlane::io {

/// From 1 to 8. `tiff` is the EXIF block after its "Exif\0\0". A damaged block gives 1, as a missing tag does.
int exif_orientation(std::string_view tiff);

/// Where a JPEG's further pictures start, counted from `index`, which is its multi-picture block after "MPF\0".
std::vector<std::int64_t> extra_picture_offsets(std::string_view index);

Spec upright_spec(const Spec& stored, int orientation);

/// Fills `rows` with the rows of the upright image from `y`.
void copy_upright(const ConstView& stored, int orientation, std::int64_t y, const View& rows);

}  // namespace pixlane::io

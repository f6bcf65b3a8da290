// The orientation tag of EXIF and TIFF: finding it, and applying it.
#pragma once

#include <cstdint>
#include <pixlane/view.hpp>
#include <string_view>

namespace pixlane::io {

/// From 1 to 8. `tiff` is the EXIF block after its "Exif\0\0". A damaged block gives 1, as a missing tag does.
int exif_orientation(std::string_view tiff);

Spec upright_spec(const Spec& stored, int orientation);

/// Fills `rows` with the rows of the upright image from `y`.
void copy_upright(const ConstView& stored, int orientation, std::int64_t y, const View& rows);

}  // namespace pixlane::io

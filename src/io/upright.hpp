// Turns an image as its orientation tag says. The orientations are EXIF's, from 1 to 8.
#pragma once

#include <cstdint>
#include <pixlane/view.hpp>

namespace pixlane::io {

Spec upright_spec(const Spec& stored, int orientation);

/// Fills `rows` with the rows of the upright image from `y`.
void copy_upright(const ConstView& stored, int orientation, std::int64_t y, const View& rows);

}  // namespace pixlane::io

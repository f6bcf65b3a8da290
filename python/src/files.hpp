// What the bindings of image files and of videos share.
#pragma once

#include <filesystem>

#include "arrays.hpp"

namespace pixlane::python {

using Path = std::filesystem::path;

/// A NumPy array that owns the packed value, or for YUV and packed formats a View of its bytes.
nb::object array_of(const Image& image);

}  // namespace pixlane::python

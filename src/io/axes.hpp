// The descriptions in which ImageJ and OME-TIFF give a stack's axes and the size of its pixels.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/metadata.hpp"

namespace pixlane::io {

inline bool is_imagej(std::string_view description) { return description.starts_with("ImageJ="); }
/// Whether a TIFF's description is one of the two.
bool describes_axes(std::string_view description);

/// The size of a pixel in an OME description, if it has one.
std::optional<Resolution> resolution_in_axes(const std::string& description);

/// `metadata.axes` for frames of `spec`; empty if nothing of it is true. Without `keeps_axes`, only a unit is left.
std::string changed_axes(const Metadata& metadata, const Change& change, const Spec& spec, bool keeps_axes);

}  // namespace pixlane::io

// What a file says about its image, and how much of that is still true of a result.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/geometry.hpp"
#include "io/tags.hpp"

namespace pixlane::io {

struct Codec;

/// Pixels in a unit of length.
struct Resolution {
  /// TIFF's numbers. With `none` it is only an aspect, unless ImageJ's description names the unit.
  enum Unit : std::uint8_t { none = 1, inch, centimetre };

  double x = 0;
  double y = 0;
  Unit unit = none;

  /// Absent for numbers that say nothing.
  static std::optional<Resolution> of(double x, double y, Unit unit);
  static std::optional<Resolution> in_a_metre(double x, double y);
  /// What turns its numbers into pixels in a metre, if it has a unit.
  double units_in_a_metre() const { return unit == inch ? 100 / 2.54 : 100; }
};

/// The main directory has only descriptive tags, and none has pointers to the others.
struct Exif {
  Tags main{};
  Tags photo{};
  Tags gps{};
  Tags interoperability{};
  bool big_endian = false;

  bool empty() const { return main.empty() && photo.empty() && gps.empty(); }
};

struct Metadata {
  /// The upright frame that it is about, and the orientation that this was stored in.
  Spec spec{};
  int orientation = 1;
  std::optional<Resolution> resolution{};
  Exif exif{};
  /// ImageJ's or OME's description of a TIFF's axes and pixel sizes, and the frames of that file.
  std::string axes{};
  std::int64_t frames = 1;
  Tags geotiff{};
  /// GDAL's value for missing data, as text.
  std::string missing_value{};
  /// A FITS header without the cards that say how samples are stored. Those of its world coordinates are apart.
  std::vector<std::string> cards{};
  std::vector<std::string> coordinate_cards{};
  /// The names of what else the file has, such as "XMP". No encoder writes it.
  std::set<std::string> others{};
};

/// What a pipeline has made of the frame that metadata is about.
struct Change {
  /// Whether each pixel is where it was.
  bool in_place = true;
  /// The size that its crops, turns and resizes give. Absent if pixels have moved in another way, as by a warp.
  std::optional<Size> size{};
  bool swaps_axes = false;
  /// How much longer each side of an object is, along the result's axes.
  double scale_x = 1;
  double scale_y = 1;
  /// The output has a frame for each of one input file's, and no others.
  bool is_whole_file = false;
};

/// What is true of a frame of `spec` and has a place in the format. Adds the names of the rest to `lost`.
Metadata carried(Metadata metadata, Change change, const Spec& spec, const Codec& codec, std::set<std::string>& lost);

}  // namespace pixlane::io

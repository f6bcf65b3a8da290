#include "io/metadata.hpp"

#include <cmath>

#include "io/axes.hpp"
#include "io/codec.hpp"
#include "io/exif.hpp"

namespace pixlane::io {
namespace {

/// Makes `change` count from the frame as it was stored, and takes a size that it did not foresee for any movement.
Change from_stored(Change change, const Metadata& metadata, Size result) {
  if (change.size != result) change.size.reset();
  change.in_place = change.in_place && change.size && metadata.orientation == 1;
  change.swaps_axes = change.swaps_axes != (metadata.orientation >= 5);
  return change;
}

void carry_exif(Metadata& metadata, const Codec& codec, std::set<std::string>& lost) {
  const auto fits = [&] { return std::ssize(exif_block(metadata)) <= codec.most_exif_bytes; };
  if (find_tag(metadata.exif.photo, maker_note_tag) != nullptr && (codec.format == FileFormat::tiff || !fits())) {
    remove_tags(metadata.exif.photo, {maker_note_tag});
    lost.insert("maker's note");
  }
  if (fits()) return;
  metadata.exif = {};
  lost.insert("EXIF");
}

}  // namespace

std::optional<Resolution> Resolution::of(double x, double y, Unit unit) {
  if (!(x > 0 && y > 0 && x < 1e18 && y < 1e18) || (unit == none && x == 1 && y == 1)) return std::nullopt;
  return Resolution{x, y, unit};
}

std::optional<Resolution> Resolution::in_a_metre(double x, double y) {
  // Most are whole dots per inch, rounded to the metre.
  constexpr double metres = 0.0254;
  const auto is_whole = [](double dots) { return std::round(std::round(dots * metres) / metres) == dots; };
  if (is_whole(x) && is_whole(y)) return of(std::round(x * metres), std::round(y * metres), inch);
  return of(x / 100, y / 100, centimetre);
}

Metadata carried(Metadata metadata, Change change, const Spec& spec, const Codec& codec, std::set<std::string>& lost) {
  const Size size{spec.shape().height, spec.shape().width};
  change = from_stored(change, metadata, size);
  const bool is_tiff = codec.format == FileFormat::tiff;
  const bool is_fits = codec.format == FileFormat::fits;
  const auto keep_if = [&](bool keeps, auto& part, const char* name) {
    if (keeps || part.empty()) return;
    part.clear();
    lost.insert(name);
  };
  lost.merge(metadata.others);
  if (metadata.spec.type() == f64 && spec.type() != f64) lost.insert("64-bit precision");
  keep_if(is_tiff && change.in_place, metadata.geotiff, "GeoTIFF tags");
  keep_if(is_tiff && (spec.type() == metadata.spec.type() || spec.type() == f32), metadata.missing_value,
          "value for missing data");
  keep_if(is_fits, metadata.cards, "FITS header");
  keep_if(is_fits && change.in_place, metadata.coordinate_cards, "world coordinates");
  // BLANK is a stored integer, which means another value in another type.
  if (spec.type() != metadata.spec.type())
    std::erase_if(metadata.cards, [](const std::string& card) { return card.starts_with("BLANK "); });

  const bool keeps_axes = is_tiff && change.is_whole_file && spec.shape().channels == metadata.spec.shape().channels;
  if (!keeps_axes && !metadata.axes.empty() && metadata.frames > 1) lost.insert("axes");
  const bool had_axes = !metadata.axes.empty();
  metadata.axes = is_tiff ? changed_axes(metadata, change, spec, keeps_axes) : "";
  if (had_axes && metadata.axes.empty()) lost.insert("ImageJ or OME description");

  // ImageJ's unit is in its description, so there a resolution of 1 is a size too.
  if (!metadata.resolution && metadata.axes.find("\nunit=") != std::string::npos) metadata.resolution = {1, 1};
  if (std::optional<Resolution>& resolution = metadata.resolution) {
    if (change.swaps_axes) std::swap(resolution->x, resolution->y);
    resolution->x *= change.scale_x;
    resolution->y *= change.scale_y;
    if (!change.size || !codec.holds_resolution || (resolution->unit == Resolution::none && !is_tiff)) {
      resolution.reset();
      lost.insert("resolution");
    }
  }
  update_exif(metadata.exif, size, !change.in_place);
  carry_exif(metadata, codec, lost);
  return metadata;
}

}  // namespace pixlane::io

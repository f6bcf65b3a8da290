#include "io/axes.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "io/samples.hpp"

namespace pixlane::io {
namespace {

std::string changed_imagej(const std::string& description, const Change& change, bool keeps_axes) {
  std::istringstream lines(description);
  std::string changed;
  for (std::string line; std::getline(lines, line);) {
    const std::string key = line.substr(0, line.find('='));
    const auto is = [&](std::initializer_list<std::string_view> keys) { return std::ranges::count(keys, key) > 0; };
    // With "images", ImageJ takes uncompressed frames to follow one another, and libtiff puts directories between them.
    // The range to display and the calibration of levels are those of the old samples.
    if (is({"images", "min", "max", "cf", "c0", "c1", "c2", "c3", "c4", "vunit"})) continue;
    if (!keeps_axes && is({"channels", "slices", "frames", "hyperstack", "mode", "order"})) continue;
    if ((!change.in_place && is({"xorigin", "yorigin"})) || (!change.size && is({"unit", "yunit"}))) continue;
    changed += line + '\n';
  }
  return changed;
}

/// Some writers give the elements a prefix.
pugi::xpath_node_set elements(const pugi::xml_node& within, std::string_view name) {
  return within.select_nodes(fmt::format(".//*[local-name()='{}']", name).c_str());
}

void change_pixel_size(pugi::xml_node pixels, const Change& change) {
  for (pugi::xml_attribute each = pixels.first_attribute(); each;) {
    pugi::xml_attribute attribute = std::exchange(each, each.next_attribute());
    std::string name = attribute.name();
    constexpr std::string_view start = "PhysicalSize";
    if (!name.starts_with(start) || (name[start.size()] != 'X' && name[start.size()] != 'Y')) continue;
    if (!change.size) {
      pixels.remove_attribute(attribute);
      continue;
    }
    char& axis = name[start.size()];
    if (change.swaps_axes) axis = axis == 'X' ? 'Y' : 'X';
    attribute.set_name(name.c_str());
    if (name.size() > start.size() + 1) continue;
    attribute.set_value(
        fmt::format("{}", attribute.as_double() / (axis == 'X' ? change.scale_x : change.scale_y)).c_str());
  }
}

std::string changed_ome(const Metadata& metadata, const Change& change, const Spec& spec) {
  const std::map<Type, const char*> types{{u8, "uint8"},  {u16, "uint16"}, {i16, "int16"}, {u32, "uint32"},
                                          {i32, "int32"}, {f32, "float"},  {f64, "double"}};
  pugi::xml_document document;
  if (!document.load_string(metadata.axes.c_str(), pugi::parse_default | pugi::parse_declaration)) return "";
  double planes = 0;
  for (const pugi::xpath_node& found : elements(document, "Pixels")) {
    pugi::xml_node pixels = found.node();
    const auto size = [&](const char* name) { return pixels.attribute(name).as_double(); };
    const Shape before = metadata.spec.shape();
    if (size("SizeX") != static_cast<double>(before.width) || size("SizeY") != static_cast<double>(before.height))
      return "";
    planes += size("SizeZ") * size("SizeT") * size("SizeC") / static_cast<double>(before.channels);
    pixels.attribute("SizeX").set_value(spec.shape().width);
    pixels.attribute("SizeY").set_value(spec.shape().height);
    pixels.attribute("Type").set_value(types.at(spec.type()));
    pixels.attribute("BigEndian").set_value(false);
    pixels.attribute("Interleaved").set_value(before.channels > 1);
    pixels.remove_attribute("SignificantBits");
    change_pixel_size(pixels, change);
  }
  // Otherwise it describes a set of files, or bands that have become frames.
  if (planes != static_cast<double>(metadata.frames)) return "";
  const auto remove_all = [&](std::string_view name) {
    pugi::xpath_node_set found = elements(document, name);
    // From the last, so that one inside another goes first.
    found.sort(true);
    for (const pugi::xpath_node& each : found) each.node().parent().remove_child(each.node());
  };
  // These name the old file. Without them the planes are in the file that has the description.
  remove_all("UUID");
  document.document_element().remove_attribute("UUID");
  if (!change.in_place) {
    remove_all("ROI");
    remove_all("ROIRef");
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace

bool describes_axes(std::string_view description) {
  return is_imagej(description) ||
         (description.starts_with('<') && description.find("openmicroscopy.org/Schemas/OME") != std::string_view::npos);
}

std::optional<Resolution> resolution_in_axes(const std::string& description) {
  pugi::xml_document document;
  if (is_imagej(description) || !document.load_string(description.c_str())) return std::nullopt;
  const pugi::xml_node pixels = elements(document, "Pixels").first().node();
  const auto in_a_centimetre = [&](const std::string& name) {
    const std::map<std::string_view, double> units{{"", 1e4}, {"\xC2\xB5m", 1e4}, {"nm", 1e7}, {"mm", 10}, {"cm", 1}};
    const auto unit = units.find(pixels.attribute((name + "Unit").c_str()).value());
    const double size = pixels.attribute(name.c_str()).as_double();
    return unit != units.end() && size > 0 ? unit->second / size : 0;
  };
  return Resolution::of(in_a_centimetre("PhysicalSizeX"), in_a_centimetre("PhysicalSizeY"), Resolution::centimetre);
}

std::string changed_axes(const Metadata& metadata, const Change& change, const Spec& spec, bool keeps_axes) {
  if (is_imagej(metadata.axes)) return changed_imagej(metadata.axes, change, keeps_axes);
  return keeps_axes && !metadata.axes.empty() ? changed_ome(metadata, change, spec) : "";
}

}  // namespace pixlane::io

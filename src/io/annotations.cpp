// The box files of annotation tools and data sets: COCO's JSON, Pascal VOC's XML, and YOLO's and MOT's text.
#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "core/fail.hpp"
#include "io/box_file.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

std::vector<TableLine> rows_without_comments(const std::string& text) {
  std::vector<TableLine> lines = split_table(text);
  std::erase_if(lines, [](const TableLine& line) { return line.is_comment; });
  return lines;
}

/// Programs write these files, so a comma is never part of a number.
std::array<double, 4> four_numbers(const std::string& path, const TableLine& line, std::size_t first) {
  std::array<double, 4> numbers{};
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<double> number = parse_number(line.cells[first + i]);
    if (!number) fail_at_line(path, line, "'{}' in column {} is not a number", line.cells[first + i], first + i + 1);
    numbers[i] = *number;
  }
  return numbers;
}

}  // namespace

void BoxTable::add(const std::array<double, 4>& box, BoxFormat format, int line, const std::string& frame_name) {
  const double from = format == BoxFormat::xyxy ? 1 : 0;
  boxes.push_back({static_cast<float>(box[0]), static_cast<float>(box[1]), static_cast<float>(box[2] + from * box[0]),
                   static_cast<float>(box[3] + from * box[1])});
  lines.push_back({line, {frame_name}});
}

Box in_pixels(const Box& box, Size image) {
  Box scaled{};
  // To a 256th of a pixel, so that a box that was whole pixels before it became fractions is so again.
  for (std::size_t i = 0; i < box.size(); ++i) {
    const double pixels = double{box[i]} * static_cast<double>(i % 2 == 0 ? image.width : image.height);
    scaled[i] = static_cast<float>(std::round(pixels * 256) / 256);
  }
  return scaled;
}

void read_coco(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table) try {
  // Outlines are most of such a file.
  const auto is_needed = [](int /*depth*/, nlohmann::json::parse_event_t event, const nlohmann::json& parsed) {
    return event != nlohmann::json::parse_event_t::key || (parsed != "segmentation" && parsed != "keypoints");
  };
  const nlohmann::json file = nlohmann::json::parse(text, is_needed);
  const auto id_of = [](const nlohmann::json& id) {
    return id.is_string() ? id.get<std::string>() : std::to_string(id.get<std::int64_t>());
  };
  // A detector's results are a bare list, whose images are known only by their numbers.
  const bool lists_images = file.contains("images");
  std::map<std::string, std::string> names;
  if (lists_images) {
    for (const nlohmann::json& image : file.at("images"))
      names[id_of(image.at("id"))] = table.images.emplace_back(image.at("file_name").get<std::string>());
  }
  for (const nlohmann::json& annotation : file.is_array() ? file : file.at("annotations")) {
    const std::string id = id_of(annotation.at("image_id"));
    if (lists_images && !names.contains(id))
      fail<IoError>("{}: a box has the image_id {}, which no image has", path, id);
    if (annotation.at("bbox").size() != 4) fail<IoError>("{}: a bbox of image {} does not have 4 numbers", path, id);
    if (!lists_images) table.images.push_back(id);
    table.add(annotation.at("bbox").get<std::array<double, 4>>(), format, 0, lists_images ? names[id] : id);
  }
  table.frame = BoxColumn{0, "image", BoxColumn::Meaning::name};
} catch (const nlohmann::json::exception& error) {
  const std::string_view cause = error.what();
  fail<IoError>("{}: this is not COCO's JSON: {}", path, cause.substr(cause.find(' ') + 1));
}

void read_voc(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_string(text.c_str(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed) fail<IoError>("{}: the XML is damaged at byte {}: {}", path, parsed.offset, parsed.description());
  const pugi::xml_node annotation = document.child("annotation");
  if (!annotation) fail<IoError>("{}: this is not Pascal VOC's XML, which starts with <annotation>", path);
  const std::string name = annotation.child_value("filename");
  for (const pugi::xml_node object : annotation.children("object")) {
    const auto edge = [&](const char* key) {
      const std::optional<double> number = parse_number(object.child("bndbox").child_value(key));
      if (!number) fail<IoError>("{}: an object's bndbox has no number for {}", path, key);
      return *number;
    };
    // Pixels count from 1, and the last is inside the box.
    const double x = edge("xmin") - 1;
    const double y = edge("ymin") - 1;
    table.add({x, y, edge("xmax") - x, edge("ymax") - y}, format, 0, name);
  }
  if (!name.empty()) table.frame = BoxColumn{0, "filename", BoxColumn::Meaning::name};
}

void read_yolo(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table) {
  table.is_relative = true;
  for (const TableLine& line : rows_without_comments(text)) {
    if (line.cells.size() != 5 && line.cells.size() != 6)
      fail_at_line(path, line,
                   "YOLO's lines are a class, a centre, a size and perhaps a score, but this has {} columns",
                   line.cells.size());
    const std::array<double, 4> box = four_numbers(path, line, 1);
    // Labels that were rounded, or reach over the image's edge, may be a little more than 1.
    constexpr double most = 1.5;
    if (!(std::ranges::max(box) <= most))
      fail_at_line(path, line, "YOLO's numbers are fractions of the image's size, and these are not");
    table.add({box[0] - box[2] / 2, box[1] - box[3] / 2, box[2], box[3]}, format, line.number, "");
  }
}

void read_mot(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table) {
  std::vector<TableLine> lines = rows_without_comments(text);
  if (!lines.empty() && count_numbers(lines[0]) == 0) lines.erase(lines.begin());
  for (const TableLine& line : lines) {
    if (line.cells.size() < 6 || !(parse_number(line.cells[0]) >= 1))
      fail_at_line(path, line, "MOT's lines start with a frame from 1, an id, and left, top, width and height");
    table.add(four_numbers(path, line, 2), format, line.number, line.cells[0]);
  }
  table.frame = BoxColumn{0, "frame", BoxColumn::Meaning::from_one};
}

}  // namespace pixlane::io

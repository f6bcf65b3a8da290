#include "ops/conventions.hpp"

#include <array>
#include <cmath>

#include "ops/registry.hpp"

namespace pixlane::ops {

std::optional<RgbOptions> yuv_conversion(const graph::NodeData& node) {
  if (node.op != find("rgb")) return std::nullopt;
  return RgbOptions{.matrix = node.choice<YuvMatrix>("matrix"), .range = node.choice<YuvRange>("range")};
}

Movement movement_of(const graph::NodeData& node) {
  const std::string_view name = node.op != nullptr ? node.op->info.name : "";
  if (name == "crop" || name == "pad" || name == "flip") return Movement::shifts;
  if (name == "rotate90") return node.integer("turns") % 2 != 0 ? Movement::swaps_axes : Movement::shifts;
  if (name == "warp" || name == "remap" || name == "regions") return Movement::other;
  if (name != "resize") return Movement::none;
  const auto has_word = [&](std::string_view word) {
    return std::ranges::count(node.arguments, Argument(std::string(word))) > 0;
  };
  if (has_word("height")) return Movement::to_height;
  return has_word("pad") ? Movement::fits : (has_word("cover") ? Movement::covers : Movement::stretches);
}

std::optional<std::string_view> bayer_order(const graph::NodeData& node) {
  if (node.op != find("demosaic")) return std::nullopt;
  // GenICam's four names come first among the words, in this order.
  constexpr std::array<std::string_view, 4> orders{"rggb", "grbg", "gbrg", "bggr"};
  return orders[node.choice<std::size_t>("order") % orders.size()];
}

bool makes_signed_bins(const graph::NodeData& node) {
  return node.op == find("orientation_histogram") && node.flag("signed");
}

bool makes_labels(const graph::NodeData& node) { return node.op == find("label"); }

bool takes_corners(const graph::NodeData& node) { return node.takes_boxes() && node.word("format") == "xyxy"; }

bool refuses_invalid_boxes(const graph::NodeData& node) {
  return node.takes_boxes() && node.word("invalid") == "error";
}

std::optional<std::int64_t> matrix_columns(const graph::NodeData& node, std::int64_t count) {
  const std::string_view name = node.op->info.name;
  if (name == "warp") return 3;
  if (name == "color_matrix" && count >= 9) return count / 3;
  if (name == "filter" || name == "convolve") return std::llround(std::sqrt(count));
  return std::nullopt;
}

}  // namespace pixlane::ops

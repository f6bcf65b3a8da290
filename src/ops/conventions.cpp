#include "ops/conventions.hpp"

#include <cmath>

#include "ops/registry.hpp"

namespace pixlane::ops {

std::optional<RgbOptions> yuv_conversion(const graph::NodeData& node) {
  if (node.op != find("rgb")) return std::nullopt;
  return RgbOptions{.matrix = node.choice<YuvMatrix>("matrix"), .range = node.choice<YuvRange>("range")};
}

bool makes_signed_bins(const graph::NodeData& node) {
  return node.op == find("orientation_histogram") && node.flag("signed");
}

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

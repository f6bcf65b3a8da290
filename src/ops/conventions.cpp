#include "ops/conventions.hpp"

#include "ops/registry.hpp"

namespace pixlane::ops {

std::optional<RgbOptions> yuv_conversion(const graph::NodeData& node) {
  if (node.op != find("rgb")) return std::nullopt;
  return RgbOptions{.matrix = node.choice<YuvMatrix>("matrix"), .range = node.choice<YuvRange>("range")};
}

bool makes_signed_bins(const graph::NodeData& node) {
  return node.op == find("orientation_histogram") && node.flag("signed");
}

bool takes_corners(const graph::NodeData& node) {
  return node.op != nullptr && node.op->takes_boxes && node.word("format") == "xyxy";
}

bool refuses_invalid_boxes(const graph::NodeData& node) {
  return node.op != nullptr && node.op->takes_boxes && node.word("invalid") == "error";
}

}  // namespace pixlane::ops

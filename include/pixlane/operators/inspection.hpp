// Finding and measuring parts. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators/measure.hpp>
#include <vector>

namespace pixlane {

PIXLANE_API Node match_template(const Node& image, const Node& pattern);
PIXLANE_API Node peak(const Node& image);

enum class ProjectMethod : std::uint8_t { mean, sum, min, max };
struct ProjectOptions {
  ProjectMethod method = ProjectMethod::mean;
};
PIXLANE_API Node project(const Node& image, Axis onto, const ProjectOptions& options = {});

PIXLANE_API Node distance(const Node& mask);

struct FillHolesOptions {
  int connectivity = 4;
};
PIXLANE_API Node fill_holes(const Node& mask, const FillHolesOptions& options = {});

PIXLANE_API Node component_properties(const Node& mask, const Node& image, const ComponentsOptions& options = {});

struct DrawBoxesOptions {
  /// One number, or one for each channel. Empty for the default.
  std::vector<double> color{};
  int thickness = 1;
  BoxFormat format = BoxFormat::xywh;
};
PIXLANE_API Node draw_boxes(const Node& image, const Node& boxes, const DrawBoxesOptions& options = {});

}  // namespace pixlane

// Channels, colour spaces and contrast. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {

PIXLANE_API Node select_channels(const Node& image, const std::vector<int>& channels);
PIXLANE_API Node color_matrix(const Node& image, const Matrix& matrix);

PIXLANE_API Node hsv(const Node& image);
PIXLANE_API Node from_hsv(const Node& image);
PIXLANE_API Node lab(const Node& image);
PIXLANE_API Node from_lab(const Node& image);

PIXLANE_API Node equalize(const Node& image);

struct ClaheOptions {
  double clip = 40;
  std::vector<int> tiles{8};  ///< Across and down, or one count for both.
};
PIXLANE_API Node clahe(const Node& image, const ClaheOptions& options = {});

}  // namespace pixlane

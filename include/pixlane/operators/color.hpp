// Colour, tone and sensor formats. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {

PIXLANE_API Node select_channels(const Node& image, const std::vector<int>& channels);
PIXLANE_API Node color_matrix(const Node& image, const Matrix& matrix);

}  // namespace pixlane

// Pictures of values that are not one image: orientation histograms, and many patches.
#pragma once

#include <pixlane/view.hpp>
#include <vector>

namespace pixlane::io {

/// A gray `u8` picture of rows x columns x bins on the host. Each cell is a star with a stroke for each bin, along the
/// edge that the bin stands for and brighter for more votes. A signed bin has half a stroke, along its gradient.
Image draw_histograms(const ConstView& cells, bool is_signed);

/// Images of one spec in rows, with a gap between them.
Image contact_sheet(const std::vector<Image>& tiles);

}  // namespace pixlane::io

// What resize and regions share: filters, fits and alpha.
#pragma once

#include "reference/operators.hpp"

namespace pixlane::reference {

/// `scale(image, height, width)` gives the whole scaled image. This weights it by alpha and fits it, as `op` asks, for
/// an image or a box of `from`.
Image fitted(const Op& op, const ConstView& image, Shape from,
             const std::function<Image(const ConstView&, Index, Index)>& scale);

/// Resizes `crop` with the filter of `op`. Its pixels outside `image` are those of the nearest edge.
Image filtered(const Op& op, const ConstView& image, const Rect& crop, Index height, Index width);

}  // namespace pixlane::reference

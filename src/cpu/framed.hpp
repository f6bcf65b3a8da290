// Pads or cuts what a resampling kernel makes, as its ops/framing.hpp says.
#pragma once

#include <functional>
#include <optional>

#include "cpu/kernel.hpp"
#include "ops/scaling.hpp"

namespace pixlane::simd {

/// Absent for an invalid box, whose band `kernel` then gets as it is.
using FramingOf = std::function<std::optional<framing::Framing>(const Band&)>;

/// `kernel` gets the part of each band that shows the scaled image, with the rows and the `x` that it has there.
KernelPtr framed(KernelPtr kernel, const graph::Element& element, const ops::Scaling& scaling, FramingOf framing_of);

/// What an invalid box gives.
void clear_band(const Band& band, const graph::Element& element);

}  // namespace pixlane::simd

// NVIDIA's NPP as a contender on resident `u8` data, if its headers were found at build time and its library loads.
#pragma once

#include "gpu_device.hpp"

namespace pixlane::bench {

inline constexpr const char* npp = "NPP";

/// A 3x3 filter of RGB.
std::optional<Contender> npp_filter(const std::shared_ptr<Resident>& data, const std::vector<std::int32_t>& weights);
/// A Gaussian of RGB.
std::optional<Contender> npp_blur(const std::shared_ptr<Resident>& data, int size);
/// Its own 5x5 Gaussian of gray, then Canny.
std::optional<Contender> npp_edges(const std::shared_ptr<Resident>& data);

}  // namespace pixlane::bench

// From a sensor's samples to a picture. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {

/// The colours of the first two pixels of the first two rows: `rggb` is GenICam's BayerRG, and OpenCV's BayerBG.
enum class Bayer : std::uint8_t { rggb, grbg, gbrg, bggr };
enum class Demosaicing : std::uint8_t { bilinear, malvar };

struct DemosaicOptions {
  Demosaicing method = Demosaicing::bilinear;
};
PIXLANE_API Node demosaic(const Node& image, Bayer order, const DemosaicOptions& options = {});

/// `dark` may be a number, the black level. Pixels as bright as `flat` come out as `level`.
PIXLANE_API Node flat_field(const Node& image, const Operand& dark, const Node& flat, double level,
                            const ResultOptions& options = {});

/// One table for all channels.
PIXLANE_API Node lut(const Node& image, const std::vector<double>& table, const ResultOptions& options = {});
/// A row for each entry with a column for each channel, or a row for each channel.
PIXLANE_API Node lut(const Node& image, const Matrix& tables, const ResultOptions& options = {});

struct GammaOptions {
  std::optional<double> white{};  ///< 255, 65535 or 1, by the input's type.
  std::optional<Type> type{};
};
PIXLANE_API Node gamma(const Node& image, double gamma, const GammaOptions& options = {});

}  // namespace pixlane

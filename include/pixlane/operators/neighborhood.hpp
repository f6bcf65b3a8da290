// Means, medians and extremes over a window. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {

struct BoxOptions {
  std::optional<int> width{};  ///< These two replace `size` along one axis.
  std::optional<int> height{};
  Border border = Border::mirror;
  double value = 0;
};
PIXLANE_API Node box(const Node& image, int size = 3, const BoxOptions& options = {});

struct MedianOptions {
  Border border = Border::replicate;
  double value = 0;
};
PIXLANE_API Node median(const Node& image, int size = 3, const MedianOptions& options = {});

struct BilateralOptions {
  std::optional<int> size{};  ///< By default about three times `sigma_space`.
  Border border = Border::mirror;
  double value = 0;
};
PIXLANE_API Node bilateral(const Node& image, double sigma_color, double sigma_space,
                           const BilateralOptions& options = {});

struct MorphologyOptions {
  std::optional<int> size{};  ///< 3, unless `shape` is a mask.
  /// "rectangle", "cross", "ellipse", or rows of numbers in which those that are not 0 count.
  Kernel shape = "rectangle";
  std::optional<int> width{};  ///< These two replace `size` along one axis.
  std::optional<int> height{};
  Border border = Border::constant;
  std::optional<double> value{};  ///< By default one that never wins, so that only the image counts.
};
PIXLANE_API Node erode(const Node& image, const MorphologyOptions& options = {});
PIXLANE_API Node dilate(const Node& image, const MorphologyOptions& options = {});
PIXLANE_API Node open(const Node& image, const MorphologyOptions& options = {});
PIXLANE_API Node close(const Node& image, const MorphologyOptions& options = {});

enum class LocalMean : std::uint8_t { mean, gaussian };

struct AdaptiveThresholdOptions {
  double offset = 0;
  LocalMean method = LocalMean::mean;
  bool invert = false;
  Border border = Border::replicate;
  double value = 0;
};
PIXLANE_API Node adaptive_threshold(const Node& image, int size, const AdaptiveThresholdOptions& options = {});

}  // namespace pixlane

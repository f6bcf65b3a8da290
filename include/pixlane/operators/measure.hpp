// Measurements. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {

struct HistogramOptions {
  int bins = 256;
  double low = 0;
  std::optional<double> high{};
};
PIXLANE_API Node histogram(const Node& image, const HistogramOptions& options = {});

PIXLANE_API Node stats(const Node& image);

PIXLANE_API Node otsu(const Node& image);
/// A level that is found from the image.
enum class Level : std::uint8_t { otsu };
PIXLANE_API Node threshold(const Node& image, Level level);
PIXLANE_API Node greater(const Operand& a, const Operand& b);

struct ComponentsOptions {
  int connectivity = 8;
  std::optional<std::int64_t> limit{};
};
PIXLANE_API Node components(const Node& image, const ComponentsOptions& options = {});

struct LabelOptions {
  int connectivity = 8;
};
PIXLANE_API Node label(const Node& image, const LabelOptions& options = {});

struct NormalizeBlocksOptions {
  int size = 2;
  int stride = 1;
  double clip = 0.2;
};
/// `cells` is the result of `orientation_histogram`.
PIXLANE_API Node normalize_blocks(const Node& cells, const NormalizeBlocksOptions& options = {});

}  // namespace pixlane

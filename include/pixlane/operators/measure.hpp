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

struct MeasureOptions {
  std::optional<Node> mask{};
};
PIXLANE_API Node mean(const Node& image, const MeasureOptions& options = {});
/// `std` in pipeline text.
PIXLANE_API Node standard_deviation(const Node& image, const MeasureOptions& options = {});
PIXLANE_API Node sum(const Node& image, const MeasureOptions& options = {});
PIXLANE_API Node min(const Node& image, const MeasureOptions& options = {});
PIXLANE_API Node max(const Node& image, const MeasureOptions& options = {});
PIXLANE_API Node percentile(const Node& image, const Operand& q, const MeasureOptions& options = {});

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

/// One column of `components`, such as "area", for the condition of `keep`.
PIXLANE_API Node field(const Node& table, std::string_view name);
struct KeepOptions {
  std::optional<std::int64_t> limit{};
};
PIXLANE_API Node keep(const Node& table, const Node& condition, const KeepOptions& options = {});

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

// From a camera's formats, and to a network's. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {

enum class YuvMatrix : std::uint8_t { bt601, bt709, bt2020 };
enum class YuvRange : std::uint8_t { limited, full };

struct RgbOptions {
  YuvMatrix matrix = YuvMatrix::bt601;
  YuvRange range = YuvRange::limited;
};
PIXLANE_API Node rgb(const Node& image, const RgbOptions& options = {});

/// Which of 2x2 pixels give their chroma: the top left one, or all four.
enum class Chroma : std::uint8_t { first, mean };

struct ToYuvOptions {
  YuvMatrix matrix = YuvMatrix::bt601;
  YuvRange range = YuvRange::limited;
  Chroma chroma = Chroma::first;
};
/// The result is one gray image of the rows of all planes. `with_format` gives it its name.
PIXLANE_API Node to_nv12(const Node& image, const ToYuvOptions& options = {});
PIXLANE_API Node to_i420(const Node& image, const ToYuvOptions& options = {});

/// `format` is that of rows of `u8`. A view that has a packed format needs none.
PIXLANE_API Node unpack(const Node& image, std::optional<Format> format = {});

struct NormalizeOptions {
  std::optional<double> white{};
  Type type = f32;
};
PIXLANE_API Node normalize(const Node& image, const std::vector<double>& mean, const std::vector<double>& std,
                           const NormalizeOptions& options = {});

PIXLANE_API Node channels_first(const Node& image);

}  // namespace pixlane

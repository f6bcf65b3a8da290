// The filters, edges, resizing, frames and arithmetic; operators/ has the other operators. docs/operators.md defines
// the arguments and the results.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <pixlane/export.hpp>
#include <pixlane/node.hpp>
#include <pixlane/spec.hpp>
#include <string>
#include <utility>
#include <vector>

namespace pixlane {

/// How an image goes on past its edges: `dcb|abcd|cba`, `cba|abcd|dcb`, `aaa|abcd|ddd`, or a value.
enum class Border : std::uint8_t { mirror, reflect, replicate, constant };
enum class Axis : std::uint8_t { x, y };
enum class Norm : std::uint8_t { l1, l2 };
enum class Interpolation : std::uint8_t { linear, nearest, area, cubic, lanczos };
/// What becomes of an image whose aspect ratio is not the result's. `pad` is a letterbox, and `cover` a centre crop.
enum class Fit : std::uint8_t { stretch, inside, cover, pad, height };
enum class BoxFormat : std::uint8_t { xywh, xyxy, rotated, quad, affine, perspective };
enum class InvalidBox : std::uint8_t { error, zero };
enum class Vote : std::uint8_t { magnitude, count };

/// Rows of weights, or the name of a built-in kernel such as "sharpen".
class Kernel {
 public:
  Kernel(const char* name) : value_(std::string(name)) {}
  Kernel(std::string name) : value_(std::move(name)) {}
  Kernel(Matrix rows) : value_(std::move(rows)) {}
  Kernel(std::initializer_list<std::vector<double>> rows) : value_(Matrix(rows)) {}

  const Argument& argument() const { return value_; }

 private:
  Argument value_;
};

struct FilterOptions {
  std::optional<double> divisor{};  ///< 1, or a built-in kernel's own.
  double offset = 0;
  std::optional<Type> type{};
  Border border = Border::mirror;
  double value = 0;
};
PIXLANE_API Node filter(const Node& image, const Kernel& kernel, const FilterOptions& options = {});
PIXLANE_API Node convolve(const Node& image, const Kernel& kernel, const FilterOptions& options = {});
PIXLANE_API Node separable(const Node& image, const std::vector<double>& row, const std::vector<double>& column,
                           const FilterOptions& options = {});

enum class GaussianMethod : std::uint8_t { exact, boxes };

struct GaussianOptions {
  std::optional<double> sigma{};
  std::optional<int> size{};
  Border border = Border::mirror;
  double value = 0;
  GaussianMethod method = GaussianMethod::exact;
};
PIXLANE_API Node gaussian(const Node& image, const GaussianOptions& options);

PIXLANE_API Node gray(const Node& image);

struct SobelOptions {
  int size = 3;
  Border border = Border::mirror;
  double value = 0;
};
PIXLANE_API Node sobel(const Node& image, Axis axis, const SobelOptions& options = {});

struct MagnitudeOptions {
  Norm norm = Norm::l2;
};
PIXLANE_API Node magnitude(const Node& gx, const Node& gy, const MagnitudeOptions& options = {});
PIXLANE_API Node angle(const Node& gx, const Node& gy);

struct CannyOptions {
  Norm norm = Norm::l1;
};
PIXLANE_API Node canny(const Node& image, double low, double high, const CannyOptions& options = {});

struct ResizeOptions {
  Interpolation method = Interpolation::linear;
  Fit fit = Fit::stretch;
  bool antialias = false;
  bool alpha = false;
  std::vector<double> value{0};  ///< The padding: one sample, or one for each channel.
};
PIXLANE_API Node resize(const Node& image, std::int64_t width, std::int64_t height, const ResizeOptions& options = {});

/// One side alone keeps the aspect ratio, and so does `scale`.
struct NewSize {
  std::optional<std::int64_t> width{};
  std::optional<std::int64_t> height{};
  std::optional<double> scale{};
};
PIXLANE_API Node resize(const Node& image, const NewSize& size, const ResizeOptions& options = {});

struct RegionsOptions {
  BoxFormat format = BoxFormat::xywh;
  InvalidBox invalid = InvalidBox::error;
  std::optional<Node> boxes{};  ///< A table of `components` or `keep`, in place of the call's boxes.
  Interpolation method = Interpolation::linear;
  Fit fit = Fit::stretch;
  bool antialias = false;
  bool alpha = false;
  std::vector<double> value{0};  ///< The padding: one sample, or one for each channel.
};
PIXLANE_API Node regions(const Node& image, std::int64_t width, std::int64_t height,
                         const RegionsOptions& options = {});
/// Each box at its own size, for a measurement.
PIXLANE_API Node regions(const Node& image, const RegionsOptions& options = {});

struct OrientationHistogramOptions {
  int cell = 8;
  int bins = 9;
  bool is_signed = false;  ///< `signed` in pipeline text.
  Vote weight = Vote::magnitude;
  bool interpolate = false;
};
PIXLANE_API Node orientation_histogram(const Node& image, const OrientationHistogramOptions& options = {});

struct ResultOptions {
  std::optional<Type> type{};
};
PIXLANE_API Node sum_frames(const Node& frames, const ResultOptions& options = {});
PIXLANE_API Node mean_frames(const Node& frames, const ResultOptions& options = {});

/// An image or a number.
class Operand : public Node {
 public:
  Operand(Node node) : Node(std::move(node)) {}
  Operand(double number) : Node(constant(number)) {}
};

PIXLANE_API Node add(const Operand& a, const Operand& b, const ResultOptions& options = {});
PIXLANE_API Node subtract(const Operand& a, const Operand& b, const ResultOptions& options = {});
PIXLANE_API Node multiply(const Operand& a, const Operand& b, const ResultOptions& options = {});
PIXLANE_API Node divide(const Operand& a, const Operand& b, const ResultOptions& options = {});
PIXLANE_API Node absdiff(const Operand& a, const Operand& b, const ResultOptions& options = {});
PIXLANE_API Node minimum(const Operand& a, const Operand& b, const ResultOptions& options = {});
PIXLANE_API Node maximum(const Operand& a, const Operand& b, const ResultOptions& options = {});
PIXLANE_API Node equal(const Operand& a, const Operand& b);
PIXLANE_API Node threshold(const Node& image, double level);

struct ConvertOptions {
  double scale = 1;
  double offset = 0;
};
PIXLANE_API Node convert(const Node& image, Type type, const ConvertOptions& options = {});

}  // namespace pixlane

// A kernel of one's own as a stage of any pipeline. docs/cuda-programmers.md introduces it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <pixlane/device.hpp>
#include <pixlane/export.hpp>
#include <pixlane/view.hpp>
#include <span>
#include <string_view>

namespace pixlane {

/// One rectangle of an image for a function to compute. The views are interleaved, and last until it returns. One that
/// lies in the caller's own image has that image's stride and alignment.
struct Band {
  /// Each is larger than `out` by the halo on all four sides, with the border filled in. So pixel (y, x) of `out` is at
  /// the place of pixel (y + halo, x + halo) of an input.
  std::span<const ConstView> inputs;
  View out;
  /// The column and the row of the first pixel of `out` in the whole image (or patch), and that image's size.
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t image_width = 0;
  std::int64_t image_height = 0;
  /// For CUDA: the stream to launch on.
  Stream stream = nullptr;
};

/// It must write every sample of `out`, and give a pixel the same value in whatever band it comes: bands come in any
/// order and size, and may overlap. Several threads may call it at once. What it throws ends the pipeline's call.
using BandFunction = std::function<void(const Band&)>;

struct Definition {
  /// Computes a band in host memory.
  BandFunction cpu{};
  /// Queues the work for a band in device memory on its stream, and need not wait. The GPU's context is current.
  BandFunction cuda{};
  /// How many pixels it reads on each side of its own, up to 512. With any, the stage takes `border` and `value`.
  int halo = 0;
  /// Of the output. By default, those of the first input.
  std::optional<Type> type{};
  int channels = 0;
  /// How many images it takes, up to 8. They have one size.
  int inputs = 1;
  /// If set, other images are refused before a function sees them.
  std::optional<Type> input_type{};
  int input_channels = 0;
};

/// Makes `name` an operator of this process, for pipeline text and `apply`. It runs only where it has a function, and
/// with both, `auto` may choose either. To define a name again changes only the pipelines that are made afterwards, and
/// the functions are never destroyed. Throws ArgumentError for a name that pixlane has already.
PIXLANE_API void define(std::string_view name, Definition definition);

}  // namespace pixlane

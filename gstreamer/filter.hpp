// A pipeline as a filter of one stream of frames: the formats that it takes and gives, and what it remembers.
#pragma once

#include <map>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

#include "frames.hpp"

namespace pixlane::gstreamer {

/// Takes "level=30; gains=[1, 2, 3]", with values as in pipeline text. Throws ArgumentError.
std::vector<Param> parse_params(std::string_view text);

/// An output that is no image.
struct Table {
  int output = 0;
  std::vector<std::string_view> columns;
  Image values;
};

/// Any thread may call its const members. The others are the stream's.
class Filter {
 public:
  /// Throws if the pipeline can filter no stream at all.
  Filter(const Pipeline& pipeline, std::vector<Param> params);

  /// Whether it has only tables, so that frames pass through it unchanged.
  bool only_measures() const { return !image_output_; }
  bool takes_any_of(const GstCaps* input) const;
  /// The caps that it can give for `input`.
  Caps outputs_for(const GstCaps* input) const;
  /// The caps from which it can give `output`.
  Caps inputs_for(const GstCaps* output) const;

  /// Throws if it does not take such frames. It forgets those before, unless they were alike.
  void set_input(const FrameLayout& layout);
  void forget_frames() const { state_.reset(); }
  /// `out` is unused if it `only_measures`.
  std::vector<Table> run(const ConstView& frame, const View& out, const std::vector<Param>& params) const;

 private:
  /// What it does with one pixel format.
  struct Route {
    const PixelFormat* to = nullptr;  ///< Null if it refuses the format.
    bool keeps_size = false;
    std::string refusal{};
  };

  Pipeline fitted_to(const PixelFormat& format, const RgbOptions& standard) const;
  /// The frame that it gives for one of `input`.
  Spec result_of(const Pipeline& fitted, const Spec& input) const;
  Route find_route(const PixelFormat& format);
  void check_mosaic(const PixelFormat& format) const;

  Pipeline pipeline_;
  /// Only for measuring calls, since no value of a param sets a size or a type.
  std::vector<Param> first_params_;
  std::optional<std::size_t> image_output_;
  /// In the order of `pixel_formats`.
  std::map<const PixelFormat*, Route> routes_;

  std::optional<FrameLayout> input_;
  Pipeline fitted_;
  State state_;
};

}  // namespace pixlane::gstreamer

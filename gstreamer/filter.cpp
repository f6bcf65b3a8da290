#include "filter.hpp"

#include <algorithm>
#include <pixlane/memory.hpp>
#include <sstream>

#include "core/fail.hpp"
#include "ops/conventions.hpp"
#include "runtime/engine.hpp"
#include "runtime/yuv_input.hpp"

namespace pixlane::gstreamer {
namespace {

/// Formats are tried at a size that holds any crop, and that no resize is likely to give.
constexpr int trial_width = 16400;
constexpr int trial_height = 16392;

/// Caps of `format` with what a filter leaves as it is in `other`.
GstStructure* structure_like(const GstStructure* other, const PixelFormat& format, bool keeps_size) {
  GstStructure* const structure = format.new_structure();
  const auto copy_field = [&](const char* name) {
    if (const GValue* value = gst_structure_get_value(other, name)) gst_structure_set_value(structure, name, value);
  };
  copy_field("framerate");
  copy_field("pixel-aspect-ratio");
  for (const char* name : {"width", "height", "interlace-mode", "field-order"}) {
    if (keeps_size) copy_field(name);
  }
  return structure;
}

}  // namespace

std::vector<Param> parse_params(std::string_view text) {
  std::vector<Param> params;
  std::istringstream settings{std::string(text)};
  for (std::string setting; std::getline(settings >> std::ws, setting, ';');) {
    const std::size_t sign = setting.find('=');
    try {
      if (sign != std::string::npos) {
        const Pipeline holder =
            Pipeline::parse(fmt::format("in + param({}, {})", setting.substr(0, sign), setting.substr(sign + 1)));
        if (const std::optional<Param>& value = holder.engine().graph().params().at(0).default_value) {
          params.push_back(*value);
          continue;
        }
      }
    } catch (const ArgumentError&) {
      // Its message would quote text that the user has not written.
    }
    fail("params takes NAME=VALUE with a number, a list or rows, and a semicolon before the next, not '{}'", setting);
  }
  return params;
}

Filter::Filter(const Pipeline& pipeline, std::vector<Param> params)
    : pipeline_(pipeline), first_params_(std::move(params)), fitted_(pipeline), state_(pipeline.new_state()) {
  if (pipeline.input_count() != 1) fail("the element has one input, and the pipeline reads {}", pipeline.input_count());
  if (pipeline.takes_boxes())
    fail("the element has no boxes for regions; find them in the pipeline, as with boxes=components");
  if (pipeline.reduces_frames()) fail("a stream has no last frame to reduce up to; keep a running value with previous");
  for (const PixelFormat& format : pixel_formats()) routes_[&format] = find_route(format);
  if (std::ranges::any_of(routes_, [](const auto& route) { return route.second.to != nullptr; })) return;
  const auto gray = std::ranges::find(routes_, Format::gray, [](const auto& route) { return route.first->format; });
  fail("{}", gray->second.refusal);
}

Pipeline Filter::fitted_to(const PixelFormat& format, const RgbOptions& standard) const {
  return is_yuv(format.format) ? runtime::for_yuv_input(pipeline_, 0, standard) : pipeline_;
}

Spec Filter::result_of(const Pipeline& fitted, const Spec& input) const {
  const std::vector<OutputSpec> outputs = fitted.output_specs({ConstView(nullptr, input)}, {.params = first_params_});
  return image_output_ ? outputs[*image_output_].specs[0] : input;
}

/// The wrong order would give wrong colours. After a crop or a flip, the order is the user's to work out.
void Filter::check_mosaic(const PixelFormat& format) const {
  for (const graph::Graph::Entry& entry : pipeline_.engine().graph().entries()) {
    if (ops::movement_of(*entry.node) != ops::Movement::none) return;
    const std::optional<std::string_view> order = ops::bayer_order(*entry.node);
    if (order && order != format.name)
      fail("the camera's mosaic is {}, and the pipeline has demosaic({})", format.name, *order);
  }
}

Filter::Route Filter::find_route(const PixelFormat& format) {
  try {
    if (format.is_bayer) check_mosaic(format);
    const Spec input = format.spec(trial_width, trial_height);
    const std::vector<OutputSpec> outputs =
        fitted_to(format, {}).output_specs({ConstView(nullptr, input)}, {.params = first_params_});
    Route route{&format, true};
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Spec& result = outputs[i].specs[0];
      if (result.kind() != Kind::image && result.dims().rank() > 3)
        fail("the element cannot give patches; measure them, as with stats");
      if (result.kind() != Kind::image) continue;
      if (image_output_.value_or(i) != i) fail("the element gives one image, and the pipeline has more");
      image_output_ = i;
      route = {format_for(result, &format),
               result.shape().width == trial_width && result.shape().height == trial_height};
    }
    return route;
  } catch (const Error& error) {
    return {.refusal = error.what()};
  }
}

bool Filter::takes_any_of(const GstCaps* input) const {
  for (guint i = 0; i < gst_caps_get_size(input); ++i) {
    for (const auto& [format, route] : routes_) {
      if (route.to != nullptr && format->is_in(gst_caps_get_structure(input, i))) return true;
    }
  }
  return gst_caps_is_any(input) != 0;
}

Caps Filter::outputs_for(const GstCaps* input) const {
  GstCaps* caps = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(input); ++i) {
    const GstStructure* const from = gst_caps_get_structure(input, i);
    for (const auto& [format, route] : routes_) {
      if (route.to == nullptr || !format->is_in(from)) continue;
      GstStructure* const to =
          only_measures() ? gst_structure_copy(from) : structure_like(from, *route.to, route.keeps_size);
      int width = 0;
      int height = 0;
      if (!route.keeps_size && gst_structure_get_int(from, "width", &width) != 0 &&
          gst_structure_get_int(from, "height", &height) != 0) {
        try {
          const Shape shape = result_of(fitted_to(*format, {}), format->spec(width, height)).shape();
          gst_structure_set(to, "width", G_TYPE_INT, static_cast<int>(shape.width), "height", G_TYPE_INT,
                            static_cast<int>(shape.height), nullptr);
        } catch (const Error&) {
          // `set_input` reports it, if that size is chosen.
        }
      }
      caps = gst_caps_merge_structure(caps, to);
    }
  }
  return Caps(caps);
}

Caps Filter::inputs_for(const GstCaps* output) const {
  GstCaps* caps = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(output); ++i) {
    const GstStructure* const to = gst_caps_get_structure(output, i);
    for (const auto& [format, route] : routes_) {
      if (route.to == nullptr || !route.to->is_in(to)) continue;
      GstStructure* const from =
          only_measures() ? gst_structure_copy(to) : structure_like(to, *format, route.keeps_size);
      gst_structure_set(from, "format", G_TYPE_STRING, format->name, nullptr);
      caps = gst_caps_merge_structure(caps, from);
    }
  }
  return Caps(caps);
}

void Filter::set_input(const FrameLayout& layout) {
  if (const Route& route = routes_.at(layout.format); route.to == nullptr)
    fail("the pipeline does not take {}: {}", layout.format->name, route.refusal);
  const bool is_alike = input_ && input_->spec == layout.spec && input_->standard.matrix == layout.standard.matrix &&
                        input_->standard.range == layout.standard.range;
  if (is_alike) return;
  const Pipeline fitted = fitted_to(*layout.format, layout.standard);
  result_of(fitted, layout.spec);
  fitted_ = fitted;
  state_ = fitted_.new_state();
  input_ = layout;
}

std::vector<Table> Filter::run(const ConstView& frame, const View& out, const std::vector<Param>& params) const {
  const RunOptions options{.params = params, .state = state_};
  if (image_output_ && fitted_.output_count() == 1 && !fitted_.engine().graph().box_table()) {
    fitted_.run({frame}, {out}, options);
    return {};
  }
  // Only this call gives a table as many rows as it turns out to need.
  const std::vector<Result> results = fitted_.evaluate({frame}, options);
  std::vector<Table> tables;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (i == image_output_) {
      copy(results[i].images[0], out);
    } else {
      tables.push_back({static_cast<int>(i), fitted_.outputs()[i].data().op->info.columns, results[i].images[0]});
    }
  }
  return tables;
}

}  // namespace pixlane::gstreamer

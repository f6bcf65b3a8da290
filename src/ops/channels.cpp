#include "ops/channels.hpp"

#include "core/encoding.hpp"
#include "formula/builder.hpp"
#include "ops/registry.hpp"
#include "ops/yuv.hpp"

namespace pixlane {
namespace ops {
namespace {

std::shared_ptr<graph::Stage> stage_for(Format format) {
  if (format == Format::gray_alpha) return std::make_shared<PickChannel>();
  if (is_420(format)) return std::make_shared<Copy>();
  if (is_yuv(format)) return std::make_shared<YuyvLuma>(format == Format::uyvy);
  auto gray = std::make_shared<Gray>();
  gray->red = format == Format::bgr || format == Format::bgra ? 2 : 0;
  gray->work = 8;
  return gray;
}

graph::Expansion::Value expand_gray(const graph::NodeData& /*node*/, graph::Expansion& steps,
                                    const std::vector<graph::Expansion::Value>& in) {
  const graph::Element input = steps.element(in[0]);
  if (input.format == Format::gray) return in[0];
  const std::shared_ptr<graph::Stage> stage = stage_for(input.format);
  stage->output = {.type = input.type};
  return steps.add(stage, {in[0]});
}

}  // namespace

formula::Value PickChannel::express(formula::Inputs& inputs) const { return inputs.read({.channel = channel}); }

formula::Value Interleave::express(formula::Inputs& inputs) const {
  std::vector<formula::Value> planes;
  planes.reserve(static_cast<std::size_t>(output.channels));
  for (int plane = 0; plane < output.channels; ++plane) planes.push_back(inputs.read({.input = plane}));
  return inputs.builder().apply(formula::Op::by_channel, planes);
}

Family channels_family() {
  return {
      {.info =
           {.name = "gray",
            .summary = "Colour to one channel of brightness.",
            .details =
                "Integers: `(9798 R + 19235 G + 3735 B + 16384) >> 15`, on `u8` the bytes of OpenCV's "
                "`cvtColor`. `f32`: `fma(0.114, B, fma(0.587, G, 0.299 * R))`. The image's format says "
                "which channel is red. Alpha is dropped, and a gray image passes through. Of YUV it takes Y as it is.",
            .example = "gray",
            .types = {u8, u16, i16, f32}},
       .expand = expand_gray,
       .takes_yuv = true,
       .offsets_signed = true}};
}

}  // namespace ops

Node gray(const Node& image) { return apply("gray", {image}); }

}  // namespace pixlane

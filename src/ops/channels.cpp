#include "ops/channels.hpp"

#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

std::shared_ptr<graph::Stage> resolve_gray(const graph::NodeData& /*node*/, const graph::Operands& in) {
  if (in[0].channels == 1) return nullptr;
  const graph::Element output{.type = in[0].type};
  if (in[0].channels == 2) {
    auto pick = std::make_shared<PickChannel>();
    pick->output = output;
    return pick;
  }
  auto gray = std::make_shared<Gray>();
  gray->output = output;
  gray->red = in[0].format == Format::bgr || in[0].format == Format::bgra ? 2 : 0;
  gray->work = 8;
  return gray;
}

}  // namespace

Family channels_family() {
  return {{.info = {.name = "gray",
                    .summary = "Colour to one channel of brightness.",
                    .details = "Integers: `(9798 R + 19235 G + 3735 B + 16384) >> 15`, on `u8` the bytes of OpenCV's "
                               "`cvtColor`. `f32`: `fma(0.114, B, fma(0.587, G, 0.299 * R))`. The image's format says "
                               "which channel is red. Alpha is dropped, and a gray image passes through.",
                    .example = "gray"},
           .resolve = resolve_gray}};
}

}  // namespace ops

Node gray(const Node& image) { return apply("gray", {image}); }

}  // namespace pixlane

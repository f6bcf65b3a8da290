// Runs every kernel a few times, on images with inner and edge tiles. It is short enough for compute-sanitizer.
#include "gpu_test.hpp"
#include "reference/catalogue.hpp"
#include "runtime/engine.hpp"
#include "support/buffer.hpp"

namespace pixlane::test {
namespace {

class EachKernel : public GpuTest {};
PIXLANE_ON_GPU(EachKernel);

TEST_P(EachKernel, GivesTheCpusBytesAlignedAndNot) {
  for (const reference::KernelVariant& variant : reference::catalogue().variants) {
    const Pipeline pipeline = parse(variant.text);
    const Shape shape{150, 1200 / variant.channels, variant.channels};
    const Spec spec = Spec::image(shape, variant.type, variant.format);
    const std::vector<Image> frames{random_image(spec, random()), random_image(spec, random())};
    const std::vector<Box> boxes = random_boxes(shape, 5, random());
    const int columns = pipeline.engine().graph().box_columns();
    const Image turned = turned_boxes(boxes, std::max(columns, 5), f64);
    const RunOptions options{.boxes = columns == 0 ? Boxes() : (columns == 4 ? Boxes(boxes) : Boxes(turned))};
    for (const std::int64_t offset : {0, 4}) {
      const Placement placement{Memory::device, offset, offset, false, variant.layout == Layout::planar};
      const Buffer first(frames[0], placement);
      const Buffer second(frames[1], placement);
      // More frames than one launch adds.
      const std::size_t count = pipeline.reduces_frames() ? 35 : 2;
      std::vector<View> on_host;
      std::vector<View> resident;
      for (std::size_t i = 0; i < count; ++i) {
        on_host.push_back(frames[i % 2]);
        resident.push_back((i % 2 == 0 ? first : second).view());
      }
      // Tables keep their spare rows.
      const OutputSpec specs = pipeline.output_specs({batch(on_host)}, options)[0];
      const Result expected{specs.scope, std::vector<Image>(specs.specs.begin(), specs.specs.end())};
      Pipeline::parse(variant.text, {.device = cpu()}).run({batch(on_host)}, {expected}, options);
      std::vector<Buffer> outputs;
      std::vector<View> views;
      for (const Image& like : expected.images)
        views.push_back(
            outputs
                .emplace_back(like.spec(), Placement{Memory::device, offset, offset, false, like.spec().planes() > 1})
                .view());
      pipeline.run({batch(resident)}, {expected.scope == Scope::frame ? Output(batch(views)) : Output(views[0])},
                   options);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        EXPECT_EQ(outputs[i].difference(expected.images[i]), std::nullopt) << variant.text;
    }
  }
}

}  // namespace
}  // namespace pixlane::test

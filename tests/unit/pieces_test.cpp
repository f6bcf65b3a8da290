// A pipeline that is split into phases and run band by band or tile by tile gives the bytes of one call.
#include "runtime/pieces.hpp"

#include <gmock/gmock.h>

#include <pixlane/pixlane.hpp>

#include "generic/random_pipeline.hpp"
#include "runtime/engine.hpp"
#include "runtime/params.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using plan::Pieces;
using runtime::ImagePhase;
using runtime::ImageSplit;

/// `crop` for any kind of value.
View part_of(const View& whole, const Rect& rect) {
  const Dims& dims = whole.spec().dims();
  if (whole.spec().kind() == Kind::image) return whole.crop(rect);
  if (dims.rank() == 2) return {whole.row(rect.y), Spec::array({rect.height, dims[1]}, whole.type()), whole.stride()};
  return {whole.row(rect.y) + rect.x * dims[2] * size_of(whole.type()),
          Spec::array({rect.height, rect.width, dims[2]}, whole.type()), whole.stride()};
}

Size extent_of(const Spec& spec) { return {spec.rows(), spec.dims().rank() == 2 ? 1 : spec.dims()[1]}; }

/// Runs a split as the command and Dask do. Each run sees copies of only the rectangles that it has asked for.
class InPieces {
 public:
  InPieces(const ImageSplit& split, std::vector<Image> inputs, Random& random)
      : split_(split), slots_(std::move(inputs)), random_(random) {
    slots_.resize(split.slots().size());
    for (const ImagePhase& phase : split.phases()) {
      const std::vector<Image> outputs = run(phase);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const auto& [slot, merging] = phase.results[i];
        slots_[slot] = merging ? merge(*merging, outputs[i], split.slots()[slot]) : outputs[i];
      }
    }
  }

  /// Absent if the rest has an obstacle.
  std::optional<Image> output(std::size_t index) {
    if (const auto slot = split_.slot_of(index)) return slots_[*slot];
    const ImagePhase rest = split_.rest(std::array{index});
    return rest.obstacle.empty() ? std::optional(run(rest).front()) : std::nullopt;
  }

 private:
  std::vector<Range> cut(std::int64_t length, bool at_all) {
    std::vector<Range> ranges;
    for (std::int64_t begin = 0; begin < length; begin = ranges.back().end)
      ranges.push_back({begin, at_all ? std::min(begin + random_.between(1, length / 2 + 1), length) : length});
    return ranges;
  }

  std::vector<Rect> grid(Size size, Pieces pieces) {
    std::vector<Rect> rects;
    const std::vector<Range> columns = cut(size.width, pieces == Pieces::tiles);
    for (const Range rows : cut(size.height, pieces != Pieces::whole)) {
      for (const Range each : columns) rects.push_back(rect_from(rows, each));
    }
    return rects;
  }

  std::vector<Image> run(const ImagePhase& phase) {
    const std::vector<Image> outputs(phase.call.outputs().begin(), phase.call.outputs().end());
    for (const Rect& piece : grid(extent_of(outputs.front().spec()), phase.call.pieces())) {
      std::vector<Image> inputs;
      for (const Rect& rect : phase.call.input_rects(piece))
        inputs.push_back(clone(part_of(slots_[phase.inputs[inputs.size()]], rect)));
      std::vector<View> parts;
      parts.reserve(outputs.size());
      for (const Image& output : outputs) parts.push_back(part_of(output, piece));
      phase.call.run(piece, std::vector<ConstView>(inputs.begin(), inputs.end()), parts, 2);
    }
    return outputs;
  }

  Image merge(const runtime::Merging& merging, const Image& prepared, const Spec& spec) {
    const std::vector<Rect> pieces =
        grid(extent_of(prepared.spec()), merging.needs_whole_rows() ? Pieces::bands : Pieces::tiles);
    graph::Partial total;
    for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece)
      merging.combine(total, merging.summarize(prepared.crop(*piece), *piece));
    if (!merging.links()) return merging.result(total);
    const Image result(spec);
    const std::vector<graph::Partial> linked = merging.link(total);
    for (std::size_t i = 0; i < pieces.size(); ++i)
      merging.finish(prepared.crop(pieces[i]), linked[i], result.crop(pieces[i]));
    return result;
  }

  const ImageSplit& split_;
  std::vector<Image> slots_;
  Random& random_;
};

/// Gives how many outputs ran in pieces.
int compare(const Pipeline& pipeline, const std::vector<Image>& inputs, Pieces pieces, Random& random) {
  std::vector<Spec> specs(inputs.size());
  std::ranges::transform(inputs, specs.begin(), &Image::spec);
  const ImageSplit split(pipeline, specs, pieces);
  if (!split.obstacle().empty()) return 0;
  const std::vector<Result> expected = pipeline.evaluate(std::vector<Input>(inputs.begin(), inputs.end()));
  InPieces run(split, inputs, random);
  int compared = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::optional<Image> actual = expected[i].images[0].spec().bytes() > 0 ? run.output(i) : std::nullopt;
    if (!actual) continue;
    EXPECT_TRUE(same_samples(*actual, expected[i].images[0])) << pipeline.text() << ", output " << i;
    ++compared;
  }
  return compared;
}

TEST(Pieces, MergeSummariesAndLinkComponents) {
  Random random(5);
  const auto check = [&](const char* text, const Spec& spec, Pieces pieces) {
    const Pipeline pipeline = Pipeline::parse(text, {.device = cpu()});
    for (const Content content : {Content::noise, Content::scene}) {
      EXPECT_EQ(compare(pipeline, {random_image(spec, content, random)}, pieces, random), pipeline.output_count())
          << text;
    }
  };
  for (const Pieces pieces : {Pieces::bands, Pieces::tiles}) {
    for (const Type type : {u8, u16, f32})
      check("x = box(3); stats(x), histogram(x), x", Spec::image({70, 90, 3}, type), pieces);
    check("median(3) | threshold(otsu), otsu", Spec::image({70, 90}, u16), pieces);
    check("m = threshold(150); components(m, limit=9999), components(m, 4, 9999)", Spec::image({70, 90}, u8), pieces);
    check("resize(50, 31) | filter(blur) | crop(3, 4, 20, 20) | threshold(otsu)", Spec::image({70, 90}, u8), pieces);
  }
  check("m = threshold(140); label(m), label(m, 4)", Spec::image({70, 90}, u8), Pieces::tiles);
  check("filter(blur) | canny(20, 90) | dilate(3), canny(50, 50)", Spec::image({70, 90}, u8), Pieces::tiles);
  check("demosaic(bayergb) | rotate90 | flip(y) | rotate90(-1)", Spec::image({71, 90}, u8), Pieces::tiles);
}

TEST(Pieces, GiveTheBytesOfRandomPipelines) {
  Random random(6);
  int compared = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const RandomCall call = random_call(static_cast<int>(random.between(1, 6)), random);
    const auto is_batch = [](const Frames& input) { return input.is_batch; };
    if (call.pipeline.takes_boxes() || std::ranges::any_of(call.data.inputs, is_batch)) continue;
    std::vector<Image> inputs;
    for (const Frames& input : call.data.inputs) inputs.push_back(input.images[0]);
    if (std::ranges::any_of(call.pipeline.engine().graph().params(),
                            [](const auto& each) { return each.per != Scope::call; }))
      continue;
    const Pipeline pipeline =
        runtime::with_defaults(Pipeline(call.pipeline.outputs(), {.device = cpu()}), call.data.params);
    for (const Pieces pieces : {Pieces::bands, Pieces::tiles}) compared += compare(pipeline, inputs, pieces, random);
  }
  EXPECT_GT(compared, 400);
}

TEST(Pieces, SayWhyNot) {
  const auto why = [](const char* text, Pieces pieces) {
    return ImageSplit(Pipeline::parse(text), std::array{Spec::image({90, 90}, u8)}, pieces).obstacle();
  };
  EXPECT_EQ(why("canny(50, 150)", Pieces::bands), "canny(50, 150) needs the whole image");
  EXPECT_EQ(why("flip(y)", Pieces::bands), "flip(y) reads its input out of order");
  EXPECT_THAT(why("warp([[1, 0, 0], [0, 1, 2]])", Pieces::tiles), testing::HasSubstr("out of order"));
}

TEST(Pieces, OfACropNeedOnlyItsRectangle) {
  const std::array specs{Spec::image({36864, 36864}, u8)};
  const ImageSplit split(Pipeline::parse("box(5) | crop(700, 20000, 512, 512)"), specs, Pieces::bands);
  EXPECT_THAT(split.rest(std::array<std::size_t, 1>{0}).call.input_rects({0, 100, 512, 10}),
              testing::ElementsAre(Rect{698, 20098, 516, 14}));
}

}  // namespace
}  // namespace pixlane::test

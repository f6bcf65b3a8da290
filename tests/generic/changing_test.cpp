// Params, found boxes, turned boxes and state in whole calls. tests/reference/changing.cpp has each operator's cases.
#include <pixlane/pixlane.hpp>

#include "reference/reference.hpp"
#include "reference/samples.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class Changing : public DeviceTest {
 protected:
  std::vector<Image> frames(std::size_t count, Shape shape, Type type = u8, Format format = Format::unspecified) {
    std::vector<Image> images(count);
    for (Image& image : images) image = random_image(Spec::image(shape, type, format), Content::scene, random());
    return images;
  }

  /// Random numbers from 1 to 3, which `data` keeps.
  void add_param(CallData& data, const std::string& name, const Dims& dims, Type type) {
    const Image& array = data.arrays.emplace_back(reference::allocate(Spec::array(dims, type)));
    for (std::int64_t y = 0; y < array.height(); ++y) {
      reference::Row row(array.width() * array.channels());
      for (double& number : row) number = static_cast<double>(random().between(1000, 3000)) / 1000;
      reference::store(array, y, row);
    }
    data.params.emplace_back(name, ConstView(array));
  }

  static std::string error_of(const std::function<void()>& call) {
    try {
      call();
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  /// White squares of two pixels, four pixels apart.
  static Image dots(std::int64_t across, std::int64_t down) {
    return make_image({200, 200}, u8, [=](auto y, auto x) {
      return y % 4 < 2 && x % 4 < 2 && x / 4 < across && y / 4 < down ? 255 : 0;
    });
  }
};
PIXLANE_ON_EACH_DEVICE(Changing);

TEST_P(Changing, ParamsServeTheCallEachFrameOrEachBox) {
  CallData data{{frames(3, {37, 90, 3})}};
  for (const std::int64_t count : {2, 0, 3}) data.boxes.push_back(random_boxes({37, 90}, count, random()));
  add_param(data, "gain", {3, 3}, f32);
  add_param(data, "shift", {5}, i16);
  add_param(data, "matrix", {3, 2, 3}, f64);
  add_param(data, "floor", {1}, u8);
  EXPECT_TRUE(matches_reference(
      parse("x = u8(in * param(gain, per=frame) + param(floor)); x | warp(param(matrix, per=frame)) | mean_frames,"
            "regions(x, 20, 9) | add(param(shift, per=box)) | multiply(mean(in), type=f32)"),
      data, random()));
}

TEST_P(Changing, TurnedPatchesOfYuvAreThoseOfTheWholeFrame) {
  for (const auto& [format, columns] : {std::pair("rotated", 5), {"quad", 8}, {"affine", 6}, {"perspective", 9}}) {
    // The last box is far larger than its patch.
    const Shape shape{400, 700, 3};
    std::vector<Box> boxes = random_boxes({90, 120}, 5, random());
    boxes.push_back({20, 10, 650, 380});
    CallData data{{frames(2, shape, u8, Format::nv12)}};
    data.turned = {turned_boxes(boxes, columns, f64), turned_boxes({boxes[0]}, columns, f32)};
    EXPECT_TRUE(matches_reference(parse(fmt::format("rgb | regions(140, 37, format={}) | channels_first", format)),
                                  data, random()));
  }
}

TEST_P(Changing, APatchOfALongBoxIsMadeAFewColumnsAtATime) {
  for (const std::int64_t channels : {1, 3}) {
    CallData data{{frames(1, {40, 4200, channels})[0]}};
    data.turned = {image_of({{2100, 20, 4000, 30, 0}, {2100, 20, 3000, 9, 0.3}}, f64)};
    for (const char* text : {"regions(24, 24, format=rotated)", "regions(37, 2, format=rotated)"})
      EXPECT_TRUE(matches_reference(parse(text), data, random()));
  }
}

TEST_P(Changing, InvalidTurnedBoxesAreRefusedOrGiveZeros) {
  CallData data{{frames(1, {30, 40, 1}, f32)[0]}};
  data.turned = {
      image_of({{1, 2, 0, 2, 4, 0}, {1, 0, not_a_number, 0, 1, 0}, {1, 0, 3, 0, 1, 1e30}, {1, 0, 0, 0, 1, 0}}, f64)};
  data.boxes_anywhere = true;
  EXPECT_TRUE(matches_reference(parse("regions(9, 8, format=affine, invalid=zero)"), data, random()));
  EXPECT_NE(error_of([&] {
              parse("regions(9, 8, format=affine)")(data.views()[0], data.options());
            }).find("box 0 (1, 2, 0, 2, 4, 0) has no inverse"),
            std::string::npos);
}

TEST_P(Changing, BoxesAreMeasuredAtTheirOwnSizes) {
  for (const Type type : {u8, u16, f32}) {
    CallData data{{frames(2, {150, 301, 3}, type)}, {random_boxes({150, 301}, 9, random())}};
    data.boxes[0].push_back({-5, -5, 400, 400});
    EXPECT_TRUE(matches_reference(parse("regions | stats, gray | regions | max"), data, random()));
  }
  const Image speck = make_image({300, 300}, u8, [](auto y, auto x) { return y == 101 && x == 150 ? 200 : 0; });
  const std::vector<Box> box{{0, 0, 290, 290}};
  EXPECT_EQ(rows_of(parse("regions | max")(speck, {.boxes = box})), Matrix{{200}});
}

TEST_P(Changing, RegionsTakeTheirBoxesFromATable) {
  const CallData data{{frames(3, {120, 160, 3})}};
  for (const char* rest : {"parts, regions(in, 16, 12, boxes=parts)", "regions(in, boxes=parts) | mean",
                           "regions(in * 2 - mean(in), 8, 8, boxes=parts) | gaussian(size=3)"}) {
    EXPECT_TRUE(matches_reference(
        parse(fmt::format("parts = gray | threshold(otsu) | components | keep(area >= 20, limit=40); {}", rest)), data,
        random()));
  }
}

TEST_P(Changing, ACallThatAllocatesMakesRoomAndLeavesOutSparePatches) {
  const std::vector<Image> batch_of{dots(3, 1), dots(50, 50), dots(0, 0), dots(2, 2)};
  const std::vector<Result> tables = parse("components").evaluate({batch(batch_of)});
  EXPECT_EQ(tables[0].images[1].height(), 2500);

  const Pipeline cut = parse("regions(in, 2, 2, boxes=components | keep(y < 30))");
  const Image patches = cut(batch(batch_of));
  ASSERT_EQ(patches.height(), 3 + 50 * 8 + 4);
  EXPECT_EQ(rows_of(patches), Matrix(407, {255, 255, 255, 255}));
  EXPECT_NE(error_of([&] { parse("components | keep(y < 30, limit=300)")(batch_of[1]); }).find("give limit=400"),
            std::string::npos);
  EXPECT_NE(error_of([&] { parse("components(limit=9) | keep(y < 3)")(batch_of[1]); }).find("give limit=2500"),
            std::string::npos);
}

constexpr const char* motion =
    "back = 0.75 * previous(back, first=f32(in)) + 0.25 * in; abs(in - back) > 25, back, previous(mean(in))";

TEST_P(Changing, ABatchIsConsecutiveFrames) {
  const CallData data{{frames(5, {70, 130, 3})}};
  for (const char* text :
       {motion, "total = previous(total, first=0) + in; total | gaussian(size=5) | crop(3, 4, 50, 20)",
        "d = absdiff(in, previous(in)); subtract(d, mean_frames(d))"}) {
    EXPECT_TRUE(matches_reference(parse(text), data, random()));
  }
}

TEST_P(Changing, EachCameraGoesOnFromItsOwnState) {
  const Pipeline pipeline = parse(motion);
  const std::vector<std::vector<Image>> cameras{frames(6, {40, 50, 3}), frames(6, {21, 33, 1}, u16)};
  const std::vector<State> states{pipeline.new_state(), pipeline.new_state()};
  for (const auto& [first, count] : {std::pair<std::size_t, std::size_t>(0, 1), {1, 3}, {4, 2}}) {
    for (std::size_t camera = 0; camera < 2; ++camera) {
      const std::vector<Result> expected = reference::evaluate(pipeline, {batch(cameras[camera])});
      const std::span part = std::span(cameras[camera]).subspan(first, count);
      const std::vector<Result> results =
          pipeline.evaluate({count == 1 ? Input(part[0]) : Input(batch(part))}, {.state = states[camera]});
      for (std::size_t i = 0; i < 3 * count; ++i)
        EXPECT_TRUE(same_samples(results[i % 3].images[i / 3], expected[i % 3].images[first + i / 3]));
    }
  }
  EXPECT_EQ(states[0].frames(), 6);
}

TEST_P(Changing, AFailedFrameLeavesTheStateWhole) {
  const Pipeline total = parse("total = previous(total, first=0) + in; total");
  const State state = total.new_state();
  const Image one = flat_image({1, 2}, u8, 1);
  const Image wider = flat_image({1, 3}, u8, 1);
  total(one, {.state = state});
  EXPECT_NE(error_of([&] { total(wider, {.state = state}); }).find("reset the state"), std::string::npos);
  EXPECT_THROW(total.evaluate({batch(std::vector{one, wider})}, {.state = state}), ArgumentError);
  total.prepare({one}, {.state = state});
  EXPECT_EQ(rows_of(total(one, {.state = state})), (Matrix{{2, 2}}));
  EXPECT_NE(error_of([&] { parse("previous")(one, {.state = state}); }).find("another pipeline"), std::string::npos);
  state.reset();
  EXPECT_EQ(rows_of(total(wider, {.state = state})), (Matrix{{1, 1, 1}}));
}

TEST_P(Changing, ATryWithTooLittleRoomIsNotRemembered) {
  const Pipeline pipeline = parse("n = previous(n, first=mean(in) * 0) + 1; n, components");
  const State state = pipeline.new_state();
  EXPECT_EQ(rows_of(pipeline.evaluate({dots(50, 50)}, {.state = state})[0].images[0]), Matrix{{1}});
}

TEST_P(Changing, AQueueKeepsItsFramesInOrder) {
  const Pipeline pipeline = parse("back = 0.5 * previous(back, first=f32(in)) + in; back");
  const std::vector<Image> given = frames(24, {60, 80, 1});
  const Result expected = reference::evaluate(pipeline, {batch(given)})[0];
  std::vector<Image> results;
  FrameQueue queue(pipeline, 4);
  for (const Image& frame : given) queue.submit({frame}, {results.emplace_back(frame.shape(), f32)});
  for (std::size_t i = 0; i < given.size(); ++i) {
    queue.wait();
    EXPECT_TRUE(same_samples(results[i], expected.images[i])) << i;
  }
}

TEST_P(Changing, AStatefulCallMayOverwriteItsInput) {
  const Pipeline difference = parse("absdiff(in, previous(in))");
  const State state = difference.new_state();
  for (const auto& [level, expected] : {std::pair(9.0, 0.0), {4.0, 5.0}, {6.0, 2.0}}) {
    const Image frame = flat_image({1, 2}, u8, level);
    difference.run({frame}, {frame}, {.state = state});
    EXPECT_EQ(rows_of(frame), (Matrix{{expected, expected}}));
  }
}

TEST_P(Changing, ABoundCallReadsAndChecksItsParamsAnew) {
  float power = 1;
  const Image image = flat_image({1, 1}, u8, 64);
  const BoundCall call =
      parse("gamma(param(g))").bind({image}, {}, {.params = {{"g", ConstView(&power, Spec::array({1}, f32))}}});
  for (const auto& [given, expected] : {std::pair(1.0F, 64.0), {2.0F, 128.0}}) {
    power = given;
    call.run();
    EXPECT_EQ(rows_of(call.results()[0].images[0]), Matrix{{expected}});
  }
  power = 0;
  EXPECT_THROW(call.run(), ArgumentError);
}

TEST_P(Changing, BadParamsAreRefusedByNameBeforeAnythingIsWritten) {
  struct Bad {
    const char* text;
    std::vector<Param> params;
    const char* message;
  };
  const Image image = flat_image({4, 4, 3}, u8, 9);
  for (const auto& [text, params, message] : std::vector<Bad>{
           {"threshold(param(level))", {}, "needs a value for param level"},
           {"threshold(param(level))", {{"levl", 3.0}}, "did you mean 'level'"},
           {"threshold(param(level))", {{"level", 3.0}, {"LEVEL", 4.0}}, "given twice"},
           {"threshold(param(level))", {{"level", {1.0, 2.0}}}, "param level has 2 numbers"},
           {"threshold(param(level))", {{"level", not_a_number}}, "param level: threshold: level must be finite"},
           {"threshold(param(level, per=frame))", {{"level", {1.0, 2.0}}}, "must count the 1 frame(s), but it has 2"},
           {"u8(in * param(gain))", {{"gain", {1.0, 2.0}}}, "param gain has 2 numbers"},
           {"u8(in >> param(bits, type=u8))", {{"bits", 1.5}}, "param bits: it is u8"},
           {"gamma(param(g))", {{"g", 500.0}}, "param g: gamma: gamma must be from 0.01 to 100, not 500"},
           {"warp(param(m))", {{"m", Matrix{{1, 2, 0}, {2, 4, 0}}}}, "param m: warp: matrix has no inverse"},
           {"warp(param(m))", {{"m", Matrix{{1, 2}, {2, 4}}}}, "param m has 2x2 numbers"},
           {"gaussian(sigma=param(s))", {}, "gaussian: sigma cannot be a param"},
           {"resize(param(w), 3)", {}, "resize: width cannot be a param"},
           {"in + param(a, 1) + param(a, 2)", {}, "param(a) has two defaults"},
           {"param(a, 1)", {}, "not from params alone"},
       }) {
    const Image out = flat_image({4, 4, 3}, u8, 77);
    const std::string error =
        error_of([&, text = text, params = params] { parse(text).run({image}, {out}, {.params = params}); });
    EXPECT_NE(error.find(message), std::string::npos) << error;
    EXPECT_TRUE(same_samples(out, flat_image({4, 4, 3}, u8, 77)));
  }
}

TEST_P(Changing, APlaceBesideAMeasurementIsInTheImage) {
  const Image image = flat_image({3, 1}, u8, 4);
  EXPECT_EQ(rows_of(parse("row * mean")(image)), (Matrix{{0}, {4}, {8}}));
  EXPECT_EQ(rows_of(parse("in + u8(row * mean)")(image)), (Matrix{{4}, {8}, {12}}));
  EXPECT_THROW(parse("in + row(mean)")(image), TypeError);
}

TEST_P(Changing, ValuesThatCannotBeCheckedHaveStatedResults) {
  // The mean of no samples is NaN, and the host never sees it.
  const auto with_nan = [&](const char* call) {
    const std::string text = fmt::format("bad = mean(in, mask=in > 255); {}", call);
    return rows_of(parse(text)(image_of({{10, 200, 30}}, u8)));
  };
  EXPECT_EQ(with_nan("threshold(bad)"), (Matrix{{0, 0, 0}}));
  EXPECT_EQ(with_nan("lut(bad)"), (Matrix{{0, 0, 0}}));
  EXPECT_EQ(with_nan("gamma(bad)"), (Matrix{{0, 0, 0}}));
  EXPECT_EQ(with_nan("filter(blur, divisor=bad)"), (Matrix{{0, 0, 0}}));
  EXPECT_EQ(with_nan("warp(param(m, [[1, 0, 0], [0, 1, 0]]) * bad, value=5)"), (Matrix{{5, 5, 5}}));
  EXPECT_EQ(with_nan("warp(param(m, [[1, 0, 0], [0, 1, 0]]) * 0, border=replicate)"), (Matrix{{10, 10, 10}}));
  EXPECT_EQ(with_nan("percentile(bad)"), Matrix{{10}});
  EXPECT_EQ(with_nan("percentile(max(in) * 9)"), Matrix{{200}});
  EXPECT_EQ(with_nan("canny(bad, bad)"), with_nan("canny(0, 0)"));
}

}  // namespace
}  // namespace pixlane::test

// Stages from `define`, against formulas that compute the same.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <atomic>
#include <pixlane/cxx17.hpp>
#include <pixlane/pixlane.hpp>
#include <thread>

#include "c/views.hpp"
#include "runtime/testing.hpp"
#include "support/buffer.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// For `u8`. It reads two corners of its halo, and all that a band says of its place.
void scramble(const Band& band) {
  const std::int64_t channels = band.out.channels();
  const std::int64_t reach = band.inputs[0].width() - band.out.width();
  for (std::int64_t y = 0; y < band.out.height(); ++y) {
    const auto* below = band.inputs.front().row<std::uint8_t>(y + reach);
    const auto* above = band.inputs.back().row<std::uint8_t>(y) + reach * channels;
    for (std::int64_t i = 0; i < band.out.width() * channels; ++i) {
      const std::int64_t place = band.x + i / channels + 3 * (band.y + y) + 5 * band.image_width + band.image_height;
      band.out.row<std::uint8_t>(y)[i] = static_cast<std::uint8_t>((below[i] + 2 * above[i] + place) % 251);
    }
  }
}

std::string scramble_formula(int halo, const std::string& border = "mirror", const std::string& second = "it") {
  return fmt::format(
      "u8((at(it, -{0}, {0}, {1}) + 2 * at({2}, {0}, -{0}, {1}) + column + 3 * row + 5 * width + height)"
      " % 251)",
      halo, "border=" + border, second);
}

/// A CUDA function that needs no compiler: it takes the band to the host and back, on the band's stream.
BandFunction by_way_of_the_host(const BandFunction& function) {
  return [=](const Band& band) {
    std::vector<Image> images;
    for (const ConstView& input : band.inputs) {
      EXPECT_NE(memory_of(input.data()), Memory::pageable);
      copy(input, images.emplace_back(input.spec()), band.stream);
    }
    const std::vector<ConstView> inputs(images.begin(), images.end());
    const Image out(band.out.spec());
    function({inputs, out, band.x, band.y, band.image_width, band.image_height});
    copy(out, band.out, band.stream);
  };
}

class Define : public DeviceTest {
 protected:
  static void define_on_both(const std::string& name, const BandFunction& function, Definition definition = {}) {
    definition.cpu = function;
    definition.cuda = by_way_of_the_host(function);
    define(name, definition);
  }

  Image image(Shape shape, Type type = u8) { return random_image(Spec::image(shape, type), Content::noise, random()); }

  /// In any memory, with any threads and strips, `text` gives what `expected` gives on the CPU.
  void expect_same(const std::string& text, const std::string& expected, const std::vector<Image>& frames,
                   const RunOptions& options = {}) {
    const Result wanted = Pipeline::parse(expected, {.device = cpu()}).evaluate({batch(frames)}, options)[0];
    const auto placement = [&](const Spec& spec) {
      const Memory memory = random().pick({Memory::pageable, Memory::pinned, Memory::device});
      return random_placement(spec, device() == cpu() ? Memory::pageable : memory, random());
    };
    for (const Way& way : ways_to_run(device(), random())) {
      std::vector<Buffer> buffers;
      std::vector<View> views;
      for (const Image& frame : frames) views.push_back(buffers.emplace_back(frame, placement(frame.spec())).view());
      std::vector<View> outputs;
      for (const Image& each : wanted.images)
        outputs.push_back(buffers.emplace_back(each.spec(), placement(each.spec())).view());
      runtime::retuned(parse(text), way.options, way.tuning).run({batch(views)}, {batch(outputs)}, options);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        EXPECT_EQ(buffers[frames.size() + i].difference(wanted.images[i]), std::nullopt) << text << to_string(way);
    }
  }
};
PIXLANE_ON_EACH_DEVICE(Define);

TEST_P(Define, PadsWithEachBorder) {
  for (const int halo : {1, 9, 70}) {
    define_on_both("scramble", scramble, {.halo = halo});
    for (const std::string border : {"mirror", "reflect", "replicate", "constant, value=77"}) {
      expect_same("scramble(border=" + border + ")", "in | " + scramble_formula(halo, border),
                  {image({41, 50, 3}), image({1, 1, 3}), image({3, 2, 3}), image({7, 1500, 3})});
    }
  }
}

TEST_P(Define, GetsTallImagesInBands) {
  const auto bands = std::make_shared<std::atomic<int>>();
  const auto counted = [=](const Band& band) {
    ++*bands;
    scramble(band);
  };
  define_on_both("scramble", counted, {.halo = 1});
  const Image in = image({1200, 1000});
  EXPECT_TRUE(
      same_samples(parse("scramble")(in), Pipeline::parse("in | " + scramble_formula(1), {.device = cpu()})(in)));
  EXPECT_GT(*bands, 1);
}

TEST_P(Define, WorksBetweenOtherStages) {
  const std::vector<Box> boxes{{3, 4, 20, 20}, {-5, 30, 40, 9}};
  for (const int halo : {0, 2}) {
    define_on_both("scramble", scramble, {.halo = halo});
    for (const std::string_view text :
         {"gray | {0} | add(1) | {0} | median", "{0} | crop(17, 9, 20, 21)", "flip(x) | {0} | resize(20, 13)",
          "{0} | mean_frames", "{0} | regions(9, 9) | {0}", "gray | {0} | histogram", "previous | {0}"}) {
      expect_same(fmt::format(fmt::runtime(text), "scramble"),
                  "in | " + fmt::format(fmt::runtime(text), scramble_formula(halo)),
                  {image({45, 60, 3}), image({45, 60, 3})},
                  {.boxes = text.find("regions") != std::string::npos ? Boxes(boxes) : Boxes()});
    }
  }
}

TEST_P(Define, TakesSeveralInputs) {
  for (const int halo : {0, 3}) {
    define_on_both("scramble", scramble, {.halo = halo, .inputs = 2});
    const Image frames = image({60, 70});
    expect_same("scramble(in, flip(y))", "f = flip(y); in | " + scramble_formula(halo, "mirror", "f"), {frames});
    // Frames that are evenly spaced go to a GPU as one.
    const std::vector<View> halves{frames.crop({0, 0, 70, 30}), frames.crop({0, 30, 70, 30})};
    const Result result = parse("scramble(in, in)").evaluate({batch(halves)})[0];
    const Pipeline formula = Pipeline::parse("in | " + scramble_formula(halo), {.device = cpu()});
    for (std::size_t i = 0; i < 2; ++i) EXPECT_TRUE(same_samples(result.images[i], formula(halves[i])));
  }
}

TEST_P(Define, ChangesTypeAndChannelsWithAPipelineInsideItsFunction) {
  const Pipeline inner = parse("f32(green) / 2");
  const auto shifted = [=](const Band& band) {
    const Rect right{2, 1, band.out.width(), band.out.height()};
    inner.run({band.inputs[0].crop(right)}, {band.out}, {.stream = band.stream});
  };
  define("half_green", {.cpu = shifted, .cuda = shifted, .halo = 1, .type = f32, .channels = 1});
  const Image in = image({50, 37, 3}, u16);
  const Image expected = Pipeline::parse("at(green, 1, 0) / 2", {.device = cpu()})(in);
  const Pipeline outer(apply("half_green", {input()}), {.device = device()});
  EXPECT_EQ(outer.text(), "half_green");
  // Calls from several threads use their threads' own bindings, for the outer pipeline and for the inner.
  std::vector<std::jthread> threads;
  while (threads.size() < 3) {
    threads.emplace_back([&] {
      for (int i = 0; i < 10; ++i) EXPECT_TRUE(same_samples(outer(in), expected));
    });
  }
}

TEST_P(Define, AnErrorReachesTheCallerAndTheNextCallWorks) {
  const auto failing_row = std::make_shared<std::atomic<std::int64_t>>();
  const auto sometimes = [=](const Band& band) {
    if (band.y <= *failing_row && *failing_row < band.y + band.out.height()) throw std::domain_error("no table");
    scramble(band);
  };
  define_on_both("scramble", sometimes, {.halo = 1});
  const Pipeline pipeline = runtime::retuned(parse("scramble"), {.device = device(), .threads = 3}, {.strip_rows = 8});
  const Image in = image({80, 50});
  const Image expected = Pipeline::parse("in | " + scramble_formula(1), {.device = cpu()})(in);
  const BoundCall call = pipeline.bind({in});
  for (const std::int64_t row : {0, 50, 79}) {
    *failing_row = row;
    EXPECT_THAT([&] { pipeline(in); }, ThrowsMessage<std::domain_error>("no table"));
    EXPECT_THROW(call.run(), std::domain_error);
    EXPECT_THROW(pipeline.submit({in}, {call.results()[0]}).wait(), std::domain_error);
    *failing_row = -1;
    call.run();
    EXPECT_TRUE(same_samples(call.results()[0].images[0], expected));
    EXPECT_TRUE(same_samples(pipeline(in), expected));
  }
}

TEST_P(Define, RunsOnlyWhereItHasAFunction) {
  define("on_cpu", {.cpu = scramble});
  define("on_gpu", {.cuda = by_way_of_the_host(scramble)});
  const bool is_cpu = device() == cpu();
  const Image in = image({20, 30});
  const Pipeline own = Pipeline::parse(is_cpu ? "on_cpu" : "on_gpu");
  own.prepare({in});
  EXPECT_TRUE(same_samples(own(in), Pipeline::parse("in | " + scramble_formula(0), {.device = cpu()})(in)));
  EXPECT_EQ(own.explain({in}).device, device());
  EXPECT_THAT(own.explain({in}).reason, HasSubstr("has a function only for"));
  EXPECT_THAT([&] { parse(is_cpu ? "on_gpu" : "on_cpu")(in); },
              ThrowsMessage<ArgumentError>(HasSubstr("but the pipeline's device is " + GetParam())));
  EXPECT_THAT([&] { Pipeline::parse("on_cpu | on_gpu")(in); },
              ThrowsMessage<ArgumentError>(
                  HasSubstr("on_cpu has a function only for the CPU, and on_gpu has a function only for CUDA")));
  if (is_cpu) return;
  EXPECT_THAT([&] { Pipeline::parse("on_cpu")(clone(in, Memory::device)); },
              ThrowsMessage<ArgumentError>(HasSubstr("only for the CPU, but the call has memory on cuda")));
}

TEST_P(Define, WorksFromC) {
  const auto through_views = [](BandFunction function) {
    return [=](const cxx17::Band& band) {
      if (band.image_height == 1) throw std::length_error("too low");
      const ConstView in = c::view_at(band.inputs[0], "in");
      function(
          {{&in, 1}, c::view_at(band.out, "out"), band.x, band.y, band.image_width, band.image_height, band.stream});
    };
  };
  cxx17::define("scramble",
                {.cpu = through_views(scramble), .cuda = through_views(by_way_of_the_host(scramble)), .halo = 2});
  const cxx17::Pipeline pipeline("scramble", GetParam());
  const Image in = image({30, 40, 3});
  EXPECT_THAT([&] { pipeline(c::described(in.crop({0, 0, 5, 1}))); }, ThrowsMessage<cxx17::Error>("scramble: too low"));
  const cxx17::Image out = pipeline(c::described(in));
  EXPECT_TRUE(same_samples(c::view_at(&out, "out"), parse("in | " + scramble_formula(2))(in)));

  pixlane_definition silent{};
  silent.struct_size = sizeof silent;
  silent.cpu = silent.cuda = [](const pixlane_band* /*band*/, void* /*user_data*/) -> pixlane_status { return 42; };
  ASSERT_EQ(pixlane_define("silent", &silent), PIXLANE_OK);
  const pixlane_view view = c::described(in);
  EXPECT_EQ(pixlane_run(cxx17::Pipeline("silent", GetParam()).get(), &view, 1, &out, 1, nullptr),
            PIXLANE_ERROR_FUNCTION);
  EXPECT_STREQ(pixlane_last_error(), "silent: its function returned 42");
}

TEST(Definition, APipelineKeepsTheOneThatItWasMadeWith) {
  const auto filling = [](int sample) {
    return Definition{.cpu = [=](const Band& band) { *band.out.row<std::uint8_t>(0) = sample; }};
  };
  define("own_level", filling(1));
  const Pipeline before = Pipeline::parse("own_level");
  define("own_level", filling(2));
  const Image pixel = flat_image({1, 1}, u8, 0);
  EXPECT_EQ(rows_of(before(pixel)), Matrix{{1}});
  EXPECT_EQ(rows_of(Pipeline::parse("own_level")(pixel)), Matrix{{2}});
  EXPECT_NE(before, Pipeline::parse("own_level"));
}

TEST(Definition, IsChecked) {
  const auto refusal = [](std::string_view name, const Definition& definition) -> std::string {
    try {
      define(name, definition);
      Pipeline::parse(fmt::format("{}(in, u16(in), border=constant, value=300)", name))(flat_image({2, 2, 3}, u8, 0));
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  for (const char* name : {"gray", "in", "in3", "it", "and", "not", "true"})
    EXPECT_THAT(refusal(name, {.cpu = scramble}), HasSubstr("choose another name")) << name;
  for (const char* name : {"", "3x3", "Sharp", "my kernel"})
    EXPECT_THAT(refusal(name, {.cpu = scramble}), HasSubstr("is not a name")) << name;
  EXPECT_THAT(refusal("own", {}), HasSubstr("needs a function"));
  EXPECT_EQ(refusal("own", {.cpu = scramble, .halo = -1}), "define: halo of own must be from 0 to 512, not -1");
  EXPECT_THAT(refusal("own", {.cpu = scramble, .inputs = 9}), HasSubstr("inputs of own must be from 1 to 8"));
  EXPECT_THAT(refusal("own", {.cpu = scramble, .channels = 5}), HasSubstr("channels of own"));
  EXPECT_THAT(refusal("own", {.cpu = scramble, .type = f64}), HasSubstr("not f64"));
  EXPECT_THAT(refusal("own", {.cpu = scramble, .halo = 1, .inputs = 2, .input_type = u8}),
              HasSubstr("own takes u8, not u16"));
  EXPECT_THAT(refusal("own", {.cpu = scramble, .halo = 1, .inputs = 2, .input_channels = 1}),
              HasSubstr("own takes 1 channel(s), not 3"));
  EXPECT_THAT(refusal("own", {.cpu = scramble, .halo = 1, .inputs = 2}), HasSubstr("and 300 is not"));
}

}  // namespace
}  // namespace pixlane::test

// The C interface against the C++ one, mostly through cxx17.hpp. tests/examples/test_c.py has files and compilers.
#include <gmock/gmock.h>

#include <cstring>
#include <pixlane/cxx17.hpp>
#include <pixlane/memory.hpp>
#include <thread>

#include "c/views.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

class CInterface : public DeviceTest {
 protected:
  Image image(Shape shape, Type type = u8) { return random_image(Spec::image(shape, type), Content::scene, random()); }
  static cxx17::Pipeline from_c(const std::string& text) { return cxx17::Pipeline(text, GetParam()); }
  static cxx17::View view(const ConstView& own) { return c::described(own); }
  static testing::AssertionResult same(const cxx17::View& actual, const ConstView& expected) {
    return same_samples(clone(c::view_at(&actual, "actual")), expected);
  }
};
PIXLANE_ON_EACH_DEVICE(CInterface);

TEST_P(CInterface, RunsOnStridedViewsWithFormats) {
  const Image whole = image({40, 60, 3});
  const View part = whole.crop({5, 3, 50, 30}).with_format(Format::bgr);
  const cxx17::View in(part.data(), {30, 50, 3}, cxx17::u8, part.stride(), PIXLANE_FORMAT_BGR);
  std::vector<std::uint8_t> pixels(30 * 50);
  const cxx17::View out(pixels.data(), {30, 50}, cxx17::u8);
  from_c("gray | gaussian(size=5)").run({in}, {out});
  EXPECT_TRUE(same(out, parse("gray | gaussian(size=5)")(part)));
  EXPECT_EQ(out.row<std::uint8_t>(2), &pixels[100]);
  EXPECT_EQ(view(whole).crop(5, 3, 50, 30).data[0], part.data());
}

TEST_P(CInterface, TakesPlanesInOneBlockOrApart) {
  const Image bytes = image({36, 32});
  const Image expected = parse("rgb")(bytes.with_format(Format::nv12));
  cxx17::View nv12(bytes.data(), {24, 32}, PIXLANE_TYPE_UNSPECIFIED, 0, PIXLANE_FORMAT_NV12);
  EXPECT_TRUE(same(from_c("rgb")(nv12), expected));
  const Image chroma = clone(bytes.crop({0, 24, 32, 12}));
  nv12.data[1] = chroma.data();
  std::memset(bytes.row(24), 0, 32 * 12);
  EXPECT_TRUE(same(from_c("rgb")(nv12), expected));
}

TEST_P(CInterface, GivesABatchForABatch) {
  const std::vector<Image> frames{image({20, 30}), image({9, 14})};
  const std::vector<cxx17::View> views{view(frames[0]), view(frames[1])};
  const cxx17::Pipeline both = from_c("sobel(x), histogram");
  const std::vector<cxx17::Image> specs = both.output_specs({cxx17::batch(views)});
  ASSERT_EQ(specs[0].frame_count, 2);
  EXPECT_EQ(specs[0].item(1).type, cxx17::i16);
  EXPECT_EQ(specs[0].item(1).data[0], nullptr);

  const cxx17::Image slopes(specs[0], PIXLANE_MEMORY_PAGEABLE);
  const cxx17::Image counts(specs[1], PIXLANE_MEMORY_PAGEABLE);
  both.run({cxx17::batch(views)}, {slopes, counts});
  const std::vector<cxx17::Image> evaluated = both.evaluate({cxx17::batch(views)});
  for (int frame = 0; frame < 2; ++frame) {
    EXPECT_TRUE(same(slopes.item(frame), parse("sobel(x)")(frames[frame])));
    EXPECT_TRUE(same(counts.item(frame), parse("histogram")(frames[frame])));
    EXPECT_TRUE(same(evaluated[0].item(frame), parse("sobel(x)")(frames[frame])));
  }
}

TEST_P(CInterface, TakesBoxesForAllFramesOrForEach) {
  const std::vector<Image> frames{image({40, 50}), image({40, 50})};
  const std::vector<cxx17::View> views{view(frames[0]), view(frames[1])};
  const std::vector<Box> boxes{{1, 2, 8, 8}, {20, 10, 8, 8}};
  const cxx17::Pipeline patches = from_c("regions(8, 8)");
  const cxx17::Image shared =
      patches(cxx17::batch(views), cxx17::RunOptions().boxes(cxx17::table(boxes.data(), 2, 4, cxx17::f32)));
  EXPECT_EQ(shared.dims[0], 4);
  EXPECT_TRUE(same(shared.item(2), frames[1].crop({1, 2, 8, 8})));

  const std::vector<cxx17::View> each{cxx17::table(&boxes[0], 1, 4, cxx17::f32),
                                      cxx17::table(&boxes[1], 1, 4, cxx17::f32)};
  const cxx17::Image own = patches(cxx17::batch(views), cxx17::RunOptions().boxes(cxx17::batch(each)));
  EXPECT_EQ(own.dims[0], 2);
  EXPECT_TRUE(same(own.item(1), frames[1].crop({20, 10, 8, 8})));
}

TEST_P(CInterface, ABoundCallKeepsItsNumbersAndReadsItsArraysAnew) {
  const Image in = image({20, 30});
  double gain = 2;
  const cxx17::Pipeline pipeline = from_c("u8(in * param(gain) + param(offset))");
  const cxx17::View gains = cxx17::table(&gain, 1, 1, cxx17::f64);
  EXPECT_TRUE(same(pipeline(view(in), cxx17::RunOptions().param("gain", 0.5).param("offset", 3)),
                   parse("u8(in * 0.5 + 3)")(in)));
  const cxx17::BoundCall call =
      pipeline.bind({view(in)}, {}, cxx17::RunOptions().param("gain", gains).param("offset", 7));
  call.run();
  EXPECT_TRUE(same(call.output(), parse("u8(in * 2 + 7)")(in)));
  gain = 0.25;
  call.run(nullptr);
  EXPECT_TRUE(same(call.output(), parse("u8(in * 0.25 + 7)")(in)));
}

TEST_P(CInterface, AStateRemembersUntilItIsReset) {
  const Image first = image({8, 9});
  const Image second = image({8, 9});
  const cxx17::Pipeline delay = from_c("previous");
  const cxx17::State state = delay.new_state();
  const auto options = cxx17::RunOptions().state(state);
  delay(view(first), options);
  EXPECT_TRUE(same(delay(view(second), options), first));
  EXPECT_TRUE(same(delay(view(first)), first)) << "a call without it starts afresh";
  state.reset();
  EXPECT_TRUE(same(delay(view(first), options), first));
}

TEST_P(CInterface, TrimsATable) {
  const Image mask = image_of({{255, 0, 255}, {0, 0, 255}}, u8);
  const cxx17::BoundCall call = from_c("components").bind({view(mask)});
  call.run();
  EXPECT_TRUE(same(call.output().trimmed(), parse("components")(mask)));
  EXPECT_EQ(call.output().trimmed().height(), 2);
}

TEST_P(CInterface, MovesImagesBetweenTheKindsOfMemory) {
  const Image in = image({33, 70, 3});
  const cxx17::Pin pin(in.data(), static_cast<std::size_t>(in.spec().bytes()));
  EXPECT_EQ(pin.pinned(), cxx17::gpu_count() > 0);
  const bool on_gpu = device() != cpu();
  const cxx17::Image there(view(in), on_gpu ? PIXLANE_MEMORY_DEVICE : PIXLANE_MEMORY_PAGEABLE);
  const cxx17::Image back(view(in), on_gpu ? PIXLANE_MEMORY_PINNED : PIXLANE_MEMORY_PAGEABLE);
  cxx17::copy(view(in), there);
  const cxx17::Pipeline flip = from_c("flip(x)");
  flip.prepare({there});
  EXPECT_THAT(flip.explain({there}), HasSubstr("device    " + GetParam()));
  const cxx17::Image flipped = flip(there);
  EXPECT_EQ(flipped.memory, there.memory);
  cxx17::copy(flipped, back);
  EXPECT_TRUE(same(back, parse("flip(x)")(in)));
}

class CErrors : public testing::Test {
 protected:
  static std::string failure(pixlane_status status, pixlane_status expected = PIXLANE_ERROR_ARGUMENT) {
    EXPECT_EQ(status, expected);
    return pixlane_last_error();
  }
  pixlane_status run(const pixlane_view& in, const pixlane_run_options* options = nullptr) const {
    return pixlane_run(invert.get(), &in, 1, &gray, 1, options);
  }

  const cxx17::Pipeline invert{"u8(255 - in)", "cpu"};
  std::array<std::uint8_t, 6> pixels{};
  const pixlane_view gray = pixlane_view_of(pixels.data(), 2, 3, 1, PIXLANE_U8);
};

TEST_F(CErrors, EachKindHasItsStatusAndMessage) {
  auto* pipeline = invert.get();
  EXPECT_THAT(failure(pixlane_pipeline_create("gausian", nullptr, &pipeline), PIXLANE_ERROR_PARSE),
              HasSubstr("did you mean 'gaussian'"));
  EXPECT_EQ(pipeline, nullptr);
  const pixlane_view doubles = pixlane_view_of(pixels.data(), 2, 3, 1, PIXLANE_F64);
  pixlane_image* made = nullptr;
  EXPECT_THAT(failure(pixlane_output_specs(cxx17::Pipeline("median(3)").get(), &doubles, 1, &made, 1, nullptr),
                      PIXLANE_ERROR_TYPE),
              HasSubstr("float64"));
  EXPECT_THAT(failure(pixlane_image_create(&gray, PIXLANE_MEMORY_DEVICE, 63, &made), PIXLANE_ERROR_DEVICE),
              testing::Not(""));
  const pixlane_view large = pixlane_view_of(nullptr, 1 << 15, 1 << 15, 1, PIXLANE_U8);
  ASSERT_EQ(pixlane_release_memory(), PIXLANE_OK);
  ASSERT_EQ(pixlane_set_memory_limit(PIXLANE_MEMORY_PAGEABLE, 0, 1 << 29), PIXLANE_OK);
  EXPECT_THAT(failure(pixlane_image_create(&large, PIXLANE_MEMORY_PAGEABLE, 0, &made), PIXLANE_ERROR_MEMORY),
              HasSubstr("limit"));
  ASSERT_EQ(pixlane_set_memory_limit(PIXLANE_MEMORY_PAGEABLE, 0, 0), PIXLANE_OK);
  EXPECT_THROW(cxx17::Pipeline("in", "tpu"), cxx17::Error);
}

TEST_F(CErrors, EachThreadHasItsOwnMessage) {
  pixlane_set_threads(-1);
  std::thread([] { EXPECT_STREQ(pixlane_last_error(), ""); }).join();
  EXPECT_THAT(pixlane_last_error(), HasSubstr("not -1"));
}

TEST_F(CErrors, NullPointersAreNamed) {
  EXPECT_EQ(failure(pixlane_run(nullptr, &gray, 1, &gray, 1, nullptr)), "pipeline is a null pointer");
  EXPECT_EQ(failure(pixlane_run(invert.get(), nullptr, 1, &gray, 1, nullptr)), "inputs is a null pointer");
  EXPECT_EQ(failure(run(pixlane_view_of_batch(nullptr, 2))), "frames is a null pointer");
  EXPECT_EQ(failure(pixlane_call_run(nullptr)), "call is a null pointer");
  EXPECT_THAT(failure(pixlane_pipeline_create("in", nullptr, nullptr)), HasSubstr("null pointer"));
  EXPECT_THAT(failure(run(pixlane_view_of(nullptr, 2, 3, 1, PIXLANE_U8))), HasSubstr("in0 has a null pointer"));
}

TEST_F(CErrors, AViewIsCheckedMemberByMember) {
  const auto with = [&](std::int32_t pixlane_view::*member, std::int32_t value) {
    pixlane_view view = gray;
    view.*member = value;
    view.rank = 7;
    return failure(run(view));
  };
  EXPECT_EQ(with(&pixlane_view::type, 0), "inputs: the type is not set");
  EXPECT_EQ(with(&pixlane_view::type, 10), "inputs: 10 is not a pixlane_type");
  EXPECT_EQ(with(&pixlane_view::format, 18), "inputs: 18 is not a pixlane_format");
  EXPECT_EQ(with(&pixlane_view::layout, -1), "inputs: -1 is not a pixlane_layout");
  EXPECT_EQ(with(&pixlane_view::memory, 4), "inputs: 4 is not a pixlane_memory");
  EXPECT_EQ(with(&pixlane_view::kind, 4), "inputs: 4 is not a pixlane_kind");
  EXPECT_EQ(with(&pixlane_view::kind, PIXLANE_KIND_ARRAY), "inputs: the rank of an array is 1 to 6, not 7");
  const pixlane_view batch = pixlane_view_of_batch(&gray, 1);
  EXPECT_EQ(failure(run(pixlane_view_of_batch(&batch, 1))), "frames: one value belongs here, not a batch");
  cxx17::View item;
  EXPECT_EQ(failure(pixlane_view_item(&batch, 1, &item)), "a batch of 1 has no frame 1");
  std::array<pixlane_image*, 2> outputs{};
  EXPECT_THAT(failure(pixlane_evaluate(invert.get(), &gray, 1, outputs.data(), 2, nullptr)),
              HasSubstr("has 1 output(s), but output_count is 2"));
}

TEST_F(CErrors, TheStructsOfALaterReleaseWorkUnlessTheyUseWhatIsNew) {
  struct Later {
    pixlane_view view;
    std::int64_t added;
  };
  std::array<Later, 2> inputs{{{gray, 0}, {gray, 0}}};
  for (Later& each : inputs) each.view.struct_size = sizeof(Later);
  pixels.fill(4);
  const cxx17::Pipeline sum("u8(in0 + in1)", "cpu");
  EXPECT_EQ(pixlane_run(sum.get(), &inputs[0].view, 2, &gray, 1, nullptr), PIXLANE_OK);
  EXPECT_EQ(pixels[5], 8);

  inputs[1].added = 1;
  EXPECT_THAT(failure(pixlane_run(sum.get(), &inputs[0].view, 2, &gray, 1, nullptr)), HasSubstr("does not have"));
  EXPECT_EQ(pixlane_view_crop(&gray, 1, 0, 2, 2, &inputs[1].view), PIXLANE_OK);
  EXPECT_EQ(inputs[1].view.struct_size, sizeof(Later));
  EXPECT_EQ(inputs[1].added, 0);

  const pixlane_run_options unsized{};
  EXPECT_EQ(failure(run(gray, &unsized)), "options: struct_size is 0; set it to the sizeof of the struct");
}

}  // namespace
}  // namespace pixlane::test

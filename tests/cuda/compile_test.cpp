// Compiles a set of kernels that covers every template, for old and new cards. It needs NVRTC and no GPU.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <pixlane/pixlane.hpp>
#include <sstream>

#include "cuda/nvrtc.hpp"
#include "cuda/schedule.hpp"
#include "ops/frames.hpp"
#include "os/process.hpp"
#include "reference/catalogue.hpp"
#include "runtime/engine.hpp"
#include "runtime/params.hpp"

namespace pixlane::test {
namespace {

std::vector<gpu::KernelSource> kernels_of(const std::vector<Node>& outputs, plan::Signature signature, int capability) {
  const graph::Graph graph(outputs);
  runtime::CallParams defaults;
  defaults.read(graph, {}, {});
  signature.params = defaults.signature();
  return gpu::make_schedule(plan::lower(graph, signature, {}), capability).kernels;
}

std::vector<gpu::KernelSource> covering_set(int capability) {
  std::vector<gpu::KernelSource> all;
  const auto add = [&](const std::vector<gpu::KernelSource>& kernels) {
    for (const auto& kernel : kernels) {
      if (std::ranges::count(all, kernel.text, &gpu::KernelSource::text) == 0) all.push_back(kernel);
    }
  };
  for (const reference::KernelVariant& variant : reference::catalogue().variants) {
    const Format format = Spec::image({0, 0, variant.channels}, variant.type, variant.format).format();
    const graph::Element element{Kind::image, variant.type, format, variant.channels};
    add(kernels_of(Pipeline::parse(variant.text).outputs(), {{{element, variant.layout, true, 5}}, {}}, capability));
  }
  const plan::Signature total_and_frame{{{{Kind::array, f64, Format::unspecified, 1}}, {{.type = f32}}}, {}};
  add(kernels_of({ops::add_to_total(input(0), input(1)), ops::divide_total(input(0), 3)}, total_and_frame, capability));
  add(kernels_of({sum_frames(input())}, {{{{}, Layout::interleaved, true, 40}}, {}}, capability));
  define("compiled_own", {.cuda = [](const Band& /*band*/) {}, .halo = 1, .inputs = 2});
  const graph::Element rgb{.format = Format::rgb, .channels = 3};
  add(kernels_of(Pipeline::parse("compiled_own(in, f32(gray))").outputs(), {{{rgb}}, {}}, capability));
  return all;
}

TEST(KernelSet, CoversEveryKernelAndSource) {
  std::string used;
  for (const gpu::KernelSource& kernel : covering_set(90)) used += kernel.text;
  // Every struct with a call operator, a load or a pack is one that generated code may name.
  int found = 0;
  for (const gpu::KernelFile& file : gpu::kernel_files()) {
    std::istringstream lines(file.text);
    std::string name;
    for (std::string line; std::getline(lines, line);) {
      const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
      if (line.starts_with("struct ") && line.ends_with(" {")) {
        line.resize(line.size() - 2);
        name = line.substr(line.rfind(' ') + 1);
      } else if (line.starts_with("  __forceinline__") &&
                 (has("operator()") || has("> load(") || has("> pack(") || has(" filter_strip("))) {
        const auto is_used = [&](char next) { return used.find(name + next) != std::string::npos; };
        EXPECT_TRUE(is_used('<') || is_used(',') || is_used('>') || is_used('\n')) << name;
        ++found;
      }
    }
  }
  EXPECT_GT(found, 25);
}

TEST(KernelSet, IncludesOnlyWhatAKernelNames) {
  const std::string text = kernels_of({median(input(), 5)}, {{{}}, {}}, 90).front().text;
  EXPECT_NE(text.find("median.cuh"), std::string::npos);
  EXPECT_EQ(text.find("canny.cuh"), std::string::npos);
  for (const gpu::KernelFile& file : gpu::kernel_files()) {
    if (std::string_view(file.name) != "entry.cuh") continue;
    EXPECT_EQ(std::string_view(file.text).find("#include"), std::string_view(file.text).rfind("#include"));
  }
}

TEST(Architecture, IsTheCardsOwnOrPtx) {
  const std::array nvrtc_12_8{50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120};
  EXPECT_EQ(gpu::architecture_for(87, nvrtc_12_8), "sm_87");
  EXPECT_EQ(gpu::architecture_for(88, nvrtc_12_8), "compute_80");
  EXPECT_EQ(gpu::architecture_for(103, nvrtc_12_8), "compute_100");
  EXPECT_EQ(gpu::architecture_for(130, nvrtc_12_8), "compute_120");
  EXPECT_EQ(gpu::architecture_for(61, std::array{75, 80, 90}), "");
}

TEST(KernelsCompileToPtx, ForACardNewerThanNvrtc) {
  try {
    const gpu::Nvrtc any(99000, 90);
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  const gpu::KernelSource kernel = covering_set(990).front();
  EXPECT_NE(gpu::Nvrtc(99000, 990).compile(kernel.text).find(".entry " + kernel.name), std::string::npos);
}

TEST(KernelsCompileForLists, WithTheirRowsReadFromATable) {
  std::optional<gpu::Nvrtc> nvrtc;
  try {
    nvrtc.emplace(99000, 90);
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  const graph::Element rgb{.format = Format::rgb, .channels = 3};
  for (const char* text : {"resize(9, 9) | f32 | channels_first", "gray | sobel(x)"}) {
    const gpu::KernelSource kernel = kernels_of(Pipeline::parse(text).outputs(), {{{rgb}}, {}}, 90).front();
    EXPECT_NE(nvrtc->compile(kernel.listed_text), nvrtc->compile(kernel.text));
  }
}

/// The compiler spills a few registers where that fits another block on a multiprocessor.
constexpr int max_spilled_bytes = 40;

class KernelsCompile : public testing::TestWithParam<int> {};

TEST_P(KernelsCompile, WithNoArrayInLocalMemory) {
  std::optional<gpu::Nvrtc> nvrtc;
  try {
    nvrtc.emplace(99000, GetParam());
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  const std::string keep = os::environment("PIXLANE_KEEP_CUBINS");
  for (int number = 0; const gpu::KernelSource& kernel : covering_set(GetParam())) {
    std::string report;
    const std::string cubin = nvrtc->compile(kernel.text, &report);
    EXPECT_NE(cubin.find(kernel.name), std::string::npos);
    // An argument or an array that is indexed at run time ends up there, and runs many times slower.
    const std::size_t end = report.find(" bytes stack frame", report.find("properties for " + kernel.name));
    EXPECT_LE(std::stoi(report.substr(report.rfind(' ', end - 1))), max_spilled_bytes) << kernel.text << report;
    if (keep.empty()) continue;
    const std::string stem = fmt::format("{}/sm_{}_{:02}_{}", keep, GetParam(), number++, kernel.name);
    std::ofstream(stem + ".cubin", std::ios::binary) << cubin;
    std::ofstream(stem + ".txt") << kernel.text << report;
  }
}

INSTANTIATE_TEST_SUITE_P(, KernelsCompile, testing::Values(75, 90), testing::PrintToStringParamName());
// NVRTC 13 has dropped the first two.
INSTANTIATE_TEST_SUITE_P(SlowNvrtc12, KernelsCompile, testing::Values(50, 61, 87), testing::PrintToStringParamName());

}  // namespace
}  // namespace pixlane::test

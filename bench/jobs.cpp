#include "jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <pixlane/memory.hpp>

#include "images.hpp"
#include "reference/reference.hpp"
#include "runtime/testing.hpp"

namespace pixlane::bench {
namespace {

/// A sample is this many bands of this many rows, from the first row to the last.
constexpr std::int64_t sample_bands = 4;
constexpr std::int64_t sample_rows = 3;

Image reference_of(const Workload& job, const std::vector<Image>& frames) {
  return reference::evaluate(Pipeline::parse(job.text), {Workload::input(frames)}, job.options(0))
      .front()
      .images.front();
}

}  // namespace

std::string Workload::description() const {
  constexpr std::size_t longest = 80;
  const Image& frame = frames.front();
  return fmt::format("{} on {}{}x{}x{} {}", text.size() > longest ? text.substr(0, longest / 2) + "..." : text,
                     frames.size() > 1 ? fmt::format("{} of ", frames.size()) : "", frame.width(), frame.height(),
                     frame.channels(), to_string(frame.type()));
}

RunOptions Workload::options(std::size_t call) const {
  return box_sets.empty() ? RunOptions{} : RunOptions{.boxes = box_sets[call % box_sets.size()]};
}

Spec Workload::output_spec() const {
  return Pipeline::parse(text).output_specs({input(frames)}, options(0)).front().specs.front();
}

double Workload::input_bytes() const {
  const Spec& spec = frames.front().spec();
  return static_cast<double>(std::ssize(frames) * spec.rows() * spec.row_bytes());
}

std::optional<std::string> Workload::check(const ConstView& output) const {
  const auto difference = [](const ConstView& actual, const ConstView& wanted) {
    return actual.memory() == Memory::device ? reference::difference(clone(actual), wanted)
                                             : reference::difference(actual, wanted);
  };
  const Shape shape = frames.front().shape();
  if (!reach || !(settings().quick || checks_sample) || shape.height < 16 * sample_bands * sample_rows) {
    if (expected->data() == nullptr) *expected = reference_of(*this, frames);
    return difference(output, *expected);
  }
  for (std::int64_t band = 0; band < sample_bands; ++band) {
    const std::int64_t y = band * (shape.height - sample_rows) / (sample_bands - 1);
    const std::int64_t top = std::max<std::int64_t>(y - *reach, 0);
    const Rect around{0, top, shape.width, std::min(y + sample_rows + *reach, shape.height) - top};
    std::vector<Image> crops;
    for (const Image& frame : frames) crops.emplace_back(frame.crop(around), frame.owner());
    const Image wanted = reference_of(*this, crops);
    if (const auto fault = difference(output.crop({0, y, shape.width, sample_rows}),
                                      wanted.crop({0, y - top, shape.width, sample_rows}))) {
      return fmt::format("from row {}: {}", y, *fault);
    }
  }
  return std::nullopt;
}

Workload filter_job(const std::string& kernel, Shape shape) {
  return {fmt::format("filter({})", kernel), {photo(shape)}, 1};
}

Workload blur_job(int size, Shape shape) { return {fmt::format("gaussian(size={})", size), {photo(shape)}, size / 2}; }

Workload sigma_blur_job() {
  return {fmt::format("gaussian(sigma={})", blur_sigma), {photo({2160, 3840, 3})}, blur_sigma_size / 2};
}

Workload regions_job() {
  constexpr Shape shape{480, 640, 3};
  // Enough sets that no branch predictor learns them.
  constexpr std::uint64_t sets = 64;
  Workload job{"gray | regions(24, 24) | orientation_histogram(cell=8, bins=9)", {}};
  job.box_sets.resize(sets);
  for (std::uint64_t frame = 0; frame < 4; ++frame) {
    job.frames.push_back(photo(shape, u8, static_cast<std::int64_t>(100 * frame)));
    for (std::uint64_t set = 0; set < sets; ++set)
      job.box_sets[set].push_back(random_boxes(shape, 100, 4 * set + frame));
  }
  return job;
}

Workload stack_job(const std::string& text, Shape shape) {
  Workload job{text, {}, 0};
  for (std::uint64_t frame = 0; frame < 5; ++frame) job.frames.push_back(noise(shape, frame));
  return job;
}

Workload edges_job(Shape shape, Type type) { return {"filter(gauss159) | canny(50, 150)", {photo(shape, type)}}; }

Workload linking_job(const std::string& pattern, Shape shape) {
  return {"canny(50, 150)", {pattern == "spiral" ? spiral(shape) : noise(shape, 1)}};
}

Pipeline make_pipeline(const std::string& text, Options options) {
  if (options.threads == 0) options.threads = settings().threads;
  return runtime::retuned(Pipeline::parse(text), options, {.simd_target = settings().simd_target});
}

Contender pixlane_on(std::string name, const Workload& job, const Options& options, Memory memory, Image output) {
  struct State {
    Workload job;
    Pipeline pipeline;
    std::vector<Image> frames;
    Image output;
    std::size_t calls = 0;
  };
  if (output.data() == nullptr) output = empty(job.output_spec(), memory);
  const auto state =
      std::make_shared<State>(State{job, make_pipeline(job.text, options), job.frames, std::move(output)});
  for (Image& frame : state->frames) {
    if (memory != Memory::pageable) frame = clone(frame, memory);
  }
  return {.name = std::move(name),
          .run =
              [state] {
                state->pipeline.run({Workload::input(state->frames)}, {state->output},
                                    state->job.options(state->calls++));
              },
          .check = [state] { return state->job.check(state->output); }};
}

}  // namespace pixlane::bench

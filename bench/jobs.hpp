// The reference jobs, and pixlane as a contender on them.
#pragma once

#include <memory>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

#include "harness.hpp"

namespace pixlane::bench {

/// A pipeline with one input and one output, and the data that it runs on.
struct Workload {
  std::string text;
  /// In pageable memory. More than one are a batch.
  std::vector<Image> frames;
  /// If an output row needs no more than this many input rows on either side, it can be checked alone.
  std::optional<std::int64_t> reach{};
  /// Check only some rows, even outside the quick mode, since the reference would take minutes.
  bool checks_sample = false;
  /// Calls take these in turn. Each has a list for each frame.
  std::vector<std::vector<std::vector<Box>>> box_sets{};
  /// The reference's result for the first set of boxes, once `check` has needed all of it.
  std::shared_ptr<Image> expected = std::make_shared<Image>();

  std::string description() const;
  /// `copies` are the frames, or copies of them in other memory.
  static Input input(const std::vector<Image>& copies) {
    return copies.size() > 1 ? Input(batch(copies)) : Input(copies.front());
  }
  RunOptions options(std::size_t call) const;
  Spec output_spec() const;
  double input_bytes() const;
  /// What is wrong with the output of call 0, which may be in any kind of memory.
  std::optional<std::string> check(const ConstView& output) const;
};

Workload filter_job(const std::string& kernel, Shape shape = {10000, 10000, 3});
Workload blur_job(int size, Shape shape = {2160, 3840, 3});
/// A Gaussian as most people ask for one. Unlike those of size 5, its weights are not binomial.
inline constexpr double blur_sigma = 1.5;
inline constexpr int blur_sigma_size = 11;
Workload sigma_blur_job();
Workload regions_job();
/// `text` is sum_frames or mean_frames.
Workload stack_job(const std::string& text, Shape shape = {6004, 7920, 1});
Workload edges_job(Shape shape, Type type = u8);
/// Canny alone, on `images.hpp`'s spiral or noise.
Workload linking_job(const std::string& pattern, Shape shape = {4320, 7680, 1});

/// The pipelines that `auto` is tried on, each after its name.
inline constexpr std::array light_and_heavy{std::pair("light", "filter(sharpen)"),
                                            std::pair("heavy", "gaussian(size=31)")};

/// With the threads and the instruction set of the settings, unless `options` has threads of its own.
Pipeline make_pipeline(const std::string& text, Options options);

/// `Pipeline::run` into a given output, checked. The frames are copied if `memory` is not pageable. `output` may be
/// memory that contenders share; by default it is new, in `memory`.
Contender pixlane_on(std::string name, const Workload& job, const Options& options, Memory memory = Memory::pageable,
                     Image output = {});

}  // namespace pixlane::bench

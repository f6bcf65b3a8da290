// A program as kernel launches. Making it needs no GPU.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cuda/recipe.hpp"
#include "plan/program.hpp"

namespace pixlane::gpu {

struct KernelSource {
  std::string name;
  std::string text;
  /// The same kernel for a list of frames; see kernels/entry.cuh.
  std::string listed_text;
  /// Whether it runs on each frame of a batch, so that it may need that form.
  bool is_per_frame = false;
  /// Only some calls need it, so it is compiled when one does.
  bool rare = false;
};

using Tiler = std::function<kernels::Tiling(const Unit&)>;

struct Launch {
  /// An index into Schedule::kernels.
  std::size_t kernel = 0;
  int threads = 0;
  Recipe argument;
  /// It gives the grid, and any tiling in the argument must give the same.
  Tiler tiler;
  /// The stages that it computes, for profilers.
  std::string label;
  /// If set, there is no kernel of pixlane's, and this queues the work on the stream instead.
  std::function<void(const Unit&, Stream)> foreign{};
};

struct Pass;

/// The launches that put one value in memory.
struct Task {
  /// The stage that has the kernel; the value may be a pointwise function of it.
  plan::ValueId stage = 0;
  std::vector<Launch> launches;
  /// All that they compute, in rising order, and the values that they read from memory and leave there.
  std::vector<plan::ValueId> stages;
  std::vector<plan::ValueId> reads;
  std::vector<plan::ValueId> writes;
  /// If not 0, the stage's work memory has its rows with this many bytes to a sample.
  int work_sample_bytes = 0;
  /// If set, that is only an estimate, and the work memory is this many bytes in a layout of the stage's own.
  std::function<std::int64_t(const Unit&)> work_bytes;

  /// For a frame reduction: what runs on each frame, and the launch that adds all but the last frames to the work.
  std::unique_ptr<Pass> feeder;
  std::optional<Launch> partial;
  /// It needs its work memory even if one launch takes all frames.
  bool always_has_work = false;
};

/// A stage that has no output until it has seen the whole image. Its task fills its work memory band by band.
struct WholeImage {
  plan::ValueId stage = 0;
  /// Its bands must start at multiples of this, which is a power of two.
  std::int64_t band_step = 1;
  /// The work memory for one image.
  std::function<std::int64_t(Size)> bytes;
  /// Run once, after the last band and before the first.
  std::vector<Launch> links;
  std::vector<Launch> setups{};
};

/// Tasks whose results have one size and scope, and so can run on any band of rows.
struct Pass {
  struct Stored {
    plan::ValueId id;
    /// Each sample crosses once, in order, so that a kernel may reach it in host memory.
    bool streamed;
  };

  Scope scope = Scope::call;
  /// As in plan::Pass, but a temporary may outlast a loop that the plan does not have.
  std::optional<int> loop;
  /// All that it computes, in falling order, and those of them that decide which rows it must.
  std::vector<plan::ValueId> values;
  std::vector<plan::ValueId> goals;
  /// The value whose size its bands cover.
  plan::ValueId domain = 0;
  std::vector<Stored> reads;
  std::vector<Stored> writes;
  /// Values that pass from one of its tasks to another.
  std::vector<plan::ValueId> temporaries;
  /// Its `regions` stages, and the stored values that they read. In a feeder, the values that the reduction reads.
  std::vector<plan::ValueId> gathers;
  std::vector<plan::ValueId> gathered;
  /// The rows that a band recomputes of its neighbours', at most.
  std::int64_t halo = 0;
  std::vector<Task> tasks;

  std::vector<WholeImage> whole_images;
  /// Each writes the result of one.
  std::vector<Pass> emissions;

  bool has_foreign_launch() const {
    return std::ranges::any_of(tasks, [](const Task& task) { return static_cast<bool>(task.launches.back().foreign); });
  }
};

struct Schedule {
  std::vector<Pass> passes;
  std::vector<KernelSource> kernels;
  /// Weights too many for launch arguments.
  std::vector<std::byte> tables;
  /// For each value, the last pass that reads it from memory.
  std::vector<int> last_reader;
  /// Its kernels wait for earlier ones by themselves, so they may be started early.
  bool kernels_wait = false;
  /// Whether the general schedule has other kernels.
  bool is_specialised = false;
  /// Whether it calls a function from `define`, whose bands must be in device memory.
  bool has_foreign_launch = false;
};

/// `capability` is 90 for sm_90. A `general` schedule is slower, and its kernels serve windows of many sizes.
Schedule make_schedule(const plan::Program& program, int capability, bool general = false);

}  // namespace pixlane::gpu

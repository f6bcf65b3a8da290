// A pass with its kernels chosen and its rings planned, for any image size.
#pragma once

#include <memory>
#include <vector>

#include "cpu/inlined.hpp"
#include "plan/program.hpp"

namespace pixlane::simd {

struct Pass;

/// One value in a pass. Without a kernel it is a stored value from before, a copy of its one input that has
/// another border, or an output of a later node's kernel.
struct Node {
  plan::ValueId value = 0;
  graph::Element element;
  const graph::Stage* stage = nullptr;
  std::shared_ptr<const Kernel> kernel;
  /// For stages that are one expression. The nodes of its other outputs come right before this one.
  std::shared_ptr<const InlinedStage> inlined;
  int other_outputs = 0;
  bool is_other_output = false;
  /// Earlier nodes. A stage that resamples or reduces frames has a `feeder` instead, and an input that is read anywhere
  /// is no node.
  std::vector<int> inputs;
  /// In the order of Band::small.
  std::vector<plan::ValueId> small_inputs;
  std::shared_ptr<const Pass> feeder;
  /// For a stage that takes boxes, if its feeder computes: that feeder as a pass over whole frames, and one that reads
  /// its result.
  std::shared_ptr<const Pass> whole_frames;
  std::shared_ptr<const Pass> from_whole_frames;

  /// Its rows go to memory.
  bool stored = false;
  /// Its rows are kept in a ring, for later nodes.
  bool ring = false;
  /// Whether a reader has a halo, and the widest of those halos, which all have one border.
  bool padded = false;
  graph::Halo pad;
  /// Its readers can take the middle of a row straight from memory, and only the ends from the ring.
  bool ends_suffice = false;
  /// Whether all of those have Kernel::has_cheap_calls.
  bool has_cheap_ends = true;
  /// The largest `overread` of its readers.
  int overread = 0;
  /// How many rows it runs ahead of the pass's outputs, and how many its ring holds beyond one band.
  int lead = 0;
  int keep = 0;

  bool is_computed() const { return kernel || is_other_output; }
  bool is_source() const { return !is_computed() && inputs.empty(); }
  const graph::Halo& halo_of(std::size_t input) const { return inlined ? inlined->inputs[input].halo : stage->halo; }
  bool reads(graph::Footprint footprint) const { return stage != nullptr && stage->footprint == footprint; }
  bool merges(graph::Merge merge) const { return stage != nullptr && stage->merge == merge; }
  bool is_pointwise() const { return stage != nullptr && stage->is_pointwise(); }
  bool is_filter() const { return reads(graph::Footprint::halo) && merges(graph::Merge::none); }
  bool looks_up() const { return stage != nullptr && stage->whole_input; }
  bool waits() const { return stage != nullptr && stage->needs_whole_image(); }
  const WholeImageKernel& whole_image() const { return static_cast<const WholeImageKernel&>(*kernel); }
  const PatchKernel& patch_kernel() const { return static_cast<const PatchKernel&>(*kernel); }
};

/// Nodes of one size, each after its inputs. The last node of a feeder is what it feeds.
struct Pass {
  Scope scope = Scope::call;
  std::vector<Node> nodes;
  /// A value that has its size.
  plan::ValueId domain = 0;
  /// How many pixels in a row of its sources share bytes, as two of YUYV do: 1, 2 or 4.
  int pixels_sharing = 1;
  /// The greatest `lead`.
  int reach = 0;
  /// Strips are cut finer than one for each thread only while they stay this high.
  int least_strip_rows = 0;
  /// Whether any of its kernels does.
  bool keeps_sums = false;
  /// The band height that its kernels like, and the least that keeps its feeders from recomputing too much.
  int band_rows = 1;
  int least_band_rows = 1;
  /// The widest pixel of any node, and those of all stored values together.
  int pixel_bytes = 1;
  int traffic_bytes = 0;
  /// For one pixel, without the feeders, in the unit of Stage::work.
  double work = 0;

  /// As in plan::Pass.
  std::optional<int> loop;

  plan::ValueId last_value() const { return nodes.back().value; }
};

Pass make_pass(const plan::Program& program, const plan::Pass& planned, const Kernels& kernels);

}  // namespace pixlane::simd

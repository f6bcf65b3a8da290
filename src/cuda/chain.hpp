// Finds the small window stages and formulas that should be one kernel, and lays that kernel out. kernels/chain.cuh
// says how it works.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "cuda/families.hpp"
#include "cuda/schedule.hpp"

namespace pixlane::gpu {

struct ScheduleDraft;

struct Chain {
  /// An image that a member reads.
  struct Read {
    plan::ValueId value = 0;
    /// Absent for the pixel itself.
    std::optional<graph::Halo> halo;
    /// An index into `tiles`. Absent if the value comes from the same phase.
    std::optional<std::size_t> tile{};
  };

  struct Member {
    plan::ValueId id = 0;
    std::optional<ChainWindow> window;
    std::vector<Read> reads;
    double work = 0;
    bool is_result = false;
    int phase = 0;
  };

  struct Tile {
    plan::ValueId value = 0;
    /// Phase 0 loads it.
    int first_phase = 0;
    int last_phase = 0;
    /// It covers its readers' halos. Absent if they read no neighbours.
    std::optional<graph::Halo> halo{};
    /// How far beyond the block's tile it is needed, and how far it is written.
    Size reach{};
    Size written{};
    /// As the arguments of kernels::ChainTile, and its place in shared memory.
    int side = 0;
    int step = 0;
    int offset = 0;
    int bytes = 0;
  };

  /// How a launch may lay out its threads.
  struct Shape {
    int span = 0;
    int step = 0;
    int most_rows = 0;
  };

  static constexpr int threads = 128;

  /// In rising order.
  std::vector<Member> members;
  std::vector<Tile> tiles;
  /// For each phase, how far beyond the block's tile it computes.
  std::vector<Size> reaches{};
  /// How many of the chain's pixels one of the image is: 3 where it counts samples, and else 1.
  int split = 1;
  int pixels = 0;
  int margin = 0;
  /// As the arguments of kernels::RowStore.
  int staging_room = 0;
  int staging_offset = 0;
  int shared_bytes = 0;
  /// How many blocks a multiprocessor should hold, which bounds a thread's registers.
  int blocks_at_once = 0;
  /// From the widest.
  std::vector<Shape> shapes{};
  /// About the instructions for a pixel, with the time for memory in the same unit.
  double cost = 0;

  bool has(plan::ValueId id) const;
  int channels_of(const graph::Element& element) const { return element.channels / split; }
  int pixel_bytes_of(const graph::Element& element) const { return element.pixel_bytes() / split; }
  /// As far as the halo reaches on either side, in the chain's pixels.
  Size reach_of(const graph::Halo& halo) const;
};

/// The most pixels that a load of a tile takes at once.
int widest_load(const graph::Element& element);

/// The chain that ends in `roots`, or in some of them. Absent if it would have no window that gains by it. It takes in
/// a stage only with all that read it, and only if that is cheaper than a cut.
std::optional<Chain> find_chain(ScheduleDraft& draft, std::span<const plan::ValueId> roots);

/// For `rows` of an image `width` pixels wide, of which the call has `instances`.
kernels::Tiling chain_tiling(const Chain& chain, Rows rows, std::int64_t width, std::int64_t instances);

}  // namespace pixlane::gpu

// The plain structs that kernels take as launch arguments. The host includes this file too, and lays a kernel's
// argument out by putting these one after another, so each is aligned to 8 bytes.
#pragma once

// NVRTC has no standard library, so kernels use built-in arrays.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace pixlane::kernels {

using u8 = unsigned char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;
using f64 = double;

/// The frames, or windows of frames, whose addresses are in a launch's argument. Any more need a table in device
/// memory, which takes a copy. A longer argument makes each launch slower.
constexpr int max_parts = 32;

/// Where a value's rows are. `data` is row 0 of the launch's first instance, whether or not that row exists.
struct Address {
  u8* data;
  i64 stride;
  i64 instance_stride;
};

struct PartAddress {
  const u8* data;
  i64 stride;
};

struct PartAddresses {
  u64 misalignment;  ///< All addresses and strides, or-ed.
  PartAddress part[max_parts];
};

/// The frames of a reduction.
struct FrameAddresses {
  PartAddresses first;
  /// If not null, all of them are here.
  const PartAddress* table;
  /// Otherwise a frame lies this far beyond the one that is `max_parts` before it.
  i64 period;
};

struct alignas(8) Extent {
  int height;
  int width;
};

/// In the order of pixlane::Border.
enum class Border : int { mirror, reflect, replicate, constant };

/// An image's size, and what lies beyond its edges.
struct Padding {
  Extent size;
  f64 value;
  Border border;
};

/// Where a value that may be a tile starts in the whole image.
struct Place {
  int x;
  int y;
  Extent whole;
};

struct Reach {
  int top;
  int bottom;
  int left;
  int right;
};

/// How the blocks of a launch cover the rows from `first_row` up to `end_row`. Widths count samples.
struct alignas(8) Tiling {
  int first_row;
  int end_row;
  int row_samples;
  int tiles_across;
  int tile_width;
  int tile_height;
  /// From one tile to the next across. Where it is less than the width, tiles overlap.
  int step;
  /// A block's index times this, shifted down by that, is its row of tiles.
  u32 reciprocal;
  int shift;
  /// The index of the first block in this row of the grid; see entry.cuh.
  u32 first_block;
};

/// Turns a sum into `(sum + bias) / divisor`. A kernel starts its sums at `start`, which is `bias - base * divisor`
/// for an even `base` that keeps them from being negative.
struct Division {
  u64 start;
  u64 divisor;
  i64 base;
  f32 first_factor;
  f32 second_factor;
  f32 base_in_ulps;
};

struct alignas(8) FloatDivision {
  f32 divisor;
  f32 offset;
};

/// The greatest side of a filter that is unrolled. Compile time grows with its square.
constexpr int max_small_side = 5;

/// The bits of each weight.
struct alignas(8) SmallWeights {
  u32 bits[max_small_side * max_small_side];
};

/// Weights in device memory.
struct Taps {
  const void* weights;
  int before;  ///< The taps before the anchor.
  int count;
};

/// As in ops::ToneTable.
struct alignas(8) TableShape {
  u32 last;
  u32 entry_step;
  u32 table_step;
};

struct Steps {
  f64 down;
  f64 across;
};

/// Where a scaled image lies in a result that pads it or cuts it.
struct alignas(8) Placement {
  int height;
  int top;
  int width;
  int left;
};

/// The pixel of that padding.
struct Fill {
  f64 samples[4];
};

/// The boxes of a launch, in runs that each belong to one frame.
struct BoxParts {
  struct Part {
    /// Where the box of the launch's first instance would be, if the run went back so far.
    const u8* boxes;
    i64 stride;
    Extent frame;
    int end;  ///< The instance after its last.
    u16 is_f64;
    u16 is_whole;  ///< All of its frame's columns are in memory.
  };
  Part part[max_parts];
};

struct FrameRun {
  Address earlier_total;
  int has_earlier;
  int frames;
};

/// 32 pixels that survive Canny's thinning, the leftmost in bit 0. A weak one is not strong.
struct alignas(8) EdgeWord {
  u32 weak;
  u32 strong;
};

/// Runs of weak pixels start at least two apart.
constexpr int nodes_per_word = 16;

/// Edges are first linked within tiles of this many pixels, which start at multiples of it.
constexpr int edge_tile_width = 256;
constexpr int edge_tile_height = 32;

struct EdgeMap {
  EdgeWord* words;
  u32* parents;
  Extent size;
  int words_per_row;
};

struct Thresholds {
  f64 low;
  f64 high;
  Address given;  ///< If not null, the two are there instead.
};

/// The pixels that a histogram block holds at once, and the bins of all its cells.
constexpr int histogram_block_pixels = 1024;
constexpr int histogram_block_bins = 2048;

struct HistogramShape {
  const f32* cotangents;  ///< The upper half's, then the lower half's.
  int upper_count;
  int lower_count;
  int lower_first;
  int cell;
  int bins;
  f32 bins_per_degree;
};

}  // namespace pixlane::kernels
// NOLINTEND(modernize-avoid-c-arrays)

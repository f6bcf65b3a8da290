// What the executor asks of a kernel. A kernel holds no edge code, and only its scratch memory and any
// TableCache change: it turns rows into rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <typeindex>

#include "core/geometry.hpp"
#include "graph/stage.hpp"
#include "plan/call.hpp"

namespace pixlane::simd {

/// The widest vector, and the alignment of all scratch memory.
inline constexpr std::int64_t line_bytes = 64;

/// A kernel's `overread` is at most this.
inline constexpr std::int64_t max_overread = 8 * line_bytes;

/// How many frames a stage that reduces them gets at once. More need more registers and more prefetch streams; fewer
/// mean more passes over the running total.
inline constexpr int max_frames_at_once = 8;

/// How a kernel writes a row.
enum class Store : std::uint8_t {
  exact,   ///< Nothing outside it.
  stream,  ///< The same, bypassing the cache. The row is aligned to its samples.
  loose,   ///< Up to `line_bytes` past its end may be overwritten too.
};

using RowList = const std::byte* const*;

/// Supplies the pixels of a frame to a stage that takes boxes, computing only those asked for.
class PixelSource {
 public:
  /// One row for each of `rows`, holding `width` pixels from `x` on. They last until the next call.
  virtual RowList span(std::span<const std::int64_t> rows, std::int64_t x, std::int64_t width) = 0;
  /// The same for the pixels at `columns`, side by side.
  virtual RowList pick(std::span<const std::int64_t> rows, std::span<const std::int64_t> columns) = 0;

 protected:
  ~PixelSource() = default;
};

/// One call of a kernel: some rows of the output, and the rows that they need.
struct Band {
  /// For each input, its rows from the top of the first row's halo on, each starting at the left of its halo.
  /// An input that is read anywhere is left out.
  std::span<const RowList> inputs;
  /// The small inputs, in their order. They may be the caller's memory.
  const plan::Surface* small = nullptr;
  /// Not for a stage that needs the whole image. A kernel of several outputs finds their lists `out_pitch` apart.
  std::byte* const* out = nullptr;
  std::int64_t out_pitch = 0;
  /// For each output row of a stage with a halo, a row's length of memory that is worth prefetching meanwhile. It may
  /// reach past the image, and must not be read.
  RowList upcoming = nullptr;
  Rows rows;
  /// In output pixels. A pointwise kernel or a filter may get any part of a row; a filter's starts at `x`, and so does
  /// that of a resize that is cut to its middle.
  std::int64_t width = 0;
  std::int64_t x = 0;
  Store store = Store::exact;
  /// This kernel's own, on this thread. It keeps its contents from the band before unless `fresh`.
  std::byte* scratch = nullptr;
  bool fresh = true;
  /// For Footprint::rows, which is only `fresh` for an input of another size: the band before, if any, was not the one
  /// above it in this image.
  bool starts_strip = false;

  /// For a stage that uses its position.
  plan::Place place;
  /// The size of the input of a stage that resamples, or of `whole`.
  Size input_size;
  /// The input that is read anywhere. It may be the caller's memory, so nothing outside its rows may be read.
  plan::Surface whole;
  /// For Footprint::rows, the row that its input starts with. For Merge::frames, whose inputs are frames, the first
  /// one.
  std::int64_t first = 0;
  /// For Footprint::box, which has no `inputs`.
  PixelSource* pixels = nullptr;
  const graph::BoxNumbers* box = nullptr;
  /// For a stage that needs the whole image.
  std::byte* state = nullptr;
  std::int64_t strip_rows = 0;
};

/// The most that a kernel will be given.
struct Extent {
  std::int64_t input_width = 0;
  std::int64_t width = 0;
  std::int64_t band_rows = 0;
  std::int64_t strip_rows = 0;
  /// For Footprint::box.
  std::int64_t frame_height = 0;
  /// For a stage that reads an input anywhere: the height of the pass, and that input's size.
  std::int64_t height = 0;
  Size whole{};
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void run(const Band& band) const = 0;
  virtual std::int64_t scratch_bytes(const Extent& /*extent*/) const { return 0; }

  /// The band height from which it runs at full speed.
  int band_rows = 1;
  /// For a resize that works through some input rows again at the start of each strip: the strip height at which that
  /// hardly counts.
  int strip_rows = 0;
  /// For a filter: it keeps sums from band to band, and so works through its halo at the start of each strip.
  bool keeps_sums = false;
  /// For a filter: a narrow part of a band costs it little more than its share.
  bool has_cheap_calls = false;
  /// For a stage with a halo: how many bytes past the halo's right end it may read, and ignore.
  int overread = line_bytes;
  /// For Footprint::cell, the side of a cell. For Footprint::rows, the most input rows that one output row needs.
  int block = 1;
};

/// The kernel of a stage that takes boxes.
class PatchKernel : public Kernel {
 public:
  /// The most rows and pixels in a row that it asks of its PixelSource at once.
  virtual Size largest_request(std::int64_t frame_width) const = 0;
  /// About how many pixels it asks for to make this patch.
  virtual double pixels_wanted(const graph::BoxNumbers& box, Size frame) const = 0;
};

/// An image cut into strips of one height; the last may be lower.
struct Strips {
  Size size;
  std::int64_t rows = 0;
  /// Of the stage's input that is read anywhere, if it has one.
  Size whole{};

  std::int64_t count() const { return ceil_div(size.height, rows); }
  Rows operator[](std::int64_t index) const { return {index * rows, std::min((index + 1) * rows, size.height)}; }
};

/// The kernel of a stage that needs the whole image, whose strips are its input's. Each strip gets `run` on its
/// bands and then `end_strip`, on one thread. When all have ended, each gets `link` if the kernel `links`, and else one
/// thread calls `join`. After that each strip gets `emit`. Any thread may do either.
class WholeImageKernel : public Kernel {
 public:
  /// The state is shared by all threads, and starts uninitialised.
  virtual std::int64_t state_bytes(const Strips& strips) const = 0;
  virtual void end_strip(const Strips& strips, std::int64_t index, std::byte* state, std::byte* scratch) const = 0;
  virtual bool links() const { return false; }
  virtual void link(const Strips& /*strips*/, std::int64_t /*index*/, std::byte* /*state*/) const {}
  virtual void join(const Strips& /*strips*/, std::byte* /*state*/) const {}
  virtual void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* scratch,
                    const plan::Surface& out, Store store) const = 0;

  /// Each strip starts at a multiple of this row. It is a power of two.
  int strip_unit = 1;
};

using KernelPtr = std::unique_ptr<const Kernel>;
using Inputs = std::span<const graph::Element>;

/// Finds the kernel for a stage by its type, in one instruction set.
class KernelTable {
 public:
  /// Each factory chooses among the kernels of one type of stage. The stage outlives its kernel.
  template <class... Stages>
  void add(KernelPtr (*... factories)(const Stages&, Inputs)) {
    (add(typeid(Stages), {reinterpret_cast<void (*)()>(factories), call<Stages>}), ...);
  }

  KernelPtr make(const graph::Stage& stage, Inputs inputs) const;

 private:
  struct Entry {
    void (*factory)();
    KernelPtr (*call)(void (*factory)(), const graph::Stage& stage, Inputs inputs);
  };

  template <class Stage>
  static KernelPtr call(void (*factory)(), const graph::Stage& stage, Inputs inputs) {
    return reinterpret_cast<KernelPtr (*)(const Stage&, Inputs)>(factory)(static_cast<const Stage&>(stage), inputs);
  }

  void add(std::type_index type, Entry entry);

  std::map<std::type_index, Entry> entries_;
};

}  // namespace pixlane::simd

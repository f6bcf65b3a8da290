// One thread's way down a strip of a pass, a band of rows at a time.
#pragma once

#include <cstdint>

#include "core/interruption.hpp"
#include "cpu/arena.hpp"
#include "cpu/pass.hpp"
#include "plan/call.hpp"

namespace pixlane::simd {

/// A call together with its temporaries.
struct Context {
  const plan::Call& call;
  /// Like Call::surfaces. A value that is not in memory has a null one.
  const plan::Surface* surfaces = nullptr;
  /// The group of frames in hand.
  Range frames;
  /// Where the stage that reduces frames keeps its running total for the whole image, if the group is not all of them.
  std::byte* total = nullptr;
  Interruption* interruption = Interruption::current();

  const plan::Surface& surface(plan::ValueId id, std::int64_t frame) const { return surfaces[call.slot(id, frame)]; }
  /// The greatest height and width over the group's frames.
  Size largest(plan::ValueId id) const;
  /// Those of the group that `reduction` adds up.
  Range frames_into(const Node& reduction) const { return call.instances_in(reduction.feeder->last_value(), frames); }
  /// The feeder that `node` uses in this call.
  const Pass& feeder_of(const Node& node) const;
  plan::ValueId whole_input(const Node& lookup) const;
};

/// Which frame or patch of a value.
struct Instance {
  std::int64_t frame = 0;
  std::int64_t patch = 0;
};

/// What a cursor is built for.
struct CursorShape {
  /// The largest image.
  Size size;
  std::int64_t strip_rows = 0;
  /// The rows of a feeder's last node that its reader uses at once.
  std::int64_t fed_rows = 0;
  /// It serves `span` and `pick` instead of running down a strip.
  bool serves_patches = false;
  /// Its stored values are too large to stay in cache.
  bool streams = false;
};

/// Lives in an arena and needs no destruction.
class Cursor final : private PixelSource {
 public:
  /// Null if the arena only counts by the end of it.
  static Cursor* make(Arena& arena, const Context& context, const Pass& pass, const CursorShape& shape);

  /// Computes `rows` of the pass's stored values. A node that waits for the whole image gets the state given to
  /// `set_state`.
  void run(Instance instance, Rows rows);

  /// Points the cursor at one frame or patch, as `run` does.
  void bind(Instance instance);
  void set_state(int node, std::byte* state) { slots_[node].state = state; }
  std::byte* scratch(int node) const { return slots_[node].scratch; }
  const plan::Surface& memory(int node) const { return slots_[node].memory; }
  Store store(int node) const { return slots_[node].store; }

 private:
  /// What a node has in this cursor.
  struct Slot {
    /// Its rows in the bound instance, if it is a source or stored.
    plan::Surface memory;
    Store store = Store::exact;
    /// Row `y` is at `ring + y % capacity * pitch`, with its padding on either side.
    std::byte* ring = nullptr;
    std::int64_t pitch = 0;
    std::int64_t capacity = 0;
    /// What stands above and below the image under Border::constant.
    std::byte* constant_row = nullptr;
    /// If not 0, the ring has only this many pixels at each end of a row.
    std::int64_t end_pixels = 0;
    /// The rows that the strip needs of it, and the first not yet made.
    Rows needed;
    std::int64_t done = 0;
    bool fresh = true;
    /// For a stage that resamples rows, the input size that its scratch was last used for.
    Size aimed_at;
    /// For a crop, its first pixel in the feeder's image.
    Point cut_at;
    std::byte* scratch = nullptr;
    std::byte* state = nullptr;
    Cursor* feeder = nullptr;
    /// Its small inputs in the bound instance.
    plan::Surface* small = nullptr;
    /// Its rows in the latest `span` or `pick`.
    const std::byte** served = nullptr;
  };

  Cursor(Arena& arena, const Context& context, const Pass& pass, const CursorShape& shape);
  void lay_out(Slot& slot, Arena& arena, const Node& node, const CursorShape& shape, bool is_fed) const;
  CursorShape feeder_shape(const Node& node, const CursorShape& shape) const;

  /// A stored value in the bound instance.
  plan::Surface surface_of(plan::ValueId id) const;

  void start(const Rows& rows);
  /// Runs until the last node has made the rows before `end`.
  void advance(std::int64_t end);
  void produce(int index, Rows rows);
  /// Pads new rows of a ring, and stores them if they are wanted in memory.
  void finish_rows(int index, Rows rows, std::byte* const* list) const;
  bool is_one_long_row(int index) const;
  void copy_in(int index, Rows rows);
  void run_in_step(int index, Band& band);
  void run_ends_apart(int index, Band& band);
  Rows fed_rows(int index, Rows rows) const;
  Rows next_gathered(int index, Rows& rows) const;
  void run_gather(int index, Band& band);
  void run_cells(int index, Band& band);
  void run_frame_reduction(int index, Band& band);

  /// Lists `rows` of a node, from pixel `x` on. Those past the image's edges follow the node's border.
  void list_rows(int index, Rows rows, std::int64_t x, const std::byte** list, bool from_memory = false) const;
  /// The same for all of a kernel's outputs, and for its inputs with their halos. `is_middle` takes rows from memory
  /// whose rings have only the ends.
  void list_outputs(int index, Rows rows, std::int64_t x) const;
  void list_inputs(int index, Rows rows, std::int64_t x, bool is_middle) const;
  void list_upcoming(int input, Rows rows, std::int64_t bottom, std::int64_t x) const;
  /// Advances this feeder to `rows` of its last node, and lists them from pixel `x` on.
  RowList pull(Rows rows, std::int64_t x);

  RowList span(std::span<const std::int64_t> rows, std::int64_t x, std::int64_t width) override;
  RowList pick(std::span<const std::int64_t> rows, std::span<const std::int64_t> columns) override;
  RowList pick_from_groups(std::span<const std::int64_t> rows, std::span<const std::int64_t> columns);
  RowList serve(std::int64_t rows, std::int64_t width);

  const Node& node(int index) const { return pass_->nodes[static_cast<std::size_t>(index)]; }
  int count() const { return static_cast<int>(pass_->nodes.size()); }

  const Context* context_;
  const Pass* pass_;
  Slot* slots_ = nullptr;
  std::int64_t band_rows_ = 0;
  std::int64_t fed_rows_ = 0;
  std::int64_t strip_rows_ = 0;
  bool streams_ = false;
  /// The row lists of the kernel call in hand.
  std::int64_t list_rows_ = 0;
  const std::byte** input_rows_ = nullptr;
  RowList* inputs_ = nullptr;
  std::byte** out_rows_ = nullptr;
  const std::byte** upcoming_ = nullptr;
  const std::byte** fed_list_ = nullptr;

  Instance instance_;
  Size size_;
  Rows strip_;
  /// Each node has made its rows before `position_ + lead`.
  std::int64_t position_ = 0;
};

}  // namespace pixlane::simd

#include "cpu/run_pass.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "core/stream_copy.hpp"
#include "core/thread_pool.hpp"
#include "os/memory.hpp"

namespace pixlane::simd {
namespace {

using graph::Footprint;
using graph::Merge;

/// Rough costs on one core, which only decide how finely a job is cut.
constexpr double nanoseconds_per_work = 0.006;
constexpr double nanoseconds_per_byte = 0.02;
constexpr double nanoseconds_per_row = 5;

/// A thread gets at least this much. Less would go to handing the work over and moving it between caches.
constexpr double least_thread_nanoseconds = 4e3;
/// One that has slept, as between a camera's frames, gets this much. It is late to start, and its caches are cold.
constexpr double least_rested_nanoseconds = 120e3;
/// A thread's share is cut into tasks of at least this much, up to a limit. More tasks even out slow threads; fewer
/// restart the hardware's prefetcher and recompute halos less often.
constexpr double least_task_nanoseconds = 6e3;
constexpr std::int64_t max_tasks_per_thread = 16;
/// Fewer where each strip has totals to clear and to add up, or is linked to its neighbours.
constexpr std::int64_t max_joined_per_thread = 3;
/// A large image has more linked strips than that, of this size, since one slow strip would keep all threads waiting.
constexpr std::int64_t linked_strip_pixels = 192 << 10;

/// Outputs from this size on bypass the cache, which spares reading each line before writing it.
constexpr std::int64_t streaming_bytes = 12 << 20;

/// The states of stages that need the whole image take at most about this much at once, unless one image needs more.
constexpr std::int64_t max_state_bytes = 64 << 20;

/// Scratch up to this size is on the stack, which is quicker than the pool's lock.
constexpr std::size_t stack_bytes = 32 << 10;

/// A pass that reads and writes less than this leaves its outputs in the last-level cache whatever their size. That
/// holds for a cache of a few cores. One of over 96 MiB spans a server's chip, and streaming beats it.
std::int64_t cached_bytes() {
  static const std::int64_t cache = os::level_3_cache_bytes();
  return cache > 96 << 20 ? 0 : std::min<std::int64_t>(cache, 30 << 20);
}

double cost_of(const Context& context, const Pass& pass, Size size) {
  double cost = static_cast<double>(size.pixels()) *
                    (pass.work * nanoseconds_per_work + pass.traffic_bytes * nanoseconds_per_byte) +
                static_cast<double>(size.height * std::ssize(pass.nodes)) * nanoseconds_per_row;
  for (const Node& node : pass.nodes) {
    if (!node.feeder) continue;
    const Pass& feeder = context.feeder_of(node);
    const Size input =
        node.reads(Footprint::box) ? Size{2 * size.height, 2 * size.width} : context.largest(feeder.last_value());
    double feeding = cost_of(context, feeder, input);
    if (node.merges(Merge::frames) || node.reads(Footprint::cell)) {
      feeding += static_cast<double>(input.pixels()) * node.stage->work * nanoseconds_per_work;
    }
    cost += node.merges(Merge::frames) ? feeding * static_cast<double>(context.frames_into(node).count()) : feeding;
  }
  return cost;
}

/// What one thread has, on cache lines of its own.
struct alignas(line_bytes) Worker {
  /// The tasks that it takes first. It gets the same ones in every call, so their data may still be in its cache.
  std::atomic<std::int64_t> next{0};
  std::int64_t end = 0;
  alignas(line_bytes) Cursor* cursor = nullptr;
};

/// The work is cut into units, each one strip of one instance. A task is a run of units.
class PassRun {
 public:
  PassRun(const Context& context, const Pass& pass)
      : context_(context),
        call_(context.call),
        pass_(pass),
        shape_{.size = context.largest(pass.domain)},
        all_(call_.instances_in(pass.last_value(), context.frames)),
        instances_(all_.count()) {}

  void run(const Scratch& scratch) {
    if (shape_.size.pixels() == 0 || instances_ == 0 || (call_.band && call_.band->empty())) return;
    divide();
    alignas(line_bytes) std::array<std::byte, stack_bytes> local;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    Arena on_stack(local.data(), std::ssize(local));
    place(on_stack);
    if (!on_stack.only_counts()) return run_instances();
    const Scratch::Loan block = scratch.take(call_, on_stack.used());
    Arena pooled(block.data());
    place(pooled);
    run_instances();
  }

 private:
  /// Chooses the threads, the strips and the tasks.
  void divide() {
    const Tuning& tuning = call_.program->tuning;
    const std::int64_t height = call_.band ? call_.band->count() : shape_.size.height;
    const double share = static_cast<double>(instances_ * height) / static_cast<double>(shape_.size.height);
    const double cost = call_.threads == 1 || call_.is_brief ? 0 : cost_of(context_, pass_, shape_.size) * share;
    threads_ = static_cast<int>(std::clamp<double>(cost / least_thread_nanoseconds, 1, call_.threads));
    if (threads_ > 1 && workers_have_rested())
      threads_ = static_cast<int>(std::clamp<double>(cost / least_rested_nanoseconds, 1, threads_));
    shape_.strip_rows = height;

    if (tuning.strip_rows > 0) {
      threads_ = call_.threads;
      shape_.strip_rows = std::min(tuning.strip_rows, height);
      tasks_ = threads_ * max_tasks_per_thread;
    } else if (threads_ > 1) {
      auto each = static_cast<std::int64_t>(
          std::clamp<double>(cost / threads_ / least_task_nanoseconds, 1, max_tasks_per_thread));
      if (pass_.least_strip_rows > 0 && instances_ < threads_ * each) {
        each = std::clamp<std::int64_t>(instances_ * height / (threads_ * pass_.least_strip_rows), 1, each);
      }
      const std::int64_t linked = instances_ * height * shape_.size.width / (threads_ * linked_strip_pixels);
      for (const Node& node : pass_.nodes) {
        if (node.merges(Merge::summary)) each = std::min(each, max_joined_per_thread);
        if (node.waits() && node.whole_image().links()) each = std::min(each, std::max(linked, max_joined_per_thread));
      }
      tasks_ = threads_ * each;
      // A few whole instances do not share out evenly, so those are cut too.
      if (instances_ < 4 * std::int64_t{threads_} || instances_ < tasks_) {
        shape_.strip_rows = ceil_div(height, instances_ == 1 ? tasks_ : ceil_div(2 * tasks_, instances_));
        // Some kernels make two rows at once.
        if (pass_.keeps_sums) shape_.strip_rows = std::min(round_up(shape_.strip_rows, 2), height);
      }
    }
    for (const Node& node : pass_.nodes) {
      if (!node.waits() || shape_.strip_rows == height) continue;
      const std::int64_t unit = node.whole_image().strip_unit;
      shape_.strip_rows = std::min(std::max(shape_.strip_rows / unit, std::int64_t{1}) * unit, height);
    }
    strips_ = shape_.strip_rows == height ? 1 : ceil_div(height, shape_.strip_rows);
    threads_ = static_cast<int>(std::min<std::int64_t>(threads_, instances_ * strips_));

    std::int64_t stored_bytes = 0;
    for (const Node& node : pass_.nodes) {
      if (node.stored && !node.merges(Merge::summary)) stored_bytes += node.element.pixel_bytes();
      if (node.waits()) state_bytes_ += state_bytes(node);
    }
    const std::int64_t pixels = instances_ * height * shape_.size.width;
    // The traffic leaves out what a feeder or a look-up reads.
    const auto reads_more = [](const Node& node) { return node.feeder || node.looks_up(); };
    const auto stays_cached = [&] {
      return pass_.traffic_bytes * pixels < cached_bytes() && std::ranges::none_of(pass_.nodes, reads_more);
    };
    shape_.streams = tuning.always_stream || (stored_bytes * pixels >= streaming_bytes && !stays_cached());
    joins_ = state_bytes_ > 0 && strips_ > 1;
    at_once_ = joins_ ? std::clamp<std::int64_t>(max_state_bytes / state_bytes_, 1, instances_) : instances_;
  }

  std::int64_t state_bytes(const Node& node) const {
    const Size whole = node.looks_up() ? context_.largest(context_.whole_input(node)) : Size{};
    return round_up(node.whole_image().state_bytes({shape_.size, shape_.strip_rows, whole}), line_bytes);
  }

  /// The first thread's cursor is made now, which tells the size of each other's.
  void place(Arena& arena) {
    cursors_ = arena.take(0);
    Cursor* const first = Cursor::make(arena, context_, pass_, shape_);
    cursor_bytes_ = arena.used();
    arena.take((threads_ - 1) * cursor_bytes_);
    workers_ = arena.take<Worker>(threads_);
    states_ = arena.take((joins_ ? at_once_ : threads_) * state_bytes_);
    if (arena.only_counts()) return;
    std::uninitialized_default_construct_n(workers_, threads_);
    workers_->cursor = first;
  }

  void run_instances() {
    for (first_ = all_.begin; first_ < all_.end; first_ += at_once_) {
      const std::int64_t instances = std::min(at_once_, all_.end - first_);
      for_each_unit(instances, [&](Cursor& cursor, const Unit& unit) { run_strip(cursor, unit); });
      if (!joins_) continue;
      if (std::ranges::any_of(pass_.nodes,
                              [](const Node& node) { return node.waits() && node.whole_image().links(); })) {
        for_each_unit(instances, [&](Cursor& /*cursor*/, const Unit& unit) { join(unit); });
      } else {
        parallel_for(instances, threads_, [&](std::int64_t index, int /*slot*/) { join(unit_at(index, 0, 0)); });
      }
      for_each_unit(instances, [&](Cursor& cursor, const Unit& unit) {
        cursor.bind(unit.instance);
        emit(cursor, unit);
      });
    }
  }

  struct Unit {
    Instance instance;
    Strips strips;
    std::int64_t strip = 0;
    std::byte* states = nullptr;
  };

  /// `index` counts from the first instance in hand.
  Unit unit_at(std::int64_t index, std::int64_t strip, int slot) const {
    Unit unit{
        {.frame = first_ + index}, {{}, shape_.strip_rows}, strip, states_ + (joins_ ? index : slot) * state_bytes_};
    if (pass_.scope == Scope::patch) unit.instance = {call_.frame_of(first_ + index), first_ + index};
    unit.strips.size = call_.size(pass_.domain, unit.instance.frame);
    return unit;
  }

  template <class Body>
  void for_each_unit(std::int64_t instances, const Body& body) {
    const std::int64_t units = instances * strips_;
    const auto run_units = [&](std::int64_t begin, std::int64_t end, int slot) {
      Cursor& cursor = cursor_of(slot);
      for (std::int64_t i = begin; i < end; ++i) {
        const Unit unit = strips_ == 1 ? unit_at(i, 0, slot) : unit_at(i / strips_, i % strips_, slot);
        // Frames may differ in size.
        if (unit.strips.size.width > 0 && !unit.strips[unit.strip].empty()) body(cursor, unit);
      }
      if (shape_.streams) fence_streaming_stores();
    };
    if (threads_ == 1) return run_units(0, units, 0);

    const std::int64_t tasks = std::min(tasks_, units);
    for (int slot = 0; slot < threads_; ++slot) {
      workers_[slot].next.store(tasks * slot / threads_, std::memory_order_relaxed);
      workers_[slot].end = tasks * (slot + 1) / threads_;
    }
    parallel_for(tasks, threads_, [&](std::int64_t /*turn*/, int slot) {
      const std::int64_t task = take_task(slot);
      run_units(units * task / tasks, units * (task + 1) / tasks, slot);
    });
  }

  /// The next of this thread's own tasks, or else of another's. There are as many calls as tasks, so there is one.
  std::int64_t take_task(int slot) {
    for (;; slot = (slot + 1) % threads_) {
      Worker& worker = workers_[slot];
      if (worker.next.load(std::memory_order_relaxed) >= worker.end) continue;
      if (const std::int64_t task = worker.next.fetch_add(1, std::memory_order_relaxed); task < worker.end) return task;
    }
  }

  Cursor& cursor_of(int slot) {
    Cursor*& cursor = workers_[slot].cursor;
    if (cursor == nullptr) {
      Arena arena(cursors_ + slot * cursor_bytes_);
      cursor = Cursor::make(arena, context_, pass_, shape_);
    }
    return *cursor;
  }

  /// Calls `body(index, kernel, strips, state)` for each of those nodes.
  template <class Body>
  void for_each_state(const Unit& unit, const Body& body) const {
    if (state_bytes_ == 0) return;
    std::byte* state = unit.states;
    for (std::size_t i = 0; i < pass_.nodes.size(); ++i) {
      const Node& node = pass_.nodes[i];
      if (!node.waits()) continue;
      Strips strips = unit.strips;
      if (node.looks_up()) strips.whole = call_.size(context_.whole_input(node), unit.instance.frame);
      body(static_cast<int>(i), node.whole_image(), strips, state);
      state += state_bytes(node);
    }
  }

  void run_strip(Cursor& cursor, const Unit& unit) const {
    Rows rows = unit.strips[unit.strip];
    if (call_.band) rows = {call_.band->begin + rows.begin, std::min(call_.band->begin + rows.end, call_.band->end)};
    for_each_state(
        unit, [&](int i, const WholeImageKernel&, const Strips&, std::byte* state) { cursor.set_state(i, state); });
    cursor.run(unit.instance, rows);
    for_each_state(unit, [&](int i, const WholeImageKernel& kernel, const Strips& strips, std::byte* state) {
      kernel.end_strip(strips, unit.strip, state, cursor.scratch(i));
    });
    if (joins_) return;
    join(unit);
    emit(cursor, unit);
  }

  void join(const Unit& unit) const {
    for_each_state(unit, [&](int, const WholeImageKernel& kernel, const Strips& strips, std::byte* state) {
      kernel.link(strips, unit.strip, state);
      if (unit.strip == 0) kernel.join(strips, state);
    });
  }

  void emit(const Cursor& cursor, const Unit& unit) const {
    for_each_state(unit, [&](int i, const WholeImageKernel& kernel, const Strips& strips, std::byte* state) {
      kernel.emit(strips, unit.strip, state, cursor.scratch(i), cursor.memory(i), cursor.store(i));
    });
  }

  const Context& context_;
  const plan::Call& call_;
  const Pass& pass_;
  CursorShape shape_;
  /// The frames or patches to compute, and their count.
  Range all_;
  std::int64_t instances_;
  int threads_ = 1;
  std::int64_t tasks_ = 1;
  /// In each instance.
  std::int64_t strips_ = 1;
  /// Of all nodes that need the whole image, for one instance.
  std::int64_t state_bytes_ = 0;
  /// Whether those nodes must wait for the strips of other threads.
  bool joins_ = false;
  /// How many instances run at once, and the first of those in hand.
  std::int64_t at_once_ = 0;
  std::int64_t first_ = 0;

  std::int64_t cursor_bytes_ = 0;
  Worker* workers_ = nullptr;
  std::byte* cursors_ = nullptr;
  std::byte* states_ = nullptr;
};

}  // namespace

void run_pass(const Context& context, const Pass& pass, const Scratch& scratch) { PassRun(context, pass).run(scratch); }

}  // namespace pixlane::simd

// Carries a call's host memory to the device and back around its kernels. Uploads, kernels and downloads each have a
// stream, so that those of different steps overlap. The calling thread alone talks to the driver.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/thread_pool.hpp"
#include "cuda/gpu.hpp"
#include "cuda/recording.hpp"
#include "cuda/workspace.hpp"

namespace pixlane::gpu {

/// Some rows of some equally spaced instances of a value, in any kind of memory.
struct Region {
  std::byte* data = nullptr;  ///< Row 0 of the first instance.
  std::int64_t stride = 0;
  std::int64_t instance_stride = 0;
  Memory memory = Memory::pageable;
  Rows rows;
  std::int64_t row_bytes = 0;
  std::int64_t instances = 1;
};

/// Whether kernels reach a region in host memory, which saves a copy's latency and is slower for each byte.
/// `always` is for small tables.
enum class Mapping : std::uint8_t { never, if_small, always };

class Conveyor {
 public:
  struct Options {
    CUstream compute = nullptr;
    /// The call is too small for overlap to pay for its events.
    bool serial = false;
    /// It has no host output, and must return without waiting for its kernels.
    bool detached = false;
    /// Allocates and does nothing else.
    bool dry = false;
    int threads = 1;
    /// Its stream is being captured in a CUDA graph, so it may neither copy nor wait. It needs a recording.
    bool captured = false;
    /// Its kernels reach all host memory in place, as on a GPU that has no other.
    bool maps_all = false;
  };

  /// One round of kernels. Use the functions in order. Steps may nest.
  class Step {
   public:
    explicit Step(Conveyor& conveyor) : conveyor_(conveyor) {}
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step();

    /// Lets regions of up to so many bytes in all cross the link as one copy in each direction.
    void gather(std::int64_t up_bytes, std::int64_t down_bytes);
    /// Where kernels find `region`.
    kernels::Address read(const Region& region, Mapping mapping);
    /// Where kernels find a copy of `bytes`, which lasts as long as the recording if there is one.
    const std::byte* read_constant(std::span<const std::byte> bytes);
    /// Where kernels put `region`, of which the rows `wanted` must arrive.
    kernels::Address write(const Region& region, Rows wanted, Mapping mapping);
    /// Memory that no queued work uses, and that lasts until the step is over.
    std::byte* buffer(Memory memory, std::int64_t bytes);
    /// Uploads a host region to packed rows in the `buffer` of an enclosing step.
    void read_into(const Region& region, std::byte* first_row);
    /// Kernels launched after this see what was read.
    void upload();
    /// Sends home what the kernels launched so far have written.
    void close();
    /// `upload`, then `launch()`, then `close`. While this thread talks to the driver, the others empty the staging
    /// buffers of an earlier step.
    template <class Function>
    void run(const Function& launch) {
      fill_buffers();
      conveyor_.unload_during([&](std::int64_t /*task*/, int /*slot*/) {
        send();
        launch();
        close();
      });
    }

   private:
    kernels::Address attach(const Region& region, Rows moved, Mapping mapping, Direction direction);
    void add_transfer(const Region& region, Rows moved, std::byte* first_row, bool mapped, Direction direction);
    /// The place of a region in what `gather` has set aside, or null if it should cross by itself.
    std::byte* add_gathered(const Region& region, Rows moved, Direction direction);
    Slot& slot();
    void fill_buffers() const;
    void send();

    Conveyor& conveyor_;
    Slot* slot_ = nullptr;
    /// By Direction: the room that `gather` has set aside for a copy that is the step's first.
    std::array<std::int64_t, 2> gathered_room_{};
    /// Alignment has left bytes that no kernel writes between the gathered downloads.
    bool has_gaps_ = false;
  };

  Conveyor(Gpu& gpu, Workspace& workspace, const Options& options);

  bool is_dry() const { return options_.dry; }
  bool is_captured() const { return options_.captured; }
  bool maps_all() const { return options_.maps_all; }
  /// Where the launches are kept to be repeated. It may be null.
  Recording* recording() const { return recording_; }
  void record_in(Recording* recording) { recording_ = recording; }
  /// For the next launch.
  CUstream kernel_stream() {
    idle_ = false;
    return options_.compute;
  }
  /// Finishes earlier steps to make room if it must. Throws MemoryError if that is not enough.
  Block take(Memory memory, std::int64_t bytes);
  /// Waits until all closed steps have arrived.
  void drain();
  /// Also waits for all kernels, and frees what they no longer need.
  void make_room();
  /// Ends the call. True if it leaves work behind, which the workspace's `done` follows.
  bool finish();
  /// Ends a call that has failed, so that nothing touches the caller's memory any more.
  void abandon() noexcept;

 private:
  CUstream compute() const { return options_.compute; }
  bool maps(const Region& region, Mapping mapping) const;
  /// A copy on the workspace's notepad of a table of one instance, or null if it does not suit.
  std::byte* note(const Region& region);
  void copy(const Transfer& transfer, Direction direction) const;
  void keep_up();
  /// Waits for the oldest step, and leaves it as `arrived_`.
  void receive_oldest();
  void unload_during(std::optional<TaskRef> work);
  void retire_oldest();
  void wait_for_kernels();

  Gpu& gpu_;
  Workspace& workspace_;
  Options options_;
  Recording* recording_ = nullptr;
  CUstream up_;
  CUstream down_;
  /// The newest step with an upload on a stream of its own.
  const Slot* last_upload_ = nullptr;
  /// Nothing has been queued since the last wait for the kernels.
  bool idle_ = false;
  /// A step that is over but for emptying its staging buffers.
  Slot* arrived_ = nullptr;
};

}  // namespace pixlane::gpu

// Carries a call's host memory to the device and back around its kernels. Uploads, kernels and downloads each have a
// stream, so that those of different steps overlap. The calling thread alone talks to the driver.
#pragma once

#include <cstdint>

#include "cuda/gpu.hpp"
#include "cuda/lane.hpp"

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
  };

  /// One round of kernels. Use the functions in order. Steps may nest.
  class Step {
   public:
    explicit Step(Conveyor& conveyor) : conveyor_(conveyor) {}
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step();

    /// Where kernels find `region`.
    kernels::Address read(const Region& region, Mapping mapping);
    /// Where kernels put `region`, of which the rows `wanted` must arrive.
    kernels::Address write(const Region& region, Rows wanted, Mapping mapping);
    /// Pinned memory for kernels to use in place of the device's.
    std::byte* pinned(std::int64_t bytes);
    /// Kernels launched after this see what was read.
    void upload();
    /// Sends home what the kernels launched so far have written.
    void close();

   private:
    kernels::Address attach(const Region& region, Rows moved, Mapping mapping, Direction direction);
    Slot& slot();

    Conveyor& conveyor_;
    Slot* slot_ = nullptr;
  };

  Conveyor(Gpu& gpu, Lane& lane, const Options& options);

  bool is_serial() const { return options_.serial; }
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
  /// Ends the call. True if it leaves work behind, which the lane's `done` follows.
  bool finish();
  /// Ends a call that has failed, so that nothing touches the caller's memory any more.
  void abandon() noexcept;

 private:
  CUstream compute() const { return options_.compute; }
  bool maps(const Region& region, Mapping mapping) const;
  void copy(const Transfer& transfer, Direction direction) const;
  void keep_up();
  void retire_oldest();
  void wait_for_kernels();

  Gpu& gpu_;
  Lane& lane_;
  Options options_;
  CUstream up_;
  CUstream down_;
  /// The newest step with an upload on a stream of its own.
  const Slot* last_upload_ = nullptr;
  /// Nothing has been queued since the last wait for the kernels.
  bool idle_ = false;
};

}  // namespace pixlane::gpu

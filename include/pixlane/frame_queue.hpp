// Keeps several frames in flight through one pipeline, and hands them back in order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <pixlane/export.hpp>
#include <pixlane/pipeline.hpp>

namespace pixlane {

/// Frames are numbered from 0 as they are submitted. Each borrows its samples and boxes until `wait` has returned or
/// thrown for it. One thread may submit while another waits. Destroying the queue waits for all frames.
/// To `previous`, the frames that come with no state of their own follow one another.
class PIXLANE_API FrameQueue {
 public:
  /// At most `depth` frames run at once.
  explicit FrameQueue(Pipeline pipeline, int depth = 3);
  FrameQueue(FrameQueue&& other) noexcept;
  FrameQueue& operator=(FrameQueue&& other) noexcept;
  ~FrameQueue();

  /// Blocks while `depth` frames are running, and returns the frame's number.
  std::int64_t submit(List<Input> inputs, List<Output> outputs, const RunOptions& options = {});
  /// Never blocks: where `submit` would, it drops the frame and returns nothing.
  std::optional<std::int64_t> try_submit(List<Input> inputs, List<Output> outputs, const RunOptions& options = {});

  /// Waits for the oldest pending frame and returns its number, or throws that frame's error. Later frames go on.
  std::int64_t wait();
  /// Whether a frame is pending and `wait` would not block.
  bool ready() const;
  /// The number of the frame that the next `wait` is for.
  std::int64_t oldest() const;
  /// The frames submitted and not yet waited for.
  std::int64_t pending() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pixlane

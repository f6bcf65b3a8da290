// The device memory that a bound call keeps for its temporaries, and its launches.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "cuda/gpu.hpp"
#include "cuda/recording.hpp"

namespace pixlane::gpu {

class KeptShelf {
 public:
  /// Puts the call's own shelf in the place of `lent` for one run, whose kernels go to `stream` unless the run waits
  /// for them. With a null `kept` it does nothing.
  class Use {
   public:
    Use(plan::KeptScratch* kept, Gpu& gpu, Shelf& lent, std::optional<StreamId> stream) : lent_(lent) {
      if (kept == nullptr) return;
      // Only one stream orders one run's kernels after the last's.
      own_ = static_cast<KeptShelf*>(kept->on_gpu.get());
      if (own_ == nullptr || own_->stream_ != stream) {
        kept->on_gpu = std::make_shared<KeptShelf>(gpu, stream);
        own_ = static_cast<KeptShelf*>(kept->on_gpu.get());
      }
      own_->shelf_.give_back_all();
      std::swap(own_->shelf_, lent_);
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
      if (own_ != nullptr) std::swap(own_->shelf_, lent_);
    }

    /// Null if there is no `kept`, or if an earlier run has been recorded or tried.
    Recording* start_recording() {
      is_recording_ = own_ != nullptr && !std::exchange(own_->has_tried_, true);
      return is_recording_ ? &own_->recording_ : nullptr;
    }
    void finish_recording() {
      if (is_recording_) own_->can_repeat_ = own_->recording_.is_complete;
    }

   private:
    Shelf& lent_;
    KeptShelf* own_ = nullptr;
    bool is_recording_ = false;
  };

  KeptShelf(Gpu& gpu, std::optional<StreamId> stream) : gpu_(gpu), stream_(stream) {}
  KeptShelf(const KeptShelf&) = delete;
  KeptShelf& operator=(const KeptShelf&) = delete;
  ~KeptShelf() {
    while (shelf_.size() > 0) gpu_.give_back_later(shelf_.take_last());
    for (Block& block : recording_.constants) gpu_.give_back_later(std::move(block));
  }

  /// Whether queueing the recording on the same stream is all that another run need do.
  bool can_repeat() const { return can_repeat_; }
  const Recording& recording() const { return recording_; }
  std::optional<StreamId> stream() const { return stream_; }

 private:
  Gpu& gpu_;
  std::optional<StreamId> stream_;
  Shelf shelf_;
  Recording recording_;
  bool has_tried_ = false;
  bool can_repeat_ = false;
};

}  // namespace pixlane::gpu

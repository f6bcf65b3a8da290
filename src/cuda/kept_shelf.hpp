// The device memory that a bound call keeps for its temporaries.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "cuda/gpu.hpp"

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

   private:
    Shelf& lent_;
    KeptShelf* own_ = nullptr;
  };

  KeptShelf(Gpu& gpu, std::optional<StreamId> stream) : gpu_(gpu), stream_(stream) {}
  KeptShelf(const KeptShelf&) = delete;
  KeptShelf& operator=(const KeptShelf&) = delete;
  ~KeptShelf() {
    while (shelf_.size() > 0) gpu_.give_back_later(shelf_.take_last());
  }

 private:
  Gpu& gpu_;
  std::optional<StreamId> stream_;
  Shelf shelf_;
};

}  // namespace pixlane::gpu

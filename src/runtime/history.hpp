// What a State is: the values that `previous` remembers, and the order of the calls that use them.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <pixlane/pipeline.hpp>
#include <thread>
#include <vector>

#include "plan/call.hpp"

namespace pixlane::runtime {

class History {
 public:
  /// A place in the line of calls. Each must be used for one Turn.
  using Ticket = std::uint64_t;

  /// The use of the history by one thread. Inside another Turn of the same thread it does nothing.
  class Turn {
   public:
    /// Without a ticket it takes the next.
    explicit Turn(History& history, std::optional<Ticket> ticket = std::nullopt);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    History* history_ = nullptr;
  };

  /// `owner` is null for a history that only one call uses.
  explicit History(std::shared_ptr<const Engine> owner = nullptr) : owner_(std::move(owner)) {}

  Ticket take_ticket();
  /// Throws ArgumentError if it was made for another pipeline.
  void check_owner(const Engine& engine) const;

  // These need a Turn.
  void reset() { frames_ = 0; }
  std::int64_t frames() const { return frames_; }
  /// Gives the call's states their memory, on `device` if that is a GPU. What is remembered is only read, so a call
  /// that fails leaves it whole. Throws ArgumentError for frames of another size or type.
  void attach(plan::Call& call, Device device);
  /// Remembers what that call has written.
  void commit(const plan::Call& call);

 private:
  /// One value. A frame reads one image and writes another, and a batch needs two to write in turn.
  struct Kept {
    Image latest;
    std::array<Image, 2> spare;
  };

  void move_to(Device device, Stream stream);
  void check_and_allocate(const plan::Call& call, plan::ValueId id);
  Image allocate(const Spec& spec) const;

  std::shared_ptr<const Engine> owner_;
  std::vector<Kept> kept_;
  std::int64_t frames_ = 0;
  Device device_ = cpu();
  /// The samples 0 and 1, where the values are.
  Image flags_;
  /// On a GPU, the end of the last call.
  std::shared_ptr<void> last_work_;

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  Ticket next_ = 0;
  Ticket serving_ = 0;
  std::thread::id holder_;
};

}  // namespace pixlane::runtime

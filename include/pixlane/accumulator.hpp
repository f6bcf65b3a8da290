// The sum or mean of frames that arrive one at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <pixlane/device.hpp>
#include <pixlane/export.hpp>
#include <pixlane/view.hpp>

namespace pixlane {

struct AccumulatorOptions {
  /// Only the last this many frames count; 0 counts all.
  std::int64_t window = 0;
  /// The sum's type. Default: `f32` for `f32` frames, else the narrowest that holds a window, or `u32` without one.
  /// For `i16` frames it is `i32`.
  std::optional<Type> type{};
  /// Where the total is kept. `auto` keeps it where the first frame is.
  Device device{};
  int threads = 0;
};

/// Gives the bytes of `sum_frames` and `mean_frames` on the frames that count. Without a window it holds one total,
/// however many frames come. With one it also holds the window's frames. It is for one thread at a time, and with
/// device memory for one stream at a time.
class PIXLANE_API Accumulator {
 public:
  /// Every frame must have this size, type and format.
  explicit Accumulator(const Spec& frame, const AccumulatorOptions& options = {});
  Accumulator(Accumulator&& other) noexcept;
  Accumulator& operator=(Accumulator&& other) noexcept;
  ~Accumulator();

  /// A host frame may be reused on return. Throws, and changes nothing, if the sum could overflow its type.
  void add(const ConstView& frame, Stream stream = nullptr);
  /// Forgets all frames and keeps the memory.
  void reset();
  /// The frames that count now.
  std::int64_t count() const;
  Type sum_type() const;

  /// The results that are returned are in device memory if the last frame was.
  Image sum(Stream stream = nullptr) const;
  void sum(const View& out, Stream stream = nullptr) const;
  /// Of the frames' type, which is the default, or `f32`.
  Image mean(std::optional<Type> type = {}, Stream stream = nullptr) const;
  void mean(const View& out, Stream stream = nullptr) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pixlane

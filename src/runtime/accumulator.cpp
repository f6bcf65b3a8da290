#include <algorithm>
#include <pixlane/accumulator.hpp>
#include <pixlane/memory.hpp>
#include <pixlane/operators.hpp>
#include <pixlane/pipeline.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "cuda/backend.hpp"
#include "ops/frames.hpp"

namespace pixlane {

/// Integer frames keep a running total. `f32` frames must add in order, so with a window they are summed afresh for
/// each result, and without one they keep a total in `f64`.
struct Accumulator::State {
  State(const Spec& frame_spec, const AccumulatorOptions& given) : frame(frame_spec), options(given) {
    const Type type = frame.type();
    if (frame.bytes() == 0 || frame.dims().rank() != 3) fail("an accumulator takes images, not {}", to_string(frame));
    if (type != u8 && type != u16 && type != i16 && type != f32)
      fail<TypeError>("an accumulator takes u8, u16, i16 or f32, not {}", to_string(type));
    if (is_yuv(frame.format())) {
      fail<TypeError>("an accumulator does not take {}: put the frames through rgb or gray", to_string(frame.format()));
    }
    if (options.window < 0) fail("an accumulator's window must be 0 or more, not {}", options.window);
    const Type wide = ops::wide_sum_type(type);
    const bool open_ended = options.window == 0 && is_integer(type);
    sum_type = ops::sum_type(type, std::max<std::int64_t>(options.window, 1),
                             open_ended ? options.type.value_or(wide) : options.type);
    if (is_integer(type) && sum_type == f32)
      ops::sum_type(type, options.window, type == i16 ? std::nullopt : std::optional(wide));
    total_type = sum_type == f32 ? wide : sum_type;
  }

  Spec spec_as(Type type) const {
    if (frame.kind() != Kind::image) return Spec::array(frame.dims(), type);
    return Spec::image(frame.shape(), type, is_encoded(frame.format()) ? Format::gray : frame.format());
  }
  Pipeline pipeline(const Node& output) const { return Pipeline(output, {device, options.threads}); }
  Image allocate(const Spec& spec) const {
    return empty(spec, device == cpu() ? Memory::pageable : Memory::device, device);
  }
  std::int64_t count() const { return options.window > 0 ? std::min(added, options.window) : added; }
  bool keeps_total() const { return is_integer(frame.type()) || options.window == 0; }

  void start(const gpu::Location& first_frame) {
    device = options.device;
    if (device == automatic()) device = first_frame.memory == Memory::device ? cuda(first_frame.device) : cpu();
    const ResultOptions typed{total_type};
    if (is_integer(frame.type())) {
      total = allocate(spec_as(total_type));
      add_frame = pipeline(pixlane::add(input(0), input(1), typed));
      drop_frame = pipeline(subtract(input(0), input(1), typed));
      swap_frames = pipeline(pixlane::add(subtract(input(0), input(2), typed), input(1), typed));
    } else if (keeps_total()) {
      total = allocate(ops::total_spec(frame));
      add_frame = pipeline(ops::add_to_total(input(0), input(1)));
    }
    keep_frame = pipeline(input());
  }

  void refuse_capture(Stream stream) const {
    if (device != cpu()) gpu::refuse_capture(device.index, stream, "an accumulator counts its frames on the host");
  }

  void clear_total(Stream stream) const {
    const std::vector<std::byte> zeros(static_cast<std::size_t>(total.spec().row_bytes()));
    copy(ConstView(zeros.data(), total.spec(), 0, Memory::pageable), total, stream);
  }

  void add_to_window(const ConstView& view, const RunOptions& run) {
    const bool full = added >= options.window;
    if (!full && std::ssize(window) == added) window.push_back(allocate(spec_as(frame.type())));
    const Image& place = window[static_cast<std::size_t>(added % options.window)];
    // A frame that must cross the link does so once, into its place.
    const bool in_one_pass = full && device == cpu();
    if (keeps_total() && in_one_pass) swap_frames->run({total, view, place}, {total}, run);
    if (keeps_total() && full && !in_one_pass) drop_frame->run({total, place}, {total}, run);
    keep_frame->run({view}, {place}, run);
    if (keeps_total() && !in_one_pass) add_frame->run({total, place}, {total}, run);
  }

  /// The sum over `divisor`.
  void result(const View& out, std::int64_t divisor, Stream stream) {
    if (added == 0) fail("the accumulator has no frames yet");
    refuse_capture(stream);
    const RunOptions run{.stream = stream};
    if (!finish || finish_for != std::pair(divisor, out.type())) {
      finish = pipeline(finishing_node(divisor, out.type()));
      finish_for = {divisor, out.type()};
    }
    if (keeps_total()) return finish->run({total}, {out}, run);
    in_order.clear();
    for (std::int64_t i = added - count(); i < added; ++i)
      in_order.push_back(window[static_cast<std::size_t>(i % options.window)]);
    finish->run({batch(in_order)}, {out}, run);
  }

  Node finishing_node(std::int64_t divisor, Type type) const {
    if (!keeps_total()) return divisor == 1 ? sum_frames(input()) : mean_frames(input());
    if (frame.type() == f32) return ops::divide_total(input(), static_cast<double>(divisor));
    return divisor == 1 ? convert(input(), type) : divide(input(), static_cast<double>(divisor), {type});
  }

  Image allocate_result(Type type) const {
    return empty(spec_as(type), last_memory == Memory::device ? Memory::device : Memory::pageable, device);
  }

  Spec frame;
  AccumulatorOptions options;
  Type sum_type = u32;
  Type total_type = u32;
  Device device;
  Memory last_memory = Memory::pageable;
  std::int64_t added = 0;
  Image total;
  std::vector<Image> window;
  std::vector<View> in_order;
  std::optional<Pipeline> add_frame, drop_frame, swap_frames, keep_frame, finish;
  std::pair<std::int64_t, Type> finish_for;
};

Accumulator::Accumulator(const Spec& frame, const AccumulatorOptions& options)
    : state_(std::make_unique<State>(frame, options)) {}
Accumulator::Accumulator(Accumulator&& other) noexcept = default;
Accumulator& Accumulator::operator=(Accumulator&& other) noexcept = default;
Accumulator::~Accumulator() = default;

void Accumulator::add(const ConstView& frame, Stream stream) {
  State& state = *state_;
  if (frame.spec().dims() != state.frame.dims() || frame.type() != state.frame.type() ||
      frame.format() != state.frame.format()) {
    fail("the accumulator takes frames of {}, not {}", to_string(state.frame), to_string(frame.spec()));
  }
  if (frame.data() == nullptr) fail("the frame has a null pointer");
  if (is_integer(frame.type()) && state.options.window == 0 &&
      state.added >= ops::most_frames(frame.type(), state.total_type)) {
    fail<TypeError>("the accumulator is full: the sum of {} {} frames could overflow {}", state.added + 1,
                    to_string(frame.type()), to_string(state.total_type));
  }
  const gpu::Location location = gpu::locate(frame.data(), 1);
  if (!state.keep_frame) state.start(location);
  if (location.memory == Memory::device && state.device != cuda(location.device)) {
    fail("the accumulator's total is on {}, but the frame is on {}", to_string(state.device),
         to_string(cuda(location.device)));
  }
  state.refuse_capture(stream);
  if (state.added == 0 && state.keeps_total()) state.clear_total(stream);
  if (state.options.window > 0) {
    state.add_to_window(frame, {.stream = stream});
  } else {
    state.add_frame->run({state.total, frame}, {state.total}, {.stream = stream});
  }
  state.last_memory = location.memory;
  ++state.added;
}

void Accumulator::reset() { state_->added = 0; }
std::int64_t Accumulator::count() const { return state_->count(); }
Type Accumulator::sum_type() const { return state_->sum_type; }

Image Accumulator::sum(Stream stream) const {
  Image out = state_->allocate_result(sum_type());
  sum(out, stream);
  return out;
}

void Accumulator::sum(const View& out, Stream stream) const {
  if (out.type() != sum_type())
    fail<TypeError>("the accumulator's sum is {}, not {}", to_string(sum_type()), to_string(out.type()));
  state_->result(out, 1, stream);
}

Image Accumulator::mean(std::optional<Type> type, Stream stream) const {
  Image out = state_->allocate_result(ops::mean_type(state_->frame.type(), type));
  mean(out, stream);
  return out;
}

void Accumulator::mean(const View& out, Stream stream) const {
  ops::mean_type(state_->frame.type(), out.type());
  state_->result(out, count(), stream);
}

}  // namespace pixlane

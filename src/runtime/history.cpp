#include "runtime/history.hpp"

#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "cuda/backend.hpp"
#include "runtime/engine.hpp"

namespace pixlane {
namespace runtime {

using plan::Role;
using plan::ValueId;

History::Turn::Turn(History& history, std::optional<Ticket> ticket) {
  std::unique_lock lock(history.mutex_);
  if (history.holder_ == std::this_thread::get_id()) return;
  const Ticket own = ticket ? *ticket : history.next_++;
  history.turn_ended_.wait(lock, [&] { return history.serving_ == own; });
  history.holder_ = std::this_thread::get_id();
  history_ = &history;
}

History::Turn::~Turn() {
  if (history_ == nullptr) return;
  const std::lock_guard lock(history_->mutex_);
  history_->holder_ = {};
  ++history_->serving_;
  history_->turn_ended_.notify_all();
}

History::Ticket History::take_ticket() {
  const std::lock_guard lock(mutex_);
  return next_++;
}

void History::check_owner(const Engine& engine) const {
  if (owner_.get() != &engine.original() && !(owner_->graph() == engine.original().graph()))
    fail("the state is from another pipeline: {}", Pipeline(owner_).text());
}

Image History::allocate(const Spec& spec) const {
  return empty(spec, device_ == cpu() ? Memory::pageable : Memory::device, device_);
}

void History::move_to(Device device, Stream stream) {
  if (last_work_) gpu::order_after(last_work_, device_.index, device == device_ ? std::optional(stream) : std::nullopt);
  if (device == device_ && flags_.data() != nullptr) return;
  const auto moved = [&](const ConstView& from) {
    return device == cpu() ? clone(from) : clone(clone(from), Memory::device, device);
  };
  static constexpr std::array<std::uint8_t, 2> flags{0, 1};
  Image new_flags = moved(ConstView(flags.data(), Spec::array({1, 2}, u8), packed, Memory::pageable));
  std::vector<Kept> kept(kept_.size());
  for (std::size_t i = 0; frames_ > 0 && i < kept.size(); ++i) kept[i].latest = moved(kept_[i].latest);
  kept_ = std::move(kept);
  flags_ = std::move(new_flags);
  device_ = device;
  last_work_.reset();
}

/// For the source or the sink of a state.
void History::check_and_allocate(const plan::Call& call, ValueId id) {
  const plan::Value& value = (*call.program)[id];
  Kept& kept = kept_[static_cast<std::size_t>(value.source.value_or(value.sink.value_or(plan::Port{})).index)];
  for (std::int64_t frame = 0; frame < call.frames_of(id); ++frame) {
    const Spec spec = graph::spec_of(value.element, call.size(id, frame));
    const Spec& known = kept.latest.spec();
    if (value.source && frames_ == 0 && spec != known) kept.latest = allocate(spec);
    // A value may have another format than its first, as long as the next frame's first has the same again.
    if (value.source ? spec == known : spec.dims() == known.dims()) continue;
    if (value.sink) fail("previous: the value is {}, but first is {}", to_string(spec), to_string(known));
    fail("previous: this frame gives {}, but the frames before it gave {}; reset the state, or use another",
         to_string(spec), to_string(known));
  }
  for (std::int64_t k = 0; k < std::min<std::int64_t>(call.frames_of(id), 2); ++k) {
    Image& spare = kept.spare[static_cast<std::size_t>(k)];
    if (spare.spec() != kept.latest.spec()) spare = allocate(kept.latest.spec());
  }
}

void History::attach(plan::Call& call, Device device) {
  const plan::Program& program = *call.program;
  kept_.resize(static_cast<std::size_t>(program.states));
  move_to(device.kind == DeviceKind::cuda ? device : cpu(), call.stream);
  for (ValueId id = 0; id < program.count(); ++id) {
    if (program[id].comes_from(Role::state)) check_and_allocate(call, id);
  }
  for (ValueId id = 0; id < program.count(); ++id) {
    if (program[id].goes_to(Role::state)) check_and_allocate(call, id);
  }
  for (ValueId id = 0; id < program.count(); ++id) {
    const plan::Value& value = program[id];
    const plan::Port port = value.source.value_or(value.sink.value_or(plan::Port{}));
    if (port.role != Role::state && port.role != Role::freshness) continue;
    const Kept& kept = kept_[static_cast<std::size_t>(port.index)];
    for (std::int64_t frame = 0; frame < call.frames_of(id); ++frame) {
      const std::int64_t written_in = value.sink ? frame : frame - 1;
      const Image& image = written_in < 0 ? kept.latest : kept.spare[static_cast<std::size_t>(written_in % 2)];
      plan::Surface& surface = call.surfaces[call.slot(id, frame)];
      surface = {image.data(), image.stride(), 0, flags_.memory()};
      if (port.role == Role::freshness)
        surface = {flags_.data() + (frames_ + frame == 0 ? 1 : 0), 1, 0, flags_.memory()};
    }
  }
}

void History::commit(const plan::Call& call) {
  if (device_ != cpu()) gpu::mark(last_work_, device_.index, call.stream);
  std::vector<plan::Value> const& values = call.program->values;
  std::int64_t longest = 0;
  for (int index = 0; Kept & kept : kept_) {
    const auto sink = std::ranges::find_if(
        values, [&](const plan::Value& value) { return value.goes_to(Role::state) && value.sink->index == index; });
    const std::int64_t frames = call.frames_of(static_cast<ValueId>(sink - values.begin()));
    if (frames > 0) std::swap(kept.latest, kept.spare[static_cast<std::size_t>((frames - 1) % 2)]);
    longest = std::max(longest, frames);
    ++index;
  }
  frames_ += longest;
}

}  // namespace runtime

void State::reset() const {
  if (!history_) return;
  const runtime::History::Turn turn(*history_);
  history_->reset();
}

std::int64_t State::frames() const {
  if (!history_) return 0;
  const runtime::History::Turn turn(*history_);
  return history_->frames();
}

}  // namespace pixlane

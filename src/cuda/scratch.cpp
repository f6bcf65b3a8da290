#include "cuda/scratch.hpp"

#include <algorithm>

#include "plan/groups.hpp"

namespace pixlane::gpu {

using plan::ValueId;

kernels::Address Scratch::Loan::rows(const Unit& unit, ValueId id, std::int64_t sample_bytes) {
  const std::int64_t samples = unit.size(id).width * scratch_.storage_.value(id).element.channels;
  const std::int64_t stride = round_up(samples * sample_bytes, scratch_alignment);
  const std::int64_t each = unit.rows_of(id).count() * stride;
  return {bytes(each * unit.instances) - unit.rows_of(id).begin * stride, stride, each};
}

kernels::u8* Scratch::Loan::bytes(std::int64_t count) {
  count = round_up(count, scratch_alignment);
  if (count >= least_bytes_) return reinterpret_cast<kernels::u8*>(scratch_.take(count, this));
  if (count > std::ssize(rest_)) rest_ = {scratch_.take(least_bytes_, this), static_cast<std::size_t>(least_bytes_)};
  return reinterpret_cast<kernels::u8*>(std::exchange(rest_, rest_.subspan(static_cast<std::size_t>(count))).data());
}

std::byte* Scratch::take(std::int64_t bytes, const void* borrower) {
  std::byte* const data = workspace_.shelf.lend(bytes, borrower);
  return data != nullptr ? data : workspace_.shelf.add(conveyor_.take(Memory::device, bytes), borrower);
}

std::int64_t Scratch::frames_per_group(std::int64_t budget) const {
  std::int64_t frame_bytes = 0;
  for (const Pass& pass : schedule_.passes) frame_bytes = std::max(frame_bytes, looped_bytes(pass));
  return plan::frames_per_group(call_, frame_bytes, budget);
}

void Scratch::start_pass(const Pass& pass, Range frames, std::int64_t group) {
  place_temporaries(pass, frames, group, pass);
  for (const Pass& emission : pass.emissions) place_temporaries(emission, frames, group, pass);
}

void Scratch::end_pass(const Pass& pass, Range frames) {
  // Later passes may upload what this one sends home.
  if (sends_home_for_later(pass, frames)) conveyor_.drain();
  workspace_.shelf.give_back(&pass);
  if (frames.end < call_.longest_batch()) return;
  // These two stand for the pass in its last group, as the borrowers of what outlasts a group.
  workspace_.shelf.give_back(&pass.loop);
  workspace_.shelf.give_back(&pass.tasks);
}

std::byte* Scratch::try_whole(std::int64_t bytes, const void* borrower) {
  if (std::byte* data = workspace_.shelf.lend(bytes, borrower)) return data;
  if (bytes > room_in(gpu_.pool(Memory::device)) / 2) return nullptr;
  Block block = gpu_.pool(Memory::device).try_take(bytes);
  return block.data() != nullptr ? workspace_.shelf.add(std::move(block), borrower) : nullptr;
}

const Pass& Scratch::last_reader(ValueId id) const {
  return schedule_.passes[static_cast<std::size_t>(schedule_.last_reader[static_cast<std::size_t>(id)])];
}

/// Whether a value that `writer` writes is needed for only one group of frames.
bool Scratch::lasts_a_group(ValueId id, const Pass& writer) const {
  return writer.loop && last_reader(id).loop == writer.loop && storage_.value(id).scope != Scope::call;
}

/// What one frame takes of the temporaries that `pass` writes and reads for each group.
std::int64_t Scratch::looped_bytes(const Pass& pass) const {
  std::int64_t bytes = 0;
  const auto add = [&](ValueId id) {
    const plan::Value& value = storage_.value(id);
    if (!value.source && !value.sink && lasts_a_group(id, pass))
      bytes += plan::bytes_for_a_frame(call_, id, scratch_alignment);
  };
  for (const Pass::Stored& stored : pass.reads) add(stored.id);
  for (const Pass::Stored& stored : pass.writes) add(stored.id);
  for (const ValueId id : pass.gathered) add(id);
  for (const Pass& emission : pass.emissions) add(emission.goals[0]);
  return bytes;
}

/// For the writes of `pass`, which is `writer` or one of its emissions.
void Scratch::place_temporaries(const Pass& pass, Range group, std::int64_t group_frames, const Pass& writer) {
  for (const auto& [id, streamed] : pass.writes) {
    const bool for_group = lasts_a_group(id, writer);
    if (storage_.value(id).sink || (!for_group && group.begin > 0)) continue;
    const Range frames = for_group ? group : Range{0, call_.longest_batch()};
    const std::int64_t bytes =
        plan::bytes_for_a_group(call_, id, for_group ? group_frames : frames.end, scratch_alignment);
    std::byte* data = try_whole(bytes, for_group ? static_cast<const void*>(&last_reader(id)) : &last_reader(id).loop);
    const Memory memory = data != nullptr ? Memory::device : Memory::pageable;
    if (data == nullptr) data = spill(id, bytes);

    const Range instances = call_.instances_in(id, frames);
    const Range slots = pass.scope == Scope::frame && !call_.is_evenly_spaced ? instances : Range{0, 1};
    for (std::int64_t frame = slots.begin; frame < slots.end; ++frame) {
      const std::int64_t stride = round_up(storage_.row_bytes(id, frame), scratch_alignment);
      const std::int64_t each = call_.size(id, frame).height * stride;
      // A surface addresses patch 0, or frame 0 if it stands for all.
      const bool is_spaced = pass.scope == Scope::frame && call_.is_evenly_spaced;
      storage_.entry(id, frame) = {pass.scope == Scope::patch || is_spaced ? data - instances.begin * each : data,
                                   stride, each, memory, is_spaced ? each : 0};
      data += each;
    }
  }
}

/// Host memory for a temporary. Each group gets the same, once the uploads of the last have read it.
std::byte* Scratch::spill(ValueId id, std::int64_t bytes) {
  const auto known = std::ranges::find(workspace_.spilled, id, &Workspace::Spilled::id);
  if (known != workspace_.spilled.end() && known->block.bytes() >= bytes) {
    conveyor_.drain();
    return known->block.data();
  }
  return workspace_.spilled.emplace(workspace_.spilled.begin(), Workspace::Spilled{id, host_pool().take(bytes)})
      ->block.data();
}

bool Scratch::sends_home_for_later(const Pass& pass, Range frames) const {
  if (std::ranges::any_of(pass.emissions, [&](const Pass& each) { return sends_home_for_later(each, frames); }))
    return true;
  return std::ranges::any_of(pass.writes, [&](const Pass::Stored& written) {
    const bool is_for_next_frame =
        storage_.value(written.id).goes_to(plan::Role::state) && frames.end < call_.longest_batch();
    if (&last_reader(written.id) == schedule_.passes.data() && !is_for_next_frame) return false;
    const Range slots =
        pass.scope == Scope::frame && !call_.is_evenly_spaced ? call_.instances_in(written.id, frames) : Range{0, 1};
    for (std::int64_t frame = slots.begin; frame < slots.end; ++frame) {
      if (storage_.on_host(written.id, frame)) return true;
    }
    return false;
  });
}

}  // namespace pixlane::gpu

#include "cuda/conveyor.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <limits>

#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "cuda/trace.hpp"

namespace pixlane::gpu {
namespace {

/// A step each for upload, kernels and download, and a spare. More ride out stalls, and take more memory.
constexpr std::size_t steps_in_flight = 4;
/// How much a call with no host output uploads ahead of its kernels before it waits for them.
constexpr std::int64_t max_bytes_ahead = std::int64_t{1} << 30;
/// Up to this size, a kernel reaches host memory sooner than a copy would deliver it.
constexpr std::int64_t max_mapped_bytes = 1 << 20;
/// The copy engine is slower than staging on shorter rows.
constexpr std::int64_t min_engine_row_bytes = 256;
/// From this size on, staging pinned memory costs more than a copy of its own.
constexpr std::int64_t max_gathered_pinned_bytes = 256 << 10;
constexpr std::int64_t gathered_alignment = 16;

bool engine_reaches(const Transfer& merged) {
  if (merged.instances > 1) return false;
  return merged.rows == 1 || (merged.row_bytes >= min_engine_row_bytes && merged.stride >= merged.row_bytes &&
                              merged.stride <= std::numeric_limits<int>::max());
}

/// Frames can be equally spaced and yet pinned apart, and no copy or mapping may span two such allocations.
bool is_pinned_as_one(const Region& region, Rows moved) {
  if (region.memory != Memory::pinned) return false;
  if (region.instances == 1) return true;
  const Extent first =
      Extent::of(region.data + moved.begin * region.stride, region.stride, moved.count(), region.row_bytes);
  const std::int64_t to_last = (region.instances - 1) * region.instance_stride;
  const std::int64_t lowest = first.first + std::min<std::int64_t>(to_last, 0);
  return locate(bytes_at(static_cast<CUdeviceptr>(lowest)), first.end() - first.first + std::abs(to_last)).memory ==
         Memory::pinned;
}

kernels::Address address_at(std::byte* row_zero, std::int64_t stride, std::int64_t instance_stride,
                            const Region& region) {
  return {reinterpret_cast<kernels::u8*>(row_zero), stride, region.instances > 1 ? instance_stride : 0};
}

}  // namespace

Conveyor::Conveyor(Gpu& gpu, Workspace& workspace, const Options& options)
    : gpu_(gpu),
      workspace_(workspace),
      options_(options),
      // A detached call waits for its uploads, so they must not queue behind the caller's work.
      up_(options.serial && !options.detached ? options.compute : workspace.up),
      down_(options.serial ? options.compute : workspace.down) {}

Block Conveyor::take(Memory memory, std::int64_t bytes) {
  while (arrived_ != nullptr || !workspace_.in_flight.empty()) {
    if (Block block = gpu_.pool(memory).try_take(bytes); block.data() != nullptr) return block;
    if (arrived_ == nullptr) receive_oldest();
    unload_during(std::nullopt);
  }
  return gpu_.take(memory, bytes);
}

bool Conveyor::maps(const Region& region, Mapping mapping) const {
  if (mapping == Mapping::always || maps_all()) return true;
  return mapping == Mapping::if_small && options_.serial &&
         region.rows.count() * region.row_bytes * region.instances <= max_mapped_bytes;
}

std::byte* Conveyor::note(const Region& region) {
  const std::int64_t bytes = region.rows.count() * region.row_bytes;
  if (region.stride != region.row_bytes || workspace_.notepad_used + bytes > Workspace::notepad_bytes) return nullptr;
  if (workspace_.notepad.data() == nullptr) workspace_.notepad = take(Memory::pinned, Workspace::notepad_bytes);
  std::byte* const note =
      workspace_.notepad.data() + std::exchange(workspace_.notepad_used, workspace_.notepad_used + bytes);
  std::memcpy(note, region.data, static_cast<std::size_t>(bytes));
  return note;
}

void Conveyor::copy(const Transfer& transfer, Direction direction) const {
  if (transfer.device == nullptr || transfer.bytes() == 0) return;
  const bool up = direction == Direction::up;
  const Trace trace(up ? "upload" : "download");
  std::byte* const host = transfer.staging != nullptr ? transfer.staging : transfer.host;
  const CUdeviceptr device = device_pointer(transfer.device);
  if (transfer.staging != nullptr || transfer.rows == 1) {
    const auto bytes = static_cast<std::size_t>(transfer.bytes());
    if (up) return PIXLANE_CUDA(cuMemcpyHtoDAsync, device, host, bytes, up_);
    return PIXLANE_CUDA(cuMemcpyDtoHAsync, host, device, bytes, down_);
  }
  CUDA_MEMCPY2D rows{};
  rows.WidthInBytes = static_cast<std::size_t>(transfer.row_bytes);
  rows.Height = static_cast<std::size_t>(transfer.rows);
  rows.srcHost = rows.dstHost = host;
  rows.srcDevice = rows.dstDevice = device;
  (up ? rows.srcMemoryType : rows.dstMemoryType) = CU_MEMORYTYPE_HOST;
  (up ? rows.dstMemoryType : rows.srcMemoryType) = CU_MEMORYTYPE_DEVICE;
  (up ? rows.srcPitch : rows.dstPitch) = static_cast<std::size_t>(transfer.stride);
  (up ? rows.dstPitch : rows.srcPitch) = rows.WidthInBytes;
  PIXLANE_CUDA(cuMemcpy2DAsync, &rows, up ? up_ : down_);
}

void Conveyor::keep_up() {
  std::vector<Slot*>& slots = workspace_.in_flight;
  if (slots.size() < steps_in_flight) return;
  if (!options_.detached) return receive_oldest();
  if (Slot& slot = *slots[slots.size() - steps_in_flight]; !slot.upload_buffers.empty()) {
    slot.uploaded.wait();
    slot.upload_buffers.clear();
  }
  std::int64_t ahead = 0;
  for (const Slot* slot : slots) ahead += slot->device_bytes;
  if (ahead > max_bytes_ahead) retire_oldest();
}

void Conveyor::wait_for_kernels() {
  if (std::exchange(idle_, true)) return;
  const Trace trace("wait");
  if (options_.compute == workspace_.compute && workspace_.waiting == Waiting::spin) {
    return PIXLANE_CUDA(cuStreamSynchronize, options_.compute);
  }
  workspace_.done.record(options_.compute);
  workspace_.done.wait();
}

void Conveyor::receive_oldest() {
  unload_during(std::nullopt);
  Slot& slot = *workspace_.in_flight.front();
  if (slot.done_is_recorded) {
    const Trace trace("wait");
    slot.done.wait();
  } else {
    wait_for_kernels();
  }
  if (last_upload_ == &slot) last_upload_ = nullptr;
  workspace_.in_flight.erase(workspace_.in_flight.begin());
  if (options_.dry) slot.downloads.clear();
  arrived_ = &slot;
}

void Conveyor::unload_during(std::optional<TaskRef> work) {
  if (arrived_ == nullptr) return work ? (*work)(0, 0) : void();
  Slot& slot = *std::exchange(arrived_, nullptr);
  // The buffers must be emptied whatever becomes of the work.
  std::exception_ptr error;
  stage(slot.downloads, Direction::down, options_.threads, [&](std::int64_t /*task*/, int /*slot*/) {
    try {
      if (work) (*work)(0, 0);
    } catch (...) {
      error = std::current_exception();
    }
  });
  workspace_.free_slot(slot);
  if (error) std::rethrow_exception(error);
}

void Conveyor::retire_oldest() {
  receive_oldest();
  unload_during(std::nullopt);
}

void Conveyor::drain() {
  unload_during(std::nullopt);
  while (!workspace_.in_flight.empty()) retire_oldest();
}

void Conveyor::make_room() {
  if (options_.captured) return;
  if (recording_ != nullptr) recording_->is_complete = false;
  drain();
  wait_for_kernels();
  workspace_.shelf.drop_free();
}

bool Conveyor::finish() {
  if (options_.captured) return false;
  if (!options_.detached) {
    // Kernels after the last transfer may still use the workspace's memory.
    drain();
    wait_for_kernels();
    return false;
  }
  const auto has_downloads = [](const Slot* slot) { return !slot->downloads.empty(); };
  if (std::ranges::any_of(workspace_.in_flight, has_downloads)) drain();
  workspace_.done.record(options_.compute);
  if (last_upload_ != nullptr) last_upload_->uploaded.wait();
  return true;
}

void Conveyor::abandon() noexcept {
  if (options_.captured) return;
  if (arrived_ != nullptr) workspace_.free_slot(*arrived_);
  for (CUstream stream : {up_, options_.compute, down_}) driver().cuStreamSynchronize(stream);
}

Conveyor::Step::~Step() {
  if (slot_ == nullptr) return;
  slot_->downloads.clear();
  conveyor_.idle_ = false;
  conveyor_.workspace_.in_flight.push_back(slot_);
}

Slot& Conveyor::Step::slot() {
  if (slot_ == nullptr) {
    if (conveyor_.is_captured())
      fail<MemoryError>("a call in a CUDA graph needs device memory for all its temporaries");
    if (Recording* recording = conveyor_.recording()) recording->is_complete = false;
    conveyor_.keep_up();
    slot_ = &conveyor_.workspace_.take_slot();
  }
  return *slot_;
}

void Conveyor::Step::gather(std::int64_t up_bytes, std::int64_t down_bytes) {
  if (conveyor_.maps_all()) return;
  for (const Direction direction : {Direction::up, Direction::down}) {
    const bool up = direction == Direction::up;
    const std::int64_t bytes = up ? up_bytes : down_bytes;
    if (bytes == 0) continue;
    Transfer copy{.rows = 1, .device = buffer(Memory::device, bytes)};
    copy.staging =
        (up ? slot_->upload_buffers : slot_->buffers).emplace_back(conveyor_.take(Memory::pinned, bytes)).data();
    (up ? slot_->uploads : slot_->downloads).push_back(copy);
    gathered_room_[static_cast<std::size_t>(direction)] = bytes;
  }
}

std::byte* Conveyor::Step::add_gathered(const Region& region, Rows moved, Direction direction) {
  const std::int64_t room = gathered_room_[static_cast<std::size_t>(direction)];
  const std::int64_t bytes = moved.count() * region.row_bytes;
  if (room == 0 || moved != region.rows || region.instances > 1 ||
      (region.memory == Memory::pinned && bytes > max_gathered_pinned_bytes)) {
    return nullptr;
  }
  std::vector<Transfer>& transfers = direction == Direction::up ? slot_->uploads : slot_->downloads;
  const std::int64_t offset = round_up(transfers.front().row_bytes, gathered_alignment);
  if (offset + bytes > room) return nullptr;
  has_gaps_ |= direction == Direction::down && offset > transfers.front().row_bytes;
  transfers.front().row_bytes = offset + bytes;
  transfers.push_back(Transfer{region.data + moved.begin * region.stride, region.stride, 0, region.row_bytes,
                               moved.count(), 1, transfers.front().staging + offset}
                          .merged());
  return transfers.front().device + offset;
}

const std::byte* Conveyor::Step::read_constant(std::span<const std::byte> bytes) {
  if (Recording* recording = conveyor_.recording())
    return recording->constants.emplace_back(conveyor_.gpu_.copy_of(bytes)).data();
  const Region region{
      const_cast<std::byte*>(bytes.data()), std::ssize(bytes), 0, Memory::pageable, {0, 1}, std::ssize(bytes)};
  return reinterpret_cast<const std::byte*>(read(region, Mapping::never).data);
}

kernels::Address Conveyor::Step::read(const Region& region, Mapping mapping) {
  return attach(region, region.rows, mapping, Direction::up);
}

kernels::Address Conveyor::Step::write(const Region& region, Rows wanted, Mapping mapping) {
  return attach(region, wanted, mapping, Direction::down);
}

std::byte* Conveyor::Step::buffer(Memory memory, std::int64_t bytes) {
  Slot& own = slot();
  own.device_bytes += bytes;
  return own.buffers.emplace_back(conveyor_.take(memory, bytes)).data();
}

void Conveyor::Step::read_into(const Region& region, std::byte* first_row) {
  add_transfer(region, region.rows, first_row, false, Direction::up);
}

kernels::Address Conveyor::Step::attach(const Region& region, Rows moved, Mapping mapping, Direction direction) {
  if (region.memory == Memory::device) return address_at(region.data, region.stride, region.instance_stride, region);
  if (conveyor_.is_captured() && direction == Direction::up) {
    // Only the packed numbers of params come this far.
    const std::int64_t bytes =
        (region.instances - 1) * region.instance_stride + (moved.end - 1) * region.stride + region.row_bytes;
    return address_at(const_cast<std::byte*>(read_constant({region.data, static_cast<std::size_t>(bytes)})),
                      region.stride, region.instance_stride, region);
  }
  if (std::byte* first = add_gathered(region, moved, direction))
    return address_at(first - moved.begin * region.row_bytes, region.row_bytes, 0, region);
  if (mapping == Mapping::always && conveyor_.options_.detached) {
    if (std::byte* note = conveyor_.note(region)) return address_at(note, region.row_bytes, 0, region);
  }
  std::byte* const first_row = region.data + moved.begin * region.stride;
  const bool mapped = conveyor_.maps(region, mapping);

  // A detached call returns before its kernels run, when the caller's memory is no longer its to read.
  if (mapped && !conveyor_.options_.detached && moved == region.rows) {
    CUdeviceptr seen = device_pointer(first_row);
    if (conveyor_.gpu_.reaches_pageable() ||
        (is_pinned_as_one(region, moved) && driver().cuMemHostGetDevicePointer(&seen, first_row, 0) == CUDA_SUCCESS)) {
      slot();
      return address_at(bytes_at(seen) - moved.begin * region.stride, region.stride, region.instance_stride, region);
    }
  }

  const std::int64_t instance_bytes = region.rows.count() * region.row_bytes;
  std::byte* const row_zero = buffer(mapped ? Memory::pinned : Memory::device, instance_bytes * region.instances) -
                              region.rows.begin * region.row_bytes;
  add_transfer(region, moved, row_zero + moved.begin * region.row_bytes, mapped, direction);
  return address_at(row_zero, region.row_bytes, instance_bytes, region);
}

void Conveyor::Step::add_transfer(const Region& region, Rows moved, std::byte* first_row, bool mapped,
                                  Direction direction) {
  Slot& own = slot();
  Transfer transfer = Transfer{region.data + moved.begin * region.stride,
                               region.stride,
                               region.instance_stride,
                               region.row_bytes,
                               moved.count(),
                               region.instances}
                          .merged();
  (mapped ? transfer.staging : transfer.device) = first_row;
  if (!mapped && (!engine_reaches(transfer) || !is_pinned_as_one(region, moved))) {
    std::vector<Block>& buffers = direction == Direction::up ? own.upload_buffers : own.buffers;
    transfer.staging = buffers.emplace_back(conveyor_.take(Memory::pinned, transfer.bytes())).data();
  }
  (direction == Direction::up ? own.uploads : own.downloads).push_back(transfer);
}

void Conveyor::Step::upload() {
  fill_buffers();
  send();
}

void Conveyor::Step::fill_buffers() const {
  if (slot_ == nullptr || conveyor_.options_.dry) return;
  stage(slot_->uploads, Direction::up, conveyor_.options_.threads, [](std::int64_t /*task*/, int /*slot*/) {});
}

void Conveyor::Step::send() {
  if (slot_ == nullptr || conveyor_.options_.dry) return;
  if (has_gaps_) {
    // Otherwise compute-sanitizer's initcheck would report the download in the caller's program.
    const Transfer& all = slot_->downloads.front();
    PIXLANE_CUDA(cuMemsetD8Async, device_pointer(all.device), 0, static_cast<std::size_t>(all.row_bytes),
                 conveyor_.kernel_stream());
  }
  for (const Transfer& transfer : slot_->uploads) conveyor_.copy(transfer, Direction::up);
  const auto is_copied = [](const Transfer& transfer) { return transfer.device != nullptr; };
  if (conveyor_.up_ == conveyor_.compute() || std::ranges::none_of(slot_->uploads, is_copied)) return;
  slot_->uploaded.record(conveyor_.up_);
  slot_->uploaded.hold(conveyor_.compute());
  conveyor_.last_upload_ = slot_;
}

void Conveyor::Step::close() {
  if (slot_ == nullptr) return;
  conveyor_.idle_ = false;
  if (!conveyor_.options_.dry) {
    const bool changes_stream = !slot_->downloads.empty() && conveyor_.down_ != conveyor_.compute();
    if (changes_stream) {
      slot_->computed.record(conveyor_.compute());
      slot_->computed.hold(conveyor_.down_);
    }
    for (const Transfer& transfer : slot_->downloads) conveyor_.copy(transfer, Direction::down);
    if (!conveyor_.options_.serial) {
      slot_->done.record(changes_stream ? conveyor_.down_ : conveyor_.compute());
      slot_->done_is_recorded = true;
    }
  }
  conveyor_.workspace_.in_flight.push_back(std::exchange(slot_, nullptr));
}

}  // namespace pixlane::gpu

#include "cuda/staging.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/geometry.hpp"
#include "core/stream_copy.hpp"
#include "cuda/trace.hpp"

namespace pixlane::gpu {
namespace {

/// What one thread copies at a time. Smaller pieces balance better, and cost more to hand out.
constexpr std::int64_t piece_bytes = 32 << 10;
/// Copies that are this large together leave the cache before anything reads them.
constexpr std::int64_t streaming_bytes = 1 << 20;
/// Shorter rows would spend their time in the fence after a streaming copy.
constexpr std::int64_t streaming_row_bytes = 2048;

std::int64_t pieces_of(const Transfer& transfer) {
  return transfer.staging != nullptr && transfer.host != nullptr ? ceil_div(transfer.bytes(), piece_bytes) : 0;
}

void copy_piece(const Transfer& transfer, std::int64_t piece, Direction direction, std::int64_t step_bytes) {
  const bool streams = step_bytes >= streaming_bytes && transfer.row_bytes >= streaming_row_bytes;
  const std::int64_t end = std::min((piece + 1) * piece_bytes, transfer.bytes());
  for (std::int64_t offset = piece * piece_bytes; offset < end;) {
    const std::int64_t row = offset / transfer.row_bytes;
    const std::int64_t x = offset % transfer.row_bytes;
    const std::int64_t bytes = std::min(transfer.row_bytes - x, end - offset);
    std::byte* from =
        transfer.host + row / transfer.rows * transfer.instance_stride + row % transfer.rows * transfer.stride + x;
    std::byte* to = transfer.staging + offset;
    if (direction == Direction::down) std::swap(from, to);
    if (streams) {
      stream_copy(to, from, bytes);
    } else {
      std::memcpy(to, from, static_cast<std::size_t>(bytes));
    }
    offset += bytes;
  }
  if (streams) fence_streaming_stores();
}

}  // namespace

Transfer Transfer::merged() const {
  Transfer merged = *this;
  for (int level = 0; level < 2; ++level) {
    if (merged.instances > 1 && merged.instance_stride == merged.rows * merged.stride) {
      merged.rows *= std::exchange(merged.instances, 1);
    }
    if (merged.rows > 1 && merged.stride != merged.row_bytes) break;
    merged.row_bytes *= merged.rows;
    merged.rows = std::exchange(merged.instances, 1);
    merged.stride = merged.rows > 1 ? merged.instance_stride : merged.row_bytes;
  }
  return merged;
}

void stage(std::span<const Transfer> transfers, Direction direction, int threads, TaskRef first) {
  std::int64_t pieces = 0;
  std::int64_t bytes = 0;
  for (const Transfer& transfer : transfers) {
    pieces += pieces_of(transfer);
    if (pieces_of(transfer) > 0) bytes += transfer.bytes();
  }
  if (pieces == 0) return first(0, 0);
  const Trace trace(direction == Direction::up ? "stage inputs" : "stage outputs");
  const auto worth = static_cast<int>(std::clamp<std::int64_t>(bytes / (2 * piece_bytes), 1, threads));
  parallel_for(1 + pieces, worth, [&](std::int64_t piece, int /*slot*/) {
    if (piece-- == 0) return first(0, 0);
    auto transfer = transfers.begin();
    for (; piece >= pieces_of(*transfer); ++transfer) piece -= pieces_of(*transfer);
    copy_piece(*transfer, piece, direction, bytes);
  });
}

}  // namespace pixlane::gpu

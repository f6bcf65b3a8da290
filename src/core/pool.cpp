#include "core/pool.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "os/memory.hpp"
#include "os/process.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace pixlane {
namespace {

/// Sizes step by an eighth of a power of two: finer steps waste less memory, and coarser ones find more cached blocks.
std::int64_t size_class(std::int64_t bytes) {
  constexpr std::int64_t smallest = 256;
  bytes = std::max(bytes, smallest);
  return round_up(bytes, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 8));
}

/// A pool may hold this multiple of the most that was ever in use at once, so that alternating sizes stay warm and
/// ever-changing ones level off.
constexpr std::int64_t held_per_peak = 2;
/// Bounds the search for a block.
constexpr std::size_t max_cached_blocks = 1024;

/// Tells AddressSanitizer that only the first `used` bytes of a host block may be touched.
void mark_in_use([[maybe_unused]] const Pool* pool, [[maybe_unused]] std::byte* data,
                 [[maybe_unused]] std::int64_t bytes, [[maybe_unused]] std::int64_t used) {
#ifdef __SANITIZE_ADDRESS__
  if (pool != &host_pool()) return;
  ASAN_POISON_MEMORY_REGION(data, bytes);
  ASAN_UNPOISON_MEMORY_REGION(data, used);
#endif
}

class HostAllocator : public Allocator {
 public:
  std::byte* allocate(std::int64_t bytes) override { return os::allocate(bytes); }
  void deallocate(std::byte* data, std::int64_t bytes) noexcept override {
    mark_in_use(&host_pool(), data, bytes, bytes);
    os::deallocate(data, bytes);
  }
};

}  // namespace

Block::~Block() {
  if (pool_ != nullptr) pool_->give_back({data_, bytes_});
}

Pool::Pool(std::string name, std::unique_ptr<Allocator> allocator)
    : name_(std::move(name)), allocator_(std::move(allocator)) {}

Pool::~Pool() { release(); }

Block Pool::try_take(std::int64_t bytes) {
  const std::int64_t size = size_class(bytes);
  const std::lock_guard lock(mutex_);
  if (limit_ > 0 && stats_.used_bytes + size > limit_) return {};

  // The newest block of the best size is the likeliest to be in cache still. Under a cap a larger one would take room
  // that the caller has counted on.
  const std::int64_t largest = limit_ > 0 ? size : 2 * size;
  auto best = cache_.rend();
  for (auto block = cache_.rbegin(); block != cache_.rend(); ++block) {
    if (block->bytes < size || block->bytes > largest) continue;
    if (best == cache_.rend() || block->bytes < best->bytes) best = block;
    if (best->bytes == size) break;
  }

  Cached block{nullptr, size};
  if (best != cache_.rend()) {
    block = *best;
    cache_.erase(std::next(best).base());
    stats_.cached_bytes -= block.bytes;
  } else {
    // The cache shrinks only here, where the call is cold anyway: freeing a GPU's memory waits for all its work.
    const std::int64_t wanted = stats_.used_bytes + size;
    const std::int64_t most = held_per_peak * std::max(peak_used_, wanted);
    shrink_cache_to((limit_ > 0 ? std::min(most, limit_) : most) - wanted);
    // Room for every block, so that giving one back never allocates.
    if (cache_.capacity() <= blocks_) cache_.reserve(2 * blocks_ + 1);
    block.data = allocator_->allocate(size);
    if (block.data == nullptr) {
      shrink_cache_to(0);
      block.data = allocator_->allocate(size);
    }
    if (block.data == nullptr) return {};
    ++blocks_;
    ++stats_.allocations;
  }
  stats_.used_bytes += block.bytes;
  peak_used_ = std::max(peak_used_, stats_.used_bytes);
  mark_in_use(this, block.data, block.bytes, bytes);
  return {this, block.data, block.bytes};
}

Block Pool::take(std::int64_t bytes) {
  Block block = try_take(bytes);
  if (block.data() != nullptr) return block;
  const std::int64_t cap = limit();
  fail<MemoryError>("out of {} memory: {} more bytes are needed, with {} in use{}", name_, bytes, stats().used_bytes,
                    cap > 0 ? fmt::format(" and a limit of {}", cap) : "");
}

void Pool::give_back(Cached block) noexcept {
  const std::lock_guard lock(mutex_);
  mark_in_use(this, block.data, block.bytes, 0);
  stats_.used_bytes -= block.bytes;
  stats_.cached_bytes += block.bytes;
  cache_.push_back(block);
  if (limit_ > 0) shrink_cache_to(limit_ - stats_.used_bytes);
}

void Pool::shrink_cache_to(std::int64_t bytes) noexcept {
  std::size_t freed = 0;
  for (; freed < cache_.size() && (stats_.cached_bytes > bytes || cache_.size() - freed > max_cached_blocks); ++freed) {
    allocator_->deallocate(cache_[freed].data, cache_[freed].bytes);
    stats_.cached_bytes -= cache_[freed].bytes;
  }
  cache_.erase(cache_.begin(), cache_.begin() + static_cast<std::ptrdiff_t>(freed));
  blocks_ -= freed;
}

void Pool::release() {
  const std::lock_guard lock(mutex_);
  shrink_cache_to(0);
  peak_used_ = stats_.used_bytes;
}

void Pool::set_limit(std::int64_t bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = bytes;
  if (limit_ > 0) shrink_cache_to(limit_ - stats_.used_bytes);
}

std::int64_t Pool::limit() const {
  const std::lock_guard lock(mutex_);
  return limit_;
}

MemoryStats Pool::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

Pool& host_pool() {
  // Never destroyed, since images in static storage may outlive it.
  static Pool* const pool = [] {
    const auto unlock = [] { host_pool().mutex().unlock(); };
    os::at_fork([] { host_pool().mutex().lock(); }, unlock, unlock);
    return new Pool("host", std::make_unique<HostAllocator>());
  }();
  return *pool;
}

}  // namespace pixlane

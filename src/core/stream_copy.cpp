#include "core/stream_copy.hpp"

#include <algorithm>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>

namespace pixlane {
namespace {

constexpr std::int64_t line = 64;

/// How far ahead the source is requested. The hardware's own prefetcher stops at each page boundary.
constexpr std::int64_t prefetch_distance = 2048;

// These copy whole lines to an aligned destination. Wider stores leave more of the store buffer for lines in flight.

[[gnu::target("avx512f")]] void copy_lines_512(std::byte* to, const std::byte* from, std::int64_t bytes) {
  for (std::int64_t i = 0; i < bytes; i += line) {
    __builtin_prefetch(from + i + prefetch_distance, 0, 2);
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + i), _mm512_loadu_si512(from + i));
  }
}

void copy_lines_128(std::byte* to, const std::byte* from, std::int64_t bytes) {
  for (std::int64_t i = 0; i < bytes; i += line) {
    __builtin_prefetch(from + i + prefetch_distance, 0, 2);
    const auto* source = reinterpret_cast<const __m128i*>(from + i);
    auto* target = reinterpret_cast<__m128i*>(to + i);
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) _mm_stream_si128(target + part, _mm_loadu_si128(source + part));
  }
}

}  // namespace

void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (bytes <= 0) return;
  const auto head = std::min(bytes, static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % line));
  const std::int64_t body = (bytes - head) / line * line;
  std::memcpy(to, from, static_cast<std::size_t>(head));
  (__builtin_cpu_supports("avx512f") ? copy_lines_512 : copy_lines_128)(to + head, from + head, body);
  std::memcpy(to + head + body, from + head + body, static_cast<std::size_t>(bytes - head - body));
}

}  // namespace pixlane

#else

// Arm cores detect a run of whole-line stores and stop allocating lines by themselves.
void pixlane::stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (bytes > 0) std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

#endif

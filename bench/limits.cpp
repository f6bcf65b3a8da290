#include "limits.hpp"

#include <cstring>

#include "core/stream_copy.hpp"
#include "core/thread_pool.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace pixlane::bench {
namespace {

constexpr std::int64_t line = 64;
constexpr std::int64_t prefetch_distance = 2048;
constexpr std::int64_t tasks_per_thread = 16;

struct Pass {
  std::vector<const std::byte*> frames;
  std::byte* output;
  std::int64_t widening;
};

template <class Vector, class Put>
[[gnu::always_inline]] inline void merge_lines(const Pass& pass, std::int64_t begin, std::int64_t end, const Put& put) {
  constexpr std::int64_t size = sizeof(Vector);
  const std::span<const std::byte* const> frames = pass.frames;
  const std::int64_t widening = pass.widening;
  std::byte* to = pass.output + begin * widening;
  for (std::int64_t x = begin; x < end; x += size) {
    Vector merged{};
    for (const std::byte* frame : frames) {
      __builtin_prefetch(frame + x + prefetch_distance, 0, 2);
      Vector part;
      std::memcpy(&part, frame + x, size);
      merged ^= part;
    }
    for (std::int64_t i = 0; i < widening; ++i, to += size) put(to, merged);
  }
}

#if defined(__x86_64__)

[[gnu::target("avx512f"), gnu::flatten]] void merge_512(const Pass& pass, std::int64_t begin, std::int64_t end) {
  merge_lines<__v8di>(
      pass, begin, end, [](std::byte * to, const __v8di& v) __attribute__((target("avx512f"))) {
        _mm512_stream_si512(reinterpret_cast<__m512i*>(to), v);
      });
}

[[gnu::target("avx2"), gnu::flatten]] void merge_256(const Pass& pass, std::int64_t begin, std::int64_t end) {
  merge_lines<__v4di>(
      pass, begin, end, [](std::byte * to, const __v4di& v) __attribute__((target("avx2"))) {
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to), v);
      });
}

#endif

void merge(const Pass& pass, std::int64_t begin, std::int64_t end) {
  if (pass.frames.size() == 1 && pass.widening == 1)
    return stream_copy(pass.output + begin, pass.frames[0] + begin, end - begin);
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return merge_512(pass, begin, end);
  if (__builtin_cpu_supports("avx2")) return merge_256(pass, begin, end);
#endif
  using Pair [[gnu::vector_size(16)]] = std::uint64_t;
  merge_lines<Pair>(pass, begin, end, [](std::byte* to, const Pair& v) { std::memcpy(to, &v, sizeof v); });
}

}  // namespace

Contender streaming_pass(std::string name, const Workload& job, const Image& output) {
  Pass pass{{}, output.data(), output.stride() / job.frames.front().stride()};
  for (const Image& frame : job.frames) pass.frames.push_back(frame.data());
  const std::int64_t lines = job.frames.front().height() * job.frames.front().stride() / line;
  const std::int64_t tasks = tasks_per_thread * settings().threads;
  return {.name = std::move(name), .run = [pass, lines, tasks, frames = job.frames, output] {
            parallel_for(tasks, settings().threads, [&](std::int64_t task, int /*slot*/) {
              merge(pass, lines * task / tasks * line, lines * (task + 1) / tasks * line);
              fence_streaming_stores();
            });
          }};
}

}  // namespace pixlane::bench

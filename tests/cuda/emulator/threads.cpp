#include "threads.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <deque>

#include "host.hpp"

namespace pixlane::emulator {
namespace {

constexpr unsigned warp_size = 32;

/// For the compiler's own jumps. swapcontext makes a system call at every switch, and the C library's longjmp takes a
/// jump between stacks for corruption when it is fortified or sanitized.
using Place = std::array<void*, 5>;

[[gnu::noinline]] void jump_to(Place& place) { __builtin_longjmp(place.data(), 1); }

[[gnu::noinline]] void switch_places(Place& from, Place& to) {
  if (__builtin_setjmp(from.data()) == 0) jump_to(to);
}

struct Fibre {
  Place resume;
  bool running;
  unsigned exchanges;
  std::array<std::byte, 256 << 10> stack;
};

struct Barrier {
  unsigned arrived = 0;
  unsigned round = 0;
};

struct Warp {
  Barrier barrier;
  /// For groups of lanes, by their first.
  std::array<Barrier, warp_size> groups;
  /// Two sets, since a thread may make its next offer while others still read the last.
  std::array<std::array<Offer, warp_size>, 2> offers;
};

struct State {
  std::deque<Fibre> fibres;
  std::array<Warp, warp_size> warps;
  Barrier barrier;
  Place scheduler;
  Block block;
  const Kernel* kernel;
  const void* argument;
};

State& state = *new State{};

Fibre& self() { return state.fibres[state.block.thread.x]; }

void yield() { switch_places(self().resume, state.scheduler); }

void wait_at(Barrier& barrier, unsigned threads) {
  const unsigned round = barrier.round;
  if (++barrier.arrived == threads) barrier = {0, round + 1};
  while (barrier.round == round) yield();
}

const Offer* exchange(const Offer& offer) {
  Warp& warp = state.warps[state.block.thread.x / warp_size];
  auto& offers = warp.offers[self().exchanges++ % 2];
  offers[state.block.thread.x % warp_size] = offer;
  wait_at(warp.barrier, warp_size);
  return offers.data();
}

void synchronize_lanes(unsigned mask) {
  Warp& warp = state.warps[state.block.thread.x / warp_size];
  wait_at(warp.groups[static_cast<std::size_t>(std::countr_zero(mask))], static_cast<unsigned>(std::popcount(mask)));
}

[[noreturn]] void serve() {
  for (;;) {
    yield();
    state.kernel->run(&state.block, state.argument);
    self().running = false;
  }
}

void add_fibre() {
  state.block.thread.x = static_cast<unsigned>(state.fibres.size());
  Fibre& fibre = state.fibres.emplace_back();
  if (__builtin_setjmp(state.scheduler.data()) == 0) call_on_stack(fibre.stack, serve);
}

void resume(unsigned thread) {
  state.block.thread.x = thread;
  switch_places(state.scheduler, self().resume);
}

void run_block(unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) {
    state.fibres[thread].running = true;
    state.fibres[thread].exchanges = 0;
  }
  for (bool any = true; any;) {
    any = false;
    for (unsigned thread = 0; thread < threads; ++thread) {
      if (state.fibres[thread].running) resume(thread);
      any = any || state.fibres[thread].running;
    }
  }
}

}  // namespace

void run_grid(const Kernel& kernel, Index blocks, const void* argument) {
  while (state.fibres.size() < kernel.threads) add_fibre();
  state.kernel = &kernel;
  state.argument = argument;
  state.block.synchronize = [] { wait_at(state.barrier, state.kernel->threads); };
  state.block.synchronize_lanes = synchronize_lanes;
  state.block.exchange = exchange;
  for (unsigned y = 0; y < blocks.y * blocks.z; ++y) {
    // Backwards, since a kernel must not count on the order of its blocks.
    for (unsigned x = blocks.x; x-- > 0;) {
      state.block.block = {x, y % blocks.y, y / blocks.y};
      run_block(kernel.threads);
    }
  }
}

}  // namespace pixlane::emulator

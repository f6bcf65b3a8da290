// Windows divides more than 64 cores into groups, and before Windows 11 keeps a process's threads in one of them.
#pragma once

#include <cstddef>
#include <numeric>
#include <span>

namespace pixlane::os {

/// The group for the `index`th of a process's threads, given the cores of each group. Threads fill the group `home`
/// first, so that few of them stay near their memory, and then the others in turn.
inline std::size_t group_of_thread(int index, std::span<const int> cores, std::size_t home) {
  index %= std::accumulate(cores.begin(), cores.end(), 0);
  std::size_t group = home;
  for (; index >= cores[group]; group = (group + 1) % cores.size()) index -= cores[group];
  return group;
}

}  // namespace pixlane::os

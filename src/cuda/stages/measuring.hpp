// What the stages that wait for a whole image share.
#pragma once

#include <functional>

#include "cuda/kernels/measure_parameters.cuh"
#include "cuda/task_builder.hpp"

namespace pixlane::gpu {

inline std::int64_t words_per_row(Size size) { return ceil_div(size.width, 32); }
inline std::int64_t words_of(Size size) { return size.height * words_per_row(size); }

/// An edge map holds the words of all instances, and then their forests.
inline std::int64_t edge_map_bytes(Size size) {
  return words_of(size) * std::int64_t{sizeof(kernels::EdgeWord) + kernels::nodes_per_word * sizeof(kernels::u32)};
}

inline kernels::EdgeMap edge_map_at(void* memory, const Unit& unit, plan::ValueId image) {
  auto* words = static_cast<kernels::EdgeWord*>(memory);
  return {words, reinterpret_cast<kernels::u32*>(words + unit.instances * words_of(unit.size(image))),
          unit.extent(image), static_cast<int>(words_per_row(unit.size(image)))};
}

inline Recipe address_of(plan::ValueId id) {
  return per_launch([=](const Unit& unit) { return unit.address_of(id); });
}

/// The same tiles over all rows of `image`.
inline Tiler on_all_rows(Tiler tiler, plan::ValueId image) {
  return [=](const Unit& unit) {
    kernels::Tiling tiling = tiler(unit);
    tiling.first_row = 0;
    tiling.end_row = unit.extent(image).height;
    return tiling;
  };
}

/// For a kernel that needs only its blocks' indices: one block for each `each` of `rows`.
inline Tiler blocks_over(std::function<Rows(const Unit&)> rows, int each,
                         std::function<std::int64_t(const Unit&)> row_samples = {}) {
  return [=](const Unit& unit) {
    kernels::Tiling tiling{};
    tiling.first_row = static_cast<int>(rows(unit).begin);
    tiling.end_row = static_cast<int>(rows(unit).end);
    tiling.row_samples = row_samples ? static_cast<int>(row_samples(unit)) : 0;
    tiling.tiles_across = 1;
    tiling.tile_height = each;
    return tiling;
  };
}

inline Tiler block_for_each_row(plan::ValueId id) {
  return blocks_over([=](const Unit& unit) { return unit.rows_of(id); }, 1);
}

inline Launch clear_work(TaskBuilder& build, const std::function<kernels::WorkWords(const Unit&)>& words) {
  constexpr int threads = 256;
  const Tiler tiler = blocks_over([=](const Unit& unit) { return Rows{0, ceil_div(words(unit).each, threads)}; }, 1);
  return build.launch("clear", threads,
                      compose("ClearWork<" + std::to_string(threads) + ">", {per_launch(tiler), per_launch(words)}),
                      tiler);
}

}  // namespace pixlane::gpu

#include "cuda/stages/padded_inputs.hpp"

#include <fmt/format.h>

#include <limits>

namespace pixlane::gpu {

PaddedInputs::PaddedInputs(TaskBuilder& build, plan::ValueId id) : id_(id), halo_(build[id].stage->halo) {
  for (const plan::ValueId input : build[id].inputs) pixel_bytes_.push_back(build[input].element.pixel_bytes());
  if (halo_.empty()) return;
  for (std::size_t i = 0; i < pixel_bytes_.size(); ++i) {
    add_copy(build, i);
    build.task().work_sample_bytes += static_cast<int>(ceil_div(pixel_bytes_[i], build[id].element.channels));
  }
  build.task().work_bytes = [own = *this](const Unit& unit) { return own.bytes_before(unit, own.pixel_bytes_.size()); };
}

std::int64_t PaddedInputs::bytes_before(const Unit& unit, std::size_t input) const {
  std::int64_t strides = 0;
  for (std::size_t i = 0; i < input; ++i) strides += stride(unit, i);
  return strides * rows(unit).count() * unit.instances;
}

void PaddedInputs::add_copy(TaskBuilder& build, std::size_t index) const {
  // A thread has one pack in each row of a tile. More rows spread the cost of starting a block.
  constexpr int threads = 128;
  constexpr int tile_rows = 8;
  const plan::ValueId input = build[id_].inputs[index];
  const int sample_bytes = size_of(build[input].element.type);
  const Tiler tiler = [=, own = *this](const Unit& unit) {
    const int width = threads * 16 / sample_bytes;
    const std::int64_t samples = own.stride(unit, index) / sample_bytes;
    const bool fits = tile_rows * samples <= std::numeric_limits<int>::max();
    return tiling_over(own.rows(unit), samples, width, fits ? tile_rows : 1, width);
  };
  const Recipe in = build.padded(build.source(input), input, halo_);
  const Recipe to = per_launch([=, own = *this](const Unit& unit) { return own.address(unit, index); });
  const Recipe kernel = compose(fmt::format("PaddedCopy<{}, {}>", threads, in.type),
                                {per_launch(tiler), to, fixed(lead(index) / sample_bytes), in});
  build.task().launches.push_back(build.launch("padded_copy", threads, kernel, tiler));
}

}  // namespace pixlane::gpu

// The executor lists rows, and a user's function takes an address and a stride. Rows that are evenly spaced are handed
// over where they are. Others, where a ring wraps around or a border repeats a row, go through scratch memory.
#include "cpu/defined_kernel.hpp"

#include <array>
#include <cstring>
#include <optional>

namespace pixlane::simd {
namespace {

/// Taller bands spread the cost of calling the function, which is large in Python, and of copying its halo.
constexpr int defined_band_rows = 64;

/// Absent unless the rows are evenly spaced and apart.
std::optional<std::int64_t> stride_of_rows(RowList rows, const Spec& spec) {
  if (spec.rows() == 1) return spec.row_bytes();
  const auto address = [&](std::int64_t y) { return reinterpret_cast<std::intptr_t>(rows[y]); };
  const std::int64_t stride = address(1) - address(0);
  for (std::int64_t y = 2; y < spec.rows(); ++y) {
    if (address(y) - address(y - 1) != stride) return std::nullopt;
  }
  return std::abs(stride) >= spec.row_bytes() ? std::optional(stride) : std::nullopt;
}

class DefinedKernel final : public Kernel {
 public:
  DefinedKernel(const ops::Defined& stage, Inputs inputs) : stage_(stage), inputs_(inputs.begin(), inputs.end()) {
    band_rows = defined_band_rows;
    overread = 0;
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    const Size size{extent.band_rows, extent.width};
    std::int64_t bytes = room_for(graph::spec_of(stage_.output, size));
    for (const graph::Element& input : inputs_) bytes += room_for(stage_.padded_spec(input, size));
    return bytes;
  }

  void run(const Band& band) const override {
    const Size size{band.rows.count(), band.width};
    std::byte* scratch = band.scratch;
    const auto view_of = [&](RowList rows, const Spec& spec) {
      const std::optional<std::int64_t> stride = stride_of_rows(rows, spec);
      std::byte* room = std::exchange(scratch, scratch + room_for(spec));
      return View(stride ? const_cast<std::byte*>(rows[0]) : room, spec, stride.value_or(packed), Memory::pageable);
    };

    std::array<ConstView, ops::max_defined_inputs> inputs;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const RowList rows = band.inputs[i];
      const View input = view_of(rows, stage_.padded_spec(inputs_[i], size));
      for (std::int64_t y = 0; input.data() != rows[0] && y < input.height(); ++y)
        std::memcpy(input.row(y), rows[y], static_cast<std::size_t>(input.spec().row_bytes()));
      inputs[i] = input;
    }
    const View out = view_of(band.out, graph::spec_of(stage_.output, size));
    const auto& [origin, whole] = band.place;
    stage_.definition->cpu({.inputs = std::span(inputs).first(inputs_.size()),
                            .out = out,
                            .x = origin.x + band.x,
                            .y = origin.y + band.rows.begin,
                            .image_width = whole.width,
                            .image_height = whole.height});
    for (std::int64_t y = 0; out.data() != band.out[0] && y < out.height(); ++y)
      std::memcpy(band.out[y], out.row(y), static_cast<std::size_t>(out.spec().row_bytes()));
  }

 private:
  static std::int64_t room_for(const Spec& spec) { return round_up(spec.bytes(), line_bytes); }

  const ops::Defined& stage_;
  std::vector<graph::Element> inputs_;
};

}  // namespace

KernelPtr make_defined_kernel(const ops::Defined& stage, Inputs inputs) {
  return std::make_unique<DefinedKernel>(stage, inputs);
}

}  // namespace pixlane::simd

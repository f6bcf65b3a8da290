#include "cpu/pointwise_kernel.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace pixlane::simd {

void PointwiseKernel::run(const Band& band) const {
  const std::int64_t units = band.width * layout_.units_per_pixel >> layout_.group_bits;
  const bool is_whole = (units & (layout_.step - 1)) == 0 && band.store != Store::stream;
  Sources in{};
  for (std::int64_t r = 0; r < band.rows.count(); ++r) {
    for (std::size_t i = 0; i < band.inputs.size(); ++i) in[i] = band.inputs[i][r];
    if (layout_.shares_rows && run_twins(band, r, in, units)) {
      ++r;
    } else if (is_whole) {
      run_steps(in, band.out[r], units, false);
    } else {
      run_row(in, band.inputs.size(), band.out[r], units, band.store);
    }
    if (layout_.group_bits == 1 && band.width % 2 != 0) run_half_group(in, band.inputs.size(), band.out[r], units);
  }
}

bool PointwiseKernel::run_twins(const Band& band, std::int64_t r, const Sources& in, std::int64_t units) const {
  if (r + 1 == band.rows.count() || band.width % 2 != 0) return false;
  for (const RowList rows : band.inputs.subspan(1)) {
    if (rows[r] != rows[r + 1]) return false;
  }
  const Twin twin{band.inputs[0][r + 1] - in[0], band.out[r + 1] - band.out[r]};
  if (band.store == Store::stream && twin.output % line_bytes != 0) return false;
  run_row(in, band.inputs.size(), band.out[r], units, band.store, &twin);
  return true;
}

void PointwiseKernel::run_row(const Sources& in, std::size_t inputs, std::byte* out, std::int64_t units, Store store,
                              const Twin* twin) const {
  const std::int64_t size = layout_.output_bytes;
  const auto from = [&](std::int64_t x) {
    Sources moved{};
    for (std::size_t i = 0; i < inputs; ++i) moved[i] = in[i] + x * layout_.input_bytes[i];
    return moved;
  };
  const auto steps = [&](std::int64_t x, std::int64_t count, bool streams) {
    twin != nullptr ? run_twin_steps(from(x), out + x * size, *twin, count, streams)
                    : run_steps(from(x), out + x * size, count, streams);
  };
  const auto few = [&](std::int64_t x, std::int64_t count) {
    Sources moved = from(x);
    run_few(moved, inputs, out + x * size, count);
    if (twin == nullptr) return;
    moved[0] += twin->first_input;
    run_few(moved, inputs, out + x * size + twin->output, count);
  };
  const auto to_line = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(out) % line_bytes);
  // Shifts and masks, since rows may be too short to hide a division.
  const int bits = std::countr_zero(static_cast<std::uint64_t>(size));
  const bool stream = store == Store::stream && units >= 2 * line_bytes && to_line >> bits << bits == to_line;
  // The odd factor of a unit's size is 1 or 3, and multiplying by 43 divides by 3 modulo 64.
  const std::int64_t head = stream ? (to_line * (size >> bits == 1 ? 1 : 43) & (line_bytes - 1)) >> bits : 0;
  const std::int64_t tail = head + ((units - head) & -std::max(stream ? line_bytes >> bits : 1, layout_.step));

  if (head > 0) few(0, head);
  if (tail > head) steps(head, tail - head, stream);
  if (tail == units) return;
  if (stream || tail == 0 || std::ranges::find(in, out) != in.end()) {
    few(tail, units - tail);
  } else {
    steps(units - layout_.step, layout_.step, false);
  }
}

void PointwiseKernel::run_half_group(const Sources& in, std::size_t inputs, std::byte* out, std::int64_t unit) const {
  Sources moved{};
  for (std::size_t i = 0; i < inputs; ++i) moved[i] = in[i] + unit * layout_.input_bytes[i];
  std::array<std::byte, max_unit_bytes> own{};
  std::memcpy(own.data(), moved[0], static_cast<std::size_t>(layout_.input_bytes[0] / 2));
  moved[0] = own.data();
  run_few(moved, inputs, own.data(), 1);
  std::memcpy(out + unit * layout_.output_bytes, own.data(), static_cast<std::size_t>(layout_.output_bytes / 2));
}

void PointwiseKernel::run_few(const Sources& in, std::size_t inputs, std::byte* out, std::int64_t units) const {
  using Copy = std::array<std::byte, line_bytes * max_unit_bytes>;
  alignas(line_bytes) std::array<Copy, max_inputs + 1> copies;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::int64_t padded = (units + layout_.step - 1) & -layout_.step;
  Sources copied{};
  for (std::size_t i = 0; i < inputs; ++i) {
    const std::int64_t size = layout_.input_bytes[i];
    std::memset(copies[i].data(), 0, static_cast<std::size_t>(padded * size));
    std::memcpy(copies[i].data(), in[i], static_cast<std::size_t>(units * size));
    copied[i] = copies[i].data();
  }
  run_steps(copied, copies.back().data(), padded, false);
  std::memcpy(out, copies.back().data(), static_cast<std::size_t>(units * layout_.output_bytes));
}

}  // namespace pixlane::simd

#include "cpu/table_kernels.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "ops/components.hpp"
#include "ops/statistics.hpp"

namespace pixlane::simd {
namespace {

template <class T>
T cell_of(const plan::Surface& table, std::int64_t row, std::int64_t column) {
  T cell{};
  std::memcpy(&cell, table.row(row) + column * std::int64_t{sizeof(T)}, sizeof cell);
  return cell;
}

class Keep final : public Kernel {
 public:
  explicit Keep(const ops::Keep& stage) : stage_(stage) {}

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return sizeof(Progress); }

  void run(const Band& band) const override {
    const auto row_bytes = static_cast<std::size_t>(stage_.output.pixel_bytes());
    const plan::Surface& table = band.whole;
    const auto is_kept = [&](std::int64_t row) { return cell_of<std::uint8_t>(*band.small, row, 0) != 0; };
    auto& progress = *reinterpret_cast<Progress*>(band.scratch);
    if (band.fresh) {
      progress = {};
      for (std::int64_t row = 0; row < band.input_size.height && cell_of<double>(table, row, 0) > 0; ++row) {
        if (is_kept(row) && progress.kept++ == band.rows.begin) progress.next = row;
      }
    }
    const bool overflows = progress.kept > stage_.output_size(band.input_size).height;
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      std::byte* const out = band.out[y - band.rows.begin];
      if (y < progress.kept && !overflows) {
        while (!is_kept(progress.next)) ++progress.next;
        std::memcpy(out, table.row(progress.next++), row_bytes);
        continue;
      }
      std::array<double, 2> fault{};
      if (y == 0 && overflows) {
        fault[0] = -static_cast<double>(progress.kept);
      } else if (y == 0 && cell_of<double>(table, 0, 0) < 0) {
        fault = {cell_of<double>(table, 0, 0), cell_of<double>(table, 0, 1) + 1};
      }
      std::memset(out, 0, row_bytes);
      std::memcpy(out, fault.data(), sizeof fault);
    }
  }

 private:
  /// Of a strip: how many rows are kept in all, and the input's row at which the search for its next one goes on.
  struct Progress {
    std::int64_t kept = 0;
    std::int64_t next = 0;
  };

  const ops::Keep& stage_;
};

class Rank final : public Kernel {
 public:
  explicit Rank(const ops::Rank& stage) : stage_(stage) {}

  void run(const Band& band) const override {
    for (std::int64_t channel = band.rows.begin; channel < band.rows.end; ++channel) {
      const std::array<double, 2> row = rank_of(band, channel);
      std::memcpy(band.out[channel - band.rows.begin], row.data(), sizeof row);
    }
  }

 private:
  std::array<double, 2> rank_of(const Band& band, std::int64_t channel) const {
    const auto small = [&](std::size_t input, std::int64_t row, int column) {
      return cell_of<double>(band.small[input - 1], row, column);
    };
    const auto count_at = [&](std::int64_t level) -> std::int64_t {
      return cell_of<std::uint32_t>(band.whole, level, channel);
    };
    const std::int64_t last = band.input_size.height - 1;
    std::int64_t after = 0;
    if (stage_.earlier_input) {
      after = static_cast<std::int64_t>(small(*stage_.earlier_input, channel, 1));
    } else {
      std::int64_t count = 0;
      if (stage_.count_input) {
        count = static_cast<std::int64_t>(
            small(*stage_.count_input, stage_.counts_by_channel ? channel : 0, ops::Stats::sum));
      } else {
        for (std::int64_t level = 0; level <= last; ++level) count += count_at(level);
      }
      if (count == 0) return {std::numeric_limits<double>::quiet_NaN(), 0};
      const double percent = stage_.percent_input ? small(*stage_.percent_input, 0, 0) : stage_.percent;
      const double share = percent > 0 ? std::min(percent, 100.0) / 100 : 0;
      if (!stage_.last_is_nan || count_at(last) == 0)
        after = count - 1 - static_cast<std::int64_t>(static_cast<double>(count - 1) * share);
    }
    std::int64_t level = last;
    for (; level > 0 && after >= count_at(level); --level) after -= count_at(level);
    return {static_cast<double>(level), static_cast<double>(after)};
  }

  const ops::Rank& stage_;
};

template <class Own, class Stage>
KernelPtr make_own(const Stage& stage, Inputs /*inputs*/) {
  return std::make_unique<Own>(stage);
}

}  // namespace

void add_table_kernels(KernelTable& table) { table.add(make_own<Keep, ops::Keep>, make_own<Rank, ops::Rank>); }

}  // namespace pixlane::simd

#include "cpu/formula/formula_kernel.hpp"

#include <algorithm>
#include <cstring>

#include "core/stream_copy.hpp"
#include "cpu/arena.hpp"
#include "cpu/formula/interleave.hpp"
#include "cpu/formula/machine_code.hpp"

namespace pixlane::simd {
namespace {

/// About how long a pixel takes.
double pixel_cost(const VectorCode& code) {
  double cost = 0;
  for (std::size_t i = code.invariants; i < code.instructions.size(); ++i) {
    const Code each = code.instructions[i].code;
    cost += each == Code::divide || each == Code::root ? 10 : (each == Code::shuffle || each == Code::window ? 2 : 1);
  }
  return cost * static_cast<double>(code.units_per_pixel) / static_cast<double>(code.step_units);
}

/// Gives each result a vector of the workspace, which it takes over from one that is no longer needed.
std::vector<std::int64_t> interpreted_places(const VectorCode& code, std::int64_t& workspace_bytes) {
  const std::vector<Register> last_uses = code.last_uses();
  std::vector<std::int64_t> places(code.instructions.size());
  std::vector<std::int64_t> free;
  workspace_bytes = round_up(code.scratch_bytes, line_bytes);
  for (std::size_t index = 0; index < places.size(); ++index) {
    const Instruction& instruction = code.instructions[index];
    if (instruction.code != Code::constant && instruction.code != Code::store) {
      if (free.empty()) free.push_back(std::exchange(workspace_bytes, workspace_bytes + code.shape.bytes));
      places[index] = free.back();
      free.pop_back();
    }
    for (const Register each : instruction.operands()) {
      const auto operand = static_cast<std::size_t>(each);
      const bool ends = operand >= code.invariants && last_uses[operand] == static_cast<Register>(index);
      if (ends && std::ranges::count(free, places[operand]) == 0) free.push_back(places[operand]);
    }
  }
  return places;
}

/// The lowest `bytes` of `bits`, as often as they fit.
std::uint64_t repeated(std::int64_t bits, int bytes) {
  const std::uint64_t lane = ~std::uint64_t{0} >> (64 - 8 * bytes);
  return (static_cast<std::uint64_t>(bits) & lane) * (~std::uint64_t{0} / lane);
}

bool is_streamed(const RowStream& stream) { return stream.role == RowStream::Role::output && stream.is_far; }

class FormulaKernel final : public Kernel {
 public:
  FormulaKernel(std::span<const RowFormula> ways, std::vector<graph::Halo> halos, const FormulaTarget& target)
      : halos_(std::move(halos)), interpreter_(target.interpreter) {
    overread = 0;
    // Rows that share their neighbours find them in the cache, and share the cost of the ends.
    if (std::ranges::any_of(halos_, [](const graph::Halo& halo) { return !halo.empty(); })) band_rows = 4;
    for (const RowFormula::Rows& input : ways.front().inputs) pixel_bytes_.push_back(input.element.pixel_bytes());
    if (target.generated) {
      const RowFormula& way = choose(ways, *target.generated);
      std::vector codes{code_};
      interleave_chains(codes.front());
      if (way.expression.has(formula::Op::rarely)) codes.push_back(vectorize(way, *target.generated, false));
      machine_ = generate(codes);
    }
    if (machine_) {
      workspace_bytes_ = machine_->workspace_bytes();
    } else {
      choose(ways, interpreted_shape);
      places_ = interpreted_places(code_, workspace_bytes_);
    }
    // Longer pieces wait less often; shorter ones keep loads and stores to memory going side by side.
    constexpr std::int64_t piece_bytes = 2048;
    for (const RowStream& stream : code_.streams) {
      group_ = std::max(group_, stream.units);
      if (is_streamed(stream)) piece_steps_ = ceil_div(piece_bytes, step_bytes(stream));
    }
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override {
    Arena counter;
    Row row(*this, counter);
    for (const RowStream& stream : code_.streams)
      counter.take((is_streamed(stream) ? piece_steps_ : 1) * step_bytes(stream));
    return counter.used();
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    Row row(*this, arena);
    row.copies = arena.take(0);
    row.left = band.place.origin.x + band.x;
    row.uniforms[1] = repeated(band.place.whole.width, 4);
    row.uniforms[2] = repeated(band.place.whole.height, 4);
    read_small_inputs(band, row.uniforms);
    const std::int64_t units = band.width * code_.units_per_pixel;
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      for (std::size_t i = 0; const RowStream& stream : code_.streams) row.starts[i++] = start_of(stream, band, r);
      row.uniforms[0] = repeated(band.place.origin.y + band.rows.begin + r, 4);
      run_row(row, units, band.store == Store::stream && machine_);
    }
  }

 private:
  /// The row in hand.
  struct Row {
    Row(const FormulaKernel& kernel, Arena& arena)
        : starts(arena.take<std::byte*>(std::ssize(kernel.code_.streams))),
          moving(arena.take<std::byte*>(std::ssize(kernel.code_.streams))),
          uniforms(arena.take<std::uint64_t>(small_sample_slot(std::ssize(kernel.small_loads_), 1))),
          workspace(arena.take(kernel.workspace_bytes_)) {}

    /// These two have an entry for each stream.
    std::byte** starts;
    std::byte** moving;
    std::uint64_t* uniforms;
    std::byte* workspace;
    /// Room for a step of each stream, or for a piece of each that is streamed.
    std::byte* copies = nullptr;
    std::int64_t left = 0;
  };

  const RowFormula& choose(std::span<const RowFormula> ways, VectorShape shape) {
    const RowFormula* best = nullptr;
    for (const RowFormula& way : ways) {
      VectorCode code =
          vectorize(way, shape, shape.bytes != interpreted_shape.bytes && way.expression.has(formula::Op::rarely));
      if (best != nullptr && pixel_cost(code) >= pixel_cost(code_)) continue;
      best = &way;
      code_ = std::move(code);
    }
    small_loads_.clear();
    for (const formula::Ref ref : small_loads(best->expression)) small_loads_.push_back(best->expression[ref]);
    return *best;
  }

  void read_small_inputs(const Band& band, std::uint64_t* uniforms) const {
    for (std::int64_t index = 0; const formula::Node& load : small_loads_) {
      const int size = size_of(load.type);
      std::int64_t bits = 0;
      std::memcpy(&bits, band.small[load.tap.input].row(load.tap.dy) + std::int64_t{load.tap.channel} * size,
                  static_cast<std::size_t>(size));
      if (load.type == i16) bits = static_cast<std::int16_t>(bits);
      for (int bytes = size; bytes <= std::max(size, 4); bytes *= 2)
        uniforms[small_sample_slot(index, bytes)] = repeated(bits, bytes);
      ++index;
    }
  }

  std::int64_t step_bytes(const RowStream& stream) const {
    return stream.before + stream.bytes_for(code_.step_units) + stream.after;
  }

  std::byte* start_of(const RowStream& stream, const Band& band, std::int64_t r) const {
    const auto index = static_cast<std::size_t>(stream.index);
    if (stream.role == RowStream::Role::scratch) return nullptr;
    if (stream.role == RowStream::Role::output) return band.out[stream.index * band.out_pitch + r];
    return const_cast<std::byte*>(band.inputs[index][r + halos_[index].top + stream.dy]) +
           halos_[index].left * pixel_bytes_[index];
  }

  /// The units before the first from which on every output is whole cache lines; absent if there is no such unit.
  std::optional<std::int64_t> unaligned_units(const Row& row) const {
    for (std::int64_t units = 0; units < line_bytes * group_; units += group_) {
      bool is_aligned = true;
      for (std::size_t i = 0; i < code_.streams.size() && is_aligned; ++i) {
        const RowStream& stream = code_.streams[i];
        is_aligned = !is_streamed(stream) ||
                     reinterpret_cast<std::uintptr_t>(row.starts[i] + stream.bytes_for(units)) % line_bytes == 0;
      }
      if (is_aligned) return units;
    }
    return std::nullopt;
  }

  void run_row(const Row& row, std::int64_t units, bool may_stream) const {
    const std::int64_t step = code_.step_units;
    const std::optional<std::int64_t> head =
        may_stream && units >= 4 * line_bytes ? unaligned_units(row) : std::nullopt;
    std::int64_t done = head.value_or(0);
    run_on_copies(row, 0, done);
    // No cache line may get both ordinary and streaming stores.
    const std::int64_t steps = (units - done) / step;
    if (head && trails_stores(row)) {
      run_in_pieces(row, done, steps);
    } else if (steps > 0) {
      run_steps(row, done, steps, head.has_value());
    }
    done += steps * step;
    if (done == units) return;
    if (head || steps == 0 || units % group_ != 0 || overwrites(row)) return run_on_copies(row, done, units);
    run_steps(row, units - step, 1, false);
  }

  /// Whether some loads lie within their page like the stores just before them. A load then seems to the core to read
  /// that store, and if it is a streaming one, waits until it has left for memory.
  bool trails_stores(const Row& row) const {
    constexpr std::uintptr_t page_bytes = 4096;
    constexpr std::int64_t longest_gap = 160;
    for (std::size_t out = 0; out < code_.streams.size(); ++out) {
      const RowStream& output = code_.streams[out];
      for (std::size_t in = 0; is_streamed(output) && in < code_.streams.size(); ++in) {
        const RowStream& input = code_.streams[in];
        if (input.role != RowStream::Role::input || !input.is_far ||
            input.bytes * output.units != output.bytes * input.units)
          continue;
        const auto gap = static_cast<std::int64_t>((reinterpret_cast<std::uintptr_t>(row.starts[out]) -
                                                    reinterpret_cast<std::uintptr_t>(row.starts[in] - input.before)) %
                                                   page_bytes);
        if (gap > 0 && gap <= longest_gap + input.before) return true;
      }
    }
    return false;
  }

  /// Makes the outputs aside and then streams them, so that loads wait for stores only once in each piece.
  void run_in_pieces(const Row& row, std::int64_t first, std::int64_t steps) const {
    for (; steps > 0; steps -= piece_steps_, first += piece_steps_ * code_.step_units) {
      const std::int64_t count = std::min(steps, piece_steps_);
      const auto each_output = [&](const auto& visit) {
        Arena arena(row.copies);
        for (std::size_t i = 0; i < code_.streams.size(); ++i) {
          const RowStream& stream = code_.streams[i];
          if (is_streamed(stream)) visit(stream, i, arena.take(piece_steps_ * step_bytes(stream)));
        }
      };
      run_steps(row, first, count, false, [&](std::int64_t unit) {
        each_output([&](const RowStream& stream, std::size_t i, std::byte* piece) {
          row.moving[i] = piece + stream.bytes_for(unit - first);
        });
      });
      each_output([&](const RowStream& stream, std::size_t i, const std::byte* piece) {
        stream_copy(row.starts[i] + stream.bytes_for(first), piece, count * step_bytes(stream));
      });
    }
  }

  bool overwrites(const Row& row) const {
    const std::span starts(row.starts, code_.streams.size());
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (code_.streams[i].role == RowStream::Role::output && std::ranges::count(starts, starts[i]) > 1) return true;
    }
    return false;
  }

  void run_steps(const Row& row, std::int64_t first, std::int64_t steps, bool streams) const {
    run_steps(row, first, steps, streams, [](std::int64_t /*unit*/) {});
  }

  /// `redirect(unit)` may change where the streams are at that unit.
  template <class Redirect>
  void run_steps(const Row& row, std::int64_t first, std::int64_t steps, bool streams, const Redirect& redirect) const {
    const auto run_from = [&](std::int64_t unit, std::int64_t count, bool guarded) {
      for (std::size_t i = 0; const RowStream& stream : code_.streams) {
        row.moving[i] = row.starts[i] + stream.bytes_for(unit);
        ++i;
      }
      redirect(unit);
      return call(row, unit, count, streams, guarded);
    };
    // One lane that needs the rare way is seldom the last in its row.
    if (const std::int64_t left = run_from(first, steps, true); left > 0)
      run_from(first + (steps - left) * code_.step_units, left, false);
  }

  /// For less than a step at a time, where a whole one would reach outside the rows.
  void run_on_copies(const Row& row, std::int64_t first, std::int64_t end) const {
    for (; first < end; first += code_.step_units) {
      const std::int64_t units = std::min(code_.step_units, end - first);
      const auto each_stream = [&](const auto& visit) {
        Arena arena(row.copies);
        for (std::size_t i = 0; const RowStream& stream : code_.streams) {
          visit(stream, row.starts[i] + stream.bytes_for(first), arena.take(step_bytes(stream)), row.moving[i]);
          ++i;
        }
      };
      const auto copy_in = [&](const RowStream& stream, const std::byte* own, std::byte* copy, std::byte*& start) {
        start = copy + stream.before;
        if (stream.role != RowStream::Role::input) return;
        const auto bytes = static_cast<std::size_t>(stream.before + stream.bytes_for(units) + stream.after);
        std::memcpy(copy, own - stream.before, bytes);
        // Stale bytes could be denormals, which are slow.
        std::memset(copy + bytes, 0, static_cast<std::size_t>(step_bytes(stream)) - bytes);
      };
      each_stream(copy_in);
      if (call(row, first, 1, false, true) > 0) call(row, first, 1, false, false);
      each_stream([&](const RowStream& stream, std::byte* own, const std::byte* copy, std::byte*& /*start*/) {
        if (stream.role == RowStream::Role::output)
          std::memcpy(own, copy, static_cast<std::size_t>(stream.bytes_for(units)));
      });
    }
  }

  std::int64_t call(const Row& row, std::int64_t first, std::int64_t steps, bool streams, bool guarded) const {
    StepArguments arguments{row.moving, row.workspace, steps, static_cast<std::int32_t>(row.left + first),
                            row.uniforms};
    if (machine_) return machine_->function(guarded ? 0 : 1, streams)(&arguments);
    interpreter_(code_, places_.data(), arguments);
    return 0;
  }

  std::vector<graph::Halo> halos_;
  std::vector<std::int64_t> pixel_bytes_;
  Interpreter interpreter_;
  VectorCode code_;
  std::vector<formula::Node> small_loads_;
  /// A step starts at a multiple of this many units, since they share bytes.
  std::int64_t group_ = 1;
  std::int64_t piece_steps_ = 1;
  std::int64_t workspace_bytes_ = 0;
  /// Without it, the code is interpreted, with these places for its results.
  std::unique_ptr<MachineCode> machine_;
  std::vector<std::int64_t> places_;
};

}  // namespace

KernelPtr make_formula_kernel(std::span<const RowFormula> ways, std::vector<graph::Halo> halos,
                              const FormulaTarget& target) {
  return std::make_unique<FormulaKernel>(ways, std::move(halos), target);
}

}  // namespace pixlane::simd

// A step is one or more *strands* of lanes that follow one another in a row. Three channels take three strands, so that
// each lane has the same channel in every step. A strand has as many lanes as a vector has of its narrowest.
//
// AVX2 moves lanes quickly only within each half of a vector. So where all inputs and outputs have samples of one size,
// wider lanes hold them in *block order*: a sample stays in the half in which it is loaded and stored.
#include "cpu/formula/vectorize.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cpu/formula/operations.hpp"

namespace pixlane::simd {
namespace {

using formula::Bounds;
using formula::Domain;
using formula::Node;
using formula::Op;
using formula::Ref;

constexpr int block_bytes = 16;

class Vectorizer final : private Operations {
 public:
  Vectorizer(const RowFormula& formula, const LaneWidths& widths, Assembler& assembler, bool guards)
      : Operations(formula.expression, widths, assembler),
        formula_(formula),
        small_loads_(small_loads(formula.expression)),
        guards_(guards),
        channels_(formula.lane_channels) {
    const std::vector<Node>& nodes = expression().nodes;
    const bool interleaves = std::ssize(expression().outputs) > std::ssize(formula.outputs);
    shuffles_ = interleaves || std::ranges::any_of(nodes, [&](const Node& node) { return is_scattered(node); });
    const bool knows_channel = shuffles_ || expression().has(Op::by_channel) || expression().has(Op::column);

    const bool has_bytes =
        std::ranges::any_of(formula.outputs,
                            [](const RowFormula::Rows& rows) { return size_of(rows.element.type) == 1; }) ||
        std::ranges::any_of(nodes,
                            [&](const Node& node) { return node.arity() > 0 && widths[ref_of(node)].held == 1; });
    const int size = size_of(formula.outputs.front().element.type);
    const auto fits_blocks = [&](const Node& node) {
      if (node.op != Op::load) return node.arity() == 0 || widths[ref_of(node)].held >= size;
      return node.tap.is_small || size_of(node.type) == size || is_scattered(node);
    };
    const auto has_size = [&](const RowFormula::Rows& rows) { return size_of(rows.element.type) == size; };
    if (out().vector_bytes() == 2 * block_bytes && size <= 2 && std::ranges::all_of(formula.outputs, has_size) &&
        std::ranges::all_of(nodes, fits_blocks))
      block_order_of_ = size;
    // A long formula needs more vectors side by side to hide its latency. A short one gains from short ends of rows.
    constexpr Ref least_long_formula = 24;
    const bool is_long = expression().count() >= least_long_formula;
    lanes_ = shuffles_ || has_bytes || is_long ? out().vector_bytes() : out().vector_bytes() / 2;
    // Whole pixels, and enough of them that a window of 16 bytes fits a step of any input.
    while (knows_channel && (strands_ * lanes_ % channels_ != 0 || (shuffles_ && strands_ * lanes_ < 32 * channels_)))
      ++strands_;
    // A step stores whole cache lines of what may bypass the cache.
    const auto splits_lines = [&](const RowFormula::Rows& rows) {
      return rows.is_far && strands_ * lanes_ * rows.element.pixel_bytes() / channels_ % cache_line != 0;
    };
    if (std::ranges::any_of(formula.outputs, splits_lines)) strands_ *= 2;
    out().code().units_per_pixel = knows_channel ? 1 : channels_;
    out().code().step_units = strands_ * lanes_ / (knows_channel ? channels_ : 1);
  }

  /// Each vector of 32-bit lanes goes all the way through before the next, which needs the fewest registers.
  void run() {
    for (strand_ = 0; strand_ < strands_; ++strand_) {
      held_.assign(expression().nodes.size(), {});
      for (int quarter = 0; quarter < parts_of(4); ++quarter) {
        for (Ref ref = 0; ref < expression().count(); ++ref) make_for(ref, quarter);
        store_finished(quarter);
      }
    }
    for (const auto& [output, first] : interleaved_) interleave(output, first);
  }

  bool shuffles() const { return shuffles_; }

 private:
  Ref ref_of(const Node& node) const { return static_cast<Ref>(&node - expression().nodes.data()); }
  const graph::Element& element_of(const Node& load) const {
    return formula_.inputs[static_cast<std::size_t>(load.tap.input)].element;
  }
  bool is_scattered(const Node& node) const {
    if (node.op != Op::load || node.tap.is_small) return false;
    const graph::Element& element = element_of(node);
    return element.across > 1 || element.channels != channels_ ||
           (channels_ > 1 && node.tap.channel != formula::Tap::own);
  }
  int parts_of(int bytes) const { return lanes_ * bytes / out().vector_bytes(); }
  /// The index in the step of a lane's sample.
  std::int64_t sample_of(int bytes, int part, int lane) const {
    const int count = out().vector_bytes() / bytes;
    if (block_order_of_ == 0 || bytes <= block_order_of_) return strand_ * lanes_ + part * count + lane;
    if (bytes == 8) return sample_of(4, part / 2, part % 2 * count + lane);
    const int in_block = block_bytes / bytes;
    return sample_of(bytes / 2, part / 2, (lane / in_block * 2 + part % 2) * in_block + lane % in_block);
  }

  /// These are made where they are used, at any width.
  bool is_leaf(const Node& node) const {
    if (node.op != Op::by_channel) return node.op == Op::constant || node.op == Op::load;
    return std::all_of(node.in.begin(), node.in.begin() + node.arity(),
                       [&](Ref ref) { return expression()[ref].op == Op::constant; });
  }

  void make_for(Ref ref, int quarter) {
    const int bytes = widths()[ref].held;
    if (is_leaf(expression()[ref]) || quarter * bytes % 4 != 0) return;
    for (int part = quarter * bytes / 4; part < std::max(quarter * bytes / 4 + 1, (quarter + 1) * bytes / 4); ++part)
      held_[static_cast<std::size_t>(ref)][static_cast<std::size_t>(part)] = make(ref, bytes, part);
  }

  Register make(Ref ref, int bytes, int part) {
    const Node& node = expression()[ref];
    switch (node.op) {
      case Op::column: {
        const Register across = out().constant(4, [&](int lane) { return sample_of(4, part, lane) / channels_; });
        return out().add(Code::add, LaneType::i32, out().add({Code::position}), across);
      }
      case Op::row:
      case Op::width:
      case Op::height:
        return out().add({.code = Code::uniform, .number = static_cast<int>(node.op) - static_cast<int>(Op::row)});
      case Op::by_channel: {
        Register chosen = get(node.in[0], bytes, part);
        for (int channel = 1; channel < node.arity(); ++channel) {
          const Register own = get(node.in[static_cast<std::size_t>(channel)], bytes, part);
          const auto is_own = [&](int lane) { return sample_of(bytes, part, lane) % channels_ == channel ? -1 : 0; };
          chosen = out().select(out().constant(bytes, is_own), own, chosen);
        }
        return chosen;
      }
      case Op::rarely:
        if (!guards_) break;
        out().add(Code::guard, LaneType::u8, get(node.in[0], 4, part * 4 / bytes));
        return get(node.in[2], bytes, part);
      default:
        break;
    }
    return compute(ref, part);
  }

  Register get(Ref ref, int bytes, int part) override {
    const Node& node = expression()[ref];
    if (node.op == Op::load && (bytes < 8 || size_of(node.type) == 8)) return load(node, bytes, part);
    if (node.op != Op::load && is_leaf(node)) return numbers(ref, bytes, part);
    if (widths()[ref].held == bytes) return held_[static_cast<std::size_t>(ref)][static_cast<std::size_t>(part)];
    // Only the lower half of a vector is widened by one instruction.
    const bool is_lower_half = 2 * widths()[ref].held == bytes && part % 2 == 0;
    const bool shuffles =
        block_order_of_ != 0 || (out().code().shape.shuffles_whole_vectors() && !is_lower_half && !is_signed(ref));
    if (shuffles && bytes < 8) return widened_by_shuffle(ref, bytes, part);
    return widened(ref, get(ref, bytes / 2, part / 2), bytes / 2, part % 2);
  }

  bool is_signed(Ref ref) const {
    return expression()[ref].domain == Domain::integer && expression()[ref].bounds.low < 0;
  }

  Register widened_by_shuffle(Ref ref, int bytes, int part) {
    const int held = widths()[ref].held;
    const int source = part * held / bytes;
    std::map<std::int64_t, int> lanes;
    for (int lane = 0; lane < out().vector_bytes() / held; ++lane) lanes[sample_of(held, source, lane)] = lane;
    // A mask fills all of its new lane. A signed value goes to the top, and is shifted down.
    const bool is_mask = expression()[ref].domain == Domain::truth;
    const int lift = is_signed(ref) ? bytes - held : 0;
    const Register indices = out().constant(1, [&](int byte) {
      const int index = lanes.at(sample_of(bytes, part, byte / bytes)) * held + byte % held;
      return is_mask || byte % bytes / held == lift / held ? index % out().code().shape.block_bytes : 128;
    });
    const Register moved = out().add(Code::shuffle, LaneType::u8, get(ref, held, source), indices);
    return lift == 0 ? moved
                     : out().add({Code::shift_right, lanes_of(ref, bytes), {moved, -1, -1}, 8 * std::int64_t{lift}});
  }

  Register numbers(Ref ref, int bytes, int part) {
    const Node& node = expression()[ref];
    const LaneType type = lanes_of(ref, bytes);
    return out().constant(bytes, [&](int lane) -> std::int64_t {
      const auto channel = static_cast<std::size_t>(sample_of(bytes, part, lane) % channels_);
      const Node& number = node.op == Op::constant ? node : expression()[node.in[channel]];
      if (type == LaneType::f32) return std::bit_cast<std::int32_t>(static_cast<float>(number.number()));
      if (type == LaneType::f64) return std::bit_cast<std::int64_t>(number.number());
      return node.domain == Domain::truth ? -number.bounds.low : number.bounds.low;
    });
  }

  int stream_for(RowStream wanted) {
    std::vector<RowStream>& streams = out().code().streams;
    const auto [known, is_new] =
        stream_indices_.try_emplace({wanted.role, wanted.index, wanted.dy}, std::ssize(streams));
    if (is_new) streams.push_back(wanted);
    RowStream& stream = streams[static_cast<std::size_t>(known->second)];
    stream.before = std::max(stream.before, wanted.before);
    stream.after = std::max(stream.after, wanted.after);
    return known->second;
  }

  std::int64_t unit_bytes(const graph::Element& element) const {
    return element.pixel_bytes() / out().code().units_per_pixel;
  }

  Register load(const Node& node, int bytes, int part) {
    const formula::Tap& tap = node.tap;
    if (tap.is_small) {
      const std::int64_t index = std::ranges::lower_bound(small_loads_, ref_of(node)) - small_loads_.begin();
      return out().add({.code = Code::uniform, .number = small_sample_slot(index, bytes)});
    }
    const graph::Element& element = element_of(node);
    const int size = size_of(node.type);
    const std::int64_t first = std::int64_t{tap.dx} * element.pixel_bytes();
    const RowStream wanted{RowStream::Role::input,
                           tap.input,
                           tap.dy,
                           unit_bytes(element),
                           element.across,
                           std::max<std::int64_t>(-first, 0),
                           std::max<std::int64_t>(first, 0),
                           formula_.inputs[static_cast<std::size_t>(tap.input)].is_far};
    const int stream = stream_for(wanted);
    const auto offset_of = [&](int lane) {
      const std::int64_t sample = sample_of(bytes, part, lane);
      const std::int64_t pixel = sample / channels_;
      const std::int64_t channel = tap.channel == formula::Tap::own ? sample % channels_ : tap.channel;
      return first + pixel / element.across * element.pixel_bytes() +
             (channel + pixel % element.across * tap.step) * size;
    };
    const bool is_signed = node.type == i16;
    const int count = out().vector_bytes() / bytes;
    bool is_in_order = true;
    for (int lane = 1; lane < count; ++lane) is_in_order &= offset_of(lane) == offset_of(lane - 1) + size;
    if (is_in_order) {
      if (size == bytes) return out().add({.code = Code::load, .number = offset_of(0), .stream = stream});
      const LaneType from = size == 1 ? LaneType::u8 : (is_signed ? LaneType::i16 : LaneType::u16);
      return out().add(
          {Code::load, bytes == 2 ? LaneType::i16 : LaneType::i32, {-1, -1, -1}, offset_of(0), from, stream});
    }

    // A signed sample goes to the top of its lane, and is shifted down.
    const int lift = is_signed ? bytes - size : 0;
    std::vector<std::optional<std::int64_t>> offsets(static_cast<std::size_t>(out().vector_bytes()));
    for (int lane = 0; lane < count; ++lane) {
      for (int i = 0; i < size; ++i) offsets[static_cast<std::size_t>(lane * bytes + lift + i)] = offset_of(lane) + i;
    }
    const Register gathered = out().gather(stream, offsets, first, first + wanted.bytes_for(out().code().step_units),
                                           is_scattered(node) ? element.pixel_bytes() : block_bytes);
    return lift == 0 ? gathered
                     : out().add({Code::shift_right, LaneType::i32, {gathered, -1, -1}, 8 * std::int64_t{lift}});
  }

  /// Stores each vector of the outputs whose last lanes are in this quarter.
  void store_finished(int quarter) {
    auto ref = expression().outputs.begin();
    for (int index = 0; const RowFormula::Rows& output : formula_.outputs) {
      const graph::Element& element = output.element;
      const int size = size_of(element.type);
      const int planes = element.channels / channels_;
      const std::int64_t plane_bytes = std::int64_t{strands_} * lanes_ * size;
      const int stream =
          planes == 1 ? stream_for({RowStream::Role::output, index, 0, unit_bytes(element), 1, 0, 0, output.is_far})
                      : stream_for({RowStream::Role::scratch});
      std::int64_t first = 0;
      if (planes > 1) {
        std::int64_t& used = out().code().scratch_bytes;
        const auto [known, is_new] = interleaved_.try_emplace(index, used);
        used += is_new ? planes * plane_bytes : 0;
        first = known->second;
      }
      for (int plane = 0; plane < planes; ++plane, ++ref, first += plane_bytes) {
        for (int part = quarter * size / 4; part < (quarter + 1) * size / 4; ++part) {
          const std::int64_t offset = first + sample_of(size, part, 0) * size;
          out().add({.code = Code::store,
                     .in = {as_samples(*ref, element.type, part), -1, -1},
                     .number = offset,
                     .stream = stream});
        }
      }
      ++index;
    }
  }

  /// An `f32` that saturates to `highest` as the value does, and is below 2^31 unless it is NaN.
  Register below_overflow(Ref ref, std::int64_t highest, int part) {
    const auto capped = [&](Ref value) {
      return out().add(Code::minimum, LaneType::f32, out().splat(LaneType::f32, static_cast<double>(highest)),
                       get(value, 4, part));
    };
    // Of a byte times a gain, the gain is capped, which is mostly done once for a row.
    const Node& node = expression()[ref];
    for (std::size_t k = 0; k < 2 && node.op == Op::multiply; ++k) {
      const Node& factor = expression()[node.in[k]];
      if (factor.op != Op::convert || expression()[factor.in[0]].domain != Domain::integer) continue;
      if (!Bounds::of(u8).holds(expression()[factor.in[0]].bounds)) continue;
      const Register gain = capped(node.in[1 - k]);
      if (out().vector_bytes() != 32) return out().add(Code::multiply, LaneType::f32, get(node.in[k], 4, part), gain);
      // Zen 2 converts one vector in a cycle. So the byte goes into the bits of 2^23, whose product is taken off again.
      const Register lifted =
          out().add(Code::bit_or, LaneType::u8, get(factor.in[0], 4, part), out().splat(LaneType::f32, 0x1p23));
      return out().add(Code::fused, LaneType::f32, lifted, gain,
                       out().add(Code::multiply, LaneType::f32, gain, out().splat(LaneType::f32, -0x1p23)));
    }
    return facts(ref).magnitude < 0x1p31 ? get(ref, 4, part) : capped(ref);
  }

  /// Packing saturates, so a last saturation to the same type need not be done first.
  Register as_samples(Ref ref, Type type, int part) {
    const int size = size_of(type);
    const int bytes = std::max(widths()[ref].held, size);
    if (bytes == size) return get(ref, size, part);
    const Node& node = expression()[ref];
    const bool is_last_saturation = node.op == Op::saturate && node.type == type && widths()[ref].computed == bytes;
    const LaneType from = is_last_saturation ? lanes_of(node.in[0], bytes) : LaneType::u8;
    std::vector<Register> parts;
    for (int each = part * bytes / size; each < (part + 1) * bytes / size; ++each) {
      if (from == LaneType::f32 && type != i16) {
        // NaN and what is too low become the least integer.
        const Register capped = below_overflow(node.in[0], Bounds::of(type).high, each);
        parts.push_back(out().add({Code::convert, LaneType::i32, {capped, -1, -1}, 0, from}));
      } else {
        parts.push_back(get(from == LaneType::i16 || from == LaneType::i32 ? node.in[0] : ref, bytes, each));
      }
    }
    if (parts.size() == 4) {
      parts = {out().add(Code::pack, LaneType::i16, parts[0], parts[1]),
               out().add(Code::pack, LaneType::i16, parts[2], parts[3])};
    }
    const Register packed = out().add(Code::pack, integer_lanes(Bounds::of(type), size), parts[0], parts[1]);
    if (block_order_of_ != 0) return packed;
    // Each 16 bytes now have a piece of every part.
    const int sources = bytes / size;
    const int words = 4 / sources;
    const int blocks = out().vector_bytes() / 16;
    const auto place_of = [&](int word) {
      return (word / words % blocks * sources + word / words / blocks) * words + word % words;
    };
    return out().add(Code::order, LaneType::i32, packed, out().constant(4, place_of));
  }

  /// Makes the pixels of an output from its channels, which lie one after another in scratch memory from `first` on.
  void interleave(int index, std::int64_t first) {
    const RowFormula::Rows& output = formula_.outputs[static_cast<std::size_t>(index)];
    const std::int64_t size = size_of(output.element.type);
    const std::int64_t pixel = output.element.pixel_bytes();
    const std::int64_t pixels = out().code().step_units;
    const int stream = stream_for({RowStream::Role::output, index, 0, pixel, 1, 0, 0, output.is_far});
    std::vector<std::optional<std::int64_t>> offsets(static_cast<std::size_t>(out().vector_bytes()));
    for (std::int64_t byte = 0; byte < pixels * pixel;) {
      const std::int64_t start = byte;
      for (auto& offset : offsets) {
        offset = first + (byte % pixel / size * pixels + byte / pixel) * size + byte % size;
        ++byte;
      }
      // A load that lies within one store gets its bytes from that store at once.
      const Register pixels_in_order = out().gather(stream_for({RowStream::Role::scratch}), offsets, first,
                                                    first + pixels * pixel, out().code().shape.block_bytes);
      out().add({.code = Code::store, .in = {pixels_in_order, -1, -1}, .number = start, .stream = stream});
    }
  }

  const RowFormula& formula_;
  std::vector<Ref> small_loads_;
  bool guards_;
  int channels_;
  bool shuffles_ = false;
  /// The size of the samples whose blocks wider lanes keep; 0 if all lanes are in the order of memory.
  int block_order_of_ = 0;
  int lanes_ = 0;
  int strands_ = 1;
  int strand_ = 0;
  /// The parts of each node in the strand in hand.
  std::vector<std::array<Register, 8>> held_;
  std::map<std::tuple<RowStream::Role, int, int>, int> stream_indices_;
  /// For each output whose channels are computed apart, where they are in scratch memory.
  std::map<int, std::int64_t> interleaved_;
};

}  // namespace

std::vector<Ref> small_loads(const formula::Expression& expression) {
  std::vector<Ref> loads;
  for (Ref ref = 0; ref < expression.count(); ++ref) {
    if (expression[ref].op == Op::load && expression[ref].tap.is_small) loads.push_back(ref);
  }
  return loads;
}

VectorCode vectorize(const RowFormula& formula, VectorShape shape, bool guards) {
  const LaneWidths widths = choose_widths(formula.expression);
  Assembler assembler(shape);
  Vectorizer vectorizer(formula, widths, assembler, guards);
  vectorizer.run();
  const bool reads_after_storing = vectorizer.shuffles() || formula.outputs.size() > 1 || guards;
  return std::move(assembler).finish(formula.may_overwrite && reads_after_storing);
}

}  // namespace pixlane::simd

// Walks a graph, one whole value at a time, over frames and patches.
#include "reference/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <string_view>

#include "graph/node.hpp"
#include "reference/catalogue.hpp"
#include "reference/changing.hpp"
#include "reference/formulas.hpp"

namespace pixlane::reference {
namespace {

/// One value for the call, or one for each frame or patch.
struct Values {
  Scope scope = Scope::call;
  Images views;
  std::vector<Image> owned;
  /// Of a param that is a matrix.
  Index rows = 1;

  void add(const Image& image) {
    views.emplace_back(image);
    owned.push_back(image);
  }
};

Image copy_of(const ConstView& view) {
  Image copy =
      is_encoded(view.format()) ? allocate(Spec::image(view.shape(), view.type())) : allocate_like(view, view.type());
  fill(copy, [&](Index y) { return load(view, y); });
  return copy;
}

class Evaluator {
 public:
  Evaluator(List<Input> inputs, const RunOptions& options) : inputs_(inputs), options_(options) {
    for (const Input& input : inputs) {
      if (input.is_batch()) frames_ = input.size();
      has_batch_ |= input.is_batch();
    }
  }

  Result result_of(const Node& node) {
    const Values& values = values_of(node);
    if (values.scope == Scope::patch) return {Scope::patch, {stacked(values.views, node.data().op->layout)}};
    Result result{values.scope, values.owned};
    if (values.owned.empty()) {
      for (const ConstView& input : values.views) result.images.push_back(copy_of(input));
    }
    return result;
  }

 private:
  const Values& values_of(const Node& node) { return values_of(node.data()); }
  const Values& values_of(const Op& op) {
    if (!known_.contains(&op)) known_.emplace(&op, compute(op));
    return known_.at(&op);
  }

  Values compute(const Op& op) {
    Values result;
    if (op.op == nullptr) {
      const Input& input = inputs_[static_cast<std::size_t>(op.input_index)];
      if (input.is_batch()) result.scope = Scope::frame;
      for (std::size_t i = 0; i < input.size(); ++i) {
        if (is_encoded(input[i].format()) && !is_yuv(input[i].format())) {
          result.add(copy_of(input[i]));
        } else {
          result.views.push_back(input[i]);
        }
      }
      return result;
    }
    const std::string_view name = op.op->info.name;
    if (name == "regions") return patches(op, values_of(op.inputs[0]));
    if (name == "param") return param(op);
    if (name == "previous") return op.is(graph::Origin::feedback) ? feedback(op) : previous(op);
    if (op.op->reduces_frames()) {
      Values frames;
      for (const ConstView& frame : values_of(op.inputs[0]).views) {
        const bool is_number = frame.type() == f64 && frame.spec().kind() == Kind::array;
        is_number ? frames.add(remembered(&frame, 0, frame, f32)) : frames.views.push_back(frame);
      }
      result.add(catalogue().definitions.at(name)(op, frames.views));
      return result;
    }

    std::vector<const Values*> operands;
    std::size_t count = 1;
    std::vector<const Op*> sources;
    for (const Node& input : op.inputs) {
      if (!input.data().constant) sources.push_back(&input.data());
    }
    if (is_formula(op)) sources = images_in(op);
    std::vector<Index> rows;
    for (const Op* source : sources) {
      rows.push_back(operands.emplace_back(&values_of(*source))->rows);
      if (operands.back()->scope <= result.scope) continue;
      result.scope = operands.back()->scope;
      count = operands.back()->views.size();
    }
    for (std::size_t i = 0; i < count; ++i) {
      Images images;
      for (const Values* operand : operands) images.push_back(broadcast(*operand, result.scope, i));
      std::map<const Op*, ConstView> by_source;
      for (const ConstView& image : images) by_source.emplace(sources[by_source.size()], image);
      if (is_formula(op)) {
        result.add(formula_result(op, by_source));
        continue;
      }
      std::vector<Image> rounded;
      const Op plain = written_out(op, images, rows, rounded);
      result.add((op.op->measures && name != "otsu" ? measurement : catalogue().definitions.at(name))(plain, images));
    }
    return result;
  }

  Values param(const Op& op) const {
    const ParamValues given = param_values(op, options_.params);
    Values result{
        .scope = given.is_listed ? op.choice<Scope>("per") : Scope::call, .views = {}, .owned = {}, .rows = given.rows};
    if (result.scope == Scope::frame && !has_batch_) result.scope = Scope::call;
    for (const Image& each : given.each) result.add(each);
    return result;
  }

  Values previous(const Op& op) {
    const Values& own = values_of(op.inputs.front());
    const Values& first = values_of(op.inputs.back());
    const Values* const earlier =
        !op.loop ? &own : (loops_.contains(op.loop.get()) ? &loops_.at(op.loop.get()) : nullptr);
    Values result{has_batch_ ? Scope::frame : Scope::call, {}, {}};
    const bool is_number = op.has("first");
    const graph::Operator* const maker = op.inputs.back().data().op;
    const bool counts_bins = maker != nullptr && maker->info.name == "histogram";
    for (std::size_t frame = 0; frame < frames_; ++frame) {
      const ConstView start = broadcast(first, result.scope, frame);
      // A histogram of one bin only looks like a measurement.
      const bool is_level = start.spec().dims().rank() == 2 && start.height() == 1 && !counts_bins;
      const ConstView like = is_level ? broadcast(own, result.scope, frame) : start;
      const Type type =
          like.type() == f64 || (op.loop && is_number) ? f32 : (like.type() == Type::boolean ? u8 : like.type());
      const bool is_fresh = frame == 0 || earlier == nullptr;
      const ConstView value = is_fresh ? start : broadcast(*earlier, result.scope, frame - 1);
      result.add(remembered(is_fresh && is_number ? nullptr : &value, is_number ? op.number("first") : 0, like, type));
    }
    return result;
  }

  /// Each round gets one more frame right.
  Values feedback(const Op& op) {
    for (std::size_t round = 0; round < frames_; ++round) {
      std::erase_if(known_, [&](const auto& known) { return known.first->open_loop == op.loop.get(); });
      loops_[op.loop.get()] = values_of(op.inputs[0]);
    }
    return loops_.at(op.loop.get());
  }

  /// The one of `values` that goes with frame or patch `index`.
  ConstView broadcast(const Values& values, Scope scope, std::size_t index) const {
    if (values.scope == scope) return values.views[index];
    if (values.scope == Scope::call || frame_of_patch_.empty()) return values.views[0];
    return values.views[frame_of_patch_[index]];
  }

  Values patches(const Op& op, const Values& frames) {
    Values result{Scope::patch, {}, {}};
    const Values* const found = op.takes_boxes() ? nullptr : &values_of(op.inputs.back());
    frame_of_patch_.clear();
    for (std::size_t frame = 0; frame < (frames.scope == Scope::frame ? frames.views.size() : frames_); ++frame) {
      const ConstView table = found != nullptr ? broadcast(*found, Scope::frame, frame)
                                               : options_.boxes[options_.boxes.per_frame() ? frame : 0];
      for (Index i = 0; i < table.height(); ++i) {
        Row box = load(table, i);
        if (found != nullptr) box = Row(box.begin() + 1, box.begin() + 5);
        result.add(region(op, broadcast(frames, Scope::frame, frame), box));
        frame_of_patch_.push_back(frame);
      }
    }
    // With no boxes, one patch of zeros carries the shape and type to the empty result.
    if (result.views.empty()) result.add(region(op, frames.views.at(0), Row(Index{9})));
    return result;
  }

  Image stacked(const Images& patches, Layout layout) const {
    const Spec& one = patches.front().spec();
    std::vector<std::int64_t> dims{static_cast<Index>(frame_of_patch_.size())};
    dims.insert(dims.end(), one.dims().begin(), one.dims().end());
    if (layout == Layout::planar) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
    Image result =
        allocate(Spec::array(Dims(dims), one.type(), layout == Layout::planar ? Format::unspecified : one.format()));
    for (Index i = 0; i < result.height(); ++i) {
      std::copy_n(patches[static_cast<std::size_t>(i)].data(), one.bytes(), result.row(i));
    }
    return result;
  }

  List<Input> inputs_;
  const RunOptions& options_;
  bool has_batch_ = false;
  /// The latest round of each loop.
  std::map<const void*, Values> loops_;
  std::size_t frames_ = 1;
  std::vector<std::size_t> frame_of_patch_;
  std::map<const Op*, Values> known_;
};

bool same(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b) || (std::isnan(a) && std::isnan(b));
}

/// The position of a sample along each axis, given its index in the packed value.
std::string position_of(Index sample, const Dims& dims) {
  std::string text;
  for (int axis = dims.rank() - 1; axis >= 0; --axis) {
    text.insert(0, fmt::format("[{}]", sample % dims[axis]));
    sample /= dims[axis];
  }
  return text;
}

}  // namespace

std::vector<Result> evaluate(const Pipeline& pipeline, List<Input> inputs, const RunOptions& options) {
  Evaluator evaluator(inputs, options);
  std::vector<Result> results;
  for (const Node& output : pipeline.outputs()) results.push_back(evaluator.result_of(output));
  return results;
}

std::optional<std::string> difference(const ConstView& actual, const ConstView& expected) {
  const Spec& spec = actual.spec();
  if (spec.dims() != expected.spec().dims() || spec.type() != expected.type()) {
    return fmt::format("got {}, expected {}", to_string(spec), to_string(expected.spec()));
  }
  if (spec.bytes() == 0) return std::nullopt;
  const bool interleaved = spec.planes() == 1 && expected.spec().planes() == 1;
  const auto row_bytes = static_cast<std::size_t>(spec.row_bytes());
  for (Index y = 0; y < actual.height(); ++y) {
    if (interleaved && std::memcmp(actual.row(y), expected.row(y), row_bytes) == 0) continue;
    const Row got = load(actual, y);
    const Row wanted = load(expected, y);
    for (Index i = 0; i < got.length(); ++i) {
      if (same(got[i], wanted[i])) continue;
      return fmt::format("sample {} of {} is {:.10g}, expected {:.10g}", position_of(y * got.length() + i, spec.dims()),
                         to_string(spec), got[i], wanted[i]);
    }
  }
  return std::nullopt;
}

}  // namespace pixlane::reference

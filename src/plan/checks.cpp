#include "plan/checks.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "core/words.hpp"

namespace pixlane::plan {

using graph::Element;

void refuse_uncast(std::string_view reader, Type type) {
  const bool is_float = type == f64;
  fail<TypeError>("{} needs a cast, and not {} as it is: add {} before it, or pass .astype('{}')", reader,
                  is_float ? "float64" : "bool", is_float ? "f32" : "u8", is_float ? "float32" : "uint8");
}

void check_operand(const graph::Operator& op, const Element& element) {
  if (element.type == f64 && element.axes == graph::Axes::rows && !op.takes_tables)
    fail<TypeError>("{} does not take a table, which can only be an output, or go to keep or regions", op.info.name);
  if (element.kind != Kind::image && !op.takes_arrays && !(element.is_single() && op.info.takes_number))
    fail<TypeError>("{} takes an image, not an array", op.info.name);
  if (is_yuv(element.format) && !op.takes_yuv) {
    fail<TypeError>("{} does not take {}: add rgb or gray before it", op.info.name, to_string(element.format));
  }
  if (element.is_number || std::ranges::count(op.info.types, element.type) > 0) return;
  if (is_only_read(element.type)) refuse_uncast(op.info.name, element.type);
  std::vector<std::string_view> names;
  names.reserve(op.info.types.size());
  for (const Type type : op.info.types) names.push_back(to_string(type));
  const Type widest = op.info.types.back();
  const bool narrows = is_integer(widest) && (!is_integer(element.type) || size_of(widest) < size_of(element.type));
  fail<TypeError>("{} takes {}, not {}: add convert({}{}){} before it", op.info.name, one_of(names),
                  to_string(element.type), names.back(), narrows ? ", scale=..." : "",
                  widest == u8 ? " or threshold(...)" : "");
}

void check_reduced(const graph::Operator& op, Scope scope, std::int64_t frames, std::string_view label) {
  if (scope != Scope::frame)
    fail("{} takes a batch of frames, not {}", op.info.name, scope == Scope::call ? "a single image" : "patches");
  if (frames == 0) fail("{}: the batch is empty", label);
}

void check_remembered(const Value& value, const Value& state) {
  if (value.scope == Scope::patch) fail("previous takes frames, not patches");
  const auto text_of = [](const Element& element) {
    const char* const whole = element.kind == Kind::image ? "an image of" : "an array of";
    return fmt::format("{} {} channel(s)", element.is_single() ? "one number for each of" : whole, element.channels);
  };
  const Element& own = value.element;
  const Element& first = state.element;
  if (own.kind != first.kind || own.axes != first.axes || own.channels != first.channels || is_yuv(own.format))
    fail<TypeError>("previous: the value is {}, but first is {}; give a first that is like it", text_of(own),
                    text_of(first));
}

void check_batches(Program& program, const Signature& signature) {
  const auto first_batch = std::ranges::find(signature.inputs, true, &Signature::Input::is_batch);
  if (first_batch == signature.inputs.end()) return;
  const auto length_of = [&](int batch) { return signature.inputs[static_cast<std::size_t>(batch)].frames; };
  const auto is_per_frame = [&](ValueId id) { return program[id].scope == Scope::frame; };
  const auto with_boxes = std::ranges::find_if(program.values, [&](const Value& value) {
    return value.scope == Scope::patch && std::ranges::any_of(value.inputs, is_per_frame);
  });
  const int leading =
      with_boxes != program.values.end() ? with_boxes->batch : static_cast<int>(first_batch - signature.inputs.begin());
  program.leading_batch = leading;
  for (const Value& value : program.values) {
    const int own = value.scope == Scope::patch ? leading : value.batch;
    for (const ValueId input : value.inputs) {
      const int other = program[input].batch;
      if (!is_per_frame(input) || length_of(other) == length_of(own)) continue;
      const auto [a, b] = std::minmax(own, other);
      fail("{}: batches must be equally long, but in{} has {} frames and in{} has {}", value.label, a, length_of(a), b,
           length_of(b));
    }
  }
}

std::string shapes_of_params(const graph::Graph& graph, const Signature& signature) {
  std::string text;
  for (std::size_t i = 0; i < signature.params.size(); ++i) {
    const Element& element = signature.params[i].element;
    if (element.channels == 1) continue;
    text += fmt::format("\nparam {} has {}{} numbers", graph.params()[i].name,
                        element.rows > 1 ? fmt::format("{}x", element.rows) : "", element.columns());
  }
  return text;
}

}  // namespace pixlane::plan

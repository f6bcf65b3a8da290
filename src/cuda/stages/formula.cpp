// The sources that are generated for expressions, with the parts in kernels/formula.cuh.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <map>

#include "cuda/expression_text.hpp"
#include "cuda/task_builder.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// A thread has a copy of the expression for each of its samples. From these sizes on it takes fewer, and then calls
/// one copy, which saves registers and compile time.
constexpr formula::Ref large_expression = 64;
constexpr formula::Ref huge_expression = 512;

constexpr std::string_view source_template = R"(template <{classes}>
struct {name} {{
using Sample = {sample};
static constexpr int lanes = least_of({lanes});
{members}
__forceinline__ void prepare(Context& context) const {{ {prepares} }}
template <int N, Access How>
__forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {{
{load}
}}
{inlining} Several<{result}, {results}> at(int channel, int column, int row{parameters}) const {{
{body}}}
}};
)";

constexpr std::string_view by_sample = R"({packs}
return each_sample<Sample, {channels}, N, {saturates}>(i, starts_pixel<{channels}, N, lanes, How>, [&](int k, int channel, int x) {{
return at(channel, x, y{arguments})[0]; }});)";

constexpr std::string_view by_pixel = R"(return load_from_pixels<{channels}, N, How>(*this, context, y, i);
}}
template <int P, Access How>
__forceinline__ auto pixels(const Context& context, int y, int x) const {{
{packs}
return each_pixel<Sample, {channels}, P, {saturates}>([&](int k) {{ return at(0, x + k, y{arguments}); }});)";

Recipe input_of(TaskBuilder& build, const plan::Inliner::Input& input) {
  if (input.halo.empty()) return build.source(input.value);
  if (const Recipe* held = build.held({input.value, &input.halo})) return *held;
  const graph::Element& element = build[input.value].element;
  const Recipe plane = build.in_memory(input.value, sample_name(element.type));
  const Recipe padding = per_launch([=](const Unit& unit) {
    return kernels::Padding{unit.extent(input.value), input.halo.value,
                            static_cast<kernels::Border>(input.halo.border)};
  });
  return compose(fmt::format("Neighbours<{}, {}>", element.channels, plane.type), {padding, plane});
}

/// The text of `load`, which gives the samples to `at`.
std::string load_text(const TaskBuilder& build, ValueId id, const MergedFormula& merged, const ExpressionText& text) {
  std::map<std::tuple<int, int, int>, std::size_t> known;
  std::string packs;
  std::string arguments;
  for (const formula::Node& load : text.loads) {
    const formula::Tap& tap = load.tap;
    if (tap.is_small) {
      const std::string name = fmt::format("u{}_{}_{}", tap.input, tap.dy, tap.channel);
      packs += fmt::format("const auto {} = small_sample(small{}, context, {}, {});\n", name, tap.input, tap.dy,
                           tap.channel);
      arguments += ", " + name;
      continue;
    }
    const plan::Inliner::Input& input = merged.inputs[static_cast<std::size_t>(tap.input)];
    const int channels = build[input.value].element.channels;
    const auto [pack, is_new] = known.try_emplace({tap.input, tap.dx, tap.dy}, known.size());
    if (is_new) {
      packs += fmt::format("const auto p{} = in{}.template load<{}, How{}>(context, y, {});\n", pack->second, tap.input,
                           merged.samplewise ? "N" : fmt::format("P * {}", channels),
                           !input.halo.empty() ? fmt::format(", {}, {}", tap.dx, tap.dy) : "",
                           merged.samplewise ? "i" : fmt::format("x * {}", channels));
    }
    arguments += fmt::format(", p{}[{}]", pack->second,
                             merged.samplewise ? "k" : fmt::format("k * {} + {}", channels, tap.channel));
  }
  return fmt::format(fmt::runtime(merged.samplewise ? by_sample : by_pixel), fmt::arg("packs", packs),
                     fmt::arg("channels", build[id].element.channels), fmt::arg("saturates", text.needs_saturating),
                     fmt::arg("arguments", arguments));
}

Recipe generated(TaskBuilder& build, ValueId id) {
  const MergedFormula& merged = build.formula(id);
  const graph::Element& element = build[id].element;
  const formula::Ref size = merged.expression.count();
  const ExpressionText text = expression_text(merged.expression, element.type, build.numbers_left());
  build.note_numbers(text.numbers.size());

  int lanes = std::min(16 / size_of(element.type), size >= large_expression ? 4 : 16);
  if (!merged.samplewise && element.channels > 1) {
    int widest = element.pixel_bytes();
    for (const plan::Inliner::Input& input : merged.inputs)
      widest = std::max(widest, build[input.value].element.pixel_bytes());
    build.note_pixels(std::min(static_cast<int>(std::bit_floor(48U / static_cast<unsigned>(widest))),
                               size >= large_expression ? 4 : 16));
    if (merged.expression.has(formula::Op::column)) {
      build.note_columns(2, 1);
      // Left to itself, the compiler saves registers by working out again what the rows share.
      build.set_store_threads(1024);
    }
    lanes = 1;
  }
  // A pack of a table's rows would not fit the registers.
  const auto is_wide = [&](const plan::Inliner::Input& input) { return build[input.value].element.channels > 4; };
  if (!merged.samplewise && std::ranges::any_of(merged.inputs, is_wide)) lanes = 1;

  std::vector<Recipe> members;
  std::string declarations;
  if (merged.expression.uses_position()) {
    declarations += "Place place;\n";
    members.push_back(place_of(id));
  }
  if (!text.numbers.empty())
    declarations += fmt::format("alignas(8) u32 numbers[{}];\n", round_up(std::ssize(text.numbers), 2));
  for (std::size_t i = 0; i < text.numbers.size(); i += 2)
    members.push_back(fixed(std::array{text.numbers[i], i + 1 < text.numbers.size() ? text.numbers[i + 1] : 0}));

  std::vector<std::string> classes;
  std::vector<std::string> types;
  std::string all_lanes = std::to_string(lanes);
  std::string prepares;
  for (const plan::Inliner::Input& input : merged.inputs) {
    const std::size_t index = types.size();
    types.push_back(members.emplace_back(input_of(build, input)).type);
    classes.push_back(fmt::format("class In{}", index));
    declarations += fmt::format("In{0} in{0};\n", index);
    all_lanes += fmt::format(", In{}::lanes", index);
    prepares += fmt::format("in{}.prepare(context); ", index);
  }
  for (std::size_t index = 0; const ValueId small : merged.small_inputs) {
    types.push_back(members.emplace_back(build.small(small)).type);
    classes.push_back(fmt::format("class Small{}", index));
    declarations += fmt::format("Small{0} small{0};\n", index++);
  }
  std::string parameters;
  for (std::size_t i = 0; i < text.loads.size(); ++i)
    parameters += fmt::format(", {} s{}", sample_name(text.loads[i].type), i);

  const std::string name = build.define("Formula", [&](const std::string& own_name) {
    return fmt::format(fmt::runtime(source_template), fmt::arg("classes", fmt::format("{}", fmt::join(classes, ", "))),
                       fmt::arg("name", own_name), fmt::arg("sample", sample_name(element.type)),
                       fmt::arg("lanes", all_lanes), fmt::arg("members", declarations), fmt::arg("prepares", prepares),
                       fmt::arg("load", load_text(build, id, merged, text)),
                       fmt::arg("inlining", size >= huge_expression ? "__noinline__" : "__forceinline__"),
                       fmt::arg("result", text.result_type), fmt::arg("results", merged.expression.outputs.size()),
                       fmt::arg("parameters", parameters), fmt::arg("body", text.body));
  });
  return compose(fmt::format("{}<{}>", name, fmt::join(types, ", ")), members);
}

}  // namespace

Family formula_family(const MergedFormula& merged) {
  return {.source = generated,
          .samplewise = merged.samplewise,
          .pixelwise = merged.expression.outputs.size() > 1,
          .joins_chains = true};
}

}  // namespace pixlane::gpu

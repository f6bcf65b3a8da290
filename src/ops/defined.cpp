#include "ops/defined.hpp"

#include <array>
#include <list>
#include <mutex>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/infix.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

/// Each band is padded by this much on every side, so a larger halo would be mostly copying.
constexpr int max_defined_halo = 512;
/// What a function costs is not known. The estimates take it for a plain loop over its window, with this much for each
/// sample in that, and `auto` corrects them by measuring.
constexpr double defined_work_per_tap = 16;

constexpr std::array defined_types{u8, u16, i16, u32, i32, f32};
constexpr std::array<std::string_view, max_defined_inputs> defined_input_names{"a", "b", "c", "d", "e", "f", "g", "h"};

struct DefinedOperator : graph::Operator {
  /// What `info` views.
  std::string name;
  Definition definition;
};

struct DefinedOperators {
  std::mutex mutex;
  /// The latest first. Nodes point at them, so none moves or goes.
  std::list<DefinedOperator> all;
};

DefinedOperators& defined_operators() {
  static auto* const operators = new DefinedOperators;
  return *operators;
}

std::shared_ptr<graph::Stage> resolve_defined(const graph::NodeData& node, const graph::Operands& in) {
  const auto& op = static_cast<const DefinedOperator&>(*node.op);
  const Definition& definition = op.definition;
  auto stage = std::make_shared<Defined>();
  stage->definition = &definition;
  stage->output = in[0].with_type(definition.type.value_or(in[0].type));
  if (definition.channels != 0 && definition.channels != in[0].channels) {
    stage->output.channels = definition.channels;
    stage->output.format = Spec::image({0, 0, definition.channels}, u8).format();
  }
  const int side = 2 * definition.halo + 1;
  if (definition.halo > 0) {
    stage->footprint = graph::Footprint::halo;
    stage->halo = halo_of(node, static_cast<std::size_t>(side), static_cast<std::size_t>(side), in[0].type);
  }
  for (const graph::Element& input : in.elements) {
    if (definition.input_channels != 0 && input.channels != definition.input_channels)
      fail<TypeError>("{} takes {} channel(s), not {}", op.name, definition.input_channels, input.channels);
    // A stage has one border for all its inputs.
    if (stage->halo.border == Border::constant && saturate(node.number("value"), input.type) != stage->halo.value)
      fail<TypeError>("{}: value must be a sample of each input's type, and {} is not", op.name, node.number("value"));
  }
  stage->uses_position = true;
  stage->work = defined_work_per_tap * side * side;
  if (!definition.cuda) stage->only_on = DeviceKind::cpu;
  if (!definition.cpu) stage->only_on = DeviceKind::cuda;
  return stage;
}

bool is_word_of_the_language(std::string_view name) {
  constexpr std::array<std::string_view, 4> words{"it", "if", "true", "false"};
  const bool is_input = name.starts_with("in") && name.find_first_not_of("0123456789", 2) == std::string_view::npos;
  return is_input || std::ranges::count(words, name) > 0 || find_infix(name, 0) != nullptr ||
         find_infix(name, 1) != nullptr || find_infix(name, 2) != nullptr;
}

void check_defined_name(std::string_view name) {
  if (name.empty() || (name[0] >= '0' && name[0] <= '9') ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string_view::npos) {
    fail("define: '{}' is not a name: use lower-case letters, underscores, and digits after the first", name);
  }
  if (std::ranges::binary_search(names(), name) || is_word_of_the_language(name))
    fail("define: pixlane has '{}' already; choose another name", name);
}

void check_definition(std::string_view name, const Definition& definition) {
  if (!definition.cpu && !definition.cuda) fail("define: {} needs a function for the CPU, for CUDA or for both", name);
  const auto check_range = [&](std::string_view member, int value, int least, int most) {
    if (value < least || value > most)
      fail("define: {} of {} must be from {} to {}, not {}", member, name, least, most, value);
  };
  check_range("halo", definition.halo, 0, max_defined_halo);
  check_range("inputs", definition.inputs, 1, max_defined_inputs);
  check_range("channels", definition.channels, 0, 4);
  check_range("input_channels", definition.input_channels, 0, 4);
  for (const std::optional<Type>& type : {definition.type, definition.input_type}) {
    if (type && std::ranges::count(defined_types, *type) == 0)
      fail<TypeError>("define: the images of {} are u8, u16, i16, u32, i32 or f32, not {}", name, to_string(*type));
  }
}

}  // namespace

const graph::Operator* find_defined(std::string_view name) {
  DefinedOperators& operators = defined_operators();
  const std::lock_guard lock(operators.mutex);
  const auto found = std::ranges::find(operators.all, name, &DefinedOperator::name);
  return found != operators.all.end() ? &*found : nullptr;
}

}  // namespace ops

void define(std::string_view name, Definition definition) {
  ops::check_defined_name(name);
  ops::check_definition(name, definition);
  std::list<ops::DefinedOperator> added(1);
  ops::DefinedOperator& op = added.front();
  op.name = name;
  op.info.name = op.name;
  op.info.summary = "A kernel of the program's own.";
  if (definition.inputs > 1)
    op.info.inputs.assign(ops::defined_input_names.begin(), ops::defined_input_names.begin() + definition.inputs);
  op.info.types.assign(ops::defined_types.begin(), ops::defined_types.end());
  if (definition.input_type) op.info.types = {*definition.input_type};
  if (definition.halo > 0) op.info.parameters = {ops::border_parameter(), ops::border_value_parameter()};
  op.resolve = ops::resolve_defined;
  op.definition = std::move(definition);

  ops::DefinedOperators& operators = ops::defined_operators();
  const std::lock_guard lock(operators.mutex);
  operators.all.splice(operators.all.begin(), added);
}

}  // namespace pixlane

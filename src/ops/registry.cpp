#include "ops/registry.hpp"

#include <algorithm>
#include <iterator>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "ops/defined.hpp"

namespace pixlane {
namespace ops {
namespace {

struct Registry {
  std::vector<graph::Operator> operators;
  std::vector<const OperatorInfo*> infos;
  std::vector<std::string_view> names;

  Registry() {
    for (const auto family : {color_spaces_family,
                              contrast_family,
                              denoising_family,
                              yuv_family,
                              filter_family,
                              gaussian_family,
                              box_family,
                              morphology_family,
                              sensor_family,
                              tone_family,
                              channels_family,
                              gradient_family,
                              canny_family,
                              resize_family,
                              move_family,
                              warp_family,
                              mix_family,
                              blocks_family,
                              orientation_histogram_family,
                              frames_family,
                              pointwise_family,
                              components_family,
                              formats_family,
                              statistics_family,
                              functions_family,
                              places_family,
                              regions_family,
                              measurements_family,
                              changing_family,
                              keep_family}) {
      std::ranges::move(family(), std::back_inserter(operators));
    }
    for (const auto family : {stacks_family, matching_family, project_family, masks_family, drawing_family})
      std::ranges::move(family(), std::back_inserter(operators));
    std::ranges::sort(operators, {}, [](const graph::Operator& op) { return op.info.name; });
    for (const graph::Operator& op : operators) {
      infos.push_back(&op.info);
      names.push_back(op.info.name);
    }
  }
};

/// Never destroyed, since nodes in static storage point into it.
const Registry& registry() {
  static const Registry* const all = new Registry;
  return *all;
}

const graph::Operator& require(std::string_view name) {
  const std::string lower = lower_case(name);
  const graph::Operator* op = find(lower);
  if (op == nullptr) fail("there is no operator '{}'{}", name, did_you_mean(lower, names()));
  return *op;
}

}  // namespace

const graph::Operator* find(std::string_view name) {
  const auto all = names();
  const auto found = std::ranges::lower_bound(all, name);
  if (found == all.end() || *found != name) return find_defined(name);
  return &registry().operators[static_cast<std::size_t>(found - all.begin())];
}

std::span<const std::string_view> names() { return registry().names; }

}  // namespace ops

std::span<const OperatorInfo* const> operators() { return ops::registry().infos; }

const OperatorInfo& describe(std::string_view name) { return ops::require(name).info; }

Node apply(std::string_view name, std::vector<Node> inputs, std::vector<NamedArgument> arguments) {
  return graph::make_node(ops::require(name), std::move(inputs), std::move(arguments));
}

Node apply(std::string_view name, std::vector<Node> inputs, std::vector<NamedArgument> arguments,
           std::vector<NodeArgument> nodes) {
  return graph::make_node(ops::require(name), std::move(inputs), std::move(arguments), std::move(nodes));
}

}  // namespace pixlane

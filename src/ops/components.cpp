#include "ops/components.hpp"

#include <array>
#include <pixlane/operators/measure.hpp>

#include "core/fail.hpp"
#include "ops/linking.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;

/// The default limit. Every call clears the spare rows, which at this share are about as many bytes as the image.
constexpr std::int64_t pixels_per_row = 64;
constexpr std::int64_t least_rows = 1024;

void check_components(const NodeData& node) {
  if (const int given = node.integer("connectivity"); given != 4 && given != 8) {
    fail("{}: connectivity must be 4 or 8, not {}", node.op->info.name, given);
  }
}

template <graph::Merge Merges>
std::shared_ptr<graph::Stage> resolve_components(const NodeData& node, const graph::Operands& in) {
  auto stage = std::make_shared<Components>(Merges);
  stage->read_arguments(node, in[0]);
  if (!stage->makes_table()) stage->output.type = u32;
  return stage;
}

class ComponentsMerger final : public LinkingMerger {
 public:
  explicit ComponentsMerger(Components stage) : LinkingMerger(stage.joins_diagonals), stage_(std::move(stage)) {}

  void combine(graph::Partial& total, const graph::Partial& more) const override {
    stage_.makes_table() ? combine_downwards(total, more) : Merger::combine(total, more);
  }

  Image result(const graph::Partial& total, Size image) const override {
    const std::vector<Component> components = join(total).components;
    check_table_room(std::ssize(components), stage_.table_rows(image));
    Image table(Spec::table(std::ssize(components), Components::columns, f64));
    for (std::int64_t row = 0; const Component& each : components) {
      const auto area = static_cast<double>(each.area);
      const auto& [x, y, width, height] = each.box;
      std::ranges::copy(std::array{area, static_cast<double>(x), static_cast<double>(y), static_cast<double>(width),
                                   static_cast<double>(height), static_cast<double>(each.sum_x) / area,
                                   static_cast<double>(each.sum_y) / area},
                        table.row<double>(row++));
    }
    return table;
  }

 private:
  std::uint32_t value_of(const Component& /*component*/, std::size_t number) const override {
    return static_cast<std::uint32_t>(number + 1);
  }

  Components stage_;
};

ParameterInfo connectivity_parameter() {
  return {.name = "connectivity",
          .kind = ParameterKind::integer,
          .help = "8 if pixels that meet at a corner are connected, else 4.",
          .default_value = 8.0,
          .min = 4,
          .max = 8};
}

constexpr std::string_view components_details =
    R"(Takes one channel, in which all but 0 is foreground. Gives an `f64` table with a row for each component, in the order of
their first pixels along the rows; the background has none. The centroid is the mean of the pixels' indices. These are the
numbers of OpenCV's `connectedComponentsWithStats`, whose order differs.

The table is allocated before its length is known, with `limit` rows, or as many as the image can have components if that
is fewer. More components are an error that says how many there are, except that without a `limit`, a call that
allocates its own results runs again with more room. After `regions` each patch keeps all its
rows, and those not in use are zero.)";

}  // namespace

void Components::read_arguments(const NodeData& node, const graph::Element& mask) {
  require_one_channel(node, mask);
  joins_diagonals = node.integer("connectivity") == 8;
  work = 40;
  if (!makes_table()) return;
  output = {Kind::table, f64, Format::unspecified, static_cast<int>(node.op->info.columns.size()), graph::Axes::rows};
  limit = limit_of(node);
}

std::int64_t Components::table_rows(Size input) const {
  if (!makes_table()) return 0;
  const std::int64_t possible =
      joins_diagonals ? ceil_div(input.height, 2) * ceil_div(input.width, 2) : ceil_div(input.pixels(), 2);
  return std::min(possible, limit.value_or(std::max(input.pixels() / pixels_per_row, least_rows)));
}

std::string Components::refuse_size(Size input) const {
  // Runs of pixels are counted in 31 bits, and the GPU pads each row to 32 pixels.
  if (input.height * round_up(input.width, 32) < std::int64_t{1} << 32 && input.width < std::int64_t{1} << 30)
    return {};
  return fmt::format("an image must have fewer than 2^32 pixels, and this is {}x{}", input.width, input.height);
}

std::unique_ptr<graph::Merger> Components::merger() const { return std::make_unique<ComponentsMerger>(*this); }

const std::vector<std::string_view>& columns_of(const NodeData& table) {
  return table.op->column_reader.empty() ? table.op->info.columns : columns_of(table.inputs[0].data());
}

std::optional<std::int64_t> limit_of(const NodeData& table) {
  return table.has("limit") ? std::optional<std::int64_t>(table.integer("limit")) : std::nullopt;
}

void set_limit(NodeData& table, std::int64_t rows) {
  table.arguments[graph::parameter_index(table.op->info, "limit")] = static_cast<double>(rows);
}

void check_table_room(std::int64_t needed, std::int64_t rows) {
  if (needed > rows) fail("the table needs {0} rows, and has room for {1}; give limit={0} or more", needed, rows);
}

Family components_family() {
  return {
      {.info = {.name = "components",
                .summary = "The area, box and centroid of each connected component.",
                .details = components_details,
                .example = "gray | threshold(otsu) | components",
                .types = {u8},
                .parameters = {connectivity_parameter(),
                               {.name = "limit",
                                .kind = ParameterKind::integer,
                                .help = "The most components. Default: one for each 64 pixels, and at least 1024.",
                                .min = 1,
                                .max = 1 << 30}},
                .columns = {"area", "x", "y", "width", "height", "centroid_x", "centroid_y"}},
       .check = check_components,
       .resolve = resolve_components<graph::Merge::summary>,
       .has_spare_rows = true},
      {.info = {.name = "label",
                .summary = "Gives each pixel the number of its connected component.",
                .details =
                    "Takes one channel and gives `u32`: 0 for the background, and `n + 1` for row `n` of `components`.",
                .example = "gray | threshold(otsu) | label",
                .types = {u8},
                .parameters = {connectivity_parameter()}},
       .check = check_components,
       .resolve = resolve_components<graph::Merge::links>},
  };
}

}  // namespace ops

Node components(const Node& image, const ComponentsOptions& options) {
  return apply(
      "components", {image},
      {{"connectivity", static_cast<double>(options.connectivity)}, ops::number_argument("limit", options.limit)});
}

Node label(const Node& image, const LabelOptions& options) {
  return apply("label", {image}, {{"connectivity", static_cast<double>(options.connectivity)}});
}

}  // namespace pixlane

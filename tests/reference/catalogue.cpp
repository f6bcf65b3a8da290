#include "reference/catalogue.hpp"

#include "support/random.hpp"

namespace pixlane::reference {
namespace {

using test::Random;

/// Weights from -`most` to `most`, times `unit`.
std::vector<double> seeded_weights(int count, int most, double unit, Random& random) {
  std::vector<double> list(static_cast<std::size_t>(count));
  for (double& weight : list) weight = static_cast<double>(random.between(-most, most)) * unit;
  return list;
}

}  // namespace

std::string list(int count, int most, double unit) {
  Random random(fmt::format("{} {}", count, most));
  return pixlane::to_string(Argument(seeded_weights(count, most, unit, random)));
}

std::string kernel(int height, int width, int most, double unit) {
  Random random(fmt::format("{} {} {}", height, width, most));
  Matrix rows;
  for (int y = 0; y < height; ++y) rows.push_back(seeded_weights(width, most, unit, random));
  return pixlane::to_string(Argument(rows));
}

std::string numbers(std::size_t rows, std::size_t columns, std::int64_t least, std::int64_t most, double unit) {
  Random random(fmt::format("{} {} {}", rows, columns, most));
  Matrix matrix(rows, std::vector<double>(columns));
  for (std::vector<double>& row : matrix) {
    for (double& number : row) number = static_cast<double>(random.between(least, most)) * unit;
  }
  return pixlane::to_string(Argument(matrix));
}

const Catalogue& catalogue() {
  static const Catalogue all = [] {
    Catalogue made;
    for (const auto add :
         {add_color_spaces, add_contrast, add_filters, add_gradients, add_resampling, add_formats, add_measurements,
          add_rearranging, add_pointwise, add_neighborhoods, add_sensors, add_formulas, add_changing})
      add(made);
    for (const auto add : {add_inspection, add_stacks}) add(made);
    return made;
  }();
  return all;
}

}  // namespace pixlane::reference

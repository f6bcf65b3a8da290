// All that the tests know of each operator. One file for each family has its definitions, cases and kernel variants.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/operators.hpp"

namespace pixlane::reference {

/// A call that the generic suite makes on each device.
struct Case {
  /// One call, ending in `)`. The suite adds the border, if the operator has one.
  std::string text;
  /// The types of `in0` that it is for; empty for all that the operator takes.
  std::vector<Type> types{};
  /// The type of the other inputs, if not that of `in0`.
  std::optional<Type> second_type{};
  /// How many frames `in0` has; 0 for an image that is not a batch.
  int frames = 0;
  /// On a GPU a case runs with one channel count and one choice of kernels, since each costs a compile. A main case
  /// runs with all of them for `u8`.
  bool main = false;
  /// The formats of `in0`, if not the usual ones, and what its sides must be a multiple of.
  std::vector<Format> formats{};
  std::int64_t width_step = 1;
  std::int64_t height_step = 1;
  /// What is added to the sides of its images, for a call that would refuse the smallest.
  std::int64_t margin = 0;

  std::string operator_name() const { return text.substr(0, text.find('(')); }
};

/// A pipeline on a batch. Between them the variants use every CUDA kernel template.
struct KernelVariant {
  std::string text;
  Type type = u8;
  int channels = 3;
  Layout layout = Layout::interleaved;
  Format format = Format::unspecified;
};

struct Catalogue {
  /// By the operator's name. A frame reduction gets the frames as its images.
  std::map<std::string_view, Image (*)(const Op&, const Images&)> definitions;
  std::vector<Case> cases;
  std::vector<KernelVariant> variants;

  void add(std::initializer_list<Case> more) { cases.insert(cases.end(), more); }
  void add_variants(std::initializer_list<KernelVariant> more) { variants.insert(variants.end(), more); }
};

const Catalogue& catalogue();

void add_changing(Catalogue& all);
void add_color_spaces(Catalogue& all);
void add_contrast(Catalogue& all);
void add_filters(Catalogue& all);
void add_formats(Catalogue& all);
void add_formulas(Catalogue& all);
void add_gradients(Catalogue& all);
void add_inspection(Catalogue& all);
void add_measurements(Catalogue& all);
void add_neighborhoods(Catalogue& all);
void add_pointwise(Catalogue& all);
void add_rearranging(Catalogue& all);
void add_resampling(Catalogue& all);
void add_sensors(Catalogue& all);
void add_stacks(Catalogue& all);

// Seeded arguments as text. The weights are from -`most` to `most`, times `unit`.
std::string list(int count, int most, double unit = 1);
std::string kernel(int height, int width, int most, double unit = 1);
/// Multiples of `unit`, from `least` to `most` of them.
std::string numbers(std::size_t rows, std::size_t columns, std::int64_t least, std::int64_t most, double unit = 1);

}  // namespace pixlane::reference

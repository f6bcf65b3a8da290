// Every case of every operator, in each of its types and on each device, against the reference.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <set>

#include "core/encoding.hpp"
#include "graph/node.hpp"
#include "ops/registry.hpp"
#include "reference/catalogue.hpp"
#include "support/check.hpp"

namespace pixlane::test {
namespace {

using reference::Case;

const ParameterInfo* parameter_of(const OperatorInfo& info, std::string_view name) {
  const auto found = std::ranges::find(info.parameters, name, &ParameterInfo::name);
  return found == info.parameters.end() ? nullptr : &*found;
}

std::vector<Type> types_of(const Case& each) {
  return each.types.empty() ? describe(each.operator_name()).types : each.types;
}

/// The case with each border in turn.
std::vector<Pipeline> pipelines_of(const Case& each, Device device) {
  const ParameterInfo* border = parameter_of(describe(each.operator_name()), "border");
  if (border == nullptr) return {Pipeline::parse(each.text, {.device = device})};
  std::vector<Pipeline> pipelines;
  const auto add = [&](std::string_view arguments) {
    const std::string call = each.text.substr(0, each.text.size() - 1);
    pipelines.push_back(Pipeline::parse(fmt::format("{}, border={})", call, arguments), {.device = device}));
  };
  for (const std::string_view word : border->words) add(word);
  add("constant, value=300.5");
  return pipelines;
}

std::vector<Format> formats_of(const Case& each) {
  if (!each.formats.empty()) return each.formats;
  const std::string name = each.operator_name();
  if (name == "canny" || name == "orientation_histogram") return {Format::gray};
  if (name == "gray") return {Format::rgb, Format::bgra, Format::gray_alpha, Format::bgr, Format::rgba, Format::gray};
  return {Format::gray, Format::rgb, Format::gray_alpha, Format::bgra};
}

std::int64_t channels_of(Format format) {
  if (is_encoded(format)) return is_yuv(format) ? 3 : 1;
  if (format == Format::gray) return 1;
  if (format == Format::gray_alpha) return 2;
  return format == Format::rgb || format == Format::bgr ? 3 : 4;
}

/// Heights and widths: the smallest, some around the widths of vectors and tiles, and one with long rows.
std::vector<Size> sizes_to_try(const Case& each, std::int64_t channels, Random& random) {
  std::vector<Size> sizes{{1, 1},
                          {1, random.between(2, 70)},
                          {random.between(2, 70), 1},
                          {random.between(2, 5), random.between(2, 5)},
                          {random.between(6, 20), random.between(6, 40)}};
  if (each.frames > 100) return sizes;
  sizes.push_back({random.between(8, 40), random.pick({16, 32, 64, 128})});
  sizes.push_back({random.between(3, 18), random.pick({64, 128, 256}) + random.pick({-1, 1})});
  sizes.push_back({random.between(65, 140), random.between(17, 50)});
  sizes.push_back({random.between(2, 9), random.between(4100, 4400) / channels});
  if (channels == 1) sizes.push_back({random.between(131, 200), random.between(131, 300)});
  return sizes;
}

std::vector<Box> boxes_for(const graph::NodeData& regions, Shape frame, Random& random) {
  std::vector<Box> boxes = random_boxes(frame, random.between(1, 6), random);
  boxes.push_back({0, 0, static_cast<float>(frame.width), static_cast<float>(frame.height)});
  if (regions.word("invalid") == "zero") {
    boxes.insert(boxes.begin() + 1, {{1, 1, 0, 5},
                                     {4, 4, 3, -2},
                                     {0, std::numeric_limits<float>::quiet_NaN(), 3, 3},
                                     {0, 0, std::numeric_limits<float>::infinity(), 3},
                                     {-3e9F, 0, 4e9F, 3}});
  }
  if (regions.word("format") == "xyxy") {
    for (Box& box : boxes) box = {box[0], box[1], box[0] + box[2], box[1] + box[3]};
  }
  return boxes;
}

/// A map of another size, whose positions run over the image and a little past it, and are sometimes wild.
Image map_for(Shape image, Random& random) {
  const Shape shape{random.between(1, 30), random.between(1, 300), 2};
  Image map = random_image(Spec::image(shape, f32), Content::extremes, random);
  const bool is_wild = random.one_in(3);
  for (std::int64_t y = 0; y < shape.height; ++y) {
    for (std::int64_t i = 0; i < 2 * shape.width; ++i) {
      if (is_wild && random.one_in(20)) continue;
      const std::int64_t smooth = i % 2 == 0 ? i / 2 * image.width / shape.width : y * image.height / shape.height;
      map.row<float>(y)[i] = static_cast<float>(smooth) + static_cast<float>(random.between(-1000, 1000)) / 512;
    }
  }
  return map;
}

CallData data_for(const Case& each, const Pipeline& pipeline, const Spec& spec, Random& random) {
  const Content content = random.pick({Content::noise, Content::extremes, Content::scene});
  CallData data;
  std::vector<Image> frames(static_cast<std::size_t>(std::max(each.frames, 1)));
  for (Image& frame : frames) frame = random_image(spec, content, random);
  data.inputs.push_back(each.frames > 0 ? Frames(frames) : Frames(frames.front()));
  if (each.operator_name() == "remap") data.inputs.emplace_back(map_for(spec.shape(), random));
  while (std::ssize(data.inputs) < pipeline.input_count()) {
    const Spec second = Spec::image(spec.shape(), each.second_type.value_or(spec.type()), spec.format());
    data.inputs.emplace_back(random_image(second, content, random));
  }
  if (pipeline.takes_boxes()) {
    const graph::NodeData& regions = pipeline.outputs().front().data();
    data.boxes = {boxes_for(regions, spec.shape(), random)};
    data.boxes_anywhere = regions.word("invalid") == "zero";
    if (const int columns = regions.op->box_columns(regions); columns > 4)
      data.turned = {turned_boxes(std::exchange(data.boxes, {})[0], columns, f32)};
  }
  return data;
}

/// What decides which kernels a GPU compiles.
struct Variant {
  Format format = Format::gray;
  bool plain_instructions = false;
  bool general_kernels = false;
};

std::vector<Variant> variants_of(const Case& each, Type type, Device device, Random& random) {
  const std::vector<Format> formats = formats_of(each);
  if (device != cpu() && !(each.main && type == u8)) {
    return {{random.pick(formats), random.one_in(5), random.one_in(5)}};
  }
  if (device == cpu() && std::getenv("PIXLANE_ONE_FORMAT_EACH") != nullptr) return {{random.pick(formats)}};
  std::vector<Variant> variants;
  variants.reserve(formats.size());
  for (const Format format : formats) variants.push_back({format});
  if (device != cpu()) {
    variants.push_back({.format = random.pick(formats), .plain_instructions = true});
    variants.push_back({.format = random.pick(formats), .general_kernels = true});
  }
  return variants;
}

void check_case(const Case& each, Type type, Device device, Random& random) {
  const std::vector<Pipeline> pipelines = pipelines_of(each, device);
  std::size_t turn = 0;
  for (const Variant& variant : variants_of(each, type, device, random)) {
    const std::int64_t channels = channels_of(variant.format);
    for (const Size size : sizes_to_try(each, channels, random)) {
      const PlaneGroup group = is_encoded(variant.format) ? group_of(variant.format, 0) : PlaneGroup{};
      const Shape shape{round_up(size.height + each.margin, each.height_step),
                        round_up(size.width + each.margin, group.across * each.width_step), channels};
      const Spec spec = Spec::image(shape, type, variant.format);
      // Small images meet every border, and large ones take turns.
      const std::size_t borders = size.pixels() < 100 ? pipelines.size() : 1;
      for (std::size_t i = 0; i < borders; ++i) {
        const Pipeline& pipeline = pipelines[turn++ % pipelines.size()];
        std::vector<Way> ways = ways_to_run(device, random);
        for (Way& way : ways) {
          way.tuning.plain_instructions = variant.plain_instructions;
          way.tuning.general_kernels = variant.general_kernels;
        }
        ASSERT_TRUE(matches_reference(pipeline, data_for(each, pipeline, spec, random), ways, random));
      }
    }
  }
}

// A test for each case and type, so that shards share the GPU's compiles evenly.
const bool operators_registered = [] {
  std::map<std::string, int> count;
  for (const Case& each : reference::catalogue().cases) {
    const std::string name = each.operator_name();
    const int index = count[name]++;
    for (const Type type : types_of(each)) {
      register_on_each_device("Operator", fmt::format("{}_{}_{}", name, index, to_string(type)),
                              [&each, type](Device device, Random& random) { check_case(each, type, device, random); });
    }
  }
  return true;
}();

TEST(Cases, CoverEveryOperatorTypeParameterAndWord) {
  for (const OperatorInfo* info : operators()) {
    // It is never an output. changing_test.cpp has its arguments.
    if (info->name == "param") continue;
    std::set<Type> types;
    std::map<std::string_view, std::set<Argument>> values;
    for (const Case& each : reference::catalogue().cases) {
      if (each.operator_name() != info->name) continue;
      for (const Type type : types_of(each)) types.insert(type);
      for (const Pipeline& pipeline : pipelines_of(each, cpu())) {
        for (const ParameterInfo& parameter : info->parameters) {
          const graph::NodeData& node = pipeline.outputs().front().data();
          const auto index = static_cast<std::size_t>(&parameter - info->parameters.data());
          const bool is_node = std::ranges::count(node.node_arguments, index) > 0;
          values[parameter.name].insert(is_node ? Argument("a node") : node.argument(parameter.name));
        }
      }
    }
    // A case's types are those of the image that a table is made from.
    if (!ops::find(info->name)->takes_tables) {
      EXPECT_EQ(types, std::set(info->types.begin(), info->types.end())) << info->name;
    }
    for (const ParameterInfo& parameter : info->parameters) {
      const std::set<Argument>& seen = values[parameter.name];
      EXPECT_GE(seen.size(), parameter.words.size() == 1 ? 1 : 2) << info->name << ": " << parameter.name;
      // These two have too many words to compile for each operator; filter and convert cover them.
      const bool shared_words = (parameter.name == "type" && info->name != "convert") || info->name == "convolve";
      if (shared_words) continue;
      for (const std::string_view word : parameter.words) {
        EXPECT_TRUE(seen.contains(std::string(word))) << info->name << ": " << parameter.name << "=" << word;
      }
    }
  }
}

}  // namespace
}  // namespace pixlane::test

// The launches of kernels/statistics.cuh.
#include "ops/statistics.hpp"

#include <fmt/format.h>

#include "cuda/stages/gathering.hpp"
#include "cuda/stages/measuring.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

std::function<kernels::WorkWords(const Unit&)> work_words(ValueId id, ValueId input,
                                                          const std::function<std::int64_t(Size)>& bytes) {
  return [=](const Unit& unit) {
    return kernels::WorkWords{reinterpret_cast<kernels::u32*>(unit.work_of(id).data), bytes(unit.size(input)) / 4};
  };
}

void histogram(TaskBuilder& build, ValueId id) {
  constexpr int threads = 256;
  const auto& stage = *build[id].stage->as<ops::Histogram>();
  const ValueId input = build[id].inputs[0];
  const graph::Element& element = build[input].element;
  const std::int64_t counts = std::int64_t{stage.bins} * element.channels;
  const auto bytes = [=](Size /*image*/) { return 4 * counts; };
  const auto words = work_words(id, input, bytes);

  const Recipe source = build.source(input);
  const int pixels = build.is_scalar() ? 1 : 16 / size_of(element.type);
  const bool shared = element.type == u8 || counts <= kernels::shared_counts;
  // Taller tiles add their counts to the image's less often, and leave fewer blocks to fill the card.
  const int height = 32 * size_of(element.type);
  const Tiler tiler = build.tiles(32 * pixels * element.channels, height);
  const Recipe kernel = compose(
      fmt::format("CountBins<{}, {}, {}, {}, {}, {}>", threads, height, pixels, element.channels, shared, source.type),
      {per_launch(tiler), per_launch(words), fixed(kernels::Binning{stage.low, stage.end, stage.scale, stage.bins}),
       source});
  build.task().launches.push_back(build.launch("count_bins", threads, kernel, tiler));

  const auto totals = [=, channels = element.channels](const Unit& unit) {
    return kernels::Address{unit.work_of(id).data, 4 * std::int64_t{channels}, 4 * counts};
  };
  build.note_scalar();
  Launch clear = clear_work(build, words);
  build.finish_whole_image({id, 1, bytes, {}, {std::move(clear)}},
                           build.store("write_counts", per_launch(totals, "Plane<u32>")));
}

std::string_view sum_for(Type type) { return size_of(type) == 4 ? "f64" : "u64"; }

void stats(TaskBuilder& build, ValueId id) {
  constexpr int warps = 4;
  const ValueId input = build[id].inputs[0];
  const graph::Element& element = build[input].element;
  const int channels = element.channels;
  const auto bytes = [=](Size image) { return image.height * channels * std::int64_t{sizeof(kernels::RowTotals)}; };
  const Recipe words = per_launch(work_words(id, input, bytes));
  const auto own_rows = [=](const Unit& unit) { return unit.rows_of(id); };

  const Recipe source = build.source(input);
  const int pixels = build.is_scalar() || size_of(element.type) == 4 ? 1 : 16 / size_of(element.type);
  const std::string_view sum = sum_for(element.type);
  const Tiler tiler = blocks_over(own_rows, warps, [=](const Unit& unit) { return unit.size(input).width * channels; });
  const Recipe kernel = compose(fmt::format("TotalRows<{}, {}, {}, {}, {}>", warps, pixels, channels, sum, source.type),
                                {per_launch(tiler), words, source});
  build.task().launches.push_back(build.launch("total_rows", 32 * warps, kernel, tiler));

  // More threads finish a high image sooner, and cost a batch of low ones more.
  constexpr int threads = 256;
  const Tiler each_channel = blocks_over(own_rows, 1);
  const Recipe write = compose(fmt::format("WriteStats<{}, {}, {}, {}, {}>", threads, channels,
                                           build[id].element.channels, to_string(element.type), sum),
                               {per_launch(each_channel), address_of(id),
                                per_launch([=](const Unit& unit) { return unit.extent(input); }), words});
  build.finish_whole_image({id, 1, bytes, {}}, build.launch("write_stats", threads, write, each_channel));
}

void box_stats(TaskBuilder& build, ValueId id) {
  constexpr int warps = 8;
  const auto& stage = *build[id].stage->as<ops::BoxStats>();
  const Tiler tiler = block_for_each_row(id);
  const Recipe source = build.fed_source(id);
  const std::string type =
      fmt::format("BoxStats<{}, {}, {}, {}, {}, {}>", warps, stage.stats.channels, stage.output.channels,
                  stage.format == BoxFormat::xyxy, sum_for(stage.stats.type), source.type);
  build.task().launches.push_back(
      build.launch("box_stats", 32 * warps,
                   compose(type, {per_launch(tiler), address_of(id), box_parts(build, id), source}), tiler));
}

void rank(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Rank>();
  const ValueId counts = build[id].inputs[0];
  const int threads = std::min(stage.levels, 1024);
  const auto given = [&](const std::optional<std::size_t>& input) {
    return input ? build.small(build[id].inputs[*input]) : fixed(kernels::Address{});
  };
  const Tiler tiler = block_for_each_row(id);
  const Recipe kernel =
      compose(fmt::format("RankLevel<{}, {}, Plane<u32>>", threads, stage.levels),
              {per_launch(tiler), address_of(id), fixed(stage.percent),
               fixed(std::array<int, 2>{stage.counts_by_channel, stage.last_is_nan}), given(stage.percent_input),
               given(stage.count_input), given(stage.earlier_input), build.small(counts)});
  build.task().launches.push_back(build.launch("rank", threads, kernel, tiler));
}

void otsu_level(TaskBuilder& build, ValueId id) {
  const bool is_narrow = build[id].element.type == u8;
  const int threads = is_narrow ? 256 : 1024;
  const Tiler tiler = build.tiles(1, 1);
  const Recipe counts = build.in_memory(build[id].inputs[0], "u32");
  const Recipe out = build.output(build.shared_result(", 1"), tiler);
  const std::string type =
      fmt::format("OtsuLevel<{}, {}, {}, {}>", threads, is_narrow ? 256 : 65536, counts.type, out.type);
  build.task().launches.push_back(build.launch("otsu", threads, compose(type, {counts, out}), tiler));
}

}  // namespace

void add_statistics(FamilyTable& table) {
  table.add<ops::Histogram>({.task = histogram});
  table.add<ops::Stats>({.task = stats});
  table.add<ops::BoxStats>({.task = box_stats});
  table.add<ops::Rank>({.task = rank});
  table.add<ops::OtsuLevel>({.task = otsu_level});
}

}  // namespace pixlane::gpu

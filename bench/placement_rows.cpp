// `auto`, once settled, beside both devices: over sizes, pipelines, kinds of memory and numbers of threads.
#include <fmt/format.h>

#include <pixlane/memory.hpp>

#include "gpu_device.hpp"
#include "images.hpp"

namespace pixlane::bench {
namespace {

constexpr double factor = 1.1;
constexpr double slack_seconds = 3e-6;

/// The rows of a sweep share one large image, and each takes as much of its memory as it needs.
Image part_of_largest(std::int64_t side, Memory memory, bool is_output) {
  constexpr Shape largest{10000, 10000, 3};
  static std::array<std::array<Image, 2>, 4> buffers;
  Image& whole = buffers[static_cast<std::size_t>(memory)][is_output ? 1 : 0];
  if (whole.data() == nullptr) whole = clone(photo(largest), memory);
  return {View(whole.data(), {side, side, 3}, u8, packed, Format::rgb, memory), whole.owner()};
}

Row row_for(const std::string& text, Memory memory, int threads, std::int64_t side) {
  const Image in = part_of_largest(side, memory, false);
  const Image out = part_of_largest(side, memory, true);
  Row row{.description = fmt::format("{} on {}x{}x3 u8", text, side, side), .shares_threads = true};
  for (const Device device : {automatic(), cpu(), cuda()}) {
    if (device == cpu() && memory == Memory::device) continue;
    const Pipeline pipeline = make_pipeline(text, {.device = device, .threads = threads});
    if (device == automatic()) pipeline.prepare({in});
    row.add(Contender{to_string(device), [=] {
                        pipeline.run({in}, {out});
                        if (memory == Memory::device) gpu::synchronize(0, nullptr);
                      }});
    if (device != automatic()) row.targets.push_back(within("auto", to_string(device), factor, slack_seconds));
  }
  return row;
}

std::vector<RowMaker> placement_rows() {
  std::vector<RowMaker> all;
  if (system_info().gpus.empty()) return all;
  const auto add = [&](const char* weight, const char* text, const char* kind, Memory memory, int threads) {
    for (const std::int64_t side : {32, 100, 316, 1000, 3162, 10000}) {
      all.push_back({fmt::format("auto/{}/{}/threads-{}/{}", weight, kind, threads, side),
                     [=] { return row_for(text, memory, threads, side); }});
    }
  };
  for (const auto& [weight, text] : light_and_heavy) {
    std::vector<int> counts{1, 2};
    if (settings().threads > 2) counts.push_back(settings().threads);
    for (const int threads : counts) {
      add(weight, text, "pageable", Memory::pageable, threads);
      add(weight, text, "pinned", Memory::pinned, threads);
    }
    add(weight, text, "resident", Memory::device, settings().threads);
  }
  return all;
}

const Group placement_group(60, placement_rows);

}  // namespace
}  // namespace pixlane::bench

#include "cuda/launcher.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "cuda/outline.hpp"
#include "cuda/trace.hpp"

namespace pixlane::gpu {
namespace {

using ArgumentBytes = std::array<std::byte, Recipe::max_bytes + sizeof(void*)>;

std::uint32_t blocks_of(const kernels::Tiling& tiling) {
  const auto height = static_cast<std::uint32_t>(tiling.tile_height);
  return static_cast<std::uint32_t>(tiling.tiles_across) *
         ((static_cast<std::uint32_t>(tiling.end_row - tiling.first_row) + height - 1) / height);
}

/// From the first word of a list's row.
std::uint64_t blocks_in(std::uint64_t word) { return static_cast<std::uint32_t>(word); }

static_assert(sizeof(kernels::BoxParts) >= sizeof(kernels::PartAddresses));

}  // namespace

void ReadyLaunch::queue(const std::byte* argument, CUstream stream) const {
  const Trace trace(label);
  void* arguments = const_cast<std::byte*>(argument);
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .pad = {}, .value = {}};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig grid{blocks_across, blocks_down, blocks_deep,           threads, 1, 1, 0,
                            stream,        &early,      starts_early ? 1U : 0U};
  PIXLANE_CUDA(cuLaunchKernelEx, &grid, function, &arguments, nullptr);
  ++launches_of_this_thread();
}

void Launcher::launch(const Launch& launch, const Unit& unit) {
  if (launch.foreign) {
    if (conveyor_.is_dry()) return;
    if (Recording* recording = conveyor_.recording()) recording->is_complete = false;
    const Trace trace(launch.label.c_str());
    return launch.foreign(unit, conveyor_.kernel_stream());
  }
  if (is_listing_) return note(launch, unit);
  alignas(16) ArgumentBytes argument;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  launch.argument.write(unit, argument.data());
  queue(launch, Form::spaced, blocks_of(launch.tiler(unit)), unit.instances, 1,
        std::span(argument).first(launch.argument.bytes.size()));
}

void Launcher::queue(const Launch& launch, Form form, std::int64_t across, std::int64_t down, std::int64_t deep,
                     std::span<const std::byte> argument) {
  // Graphs have known of kernels that start early since CUDA 12.3.
  const bool starts_early = loaded_.schedule().kernels_wait && (!conveyor_.is_captured() || driver().version >= 12030);
  const ReadyLaunch ready{loaded_.function(launch.kernel, form),
                          static_cast<unsigned>(across),
                          static_cast<unsigned>(down),
                          static_cast<unsigned>(deep),
                          static_cast<unsigned>(launch.threads),
                          starts_early,
                          launch.label.c_str()};
  if (conveyor_.is_dry()) return;
  if (Recording* recording = conveyor_.recording())
    recording->entries.push_back({ready, {argument.begin(), argument.end()}});
  ready.queue(argument.data(), conveyor_.kernel_stream());
}

void Launcher::start_list() {
  is_listing_ = true;
  count_ = 0;
  most_instances_ = 0;
}

void Launcher::note(const Launch& launch, const Unit& unit) {
  if (next_ == workspace_.listed.size()) workspace_.listed.emplace_back();
  ListedLaunch& listed = workspace_.listed[next_];
  if (next_++ == count_) {
    ++count_;
    listed.launch = &launch;
    listed.rows.clear();
    listed.row_words = 1;
    for (const Recipe::Blank& blank : launch.argument.blanks) listed.row_words += blank.listed_bytes / 8;
  }
  // An array of parts is filled whole, and the next member then takes the place of all but its first part.
  const std::size_t first = listed.rows.size();
  listed.rows.resize(first + listed.row_words + (unit.parts.empty() ? 0 : sizeof(kernels::BoxParts) / 8));
  std::uint64_t* const row = &listed.rows[first];
  auto* member = reinterpret_cast<std::byte*>(row + 1);
  std::optional<kernels::Tiling> tiling;
  for (const Recipe::Blank& blank : launch.argument.blanks) {
    if (blank.is_tiling && repeats_tilings_) {
      std::memcpy(member, member - 8 * listed.row_words, sizeof(kernels::Tiling));
    } else {
      blank.fill(unit, member);
    }
    if (blank.is_tiling) std::memcpy(&tiling.emplace(), member, sizeof(kernels::Tiling));
    member += blank.listed_bytes;
  }
  row[0] = blocks_of(tiling ? *tiling : launch.tiler(unit)) | static_cast<std::uint64_t>(unit.instances) << 32;
  listed.rows.resize(first + listed.row_words);
  most_instances_ = std::max(most_instances_, unit.instances);
}

void Launcher::add_rows(ListedLaunch& listed) {
  std::uint64_t total = 0;
  std::uint64_t most = 0;
  for (std::size_t row = 0; row < listed.rows.size(); row += listed.row_words) {
    total += blocks_in(listed.rows[row]);
    most = std::max(most, blocks_in(listed.rows[row]));
  }
  // Either way, at most a third of the blocks have nothing to do, and a frame has three rows on average at most.
  const std::uint64_t frames = listed.rows.size() / listed.row_words;
  listed.blocks_across = 2 * most * frames <= 3 * total ? most : (total + 2 * frames - 1) / (2 * frames);

  std::vector<std::uint64_t>& table = workspace_.list_table;
  listed.first_word = table.size();
  for (auto row = listed.rows.begin(); row != listed.rows.end(); row += static_cast<std::ptrdiff_t>(listed.row_words)) {
    for (std::uint64_t first = 0; first < blocks_in(*row); first += listed.blocks_across) {
      table.insert(table.end(), row, row + static_cast<std::ptrdiff_t>(listed.row_words));
      std::uint64_t* const own = &table[table.size() - listed.row_words];
      own[0] -= first;
      if (first == 0) continue;
      auto* member = reinterpret_cast<std::byte*>(own + 1);
      for (const Recipe::Blank& blank : listed.launch->argument.blanks) {
        const auto index = static_cast<kernels::u32>(first);
        if (blank.is_tiling) std::memcpy(member + offsetof(kernels::Tiling, first_block), &index, sizeof index);
        member += blank.listed_bytes;
      }
    }
  }
  listed.blocks_down = (table.size() - listed.first_word) / listed.row_words;
}

void Launcher::finish_list() {
  is_listing_ = false;
  const std::span<ListedLaunch> all = std::span(workspace_.listed).first(count_);
  workspace_.list_table.clear();
  for (ListedLaunch& listed : all) add_rows(listed);
  if (workspace_.list_table.empty()) return;

  Conveyor::Step step(conveyor_);
  const std::byte* const table = step.read_constant(std::as_bytes(std::span(workspace_.list_table)));
  step.upload();
  for (const ListedLaunch& listed : all) {
    if (listed.blocks_down == 0) continue;
    const std::vector<std::byte>& common = listed.launch->argument.bytes;
    const std::byte* const own = table + 8 * listed.first_word;
    alignas(16) ArgumentBytes argument;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::memcpy(std::ranges::copy(common, argument.data()).out, static_cast<const void*>(&own), sizeof own);
    queue(*listed.launch, Form::listed, static_cast<std::int64_t>(listed.blocks_across),
          static_cast<std::int64_t>(listed.blocks_down), most_instances_,
          std::span(argument).first(common.size() + sizeof own));
  }
  step.close();
}

}  // namespace pixlane::gpu

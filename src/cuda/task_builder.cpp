#include "cuda/task_builder.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "cuda/chain_kernel.hpp"
#include "cuda/expression_text.hpp"
#include "cuda/kernel_text.hpp"

namespace pixlane::gpu {
namespace {

using graph::Footprint;
using plan::ValueId;

/// Older cards need more registers for the same code, and would spill under the caps that suit newer ones.
constexpr int first_level_with_caps = 75;

bool is_gather(const plan::Value& value) {
  const graph::Stage& stage = *value.stage;
  return stage.footprint == Footprint::rows || stage.footprint == Footprint::box || stage.whole_input;
}

kernels::Tiling tiling_of(const Unit& unit, ValueId id, int channels, int width, int height, int step) {
  return tiling_over(unit.rows_of(id), unit.size(id).width * channels, width, height, step);
}

Recipe output_to(const Recipe& source, const Tiler& tiler, ValueId id, bool to_work) {
  const auto address = [=](const Unit& unit) { return to_work ? unit.work_of(id) : unit.address_of(id); };
  return compose(fmt::format("Output<{}>", source.type), {per_launch(tiler), per_launch(address), source});
}

kernels::PartAddresses part_addresses(const Unit& unit, ValueId id) {
  kernels::PartAddresses all{};
  for (std::size_t i = 0; const Unit& part : unit.parts) {
    const kernels::Address& address = part.address_of(id);
    for (std::int64_t k = 0; k < part.instances && i < kernels::max_parts; ++k)
      all.part[i++] = {address.data + k * address.instance_stride, address.stride};
    all.misalignment |= reinterpret_cast<kernels::u64>(address.data) |
                        static_cast<kernels::u64>(address.stride | address.instance_stride);
  }
  return all;
}

Recipe part_leaf(ValueId id, std::string_view sample) {
  Recipe leaf =
      per_launch([id](const Unit& unit) { return part_addresses(unit, id); }, fmt::format("Parts<{}>", sample));
  leaf.blanks[0].listed_bytes = offsetof(kernels::PartAddresses, part) + sizeof(kernels::PartAddress);
  return leaf;
}

/// `index` is the value's among those that the reduction reads.
Recipe frame_leaf(ValueId id, std::ptrdiff_t index, std::string_view sample) {
  const auto addresses = [=](const Unit& unit) {
    return kernels::FrameAddresses{
        part_addresses(unit, id),
        unit.part_table != nullptr ? unit.part_table + index * std::ssize(unit.parts) : nullptr,
        kernels::max_parts * unit.parts.front().address_of(id).instance_stride};
  };
  return per_launch(addresses, fmt::format("EachFrame<{}>", sample));
}

}  // namespace

kernels::Tiling tiling_over(Rows rows, std::int64_t samples, int width, int height, int step) {
  const auto across = static_cast<std::uint32_t>(samples + step - 1) / static_cast<std::uint32_t>(step);
  // Exact for indices below 2^31.
  const int shift = 31 + static_cast<int>(std::bit_width(across - 1));
  return {static_cast<int>(rows.begin),
          static_cast<int>(rows.end),
          static_cast<int>(samples),
          static_cast<int>(across),
          width,
          height,
          step,
          static_cast<std::uint32_t>((std::uint64_t{1} << shift) / across + 1),
          shift,
          0};
}

Recipe compose(std::string type, std::span<const Recipe> members) {
  Recipe whole{std::move(type), {}, {}};
  for (const Recipe& member : members) {
    for (const Recipe::Blank& blank : member.blanks) whole.blanks.emplace_back(blank).offset += whole.bytes.size();
    whole.bytes.insert(whole.bytes.end(), member.bytes.begin(), member.bytes.end());
  }
  return whole;
}

void TaskBuilder::materialise(ScheduleDraft& draft, Pass& pass, ValueId id) {
  const auto index = static_cast<std::size_t>(id);
  if (draft.computed_in[index] != nullptr) return;
  if (const std::optional<Chain> chain = find_chain(draft, {&id, 1})) return materialise(draft, pass, *chain);
  draft.computed_in[index] = &pass;
  TaskBuilder builder(draft, pass, id);
  if (builder.family_of(id).task != nullptr || !builder.find_stage(id)) builder.path_ = {id};
  const ValueId stage = builder.task_.stage = builder.path_.back();
  builder.fused_ = builder.path_;
  if (const Family family = builder.family_of(stage); family.task != nullptr) {
    pass.values.push_back(stage);
    family.task(builder, stage);
  } else {
    builder.takes_pixels_ = true;
    builder.task_.launches.push_back(
        builder.store(is_gather(builder[id]) ? "gather" : "pointwise", builder.computed(id)));
  }
  builder.finish_task({&id, 1});
}

void TaskBuilder::materialise(ScheduleDraft& draft, Pass& pass, const Chain& chain) {
  std::vector<ValueId> results;
  for (const Chain::Member& member : chain.members) {
    draft.computed_in[static_cast<std::size_t>(member.id)] = &pass;
    if (member.is_result) results.push_back(member.id);
  }
  TaskBuilder builder(draft, pass, results.back());
  builder.task_.stage = results.back();
  builder.task_.launches.push_back(chain_launch(builder, chain));
  builder.finish_task(results);
}

void TaskBuilder::finish_task(std::span<const ValueId> results) {
  task_.writes.assign(results.begin(), results.end());
  for (const ValueId id : results) {
    if (!draft_.stored[static_cast<std::size_t>(id)]) {
      pass_->temporaries.push_back(id);
    } else if (!(*this)[id].stage->needs_whole_image()) {
      // Nothing is known of the order in which another's kernel writes.
      pass_->writes.push_back({id, !task_.launches.back().foreign});
    }
  }
  pass_->tasks.push_back(std::move(task_));
}

void TaskBuilder::materialise_planes(ScheduleDraft& draft, Pass& pass, std::span<const ValueId> planes) {
  TaskBuilder builder(draft, pass, planes[0]);
  const ValueId whole = builder[planes[0]].inputs[0];
  draft.uses[static_cast<std::size_t>(whole)] -= static_cast<int>(planes.size()) - 1;
  builder.task_.stage = planes[0];
  builder.task_.writes.assign(planes.begin(), planes.end());
  builder.takes_pixels_ = true;
  const Recipe source = builder.source(whole);
  for (const ValueId id : planes) {
    draft.computed_in[static_cast<std::size_t>(id)] = &pass;
    pass.values.push_back(id);
    pass.writes.push_back({id, true});
    builder.fused_.push_back(id);
  }
  builder.task_.launches.push_back(builder.store_pixels("planes", source, planes));
  pass.tasks.push_back(std::move(builder.task_));
}

Family ScheduleDraft::family_of(ValueId id) const {
  const auto& merged = formulas[static_cast<std::size_t>(id)];
  return merged ? formula_family(*merged) : FamilyTable::find(program[id]);
}

std::vector<ValueId> TaskBuilder::stages_in(ValueId id) const {
  const auto& merged = draft_.formulas[static_cast<std::size_t>(id)];
  return merged ? merged->members : std::vector{id};
}

std::string TaskBuilder::define(std::string_view stem, const std::function<std::string(const std::string&)>& text) {
  std::string name = fmt::format("{}{}", stem, defined_++);
  definitions_ += text(name);
  return name;
}

bool TaskBuilder::private_to_one(ValueId id) const {
  const auto index = static_cast<std::size_t>(id);
  return !draft_.stored[index] && draft_.uses[index] == 1;
}

bool TaskBuilder::find_stage(ValueId id) {
  const Family family = family_of(id);
  if (!family.samplewise || std::ssize(path_) == max_fused_stages) return false;
  path_.push_back(id);
  if (family.task != nullptr) return true;
  for (const ValueId input : inputs_of(id)) {
    if (private_to_one(input) && find_stage(input)) return true;
  }
  path_.pop_back();
  return false;
}

bool TaskBuilder::fuses(ValueId id) const {
  if (!private_to_one(id) || family_of(id).source == nullptr) return false;
  // The schedule has seen to it that all of a window's stages fit.
  if (leaves_ == Leaves::windows) return true;
  if (std::ssize(fused_) >= max_fused_stages) return false;
  const bool is_flat = !family_of(id).pixelwise || (family_of(id).unless_gray && (*this)[id].element.channels == 1);
  if (!is_flat && !takes_pixels_ && leaves_ != Leaves::scattered) return false;
  // A chain has too few threads to hide the latency of loads from anywhere, as in a warp.
  if (loads_chain_ && (*this)[id].stage->whole_input && is_gather((*this)[id])) return false;
  if (is_gather((*this)[id])) return !has_gather_ && leaves_ == Leaves::streamed;
  const std::ptrdiff_t more = std::ssize(inputs_of(id)) - 1;
  return all_leaves_ + more <= max_leaves && (leaves_ != Leaves::frames || part_leaves_ + more <= max_part_leaves);
}

Recipe TaskBuilder::computed(ValueId id) {
  const plan::Value& value = (*this)[id];
  if (leaves_ != Leaves::windows) std::ranges::copy(stages_in(id), std::back_inserter(pass_->values));
  const int more = static_cast<int>(inputs_of(id).size()) - 1;
  all_leaves_ += more;
  if (leaves_ == Leaves::frames) part_leaves_ += more;
  has_gather_ = has_gather_ || is_gather(value);
  return family_of(id).source(*this, id);
}

const Recipe* TaskBuilder::held(const HeldValue& value) const {
  const auto found = std::find_if(held_.rbegin(), held_.rend(), [&](const auto& each) {
    const graph::Halo* const halo = each.first.halo;
    return each.first.id == value.id &&
           (halo != nullptr && value.halo != nullptr ? halo->has_border_of(*value.halo) : halo == value.halo);
  });
  return found != held_.rend() ? &found->second : nullptr;
}

std::pair<Recipe, int> TaskBuilder::loaded_source(ValueId id, int uses) {
  takes_pixels_ = loads_chain_ = true;
  pixels_ = 0;
  draft_.uses[static_cast<std::size_t>(id)] -= uses - 1;
  Recipe loaded = source(id);
  draft_.uses[static_cast<std::size_t>(id)] += uses - 1;
  return {std::move(loaded), pixels_};
}

Recipe TaskBuilder::member_source(ValueId id) {
  fused_.push_back(id);
  return computed(id);
}

void TaskBuilder::note_member(ValueId id) {
  fused_.push_back(id);
  pass_->values.push_back(id);
}

Recipe TaskBuilder::source(ValueId id) {
  if (const Recipe* known = held({id})) return *known;
  if (id == task_.stage) return *stage_source_;
  if (std::ranges::count(path_, id) > 0) return computed(id);
  if (!fuses(id)) return leaf(id, sample_name((*this)[id].element.type), leaves_ != Leaves::scattered);
  fused_.push_back(id);
  return computed(id);
}

Recipe TaskBuilder::in_memory(ValueId id, std::string_view sample) { return leaf(id, sample, false); }

Recipe TaskBuilder::small(ValueId id) { return in_memory(id, sample_name((*this)[id].element.type)); }

void TaskBuilder::note_read(ValueId id) {
  if (std::ranges::count(task_.reads, id) == 0) task_.reads.push_back(id);
  draft_.schedule.last_reader[static_cast<std::size_t>(id)] = static_cast<int>(draft_.schedule.passes.size()) - 1;
}

Recipe TaskBuilder::leaf(ValueId id, std::string_view sample, bool streamed) {
  const auto index = static_cast<std::size_t>(id);
  const bool has_parts = leaves_ == Leaves::frames || leaves_ == Leaves::windows;
  if (has_parts && std::ranges::count(pass_->gathered, id) == 0) pass_->gathered.push_back(id);
  if (leaves_ != Leaves::windows) {
    if (!draft_.stored[index]) materialise(draft_, *pass_, id);
    // A stored value of this pass is among its writes, and crosses the link a second time if it is read there.
    std::vector<Pass::Stored>& list = draft_.computed_in[index] == pass_ ? pass_->writes : pass_->reads;
    if (const auto known = std::ranges::find(list, id, &Pass::Stored::id); known != list.end()) {
      known->streamed = false;
    } else if (draft_.stored[index]) {
      list.push_back({id, streamed});
    }
  }
  note_read(id);
  if (leaves_ == Leaves::frames && has_many_frames_)
    return frame_leaf(id, std::ranges::find(pass_->gathered, id) - pass_->gathered.begin(), sample);
  if (has_parts) return part_leaf(id, sample);
  return per_launch([id](const Unit& unit) { return unit.address_of(id); }, fmt::format("Plane<{}>", sample));
}

Recipe TaskBuilder::fed_source(ValueId stage, std::int64_t frames) {
  const graph::Stage& fed_stage = *(*this)[stage].stage;
  const Leaves leaves = leaves_;
  Pass* const pass = pass_;
  leaves_ = fed_stage.footprint == Footprint::box ? Leaves::windows : Leaves::scattered;
  if (fed_stage.footprint == Footprint::box) {
    pass_->gathers.push_back(stage);
    // The executor finds the boxes in that table.
    if (fed_stage.is_small(1)) note_read((*this)[stage].inputs[1]);
  }
  if (fed_stage.merge == graph::Merge::frames) {
    leaves_ = Leaves::frames;
    has_many_frames_ = frames > kernels::max_parts;
    task_.feeder = std::make_unique<Pass>();
    task_.feeder->goals = (*this)[stage].inputs;
    pass_ = task_.feeder.get();
  }
  Recipe fed = source((*this)[stage].inputs[fed_stage.whole_input.value_or(0)]);
  leaves_ = leaves;
  pass_ = pass;
  return fed;
}

Recipe TaskBuilder::padded(const Recipe& source, ValueId like, const graph::Halo& halo) const {
  const auto padding = [=](const Unit& unit) {
    return kernels::Padding{unit.extent(like), halo.value, static_cast<kernels::Border>(halo.border)};
  };
  return compose(fmt::format("Input<{}, {}>", (*this)[like].element.channels, source.type),
                 {per_launch(padding), source});
}

Recipe TaskBuilder::shared_result(std::string_view arguments) const {
  return fixed(kernels::u64{}, fmt::format("Result<{}{}>", to_string((*this)[task_.stage].element.type), arguments));
}

Recipe TaskBuilder::output(const Recipe& computed, const Tiler& tiler) {
  stage_source_ = &computed;
  return output_to(source(result_), tiler, result_, false);
}

Launch TaskBuilder::store(std::string_view name, const Recipe& computed) {
  stage_source_ = &computed;
  const Recipe whole = source(result_);
  if (takes_pixels_ && pixels_ > 0) return store_pixels(name, whole, {&result_, 1});
  const graph::Element& element = (*this)[result_].element;
  return plain_store(name, whole, false, element.channels, size_of(element.type));
}

Launch TaskBuilder::store_work(std::string_view name, const Recipe& computed) {
  return plain_store(name, computed, true, (*this)[task_.stage].element.channels, task_.work_sample_bytes);
}

void TaskBuilder::note_pixels(int at_once, int widest_tile) {
  scalar_ = true;
  widest_tile_ = std::min(widest_tile_, widest_tile);
  if (leaves_ == Leaves::streamed) pixels_ = pixels_ == 0 ? at_once : std::min(pixels_, at_once);
}

void TaskBuilder::note_columns(int rows, int at_once) {
  if (leaves_ != Leaves::streamed) return;
  rows_at_once_ = rows_ == 1 ? at_once : std::min(rows_at_once_, at_once);
  rows_ = std::max(rows_, rows);
}

Launch TaskBuilder::store_pixels(std::string_view name, const Recipe& source, std::span<const ValueId> planes) {
  constexpr int threads = 128;
  // A thread's pixels are in registers. Those of a plane are one store, and others go through shared memory.
  constexpr unsigned most_bytes = 48;
  const ValueId id = planes[0];
  const graph::Element& element = (*this)[id].element;
  const int most = planes.size() > 1
                       ? 16 / size_of(element.type)
                       : static_cast<int>(std::bit_floor(most_bytes / static_cast<unsigned>(element.pixel_bytes())));
  const int pixels = std::min(pixels_ > 0 ? pixels_ : (scalar_ ? 2 : most), most);
  const int widest = std::min(64 * pixels, widest_tile_);
  // What they stage takes at most 12 KiB.
  const int rows = planes.size() > 1
                       ? rows_
                       : std::min(rows_, static_cast<int>(std::bit_floor(
                                             2 * most_bytes / static_cast<unsigned>(pixels * element.pixel_bytes()))));
  const int at_once = std::min(rows_at_once_, rows);
  const Tiler tiler = [=](const Unit& unit) {
    // A tile's rows are whole packs, and no more than an eighth of a wide image's last tile is idle.
    const auto row = static_cast<std::uint32_t>(unit.size(id).width);
    const int fitting = static_cast<int>(row <= 512 ? std::bit_ceil(row) : std::bit_floor(row / 4));
    int width = std::clamp(fitting, 16, widest);
    while (width > 32 * pixels && 8 * ((0 - row) & static_cast<std::uint32_t>(width - 1)) >= row) width /= 2;
    // With fewer rows for each thread, a small call still has enough threads to fill the card.
    constexpr std::int64_t enough_threads = 250'000;
    const std::int64_t all = unit.rows_of(id).count() * row * unit.call->instances(id) / pixels;
    int each = rows;
    while (each > at_once && all < each * enough_threads) each /= 2;
    return tiling_of(unit, id, 1, width, each * threads * pixels / width, width);
  };
  std::vector<Recipe> members{per_launch(tiler)};
  for (const ValueId plane : planes)
    members.push_back(per_launch([=](const Unit& unit) { return unit.address_of(plane); }));
  members.push_back(source);
  const std::string type =
      fmt::format("{}<{}, {}, {}, {}, {}, {}>", planes.size() > 1 ? "StorePlanes" : "StorePixels", threads, pixels,
                  rows, at_once, std::max<int>(static_cast<int>(planes.size()), element.channels), source.type);
  return launch(name, threads, compose(type, members), tiler, store_threads_ / threads);
}

Launch TaskBuilder::plain_store(std::string_view name, const Recipe& source, bool to_work, int channels,
                                int sample_bytes) {
  constexpr int threads = 256;
  // Fewer stores for each thread add to the cost of starting blocks, and more wait for one another's loads.
  const int samples = scalar_ ? 4 * threads : stores_ * threads * 16 / sample_bytes;
  const ValueId id = to_work ? task_.stage : result_;
  const Tiler tiler = [=](const Unit& unit) {
    const auto row = static_cast<std::uint32_t>(unit.size(id).width * channels);
    const int width = std::clamp(static_cast<int>(std::bit_ceil(row)), 16, samples / 4);
    return tiling_of(unit, id, channels, width, samples / width, width);
  };
  const Recipe stored = output_to(source, tiler, id, to_work);
  return launch(name, threads, compose(fmt::format("Store<{}, {}>", threads, stored.type), {stored}), tiler,
                store_threads_ / threads);
}

Launch TaskBuilder::launch(std::string_view name, int threads, Recipe kernel, Tiler tiler, int blocks_at_once) {
  if (kernel.bytes.size() > Recipe::max_bytes) fail<InternalError>("the argument of {} is too large", kernel.type);
  std::vector<KernelSource>& kernels = draft_.schedule.kernels;
  const std::string full_name = fmt::format("pixlane_{}", name);
  KernelParts parts{full_name,
                    kernel.type,
                    definitions_,
                    kernel.bytes.size(),
                    level(),
                    threads,
                    level() >= first_level_with_caps ? blocks_at_once : 0};
  const std::string plain = kernel_text(parts);
  for (const Recipe::Blank& blank : kernel.blanks) {
    for (std::size_t word = 0; word < blank.listed_bytes / 8; ++word)
      parts.own_words.push_back(blank.offset / 8 + word);
  }
  parts.has_patches = pass_->scope == Scope::patch;
  kernels.push_back({full_name, plain, kernel_text(parts), pass_->scope == Scope::frame});
  return {kernels.size() - 1, threads, std::move(kernel), std::move(tiler), note_stages()};
}

Launch TaskBuilder::foreign_launch(std::function<void(const Unit&, Stream)> queue) {
  draft_.schedule.has_foreign_launch = true;
  return {0, 0, {}, {}, note_stages(), std::move(queue)};
}

std::string TaskBuilder::note_stages() {
  task_.stages.clear();
  for (const ValueId id : fused_) std::ranges::copy(stages_in(id), std::back_inserter(task_.stages));
  std::ranges::sort(task_.stages);
  std::string label;
  for (const ValueId id : plan::last_of_each_operator(draft_.program, task_.stages))
    label += (label.empty() ? "" : " | ") + (*this)[id].label.text();
  return label;
}

Tiler TaskBuilder::tiles(int width, int height) const {
  const ValueId domain = draft_.program.domain(task_.stage);
  return [=, id = task_.stage, channels = (*this)[domain].element.channels](const Unit& unit) {
    return tiling_over(unit.rows_of(id), unit.size(domain).width * channels, width, height, width);
  };
}

Tiler TaskBuilder::tiles_of(ValueId id, int width, int height) const {
  return [=, channels = (*this)[id].element.channels](const Unit& unit) {
    return tiling_of(unit, id, channels, width, height, width);
  };
}

Tiler TaskBuilder::result_tiles(int width, int height) const {
  const graph::Element& element = (*this)[task_.stage].element;
  // Whole packs of the narrowest samples keep the input tile aligned too.
  constexpr int overlap = 16;
  return [=, id = task_.stage, result = result_, channels = element.channels](const Unit& unit) {
    const kernels::Address& to = unit.address_of(result);
    const bool aligned = (reinterpret_cast<std::intptr_t>(to.data) | to.stride | to.instance_stride) % 16 == 0;
    return tiling_of(unit, id, channels, width, height, aligned ? width : width - overlap);
  };
}

std::size_t TaskBuilder::table(std::span<const std::byte> bytes) {
  std::vector<std::byte>& tables = draft_.schedule.tables;
  const auto offset = static_cast<std::size_t>(round_up(std::ssize(tables), 16));
  tables.resize(offset);
  tables.insert(tables.end(), bytes.begin(), bytes.end());
  return offset;
}

void TaskBuilder::finish_whole_image(WholeImage whole, Launch emit) {
  pass_->whole_images.push_back(std::move(whole));
  Pass& emission = pass_->emissions.emplace_back();
  emission.scope = pass_->scope;
  emission.domain = result_;
  emission.goals.push_back(result_);
  emission.writes.push_back({result_, true});
  emission.tasks.emplace_back().launches.push_back(std::move(emit));
}

}  // namespace pixlane::gpu

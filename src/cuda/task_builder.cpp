#include "cuda/task_builder.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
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
    all.part[i++] = {address.data, address.stride};
    all.misalignment |= reinterpret_cast<kernels::u64>(address.data) | static_cast<kernels::u64>(address.stride);
  }
  return all;
}

}  // namespace

kernels::Tiling tiling_over(Rows rows, std::int64_t samples, int width, int height, int step) {
  const auto across = static_cast<std::uint32_t>(ceil_div(samples, step));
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
          shift};
}

Recipe compose(std::string type, std::span<const Recipe> members) {
  Recipe whole{std::move(type), {}, {}};
  for (const Recipe& member : members) {
    for (const auto& [offset, fill] : member.blanks) whole.blanks.push_back({whole.bytes.size() + offset, fill});
    whole.bytes.insert(whole.bytes.end(), member.bytes.begin(), member.bytes.end());
  }
  return whole;
}

void TaskBuilder::materialise(ScheduleDraft& draft, Pass& pass, ValueId id) {
  const auto index = static_cast<std::size_t>(id);
  if (draft.computed_in[index] != nullptr) return;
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
  builder.task_.writes = {id};
  if (!draft.stored[index]) {
    pass.temporaries.push_back(id);
  } else if (!builder[id].stage->needs_whole_image()) {
    // Nothing is known of the order in which another's kernel writes.
    pass.writes.push_back({id, !builder.task_.launches.back().foreign});
  }
  pass.tasks.push_back(std::move(builder.task_));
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

Family TaskBuilder::family_of(ValueId id) const {
  const auto& merged = draft_.formulas[static_cast<std::size_t>(id)];
  return merged ? formula_family(*merged) : FamilyTable::find((*this)[id]);
}

std::vector<ValueId> TaskBuilder::stages_in(ValueId id) const {
  const auto& merged = draft_.formulas[static_cast<std::size_t>(id)];
  return merged ? merged->members : std::vector{id};
}

std::string TaskBuilder::define(const std::function<std::string(const std::string&)>& text) {
  std::string name = fmt::format("Formula{}", formulas_++);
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

Recipe TaskBuilder::source(ValueId id) {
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
  if (leaves_ == Leaves::windows) {
    if (std::ranges::count(pass_->gathered, id) == 0) pass_->gathered.push_back(id);
  } else {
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
  if (leaves_ == Leaves::frames || leaves_ == Leaves::windows) {
    return per_launch([id](const Unit& unit) { return part_addresses(unit, id); }, fmt::format("Parts<{}>", sample));
  }
  return per_launch([id](const Unit& unit) { return unit.address_of(id); }, fmt::format("Plane<{}>", sample));
}

Recipe TaskBuilder::fed_source(ValueId stage) {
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

Launch TaskBuilder::store_pixels(std::string_view name, const Recipe& source, std::span<const ValueId> planes) {
  constexpr int threads = 256;
  // A thread's pixels are in registers. Those of a plane are one store, and others go through shared memory.
  constexpr unsigned most_bytes = 48;
  const ValueId id = planes[0];
  const graph::Element& element = (*this)[id].element;
  const int most = planes.size() > 1
                       ? 16 / size_of(element.type)
                       : static_cast<int>(std::bit_floor(most_bytes / static_cast<unsigned>(element.pixel_bytes())));
  const int pixels = std::min(pixels_ > 0 ? pixels_ : (scalar_ ? 2 : most), most);
  const int widest = std::min(64 * pixels, widest_tile_);
  const Tiler tiler = [=](const Unit& unit) {
    // A tile's rows are whole packs, and no more than an eighth of a wide image's last tile is idle.
    const auto row = static_cast<std::uint32_t>(unit.size(id).width);
    const int fitting = static_cast<int>(row <= 512 ? std::bit_ceil(row) : std::bit_floor(row / 4));
    const int width = std::clamp(fitting, 16, widest);
    return tiling_of(unit, id, 1, width, threads * pixels / width, width);
  };
  std::vector<Recipe> members{per_launch(tiler)};
  for (const ValueId plane : planes)
    members.push_back(per_launch([=](const Unit& unit) { return unit.address_of(plane); }));
  members.push_back(source);
  const std::string type =
      fmt::format("{}<{}, {}, {}, {}>", planes.size() > 1 ? "StorePlanes" : "StorePixels", threads, pixels,
                  std::max<int>(static_cast<int>(planes.size()), element.channels), source.type);
  return launch(name, threads, compose(type, members), tiler, store_blocks_);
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
                store_blocks_);
}

Launch TaskBuilder::launch(std::string_view name, int threads, Recipe kernel, Tiler tiler, int blocks_at_once) {
  if (kernel.bytes.size() > Recipe::max_bytes) fail<InternalError>("the argument of {} is too large", kernel.type);
  std::vector<KernelSource>& kernels = draft_.schedule.kernels;
  const std::string full_name = fmt::format("pixlane_{}", name);
  kernels.push_back({full_name, kernel_text({full_name, kernel.type, definitions_, kernel.bytes.size(), level(),
                                             threads, level() >= first_level_with_caps ? blocks_at_once : 0})});
  return {kernels.size() - 1, threads, std::move(kernel), std::move(tiler), note_stages()};
}

Launch TaskBuilder::foreign_launch(std::function<void(const Unit&, Stream)> queue) {
  return {0, 0, {}, {}, note_stages(), std::move(queue)};
}

std::string TaskBuilder::note_stages() {
  task_.stages.clear();
  for (const ValueId id : fused_) std::ranges::copy(stages_in(id), std::back_inserter(task_.stages));
  std::ranges::sort(task_.stages);
  std::string label;
  for (const ValueId id : plan::last_of_each_operator(draft_.program, task_.stages))
    label += (label.empty() ? "" : " | ") + (*this)[id].label;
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

#include "cuda/chain_kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cuda/expression_text.hpp"
#include "cuda/stages/tiling.hpp"
#include "cuda/task_builder.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

constexpr std::string_view chain_template = R"(template <{classes}>
struct {name} {{
Tiling tiling;
Extent size;
{members}
__forceinline__ void operator()() const {{
alignas(16) __shared__ u8 shared[{shared_bytes}];
using Block = ChainBlock<{threads}, {pixels}, {margin}>;
const Block block(tiling, size);
{loads}
u32 held[{held_words}];
Context context;
context.held = held;
{prepares}
wait_for_copies();
{phases}
}}
}};
)";

std::string text_of(Size size) { return fmt::format("{{{}, {}}}", size.height, size.width); }

class ChainWriter {
 public:
  ChainWriter(TaskBuilder& build, const Chain& chain) : build_(build), chain_(chain), root_(chain.members.back().id) {}

  Launch run() && {
    Chain shapes = chain_;
    shapes.members.clear();
    const Tiler tiler = [shapes, id = root_](const Unit& unit) {
      return chain_tiling(shapes, unit.rows_of(id), unit.size(id).width, unit.call->instances(id));
    };
    const auto size = [id = root_, split = chain_.split](const Unit& unit) {
      return kernels::Extent{unit.extent(id).height, unit.extent(id).width * split};
    };
    members_ = {per_launch(tiler), per_launch(size)};
    for (std::size_t tile = 0; tile < chain_.tiles.size(); ++tile) add_tile(tile);
    for (int phase = 1; phase < std::ssize(chain_.reaches); ++phase) {
      add_borders(phase - 1);
      add_phase(phase);
    }

    const std::string name = build_.define("Chain", [&](const std::string& own_name) {
      return fmt::format(
          fmt::runtime(chain_template), fmt::arg("classes", fmt::format("{}", fmt::join(classes_, ", "))),
          fmt::arg("name", own_name), fmt::arg("members", declarations_), fmt::arg("shared_bytes", chain_.shared_bytes),
          fmt::arg("threads", Chain::threads), fmt::arg("pixels", chain_.pixels), fmt::arg("margin", chain_.margin),
          fmt::arg("loads", loads_), fmt::arg("held_words", std::max(held_words_, 1)), fmt::arg("prepares", prepares_),
          fmt::arg("phases", phases_));
    });
    return build_.launch("chain", Chain::threads,
                         compose(fmt::format("{}<{}>", name, fmt::join(types_, ", ")), members_), tiler,
                         chain_.blocks_at_once);
  }

 private:
  const graph::Element& element(ValueId id) const { return build_[id].element; }
  int channels_of(ValueId id) const { return chain_.channels_of(element(id)); }

  /// Gives the name of a new member of the kernel's argument.
  std::string add_member(const Recipe& recipe) {
    members_.push_back(recipe);
    types_.push_back(recipe.type);
    classes_.push_back(fmt::format("class M{}", types_.size()));
    declarations_ += fmt::format("M{0} m{0};\n", types_.size());
    return fmt::format("m{}", types_.size());
  }

  void add_tile(std::size_t index) {
    const Chain::Tile& tile = chain_.tiles[index];
    const ValueId id = tile.value;
    const std::string load = tile.first_phase == 0 ? add_load(index) : "";
    loads_ += fmt::format("const ChainTile<{}, {}, {}, {}, {}, Block> t{}(shared + {}, block, {}, {});\n",
                          sample_name(element(id).type), channels_of(id), element(id).channels, tile.side, tile.step,
                          index, tile.offset, tile.written.height, load.empty() ? "{}" : load + ".skew()");
    if (!load.empty())
      loads_ += fmt::format("{}.fill(t{}, block.around({}), size.width);\n", load, index, text_of(tile.reach));
  }

  /// Gives the name of the member that fills a tile from memory.
  std::string add_load(std::size_t index) {
    const ValueId id = chain_.tiles[index].value;
    int uses = 0;
    for (const Chain::Member& member : chain_.members) {
      for (const Chain::Read& read : member.reads)
        uses += read.tile != index ? 0 : (read.halo && !member.window ? 2 : 1);
    }
    const auto [source, pixels] = build_.loaded_source(id, uses);
    // A source of whole pixels has several loads in flight by itself.
    const int batch = pixels > 0 ? 1 : 2;
    const std::string type = is_plane(source)
                                 ? fmt::format("TileCopy<{}, {}>", Chain::threads, source.type)
                                 : fmt::format("TileLoad<{}, {}, {}, {}>", Chain::threads,
                                               std::min(pixels, widest_load(element(id))), batch, source.type);
    return add_member(compose(type, {present_rows(id), source}));
  }

  void add_borders(int phase) {
    std::string borders;
    Size reach;
    for (std::size_t index = 0; index < chain_.tiles.size(); ++index) {
      const Chain::Tile& tile = chain_.tiles[index];
      if (tile.first_phase != phase || !tile.halo) continue;
      const Recipe padding =
          fixed(kernels::Padding{{}, tile.halo->value, static_cast<kernels::Border>(tile.halo->border)}, "Padding");
      borders += fmt::format("t{0}.add_border(block.around({1}, {2}), {{size, {3}.value, {3}.border}});\n", index,
                             text_of(tile.reach), text_of(chain_.reach_of(*tile.halo)), add_member(padding));
      reach = {std::max(reach.height, tile.reach.height), std::max(reach.width, tile.reach.width)};
    }
    phases_ += "__syncthreads();\n";
    if (!borders.empty())
      phases_ += fmt::format("if (block.meets_edge({})) {{\n{}__syncthreads();\n}}\n", text_of(reach), borders);
  }

  /// Sets registers aside for `rows` rows of a value, with `more` samples on each side. Gives the first of them.
  int hold(ValueId id, int more, int rows) {
    const int words = (chain_.pixels * channels_of(id) + 2 * more) * size_of(element(id).type) / 4;
    return std::exchange(held_words_, held_words_ + rows * words);
  }

  Recipe held_source(ValueId id, int first, int more = 0, int top = 0) const {
    return fixed(kernels::u64{}, fmt::format("Held<{}, {}, {}, {}, {}>", sample_name(element(id).type), first,
                                             element(id).channels, more, top));
  }

  /// The statements that bring what a pointwise stage or a formula reads from tiles into registers.
  std::string read_tiles(const Chain::Member& member) {
    std::string text;
    for (const Chain::Read& read : member.reads) {
      if (!read.tile) continue;
      const graph::Halo halo = read.halo.value_or(graph::Halo{});
      const int more = read.halo ? chain_.tiles[*read.tile].side : 0;
      build_.hold({read.value, read.halo ? &*read.halo : nullptr},
                  held_source(read.value, held_words_, more, halo.top));
      for (int dy = -halo.top; dy <= halo.bottom; ++dy)
        text += fmt::format("hold<{}>(held, t{}.template row<{}>(y + {}));\n", hold(read.value, more, 1), *read.tile,
                            more, dy);
    }
    return text;
  }

  /// Gives a window the rows before its first result. `opening` is that call up to the row's offset.
  static std::string first_rows(const std::string& opening, const graph::Halo& halo, std::size_t tile) {
    std::string loop =
        fmt::format("#pragma unroll 1\nfor (int dy = {}; dy < {}; ++dy) {}dy);\n", -halo.top, halo.bottom, opening);
    // Written out, they lose what only earlier results would need. Many of them take seconds to compile.
    constexpr int most_written_out = 15;
    if (halo.height() > most_written_out) return loop;
    std::string text;
    for (int dy = -halo.top; dy < halo.bottom; ++dy) text += fmt::format("{}{});\n", opening, dy);
    // Where each row has its own test for skew, the compiler loads them all before it uses any, so many would spill.
    constexpr int most_tested = 5;
    if (halo.height() <= most_tested) return text;
    return fmt::format("if (t{}.skew.any()) {{\n{}}} else {{\n{}}}\n", tile, loop, text);
  }

  void add_phase(int phase) {
    std::string starts;
    std::string steps;
    std::string puts;
    double work = 0;
    for (const Chain::Member& member : chain_.members) {
      if (member.phase != phase) continue;
      const ValueId id = member.id;
      work += member.work * chain_.pixels / chain_.split;
      if (member.window) {
        const std::string name = add_member(member.window->recipe);
        const graph::Halo& halo = build_[id].stage->halo;
        const std::size_t tile = member.reads[0].tile.value_or(0);
        starts += fmt::format("auto s{} = {}.start(t{});\n", id, name, tile);
        starts += first_rows(fmt::format("{}.next(s{}, t{}, walk.begin + ", name, id, tile), halo, tile);
        steps += fmt::format("const auto v{0} = {1}.next(s{0}, t{2}, y + {3});\n", id, name, tile, halo.bottom);
        build_.note_member(id);
      } else {
        steps += read_tiles(member);
        const std::string name = add_member(build_.member_source(id));
        prepares_ += name + ".prepare(context);\n";
        steps += fmt::format("const auto v{} = {}.template load<{}, Access::aligned>(context, y, block.x * {});\n", id,
                             name, chain_.pixels * channels_of(id), channels_of(id));
      }
      build_.hold({id}, held_source(id, held_words_));
      steps += fmt::format("hold<{}>(held, v{});\n", hold(id, 0, 1), id);
      puts += puts_of(member, starts);
    }
    // Two rows at a time save moving what the windows remember from register to register, and take twice the code.
    constexpr double most_unrolled_work = 300;
    phases_ += fmt::format(
        "if (const RowRange walk = block.walk({}); walk.begin < walk.end) {{\n{}#pragma unroll {}\n"
        "for (int y = walk.begin; y < walk.end; ++y) {{\n{}{}}}\n}}\n",
        text_of(chain_.reaches[static_cast<std::size_t>(phase)]), starts, work < most_unrolled_work ? 2 : 1, steps,
        puts);
  }

  /// Adds to `starts` what they need before the first row.
  std::string puts_of(const Chain::Member& member, std::string& starts) {
    const ValueId id = member.id;
    std::string text;
    for (std::size_t index = 0; index < chain_.tiles.size(); ++index) {
      if (chain_.tiles[index].value == id) text += fmt::format("t{}.put(y, v{});\n", index, id);
    }
    if (!member.is_result) return text;
    const std::string address =
        add_member(per_launch([=](const Unit& unit) { return unit.address_of(id); }, "Address"));
    starts += fmt::format("RowStore<{}, {}, Block> r{}(block, shared + {}, {}, walk.begin);\n",
                          chain_.pixels * chain_.pixel_bytes_of(element(id)), chain_.staging_room, id,
                          chain_.staging_offset, address);
    const bool has_halo = chain_.reaches[static_cast<std::size_t>(member.phase)].height > 0;
    return text +
           fmt::format("r{0}.next(v{0}, {1});\n", id, has_halo ? "inside(y - block.tile.y, block.tile.rows)" : "true");
  }

  TaskBuilder& build_;
  const Chain& chain_;
  ValueId root_;
  std::vector<Recipe> members_;
  std::vector<std::string> types_;
  std::vector<std::string> classes_;
  std::string declarations_;
  std::string loads_;
  std::string prepares_;
  std::string phases_;
  int held_words_ = 0;
};

}  // namespace

Launch chain_launch(TaskBuilder& build, const Chain& chain) { return ChainWriter(build, chain).run(); }

}  // namespace pixlane::gpu

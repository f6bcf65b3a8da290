// Pools and the overlap of strided rows.
#include <gtest/gtest.h>

#include <algorithm>
#include <pixlane/error.hpp>

#include "core/overlap.hpp"
#include "core/pool.hpp"
#include "support/random.hpp"

namespace pixlane::test {
namespace {

/// Has `capacity` bytes to give, and says how many are out.
class Limited : public Allocator {
 public:
  Limited(std::int64_t capacity, std::int64_t& given) : capacity_(capacity), given_(given) {}

  std::byte* allocate(std::int64_t bytes) override {
    if (given_ + bytes > capacity_) return nullptr;
    given_ += bytes;
    return new std::byte;
  }
  void deallocate(std::byte* data, std::int64_t bytes) noexcept override {
    given_ -= bytes;
    delete data;
  }

 private:
  std::int64_t capacity_;
  std::int64_t& given_;
};

TEST(Pool, ReusesABlockAndEmptiesItsCacheBeforeItFails) {
  std::int64_t given = 0;
  Pool pool("test", std::make_unique<Limited>(1 << 20, given));
  for (int i = 0; i < 3; ++i) pool.take(300000);
  EXPECT_EQ(pool.stats().allocations, 1);
  const Block large = pool.take(900000);
  EXPECT_EQ(given, large.bytes());
  EXPECT_THROW(pool.take(300000), MemoryError);
}

TEST(Pool, KeepsUnderItsCapAndLevelsOffWithoutOne) {
  std::int64_t given = 0;
  Pool pool("test", std::make_unique<Limited>(std::int64_t{1} << 40, given));
  Random random(1);
  for (const std::int64_t cap : {0, 1500000}) {
    pool.set_limit(cap);
    for (int i = 0; i < 2000; ++i) {
      pool.take(random.between(1, 1 << 20));
      ASSERT_LE(given, cap > 0 ? cap : 2 << 20);
    }
  }
  pool.release();
  EXPECT_EQ(given, 0);
}

TEST(Pool, FreesNothingWhenABlockComesBack) {
  std::int64_t given = 0;
  Pool pool("test", std::make_unique<Limited>(std::int64_t{1} << 40, given));
  Random random(3);
  for (int i = 0; i < 2000; ++i) {
    Block block = pool.take(random.between(1, 1 << 20));
    const std::int64_t before = given;
    block = {};
    ASSERT_EQ(given, before);
  }
}

TEST(Overlap, IsExact) {
  Random random(2);
  for (int trial = 0; trial < 20000; ++trial) {
    const auto extent = [&] {
      return Extent{random.between(0, 40), random.between(0, 15), random.between(1, 5), random.between(1, 6)};
    };
    const Extent a = extent();
    const Extent b = extent();
    bool expected = false;
    for (std::int64_t i = 0; i < a.rows * b.rows; ++i) {
      const std::int64_t distance = b.first + i / a.rows * b.stride - a.first - i % a.rows * a.stride;
      expected = expected || (distance < a.row_bytes && -distance < b.row_bytes);
    }
    ASSERT_EQ(overlap(a, b), expected) << trial;
  }
}

TEST(Overlap, AmongManyIsThatOfSomePair) {
  Random random(3);
  OverlapFinder finder;
  int found = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const std::int64_t stride = random.between(10, 40);
    std::vector<Access> accesses(static_cast<std::size_t>(random.between(2, 7)));
    for (Access& access : accesses) {
      access = {{random.between(0, 200), random.one_in(5) ? random.between(0, 40) : stride, random.between(1, 6),
                 random.between(1, 4)},
                random.one_in(2),
                random.between(0, 3)};
    }
    std::ranges::sort(accesses, {}, [](const Access& access) { return access.extent.first; });
    const auto clash = [](const Access& a, const Access& b) {
      return a.owner != b.owner && (a.writes || b.writes) && overlap(a.extent, b.extent);
    };
    const bool expected = std::ranges::any_of(accesses, [&](const Access& a) {
      return std::ranges::any_of(accesses, [&](const Access& b) { return clash(a, b); });
    });
    const auto pair = finder.find(accesses);
    ASSERT_EQ(pair.has_value(), expected) << trial;
    if (pair) {
      ASSERT_TRUE(clash(accesses[pair->first], accesses[pair->second])) << trial;
      ++found;
    }
  }
  EXPECT_GT(found, 2000);
}

// The columns of one tall array. Comparing each with each, or going through all their rows, would take hours.
TEST(Overlap, AmongManyInterleavedFramesIsFoundAtOnce) {
  constexpr std::int64_t frames = 300000;
  std::vector<Access> accesses;
  for (std::int64_t frame = 0; frame < frames; ++frame)
    accesses.push_back({{8 * frame, 8 * frames, 1 << 20, 8}, true, frame});
  EXPECT_FALSE(OverlapFinder().find(accesses));
  accesses.back().extent.row_bytes = 9;
  EXPECT_TRUE(OverlapFinder().find(accesses));
}

}  // namespace
}  // namespace pixlane::test

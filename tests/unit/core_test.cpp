// Pools and the overlap of strided rows.
#include <gtest/gtest.h>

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

}  // namespace
}  // namespace pixlane::test

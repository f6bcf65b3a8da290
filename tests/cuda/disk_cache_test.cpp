#include "cuda/disk_cache.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "support/files.hpp"
#include "support/system.hpp"

namespace pixlane::test {
namespace {

namespace fs = std::filesystem;
using gpu::DiskCache;

const std::string binary("\0\1\2 kernel", 10);

TEST(DiskCache, GivesBackWhatWasStoredUnderTheKey) {
  const ScratchFolder scratch;
  DiskCache(scratch / "new/folder").store("key", binary);
  EXPECT_EQ(DiskCache(scratch / "new/folder").find("key"), binary);
  EXPECT_EQ(DiskCache(scratch / "new/folder").find("other"), std::nullopt);
  EXPECT_EQ(scratch.files().size(), 1);
}

TEST(DiskCache, IgnoresAndReplacesADamagedEntry) {
  const ScratchFolder scratch;
  const DiskCache cache(scratch.path());
  cache.store("key", binary);
  const std::string name = scratch.files()[0];
  const std::string whole = contents_of(scratch / name);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      scratch.write(name, damaged);
      EXPECT_EQ(cache.find("key"), std::nullopt) << at;
    }
  }
  cache.store("key", binary);
  EXPECT_EQ(cache.find("key"), binary);
}

TEST(DiskCache, DropsItsOwnLeastRecentlyUsedEntries) {
  const ScratchFolder scratch;
  scratch.write("notes.txt", std::string(5000, 'x'));
  const DiskCache cache(scratch.path(), 2500);
  for (const char* key : {"a", "b"}) cache.store(key, std::string(1000, 'x'));
  for (const std::string& name : scratch.files()) {
    fs::last_write_time(scratch / name, fs::file_time_type::clock::now() - std::chrono::hours(1));
  }
  cache.find("a");
  cache.store("c", std::string(1000, 'x'));
  EXPECT_TRUE(cache.find("a") && cache.find("c"));
  EXPECT_FALSE(cache.find("b"));
  EXPECT_TRUE(fs::exists(scratch / "notes.txt"));
}

TEST(DiskCache, DoesNotTrustAFolderThatOthersCanWrite) {
  const ScratchFolder scratch;
  DiskCache(scratch.path()).store("key", binary);
  let_anyone_write(scratch.path());
  EXPECT_EQ(DiskCache(scratch.path()).find("key"), std::nullopt);
}

TEST(DiskCache, WorksOnWithoutAFolder) {
  const ScratchFolder scratch;
  const DiskCache never_made(scratch.write("file", "") + "/below");
  const DiskCache removed(scratch / "gone");
  fs::remove(scratch / "gone");
  for (const DiskCache& cache : {never_made, removed}) {
    cache.store("key", binary);
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
}

TEST(DiskCache, AReaderSeesOneWritersWholeEntry) {
  const ScratchFolder scratch;
  const DiskCache cache(scratch.path());
  const std::vector<std::string> values{std::string(50000, 'a'), std::string(70000, 'b')};
  cache.store("key", values[0]);
  std::vector<std::jthread> writers;
  writers.reserve(values.size());
  for (const std::string& value : values) {
    writers.emplace_back([&] {
      for (int i = 0; i < 50; ++i) cache.store("key", value);
    });
  }
  for (int i = 0; i < 100; ++i) ASSERT_EQ(std::ranges::count(values, cache.find("key").value_or("")), 1);
}

}  // namespace
}  // namespace pixlane::test

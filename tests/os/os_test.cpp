// What src/os promises on every system. The program is its own child: see `main`.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <thread>

#include "os/child.hpp"
#include "os/library.hpp"
#include "os/memory.hpp"
#include "os/private_folder.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"
#include "os/windows/processor_groups.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

namespace pixlane::test {
namespace {

using Names = std::vector<std::string>;

/// No code page has all of these letters, and the last takes two units of UTF-16.
const std::string unicode = "é 画像 \U0001F600";

std::string every_byte() {
  std::string bytes(256, '\0');
  std::iota(bytes.begin(), bytes.end(), '\0');
  return bytes + "\r\n";
}

std::string rest_of(const os::File& file, std::optional<std::int64_t> offset = {}) {
  std::string all;
  std::array<char, 100> piece{};
  while (const std::int64_t got = file.read_some(piece.data(), std::ssize(piece), offset)) {
    all.append(piece.data(), static_cast<std::size_t>(got));
    if (offset) *offset += got;
  }
  return all;
}

void replace(const std::string& path, const std::string& bytes) {
  os::Replacement replacement(path);
  replacement.file().write(bytes.data(), std::ssize(bytes));
  replacement.commit();
}

template <class Action>
int error_of(const Action& action) {
  try {
    action();
    return 0;
  } catch (const IoError& error) {
    return error.code();
  }
}

TEST(Files, KeepUnicodeNamesAndEveryByte) {
  const ScratchFolder scratch;
  const std::string name = unicode + "/" + unicode + ".bin";
  replace(scratch / name, every_byte());
  EXPECT_EQ(scratch.files(), Names{name});
  const os::File file = os::File::open_to_read(scratch / name);
  EXPECT_EQ(file.size(), 258);
  EXPECT_EQ(rest_of(file), every_byte());
  EXPECT_EQ(rest_of(file, 250), every_byte().substr(250));
}

TEST(Files, AreReplacedOnlyOnCommitAndEvenWhileOpen) {
  const ScratchFolder scratch;
  const std::string path = scratch.write("a", "old");
  const os::File reader = os::File::open_to_read(path);
  const std::optional<os::FileId> before = os::regular_file_id(path);
  os::Replacement(path).file().write("dropped", 7);
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_EQ(scratch.files(), Names{"a"});
  EXPECT_EQ(os::regular_file_id(scratch / "./a"), before);
  replace(path, "new");
  EXPECT_EQ(contents_of(path), "new");
  EXPECT_EQ(rest_of(reader), "old");
  EXPECT_NE(os::regular_file_id(path), before);
}

TEST(Files, FailWithTheSameNumbersEverywhere) {
  const ScratchFolder scratch;
  EXPECT_EQ(error_of([&] { os::File::open_to_read(scratch / "no/file"); }), ENOENT);
  EXPECT_EQ(error_of([&] { rest_of(os::File::open_to_read(scratch.path())); }), EISDIR);
  EXPECT_EQ(error_of([&] { replace(scratch.path(), ""); }), EISDIR);
  EXPECT_EQ(os::regular_file_id(scratch.path()), std::nullopt);
}

TEST(Files, AScratchFileLastsAsLongAsItsDuplicates) {
  os::File file = os::File::scratch("scratch");
  file.write("b", 1, 1);
  file.write("a", 1, 0);
  std::optional<os::File> copy = file.duplicate();
  file = {};
  const std::string path = copy->path();
  EXPECT_EQ(contents_of(path), "ab");
  copy.reset();
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Files, AreFoundByShellPatterns) {
  const ScratchFolder scratch;
  for (const std::string& name : Names{"a1.png", "a2.png", "b1.jpg", ".a3.png", "x/a1.png", unicode + "/c.png"})
    scratch.write(name, "");
  const auto found = [&](const std::string& pattern) {
    Names names = os::glob(scratch / pattern);
    for (std::string& name : names) name.erase(0, scratch.path().size() + 1);
    std::ranges::sort(names);
    return names;
  };
  EXPECT_EQ(found("*.png"), (Names{"a1.png", "a2.png"}));
  EXPECT_EQ(found("?1.{png,jpg}"), (Names{"a1.png", "b1.jpg"}));
  EXPECT_EQ(found("[a-b][!1].*g"), Names{"a2.png"});
  EXPECT_EQ(found("*/*.png"), (Names{"x/a1.png", unicode + "/c.png"}));
  EXPECT_EQ(found("*/a1.png"), Names{"x/a1.png"});
  EXPECT_EQ(found("*.tif"), Names{});
}

TEST(Children, GetTheirArgumentsFilesAndBinaryPipes) {
  set_environment("PATH", os::own_folder().string().c_str());
  const os::File file = os::File::scratch("scratch");
  file.write("file", 4);
  const std::string awkward = R"(a "b" \" c\)";
  os::Child child({"pixlane_os_tests", "echo", os::Child::path_to(file, 0), awkward, ""}, {&file}, "child");
  EXPECT_TRUE(child.write(every_byte().data(), 258));
  EXPECT_EQ(child.wait(), std::nullopt);
  EXPECT_EQ(rest_of(child.take_output()), "file|" + awkward + "||" + every_byte());
  EXPECT_FALSE(child.write("late", 4));

  EXPECT_EQ(os::Child({"pixlane_os_tests", "fail"}, {}, "child").wait(), "its exit status is 3");
  EXPECT_THROW(os::Child({"no-such-program"}, {}, "child"), os::MissingProgram);
}

TEST(Process, ReadsItsEnvironmentAsUtf8) {
  const std::string value = unicode + std::string(1000, 'x');
  set_environment("PIXLANE_TEST", value.c_str());
  EXPECT_EQ(os::environment("PIXLANE_TEST"), value);
  set_environment("PIXLANE_TEST", nullptr);
  EXPECT_EQ(os::environment("PIXLANE_TEST"), "");
}

TEST(Libraries, AreNoticedWhenTheyLoad) {
#ifdef _WIN32
  const auto [name, function] = std::pair("version.dll", "VerQueryValueW");
#else
  const auto [name, function] = std::pair("libBrokenLocale.so.1", "__ctype_get_mb_cur_max");
#endif
  const unsigned long long before = os::library_loads();
  EXPECT_FALSE(os::library_is_loaded(name));
  const os::Library library(name);
  EXPECT_NE(library.find<void (*)()>(function), nullptr) << library.error();
  EXPECT_TRUE(os::library_is_loaded(name));
  EXPECT_NE(os::library_loads(), before);
  EXPECT_TRUE(os::Library("no-such-library").error().starts_with("no-such-library: "));
}

TEST(Folders, ArePrivateUntilOthersMayWrite) {
  const ScratchFolder scratch;
  EXPECT_TRUE(os::ensure_private_folder(scratch / ("new/" + unicode)));
  let_anyone_write(scratch / ("new/" + unicode));
  EXPECT_FALSE(os::ensure_private_folder(scratch / ("new/" + unicode)));
}

TEST(Memory, IsAlignedAndWritable) {
  for (const std::int64_t bytes : {100, 5 << 20}) {
    std::byte* const data = os::allocate(bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data) % 64, 0);
    std::fill_n(data, bytes, std::byte{1});
    os::deallocate(data, bytes);
  }
}

TEST(Threads, AWorkerWakesASleeper) {
  static std::atomic<std::uint32_t> word = 0;
  const auto body = [](void* /*argument*/) -> void* {
    word = os::is_first_thread() ? 1 : 2;
    os::wake_all(word);
    return nullptr;
  };
  ASSERT_TRUE(os::start_worker_thread(body, nullptr));
  while (word == 0) os::sleep_while(word, 0);
  EXPECT_EQ(word, 2);
  EXPECT_TRUE(os::is_first_thread());
  EXPECT_GE(os::usable_cores(), 1);
}

/// MinGW has had runtimes that free a thread's variables before they run their destructors.
TEST(Threads, DestroyTheirVariablesWhileThoseAreWhole) {
  static int whole = 0;
  struct Variable {
    std::array<int, 8> numbers{1, 2, 3, 4, 5, 6, 7, 8};
    ~Variable() { whole += std::accumulate(numbers.begin(), numbers.end(), 0) == 36 ? 1 : 0; }
  };
  for (int i = 0; i < 20; ++i) std::jthread([] { [[maybe_unused]] thread_local const Variable variable; }).join();
  EXPECT_EQ(whole, 20);
}

TEST(Threads, FillTheirOwnProcessorGroupAndThenTheOthers) {
  constexpr std::array cores{64, 64, 8};
  const auto group = [&](int thread) { return os::group_of_thread(thread, cores, 1); };
  EXPECT_EQ(std::vector({group(0), group(63), group(64), group(71), group(72), group(135), group(136)}),
            std::vector<std::size_t>({1, 1, 2, 2, 0, 0, 1}));
}

/// Writes the contents of the file `words[0]`, the other words, and then all of its input.
int echo(const Names& words) {
  std::string text = contents_of(words[0]) + "|";
  for (std::size_t i = 1; i < words.size(); ++i) text += words[i] + "|";
  const os::File output = os::File::standard_output();
  output.write(text.data(), std::ssize(text));
  os::File::standard_input().copy_to(output);
  return 0;
}

}  // namespace
}  // namespace pixlane::test

int main(int argc, char** argv) {
  const std::string_view role = argc > 1 ? argv[1] : "";
  if (role == "echo") return pixlane::test::echo({argv + 2, argv + argc});
  if (role == "fail") return 3;
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

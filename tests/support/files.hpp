// Sample files, and scratch folders for tests that write their own.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::test {

/// The folder of sample files: $PIXLANE_TESTDATA, or shared/testdata beside the checkout. It may not exist.
std::filesystem::path test_data();

#define PIXLANE_NEED_TEST_DATA()                              \
  if (!std::filesystem::exists(::pixlane::test::test_data())) \
  GTEST_SKIP() << "no sample files at " << ::pixlane::test::test_data()

/// An empty folder that is removed with its contents.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }
  /// Writes a file, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;
  /// The paths of all files below it, relative to it and sorted.
  std::vector<std::string> files() const;

 private:
  std::string path_;
};

std::string contents_of(const std::string& path);

}  // namespace pixlane::test

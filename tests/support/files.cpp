#include "support/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <stdexcept>

namespace pixlane::test {

namespace fs = std::filesystem;

fs::path test_data() {
  const char* folder = std::getenv("PIXLANE_TESTDATA");
  return fs::absolute(folder != nullptr ? folder : PIXLANE_DEFAULT_TESTDATA);
}

ScratchFolder::ScratchFolder() {
  do {
    path_ = (fs::temp_directory_path() / ("pixlane-test-" + std::to_string(std::random_device()()))).string();
  } while (!fs::create_directory(path_));
  fs::permissions(path_, fs::perms::owner_all);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string ScratchFolder::write(std::string_view name, std::string_view bytes) const {
  std::string path = *this / name;
  fs::create_directories(fs::path(path).parent_path());
  std::ofstream(fs::path(path), std::ios::binary) << bytes;
  return path;
}

std::vector<std::string> ScratchFolder::files() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(path_).generic_string());
  }
  std::ranges::sort(names);
  return names;
}

std::string contents_of(const std::string& path) {
  std::ifstream file(fs::path(path), std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace pixlane::test

#include "os/files.hpp"

#include <filesystem>

namespace pixlane::os {

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  std::swap(remover_, other.remover_);
  return *this;
}

void File::copy_to(const File& other, std::optional<std::int64_t> offset) const {
  std::vector<char> buffer(std::size_t{1} << 18);
  while (const std::int64_t got = read_some(buffer.data(), std::ssize(buffer), offset)) {
    other.write(buffer.data(), got);
    if (offset) *offset += got;
  }
}

std::string path_in(const std::string& folder, const std::string& name) {
  return folder + (std::filesystem::path(folder).has_filename() ? "/" : "") + name;
}

}  // namespace pixlane::os

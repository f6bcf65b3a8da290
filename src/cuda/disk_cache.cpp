#include "cuda/disk_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <vector>

#include "os/files.hpp"
#include "os/private_folder.hpp"
#include "os/process.hpp"

namespace pixlane::gpu {
namespace {

namespace fs = std::filesystem;

/// Only files with this extension are ever deleted, whatever else the folder holds.
constexpr std::string_view extension = ".pixlane-kernel";

std::string checksum_text(std::string_view bytes) { return fmt::format("{:016x}", checksum(bytes)); }

/// On Windows, a stream could not open an entry that another process is just renaming.
std::string contents_or_nothing(const fs::path& path) try {
  const os::File file = os::File::open_to_read(path.string());
  std::string bytes(static_cast<std::size_t>(file.size().value_or(0)), '\0');
  bytes.resize(static_cast<std::size_t>(file.read_some(bytes.data(), std::ssize(bytes))));
  return bytes;
} catch (const IoError&) {
  return "";
}

}  // namespace

std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

fs::path DiskCache::default_folder() {
  const std::string chosen = os::environment("PIXLANE_CACHE_DIR");
  if (!chosen.empty()) return chosen == "none" ? "" : chosen;
  const fs::path caches = os::user_cache_folder();
  return caches.empty() ? caches : caches / "pixlane";
}

DiskCache::DiskCache(const fs::path& folder, std::int64_t max_bytes)
    : folder_(!folder.empty() && os::ensure_private_folder(folder) ? folder : ""), max_bytes_(max_bytes) {}

fs::path DiskCache::path_of(const std::string& key) const { return folder_ / checksum_text(key).append(extension); }

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  const std::string contents = contents_or_nothing(path);
  const std::string_view file = contents;
  const std::string_view body = file.substr(std::min(file.size(), checksum_text("").size()));
  if (!file.starts_with(checksum_text(body)) || !body.starts_with(key + '\0')) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return std::string(body.substr(key.size() + 1));
}

void DiskCache::store(const std::string& key, const std::string& value) const {
  if (folder_.empty()) return;
  const std::string body = key + '\0' + value;
  std::random_device random;
  const fs::path unfinished = folder_ / fmt::format("unfinished-{:x}{:x}{}", random(), random(), extension);
  std::ofstream file(unfinished, std::ios::binary);
  file << checksum_text(body) << body;
  file.close();
  std::error_code ignored;
  fs::permissions(unfinished, fs::perms::group_write | fs::perms::others_write, fs::perm_options::remove, ignored);
  if (file) fs::rename(unfinished, path_of(key), ignored);
  fs::remove(unfinished, ignored);
  trim();
}

void DiskCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    std::int64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::int64_t total = 0;
  std::error_code failed;
  for (fs::directory_iterator file(folder_, failed); !failed && file != fs::directory_iterator();
       file.increment(failed)) {
    std::error_code gone;
    const auto bytes = static_cast<std::int64_t>(file->file_size(gone));
    if (gone || file->path().extension() != extension) continue;
    entries.push_back({file->last_write_time(gone), bytes, file->path()});
    total += bytes;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (auto oldest = entries.begin(); total > max_bytes_; ++oldest) {
    fs::remove(oldest->path, failed);
    total -= oldest->bytes;
  }
}

}  // namespace pixlane::gpu

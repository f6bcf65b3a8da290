// Keeps compiled kernels between runs. Any number of processes may share it, and no fault of it does more than cost
// time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pixlane::gpu {

/// FNV-1a. It guards against damage; the folder's permissions guard against malice.
std::uint64_t checksum(std::string_view bytes);

/// An entry is a file named by its key's checksum. It holds the checksum of the rest, the whole key, and the value.
class DiskCache {
 public:
  /// Holds some thousands of kernels.
  static constexpr std::int64_t default_max_bytes = std::int64_t{256} << 20;

  /// PIXLANE_CACHE_DIR, or a folder among the user's caches. Empty for PIXLANE_CACHE_DIR=none.
  static std::filesystem::path default_folder();

  /// A folder that another user can write is not used.
  explicit DiskCache(const std::filesystem::path& folder, std::int64_t max_bytes = default_max_bytes);

  /// Empty if the cache is off.
  const std::filesystem::path& folder() const { return folder_; }

  std::optional<std::string> find(const std::string& key) const;
  /// Drops the entries that were used longest ago, if it must.
  void store(const std::string& key, const std::string& value) const;

 private:
  std::filesystem::path path_of(const std::string& key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::int64_t max_bytes_;
};

}  // namespace pixlane::gpu

#include "os/private_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "os/process.hpp"

namespace pixlane::os {

bool ensure_private_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories((folder / "").parent_path().parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::filesystem::path user_cache_folder() {
  if (std::filesystem::path chosen = environment("XDG_CACHE_HOME"); chosen.is_absolute()) return chosen;
  const std::filesystem::path home = environment("HOME");
  return home.is_absolute() ? home / ".cache" : "";
}

}  // namespace pixlane::os

// Folders whose contents only this user can have written.
#pragma once

#include <filesystem>

namespace pixlane::os {

/// Makes `folder` for this user alone if it is missing. False if there is none, or if another user could write in it.
bool ensure_private_folder(const std::filesystem::path& folder);

/// Where this user's caches belong; empty if the environment does not say.
std::filesystem::path user_cache_folder();

}  // namespace pixlane::os

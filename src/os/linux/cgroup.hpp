// The CPU quota that a container or a service manager has set.
#pragma once

#include <string>

namespace pixlane::os {

/// The least CPU quota, in cores rounded up, of the cgroups that `membership` lists (the text of /proc/self/cgroup)
/// and of their ancestors under the mount point `root`. 0 if there is none.
int cgroup_cores(const std::string& membership, const std::string& root);

}  // namespace pixlane::os

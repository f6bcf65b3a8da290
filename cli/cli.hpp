// The pixlane command.
#pragma once

#include <string>
#include <vector>

namespace pixlane::cli {

/// Takes over the process's signals. Returns the exit status: 0, 1 for a failed job, or 2 for a wrong call.
int main(std::vector<std::string> arguments);

}  // namespace pixlane::cli

// The benchmark's results as a table and as JSON.
#pragma once

#include <string>
#include <vector>

#include "harness.hpp"

namespace pixlane::bench {

void print_heading();
void print(const Outcome& outcome);
/// The notes, and the targets that were missed.
void print_summary(const std::vector<Outcome>& outcomes);

void write_json(const std::string& path, const std::vector<Outcome>& outcomes);

}  // namespace pixlane::bench

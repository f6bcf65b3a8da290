// The subcommands. Each throws for an error that ends it.
#pragma once

#include <string>
#include <vector>

#include "cli/settings.hpp"

namespace pixlane::cli {

/// False if some of the files failed; each has been reported.
bool run(const Settings& settings);
void explain(const Settings& settings);
void bench(const Settings& settings);
void trace(const Settings& settings);
/// All operators if `name` is empty.
void print_operators(const std::string& name, bool json, bool markdown);
void print_info(bool json);

struct CommandWords {
  std::string name;
  std::string summary;
  std::vector<std::string> options;  ///< Long names, without the dashes.
};
void print_completion(const std::string& shell, const std::vector<CommandWords>& commands);

/// To standard output.
void print(const std::string& text);

}  // namespace pixlane::cli

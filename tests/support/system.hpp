// What the tests need of the operating system.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

namespace pixlane::test {

/// Null removes the variable.
void set_environment(const char* name, const char* value);

/// Whole pages between two that cannot be read or written.
struct FencedPages {
  std::shared_ptr<void> owner;
  std::byte* begin;
  std::byte* end;
};
FencedPages fenced_pages(std::size_t least_bytes);

void let_anyone_write(const std::filesystem::path& folder);

}  // namespace pixlane::test

// What the emulator needs of the system that it runs on. For Windows that is Wine, since kernels are cross-compiled.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace pixlane::emulator {

/// A new folder among the temporary files.
std::filesystem::path make_folder();

/// Whether a command of the POSIX shell, run in `folder`, succeeds.
bool run_in(const std::filesystem::path& folder, const std::string& command);

/// Loads a shared library from its bytes. Null if they are none.
void* load_module(std::string_view bytes);
void* find_in_module(void* module, const char* name);
void unload_module(void* module);

/// Leaves this stack for good, and calls `body` on another.
[[noreturn]] void call_on_stack(std::span<std::byte> stack, void (*body)());

}  // namespace pixlane::emulator

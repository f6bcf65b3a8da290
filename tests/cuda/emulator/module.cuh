// Follows a kernel's generated source, and exports it to the emulated driver.
#pragma once

namespace pixlane::kernels {

extern "C" [[gnu::visibility("default")]] const emulator::Kernel emulated_kernel{
    [](const emulator::Block* block, const void* argument) {
      emulated_block = block;
      PIXLANE_NAME(*static_cast<const Argument*>(argument));
    },
    sizeof(Argument), [](unsigned threads, auto...) { return threads; }(PIXLANE_BOUNDS)};

}  // namespace pixlane::kernels

// Marks the symbols that the library exports.
#pragma once

#if defined(__GNUC__)
#define PIXLANE_API __attribute__((visibility("default")))
#else
#define PIXLANE_API
#endif

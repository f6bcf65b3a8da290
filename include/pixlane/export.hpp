// Marks the symbols that the library exports.
#pragma once

#if defined(_WIN32) && defined(PIXLANE_BUILDING_DLL)
#define PIXLANE_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define PIXLANE_API __attribute__((visibility("default")))
#else
#define PIXLANE_API
#endif

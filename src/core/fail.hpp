// Throws an error with a formatted message.
#pragma once

#include <fmt/format.h>

#include <pixlane/error.hpp>
#include <utility>

namespace pixlane {

template <class ErrorType = ArgumentError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw ErrorType(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace pixlane

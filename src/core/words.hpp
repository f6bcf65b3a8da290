// Helpers for messages about a word that is not one of those expected.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pixlane {

/// "a, b or c".
std::string one_of(std::span<const std::string_view> words);

/// "; did you mean 'x'?" for the nearest of `known`, or "" if none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> known);

/// With ASCII letters in lower case.
std::string lower_case(std::string_view text);

}  // namespace pixlane

#include <charconv>
#include <pixlane/device.hpp>

#include "core/fail.hpp"
#include "core/words.hpp"

namespace pixlane {

Device parse_device(std::string_view name) {
  const std::string word = lower_case(name);
  if (word == "auto") return automatic();
  if (word == "cpu") return cpu();
  if (word == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; word.starts_with(prefix)) {
    int index = -1;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data() + prefix.size(), end, index).ptr == end && index >= 0) return cuda(index);
  }
  fail("'{}' is not a device: expected auto, cpu, cuda or cuda:N", name);
}

std::string to_string(Device device) {
  if (device.kind == DeviceKind::cuda) return device.index == 0 ? "cuda" : fmt::format("cuda:{}", device.index);
  return device.kind == DeviceKind::cpu ? "cpu" : "auto";
}

std::string_view version() { return PIXLANE_VERSION; }

}  // namespace pixlane

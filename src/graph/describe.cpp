#include <fmt/format.h>

#include <array>
#include <pixlane/describe.hpp>

namespace pixlane {
namespace {

std::string text_of(std::monostate /*absent*/) { return ""; }
std::string text_of(const std::string& word) { return word; }
/// The shortest text that reads back as the same number.
std::string text_of(double number) { return fmt::format("{}", number); }

template <class Item>
std::string text_of(const std::vector<Item>& items) {
  std::string text = "[";
  for (const Item& item : items) text += (text.size() > 1 ? ", " : "") + text_of(item);
  return text + "]";
}

}  // namespace

std::string to_string(const Argument& argument) {
  return std::visit([](const auto& value) { return text_of(value); }, argument);
}

std::string_view to_string(ParameterKind kind) {
  constexpr std::array<std::string_view, 9> names{"integer", "number",  "flag", "choice", "list",
                                                  "matrix",  "numbers", "name", "node"};
  return names[static_cast<std::size_t>(kind)];
}

std::string signature(const OperatorInfo& info) {
  std::string list;
  const auto append = [&](const std::string& item) { list += (list.empty() ? "" : ", ") + item; };
  if (info.inputs.size() > 1) {
    for (const std::string_view input : info.inputs) append(std::string(input));
  }
  for (const ParameterInfo& parameter : info.parameters) {
    append(std::string(parameter.name) + (parameter.required ? "" : "=" + to_string(parameter.default_value)));
  }
  return list.empty() ? std::string(info.name) : fmt::format("{}({})", info.name, list);
}

}  // namespace pixlane

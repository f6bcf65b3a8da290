// What messages and `explain` call a value.
#pragma once

#include <fmt/format.h>

#include <string>

#include "graph/node.hpp"

namespace pixlane::plan {

/// A fixed name, or an operator as pipeline text. Few plans ever show that, so it is printed only when asked for.
class Label {
 public:
  Label() = default;
  Label(std::string name) : name_(std::move(name)) {}
  Label(const char* name) : name_(name) {}
  /// `node` must outlive the label.
  explicit Label(const graph::NodeData& node) : node_(&node) {}

  std::string text() const;
  bool operator==(const Label&) const = default;

 private:
  const graph::NodeData* node_ = nullptr;
  std::string name_;
};

}  // namespace pixlane::plan

template <>
struct fmt::formatter<pixlane::plan::Label> : formatter<std::string_view> {
  auto format(const pixlane::plan::Label& label, format_context& context) const {
    return formatter<std::string_view>::format(label.text(), context);
  }
};

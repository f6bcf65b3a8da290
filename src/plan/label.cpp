#include "plan/label.hpp"

#include "text/text.hpp"

namespace pixlane::plan {

std::string Label::text() const {
  if (node_ == nullptr) return name_;
  return node_->stage ? node_->label : text::label(*node_);
}

}  // namespace pixlane::plan

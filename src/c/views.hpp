// Between pixlane_view and the library's own views, batches and images.
#pragma once

#include <pixlane/pixlane.h>

#include <pixlane/batch.hpp>
#include <pixlane/pipeline.hpp>
#include <string_view>
#include <vector>

namespace pixlane::c {

Type type_of(pixlane_type type);
Memory memory_kind_of(pixlane_memory memory);

/// One value, and no batch. `what` is the parameter's name.
View view_at(const pixlane_view* view, std::string_view what);
pixlane_view described(const ConstView& view);

/// The inputs or outputs of a call. It keeps its room from one `read` to the next.
template <class ViewType>
class ArgumentList {
 public:
  /// The result lasts until the next `read`.
  std::span<const BasicArgument<ViewType>> read(const pixlane_view* views, std::size_t count, std::string_view what);

 private:
  std::vector<BasicArgument<ViewType>> arguments_;
  /// For each argument that is a batch.
  std::vector<std::vector<ViewType>> frames_;
};

}  // namespace pixlane::c

/// One value, or one for each frame.
struct pixlane_image {  // NOLINT(readability-identifier-naming): the C interface's name
  explicit pixlane_image(pixlane::Result held);
  explicit pixlane_image(const pixlane::Image& image) : pixlane_image({pixlane::Scope::call, {image}}) {}

  pixlane_view view() const;

 private:
  pixlane::Result result_;
  std::vector<pixlane_view> views_;
};

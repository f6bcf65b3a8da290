// A call's own copy of its lists of views, for a call that outlives the caller's lists.
#pragma once

#include <pixlane/pipeline.hpp>
#include <vector>

namespace pixlane::runtime {

/// The samples and the boxes stay the caller's.
class Arguments {
 public:
  Arguments(List<Input> inputs, List<Output> outputs, const RunOptions& options)
      : inputs_(keep(inputs, input_views_)), outputs_(keep(outputs, output_views_)), options_(options) {
    if (!options.boxes.per_frame()) return;
    for (std::size_t frame = 0; frame < options.boxes.size(); ++frame) box_tables_.push_back(options.boxes[frame]);
    options_.boxes = batch(box_tables_);
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  const RunOptions& options() const { return options_; }

 private:
  static bool is_list(const auto& argument) { return argument.is_batch() && !argument.step(); }

  /// Copies the views of `arguments` into `views`, and gives arguments that borrow those.
  template <class ViewType>
  static std::vector<BasicArgument<ViewType>> keep(List<BasicArgument<ViewType>> arguments,
                                                   std::vector<ViewType>& views) {
    for (const auto& argument : arguments) {
      for (std::size_t i = 0; is_list(argument) && i < argument.size(); ++i) views.push_back(argument[i]);
    }
    std::vector<BasicArgument<ViewType>> kept;
    std::span<const ViewType> rest = views;
    for (const auto& argument : arguments) {
      kept.push_back(is_list(argument) ? BasicArgument<ViewType>(batch(rest.first(argument.size()))) : argument);
      rest = rest.subspan(is_list(argument) ? argument.size() : 0);
    }
    return kept;
  }

  std::vector<ConstView> input_views_;
  std::vector<View> output_views_;
  std::vector<ConstView> box_tables_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  RunOptions options_;
};

}  // namespace pixlane::runtime

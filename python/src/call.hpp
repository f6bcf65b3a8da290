// One call of a pipeline from Python: its arguments as views, and its results as the caller's kind of array.
#pragma once

#include <pixlane/pipeline.hpp>
#include <vector>

#include "arrays.hpp"

namespace pixlane::python {

/// The host arrays in `result` as arrays of `like`'s library.
nb::object in_library_of(const Value& like, nb::object result);

class Call {
 public:
  Call(const Pipeline& pipeline, const nb::args& inputs, nb::handle boxes);

  const Arrays& arrays() const { return arrays_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  RunOptions options() const;

  /// Takes the outputs from `out`, or allocates them if that is None.
  void set_outputs(nb::handle out);
  /// Replaces the inputs and boxes by copies, so that the caller may reuse its own.
  void copy_inputs();
  /// Once the call has run: one array or list, or a tuple with one for each output.
  nb::object result() const;

 private:
  void set_boxes(nb::handle boxes);

  Pipeline pipeline_;
  Arrays arrays_;
  std::vector<Value> values_;  // The inputs, then the outputs.
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<View> tables_;
  bool boxes_given_ = false;
  bool boxes_per_frame_ = false;
  std::vector<Image> copies_;
  nb::object result_;
  bool allocated_ = false;
  /// The outputs that are tables.
  std::vector<std::size_t> tables_out_;
};

/// All of a call: what `Pipeline.__call__` does.
nb::object call_pipeline(const Pipeline& pipeline, const nb::args& inputs, nb::handle out, nb::handle boxes);

}  // namespace pixlane::python

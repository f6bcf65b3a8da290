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
  Call(const Pipeline& pipeline, const nb::args& inputs, nb::handle boxes, bool is_bound = false);

  const Arrays& arrays() const { return arrays_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  RunOptions options() const;

  /// Takes the outputs from `out`, and allocates those that are None.
  void set_outputs(nb::handle out);
  /// Replaces the inputs and boxes by copies, so that the caller may reuse its own.
  void copy_inputs();
  /// Once the call has run: one array or list, or a tuple with one for each output.
  nb::object result() const;

 private:
  /// An output as the caller gets it.
  struct Returned {
    nb::object object;
    bool is_allocated = false;
    bool has_spare_rows = false;
  };

  nb::object finished(const Returned& returned) const;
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
  std::vector<Returned> returned_;
};

/// All of a call: what `Pipeline.__call__` does.
nb::object call_pipeline(const Pipeline& pipeline, const nb::args& inputs, nb::handle out, nb::handle boxes);

}  // namespace pixlane::python

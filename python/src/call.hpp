// One call of a pipeline from Python: its arguments as views, and its results as the caller's kind of array.
#pragma once

#include <pixlane/pipeline.hpp>
#include <vector>

#include "arrays.hpp"
#include "runtime/table_room.hpp"

namespace pixlane::python {

/// The host arrays in `result` as arrays of `like`'s library.
nb::object in_library_of(const Value& like, nb::object result);

/// What a call takes beside its inputs and outputs. Each may be None.
struct Extras {
  nb::handle boxes = nb::none();
  nb::handle params = nb::none();
  nb::handle state = nb::none();

  bool are_absent() const { return boxes.is_none() && params.is_none() && state.is_none(); }
};

class Call {
 public:
  Call(const Pipeline& pipeline, const nb::args& inputs, const Extras& extras, bool is_bound = false);

  const Arrays& arrays() const { return arrays_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  const RunOptions& options() const { return options_; }

  /// Takes the outputs from `out`, and allocates those that are None.
  void set_outputs(nb::handle out);
  /// `set_outputs`, and then the run. Tables that it allocates get the room that they need.
  void run(nb::handle out);
  /// The same in the background, with all outputs allocated. `finish` follows once the job is done.
  Job submit();
  void finish();
  /// Replaces the inputs, boxes and params by copies, so that the caller may reuse its own.
  void copy_inputs();
  /// Once the call has run: one array or list, or a tuple with one for each output.
  nb::object result() const;

 private:
  /// An output as the caller gets it.
  struct Returned {
    nb::object object;
    bool is_allocated = false;
    bool has_spare_rows = false;
    Scope scope = Scope::call;
  };

  nb::object finished(const Returned& returned) const;
  void set_boxes(nb::handle boxes);
  void set_params(nb::handle params);
  bool allocates_tables(nb::handle out) const;
  void drop_spare_patches();

  Pipeline pipeline_;
  std::optional<runtime::RoomyCall> roomy_;
  RunOptions options_;
  Arrays arrays_;
  std::vector<Value> values_;  // The inputs, then the outputs.
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<View> tables_;
  std::vector<Image> copies_;
  std::vector<Returned> returned_;
};

/// All of a call: what `Pipeline.__call__` does.
nb::object call_pipeline(const Pipeline& pipeline, const nb::args& inputs, nb::handle out, const Extras& extras);

}  // namespace pixlane::python

// The arrays of PyTorch and CuPy, read without the Python code in pixlane/_arrays.py, which would take longer than a
// small call's launch. That code describes the first array of each kind, and all that are unusual.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>

#include "arrays.hpp"

namespace pixlane::python {

nb::dlpack::dtype dtype_of(Type type);

/// Notes how to read others of the same class and device as `object`, which `described` stands for.
void learn_gpu_array(nb::handle object, const Array& described);
bool is_known_gpu_array(nb::handle object);
std::optional<Array> known_gpu_array(nb::handle object);

struct LibraryStream {
  Stream stream = nullptr;
  /// As `Library.follows_its_stream`.
  bool is_followed = false;
};

/// The current one of a `_arrays.Library`.
LibraryStream stream_of(nb::handle library);

}  // namespace pixlane::python

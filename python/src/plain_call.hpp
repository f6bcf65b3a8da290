// The commonest call, by a shorter way: NumPy images in and one out. On a small image the way is most of the time.
#pragma once

#include <nanobind/nanobind.h>

#include <pixlane/pipeline.hpp>

namespace pixlane::python {

namespace nb = nanobind;

/// What `call_pipeline` gives without boxes. Null, with nothing done, if the call is of another form or `out` does not
/// fit.
nb::object try_plain_call(const Pipeline& pipeline, const nb::tuple& inputs, nb::handle out);

}  // namespace pixlane::python

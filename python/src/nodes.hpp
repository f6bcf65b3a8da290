// A pipeline that is called on nodes becomes part of their graph.
#pragma once

#include <nanobind/nanobind.h>

#include <pixlane/pipeline.hpp>

namespace pixlane::python {

/// Null if no input is a node. `runs` tells that the call has boxes or outputs, which is then an error.
nanobind::object call_on_nodes(const Pipeline& pipeline, const nanobind::args& inputs, bool runs);

}  // namespace pixlane::python

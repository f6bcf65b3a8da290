// The memory of results, as arrays that Python owns.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <pixlane/device.hpp>
#include <pixlane/view.hpp>
#include <span>

namespace pixlane::python {

namespace nb = nanobind;

/// A packed NumPy array of `bytes` in all, for a result.
nb::object new_host_array(std::span<const std::int64_t> shape, Type type, std::int64_t bytes, std::byte*& data);

/// One long row with as many samples.
Spec block_for(std::span<const std::int64_t> shape, Type type);

/// A NumPy array, or for device memory an object with `__dlpack__`, that owns the packed `image`.
nb::object to_python(const Image& image, std::span<const std::int64_t> shape, Device device = cpu());

}  // namespace pixlane::python

// NumPy's C API, which is several times quicker for a small array than the buffer protocol or DLPack.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <span>

#include "arrays.hpp"

namespace pixlane::python {

void import_numpy();
bool is_numpy_array(nb::handle object);
bool is_dtype(nb::handle object);
/// Absent for a dtype that pixlane lacks, or for anything else.
std::optional<Type> type_of_dtype(nb::handle dtype);
/// A Python or NumPy scalar.
bool is_number(nb::handle object);

/// Absent for all that is not an unmasked NumPy array of one of pixlane's types.
std::optional<Array> numpy_array(nb::handle object);

/// An array of H x W or H x W x C that a view takes as it is.
struct NumpyImage {
  std::byte* data = nullptr;
  Shape shape{};
  std::int64_t stride = packed;
  Type type = u8;
  bool read_only = false;

  explicit operator bool() const { return data != nullptr; }
};

/// False for all else.
NumpyImage numpy_image(nb::handle object);

/// Uninitialised and packed. Sets `data` to its memory.
nb::object new_numpy_array(std::span<const std::int64_t> shape, Type type, std::byte*& data);
/// On packed memory that `owner` keeps alive.
nb::object numpy_array_on(std::byte* data, nb::object owner, std::span<const std::int64_t> shape, Type type);

/// Most keys fit it without the heap.
using KeyBytes = fmt::basic_memory_buffer<char, 512>;

/// Appends bytes that differ for any two arrays that do. False for all but a packed NumPy array of numbers.
bool append_contents(nb::handle object, KeyBytes& bytes);

}  // namespace pixlane::python

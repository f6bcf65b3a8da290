#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <algorithm>

namespace pixlane::python {
namespace {

/// In the order of Type.
constexpr std::array<int, 9> type_numbers{NPY_UINT8,   NPY_UINT16,  NPY_INT16, NPY_UINT32, NPY_FLOAT32,
                                          NPY_FLOAT16, NPY_FLOAT64, NPY_INT32, NPY_BOOL};

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

/// A masked array is left to pixlane/_arrays.py, which refuses it.
bool is_unmasked_array(nb::handle object) {
  return PyArray_CheckExact(object.ptr()) || (is_numpy_array(object) && !nb::hasattr(object.type(), "mask"));
}

std::optional<Type> type_of(PyArrayObject* array) {
  return type_of_dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
}

nb::object make_array(std::byte* data, std::span<const std::int64_t> shape, Type type) {
  PyObject* const array = PyArray_New(&PyArray_Type, static_cast<int>(shape.size()), shape.data(),
                                      type_numbers[static_cast<std::size_t>(type)], nullptr, data, 0,
                                      data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

bool is_numpy_array(nb::handle object) { return PyArray_Check(object.ptr()); }
bool is_dtype(nb::handle object) { return PyArray_DescrCheck(object.ptr()); }

std::optional<Type> type_of_dtype(nb::handle dtype) {
  if (!is_dtype(dtype)) return std::nullopt;
  const auto* const described = reinterpret_cast<const PyArray_Descr*>(dtype.ptr());
  const auto* number = std::ranges::find(type_numbers, described->type_num);
  if (number == type_numbers.end() || !PyArray_ISNBO(described->byteorder)) return std::nullopt;
  return static_cast<Type>(number - type_numbers.begin());
}

bool is_number(nb::handle object) {
  return !is_numpy_array(object) && (PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr()) ||
                                     PyArray_IsScalar(object.ptr(), Number) || PyArray_IsScalar(object.ptr(), Bool));
}

std::optional<Array> numpy_array(nb::handle object) {
  if (!is_unmasked_array(object)) return std::nullopt;
  PyArrayObject* const given = as_array(object);
  const std::optional<Type> type = type_of(given);
  if (!type || PyArray_NDIM(given) > 4) return std::nullopt;
  Array array{.data = static_cast<std::byte*>(PyArray_DATA(given)),
              .type = *type,
              .read_only = PyArray_ISWRITEABLE(given) == 0,
              .owner = nb::borrow(object)};
  for (int axis = 0; axis < PyArray_NDIM(given); ++axis) {
    array.shape.add(PyArray_DIM(given, axis));
    array.strides.add(PyArray_STRIDE(given, axis));
  }
  return array;
}

NumpyImage numpy_image(nb::handle object) {
  if (!is_unmasked_array(object)) return {};
  PyArrayObject* const array = as_array(object);
  const std::optional<Type> type = type_of(array);
  const int rank = PyArray_NDIM(array);
  if (!type || rank < 2 || rank > 3) return {};
  const npy_intp* const strides = PyArray_STRIDES(array);
  const Shape shape{PyArray_DIM(array, 0), PyArray_DIM(array, 1), rank == 3 ? PyArray_DIM(array, 2) : 1};
  if (shape.height == 0 || shape.width == 0 || shape.channels == 0 || shape.channels > 4 ||
      strides[rank - 1] != size_of(*type) || strides[1] != shape.channels * size_of(*type)) {
    return {};
  }
  return {static_cast<std::byte*>(PyArray_DATA(array)), shape, shape.height > 1 ? strides[0] : packed, *type,
          PyArray_ISWRITEABLE(array) == 0};
}

nb::object new_numpy_array(std::span<const std::int64_t> shape, Type type, std::byte*& data) {
  nb::object array = make_array(nullptr, shape, type);
  data = static_cast<std::byte*>(PyArray_DATA(as_array(array)));
  return array;
}

nb::object numpy_array_on(std::byte* data, nb::object owner, std::span<const std::int64_t> shape, Type type) {
  nb::object array = make_array(data, shape, type);
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

bool append_contents(nb::handle object, KeyBytes& bytes) {
  PyArrayObject* const array = as_array(object);
  if (!is_unmasked_array(object) || !PyArray_ISNUMBER(array) || PyArray_ISCARRAY_RO(array) == 0) return false;
  const auto append = [&](const void* from, std::size_t count) {
    bytes.append(std::string_view(static_cast<const char*>(from), count));
  };
  bytes.push_back(static_cast<char>(PyArray_TYPE(array)));
  bytes.push_back(static_cast<char>(PyArray_NDIM(array)));
  append(PyArray_DIMS(array), sizeof(npy_intp) * PyArray_NDIM(array));
  append(PyArray_DATA(array), static_cast<std::size_t>(PyArray_NBYTES(array)));
  return true;
}

}  // namespace pixlane::python

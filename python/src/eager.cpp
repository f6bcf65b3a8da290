// An operator's function called on arrays: finds the pipeline for its arguments, and runs it.
#include <nanobind/stl/string_view.h>

#include <string>
#include <unordered_map>

#include "bindings.hpp"
#include "call.hpp"
#include "numpy.hpp"

namespace pixlane::python {
namespace {

/// A loop that tries more arguments than this builds each pipeline anew, which takes microseconds.
constexpr std::size_t most_cached = 256;
/// A kernel is rows of numbers.
constexpr int deepest_list = 3;

template <class T>
void append_bytes(std::string& key, char kind, T value) {
  (key += kind).append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Appends bytes that differ for any two values that may mean different things. False if it knows of none.
bool append_key(std::string& key, nb::handle value, int depth = 0) {
  PyObject* const object = value.ptr();
  if (value.is_none()) {
    key += '0';
  } else if (PyUnicode_Check(object)) {
    const auto text = nb::cast<std::string_view>(value);
    append_bytes(key, 's', text.size());
    key += text;
  } else if (PyTuple_Check(object) || PyList_Check(object)) {
    const Py_ssize_t size = PySequence_Fast_GET_SIZE(object);
    append_bytes(key, '[', size);
    for (Py_ssize_t i = 0; i < size; ++i) {
      if (depth == deepest_list || !append_key(key, PySequence_Fast_GET_ITEM(object, i), depth + 1)) return false;
    }
  } else if (is_number(value)) {
    append_bytes(key, 'n', PyFloat_AsDouble(object));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
  } else if (is_numpy_array(value)) {
    return append_contents(value, key += 'a') || append_key(key += 'l', value.attr("tolist")(), depth);
  } else {
    // Types and dtypes are known by their names. Nothing is known of any other object, which may change unseen.
    return (PyType_Check(object) || is_dtype(value)) && append_key(key += 't', nb::repr(value));
  }
  return true;
}

nb::object call_operator(nb::handle build, nb::handle name, const nb::tuple& operands, nb::handle arguments,
                         nb::handle boxes, nb::handle out, nb::handle device) {
  // The GIL guards it. It is never destroyed, so that it needs nothing at exit.
  static auto& cache = *new std::unordered_map<std::string, Pipeline>;
  std::string key;
  key.reserve(256);
  bool has_key = append_key(key, name) && append_key(key, arguments) && append_key(key, device);
  nb::object inputs = operands;
  for (const nb::handle operand : operands) {
    if (is_number(operand)) {
      append_key(key, operand);
      nb::list images;
      for (const nb::handle other : operands) {
        if (!is_number(other)) images.append(other);
      }
      inputs = nb::tuple(images);
    } else {
      key += 'i';
      has_key = has_key && (is_numpy_array(operand) || !nb::isinstance<Node>(operand));
    }
  }

  const auto found = has_key ? cache.find(key) : cache.end();
  // A copy, since another thread may empty the cache while this one runs.
  if (found != cache.end()) return call_pipeline(Pipeline(found->second), nb::borrow<nb::args>(inputs), out, boxes);
  nb::object built = build(name, operands, arguments, device, !boxes.is_none() || !out.is_none());
  if (nb::isinstance<Node>(built)) return built;
  const auto& pipeline = nb::cast<const Pipeline&>(built);
  if (cache.size() == most_cached) cache.clear();
  if (has_key) cache.emplace(std::move(key), pipeline);
  return call_pipeline(pipeline, nb::borrow<nb::args>(inputs), out, boxes);
}

}  // namespace

void bind_eager(nb::module_& module) {
  module.def("call_operator", call_operator, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
}

}  // namespace pixlane::python

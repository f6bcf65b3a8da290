// An operator's function called on arrays: finds the pipeline for its arguments, and runs it.
#include <nanobind/stl/string_view.h>

#include <algorithm>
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

struct KeyHash : std::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name
};

template <class T>
void append_bytes(KeyBytes& key, char kind, T value) {
  const std::size_t end = key.size();
  key.resize(end + 1 + sizeof value);
  key[end] = kind;
  std::memcpy(&key[end + 1], &value, sizeof value);
}

/// Whether `holds` is true for each item of a tuple or a list.
template <class Predicate>
bool all_items(nb::handle sequence, const Predicate& holds) {
  const auto all = [&](const auto& items) { return std::all_of(items.begin(), items.end(), holds); };
  return PyTuple_Check(sequence.ptr()) ? all(nb::borrow<nb::tuple>(sequence)) : all(nb::borrow<nb::list>(sequence));
}

/// Appends bytes that differ for any two values that may mean different things. False if it knows of none.
bool append_key(KeyBytes& key, nb::handle value, int depth = 0) {
  PyObject* const object = value.ptr();
  if (value.is_none()) {
    key.push_back('0');
  } else if (PyUnicode_Check(object)) {
    const auto text = nb::cast<std::string_view>(value);
    append_bytes(key, 's', text.size());
    key.append(text);
  } else if (PyTuple_Check(object) || PyList_Check(object)) {
    append_bytes(key, '[', nb::len(value));
    return all_items(value, [&](nb::handle item) { return depth < deepest_list && append_key(key, item, depth + 1); });
  } else if (is_number(value)) {
    // PyFloat_AsDouble would make a float of an int first.
    const double number = PyLong_CheckExact(object) ? PyLong_AsDouble(object) : PyFloat_AsDouble(object);
    if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    append_bytes(key, 'n', number);
  } else if (is_numpy_array(value)) {
    key.push_back('a');
    if (append_contents(value, key)) return true;
    key.push_back('l');
    return !nb::hasattr(value.type(), "mask") && append_key(key, value.attr("tolist")(), depth);
  } else {
    // Types and dtypes are known by their names. Nothing is known of any other object, which may change unseen.
    key.push_back('t');
    return (PyType_Check(object) || is_dtype(value)) && append_key(key, nb::repr(value));
  }
  return true;
}

/// A number, or a list with one for each channel.
bool is_constant(nb::handle operand) {
  PyObject* const object = operand.ptr();
  if (!PyTuple_Check(object) && !PyList_Check(object)) return is_number(operand);
  return nb::len(operand) > 0 && all_items(operand, is_number);
}

/// The operands that are not constants.
nb::args images_among(const nb::tuple& operands) {
  if (std::none_of(operands.begin(), operands.end(), is_constant)) return nb::borrow<nb::args>(operands);
  nb::list images;
  for (const nb::handle operand : operands) {
    if (!is_constant(operand)) images.append(operand);
  }
  return nb::borrow<nb::args>(nb::tuple(images));
}

nb::object call_operator(nb::handle build, nb::handle name, const nb::tuple& operands, nb::handle arguments,
                         nb::handle boxes, nb::handle out, nb::handle device) {
  // The GIL guards it. It is never destroyed, so that it needs nothing at exit.
  static auto& cache = *new std::unordered_map<std::string, Pipeline, KeyHash, std::equal_to<>>;
  KeyBytes bytes;
  bool has_key = append_key(bytes, name) && append_key(bytes, arguments) && append_key(bytes, device);
  for (const nb::handle operand : operands) {
    if (is_constant(operand)) {
      append_key(bytes, operand);
    } else {
      bytes.push_back('i');
      has_key = has_key && (is_numpy_array(operand) || !nb::isinstance<Node>(operand));
    }
  }
  const std::string_view key(bytes.data(), bytes.size());

  const auto found = has_key ? cache.find(key) : cache.end();
  // A copy, since another thread may empty the cache while this one runs.
  if (found != cache.end()) return call_pipeline(Pipeline(found->second), images_among(operands), out, {boxes});
  nb::object built =
      PythonFunction{nb::borrow(build)}(name, operands, arguments, device, !boxes.is_none() || !out.is_none());
  if (nb::isinstance<Node>(built)) return built;
  const auto& pipeline = nb::cast<const Pipeline&>(built);
  if (cache.size() == most_cached) cache.clear();
  if (has_key) cache.emplace(key, pipeline);
  return call_pipeline(pipeline, images_among(operands), out, {boxes});
}

}  // namespace

void bind_eager(nb::module_& module) {
  module.def("call_operator", call_operator, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
}

}  // namespace pixlane::python

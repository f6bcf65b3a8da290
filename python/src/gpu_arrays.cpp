#include "gpu_arrays.hpp"

#include <algorithm>
#include <vector>

#include "numpy.hpp"

namespace pixlane::python {
namespace {

/// The table of C functions that DLPack 1.3 gives a class of arrays.
struct ExchangeTable {
  std::uint32_t major;
  std::uint32_t minor;
  const void* older;
  std::array<const void*, 3> owning_functions;
  /// These give 0, or else set Python's error. The first may be null.
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

/// The arrays of one class on one GPU. The GIL guards these, and they keep their objects for good.
struct Known {
  nb::handle array_class;
  int device = 0;
  nb::handle library;
  /// Null for CuPy, whose attributes are read instead.
  const ExchangeTable* table = nullptr;
};

struct Names {
  nb::handle requires_grad = interned("requires_grad");
  nb::handle data = interned("data");
  nb::handle ptr = interned("ptr");
  nb::handle device_id = interned("device_id");
  nb::handle shape = interned("shape");
  nb::handle strides = interned("strides");
  nb::handle dtype = interned("dtype");
  nb::handle stream = interned("stream");
  nb::handle follows_its_stream = interned("follows_its_stream");

  static nb::handle interned(const char* text) { return PyUnicode_InternFromString(text); }
};

const Names& names() {
  static const Names all;
  return all;
}

std::vector<Known>& known_classes() {
  static auto& all = *new std::vector<Known>;
  return all;
}

const Known* find_known(nb::handle object, std::optional<int> device = std::nullopt) {
  const auto found = std::ranges::find_if(known_classes(), [&](const Known& each) {
    return each.array_class.is(object.type()) && device.value_or(each.device) == each.device;
  });
  return found != known_classes().end() ? &*found : nullptr;
}

std::optional<Array> exchanged_array(nb::handle object, const ExchangeTable& table, int& device) {
  nb::dlpack::dltensor tensor;
  if (table.describe(object.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  constexpr std::array types{u8, f32, u16, f16, i16, i32, u32, f64, Type::boolean};
  const auto* const type = std::ranges::find(types, tensor.dtype, dtype_of);
  if (tensor.device.device_type != nb::device::cuda::value || type == types.end() || tensor.ndim > 4 ||
      tensor.strides == nullptr) {
    return std::nullopt;
  }
  device = tensor.device.device_id;
  Array array{.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset, .type = *type};
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    array.shape.add(tensor.shape[axis]);
    array.strides.add(tensor.strides[axis] * size_of(*type));
  }
  if (tensor.dtype.code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float) &&
      !nb::getattr(object, names().requires_grad).is(Py_False))
    return std::nullopt;
  return array;
}

std::optional<Array> cupy_array(nb::handle object, int& device) {
  const std::optional<Type> type = type_of_dtype(nb::getattr(object, names().dtype));
  const auto shape = nb::cast<nb::tuple>(nb::getattr(object, names().shape));
  if (!type || shape.size() > 4) return std::nullopt;
  const nb::object memory = nb::getattr(object, names().data);
  device = nb::cast<int>(nb::getattr(memory, names().device_id));
  Array array{.data = pointer_from<std::byte*>(nb::getattr(memory, names().ptr)), .type = *type};
  for (const nb::handle length : shape) array.shape.add(nb::cast<std::int64_t>(length));
  for (const nb::handle stride : nb::cast<nb::tuple>(nb::getattr(object, names().strides)))
    array.strides.add(nb::cast<std::int64_t>(stride));
  return array;
}

}  // namespace

nb::dlpack::dtype dtype_of(Type type) {
  auto code = type == i16 || type == i32 ? nb::dlpack::dtype_code::Int : nb::dlpack::dtype_code::UInt;
  if (type == f32 || type == f16 || type == f64) code = nb::dlpack::dtype_code::Float;
  if (type == Type::boolean) code = nb::dlpack::dtype_code::Bool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

void learn_gpu_array(nb::handle object, const Array& described) {
  const nb::object way = PythonFunction{described.library.attr("quick_way")}(object);
  if (way.is_none()) return;
  Known known{object.type(), nb::cast<int>(way[0]), described.library};
  if (const nb::object capsule = way[1]; !capsule.is_none()) {
    known.table = static_cast<const ExchangeTable*>(nb::cast<nb::capsule>(capsule).data());
    if (known.table->major != 1 || known.table->describe == nullptr) return;
  }
  if (find_known(object, known.device) != nullptr) return;
  known.array_class.inc_ref();
  known.library.inc_ref();
  known_classes().push_back(known);
}

bool is_known_gpu_array(nb::handle object) { return find_known(object) != nullptr; }

std::optional<Array> known_gpu_array(nb::handle object) {
  const Known* known = find_known(object);
  if (known == nullptr) return std::nullopt;
  int device = 0;
  std::optional<Array> array =
      known->table != nullptr ? exchanged_array(object, *known->table, device) : cupy_array(object, device);
  known = array ? find_known(object, device) : nullptr;
  if (known == nullptr) return std::nullopt;
  array->on_device = true;
  array->owner = nb::borrow(object);
  array->library = nb::borrow(known->library);
  return array;
}

LibraryStream stream_of(nb::handle library) {
  const auto known = std::ranges::find_if(known_classes(), [&](const Known& each) { return each.library.is(library); });
  if (known != known_classes().end() && known->table != nullptr) {
    void* stream = nullptr;
    if (known->table->current_stream(nb::device::cuda::value, known->device, &stream) != 0) throw nb::python_error();
    return {static_cast<Stream>(stream), true};
  }
  return {pointer_from<Stream>(PythonFunction{nb::getattr(library, names().stream)}()),
          nb::cast<bool>(nb::getattr(library, names().follows_its_stream))};
}

}  // namespace pixlane::python

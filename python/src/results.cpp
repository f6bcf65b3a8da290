#include "results.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <memory>

#include "gpu_arrays.hpp"
#include "numpy.hpp"

namespace pixlane::python {
namespace {

/// A smaller result comes from NumPy, which is quicker as long as malloc keeps such blocks without asking the system.
constexpr std::int64_t least_pooled_bytes = 32 << 10;

nb::object owner_of(const Image& image) {
  return nb::capsule(new std::shared_ptr<void>(image.owner()),
                     [](void* owner) noexcept { delete static_cast<std::shared_ptr<void>*>(owner); });
}

}  // namespace

nb::object new_host_array(std::span<const std::int64_t> shape, Type type, std::int64_t bytes, std::byte*& data) {
  if (bytes < least_pooled_bytes) return new_numpy_array(shape, type, data);
  const Image block(block_for(shape, type));
  data = block.data();
  return to_python(block, shape);
}

Spec block_for(std::span<const std::int64_t> shape, Type type) {
  const Spec whole = Spec::array(shape.empty() ? Dims{1} : Dims(shape), type);
  return Spec::array({whole.bytes() / size_of(type)}, type);
}

nb::object to_python(const Image& image, std::span<const std::int64_t> shape, Device device) {
  if (image.memory() == Memory::device) {
    std::array<std::size_t, Dims::max_rank> lengths{};
    std::ranges::copy(shape, lengths.begin());
    return nb::ndarray<nb::array_api>(image.data(), shape.size(), lengths.data(), owner_of(image), nullptr,
                                      dtype_of(image.type()), nb::device::cuda::value, device.index)
        .cast();
  }
  return numpy_array_on(image.data(), owner_of(image), shape, image.type());
}

}  // namespace pixlane::python

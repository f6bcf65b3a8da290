// Pinned and device memory, its pools, and other libraries' memory through DLPack.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <pixlane/memory.hpp>

#include "arrays.hpp"
#include "bindings.hpp"
#include "core/fail.hpp"
#include "cuda/backend.hpp"
#include "results.hpp"

namespace pixlane::python {

void bind_memory(nb::module_& module) {
  const nb::call_guard<WithoutGil> without_gil;
  module.def("memory_stats", [](int memory, std::string_view device) {
    const MemoryStats stats = memory_stats(static_cast<Memory>(memory), parse_device(device));
    return nb::make_tuple(stats.used_bytes, stats.cached_bytes, stats.allocations);
  });
  module.def(
      "set_memory_limit",
      [](int memory, std::int64_t bytes, std::string_view device) {
        set_memory_limit(static_cast<Memory>(memory), bytes, parse_device(device));
      },
      without_gil);
  module.def("release_memory", release_memory, without_gil,
             "Gives every pool's cached memory back to the system and the driver.");

  module.def("empty", [](const std::vector<std::int64_t>& shape, std::string_view type, int memory,
                         std::string_view device_name) {
    const Device device = parse_device(device_name);
    const Spec spec = block_for(shape, parse_type(type));
    Image image;
    {
      const WithoutGil released;
      image = empty(spec, static_cast<Memory>(memory), device);
    }
    return nb::make_tuple(to_python(image, shape, device), reinterpret_cast<std::uintptr_t>(image.data()));
  });
  module.def("copy_on_device", [](nb::handle from, nb::handle to, std::int64_t bytes) {
    const auto view = [&](nb::handle pointer) {
      return View(pointer_from<void*>(pointer), {1, bytes}, u8, packed, Format::gray, Memory::device);
    };
    if (bytes == 0) return;
    copy(view(from), view(to));
    gpu::synchronize(gpu::locate(view(to).data(), 1).device, nullptr);
  });
  module.def("device_of", [](nb::handle pointer) { return gpu::locate(pointer_from<const void*>(pointer), 1).device; });
  module.def("memory_of",
             [](nb::handle pointer) { return static_cast<int>(memory_of(pointer_from<const void*>(pointer))); });

  // Gives the pointer, shape, strides in samples, DLPack's type code and bits, whether it is read-only, and what keeps
  // the memory alive.
  module.def("open_dlpack", [](nb::handle capsule) {
    nb::ndarray<> writable;
    const bool read_only = !nb::try_cast(capsule, writable, false);
    const auto array = read_only ? nb::cast<nb::ndarray<nb::ro>>(capsule, false) : nb::ndarray<nb::ro>(writable);
    if (array.dtype().lanes != 1) fail<TypeError>("pixlane takes no arrays of vector types");
    const nb::capsule owner(new nb::ndarray<nb::ro>(array),
                            [](void* held) noexcept { delete static_cast<nb::ndarray<nb::ro>*>(held); });
    return nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()),
                          std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                          std::vector(array.stride_ptr(), array.stride_ptr() + array.ndim()), array.dtype().code,
                          array.dtype().bits, read_only, owner);
  });

  nb::class_<Pin>(module, "Pin")
      .def("__init__",
           [](Pin* self, nb::handle pointer, std::int64_t bytes) {
             const void* const data = pointer_from<const void*>(pointer);
             const WithoutGil released;
             new (self) Pin(data, bytes);
           })
      .def_prop_ro("pinned", &Pin::pinned);
}

}  // namespace pixlane::python

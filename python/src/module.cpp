#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <pixlane/error.hpp>
#include <pixlane/operators/geometry.hpp>

#include "arrays.hpp"
#include "bindings.hpp"
#include "cli/cli.hpp"

namespace pixlane::python {
namespace {

/// Raises what `pixlane._errors.NAME(message, details...)` gives.
template <class... Details>
void raise(const char* name, std::string_view message, Details... details) {
  try {
    // A message may quote a file's name, which need not be UTF-8.
    const nb::object text =
        nb::steal(PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "backslashreplace"));
    const nb::object error =
        parking_at_exit([&] { return nb::module_::import_("pixlane._errors").attr(name)(text, details...); });
    PyErr_SetObject(error.type().ptr(), error.ptr());
  } catch (nb::python_error& error) {
    error.restore();
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  // Python code that ran behind an attribute or a conversion has met the interpreter's exit; see gil.hpp.
  if (!thrown) park_thread();
  try {
    std::rethrow_exception(thrown);
  } catch (const ParseError& error) {
    raise("ParseError", error.what(), error.line(), error.column());
  } catch (const ArgumentError& error) {
    raise("ArgumentError", error.what());
  } catch (const TypeError& error) {
    raise("TypeError", error.what());
  } catch (const IoError& error) {
    raise("io_error", error.what(), error.code());
  } catch (const DeviceError& error) {
    raise("DeviceError", error.what());
  } catch (const MemoryError& error) {
    raise("MemoryError", error.what());
  } catch (const Error& error) {
    raise("InternalError", error.what());
  }
}

void bind_system(nb::module_& module) {
  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<GpuInfo>(module, "GpuInfo")
      .def_ro("name", &GpuInfo::name)
      .def_ro("compute_capability", &GpuInfo::compute_capability)
      .def_ro("memory_bytes", &GpuInfo::memory_bytes)
      .def_ro("shares_host_memory", &GpuInfo::shares_host_memory);
  nb::class_<SystemInfo>(module, "SystemInfo")
      .def_ro("version", &SystemInfo::version)
      .def_ro("threads", &SystemInfo::threads)
      .def_ro("simd", &SystemInfo::simd)
      .def_ro("simd_built", &SystemInfo::simd_built)
      .def_ro("gpus", &SystemInfo::gpus)
      .def_ro("no_gpu_reason", &SystemInfo::no_gpu_reason)
      .def_ro("cuda_driver", &SystemInfo::cuda_driver)
      .def_ro("nvrtc", &SystemInfo::nvrtc)
      .def_ro("kernel_cache", &SystemInfo::kernel_cache);
  module.def("system_info", system_info, without_gil, "The threads, instruction set and GPUs. Loads the CUDA driver.");
  module.def("version", version);
  module.def("threads", threads, "How many threads a pipeline uses when its options don't say.");
  module.def("set_threads", set_threads, nb::arg("count"),
             "Sets `threads()`; 0 means all the cores this process may use.");

  module.def("main", [](const std::vector<nb::bytes>& given) {
    std::vector<std::string> arguments;
    arguments.reserve(given.size());
    for (const nb::bytes& argument : given) arguments.emplace_back(argument.c_str(), argument.size());
    const WithoutGil released;
    return cli::main(std::move(arguments));
  });
}

void bind_fits(nb::module_& module) {
  module.def("boxes_in_frame", [](std::vector<Box> boxes, std::array<std::int64_t, 2> frame, std::int64_t width,
                                  std::int64_t height, std::uint8_t fit, bool has_sizes) {
    const Shape shape{frame[0], frame[1]};
    const Rect fitted = fitted_rect(shape, width, height, static_cast<Fit>(fit));
    for (Box& box : boxes) box = box_in_frame(box, shape, fitted, has_sizes ? BoxFormat::xywh : BoxFormat::xyxy);
    return boxes;
  });
}

}  // namespace
}  // namespace pixlane::python

NB_MODULE(_core, module) {
  using namespace pixlane::python;
  // Cached pipelines and a program's globals are still alive when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  await_calls_at_exit();
  bind_system(module);
  bind_fits(module);
  bind_arrays(module);
  bind_labelled(module);
  bind_memory(module);
  bind_descriptions(module);
  bind_define(module);
  bind_nodes(module);
  bind_pipeline(module);
  bind_pieces(module);
  bind_eager(module);
  bind_accumulator(module);
  bind_files(module);
  bind_video(module);
  bind_trace(module);
}

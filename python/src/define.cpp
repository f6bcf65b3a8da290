// pixlane.define: Python functions as those of a Definition. Any of the library's threads may call them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <cstring>
#include <pixlane/define.hpp>

#include "bindings.hpp"
#include "numpy.hpp"

namespace pixlane::python {
namespace {

/// A NumPy array of its own for a band. A traceback or the function itself may keep that after the band is gone.
struct BandCopy {
  explicit BandCopy(const Spec& spec) {
    std::byte* data = nullptr;
    array = new_numpy_array(Form{}.axes_of(spec).span(), spec.type(), data);
    view = View(data, spec);
  }

  nb::object array;
  View view;
};

void copy_band(const ConstView& from, const View& to) {
  for (std::int64_t y = 0; y < from.height(); ++y)
    std::memcpy(to.row(y), from.row(y), static_cast<std::size_t>(from.spec().row_bytes()));
}

void call_on_host(nb::handle function, const Band& band) {
  nb::list inputs;
  for (const ConstView& input : band.inputs) {
    const BandCopy own(input.spec());
    copy_band(input, own.view);
    inputs.append(own.array);
  }
  const BandCopy out(band.out.spec());
  PythonFunction{nb::borrow(function)}(inputs, out.array, nb::make_tuple(band.y, band.x));
  copy_band(out.view, band.out);
}

void call_on_device(nb::handle function, const Band& band) {
  const auto place_of = [](const ConstView& view) {
    return nb::make_tuple(reinterpret_cast<std::uintptr_t>(view.data()), view.height(), view.width(), view.channels(),
                          view.stride(), to_string(view.type()));
  };
  nb::list inputs;
  for (const ConstView& input : band.inputs) inputs.append(place_of(input));
  PythonFunction{nb::borrow(function)}(inputs, place_of(band.out), nb::make_tuple(band.y, band.x),
                                       reinterpret_cast<std::uintptr_t>(band.stream));
}

BandFunction with_gil(void (*call)(nb::handle, const Band&), const nb::object& function) {
  if (function.is_none()) return {};
  return [call, function](const Band& band) {
    const WithGil held;
    call(function, band);
  };
}

}  // namespace

void bind_define(nb::module_& module) {
  module.def(
      "define",
      [](std::string_view name, const nb::object& on_host, const nb::object& on_device, int halo,
         std::optional<std::string_view> type, int channels, int inputs, std::optional<std::string_view> input_type,
         int input_channels) {
        define(name, {with_gil(call_on_host, on_host), with_gil(call_on_device, on_device), halo, type_named(type),
                      channels, inputs, type_named(input_type), input_channels});
      },
      nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
      nb::arg().none(), nb::arg());
}

}  // namespace pixlane::python

// The class pixlane.View.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "arrays.hpp"
#include "bindings.hpp"

namespace pixlane::python {
namespace {

std::optional<std::string_view> format_name(const Labelled& label) {
  if (!label.format) return std::nullopt;
  return label.format == Format::unspecified ? "array" : to_string(*label.format);
}

}  // namespace

void bind_labelled(nb::module_& module) {
  nb::class_<Labelled>(module, "View", "An array with a label on its channels and axes, as `view` makes it.")
      .def(
          "__init__",
          [](Labelled* self, nb::object array, std::optional<std::string_view> format, bool channels_first,
             nb::object chroma, bool is_gray_stack) {
            std::optional<Format> parsed;
            if (format) parsed = *format == "array" ? Format::unspecified : parse_format(*format);
            new (self) Labelled{std::move(array), parsed, channels_first, chroma.is_none() ? nb::object() : chroma,
                                is_gray_stack};
          },
          nb::arg("array"), nb::arg("format").none(), nb::arg("channels_first"), nb::arg("chroma") = nb::none(),
          nb::arg("is_gray_stack") = false)
      .def_ro("array", &Labelled::array)
      .def_prop_ro("format", format_name)
      .def("__repr__",
           [](const Labelled& self) {
             return nb::str("<pixlane.View {} format={} layout={}>")
                 .format(nb::getattr(self.array, "shape", nb::str("of a list")), format_name(self),
                         self.is_gray_stack ? "frames" : (self.channels_first ? "chw" : "hwc"));
           })
      .def("__reduce__", [](const Labelled& self) {
        return nb::make_tuple(nb::type<Labelled>(),
                              nb::make_tuple(self.array, format_name(self), self.channels_first,
                                             self.chroma.is_valid() ? self.chroma : nb::none(), self.is_gray_stack));
      });
}

}  // namespace pixlane::python

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <pixlane/io.hpp>

#include "arrays.hpp"
#include "bindings.hpp"
#include "core/fail.hpp"
#include "io/writer.hpp"

namespace pixlane::python {
namespace {

using Path = std::filesystem::path;

nb::object array_of(const Image& image) {
  const Spec& spec = image.spec();
  if (!is_encoded(spec.format())) return to_python(image, Form().axes_of(spec).span());
  const Spec rows = Spec::image({spec.bytes() / spec.row_bytes(), spec.row_bytes()}, u8);
  return nb::cast(Labelled{array_of({View(image.data(), rows), image.owner()}), spec.format()});
}

nb::object read_one(const Path& path, const ReadOptions& options, nb::handle out) {
  if (out.is_none()) return array_of(without_gil([&] { return read(path, options); }));
  // The output's own shape says what it is; `read` compares that with the file.
  Arrays arrays;
  const Value given = arrays.input(out);
  const ConstView first = given.views.at(0);
  if (is_encoded(first.format())) fail("out cannot be {}: read such frames without it", to_string(first.format()));
  const Spec spec = Spec::image(first.shape(), first.type(), first.format());
  const View view = arrays.output(out, {&spec, 1}, {}).views.front();
  arrays.wait_for_device();
  arrays.run([&] { read(path, view, options); });
  return nb::borrow(out);
}

Value tables_in(nb::handle object, Arrays& arrays) {
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) return {{}, {arrays.result_table(object)}, {}};
  Value value{{Form::Frames::list}, {}, {}};
  for (const nb::handle table : object) value.views.push_back(arrays.result_table(table));
  return value;
}

void write_all(const Path& path, nb::handle image, bool is_table, const WriteOptions& options) {
  Arrays arrays;
  // Where arrays are drawn, one with many channels is more likely a mistake than histograms.
  const bool holds_arrays = io::codec_to_write(path, options).holds_arrays;
  Value value = is_table && holds_arrays ? tables_in(image, arrays) : arrays.input(image, holds_arrays);
  // Stacked histograms are the patches of one array.
  if (value.form.frames == Form::Frames::stacked && value.views[0].spec().kind() == Kind::array) {
    value = arrays.input(helper("packed")(nb::getattr(image, "array", image), false, false), true);
    const View first = value.views.front();
    const Dims dims{std::ssize(value.views), first.height(), first.width(), first.channels()};
    value = {{}, {View(first.data(), Spec::array(dims, first.type()), packed, first.memory())}, {}};
  }
  arrays.wait_for_device();
  arrays.run([&] { write(path, value.argument<Input>(), options); });
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<ReadOptions>(module, "ReadOptions").def(nb::init<std::int64_t, std::string, std::int64_t, std::string>());
  module.def("read", read_one, nb::arg("path"), nb::arg("options"), nb::arg("out").none());
  module.def("read_frames", [](const Path& path, const ReadOptions& options) {
    nb::list frames;
    for (const Image& image : without_gil([&] { return read_frames(path, options); })) frames.append(array_of(image));
    return frames;
  });
  module.def("inspect", [](const Path& path, const ReadOptions& options) {
    const FileInfo info = without_gil([&] { return inspect(path, options); });
    nb::list frames;
    for (const Spec& spec : info.frames) {
      const Axes axes = Form().axes_of(spec);
      frames.append(nb::make_tuple(std::vector(axes.span().begin(), axes.span().end()), to_string(spec.type())));
    }
    return nb::make_tuple(to_string(info.format), frames, nb::bytes(info.icc_profile.data(), info.icc_profile.size()));
  });
  module.def(
      "write",
      [](const Path& path, nb::handle image, std::string_view format, int quality, const std::string& compression,
         int level, std::optional<bool> subsample, const nb::bytes& profile, const std::string& frame_rate,
         bool signed_bins, bool is_table, const std::vector<std::string>& columns) {
        write_all(path, image, is_table,
                  {.format = format.empty() ? std::nullopt : std::optional(parse_file_format(format)),
                   .quality = quality,
                   .compression = compression,
                   .level = level,
                   .subsample = subsample,
                   .icc_profile = {profile.c_str(), profile.size()},
                   .frame_rate = frame_rate,
                   .signed_bins = signed_bins,
                   .columns = columns});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
      nb::arg(), nb::arg(), nb::arg());
  module.def("read_boxes", [](const Path& path, bool corners) {
    const BoxFile file = read_boxes(path, corners ? BoxFormat::xyxy : BoxFormat::xywh);
    return nb::make_tuple(file.boxes, file.frames, file.lines);
  });
  module.def("read_kernel", read_kernel);
}

}  // namespace pixlane::python

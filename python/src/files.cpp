#include "files.hpp"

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
#include "io/in_order.hpp"
#include "io/writer.hpp"
#include "results.hpp"
#include "runtime/engine.hpp"

namespace pixlane::python {

nb::object array_of(const Image& image) {
  const Spec& spec = image.spec();
  if (!is_encoded(spec.format())) return to_python(image, Form().axes_of(spec).span());
  const Spec rows = Spec::image({spec.bytes() / spec.row_bytes(), spec.row_bytes()}, u8);
  return nb::cast(Labelled{array_of({View(image.data(), rows), image.owner()}), spec.format()});
}

namespace {

/// A path, or the bytes of a file as a `memoryview` that outlives it.
class Readable {
 public:
  Readable(nb::handle object, std::string name) : name_(std::move(name)) {
    if (!PyMemoryView_Check(object.ptr())) {
      name_ = nb::cast<Path>(object).string();
      return;
    }
    Py_buffer buffer{};
    if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
    bytes_.emplace(static_cast<const char*>(buffer.buf), static_cast<std::size_t>(buffer.len));
    PyBuffer_Release(&buffer);
  }

  const std::string& name() const { return name_; }
  std::unique_ptr<io::Decoder> open(const ReadOptions& options) const {
    return io::open_frame(bytes_ ? io::Source(*bytes_, name_) : io::Source(name_), options);
  }

 private:
  std::string name_;
  std::optional<std::string_view> bytes_;
};

/// Whether a frame follows the one that has been read. It does not wait for a pipe's.
bool has_more_frames(io::Decoder& decoder) {
  try {
    return decoder.file_bytes() > 0 && decoder.next_frame();
  } catch (const IoError&) {
    return true;
  }
}

nb::object read_current(io::Decoder& decoder, nb::handle out) {
  if (out.is_none()) return array_of(without_gil([&] { return decoder.read_frame(); }));
  // The output's own shape says what it is; `read` compares that with the file.
  Arrays arrays;
  const Value given = arrays.input(out);
  const ConstView first = given.views.at(0);
  if (is_encoded(first.format())) fail("out cannot be {}: read such frames without it", to_string(first.format()));
  const Spec spec = Spec::image(first.shape(), first.type(), first.format());
  const View view = arrays.output(out, spec, {}).views.front();
  arrays.wait_for_device();
  arrays.run([&] { io::read_into(decoder, view); });
  return nb::borrow(out);
}

nb::tuple read_one(nb::handle file, const ReadOptions& options, nb::handle out, bool looks_for_more) {
  const Readable readable(file, "the bytes");
  const std::unique_ptr<io::Decoder> decoder = without_gil([&] { return readable.open(options); });
  const nb::object frame = read_current(*decoder, out);
  return nb::make_tuple(
      frame, looks_for_more && !decoder->frame().last && without_gil([&] { return has_more_frames(*decoder); }));
}

std::vector<Readable> readables(const nb::list& files) {
  std::vector<Readable> all;
  for (const nb::handle file : files) all.emplace_back(file, fmt::format("item {}", all.size()));
  return all;
}

nb::list read_each(const nb::list& files, const ReadOptions& options) {
  const std::vector<Readable> all = readables(files);
  std::vector<Image> images(all.size());
  without_gil([&] {
    io::for_each_file(all.size(), threads(), [&](std::size_t i) { images[i] = all[i].open(options)->read_frame(); });
  });
  nb::list arrays;
  for (const Image& image : images) arrays.append(array_of(image));
  return arrays;
}

/// Does `action`, and puts the file's name before an error that does not have it.
template <class Action>
auto naming(const Readable& file, Action action) {
  try {
    return action();
  } catch (const TypeError& error) {
    fail<TypeError>("{}: {}", file.name(), error.what());
  } catch (const ArgumentError& error) {
    fail("{}: {}", file.name(), error.what());
  }
}

/// Each file goes through the pipeline on the thread that has decoded it, while it is in that core's cache.
nb::object read_through(const nb::list& files, const ReadOptions& options, const Pipeline& pipeline, nb::handle out) {
  const graph::Operator* const last = pipeline.outputs()[0].data().op;
  if (pipeline.input_count() != 1 || pipeline.output_count() != 1 || pipeline.has_state() ||
      pipeline.reduces_frames() || pipeline.takes_boxes() || pipeline.engine().graph().box_table() ||
      (last != nullptr && last->has_spare_rows)) {
    fail("read_batch needs a pipeline from one image to one value of a fixed size; give this one the list of images");
  }
  const std::vector<Readable> all = readables(files);
  if (all.empty()) fail("read_batch needs a file, to know the shape of the batch");
  std::unique_ptr<io::Decoder> first = without_gil([&] { return all[0].open(options); });
  const Spec spec =
      naming(all[0], [&] { return pipeline.output_specs({ConstView(nullptr, first->spec())})[0].specs[0]; });
  const FrameSpecs specs(spec, std::ssize(all));
  const bool planar = last != nullptr && last->layout == Layout::planar;
  const Form form{Form::Frames::stacked, planar, planar};
  Arrays arrays;
  Value results;
  const nb::object returned = out.is_none() ? arrays.allocate(specs, form, {form, {}, {}}, results) : nb::borrow(out);
  if (!out.is_none()) results = arrays.output(out, specs, form);
  const auto frames = results.argument<Output>();
  arrays.run([&] {
    io::for_each_file(all.size(), pipeline.options().threads > 0 ? pipeline.options().threads : threads(),
                      [&](std::size_t i) {
                        const Image image = (i == 0 ? std::move(first) : all[i].open(options))->read_frame();
                        naming(all[i], [&] { pipeline.run({image}, {frames[i]}, {.stream = arrays.stream()}); });
                      });
  });
  return returned;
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
  const bool holds_arrays = io::codec_to_write(path.string(), options).holds_arrays;
  Value value = is_table && holds_arrays ? tables_in(image, arrays) : arrays.input(image, holds_arrays);
  // Stacked histograms are the patches of one array.
  if (value.form.frames == Form::Frames::stacked && value.views[0].spec().kind() == Kind::array) {
    value = arrays.input(helper("packed")(nb::getattr(image, "array", image), false, false), true);
    const View first = value.views.front();
    const Dims dims{std::ssize(value.all_views()), first.height(), first.width(), first.channels()};
    value = {{}, {View(first.data(), Spec::array(dims, first.type()), packed, first.memory())}, {}};
  }
  arrays.wait_for_device();
  arrays.run([&] { write(path, value.argument<Input>(), options); });
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<ReadOptions>(module, "ReadOptions").def(nb::init<std::int64_t, std::string, std::int64_t, std::string>());
  module.def("read", read_one, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("read_each", read_each);
  module.def("read_through", read_through, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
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
         bool signed_bins, bool is_table, const std::vector<std::string>& columns, int tile) {
        write_all(path, image, is_table,
                  {.format = format.empty() ? std::nullopt : std::optional(parse_file_format(format)),
                   .quality = quality,
                   .compression = compression,
                   .level = level,
                   .subsample = subsample,
                   .icc_profile = {profile.c_str(), profile.size()},
                   .frame_rate = frame_rate,
                   .signed_bins = signed_bins,
                   .columns = columns,
                   .tile = tile});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
      nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("read_boxes",
             [](const Path& path, bool corners, std::string_view file_format, std::int64_t height, std::int64_t width) {
               const BoxFile file = read_boxes(path, corners ? BoxFormat::xyxy : BoxFormat::xywh,
                                               parse_box_file_format(file_format), {height, width});
               return nb::make_tuple(file.boxes, file.frames, file.lines);
             });
  module.def("read_kernel", read_kernel);
}

}  // namespace pixlane::python

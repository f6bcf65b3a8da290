#include "arrays.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <pixlane/memory.hpp>
#include <pixlane/table.hpp>

#include "core/fail.hpp"
#include "gpu_arrays.hpp"
#include "numpy.hpp"
#include "results.hpp"

namespace pixlane::python {
namespace {

using Frames = Form::Frames;

std::string text_of(const Axes& axes) {
  std::string text;
  for (const std::int64_t length : axes.span()) text += fmt::format("{}{}", text.empty() ? "" : ", ", length);
  return "(" + text + ")";
}

/// From a `_arrays.Described`.
Array described_array(const nb::tuple& described) {
  Array array{.data = pointer_from<std::byte*>(described[0]),
              .type = parse_type(nb::cast<std::string_view>(described[3])),
              .read_only = nb::cast<bool>(described[4]),
              .on_device = nb::cast<bool>(described[5]),
              .owner = described[6],
              .library = described[7]};
  const std::size_t rank = nb::len(nb::object(described[1]));
  if (rank > 4) fail("an array has at most 4 axes, and this one has {}", rank);
  for (const nb::handle length : described[1]) array.shape.add(nb::cast<std::int64_t>(length));
  for (const nb::handle stride : described[2]) array.strides.add(nb::cast<std::int64_t>(stride));
  return array;
}

bool is_list(nb::handle object) { return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()); }

bool is_labelled(nb::handle object) {
  return !is_numpy_array(object) && !is_known_gpu_array(object) && nb::isinstance<Labelled>(object);
}

/// Whether the view of `array` is the value's last one, which is of `last`, at another address.
bool follows(const Array& array, const Array& last, const Value& value) {
  return last.data != nullptr && array.is_like(last) && value.views.back().data() == last.data;
}

/// A View's label, or else `outer` on the object.
Labelled label_of(nb::handle object, const Labelled& outer = {}) {
  if (is_labelled(object)) return nb::cast<Labelled&>(object);
  return {nb::borrow(object), outer.format, outer.channels_first, outer.chroma, outer.is_gray_stack};
}

Spec spec_of_frame(const Array& frame, const Labelled& label, bool any_channels) {
  const Axes& axes = frame.shape;
  const int first = label.channels_first && axes.rank == 3 ? 1 : 0;
  const Shape shape{axes[first], axes[first + 1], axes.rank == 2 ? 1 : axes[first == 1 ? 0 : 2]};
  if (label.format == Format::unspecified || (any_channels && shape.channels > 4 && first == 0)) {
    return Spec::array({shape.height, shape.width, shape.channels}, frame.type);
  }
  if (shape.channels > 4) {
    fail("an image has 1 to 4 channels, but its shape {} gives it {}. {}", text_of(axes), shape.channels,
         label.channels_first
             ? "Are its channels last? Then leave out layout='chw'."
             : "For channels first, pass pixlane.view(array, layout='chw'); for a stack of gray frames, "
               "pixlane.view(array, layout='frames') or array[..., None]; for histograms, pixlane.view(array, "
               "format='array').");
  }
  const Format format = label.format.value_or(Format::unspecified);
  return Spec::image(shape, frame.type, is_encoded(format) ? Format::unspecified : format);
}

[[noreturn]] void refuse_copy(std::string_view what) {
  fail("bind would have to copy {}, and would then miss later changes; pass a contiguous array", what);
}

}  // namespace

PythonFunction helper(const char* name) {
  static const nb::handle module = nb::module_::import_("pixlane._arrays").release();
  return {module.attr(name)};
}

bool is_managed(const void* data) { return gpu::locate(data, 1).is_managed; }

Array Array::operator[](std::int64_t index) const {
  Array entry{.data = data + index * strides[0], .type = type, .on_device = on_device, .memory = memory};
  for (int axis = 1; axis < shape.rank; ++axis) {
    entry.shape.add(shape[axis]);
    entry.strides.add(strides[axis]);
  }
  return entry;
}

std::optional<View> Array::view(const Spec& spec, bool channels_first) const {
  if (spec.bytes() == 0) return View(data, spec, packed, memory);
  // The stride of each of the spec's axes; that of an axis of length 1 means nothing, so it is the dense one.
  const Dims& dims = spec.dims();
  const bool is_image = spec.kind() == Kind::image;
  std::array<std::int64_t, 4> steps{};
  std::int64_t dense = size_of(type);
  bool rows_are_dense = true;
  int own = shape.rank;
  const auto stride_for = [&](int axis, std::int64_t otherwise) {
    if (dims[axis] == 1) return otherwise;
    while (shape[--own] == 1) {
    }
    return strides[own];
  };
  for (int axis = dims.rank() - 1; axis >= 0; dense *= dims[axis--]) {
    if (is_image && channels_first && axis == 2) continue;
    steps.data()[axis] = stride_for(axis, dense);
    rows_are_dense = rows_are_dense && (axis == 0 || steps.data()[axis] == dense);
  }
  if (is_image && channels_first) {
    steps[2] = stride_for(2, size_of(type));
    rows_are_dense = rows_are_dense && steps[2] == size_of(type);
  }
  if (rows_are_dense) return View(data, spec, steps[0], memory);
  if (!is_image || (dims[1] > 1 && steps[1] != size_of(type))) return std::nullopt;
  std::array<View::Plane, View::max_planes> planes;
  for (int plane = 0; plane < dims[2]; ++plane) planes.data()[plane] = {data + plane * steps[2], steps[0]};
  return View(std::span(planes.data(), static_cast<std::size_t>(dims[2])),
              Spec::image(spec.shape(), type, spec.format(), Layout::planar), memory);
}

std::vector<View>& Value::all_views() {
  for (std::size_t i = 1; i < stacked_frames; ++i)
    views.push_back(views.front().shifted(static_cast<std::int64_t>(i) * step));
  stacked_frames = 0;
  return views;
}

Axes Form::axes_of(const Spec& spec) const {
  Axes axes;
  const bool is_image = spec.kind() == Kind::image;
  const bool shows_channels =
      !is_image || spec.shape().channels > 1 || (frames == Frames::stacked && !is_gray_stack) || shows_one_channel;
  if (is_image && channels_first && shows_channels) axes.add(spec.shape().channels);
  for (int axis = 0; axis < spec.dims().rank() - 1; ++axis) axes.add(spec.dims()[axis]);
  if (shows_channels && !(is_image && channels_first)) axes.add(spec.dims()[spec.dims().rank() - 1]);
  return axes;
}

Array Arrays::adopt(nb::handle object) {
  std::optional<Array> array = numpy_array(object);
  if (!array) array = known_gpu_array(object);
  if (!array) {
    array = described_array(nb::cast<nb::tuple>(helper("describe")(object)));
    if (array->on_device) learn_gpu_array(object, *array);
  }
  owners_.push_back(array->owner);
  if (array->on_device) {
    order_on_stream(*array);
  } else if (is_managed(array->data)) {
    // Its owner reads and writes it from the host, with no thought of streams.
    array->memory = Memory::pageable;
  }
  return *std::move(array);
}

void Arrays::order_on_stream(Array& array) {
  array.memory = Memory::device;
  if (array.data == nullptr) return;
  const gpu::Location location = locator_.locate(array.data, 1);
  // Host memory that is mapped for a GPU is used as the pinned memory that it is, once its stream is done with it.
  const bool is_mapped = location.memory == Memory::pinned;
  if (is_mapped) {
    array.data = static_cast<std::byte*>(location.on_host);
    array.memory = Memory::unknown;
  }
  if (followed_.library.is(array.library) && followed_.is_mapped == is_mapped) return;
  followed_ = {array.library, location.device, is_mapped};
  follow_stream_of(followed_);
  if (is_bound_) ordered_.push_back(followed_);
}

void Arrays::follow_stream_of(const Ordered& arrays) {
  auto [own, is_followed] = stream_of(arrays.library);
  if (!on_device()) stream_ = own;
  if (!on_device() || !arrays.is_mapped) device_ = arrays.device;
  if ((own != stream_ || arrays.is_mapped) && std::ranges::count(other_streams_, own) == 0)
    other_streams_.push_back(own);
  waits_ = waits_ || own != stream_ || !is_followed;
}

Arrays Arrays::on_current_streams() const {
  Arrays current;
  for (const Ordered& arrays : ordered_) current.follow_stream_of(arrays);
  return current;
}

void Arrays::wait_for_device() {
  if (!on_device()) return;
  other_streams_.push_back(std::exchange(stream_, nullptr));
  waits_ = true;
}

void Arrays::synchronize(Stream stream) const { gpu::synchronize(device_.value(), stream); }

void Arrays::refuse_capture() const {
  gpu::refuse_capture(device_.value(), stream_,
                      "it waits for its arrays, which are not all PyTorch's or CuPy's on one stream");
}

View Arrays::encoded_view(const View& bytes, const Labelled& label) {
  if (!label.chroma.is_valid()) return bytes.with_format(*label.format);
  const Spec spec = Spec::encoded(bytes.height(), bytes.width(), *label.format);
  std::vector<View::Plane> planes;
  const auto add = [&](const std::optional<View>& plane) {
    const auto index = static_cast<int>(planes.size());
    if (!plane || plane->type() != spec.type() || plane->spec().planes() != 1 || plane->height() != spec.rows(index) ||
        plane->spec().row_bytes() != spec.row_bytes(index) ||
        (plane->memory() == Memory::device) != (bytes.memory() == Memory::device)) {
      fail("plane {} of {} must be {} rows of {} bytes side by side, in the same kind of memory as the first", index,
           to_string(spec), spec.rows(index), spec.row_bytes(index));
    }
    planes.push_back({plane->data(), plane->stride()});
  };
  add(bytes);
  for (const nb::handle object : label.chroma) {
    const Array plane = adopt(object);
    add(plane.shape.rank == 2 || plane.shape.rank == 3 ? plane.view(spec_of_frame(plane, {}, false), false)
                                                       : std::nullopt);
  }
  return {planes, spec, bytes.memory()};
}

void Arrays::add_input(Value& value, const Array& array, nb::handle object, const Labelled& label, bool any_channels) {
  // What has to be converted is somewhere else each time.
  if (is_bound_ && adopt(object).data != array.data) refuse_copy("an input that is only convertible to an array");
  const bool encoded = label.format && is_encoded(*label.format);
  const int rank = array.shape.rank;
  const bool listed = value.form.frames == Frames::list;
  if (rank < 2 || (rank == 4 && listed)) {
    fail("{} has 2 or 3 axes{}, but this array's shape is {}", listed ? "a frame in a list" : "an image",
         listed ? "" : " and a batch 4", text_of(array.shape));
  }
  if (label.is_gray_stack && (rank != 3 || listed))
    fail("layout='frames' is for one array of N x H x W, but this {}'s shape is {}", listed ? "list's frame" : "array",
         text_of(array.shape));
  const bool stacked = rank == 4 || label.is_gray_stack;
  if (stacked && array.shape[0] == 0) fail("the batch is empty: its shape is {}", text_of(array.shape));
  if (value.views.empty()) {
    value.form = {stacked ? Frames::stacked : value.form.frames, label.channels_first, false, label.is_gray_stack};
    value.library = array.library;
    value.on_device = array.on_device;
  }
  const Spec spec = spec_of_frame(stacked ? array[0] : array, label, any_channels);
  const std::optional<View> view =
      stacked ? array[0].view(spec, label.channels_first) : array.view(spec, label.channels_first);
  // Each row of the array holds two of I420's chroma, which no one stride reaches if there are gaps.
  const bool splits_rows = label.format == Format::i420 && !label.chroma.is_valid();
  const bool reaches = view && (!splits_rows || view->stride() == view->spec().row_bytes());
  // The frames of a batch must also have one layout.
  if (!reaches || (!value.views.empty() && view->spec().layout() != value.views[0].spec().layout())) {
    if (is_bound_) refuse_copy("an input with these strides");
    const bool planar = value.views.empty() ? label.channels_first : value.views[0].spec().layout() == Layout::planar;
    const nb::object copy = helper("packed")(object, planar != label.channels_first, planar);
    return add_input(value, adopt(copy), copy, label, any_channels);
  }
  // Planes of chroma that are given apart are the same for all frames.
  const bool is_spaced = stacked && !label.chroma.is_valid();
  for (std::int64_t i = 0; i < (stacked && !is_spaced ? array.shape[0] : 1); ++i) {
    const View frame = i == 0 ? *view : view->shifted(i * array.strides[0]);
    value.views.push_back(encoded ? encoded_view(frame, label) : frame);
  }
  if (!is_spaced) return;
  value.stacked_frames = static_cast<std::size_t>(array.shape[0]);
  value.step = array.strides[0];
}

Value Arrays::input(nb::handle object, bool any_channels) {
  const Labelled label = label_of(object);
  Value value;
  if (!is_list(label.array)) {
    add_input(value, adopt(label.array), label.array, label, any_channels);
    return value;
  }
  value.form.frames = Frames::list;
  value.views.reserve(nb::len(label.array));
  owners_.reserve(owners_.size() + nb::len(label.array));
  Array last;
  for (const nb::handle frame : label.array) {
    if (is_labelled(frame)) {
      const auto& inner = nb::cast<const Labelled&>(frame);
      add_input(value, adopt(inner.array), inner.array, inner, any_channels);
      last = {};
    } else if (Array array = adopt(frame); !is_bound_ && !label.chroma.is_valid() && follows(array, last, value)) {
      value.views.push_back(value.views.back().shifted(array.data - std::exchange(last.data, array.data)));
    } else {
      add_input(value, array, frame, label, any_channels);
      last = std::move(array);
    }
  }
  return value;
}

View Arrays::table(nb::handle object, int columns) {
  const std::optional<Array> ready = numpy_array(object);
  const auto view_of = [&](const Array& array) {
    const bool is_float = array.type == f32 || (array.type == f64 && columns != 4);
    const bool fits = is_float && array.shape.rank >= 2 && (array.shape[1] == columns || array.shape.rank == 3);
    return fits ? array.view(Spec::array(Dims(array.shape.span()), array.type), false) : std::nullopt;
  };
  if (const std::optional<View> view = ready && ready->shape.rank == 2 ? view_of(*ready) : std::nullopt) {
    owners_.push_back(ready->owner);
    return *view;
  }
  const auto converted = [&] { return view_of(adopt(helper("box_table")(object, columns))).value(); };
  const View table = converted();
  if (is_bound_ && table.height() > 0 && converted().data() != table.data())
    refuse_copy("boxes that are not an array of packed float32");
  return table;
}

Param Arrays::param(std::string name, nb::handle object) {
  if (is_number(object)) return {std::move(name), nb::cast<double>(nb::float_(object))};
  const auto converted = [&] { return adopt(helper("param_array")(name, object)); };
  Array array = converted();
  if (is_bound_ && !is_list(object) && !nb::isinstance<nb::tuple>(object) && converted().data != array.data)
    refuse_copy(fmt::format("the param {}", name));
  if (array.shape.rank == 0) {
    array.shape.add(1);
    array.strides.add(size_of(array.type));
  }
  const std::optional<View> view = array.view(Spec::array(Dims(array.shape.span()), array.type), false);
  if (!view) fail("the numbers of param {} must follow one another in memory; pass a copy", name);
  return {std::move(name), *view};
}

View Arrays::result_table(nb::handle object) {
  const Array array = adopt(object);
  const Axes& axes = array.shape;
  if (axes.rank != 2 && axes.rank != 3) fail("a table has 2 axes, and those of patches 3, not {}", text_of(axes));
  const std::optional<View> view = array.view(
      axes.rank == 2 ? Spec::table(axes[0], axes[1], array.type) : Spec::array(Dims(axes.span()), array.type), false);
  return view ? *view : result_table(helper("packed")(object, false, false));
}

Value Arrays::output(nb::handle object, const FrameSpecs& specs, Form form) {
  const Labelled label = label_of(object, {{}, {}, form.channels_first});
  Value value{{form.frames == Frames::single ? Frames::single : Frames::list, false}, {}, {}};
  const auto add = [&](const Array& array, const Labelled& its) {
    Spec spec = specs[value.views.size()];
    if (spec.kind() == Kind::image) spec = Spec::image(spec.shape(), spec.type(), its.format.value_or(spec.format()));
    const Axes wanted = Form{form.frames, its.channels_first, form.shows_one_channel, form.is_gray_stack}.axes_of(spec);
    const bool same_shape = array.shape == wanted ||
                            array.shape == Form{Frames::stacked, its.channels_first}.axes_of(spec) ||
                            (array.shape == Form{}.axes_of(spec) && spec.shape().channels == 1);
    if (!same_shape) fail("out must have the shape {}, not {}", text_of(wanted), text_of(array.shape));
    if (array.type != spec.type()) {
      fail<TypeError>("out must be {}, not {}; it is never converted", to_string(spec.type()), to_string(array.type));
    }
    const std::optional<View> view = array.view(spec, its.channels_first);
    if (!view) fail("the samples in each row of out must be side by side in memory; it is never converted");
    value.views.push_back(*view);
  };
  const auto writable = [&](nb::handle each) {
    Array array = adopt(each);
    if (array.read_only) fail("out is read-only");
    return array;
  };

  const auto check_count = [&](std::int64_t given) {
    if (given != specs.count) fail("out must have {} frame(s), not {}", specs.count, given);
  };
  if (form.frames == Frames::single) {
    if (is_list(label.array)) fail("this result is one array, but out is a list");
    add(writable(label.array), label);
  } else if (is_list(label.array)) {
    check_count(static_cast<std::int64_t>(nb::len(label.array)));
    value.views.reserve(static_cast<std::size_t>(specs.count));
    Array last;
    for (const nb::handle frame : label.array) {
      if (is_labelled(frame)) {
        const auto& inner = nb::cast<const Labelled&>(frame);
        add(writable(inner.array), inner);
        last = {};
      } else if (Array array = writable(frame);
                 follows(array, last, value) && specs[value.views.size()] == specs[value.views.size() - 1]) {
        value.views.push_back(value.views.back().shifted(array.data - std::exchange(last.data, array.data)));
      } else {
        add(array, label);
        last = std::move(array);
      }
    }
  } else {
    const Array stack = writable(label.array);
    check_count(stack.shape.rank > 2 ? stack.shape[0] : 1);
    const std::int64_t checked = std::min(std::ssize(specs.specs), specs.count);
    for (std::int64_t i = 0; i < checked; ++i) add(stack.shape.rank > 2 ? stack[i] : stack, label);
    if (checked == 1 && stack.shape.rank > 2) {
      value.stacked_frames = static_cast<std::size_t>(specs.count);
      value.step = stack.strides[0];
    }
  }
  return value;
}

nb::object Arrays::allocate(const FrameSpecs& specs, Form form, const Value& like, Value& value) {
  // A single result keeps its channel axis if the frames that it is made from had theirs.
  const Form each{like.form.frames == Frames::stacked ? Frames::stacked : form.frames, form.channels_first,
                  form.shows_one_channel, form.is_gray_stack};
  value.form.frames = form.frames == Frames::single ? Frames::single : Frames::list;
  const auto allocate_frames = [&](const Spec& spec, std::int64_t count) {
    Axes axes;
    if (form.frames == Frames::stacked) axes.add(count);
    const Axes frame = each.axes_of(spec);
    for (const std::int64_t length : frame.span()) axes.add(length);
    nb::object array;
    std::byte* data = nullptr;
    if (like.on_device) {
      array = PythonFunction{like.library.attr("empty")}(std::vector(axes.span().begin(), axes.span().end()),
                                                         to_string(spec.type()));
      data = adopt(array).data;
    } else {
      array = owners_.emplace_back(new_host_array(axes.span(), spec.type(), spec.bytes() * count, data));
    }
    const bool planar = form.channels_first && spec.kind() == Kind::image;
    const Spec stored = planar ? Spec::image(spec.shape(), spec.type(), spec.format(), Layout::planar) : spec;
    value.views.emplace_back(data, stored, packed, like.on_device ? Memory::device : Memory::pageable);
    if (form.frames == Frames::stacked) {
      value.stacked_frames = static_cast<std::size_t>(count);
      value.step = spec.bytes();
    }
    return array;
  };
  if (form.frames != Frames::list) return allocate_frames(specs[0], specs.count);
  nb::list arrays;
  for (std::size_t i = 0; std::cmp_less(i, specs.count); ++i) arrays.append(allocate_frames(specs[i], 1));
  return arrays;
}

void bind_arrays(nb::module_& module) {
  import_numpy();

  module.def("rows_in_use", [](nb::handle table) {
    Arrays arrays;
    const View view = arrays.result_table(table);
    std::int64_t rows = 0;
    arrays.run([&] { rows = trimmed(view, arrays.stream()).height(); });
    return rows;
  });
}

}  // namespace pixlane::python

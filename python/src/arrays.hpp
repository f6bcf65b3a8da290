// Python's arrays as views, and values as Python's arrays. NumPy is handled here, and the rest by pixlane/_arrays.py.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <cstdint>
#include <optional>
#include <pixlane/batch.hpp>
#include <pixlane/device.hpp>
#include <pixlane/param.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "cuda/backend.hpp"
#include "gil.hpp"

namespace pixlane::python {

namespace nb = nanobind;

/// A function of pixlane/_arrays.py.
PythonFunction helper(const char* name);

/// pixlane.View: an array, or a list of them, with what its axes and channels mean.
struct Labelled {
  nb::object array;
  std::optional<Format> format;  ///< `unspecified` marks an array that is no image, such as histograms.
  bool channels_first = false;
  nb::object chroma{};         ///< A tuple of YUV's other planes, if the array does not hold them.
  bool is_gray_stack = false;  ///< The array is N x H x W.
};

/// The lengths of a Python array's axes.
struct Axes {
  std::array<std::int64_t, 4> lengths{};
  int rank = 0;

  std::int64_t operator[](int axis) const { return lengths[static_cast<std::size_t>(axis)]; }
  void add(std::int64_t length) { lengths.at(static_cast<std::size_t>(rank++)) = length; }
  std::span<const std::int64_t> span() const { return {lengths.data(), static_cast<std::size_t>(rank)}; }
  bool operator==(const Axes&) const = default;
};

struct Array {
  std::byte* data = nullptr;
  Type type = u8;
  Axes shape{};
  Axes strides{};  ///< In bytes.
  bool read_only = false;
  /// Whether it is of a GPU library, wherever its memory is.
  bool on_device = false;
  /// What its views declare; `Arrays` settles it.
  Memory memory = Memory::unknown;
  nb::object owner{};
  nb::object library{};  ///< A `_arrays.Library`, or null for NumPy.

  /// Whether only their addresses and owners differ.
  bool is_like(const Array& other) const {
    return shape == other.shape && strides == other.strides && type == other.type && memory == other.memory &&
           read_only == other.read_only;
  }
  /// One entry along the first axis.
  Array operator[](std::int64_t index) const;
  /// As `spec`, whose dims it has apart from axes of length 1. Absent if no view can express its strides.
  std::optional<View> view(const Spec& spec, bool channels_first) const;
};

/// How a value's frames and channels are laid out in Python.
struct Form {
  enum class Frames : std::uint8_t { single, list, stacked };

  Frames frames = Frames::single;
  bool channels_first = false;
  /// One channel has an axis too, as a network expects.
  bool shows_one_channel = false;
  /// A stack of one channel has no axis for it, like the input.
  bool is_gray_stack = false;

  /// The axes of one frame.
  Axes axes_of(const Spec& spec) const;
};

/// One input or output of a call.
struct Value {
  Form form;
  /// Of a stack, only the first frame's.
  std::vector<View> views;
  nb::object library;
  bool on_device = false;
  /// The frames of a stack and the bytes from one to the next; 0 frames for any other value.
  std::size_t stacked_frames = 0;
  std::int64_t step = 0;

  template <class ArgumentType>
  ArgumentType argument() const {
    if (stacked_frames > 0) return batch(views.front(), stacked_frames, step);
    return form.frames == Form::Frames::single ? ArgumentType(views.front()) : ArgumentType(batch(views));
  }
  /// Gives each frame of a stack a view of its own.
  std::vector<View>& all_views();
};

/// The spec of each frame of an output.
struct FrameSpecs {
  /// One may stand for all.
  std::span<const Spec> specs;
  std::int64_t count = 1;

  FrameSpecs(const Spec& each, std::int64_t frames = 1) : specs(&each, 1), count(frames) {}
  FrameSpecs(std::span<const Spec> given, std::int64_t frames) : specs(given), count(frames) {}
  const Spec& operator[](std::size_t frame) const { return specs[std::min(frame, specs.size() - 1)]; }
};

/// The arrays of one call. It keeps them alive, and finds the stream that orders those on a device.
class Arrays {
 public:
  /// Those of a bound call are used again and again, so it refuses inputs and boxes that it would have to copy.
  explicit Arrays(bool is_bound = false) : is_bound_(is_bound) {}

  /// An image, a batch, or a View of either. With `any_channels`, a last axis of over 4 means an array of histograms.
  Value input(nb::handle object, bool any_channels = false);
  /// A table of boxes with this many numbers each.
  View table(nb::handle object, int columns = 4);
  /// A number, a list or an array.
  Param param(std::string name, nb::handle object);
  /// A table that a pipeline has written, or those of patches.
  View result_table(nb::handle object);
  /// The caller's memory for `specs`, in `form` unless it is a list or a View.
  Value output(nb::handle object, const FrameSpecs& specs, Form form);
  /// New memory for `specs`, of the same library and on the same device as `like`. Returns what the caller gets.
  nb::object allocate(const FrameSpecs& specs, Form form, const Value& like, Value& value);

  bool on_device() const { return device_.has_value(); }
  Stream stream() const { return stream_; }
  /// For `stream` and `run` alone: the same arrays, ordered on the streams that their libraries are on now.
  Arrays on_current_streams() const;
  /// For work that takes no stream: makes `run` wait for the arrays' own stream too, before and after.
  void wait_for_device();
  /// Runs `work` without the GIL. Arrays that other streams own are waited for before, and are safe to use after.
  template <class Work>
  void run(Work work) const {
    const WithoutGil released;
    if (waits_) refuse_capture();
    for (Stream other : other_streams_) synchronize(other);
    work();
    if (waits_) synchronize(stream_);
  }

 private:
  /// Arrays of a GPU library.
  struct Ordered {
    nb::object library;
    int device = 0;
    /// They are in host memory that is mapped for the GPU.
    bool is_mapped = false;
  };

  void follow_stream_of(const Ordered& arrays);
  Array adopt(nb::handle object);
  void order_on_stream(Array& array);
  View encoded_view(const View& bytes, const Labelled& label);
  void add_input(Value& value, const Array& array, nb::handle object, const Labelled& label, bool any_channels);
  void synchronize(Stream stream) const;
  void refuse_capture() const;

  std::vector<nb::object> owners_;
  bool is_bound_;
  /// Kept only for a bound call.
  std::vector<Ordered> ordered_;
  /// The GPU of the arrays that streams order.
  std::optional<int> device_;
  Stream stream_ = nullptr;
  std::vector<Stream> other_streams_;
  bool waits_ = false;
  /// The arrays whose stream was last asked for.
  Ordered followed_;
  gpu::Locator locator_;
};

inline std::optional<Type> type_named(std::optional<std::string_view> name) {
  return name ? std::optional(parse_type(*name)) : std::nullopt;
}

/// Whether a host array is in managed memory, which a view takes for device memory unless it says otherwise.
bool is_managed(const void* data);

template <class Pointer>
Pointer pointer_from(nb::handle number) {
  return reinterpret_cast<Pointer>(nb::cast<std::uintptr_t>(number));  // NOLINT(performance-no-int-to-ptr)
}

void bind_arrays(nb::module_& module);

}  // namespace pixlane::python

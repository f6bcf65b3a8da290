// pixlane for C++17, which is nvcc's default, and for compilers that cannot link the library's C++, such as MSVC. It
// is all inline, over pixlane.h: handles free themselves, and a failure throws.
//
//   namespace pl = pixlane::cxx17;
//   const pl::Pipeline blur("gaussian(size=5)");
//   blur.run({pl::View(pixels, {480, 640, 3}, pl::u8)}, {pl::View(blurred, {480, 640, 3}, pl::u8)});
#pragma once

#include <pixlane/pixlane.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace pixlane::cxx17 {

class Error : public std::runtime_error {
 public:
  Error(pixlane_status status, const char* message) : std::runtime_error(message), status_(status) {}

  pixlane_status status() const noexcept { return status_; }

 private:
  pixlane_status status_;
};

/// Throws Error for a function of pixlane.h that has failed.
inline void check(pixlane_status status) {
  if (status != PIXLANE_OK) throw Error(status, pixlane_last_error());
}

inline constexpr pixlane_type u8 = PIXLANE_U8;
inline constexpr pixlane_type u16 = PIXLANE_U16;
inline constexpr pixlane_type i16 = PIXLANE_I16;
inline constexpr pixlane_type u32 = PIXLANE_U32;
inline constexpr pixlane_type i32 = PIXLANE_I32;
inline constexpr pixlane_type f16 = PIXLANE_F16;
inline constexpr pixlane_type f32 = PIXLANE_F32;
inline constexpr pixlane_type f64 = PIXLANE_F64;

namespace detail {

/// A struct of pixlane.h with all its defaults.
template <class Struct>
Struct defaults() {
  Struct value{};
  value.struct_size = sizeof value;
  return value;
}

}  // namespace detail

struct Shape {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 1;
};

/// A pixlane_view, whose members say the rest. It owns nothing.
struct View : pixlane_view {
  View() : pixlane_view(detail::defaults<pixlane_view>()) {}
  View(const pixlane_view& view) : pixlane_view(view) {}
  /// An interleaved image. `row_stride` is in bytes, and 0 means that there are no gaps.
  View(const void* first_row, Shape size, pixlane_type sample, std::int64_t row_stride = 0,
       pixlane_format pixel_format = PIXLANE_FORMAT_UNSPECIFIED)
      : pixlane_view(pixlane_view_of(first_row, size.height, size.width, size.channels, sample)) {
    stride[0] = row_stride;
    format = pixel_format;
  }

  std::int64_t height() const { return dims[0]; }
  std::int64_t width() const { return dims[1]; }
  std::int64_t channels() const { return dims[2]; }
  Shape shape() const { return {dims[0], dims[1], dims[2]}; }

  /// The samples of row `y` of the first plane. `T` must match `type`, or be a byte type.
  template <class T>
  T* row(std::int64_t y) const {
    std::int64_t step = stride[0];
    if (step == 0) check(pixlane_view_row_bytes(this, 0, &step));
    return reinterpret_cast<T*>(static_cast<char*>(data[0]) + y * step);
  }

  /// A frame of a batch, or an entry along the first axis of an array.
  View item(std::int64_t index) const {
    View part;
    check(pixlane_view_item(this, index, &part));
    return part;
  }
  View crop(std::int64_t x, std::int64_t y, std::int64_t columns, std::int64_t rows) const {
    View part;
    check(pixlane_view_crop(this, x, y, columns, rows, &part));
    return part;
  }
  /// The rows in use of a table that `run` has written.
  View trimmed(pixlane_stream stream = nullptr) const {
    View part;
    check(pixlane_view_trim(this, stream, &part));
    return part;
  }
};
static_assert(sizeof(View) == sizeof(pixlane_view), "an array of either is an array of the other");

/// Rows of numbers without gaps, such as N x 4 boxes.
inline View table(const void* data, std::int64_t rows, std::int64_t columns, pixlane_type type) {
  return pixlane_view_of_table(data, rows, columns, type);
}

/// Borrows `frames`.
inline View batch(const std::vector<View>& frames) { return pixlane_view_of_batch(frames.data(), frames.size()); }

/// The inputs or the outputs of a call: a braced list or a vector, which it borrows.
class Views {
 public:
  Views() = default;
  Views(std::initializer_list<View> views) : Views(views.begin(), views.size()) {}
  Views(const std::vector<View>& views) : Views(views.data(), views.size()) {}
  Views(const View* first, std::size_t count) : first_(first), count_(count) {}

  const View* data() const { return first_; }
  std::size_t size() const { return count_; }

 private:
  const View* first_ = nullptr;
  std::size_t count_ = 0;
};

/// A view that keeps its memory alive. Copies share the samples.
class Image : public View {
 public:
  Image() = default;
  /// Uninitialised, without gaps, and like `like` in all but its memory.
  Image(const View& like, pixlane_memory where, int gpu = 0) {
    pixlane_image* made = nullptr;
    check(pixlane_image_create(&like, where, gpu, &made));
    *this = Image(made);
  }
  Image(Shape size, pixlane_type sample, pixlane_memory where = PIXLANE_MEMORY_PAGEABLE, int gpu = 0)
      : Image(View(nullptr, size, sample), where, gpu) {}
  /// Takes over the handle.
  explicit Image(pixlane_image* handle) : owner_(handle, pixlane_image_destroy) {
    check(pixlane_image_view(handle, this));
  }

 private:
  std::shared_ptr<pixlane_image> owner_;
};

/// A host destination is complete on return, and a device destination is ordered on `stream`.
inline void copy(const View& from, const View& to, pixlane_stream stream = nullptr) {
  check(pixlane_copy(&from, &to, stream));
}

/// Keeps the caller's own buffer pinned. It must be destroyed before that buffer is freed.
class Pin {
 public:
  Pin(const void* data, std::size_t bytes) {
    pixlane_pin* made = nullptr;
    check(pixlane_pin_create(data, bytes, &made));
    handle_.reset(made, pixlane_pin_destroy);
  }

  /// False if there is no GPU or the system refused. Calls on the buffer then stage it, with the same result.
  bool pinned() const { return pixlane_pin_is_pinned(handle_.get()) != 0; }

 private:
  std::shared_ptr<pixlane_pin> handle_;
};

/// What a pipeline's `previous` remembers, from `Pipeline::new_state`. Copies share it.
class State {
 public:
  /// Takes over the handle.
  explicit State(pixlane_state* handle) : handle_(handle, pixlane_state_destroy) {}

  void reset() const { check(pixlane_state_reset(get())); }
  pixlane_state* get() const { return handle_.get(); }

 private:
  std::shared_ptr<pixlane_state> handle_;
};

/// For example `RunOptions().stream(s).param("level", 30)`. It borrows only the samples of its views.
class RunOptions {
 public:
  RunOptions& stream(pixlane_stream ordered_on) {
    options_.stream = ordered_on;
    return *this;
  }
  /// A table, or a batch with one for each frame.
  RunOptions& boxes(const View& tables) {
    options_.boxes = &keep(tables);
    return *this;
  }
  RunOptions& state(const State& remembered) {
    options_.state = keep(remembered).get();
    return *this;
  }
  RunOptions& param(const std::string& name, double number) { return add(name, nullptr, number); }
  RunOptions& param(const std::string& name, const View& values) { return add(name, &keep(values), 0); }

  pixlane_run_options get() const {
    pixlane_run_options all = options_;
    all.params = params_.data();
    all.param_count = params_.size();
    return all;
  }

 private:
  /// A copy that stays where it is for as long as these options, or a copy of them, point to it.
  template <class T>
  const T& keep(const T& value) {
    return *static_cast<const T*>(kept_.emplace_back(std::make_shared<T>(value)).get());
  }

  RunOptions& add(const std::string& name, const View* values, double number) {
    pixlane_param& added = params_.emplace_back(detail::defaults<pixlane_param>());
    added.name = keep(name).c_str();
    added.values = values;
    added.number = number;
    return *this;
  }

  pixlane_run_options options_ = detail::defaults<pixlane_run_options>();
  std::vector<pixlane_param> params_;
  std::vector<std::shared_ptr<const void>> kept_;
};

/// A call that has been checked and planned, from `Pipeline::bind`.
class BoundCall {
 public:
  /// Takes over the handle.
  explicit BoundCall(pixlane_call* handle) : handle_(handle, pixlane_call_destroy) {}

  void run() const { check(pixlane_call_run(handle_.get())); }
  /// The same on another stream than the options'.
  void run(pixlane_stream stream) const { check(pixlane_call_run_on(handle_.get(), stream)); }
  /// Whether given or allocated. It lasts as long as the call.
  View output(std::size_t index = 0) const {
    View view;
    check(pixlane_call_output(handle_.get(), index, &view));
    return view;
  }

 private:
  std::shared_ptr<pixlane_call> handle_;
};

/// Immutable, cheap to copy, and safe to call from many threads. pixlane.h describes each call.
class Pipeline {
 public:
  /// `device` is "auto", "cpu", "cuda" or "cuda:N".
  explicit Pipeline(const std::string& text, const std::string& device = "auto", int threads = 0,
                    pixlane_prefer prefer = PIXLANE_PREFER_LATENCY) {
    auto options = detail::defaults<pixlane_options>();
    options.device = device.c_str();
    options.threads = threads;
    options.prefer = prefer;
    pixlane_pipeline* made = nullptr;
    check(pixlane_pipeline_create(text.c_str(), &options, &made));
    handle_.reset(made, pixlane_pipeline_destroy);
  }

  void run(Views inputs, Views outputs, const RunOptions& options = {}) const {
    const pixlane_run_options all = options.get();
    check(pixlane_run(get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(), &all));
  }

  std::vector<Image> evaluate(Views inputs, const RunOptions& options = {}) const {
    return outputs_of(pixlane_evaluate, inputs, options);
  }
  /// `evaluate` for one input and one output.
  Image operator()(const View& input, const RunOptions& options = {}) const {
    const pixlane_run_options all = options.get();
    pixlane_image* made = nullptr;
    check(pixlane_evaluate(get(), &input, 1, &made, 1, &all));
    return Image(made);
  }
  /// Their pointers are null.
  std::vector<Image> output_specs(Views inputs, const RunOptions& options = {}) const {
    return outputs_of(pixlane_output_specs, inputs, options);
  }

  /// Allocates the outputs if there are none.
  BoundCall bind(Views inputs, Views outputs = {}, const RunOptions& options = {}) const {
    const pixlane_run_options all = options.get();
    pixlane_call* made = nullptr;
    check(pixlane_call_create(get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(), &all, &made));
    return BoundCall(made);
  }

  void prepare(Views inputs, const RunOptions& options = {}) const {
    const pixlane_run_options all = options.get();
    check(pixlane_prepare(get(), inputs.data(), inputs.size(), &all));
  }

  std::string explain(Views inputs, const RunOptions& options = {}) const {
    const pixlane_run_options all = options.get();
    char* text = nullptr;
    check(pixlane_explain(get(), inputs.data(), inputs.size(), &all, &text));
    return std::unique_ptr<char, void (*)(char*)>(text, pixlane_string_destroy).get();
  }

  State new_state() const {
    pixlane_state* made = nullptr;
    check(pixlane_state_create(get(), &made));
    return State(made);
  }

  pixlane_pipeline* get() const { return handle_.get(); }

 private:
  std::vector<Image> outputs_of(decltype(pixlane_evaluate)& make, Views inputs, const RunOptions& options) const {
    const pixlane_run_options all = options.get();
    std::vector<pixlane_image*> made(pixlane_pipeline_output_count(get()));
    check(make(get(), inputs.data(), inputs.size(), made.data(), made.size(), &all));
    return std::vector<Image>(made.begin(), made.end());
  }

  std::shared_ptr<pixlane_pipeline> handle_;
};

/// A pixlane_band, whose members say the rest.
struct Band : pixlane_band {
  View input(std::size_t index = 0) const { return *inputs[index]; }
  View output() const { return *out; }
};

/// What it throws ends the pipeline's call with an Error that has its message.
using BandFunction = std::function<void(const Band&)>;

/// As pixlane_definition.
struct Definition {
  BandFunction cpu{};
  BandFunction cuda{};
  int halo = 0;
  pixlane_type type = PIXLANE_TYPE_UNSPECIFIED;
  int channels = 0;
  int inputs = 1;
  pixlane_type input_type = PIXLANE_TYPE_UNSPECIFIED;
  int input_channels = 0;
};

namespace detail {

template <auto Function>
pixlane_status call_defined(const pixlane_band* band, void* definition) noexcept {
  try {
    (static_cast<const Definition*>(definition)->*Function)(Band{*band});
    return PIXLANE_OK;
  } catch (const std::exception& error) {
    return pixlane_fail(error.what());
  } catch (...) {
    return pixlane_fail("its function threw what is no std::exception");
  }
}

}  // namespace detail

/// As pixlane_define. The functions are never destroyed.
inline void define(const std::string& name, Definition definition) {
  auto kept = std::make_unique<Definition>(std::move(definition));
  auto own = detail::defaults<pixlane_definition>();
  if (kept->cpu) own.cpu = detail::call_defined<&Definition::cpu>;
  if (kept->cuda) own.cuda = detail::call_defined<&Definition::cuda>;
  own.user_data = kept.get();
  own.halo = kept->halo;
  own.type = kept->type;
  own.channels = kept->channels;
  own.inputs = kept->inputs;
  own.input_type = kept->input_type;
  own.input_channels = kept->input_channels;
  check(pixlane_define(name.c_str(), &own));
  kept.release();  // NOLINT(bugprone-unused-return-value): the library has the pointer
}

/// The GPUs that pixlane can use.
inline int gpu_count() {
  std::int32_t count = 0;
  check(pixlane_gpu_count(&count));
  return count;
}

/// Paths are UTF-8.
inline Image read(const std::string& path, const pixlane_read_options* options = nullptr) {
  pixlane_image* made = nullptr;
  check(pixlane_read(path.c_str(), options, &made));
  return Image(made);
}

/// All pages or frames, as a batch.
inline Image read_frames(const std::string& path, const pixlane_read_options* options = nullptr) {
  pixlane_image* made = nullptr;
  check(pixlane_read_frames(path.c_str(), options, &made));
  return Image(made);
}

inline void write(const std::string& path, const View& view, const pixlane_write_options* options = nullptr) {
  check(pixlane_write(path.c_str(), &view, options));
}

}  // namespace pixlane::cxx17

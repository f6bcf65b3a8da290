#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <mutex>
#include <pixlane/accumulator.hpp>

#include "bindings.hpp"
#include "call.hpp"
#include "core/fail.hpp"

namespace pixlane::python {
namespace {

/// Takes its spec from the first frame, and gives results like the last.
class LazyAccumulator {
 public:
  LazyAccumulator(std::int64_t window, std::optional<std::string_view> type, std::string_view device, int threads)
      : options_{window, type_named(type), parse_device(device), threads} {
    if (window < 0) fail("an accumulator's window must be 0 or more, not {}", window);
  }

  void add(nb::handle frame) {
    Arrays arrays;
    Value value = arrays.input(frame);
    if (value.form.frames != Form::Frames::single) fail("an accumulator takes one frame at a time, not a batch");
    const View view = value.views.front();
    arrays.run([&] {
      // Half a frame would spoil the total.
      const Interruption::Scope uninterrupted(nullptr);
      const std::lock_guard lock(mutex_);
      if (!accumulator_) accumulator_.emplace(view.spec(), options_);
      accumulator_->add(view, arrays.stream());
    });
    like_ = std::move(value);
  }

  nb::object result(bool mean, std::optional<std::string_view> type_name, nb::handle out) {
    if (like_.views.empty()) fail("the accumulator has no frames yet");
    const Value like = like_;
    const Spec& frame = like.views.front().spec();
    const Type type = mean ? type_named(type_name).value_or(frame.type()) : accumulator_->sum_type();
    const Format format = is_encoded(frame.format()) ? Format::gray : frame.format();
    const Spec spec =
        frame.kind() == Kind::image ? Spec::image(frame.shape(), type, format) : Spec::array(frame.dims(), type);
    Arrays arrays;
    Value value = out.is_none() ? Value() : arrays.output(out, spec, like.form);
    const nb::object made = out.is_none() ? arrays.allocate(spec, like.form, like, value) : nb::object();
    arrays.run([&] {
      const std::lock_guard lock(mutex_);
      mean ? accumulator_->mean(value.views.front(), arrays.stream())
           : accumulator_->sum(value.views.front(), arrays.stream());
    });
    return out.is_none() ? in_library_of(like, made) : nb::borrow(out);
  }

  std::int64_t count() {
    const std::lock_guard lock(mutex_);
    return accumulator_ ? accumulator_->count() : 0;
  }

  void reset() {
    const std::lock_guard lock(mutex_);
    if (accumulator_) accumulator_->reset();
  }

 private:
  AccumulatorOptions options_;
  std::mutex mutex_;
  std::optional<Accumulator> accumulator_;
  Value like_;  // Of its view only the spec is used.
};

}  // namespace

void bind_accumulator(nb::module_& module) {
  nb::class_<LazyAccumulator>(module, "Accumulator")
      .def(nb::init<std::int64_t, std::optional<std::string_view>, std::string_view, int>(), nb::arg("window"),
           nb::arg("type").none(), nb::arg("device"), nb::arg("threads"))
      .def("add", &LazyAccumulator::add, nb::arg("frame"),
           "Adds a frame, which may be reused on return. All have the first one's shape and type.")
      .def("_result", &LazyAccumulator::result, nb::arg("mean"), nb::arg("type").none(), nb::arg("out").none())
      .def("reset", &LazyAccumulator::reset, "Forgets all frames and keeps the memory.")
      .def_prop_ro("count", &LazyAccumulator::count, "The frames that count now.");
}

}  // namespace pixlane::python

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "bindings.hpp"
#include "call.hpp"
#include "core/fail.hpp"
#include "runtime/engine.hpp"

namespace pixlane::python {
namespace {

Options options_of(std::string_view device, int threads, std::string_view prefer) {
  if (prefer != "latency" && prefer != "low_cpu") fail("prefer must be 'latency' or 'low_cpu', not '{}'", prefer);
  return {parse_device(device), threads, prefer == "latency" ? Prefer::latency : Prefer::low_cpu};
}

/// For the benchmark: the seconds that each of `count` calls takes with no Python between them.
double time_in_cpp(const Pipeline& pipeline, int count, const nb::args& inputs, nb::handle out, nb::handle boxes) {
  Call call(pipeline, inputs, {boxes});
  call.set_outputs(out);
  const auto start = std::chrono::steady_clock::now();
  call.arrays().run([&] {
    for (int i = 0; i < count; ++i) pipeline.run(call.inputs(), call.outputs(), call.options());
  });
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
}

/// A call in the background, with all that it borrows. Its job is destroyed first, and waits.
class Pending {
 public:
  Pending(const Pipeline& pipeline, const nb::args& inputs, const Extras& extras, bool borrow)
      : call_(pipeline, inputs, extras) {
    // On a device, the stream already keeps frames in flight and in order. A frame whose table needs more room runs
    // again, which must be before the state takes the next.
    if (call_.arrays().on_device() || (pipeline.has_state() && runtime::has_tables(pipeline))) {
      call_.run(nb::none());
      return;
    }
    if (!borrow) call_.copy_inputs();
    job_ = call_.submit();
  }

  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  /// The job may need the GIL, for a function from `define`.
  ~Pending() {
    if (!done()) without_gil([&] { job_.reset(); });
  }

  bool done() const { return !job_ || job_->done(); }
  nb::object result() {
    if (job_) {
      call_.arrays().run([&] { job_->wait(); });
      call_.finish();
    }
    return call_.result();
  }

 private:
  Call call_;
  std::optional<Job> job_;
};

/// pixlane.BoundCall: the library's, with the arrays that it borrows.
class BoundArrays {
 public:
  BoundArrays(const Pipeline& pipeline, const nb::args& inputs, nb::handle out, const Extras& extras)
      : call_(pipeline, inputs, extras, true) {
    call_.set_outputs(out);
    call_.arrays().run([&] { bound_ = pipeline.bind(call_.inputs(), call_.outputs(), call_.options()); });
  }

  nb::object run() const {
    const Arrays arrays = call_.arrays().on_current_streams();
    arrays.run([&] { bound_->run(arrays.stream()); });
    return call_.result();
  }

 private:
  Call call_;
  std::optional<BoundCall> bound_;
};

void bind_explanation(nb::module_& module) {
  nb::class_<Explanation> explanation(module, "Explanation", "How a call would run. Print it, or read its fields.");
  nb::class_<Explanation::Pass>(explanation, "Pass")
      .def_ro("stages", &Explanation::Pass::stages)
      .def_ro("bytes_read", &Explanation::Pass::bytes_read)
      .def_ro("bytes_written", &Explanation::Pass::bytes_written)
      .def_ro("cut_reason", &Explanation::Pass::cut_reason);
  nb::class_<Explanation::Launch>(explanation, "Launch")
      .def_ro("kernel", &Explanation::Launch::kernel)
      .def_ro("stages", &Explanation::Launch::stages)
      .def_ro("bytes_read", &Explanation::Launch::bytes_read)
      .def_ro("bytes_written", &Explanation::Launch::bytes_written);
  explanation.def_ro("launches", &Explanation::launches)
      .def_ro("pipeline", &Explanation::pipeline)
      .def_ro("inputs", &Explanation::inputs)
      .def_ro("passes", &Explanation::passes)
      .def_ro("upload_bytes", &Explanation::upload_bytes)
      .def_ro("download_bytes", &Explanation::download_bytes)
      .def_ro("cpu_seconds", &Explanation::cpu_seconds)
      .def_ro("cuda_seconds", &Explanation::cuda_seconds)
      .def_prop_ro("device", [](const Explanation& self) { return to_string(self.device); })
      .def_ro("reason", &Explanation::reason)
      .def_ro("hints", &Explanation::hints)
      .def("__repr__", [](const Explanation& self) { return to_string(self); });
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  bind_explanation(module);
  nb::class_<Pending>(module, "Pending").def("done", &Pending::done).def("result", &Pending::result);
  nb::class_<BoundArrays>(module, "BoundCall",
                          "A call that `Pipeline.bind` has checked and planned. It keeps its arrays alive.")
      .def("__call__", &BoundArrays::run,
           "Runs on what the inputs, boxes and params hold now, and gives the outputs, which the next run overwrites.");

  const auto without_gil = [](auto member) {
    return [=](const State& self) {
      const WithoutGil released;
      return (self.*member)();
    };
  };
  nb::class_<State>(module, "State", "What `previous` remembers of one camera's frames. `Pipeline.new_state` makes it.")
      .def("reset", without_gil(&State::reset), "Forgets all frames. The next may have any size.")
      .def_prop_ro("frames", without_gil(&State::frames), "The frames that it has seen since it was made or reset.");

  const auto no_boxes = nb::arg("boxes") = nb::none();
  const auto no_params = nb::arg("params") = nb::none();
  const auto no_state = nb::arg("state") = nb::none();
  nb::class_<Pipeline>(module, "Pipeline")
      .def("__init__",
           [](Pipeline* self, std::string_view text, std::string_view device, int threads, std::string_view prefer) {
             new (self) Pipeline(Pipeline::parse(text, options_of(device, threads, prefer)));
           })
      .def("__init__",
           [](Pipeline* self, const std::vector<Node>& outputs, std::string_view device, int threads,
              std::string_view prefer) { new (self) Pipeline(outputs, options_of(device, threads, prefer)); })
      .def(
          "__call__",
          [](const Pipeline& self, const nb::args& inputs, nb::handle out, nb::handle boxes, nb::handle params,
             nb::handle state) {
            return call_pipeline(self, inputs, out, {boxes, params, state});
          },
          nb::arg("inputs"), nb::arg("out") = nb::none(), no_boxes, no_params, no_state,
          "Runs on the inputs in0, in1, ..., into `out` if it is given. Several outputs come back as a tuple.")
      .def(
          "bind",
          [](const Pipeline& self, const nb::args& inputs, nb::handle out, nb::handle boxes, nb::handle params,
             nb::handle state) {
            return std::make_unique<BoundArrays>(self, inputs, out, Extras{boxes, params, state});
          },
          nb::arg("inputs"), nb::arg("out") = nb::none(), no_boxes, no_params, no_state,
          "Checks and plans a call once, to be run many times on the same arrays.")
      .def(
          "prepare",
          [](const Pipeline& self, const nb::args& inputs, nb::handle boxes, nb::handle params) {
            const Call call(self, inputs, {boxes, params});
            call.arrays().run([&] { self.prepare(call.inputs(), call.options()); });
          },
          nb::arg("inputs"), no_boxes, no_params, "Compiles, allocates and settles the device for calls like this one.")
      .def(
          "explain",
          [](const Pipeline& self, const nb::args& inputs, nb::handle boxes, nb::handle params) {
            const Call call(self, inputs, {boxes, params});
            const WithoutGil released;
            return self.explain(call.inputs(), call.options());
          },
          nb::arg("inputs"), no_boxes, no_params,
          "The fused stages, the bytes moved, and the device that this call would use.")
      .def(
          "_submit",
          [](const Pipeline& self, const nb::args& inputs, nb::handle boxes, nb::handle params, nb::handle state,
             bool borrow) {
            return std::make_unique<Pending>(self, inputs, Extras{boxes, params, state}, borrow);
          },
          nb::arg("inputs"), no_boxes, no_params, no_state, nb::arg("borrow") = false)
      .def("_time_in_cpp", time_in_cpp, nb::arg("count"), nb::arg("inputs"), nb::arg("out"), no_boxes)
      .def("_same_graph", &Pipeline::operator==)
      .def_prop_ro("text", &Pipeline::text, "Text that parses to an equal pipeline.")
      .def_prop_ro("outputs", &Pipeline::outputs, nb::rv_policy::copy, "The nodes that it computes.")
      .def_prop_ro("input_count", &Pipeline::input_count)
      .def_prop_ro("output_count", &Pipeline::output_count)
      .def_prop_ro("takes_boxes", &Pipeline::takes_boxes)
      .def_prop_ro("reduces_frames", &Pipeline::reduces_frames)
      .def_prop_ro("param_names", &Pipeline::param_names)
      .def_prop_ro("has_state", &Pipeline::has_state, "Whether it uses `previous`.")
      .def("new_state", &Pipeline::new_state, "A fresh state, to give to the calls on one camera's frames.")
      .def_prop_ro("_box_columns", [](const Pipeline& self) { return self.engine().graph().box_columns(); })
      .def("_is_per_frame",
           [](const Pipeline& self, std::string_view name) {
             const std::optional<std::size_t> index = self.engine().graph().find_param(name);
             return index && self.engine().graph().params()[*index].per == Scope::frame;
           })
      .def_prop_ro("device", [](const Pipeline& self) { return to_string(self.options().device); })
      .def_prop_ro("threads", [](const Pipeline& self) { return self.options().threads; })
      .def_prop_ro("prefer", [](const Pipeline& self) {
        return self.options().prefer == Prefer::latency ? "latency" : "low_cpu";
      });
}

}  // namespace pixlane::python

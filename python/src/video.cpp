// The native halves of VideoReader and VideoWriter.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "files.hpp"
#include "io/writer.hpp"
#include "runtime/yuv_input.hpp"

namespace pixlane::python {
namespace {

/// One pass over a file's frames.
class FrameSource {
 public:
  FrameSource(const Path& path, const ReadOptions& options)
      : decoder_(without_gil([&] { return io::open_decoder(path.string(), options); })),
        first_(decoder_->frame()),
        spec_(decoder_->spec()) {}

  const io::Frame& first() const { return first_; }
  const Spec& spec() const { return spec_; }

  /// Before the first frame is read. If they are I420 they then stay so, and the result has the outputs of a pipeline
  /// that decodes them.
  std::vector<Node> fit(const Pipeline& pipeline) {
    const std::optional<io::YuvStandard> standard = decoder_->standard_as_i420();
    if (!standard) return pipeline.outputs();
    decoder_->keep_yuv();
    return runtime::for_yuv_input(pipeline, 0, standard->as_options()).outputs();
  }

  /// None after the last.
  nb::object next() {
    const std::optional<Image> frame = without_gil([&]() -> std::optional<Image> {
      const std::lock_guard lock(mutex_);
      if (decoder_ && std::exchange(has_started_, true) && !decoder_->next_frame()) decoder_.reset();
      return decoder_ ? std::optional(decoder_->read_frame()) : std::nullopt;
    });
    return frame ? array_of(*frame) : nb::none();
  }

  void close() {
    const WithoutGil released;
    const std::lock_guard lock(mutex_);
    decoder_.reset();
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<io::Decoder> decoder_;
  io::Frame first_;
  Spec spec_;
  bool has_started_ = false;
};

class FrameSink {
 public:
  FrameSink(const Path& path, const std::string& frame_rate, int quality, const FrameSource* like)
      : writer_(
            std::make_unique<io::Writer>(path.string(), WriteOptions{.quality = quality, .frame_rate = frame_rate})),
        name_(path.string()) {
    if (like == nullptr || !like->first().provenance.clip) return;
    io::Provenance provenance = like->first().provenance;
    if (provenance.video) provenance.video->planes = std::make_shared<Image>();
    provenance.change = {.size = Size{like->spec().shape().height, like->spec().shape().width}, .is_whole_file = true};
    writer_->set_provenance(provenance);
  }

  void write(nb::handle frames) {
    Arrays arrays;
    Value value = arrays.input(frames);
    arrays.wait_for_device();
    arrays.run([&] {
      const std::lock_guard lock(mutex_);
      if (!writer_) fail("{}: the writer has been closed", name_);
      for (const View& frame : value.all_views()) writer_->write(frame);
    });
  }

  void close(bool keeps_file) {
    const WithoutGil released;
    const std::lock_guard lock(mutex_);
    const std::unique_ptr<io::Writer> writer = std::move(writer_);
    if (!writer || !keeps_file) return;
    writer->finish();
    writer->commit();
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<io::Writer> writer_;
  std::string name_;
};

}  // namespace

void bind_video(nb::module_& module) {
  nb::class_<FrameSource>(module, "FrameSource")
      .def(nb::init<const Path&, const ReadOptions&>())
      .def_prop_ro("frame_rate", [](const FrameSource& self) { return self.first().frame_rate; })
      .def_prop_ro("frame_count",
                   [](const FrameSource& self) {
                     const auto& clip = self.first().provenance.clip;
                     return clip ? clip->frames : 0;
                   })
      .def_prop_ro("shape",
                   [](const FrameSource& self) {
                     const Axes axes = Form().axes_of(self.spec());
                     return std::vector(axes.span().begin(), axes.span().end());
                   })
      .def("fit", &FrameSource::fit)
      .def("next", &FrameSource::next)
      .def("close", &FrameSource::close);
  nb::class_<FrameSink>(module, "FrameSink")
      .def(nb::init<const Path&, const std::string&, int, const FrameSource*>(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("write", &FrameSink::write)
      .def("close", &FrameSink::close);
}

}  // namespace pixlane::python

// Writes values as CSV: a line for each cell of an array or pixel of an image, which says where it is.
#include <iterator>

#include "io/codec.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

class CsvEncoder : public Encoder {
 public:
  CsvEncoder(Sink& sink, const WriteOptions& /*options*/) : sink_(sink) {}

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    const Dims& dims = spec.dims();
    ++frame_;
    // The last axis is spread over the columns, and each other axis has a column of its own.
    places_.assign(dims.begin(), dims.end() - (dims.rank() > 1 ? 1 : 0));
    values_ = dims.rank() > 1 ? dims[dims.rank() - 1] : 1;
    if (frame_ > 0) return;
    std::string header = "frame";
    for (std::size_t axis = 0; axis < places_.size(); ++axis) {
      if (dims.rank() == 3 || dims.rank() == 4) {
        constexpr std::array<std::string_view, 3> names{",box", ",row", ",column"};
        header += names[axis + names.size() - places_.size()];
      } else {
        header += fmt::format(",axis{}", axis);
      }
    }
    for (std::int64_t i = 0; i < values_; ++i) {
      header += fmt::format(",{}{}", spec.format() == Format::unspecified ? "bin" : "channel", i);
    }
    sink_.write(header + '\n');
  }

  void pack(Band& band) const override {
    const Type type = band.rows.type();
    const std::int64_t lines = band.rows.spec().row_bytes() / size_of(type) / values_;
    band.bytes.clear();
    const auto out = std::back_inserter(band.bytes);
    for (std::int64_t y = 0; y < band.rows.height(); ++y) {
      for (std::int64_t line = 0; line < lines; ++line) {
        fmt::format_to(out, "{},{}", frame_, band.y + y);
        std::int64_t step = lines;
        for (std::size_t axis = 1; axis < places_.size(); ++axis) {
          step /= places_[axis];
          fmt::format_to(out, ",{}", line / step % places_[axis]);
        }
        for (std::int64_t i = 0; i < values_; ++i) {
          const double value = load_number(band.rows.row(y), line * values_ + i, type);
          type == f32 ? fmt::format_to(out, ",{}", static_cast<float>(value)) : fmt::format_to(out, ",{}", value);
        }
        band.bytes += '\n';
      }
    }
  }

  void write(const Band& band) override { sink_.write(band.bytes); }

 private:
  Sink& sink_;
  std::int64_t frame_ = -1;
  std::vector<std::int64_t> places_;
  std::int64_t values_ = 1;
};

}  // namespace

Codec csv_codec() {
  return {.format = FileFormat::csv,
          .name = "csv",
          .title = "CSV",
          .extensions = {"csv"},
          .many_frames = true,
          .holds_arrays = true,
          .make_encoder = make_encoder<CsvEncoder>};
}

}  // namespace pixlane::io

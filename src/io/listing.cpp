// Writes values as CSV, JSON or aligned text: a record for each row of a table, cell of an array or pixel of an image,
// which says where it is.
#include <cmath>
#include <iterator>

#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

template <FileFormat Style>
class ListingEncoder : public Encoder {
 public:
  ListingEncoder(Sink& sink, const WriteOptions& options) : sink_(sink), columns_(options.columns) {}

  void set_provenance(const Provenance& provenance) override { per_box_ = provenance.per_box; }

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    const Dims& dims = spec.dims();
    ++frame_;
    // The last axis is spread over the columns, and each other axis has a column of its own.
    places_.assign(dims.begin(), dims.end() - (dims.rank() > 1 ? 1 : 0));
    values_ = dims.rank() > 1 ? dims[dims.rank() - 1] : 1;
    const std::size_t columns_before = names_.size();
    name_columns(spec);
    if (frame_ > 0 && Style != FileFormat::json && names_.size() != columns_before) {
      fail("frame {} needs {} columns, and those before it {}; give each a file of its own, or write .json", frame_,
           names_.size(), columns_before);
    }
    if (frame_ > 0) return;
    std::string header = Style == FileFormat::json ? "[" : "";
    for (std::size_t i = 0; Style != FileFormat::json && i < names_.size(); ++i) append(header, i, names_[i]);
    sink_.write(header);
  }

  void pack(Band& band) const override {
    const Type type = band.rows.type();
    const std::int64_t lines = band.rows.spec().row_bytes() / size_of(type) / values_;
    band.bytes.clear();
    for (std::int64_t y = 0; y < band.rows.height(); ++y) {
      for (std::int64_t line = 0; line < lines; ++line) {
        const auto value = [&](std::int64_t i) { return load_number(band.rows.row(y), line * values_ + i, type); };
        // The tables of patches have spare rows.
        if (type == f64 && places_.size() == 2 && !columns_.empty() && value(0) == 0) continue;
        std::size_t column = 0;
        append(band.bytes, column++, frame_);
        append(band.bytes, column++, band.y + y);
        std::int64_t step = lines;
        for (std::size_t axis = 1; axis < places_.size(); ++axis) {
          step /= places_[axis];
          append(band.bytes, column++, line / step % places_[axis]);
        }
        for (std::int64_t i = 0; i < values_; ++i) append_number(band.bytes, column++, value(i), type);
      }
    }
  }

  void write(const Band& band) override {
    // Each record of JSON starts with a comma, which the first must not have.
    const bool is_first = Style == FileFormat::json && !has_records_ && !band.bytes.empty();
    has_records_ = has_records_ || is_first;
    sink_.write(std::string_view(band.bytes).substr(is_first ? 1 : 0));
  }

  void end_file() override {
    if (Style == FileFormat::json) sink_.write("\n]\n");
  }

 private:
  void name_columns(const Spec& spec) {
    constexpr std::array<std::string_view, 3> axes{"box", "row", "column"};
    names_ = {"frame"};
    for (std::size_t axis = 0; axis < places_.size(); ++axis) {
      if ((!columns_.empty() && places_.size() <= 2) || (per_box_ && places_.size() == 2)) {
        names_.emplace_back(axes[axis + 2 - places_.size()]);
      } else if (places_.size() == 2 || places_.size() == 3) {
        names_.emplace_back(axes[axis + 3 - places_.size()]);
      } else {
        names_.push_back(fmt::format("axis{}", axis));
      }
    }
    for (std::size_t i = 0; i < static_cast<std::size_t>(values_); ++i) {
      names_.push_back(i < columns_.size()
                           ? columns_[i]
                           : fmt::format("{}{}", spec.format() == Format::unspecified ? "bin" : "channel", i));
    }
  }

  template <class Cell>
  void append(std::string& text, std::size_t column, const Cell& cell) const {
    constexpr std::size_t least_width = 8;
    // Not format_to: Clang gives it another symbol than the GCC that built the system's fmt.
    if (Style == FileFormat::csv) text += fmt::format("{}{}", column > 0 ? "," : "", cell);
    if (Style == FileFormat::json)
      text += fmt::format("{}\"{}\": {}", column > 0 ? ", " : ",\n{", names_[column], cell);
    if (Style == FileFormat::text)
      text += fmt::format("{}{:>{}}", column > 0 ? " " : "", cell, std::max(names_[column].size(), least_width));
    if (column + 1 == names_.size()) text += Style == FileFormat::json ? '}' : '\n';
  }

  void append_number(std::string& text, std::size_t column, double value, Type type) const {
    if (Style == FileFormat::json && !std::isfinite(value)) return append(text, column, "null");
    if (Style == FileFormat::text && value != std::floor(value))
      return append(text, column, fmt::format("{:.6g}", value));
    type == f32 || type == f16 ? append(text, column, static_cast<float>(value)) : append(text, column, value);
  }

  Sink& sink_;
  std::vector<std::string> columns_;
  std::vector<std::string> names_;
  std::int64_t frame_ = -1;
  std::vector<std::int64_t> places_;
  std::int64_t values_ = 1;
  bool has_records_ = false;
  bool per_box_ = false;
};

template <FileFormat Style>
Codec listing(std::string_view title, std::vector<std::string_view> extensions) {
  return {.format = Style,
          .name = extensions.back(),
          .title = title,
          .extensions = extensions,
          .types = all_types(),
          .many_frames = true,
          .holds_arrays = true,
          .make_encoder = make_encoder<ListingEncoder<Style>>};
}

}  // namespace

Codec csv_codec() { return listing<FileFormat::csv>("CSV", {"csv"}); }
Codec json_codec() { return listing<FileFormat::json>("JSON", {"json"}); }
Codec text_codec() { return listing<FileFormat::text>("text", {"txt", "text"}); }

}  // namespace pixlane::io

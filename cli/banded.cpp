#include "cli/banded.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "io/in_order.hpp"
#include "io/samples.hpp"

namespace pixlane::cli {
namespace {

/// A band has at least this many rows for each row of halo, which it reads and computes a second time.
constexpr std::int64_t rows_per_halo_row = 2;
/// The bands under way take no more than this together, unless one alone is larger.
constexpr std::int64_t most_bytes_under_way = 96 << 20;

/// The first `count` rows of `buffer`, which grows to hold that many rows of `whole`.
View room_for(Image& buffer, const Spec& whole, std::int64_t count) {
  if (!buffer.owner() || buffer.height() < count)
    buffer = Image(io::rows_of(ConstView(nullptr, whole), 0, count).spec());
  return io::rows_of<std::byte>(buffer, 0, count);
}

/// The rows of one input, as bands that overlap.
class RowWindow {
 public:
  explicit RowWindow(const Operand& operand) : operand_(operand) {}

  /// Puts `rows` in `buffer`. What the band before held is still there, since only this function changes a buffer.
  ConstView advance(Rows rows, Image& buffer) {
    if (!operand_.decoder) return io::rows_of<const std::byte>(operand_.image, rows.begin, rows.count());
    const Rows read{std::min(rows.begin, held_.end), rows.end};
    operand_.decoder->check_pixels(operand_.spec().shape().width, read.count());
    const View view = room_for(buffer, operand_.spec(), read.count());
    const std::int64_t kept = held_.end - read.begin;
    if (kept > 0)
      std::memmove(view.data(), last_.row(read.begin - held_.begin), static_cast<std::size_t>(kept * view.stride()));
    if (kept < read.count()) operand_.decoder->read_rows(io::rows_of(view, kept, read.count() - kept));
    last_ = buffer;
    held_ = read;
    return io::rows_of(view, rows.begin - read.begin, rows.count());
  }

  /// A file is an error if it is cut off, also below the last row that is needed.
  void read_the_rest() {
    for (Image buffer; operand_.decoder && held_.end < operand_.spec().rows();)
      advance({held_.end, held_.end + 1}, buffer);
  }

 private:
  const Operand& operand_;
  Image last_;
  Rows held_;
};

Rect band_of(const runtime::PiecewiseCall& call, Rows rows) {
  const Dims& dims = call.outputs().front().dims();
  return rect_from(rows, {0, dims.rank() == 3 ? dims[1] : 1});
}

struct Strip {
  Rows rows;
  std::vector<Image> buffers;  // The inputs', then the outputs'.
  std::vector<ConstView> inputs;
  std::vector<io::Band> packed;
};

struct Division {
  std::int64_t rows = 1;
  int threads = 1;
};

Division divide(const runtime::PiecewiseCall& bands, const std::vector<Operand>& inputs, const Settings& settings) {
  const std::int64_t height = bands.outputs().front().rows();
  std::int64_t row_bytes = 1;
  std::int64_t halo = 0;
  for (std::size_t i = 0; const Operand& input : inputs) {
    const std::int64_t rows_per_row = ceil_div(input.spec().rows(), height);
    row_bytes = std::max(row_bytes, input.spec().row_bytes() * rows_per_row);
    halo =
        std::max(halo, bands.input_rects(band_of(bands, {height / 2, height / 2 + 1}))[i++].height / rows_per_row - 1);
  }
  for (const Spec& output : bands.outputs()) row_bytes = std::max(row_bytes, output.row_bytes());
  const std::int64_t rows = std::max(ceil_div(io::band_bytes, row_bytes), halo * rows_per_halo_row);
  const std::int64_t strip_bytes = (rows + halo) * row_bytes * (std::ssize(inputs) + std::ssize(bands.outputs()));
  const std::int64_t fit = std::min(most_bytes_under_way / strip_bytes, ceil_div(height, rows));
  return {rows, static_cast<int>(std::clamp<std::int64_t>(fit, 1, settings.threads()))};
}

}  // namespace

void run_banded(const runtime::PiecewiseCall& bands, const std::vector<Operand>& inputs,
                const std::vector<io::Writer*>& writers, const Settings& settings, Report& report) {
  const std::vector<Spec>& outputs = bands.outputs();
  const std::int64_t height = outputs.front().rows();
  const Division division = divide(bands, inputs, settings);
  std::vector<RowWindow> windows(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < writers.size(); ++i) writers[i]->begin_frame(outputs[i]);

  std::int64_t next = 0;
  const auto take = [&](Strip& strip) {
    if (next == height) return false;
    const Report::Timer timer(report, Phase::read);
    strip.rows = {next, std::min(next + division.rows, height)};
    next = strip.rows.end;
    strip.buffers.resize(inputs.size() + outputs.size());
    strip.inputs.clear();
    for (std::size_t i = 0; const Rect& rect : bands.input_rects(band_of(bands, strip.rows))) {
      const ConstView rows = windows[i].advance(row_range(rect), strip.buffers[i]);
      strip.inputs.push_back(rows.spec().kind() == Kind::image ? rows.crop({rect.x, 0, rect.width, rect.height})
                                                               : rows);
      ++i;
    }
    return true;
  };
  const auto work = [&](Strip& strip) {
    std::vector<View> results;
    for (const Spec& spec : outputs) {
      results.push_back(room_for(strip.buffers[inputs.size() + results.size()], spec, strip.rows.count()));
    }
    {
      const Report::Timer timer(report, Phase::compute);
      bands.run(band_of(bands, strip.rows), strip.inputs, results, settings.threads() / division.threads);
    }
    const Report::Timer timer(report, Phase::write);
    strip.packed.resize(writers.size());
    for (std::size_t i = 0; i < writers.size(); ++i) writers[i]->pack(results[i], strip.rows.begin, strip.packed[i]);
    return true;
  };
  const auto deliver = [&](const Strip& strip) {
    const Report::Timer timer(report, Phase::write);
    for (std::size_t i = 0; i < writers.size(); ++i) writers[i]->write(strip.packed[i]);
  };
  io::run_in_order<Strip>(division.threads, take, work, deliver);

  for (RowWindow& window : windows) window.read_the_rest();
  for (io::Writer* writer : writers) writer->end_frame();
}

}  // namespace pixlane::cli

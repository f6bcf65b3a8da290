// histogram, stats, the measurements, otsu, components, keep and label.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Line<Row> rows_of(const ConstView& image) {
  Line<Row> rows;
  for (Index y = 0; y < image.height(); ++y) rows.push_back(load(image, y));
  return rows;
}

/// `add(i, sum)` gives the partial sum with item `i` added.
template <class Add>
double in_partial_sums(Index count, const Add& add) {
  Row partial(Index{32});
  for (Index i = 0; i < count; ++i) partial[i % 32] = add(i, partial[i % 32]);
  for (Index half = 16; half > 0; half /= 2) {
    for (Index i = 0; i < half; ++i) partial[i] += partial[i + half];
  }
  return partial[0];
}

double total_of(const Row& items) {
  return in_partial_sums(items.length(), [&](Index i, double sum) { return sum + items[i]; });
}

struct Moments {
  double sum;
  /// Of the distances from the mean.
  double squares;
};

Moments moments_of_integers(const Line<Row>& rows, Index count) {
  Index sum = 0;
  for (const Row& row : rows) sum += static_cast<Index>(total_of(row));
  const Index level = (sum + count / 2) / count;
  std::uint64_t squares = 0;
  for (const Row& row : rows) {
    for (const double sample : row)
      squares += static_cast<std::uint64_t>(std::pow(sample - static_cast<double>(level), 2));
  }
  const auto rest = static_cast<double>(sum - count * level);
  const auto n = static_cast<double>(count);
  return {static_cast<double>(sum), static_cast<double>(squares) - rest * rest / n};
}

Moments moments_of_floats(const Line<Row>& rows, Index count) {
  Row sums;
  for (const Row& row : rows) sums.push_back(total_of(row));
  const double mean = total_of(sums) / static_cast<double>(count);
  Row squares;
  for (const Row& row : rows) {
    const auto width = static_cast<double>(row.length());
    const double about_first = in_partial_sums(
        row.length(), [&](Index x, double sum) { return std::fma(row[x] - row[0], row[x] - row[0], sum); });
    const double above_first = total_of(row) - width * row[0];
    const double apart = (row[0] - mean) + above_first / width;
    squares.push_back((about_first - above_first * above_first / width) + width * (apart * apart));
  }
  return {total_of(sums), total_of(squares)};
}

/// One channel's samples, as a formula reads them.
Line<Row> channel_of(const ConstView& image, Index channel) {
  Line<Row> own;
  for (const Row& row : rows_of(image)) {
    own.emplace_back();
    for (Index i = channel; i < row.length(); i += image.channels())
      own.back().push_back(image.type() == f64 ? static_cast<float>(row[i])
                                               : (image.type() == Type::boolean ? row[i] != 0 : row[i]));
  }
  return own;
}

struct Summary {
  double count = 0;
  double least = infinity;
  double most = -infinity;
  double mean = 0;
  double deviation = 0;
  double sum = 0;
};

/// An empty box has zeros.
Summary summary_of(const Line<Row>& rows, Type type) {
  if (rows.empty() || rows[0].empty()) return {0, 0, 0};
  Summary all;
  for (const Row& row : rows) {
    for (const double sample : row) {
      if (std::isnan(sample) || sample < all.least || (sample == all.least && std::signbit(sample))) all.least = sample;
      if (std::isnan(sample) || sample > all.most || (sample == all.most && !std::signbit(sample))) all.most = sample;
    }
  }
  const Index count = rows.length() * rows[0].length();
  const bool is_exact = type == u8 || type == u16 || type == Type::boolean;
  const auto [sum, squares] = (is_exact ? moments_of_integers : moments_of_floats)(rows, count);
  all.count = static_cast<double>(count);
  all.sum = sum;
  all.mean = sum / all.count;
  all.deviation = all.most - all.least == 0 || squares < 0 ? 0 : std::sqrt(squares / all.count);
  return all;
}

double percentile_of(Row samples, double percent) {
  if (samples.empty() || std::ranges::any_of(samples, [](double each) { return std::isnan(each); }))
    return std::nan("");
  std::ranges::sort(samples, {}, [](double each) { return std::pair(each, !std::signbit(each)); });
  return samples[static_cast<Index>(static_cast<double>(samples.length() - 1) * (percent / 100))];
}

/// `mask` is empty, or has the shape of `rows`.
double measured(const Op& op, const Line<Row>& rows, const Line<Row>& mask, Type type) {
  const std::string_view name = op.op->info.name;
  Row inside;
  const auto with_outside = [&](double blank) {
    Line<Row> filled = rows;
    inside.clear();
    for (Index y = 0; y < rows.length(); ++y) {
      for (Index x = 0; x < rows[y].length(); ++x) {
        if (mask.empty() || mask[y][x] != 0) inside.push_back(rows[y][x]);
        if (!mask.empty() && mask[y][x] == 0) filled[y][x] = blank;
      }
    }
    return summary_of(filled, type);
  };
  const Summary all = with_outside(0);
  const auto count = static_cast<double>(inside.size());
  if (name == "percentile") return percentile_of(inside, op.number("q"));
  if (name == "sum") return all.sum;
  if (mask.empty())
    return name == "mean" ? all.mean : (name == "std" ? all.deviation : (name == "min" ? all.least : all.most));
  const double mean = all.sum / count;
  if (name == "mean" || inside.empty()) return mean + (inside.empty() ? std::nan("") : -0.0);
  if (name != "std") return name == "min" ? with_outside(inside[0]).least : with_outside(inside[0]).most;
  const double centre = type == f32 || type == f16 || type == f64 ? static_cast<float>(mean) : std::rint(mean);
  const Summary around = with_outside(centre);
  const double share = count / around.count;
  return std::sqrt(
      -lesser(-(around.deviation * around.deviation / share + (mean - centre) * (mean - centre) * (share - 1)), -0.0));
}

double otsu_level(Row samples) {
  std::ranges::sort(samples);
  const double sum = total_of(samples);
  double level = 0;
  double best = 0;
  double sum_below = 0;
  for (Index below = 1; below < samples.length(); ++below) {
    sum_below += samples[below - 1];
    if (samples[below - 1] == samples[below]) continue;
    const auto n0 = static_cast<double>(below);
    const auto n1 = static_cast<double>(samples.length() - below);
    const double apart = sum_below / n0 - (sum - sum_below) / n1;
    if (n0 * n1 * (apart * apart) <= best) continue;
    best = n0 * n1 * (apart * apart);
    level = samples[below - 1];
  }
  return level;
}

struct Labelled {
  Line<Row> labels;
  Index count = 0;
};

Labelled flood(const Op& op, const ConstView& image) {
  const Line<Row> pixels = rows_of(image);
  Labelled result{Line<Row>(pixels.size(), Row(image.width()))};
  const bool diagonals = op.number("connectivity") == 8;
  std::vector<std::array<Index, 2>> waiting;
  const auto visit = [&](Index y, Index x) {
    if (y < 0 || y >= image.height() || x < 0 || x >= image.width() || pixels[y][x] == 0 || result.labels[y][x] != 0)
      return;
    if (waiting.empty()) ++result.count;
    result.labels[y][x] = static_cast<double>(result.count);
    waiting.push_back({y, x});
  };
  for (Index first = 0; first < image.height() * image.width(); ++first) {
    waiting.clear();
    visit(first / image.width(), first % image.width());
    for (std::size_t next = 0; next < waiting.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
      const auto [y, x] = waiting[next];
      for (Index k = 0; k < 9; ++k) {
        if (diagonals || k % 2 == 1) visit(y + k / 3 - 1, x + k % 3 - 1);
      }
    }
  }
  return result;
}

}  // namespace

Image histogram(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const bool floats = image.type() == f32;
  const double bins = op.number("bins");
  const double low = !op.has("high") && op.number("low") == 0 && !floats ? least(image.type()) : op.number("low");
  const double high = op.has("high") ? op.number("high") : (floats ? 1 : greatest(image.type()) + 1);
  double scale = bins / (high - low);
  if (std::fma(scale, high - low, -bins) < 0) scale = std::nextafter(scale, infinity);
  Line<Row> counts(static_cast<std::size_t>(bins), Row(image.channels()));
  for (const Row& row : rows_of(image)) {
    for (Index i = 0; i < row.length(); ++i) {
      if (!(row[i] >= low && (row[i] < high || (floats && row[i] == high)))) continue;
      ++counts[static_cast<Index>(std::min((row[i] - low) * scale, bins - 1))][i % image.channels()];
    }
  }
  Image result = allocate(Spec::array({counts.length(), image.channels()}, u32));
  fill(result, [&](Index bin) { return counts[bin]; });
  return result;
}

Image stats(const Op& /*op*/, const Images& images) {
  const ConstView& image = images[0];
  Image result = allocate(Spec::array({image.channels(), 5}, f64));
  fill(result, [&](Index channel) {
    Line<Row> rows = channel_of(image, channel);
    Summary all = summary_of(rows, image.type());
    if (image.type() == i16) {
      for (Row& row : rows) std::ranges::for_each(row, [](double& sample) { sample += 32768; });
      all.deviation = summary_of(rows, u16).deviation;
    }
    return Row{all.count, all.least, all.most, all.mean, all.deviation};
  });
  return result;
}

Image measurement(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  Row values;
  for (Index channel = 0; channel < image.channels(); ++channel) {
    const Line<Row> mask = images.size() > 1 ? channel_of(images[1], channel % images[1].channels()) : Line<Row>();
    values.push_back(measured(op, channel_of(image, channel), mask, image.type()));
  }
  Image result = allocate(Spec::array({1, image.channels()}, f64));
  store(result, 0, values);
  return result;
}

Image otsu(const Op& /*op*/, const Images& images) {
  const ConstView& image = images[0];
  Row levels;
  for (Index channel = 0; channel < image.channels(); ++channel) {
    const Line<Row> rows = channel_of(image, channel);
    const Summary all = summary_of(rows, image.type());
    const double range = all.most - all.least;
    Row samples;
    for (const Row& row : rows) {
      for (const double sample : row)
        samples.push_back(image.type() == f32 ? to_sample(std::floor((sample - all.least) * (256 / range)), u8)
                                              : sample - least(image.type()));
    }
    const double level = otsu_level(samples);
    levels.push_back(image.type() == f32 ? all.least + (level + 0.5) * (range / 256) : level + least(image.type()));
  }
  Image result = allocate(Spec::array({1, image.channels()}, image.type()));
  store(result, 0, levels);
  return result;
}

Image keep(const Op& op, const Images& images) {
  const ConstView& table = images[0];
  const ConstView& condition = images[1];
  Image result = allocate(Spec::table(std::min<Index>(table.height(), op.has("limit") ? op.integer("limit") : 256),
                                      load(table, 0).length(), f64));
  Line<Row> kept;
  for (Index y = 0; y < table.height() && load(table, y)[0] > 0; ++y) {
    if (load(condition, y)[0] != 0) kept.push_back(load(table, y));
  }
  if (kept.length() > result.height()) kept = {Row{-static_cast<double>(kept.size()), 0, 0, 0, 0, 0, 0}};
  if (const Row first = load(table, 0); first[0] < 0) kept = {Row{first[0], first[1] + 1, 0, 0, 0, 0, 0}};
  for (Index y = 0; y < kept.length(); ++y) {
    kept[y].resize(load(table, 0).size());
    store(result, y, kept[y]);
  }
  return result;
}

Image field(const Op& op, const Images& images) {
  Image result = allocate(Spec::array({images[0].height(), 1}, f32));
  fill(result, [&](Index y) { return Row{load(images[0], y)[op.choice<Index>("name")]}; });
  return result;
}

Image label(const Op& op, const Images& images) {
  const Labelled labelled = flood(op, images[0]);
  Image result = allocate_like(images[0], u32);
  fill(result, [&](Index y) { return labelled.labels[y]; });
  return result;
}

Image components(const Op& op, const Images& images) {
  const auto [height, width, channels] = images[0].shape();
  const Index possible =
      op.number("connectivity") == 8 ? (height + 1) / 2 * ((width + 1) / 2) : (height * width + 1) / 2;
  const Index limit = op.has("limit") ? op.integer("limit") : std::max<Index>(height * width / 64, 1024);
  Image result = allocate(Spec::table(std::min(possible, limit), 7, f64));
  const Labelled labelled = flood(op, images[0]);
  if (labelled.count > limit) {
    store(result, 0, Row{-static_cast<double>(labelled.count), 0, 0, 0, 0, 0, 0});
    return result;
  }
  Line<Row> found(static_cast<std::size_t>(labelled.count) + 1, Row{0, infinity, infinity, 0, 0, 0, 0});
  for (Index i = 0; i < height * width; ++i) {
    const Index row = i / width;
    const auto y = static_cast<double>(row);
    const auto x = static_cast<double>(i % width);
    Row& own = found[static_cast<Index>(labelled.labels[row][i % width])];
    own = Row{own[0] + 1,          std::min(own[1], x), std::min(own[2], y), std::max(own[3], x),
              std::max(own[4], y), own[5] + x,          own[6] + y};
  }
  for (Index n = 0; n < labelled.count; ++n) {
    const Row& own = found[n + 1];
    store(result, n,
          Row{own[0], own[1], own[2], own[3] - own[1] + 1, own[4] - own[2] + 1, own[5] / own[0], own[6] / own[0]});
  }
  return result;
}

void add_measurements(Catalogue& all) {
  all.definitions.insert({{"components", components},
                          {"histogram", histogram},
                          {"label", label},
                          {"otsu", otsu},
                          {"stats", stats},
                          {"field", field},
                          {"keep", keep}});
  all.add({
      {.text = "histogram()", .main = true},
      {"histogram(bins=7, low=10, high=199.5)"},
      {"histogram(bins=1, low=-1e30, high=4294967296)", {f32}},
      {"histogram(bins=9000, high=49)", {u8, u16}},
      {.text = "stats()", .main = true},
      {"otsu()"},
      {"threshold(otsu)", {u8, u16, f32}},
      {"mean()"},
      {"std()"},
      {"sum()"},
      {"sum(in0, mask=in1)", {i16, f32}, u8},
      {"min(in)", {u8, u32, f32}},
      {"max(in)", {i16, i32, f16}},
      {"mean(in0, mask=in1)", {u8, f32}, u8},
      {"std(in0, mask=in1 > 100)", {u8, u16, i32, f32}, u8},
      {"min(in0, mask=channel(in1, 0) > 100)", {u16, f32}, u8},
      {"max(in0, mask=in1)", {u8, i32}, f32},
      {"percentile(99)"},
      {"percentile(0)", {u8, f32}},
      {"percentile(param(q, 37.5), mask=in1 > 100)", {u8, i16, u32, f32}, u8},
      {"greater(in0, in1)"},
      {"greater(100.5, in0)", {u8}},
      {"greater(in0, otsu(in1))", {f32}, u8},
  });
  for (const char* call : {"components()", "components(connectivity=4, limit=100000)", "components(limit=3)", "label()",
                           "label(connectivity=4)"}) {
    all.cases.push_back({.text = call, .formats = {Format::gray}});
  }
  for (const char* call : {
           "keep(components, area > 2 and width <= height)",
           "keep(components, x % 2, limit=5)",
           "keep(components(limit=4), y > 0)",
       }) {
    all.cases.push_back({.text = call, .types = {u8}, .formats = {Format::gray}});
  }
  for (const std::string_view column : describe("components").columns)
    all.cases.push_back(
        {.text = fmt::format("field(components, {})", column), .types = {u8}, .formats = {Format::gray}});
  all.add_variants({
      {"gray | threshold(otsu) | components"},
      {"threshold(128) | label", u8, 1},
      {"gray | threshold(200) | components | keep(area > 2, limit=9000)"},
      {"percentile(30)", f32},
      {"regions | stats"},
  });
}

}  // namespace pixlane::reference

#include "reference/samples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <thread>
#include <utility>

namespace pixlane::reference {
namespace {

/// IEEE 754's 16-bit float.
struct Half {
  std::uint16_t bits = 0;

  Half() = default;
  explicit Half(double value) : bits(std::signbit(value) ? 0x8000 : 0) {
    const double size = std::abs(value);
    if (!(size < 65520)) {
      bits |= std::isnan(size) ? 0x7E00 : 0x7C00;
      return;
    }
    const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
    bits |= ((exponent + 14) << 10) + static_cast<int>(std::rint(std::ldexp(size, 10 - exponent)));
  }

  operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    if (exponent == 31) size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class Function>
auto with_sample_type(Type type, const Function& function) {
  switch (type) {
    case u8:
    case Type::boolean:
      return function(std::uint8_t{});
    case u16:
      return function(std::uint16_t{});
    case i16:
      return function(std::int16_t{});
    case u32:
      return function(std::uint32_t{});
    case i32:
      return function(std::int32_t{});
    case f16:
      return function(Half{});
    case f64:
      return function(double{});
    case f32:
      break;
  }
  return function(float{});
}

template <class T>
T narrow(double value) {
  if constexpr (std::is_integral_v<T>) {
    if (std::isnan(value)) return 0;
    value = std::rint(std::clamp<double>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  }
  return static_cast<T>(value);
}

}  // namespace

Index fold(Index i, Index length, const std::string& border) {
  if (i >= 0 && i < length) return i;
  if (border == "constant") return -1;
  if (border == "replicate" || length == 1) return std::clamp<Index>(i, 0, length - 1);
  const Index repeats_edge = border == "reflect" ? 1 : 0;
  while (i < 0 || i >= length) i = i < 0 ? -i - repeats_edge : 2 * (length - 1) + repeats_edge - i;
  return i;
}

Image allocate(const Spec& spec) {
  auto bytes = std::make_shared<Line<std::byte>>(std::max<Index>(spec.bytes(), 1));
  const View view(bytes->data(), spec, packed, Memory::pageable);
  return {view, std::move(bytes)};
}

Image allocate_like(const ConstView& model, Type type) {
  const Spec& spec = model.spec();
  return allocate(spec.kind() == Kind::image ? Spec::image(spec.shape(), type, spec.format())
                                             : Spec::array(spec.dims(), type, spec.format()));
}

Row load(const ConstView& view, Index y) {
  if (is_encoded(view.format())) return load_encoded(view, y);
  Row row(view.width() * view.channels());
  const int planes = view.spec().planes();
  with_sample_type(view.type(), [&](auto sample) {
    for (int plane = 0; plane < planes; ++plane) {
      const std::byte* bytes = view.row(y, plane);
      for (Index i = plane; i < row.length(); i += planes, bytes += sizeof sample) {
        std::memcpy(&sample, bytes, sizeof sample);
        row[i] = sample;
      }
    }
  });
  return row;
}

void store(const View& view, Index y, const Row& row) {
  if (is_encoded(view.format())) return store_encoded(view, y, row);
  const int planes = view.spec().planes();
  const Index length = row.length();
  with_sample_type(view.type(), [&](auto sample) {
    for (int plane = 0; plane < planes; ++plane) {
      std::byte* bytes = view.row(y, plane);
      for (Index i = plane; i < length; i += planes, bytes += sizeof sample) {
        sample = narrow<decltype(sample)>(row[i]);
        std::memcpy(bytes, &sample, sizeof sample);
      }
    }
  });
}

void fill(const View& view, const std::function<Row(Index)>& make_row) {
  constexpr Index bytes_worth_threads = 1 << 20;
  const Index threads =
      view.spec().bytes() < bytes_worth_threads || is_encoded(view.format()) ? 1 : std::thread::hardware_concurrency();
  const auto fill_from = [&](Index first) {
    for (Index y = first; y < view.height(); y += std::max<Index>(threads, 1)) store(view, y, make_row(y));
  };
  std::vector<std::jthread> others;
  for (Index first = 1; first < threads; ++first) others.emplace_back(fill_from, first);
  fill_from(0);
}

double least(Type type) {
  if (type == f16) return -65504;
  return with_sample_type(type, [](auto sample) -> double { return std::numeric_limits<decltype(sample)>::lowest(); });
}

double greatest(Type type) {
  if (type == f16) return 65504;
  return with_sample_type(type, [](auto sample) -> double { return std::numeric_limits<decltype(sample)>::max(); });
}

double to_sample(double value, Type type) {
  return with_sample_type(type, [&](auto sample) -> double { return narrow<decltype(sample)>(value); });
}

bool is_whole(double value) { return std::isfinite(value) && value == std::floor(value); }

double quotient(std::int64_t numerator, std::int64_t denominator, Type type) {
  if (type == f32 || denominator == 1) return static_cast<double>(numerator) / static_cast<double>(denominator);
  std::int64_t whole = numerator / denominator;
  std::int64_t rest = numerator % denominator;
  if (rest < 0) {
    whole -= 1;
    rest += denominator;
  }
  const std::int64_t missing = denominator - rest;
  if (rest > missing || (rest == missing && whole % 2 != 0)) whole += 1;
  return static_cast<double>(whole);
}

Row Padded::row(Index y, Index first, Index count) const {
  const Index channels = image.channels();
  const Index width = image.width();
  Row padded(static_cast<std::size_t>(count * channels), value);
  const Index source_y = fold(y, image.height(), border);
  if (source_y < 0) return padded;
  // A few pixels do not need the whole row.
  const bool each_alone = 16 * count < width;
  Row source = each_alone ? Row() : load(image, source_y);
  for (Index x = 0; x < count; ++x) {
    Index source_x = fold(first + x, width, border);
    if (source_x < 0) continue;
    if (each_alone) source = load(image.crop({std::exchange(source_x, 0), source_y, 1, 1}), 0);
    for (Index c = 0; c < channels; ++c) padded[x * channels + c] = source[source_x * channels + c];
  }
  return padded;
}

}  // namespace pixlane::reference

#include "io/yuv.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <vector>

#include "io/samples.hpp"

namespace pixlane::io {
namespace {

/// Of red, green and blue in luma.
constexpr std::array<float, 3> bt601_shares{0.299F, 1 - 0.299F - 0.114F, 0.114F};
constexpr std::array<float, 3> bt709_shares{0.2126F, 1 - 0.2126F - 0.0722F, 0.0722F};

/// The stored values of black and of no colour, and the stored steps in one step of RGB.
struct Range {
  explicit Range(const YuvLayout& layout) {
    const auto unit = static_cast<float>(1 << (layout.bits - 8));
    const float white = layout.bits > 8 ? 65535 : 255;
    black = layout.full_range ? 0 : 16 * unit;
    neutral = 128 * unit;
    luma = (layout.full_range ? 256 * unit - 1 : 219 * unit) / white;
    chroma = (layout.full_range ? 256 * unit - 1 : 224 * unit) / white;
  }

  float black;
  float neutral;
  float luma;
  float chroma;
};

template <class T>
T rounded(float value, int highest = std::numeric_limits<T>::max()) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): what is negative is clamped, and lround would not vectorise
  return static_cast<T>(std::clamp<int>(static_cast<int>(value + 0.5F), 0, highest));
}

/// Each colour is made as a row of its own first, so that the arithmetic vectorises.
template <class T>
void to_rgb(const YuvLayout& layout, const T* planes, std::int64_t first, const View& rows) {
  const Range range(layout);
  const auto [red_share, green_share, blue_share] = layout.bt709 ? bt709_shares : bt601_shares;
  const std::int64_t width = layout.width;
  const std::int64_t channels = rows.channels();
  const float to_luma = 1 / range.luma;
  const float v_to_red = 2 * (1 - red_share) / range.chroma;
  const float u_to_blue = 2 * (1 - blue_share) / range.chroma;
  const float red_in_green = red_share / green_share;
  const float blue_in_green = blue_share / green_share;
  std::vector<T> scratch(static_cast<std::size_t>(5 * width));
  T* const u = scratch.data();
  T* const v = u + width;
  T* const colours = v + width;
  for (std::int64_t y = first; y < first + rows.height(); ++y) {
    const T* const luma = planes + y * width;
    const T* const chroma = planes + width * layout.height + (y >> layout.y_shift) * layout.chroma_width();
    if (y == first || y % (1 << layout.y_shift) == 0) {
      const T* const second = chroma + layout.chroma_samples();
      for (std::int64_t x = 0, shift = layout.x_shift; x < width; ++x) {
        u[x] = chroma[x >> shift];
        v[x] = second[x >> shift];
      }
    }
#if !defined(__clang__)
#pragma GCC ivdep
#endif
    for (std::int64_t x = 0; x < width; ++x) {
      const float level = (static_cast<float>(luma[x]) - range.black) * to_luma;
      const float red = (static_cast<float>(v[x]) - range.neutral) * v_to_red;
      const float blue = (static_cast<float>(u[x]) - range.neutral) * u_to_blue;
      colours[x] = rounded<T>(level + red);
      colours[width + x] = rounded<T>(level - red * red_in_green - blue * blue_in_green);
      colours[2 * width + x] = rounded<T>(level + blue);
    }
    std::byte* const to = rows.row(y - first);
    for (std::int64_t x = 0; x < width; ++x) {
      for (int c = 0; c < 3; ++c) store(to, x * channels + c, colours[c * width + x]);
    }
    if (!layout.has_alpha) continue;
    const T* const alpha = luma + width * layout.height + 2 * layout.chroma_samples();
    for (std::int64_t x = 0; x < width; ++x) store(to, x * channels + 3, alpha[x]);
  }
}

template <class T>
void from_rgb(const ConstView& rgb, const YuvLayout& layout, T* planes) {
  const Range range(layout);
  const auto [red_share, green_share, blue_share] = layout.bt709 ? bt709_shares : bt601_shares;
  const std::int64_t channels = rgb.channels();
  const int highest = (1 << layout.bits) - 1;
  const std::int64_t width = layout.width;
  const std::int64_t across = std::int64_t{1} << layout.x_shift;
  const std::int64_t down = std::int64_t{1} << layout.y_shift;
  std::vector<float> scratch(static_cast<std::size_t>(5 * width));
  float* const colours = scratch.data();
  float* const blues = colours + 3 * width;  // Blue and red less luma, summed down each column of a chroma row.
  float* const reds = blues + width;
  T* u = planes + width * layout.height;
  T* v = u + layout.chroma_samples();
  for (std::int64_t top = 0; top < layout.height; top += down) {
    const std::int64_t bottom = std::min(top + down, layout.height);
    std::fill_n(blues, 2 * width, 0.0F);
    for (std::int64_t y = top; y < bottom; ++y) {
      const std::byte* const from = rgb.row(y);
      for (std::int64_t x = 0; x < width; ++x) {
        for (int c = 0; c < 3; ++c) colours[c * width + x] = load<T>(from, channels * x + c);
      }
      const std::int64_t alpha_at = (layout.height + y) * width + 2 * layout.chroma_samples();
      for (std::int64_t x = 0; layout.has_alpha && x < width; ++x)
        planes[alpha_at + x] = load<T>(from, channels * x + 3);
#if !defined(__clang__)
#pragma GCC ivdep
#endif
      for (std::int64_t x = 0; x < width; ++x) {
        const float level =
            red_share * colours[x] + green_share * colours[width + x] + blue_share * colours[2 * width + x];
        planes[y * width + x] = rounded<T>(range.black + level * range.luma);
        blues[x] += colours[2 * width + x] - level;
        reds[x] += colours[x] - level;
      }
    }
    const float scale = range.chroma / 2 / static_cast<float>(2 * (bottom - top));
    const float to_u = scale / (1 - blue_share);
    const float to_v = scale / (1 - red_share);
    for (std::int64_t left = 0; left < width; left += across) {
      // Twice the mean of the columns, of which there are up to four.
      const std::int64_t right = std::min(left + across, width) - 1;
      const auto twice_mean = [&](const float* sums) {
        if (right - left < 2) return sums[left] + sums[right];
        return 2 * std::accumulate(sums + left, sums + right + 1, 0.0F) / static_cast<float>(right - left + 1);
      };
      *u++ = rounded<T>(range.neutral + twice_mean(blues) * to_u, highest);
      *v++ = rounded<T>(range.neutral + twice_mean(reds) * to_v, highest);
    }
  }
}

}  // namespace

void yuv_to_rgb(const YuvLayout& layout, const std::byte* planes, std::int64_t y, const View& rows) {
  if (layout.type() == u8) return to_rgb(layout, reinterpret_cast<const std::uint8_t*>(planes), y, rows);
  to_rgb(layout, reinterpret_cast<const std::uint16_t*>(planes), y, rows);
}

void rgb_to_yuv(const ConstView& rgb, const YuvLayout& layout, std::byte* planes) {
  if (layout.type() == u8) return from_rgb(rgb, layout, reinterpret_cast<std::uint8_t*>(planes));
  from_rgb(rgb, layout, reinterpret_cast<std::uint16_t*>(planes));
}

}  // namespace pixlane::io

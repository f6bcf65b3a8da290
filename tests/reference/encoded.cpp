// Where each bit of a sample lies in a YUV or packed image.
#include "reference/samples.hpp"

namespace pixlane::reference {
namespace {

/// A bit of a plane's row.
struct Place {
  int plane = 0;
  Index y = 0;
  Index bit = 0;
};

int bits_of(Format format) {
  if (is_yuv(format)) return format == Format::p010 ? 16 : 8;
  return format == Format::mono10p || format == Format::mono10packed ? 10 : 12;
}

Place place_of(Format format, Index y, Index x, int channel, int bit) {
  const int bits = bits_of(format);
  if (format == Format::yuyv) return {0, y, 8 * (channel == 0 ? 2 * x : x / 2 * 4 + 2 * channel - 1) + bit};
  if (format == Format::uyvy) return {0, y, 8 * (channel == 0 ? 2 * x + 1 : x / 2 * 4 + 2 * channel - 2) + bit};
  if (format == Format::i420 && channel > 0) return {channel, y / 2, 8 * (x / 2) + bit};
  if (is_yuv(format) && channel > 0)
    return {1, y / 2, bits * (x / 2 * 2 + (format == Format::nv21 ? 2 - channel : channel - 1)) + bit};
  if (format != Format::mono10packed && format != Format::mono12packed) return {0, y, x * bits + bit};
  // The high eight bits have a byte to themselves, and the rest have half of the one between.
  const int low_bits = bits - 8;
  return {0, y, x / 2 * 24 + (bit < low_bits ? 8 + x % 2 * 4 + bit : x % 2 * 16 + bit - low_bits)};
}

template <class ViewType, class Function>
void for_each_bit(const ViewType& view, Index y, const Function& function) {
  const auto channels = static_cast<int>(view.channels());
  for (Index i = 0; i < view.width() * channels; ++i) {
    for (int bit = 0; bit < bits_of(view.format()); ++bit) {
      const Place place = place_of(view.format(), y, i / channels, static_cast<int>(i % channels), bit);
      function(i, bit, view.row(place.y, place.plane)[place.bit / 8], std::byte{1} << place.bit % 8);
    }
  }
}

}  // namespace

Row load_encoded(const ConstView& view, Index y) {
  Row row(view.width() * view.channels());
  for_each_bit(view, y, [&](Index i, int bit, std::byte byte, std::byte mask) {
    if ((byte & mask) == mask) row[i] += 1 << bit;
  });
  return row;
}

void store_encoded(const View& view, Index y, const Row& row) {
  for_each_bit(view, y, [&](Index i, int bit, std::byte& byte, std::byte mask) {
    byte = (static_cast<Index>(row[i]) >> bit & 1) != 0 ? byte | mask : byte & ~mask;
  });
}

}  // namespace pixlane::reference

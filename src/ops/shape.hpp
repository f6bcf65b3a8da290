// The totals of one connected component, and its row of component_properties. All totals are integers, so runs of
// pixels add up in any order. The CUDA kernels compile this file too, so it uses no library. The rest is unfused `f64`.
#pragma once

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace pixlane::shape {

using Wide = unsigned long long;

constexpr int columns = 15;
/// The sums of squares of coordinates then fit 64 bits.
constexpr int longest_side = 65535;
/// A sum of floats is exact, as digits of 32 bits in units of 2^-149, each with room for the carries of 2^31 samples.
constexpr int digit_count = 9;

/// Zeros stand for no pixels, so the least coordinates and key are kept inverted.
struct Totals {
  Wide area;
  Wide x, y, xx, xy, yy;
  /// The steps of the outline.
  Wide straight, diagonal;
  unsigned not_left, not_top, right, bottom;
  /// Of the intensities: integers plus 32768, or the bits of floats put in their order.
  unsigned not_least, greatest;
  /// Signed. A sum of integers is all in the first.
  Wide digits[digit_count];
};

/// Calls `add(total, term)` or `raise(total, term)` for each member of two Totals.
template <class Add, class Raise>
void combine(Totals& all, const Totals& more, bool are_floats, const Add& add, const Raise& raise) {
  add(all.area, more.area), add(all.x, more.x), add(all.y, more.y);
  add(all.xx, more.xx), add(all.xy, more.xy), add(all.yy, more.yy);
  add(all.straight, more.straight), add(all.diagonal, more.diagonal);
  raise(all.not_left, more.not_left), raise(all.not_top, more.not_top);
  raise(all.right, more.right), raise(all.bottom, more.bottom);
  raise(all.not_least, more.not_least), raise(all.greatest, more.greatest);
  for (int i = 0; i < digit_count; ++i) {
    if (i == 0 || are_floats) add(all.digits[i], more.digits[i]);
  }
}

inline void raise(unsigned& most, unsigned value) { most = value > most ? value : most; }

/// Adds the places of the pixels of row `y` from `begin` up to `end`.
inline void add_run(Totals& all, unsigned y, unsigned begin, unsigned end) {
  const Wide count = end - begin;
  const Wide sum = count * (begin + end - 1) / 2;
  all.area += count;
  all.x += sum;
  all.y += count * y;
  all.xx += count * begin * (end - 1) + (count - 1) * count * (2 * count - 1) / 6;
  all.xy += sum * y;
  all.yy += count * y * y;
  raise(all.not_left, ~begin);
  raise(all.not_top, ~y);
  raise(all.right, end);
  raise(all.bottom, y + 1);
}

/// Some pixels of a row as bits, and the same with each pixel's left and right neighbour in its place.
template <class Bits>
struct Neighbours {
  Bits left, own, right;
};

/// The steps from the pixels of `run` to the right and downwards that have the background on one side. A step with it
/// on both counts twice. `count` counts bits.
template <class Bits, class Count>
void add_outline(Totals& all, Bits run, Bits above, Bits above_right, Neighbours<Bits> row, Neighbours<Bits> below,
                 bool joins_diagonals, const Count& count) {
  const Bits across = run & row.right;
  const Bits down = run & below.own;
  all.straight +=
      static_cast<Wide>(count(across & ~(above | above_right)) + count(across & ~(below.own | below.right)) +
                        count(down & ~(row.left | below.left)) + count(down & ~(row.right | below.right)));
  const auto slanted = [&](Bits step, Bits beside) {
    const int on_both = joins_diagonals ? 2 * count(step & ~(beside | below.own)) : 0;
    return static_cast<Wide>(count(step & (beside ^ below.own)) + on_both);
  };
  all.diagonal += slanted(run & below.right, row.right) + slanted(run & below.left, row.left);
}

inline unsigned integer_key(int sample) { return static_cast<unsigned>(sample + 32768); }
inline unsigned float_key(unsigned bits) { return bits >> 31 != 0 ? ~bits : bits | 1U << 31; }

/// The float with these bits, as `low` in the digit `index` and `high` in the next. What it is for one that is not
/// finite does not matter.
struct Digits {
  int index;
  Wide low, high;

  explicit Digits(unsigned bits) {
    const unsigned exponent = bits >> 23 & 255;
    const unsigned shift = exponent > 0 ? exponent - 1 : 0;
    const Wide whole = static_cast<Wide>((bits & 0x7FFFFF) | (exponent > 0 ? 1U << 23 : 0)) << shift % 32;
    const Wide sign = bits >> 31 != 0 ? ~0ULL : 1;
    index = static_cast<int>(shift / 32);
    low = sign * (whole & 0xFFFFFFFF);
    high = sign * (whole >> 32);
  }
};

/// The exact sum, by Horner's rule on its digits once they have been carried.
inline double float_sum(const Totals& all) {
  long long digits[digit_count];
  long long carry = 0;
  for (int i = 0; i < digit_count; ++i) {
    carry += static_cast<long long>(all.digits[i]);
    digits[i] = carry & 0xFFFFFFFF;
    carry >>= 32;
  }
  auto sum = static_cast<double>(carry);
  for (int i = digit_count - 1; i >= 0; --i) sum = sum * 0x1p32 + static_cast<double>(digits[i]);
  return sum * 0x1p-149;
}

/// Half the angle of the point (x, y) in degrees, as `f32`. Three halvings leave a tangent under 0.2 for the series.
template <class Root>
double half_angle(double y, double x, const Root& root) {
  if (y == 0) return x < 0 ? 90 : 0;
  double t = (y < 0 ? -y : y) / (root(x * x + y * y) + (x < 0 ? -x : x));
  for (int i = 0; i < 2; ++i) t = t / (1 + root(1 + t * t));
  double series = 0;
  for (int odd = 23; odd > 0; odd -= 2) series = 1.0 / odd - t * t * series;
  const double degrees = t * series * (4 * 57.29577951308232);
  const double half = x < 0 ? 90 - degrees : degrees;
  return static_cast<float>(y < 0 ? -half : half);
}

struct Row {
  double cells[columns];
};

/// `root` is the square root, and `from_bits` makes a float of its bits.
template <class Root, class FromBits>
Row row_of(const Totals& all, bool are_floats, const Root& root, const FromBits& from_bits) {
  const auto real = [](Wide total) { return static_cast<double>(total); };
  const Wide left = ~all.not_left;
  const Wide top = ~all.not_top;
  const double n = real(all.area);
  // About the box's corner the sums are small. They are exact, though a term may wrap.
  const Wide x = all.x - all.area * left;
  const Wide y = all.y - all.area * top;
  const double xx = n * real(all.xx - left * (all.x + x)) - real(x) * real(x);
  const double yy = n * real(all.yy - top * (all.y + y)) - real(y) * real(y);
  const double xy = n * real(all.xy - left * all.y - top * x) - real(x) * real(y);
  const double apart = root((xx - yy) * (xx - yy) + 4 * (xy * xy));
  const auto axis = [&](double twice) { return twice > 0 ? root(8 * twice) / n : 0; };

  const auto sample = [&](unsigned key) -> double {
    return are_floats ? from_bits(key >> 31 != 0 ? key ^ 1U << 31 : ~key) : key - 32768.0;
  };
  double least = sample(~all.not_least);
  double greatest = sample(all.greatest);
  if (least != least || greatest != greatest) least = greatest = least + greatest;
  double sum = are_floats ? float_sum(all) : static_cast<double>(static_cast<long long>(all.digits[0]));
  if (least * 0 != greatest * 0) sum = least + greatest;
  return {{n, real(left), real(top), real(all.right - left), real(all.bottom - top), real(all.x) / n, real(all.y) / n,
           half_angle(2 * xy, xx - yy, root), axis((xx + yy) + apart), axis((xx + yy) - apart),
           real(all.straight) + real(all.diagonal) * root(2.0), sum / n, least, greatest, sum}};
}

}  // namespace pixlane::shape
// NOLINTEND(modernize-avoid-c-arrays)

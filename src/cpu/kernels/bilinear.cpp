// For `u8`, each block of four output samples loads windows of 16 bytes from both rows, and shuffles its samples out of
// them. Blended down the columns they are at most 255 x 256, and are kept less 2^15 to fit a signed word. With VBMI,
// 32 samples come out of one window of 64 to 256 bytes where that is enough, and blend along the row first. Other types
// blend whole rows as floats, and pick from that: out of one or two vectors where those hold a vector's taps.
#include "cpu/kernels/bilinear.hpp"

#include <bit>
#include <utility>

#include "core/fail.hpp"
#include "cpu/kernels/convert.hpp"
#include "ops/resize.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t window_bytes = 16;
constexpr std::int64_t max_row_samples = 1 << 29;

/// For samples that end at least a vector into the row, and a weight that is not 0.
template <class T>
void blend_rows(const std::byte* above, const std::byte* below, float weight, Rows samples, std::int32_t* to) {
  const F32 lower = splat<float>(weight);
  const F32 upper = splat<float>(1) - lower;
  for (std::int64_t next = samples.begin; next < samples.end; next += float_lanes) {
    const std::int64_t x = std::min(next, samples.end - float_lanes);
    const std::int64_t at = x * bytes_of<T>;
    prefetch(above + at + short_prefetch_distance);
    prefetch(below + at + short_prefetch_distance);
    put(fused(lower, load_as<float, T>(below + at), upper * load_as<float, T>(above + at)), to + x);
  }
}

HWY_INLINE F32 gather(const std::int32_t* floats, const std::int32_t* indices) {
#if HWY_TARGET == HWY_AVX2
  // Faster than the gather instruction on AMD's cores, and on Intel's since their Downfall update.
  const auto at = [&](int i) PIXLANE_INLINE { return held(splat<std::int32_t>(floats[indices[i]])).raw; };
  const auto two = [&](int i) PIXLANE_INLINE { return _mm256_blend_epi32(at(i), at(i + 1), 0xAA); };
  const auto four = [&](int i) PIXLANE_INLINE { return _mm256_blend_epi32(two(i), two(i + 2), 0xCC); };
  return as<float>(I32{_mm256_blend_epi32(four(0), four(4), 0xF0)});
#else
  return as<float>(hn::GatherIndex(tag<std::int32_t>, floats, load<std::int32_t>(indices)));
#endif
}

/// The samples `wanted` of a row of one or two channels. The taps of each vector lie within `Windows` vectors, or
/// anywhere if that is 0.
template <int Windows>
void blend_along(const std::int32_t* floats, const Axis axis, Range wanted, std::int32_t* to) {
  for (std::int64_t x = wanted.begin; x < wanted.end; x += float_lanes) {
    const auto pick = [&](const std::int32_t* indices) PIXLANE_INLINE {
      if constexpr (Windows == 0) return gather(floats, indices + x);
      const std::int32_t* const window = floats + axis.first[x];
      const I32 places = load<std::int32_t>(indices + x) - splat<std::int32_t>(axis.first[x]);
      const auto within = hn::IndicesFromVec(tag<float>, places & splat<std::int32_t>(float_lanes - 1));
      const F32 low = hn::TableLookupLanes(load<float>(window), within);
      if constexpr (Windows == 1) return low;
      return hn::IfThenElse(hn::RebindMask(tag<float>, places > splat<std::int32_t>(float_lanes - 1)),
                            hn::TableLookupLanes(load<float>(window + float_lanes), within), low);
    };
    put(blend(pick(axis.first), pick(axis.second), load<float>(axis.weight + x)), to + x);
  }
}

/// Fills each block of `D` from the offset that the block's first lane has in `offsets`.
template <class D>
HWY_INLINE hn::Vec<D> load_windows(D d, const std::byte* row, const std::int32_t* offsets) {
  if constexpr (hn::MaxLanes(D{}) == window_bytes) {
    return hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(row) + static_cast<std::uint32_t>(*offsets));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_windows(half, row, offsets + hn::MaxLanes(half) / 4), load_windows(half, row, offsets));
  }
}

/// The two bytes of each output sample, as words.
template <int Windows>
HWY_INLINE I16 pick_bytes(const std::byte* row, const std::int32_t* offsets, U8 places) {
  const auto from = [&](int lane) PIXLANE_INLINE {
    return as<std::uint32_t>(hn::TableLookupBytesOr0(load_windows(tag<std::uint8_t>, row, offsets + lane), places));
  };
  const auto halves = [](auto low, auto high) PIXLANE_INLINE {
    return as<std::int16_t>(hn::OddEven(as<std::uint64_t>(high), as<std::uint64_t>(low)));
  };
  if constexpr (Windows == 1) return as<std::int16_t>(from(0));
  if constexpr (Windows == 2) return halves(from(0), from(2));
  return halves(hn::OddEven(from(1), from(0)), hn::OddEven(from(3), from(2)));
}

}  // namespace

void find_taps(const Stretch& stretch, std::int64_t to, Rows wanted, std::int64_t base, bool in_256ths,
               const Axis& axis) {
  const F64 step = splat<double>(ops::linear_step(stretch.from, to));
  const F64 half = splat<double>(0.5);
  const F64 last = splat<double>(stretch.from - 1);
  const I32 origin = splat<std::int32_t>(stretch.origin - base);
  const I32 lowest = splat<std::int32_t>(stretch.begin() - base);
  const I32 highest = splat<std::int32_t>(stretch.end() - 1 - base);
  F64 centre = hn::Iota(tag<double>, 0.5) + splat<double>(wanted.begin);
  for (std::int64_t x = 0; x < wanted.count(); x += lanes<std::int32_t>) {
    std::array<F64, 2> index{};
    std::array<F64, 2> fraction{};
    PIXLANE_UNROLL
    for (std::size_t i = 0; i < 2; ++i) {
      const F64 source = hn::Min(hn::Max(step * centre - half, splat<double>(0)), last);
      index[i] = hn::Floor(source);
      fraction[i] = source - index[i];
      centre += splat<double>(lanes<double>);
    }
    const I32 first = nearest(index[0], index[1]) + origin;
    put(hn::Clamp(first, lowest, highest), axis.first + x);
    put(hn::Clamp(first + splat<std::int32_t>(1), lowest, highest), axis.second + x);
    if (in_256ths) {
      put(nearest(fraction[0] * splat<double>(256), fraction[1] * splat<double>(256)), axis.weight + x);
    } else {
      const hn::Half<hn::ScalableTag<float>> floats;
      put(hn::Combine(tag<float>, hn::DemoteTo(floats, fraction[1]), hn::DemoteTo(floats, fraction[0])),
          axis.weight + x);
    }
  }
}

Bilinear::Bilinear(Arena& arena, const graph::Element& element, std::int64_t width, std::int64_t widest)
    : element_(element),
      width_(width),
      samples_(width * element.channels),
      aim_(arena.take<Aim>(1)),
      axis_(arena, samples_),
      picks_(arena.take<std::int64_t>(2 * width)),
      work_{} {
  const std::int64_t room = (element.type == u8 ? samples_ : widest * element.channels) + 2 * line_bytes;
  work_ = {arena.take<std::int32_t>(room), arena.take<std::int32_t>(room)};
}

std::int64_t Bilinear::widest(std::int64_t input_width, std::int64_t width, const graph::Element& element) {
  if (std::max(input_width, 2 * width) * element.channels > max_row_samples) {
    fail("a row of {} pixels is too long to resize", std::max(input_width, width));
  }
  return std::max(std::min(input_width, max_dense_ratio * width + line_bytes), 2 * width);
}

template <int Windows>
bool Bilinear::place_windows() const {
  const I32 last = splat<std::int32_t>(std::max<std::int64_t>(aim_->count - window_bytes, 0));
  I32 farthest = splat<std::int32_t>(0);
  for (std::int64_t x = 0; x < samples_; x += float_lanes) {
    const I32 first = load<std::int32_t>(axis_.first + x);
    I32 start = hn::Min(first, last);
    if constexpr (Windows <= 2) start = hn::Min(start, hn::Shuffle2301(start));
    if constexpr (Windows == 1) start = hn::Min(start, hn::Shuffle1032(start));
    const I32 second = load<std::int32_t>(axis_.second + x) - start;
    farthest |= second;
    put(start, work_[0] + x);
    put((first - start) | hn::ShiftLeft<16>(second) | splat<std::int32_t>(0x80008000), work_[1] + x);
  }
  aim_->windows = Windows;
  return hn::AllTrue(tag<std::int32_t>, farthest < splat<std::int32_t>(window_bytes));
}

void Bilinear::aim(const Stretch& columns, std::int64_t scaled, std::int64_t first, Rows held) const {
  const int channels = element_.channels;
  find_taps(columns, scaled, {first, first + width_}, held.begin, element_.type == u8, axis_);
  aim_->count = held.count() * channels;
  if (is_sparse(columns, width_)) {
    aim_->count = 2 * samples_;
    for (std::int64_t x = 0; x < width_; ++x) {
      picks_[2 * x] = held.begin + std::exchange(axis_.first[x], static_cast<std::int32_t>(2 * x));
      picks_[2 * x + 1] = held.begin + std::exchange(axis_.second[x], static_cast<std::int32_t>(2 * x + 1));
    }
  }
  for (std::int64_t x = width_ - 1; x >= 0 && channels > 1; --x) {
    for (int c = channels - 1; c >= 0; --c) {
      axis_.first[x * channels + c] = axis_.first[x] * channels + c;
      axis_.second[x * channels + c] = axis_.second[x] * channels + c;
      axis_.weight[x * channels + c] = axis_.weight[x];
    }
  }
  for (std::int32_t* table : {axis_.first, axis_.second, axis_.weight}) {
    const I32 last = splat<std::int32_t>(table[samples_ - 1]);
    put(last, table + samples_);
    put(last, table + samples_ + float_lanes);
  }
  if (element_.type != u8) {
    std::int64_t reach = 0;
    for (std::int64_t x = 0; x < samples_; x += float_lanes)
      reach = std::max<std::int64_t>(reach, axis_.second[x + float_lanes - 1] - axis_.first[x]);
    aim_->windows = reach < 2 * float_lanes ? static_cast<int>(reach / float_lanes) + 1 : 0;
    return;
  }
#if HWY_TARGET == HWY_AVX3_DL
  for (const int bytes : {64, 128, 256}) {
    const bool may_fit = std::min(samples_, 2 * float_lanes) * columns.from <= bytes * scaled;
    if (may_fit && place_wide(bytes)) return;
  }
#endif
  for (std::int64_t x = 0; x < samples_; x += float_lanes) {
    const I32 w = load<std::int32_t>(axis_.weight + x);
    put(hn::ShiftLeft<16>(w) | (splat<std::int32_t>(256) - w), axis_.weight + x);
  }
  if (!place_windows<1>() && !place_windows<2>()) place_windows<4>();
}

#if HWY_TARGET == HWY_AVX3_DL
bool Bilinear::place_wide(int bytes) const {
  const I32 last = splat<std::int32_t>(std::max<std::int64_t>(aim_->count - bytes, 0));
  const I32 whole = splat<std::int32_t>(256);
  I32 farthest = splat<std::int32_t>(0);
  for (std::int64_t x = 0; x < samples_; x += 2 * float_lanes) {
    const I32 least = hn::Min(load<std::int32_t>(axis_.first + x), load<std::int32_t>(axis_.first + x + float_lanes));
    const I32 start = hn::Min(hn::MinOfLanes(tag<std::int32_t>, least), last);
    work_[0][x] = hn::GetLane(start);
    for (std::int64_t i = 0; i < 2 * float_lanes; i += float_lanes) {
      const I32 first = load<std::int32_t>(axis_.first + x + i) - start;
      const I32 second = load<std::int32_t>(axis_.second + x + i) - start;
      const I32 given = load<std::int32_t>(axis_.weight + x + i);
      farthest |= second;
      // 256 is no byte, so a sample that has all the weight counts twice with half of it.
      const auto is_first = given == splat<std::int32_t>(0);
      const auto is_second = given == whole;
      const I32 w = hn::IfThenElse(hn::Or(is_first, is_second), splat<std::int32_t>(128), given);
      const auto put_pairs = [&](I32 low, I32 high, std::int32_t* to) PIXLANE_INLINE {
        _mm512_mask_cvtepi32_storeu_epi16(to + i / 2, 0xFFFF, (low | hn::ShiftLeft<8>(high)).raw);
      };
      put_pairs(hn::IfThenElse(is_second, second, first), hn::IfThenElse(is_first, first, second), work_[1] + x);
      put_pairs(whole - w, w, work_[1] + x + float_lanes);
    }
  }
  aim_->windows = bytes;
  return hn::AllTrue(tag<std::int32_t>, farthest < splat<std::int32_t>(bytes));
}

template <int Bytes>
void Bilinear::run_wide(RowList rows, const Axis& down, std::span<std::byte* const> out) const {
  const auto first_lanes = [](std::int64_t count) {
    return hn::FirstN(tag<std::uint8_t>, static_cast<std::size_t>(std::clamp<std::int64_t>(count, 0, 64))).raw;
  };
  std::array<__mmask64, Bytes / 64> present{};
  unrolled<Bytes / 64>([&](auto i) PIXLANE_INLINE { present[i] = first_lanes(aim_->count - 64 * std::int64_t{i}); });
  const bool is_long = aim_->count >= short_prefetch_distance;
  const std::int64_t samples = samples_;
  const std::int64_t last = (samples - 1) & -vector_bytes;
  const auto ragged = first_lanes(samples - last);
  const std::int32_t* const offsets = work_[0];
  const std::int32_t* const tables = work_[1];
  const I32 start = splat<std::int32_t>((0x8000 << 8) + 0x8000);
  for (std::size_t r = 0; r < out.size(); ++r) {
    const std::byte* const above = rows[down.first[r]];
    const std::byte* const below = rows[down.second[r]];
    const I32 weights = splat<std::int32_t>(word_pair(256 - down.weight[r], down.weight[r]));
    const auto part = [&](std::int64_t x) PIXLANE_INLINE {
      const __m512i places = load<std::uint8_t>(tables + x).raw;
      const U8 across = load<std::uint8_t>(tables + x + float_lanes);
      const auto along = [&](const std::byte* window) PIXLANE_INLINE {
        const auto line = [&](std::size_t i) PIXLANE_INLINE {
          if (is_long) prefetch(window + short_prefetch_distance + 64 * i);
          return _mm512_maskz_loadu_epi8(present[i], window + 64 * i);
        };
        U8 pairs{Bytes == 64 ? _mm512_permutexvar_epi8(places, line(0))
                             : _mm512_permutex2var_epi8(line(0), places, line(1))};
        if constexpr (Bytes == 256) {
          pairs.raw = _mm512_mask_blend_epi8(_mm512_movepi8_mask(places), pairs.raw,
                                             _mm512_permutex2var_epi8(line(2), places, line(3)));
        }
        return dot_bytes(across, as<std::int32_t>(pairs ^ splat<std::uint8_t>(0x80)));
      };
      const I16 a = along(above + offsets[x]);
      const I16 b = along(below + offsets[x]);
      const auto blended = [&](I16 both) PIXLANE_INLINE { return hn::ShiftRight<16>(dot_words(both, weights, start)); };
      return hn::ReorderDemote2To(tag<std::int16_t>, blended(hn::InterleaveLower(a, b)),
                                  blended(hn::InterleaveUpper(tag<std::int16_t>, a, b)));
    };
    std::byte* const to = out[r];
    for (std::int64_t x = 0; x < last; x += vector_bytes)
      put_output(narrow(Words{part(x), part(x + 2 * float_lanes)}), to + x, false);
    const I16 low = part(last);
    _mm512_mask_storeu_epi8(
        to + last, ragged,
        narrow(Words{low, last + 2 * float_lanes < samples ? part(last + 2 * float_lanes) : low}).raw);
  }
}
#endif

template <int Windows>
void Bilinear::run_bytes(RowList rows, const Axis& down, std::span<std::byte* const> out, Store store) const {
  const std::int64_t count = aim_->count;
  const std::int64_t samples = samples_;
  const std::int32_t* const offsets = work_[0];
  const std::int32_t* const places = work_[1];
  const std::int32_t* const weights = axis_.weight;
  const I32 start = splat<std::int32_t>((0x8000 << 8) + 0x8000);
  // Two rows share the tables, and each fills the other's waits for its multiplications.
  const auto run_rows = [&]<std::size_t Count>(std::size_t r, std::index_sequence<Count>) PIXLANE_INLINE {
    std::array<std::array<std::byte, window_bytes>, 2 * Count> few;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<const std::byte*, 2 * Count> from{};
    std::array<I16, 2 * Count> shares;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<Count>([&](auto k) PIXLANE_INLINE {
      from[2 * k] = rows[down.first[r + k]];
      from[2 * k + 1] = rows[down.second[r + k]];
      shares[2 * k + 1] = splat<std::int16_t>(down.weight[r + k]);
      shares[2 * k] = splat<std::int16_t>(256) - shares[2 * k + 1];
    });
    if (HWY_UNLIKELY(count < window_bytes)) {
      unrolled<2 * Count>([&](auto k) PIXLANE_INLINE {
        few[k] = {};
        from[k] = static_cast<std::byte*>(std::memcpy(few[k].data(), from[k], static_cast<std::size_t>(count)));
      });
    }
    for (std::int64_t x = 0; x < samples; x += vector_bytes) {
      std::array<std::array<I32, 4>, Count> parts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<4>([&](auto i) PIXLANE_INLINE {
        const std::int64_t at = x + std::int64_t{i} * float_lanes;
        if (i > 0 && at >= samples) return unrolled<Count>([&](auto k) PIXLANE_INLINE { parts[k][i] = start; });
        const U8 place = held(load<std::uint8_t>(places + at));
        unrolled<Count>([&](auto k) PIXLANE_INLINE {
          const I16 blended = pick_bytes<Windows>(from[2 * k], offsets + at, place) * shares[2 * k] +
                              pick_bytes<Windows>(from[2 * k + 1], offsets + at, place) * shares[2 * k + 1];
          parts[k][i] = hn::ShiftRight<16>(
              dot_words(blended ^ splat<std::int16_t>(0x8000), load<std::int32_t>(weights + at), start));
        });
      });
      unrolled<Count>([&](auto k) PIXLANE_INLINE {
        const U8 result = narrow(parts[k][0], parts[k][1], parts[k][2], parts[k][3]);
        if (store == Store::loose || x + vector_bytes <= samples) return put_output(result, out[r + k] + x, false);
        std::array<std::byte, vector_bytes> end{};
        put(result, end.data());
        std::memcpy(out[r + k] + x, end.data(), static_cast<std::size_t>(samples - x));
      });
    }
  };
  for (std::size_t r = 0; r + 1 < out.size(); r += 2) run_rows(r, std::index_sequence<2>{});
  if (out.size() % 2 == 1) run_rows(out.size() - 1, std::index_sequence<1>{});
}

void Bilinear::run_floats(const std::byte* above, const std::byte* below, float weight, Target target) const {
  std::int32_t* const blended = work_[0];
  std::int32_t* const other = work_[1];
  const std::int64_t count = aim_->count;
  const std::int64_t channels = element_.channels;
  const Axis axis = axis_;
  std::int64_t ready = 0;
  if (weight == 0 || count < float_lanes) {
    const Reader reader = reader_for<float>(element_.type);
    reader(above, count, blended);
    if (weight != 0) {
      reader(below, count, other);
      blend_rows<float>(raw(blended), raw(other), weight, {0, float_lanes}, blended);
    }
    ready = count;
  }
  // A short vector's last lane may lie past the row, where a stray denormal would be slow.
  blended[count] = 0;
  // In short pieces, the work along the row goes on while more of the rows comes from memory.
  constexpr std::int64_t piece = 192;
  for (std::int64_t begin = 0; begin < target.count; begin += piece) {
    const std::int64_t end = std::min(begin + piece, +target.count);
    if (const std::int64_t needed = std::min(round_up(axis.second[end - 1] + piece, float_lanes), count);
        ready < needed) {
      (element_.type == f32 ? blend_rows<float>
                            : (element_.type == u16 ? blend_rows<std::uint16_t> : blend_rows<std::int16_t>))(
          above, below, weight, {ready, needed}, blended);
      ready = needed;
    }
    const hn::Full128<float> d;
    const auto pixel = [&](std::int32_t i) { return hn::LoadU(d, reinterpret_cast<const float*>(blended) + i); };
    for (std::int64_t x = begin; x < end && channels >= 3; x += channels) {
      const auto w = hn::Set(d, std::bit_cast<float>(axis.weight[x]));
      hn::StoreU(blend(pixel(axis.first[x]), pixel(axis.second[x]), w), d, reinterpret_cast<float*>(other) + x);
    }
    if (channels < 3)
      std::array{blend_along<0>, blend_along<1>, blend_along<2>}.data()[aim_->windows](blended, axis, {begin, end},
                                                                                       other);
  }
  writer_for<float>(element_.type)(other, target);
}

void Bilinear::run(RowList rows, const Axis& down, std::span<std::byte* const> out, Store store) const {
  if (element_.type == u8) {
#if HWY_TARGET == HWY_AVX3_DL
    if (aim_->windows == 64) return run_wide<64>(rows, down, out);
    if (aim_->windows == 128) return run_wide<128>(rows, down, out);
    if (aim_->windows == 256) return run_wide<256>(rows, down, out);
#endif
    if (aim_->windows == 1) return run_bytes<1>(rows, down, out, store);
    return aim_->windows == 2 ? run_bytes<2>(rows, down, out, store) : run_bytes<4>(rows, down, out, store);
  }
  for (std::size_t r = 0; r < out.size(); ++r) {
    run_floats(rows[down.first[r]], rows[down.second[r]], std::bit_cast<float>(down.weight[r]),
               {out[r], samples_, store});
  }
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// The reductions over frames other than the sum and the mean.
#include <algorithm>
#include <cmath>
#include <limits>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

/// `rule` gets the samples of all frames at one place.
template <class Rule>
Image over_frames(const Images& frames, Type type, const Rule& rule) {
  Image result = allocate_like(frames[0], type);
  fill(result, [&](Index y) {
    Line<Row> rows;
    for (const ConstView& frame : frames) rows.push_back(load(frame, y));
    Row results;
    for (Index i = 0; i < rows[0].length(); ++i) {
      Row samples;
      for (const Row& row : rows) samples.push_back(row[i]);
      results.push_back(rule(samples));
    }
    return results;
  });
  return result;
}

Image extreme_frames(const Op& op, const Images& frames) {
  const double sign = op.op->info.name == "max_frames" ? -1 : 1;
  return over_frames(frames, frames[0].type(), [&](const Row& samples) {
    double best = sign * samples[0];
    for (const double sample : samples) best = lesser(best, sign * sample);
    return sign * best;
  });
}

Image argmax_frames(const Op& op, const Images& frames) {
  return over_frames(frames, result_type(op, frames.size() <= 65536 ? u16 : u32), [](const Row& samples) {
    const auto nan = std::ranges::find_if(samples, [](double sample) { return std::isnan(sample); });
    return static_cast<double>((nan != samples.end() ? nan : std::ranges::max_element(samples)) - samples.begin());
  });
}

Image std_frames(const Op& /*op*/, const Images& frames) {
  return over_frames(frames, f32, [&](const Row& samples) {
    const double first = frames[0].type() == f32 ? samples[0] : 0;
    const auto n = static_cast<double>(samples.size());
    double sum = 0;
    double squares = 0;
    for (const double sample : samples) {
      sum += sample - first;
      squares += (sample - first) * (sample - first);
    }
    const double spread = n * squares - sum * sum;
    return std::sqrt(static_cast<float>((spread < 0 ? 0 : spread) * (1 / (n * n))));
  });
}

Image median_frames(const Op& op, const Images& frames) {
  return over_frames(frames, result_type(op, frames[0].type()), [](Row samples) {
    std::ranges::sort(samples, {}, [](double each) {
      return std::tuple(std::isnan(each), std::isnan(each) ? 0 : each, !std::signbit(each));
    });
    const auto upper = static_cast<float>(samples[samples.length() / 2]);
    return samples.length() % 2 == 1 ? upper : (static_cast<float>(samples[samples.length() / 2 - 1]) + upper) * 0.5F;
  });
}

Image clipped_mean_frames(const Op& op, const Images& frames) {
  const auto sigma = static_cast<float>(op.number("sigma"));
  const int iterations = op.integer("iterations");
  return over_frames(frames, result_type(op, frames[0].type()), [&](const Row& samples) {
    std::vector<float> kept(samples.begin(), samples.end());
    std::erase_if(kept, [](float x) { return !std::isfinite(x); });
    float mean = kept.empty() ? std::numeric_limits<float>::quiet_NaN() : 0;
    const auto mean_of = [&](const auto& term) {
      float sum = 0;
      for (const float x : kept) sum += term(x - mean);
      return sum / static_cast<float>(kept.size());
    };
    for (int round = 0; round <= iterations && !kept.empty(); ++round) {
      mean += mean_of([](float apart) { return apart; });
      const float reach = sigma * std::sqrt(mean_of([](float apart) { return apart * apart; }));
      std::erase_if(kept, [&](float x) { return x < mean - reach || x > mean + reach; });
    }
    return mean;
  });
}

}  // namespace

void add_stacks(Catalogue& all) {
  all.definitions.insert({{"min_frames", extreme_frames},
                          {"max_frames", extreme_frames},
                          {"argmax_frames", argmax_frames},
                          {"std_frames", std_frames},
                          {"median_frames", median_frames},
                          {"clipped_mean_frames", clipped_mean_frames}});
  const std::vector<Format> gray{Format::gray};
  all.add({
      {.text = "min_frames()", .frames = 3},
      {.text = "max_frames()", .frames = 9},
      {.text = "max_frames(gaussian(size=3))", .types = {u8}, .frames = 2},
      {.text = "argmax_frames()", .frames = 5},
      {.text = "argmax_frames(type=u8)", .types = {u8, f32}, .frames = 101, .formats = gray},
      {.text = "std_frames()", .frames = 4},
      {.text = "std_frames()", .types = {u16, f32}, .frames = 101, .formats = gray},
      {.text = "median_frames()", .frames = 4},
      {.text = "median_frames()", .types = {u8, f32}, .frames = 1, .formats = gray},
      {.text = "median_frames()", .types = {u8, f32}, .frames = 9, .formats = gray},
      {.text = "median_frames(type=f32)", .frames = 102, .formats = gray},
      {.text = "median_frames()", .types = {u8}, .frames = 255, .formats = gray},
      {.text = "median_frames()", .types = {u8}, .frames = 257, .formats = gray},
      {.text = "clipped_mean_frames(1.2)", .frames = 5},
      {.text = "clipped_mean_frames(0.5, 3, f32)", .types = {u16, f32}, .frames = 9, .formats = gray},
      {.text = "clipped_mean_frames(1.5, 2)", .types = {u8, f32}, .frames = 101, .formats = gray},
  });
  all.add_variants(
      {{"max_frames + argmax_frames + std_frames", f32, 1}, {"median_frames + clipped_mean_frames", u16, 1}});
}

}  // namespace pixlane::reference

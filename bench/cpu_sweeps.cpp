// The CPU away from the five jobs: hard cases for Canny, kernel sizes, tiny and huge images, and fusion.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <random>

#include "cpu_rows.hpp"
#include "images.hpp"
#include "limits.hpp"
#include "runtime/testing.hpp"

namespace pixlane::bench {
namespace {

constexpr Shape sweep_shape{1080, 1920, 3};

Row gaussian_row(int size) {
  Workload job = blur_job(size, sweep_shape);
  job.checks_sample = true;
  return against_opencv(job, {"gaussian", size}, {});
}

/// Weights from 1 to 9 over their sum, which do not factor.
Row filter_row(int size) {
  std::minstd_rand random(static_cast<unsigned>(size));  // NOLINT(cert-msc51-cpp): the same kernel in every run
  OpenCvCall call{"filter", size};
  std::vector<std::string> rows;
  float sum = 0;
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) sum += call.weights.emplace_back(1 + random() % 9);
    rows.push_back(fmt::format("[{}]", fmt::join(call.weights.end() - size, call.weights.end(), ",")));
  }
  for (float& weight : call.weights) weight /= sum;
  const Workload job{
      fmt::format("filter([{}], divisor={})", fmt::join(rows, ","), sum), {photo(sweep_shape)}, size / 2, true};
  return against_opencv(job, call, {});
}

Row scaling_row(Workload small, Workload large) {
  small.checks_sample = large.checks_sample = true;
  Row row{large.description() + " against a tenth of it, for each byte"};
  for (const auto& [name, job] : {std::pair{"ten times", &large}, std::pair{product, &small}}) {
    const Image output(job->output_spec());
    for (Contender each : {on_cpu(name, *job, output),
                           streaming_pass(job == &large ? "its streaming pass" : "streaming pass", *job, output)}) {
      each.work = job->input_bytes();
      row.add(std::move(each));
    }
  }
  row.targets = {within("ten times", product, 1.1), {"its streaming pass", "streaming pass"}};
  return row;
}

/// An RGB square of `times` the pixels of one that is half as large again as the last cache, and no smaller than 6000.
Shape out_of_cache(int times) {
  const double pixels = std::max(6000.0 * 6000, 1.5 * static_cast<double>(sysconf(_SC_LEVEL3_CACHE_SIZE)) / 3);
  const std::int64_t side = std::llround(std::sqrt(times * pixels));
  return {side, side, 3};
}

Row fusion_row() {
  const Workload job{"filter(blur) | subtract(16) | filter(sharpen) | maximum(40) | filter(emboss)",
                     {photo({4320, 7680, 3})},
                     3,
                     true};
  const Image output(job.output_spec());
  const Pipeline unfused = runtime::retuned(Pipeline::parse(job.text), {.device = cpu(), .threads = settings().threads},
                                            {.fuse = false, .simd_target = settings().simd_target});
  return {job.description(),
          {on_cpu(product, job, output),
           {.name = "unfused",
            .run = [=] { unfused.run({job.frames[0]}, {output}); },
            .check = [=] { return job.check(output); }},
           streaming_pass("streaming pass", job, output)},
          {{"unfused", product}, {product, "streaming pass"}}};
}

std::vector<RowMaker> sweep_rows() {
  constexpr Shape tiny{32, 32, 3};
  constexpr Shape tiny_gray{32, 32, 1};
  std::vector<RowMaker> list{
      {"linking/spiral", [] { return against_opencv(linking_job("spiral"), {"canny"}, {}); }},
      {"linking/noise", [] { return against_opencv(linking_job("noise"), {"canny"}, {}); }},
      {"small/filter", [=] { return against_opencv(filter_job("sharpen", tiny), sharpen_call(), 1); }},
      {"small/filter-gray", [=] { return against_opencv(filter_job("sharpen", tiny_gray), sharpen_call(), 1); }},
      {"small/blur",
       [=] {
         return against_opencv(blur_job(5, tiny), {"gaussian", 5}, 1);
       }},
      {"small/blur-gray",
       [=] {
         return against_opencv(blur_job(5, tiny_gray), {"gaussian", 5}, 1);
       }},
      {"small/stack", [=] { return against_opencv(stack_job("sum_frames", tiny_gray), {"sum"}, 1); }},
      {"small/edges", [=] { return against_opencv(edges_job(tiny_gray), edges_call(), 1); }},
      {"scaling/filter",
       [] { return scaling_row(filter_job("sharpen", out_of_cache(1)), filter_job("sharpen", out_of_cache(10))); }},
      {"scaling/blur", [] { return scaling_row(blur_job(5, out_of_cache(1)), blur_job(5, out_of_cache(10))); }},
      {"scaling/edges",
       [] {
         return scaling_row(edges_job({2500, 4000, 1}), edges_job({7906, 12649, 1}));
       }},
      {"fusion", fusion_row},
  };
  const bool quick = settings().quick;
  for (const int size :
       quick ? std::vector{3, 7, 31, 33, 127} : std::vector{3, 5, 7, 9, 13, 21, 31, 33, 45, 63, 91, 127, 181, 255}) {
    list.push_back({fmt::format("sizes/gaussian/{}", size), [=] { return gaussian_row(size); }});
  }
  for (const int size : quick ? std::vector{3, 7, 15, 31} : std::vector{3, 5, 7, 9, 11, 15, 21, 25, 31}) {
    list.push_back({fmt::format("sizes/filter/{}", size), [=] { return filter_row(size); }});
  }
  return list;
}

const Group sweep_group(20, sweep_rows);

}  // namespace
}  // namespace pixlane::bench

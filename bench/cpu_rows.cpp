// The five jobs on the CPU, and the same code on other shapes and weights.
#include "cpu_rows.hpp"

#include <fmt/format.h>

#include "images.hpp"
#include "limits.hpp"

namespace pixlane::bench {

Row against_opencv(const Workload& job, OpenCvCall call, std::optional<double> factor, Image output) {
  Row row{job.description(), {on_cpu(product, job, std::move(output))}, {{opencv, product, factor}}};
  row.add(opencv_on(job, std::move(call)));
  return row;
}

OpenCvCall sharpen_call() { return {"filter", 3, {0, -1, 0, -1, 5, -1, 0, -1, 0}}; }

OpenCvCall edges_call() {
  OpenCvCall call{"edges", 5, {2, 4, 5, 4, 2, 4, 9, 12, 9, 4, 5, 12, 15, 12, 5, 4, 9, 12, 9, 4, 2, 4, 5, 4, 2}};
  for (float& weight : call.weights) weight /= 159;
  return call;
}

namespace {

constexpr const char* limit = "streaming pass";

Row against_both(const Workload& job, OpenCvCall call, std::optional<double> factor, std::optional<double> of_limit) {
  const Image output(job.output_spec());
  Row row = against_opencv(job, std::move(call), factor, output);
  row.add(streaming_pass(limit, job, output));
  row.targets.push_back({.slower = product, .faster = limit, .at_most = of_limit});
  return row;
}

Row edges_row(Shape shape) {
  Row row = against_opencv(edges_job(shape), edges_call(), shape.height < 1080 ? 5 : 6);
  row.add(on_cpu("pixlane f32", edges_job(shape, f32)));
  row.targets.push_back(within("pixlane f32", product, 2.5));
  return row;
}

/// The same memory as an image of another width or with other channels, from `offset` bytes in.
Image reshaped(const Image& image, std::int64_t width, std::int64_t channels, std::int64_t offset = 0) {
  const std::int64_t row_bytes = width * channels * size_of(image.type());
  const Shape shape{(image.height() * image.stride() - offset) / row_bytes, width, channels};
  return {View(image.data() + offset, shape, image.type(), packed, Format::unspecified, Memory::pageable),
          image.owner()};
}

void add_variant(Row& row, const std::string& name, const Workload& job, Image output) {
  row.add(on_cpu(name, job, std::move(output)));
  row.contenders.back().work = job.input_bytes();
  if (row.contenders.size() > 1) row.targets.push_back(within(name, product, 1.3));
}

/// For jobs whose time does not depend on what the pixels show.
Row generality_row(Workload job, const std::vector<std::string>& other_weights) {
  job.checks_sample = true;
  const Image output(job.output_spec());
  Row row{job.description() + ", for each byte"};
  const auto add_shape = [&](const std::string& name, std::int64_t width, std::int64_t channels, std::int64_t offset) {
    Workload other{job.text, {}, job.reach, true};
    for (const Image& frame : job.frames) other.frames.push_back(reshaped(frame, width, channels, offset));
    const Image out = reshaped(output, width, channels, offset * size_of(output.type()));
    add_variant(row, name, other, out);
  };
  const Shape shape = job.frames.front().shape();
  add_variant(row, product, job, output);
  add_shape("width 4001", 4001, shape.channels, 0);
  add_shape("unaligned", shape.width, shape.channels, 1);
  for (const std::int64_t channels : {1, 3, 4}) {
    if (channels != shape.channels)
      add_shape(fmt::format("{} channel{}", channels, channels > 1 ? "s" : ""), shape.width, channels, 0);
  }
  for (std::size_t i = 0; i < other_weights.size(); ++i) {
    add_variant(row, fmt::format("other weights {}", i + 1), {other_weights[i], job.frames, job.reach, true}, output);
  }
  return row;
}

Row edges_generality_row() {
  const Workload job = edges_job({2160, 3840, 1});
  Row row{job.description() + ", for each byte"};
  add_variant(row, product, job, {});
  add_variant(row, "width 4001", edges_job({2160, 4001, 1}), {});
  const Image wider = photo({2160, 3843, 1});
  const Image output(wider.spec());
  const Rect inner{1, 0, 3840, 2160};
  add_variant(row, "unaligned", {job.text, {{wider.crop(inner), wider.owner()}}}, {output.crop(inner), output.owner()});
  const std::string other =
      "filter([[1,4,5,3,2],[4,8,13,9,3],[6,12,17,11,5],[3,9,12,10,4],[2,4,5,4,1]], divisor=157) | canny(50, 150)";
  add_variant(row, "other weights 1", {other, job.frames}, {});
  return row;
}

std::vector<RowMaker> cpu_rows() {
  const OpenCvCall outline{"filter", 3, {-1, -1, -1, -1, 8, -1, -1, -1, -1}};
  const double blur_31_factor = settings().simd == "AVX3_DL" ? 6 : 4;
  return {
      {"cpu/filter/sharpen", [] { return against_both(filter_job("sharpen"), sharpen_call(), 4, 1.5); }},
      {"cpu/filter/outline", [=] { return against_both(filter_job("outline"), outline, 4, 1.5); }},
      {"cpu/blur/5",
       [] {
         return against_both(blur_job(5), {"gaussian", 5}, 4, {});
       }},
      {"cpu/blur/sigma",
       [] {
         return against_both(sigma_blur_job(), {"gaussian", blur_sigma_size, {}, blur_sigma}, 2, {});
       }},
      {"cpu/blur/31",
       [=] {
         return against_opencv(blur_job(31), {"gaussian", 31}, blur_31_factor);
       }},
      {"cpu/regions", [] { return against_opencv(regions_job(), {"regions"}, 8); }},
      {"cpu/stack/sum", [] { return against_both(stack_job("sum_frames"), {"sum"}, {}, 1.2); }},
      {"cpu/stack/mean", [] { return against_both(stack_job("mean_frames"), {"mean"}, {}, 1.2); }},
      {"cpu/edges/320x240",
       [] {
         return edges_row({240, 320, 1});
       }},
      {"cpu/edges/1920x1080",
       [] {
         return edges_row({1080, 1920, 1});
       }},
      {"cpu/edges/7680x4320",
       [] {
         return edges_row({4320, 7680, 1});
       }},
      {"general/filter",
       [] {
         return generality_row(filter_job("outline"),
                               {"filter([[3,-5,2],[7,11,-4],[1,6,-8]], divisor=13)", "filter(blur)"});
       }},
      {"general/blur/5",
       [] {
         return generality_row(blur_job(5), {"separable([2,3,5,3,2], [1,3,7,3,1], divisor=225)",
                                             "separable([1,3,6,4,2], [2,5,4,3,2], divisor=256)"});
       }},
      {"general/blur/31", [] { return generality_row(blur_job(31), {"gaussian(size=31, sigma=8)"}); }},
      {"general/stack", [] { return generality_row(stack_job("sum_frames"), {}); }},
      {"general/edges", edges_generality_row},
  };
}

const Group cpu_group(10, cpu_rows);

}  // namespace
}  // namespace pixlane::bench

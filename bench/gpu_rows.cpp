// The five jobs on the GPU, with resident data and from host to host, and the same kernels on other shapes and weights.
#include <fmt/format.h>

#include "cpu_rows.hpp"
#include "gpu_device.hpp"
#include "images.hpp"
#include "npp_peer.hpp"

namespace pixlane::bench {
namespace {

constexpr const char* copy_limit = "device copy";
constexpr const char* link = "link";
constexpr const char* pinned = "pixlane pinned";
constexpr const char* pageable = "pixlane pageable";

using Peer = std::function<std::optional<Contender>(const std::shared_ptr<Resident>&)>;

Row resident_row(const Workload& job, const Peer& peer, std::optional<double> of_peer, std::optional<double> of_copy) {
  const auto data = std::make_shared<Resident>(job);
  Row row{job.description(),
          {pixlane_resident(product, data), device_copy(copy_limit, job)},
          {{npp, product, of_peer}, {.slower = product, .faster = copy_limit, .at_most = of_copy}}};
  if (peer) row.add(peer(data));
  return row;
}

Row resident_filter(const std::string& kernel, const std::vector<std::int32_t>& weights) {
  return resident_row(
      filter_job(kernel), [&](const auto& data) { return npp_filter(data, weights); }, 1, 1.25);
}

Row resident_blur(const Workload& job, int size, std::optional<double> of_npp) {
  return resident_row(job, [&](const auto& data) { return npp_blur(data, size); }, of_npp, {});
}

Row resident_regions() {
  const Workload job = regions_job();
  return {job.description(), {pixlane_resident(product, std::make_shared<Resident>(job))}, {in_time(product, 15e-6)}};
}

Row resident_edges(Shape shape, std::optional<double> of_npp) {
  Row row = resident_row(edges_job(shape), npp_edges, of_npp, {});
  row.add(pixlane_resident("pixlane f32", std::make_shared<Resident>(edges_job(shape, f32))));
  row.targets.push_back(within("pixlane f32", product, 2.5));
  return row;
}

Row resident_linking() {
  Row row{"canny(50, 150) on 7680x4320 u8"};
  const Workload on_photo{"canny(50, 150)", {photo({4320, 7680, 1})}};
  row.add(pixlane_resident("photo", std::make_shared<Resident>(on_photo)));
  for (const char* pattern : {"spiral", "noise"}) {
    row.add(pixlane_resident(pattern, std::make_shared<Resident>(linking_job(pattern))));
    row.targets.push_back({pattern, "photo"});
  }
  return row;
}

Row host_row(const Workload& job, Transfers transfers, std::optional<double> of_pinned,
             std::optional<double> of_pageable = {}) {
  // Where a buffer lies changes the link's speed, so the limit moves the same ones.
  Workload held = job;
  for (Image& frame : held.frames) frame = clone(frame, Memory::pinned);
  const Image output = empty(job.output_spec(), Memory::pinned);
  const auto with_held = [&](const char* name, Prefer prefer) {
    return pixlane_on(name, held, {.device = cuda(), .prefer = prefer}, Memory::pageable, output);
  };
  return {job.description(),
          {with_held(pinned, Prefer::latency), link_limit(link, held, output, transfers),
           with_held("pixlane pinned, low_cpu", Prefer::low_cpu), pixlane_on(pageable, job, {.device = cuda()})},
          {{.slower = pinned, .faster = link, .at_most = of_pinned},
           {.slower = pageable, .faster = link, .at_most = of_pageable}}};
}

Row small_edges_row() {
  Row row = host_row(edges_job({240, 320, 1}), Transfers::around_empty_kernel, {});
  row.targets.push_back(in_time(pinned, 50e-6));
  return row;
}

/// `make` gives the job for a shape. Other channel counts keep the bytes of a row.
Row generality_row(Shape shape, const std::function<Workload(Shape)>& make, bool any_channels,
                   const std::vector<std::string>& other_weights) {
  Row row;
  const auto add = [&](const std::string& name, Workload job, std::int64_t offset) {
    job.checks_sample = true;
    row.add(pixlane_resident(name, std::make_shared<Resident>(job, offset)));
    row.contenders.back().work = job.input_bytes();
    if (name != product) row.targets.push_back(within(name, product, 1.3));
  };
  const Workload job = make(shape);
  row.description = job.description() + ", for each byte";
  add(product, job, 0);
  add("width 4001", make({shape.height * shape.width / 4001, 4001, shape.channels}), 0);
  add("unaligned", job, 1);
  for (const std::int64_t channels : {1, 3, 4}) {
    if (!any_channels || channels == shape.channels) continue;
    add(fmt::format("{} channel{}", channels, channels > 1 ? "s" : ""),
        make({shape.height * shape.channels / channels, shape.width, channels}), 0);
  }
  for (std::size_t i = 0; i < other_weights.size(); ++i) {
    add(fmt::format("other weights {}", i + 1), {other_weights[i], job.frames, job.reach}, 0);
  }
  return row;
}

void add_resident_rows(std::vector<RowMaker>& rows) {
  const auto add = [&](const std::string& name, std::function<Row()> make) {
    rows.push_back({"resident/" + name, std::move(make)});
  };
  add("filter/sharpen", [] { return resident_filter("sharpen", {0, -1, 0, -1, 5, -1, 0, -1, 0}); });
  add("filter/outline", [] { return resident_filter("outline", {-1, -1, -1, -1, 8, -1, -1, -1, -1}); });
  add("blur/5", [] { return resident_blur(blur_job(5), 5, 3); });
  add("blur/sigma", [] { return resident_blur(sigma_blur_job(), blur_sigma_size, {}); });
  add("blur/31", [] { return resident_blur(blur_job(31), 31, 8); });
  add("regions", resident_regions);
  add("stack/sum", [] { return resident_row(stack_job("sum_frames"), {}, {}, 1.2); });
  add("stack/mean", [] { return resident_row(stack_job("mean_frames"), {}, {}, 1.2); });
  add("edges/1920x1080", [] { return resident_edges({1080, 1920, 1}, 1.5); });
  add("edges/7680x4320", [] { return resident_edges({4320, 7680, 1}, 3); });
  add("linking", resident_linking);
}

void add_host_rows(std::vector<RowMaker>& rows) {
  const auto add = [&](const std::string& name, std::function<Row()> make) {
    rows.push_back({"link/" + name, std::move(make)});
  };
  for (const std::string kernel : {"sharpen", "outline"}) {
    add("filter/" + kernel, [=] { return host_row(filter_job(kernel), Transfers::both_at_once, 1.15, 1.6); });
  }
  add("filter/odd", [] { return host_row(filter_job("outline", {10000, 9999, 3}), Transfers::both_at_once, {}, 1.6); });
  add("blur/5", [] { return host_row(blur_job(5), Transfers::both_at_once, 1.3); });
  add("blur/sigma", [] { return host_row(sigma_blur_job(), Transfers::both_at_once, 1.3); });
  add("blur/31", [] { return host_row(blur_job(31), Transfers::both_at_once, 1.3); });
  add("regions", [] { return host_row(regions_job(), Transfers::around_empty_kernel, 1.3); });
  for (const std::string kind : {"sum", "mean"}) {
    add("stack/" + kind, [=] { return host_row(stack_job(kind + "_frames"), Transfers::upload, 1.15); });
  }
  add("edges/320x240", small_edges_row);
  add("edges/1920x1080", [] { return host_row(edges_job({1080, 1920, 1}), Transfers::one_after_the_other, {}); });
  add("edges/7680x4320", [] { return host_row(edges_job({4320, 7680, 1}), Transfers::one_after_the_other, 1.3); });
}

void add_generality_rows(std::vector<RowMaker>& rows) {
  const auto add = [&](const std::string& name, Shape shape, const std::function<Workload(Shape)>& make,
                       const std::vector<std::string>& other_weights) {
    rows.push_back(
        {"resident-general/" + name, [=] { return generality_row(shape, make, name != "edges", other_weights); }});
  };
  add("filter", {10000, 10000, 3}, [](Shape shape) { return filter_job("outline", shape); },
      {"filter([[3,-5,2],[7,11,-4],[1,6,-8]], divisor=14)", "filter(blur)"});
  add("blur/5", {2160, 3840, 3}, [](Shape shape) { return blur_job(5, shape); },
      {"separable([2,3,5,3,2], [1,3,7,3,1], divisor=225)", "gaussian(size=5, sigma=1.3)"});
  add("blur/31", {2160, 3840, 3}, [](Shape shape) { return blur_job(31, shape); }, {"gaussian(size=31, sigma=8)"});
  add("stack", {6004, 7920, 1}, [](Shape shape) { return stack_job("sum_frames", shape); }, {});
  add("edges", {2160, 3840, 1}, [](Shape shape) { return edges_job(shape); },
      {"filter([[1,4,5,3,2],[4,8,13,9,3],[6,12,17,11,5],[3,9,12,10,4],[2,4,5,4,1]], divisor=157) | canny(50, 150)"});
}

std::vector<RowMaker> gpu_rows() {
  if (const SystemInfo system = system_info(); system.gpus.empty()) {
    note("GPU", system.no_gpu_reason);
    return {};
  }
  std::vector<RowMaker> all;
  add_resident_rows(all);
  add_host_rows(all);
  add_generality_rows(all);
  return all;
}

const Group gpu_group(50, gpu_rows);

}  // namespace
}  // namespace pixlane::bench

#include "gpu_device.hpp"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <pixlane/memory.hpp>

#include "cuda/gpu.hpp"
#include "os/library.hpp"

namespace pixlane::bench {
namespace {

/// Several times the L2 cache of any card so far.
constexpr std::int64_t rotation_bytes = 256 << 20;

template <class Function>
Function driver_function(const char* name) {
  return os::Library("libcuda.so.1").find<Function>(name);
}

std::int64_t bytes_of(const Workload& job) {
  return static_cast<std::int64_t>(job.input_bytes()) + job.output_spec().bytes();
}

Image raw(std::int64_t bytes, Memory memory) { return empty(Spec::image({1, bytes}, u8), memory); }

Image on_device(const Spec& spec, std::int64_t offset) {
  const Image block = raw(spec.bytes() + offset * size_of(spec.type()), Memory::device);
  return {View(block.data() + offset * size_of(spec.type()), spec, packed, Memory::device), block.owner()};
}

}  // namespace

CUstream gpu_stream() {
  static const gpu::OwnStream* const stream = [] {
    PIXLANE_CUDA(cuCtxPushCurrent, gpu::Gpu::get(0).context());
    const SystemInfo system = system_info();
    note("GPU", fmt::format("{}, CUDA {}", system.gpus[0].name, system.cuda_driver));
    return new gpu::OwnStream;
  }();
  return *stream;
}

Resident::Resident(const Workload& job, std::int64_t offset) : job_(job) {
  sets_.resize(static_cast<std::size_t>(std::min<std::int64_t>(ceil_div(rotation_bytes, bytes_of(job)), 256)));
  for (Set& set : sets_) {
    for (const Image& frame : job.frames)
      copy(frame, set.frames.emplace_back(on_device(frame.spec(), offset)), gpu_stream());
    set.output = on_device(job.output_spec(), offset);
  }
}

Contender on_stream(std::string name, std::function<void(std::size_t call)> queue) {
  static const auto elapsed = driver_function<CUresult (*)(float*, CUevent, CUevent)>("cuEventElapsedTime");
  static const auto marks = [] {
    gpu_stream();
    std::array<CUevent, 2> events{};
    for (CUevent& event : events) PIXLANE_CUDA(cuEventCreate, &event, CU_EVENT_DEFAULT);
    return events;
  }();
  const auto timed = [queue = std::move(queue), next = std::make_shared<std::size_t>(0)](int calls) {
    PIXLANE_CUDA(cuEventRecord, marks[0], gpu_stream());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) queue((*next)++);
    const std::chrono::duration<double> queueing = std::chrono::steady_clock::now() - start;
    PIXLANE_CUDA(cuEventRecord, marks[1], gpu_stream());
    PIXLANE_CUDA(cuEventSynchronize, marks[1]);
    float milliseconds = 0;
    gpu::check(elapsed(&milliseconds, marks[0], marks[1]), "cuEventElapsedTime");
    return Sample{1e-3 * milliseconds / calls, queueing.count() / calls};
  };
  return {.name = std::move(name), .timed = timed};
}

Contender pixlane_resident(std::string name, const std::shared_ptr<Resident>& data) {
  Contender contender = on_stream(
      std::move(name), [data, pipeline = make_pipeline(data->job().text, {.device = cuda()})](std::size_t call) {
        RunOptions options = data->job().options(call);
        options.stream = gpu_stream();
        pipeline.run({Workload::input(data->set(call).frames)}, {data->set(call).output}, options);
      });
  contender.check = [data] { return data->job().check(data->set(0).output); };
  return contender;
}

Contender device_copy(std::string name, const Workload& job) {
  static const auto copy_async = driver_function<decltype(&cuMemcpyDtoDAsync)>("cuMemcpyDtoDAsync_v2");
  const std::int64_t half = round_up(bytes_of(job) / 2, 256);
  const auto pairs = static_cast<std::size_t>(ceil_div(rotation_bytes, 2 * half));
  const Image memory = raw(2 * half * static_cast<std::int64_t>(pairs), Memory::device);
  return on_stream(std::move(name), [=](std::size_t call) {
    const auto bytes = static_cast<std::size_t>(half);
    const CUdeviceptr from = gpu::device_pointer(memory.data()) + call % pairs * 2 * bytes;
    gpu::check(copy_async(from + bytes, from, bytes, gpu_stream()), "cuMemcpyDtoDAsync");
  });
}

Contender link_limit(std::string name, const Workload& job, const Image& output, Transfers transfers) {
  struct Pair {
    Image host;
    Image device;
    std::size_t bytes;
  };
  const auto pair_for = [](const Image& host) {
    return Pair{host, empty(host.spec(), Memory::device), static_cast<std::size_t>(host.spec().bytes())};
  };
  CUstream up = gpu_stream();
  static const auto* const second_stream = new gpu::OwnStream;
  CUstream down = transfers == Transfers::both_at_once ? *second_stream : up;
  std::vector<Pair> inputs;
  for (const Image& frame : job.frames) inputs.push_back(pair_for(frame));
  gpu::Modules& modules = gpu::Gpu::get(0).modules();
  static const auto held = modules.hold("nothing", R"(extern "C" __global__ void nothing() {})");
  CUfunction nothing = modules.load(*held);
  return {std::move(name), [=, out = pair_for(output)] {
            for (const Pair& in : inputs) {
              PIXLANE_CUDA(cuMemcpyHtoDAsync, gpu::device_pointer(in.device.data()), in.host.data(), in.bytes, up);
            }
            if (transfers == Transfers::around_empty_kernel) {
              const CUlaunchConfig one_thread{1, 1, 1, 1, 1, 1, 0, up, nullptr, 0};
              PIXLANE_CUDA(cuLaunchKernelEx, &one_thread, nothing, nullptr, nullptr);
            }
            if (transfers != Transfers::upload) {
              PIXLANE_CUDA(cuMemcpyDtoHAsync, out.host.data(), gpu::device_pointer(out.device.data()), out.bytes, down);
            }
            PIXLANE_CUDA(cuStreamSynchronize, up);
            if (down != up) PIXLANE_CUDA(cuStreamSynchronize, down);
          }};
}

}  // namespace pixlane::bench

#include "npp_peer.hpp"

#if __has_include(<nppi_filtering_functions.h>)
#include <fmt/format.h>
#include <npp.h>

#include <cmath>
#include <pixlane/memory.hpp>

#include "os/library.hpp"

#define PIXLANE_NPP(function) library().find<decltype(&(function))>(#function)

namespace pixlane::bench {
namespace {

const os::Library& library() {
  static const os::Library found = [] {
    const std::string name = fmt::format("libnppif.so.{}", NPP_VER_MAJOR);
    for (const char* folder : {"", "/usr/local/cuda/lib64/", PIXLANE_NPP_FOLDER "/"}) {
      if (os::Library tried(folder + name); tried.error().empty()) return tried;
    }
    return os::Library(name);
  }();
  note(npp, found.error().empty() ? fmt::format("{}.{}", NPP_VER_MAJOR, NPP_VER_MINOR) : found.error());
  return found;
}

NppStreamContext stream_context() {
  const auto attribute = [](CUdevice_attribute which) {
    int value = 0;
    PIXLANE_CUDA(cuDeviceGetAttribute, &value, which, 0);
    return value;
  };
  NppStreamContext context{};
  context.hStream = gpu_stream();
  context.nMultiProcessorCount = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  context.nMaxThreadsPerMultiProcessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  context.nMaxThreadsPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  context.nSharedMemPerBlock = static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK));
  context.nCudaDevAttrComputeCapabilityMajor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  context.nCudaDevAttrComputeCapabilityMinor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  context.nStreamFlags = CU_STREAM_NON_BLOCKING;
  return context;
}

void check(NppStatus status) {
  if (status != NPP_SUCCESS)
    throw std::runtime_error(fmt::format("NPP failed with status {}", static_cast<int>(status)));
}

template <class T>
Image on_device(const std::vector<T>& values) {
  return clone(ConstView(values.data(), {1, std::ssize(values)}, u32), Memory::device);
}

/// NPP's image calls all start with the same arguments. Its only border is `replicate`.
template <class Function, class... Rest>
void call(Function function, const View& from, const View& to, const Rest&... rest) {
  const NppiSize size{static_cast<int>(from.width()), static_cast<int>(from.height())};
  check(function(from.row<Npp8u>(0), static_cast<int>(from.stride()), size, {0, 0}, to.row<Npp8u>(0),
                 static_cast<int>(to.stride()), size, rest...));
}

/// `run(from, to)` takes the job's buffers in turn.
template <class Function>
Contender contender(const std::shared_ptr<Resident>& data, Function run) {
  return on_stream(npp, [=](std::size_t turn) { run(data->set(turn).frames[0], data->set(turn).output); });
}

}  // namespace

std::optional<Contender> npp_filter(const std::shared_ptr<Resident>& data, const std::vector<std::int32_t>& weights) {
  const auto filter = PIXLANE_NPP(nppiFilterBorder_8u_C3R_Ctx);
  if (filter == nullptr) return std::nullopt;
  return contender(data, [=, kernel = on_device(weights), context = stream_context()](const View& from,
                                                                                      const View& to) {
    call(filter, from, to, kernel.row<Npp32s>(0), NppiSize{3, 3}, NppiPoint{1, 1}, 1, NPP_BORDER_REPLICATE, context);
  });
}

std::optional<Contender> npp_blur(const std::shared_ptr<Resident>& data, int size) {
  const auto fixed = PIXLANE_NPP(nppiFilterGaussBorder_8u_C3R_Ctx);
  const auto any = PIXLANE_NPP(nppiFilterGaussAdvancedBorder_8u_C3R_Ctx);
  if (fixed == nullptr || any == nullptr) return std::nullopt;
  const double sigma = 0.15 * (size - 3) + 0.8;
  std::vector<float> weights;
  for (int x = -size / 2; x <= size / 2; ++x) {
    weights.push_back(static_cast<float>(std::exp(-x * x / (2 * sigma * sigma)) / (sigma * std::sqrt(2 * M_PI))));
  }
  return contender(data,
                   [=, kernel = on_device(weights), context = stream_context()](const View& from, const View& to) {
                     if (size == 5) return call(fixed, from, to, NPP_MASK_SIZE_5_X_5, NPP_BORDER_REPLICATE, context);
                     call(any, from, to, size, kernel.row<Npp32f>(0), NPP_BORDER_REPLICATE, context);
                   });
}

std::optional<Contender> npp_edges(const std::shared_ptr<Resident>& data) {
  const auto blur = PIXLANE_NPP(nppiFilterGaussBorder_8u_C1R_Ctx);
  const auto canny = PIXLANE_NPP(nppiFilterCannyBorder_8u_C1R_Ctx);
  if (blur == nullptr || canny == nullptr) return std::nullopt;
  const Spec spec = data->job().output_spec();
  int bytes = 0;
  check(PIXLANE_NPP(nppiFilterCannyBorderGetBufferSize)(
      {static_cast<int>(spec.shape().width), static_cast<int>(spec.rows())}, &bytes));
  return contender(data,
                   [=, smooth = empty(spec, Memory::device), work = empty(Spec::image({1, bytes}, u8), Memory::device),
                    context = stream_context()](const View& from, const View& to) {
                     call(blur, from, smooth, NPP_MASK_SIZE_5_X_5, NPP_BORDER_REPLICATE, context);
                     call(canny, smooth, to, NPP_FILTER_SOBEL, NPP_MASK_SIZE_3_X_3, Npp16s{50}, Npp16s{150}, nppiNormL1,
                          NPP_BORDER_REPLICATE, work.row<Npp8u>(0), context);
                   });
}

}  // namespace pixlane::bench

#else

namespace pixlane::bench {

using Data = std::shared_ptr<Resident>;
std::optional<Contender> npp_filter(const Data& /*data*/, const std::vector<std::int32_t>& /*weights*/) { return {}; }
std::optional<Contender> npp_blur(const Data& /*data*/, int /*size*/) { return {}; }
std::optional<Contender> npp_edges(const Data& /*data*/) { return {}; }

}  // namespace pixlane::bench

#endif

// Views of cv::Mat, results as cv::Mat, and pinned memory for both. Only this header needs OpenCV.
#pragma once

#include <limits>
#include <memory>
#include <opencv2/core.hpp>
#include <pixlane/pixlane.hpp>
#include <string>
#include <utility>
#include <vector>

namespace pixlane {
namespace detail {

inline Type type_of(const cv::Mat& mat) {
  switch (mat.depth()) {
    case CV_8U:
      return u8;
    case CV_16U:
      return u16;
    case CV_16S:
      return i16;
    case CV_32S:
      return i32;
    case CV_32F:
      return f32;
    case CV_64F:
      return f64;
#ifdef CV_32U
    case CV_32U:
      return u32;
#endif
    default:
      throw TypeError("pixlane has no type for a cv::Mat of " + cv::typeToString(mat.type()) +
                      "; use convertTo with CV_8U, CV_16U, CV_16S, CV_32S or CV_32F");
  }
}

/// The sizes and type of the cv::Mat for a value. One of three axes is rows x columns with channels.
struct MatShape {
  explicit MatShape(const Spec& spec) {
    for (const std::int64_t length : spec.dims()) {
      if (length > std::numeric_limits<int>::max()) throw ArgumentError(to_string(spec) + " is too large for cv::Mat");
      sizes.push_back(static_cast<int>(length));
    }
    int channels = 1;
    if (sizes.size() == 3 && sizes.back() <= CV_CN_MAX) {
      channels = sizes.back();
      sizes.pop_back();
    }
    type = CV_MAKETYPE(depth_of(spec.type()), channels);
  }

  static int depth_of(Type type) {
    if (type == u8 || type == u16) return type == u8 ? CV_8U : CV_16U;
    if (type == i16 || type == f32) return type == i16 ? CV_16S : CV_32F;
    if (type == i32) return CV_32S;
#ifdef CV_32U
    return CV_32U;
#else
    throw TypeError("this OpenCV has no type for u32; end the pipeline with convert(f32)");
#endif
  }

  std::vector<int> sizes;
  int type = 0;
};

/// Gives cv::Mat memory from one of pixlane's pools. Each block's `userdata` is the Image that keeps it alive.
class PoolAllocator : public cv::MatAllocator {
 public:
  explicit PoolAllocator(Memory memory) : memory_(memory) {}

  cv::UMatData* adopt(const Image& image) const {
    auto block = std::make_unique<cv::UMatData>(this);
    block->data = block->origdata = reinterpret_cast<uchar*>(image.data());
    block->size = static_cast<std::size_t>(image.spec().bytes());
    block->userdata = new Image(image);
    return block.release();
  }

  cv::UMatData* allocate(int rank, const int* sizes, int type, void* data, std::size_t* steps, cv::AccessFlag access,
                         cv::UMatUsageFlags usage) const override {
    if (data != nullptr) return cv::Mat::getStdAllocator()->allocate(rank, sizes, type, data, steps, access, usage);
    auto bytes = static_cast<std::size_t>(CV_ELEM_SIZE(type));
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (steps != nullptr) steps[axis] = bytes;
      bytes *= static_cast<std::size_t>(sizes[axis]);
    }
    const Spec spec = Spec::array({static_cast<std::int64_t>(bytes)}, u8);
    try {
      return adopt(empty(spec, memory_));
    } catch (const Error&) {
      return adopt(Image(spec));
    }
  }

  bool allocate(cv::UMatData* block, cv::AccessFlag /*access*/, cv::UMatUsageFlags /*usage*/) const override {
    return block != nullptr;
  }

  void deallocate(cv::UMatData* block) const override {
    if (block != nullptr) delete static_cast<Image*>(block->userdata);
    delete block;
  }

 private:
  Memory memory_;
};

/// Never destroyed, since a global cv::Mat may outlive it.
template <Memory Kind>
PoolAllocator* pool_allocator() {
  static auto* const allocator = new PoolAllocator(Kind);
  return allocator;
}

}  // namespace detail

/// The samples of `mat`, which may be a sub-rectangle, as a whole image. Colour is BGR or BGRA unless told.
inline View view(const cv::Mat& mat, Format format = Format::unspecified) {
  if (mat.empty()) throw ArgumentError("the cv::Mat is empty");
  if (mat.dims > 2) throw ArgumentError("a cv::Mat of " + std::to_string(mat.dims) + " dimensions is not an image");
  if (format == Format::unspecified && mat.channels() >= 3) format = mat.channels() == 3 ? Format::bgr : Format::bgra;
  return {mat.data,
          {mat.rows, mat.cols, mat.channels()},
          detail::type_of(mat),
          static_cast<std::int64_t>(mat.step[0]),
          format};
}

/// A cv::Mat that keeps the samples alive. They are shared if they are packed, interleaved and on the host, and else
/// copied. Channels keep their order. Patches are N x H x W x C with one channel.
inline cv::Mat to_mat(Image image) {
  const Spec spec = image.spec();
  const detail::MatShape shape(spec);
  if (spec.bytes() == 0) return {shape.sizes, shape.type};
  if (spec.planes() > 1 || image.stride() != spec.row_bytes() || memory_of(image.data()) == Memory::device) {
    const Image packed_image(spec.kind() == Kind::image ? Spec::image(spec.shape(), spec.type(), spec.format()) : spec);
    copy(image, packed_image);
    image = packed_image;
  }
  cv::Mat mat(shape.sizes, shape.type, image.data());
  mat.u = detail::pool_allocator<Memory::pageable>()->adopt(image);
  mat.addref();
  return mat;
}

/// Runs a pipeline of one result into `out`, which is allocated as OpenCV's own functions do it: a cv::Mat of the right
/// size and type is filled in place, also a sub-rectangle, and any other is created anew. It may be an input.
inline void run(const Pipeline& pipeline, List<Input> inputs, cv::Mat& out, const RunOptions& options = {}) {
  const std::vector<OutputSpec> outputs = pipeline.output_specs(inputs, options);
  if (outputs.size() != 1 || outputs[0].specs.size() != 1) {
    throw ArgumentError("the call has several results, and a cv::Mat holds one; use evaluate and to_mat");
  }
  const Spec& spec = outputs[0].specs[0];
  const detail::MatShape shape(spec);
  // If an input is a view of `out`, its samples must outlive a new allocation.
  cv::Mat result = out;
  result.create(shape.sizes, shape.type);
  if (result.dims > 2 && !result.isContinuous())
    throw ArgumentError("an output of over 2 dimensions must be continuous");
  pipeline.run(inputs, {View(result.data, spec, static_cast<std::int64_t>(result.step[0]))}, options);
  out = std::move(result);
}

inline void run(const Pipeline& pipeline, const cv::Mat& in, cv::Mat& out, const RunOptions& options = {}) {
  run(pipeline, {view(in)}, out, options);
}

/// Set it as a cv::Mat's `allocator` before the Mat is created, and a GPU reads and writes it at the speed of the link.
/// Without a GPU, or if no more can be pinned, it gives ordinary memory.
inline cv::MatAllocator* pinned_allocator() { return detail::pool_allocator<Memory::pinned>(); }

}  // namespace pixlane

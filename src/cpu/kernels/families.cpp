#include "cpu/kernels/families.hpp"

#include <stdexcept>
#include <string>
#include <typeinfo>

#include "cpu/kernels/interpreter.hpp"
#include "cpu/targets.hpp"

namespace pixlane::simd::HWY_NAMESPACE {

namespace {

KernelPtr make_any_kernel(const graph::Stage& stage, Inputs inputs) {
  // Where several can run a stage, the fastest comes first.
  for (const KernelFactory make : {make_box,       make_median,      make_morphology,   make_demosaic,
                                   make_tables,    make_byte_filter, make_float_filter, make_long_filter,
                                   make_channels,  make_frames,      make_move,         make_resize,
                                   make_warp,      make_mix,         make_blocks,       make_orientation_histogram,
                                   make_canny,     make_components,  make_formats,      make_histogram,
                                   make_statistics}) {
    if (KernelPtr kernel = make(stage, inputs)) return kernel;
  }
  throw std::logic_error(std::string("pixlane has no CPU kernel for ") + typeid(stage).name());
}

}  // namespace

Kernels kernels() { return {make_any_kernel, {interpret}}; }

}  // namespace pixlane::simd::HWY_NAMESPACE

// The kernels of each operator family, for the instruction set that is being compiled.
#pragma once

#include "cpu/kernel.hpp"
#include "cpu/kernels/simd.hpp"

namespace pixlane::simd::HWY_NAMESPACE {

// Each gives null for a stage that it has no kernel for.

KernelPtr make_components(const graph::Stage& stage, Inputs inputs);
KernelPtr make_formats(const graph::Stage& stage, Inputs inputs);
KernelPtr make_histogram(const graph::Stage& stage, Inputs inputs);
KernelPtr make_statistics(const graph::Stage& stage, Inputs inputs);
KernelPtr make_channels(const graph::Stage& stage, Inputs inputs);
KernelPtr make_frames(const graph::Stage& stage, Inputs inputs);
KernelPtr make_box(const graph::Stage& stage, Inputs inputs);
KernelPtr make_median(const graph::Stage& stage, Inputs inputs);
KernelPtr make_morphology(const graph::Stage& stage, Inputs inputs);
KernelPtr make_demosaic(const graph::Stage& stage, Inputs inputs);
KernelPtr make_tables(const graph::Stage& stage, Inputs inputs);
KernelPtr make_byte_filter(const graph::Stage& stage, Inputs inputs);
KernelPtr make_float_filter(const graph::Stage& stage, Inputs inputs);
KernelPtr make_long_filter(const graph::Stage& stage, Inputs inputs);
KernelPtr make_resize(const graph::Stage& stage, Inputs inputs);
KernelPtr make_move(const graph::Stage& stage, Inputs inputs);
KernelPtr make_warp(const graph::Stage& stage, Inputs inputs);
KernelPtr make_mix(const graph::Stage& stage, Inputs inputs);
KernelPtr make_blocks(const graph::Stage& stage, Inputs inputs);
KernelPtr make_orientation_histogram(const graph::Stage& stage, Inputs inputs);
KernelPtr make_canny(const graph::Stage& stage, Inputs inputs);

}  // namespace pixlane::simd::HWY_NAMESPACE

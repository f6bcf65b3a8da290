// The kernels of each operator family, for the instruction set that is being compiled.
#pragma once

#include "cpu/kernel.hpp"
#include "cpu/kernels/simd.hpp"

namespace pixlane::ops {
struct Components;
struct IntegerFilter;
struct Regions;
struct Resize;
}  // namespace pixlane::ops

namespace pixlane::simd::HWY_NAMESPACE {

void add_bilateral(KernelTable& table);
void add_blocks(KernelTable& table);
void add_box(KernelTable& table);
void add_canny(KernelTable& table);
void add_channels(KernelTable& table);
void add_components(KernelTable& table);
void add_contrast(KernelTable& table);
void add_demosaic(KernelTable& table);
void add_distance(KernelTable& table);
void add_filters(KernelTable& table);
void add_formats(KernelTable& table);
void add_frames(KernelTable& table);
void add_histogram(KernelTable& table);
void add_match_template(KernelTable& table);
void add_median(KernelTable& table);
void add_mix(KernelTable& table);
void add_morphology(KernelTable& table);
void add_move(KernelTable& table);
void add_orientation_histogram(KernelTable& table);
void add_peak(KernelTable& table);
void add_project(KernelTable& table);
void add_resize(KernelTable& table);
void add_shapes(KernelTable& table);
void add_stacks(KernelTable& table);
void add_statistics(KernelTable& table);
void add_tables(KernelTable& table);
void add_to_yuv(KernelTable& table);
void add_warp(KernelTable& table);

// The methods of one family that are in other files. The first two give null where another is quicker.
KernelPtr make_box(const ops::IntegerFilter& filter, Type input);
KernelPtr make_byte_filter(const ops::IntegerFilter& filter, Type input);
KernelPtr make_long_filter(const ops::IntegerFilter& filter, Type input);
KernelPtr make_large_median(const graph::Stage& stage);
KernelPtr make_nearest(const ops::Resize& stage);
KernelPtr make_resampler(const ops::Resize& stage);
KernelPtr make_resampler(const ops::Regions& stage);
std::unique_ptr<const WholeImageKernel> make_runs(const ops::Components& stage);

}  // namespace pixlane::simd::HWY_NAMESPACE

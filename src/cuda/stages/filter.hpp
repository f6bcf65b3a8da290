// What the kernels of a filter by itself and in a chain share.
#pragma once

#include <optional>
#include <string_view>

#include "cuda/families.hpp"
#include "ops/filter.hpp"

namespace pixlane::gpu {

/// The method of kernels/filter_matrix.cuh that can take the filter, or "".
std::string_view matrix_method(const ops::IntegerFilter& filter, const graph::Element& input, int level);
/// As kernels::Order names it.
std::string_view order_of(const ops::FloatSeparable& filter);

std::optional<ChainWindow> integer_window(const plan::Program& program, plan::ValueId id, int level);
std::optional<ChainWindow> float_window(const plan::Program& program, plan::ValueId id, int level);
std::optional<ChainWindow> float_separable_window(const plan::Program& program, plan::ValueId id, int level);

}  // namespace pixlane::gpu

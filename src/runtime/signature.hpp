// Checks the caller's inputs, and reads from them all that a plan depends on.
#pragma once

#include <pixlane/batch.hpp>
#include <span>
#include <string>

#include "graph/graph.hpp"
#include "plan/lower.hpp"

namespace pixlane::runtime {

/// Fills in `signature`, whose lists it reuses. `outputs` may be empty, which stands for interleaved ones.
void read_signature(const graph::Graph& graph, std::span<const Input> inputs, std::span<const Output> outputs,
                    plan::Signature& signature);

/// As stages see an input: the rows x channels of a histogram are one pixel wide.
Shape shape_of(const Spec& spec);
inline bool is_planar(const Output& output) { return output.size() > 0 && output[0].spec().layout() == Layout::planar; }
/// For example "frame 3 of in1".
std::string name_of(std::size_t input, const Input& argument, std::size_t frame);

/// The frames that must be looked at to know the specs of all.
template <class ViewType>
std::size_t distinct_frames(const BasicArgument<ViewType>& argument) {
  return argument.step() ? std::min<std::size_t>(argument.size(), 1) : argument.size();
}

}  // namespace pixlane::runtime

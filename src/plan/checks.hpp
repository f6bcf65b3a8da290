// What lowering refuses, and the messages that say why.
#pragma once

#include <string>
#include <string_view>

#include "plan/lower.hpp"

namespace pixlane::plan {

/// Whether an image of this type can come into a pipeline, but not go through it.
inline bool is_only_read(Type type) { return type == f64 || type == Type::boolean; }
[[noreturn]] void refuse_uncast(std::string_view reader, Type type);

void check_operand(const graph::Operator& op, const graph::Element& element);
/// For an operator that reduces `frames` frames of `scope`.
void check_reduced(const graph::Operator& op, Scope scope, std::int64_t frames, std::string_view label);
/// `value` must be able to take the place of the source `state` in the next frame.
void check_remembered(const Value& value, const Value& state);
/// Batches must be equally long wherever their frames meet. Sets the leading batch, to whose frames patches belong.
void check_batches(Program& program, const Signature& signature);

/// To follow a message, since the cause may be a param: the shapes of those that are more than one number.
std::string shapes_of_params(const graph::Graph& graph, const Signature& signature);

}  // namespace pixlane::plan

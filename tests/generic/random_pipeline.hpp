// Draws a valid pipeline, with a call to go with it.
#pragma once

#include <pixlane/pipeline.hpp>

#include "support/check.hpp"
#include "support/random.hpp"

namespace pixlane::test {

struct RandomCall {
  Pipeline pipeline;
  CallData data;
};

/// What most operators of a random pipeline are.
enum class Mostly : std::uint8_t { stages, formulas };

/// A graph of about `operators` operators, over one to three inputs and with up to four outputs. With
/// `may_be_large`, some images have room for a GPU's tile that touches no edge.
RandomCall random_call(int operators, Random& random, Mostly mostly = Mostly::stages, bool may_be_large = false);

}  // namespace pixlane::test

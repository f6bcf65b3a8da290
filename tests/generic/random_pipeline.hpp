// Draws a valid pipeline, with a call to go with it.
#pragma once

#include <pixlane/describe.hpp>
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

struct Leaning {
  Mostly mostly = Mostly::stages;
  /// Some images have room for a GPU's tile that touches no edge.
  bool may_be_large = false;
  /// An operator that gets several tries, since chance seldom suits some. By default each is as likely.
  const OperatorInfo* wanted = nullptr;
};

/// A graph of about `operators` operators, over one to three inputs and with up to four outputs.
RandomCall random_call(int operators, Random& random, const Leaning& leaning = {});

}  // namespace pixlane::test

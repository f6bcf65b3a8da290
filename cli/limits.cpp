#include "cli/limits.hpp"

#include "core/fail.hpp"

namespace pixlane::cli {
namespace {

[[noreturn]] void refuse(const std::string& what, std::int64_t most) {
  fail("{}, and the limit is {} pixels in memory; raise max-pixels if that is meant", what, most);
}

}  // namespace

void check_pixels(const Spec& spec, std::int64_t rows, std::int64_t most) {
  const std::int64_t samples = spec.row_bytes() / size_of(spec.type()) * rows;
  if (samples / spec.dims()[spec.dims().rank() - 1] > most) refuse("the result is " + to_string(spec), most);
}

void check_temporaries(const runtime::PiecewiseCall& call, std::int64_t most) {
  const plan::Program& program = call.program();
  for (plan::ValueId id = 0; id < program.count(); ++id) {
    if (!program[id].stage || !program[id].stored || call.pixels(id) <= most) continue;
    refuse(fmt::format("{} gives {} pixels", program[id].label, call.pixels(id)), most);
  }
}

}  // namespace pixlane::cli

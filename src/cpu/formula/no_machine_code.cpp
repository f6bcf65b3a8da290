// For the processors that pixlane generates no code for. Their formulas are interpreted.
#include "cpu/formula/machine_code.hpp"

namespace pixlane::simd {

std::optional<VectorShape> machine_shape(int /*bytes*/) { return std::nullopt; }

std::unique_ptr<MachineCode> generate(std::span<const VectorCode> /*codes*/) { return nullptr; }

}  // namespace pixlane::simd

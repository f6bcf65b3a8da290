// The benchmark's inputs, in pageable memory.
#pragma once

#include <cstdint>
#include <pixlane/batch.hpp>
#include <pixlane/view.hpp>
#include <vector>

namespace pixlane::bench {

/// The photo, mirrored to size from `shift` pixels in. One channel is its gray; `f32` keeps the scale of 0 to 255.
Image photo(Shape shape, Type type = u8, std::int64_t shift = 0);

/// Uniform `u8` noise.
Image noise(Shape shape, std::uint64_t seed);

/// A faint gray band that winds from the rim to the middle and is bright only at its outer end, so that
/// `canny(50, 150)` has to follow its one-pixel edges all the way.
Image spiral(Shape shape);

/// Boxes of 24 to 128 pixels a side, inside a frame.
std::vector<Box> random_boxes(Shape frame, int count, std::uint64_t seed);

}  // namespace pixlane::bench

// Wraps a pool's block as an Image.
#pragma once

#include <pixlane/view.hpp>

#include "core/pool.hpp"

namespace pixlane {

Image image_in(Block block, const Spec& spec, Memory memory);

}  // namespace pixlane
